//! A family's log-likelihood and derivatives for many rows at once.
//!
//! The exponential and the logarithm are polynomials without calls or branches, so they vectorise
//! and are the same on every machine.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::{Level, dispatch, f64x4, prelude::*};
use fearless_simd_macros::simd;

use crate::Family;

/// Rows whose log-likelihoods are held before they are summed.
const RUN: usize = 128;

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
    let (mut totals, mut denominators, mut logarithms) = ([0.0; RUN], [1.0; RUN], 0.0);
    let runs = scores.chunks_mut(RUN).zip(curvatures.chunks_mut(RUN));
    for ((scores, curvatures), start) in runs.zip((0..).step_by(RUN)) {
        let masses = &batch.masses[start..][..scores.len()];
        let observed = batch.sums[start..].iter().zip(masses);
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
                let rows = rows.zip(&mut denominators);
                for ((((score, curvature), total), (sum, mass)), denominator) in rows {
                    let odds = exp(-score.abs());
                    *denominator = 1.0 + odds;
                    let larger = 1.0 / *denominator;
                    let (mean, top) =
                        if *score > 0.0 { (larger, *score) } else { (odds * larger, 0.0) };
                    *total += sum * *score - mass * top;
                    (*score, *curvature) = (sum - mass * mean, mass * odds * larger * larger);
                }
                logarithms += sum_of_logarithms(&denominators, masses);
            }
        }
    }
    totals.iter().sum::<f64>() - logarithms
}

#[simd]
fn softmax<S: Simd>(simd: S, batch: &Batch<'_>, scores: &mut [f64], curvatures: &mut [f64]) -> f64 {
    let width = (scores.len() / batch.sums.len().max(1)).max(1);
    let (mut total, mut denominators) = (0.0, [1.0; RUN]);
    let runs = scores.chunks_mut(RUN * width).zip(curvatures.chunks_mut(RUN * width));
    for ((scores, curvatures), start) in runs.zip((0..).step_by(RUN)) {
        for (row, scores) in (start..).zip(scores.chunks_exact_mut(width)) {
            let mut largest = f64x4::splat(simd, crate::ABSENT);
            for four in scores.as_chunks::<4>().0 {
                largest = largest.max(f64x4::from_slice(simd, four));
            }
            let largest = largest.reduce_max();
            total += batch.sums[row] * (scores[batch.outputs[row] as usize] - largest);
            for four in scores.as_chunks_mut::<4>().0 {
                (f64x4::from_slice(simd, four) - largest).store_slice(four);
            }
        }
        scores.iter_mut().for_each(|score| *score = exp(*score));
        let masses = &batch.masses[start..][..scores.len() / width];
        let rows = scores.chunks_exact_mut(width).zip(curvatures.chunks_exact_mut(width));
        for (at, (scores, curvatures)) in rows.enumerate() {
            let mut sum = f64x4::splat(simd, 0.0);
            for four in scores.as_chunks::<4>().0 {
                sum += f64x4::from_slice(simd, four);
            }
            let [a, b, c, d] = sum.into();
            denominators[at] = (a + b) + (c + d);
            let inverse = 1.0 / denominators[at];
            let fours = scores.as_chunks_mut::<4>().0.iter_mut();
            for (four, curvatures) in fours.zip(curvatures.as_chunks_mut::<4>().0) {
                let means = f64x4::from_slice(simd, four) * inverse;
                let gradients = means * -masses[at];
                gradients.store_slice(four);
                (gradients * (means - 1.0)).store_slice(curvatures);
            }
            scores[batch.outputs[start + at] as usize] += batch.sums[start + at];
        }
        total -= sum_of_logarithms(&denominators, masses);
    }
    total
}

