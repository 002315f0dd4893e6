//! The fixed preference for simple rules and central cuts.
//!
//! Many rules gain about as much, and the noise of a sample decides which gains most. A preference
//! that ignores the sample decides in its place, so that other samples give the same rules.

/// What the gain is multiplied by for each condition after the first.
pub(super) const JOIN_FACTOR: f64 = 0.45;
/// What is then taken off for it, times the logarithm of the number of conditions on offer.
const JOIN_TOLL: f64 = 2.5;
/// The factor of a condition that a chosen rule has already, which is less for a reader to learn.
pub(super) const REUSE_FACTOR: f64 = 1.25;
/// The factors of the cuts nearest these quantiles,
const CENTRAL_CUTS: [(f64, f64); 3] = [(0.2, 0.8), (0.8, 0.8), (0.5, 1.0)];
/// of those that leave less than this share on one side,
const TAIL_CUTS: (f64, f64) = (0.075, 0.45);
/// and of all others.
const OTHER_CUTS: f64 = 0.6;
/// The factor of a set among more than three levels.
const SET_FACTOR: f64 = 0.75;
/// What a set pays, times the logarithm of the number of sets of its size.
const SET_TOLL: f64 = 1.8;
/// What a rule of several conditions would lose if it held for every row. Of two quadrants that fit
/// alike, the smaller is then taken.
const BREADTH_DISCOUNT: f64 = 0.15;

/// What a condition must overcome to be chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Preference {
    /// What its gain is multiplied by.
    pub factor: f64,
    /// What is then taken off, in units of χ².
    pub toll: f64,
    /// The logarithm of the number of conditions like it in its column.
    pub log_tries: f64,
}

impl Preference {
    /// One of `n_splits` fixed splits.
    pub fn among(n_splits: usize, factor: f64) -> Self {
        Self { factor, toll: 0.0, log_tries: (n_splits.max(1) as f64).ln() }
    }

    /// A set of `size` of a column's `n_bins` levels. It pays for the number of such sets, since the
    /// best of them fits noise.
    pub fn of_set(size: usize, n_bins: usize) -> Self {
        let size = size.min(n_bins - size);
        let log_factorial = |n: usize| libm::lgamma(n as f64 + 1.0);
        let mut log_sets =
            log_factorial(n_bins) - log_factorial(size) - log_factorial(n_bins - size);
        if 2 * size == n_bins {
            log_sets -= std::f64::consts::LN_2;
        }
        let factor = if n_bins > 3 { SET_FACTOR } else { 1.0 };
        Self { factor, toll: SET_TOLL * log_sets, log_tries: log_sets + ((n_bins / 2) as f64).ln() }
    }
}

/// What a rule pays for each condition after its first, where `n_splits` are on offer.
pub(super) fn join_toll(n_splits: usize) -> f64 {
    JOIN_TOLL * (n_splits.max(1) as f64).ln()
}

/// What is left of the `gain` of a rule that holds for this `share` of the rows.
pub(super) fn score(
    gain: f64,
    conditions: impl Iterator<Item = Preference>,
    share: f64,
    join_toll: f64,
) -> f64 {
    let (mut factor, mut toll, mut n_joins) = (1.0, 0.0, -1);
    for preference in conditions {
        (factor, toll, n_joins) = (factor * preference.factor, toll + preference.toll, n_joins + 1);
    }
    if n_joins > 0 {
        factor *= JOIN_FACTOR.powi(n_joins) * (1.0 - BREADTH_DISCOUNT * share);
    }
    gain * factor - toll - f64::from(n_joins) * join_toll
}

/// The factors of a column's cuts, which have these `shares` of the rows below them.
pub(super) fn cut_factors(shares: &[f64]) -> Vec<f64> {
    let plain =
        |share: &f64| if share.min(1.0 - share) < TAIL_CUTS.0 { TAIL_CUTS.1 } else { OTHER_CUTS };
    let mut factors: Vec<f64> = shares.iter().map(plain).collect();
    for (wanted, factor) in CENTRAL_CUTS {
        let distance = |cut: &usize| (shares[*cut] - wanted).abs();
        if let Some(nearest) = (0..shares.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)))
        {
            factors[nearest] = factor;
        }
    }
    factors
}
