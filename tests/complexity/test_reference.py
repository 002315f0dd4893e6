"""The values of ECoL, and of the definitions where ECoL is wrong."""

import numpy as np
import pytest
from scipy.stats import binomtest
from support import load_data, load_reference

import tabsight as ts


@pytest.mark.parametrize("case", load_reference("complexity")["cases"], ids=lambda c: c["data"])
def test_reference_values(case, frame):
    result = ts.complexity(frame(load_data(case["data"])), case["target"])
    assert result.task == case["task"]
    assert sorted(result.measures) == sorted(case["measures"])
    for name, expected in case["measures"].items():
        assert result[name] == pytest.approx(expected["mean"], abs=expected["tolerance"]), name
        if "sd" in expected:
            found = result.to_dict()[f"{name}.sd"]
            assert found == pytest.approx(expected["sd"], abs=expected["tolerance"]), name


@pytest.mark.parametrize(("name", "n_points"), [("N4", 8 * 150), ("L3", 8 * 3 * 100)])
def test_rare_errors_on_random_points_agree_on_average(name, n_points):
    """One seed often has no error on iris, so only a mean over seeds tells the value from 0.

    That mean must lie in the exact 95% interval of the errors that ECoL made in its 8 seeds.
    """
    case = next(it for it in load_reference("complexity")["cases"] if it["data"] == "iris")
    n_errors = round(case["measures"][name]["mean"] * n_points)
    low, high = binomtest(n_errors, n_points).proportion_ci()
    table, options = load_data("iris"), {"measures": name, "chance": False}
    found = [ts.complexity(table, "species", random_state=s, **options)[name] for s in range(100)]
    assert 0 < low < np.mean(found) < high
