use tabsight_base::{Column, Input, Kind, Monitor, Result, Table, Target, Task};

use crate::message;

fn one(name: &str, values: &[f64]) -> Table<'static> {
    Table::new(vec![Column::numeric(name, values.to_vec())]).unwrap()
}

fn task_of(y: &[f64], weights: Option<&[f64]>) -> Result<Task> {
    let (features, targets) = (one("x", &vec![0.0; y.len()]), one("y", y));
    Ok(Input::new(&features, &targets).weights(weights).read(&Monitor::default())?.target()?.task())
}

#[test]
fn rows_without_a_target_or_weight_are_left_out() {
    let (features, targets) =
        (one("x", &[0.0, 1.0, 2.0, 3.0]), one("y", &[f64::NAN, 1.0, 5.0, 2.0]));
    let weights = [0.0, 2.0, 0.0, 3.0];
    let dataset =
        Input::new(&features, &targets).weights(&weights[..]).read(&Monitor::default()).unwrap();
    assert_eq!(dataset.features.columns()[0].to_vec(), [1.0, 3.0]);
    assert_eq!((dataset.rows, dataset.weights), (Some(vec![1, 3]), Some(vec![2.0, 3.0])));
    assert_eq!(
        dataset.notes,
        ["Left out 1 row where \"y\" is missing.", "Left out 1 row of weight 0."]
    );
}

#[test]
fn unusable_targets_and_weights_are_refused() {
    assert!(message(task_of(&[1.0, 1.0, f64::NAN], None)).contains("constant"));
    assert!(message(task_of(&[f64::NAN; 2], None)).contains("no rows"));
    assert!(message(task_of(&[0.0, f64::INFINITY], None)).contains("infinity"));
    assert!(message(task_of(&[0.0, 1.0], Some(&[1.0]))).contains("lengths differ"));
    assert!(message(task_of(&[0.0, 1.0], Some(&[1.0, -1.0]))).contains("-1 in row 1"));
    assert!(message(task_of(&[0.0, 1.0], Some(&[0.0, 0.0]))).contains("zero"));
}

#[test]
fn few_whole_numbers_with_enough_rows_are_classes() {
    let task = |n_rows: u32, n_values: u32, step: f64| {
        task_of(&(0..n_rows).map(|row| f64::from(row % n_values) * step).collect::<Vec<_>>(), None)
            .unwrap()
    };
    assert_eq!(task(100, 20, 1.0), Task::Classification);
    assert_eq!(task(99, 20, 1.0), Task::Regression);
    assert_eq!(task(500, 21, 1.0), Task::Regression);
    assert_eq!(task(100, 2, 0.5), Task::Regression);
}

#[test]
fn integer_classes_that_no_i64_holds_stay_apart() {
    let labels = Column::numeric("y", vec![1e19, 1.5e19, 0.25, 0.5]).with_kind(Kind::Integer);
    let (features, targets) = (one("x", &[0.0; 4]), Table::new(vec![labels]).unwrap());
    let dataset = Input::new(&features, &targets)
        .task(Task::Classification)
        .read(&Monitor::default())
        .unwrap();
    let Ok(Target::Classes(classes)) = dataset.target() else { panic!() };
    assert_eq!(classes.codes(), [2, 3, 0, 1]);
}
