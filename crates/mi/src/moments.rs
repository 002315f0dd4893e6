//! Whether numbers may be used as they are, and the normal scores that replace them if not.

use tabsight_base::tails::normal_below;

/// An exponential distribution has the kurtosis 9. Beyond this, a few rows would decide a fit.
const MAX_KURTOSIS: f64 = 10.0;

pub(crate) struct Moments {
    pub mean: f64,
    pub deviation: f64,
    kurtosis: f64,
}

impl Moments {
    /// Of values, each with its weight, whose fourth powers do not overflow.
    pub fn of(weighted: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let (mut total, mut sum, mut second, mut fourth) = (0.0, 0.0, 0.0, 0.0);
        for (value, weight) in weighted.clone() {
            total += weight;
            sum += weight * value;
        }
        let mean = sum / total;
        for (value, weight) in weighted {
            let square = (value - mean) * (value - mean);
            second += weight * square;
            fourth += weight * square * square;
        }
        Self {
            mean,
            deviation: (second / total).sqrt(),
            kurtosis: fourth / second * total / second,
        }
    }

    pub fn has_heavy_tails(&self) -> bool {
        self.kurtosis > MAX_KURTOSIS
    }
}

/// For ascending bins with these `masses`, the share of all the mass below the middle of each.
pub(crate) fn middle_ranks(masses: &[f64]) -> Vec<f64> {
    let (total, mut below) = (masses.iter().sum::<f64>().max(f64::MIN_POSITIVE), 0.0);
    let mut ranks = Vec::with_capacity(masses.len());
    for mass in masses {
        ranks.push(((below + mass / 2.0) / total).clamp(1e-9, 1.0 - 1e-9));
        below += mass;
    }
    ranks
}

/// The standard normal quantiles at those ranks (van der Waerden's scores).
pub(crate) fn normal_scores(masses: &[f64]) -> Vec<f64> {
    let quantile = |rank: f64| {
        // Tukey's lambda distribution is close, and one Newton step mends the rest.
        let z = 4.91 * (rank.powf(0.14) - (1.0 - rank).powf(0.14));
        let density = (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt();
        z - (normal_below(z) - rank) / density
    };
    middle_ranks(masses).into_iter().map(quantile).collect()
}
