use tabsight_forest::{
    Aggregation, Column, Condition, Error, Fold, Folds, Model, Monitor, Options, Result, Size,
    Table, Test, cross_validate, fit,
};

use crate::tables::{Case, n_cases, untidy};

pub fn fit_case(Case { features, target, weights, options }: &Case) -> Result<Model> {
    fit(features, target, weights.as_deref(), options, &Monitor::default())
}

fn on_threads<T: Send>(n_threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(n_threads).build().unwrap().install(work)
}

/// What a person gets by reading the condition.
fn holds(condition: &Condition, table: &Table<'_>, row: usize) -> bool {
    let column = &table.columns()[table.position(&condition.feature).unwrap()];
    let mut value = [0.0];
    column.read_into(row, &mut value);
    match (&condition.test, value[0]) {
        (_, value) if value.is_nan() => condition.missing,
        (&Test::Below(threshold), value) => value < threshold,
        (&Test::AtLeast(threshold), value) => value >= threshold,
        (Test::IsMissing | Test::IsNotMissing, _) => condition.test == Test::IsNotMissing,
        (test, code) => test.passes(&column.categories().unwrap().levels()[code as usize]),
    }
}

#[test]
fn untidy_tables_give_a_sound_model_or_an_error() {
    let (monitor, mut n_with_rules) = (Monitor::default(), 0);
    for seed in 0..n_cases(400) {
        let case = untidy(seed);
        let Ok(model) = fit_case(&case) else { continue };
        n_with_rules += u64::from(!model.rules().is_empty());
        assert_eq!(
            Model::from_json(&model.to_json()).map_err(|it| it.to_string()),
            Ok(model.clone()),
            "{seed}"
        );

        let table = &case.features;
        let predictions = model.predict(table, &monitor).unwrap();
        let added = model.explain(table, &monitor).unwrap();
        for row in 0..table.n_rows() {
            let mut scores = model.sirus().unwrap().intercept.clone();
            for (at, rule) in model.rules().iter().enumerate() {
                let inside = model
                    .resolved(&rule.conditions)
                    .iter()
                    .all(|condition| holds(condition, table, row));
                for (output, value) in
                    (if inside { &rule.then } else { &rule.otherwise }).iter().enumerate()
                {
                    let effect = rule.weight * (value - rule.otherwise[output]);
                    assert_eq!(added[(at, output, row)], effect, "{seed}");
                    scores[output] += rule.weight * value;
                }
            }
            if model.classes().len() == 2 {
                scores.insert(0, if model.scores_are_log_odds() { 0.0 } else { 1.0 - scores[0] });
            }
            if model.scores_are_log_odds() {
                let total: f64 = scores.iter().map(|score| score.exp()).sum();
                scores.iter_mut().for_each(|score| *score = score.exp() / total);
            }
            for (found, expected) in predictions.row(row).iter().zip(scores) {
                assert!((found - expected).abs() <= 1e-12, "{seed}: {found}, not {expected}");
            }
        }
    }
    assert!(n_with_rules > n_cases(400) / 4);
}

#[test]
fn results_ignore_the_thread_count() {
    let (folds, mut n_tuned) = (Folds::Random { n_folds: 3, n_repeats: 2, groups: None }, 0);
    // Case 1530 has two rules that differ only in where missing values go.
    for seed in (0..n_cases(40)).chain([1530]) {
        let Case { features, target, weights, options } = &untidy(seed);
        let tune = || {
            cross_validate(
                features,
                target,
                weights.as_deref(),
                options,
                &folds,
                &Monitor::default(),
            )
        };
        let (Ok(one), three) = (on_threads(1, tune), on_threads(3, tune)) else { continue };
        let three = three.unwrap();
        assert_eq!((&one.points, &one.best), (&three.points, &three.best), "{seed}");
        for it in one.points {
            assert!(
                it.error.mean >= 0.0 && (0.0..=1.0).contains(&it.stability.mean),
                "{seed}: {it:?}"
            );
        }
        n_tuned += 1;
    }
    assert!(n_tuned > 10);
}

