"""Limits and absurd options end in a message or a result, quickly and within 2 GB."""

import inspect
import re
import subprocess
import sys

import pytest

import tabsight as ts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's data")

CPU_SECONDS = 2
# The script answers each call with its CPU time and how it ended. The kernel ends one that hangs.
CAPPED = """
import resource, signal, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
import numpy as np, tabsight as ts
ts.MutualInfoSelector
rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3))
y, amounts, centers = X[:, 0] > 0, X[:, 0], ts.ClusterPredictor.from_centers
def table(n_rows, n_columns=2): return rng.random((n_rows, n_columns))
def task(n_rows, n_columns=2, n_classes=2):
    return table(n_rows, n_columns), np.arange(n_rows) % n_classes
def own(rows): return centers(rows, rows)
def called(rows, k): return ts.ClusterPredictor(lambda t: (t[:, 0] * k).astype(int), rows)
rules = ts.SirusRegressor(n_rules=500, n_trees=3000).fit(table(99, 9), rng.random(99))
def repeated(n_rows, n_columns): return np.broadcast_to(np.ones(n_columns), (n_rows, n_columns))
for call in sys.stdin:
    signal.setitimer(signal.ITIMER_PROF, 20)
    started, outcome = time.process_time(), "finished"
    try:
        eval(call)
    except Exception as error:
        outcome = f"{type(error).__name__}: {error}"
    print(time.process_time() - started, " ".join(outcome.split()), flush=True)
"""
# Each call is just above the limit that its message must state.
LIMITS = {
    "ts.rank_features(X, y, bins=10_001)": 10_000,
    "ts.mutual_information(*task(2000), n_neighbors=1001)": 1000,
    "ts.rank_features(*task(20, 5001), direction='backward')": 5000,
    "ts.mutual_information_matrix(table(20, 10_001))": 10_000,
    "ts.rank_pairs(X, y, k=1001)": 1000,
    "ts.complexity(*task(3003, 2, 1001), task='classification')": 1000,
    "ts.complexity(*task(150_001), max_rows=None)": 150_000,
    "ts.complexity(table(2_000_001, 1), table(2_000_001, 1), max_rows=None)": 2_000_000,
    "ts.instance_hardness(*task(1000), n_neighbors=501)": 500,
    "ts.instance_hardness(*task(200_001), n_neighbors=500, max_rows=None)": 100_000_000,
    "ts.SirusClassifier().fit(*task(1010, 2, 101))": 100,
    "ts.SirusClassifier(n_rules=501).fit(X, y)": 500,
    "ts.SirusClassifier(max_rules=501).fit(X, y)": 500,
    "ts.SirusClassifier(max_depth=9).fit(X, y)": 8,
    "ts.SirusClassifier(n_trees=2_000_001).fit(X, y)": 2_000_000,
    "ts.SirusClassifier(n_trees=2**15 + 1, max_depth=8).fit(X, y)": 2**15,
    "ts.SirusClassifier(q=251).fit(X, y)": 250,
    "ts.SirusClassifier(discrete_limit=251).fit(X, y)": 250,
    "ts.SirusClassifier(cuts={'x0': list(range(251))}).fit(X, y)": 250,
    "ts.sirus_cv(X, y, n_folds=10, n_repeats=1001)": 10_000 // 10,
    "ts.RuleClassifier().fit(*task(1010, 2, 101))": 100,
    "ts.RuleRegressor(n_rules=501).fit(X, amounts)": 500,
    "ts.profile_clusters(*task(60_006, 2, 10_001))": 10_000,
    "rules.explain(repeated(2**24, 9))": 2**30,
    "own(table(10_001))": 10_000,
    "ts.smart(called(table(50_000), 20_000))": 10_000,
    "ts.describe_clusters(*task(60_006, 2, 10_001))": 10_000,
    "ts.smart(own(X), n_repeats=10_001)": 10_000,
    "ts.smart(own(table(101, 50)), n_repeats=10_000)": 50_000_000,
    "ts.smart(called(table(2000, 50), 101), n_repeats=10_000)": 50_000_000,
    "ts.idea(own(X), 'x0', grid_size=1001)": 1000,
    "ts.idea(own(X), 'x0', grid=range(10**18))": 1000,
    "ts.idea(own(table(1000)), ['x0', 'x1'], grid_size=1000)": 5_000_000,
    "ts.idea(called(table(1000), 6), ['x0', 'x1'], grid_size=1000)": 5_000_000,
    "ts.idea(centers(X[:2], table(50_001, 3)), 'x0', grid_size=1000).local()": 50_000_000,
    "ts.describe_clusters(X, y, n_rules=101)": 100,
    "ts.rank_pairs(*task(20, 20_001))": 20_000,
    "centers(table(2, 101), table(100_000, 101)).explain()": 10_000_000,
}
CALLS = {
    "rank_features": "ts.rank_features(X, y, {})",
    "rank_pairs": "ts.rank_pairs(X, y, {})",
    "difficulty": "ts.difficulty(X, y, {})",
    "suspect_rows": "ts.suspect_rows(X, y, {})",
    "MutualInfoSelector": "ts.MutualInfoSelector({}).fit(X, y)",
    "discretize": "ts.discretize(X, {})",
    "entropy": "ts.entropy(X, {})",
    "mutual_information": "ts.mutual_information(X, y, {})",
    "mutual_information_matrix": "ts.mutual_information_matrix(X, {})",
    "complexity": "ts.complexity(X, y, {})",
    "instance_hardness": "ts.instance_hardness(X, y, {})",
    "summarize": "ts.summarize(amounts, 'histogram', {})",
    "SirusClassifier": "ts.SirusClassifier(**dict(n_trees=50) | dict({})).fit(X, y)",
    "SirusRegressor": "ts.SirusRegressor({}).fit(X[:, :1], amounts)",
    "RuleClassifier": "ts.RuleClassifier({}).fit(X, y)",
    "RuleRegressor": "ts.RuleRegressor({}).fit(X, amounts)",
    "profile_clusters": "ts.profile_clusters(X, y, {})",
    "sirus_cv": "ts.sirus_cv(X, y, **dict(n_trees=20, n_repeats=1) | dict({}))",
    "ClusterPredictor": "ts.smart(ts.ClusterPredictor(lambda t: t[:, 0] > 0, X, {}))",
    "smart": "ts.smart(own(X), {})",
    "idea": "ts.idea(own(X), 'x0', {})",
    "describe_clusters": "ts.describe_clusters(X, y, {})",
    "report": "ts.report(X, y, {})",
}
NUMBERS = {"k", "bins", "max_rows", "sample_fraction", "eps", "base", "beta", "random_state"}
ABSURD = [
    call.format(f"{option}=10**{power}")
    for name, call in CALLS.items()
    for option, parameter in inspect.signature(getattr(ts, name)).parameters.items()
    if option in NUMBERS or "int" in parameter.annotation.split()
    for power in ([18] if name == "report" else [18, 30])
]


