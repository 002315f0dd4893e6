"""On any table: a finite result or a clear error, and the same one for any number of threads."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from entry_points import N_ROWS, each_entry, features
from hypothesis import given
from hypothesis import strategies as st

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "ties": lambda rng, n: rng.integers(0, 3, n),
    "tiny": lambda rng, n: rng.normal(size=n) * 1e-300,
    "huge": lambda rng, n: rng.normal(size=n) * 1e300,
    "heavy tails": lambda rng, n: np.exp(rng.normal(size=n) * 40),
    "adjacent floats": lambda rng, n: 1 + rng.integers(0, 3, n) * 2.0**-52,
    "signed zeros": lambda rng, n: rng.choice([0.0, -0.0, 5e-324], n),
    "wide integers": lambda rng, n: rng.integers(-(2**63), 2**63, n),
    "float32": lambda rng, n: rng.normal(size=n).astype(np.float32),
    "one outlier": lambda rng, n: np.arange(n) // max(n - 1, 1) * 1e12,
    "constant": lambda rng, n: np.full(n, 2.5),
    "boolean": lambda rng, n: rng.random(n) < 0.3,
    "text": lambda rng, n: rng.choice(["a", "", "ü", "it's"], n),
    "many levels": lambda rng, n: np.char.add("L", rng.integers(0, 60, n).astype(str)),
    "date": lambda rng, n: np.datetime64(dt.date(2020, 1, 1)) + rng.integers(0, 40, n),
    "ISO months": lambda rng, n: (np.datetime64("2020-01") + rng.integers(0, 40, n)).astype(str),
    "duration": lambda rng, n: rng.integers(-9, 9, n).astype("timedelta64[ms]"),
}
# Effects, means and held-out scores may be negative.
SIGNED = ("rule_", "sirus_classifier", "sirus_regressor")
TARGETS = {
    "label": ["ties", "boolean", "text", "many levels"],
    "amount": ["normal", "ties", "tiny", "huge", "heavy tails", "adjacent floats", "one outlier"],
}


def with_gaps(series, share, rng):
    is_present = pl.Series(rng.random(len(series)) >= share)
    return pl.select(pl.when(is_present).then(series)).to_series().alias(series.name)


@st.composite
def problems(draw, target):
    n_rows = draw(st.sampled_from([0, 1, 2, 3, 5, 12, 40, 41, 130, 131, 300]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    columns = []
    for at, kind in enumerate(
        draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6))
    ):
        series = pl.Series(f"{kind} {at}", COLUMNS[kind](rng, n_rows))
        columns.append(with_gaps(series, draw(st.sampled_from([0, 0, 0.1, 0.9, 1])), rng))
    y = pl.Series("y", COLUMNS[draw(st.sampled_from(TARGETS[target]))](rng, n_rows))
    table = pl.DataFrame(columns)
    if draw(st.booleans()):
        # A target that the first column predicts.
        table, y = table.sort(table.columns[0], maintain_order=True), y.sort()
    if draw(st.booleans()):
        table = table[np.arange(n_rows) // 3]
    return table, y


def attempt(entry, table, y, n_jobs):
    try:
        return entry(table, y, n_jobs=n_jobs).numbers
    except ValueError as refusal:
        # A refusal is ours, and worded; an error from inside numpy or Polars is neither.
        frames = pytest.ExceptionInfo.from_exception(refusal).traceback
        assert "tabsight" in frames[-1].path.parts[-3:], refusal  # noqa: PT017
        assert (
            "raise" in str(frames[-1].statement) or "runtime" in str(frames[-1].statement).lower()
        )
        return str(refusal)


@each_entry()
@pytest.mark.filterwarnings("ignore::tabsight.TableWarning")
def test_a_sound_result_or_a_clear_error(entry):
    answered = []

    @given(problems(entry.target or "label"))
    def check(problem):
        answered.append(is_answered_soundly(entry, *problem))

    check()
    # Many of these tables are too small or hold nothing. The next test allows no refusal.
    assert any(answered)


@each_entry()
@pytest.mark.filterwarnings("ignore::tabsight.TableWarning")
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_no_kind_of_column_is_refused(entry, gaps):
    rng = np.random.default_rng(0)
    odd = [
        with_gaps(pl.Series(kind, make(rng, N_ROWS)), gaps, rng) for kind, make in COLUMNS.items()
    ]
    assert is_answered_soundly(entry, features().with_columns(odd), None)


def is_answered_soundly(entry, table, y):
    """Checks the answer, or returns False after a clear refusal."""
    alone, threaded = (attempt(entry, table, y, n_jobs) for n_jobs in (1, 3))
    np.testing.assert_array_equal(alone, threaded)
    if isinstance(alone, str):
        return False
    if entry.name == "discretize":
        return True
    assert np.isfinite(alone).all()
    assert entry.name.startswith(SIGNED) or (alone >= 0).all()
    if entry.name.startswith(("instance_hardness", "describe_clusters", "smart", "idea")):
        assert (alone <= 1).all()
    if entry.name.startswith("complexity"):
        # D1, columns per row, is the one measure without an upper bound.
        assert np.count_nonzero(alone > 1) <= 1
    return True
