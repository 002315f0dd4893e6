//! How often each tree draws each row.
//!
//! Few draws are made one by one. For more, each row's count is drawn on its own, Poisson with
//! replacement and Bernoulli without, for 32 trees at once. Given its total, such a sample has
//! exactly the usual distribution; only the total varies, by its square root.

use fearless_simd::{dispatch, i16x32, prelude::*, u64x8};
use fearless_simd_macros::simd;
use rand::{Rng, RngExt};
use tabsight_base::random::Stream;
use tabsight_base::simd::Level;

use super::{Draws, LANES};
use crate::Options;
use tabsight_rules::outcome::Outcome;

/// Up to this many draws per tree, a total that varies would show in the paths' frequencies.
const MOST_SINGLE_DRAWS: usize = 128;
/// Uniform numbers have 15 bits, so that signed comparisons order them.
const RESOLUTION: f64 = (1 << 15) as f64;
/// At a rate of at most 1, more draws of one row are rarer than the resolution.
const MOST_COPIES: usize = 7;

/// For each k, the largest uniform number that means more than k draws; -1 if none does.
type Tails = [i16; MOST_COPIES];

pub(super) enum Sampler {
    /// With replacement, by the running totals of the rows' rates if those differ.
    Replacing {
        n_draws: usize,
        totals: Option<Vec<f64>>,
    },
    Distinct {
        n_draws: usize,
    },
    /// By each row's tails, or by one set for all.
    Independent(Vec<Tails>),
}

fn n_draws(outcome: &Outcome, options: &Options) -> usize {
    ((outcome.n_rows() as f64 * options.fraction()).round() as usize).max(1)
}

/// How often a tree draws each row on average.
pub(super) fn rates(outcome: &Outcome, options: &Options) -> Vec<f64> {
    let (n_rows, n_draws) = (outcome.n_rows(), n_draws(outcome, options) as f64);
    let share = n_draws / n_rows as f64;
    match &outcome.weights {
        Some(weights) if options.replace => weights.iter().map(|weight| weight * share).collect(),
        Some(weights) if share < 1.0 => {
            // Drawing by weight until n_draws rows are seen includes each with 1 - exp(-t·weight),
            // for the t at which these sum to n_draws (Rosén, 1972). Newton's method finds it.
            let chance = |time: f64, weight: f64| -(-time * weight).exp_m1();
            let mut time = 0.0;
            for _ in 0..100 {
                let (seen, slope) = weights.iter().fold((0.0, 0.0), |(seen, slope), &weight| {
                    let chance = chance(time, weight);
                    (seen + chance, slope + weight * (1.0 - chance))
                });
                if n_draws - seen < 1e-4 * n_draws || slope < 1e-200 {
                    break;
                }
                time += (n_draws - seen) / slope;
            }
            weights.iter().map(|&weight| chance(time, weight)).collect()
        }
        _ => vec![share; n_rows],
    }
}

impl Sampler {
    /// The sampler for rows with these `rates`, none above 1.
    pub fn new(rates: &[f64], outcome: &Outcome, options: &Options) -> Self {
        let (n_draws, is_weighted) = (n_draws(outcome, options), outcome.weights.is_some());
        if n_draws <= MOST_SINGLE_DRAWS && options.replace {
            let totals = rates.iter().scan(0.0, |total, rate| {
                *total += rate;
                Some(*total)
            });
            return Self::Replacing { n_draws, totals: is_weighted.then(|| totals.collect()) };
        }
        if n_draws <= MOST_SINGLE_DRAWS && !is_weighted {
            return Self::Distinct { n_draws };
        }
        let distinct = if is_weighted { rates } else { &rates[..1] };
        Self::Independent(distinct.iter().map(|&rate| tails(rate, options.replace)).collect())
    }

    pub fn draw(&self, level: Level, rng: &mut Stream, draws: &mut [Draws]) {
        let n_rows = draws.len();
        match self {
            Self::Independent(tails) => {
                let state = std::array::from_fn(|_| std::array::from_fn(|_| rng.next_u64()));
                dispatch!(level, simd => draw_independently(simd, state, tails, draws));
            }
            Self::Replacing { n_draws, totals } => {
                draws.fill(Draws::default());
                for turn in 0..n_draws * LANES {
                    let row = match totals {
                        None => rng.random_range(0..n_rows as u32) as usize,
                        Some(totals) => {
                            let point = rng.random::<f64>() * totals[n_rows - 1];
                            totals.partition_point(|&total| total <= point).min(n_rows - 1)
                        }
                    };
                    draws[row].0[turn % LANES] += 1;
                }
            }
            Self::Distinct { n_draws } => {
                draws.fill(Draws::default());
                for lane in 0..LANES {
                    // Floyd's algorithm, with the draws as its set.
                    for last in n_rows - n_draws..n_rows {
                        let row = rng.random_range(0..=last as u32) as usize;
                        draws[if draws[row].0[lane] == 0 { row } else { last }].0[lane] = 1;
                    }
                }
            }
        }
    }
}

fn tails(rate: f64, replace: bool) -> Tails {
    let mut exactly = if replace { (-rate).exp() } else { 1.0 - rate };
    let mut more = 1.0;
    std::array::from_fn(|count| {
        more -= exactly;
        exactly = if replace { exactly * rate / (count + 1) as f64 } else { more };
        ((more * RESOLUTION).round() - 1.0).max(-1.0) as i16
    })
}

/// Runs eight xoshiro256++ generators side by side; a step gives 15 bits to each of 32 trees.
#[simd]
fn draw_independently<S: Simd>(simd: S, seed: [[u64; 8]; 4], tails: &[Tails], draws: &mut [Draws]) {
    let mut a = u64x8::from_slice(simd, &seed[0]);
    let mut b = u64x8::from_slice(simd, &seed[1]);
    let mut c = u64x8::from_slice(simd, &seed[2]);
    let mut d = u64x8::from_slice(simd, &seed[3]);
    for (row, draws) in draws.iter_mut().enumerate() {
        let sum = a + d;
        let random = ((sum << 23) | (sum >> 41)) + a;
        let shifted = b << 17;
        c ^= a;
        d ^= b;
        b ^= c;
        a ^= d;
        c ^= shifted;
        d = (d << 45) | (d >> 19);

        let uniform = random.bitcast::<i16x32<S>>() & i16x32::splat(simd, i16::MAX);
        let mut count = i16x32::splat(simd, MOST_COPIES as i16);
        for &tail in &tails[row.min(tails.len() - 1)] {
            let fewer = count - i16x32::splat(simd, 1);
            count = uniform.simd_gt(i16x32::splat(simd, tail)).select(fewer, count);
        }
        let (low, high) = count.cast_unsigned().split();
        low.narrow(high).store_slice(&mut draws.0);
    }
}
