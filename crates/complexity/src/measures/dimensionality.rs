//! D1, D2 and D3: columns and principal components against rows.

use faer::Mat;
use tabsight_base::{Monitor, Result};

use crate::Measure::{D1, D2, D3};
use crate::encoded::Encoded;
use crate::linear::{Design, can_decompose, eigenvalues};
use crate::measure::Wanted;
use crate::result::Findings;

/// The share of the variance that the components must reach, less a hair for rounding.
const EXPLAINED: f64 = 0.95 - 1e-12;

pub(crate) fn measure(encoded: &Encoded, wanted: &Wanted, monitor: &Monitor) -> Result<Findings> {
    let mut findings = Findings::default();
    let (n, p) = (encoded.n_rows, encoded.features.len());
    findings.add_one(D1, n, p as f64 / n as f64);
    if can_decompose(&[D2, D3], wanted, (n, p), &mut findings.notes) {
        let m = principal_components(encoded, monitor)? as f64;
        findings.add_one(D2, n, m / n as f64);
        findings.add_one(D3, n, m / p as f64);
    }
    Ok(findings)
}

fn principal_components(encoded: &Encoded, monitor: &Monitor) -> Result<usize> {
    let mut design = Design::new(encoded, &(0..encoded.n_rows).collect::<Vec<_>>(), monitor)?;
    // Back to the columns' own units, up to one factor that keeps their squares finite.
    let spreads = design.spreads.clone();
    let widest = spreads.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    design.rescale(|column| spreads[column] / widest);
    let scatter = if design.is_wide() {
        design.centred_kernel()?
    } else {
        let (gram, p) = (design.gram(&vec![1.0; encoded.n_rows])?, design.width() - 1);
        let sum = |column: usize| gram[(0, column + 1)];
        Mat::from_fn(p, p, |i, j| gram[(i + 1, j + 1)] - sum(i) * sum(j) / gram[(0, 0)])
    };
    let variances = eigenvalues(scatter, monitor)?;
    let mut lacking = EXPLAINED * variances.iter().sum::<f64>();
    let falls_short = |variance: &&f64| {
        lacking -= **variance;
        lacking > 0.0
    };
    Ok(1 + variances.iter().rev().take_while(falls_short).count())
}
