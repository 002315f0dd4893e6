//! Choosing p0 by cross-validation. One forest per fold serves every p0.

mod folds;
mod models;
mod scores;

use std::collections::BTreeSet;

use rand::Rng;
use rayon::prelude::*;
use serde::Serialize;
use tabsight_base::{
    Groups, Input, Monitor, Note, NoteKind, Result, Table, quantile, random, text,
};

pub use folds::Folds;

use crate::problem::{self, Combiner, Problem};
use crate::{Model, Options, Size};
use models::FoldModels;
use scores::Score;

const GRID_SIZE: usize = 500;
const SMALLEST_P0: f64 = 0.001;
/// The table starts where the models have this many rules on average.
const FEWEST_RULES: f64 = 0.9;
/// The stability that `p0_stab` aims at.
const WANTED_STABILITY: f64 = 0.9;

/// A mean over repeats.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error; NaN with one repeat.
    pub se: f64,
}

/// How the models at one p0 fared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CvPoint {
    /// The frequency that a rule must exceed.
    pub p0: f64,
    /// The number of rules with a positive weight.
    pub n_rules: Estimate,
    /// The share of their rules that the models of two folds have in common.
    pub stability: Estimate,
    /// 1 - AUC, or the unexplained share of the variance, of the pooled held-out predictions.
    pub error: Estimate,
}

/// The result of [`cross_validate_input`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CrossValidation {
    /// By falling p0, from about one rule until every fold selects `max_rules`. Some of those get
    /// weight 0, so the last point's `n_rules` may be lower.
    pub points: Vec<CvPoint>,
    /// The largest p0 whose error is within two standard errors of the least.
    pub p0_pred: f64,
    /// The median over repeats of the p0 that minimises (stability - 0.9)² + error².
    pub p0_stab: f64,
    /// The model on all rows, at `p0_pred` for classification and `p0_stab` for regression. It is
    /// not serialised with the rest: [`Model::to_json`] saves it.
    #[serde(skip)]
    pub best: Model,
    /// The number of repeats.
    pub n_repeats: usize,
    /// What the errors leave out or cannot show. The notes on the table are those of `best`.
    pub notes: Vec<Note>,
}

/// [`cross_validate_input`] on the one column of `target`.
///
/// # Errors
///
/// As for [`cross_validate_input`].
pub fn cross_validate(
    features: &Table<'_>,
    target: &Table<'_>,
    weights: Option<&[f64]>,
    options: &Options,
    folds: &Folds,
    monitor: &Monitor,
) -> Result<CrossValidation> {
    cross_validate_input(Input::new(features, target).weights(weights), options, folds, monitor)
}

/// Estimates error and stability at 500 values of p0, chooses one as Bénard and others (2021) do,
/// and fits the model there. `options.size` is ignored, and a stray class of a row or two is left
/// out, with a note.
///
/// ```
/// use tabsight_forest::{Column, Folds, Groups, Input, Monitor, Options, Table};
///
/// let dose: Vec<f64> = (0..200).map(|visit| f64::from(visit * 7 % 50)).collect();
/// let relief = dose.iter().map(|&dose| if dose < 20.0 { "no" } else { "yes" });
/// let target = Table::new(vec![Column::text("relief", relief)])?;
/// let features = Table::new(vec![Column::numeric("dose", dose)])?;
/// let input = Input::new(&features, &target).groups(Groups::new((0..200).map(|visit| visit / 4)));
///
/// let folds = Folds::Random { n_folds: 5, n_repeats: 2, groups: None };
/// let options = Options { n_trees: Some(100), ..Options::default() };
/// let tuned = tabsight_forest::cross_validate_input(input, &options, &folds, &Monitor::default())?;
/// assert!(tuned.points.iter().any(|point| point.error.mean < 0.05));
/// # Ok::<(), tabsight_forest::Error>(())
/// ```
///
/// # Errors
///
/// As for [`fit_input`](crate::fit_input), or if the folds are not valid. `Error::Unsuitable` if
/// there are fewer rows or groups than folds, or a fold has only one class to train on.
pub fn cross_validate_input(
    mut input: Input<'_>,
    options: &Options,
    folds: &Folds,
    monitor: &Monitor,
) -> Result<CrossValidation> {
    if let Folds::Random { groups: Some(groups), .. } = folds {
        input.groups = Some(Groups::new(groups));
    }
    let n_input_rows = input.features.n_rows();
    let mut dataset = problem::read(input, options, monitor)?;
    dataset.set_aside_stray_labels();
    let problem = Problem::new(dataset, options, monitor)?;
    let repeats = folds.repeats(&problem, n_input_rows)?;
    let grid = grid(&problem);

    monitor.begin("cross-validating", repeats.n_forests);
    let (mut curves, mut last_change) = (Vec::new(), 0);
    let (mut unseen_classes, mut splits_a_group) = (BTreeSet::new(), false);
    for (number, repeat) in repeats.each.enumerate() {
        let repeat = repeat?;
        let models = (0..repeat.n_folds()).into_par_iter().with_max_len(1).map(|index| {
            monitor.check()?;
            let seed = random::stream(options.seed, &[number as u64, index as u64]).next_u64();
            let models = FoldModels::fit(&problem, &repeat.fold(index), &grid, seed, monitor)?;
            monitor.advance(1).map(|()| models)
        });
        // The first fold's error is the one raised, whichever thread ends first.
        let models: Vec<FoldModels> =
            models.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        unseen_classes.extend(models.iter().flat_map(|fold| &fold.unseen_classes));
        splits_a_group |= repeat.splits_a_group(&problem);

        let changes =
            |&at: &usize| at == 0 || models.iter().any(|it| it.model_at[at] != it.model_at[at - 1]);
        let changes: Vec<usize> = (0..GRID_SIZE).filter(changes).collect();
        last_change = last_change.max(changes[changes.len() - 1]);
        let scores = scores::of_repeat(&problem.outcome, models, &changes, monitor)?;
        let score = |at: usize| scores[changes.partition_point(|&change| change <= at) - 1];
        curves.push((0..GRID_SIZE).map(score).collect::<Vec<Score>>());
    }

    let (points, p0_pred, p0_stab) = choose(&curves, &grid[..=last_change]);
    let p0 = if problem.combiner == Combiner::Ridge { p0_stab } else { p0_pred };
    let best = problem.fit(Size::Frequency(p0), monitor)?;
    let unseen = unseen_classes.iter().map(|&class: &usize| problem.classes[class].to_string());
    let notes = notes(&unseen.collect::<Vec<_>>(), splits_a_group, curves.len());
    Ok(CrossValidation { points, p0_pred, p0_stab, best, n_repeats: curves.len(), notes })
}

