//! A family's log-likelihood and derivatives for many rows at once.
//!
//! The exponential and the logarithm are polynomials without calls or branches, so they vectorise
//! and are the same on every machine.

use std::f64::consts::LOG2_E;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::Family;

/// Rows whose log-likelihoods are held before they are summed.
const RUN: usize = 256;

/// Some consecutive rows of a [`Response`](crate::Response).
pub(crate) struct Batch<'a> {
    pub family: Family,
    pub outputs: &'a [u32],
    pub sums: &'a [f64],
    pub masses: &'a [f64],
}

impl Batch<'_> {
    pub fn evaluate(&self, level: Level, scores: &mut [f64], curvatures: &mut [f64]) -> f64 {
        match self.family {
            Family::Softmax => dispatch!(level, simd => softmax(simd, self, scores, curvatures)),
            _ => dispatch!(level, simd => one_output(simd, self, scores, curvatures)),
        }
    }
}

#[simd]
fn one_output<S: Simd>(_: S, batch: &Batch<'_>, scores: &mut [f64], curvatures: &mut [f64]) -> f64 {
    let mut totals = [0.0; RUN];
    let runs = scores.chunks_mut(RUN).zip(curvatures.chunks_mut(RUN));
    for ((scores, curvatures), start) in runs.zip((0..).step_by(RUN)) {
        let observed = batch.sums[start..].iter().zip(&batch.masses[start..]);
        let rows = scores.iter_mut().zip(curvatures).zip(&mut totals).zip(observed);
        match batch.family {
            Family::Gaussian => {
                for (((score, curvature), total), (sum, mass)) in rows {
                    *total += *score * (sum - mass * *score / 2.0);
                    (*score, *curvature) = (sum - mass * *score, *mass);
                }
            }
            Family::Poisson => {
                for (((score, curvature), total), (sum, mass)) in rows {
                    *curvature = mass * exp(*score);
                    *total += sum * *score - *curvature;
                    *score = sum - *curvature;
                }
            }
            Family::Logistic | Family::Softmax => {
                for (((score, curvature), total), (sum, mass)) in rows {
                    let odds = exp(-score.abs());
                    let larger = 1.0 / (1.0 + odds);
                    let (mean, top) =
                        if *score > 0.0 { (larger, *score) } else { (odds * larger, 0.0) };
                    *total += sum * *score - mass * (top + ln_one_plus(odds));
                    (*score, *curvature) = (sum - mass * mean, mass * odds * larger * larger);
                }
            }
        }
    }
    totals.iter().sum()
}

#[simd]
fn softmax<S: Simd>(_: S, batch: &Batch<'_>, scores: &mut [f64], curvatures: &mut [f64]) -> f64 {
    let width = scores.len() / batch.sums.len().max(1);
    let mut total = 0.0;
    for (row, scores) in scores.chunks_exact_mut(width.max(1)).enumerate() {
        let largest = scores.iter().fold(scores[0], |top, &it| if it > top { it } else { top });
        scores.iter_mut().for_each(|score| *score -= largest);
        total += batch.sums[row] * scores[batch.outputs[row] as usize];
    }
    scores.iter_mut().for_each(|score| *score = exp(*score));
    let rows = scores.chunks_exact_mut(width.max(1)).zip(curvatures.chunks_exact_mut(width.max(1)));
    for (row, (scores, curvatures)) in rows.enumerate() {
        let (denominator, mass) = (scores.iter().sum::<f64>(), batch.masses[row]);
        total -= mass * denominator.ln();
        let inverse = 1.0 / denominator;
        for (score, curvature) in scores.iter_mut().zip(curvatures) {
            let mean = *score * inverse;
            (*score, *curvature) = (-mass * mean, mass * mean * (1.0 - mean));
        }
        scores[batch.outputs[row] as usize] += batch.sums[row];
    }
    total
}

/// eˣ to 13 digits, for x within ±300; beyond that, the value at the limit.
#[inline(always)]
fn exp(x: f64) -> f64 {
    /// Adding this leaves the nearest whole number in the lowest bits.
    const WHOLE: f64 = (3_u64 << 51) as f64;
    let x = x.clamp(-300.0, 300.0);
    let rounded = x * LOG2_E + WHOLE;
    let rest = x - (rounded - WHOLE) * std::f64::consts::LN_2;
    let factorials =
        [3_628_800.0, 362_880.0, 40_320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    let mut sum = 0.0;
    for factorial in factorials {
        sum = sum * rest + 1.0 / factorial;
    }
    f64::from_bits(sum.to_bits().wrapping_add(rounded.to_bits() << 52))
}

/// ln(1 + x) for x from 0 to 1, as 2·atanh(x/(2 + x)).
#[inline(always)]
fn ln_one_plus(x: f64) -> f64 {
    let s = x / (2.0 + x);
    let mut sum = 0.0;
    for odd in [23.0, 21.0, 19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        sum = sum * (s * s) + 2.0 / odd;
    }
    s * sum
}

#[cfg(test)]
mod tests {
    use crate::Response;

    #[test]
    fn a_batch_agrees_with_one_row_at_a_time() {
        let wave = |step: f64| Vec::from_iter((0..600).map(|row| (f64::from(row) * step).sin()));
        let weights: Vec<f64> = wave(0.3).iter().map(|it| it + 1.5).collect();
        let classes = |count: u32| Vec::from_iter((0..600).map(|row| row % 7 % count));
        let responses = [
            Response::values(&wave(1.0), Some(&weights)),
            Response::classes(&classes(2), 2, Some(&weights)),
            Response::classes(&classes(5), 5, Some(&weights)),
            Response::counts(&weights, &weights, None),
        ];
        for response in responses {
            let width = response.width();
            let scores = Vec::from_iter((0..590 * width).map(|at| 9.0 * (at as f64).cos()));
            let (mut gradients, mut curvatures) = (scores.clone(), scores.clone());
            let found = response.evaluate(10, &mut gradients, &mut curvatures);
            let is_near = |a: f64, b: f64| (a - b).abs() < 1e-11 * (1.0 + b.abs());
            let mut expected = 0.0;
            for (at, scores) in scores.chunks(width).enumerate() {
                let (row, mut means) = (at + 10, scores.to_vec());
                expected += response.log_likelihood(row, &mut means);
                for (output, &mean) in means.iter().enumerate() {
                    let cell = at * width + output;
                    assert!(is_near(gradients[cell], response.gradient(row, output, mean)));
                    assert!(is_near(curvatures[cell], response.curvature(row, mean)));
                }
            }
            assert!(is_near(found, expected));
            assert!(found < response.saturated_log_likelihood());
        }
    }
}
