//! Regression weights: non-negative ridge, with the penalty chosen by cross-validation.
//!
//! One matrix of moments per fold serves every penalty and every number of rules.

use faer::Mat;
use rayon::prelude::*;
use tabsight_base::folds::Partition;
use tabsight_base::{Groups, Monitor, Result, random};

use super::{Combination, Outputs};
use tabsight_additive::NonNegative;
use tabsight_rules::membership::Membership;
use tabsight_rules::outcome::Outcome;
use tabsight_rules::patterns::Patterns;

const N_FOLDS: usize = 10;
/// The penalties tried, as multiples of the target's variance.
const PENALTIES: [f64; 16] =
    [10.0, 3.0, 1.0, 0.6, 0.4, 0.25, 0.15, 0.1, 0.06, 0.04, 0.025, 0.015, 0.01, 3e-3, 1e-3, 1e-4];

/// Weighted sums of products among the rules' indicators, then the target, then the constant 1.
struct Moments(Mat<f64>);

/// A quadratic in the weights: the mean products of the rules' outputs, and with the target.
struct Quadratic {
    matrix: Mat<f64>,
    linear: Vec<f64>,
    variance: f64,
}

/// The `rows` of each fold that chooses the penalty.
pub(super) fn folds(rows: &[usize], groups: Option<&Groups>, seed: u64) -> Result<Vec<Vec<usize>>> {
    let groups = groups.map(|groups| groups.take(rows));
    let n_folds = N_FOLDS.min(groups.as_ref().map_or(rows.len(), Groups::n_groups));
    if n_folds < 2 {
        return Ok(vec![rows.to_vec()]);
    }
    let rng = &mut random::stream(seed, &[u64::MAX]);
    let partition = Partition::new(rows.len(), n_folds, None, groups.as_ref(), rng)?;
    let mut folds = vec![Vec::new(); n_folds];
    for (&row, &fold) in rows.iter().zip(partition.codes()) {
        folds[fold as usize].push(row);
    }
    Ok(folds)
}

pub(super) fn fit(
    membership: &Membership,
    folds: &[Vec<usize>],
    outcome: &Outcome,
    outputs: &[Outputs],
    sizes: &[usize],
    monitor: &Monitor,
) -> Result<Vec<Combination>> {
    let (n_rules, n_folds) = (outputs.len(), folds.len());
    let moments = |rows: &Vec<usize>| {
        Moments::new(&Patterns::new(membership, rows, outcome, monitor)?, monitor)
    };
    let folds: Vec<Moments> = folds.par_iter().map(moments).collect::<Result<_>>()?;
    let sum_without = |left_out: Option<usize>| {
        let kept = (0..n_folds).filter(|&fold| Some(fold) != left_out);
        Moments(kept.fold(Mat::zeros(n_rules + 2, n_rules + 2), |sum, fold| sum + &folds[fold].0))
    };
    let all = sum_without(None);
    let means = all.means();
    let whole = all.about(&means, outputs);

    // For each size and penalty, the held-out squared error less a constant.
    let held_out = |fold: usize| {
        let training = sum_without(Some(fold));
        let means = training.means();
        let (training, test) =
            (training.about(&means, outputs), folds[fold].about(&means, outputs));
        let mut solvers: Vec<NonNegative> =
            PENALTIES.iter().map(|_| NonNegative::new(n_rules, 0)).collect();
        let mut errors = Vec::with_capacity(sizes.len() * PENALTIES.len());
        for &size in sizes {
            for (solver, penalty) in solvers.iter_mut().zip(PENALTIES) {
                monitor.check()?;
                let ridge = penalty * whole.variance;
                let weights =
                    solver.solve(training.matrix.as_ref(), ridge, &training.linear[..size]);
                errors.push(folds[fold].weight() * test.at(weights.unwrap_or_default()));
            }
        }
        Ok(errors)
    };
    let errors: Vec<Vec<f64>> =
        (0..n_folds).into_par_iter().map(held_out).collect::<Result<_>>()?;

    let mut solver = NonNegative::new(n_rules, 0);
    let combination = |(at, &size): (usize, &usize)| {
        let error = |tried: usize| {
            errors.iter().map(|fold| fold[at * PENALTIES.len() + tried]).sum::<f64>()
        };
        let best = (0..PENALTIES.len()).min_by(|&a, &b| error(a).total_cmp(&error(b)));
        let penalty = PENALTIES[best.unwrap_or(0)];
        let weights =
            solver.solve(whole.matrix.as_ref(), penalty * whole.variance, &whole.linear[..size]);
        let weights = weights.map_or_else(|| vec![0.0; size], <[f64]>::to_vec);
        let explained = outputs.iter().zip(&means).zip(&weights);
        let explained = explained
            .map(|((rule, share), weight)| weight * (rule.otherwise[0] + share * rule.jump(0)));
        let intercept = vec![means[n_rules] - explained.sum::<f64>()];
        Combination { intercept, weights, penalty: Some(penalty) }
    };
    Ok(sizes.iter().enumerate().map(combination).collect())
}

impl Moments {
    fn new(patterns: &Patterns<'_>, monitor: &Monitor) -> Result<Self> {
        let (target, one) = (patterns.n_rules, patterns.n_rules + 1);
        let mut sums = Mat::zeros(one + 1, one + 1);
        let mut indicators = vec![1.0; one + 1];
        for (pattern, totals) in patterns.totals.iter().enumerate() {
            monitor.check()?;
            for (rule, indicator) in indicators[..target].iter_mut().enumerate() {
                *indicator = f64::from(u8::from(patterns.holds(pattern, rule)));
            }
            indicators[target] = 0.0;
            for column in (0..=one).filter(|&column| indicators[column] == 1.0) {
                let column = sums.col_as_slice_mut(column);
                column.iter_mut().zip(&indicators).for_each(|(sum, z)| *sum += totals.weight * z);
                column[target] += totals.sums[0];
            }
            sums[(target, target)] += totals.squares;
        }
        (0..=one).for_each(|other| sums[(other, target)] = sums[(target, other)]);
        Ok(Self(sums))
    }

    fn weight(&self) -> f64 {
        let one = self.0.ncols() - 1;
        self.0[(one, one)].max(f64::MIN_POSITIVE)
    }

    fn means(&self) -> Vec<f64> {
        self.0.col_as_slice(self.0.ncols() - 1).iter().map(|sum| sum / self.weight()).collect()
    }

    /// The mean products of the outputs and the target, each less the mean that `centers` imply.
    fn about(&self, centers: &[f64], outputs: &[Outputs]) -> Quadratic {
        let (target, own) = (outputs.len(), self.means());
        let product = |a: usize, b: usize| {
            self.0[(a, b)] / self.weight() - own[a] * centers[b] - own[b] * centers[a]
                + centers[a] * centers[b]
        };
        let jump = |rule: usize| outputs[rule].jump(0);
        Quadratic {
            matrix: Mat::from_fn(target, target, |a, b| product(a, b) * jump(a) * jump(b)),
            linear: (0..target).map(|rule| product(rule, target) * jump(rule)).collect(),
            variance: product(target, target),
        }
    }
}

impl Quadratic {
    /// The mean squared error at `weights`, less that at zero.
    fn at(&self, weights: &[f64]) -> f64 {
        let term = |(rule, weight): (usize, &f64)| {
            let products = self.matrix.col_as_slice(rule).iter().zip(weights);
            weight * (products.map(|(a, b)| a * b).sum::<f64>() - 2.0 * self.linear[rule])
        };
        weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0).map(term).sum()
    }
}
