"""The result of `report`."""

from __future__ import annotations

import html
import os
import textwrap
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tabsight._note import Note
from tabsight._report import findings, page
from tabsight._result import Result, note_lines

if TYPE_CHECKING:
    from tabsight._clusters import ClusterRules, Idea, Smart
    from tabsight._complexity import Complexity, InstanceHardness
    from tabsight._ranking import Ranking
    from tabsight._report.related import RelatedColumns
    from tabsight._rules.cross_validation import SirusCV
    from tabsight._rules.estimators import SirusClassifier, SirusRegressor
    from tabsight._rules.rules import Rules

# What a model that ignores the columns scores.
_BASELINE_ERRORS = {"classification": 0.5, "regression": 1.0}


class HeldOut(NamedTuple):
    """How the rules do in cross-validation; `measure` says what the errors are."""

    measure: str
    error: float
    baseline_error: float
    stability: float


@dataclass(repr=False, eq=False)
class Report:
    """The analyses of one table. It prints its findings, and shows as a page in a notebook.

    A part that was not run is None, or an empty list.

    Attributes
    ----------
    ranking : Ranking or None
    selected : list
        The columns that add information beyond chance, best first.
    complexity : Complexity or None
    hardness : InstanceHardness or None
    cv : SirusCV or None
        The cross-validation that chose `model`.
    cluster_rules : ClusterRules or None
    smart : Smart or None
    idea : list of Idea
        The curves of the columns that the clusters depend on most.
    related : RelatedColumns or None
        Only for a table with neither a target nor clusters.
    omissions : list of str
        Why a part that applies could not be run.
    """

    title: str | None = None
    ranking: Ranking | None = None
    selected: list[Hashable] = field(default_factory=list)
    complexity: Complexity | None = None
    hardness: InstanceHardness | None = None
    cv: SirusCV | None = None
    cluster_rules: ClusterRules | None = None
    smart: Smart | None = None
    idea: list[Idea] = field(default_factory=list)
    related: RelatedColumns | None = None
    omissions: list[str] = field(default_factory=list)

    @property
    def model(self) -> SirusClassifier | SirusRegressor | None:
        """The rule model, fitted on all rows."""
        return None if self.cv is None else self.cv.best_estimator

    @property
    def rules(self) -> Rules | None:
        """The rules of `model`."""
        return None if self.model is None else self.model.rules_

    @property
    def held_out(self) -> HeldOut | None:
        """The cross-validated error and stability of `model`, beside a baseline's error."""
        if self.cv is None:
            return None
        p0 = self.cv.best_estimator.p0
        assert p0 is not None
        columns, row = self.cv._columns, self.cv._row_of(p0)
        error, stability = float(columns["error"][row]), float(columns["stability"][row])
        return HeldOut(self.cv._error_name(), error, _BASELINE_ERRORS[self.cv.task], stability)

    @property
    def findings(self) -> list[str]:
        """What the analyses found, in a few plain sentences."""
        return findings.of(self)

    @property
    def notes(self) -> list[Note]:
        """Every part's notes, each once."""
        parts: list[Result | None] = [self.ranking, self.related, self.complexity, self.hardness]
        parts += [self.cv, self.cluster_rules, self.smart, *self.idea]
        notes = (note for part in parts if part is not None for note in part.notes)
        return list(dict.fromkeys([*self.omissions, *notes]))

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
