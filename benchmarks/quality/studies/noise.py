"""How often each call makes a claim on pure noise, under each design that could mislead it."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

import tabsight as ts
from benchmarks.quality.figure import Figure

N_ROWS = 400
LEVEL = 0.05
# A claim that is right at 5% misses the floor by luck once in a thousand designs.
N_SEEDS = 200
N_SEEDS_IF_SLOW = 100

Rng = np.random.Generator


@dataclass(frozen=True)
class Noise:
    """A table whose columns have nothing to do with each other, the target or the `labels`."""

    X: pl.DataFrame
    y: Any
    labels: Any
    sample_weight: Any = None
    groups: Any = None

    @property
    def design(self) -> dict[str, Any]:
        return {"sample_weight": self.sample_weight, "groups": self.groups}

    @property
    def estimator(self) -> Any:
        is_classes = isinstance(self.y, np.ndarray) and self.y.dtype.kind in "bU"
        return ts.RuleClassifier() if is_classes else ts.RuleRegressor()


def plain(rng: Rng, n_rows: int = N_ROWS, n_columns: int = 8) -> Noise:
    X = pl.DataFrame(rng.normal(size=(n_rows, n_columns))).with_columns(
        skewed=rng.lognormal(size=n_rows),
        gaps=np.where(rng.random(n_rows) < 0.3, np.nan, rng.random(n_rows)),
        flag=rng.random(n_rows) < 0.1,
        region=rng.choice(list("NESW"), n_rows),
    )
    return Noise(X, rng.random(n_rows) < 0.4, rng.integers(0, 3, n_rows))


def rare_class(rng: Rng) -> Noise:
    labels = rng.permutation(np.digitize(np.arange(N_ROWS), [8, 200]))
    return replace(plain(rng), y=rng.permutation(N_ROWS) < 12, labels=labels)


def rare_levels(rng: Rng) -> Noise:
    levels = np.minimum(rng.zipf(1.7, (N_ROWS, 10)), 45)
    X = pl.DataFrame(np.char.add("L", levels.astype(str))).with_columns(z=rng.random(N_ROWS))
    return replace(plain(rng), X=X, y=rng.choice(list("abc"), N_ROWS, p=[0.7, 0.25, 0.05]))


def class_weights(rng: Rng) -> Noise:
    y = rng.permutation(N_ROWS) < 30
    return replace(plain(rng), y=y, sample_weight=np.where(y, 12.0, 1.0))


def survey_weights(rng: Rng) -> Noise:
    y = rng.random(N_ROWS) < 0.25
    weights = rng.lognormal(size=N_ROWS) * np.where(y, 0.2, 1.0)
    return replace(plain(rng), y=y, sample_weight=weights)


def copies(rng: Rng) -> Noise:
    once, rows = plain(rng, 130), np.repeat(np.arange(130), rng.integers(1, 6, 130))
    return Noise(once.X[rows], once.y[rows], once.labels[rows])


def groups(rng: Rng) -> Noise:
    patients, rows = plain(rng, 70), np.repeat(np.arange(70), rng.integers(2, 10, 70))
    visits = patients.X[rows].with_columns(
        pl.col(name) + rng.normal(size=len(rows)) / 5 for name in patients.X.columns[:8]
    )
    return Noise(visits, patients.y[rows], patients.labels[rows], groups=rows)


def many_columns(rng: Rng) -> Noise:
    return plain(rng, 80, 300)


def heavy_tail(rng: Rng) -> Noise:
    return replace(plain(rng), y=rng.lognormal(0, 1.5, N_ROWS))


def overdispersed_rate(rng: Rng) -> Noise:
    exposure = rng.uniform(0.1, 3, N_ROWS)
    counts = rng.poisson(exposure * rng.gamma(0.5, 1, N_ROWS))
    return replace(plain(rng), y=ts.Rate(counts, exposure))


def survival(rng: Rng) -> Noise:
    event, censoring = rng.weibull(1.5, N_ROWS), rng.uniform(0, 1, N_ROWS)
    return replace(plain(rng), y=ts.Survival(np.minimum(event, censoring), event < censoring))


DESIGNS: list[Callable[[Rng], Noise]] = [
    plain,
    rare_class,
    rare_levels,
    class_weights,
    survey_weights,
    copies,
    groups,
    many_columns,
    heavy_tail,
    overdispersed_rate,
    survival,
]

# Each call gets two tables of one design, and says which of its claims it made.
Claims = dict[str, bool]


def ranking(it: Noise, _: Noise) -> Claims:
    found = ts.rank_features(it.X, it.y, k="auto", **it.design)
    return {'k="auto" keeps a column': bool(found.features), "a leak": bool(found.possible_leaks)}


def published_ranking(it: Noise, _: Noise) -> Claims:
    if not isinstance(it.y, np.ndarray):
        return {}
    found = ts.rank_features(it.X, it.y, k="auto", method="cmim", **it.design)
    return {'k="auto" keeps a column under cmim': bool(found.features)}


def pairs(it: Noise, _: Noise) -> Claims:
    found = ts.rank_pairs(it.X, it.y, k=1, **it.design)
    return {"a pair that matters": bool((found.p_values < LEVEL).any())}


def related(it: Noise, _: Noise) -> Claims:
    return {"related columns": bool(ts.report(it.X, **it.design).related.pairs)}


def rules(it: Noise, new: Noise) -> Claims:
    model = it.estimator.fit(it.X, it.y, **it.design)
    forced = it.estimator.set_params(n_rules=3).fit(it.X, it.y, **it.design)
    checked = forced.validate(new.X, new.y, **new.design)
    baseline = 0.5 if checked.metric in ("auc", "concordance") else 0.0
    return {"a rule": len(model.rules_) > 0, "rules that validate": checked.interval[0] > baseline}


def cluster_rules(it: Noise, _: Noise) -> Claims:
    found = ts.describe_clusters(it.X, it.labels, **it.design)
    return {"a rule for a cluster": len(found.to_frame()) > 0}


def profile(it: Noise, _: Noise) -> Claims:
    found = ts.profile_clusters(it.X, it.labels, it.y, **it.design)
    return {
        "a trait of a cluster": any(map(found.traits, found.sizes)),
        "clusters that differ in outcome": found.outcome_p_value < LEVEL,
        "clusters that are apart": found.separation is not None and found.separation.is_clear,
    }


def difficulty(it: Noise, _: Noise) -> Claims:
    return {"a model beats chance": ts.difficulty(it.X, it.y, **it.design).best != "baseline"}


def report(it: Noise, _: Noise) -> Claims:
    found = ts.report(it.X, it.y, **it.design)
    return {"a report with a signal": bool(found.selected) or found.difficulty.best != "baseline"}


CALLS = [ranking, published_ranking, pairs, related, rules, cluster_rules, profile]
SLOW_CALLS = [difficulty, report]


def shares(call: Callable[[Noise, Noise], Claims], n_seeds: int) -> dict[str, dict[str, float]]:
    """Return the share of the seeds in which each claim was made, by claim and design."""
    found: dict[str, dict[str, float]] = {}
    for number, design in enumerate(DESIGNS):
        for seed in range(n_seeds):
            rng = np.random.default_rng([number, seed])
            for claim, is_made in call(design(rng), design(rng)).items():
                by_design = found.setdefault(claim, {})
                name = design.__name__.replace("_", " ")
                by_design[name] = by_design.get(name, 0) + is_made
    return {
        claim: {name: count / n_seeds for name, count in by_design.items()}
        for claim, by_design in found.items()
    }


def run() -> Iterator[Figure]:
    """Yield each claim's share of the seeds under its worst design, beside the mean of all."""
    warnings.simplefilter("ignore", ts.TableWarning)
    for call in CALLS + SLOW_CALLS:
        n_seeds = N_SEEDS_IF_SLOW if call in SLOW_CALLS else N_SEEDS
        for claim, by_design in shares(call, n_seeds).items():
            worst = max(by_design, key=by_design.__getitem__)
            mean = {"mean of the designs": float(np.mean(list(by_design.values())))}
            title = f"{claim} ({worst})"
            yield Figure(title, by_design[worst], mean, 0.10, LEVEL, lower_is_better=True)