fn plain() -> Case {
    let column = |name: &str, step: i32| {
        Column::numeric(name, Vec::from_iter((0..300).map(|row| row * step % 101)))
    };
    let y: Vec<f64> = (0..300).map(|row| f64::from(row * 7 % 101 + row * 13 % 101 / 2)).collect();
    Case {
        features: Table::new(vec![column("a", 7), column("b", 13), column("c", 29)]).unwrap(),
        target: Table::new(vec![Column::numeric("y", y)]).unwrap(),
        weights: None,
        options: Options::default(),
    }
}

#[test]
fn the_automatic_number_of_trees_gives_the_same_model_when_asked_for() {
    let automatic = fit_case(&plain()).unwrap();
    let options = Options { n_trees: Some(automatic.n_trees()), ..Options::default() };
    assert!(automatic.n_trees() > options.n_trees_step);
    assert_eq!(fit_case(&Case { options, ..plain() }).unwrap(), automatic);
}

#[test]
fn many_classes_print_the_most_raised_and_the_most_lowered() {
    let x: Vec<i32> = (0..200).map(|row| row / 100).collect();
    let class = |row: usize| ["aaabc", "bcdde"][row / 100].get(row % 5..=row % 5).unwrap();
    let case = Case {
        features: Table::new(vec![Column::numeric("x", x)]).unwrap(),
        target: Table::new(vec![Column::text("y", (0..200).map(class))]).unwrap(),
        weights: None,
        options: Options { aggregation: Aggregation::Average, ..Options::default() },
    };
    let text = fit_case(&case).unwrap().to_string();
    let rule = "not x   a +60.0%   d -40.0%    100   60% / 0%";
    assert_eq!(text.lines().nth(2), Some(rule), "{text}");
}

#[test]
fn bad_options_are_refused_by_name() {
    let default = Options::default;
    for (options, name) in [
        (Options { size: Size::Rules(0), ..default() }, "n_rules=0"),
        (Options { size: Size::Frequency(f64::NAN), ..default() }, "p0=NaN"),
        (Options { q: 251, ..default() }, "q=251"),
        (Options { max_depth: 64, ..default() }, "max_depth=64"),
        (Options { n_trees: Some(100_000), max_depth: 8, ..default() }, "limit of 32,768"),
        (Options { n_trees_step: 0, ..default() }, "n_trees_step=0"),
        (Options { alpha: 1.0, ..default() }, "alpha=1"),
        (Options { mtry: Some(4), ..default() }, "mtry=4"),
        (Options { sample_fraction: Some(1.5), ..default() }, "sample_fraction=1.5"),
        (Options { cuts: vec![("a".into(), vec![f64::INFINITY])], ..default() }, "finite"),
        (Options { cuts: vec![("A".into(), vec![1.0])], ..default() }, "did you mean \"a\""),
    ] {
        let message = fit_case(&Case { options, ..plain() }).unwrap_err().to_string();
        assert!(message.contains(name), "{message}");
    }
}

#[test]
fn bad_folds_are_refused() {
    let Case { features, target, options, .. } = plain();
    let given = |train: &[usize], test: &[usize]| {
        Folds::Given(vec![Fold { train: train.into(), test: test.into() }; 2])
    };
    for (folds, cause) in [
        (Folds::Random { n_folds: 1, n_repeats: 1, groups: None }, "n_folds=1"),
        (Folds::Random { n_folds: 3, n_repeats: 1, groups: Some(vec![0; 300]) }, "made of 1 group"),
        (Folds::Random { n_folds: 3, n_repeats: 1, groups: Some(vec![0]) }, "lengths differ"),
        (given(&[0, 1], &[300]), "row 300"),
        (given(&[], &[1]), "no rows to train on"),
        (given(&[0, 1], &[]), "constant in the rows that cv tests"),
    ] {
        let result =
            cross_validate(&features, &target, None, &options, &folds, &Monitor::default());
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_running_fit_can_be_cancelled() {
    let (Case { features, target, .. }, monitor) = (plain(), Monitor::default());
    let options = Options { n_trees: Some(2_000_000), ..Options::default() };
    std::thread::scope(|scope| {
        let fitting = scope.spawn(|| fit(&features, &target, None, &options, &monitor));
        while monitor.stage().label != "growing trees" && !fitting.is_finished() {
            std::thread::yield_now();
        }
        monitor.cancel();
        assert!(matches!(fitting.join().unwrap(), Err(Error::Cancelled)));
    });
}
