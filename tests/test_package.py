"""The public names, and what importing them costs."""

import subprocess
import sys

import tabsight as ts


def test_import_leaves_slow_libraries_alone():
    slow = [
        "dask",
        "jinja2",
        "matplotlib",
        "narwhals",
        "pandas",
        "pyarrow",
        "scipy",
        "sklearn",
        "tqdm",
    ]
    script = f"import sys, tabsight; print([name for name in {slow} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_every_public_name_is_documented():
    public = [name for name in dir(ts) if not name.startswith("_")]
    assert [name for name in public if not getattr(ts, name).__doc__] == []
