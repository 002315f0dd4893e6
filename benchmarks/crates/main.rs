//! Times the crates on a file of row-major `f64` cells whose last columns are a class and a value.
//!
//! Arguments: the file, its number of rows, and the calls, named as in `survey.py`.

use std::time::Instant;

use ndarray::{Array2, ArrayView2, s};
use tabsight_cluster_explain as clusters;
use tabsight_complexity as complexity;
use tabsight_forest as forest;
use tabsight_mi::{self as mi, Column, Monitor, Result, Table};
use tabsight_rules::{self as rules, Input};

const BUDGET_SECONDS: f64 = 0.5;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, n_rows, calls @ ..] = arguments.as_slice() else {
        return Err("expected a file, its number of rows, and the calls to time".into());
    };
    let bytes = std::fs::read(path)?;
    let cells: Vec<f64> =
        bytes.as_chunks().0.iter().map(|&cell| f64::from_ne_bytes(cell)).collect();
    let n_rows: usize = n_rows.parse()?;
    let cells = Array2::from_shape_vec((n_rows, cells.len() / n_rows), cells)?;
    // On huge pages, as numpy's arrays are.
    let shape = (n_rows, cells.ncols() - 2);
    let mut numbers =
        Array2::from_shape_vec(shape, tabsight_base::memory::zeros(shape.0 * shape.1))?;
    numbers.assign(&cells.slice(s![.., ..-2]));
    let target = |at: i32| Table::new(vec![Column::numeric("y", cells.slice(s![.., at]).to_vec())]);
    let case = Case {
        numbers: numbers.view(),
        x: Table::from_array(numbers.view())?,
        labels: target(-2)?,
        values: target(-1)?,
        monitor: Monitor::default(),
    };
    for name in calls {
        let Some(call) = case.prepare(name)? else { continue };
        let (began, mut best) = (Instant::now(), f64::INFINITY);
        while began.elapsed().as_secs_f64() < BUDGET_SECONDS {
            let start = Instant::now();
            call()?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{name}\t{best}");
    }
    Ok(())
}

struct Case<'a> {
    numbers: ArrayView2<'a, f64>,
    x: Table<'a>,
    labels: Table<'a>,
    values: Table<'a>,
    monitor: Monitor,
}

type Call<'a> = Box<dyn Fn() -> Result<()> + 'a>;

fn timed<'a, T>(call: impl Fn() -> Result<T> + 'a) -> Call<'a> {
    Box::new(move || call().map(drop))
}

