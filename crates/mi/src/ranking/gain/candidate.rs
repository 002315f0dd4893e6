//! A column or a pair that could enter the model, and the evidence for each of its shapes.

use std::sync::Arc;

use tabsight_additive::Family;
use tabsight_base::chance::SIGNIFICANCE;
use tabsight_base::tails::chi_square_tail;

use super::basis::{Basis, add_scaled, dot};
use super::overlap::Overlap;
use super::problem::{Fit, Problem};
use crate::packed::{Key, LevelSums};

/// A more flexible shape must gain this much more, in units of χ².
const SHAPE_MARGIN: f64 = 2.0;
/// Where a level has over this many times its expected events, χ² overstates the likelihood, so
/// from there on a level's term grows linearly (as Huber's loss does).
const OUTLYING: f64 = 3.0;
/// A candidate that failed its test is tried again once its statistic has grown by this factor.
const RETRY: f64 = 1.25;

#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub basis: Arc<Basis>,
    pub overlap: Overlap,
    /// Whether it is still scored at each step.
    pub is_active: bool,
    /// Whether its evidence is that against an earlier model.
    pub is_stale: bool,
    /// Which of its shapes is in the model.
    pub shape: Option<usize>,
    /// The number of tries that its p-value allows for.
    pub n_tries: f64,
    pub gradients: LevelSums,
    /// For the shape that gains most,
    pub best: Evidence,
    /// and for the one that is furthest from chance.
    pub surest: Evidence,
    /// If that evidence is from a refit with it: how the refit changed the scores.
    pub trial: Vec<(Key, Vec<f64>)>,
    /// The statistic and the p-value of its last test on the rows, if it failed.
    pub failure: Option<(f64, f64)>,
}

/// What one shape would add to the model.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Evidence {
    pub shape: usize,
    /// The score statistic: χ² with `freedom` degrees of freedom if there is nothing to add.
    pub statistic: f64,
    pub freedom: f64,
    /// The log-likelihood that it promises.
    pub gain: f64,
    /// By the χ² tail, allowing for the other shapes but not for other candidates.
    pub p_value: f64,
    /// The ridge that suits the spread of the levels' effects.
    pub level_ridge: f64,
}

/// What a step's candidates are scored against.
pub(super) struct Step<'a> {
    pub problem: &'a Problem<'a>,
    pub fit: &'a Fit,
    /// For each output, the coefficients with which the span would fit the gradients that remain.
    pub leftovers: Vec<Vec<f64>>,
    /// The share of the rows' degrees of freedom that the model leaves.
    pub spare: f64,
}

impl Candidate {
    pub fn new(basis: Arc<Basis>, n_tries: f64) -> Self {
        let (overlap, gradients, best) = Default::default();
        let (shape, failure) = (None, None);
        Self {
            basis,
            overlap,
            is_active: true,
            is_stale: true,
            trial: Vec::new(),
            shape,
            n_tries,
            gradients,
            best,
            surest: best,
            failure,
        }
    }

    /// Its column, or the first of a pair.
    pub fn column(&self) -> usize {
        self.columns()[0]
    }

    pub fn columns(&self) -> [usize; 2] {
        columns_of(&self.basis.key)
    }

    /// By the χ² tail, or by a failed test that still stands. It may be above 1.
    pub fn adjusted_p_value(&self) -> f64 {
        let failure = self.failure.filter(|&(then, _)| self.surest.statistic < RETRY * then);
        (self.surest.p_value * self.n_tries).max(failure.map_or(0.0, |(_, p_value)| p_value))
    }

    pub fn is_promising(&self) -> bool {
        self.adjusted_p_value() <= SIGNIFICANCE
    }

    /// The gradient of each function of its best shape, for the output in which that is largest.
    pub fn slopes(&self, width: usize) -> Vec<f64> {
        let n_used = self.basis.shapes[self.best.shape].n_functions;
        let of_output = |output: usize| {
            let (by_level, used) = (self.gradients.at(output), self.basis.functions().take(n_used));
            Vec::from_iter(used.map(|function| dot(function, &by_level)))
        };
        let largest = (0..width).map(of_output).max_by(|a, b| dot(a, a).total_cmp(&dot(b, b)));
        let mut slopes = largest.unwrap_or_default();
        slopes.resize(self.basis.n_functions(), 0.0);
        slopes
    }

    /// The gradient of each function for one output, were the picks refitted around it.
    pub fn efficient_scores(&self, step: &Step<'_>, by_level: &[f64], output: usize) -> Vec<f64> {
        let mut scores: Vec<f64> = self.basis.functions().map(|it| dot(it, by_level)).collect();
        self.overlap.subtract(&step.leftovers[output], &mut scores);
        scores
    }

