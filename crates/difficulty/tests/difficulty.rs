//! The splits, the linear model and the suspects, on tables whose truth is known.

use rand::RngExt;
use tabsight_base::random;
use tabsight_difficulty::ndarray::array;
use tabsight_difficulty::*;

fn uniform(n_rows: usize, stream: u64) -> Vec<f64> {
    let mut rng = random::stream(1, &[stream]);
    (0..n_rows).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn problem(features: Vec<Column<'_>>, target: Column<'_>, options: &Options) -> Problem {
    let (features, target) = (Table::new(features).unwrap(), Table::new(vec![target]).unwrap());
    Problem::new(Input::new(&features, &target), options, &Monitor::default()).unwrap()
}

fn flags(name: &str, values: impl Iterator<Item = bool>) -> Column<'static> {
    Column::text(name, values.map(|it| if it { "yes" } else { "no" }))
}

#[test]
fn an_exact_line_with_levels_and_gaps_is_recovered() {
    let mut x = uniform(2000, 0);
    x.iter_mut().step_by(10).for_each(|value| *value = f64::NAN);
    let town = |row: usize| ["a", "b", "c"][row % 3];
    let truth = |row: usize| if x[row].is_nan() { 7.0 } else { 3.0 * x[row] } + (row % 3) as f64;
    let y: Vec<f64> = (0..2000).map(truth).collect();
    let features = vec![Column::numeric("x", x.clone()), Column::text("town", (0..2000).map(town))];
    let problem = problem(features, Column::numeric("y", y.clone()), &Options::default());
    let predicted = problem.linear(1.0, &Monitor::default()).unwrap();
    assert!(predicted.iter().zip(y).all(|(predicted, y)| (predicted - y).abs() < 0.02));
}

#[test]
fn softmax_finds_a_class_between_two_others() {
    let x = uniform(600, 0);
    let classes = x.iter().map(|x| ["low", "middle", "high"][((x + 1.0) * 1.5) as usize]);
    let target = Column::text("y", classes);
    let problem = problem(vec![Column::numeric("x", x)], target, &Options::default());
    let predicted = problem.linear(1.0, &Monitor::default()).unwrap();
    assert!(problem.score(predicted.view(), Rows::Folds).unwrap().estimate().value > 0.999);
}

#[test]
fn every_row_is_predicted_once_and_never_beside_its_copy() {
    let x = uniform(100, 0).repeat(3);
    let target = flags("y", uniform(300, 1).into_iter().map(|it| it > 0.0));
    let features = vec![Column::numeric("x", x), Column::numeric("z", uniform(100, 2).repeat(3))];
    let splits = problem(features, target, &Options::default()).splits(1.0);
    let mut tested: Vec<usize> = splits.iter().flat_map(|split| split.test.clone()).collect();
    tested.sort_unstable();
    assert_eq!(tested, (0..300).collect::<Vec<_>>());
    for split in splits {
        assert!(split.test.iter().all(|a| split.train.iter().all(|b| a % 100 != b % 100)));
    }
}

#[test]
fn a_capped_sample_keeps_a_rare_class_and_weighs_it_back() {
    let target = flags("y", (0..10_000).map(|row| row % 500 == 0));
    let options = Options { max_rows: 1000, ..Default::default() };
    let problem = problem(vec![Column::numeric("x", uniform(10_000, 0))], target, &options);
    assert_eq!(problem.n_folds(), 2);
    for Split { train, weights, .. } in problem.splits(1.0) {
        let weighed = train.iter().zip(weights.unwrap()).filter(|(row, _)| *row % 500 == 0);
        let rare: Vec<f64> = weighed.map(|(_, weight)| weight).collect();
        assert_eq!((train.len(), rare.len()), (1000, 10));
        assert!((rare.iter().sum::<f64>() - 2.0).abs() < 1e-9);
    }
}

#[test]
fn a_fold_has_no_say_in_its_own_setting() {
    let losses = array![[0.0, 9.0], [2.0, 1.0], [2.0, 1.0]];
    assert_eq!(choose_settings(losses.view()), [1, 0, 0, 0]);
}
