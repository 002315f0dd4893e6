"""Saved models."""

import copy
import datetime as dt
import json
import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from rules_support import as_list, assert_exports_agree, expected
from sklearn.base import clone
from support import ROOT, load_data

import tabsight as ts

# Written by the first release. It must never change, and must load in every later one.
VERSION_1 = (Path(__file__).parent / "version_1.json").read_text()
# The same holds for this one, which has what the second version added.
VERSION_2 = (Path(__file__).parent / "version_2.json").read_text()
PATIENTS = pl.DataFrame(
    {
        "age": [30.0, None, 50.0, 30.0],
        "grade": ["high", None, "mid", "low"],
        "town": ["BATH", "Deal", None, "Deal"],
        "batch": [dt.date(1970, 1, 2), None, dt.date(1970, 1, 2), dt.date(2020, 1, 1)],
    }
)


def test_a_file_of_the_second_version_means_what_it_says():
    model, totals = ts.load_rules(VERSION_2), np.array([4 - 1, 4 + 2, -1, 2])
    hazards = np.exp(-0.5 + 0.25 * totals)
    assert model.points(PATIENTS).tolist() == totals.tolist()
    assert assert_exports_agree(model, PATIENTS) == pytest.approx(hazards)
    wanted = np.exp(-np.outer(hazards, [0, 0.125, 0.5]))
    with pytest.warns(ts.TableWarning, match="beyond the last event"):
        assert model.predict_survival(PATIENTS, [0.5, 1, 9]) == pytest.approx(wanted)
    assert json.loads(model.to_json()) | {"metadata": {}} == json.loads(VERSION_2)


def test_a_file_of_the_first_release_predicts_as_it_did():
    model = ts.load_rules(VERSION_1)
    recorded = json.loads(VERSION_1)["metadata"]["probabilities_of_the_first_rows"]
    crashes = load_data("nass_cds").head(len(recorded))
    assert model.predict_proba(crashes)[:, 1] == pytest.approx(recorded, rel=1e-14)
    assert model.classes_.tolist() == ["alive", "dead"]
    assert model.get_params()["exclude"] == ("injSeverity", "weight")


@pytest.mark.parametrize("name", ["regressor", "two_classes", "three_classes", "array"])
def test_a_pickle_of_the_first_release_opens_whole(name):
    folder = Path(__file__).parent / "release_0_1"
    recorded = json.loads((folder / "recorded.json").read_text())[name]
    table = runpy.run_path(str(folder / "make.py"))["table"]
    rows = table(40, is_new=True)
    rows = rows["age", "income"].to_numpy() if name == "array" else rows
    old = pickle.loads((folder / f"{name}.pickle").read_bytes())
    for model in (old, pickle.loads(pickle.dumps(old)), ts.load_rules(old.to_json())):
        predictions = getattr(model, "predict_proba", model.predict)(rows)
        assert predictions == pytest.approx(np.array(recorded["predictions"]), rel=1e-15, abs=0)
        assert [rule.weight for rule in model.rules_] == recorded["weights"]
        assert model.feature_importances_ == pytest.approx(recorded["importances"])
        assert model.rules_.printed[0].text in str(model.rules_)
        assert clone(model).n_trees == old.n_trees
    if name != "array":
        found = rows.select(as_list(old.to_polars())).to_numpy()
        assert found == pytest.approx(expected(old, rows))


def test_a_pickle_names_no_class_but_the_estimators_own():
    model = ts.SirusClassifier(n_trees=200).fit(load_data("mixed_classes"), "label")
    pickled = pickle.dumps(model, protocol=0)
    assert re.findall(rb"ctabsight\S*\n(\w+)", pickled) == [b"SirusClassifier"]
    assert pickle.loads(pickled).rules_ == model.rules_


