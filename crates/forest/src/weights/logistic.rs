//! Classification weights: a logistic or softmax model with a non-negative weight per rule, by
//! Newton's method.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_additive::{Expansion, Family, Newton};
use tabsight_base::{Monitor, Result};
use tabsight_rules::patterns::Patterns;

use super::{Combination, Outputs};

/// The penalty on half the square of each rule's jump in the scores, against a log-likelihood in
/// which a row has weight 1 on average.
const PENALTY: f64 = 1.0;
/// Per unit of weight, what ties the intercepts to the class shares. It only settles the shift
/// that softmax ignores, and classes without rows.
const INTERCEPT_PENALTY: f64 = 1e-10;
const SMALLEST_SHARE: f64 = 1e-12;
/// The rise in the log-likelihood, per unit of weight, below which a step is the last.
const TOLERANCE: f64 = 1e-8;
/// The patterns are summed in this many parts at most, whatever the number of threads.
const MOST_PARTS: usize = 16;
const LEAST_PART_PATTERNS: usize = 256;

/// The variables are each output's shift from its `prior`, then each rule's jump: its weight times
/// `lengths`.
struct Likelihood {
    family: Family,
    width: usize,
    prior: Vec<f64>,
    /// Whether a rule's rarer side is its inside. Only that side adds to the scores here, which
    /// keeps the Hessian's terms few.
    rare_inside: Vec<bool>,
    /// Per rule, the unit vector in which its rarer side moves the scores.
    directions: Vec<f64>,
    lengths: Vec<f64>,
}

pub(super) fn fit(
    patterns: &Patterns<'_>,
    mean: &[f64],
    outputs: &[Outputs],
    sizes: &[usize],
    monitor: &Monitor,
) -> Result<Vec<Combination>> {
    let likelihood = Likelihood::new(mean, outputs);
    let (width, weight) = (likelihood.width, patterns.overall().weight);
    let mut point = Vec::new();
    let mut combinations = Vec::with_capacity(sizes.len());
    for &size in sizes {
        point.resize(width + size, 0.0);
        let newton = Newton {
            ridge: [vec![INTERCEPT_PENALTY * weight; width], vec![PENALTY; size]].concat(),
            is_bounded: (0..width + size).map(|at| at >= width).collect(),
            tolerance: TOLERANCE * weight,
        };
        let patterns = patterns.first(size, monitor)?;
        newton.maximize(&mut point, |point| likelihood.expand(&patterns, point, monitor))?;
        let weights =
            point[width..].iter().zip(&likelihood.lengths).map(|(jump, length)| jump / length);
        let weights: Vec<f64> = weights.collect();
        let mut intercept = likelihood.intercept(&point);
        for ((rule, weight), &rare_inside) in
            outputs.iter().zip(&weights).zip(&likelihood.rare_inside)
        {
            let usual = if rare_inside { &rule.otherwise } else { &rule.then };
            intercept.iter_mut().zip(usual).for_each(|(value, output)| *value -= weight * output);
        }
        combinations.push(Combination { intercept, weights, penalty: Some(PENALTY) });
    }
    Ok(combinations)
}

