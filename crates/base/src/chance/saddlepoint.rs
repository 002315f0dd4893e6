//! The tail of Σ residual × contrast when the two are paired at random, by the saddlepoint method
//! (Daniels, 1954).
//!
//! With a rare class or level the sum is far from normal: three events in ten rows can be eight
//! standard deviations, and yet happen once in a thousand tries. Drawing either factor with
//! replacement gives a sum that is more spread out than under shuffling (Hoeffding, 1963, theorem
//! 4), and whose cumulant generating function K is known. The tighter of the two is used.

use super::distribution::Shape;
use crate::tails;

/// While the largest standardised term times z³ is below this, the normal tail is right to 2%.
const NEGLIGIBLE_SKEW: f64 = 0.1;
/// Each drawn value is blurred by this share of itself. It stands for the width of its bucket, and
/// keeps a sum just beyond the largest possible one from looking impossible.
const BLUR: f64 = 0.1;
const MAX_STEPS: usize = 60;

/// How far out a sum lies.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tail {
    /// Twice the large-deviation rate: the squared z-score for a normal sum, and never more.
    pub deviance: f64,
    /// The factor by which a skewed sum that moves in steps exceeds the χ² tail of its deviance.
    excess: f64,
}

impl Tail {
    pub fn normal(z: f64) -> Self {
        Self { deviance: z * z, excess: 1.0 }
    }

    /// The tail of a sum that lies `z` standard deviations above its mean.
    pub fn of(z: f64, residuals: &Shape, contrast: &Shape) -> Self {
        let normal = Self::normal(z);
        let largest_term = residuals.reach() * contrast.reach() / residuals.n_rows.sqrt();
        if largest_term * z.abs().powi(3) < NEGLIGIBLE_SKEW || z.abs() < 0.5 {
            return normal;
        }
        let n_rows = residuals.n_rows;
        let first = Self::solve(z, residuals, contrast, n_rows);
        if first.rate() >= normal.rate() {
            return normal;
        }
        let second = Self::solve(z, contrast, residuals, n_rows);
        let tighter = if first.rate() > second.rate() { first } else { second };
        if tighter.rate() >= normal.rate() {
            return normal;
        }
        Self { deviance: tighter.deviance.min(z * z), ..tighter }
    }

    /// The p-value, if the rows are worth only 1/`design_effect` of their number and the contrast
    /// was the best in `freedom` dimensions.
    pub fn p_value(self, freedom: f64, design_effect: f64) -> f64 {
        let deviance = self.deviance / design_effect;
        // Chernoff's bound limits the excess.
        let most = (std::f64::consts::TAU * deviance).sqrt();
        (tails::chi_square_tail(deviance, freedom) * self.excess.min(most).max(1.0)).min(1.0)
    }

    /// Minus twice the logarithm of the p-value, but for a term that varies slowly.
    fn rate(self) -> f64 {
        let most = (std::f64::consts::TAU * self.deviance).sqrt();
        self.deviance - 2.0 * self.excess.min(most).max(1.0).ln()
    }

    /// Solves K′(t) = the observed sum, by Newton's steps within a bracket.
    fn solve(z: f64, drawn: &Shape, fixed: &Shape, n_rows: f64) -> Self {
        let target = z.abs() / n_rows.sqrt();
        let (mut low, mut high) = (0.0, f64::INFINITY);
        let mut tilt = target.min(1.0 / (drawn.reach() * fixed.reach()).sqrt());
        let mut at = Cumulants::at(tilt, z.signum(), drawn, fixed);
        for _ in 0..MAX_STEPS {
            let gap = target - at.mean;
            if gap.abs() < 1e-4 * target {
                break;
            }
            *(if gap > 0.0 { &mut low } else { &mut high }) = tilt;
            // Stepping on the mean's logarithm is exact for a Poisson sum.
            let next = tilt + (target / at.mean).ln() * at.mean / at.variance;
            tilt = match next > low && next < high.min(4.0 * tilt) {
                true => next,
                false => ((low + high) / 2.0).min(4.0 * tilt),
            };
            at = Cumulants::at(tilt, z.signum(), drawn, fixed);
        }
        let deviance = (2.0 * n_rows * (tilt * target - at.value)).max(0.0);
        // Bahadur and Rao's (1960) factor for a lattice, whose step is taken as K‴/K″.
        let step = (tilt * (at.third / at.variance).abs()).max(1e-9);
        let spread = tilt * (n_rows * at.variance).sqrt() * -(-step).exp_m1() / step;
        Self { deviance, excess: if spread > 0.0 { deviance.sqrt() / spread } else { f64::MAX } }
    }
}

/// K per row, and its first three derivatives.
#[derive(Default)]
struct Cumulants {
    value: f64,
    mean: f64,
    variance: f64,
    third: f64,
}

impl Cumulants {
    fn at(tilt: f64, sign: f64, drawn: &Shape, fixed: &Shape) -> Self {
        let mut total = Self::default();
        let (lowest, highest) = (drawn.atoms[0].value, drawn.atoms[drawn.atoms.len() - 1].value);
        for factor in &fixed.atoms {
            let scale = sign * factor.value;
            let blur = |value: f64| (BLUR * scale * value).powi(2);
            let exponent = |value: f64| tilt * (scale * value + tilt * blur(value) / 2.0);
            // Measured from the largest exponent, no exponential overflows.
            let largest = exponent(lowest).max(exponent(highest));
            let mut moments = [0.0; 4];
            for atom in &drawn.atoms {
                let (mass, variance) =
                    (atom.mass * (exponent(atom.value) - largest).exp(), blur(atom.value));
                let mean = scale * atom.value + tilt * variance;
                moments[0] += mass;
                moments[1] += mass * mean;
                moments[2] += mass * (mean * mean + variance);
                moments[3] += mass * mean * (mean * mean + 3.0 * variance);
            }
            let [_, first, second, third] = moments.map(|moment| moment / moments[0]);
            total.value += factor.mass * (moments[0].ln() + largest);
            total.mean += factor.mass * first;
            total.variance += factor.mass * (second - first * first);
            total.third += factor.mass * (third - 3.0 * first * second + 2.0 * first.powi(3));
        }
        total
    }
}
