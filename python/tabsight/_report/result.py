"""The result of `report`."""

from __future__ import annotations

import html
import os
import textwrap
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, get_args

from tabsight._note import Note
from tabsight._report import findings, page
from tabsight._result import Result, note_lines

if TYPE_CHECKING:
    from tabsight._clusters import ClusterProfile, ClusterRules, Idea, Smart
    from tabsight._complexity import Complexity
    from tabsight._difficulty import Difficulty, SuspectRows
    from tabsight._ranking import PairRanking, Ranking
    from tabsight._report.contrasts import Contrast
    from tabsight._report.outcome import Outcome
    from tabsight._report.overview import Overview
    from tabsight._report.related import RelatedColumns
    from tabsight._rules.additive import RuleClassifier, RuleRegressor
    from tabsight._rules.rules import Rules

Section: TypeAlias = Literal[
    "table", "columns", "rules", "difficulty", "rows", "segments", "measures"
]
SECTIONS: tuple[Section, ...] = get_args(Section)

_ERRORS = {"R²": "unexplained variance", "deviance explained": "unexplained deviance"}


class HeldOut(NamedTuple):
    """How the rules do on held-out rows; `measure` says what the errors are."""

    measure: str
    error: float
    baseline_error: float
    stability: float

    @classmethod
    def of(cls, difficulty: Difficulty, stability: float | None) -> HeldOut:
        """Turn the rules' score into an error. Folds that all find no rule agree entirely."""
        measure = _ERRORS.get(difficulty.metric, f"1 - {difficulty.metric}")
        errors = (1 - difficulty.scores[name] for name in ("rules", "baseline"))
        return cls(measure, next(errors), next(errors), 1.0 if stability is None else stability)


@dataclass(repr=False, eq=False)
class Report:
    """The analyses of one table. It prints its findings, and shows as a page in a notebook.

    A part that was not run is None, or empty.

    Attributes
    ----------
    ranking : Ranking or None
    selected : list
        The columns that add information beyond chance, best first.
    contrasts : dict
        For the first few of them, the split that moves the target most: a `Contrast`.
    pairs : PairRanking or None
        The pairs of columns that tell most together.
    model : RuleClassifier, RuleRegressor or None
        The fitted rules.
    held_out : tuple or None
        Their ``error`` on held-out rows, the ``baseline_error`` of guessing, the ``measure`` that
        these are, and the rules' ``stability`` between folds.
    difficulty : Difficulty or None
    complexity : Complexity or None
    profile : ClusterProfile or None
    cluster_rules : ClusterRules or None
    smart : Smart or None
    idea : list of Idea
        The curves of the columns that the clusters depend on most.
    related : RelatedColumns or None
        Only for a table with neither a target nor clusters.
    omissions : list of Note
        Why a part that applies could not be run.
    """

    title: str | None
    overview: Overview
    outcome: Outcome | None
    sections: list[Section]
    ranking: Ranking | None = None
    selected: list[Hashable] = field(default_factory=list)
    contrasts: dict[Hashable, Contrast] = field(default_factory=dict)
    pairs: PairRanking | None = None
    model: RuleClassifier | RuleRegressor | None = None
    held_out: HeldOut | None = None
    difficulty: Difficulty | None = None
    complexity: Complexity | None = None
    profile: ClusterProfile | None = None
    cluster_rules: ClusterRules | None = None
    smart: Smart | None = None
    idea: list[Idea] = field(default_factory=list)
    related: RelatedColumns | None = None
    omissions: list[Note] = field(default_factory=list)

    @property
    def rules(self) -> Rules | None:
        """The rules of `model`."""
        return None if self.model is None else self.model.rules_

    @property
    def suspects(self) -> SuspectRows | None:
        """The rows whose label or value is most likely to be wrong."""
        return None if self.difficulty is None else self.difficulty.suspects

    @property
    def findings(self) -> list[str]:
        """What the analyses found, in plain sentences and in the order of the page."""
        return [it for sentences in findings.by_section(self).values() for it in sentences]

    @property
    def notes(self) -> list[Note]:
        """Every part's notes, each once. Those of `pairs` and `complexity` stay with them."""
        parts: list[Result | None] = [self.ranking, self.related, self.rules, self.difficulty]
        parts += [self.profile, self.cluster_rules, self.smart, *self.idea]
        notes = (note for part in parts if part is not None for note in part.notes)
        # A sample has counts of its own, but the overview has the whole table's.
        told = {it.kind for it in self.overview.notes} & {"rows_left_out", "wild_value", "copies"}
        own = (it for it in notes if it.kind not in told or it.startswith("Test table"))
        return list(dict.fromkeys([*self.omissions, *self.overview.notes, *own]))

    def omit(self, part: str, reason: object) -> None:
        """Record why a part is left out."""
        self.omissions.append(Note(f"Left out {part}: {reason}.", "incomplete"))

    def to_html(self) -> str:
        """Return the page. It is self-contained, and holds no script."""
        return page.render(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to `path`."""
        Path(path).write_text(self.to_html(), encoding="utf-8")

    def to_string(self) -> str:
        """Return the findings and notes as text."""
        bullets = (textwrap.fill(f"- {it}", 100, subsequent_indent="  ") for it in self.findings)
        return "\n".join([*bullets, *note_lines(self.notes)])

    def __repr__(self) -> str:
        return self.to_string()

    def _repr_html_(self) -> str:
        # A frame keeps the page's style and the notebook's apart.
        return (
            f'<div><iframe title="tabsight report" srcdoc="{html.escape(self.to_html())}" '
            'style="width:100%;height:80vh;min-height:480px;border:1px solid #ddd"></iframe></div>'
        )
