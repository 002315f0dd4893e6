//! Which work each regression measure needs.

use tabsight_base::{Error, Monitor, Result};

use crate::Measure::{self, C1, C2, C3, C4, L1, L2, L3, S1, S2, S3, S4};
use crate::encoded::Encoded;
use crate::measure::Wanted;
use crate::measures::{correlation, dimensionality, linearity, smoothness, squash};
use crate::problem::{Outcome, Problem};
use crate::result::Findings;
use crate::{MAX_C3_ROWS, MaxRows, Options, Summary, shuffled};

const SMOOTHNESS: [Measure; 4] = [S1, S2, S3, S4];

pub(crate) fn measure(
    problem: &Problem<'_>,
    target: &[f64],
    wanted: &Wanted,
    options: &Options,
    monitor: &Monitor,
) -> Result<Findings> {
    if wanted.has(C3) {
        let n_rows = problem.n_rows().min(options.max_rows.for_costly());
        Error::check_limit("the number of rows for C3", n_rows, MAX_C3_ROWS, "lower max_rows")?;
    }
    let (columns, distances) = rayon::join(
        || by_columns(problem, target, wanted, options, monitor),
        || by_distances(problem, target, wanted, options, monitor),
    );
    let mut findings = columns?;
    findings.merge(distances?);
    Ok(findings)
}

fn by_columns(
    problem: &Problem<'_>,
    target: &[f64],
    wanted: &Wanted,
    options: &Options,
    monitor: &Monitor,
) -> Result<Findings> {
    if wanted.0.iter().all(|measure| SMOOTHNESS.contains(measure)) {
        return Ok(Findings::default());
    }
    let encoded = &Encoded::new(&problem.features, monitor)?;
    monitor.begin("comparing columns", 0);
    let mut findings =
        correlation::measure(problem, encoded, target, wanted, options.max_rows, monitor)?;
    let (linear, dimensions) = rayon::join(
        || linearity::of_regression(problem, encoded, target, wanted, monitor),
        || dimensionality::measure(encoded, wanted, monitor),
    );
    findings.merge(linear?);
    findings.merge(dimensions?);
    if options.chance {
        findings.merge(chance_levels(problem, encoded, target, wanted, monitor)?);
    }
    Ok(findings)
}

fn by_distances(
    problem: &Problem<'_>,
    target: &[f64],
    wanted: &Wanted,
    options: &Options,
    monitor: &Monitor,
) -> Result<Findings> {
    let mut findings = Findings::default();
    if wanted.any(&SMOOTHNESS) {
        let size = options.max_rows.for_distances();
        let rows = problem.sample(size, &wanted.names(&SMOOTHNESS), &mut findings.notes);
        let cloud = problem.cloud(rows, monitor)?.indexed(problem.route)?;
        findings.merge(smoothness::measure(problem, target, &cloud, wanted)?);
    }
    Ok(findings)
}

fn chance_levels(
    problem: &Problem<'_>,
    encoded: &Encoded,
    target: &[f64],
    wanted: &Wanted,
    monitor: &Monitor,
) -> Result<Findings> {
    let of_shuffled =
        |encoded: &Encoded, problem: &Problem<'_>, outcome: &Outcome, wanted: &Wanted| {
            let Outcome::Values(target) = outcome else { unreachable!() };
            let mut found =
                correlation::measure(problem, encoded, target, wanted, MaxRows::All, monitor)?;
            found.merge(linearity::of_regression(problem, encoded, target, wanted, monitor)?);
            Ok(found)
        };
    let (of_size, scale_free) = (wanted.among(&[C1, C2, C4, L1, L2, L3]), wanted.among(&[C3]));
    let (on_all_rows, on_a_sample) = rayon::join(
        || {
            shuffled::on_all_rows(problem, |outcome| {
                of_shuffled(encoded, problem, outcome, &of_size)
            })
        },
        || {
            shuffled::on_a_sample(problem, |rows, sample| {
                of_shuffled(&encoded.take_rows(rows), sample, &sample.outcome, &scale_free)
            })
        },
    );
    let mut findings =
        Findings { chance: [on_all_rows?, on_a_sample?].concat(), ..Findings::default() };
    let mean = Summary::mean(target);
    let errors: Vec<f64> = target.iter().map(|value| squash((value - mean).powi(2))).collect();
    let shape = (encoded.n_rows, encoded.features.len());
    findings.notes.extend(linearity::training_error_note(
        &findings,
        wanted,
        Summary::mean(&errors),
        shape,
    ));
    Ok(findings)
}
