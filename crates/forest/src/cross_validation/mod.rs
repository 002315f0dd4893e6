//! Choosing p0 by cross-validation. One forest per fold serves every p0.

mod folds;
mod scores;

use std::collections::BTreeMap;

use rand::Rng;
use rayon::prelude::*;
use tabsight_base::{DenseValues, Error, Monitor, NumberRange, Result, Table, quantile, random};

pub use folds::{Fold, Folds};

use crate::bins::Binned;
use crate::problem::Problem;
use crate::selection::{Identity, select};
use crate::trees::Forest;
use crate::weights::{Combination, Outputs};
use crate::{Aggregation, Model, Options, Size};
use folds::Plan;
use tabsight_additive::to_probabilities;
use tabsight_rules::patterns::{Patterns, Totals};

const GRID_SIZE: usize = 500;
const SMALLEST_P0: f64 = 0.001;
/// The table starts where the models have this many rules on average.
const FEWEST_RULES: f64 = 0.9;
/// The stability that `p0_stab` aims at.
const WANTED_STABILITY: f64 = 0.9;

/// A mean over repeats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error; NaN with one repeat.
    pub se: f64,
}

/// How the models at one p0 fared.
#[derive(Clone, Copy, Debug, PartialEq)]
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

/// The result of [`cross_validate`].
#[derive(Clone, Debug)]
pub struct CrossValidation {
    /// By falling p0, from about one rule until every fold selects `max_rules`. Some of those get
    /// weight 0, so the last point's `n_rules` may be lower.
    pub points: Vec<CvPoint>,
    /// The largest p0 whose error is within two standard errors of the least.
    pub p0_pred: f64,
    /// The median over repeats of the p0 that minimises (stability - 0.9)² + error².
    pub p0_stab: f64,
    /// The model on all rows, at `p0_pred` for classification and `p0_stab` for regression.
    pub best: Model,
    /// The number of repeats.
    pub n_repeats: usize,
}

/// One fold's models, one for each number of rules that some p0 selects.
struct FoldModels {
    identities: Vec<Identity>,
    /// The model of each p0.
    model_at: Vec<usize>,
    /// Each model's rules with a positive weight.
    weighted: Vec<Vec<usize>>,
    tested: Vec<Totals>,
    /// Each model's predictions for the patterns of `tested`.
    predictions: Vec<Vec<f64>>,
}

/// One repeat at one p0.
#[derive(Clone, Copy)]
struct Score {
    n_rules: f64,
    stability: f64,
    error: f64,
}

/// Estimates error and stability at 500 values of p0, chooses one, and fits the model there.
///
/// The arguments are those of [`fit`](crate::fit), but `options.size` is ignored.
pub fn cross_validate(
    features: &Table<'_>,
    target: &Table<'_>,
    weights: Option<&[f64]>,
    options: &Options,
    folds: &Folds,
    monitor: &Monitor,
) -> Result<CrossValidation> {
    let problem = Problem::new(features, target, weights, options, monitor)?;
    let plan = Plan::new(folds, &problem, features.n_rows())?;
    let n_columns = problem.columns.len().max(1);
    let largest = options.columns_per_node(n_columns) as f64 / n_columns as f64;
    // A rule must exceed p0, so a p0 of 1 is not valid.
    let (largest, smallest) = (largest.min(1.0 - 1e-9), SMALLEST_P0.min(largest / 10.0));
    let p0 = |at: usize| largest * (smallest / largest).powf(at as f64 / (GRID_SIZE - 1) as f64);
    let grid: Vec<f64> = (0..GRID_SIZE).map(p0).collect();

    monitor.begin("cross-validating", plan.repeats.iter().map(|it| it.n_folds()).sum());
    let mut curves = Vec::new();
    let mut last_change = 0;
    for (number, repeat) in plan.repeats.iter().enumerate() {
        let models = (0..repeat.n_folds()).into_par_iter().with_max_len(1).map(|index| {
            monitor.check()?;
            let seed = random::stream(options.seed, &[number as u64, index as u64]).next_u64();
            let models =
                fit_fold(&problem, &plan.fold(repeat, index, &problem), &grid, seed, monitor)?;
            monitor.advance(1).map(|()| models)
        });
        let models: Vec<FoldModels> = models.collect::<Result<_>>()?;
        let changes =
            |&at: &usize| at == 0 || models.iter().any(|it| it.model_at[at] != it.model_at[at - 1]);
        let changes: Vec<usize> = (0..GRID_SIZE).filter(changes).collect();
        last_change = last_change.max(changes[changes.len() - 1]);
        let scores = score_repeat(&problem, models, &changes, monitor)?;
        let score = |at: usize| scores[changes.partition_point(|&change| change <= at) - 1];
        curves.push((0..GRID_SIZE).map(score).collect::<Vec<Score>>());
    }
    if curves.iter().any(|curve| curve[0].error.is_nan()) {
        return Err(Error::data("the target is constant in the rows that cv tests"));
    }

    let point = |at: usize| CvPoint {
        p0: grid[at],
        n_rules: Estimate::of(curves.iter().map(|curve| curve[at].n_rules)),
        stability: Estimate::of(curves.iter().map(|curve| curve[at].stability)),
        error: Estimate::of(curves.iter().map(|curve| curve[at].error)),
    };
    let first = (0..=last_change).find(|&at| point(at).n_rules.mean >= FEWEST_RULES);
    let shown = first.unwrap_or(last_change)..=last_change;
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
    let p0_stab = quantile::linear(&quantile::sorted_present(&chosen), 0.5);

    let p0 = if problem.outcome.is_regression() { p0_stab } else { p0_pred };
    let best = problem.fit(Size::Frequency(p0), monitor)?;
    Ok(CrossValidation { points, p0_pred, p0_stab, best, n_repeats: curves.len() })
}

