"""Timing one call in a process of its own, so that its peak memory is its own too."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from benchmarks.workload import Seconds
from benchmarks.workloads import all_workloads

MAX_REPEATS = 15


class Measurement(NamedTuple):
    """The best time, and the peak memory of the process with its input and imports."""

    seconds: float
    peak_bytes: int


def best_time(call: Callable[[], object], budget: float = 2.0) -> float:
    """Return the shortest of as many runs as start within `budget` seconds."""
    times: list[float] = []
    # The first run of a quick call may be mostly imports.
    while len(times) < MAX_REPEATS and sum(times) < (budget if len(times) > 1 else max(budget, 2)):
        start = time.perf_counter()
        result = call()
        if isinstance(result, Seconds):
            return float(result)
        times.append(time.perf_counter() - start)
        del result
    return min(times)


def measure(key: str, *, peer: bool) -> Measurement:
    """Time our side of a workload, or its peer's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure_here, key, peer).result()


def _measure_here(key: str, peer: bool) -> Measurement:
    workload = all_workloads()[key]
    seconds = best_time((workload.peer if peer else workload).prepare())
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    unit = 1 if sys.platform == "darwin" else 1024
    return Measurement(seconds, unit * max(usage.ru_maxrss for usage in usages))
