import json
import os
import subprocess
import sys

import pytest
from support import REFERENCE, load_data

import tabsight as ts

TASKS = {"mixed_classes": "label", "mixed_regression": "y"}
SCRIPT = f"""
import json, sys, polars as pl, tabsight as ts
tables = {{name: pl.read_csv(f"{{sys.argv[1]}}/{{name}}.csv") for name in {TASKS}}}
print(json.dumps([ts.complexity(tables[name], y).to_dict() for name, y in {TASKS}.items()]))
"""


@pytest.mark.parametrize("level", ["baseline", "sse4.2", "avx2"])
def test_older_processors_give_the_same_values(level):
    command = [sys.executable, "-c", SCRIPT, REFERENCE / "data"]
    output = subprocess.check_output(command, env=os.environ | {"TABSIGHT_SIMD": level})
    expected = [ts.complexity(load_data(name), y).to_dict() for name, y in TASKS.items()]
    assert json.loads(output) == expected
