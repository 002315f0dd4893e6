//! Classification weights: a logistic or softmax model with a non-negative weight per rule, by
//! Newton's method.

use faer::Mat;
use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use super::{Combination, Outputs};
use tabsight_additive::NonNegative;
use tabsight_additive::to_probabilities;
use tabsight_rules::patterns::Patterns;

/// The penalty on half the square of each rule's jump in the scores, against a log-likelihood in
/// which a row has weight 1 on average.
const PENALTY: f64 = 1.0;
/// Per unit of weight, what ties the intercepts to the class shares. It only settles the shift
/// that softmax ignores, and classes without rows.
const INTERCEPT_PENALTY: f64 = 1e-10;
const SMALLEST_SHARE: f64 = 1e-12;
/// The fall in the loss, per unit of weight, below which a step is the last.
const TOLERANCE: f64 = 1e-8;
const MOST_EVALUATIONS: usize = 200;
/// The patterns are summed in this many parts at most, whatever the number of threads.
const MOST_PARTS: usize = 16;
const LEAST_PART_PATTERNS: usize = 256;

/// The variables are an intercept per output, then each rule's jump: its weight times `lengths`.
struct Problem {
    width: usize,
    prior: Vec<f64>,
    /// Whether a rule's rarer side is its inside. Only that side adds to the scores here, which
    /// keeps the Hessian's terms few.
    rare_inside: Vec<bool>,
    /// Per rule, the unit vector in which its rarer side moves the scores.
    directions: Vec<f64>,
    lengths: Vec<f64>,
}

/// The penalised loss and its derivatives at one point.
struct Local {
    loss: f64,
    gradient: Vec<f64>,
    hessian: Mat<f64>,
}

pub(super) fn fit(
    patterns: &Patterns<'_>,
    mean: &[f64],
    outputs: &[Outputs],
    sizes: &[usize],
    monitor: &Monitor,
) -> Result<Vec<Combination>> {
    let problem = Problem::new(mean, outputs);
    let width = problem.width;
    let mut solver = NonNegative::new(width + outputs.len(), width);
    let mut point = problem.prior.clone();
    let mut combinations = Vec::with_capacity(sizes.len());
    for &size in sizes {
        point.resize(width + size, 0.0);
        problem.minimise(&patterns.first(size, monitor)?, &mut point, &mut solver, monitor)?;
        let weights =
            point[width..].iter().zip(&problem.lengths).map(|(jump, length)| jump / length);
        let weights: Vec<f64> = weights.collect();
        let mut intercept = point[..width].to_vec();
        for ((rule, weight), &rare_inside) in outputs.iter().zip(&weights).zip(&problem.rare_inside)
        {
            let usual = if rare_inside { &rule.otherwise } else { &rule.then };
            intercept.iter_mut().zip(usual).for_each(|(value, output)| *value -= weight * output);
        }
        combinations.push(Combination { intercept, weights, penalty: Some(PENALTY) });
    }
    Ok(combinations)
}

impl Problem {
    fn new(mean: &[f64], outputs: &[Outputs]) -> Self {
        let width = mean.len();
        let log = |share: f64| share.max(SMALLEST_SHARE).ln();
        let prior = match *mean {
            [share] => vec![log(share) - log(1.0 - share)],
            _ => mean.iter().copied().map(log).collect(),
        };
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
        Self { width, prior, rare_inside, directions, lengths }
    }

