//! The crate as its users see it: any input gives a result in range, or an error.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tabsight_complexity::*;

const EXTREMES: [f64; 10] = [0.0, -0.0, 1.0, 2.0, f64::NAN, 1e150, -1e300, 1e-300, 5e-324, 1e9];

fn columns(n_rows: usize) -> impl Strategy<Value = Column<'static>> {
    let levels = |codes: Vec<Option<i64>>| {
        Column::categorical(
            "",
            Categories::from_values(codes.into_iter().map(|c| c.map(Level::from))),
        )
    };
    prop_oneof![
        vec(select(&EXTREMES[..]), n_rows).prop_map(|values| Column::numeric("", values)),
        vec(select(&[0.0, 5e-324, 1e-323][..]), n_rows)
            .prop_map(|values| Column::numeric("", values)),
        vec(-1.0..1.0, n_rows).prop_map(|values: Vec<f64>| Column::numeric("", values)),
        vec(0..3, n_rows).prop_map(|values: Vec<i32>| Column::numeric("", values)),
        vec(proptest::option::weighted(0.8, 0..4i64), n_rows).prop_map(levels),
    ]
}

fn problems() -> impl Strategy<Value = (Table<'static>, Column<'static>)> {
    let name = |(j, column): (usize, Column<'_>)| match column.categories() {
        Some(levels) => Column::categorical(j.to_string(), levels.clone()),
        None => Column::numeric(j.to_string(), column.to_vec()),
    };
    prop_oneof![0..8usize, 8..80usize]
        .prop_flat_map(|n_rows| (vec(columns(n_rows), 0..7), columns(n_rows)))
        .prop_map(move |(features, target)| {
            (Table::new(features.into_iter().enumerate().map(name).collect()).unwrap(), target)
        })
}

fn waves(n_rows: i32) -> (Table<'static>, Column<'static>) {
    let wave = |j: i32| (0..n_rows).map(|row| f64::from(row * j).sin()).collect::<Vec<_>>();
    let columns = (1..4).map(|j| Column::numeric(j.to_string(), wave(j))).collect();
    let labels: Vec<i32> = (0..n_rows).map(|row| row % 7 / 3).collect();
    (Table::new(columns).unwrap(), Column::numeric("y", labels))
}

#[test]
fn any_table_gives_values_in_range_or_a_plain_error() {
    let config =
        Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() };
    let cases = (
        problems(),
        select(&[Task::Auto, Task::Classification, Task::Regression][..]),
        select(&[MaxRows::Auto, MaxRows::AtMost(4), MaxRows::AtMost(20)][..]),
        select(&[1e-9, 0.15, 1.0][..]),
    );
    let (monitor, n_answered) = (Monitor::default(), Cell::new(0));
    let outcome =
        TestRunner::new(config).run(&cases, |((features, target), task, max_rows, eps)| {
            let options = Options { task, max_rows, eps, ..Options::default() };
            match complexity(&features, &target, &options, &monitor) {
                Ok(result) => {
                    n_answered.set(n_answered.get() + 1);
                    assert_in_range(&result);
                    let options = HardnessOptions { task, max_rows, ..HardnessOptions::default() };
                    instance_hardness(&features, &target, &options, &monitor).unwrap();
                }
                Err(error) => assert!(!error.to_string().contains("converge"), "{error}"),
            }
            Ok(())
        });
    outcome.unwrap();
    assert!(n_answered.get() >= 50, "only {} of 256 tables were answered", n_answered.get());
}

fn assert_in_range(result: &Complexity) {
    assert_eq!(result.measures.len(), Measure::all(result.task).count());
    for Measured { measure, values, chance, .. } in &result.measures {
        let range = 0.0..=if *measure == Measure::D1 { 30.0 } else { 1.0 };
        assert!(!values.is_empty());
        let is_in_range = values.iter().chain(chance).all(|value| range.contains(value));
        assert!(is_in_range, "{measure} {values:?} {chance:?}");
    }
    for by in &result.by_class {
        assert!(by.values.iter().chain(&by.chance).all(|value| (0.0..=1.0).contains(value)));
    }
}

#[test]
fn results_ignore_the_number_of_threads() {
    let (features, target) = waves(9000);
    for task in [Task::Classification, Task::Regression] {
        let options = Options { task, max_rows: MaxRows::AtMost(1500), ..Options::default() };
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| complexity(&features, &target, &options, &Monitor::default()).unwrap())
        });
        assert_eq!(one, three);
    }
}

#[test]
fn a_measure_alone_has_the_value_it_has_among_all() {
    let ((features, target), monitor) = (waves(300), Monitor::default());
    for task in [Task::Classification, Task::Regression] {
        let all = Options { task, ..Options::default() };
        for expected in complexity(&features, &target, &all, &monitor).unwrap().measures {
            let alone = Options { measures: vec![expected.measure.to_string()], ..all.clone() };
            assert_eq!(
                complexity(&features, &target, &alone, &monitor).unwrap().measures,
                [expected]
            );
        }
    }
}

#[test]
fn a_cancelled_call_says_so() {
    let ((features, target), monitor) = (waves(300), Monitor::default());
    monitor.cancel();
    let outcome = complexity(&features, &target, &Options::default(), &monitor);
    assert!(matches!(outcome, Err(Error::Cancelled)));
}
