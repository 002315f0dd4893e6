import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def blobs():
    """Four overlapping, tilted clusters in 5 columns of very different scales."""
    rng = np.random.default_rng(0)
    centres = rng.normal(scale=2.0, size=(4, 5))
    X = centres[rng.integers(4, size=333)] + rng.normal(size=(333, 5)) @ rng.normal(size=(5, 5)) / 2
    X = X * [1, 10, 0.1, 3, 1] + [0, 100, -5, 0, 0]
    X.flags.writeable = False
    return X


@pytest.fixture(scope="session")
def customers():
    """Three segments set by spend and plan; the other columns are noise."""
    rng = np.random.default_rng(1)
    segment = rng.integers(3, size=300)
    return pl.DataFrame(
        {
            "id": [f"c{row}" for row in range(300)],
            "spend": rng.normal(size=300) + 12 * (segment == 2),
            "plan": np.where(segment == 0, "basic", "plus"),
            "city": rng.choice(["Oslo", "Lima", "Pune"], 300),
            "age": rng.integers(18, 80, 300),
            "segment": segment,
        }
    )
