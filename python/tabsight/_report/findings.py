"""The sentences that open a report. Each rests on a test against chance or on held-out rows."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from itertools import compress
from typing import TYPE_CHECKING

import narwhals.stable.v2 as nw

from tabsight import _core
from tabsight._difficulty.verdict import METRICS, score_digits
from tabsight._report.contrasts import N_CONTRASTS, is_reversed
from tabsight._report.outcome import percent
from tabsight._result import counted, listed

if TYPE_CHECKING:
    from tabsight._clusters import ClusterProfile, Smart
    from tabsight._report.outcome import Outcome
    from tabsight._report.result import Report, Section

_N_SEGMENTS = 4
# In a large table, nearly every pair is beyond chance.
_LEAST_PAIR_SHARE = 0.002
# Below this importance, the leading column is not said to make the clusters.
_DECISIVE_IMPORTANCE = 0.05


def by_section(report: Report) -> dict[Section, list[str]]:
    """Return the findings of each section that has any."""
    writers: dict[Section, Callable[[Report], Iterator[str]]] = {
        "table": _table,
        "columns": _columns,
        "rules": _rules,
        "difficulty": _difficulty,
        "rows": _rows,
        "segments": _segments,
    }
    found = {
        name: list(write(report)) for name, write in writers.items() if name in report.sections
    }
    return {name: sentences for name, sentences in found.items() if sentences}


def leaks(report: Report) -> Iterator[str]:
    """Word the columns that may give the target away."""
    notes = [note for note in report.overview.notes if note.kind == "possible_leak"]
    yield from notes
    if (ranking := report.ranking) is None:
        return
    noted = {name for note in notes for name in note.columns}
    if names := [it for it in ranking.possible_leaks if str(it) not in noted]:
        subject = f"Each of {listed(names)}" if len(names) > 1 else listed(names)
        yield (
            f'{subject} alone tells most of "{ranking.target}", so it may be a leak. If it is not '
            "known at the time of predicting, exclude it and run the report again."
        )


def _concerned(report: Report, kind: str) -> list[str]:
    notes = (note for note in report.overview.notes if note.kind == kind)
    return list(dict.fromkeys(name for note in notes for name in note.columns))


def _table(report: Report) -> Iterator[str]:
    yield from leaks(report)
    if names := _concerned(report, "identifier"):
        verb = "only names the rows, and was" if len(names) == 1 else "only name the rows, and were"
        yield f"{listed(names)} {verb} left out."
    if any(note.kind == "copies" for note in report.overview.notes):
        yield "Many rows are exact copies of others, so each counts once as evidence."
    if names := _concerned(report, "wild_value"):
        verb = "holds" if len(names) == 1 else "hold"
        yield f"{listed(names)} {verb} values far from all others, which look like codes or totals."
    if names := _concerned(report, "rare_class"):
        yield f"{listed(names)} has a label that hardly any row has; those rows were left out."


def _columns(report: Report) -> Iterator[str]:
    if report.related is not None:
        if not report.related.pairs:
            yield "No two columns share information beyond chance."
        for first, second, share in report.related.pairs[:1]:
            yield (
                f"The closest columns are {listed([first, second])}: one holds {share:.0%} of the "
                "information in the other."
            )
    if report.ranking is None or (outcome := report.outcome) is None:
        return
    selected, target = report.selected, f'"{outcome.name}"'
    if not selected:
        yield f"No column tells more about {target} than chance would."
        return
    n_columns = report.overview.n_columns - len(_concerned(report, "identifier"))
    lead = ", led by" if len(selected) > N_CONTRASTS else ":"
    yield (
        f"Of {counted(n_columns, 'column')}, {len(selected):,} "
        f"{'adds' if len(selected) == 1 else 'add'} information about {target} beyond "
        f"chance{lead} {listed(selected[:N_CONTRASTS])}."
    )
    for rule, given in report.contrasts.values():
        if given:
            yield outcome.reversal(rule.text, rule.effect, listed(given))
        else:
            yield outcome.contrast(rule.text, rule.then, rule.otherwise)
    for first, second in telling_pairs(report)[:1]:
        yield f'What "{first}" means for {target} depends on "{second}".'


def telling_pairs(report: Report) -> list[tuple[Hashable, Hashable]]:
    """Return the pairs whose joint effect is beyond chance and of some size."""
    if (found := report.pairs) is None:
        return []
    is_telling = (found.p_values < _core.SIGNIFICANCE) & (found.explained >= _LEAST_PAIR_SHARE)
    return list(compress(found.pairs, is_telling))


def _rules(report: Report) -> Iterator[str]:
    if report.rules is None or (outcome := report.outcome) is None:
        return
    rules, found = report.rules.printed, report.difficulty
    if not rules:
        yield "No rule does better than chance."
    elif found is None:
        return
    elif found.intervals["rules"].low <= found.scores["baseline"] or found.best == "baseline":
        yield "On held-out rows, rules do no better than guessing."
    else:
        digits = score_digits(max(found.scores.values()), found.scores["baseline"])
        scores = {name: f"{score:z.{digits}f}" for name, score in found.scores.items()}
        yield (
            f"{counted(len(rules), 'rule')} {'reaches' if len(rules) == 1 else 'reach'} "
            f"{METRICS[found.task].with_article} of {scores['rules']} on {found.scored_on}, beside "
            f"{scores['linear']} for a linear model and {scores['boosted']} for a boosted one."
        )
        told = [contrast.rule.text for contrast in report.contrasts.values()]
        # The rule that tells most among those that say more than one column's split does.
        for rule in rules:
            if (
                rule.text not in told
                and not is_reversed(rule)
                and len({it.feature for it in rule.conditions}) > 1
            ):
                yield outcome.contrast(rule.text, rule.then, rule.otherwise)
                break


def _difficulty(report: Report) -> Iterator[str]:
    if report.difficulty is not None:
        yield from report.difficulty.verdict


def _rows(report: Report) -> Iterator[str]:
    if report.suspects is not None:
        yield from report.suspects.verdict


def _segments(report: Report) -> Iterator[str]:
    if (profile := report.profile) is None:
        return
    shares = sorted(profile.shares.values())
    sizes = f"{percent(shares[0])} to {percent(shares[-1])}"
    if len(shares) > 1:
        yield f"There are {len(shares):,} clusters, with {sizes} of the rows."
    if profile.verdict:
        yield profile.verdict
    if len(shares) <= _N_SEGMENTS:
        for cluster in profile.sizes:
            if traits := profile.traits(cluster, 2):
                yield f"Cluster {cluster} (against all rows): {'; '.join(traits)}."
    if report.outcome is not None and (sentence := _segment_outcome(profile, report.outcome)):
        yield sentence
    if report.smart is not None:
        yield _dependence(report.smart)


def outcome_by_cluster(profile: ClusterProfile, outcome: Outcome) -> list[dict[str, float]]:
    """Return each cluster's ``value``, ``low`` and ``high``, for the class that is shown."""
    if profile.outcome is None or outcome.has_many_classes:
        return []
    rows = nw.from_native(profile.outcome, eager_only=True).rows(named=True)
    return [outcome.turned(row, row.get("level")) for row in rows]


def _segment_outcome(profile: ClusterProfile, outcome: Outcome) -> str | None:
    if (p_value := profile.outcome_p_value) is None:
        return None
    if p_value >= _core.SIGNIFICANCE:
        return f'The clusters do not differ in "{outcome.name}" beyond chance.'
    values = [it["value"] for it in outcome_by_cluster(profile, outcome)]
    if len(values) != len(profile.sizes):
        return f'The clusters differ in "{outcome.name}".'
    known = (it for it in zip(values, map(str, profile.sizes), strict=True) if it[0] == it[0])
    (low, lowest), *_, (high, highest) = sorted(known)
    return (
        f"Across the clusters, {outcome.title} runs from {outcome.text(low, high - low)} in "
        f"cluster {lowest} to {outcome.text(high, high - low)} in cluster {highest}."
    )


def _dependence(smart: Smart) -> str:
    if smart.importance[0] < _DECISIVE_IMPORTANCE:
        return "Shuffling any one column, with those related to it, moves few rows between them."
    pairs = zip(smart.features, smart.importance, strict=True)
    leading = (name for name, value in pairs if value > smart.importance[0] / 4)
    columns = [column for name in leading for column in smart.groups[name]]
    return f"Which cluster a row is in depends most on {listed(columns)}."
