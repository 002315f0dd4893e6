"""Summaries of a measure's many values."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabsight import _core, _options

Summary: TypeAlias = str | Callable[[NDArray[np.float64]], Any]


def summarize(
    values: ArrayLike,
    summary: Summary | Iterable[Summary] = ("mean", "sd"),
    bins: int = 10,
    range: tuple[float, float] | None = None,
) -> dict[str, float]:
    """Summarise many values as a few named numbers.

    Parameters
    ----------
    values : array-like of shape (n_values,)
        Finite numbers, such as ``c.values("N2")["value"]``.
    summary : str, callable or a list of them
        ``mean``, ``sd``, ``var``, ``min``, ``max``, ``median``, ``iqr``, ``quantiles``,
        ``skewness``, ``kurtosis``, ``histogram``, ``return`` (the values themselves), or a
        function from an array to one or several numbers.
        Spread, skewness and kurtosis are 0 where all values are equal.
    bins : int
        The histogram's number of bins.
    range : (float, float) or None
        The histogram's outer edges; by default, the extremes of the values.

    Returns
    -------
    dict
        A summary of several numbers has a key for each: ``quantiles.0``, ``quantiles.25``, ...
        and ``histogram.1``, ``histogram.2``, ...

    Examples
    --------
    >>> import tabsight as ts
    >>> ts.summarize([1, 2, 3, 10], ["median", "histogram"], bins=2)
    {'median': 2.5, 'histogram.1': 0.75, 'histogram.2': 0.25}
    """
    array = np.array(values, dtype=np.float64, ndmin=1)
    if array.ndim > 1:
        raise ValueError(f"values must be a vector, not an array of shape {array.shape}")
    if not (array.size and np.isfinite(array).all()):
        raise ValueError("a summary needs at least one value, and all must be finite")
    bins = _options.integer("bins", bins)
    if range is not None:
        edges = [_options.number("range", edge) for edge in _options.names(range)]
        if len(edges) != 2:
            raise ValueError(_options.invalid("range", range, "two numbers, or None"))
        range = (edges[0], edges[1])

    out = {}
    for name, method in named_summaries(summary).items():
        if isinstance(method, str):
            numbers = _core.summarize(array, method, bins, range)
        else:
            numbers = np.ravel(method(array.copy())).astype(np.float64).tolist()
        if len(numbers) == 1 and method not in ("histogram", "return"):
            out[name] = numbers[0]
            continue
        for index, number in enumerate(numbers):
            out[f"{name}.{25 * index if method == 'quantiles' else index + 1}"] = number
    return out


def named_summaries(summary: Summary | Iterable[Summary]) -> dict[str, Summary]:
    """Check the summaries, and give each a name of its own."""
    named: dict[str, Summary] = {}
    for method in _options.names(summary):
        if isinstance(method, str):
            _core.summarize(np.zeros(1), method, 1, None)
            name = method
        elif callable(method):
            name = getattr(method, "__name__", "function").strip("<>")
        else:
            raise TypeError(_options.invalid("summary", method, "a name or a function"))
        while named.setdefault(name, method) != method:
            name += "_"
    if not named:
        raise ValueError(_options.invalid("summary", summary, "at least one name or function"))
    return named
