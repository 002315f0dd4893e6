"""Which way a column points: the one split of it that moves the target most."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tabsight._report.outcome import Outcome
from tabsight._rules.additive import analyse_rules
from tabsight._runtime import Runtime, UnsuitableError
from tabsight._table import Dataset

if TYPE_CHECKING:
    from tabsight._ranking import Ranking
    from tabsight._rules.rules import Rule

N_CONTRASTS = 3
_RULES_PER_COLUMN = 6


class Contrast(NamedTuple):
    """A rule of one condition. Where its raw figures mislead, `given` has the cause."""

    rule: Rule
    given: Sequence[Hashable] = ()


def find_contrasts(
    data: Dataset, sample: Dataset, ranking: Ranking, outcome: Outcome, runtime: Runtime
) -> dict[Hashable, Contrast]:
    """Return the best split of each leading column, if it is beyond chance in the ranked `sample`.

    Its figures are those of all of `data`. A column that matters only in a pair has none.
    """

    def fit(rows: Dataset, columns: Sequence[Hashable], **options: Any) -> Sequence[Rule]:
        features = rows.features.select([rows.features.labels.index(name) for name in columns])
        options |= outcome.rule_parameters() | {"max_conditions": 1}
        try:
            return analyse_rules(replace(rows, features=features), runtime, **options).rules_
        except UnsuitableError:
            return []

    leading = (ranking.selected or [])[:N_CONTRASTS]
    # Heavy diamonds are less clear, so on its own clarity seems to lower the price (Simpson).
    together: Sequence[Rule] = []
    if len(leading) > 1 and not outcome.has_many_classes:
        together = fit(sample, leading, n_rules=_RULES_PER_COLUMN * len(leading))
    contrasts = {}
    for name in leading:
        own = [rule for rule in together if rule.conditions[0].feature == name]
        if own and name not in ranking.partners and is_reversed(own[0]):
            contrasts[name] = Contrast(own[0], [other for other in leading if other != name])
        # Left to itself the search stops at chance; asked for one rule, it finds the best.
        elif fit(sample, [name]) and (best := fit(data, [name], n_rules=1)):
            contrasts[name] = Contrast(best[0])
    return contrasts


def is_reversed(rule: Rule) -> bool:
    """Tell whether a rule's raw figures point against its effect beside the other rules."""
    return bool(np.vdot(rule.effect, np.subtract(rule.then, rule.otherwise)) <= 0)
