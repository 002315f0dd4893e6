"""The sentences that open a report."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import narwhals.stable.v2 as nw
import numpy as np

from tabsight._result import counted

if TYPE_CHECKING:
    from tabsight._clusters import ClusterRules, Smart
    from tabsight._complexity import Complexity
    from tabsight._ranking import Ranking
    from tabsight._report.related import RelatedColumns
    from tabsight._report.result import HeldOut, Report
    from tabsight._rules.cross_validation import SirusCV

_NAMES_SHOWN = 3
# Rules that remove less of the baseline's error than this are called no better than it.
_USEFUL_GAIN = 0.1
_OVERFIT_COLUMNS_PER_ROW = 0.25
# Below this importance, the leading column is not said to make the clusters.
_DECISIVE_IMPORTANCE = 0.05


def of(report: Report) -> list[str]:
    """Return a sentence or two for each part of `report`."""
    sentences: list[str] = []
    if report.ranking is not None:
        sentences += _ranking(report.ranking, report.selected)
    if report.related is not None:
        sentences.append(_related(report.related))
    if report.complexity is not None:
        sentences += _difficulty(report.complexity)
    if report.cv is not None and (held_out := report.held_out) is not None:
        sentences.append(_rules(report.cv, held_out))
    if report.cluster_rules is not None:
        sentences.append(_clusters(report.cluster_rules, report.smart))
    return sentences


def _listed(names: Sequence[object]) -> str:
    *first, last = (f'"{name}"' for name in names[:_NAMES_SHOWN])
    return f"{', '.join(first)} and {last}" if first else last


def _ranking(ranking: Ranking, selected: Sequence[object]) -> Iterator[str]:
    target = f'"{ranking.target}"'
    if not selected:
        yield f"No column on its own tells more about {target} than chance would."
        return
    of_all = f"Of {counted(len(ranking.features), 'column')}, {len(selected):,}"
    verb = "adds" if len(selected) == 1 else "add"
    lead = ", led by" if len(selected) > _NAMES_SHOWN else ":"
    yield f"{of_all} {verb} information about {target} beyond chance{lead} {_listed(selected)}."
    if leaks := ranking.possible_leaks:
        subject = f"Each of {_listed(leaks)}" if len(leaks) > 1 else _listed(leaks)
        yield (
            f"{subject} alone tells most of {target}, so it may be a leak. If it is not known "
            "when predicting, exclude it and run the report again."
        )


def _related(related: RelatedColumns) -> str:
    if not related.pairs:
        return "No two columns share much information."
    first, second, share = related.pairs[0]
    return (
        f"The closest columns are {_listed([first, second])}: one holds {share:.0%} of the "
        "information in the other."
    )


def _difficulty(complexity: Complexity) -> Iterator[str]:
    if complexity.task == "regression":
        yield (
            f"The best single column has a rank correlation of {complexity['C1']:.2f} with the "
            "target, ignoring its sign."
        )
        return
    classes = nw.from_native(complexity.by_class(), eager_only=True)
    error, chance = classes["N3"].to_numpy(), classes["N3_chance"].to_numpy()
    sentence = f"For {complexity['N3']:.1%} of rows, the most similar row is of another class."
    if error.any():
        worst = int(np.argmax(error))
        sentence += (
            f' The hardest class is "{complexity.classes[worst]}", at {error[worst]:.0%} where '
            f"chance would give {chance[worst]:.0%}."
        )
    linear = _linear_error(complexity, classes["n_rows"].to_list())
    if linear is not None and complexity["N3"] > 2 * linear + 0.1:
        sentence += (
            f" Linear boundaries err on at most {linear:.1%}, so columns that do not matter may "
            "swamp the distances."
        )
    yield sentence


def _linear_error(complexity: Complexity, class_sizes: list[int]) -> float | None:
    """The errors of all boundaries between pairs of classes, as a share of the rows.

    None if L2 was left out, or if the rows are so few that any labels would be separable.
    """
    if "L2" not in complexity or complexity["D1"] >= _OVERFIT_COLUMNS_PER_ROW:
        return None
    pair_sizes = list(map(sum, combinations(class_sizes, 2)))
    errors = nw.from_native(complexity.values("L2"), eager_only=True)["value"].to_numpy()
    return float(errors @ pair_sizes) / complexity.n_rows


def _rules(cv: SirusCV, held_out: HeldOut) -> str:
    from tabsight._rules.rules import active

    rules = active(cv.best_estimator.rules_)
    gain = 1 - held_out.error / held_out.baseline_error
    if not rules or gain < max(_USEFUL_GAIN, _gain_by_luck(cv)):
        return "On held-out rows, a few rules do little or no better than ignoring the columns."
    if cv.task == "classification":
        score = f"has an AUC of {1 - held_out.error:.2f}, against 0.50 for guessing"
    else:
        score = f"explains {1 - held_out.error:.0%} of the variance, against 0% for the mean"
    return (
        f"On held-out rows, a model of {counted(len(rules), 'rule')} {score}. Its most stable rule "
        f"asks whether {rules[0].text}."
    )


def _gain_by_luck(cv: SirusCV) -> float:
    """The share of the baseline's error that useless rules might remove: about three standard
    errors of an AUC, or of a squared correlation, on so many rows."""
    model = cv.best_estimator
    n_rows: int = sum(model.rules_[0].support)
    if cv.task == "regression":
        return 9 / n_rows
    return math.sqrt(3 / (n_rows * np.mean(model.mean_ * (1 - model.mean_))))


def _clusters(rules: ClusterRules, smart: Smart | None) -> str:
    subject = f"The {counted(len(rules.sizes), 'cluster')}"
    if smart is None:
        return f"{subject} are described by rules alone; the notes say why."
    floor = smart.importance[0] / 4
    leading = [
        it for it, value in zip(smart.features, smart.importance, strict=True) if value > floor
    ]
    if not leading:
        return f"{subject} do not depend on any single column."
    if smart.importance[0] < _DECISIVE_IMPORTANCE:
        return (
            f"{subject} depend little on any single column: shuffling {_listed(leading[:1])}, "
            f"which matters most, leaves an F1 of {1 - smart.importance[0]:.2f}."
        )
    return f"{subject} depend most on {_listed(leading)}."
