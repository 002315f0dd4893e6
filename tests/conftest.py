import importlib.util
import os
import sys

import pytest
from hypothesis import HealthCheck, settings
from support import LIBRARIES, convert

os.environ["MPLBACKEND"] = "Agg"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=LIBRARIES)
def library(request):
    """The name of each dataframe library in turn."""
    if importlib.util.find_spec(request.param) is None:
        pytest.skip(f"{request.param} is not installed")
    return request.param


@pytest.fixture
def frame(library):
    """A function from a Polars frame or a dict of columns to a frame of each library in turn."""
    return lambda data: convert(data, library)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
