"""The values of ECoL, and of the definitions where ECoL is wrong."""

import pytest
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
