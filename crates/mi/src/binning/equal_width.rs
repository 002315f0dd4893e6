//! Bins of equal width, and the rules that count them.

use tabsight_base::cuts::Quantiles;
use tabsight_base::quantile;

use super::{Bins, Sample, cube_root_up};

/// The inner edges of a column that varies.
pub(super) fn edges(sample: Sample<'_>, bins: Bins) -> Vec<f64> {
    let (min, span) = (sample.range.min, sample.range.max - sample.range.min);
    let count = match bins {
        Bins::Count(count) => count,
        rule => count_by_rule(sample, rule, span).clamp(1, sample.n_present),
    };
    let width = span / count as f64;
    (1..count).map(|index| min + index as f64 * width).collect()
}

fn count_by_rule(sample: Sample<'_>, rule: Bins, span: f64) -> usize {
    let n = sample.n_present as f64;
    let sturges = n.log2() + 1.0;
    let count = match rule {
        Bins::Cencov => return cube_root_up(sample.n_present),
        Bins::Rice => return cube_root_up(8 * sample.n_present),
        Bins::TerrellScott => return cube_root_up(2 * sample.n_present),
        Bins::Scott => {
            let factor = (24.0 * std::f64::consts::PI.sqrt() / n).cbrt();
            1.0 / (factor * relative_moments(sample, span).0)
        }
        Bins::Doane if n > 2.0 => {
            let standard_error = (6.0 * (n - 2.0) / ((n + 1.0) * (n + 3.0))).sqrt();
            sturges + (1.0 + relative_moments(sample, span).1.abs() / standard_error).log2()
        }
        Bins::Fd => match interquartile_range(sample) {
            0.0 => sturges,
            spread => span / (2.0 * spread * n.powf(-1.0 / 3.0)),
        },
        _ => sturges,
    };
    // A sample without spread says nothing about the width.
    if count.is_finite() { count.ceil() as usize } else { sturges.ceil() as usize }
}

/// The standard deviation as a share of the `span`, and the skewness.
fn relative_moments(sample: Sample<'_>, span: f64) -> (f64, f64) {
    let scaled = || sample.weighted().map(|(x, w)| ((x - sample.range.min) / span, w as f64));
    let total: f64 = scaled().map(|(_, weight)| weight).sum();
    let mean = scaled().map(|(x, weight)| weight * x).sum::<f64>() / total;
    let moment = |power| scaled().map(|(x, w)| w * (x - mean).powi(power)).sum::<f64>() / total;
    let deviation = moment(2).sqrt();
    (deviation, moment(3) / deviation.powi(3))
}

fn interquartile_range(sample: Sample<'_>) -> f64 {
    let quantiles = Quantiles::new(sample.values, sample.weights);
    let Some(last) = quantiles.total().checked_sub(1) else { return 0.0 };
    let (lower, upper) = (last / 4, last - last.div_ceil(4));
    let around = quantiles.at(&[lower, lower + 1, upper, upper + 1].map(|rank| rank.min(last)));
    let fraction = |quarters: u64| (last % 4 * quarters % 4) as f64 / 4.0;
    quantile::linear(&around[2..], fraction(3)) - quantile::linear(&around[..2], fraction(1))
}
