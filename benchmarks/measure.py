"""Timing a workload and its peer by turns, each in a process of its own for its peak memory."""

import functools
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from benchmarks.workload import Prepare, Seconds, Workload
from benchmarks.workloads import all_workloads

MAX_REPEATS = 15
# No turn starts after this long, and a peer that takes longer is timed once for all its workloads.
TURNS_SECONDS = 25
MAX_TURNS = 15
TURN_SECONDS = 0.3


class Measurement(NamedTuple):
    """The best time, and the peak memory of the process with its input and imports."""

    seconds: float
    peak_bytes: int


_slow_peers: dict[Prepare, Measurement] = {}


def best_time(
    call: Callable[[], object], budget: float = 2.0, clock: Callable[[], float] = time.perf_counter
) -> float:
    """Return the shortest of as many runs as start within `budget` seconds."""
    times: list[float] = []
    # The first run of a quick call may be mostly imports.
    while len(times) < MAX_REPEATS and sum(times) < (budget if len(times) > 1 else max(budget, 2)):
        start = clock()
        result = call()
        if isinstance(result, Seconds):
            return float(result)
        times.append(clock() - start)
        del result
    return min(times)


def measure(work: Workload, *, with_peer: bool) -> tuple[Measurement, Measurement | None]:
    """Return our time and the peer's from the turn with the median ratio.

    A machine's speed drifts within seconds, so only times taken side by side can be compared.
    """
    context = multiprocessing.get_context("spawn")
    turns: list[tuple[Measurement, Measurement | None]] = []
    with ProcessPoolExecutor(1, context) as ours, ProcessPoolExecutor(1, context) as theirs:
        deadline = time.monotonic() + TURNS_SECONDS
        while len(turns) < MAX_TURNS and time.monotonic() < deadline:
            own = ours.submit(_take_turn, work.key, False).result()
            peer = _slow_peers.get(work.peer.prepare)
            if with_peer and peer is None:
                peer = theirs.submit(_take_turn, work.key, True).result()
                if peer.seconds > TURNS_SECONDS:
                    _slow_peers[work.peer.prepare] = peer
            turns.append((own, peer))
    turns.sort(key=lambda turn: (turn[1].seconds if turn[1] else 1) / turn[0].seconds)
    return turns[(len(turns) - 1) // 2]


@functools.cache
def _prepared(key: str, peer: bool) -> Callable[[], object]:
    workload = all_workloads()[key]
    return (workload.peer if peer else workload).prepare()


def _take_turn(key: str, peer: bool) -> Measurement:
    seconds = best_time(_prepared(key, peer), TURN_SECONDS)
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    unit = 1 if sys.platform == "darwin" else 1024
    return Measurement(seconds, unit * max(usage.ru_maxrss for usage in usages))