@pytest.fixture(scope="module")
def outcome_of():
    processes = []

    def run(call):
        if not processes or processes[-1].poll() is not None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
            processes.append(subprocess.Popen([sys.executable, "-Xutf8", "-c", CAPPED], **pipes))
        process = processes[-1]
        print(call, file=process.stdin, flush=True)
        seconds, _, outcome = process.stdout.readline().strip().partition(" ")
        assert outcome, f"the process ended with status {process.wait()}"
        assert float(seconds) < CPU_SECONDS, outcome
        return outcome

    yield run
    for process in processes:
        with process:
            process.kill()


@pytest.mark.parametrize("call", LIMITS)
def test_a_limit_is_refused_with_its_value(outcome_of, call):
    outcome = outcome_of(call)
    assert outcome.startswith(("ValueError", "UnsuitableError"))
    assert str(LIMITS[call]) in re.findall(r"\d+", outcome.replace(",", "")), outcome


@pytest.mark.parametrize("call", ABSURD)
def test_an_absurd_option_is_refused_by_name_or_means_all(outcome_of, call):
    outcome = outcome_of(call)
    [option] = re.findall(r"(\w+)=10\*\*", call)
    assert outcome == "finished" or re.match(
        rf"(Value|Unsuitable)Error: .*\b{option}\b", outcome
    ), outcome
