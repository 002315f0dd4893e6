"""`report`: it reads the table once, and runs the second half of each analysis on it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from tabsight import _core, _options
from tabsight._complexity import ComplexityOptions, analyse_complexity
from tabsight._difficulty import MAX_ROWS, HeldOutPredictions, analyse_difficulty, read_test
from tabsight._options import Task
from tabsight._ranking.options import RankOptions
from tabsight._ranking.pairs import rank_pairs_dataset
from tabsight._ranking.rank import rank_dataset
from tabsight._report.contrasts import find_contrasts
from tabsight._report.outcome import Outcome
from tabsight._report.overview import Overview
from tabsight._report.related import related_columns
from tabsight._report.result import SECTIONS, HeldOut, Report, Section
from tabsight._report.segments import Segments
from tabsight._rules.additive import analyse_rules
from tabsight._runtime import Progress, Runtime, UnsuitableError
from tabsight._table import SAMPLE_ROWS, Dataset, read_dataset
from tabsight._table.lazy import open_header

T = TypeVar("T")

# Of more columns, only those beyond chance are ranked.
_MAX_RANKED = 50
_N_PAIRS, _PAIR_BINS = 5, 4
# The pairs, and the literature's measures, cost the square of the columns.
_MAX_PAIRED_COLUMNS, _MAX_MEASURED_COLUMNS = 1_000, 100
_PAIRED_ROWS, _MEASURED_ROWS = 20_000, 2_000


def report(
    X: Any,
    y: Any = None,
    clusters: Any = None,
    *,
    test: Any = None,
    positive: Any = None,
    task: Task = "auto",
    groups: Any = None,
    sample_weight: Any = None,
    sections: Section | Collection[Section] | None = None,
    title: str | None = None,
    categorical: Any = (),
    exclude: Any = (),
    wild_values: Literal["auto", "keep"] = "auto",
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> Report:
    """Run every analysis that applies, and gather the answers in one page.

    Parameters
    ----------
    X : table of shape (n_rows, n_columns)
    y : column name, vector, Rate or Survival, optional
        With a target, the report says which columns and rules predict it, how well that can be
        done, and which rows to check. Without one, it shows which columns go together.
    clusters : fitted model, ClusterPredictor, column name or vector of labels, optional
        A clustering to explain.
    test : table, or a pair of a table and its target, optional
        Your own test rows to score the models on, as in `difficulty`.
    positive : class, optional
        Of two classes, the one whose share is shown; by default the rarer.
    task : {"auto", "classification", "regression"}
        Whether the target holds classes or a quantity.
    groups : column name or vector, optional
        Rows that belong together, such as one patient's. Every test and fold allows for them.
    sample_weight : column name or vector, optional
        How much of the population each row stands for.
    sections : list of str, optional
        Some of "table", "columns", "rules", "difficulty", "rows", "segments" and "measures". By
        default, all that apply.
    title : str, optional
        The page's title.
    categorical, exclude : list of column names
        Columns that hold codes, and columns to leave out.
    wild_values : {"auto", "keep"}
        Whether a code such as 9999 counts as missing, or as the number that it is.
    sample_rows : int
        The most rows to analyse; a larger table is sampled. A table in memory still has every row
        checked for copies, wild values and the like.
    random_state : int, numpy generator or None
        Seeds the samples and folds.
    n_jobs : int or None
        Threads to use; None is every core. The result does not depend on it.
    progress : bool or "auto"
        Whether long steps show a bar.

    Returns
    -------
    Report

    Examples
    --------
    >>> import tabsight as ts
    >>> crashes = ts.datasets.load_nass_cds().head(3000)
    >>> r = ts.report(crashes, "dead", exclude=["injSeverity", "weight"], sections="columns")
    >>> r.selected[0]
    'dvcat'
    """
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    wanted = _check_sections(sections)
    if y is None and (test is not None or positive is not None):
        raise TypeError("test and positive need a target; pass y")
    header, excluded = open_header(X), _options.names(exclude)
    label_names: list[Hashable] = [clusters] if header.is_name(clusters) else []
    read = partial(
        read_dataset,
        task=_options.task(task),
        groups=groups,
        sample_weight=sample_weight,
        categorical=categorical,
        exclude=excluded,
        wild_values=wild_values,
        sample_rows=sample_rows,
        seed=seed,
        runtime=runtime,
    )
    # The labels' column is read with the others, since a lazy table's sample must hold it.
    data = read(X, y, exclude=[name for name in excluded if name not in label_names])
    if label_names:
        kept = [at for at, name in enumerate(data.features.labels) if name not in label_names]
        data = replace(data, features=data.features.select(kept))

    # Faults in the table surface here, and end the call.
    found = _core.overview(data, runtime)
    data = replace(data, task=found["task"])
    outcome = None if y is None else Outcome.of(found, data, positive)
    result = Report(
        None if title is None else str(title), Overview.of(found, data), outcome, wanted
    )
    run = _Run(result, runtime, seed)
    if outcome is not None:
        test_data = None if test is None else read_test(test, y, data, read)
        rows = found["without_strays"]
        sample = data.sample(sample_rows, seed)
        whole = data if rows is None else data.take(np.array(rows))
        tidy = sample if rows is None else whole.sample(sample_rows, seed)
        parameters = {"categorical": categorical, "exclude": [*excluded, *label_names]}
        parameters |= {"wild_values": wild_values, "random_state": seed, "n_jobs": n_jobs}
        run.columns(whole, tidy, outcome)
        run.models(sample, tidy, test_data, parameters | outcome.rule_parameters())
    elif clusters is None and "columns" in wanted:
        result.related = related_columns(data.sample(sample_rows, seed), runtime)
    if clusters is not None and "segments" in wanted:
        options = {"categorical": categorical, "wild_values": wild_values, "groups": groups}
        options |= {"sample_rows": sample_rows, "random_state": seed, "n_jobs": n_jobs}
        Segments(X, data, clusters, options | {"progress": progress}).add_to(result, runtime)
    return result


@dataclass
class _Run:
    """The analyses of a target."""

    result: Report
    runtime: Runtime
    seed: int

    def columns(self, whole: Dataset, data: Dataset, outcome: Outcome) -> None:
        """Rank the columns on a sample of the `whole` table, and see which way they point."""
        result, runtime, n_columns = self.result, self.runtime, len(data.features.labels)
        if not self._wants("table", "columns"):
            return
        options = RankOptions.of(k=None if n_columns <= _MAX_RANKED else "auto")
        ranking = result.ranking = rank_dataset(data, options, runtime)
        # The sample's note, which the ranking does not repeat.
        ranking.notes = list(dict.fromkeys([*data.notes, *ranking.notes]))
        result.selected = ranking.selected or []
        if not self._wants("columns"):
            return
        result.contrasts = find_contrasts(whole, data, ranking, outcome, runtime)
        if n_columns > _MAX_PAIRED_COLUMNS:
            self._too_wide("the pairs of columns", _MAX_PAIRED_COLUMNS, "rank_pairs")
        elif n_columns > 1:
            sample = data.sample(_PAIRED_ROWS, self.seed)
            pair = partial(rank_pairs_dataset, sample, _N_PAIRS, _PAIR_BINS, runtime)
            result.pairs = self._attempt("the pairs of columns", pair)

    def models(
        self, data: Dataset, tidy: Dataset, test: Dataset | None, parameters: dict[str, Any]
    ) -> None:
        """Fit and score the models. `tidy` lacks the stray labels, which are rows to check."""
        result, runtime = self.result, self.runtime
        if self._wants("rules"):
            fit = partial(analyse_rules, tidy, runtime, **parameters)
            result.model = self._attempt("the rules", fit)
        if self._wants("rules", "difficulty", "rows"):
            predict = partial(HeldOutPredictions, data, test, None, MAX_ROWS, self.seed, runtime)
            if (held_out := self._attempt("the held-out scores", predict)) is not None:
                found = result.difficulty = analyse_difficulty(held_out, result.selected)
                result.held_out = HeldOut.of(found, held_out.stability)
        if not self._wants("measures") or data.task in ("rate", "survival"):
            return
        if len(data.features.labels) > _MAX_MEASURED_COLUMNS:
            self._too_wide("the literature's measures", _MAX_MEASURED_COLUMNS, "complexity")
            return
        options = ComplexityOptions(seed=self.seed)
        measure = partial(
            analyse_complexity, tidy.sample(_MEASURED_ROWS, self.seed), options, runtime
        )
        result.complexity = self._attempt("the literature's measures", measure)

    def _wants(self, *sections: Section) -> bool:
        return not set(sections).isdisjoint(self.result.sections)

    def _attempt(self, part: str, analyse: Callable[[], T]) -> T | None:
        try:
            return analyse()
        except UnsuitableError as refusal:
            self.result.omit(part, refusal)
            return None

    def _too_wide(self, part: str, limit: int, call: str) -> None:
        self.result.omit(part, f"with over {limit:,} columns they take long; call {call} for them")


def _check_sections(sections: object) -> list[Section]:
    given = SECTIONS if sections is None else _options.names(sections)
    for name in given or [sections]:
        _options.choice("sections", name, SECTIONS)
    return [name for name in SECTIONS if name in given]
