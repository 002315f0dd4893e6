"""Interruption, threads, worker processes and forks, each in a real subprocess."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from support import ROOT

import tabsight as ts

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")

LONG_CALLS = {
    "rank_features": "ts.rank_features(wide, few, method='jmi', k=20_000)",
    "backward search": (
        "ts.rank_features(wide[:, :4000], few, method='cmim', direction='backward', bins=200)"
    ),
    "resamples": "ts.rank_features(tall, labels, k=10, n_resamples=10_000)",
    "rank_pairs": "ts.rank_pairs(wide, few, bins=8)",
    "information matrix": "ts.mutual_information_matrix(wide[:, :5000], bins=100)",
    "Kraskov": "ts.mutual_information(tall[:, :20], tall[:, 20:], n_neighbors=3)",
    "lazy ranking": "ts.rank_features(pl.concat([frame.lazy()] * 500), 'column_0')",
    "Dask ranking": "ts.rank_features(partitions, 'column_0')",
    "complexity": "ts.complexity(tall, labels, max_rows=None, groups=['neighborhood'])",
    "C3 and S1": "ts.complexity(tall, amounts, max_rows=None, measures=['C3', 'S1'])",
    "instance_hardness": "ts.instance_hardness(tall, labels)",
    "SIRUS": "ts.SirusClassifier(n_trees=1_000_000).fit(tall, labels)",
    "sirus_cv": "ts.sirus_cv(tall, amounts, n_trees=100_000)",
    "rules": "ts.RuleRegressor(n_rules=500).fit(tall, tall.sum(axis=1))",
    "rules for many classes": "ts.RuleClassifier().fit(tall, (20 * tall[:, 0]).clip(-30, 30) // 1)",
    "survival ranking": "ts.rank_features(tall, ts.Survival(amounts, labels), n_resamples=10_000)",
    "difficulty": "ts.difficulty(tall, tall[:, :9].prod(axis=1) + tall.sum(axis=1))",
    "suspect_rows": "ts.suspect_rows(tall, tall[:, :9].prod(axis=1) + tall.sum(axis=1))",
    "explain": "ts.ClusterPredictor(lambda X: X[:, 0] > 0, tall).explain(range(200_000))",
    "profiles": "ts.profile_clusters(wide, np.arange(2000) % 100)",
    "cluster rules": "ts.describe_clusters(tall, np.arange(300_000) % 1000)",
    "native SMART": "ts.smart(centers(tall[:200], tall), n_repeats=5000)",
    "SMART with predict": "ts.smart(lambda X: X[:, 0] > 0, tall, n_repeats=5000)",
    "stand-in": "ts.smart(ts.ClusterPredictor.from_labels(labels, tall[:, :3]), n_repeats=5000)",
    "IDEA": "ts.idea(centers(tall[:50], tall, fuzziness=2), ['x0', 'x1'], grid_size=100)",
    "report": "ts.report(tall, labels)",
}
# The script answers each call's interruption with the time, and shows that it still works.
INTERRUPTED = """
import importlib.util, signal, sys, time, numpy as np, polars as pl, tabsight as ts
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
ts.SirusClassifier
rng = np.random.default_rng(0)
tall, wide = rng.normal(size=(300_000, 40)), rng.random((2000, 20_000), np.float32)
labels, amounts = tall[:, 0] > 0, tall[:, 0] ** 2
few, centers = labels[:2000], ts.ClusterPredictor.from_centers
frame = pl.DataFrame(tall[:50_000])
if importlib.util.find_spec("dask"):
    import dask.dataframe as dd
    piece = frame.to_pandas()
    partitions = dd.from_map(lambda _: piece, range(500), meta=piece[:0])
for call in sys.stdin:
    try:
        print("started", flush=True)
        eval(call)
        print("finished", flush=True)
    except KeyboardInterrupt:
        print(time.time(), ts.rank_features(tall[:99], labels[:99], k=1).features, flush=True)
