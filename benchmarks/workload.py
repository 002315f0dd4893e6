"""What a benchmark consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

# Makes the input and imports what it needs, untimed, and returns the call to time.
Prepare: TypeAlias = Callable[[], Callable[[], object]]


class Seconds(float):
    """Returned by a call that has timed itself, as R does to leave out its start-up."""


@dataclass(frozen=True)
class Peer:
    """What tabsight is compared with. Workloads with the same slow `Peer` share one timing.

    `scale` multiplies its time, where the peer's job is a number of such calls.
    """

    name: str
    prepare: Prepare
    scale: float = 1.0


@dataclass(frozen=True)
class Workload:
    """One job through the public Python call. `floor` and `goal` are peer time over ours."""

    key: str
    title: str
    prepare: Prepare
    peer: Peer
    floor: float
    goal: float | None = None