/// Values of p0 that fall geometrically from the largest frequency that a path can have.
fn grid(problem: &Problem<'_, '_>) -> Vec<f64> {
    let n_columns = problem.columns.len().max(1);
    let largest = problem.options.columns_per_node(&problem.columns) as f64 / n_columns as f64;
    // A rule must exceed p0, so a p0 of 1 is not valid.
    let (largest, smallest) = (largest.min(1.0 - 1e-9), SMALLEST_P0.min(largest / 10.0));
    let p0 = |at: usize| largest * (smallest / largest).powf(at as f64 / (GRID_SIZE - 1) as f64);
    (0..GRID_SIZE).map(p0).collect()
}

/// The table, `p0_pred` and `p0_stab`, from each repeat's scores along `grid`.
fn choose(curves: &[Vec<Score>], grid: &[f64]) -> (Vec<CvPoint>, f64, f64) {
    let point = |at: usize| CvPoint {
        p0: grid[at],
        n_rules: Estimate::of(curves.iter().map(|curve| curve[at].n_rules)),
        stability: Estimate::of(curves.iter().map(|curve| curve[at].stability)),
        error: Estimate::of(curves.iter().map(|curve| curve[at].error)),
    };
    let first = (0..grid.len()).find(|&at| point(at).n_rules.mean >= FEWEST_RULES);
    let shown = first.unwrap_or(grid.len() - 1)..grid.len();
    let points: Vec<CvPoint> = shown.clone().map(point).collect();

    let least = points.iter().map(|it| it.error).min_by(|a, b| a.mean.total_cmp(&b.mean));
    let bound = least.map_or(0.0, |least| least.mean + 2.0 * least.se.max(0.0));
    let p0_pred = points.iter().find(|it| it.error.mean <= bound).unwrap_or(&points[0]).p0;
    let most_stable = |curve: &Vec<Score>| {
        let distance =
            |&at: &usize| (curve[at].stability - WANTED_STABILITY).hypot(curve[at].error);
        grid[shown.clone().min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)]
    };
    let chosen: Vec<f64> = curves.iter().map(most_stable).collect();
    (points, p0_pred, quantile::linear(&quantile::sorted_present(&chosen), 0.5))
}

fn notes(unseen_classes: &[String], splits_a_group: bool, n_repeats: usize) -> Vec<Note> {
    let mut notes = Vec::new();
    if !unseen_classes.is_empty() {
        let text = format!(
            "The error leaves out the AUC of {}, of which some fold has no row to train on.",
            text::list(unseen_classes)
        );
        notes.push(Note::new(NoteKind::RareClass, text));
    }
    if splits_a_group {
        let text = "The folds of `cv` train and test on rows that belong together, so the error \
                    may be too low. Random folds keep such rows together.";
        notes.push(Note::new(NoteKind::Method, text));
    }
    if n_repeats == 1 {
        let text = "One repeat gives no standard errors, so p0_pred has the least error.";
        notes.push(Note::new(NoteKind::Method, text));
    }
    notes
}

impl Estimate {
    fn of(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let count = values.len() as f64;
        let mean = values.clone().sum::<f64>() / count;
        let squares: f64 = values.map(|value| (value - mean).powi(2)).sum();
        Self { mean, se: (squares / (count - 1.0) / count).sqrt() }
    }
}
