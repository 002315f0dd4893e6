"""One measured figure, beside its peers and its targets."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Figure:
    """`floor` is the worst value that we accept, and `goal` the one that we aim for."""

    title: str
    ours: float
    peers: dict[str, float] = field(default_factory=dict)
    floor: float | None = None
    goal: float | None = None
    lower_is_better: bool = False

    def is_short(self) -> bool:
        """Tell whether the figure misses its floor."""
        if self.floor is None:
            return False
        return not (self.ours <= self.floor if self.lower_is_better else self.ours >= self.floor)

    def __str__(self) -> str:
        beside = {**self.peers, "floor": self.floor, "goal": self.goal}
        others = ", ".join(f"{name} {it:.4g}" for name, it in beside.items() if it is not None)
        return f"{self.title:58}{self.ours:8.4f}  {others}{'  SHORT' * self.is_short()}"
