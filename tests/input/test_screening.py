"""What the policy decides about a column, a target or the rows, before any analysis."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import tabsight as ts
from tabsight import _core
from tabsight._runtime import Runtime
from tabsight._table import read_dataset

N_ROWS = 400
ROWS = range(N_ROWS)


def rng(seed=0):
    return np.random.default_rng(seed)


def read(X, y=None, **options):
    """The task, and the notes."""
    return _core.read_notes(read_dataset(X, y, **options), Runtime())


def notes_of(kind, X, y=None, **options):
    return [note for note in read(X, y, **options)[1] if note.kind == kind]


def beside_noise(values, name="c"):
    return pl.DataFrame({name: values, "z": rng(9).normal(size=len(values))})


@pytest.mark.parametrize(
    "name", ["id", "pid", "PassengerId", "case_no", "Unnamed: 0", "", "index", "RowNumber", "S.No"]
)
@pytest.mark.parametrize("dtype", [int, float])
def test_distinct_whole_numbers_under_an_ids_name_are_left_out(name, dtype):
    numbers = rng().choice(10**6, N_ROWS, replace=False).astype(dtype)
    [note] = notes_of("identifier", beside_noise(numbers, name))
    assert note.columns == (name,)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, np.arange(N_ROWS)) for name in ["day", "week_id", "paid", "humid", "price_index"]),
        ("index", rng().normal(size=N_ROWS)),
        ("store_id", np.arange(N_ROWS) % 12),
    ],
)
def test_other_numbers_stay(name, values):
    assert read(beside_noise(values, name))[1] == []


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("c", "{:05}"),
        ("c", "4917{:07}"),
        ("c", "555 0{:03}4"),
        ("c", "10.0.{}.1"),
        ("c", "A-{}"),
        ("account_id", "{}"),
    ],
)
def test_text_that_names_its_rows_is_left_out_though_it_looks_like_a_number(name, pattern):
    assert notes_of("identifier", beside_noise([pattern.format(row) for row in ROWS], name))


@pytest.mark.parametrize("n_visits", [2, 8])
@pytest.mark.parametrize("spell", [int, "P{}".format])
def test_an_id_that_repeats_is_suggested_as_the_groups(n_visits, spell):
    table = beside_noise([spell(row // n_visits) for row in ROWS], "patient_id")
    assert any("`groups`" in note for note in read(table)[1])
    assert read(table, groups="patient_id")[1] == []


@pytest.mark.parametrize(
    ("pattern", "held"),
    [
        ("{}.5 cm", "quantities"),
        ("{}kg", "quantities"),
        ("USD {}", "quantities"),
        ("${}.2M", "quantities"),
        ("{}h 30m", "quantities"),
        ("€{},00", "numbers"),
        ("{}%", "numbers"),
    ],
)
@pytest.mark.parametrize("n_values", [25, N_ROWS])
def test_quantities_as_text_are_refused_and_never_dropped(pattern, held, n_values):
    with pytest.raises(ValueError, match=f'"c" holds {held} as text.*convert it to numbers'):
        read(beside_noise([pattern.format(row % n_values) for row in ROWS]))


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%y %H:%M", "%d.%m.%Y", "%Y%m%d", "%d%b%Y", "%b %Y", "%B %d, %Y"]
)
def test_dates_in_other_forms_than_iso_are_refused_and_never_dropped(form):
    days = [dt.datetime(2019, 1, 1) + dt.timedelta(hours=77 * row) for row in ROWS]
    with pytest.raises(ValueError, match=r'"c" holds dates or times as text.*its format'):
        read(beside_noise([day.strftime(form) for day in days]))


@pytest.mark.parametrize(
    "levels",
    [
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABCDEF"],
        ["< 1 year", *(f"{n} years" for n in range(2, 12)), "12+ years"],
        [f"{10 * n}-{10 * n + 9}" for n in range(12)],
    ],
    ids=["seats", "years in a job", "bands"],
)
def test_codes_and_bands_are_levels(levels):
    assert read(beside_noise(rng().choice(levels, N_ROWS)))[1] == []


@pytest.mark.parametrize("answer", ["none", "some", "12+", "more than 11"])
def test_a_few_numbers_beside_an_answer_in_words_are_levels(answer):
    [note] = read(beside_noise(rng().choice([*map(str, range(12)), answer], N_ROWS)))[1]
    assert note.kind == "levels"
    assert f'"{answer}"' in note


@pytest.mark.parametrize("gap", ["?", "n/a", "None", "unknown", "#VALUE!", "c"])
def test_a_few_numbers_beside_a_word_for_a_gap_are_refused(gap):
    with pytest.raises(ValueError, match="numbers as text"):
        read(beside_noise(rng().choice([*map(str, range(12)), gap], N_ROWS)))


def test_a_long_tail_is_pooled_and_visits_are_not_one():
    towns = [f"t{it}" for it in rng().zipf(1.3, N_ROWS)]
    [note] = read(beside_noise(towns))[1]
    assert note.kind == "levels"
    assert f"keeps {sum(towns.count(it) >= 5 for it in set(towns))} common levels" in note
    assert read(beside_noise(towns), categorical=["c"])[1] == []
    visitors = [f"p{it}" for it in rng().integers(0, 150, N_ROWS)]
    assert [note.kind for note in read(beside_noise(visitors))[1]] == ["identifier"]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rounding_is_no_spread(dtype):
    parts = rng().dirichlet([1, 1, 1], N_ROWS).astype(dtype)
    total = parts[:, 0] + parts[:, 1] + parts[:, 2]
    assert len(set(total)) > 1
    table = beside_noise(total)
    ranking = ts.rank_features(table, total == 1)
    assert ranking.scores[ranking.features.index("c")] == 0
    small_but_real = beside_noise(1 + (total == 1) * dtype(100 * np.finfo(dtype).eps))
    assert ts.rank_features(small_but_real, total == 1).scores[0] > 0.1


@pytest.mark.parametrize(
    ("values", "code", "n_coded", "shown"),
    [
        (rng().normal(20, 5, N_ROWS), -999, 60, "-999"),
        (rng().integers(0, 18, N_ROWS), 99, 30, "99"),
        (rng().integers(1, 6, N_ROWS), -9, 10, "-9"),
        (rng().lognormal(10, 0.7, N_ROWS), 9_999_999, 3, "9,999,999"),
        (rng().normal(1.7, 0.1, N_ROWS), 172, 1, "172"),
        (rng().normal(7, 1, N_ROWS), 2**31 - 1, 5, "2,147,483,647"),
        (np.datetime64("2020-01-01") + np.arange(N_ROWS), "9999-12-31", 150, "9999-12-31"),
        (np.datetime64("2020-01-01") + np.arange(N_ROWS), "1900-01-01", 20, "1900-01-01"),
    ],
)
def test_a_wild_value_is_named(values, code, n_coded, shown):
    assert read(beside_noise(values))[1] == []
    coded = values.copy()
    coded[:n_coded] = code
    [note] = notes_of("wild_value", beside_noise(coded))
    assert note.columns == ("c",)
    assert f"in {n_coded} row" in note
    assert f"it is {shown}," in note
    assert read(beside_noise(coded), wild_values="keep")[1] == []


def test_a_total_row_is_named_as_a_feature_and_left_out_as_a_target():
    sales = rng().lognormal(3, 1.5, 40).round(2)
    table = pl.DataFrame({"sales": [*sales, sales.sum()], "z": rng().normal(size=41)})
    assert "total of the other rows" in notes_of("wild_value", table)[0]
    assert notes_of("wild_value", table, "sales")[0].startswith("Left out 1 row")


@pytest.mark.parametrize("n_rows", [30, 300, 3000])
def test_heavy_tails_are_seldom_wild(n_rows):
    r, shape = rng(n_rows), (n_rows, 100)
    columns = [
        r.lognormal(0, 2, shape),
        r.pareto(1.1, shape),
        r.standard_t(2, shape),
        r.negative_binomial(0.1, 0.05, shape),
        r.poisson(0.05, shape),
        r.lognormal(7, 1.5, shape) * (r.random(shape) < 0.1),
    ]
    counts = [len(notes_of("wild_value", kind * 1.0)) for kind in columns]
    # Three claims among thirty zeros have no tail to tell from a wild value.
    assert max(counts[:-1]) <= 2, counts
    assert counts[-1] <= (2 if n_rows > 30 else 10), counts


@pytest.mark.parametrize(
    ("name", "y", "task", "is_noted"),
    [
        ("y", rng().poisson(0.8, N_ROWS), "regression", True),
        ("y", rng().poisson(6, N_ROWS), "regression", True),
        ("y", rng().poisson(2, N_ROWS) * (rng(1).random(N_ROWS) < 0.4), "regression", True),
        ("y", rng().integers(25, 35, N_ROWS), "regression", True),
        ("n_children", rng().integers(0, 4, N_ROWS), "regression", True),
        ("y", rng().poisson(60, N_ROWS), "regression", False),
        ("y", rng().integers(0, 2, N_ROWS), "classification", False),
        ("y", rng().integers(0, 3, N_ROWS), "classification", False),
        ("y", rng().integers(0, 10, N_ROWS), "classification", True),
        ("y", rng().integers(101, 108, N_ROWS), "classification", True),
        ("y", rng().choice([200, 301, 404, 500], N_ROWS), "classification", True),
        ("fault_type", rng().geometric(0.5, N_ROWS), "classification", False),
        ("y", np.arange(N_ROWS) % 26, "regression", True),
    ],
)
def test_counts_are_a_quantity_and_a_close_choice_is_named(name, y, task, is_noted):
    found, notes = read(beside_noise(y, name), name)
    assert (found, any(note.kind == "task" for note in notes)) == (task, is_noted)
    assert read(beside_noise(y, name).lazy(), name, sample_rows=50)[0] == task
    assert not notes_of("task", beside_noise(y, name), name, task=task)


def test_a_stray_label_is_set_aside_unless_small_classes_are_the_rule():
    y = np.array(["ok", "fail"] * 100 + ["?", "0k", "0k"])
    [note] = notes_of("rare_class", rng().normal(size=(203, 2)), y)
    assert note.startswith("Left out 3 rows")
    species = [f"s{it}" for it in [*range(10), *[10, 11] * 10]]
    assert not notes_of("rare_class", rng().normal(size=(30, 2)), species)


def coarse(r, n_rows, n_columns, n_levels, dependence):
    shared = dependence * r.normal(size=(n_rows, 1))
    latent = (shared + r.normal(size=(n_rows, n_columns))) / np.hypot(1, dependence)
    return np.digitize(latent, np.linspace(-1.5, 1.5, n_levels + 1)[1:-1]) * 1.0


@pytest.mark.parametrize("n_rows", [300, 3000, 60_000])
@pytest.mark.parametrize("shape", [(3, 3), (8, 2), (20, 2), (6, 5), (12, 5), (3, 40)], ids=str)
@pytest.mark.parametrize("dependence", [0, 1.5])
def test_a_coarse_table_has_no_copies(n_rows, shape, dependence):
    X = coarse(rng(n_rows), n_rows, *shape, dependence)
    assert not notes_of("copies", X, X[:, 0] + rng().normal(size=n_rows) > 1)


@pytest.mark.parametrize("n_distinct", [60, 2000, 40_000])
@pytest.mark.parametrize("how", ["join", "twice", "a tenth", "bootstrap"])
def test_copies_are_counted(n_distinct, how):
    r, once = rng(1), np.arange(n_distinct)
    rows = {
        "join": np.repeat(once, r.integers(1, 6, n_distinct)),
        "twice": np.tile(once, 2),
        "a tenth": np.r_[once, once[::10]],
        "bootstrap": r.choice(once, n_distinct),
    }[how]
    X = pl.DataFrame(r.normal(size=(n_distinct, 4)).round(2)).with_columns(
        town=pl.Series(r.choice(["a", "b", None], n_distinct).tolist(), dtype=pl.String)
    )
    table, y = X[rows].with_row_index("row_id"), (r.random(n_distinct) < 0.5)[rows]
    [note] = notes_of("copies", table, y)
    assert note.startswith(f"{len(rows) - len(set(rows)):,} of the {len(rows):,} rows")
    assert not notes_of("copies", table, y, groups="row_id")


def test_a_real_table_has_copies_only_once_it_is_stacked():
    crashes = ts.datasets.load_nass_cds().drop("weight")
    assert not notes_of("copies", crashes, "dead")
    assert notes_of("copies", pl.concat([crashes] * 2), "dead")