"""
EVERY_CALL = """
import numpy as np
from entry_points import ENTRIES, clean_table, features
table = features().with_columns(colour=features()["colour"].rank("dense")).to_numpy()
targets = {name: clean_table()[name].to_numpy() for name in ("label", "amount")}
def run_all(X=table):
    return [entry.call(X, targets.get(entry.target)).numbers.tolist() for entry in ENTRIES]
"""


def start(script, **pipes):
    path = os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": path}
    return subprocess.Popen([sys.executable, "-c", script], env=environment, text=True, **pipes)


def output_of(script):
    with start(script, stdout=subprocess.PIPE) as process:
        try:
            return process.communicate(timeout=120)[0].strip()
        finally:
            process.kill()


@pytest.fixture(scope="module")
def worker():
    with start(INTERRUPTED, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process
        process.kill()


@posix_only
@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_ends_a_call_and_leaves_the_process_usable(worker, name):
    if name.startswith("Dask"):
        pytest.importorskip("dask")
    print(LONG_CALLS[name], file=worker.stdin, flush=True)
    assert worker.stdout.readline() == "started\n"
    time.sleep(0.7)
    sent = time.time()
    worker.send_signal(signal.SIGINT)
    stopped, _, best = worker.stdout.readline().strip().partition(" ")
    assert best == "['x0']"
    assert float(stopped) - sent < 1


def test_other_threads_run_during_a_call():
    script = """
import os, threading, time, numpy as np, tabsight as ts
X = np.random.default_rng(0).normal(size=(400_000, 20))
threading.Thread(target=ts.instance_hardness, args=(X, X[:, 0] > 0), daemon=True).start()
for _ in range(50):
    time.sleep(0.01)
print(threading.active_count() > 1, flush=True)
os._exit(0)
"""
    assert output_of(script) == "True"


def test_calls_from_several_threads_agree():
    script = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    answers = list(pool.map(lambda _: run_all(), range(8)))
print(answers == [run_all()] * 8)
"""
    assert output_of(EVERY_CALL + script) == "True"


@pytest.mark.parametrize("library", ["scipy.sparse", "pandas"])
def test_a_call_works_while_another_thread_imports_a_library(library):
    pytest.importorskip(library)
    script = f"""
import importlib, sys, threading, time, numpy as np, tabsight as ts
X = np.random.default_rng(0).normal(size=(100, 3))
threading.Thread(target=importlib.import_module, args=[{library!r}]).start()
while {library!r} not in sys.modules:
    time.sleep(0.001)
print(ts.rank_features(X, X[:, 2] > 0).features[0])
"""
    assert output_of(script) == "x2"


def test_calls_in_joblib_workers_agree():
    script = """
from joblib import Parallel, delayed
print([run_all()] * 2 == Parallel(2)(delayed(run_all)() for _ in range(2)))
"""
    assert output_of(EVERY_CALL + script) == "True"


@posix_only
@pytest.mark.parametrize("kind", ["numpy", "pandas"])
def test_a_child_forked_after_a_call_can_call(kind):
    pytest.importorskip(kind)
    script = f"""
import os, signal
X = table if {kind!r} == "numpy" else features().to_pandas()
before = run_all(X)
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(0 if run_all(X) == before else 1)
print(os.waitpid(child, 0)[1], run_all(X) == before)
"""
    assert output_of(EVERY_CALL + script) == "0 True"


def test_a_progress_bar_appears_when_asked_and_the_call_is_long(capsys, monkeypatch):
    X = np.random.default_rng(0).normal(size=(50, 2))
    monkeypatch.setattr("tabsight._runtime._QUIET_SECONDS", 0)
    for progress, shown in [(True, True), ("auto", False), (False, False)]:
        ts.smart(lambda table: table[:, 0] > 0, X, progress=progress)
        assert ("shuffling columns" in capsys.readouterr().err) == shown