    fn minimise(
        &self,
        patterns: &Patterns<'_>,
        point: &mut Vec<f64>,
        solver: &mut NonNegative,
        monitor: &Monitor,
    ) -> Result<()> {
        let weight: f64 = patterns.totals.iter().map(|totals| totals.weight).sum();
        let mut here = self.evaluate(patterns, point, weight, monitor)?;
        let mut step = 1.0;
        for _ in 0..MOST_EVALUATIONS {
            let linear = (0..point.len())
                .map(|at| dot(here.hessian.col_as_slice(at), point) - here.gradient[at]);
            let linear: Vec<f64> = linear.collect();
            let Some(goal) = solver.solve(here.hessian.as_ref(), 0.0, &linear) else { break };
            let fall = dot(&here.gradient, point) - dot(&here.gradient, goal);
            if fall < TOLERANCE * weight {
                point.copy_from_slice(goal);
                break;
            }
            let trial = point.iter().zip(goal).map(|(from, to)| (1.0 - step) * from + step * to);
            let trial: Vec<f64> = trial.collect();
            let there = self.evaluate(patterns, &trial, weight, monitor)?;
            if there.loss <= here.loss - 1e-4 * step * fall {
                (*point, here, step) = (trial, there, 1.0);
            } else {
                step /= 2.0;
            }
        }
        Ok(())
    }

    fn evaluate(
        &self,
        patterns: &Patterns<'_>,
        point: &[f64],
        weight: f64,
        monitor: &Monitor,
    ) -> Result<Local> {
        let n_patterns = patterns.totals.len();
        let n_parts = (n_patterns / LEAST_PART_PATTERNS).clamp(1, MOST_PARTS);
        let part = |part: usize| {
            let own = part * n_patterns / n_parts..(part + 1) * n_patterns / n_parts;
            dispatch!(tabsight_base::simd::level(), simd => self.likelihood(simd, patterns, own, point, monitor))
        };
        let mut parts: Vec<Local> =
            (0..n_parts).into_par_iter().map(part).collect::<Result<_>>()?;
        let mut sum = parts.swap_remove(0);
        for part in parts {
            sum.loss += part.loss;
            sum.gradient.iter_mut().zip(part.gradient).for_each(|(sum, part)| *sum += part);
            sum.hessian += part.hessian;
        }
        for (at, value) in point.iter().enumerate() {
            let (penalty, distance) = match self.prior.get(at) {
                Some(prior) => (INTERCEPT_PENALTY * weight, value - prior),
                None => (PENALTY, *value),
            };
            sum.loss += penalty * distance * distance / 2.0;
            sum.gradient[at] += penalty * distance;
            sum.hessian[(at, at)] += penalty;
            (0..at).for_each(|above| sum.hessian[(at, above)] = sum.hessian[(above, at)]);
        }
        Ok(sum)
    }

    /// The negative log-likelihood of some patterns, with the upper half of its Hessian.
    #[simd]
    fn likelihood<S: Simd>(
        &self,
        _: S,
        patterns: &Patterns<'_>,
        own: std::ops::Range<usize>,
        point: &[f64],
        monitor: &Monitor,
    ) -> Result<Local> {
        let (width, size) = (self.width, point.len());
        let mut sum =
            Local { loss: 0.0, gradient: vec![0.0; size], hessian: Mat::zeros(size, size) };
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
            shares.copy_from_slice(&point[..width]);
            for &rule in &active {
                let jump = point[width + rule];
                shares
                    .iter_mut()
                    .zip(direction(rule))
                    .for_each(|(score, along)| *score += jump * along);
            }
            sum.loss -= dot(&totals.sums, &shares);
            sum.loss += totals.weight * to_probabilities(&mut shares)();

            for (output, &share) in shares.iter().enumerate() {
                let expected = totals.weight * share;
                sum.gradient[output] += expected - totals.sums[output];
                let column = &mut sum.hessian.col_as_slice_mut(output)[..=output];
                column.iter_mut().zip(&shares).for_each(|(cell, other)| *cell -= expected * other);
                column[output] += expected;
            }
            for (at, &rule) in active.iter().enumerate() {
                let along = direction(rule);
                let mean = dot(&shares, along);
                sum.gradient[width + rule] += totals.weight * mean - dot(&totals.sums, along);
                let column = sum.hessian.col_as_slice_mut(width + rule);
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