impl Likelihood {
    fn new(mean: &[f64], outputs: &[Outputs]) -> Self {
        let width = mean.len();
        let family = if width == 1 { Family::Logistic } else { Family::Softmax };
        let link = |share: &f64| family.link(share.clamp(SMALLEST_SHARE, 1.0 - SMALLEST_SHARE));
        let prior = mean.iter().map(link).collect();
        let (mut rare_inside, mut directions, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for rule in outputs {
            let is_rare = rule.support.0 <= rule.support.1;
            let length = (0..width).map(|output| rule.jump(output).powi(2)).sum::<f64>().sqrt();
            // A rule whose sides differ only by rounding would get an enormous weight.
            let length = if length > SMALLEST_SHARE { length } else { f64::INFINITY };
            let scale = if is_rare { length } else { -length };
            directions.extend((0..width).map(|output| rule.jump(output) / scale));
            rare_inside.push(is_rare);
            lengths.push(length);
        }
        Self { family, width, prior, rare_inside, directions, lengths }
    }

    fn expand(
        &self,
        patterns: &Patterns<'_>,
        point: &[f64],
        monitor: &Monitor,
    ) -> Result<Expansion> {
        let n_patterns = patterns.totals.len();
        let n_parts = (n_patterns / LEAST_PART_PATTERNS).clamp(1, MOST_PARTS);
        let part = |part: usize| {
            let own = part * n_patterns / n_parts..(part + 1) * n_patterns / n_parts;
            dispatch!(tabsight_base::simd::level(), simd => self.expand_part(simd, patterns, own, point, monitor))
        };
        let mut parts: Vec<Expansion> =
            (0..n_parts).into_par_iter().map(part).collect::<Result<_>>()?;
        let mut sum = parts.swap_remove(0);
        parts.iter().for_each(|part| sum.add(part));
        Ok(sum)
    }

    /// The scores of a row on the commoner side of every rule.
    fn intercept(&self, point: &[f64]) -> Vec<f64> {
        self.prior.iter().zip(point).map(|(prior, shift)| prior + shift).collect()
    }

    /// The log-likelihood of some patterns, with the upper half of its information.
    #[simd]
    fn expand_part<S: Simd>(
        &self,
        _: S,
        patterns: &Patterns<'_>,
        own: std::ops::Range<usize>,
        point: &[f64],
        monitor: &Monitor,
    ) -> Result<Expansion> {
        let (width, size) = (self.width, point.len());
        let (mut sum, intercept) = (Expansion::zero(size), self.intercept(point));
        let direction = |rule: usize| &self.directions[rule * width..][..width];
        let (mut shares, mut curved) = (vec![0.0; width], vec![0.0; width]);
        let mut active = Vec::with_capacity(patterns.n_rules);
        for pattern in own {
            monitor.check()?;
            let totals = &patterns.totals[pattern];
            active.clear();
            active.extend(
                (0..patterns.n_rules)
                    .filter(|&rule| patterns.holds(pattern, rule) == self.rare_inside[rule]),
            );
            shares.copy_from_slice(&intercept);
            for &rule in &active {
                let jump = point[width + rule];
                shares
                    .iter_mut()
                    .zip(direction(rule))
                    .for_each(|(score, along)| *score += jump * along);
            }
            sum.log_likelihood += dot(&totals.sums, &shares);
            sum.log_likelihood -= totals.weight * self.family.cumulant(&mut shares);

            for (output, &share) in shares.iter().enumerate() {
                let expected = totals.weight * share;
                sum.gradient[output] -= expected - totals.sums[output];
                let column = &mut sum.information.col_as_slice_mut(output)[..=output];
                column.iter_mut().zip(&shares).for_each(|(cell, other)| *cell -= expected * other);
                column[output] += expected;
            }
            for (at, &rule) in active.iter().enumerate() {
                let along = direction(rule);
                let mean = dot(&shares, along);
                sum.gradient[width + rule] -= totals.weight * mean - dot(&totals.sums, along);
                let column = sum.information.col_as_slice_mut(width + rule);
                for output in 0..width {
                    curved[output] = totals.weight * shares[output] * (along[output] - mean);
                    column[output] += curved[output];
                }
                for &other in &active[..=at] {
                    column[width + other] += dot(&curved, direction(other));
                }
            }
        }
        Ok(sum)
    }
}

/// Eight running sums, which every instruction set adds in the same order.
#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    if let ([a], [b]) = (a, b) {
        return a * b;
    }
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    if a_blocks.is_empty() {
        return rest;
    }
    let mut sums = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    let halves: [f64; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    (halves[0] + halves[2]) + (halves[1] + halves[3]) + rest
}
