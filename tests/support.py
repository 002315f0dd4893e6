"""Reference data and conversions for all tests."""

import json
from pathlib import Path

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

import tabsight as ts
from tabsight._table import MISSING, Factor

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
LIBRARIES = ["polars", "pandas", "pyarrow"]


def load_data(name):
    """A reference table as a Polars frame."""
    if name == "nass_cds":
        return ts.datasets.load_nass_cds()
    return pl.read_csv(REFERENCE / "data" / f"{name}.csv", infer_schema_length=None)


def load_reference(area):
    """The reference values of ranking, complexity, sirus or clusters."""
    return json.loads((REFERENCE / f"{area}.json").read_text())


def convert(data, library):
    """A Polars frame or a dict of columns as a frame of `library`."""
    table = pl.DataFrame(data)
    return {"polars": table.clone, "pandas": table.to_pandas, "pyarrow": table.to_arrow}[library]()


def columns_of(frame):
    """A frame of any library as a dict of lists."""
    return nw.from_native(frame).to_dict(as_series=False)


def values_of(table, position=0):
    """A column of a table that was read, as a list of numbers or levels, with None for gaps."""
    column = table.column(position)
    if isinstance(column, Factor):
        return [None if code == MISSING else column.levels[code] for code in column.codes]
    return [None if np.isnan(value) else value for value in column.tolist()]