impl Case<'_> {
    /// The call `name`, unless only Python has it.
    fn prepare(&self, name: &str) -> Result<Option<Call<'_>>> {
        let Self { numbers, x, labels, values, monitor } = self;
        let (bins, base) = (mi::Bins::Auto, std::f64::consts::E);
        let binned = mi::Estimator::default();
        let ranking = mi::RankOptions::default();
        let rank = |options| timed(move || mi::rank_features(x, labels, None, &options, monitor));
        let measure = |y| timed(move || complexity::complexity(x, y, &Default::default(), monitor));
        let sirus =
            |n_trees, max_depth| forest::Options { n_trees, max_depth, ..Default::default() };
        let fit = move |y, depth| forest::fit(x, y, None, &sirus(Some(2000), depth), monitor);
        let fit_rules = move |y| rules::fit(Input::new(x, y), &Default::default(), monitor);
        let centres = numbers.slice(s![..8, ..]);
        let bind = |model| clusters::Predictor::from_quadratic(model, x, None, monitor);
        let smart = |predictor| clusters::smart(&predictor, None, &Default::default(), monitor);
        let idea = |predictor, names: &[&str]| {
            let axis =
                |name: &&str| Ok(clusters::Grid::new(x, name, Default::default(), 20)?.values);
            let axes = names.iter().map(axis).collect::<Result<Vec<_>>>()?;
            clusters::idea(&predictor, &axes, &Default::default(), monitor)
        };
        Ok(Some(match name {
            "rank_features" => rank(ranking),
            "rank_features, jmi" => rank(mi::RankOptions { method: mi::Method::Jmi, ..ranking }),
            "rank_features, backward" => {
                rank(mi::RankOptions { direction: mi::Direction::Backward, ..ranking })
            }
            "rank_features, k=auto" => {
                rank(mi::RankOptions { k: mi::Size::Auto { min_features: 0 }, ..ranking })
            }
            "score_matrix" => rank(mi::RankOptions { k: mi::Size::Count(20), ..ranking }),
            "discretize" => timed(move || mi::discretize(x, None, bins, monitor)),
            "discretize, kmeans" => timed(|| mi::discretize(x, None, mi::Bins::Kmeans, monitor)),
            "entropy" => timed(move || mi::entropy(x, None, bins, base, monitor)),
            "mutual_information" => {
                timed(move || mi::mutual_information(x, labels, None, binned, base, monitor))
            }
            "mutual_information, Kraskov" => {
                let (first, neighbors) = (x.select(&[0]), mi::Estimator::Neighbors(3));
                timed(move || {
                    mi::mutual_information(&first, values, None, neighbors, base, monitor)
                })
            }
            "information matrix" => {
                timed(move || mi::mutual_information_matrix(x, None, binned, base, monitor))
            }
            "complexity" => measure(&labels.columns()[0]),
            "complexity, regression" => measure(&values.columns()[0]),
            "instance_hardness" => {
                let max_rows = complexity::MaxRows::Auto;
                let options = complexity::HardnessOptions { max_rows, ..Default::default() };
                let y = &labels.columns()[0];
                timed(move || complexity::instance_hardness(x, y, &options, monitor))
            }
            "complexity, N1" => {
                let options =
                    complexity::Options { measures: vec!["N1".into()], ..Default::default() };
                timed(move || complexity::complexity(x, &labels.columns()[0], &options, monitor))
            }
            "rules" => timed(move || fit_rules(labels)),
            "rules, regression" => timed(move || fit_rules(values)),
            "reasons" => {
                let model = fit_rules(labels)?;
                timed(move || model.reasons(x, 3, monitor))
            }
            "validate" => {
                let model = fit_rules(labels)?;
                timed(move || model.validate(Input::new(x, labels), &Default::default(), monitor))
            }
            "SIRUS" => timed(move || fit(labels, 2)),
            "SIRUS, regression" => timed(move || fit(values, 2)),
            "SIRUS, depth 3" => timed(move || fit(labels, 3)),
            "sirus_cv" => {
                let folds = forest::Folds::Random { n_folds: 10, n_repeats: 1, groups: None };
                let options = sirus(Some(500), 2);
                timed(move || forest::cross_validate(x, labels, None, &options, &folds, monitor))
            }
            "predict_proba" => {
                let model = fit(labels, 2)?;
                timed(move || model.predict(x, monitor))
            }
            "explain" => {
                let model = fit(labels, 2)?;
                timed(move || model.explain(x, monitor))
            }
            "smart" => timed(move || smart(bind(clusters::Quadratic::k_means(centres)?)?)),
            "smart, stand-in" => timed(move || {
                let signs = numbers.column(0).iter().map(|&x| u32::from(x > 0.0)).collect();
                let given = clusters::Assignment::new(signs, 2, None)?;
                let stand_in = clusters::StandIn::fit(x, &given, &Default::default(), monitor)?;
                smart(clusters::Predictor::from_stand_in(stand_in, monitor)?)
            }),
            "idea, fuzzy" => timed(move || {
                idea(bind(clusters::Quadratic::fuzzy_c_means(centres, 2.0)?)?, &["x0"])
            }),
            "idea, two features" => {
                timed(move || idea(bind(clusters::Quadratic::k_means(centres)?)?, &["x0", "x1"]))
            }
            "profile_clusters" => timed(|| {
                clusters::profile_clusters(Input::new(x, labels), &Default::default(), monitor)
            }),
            "describe_clusters" => {
                timed(|| clusters::describe_clusters(x, labels, None, &Default::default(), monitor))
            }
            _ => return Ok(None),
        }))
    }
}