/// Σ mass·ln(value), for `values` from 1 to the number of classes.
#[inline(always)]
fn sum_of_logarithms(values: &[f64; RUN], masses: &[f64]) -> f64 {
    let mut terms = [0.0; RUN];
    if masses.iter().fold(true, |all, &mass| all & ((mass == 0.0) | (mass == 1.0))) {
        // Without weights, a product saves all but a few logarithms.
        for ((term, value), mass) in terms.iter_mut().zip(values).zip(masses) {
            *term = mass * (value - 1.0);
        }
        let mut products = [1.0; 8];
        for eight in terms.as_chunks::<8>().0 {
            products.iter_mut().zip(eight).for_each(|(product, term)| *product *= 1.0 + term);
        }
        products.iter_mut().for_each(|product| *product = ln(*product));
        return products.iter().sum();
    }
    for ((term, &value), mass) in terms.iter_mut().zip(values).zip(masses) {
        *term = mass * ln(value);
    }
    terms.iter().sum()
}

/// eˣ to 13 digits, for x within ±300; beyond that, the value at the limit.
#[inline(always)]
fn exp(x: f64) -> f64 {
    /// Adding this leaves the nearest whole number in the lowest bits.
    const WHOLE: f64 = (3_u64 << 51) as f64;
    let x = x.clamp(-300.0, 300.0);
    let rounded = x * LOG2_E + WHOLE;
    let rest = x - (rounded - WHOLE) * LN_2;
    let factorials =
        [3_628_800.0, 362_880.0, 40_320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    let mut sum = 0.0;
    for factorial in factorials {
        sum = sum * rest + 1.0 / factorial;
    }
    f64::from_bits(sum.to_bits().wrapping_add(rounded.to_bits() << 52))
}

/// ln x for x of 1 or more, as e·ln 2 + 2·atanh((m − 1)/(m + 1)), where x = m·2ᵉ.
#[inline(always)]
fn ln(x: f64) -> f64 {
    const SHIFT: f64 = (1_u64 << 52) as f64;
    let exponent = f64::from_bits(SHIFT.to_bits() | x.to_bits() >> 52) - (SHIFT + 1023.0);
    let mantissa = f64::from_bits(x.to_bits() << 12 >> 12 | 1_f64.to_bits());
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let mut sum = 0.0;
    for odd in [23.0, 21.0, 19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        sum = sum * (s * s) + 2.0 / odd;
    }
    exponent * LN_2 + s * sum
}

#[cfg(test)]
mod tests {
    use crate::{ABSENT, Response};

    #[test]
    fn a_batch_agrees_with_one_row_at_a_time() {
        let wave = |step: f64| Vec::from_iter((0..600).map(|row| (f64::from(row) * step).sin()));
        let weights: Vec<f64> = wave(0.3).iter().map(|it| it + 1.5).collect();
        let classes = |count: u32| Vec::from_iter((0..600).map(|row| row % 7 % count));
        let responses = [
            Response::values(&wave(1.0), Some(&weights)),
            Response::classes(&classes(2), 2, Some(&weights)),
            Response::classes(&classes(5), 5, Some(&weights)),
            Response::classes(&classes(2), 2, None),
            Response::classes(&classes(3), 3, None),
            Response::counts(&weights, &weights, None),
        ];
        for response in responses {
            let width = response.width();
            let stride = if width == 1 { 1 } else { width.next_multiple_of(4) };
            let score =
                |at: usize| if at % stride < width { 9.0 * (at as f64).cos() } else { ABSENT };
            let scores = Vec::from_iter((0..590 * stride).map(score));
            let (mut gradients, mut curvatures) = (scores.clone(), scores.clone());
            let found = response.evaluate(10..600, &mut gradients, &mut curvatures);
            let is_near = |a: f64, b: f64| (a - b).abs() < 1e-11 * (1.0 + b.abs());
            let mut expected = 0.0;
            for (at, scores) in scores.chunks(stride).enumerate() {
                let (row, mut means) = (at + 10, scores[..width].to_vec());
                expected += response.log_likelihood(row, &mut means);
                for (output, &mean) in means.iter().enumerate() {
                    let cell = at * stride + output;
                    assert!(is_near(gradients[cell], response.gradient(row, output, mean)));
                    assert!(is_near(curvatures[cell], response.curvature(row, mean)));
                }
            }
            assert!(is_near(found, expected));
            assert!(found < response.saturated_log_likelihood());
        }
    }
}
