//! What makes two levels the same, their order, and dates held as text.

use proptest::prelude::*;
use tabsight_base::time::{self, DAY};
use tabsight_base::{Categories, Column, Kind, Level, LevelOrder, Table, Temporal};

/// Each row's level, as it prints.
fn printed(column: &Column<'_>) -> Vec<String> {
    shown(column.categories().expect("a categorical column"))
}

fn shown(categories: &Categories) -> Vec<String> {
    let level = |&code: &u32| categories.levels().get(code as usize).map(Level::to_string);
    categories.codes().iter().map(|code| level(code).unwrap_or("-".into())).collect()
}

fn day(number: f64, kind: Kind) -> Level {
    Temporal::from_seconds(number * DAY, kind).into()
}

#[test]
fn times_are_equal_by_value_and_kind() {
    assert_eq!(day(3.0, Kind::Date), day(3.0, Kind::Datetime));
    assert_ne!(day(3.0, Kind::Datetime), day(3.0, Kind::DatetimeUtc));
    assert_ne!(day(0.0, Kind::Time), day(0.0, Kind::Duration));
    assert!(Level::Float(1e300) < day(-9.0, Kind::Date) && day(9.0, Kind::Date) < "0".into());
    assert_eq!(day(1.5, Kind::DatetimeUtc).to_string(), "1970-01-02 12:00:00 UTC");
}

#[test]
fn an_order_outlives_tidying_and_taking_rows() {
    let order = LevelOrder::new([" low", "mid", "high", "low"].map(Level::from)).arbitrary(true);
    let given = Categories::from_text(["high", "low", " low"].map(Some)).with_order(order);
    let table = Table::new(vec![Column::categorical("risk", given)]).unwrap();
    assert_eq!(table.columns()[0].categories().unwrap().ranks(), Some(vec![2, 0]));
    let first = table.take_rows(&[0]);
    let order = first.columns()[0].categories().unwrap().order().unwrap();
    assert_eq!(order.levels(), ["low", "mid", "high"].map(Level::from));
    assert!(order.may_be_arbitrary());

    let partial = LevelOrder::new([Level::from("a")]);
    assert!(Categories::from_text(["a", "b"].map(Some)).with_order(partial).order().is_none());
}

#[test]
fn a_column_remembers_how_it_was_spelled() {
    let typed = [" né", "ne\u{301}", " né", "x"];
    let table = Table::new(vec![Column::text("word", typed)]).unwrap();
    assert_eq!(printed(&table.columns()[0]), ["né", "né", "né", "x"]);
    assert_eq!(shown(&table.columns()[0].labels().unwrap()), [" né", " né", " né", "x"]);
    assert_eq!(printed(&table.verbatim().columns()[0]), typed);
    assert_eq!(printed(&table.take_rows(&[3, 1]).verbatim().columns()[0]), ["x", typed[1]]);
}

#[test]
fn iso_text_is_dates_but_not_as_labels_or_if_declared() {
    let column = Column::text("month", [Some("1970-02 "), None, Some("1970-01")]);
    assert!(column.is_dated_text() && column.kind() == Kind::Date);
    assert_eq!(column.to_vec()[0], 31.0 * DAY);
    assert_eq!(shown(&column.labels().unwrap()), ["1970-02 ", "-", "1970-01"]);
    assert_eq!(printed(&column.verbatim()), ["1970-02 ", "-", "1970-01"]);
    assert_eq!(printed(&column.declared_categorical()), ["1970-02", "-", "1970-01"]);
}

#[test]
fn new_rows_take_the_form_of_the_fitted_column() {
    let as_level = |number| Some(day(number, Kind::Datetime));
    let forms = [
        Column::numeric("day", vec![DAY, f64::NAN, 0.0]).with_kind(Kind::Date),
        Column::text("day", [Some("1970-01-02"), None, Some("1970-01-01")]),
        Column::text("day", [Some("1970-01-02"), None, Some("1970-01-01")]).declared_categorical(),
        Column::categorical("day", Categories::from_values([as_level(1.0), None, as_level(0.0)])),
    ];
    for column in forms {
        let numbers = column.conformed(Kind::Date, &[]);
        assert!(numbers.kind().is_temporal() && numbers.to_vec()[1].is_nan());
        assert_eq!([numbers.to_vec()[0], numbers.to_vec()[2]], [DAY, 0.0]);

        let times = column.conformed(Kind::Categorical, &[day(1.0, Kind::Date)]);
        assert_eq!(times.categories().unwrap().levels(), [0.0, 1.0].map(|it| day(it, Kind::Date)));

        let texts = column.conformed(Kind::Categorical, &["1970-01".into()]);
        assert_eq!(printed(&texts), ["1970-01-02", "-", "1970-01"]);
    }
    let codes = Column::text("batch", ["2024-01"]).conformed(Kind::Categorical, &["none".into()]);
    assert_eq!(codes.categories().unwrap().levels(), ["2024-01".into()]);
}

#[test]
fn a_table_splits_into_features_and_targets() {
    let table = Table::new(["a", "b", "c"].map(|name| Column::numeric(name, vec![1.0])).into());
    let (features, targets) = table.as_ref().unwrap().split(&["c", "a"]).unwrap();
    assert_eq!((features.n_columns(), features.name(0), targets.name(0)), (1, "b", "c"));
    assert!(super::message(table.unwrap().split(&["B"])).contains("did you mean \"b\""));
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn a_printed_datetime_parses_back(seconds in -62_135_596_800i64..253_402_300_799, quarter in 0..4) {
        let seconds = seconds as f64 + f64::from(quarter) / 4.0;
        let text = time::format(seconds, Kind::Datetime).unwrap();
        prop_assert_eq!(time::parse_iso(&text).unwrap().0, seconds);
        prop_assert_eq!(Temporal::from_seconds(seconds, Kind::Datetime).seconds(), seconds);
    }
}
