//! Seeded untidy tables and options.

use rand::RngExt;
use rand::seq::IndexedRandom;
use tabsight_base::random::{self, Stream};
use tabsight_forest::{Aggregation, ClassWeight, Column, Kind, Options, Size, Table, Task};

pub struct Case {
    pub features: Table<'static>,
    pub target: Table<'static>,
    pub weights: Option<Vec<f64>>,
    pub options: Options,
}

pub fn pick<T: Clone>(rng: &mut Stream, choices: &[T]) -> T {
    choices.choose(rng).unwrap().clone()
}

fn numbers(rng: &mut Stream, n_rows: usize) -> Vec<f64> {
    let scale = pick(rng, &[1.0, 1.0, 1.0, 86_400.0, 1e-12, 1e150, -1e300, 1e-310]);
    let (offset, gaps) = (pick(rng, &[0.0, 0.0, 1e9]), pick(rng, &[0.0, 0.0, 0.3, 1.0]));
    let shape = pick::<fn(f64) -> f64>(
        rng,
        &[|u| u, |u| (4.0 * u).floor(), |u| u.powi(40), |u| (u + 0.05).floor()],
    );
    let value =
        |_| if rng.random_bool(gaps) { f64::NAN } else { offset + scale * shape(rng.random()) };
    (0..n_rows).map(value).collect()
}

fn labels(rng: &mut Stream, name: &str, n_rows: usize, n_levels: usize) -> Column<'static> {
    let gaps = pick(rng, &[0.0, 0.2]);
    let label =
        |_| (!rng.random_bool(gaps)).then(|| format!("it's {}", rng.random_range(0..n_levels)));
    let labels: Vec<Option<String>> = (0..n_rows).map(label).collect();
    Column::text(name, labels.iter().map(Option::as_deref)).declared_categorical()
}

pub fn untidy(seed: u64) -> Case {
    let rng = &mut random::stream(seed, &[]);
    let n_rows = pick(rng, &[0, 1, 2, 7, 30, 64, 130, 257, 600]);
    let kinds =
        [Kind::Number, Kind::Integer, Kind::Float32, Kind::Date, Kind::DatetimeUtc, Kind::Time];
    let mut columns = Vec::new();
    for name in ["a", "b\"", "c d", "é", "e"].iter().take(rng.random_range(1..=5)) {
        columns.push(match pick(rng, &[0, 0, 0, 0, 1, 2, 5, 300]) {
            0 => Column::numeric(name, numbers(rng, n_rows)).with_kind(pick(rng, &kinds)),
            n_levels => labels(rng, name, n_rows, n_levels),
        });
    }
    let (target, task) = match pick(rng, &[0, 0, 2, 2, 3, 9]) {
        0 => (Column::numeric("y", numbers(rng, n_rows)), Task::Regression),
        n_classes => (labels(rng, "y", n_rows, n_classes), Task::Classification),
    };
    let sizes = pick(rng, &[[1.0, 1.0, 2.0], [0.0, 1.0, 50.0], [1e-300, 1.0, 1e300]]);
    let weights = rng.random_bool(0.4).then(|| (0..n_rows).map(|_| pick(rng, &sizes)).collect());
    let is_balanced = task == Task::Classification && rng.random_bool(0.2);
    let options = Options {
        task,
        size: pick(rng, &[Size::Auto, Size::Rules(40), Size::Frequency(0.05)]),
        q: pick(rng, &[2, 10, 250]),
        discrete_limit: pick(rng, &[0, 10, 250]),
        n_trees: pick(rng, &[Some(1), Some(70), None]),
        n_trees_step: 50,
        alpha: 0.3,
        max_depth: pick(rng, &[1, 2, 2, 3, 5]),
        replace: rng.random(),
        sample_fraction: pick(rng, &[None, None, Some(0.1), Some(1.0)]),
        aggregation: pick(rng, &[Aggregation::Weighted, Aggregation::Average]),
        class_weight: if is_balanced { ClassWeight::Balanced } else { ClassWeight::Uniform },
        seed,
        ..Options::default()
    };
    let (features, target) = (Table::new(columns).unwrap(), Table::new(vec![target]).unwrap());
    Case { features, target, weights, options }
}

/// How many random cases a test tries: `usual`, times `TABSIGHT_FUZZ` if that is set.
pub fn n_cases(usual: u64) -> u64 {
    usual * std::env::var("TABSIGHT_FUZZ").map_or(1, |factor| factor.parse().unwrap())
}
