use ndarray::{Array2, ShapeBuilder, s};
use proptest::prelude::*;
use tabsight_base::{
    Categories, Column, DenseValues, Error, Level, MISSING, Monitor, NumberRange, Result, Screened,
    Table,
};

use crate::{message, seeded};

fn numbers(table: &Table<'_>) -> Vec<Vec<f64>> {
    let copy = |dense: tabsight_base::Dense<'_>| match dense.values {
        DenseValues::Numeric(values, _) => Ok(values.to_vec()),
        DenseValues::Categorical(_) => unreachable!(),
    };
    table.map_columns(&Monitor::default(), copy).unwrap()
}

fn screen(column: Column<'_>) -> Result<(Screened<()>, Vec<tabsight_base::Note>)> {
    let mut notes = Vec::new();
    let mut screened =
        Table::new(vec![column])?.screen(&Monitor::default(), &mut notes, |_| Ok(()))?;
    Ok((screened.remove(0), notes))
}

fn spelled(n_rows: usize, spell: impl Fn(usize) -> String) -> Column<'static> {
    let cells: Vec<String> = (0..n_rows).map(spell).collect();
    Column::text("c", cells.iter().map(String::as_str))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_layout_reads_alike(n in 1usize..300, p in 1usize..40, by_column: bool, step in 1isize..3) {
        let array = Array2::from_shape_fn((n, p).set_f(by_column), |(i, j)| (100 * i + j) as i32);
        let view = array.slice(s![..;-step, ..]);
        let expected: Vec<Vec<f64>> = view.columns().into_iter().map(|c| c.iter().map(|&v| v.into()).collect()).collect();
        prop_assert_eq!(&numbers(&Table::from_array(view).unwrap()), &expected);
        prop_assert_eq!(&numbers(&Table::from_array(view.mapv(f64::from).view()).unwrap()), &expected);
    }

    #[test]
    fn row_selections_compose(first in prop::collection::vec(0usize..50, 20), second in prop::collection::vec(0usize..20, 0..30)) {
        let table = Table::new(vec![Column::numeric("a", (0..50).collect::<Vec<i64>>())]).unwrap();
        let expected: Vec<f64> = second.iter().map(|&row| first[row] as f64).collect();
        prop_assert_eq!(numbers(&table.take_rows(&first).take_rows(&second)), [expected]);
    }

    #[test]
    fn the_range_skips_gaps(values in prop::collection::vec(prop_oneof![-9.0..9.0, Just(f64::NAN)], 0..100)) {
        let expected = NumberRange {
            min: values.iter().copied().fold(f64::INFINITY, f64::min),
            max: values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            n_missing: values.iter().filter(|value| value.is_nan()).count(),
        };
        prop_assert_eq!(NumberRange::of(&values), expected);
    }
}

#[test]
fn levels_are_sorted_merged_and_all_used() {
    let levels = ["b".into(), "unused".into(), "a".into(), "b".into(), Level::Float(f64::NAN)];
    let categories = Categories::new(&[0, 2, 3, MISSING, 4], &levels).unwrap();
    assert_eq!(categories.levels(), ["a".into(), "b".into()]);
    assert_eq!(categories.codes(), [1, 0, 1, MISSING, MISSING]);
    assert_eq!((categories.counts(), categories.n_missing()), ([1, 2].as_slice(), 2));
    assert_eq!(categories.take(&[0, 2]).levels(), ["b".into()]);
    assert!(message(Categories::new(&[5], &levels)).contains("code 5"));
}

#[test]
fn numeric_levels_compare_by_value() {
    assert_eq!(Level::Integer(1), Level::Float(1.0));
    assert_eq!(Level::Float(-0.0), Level::Integer(0));
    assert!(Level::Integer(1 << 60) < Level::Integer((1 << 60) + 1));
    assert!(Level::Integer(10) > Level::Float(9.5));
}