    /// For one output, each shape's sum of squared and decorrelated gradients.
    pub fn squares(&self, step: &Step<'_>, output: usize) -> [f64; 4] {
        let (basis, mut by_level) = (&self.basis, self.gradients.at(output));
        let total: f64 = by_level.iter().sum();
        add_scaled(&mut by_level, -total, &basis.shares);
        let limit = match step.problem.family {
            Family::Gaussian => f64::INFINITY,
            _ => OUTLYING * step.fit.curvatures[output],
        };
        let mut all_levels = 0.0;
        for (sum, &share) in by_level.iter().zip(&basis.shares).filter(|it| *it.1 > 0.0) {
            let mean = sum.abs() / share;
            all_levels +=
                share * if mean > limit { limit * (2.0 * mean - limit) } else { mean * mean };
        }
        let plain: Vec<f64> = basis.functions().map(|function| dot(function, &by_level)).collect();
        let mut scores = plain.clone();
        self.overlap.subtract(&step.leftovers[output], &mut scores);
        self.overlap.factor.as_ref().map(|factor| factor.whiten(&mut scores));
        let mut squares = [0.0; 4];
        for (squares, shape) in squares.iter_mut().zip(&basis.shapes) {
            let (plain, scores) = (&plain[..shape.n_functions], &scores[..shape.n_functions]);
            let unprojected = dot(plain, plain);
            *squares = dot(scores, scores);
            if unprojected > all_levels {
                *squares *= all_levels / unprojected;
            } else if shape.has_levels {
                *squares += all_levels - unprojected;
            }
        }
        squares
    }

    /// The degrees of freedom that a shape has, for each output, beyond what is in the model.
    pub fn freedom(&self, shape: usize) -> usize {
        let first = self.shape.map_or(0, |own| self.basis.shapes[own].n_functions);
        let (shape, factor) = (self.basis.shapes[shape], self.overlap.factor.as_ref());
        let is_free = |&function: &usize| !factor.is_some_and(|it| it.is_skipped(function));
        let n_spare = if shape.has_levels { self.basis.n_spare_levels() } else { 0 };
        (first..shape.n_functions).filter(is_free).count() + n_spare
    }

    /// Weighs the shapes that it could take, from its `gradients`.
    pub fn weigh(&mut self, step: &Step<'_>) {
        let (problem, fit) = (step.problem, step.fit);
        let (mut statistics, mut gains) = ([0.0; 4], [0.0; 4]);
        for (output, &weight) in problem.output_weights.iter().enumerate() {
            if weight > 0.0 && fit.squares[output] > 0.0 && fit.curvatures[output] > 0.0 {
                let squares = self.squares(step, output);
                add_scaled(&mut statistics, step.spare * weight / fit.squares[output], &squares);
                add_scaled(&mut gains, weight / fit.curvatures[output] / 2.0, &squares);
            }
        }
        self.is_stale = false;
        self.trial.clear();
        let first = self.shape.map_or(0, |own| own + 1);
        // A curve of a + b would pick up no more than the blur of a's and b's bins.
        let is_determined = self.shape.is_none() && self.overlap.is_determined;
        let end = if is_determined { 1 } else { self.basis.shapes.len() };
        self.best =
            Evidence { shape: first, p_value: 1.0, level_ridge: 1e9, ..Evidence::default() };
        self.surest = Evidence { p_value: f64::INFINITY, ..self.best };
        for shape in first..end {
            let freedom = self.freedom(shape) as f64 * problem.n_free_outputs();
            let (statistic, prior) = (statistics[shape], self.basis.shapes[shape].prior);
            if freedom == 0.0 || statistic <= 0.0 {
                continue;
            }
            let tail = if statistic > freedom { chi_square_tail(statistic, freedom) } else { 1.0 };
            let excess = (statistic - freedom).max(freedom / 20.0);
            let evidence = Evidence {
                shape,
                statistic,
                freedom,
                gain: gains[shape] * lasting_share(statistic, freedom),
                p_value: tail / prior,
                level_ridge: fit.curvatures.iter().sum::<f64>() / excess,
            };
            let margin = SHAPE_MARGIN * gains[shape] / statistic;
            if self.best.freedom == 0.0 || evidence.gain > self.best.gain + margin {
                self.best = evidence;
            }
            if evidence.p_value < self.surest.p_value {
                self.surest = evidence;
            }
        }
        if !problem.correction && self.best.freedom > 0.0 {
            self.best.gain = gains[self.best.shape];
        }
    }
}

pub(super) fn columns_of(key: &Key) -> [usize; 2] {
    match key {
        Key::Column(column) => [*column; 2],
        Key::Grid([first, second]) => [first.column, second.column],
        Key::Time => [usize::MAX; 2],
    }
}

/// The share of a gain that would hold on new rows, if the effects were shrunk as far as is best
/// (James and Stein, 1961). Chance gives a `statistic` equal to its `freedom`, on average.
pub(super) fn lasting_share(statistic: f64, freedom: f64) -> f64 {
    if statistic > freedom { (1.0 - freedom / statistic).powi(2) } else { 0.0 }
}

/// The part of a fit's `rise` in the log-likelihood that would hold on new rows.
///
/// Effects that `are_shrunk` already have given up some of the rise of a plain fit.
pub(super) fn lasting_gain(rise: f64, freedom: f64, dispersion: f64, are_shrunk: bool) -> f64 {
    let seen = 2.0 * rise.max(0.0) / dispersion;
    let statistic = if are_shrunk { seen / 2.0 + (seen / 2.0).hypot(freedom) } else { seen };
    (statistic * dispersion / 2.0 * lasting_share(statistic, freedom)).min(rise.max(0.0))
}