def test_a_file_from_rust_loads():
    model = ts.load_rules((ROOT / "crates/forest/tests/forest/version_1.json").read_bytes())
    assert model.rules_[1].text == "town in {Ayr, Bath} and joined >= 2020-01-01"
    rows = {"age": [42.0], "town": ["unseen"], "joined": [None]}
    assert model.predict_proba(rows)[0, 1] == pytest.approx(1 / (1 + np.exp(1.5625)))


@pytest.mark.parametrize(
    ("estimator", "name", "target"),
    [
        (ts.SirusRegressor(cuts={"a": [0.5]}, max_depth=3), "mixed_regression", "y"),
        (ts.SirusClassifier(class_weight={"high": 2}, exclude=("a",)), "mixed_classes", "label"),
        (ts.SirusClassifier(aggregation="average", p0=0.05), "mixed_classes", "label"),
    ],
)
def test_a_model_reloads_exactly(estimator, name, target):
    data = load_data(name)
    model = clone(estimator).fit(data, target)
    loaded = ts.load_rules(model.to_json())
    assert loaded.to_json() == model.to_json()
    assert str(loaded.rules_) == str(model.rules_)
    assert np.array_equal(loaded.predict(data), model.predict(data))
    assert np.array_equal(loaded.feature_importances_, model.feature_importances_)
    assert clone(loaded).fit(data, target).rules_ == model.rules_


def test_arrays_and_label_types_survive():
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = ts.SirusClassifier(exclude=["x0"]).fit(X, np.float32(X[:, 1] > 0))
    found = ts.load_rules(model.to_json()).predict(X)
    assert found.dtype == np.float32
    assert np.array_equal(found, model.predict(X))


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        (VERSION_1[:500], ValueError, "EOF while parsing"),
        ("model.json", ValueError, "not the JSON of a model"),
        (VERSION_1.replace('"version": 1', '"version": 3'), ValueError, "upgrade tabsight"),
        (VERSION_1.replace('"weight": ', '"wieght": ', 1), ValueError, "unknown field `wieght`"),
        (VERSION_1.replace('"columns"', '"colums"'), ValueError, "metadata.*columns"),
        (VERSION_1.encode("utf-16"), ValueError, "not UTF-8"),
        (Path("model.json"), TypeError, "read the file first"),
    ],
    ids=range(7),
)
def test_damage_is_refused_with_its_cause(text, error, cause):
    with pytest.raises(error, match=cause):
        ts.load_rules(text)


def is_finite_or_refused(model, rows):
    """A column whose kind was changed in the file no longer suits the rows."""
    try:
        return np.isfinite(expected(model, rows)).all()
    except ValueError as error:
        return "but the model was fitted on" in str(error)


@pytest.mark.parametrize("version", [1, 2])
def test_whatever_loads_can_be_used(version):
    rng, saved = np.random.default_rng(0), json.loads([VERSION_1, VERSION_2][version - 1])
    rows = load_data("nass_cds").head(9) if version == 1 else PATIENTS
    others = [
        None,
        True,
        0,
        -1,
        0.5,
        1e300,
        2**63,
        "",
        "x",
        "date",
        "time",
        "duration",
        "M8[D]",
        [],
        [[]],
        {},
    ]
    n_loaded = 0
    for _ in range(500):
        damaged = copy.deepcopy(saved)
        parent, key = damaged, rng.choice(["rules", "features", "metadata", *saved])
        while parent[key] and isinstance(parent[key], list | dict) and rng.random() < 0.85:
            parent = parent[key]
            keys = list(parent) if isinstance(parent, dict) else range(len(parent))
            key = keys[rng.integers(len(keys))]
        parent[key] = others[rng.integers(len(others))]
        try:
            model = ts.load_rules(json.dumps(damaged))
        except ValueError as error:
            message = str(error)
        else:
            n_loaded += 1
            assert str(ts.load_rules(model.to_json()).rules_) == str(model.rules_)
            assert is_finite_or_refused(model, rows)
            continue
        assert message.startswith("cannot load the model: ")
    assert n_loaded > (50 if version == 1 else 20)