#[test]
fn malformed_tables_are_refused() {
    let column = |name, n_rows| Column::numeric(name, vec![0.0; n_rows]);
    assert!(message(Table::new(vec![column("a", 2), column("a", 2)])).contains("twice"));
    assert!(message(Table::new(vec![column("a", 2), column("b", 3)])).contains("3 rows"));
    assert!(message(screen(column("a", 0))).contains("no rows"));
    assert!(message(screen(Column::numeric("a", vec![1.0, f64::INFINITY]))).contains("infinity"));
    assert!(message(screen(Column::numeric("a", vec![f64::MIN, f64::MAX]))).contains("rescale"));
}

#[test]
fn integers_that_floats_would_merge_are_refused() {
    let near = |step: i64| Column::numeric("a", vec![1 << 60, (1 << 60) + step]);
    assert!(message(screen(near(1))).contains("subtract its minimum"));
    assert_eq!(screen(near(0)).unwrap().0, Screened::Constant);
    assert_eq!(screen(near(1 << 40)).unwrap().0, Screened::Usable(()));
}

#[test]
fn an_unknown_name_gets_the_likely_cause() {
    let hint = |known: &[&str]| Error::unknown_column("age", known.iter().copied()).to_string();
    assert!(hint(&["sex", "Aeg"]).contains("did you mean \"Aeg\""));
    assert!(hint(&["sex;age"]).contains("separator ';'"));
    assert!(hint(&["Survey of 2002"]).contains("header"));
}

#[test]
fn one_value_beside_gaps_is_not_constant() {
    let outcome = |values: Vec<f64>| screen(Column::numeric("a", values)).unwrap().0;
    assert_eq!(outcome(vec![2.0; 3]), Screened::Constant);
    assert_eq!(outcome(vec![f64::NAN; 3]), Screened::Constant);
    assert_eq!(outcome(vec![2.0, f64::NAN]), Screened::Usable(()));
}

#[test]
fn identifiers_have_over_50_levels_and_under_5_rows_each() {
    let ids = |n_rows, n_levels| spelled(n_rows, |row| format!("id{}", row % n_levels));
    let (outcome, notes) = screen(ids(254, 51)).unwrap();
    assert_eq!(outcome, Screened::Identifier);
    assert!(notes[0].contains("\"c\" as an identifier"));
    for kept in [ids(255, 51), ids(50, 50), ids(60, 60).declared_categorical()] {
        assert_eq!(screen(kept).unwrap(), (Screened::Usable(()), Vec::new()));
    }
}

#[test]
fn numbers_as_text_are_refused_before_identifiers() {
    for pattern in ["#,5", "# 200", "#%", "$#", "#e-3", "(#.0)", " # "] {
        let spell =
            |row: usize| if row < 3 { "?".into() } else { pattern.replace('#', &row.to_string()) };
        assert!(message(screen(spelled(100, spell))).contains("numbers as text"), "{pattern}");
        assert!(screen(spelled(100, spell).declared_categorical()).is_ok());
    }
    for pattern in ["#-9km/h", "A#", "#:1:2"] {
        assert!(screen(spelled(100, |row| pattern.replace('#', &(row % 20).to_string()))).is_ok());
    }
    assert!(screen(spelled(100, |row| (row % 10).to_string())).is_ok());
}

#[test]
fn lookalike_levels_are_named() {
    let (_, notes) = screen(Column::text("c", ["yes", "Yes", "no", "yes "])).unwrap();
    assert!(notes[0].ends_with("\"Yes\", \"yes\"."), "{notes:?}");
}

#[test]
fn a_cancelled_monitor_stops_the_scan() {
    let monitor = Monitor::default();
    monitor.cancel();
    let table = Table::new(vec![Column::numeric("a", vec![1.0])]).unwrap();
    assert!(matches!(table.map_columns(&monitor, |_| Ok(())), Err(Error::Cancelled)));
}
