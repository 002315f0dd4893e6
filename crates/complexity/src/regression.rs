//! Which work each regression measure needs.

use tabsight_base::{Monitor, Result};

use crate::Measure::{self, S1, S2, S3, S4};
use crate::Options;
use crate::encoded::Encoded;
use crate::geometry::Cloud;
use crate::measure::Selection;
use crate::measures::{correlation, dimensionality, linearity, smoothness};
use crate::problem::Problem;
use crate::result::Findings;

const SMOOTHNESS: [Measure; 4] = [S1, S2, S3, S4];

pub(crate) fn measure(
    problem: &Problem<'_>,
    target: &[f64],
    wanted: &Selection,
    options: &Options,
    monitor: &Monitor,
) -> Result<Findings> {
    let mut findings = Findings::default();
    if wanted.0.iter().any(|measure| !SMOOTHNESS.contains(measure)) {
        let encoded = &Encoded::new(&problem.features, monitor)?;
        monitor.begin("comparing columns", 0);
        let max_rows = options.max_rows;
        findings.merge(correlation::measure(problem, encoded, target, wanted, max_rows, monitor)?);
        let (linear, dimensions) = rayon::join(
            || linearity::of_regression(problem, encoded, target, wanted, monitor),
            || dimensionality::measure(encoded, wanted, monitor),
        );
        findings.merge(linear?);
        findings.merge(dimensions?);
    }
    if wanted.any(&SMOOTHNESS) {
        let size = options.max_rows.for_distances();
        let rows = problem.sample(size, &wanted.names(&SMOOTHNESS), &mut findings.notes);
        let cloud = Cloud::new(problem, rows, monitor)?;
        findings.merge(smoothness::measure(problem, target, &cloud, wanted)?);
    }
    Ok(findings)
}
