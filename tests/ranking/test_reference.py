import numpy as np
import pytest
from support import load_data, load_reference

import tabsight as ts

REFERENCE = load_reference("ranking")


def name_of(case):
    return "-".join(map(str, [case["data"], *case["args"].values()]))


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=name_of)
def test_rankings(case):
    data = load_data(case["data"])
    ranking = ts.rank_features(data, case["target"], correction=False, base=2, **case["args"])
    assert ranking.features == case["features"]
    scores = ranking.scores[: len(case["scores"])]
    assert scores == pytest.approx(np.array(case["scores"]), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("case", REFERENCE["entropy"], ids=name_of)
def test_entropy(case):
    found = ts.entropy(load_data(case["data"])[case["x"]], **case["args"])
    assert found == pytest.approx(case["value"], abs=1e-9)


@pytest.mark.parametrize("case", REFERENCE["mutual_information"], ids=name_of)
def test_mutual_information(case):
    data = load_data(case["data"])
    found = ts.mutual_information(data[case["x"]], data[case["y"]], **case["args"])
    assert found == pytest.approx(case["value"], abs=1e-9)