fn fit_fold(
    problem: &Problem<'_, '_>,
    fold: &Fold,
    grid: &[f64],
    seed: u64,
    monitor: &Monitor,
) -> Result<FoldModels> {
    let options = problem.options;
    let table = problem.dataset.features.select(&problem.usable).take_rows(&fold.train);
    let outcome = problem.outcome.take(&fold.train);
    let columns = table.columns().par_iter().zip(&problem.usable).map(|(column, &index)| {
        monitor.check()?;
        let numbers = if column.categories().is_none() { column.to_vec() } else { Vec::new() };
        let numeric = DenseValues::Numeric(&numbers, NumberRange::of(&numbers));
        let values = column.categories().map_or(numeric, DenseValues::Categorical);
        Binned::new(index, column, values, &outcome, options).map(Binned::without_rounding)
    });
    let mut columns: Vec<Binned> = columns.collect::<Result<_>>()?;
    columns.retain(Binned::can_split);
    let paths = Forest::new(&columns, &outcome, options, seed, monitor)?.grow(monitor, 0)?;
    let selected = select(&paths, &columns, grid[grid.len() - 1], options.max_rules, monitor)?;

    let size = |&p0: &f64| selected.partition_point(|path| path.frequency > p0);
    let mut sizes: Vec<usize> = grid.iter().map(size).collect();
    sizes.dedup();
    let model_at = grid.iter().map(|p0| sizes.partition_point(|&fewer| fewer < size(p0))).collect();
    let (membership, fitted) = problem.weigh(&selected, &fold.train, &sizes, seed, monitor)?;
    let tested = Patterns::new(&membership, &fold.test, &problem.outcome, monitor)?;
    let is_log_odds = !outcome.is_regression() && options.aggregation == Aggregation::Weighted;
    let predictions = fitted.combinations.iter().map(|combination| {
        monitor.check().map(|()| predict(&tested, &fitted.outputs, combination, is_log_odds))
    });
    let weighted =
        |it: &Combination| (0..it.weights.len()).filter(|&rule| it.weights[rule] > 0.0).collect();
    Ok(FoldModels {
        identities: selected.into_iter().map(|path| path.identity).collect(),
        model_at,
        weighted: fitted.combinations.iter().map(weighted).collect(),
        predictions: predictions.collect::<Result<_>>()?,
        tested: tested.totals,
    })
}

fn predict(
    patterns: &Patterns<'_>,
    outputs: &[Outputs],
    combination: &Combination,
    is_log_odds: bool,
) -> Vec<f64> {
    let mut predictions = combination.intercept.repeat(patterns.totals.len());
    for (pattern, scores) in predictions.chunks_exact_mut(patterns.width).enumerate() {
        for (at, (rule, weight)) in outputs.iter().zip(&combination.weights).enumerate() {
            let output = if patterns.holds(pattern, at) { &rule.then } else { &rule.otherwise };
            scores.iter_mut().zip(output).for_each(|(score, output)| *score += weight * output);
        }
        if is_log_odds {
            _ = to_probabilities(scores);
        }
    }
    predictions
}

/// Scores a repeat's models at the grid's positions `points`.
fn score_repeat(
    problem: &Problem<'_, '_>,
    mut folds: Vec<FoldModels>,
    points: &[usize],
    monitor: &Monitor,
) -> Result<Vec<Score>> {
    // Renumber the rules, so that the same rule has the same number in every fold.
    let mut numbers = BTreeMap::new();
    for FoldModels { identities, weighted, .. } in &mut folds {
        let number = |identity: Identity| {
            let next = numbers.len();
            *numbers.entry(identity).or_insert(next)
        };
        let own: Vec<usize> = identities.drain(..).map(number).collect();
        for rules in weighted {
            rules.iter_mut().for_each(|rule| *rule = own[*rule]);
            rules.sort_unstable();
        }
    }
    let score = |&at: &usize| {
        monitor.check()?;
        let sets: Vec<&[usize]> =
            folds.iter().map(|it| &it.weighted[it.model_at[at]][..]).collect();
        let predicted =
            folds.iter().map(|it| (&it.tested[..], &it.predictions[it.model_at[at]][..]));
        let predicted: Vec<_> = predicted.collect();
        Ok(Score {
            n_rules: sets.iter().map(|set| set.len()).sum::<usize>() as f64 / sets.len() as f64,
            stability: scores::stability(&sets),
            error: match problem.outcome.is_regression() {
                true => scores::unexplained_variance(&predicted),
                false => scores::one_less_auc(&predicted, problem.outcome.width()),
            },
        })
    };
    points.par_iter().map(score).collect()
}

impl Estimate {
    fn of(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let count = values.len() as f64;
        let mean = values.clone().sum::<f64>() / count;
        let squares: f64 = values.map(|value| (value - mean).powi(2)).sum();
        Self { mean, se: (squares / (count - 1.0) / count).sqrt() }
    }
}
