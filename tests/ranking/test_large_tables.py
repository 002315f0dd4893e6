"""Lazy frames, and Dask frames on a real cluster of two worker processes."""

import copy
import itertools
import os
import pickle
import time

import numpy as np
import polars as pl
import pytest
from support import columns_of

import tabsight as ts
from tabsight._table import lazy

BOUNDS = [0, 0, 700, 701, 701, 2400, 3000]


@pytest.fixture(scope="module")
def data():
    generator = np.random.default_rng(0)
    a, b, c, error = generator.normal(size=(4, 3000))
    kind = np.array(["p", "q", "r"], dtype=object)[generator.integers(3, size=3000)]
    kind[700], kind[2400:2500] = "once", "late"
    y = np.where(a + b + (kind == "p") + error > 0, "yes", "no")
    y[:700] = "no"
    row = pl.int_range(3000)
    return pl.DataFrame({"a": a, "b": b, "c": c, "kind": kind.tolist(), "y": y}).with_columns(
        b=pl.when(row > 900).then("b"),
        kind=pl.when(row % 50 != 1).then("kind"),
        y=pl.when(row % 97 != 0).then("y"),
        code=row * 7 % 400,
        same=1,
        w=pl.when(row > 700).then(row % 5 * (row / 1000)).otherwise(0.0),
    )


def two_workers():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


client = pytest.fixture(two_workers, scope="module", name="client")
# A worker that is killed while it restarts never comes back, so each kill gets a cluster.
own_client = pytest.fixture(two_workers, name="own_client")


def partitioned(data):
    import dask.dataframe as dd

    frame = data.to_pandas()
    parts = [frame.iloc[start:end] for start, end in itertools.pairwise(BOUNDS)]
    return dd.from_map(copy.copy, parts, meta=frame.iloc[:0])


@pytest.fixture(params=["polars", "dask"])
def large(request, monkeypatch):
    """A function from a Polars frame to a table in several pieces."""
    if request.param == "polars":
        monkeypatch.setattr(lazy, "_PIECE_CELLS", 1)
        return pl.DataFrame.lazy
    request.getfixturevalue("client")
    return partitioned


@pytest.mark.parametrize(
    "options",
    [
        {"method": "cmim", "bins": 10, "categorical": ["code"]},
        {"method": "peng", "k": "auto", "sample_weight": "w"},
        {"method": "disr", "direction": "backward", "bins": "fd", "exclude": ["c"], "keep": ["b"]},
    ],
    ids=str,
)
def test_rankings_match_those_in_memory(data, large, options):
    expected, found = (ts.rank_features(table, "y", **options) for table in (data, large(data)))
    assert (found.features, found.notes) == (expected.features, expected.notes)
    # Only the effective sample size is a sum of floats, whose last bits depend on the pieces.
    tolerance = 1e-12 if "sample_weight" in options else 0
    np.testing.assert_allclose(found.scores, expected.scores, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("y", "options"),
    [
        ("y", {"categorical": ["code"], "sample_weight": "w"}),
        ("amount", {"groups": "code"}),
        (["y", "kind"], {}),
        (ts.Rate("count", "time"), {}),
        (ts.Survival("time", "died"), {}),
    ],
    ids=["classes", "quantity", "joint", "rate", "survival"],
)
def test_gains_match_those_in_memory(data, large, y, options):
    import dask

    generator, score = np.random.default_rng(1), (data["a"] + data["b"].fill_null(0) / 2).to_numpy()
    amount = score + generator.normal(size=3000)
    time, count = generator.exponential(np.exp(-score)), generator.poisson(np.exp(score / 2))
    made = {"amount": amount, "time": time, "count": count, "died": generator.random(3000) < 0.7}
    wanted = y.parts().values() if isinstance(y, ts.Rate | ts.Survival) else [y]
    data = data.with_columns(**{name: made[name] for name in made if name in wanted})
    # The partitions are the same as on a cluster, whose round trips would take seconds.
    with dask.config.set(scheduler="sync"):
        expected, found = (ts.rank_features(it, y, k=2, **options) for it in (data, large(data)))
    assert (found.features, found.notes) == (expected.features, expected.notes)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-7)
    np.testing.assert_allclose(found.p_values, expected.p_values, rtol=1e-4)
    if not isinstance(y, list):
        effects = [columns_of(it.effects()) for it in (found, expected)]
        assert effects[0]["band"] == effects[1]["band"]
        np.testing.assert_allclose(effects[0]["low"], effects[1]["low"], rtol=1e-7)


def test_a_wild_target_is_left_out_of_the_pieces(data):
    wild = pl.when(pl.int_range(3000) == 5).then(99_999).otherwise(pl.col("a") + pl.col("c"))
    data = data.select("a", "code", y=wild)
    expected, found = (ts.rank_features(table, "y") for table in (data, data.lazy()))
    assert (found.notes, found.n_rows) == (expected.notes, 2999)
    # That one row still had its say in the other columns' bins.
    assert found.scores[0] == pytest.approx(expected.scores[0], rel=1e-2)


