"""Targets made of events: counts with an exposure, and follow-up times that may be censored."""

from __future__ import annotations

from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tabsight._table.optional import is_instance
from tabsight._table.read import is_structured


@dataclass(frozen=True, eq=False)
class Events:
    """A target of several parts. One of vectors has a length and rows, so that it can be split."""

    task: ClassVar[Literal["rate", "survival"]]

    def parts(self) -> dict[str, Any]:
        """Return the names or vectors that were given, in the order in which they are read."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def shape(self) -> tuple[int]:
        """The number of rows."""
        return (len(self),)

    def __len__(self) -> int:
        return len(next(iter(self._vectors().values())))

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, rows: Any) -> Self:
        # scikit-learn asks for y[rows, ...].
        positions = np.atleast_1d(np.arange(len(self))[rows])
        return type(self)(**{name: _take(it, positions) for name, it in self._vectors().items()})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        arrays = {name: np.asarray(vector) for name, vector in self._vectors().items()}
        records = np.empty(len(self), [(name, array.dtype) for name, array in arrays.items()])
        for name, array in arrays.items():
            records[name] = array
        return np.asarray(records, dtype)

    def _vectors(self) -> dict[str, Any]:
        parts = self.parts()
        if any(isinstance(part, str | Integral) for part in parts.values()):
            raise TypeError(
                f"a {type(self).__name__} of column names has no rows of its own; to split it, as "
                "scikit-learn's cross-validation does, give it the columns themselves"
            )
        return parts


@dataclass(frozen=True, eq=False)
class Rate(Events):
    """A target of events per unit of exposure, such as claims per year. Pass it as ``y``.

    Parameters
    ----------
    events : name or vector
        How many events each row had.
    exposure : name or vector, optional
        The time or population in which they fell. Without it, the target is a plain count.

    Examples
    --------
    >>> import tabsight as ts
    >>> ts.Rate("claims", "years")
    Rate(events='claims', exposure='years')
    """

    __module__ = "tabsight"
    task = "rate"
    events: Any
    exposure: Any = None

    def parts(self) -> dict[str, Any]:
        return {"events": self.events} if self.exposure is None else super().parts()


@dataclass(frozen=True, eq=False)
class Survival(Events):
    """A target of times to an event, some of them censored. Pass it as ``y``.

    A structured array of an event and a time, as scikit-survival makes, is read as one too.

    Parameters
    ----------
    time : name or vector
        How long each row was followed, as numbers or durations.
    event : name or vector
        True or 1 if that ended in the event, and False or 0 if it was censored. With the codes 1
        and 2, the event is 2, as in R.

    Examples
    --------
    >>> import tabsight as ts
    >>> len(ts.Survival([5.0, 8.0, 2.5], [True, False, True]))
    3
    """

    __module__ = "tabsight"
    task = "survival"
    time: Any
    event: Any


def as_events(y: Any) -> Events | None:
    """Return ``y`` as a `Rate` or `Survival`, if it is one or is the records of one."""
    if isinstance(y, Events):
        return y
    if not is_structured(y):
        return None
    names = y.dtype.names
    if names in (("events",), ("events", "exposure")):
        return Rate(*(y[name] for name in names))
    if names == ("time", "event"):
        return Survival(y["time"], y["event"])
    kinds = [y.dtype[name].kind for name in names]
    if len(names) == 2 and kinds[0] == "b" and kinds[1] in "iufm":
        return Survival(y[names[1]], y[names[0]])
    return None


def _take(vector: Any, rows: NDArray[np.intp]) -> Any:
    if isinstance(vector, list | tuple | range):
        return [vector[row] for row in rows]
    if is_instance(vector, "pandas", "Series", "DataFrame"):
        return vector.iloc[rows]
    is_arrow = is_instance(vector, "pyarrow", "Array", "ChunkedArray")
    return vector.take(rows) if is_arrow else vector[rows]
