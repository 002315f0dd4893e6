"""The thread count, progress bar and warnings of a call."""

from __future__ import annotations

import functools
import inspect
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, Literal, TypeAlias, TypeVar

from tabsight import _core, _options

T = TypeVar("T")
Progress: TypeAlias = bool | Literal["auto"]

_QUIET_SECONDS = 1.0
_MAX_THREADS = 1024
# Reading the container's quota takes longer than a small call.
_available_cores = functools.cache(_core.available_cores)


class TableWarning(UserWarning):
    """Something in a table that may be a mistake, such as levels that differ only in case."""


class UnsuitableError(ValueError):
    """The table is sound, but this analysis does not suit it: it has too many classes, say."""


class Runtime:
    """What the extension's long calls need: pass it to each as ``runtime``.

    Parameters
    ----------
    n_jobs : int or None
        Threads to use. None and -1 mean every core, -2 all but one, and so on.
    progress : bool or "auto"
        Whether a call that has run for a second shows a bar; "auto" shows it on a terminal or in
        a notebook.
    """

    def __init__(self, n_jobs: int | None = None, progress: Progress = "auto") -> None:
        self.n_threads = _thread_count(n_jobs)
        self._progress = _options.choice("progress", progress, ("auto", True, False))
        self._started = time.monotonic()
        self._bar: Any = None
        self._warned: set[str] = set()

    def report(self, label: str, done: int, total: int) -> None:
        """Show that `done` of `total` steps (0 if unknown) of a stage are finished."""
        if self._bar is None:
            if not self._wants_bar():
                return
            from tqdm.auto import tqdm

            self._bar = tqdm(desc=label, total=total or None, initial=done, leave=False)
        if label != self._bar.desc or done < self._bar.n:
            self._bar.set_description_str(label, refresh=False)
            self._bar.reset()
        self._bar.total = total or None
        self._bar.update(done - self._bar.n)

    def finish(self, messages: Iterable[str] = ()) -> None:
        """Remove the bar, and raise each new message as a warning."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None
        for message in messages:
            if message not in self._warned:
                self._warned.add(message)
                warnings.warn(message, TableWarning, stacklevel=_depth_of_caller())

    def track(self, label: str, steps: Iterable[T], total: int = 0) -> Iterator[T]:
        """Report the progress of a loop that runs in Python."""
        try:
            for done, step in enumerate(steps):
                self.report(label, done, total)
                yield step
        finally:
            self.finish()

    def _wants_bar(self) -> bool:
        if not self._progress or time.monotonic() - self._started < _QUIET_SECONDS:
            return False
        in_notebook = "ipykernel" in sys.modules
        return self._progress is True or in_notebook or bool(sys.stderr and sys.stderr.isatty())


def _thread_count(n_jobs: object) -> int:
    if n_jobs is None:
        return _available_cores()
    expected = f"None, 1 to {_MAX_THREADS} threads, or -1 for every core (-2 for all but one, ...)"
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral):
        raise TypeError(_options.invalid("n_jobs", n_jobs, expected))
    count = int(n_jobs)
    if count == 0 or count > _MAX_THREADS:
        raise ValueError(_options.invalid("n_jobs", n_jobs, expected))
    return count if count > 0 else max(1, _available_cores() + 1 + count)


def _depth_of_caller() -> int:
    """The ``stacklevel`` of the first frame outside this package."""
    frame, depth = inspect.currentframe(), 0
    while frame is not None and frame.f_globals.get("__name__", "").startswith("tabsight."):
        frame, depth = frame.f_back, depth + 1
    return depth