def test_pairs_match_those_in_memory(data, large):
    data = data.select("a", "b", "c", y=pl.col("a") * pl.col("c") > 0)
    expected, found = (ts.rank_pairs(table, "y") for table in (data, large(data)))
    assert found.pairs[0] == expected.pairs[0] == ("a", "c")
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-7)


def test_joint_targets_and_identifiers(data, large):
    data = data.with_columns(id=pl.format("r{}", pl.int_range(3000)))
    expected, found = (
        ts.rank_features(t, ["y", "a"], method="cmim", k=3, bins=5) for t in (data, large(data))
    )
    assert (found.features, found.notes) == (expected.features, expected.notes)
    np.testing.assert_array_equal(found.scores, expected.scores)


def test_measures_match_those_in_memory(data, large):
    data = data.select("a", "b", "kind", "y")
    table = large(data)
    assert ts.entropy(table) == ts.entropy(data)
    options = {"bins": 6, "correction": True}
    assert ts.mutual_information(table, ["y", "a"], **options) == ts.mutual_information(
        data, ["y", "a"], **options
    )
    matrices = [columns_of(ts.mutual_information_matrix(t, **options)) for t in (table, data)]
    assert matrices[0] == matrices[1]


def test_codes_stay_lazy(data, large):
    expected, found = ts.discretize(data, exclude="w"), ts.discretize(large(data), exclude="w")
    codes = (
        found.codes.collect() if isinstance(found.codes, pl.LazyFrame) else found.codes.compute()
    )
    assert columns_of(codes) == columns_of(expected.codes)
    assert columns_of(found.counts()) == columns_of(expected.counts())
    assert columns_of(found.to_frame()) == columns_of(expected.to_frame())
    assert str(pickle.loads(pickle.dumps(found))) == str(expected)


def test_bad_tables_get_clear_errors(data, large):
    with pytest.raises(ValueError, match='"a" holds infinity'):
        ts.rank_features(large(data.with_columns(a=1 / (pl.int_range(3000) - 2999))), "y")
    with pytest.raises(ValueError, match='target "same" is constant'):
        ts.rank_features(large(data), "same")
    with pytest.raises(ValueError, match="no rows"):
        ts.rank_features(large(data.clear()), "y")
    with pytest.raises(TypeError, match="y must be the name of a column"):
        ts.rank_features(large(data), data["y"])


def test_sampled_edges_are_noted_and_keep_rare_values(tmp_path):
    generator = np.random.default_rng(0)
    x, rare = np.sort(generator.normal(size=400_000)), np.zeros(400_000)
    rare[[5, 300_000]] = -1, 1
    data = pl.DataFrame({"x": x, "rare": rare, "y": x + generator.normal(size=len(x)) > 0})
    data.write_parquet(tmp_path / "data.parquet")
    table = pl.scan_parquet(tmp_path / "data.parquet")
    found, expected = ts.rank_features(table, "y"), ts.rank_features(data, "y")
    assert "sample of 100,000 of the 400,000 rows" in found.notes[0]
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-3)
    assert ts.discretize(table).edges["rare"].tolist() == [-1, -1, 0, 1]
    seeded = [ts.rank_features(table, "y", random_state=seed).scores[0] for seed in (0, 1)]
    assert found.scores[0] == seeded[0] != seeded[1]
    assert not ts.rank_features(table, "y", bins=10).notes


def test_a_table_that_changes_between_passes_is_refused(data):
    sizes = itertools.count(2000, 100)
    table = data.lazy().map_batches(lambda frame: frame.head(next(sizes)), schema=data.schema)
    with pytest.raises(ValueError, match="make its source repeatable"):
        ts.rank_features(table, "y")


@pytest.mark.parametrize("options", [{"method": "jmi"}, {"k": 3}], ids=str)
def test_a_worker_killed_mid_search_changes_nothing(data, own_client, monkeypatch, options):
    client, killed = own_client, []

    def kill_at_second_pick(runtime, label, done, total):
        if (label, done) == ("ranking", 2) and not killed:
            pids = client.run(os.getpid)
            holder = next(worker for worker, keys in client.has_what().items() if keys)
            killed.append(pids[holder])
            os.kill(pids[holder], 9)

    expected = ts.rank_features(data, "y", **options)
    monkeypatch.setattr("tabsight._runtime.Runtime.report", kill_at_second_pick)
    found = ts.rank_features(partitioned(data), "y", **options)
    assert killed
    assert found.features == expected.features
    # Counts are exact, but sums of floats depend on the pieces in their last digits.
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-9 * ("k" in options))


@pytest.mark.parametrize("stage", ["choosing bins", "binning"])
def test_a_kept_traceback_leaves_nothing_on_the_cluster(data, client, monkeypatch, stage):
    def interrupt(self, label, done, total):
        if label == stage:
            raise KeyboardInterrupt

    earlier = set(client.cluster.scheduler.tasks)
    monkeypatch.setattr("tabsight._runtime.Runtime.report", interrupt)
    with pytest.raises(KeyboardInterrupt) as kept:
        ts.rank_features(partitioned(data), "y")
    deadline = time.monotonic() + 20
    while (left := set(client.cluster.scheduler.tasks) - earlier) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not left, kept.traceback
