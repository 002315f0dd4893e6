//! Tail probabilities of the normal, χ², F and t distributions, with full relative precision far out.

const PRECISION: f64 = 1e-14;
const MAX_TERMS: usize = 100_000;
/// From this many degrees of freedom on, a variance counts as known.
const KNOWN_VARIANCE: f64 = 1e7;

/// The chance that a standard normal variable lies below `z`.
pub fn normal_below(z: f64) -> f64 {
    libm::erfc(-z / std::f64::consts::SQRT_2) / 2.0
}

/// The chance that a scaled χ² with this mean and variance lies above `statistic`.
pub fn chi_square_above(statistic: f64, mean: f64, variance: f64) -> f64 {
    chi_square_tail(2.0 * statistic * mean / variance, 2.0 * mean * mean / variance)
}

/// The chance that a χ² variable with `freedom` degrees of freedom lies above `statistic`.
pub fn chi_square_tail(statistic: f64, freedom: f64) -> f64 {
    if statistic.is_nan() || statistic <= 0.0 || freedom <= 0.0 {
        return 1.0;
    }
    let (a, x) = (freedom / 2.0, statistic / 2.0);
    if freedom == 1.0 || x == f64::INFINITY {
        return libm::erfc(x.sqrt());
    }
    let front = (a * x.ln() - x - libm::lgamma(a)).exp();
    if x > a + 1.0 {
        // DLMF 8.9.2, contracted to its even part.
        return front / continued_fraction(x + 1.0 - a, |k| (k * (a - k), x + 1.0 - a + 2.0 * k));
    }
    let (mut term, mut sum, mut k) = (1.0 / a, 0.0, a);
    while term > PRECISION * sum {
        sum += term;
        k += 1.0;
        term *= x / k;
    }
    (1.0 - front * sum).max(0.0)
}

/// The chance that an F variable with these degrees of freedom lies above `statistic`.
pub fn f_tail(statistic: f64, numerator: f64, denominator: f64) -> f64 {
    if statistic.is_nan() || statistic <= 0.0 || denominator <= 0.0 {
        return 1.0;
    }
    if denominator >= KNOWN_VARIANCE {
        return chi_square_tail(statistic * numerator, numerator);
    }
    let x = denominator / (denominator + numerator * statistic);
    let (a, b) = (denominator / 2.0, numerator / 2.0);
    match x < (a + 1.0) / (a + b + 2.0) {
        true => incomplete_beta(x, a, b),
        false => 1.0 - incomplete_beta(1.0 - x, b, a),
    }
}

/// The chance that Student's t lies further from 0 than `t`, on either side.
pub fn student_tail(t: f64, freedom: f64) -> f64 {
    f_tail(t * t, 1.0, freedom)
}

/// The positive t whose [`student_tail`] is `p`. Infinite `freedom` gives the normal distribution's.
pub fn student_critical(p: f64, freedom: f64) -> f64 {
    // The secant method on logarithms, in which the tail is smooth and concave.
    let excess = |log_t: f64| (student_tail(log_t.exp(), freedom) / p).ln();
    let (mut before, mut here) = ((0.0, excess(0.0)), 0.5);
    for _ in 0..100 {
        let now = excess(here);
        let step = (now * (here - before.0) / (before.1 - now)).clamp(-0.5, 0.5);
        if step.is_nan() || step.abs() < 1e-12 || now == before.1 {
            break;
        }
        (before, here) = ((here, now), here + step);
    }
    here.exp()
}

/// The regularised incomplete beta function, by DLMF 8.17.22.
fn incomplete_beta(x: f64, a: f64, b: f64) -> f64 {
    let log_beta = libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b);
    let front = (a * x.ln() + b * (-x).ln_1p() - log_beta).exp() / a;
    let term = |k: f64| {
        let m = (k / 2.0).floor();
        let above = if k == 2.0 * m { m * (b - m) } else { -(a + m) * (a + b + m) };
        (above * x / ((a + k - 1.0) * (a + k)), 1.0)
    };
    front / continued_fraction(1.0, term)
}

/// `first` + a₁/(b₁ + a₂/(b₂ + …)), where `term(k)` is (aₖ, bₖ), by Lentz's method.
fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let nonzero = |value: f64| if value == 0.0 { 1e-300 } else { value };
    let (mut value, mut numerators, mut denominators) = (first, first, 0.0);
    for k in 1..MAX_TERMS {
        let (a, b) = term(k as f64);
        denominators = 1.0 / nonzero(b + a * denominators);
        numerators = nonzero(b + a / numerators);
        value *= numerators * denominators;
        if (numerators * denominators - 1.0).abs() < PRECISION {
            break;
        }
    }
    value
}
