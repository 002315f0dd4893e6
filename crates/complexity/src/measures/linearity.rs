//! L1, L2 and L3: the errors of a linear model.
//!
//! The model is linear in Z, so its output between two rows follows from its outputs at them, and
//! L3 builds no points.

use rand::RngExt;
use tabsight_base::random::Stream;
use tabsight_base::{Monitor, Note, NoteKind, Result, text};

use super::{draw_between, squash, steps_in_order};
use crate::Measure::{F1v, L1, L2, L3};
use crate::encoded::Encoded;
use crate::linear::{Design, can_decompose, least_squares, svm_margins};
use crate::measure::Wanted;
use crate::problem::{Problem, Purpose};
use crate::result::{Findings, Labels};

/// A margin this near 0 is on the boundary, within the solver's precision, and half an error.
const BOUNDARY: f64 = 1e-6;

/// L1, L2 and L3 of two classes: the first `n_first` rows of `design`, and the rest.
pub(crate) fn of_pair(
    design: Design<'_>,
    n_first: usize,
    tolerance: f64,
    rng: &mut Stream,
) -> Result<[f64; 3]> {
    let margins = svm_margins(design, n_first, tolerance)?;
    let n_rows = margins.len();
    let error = |margin: f64| if margin.abs() <= BOUNDARY { 0.5 } else { f64::from(margin < 0.0) };
    let new_margin = |_| {
        let is_first = rng.random_range(0..n_rows) < n_first;
        let ([a, b], position) =
            draw_between(&if is_first { 0..n_first } else { n_first..n_rows }, rng);
        margins[a] + position * (margins[b] - margins[a])
    };
    let new_errors: f64 = (0..n_rows).map(new_margin).map(error).sum();
    let depth =
        margins.iter().filter(|&&margin| margin < -BOUNDARY).fold(0.0, |sum, margin| sum - margin);
    let errors: f64 = margins.iter().copied().map(error).sum();
    Ok([squash(depth / n_rows as f64), errors / n_rows as f64, new_errors / n_rows as f64])
}

/// L1, L2 and L3 of regression.
pub(crate) fn of_regression(
    problem: &Problem<'_>,
    encoded: &Encoded,
    target: &[f64],
    wanted: &Wanted,
    monitor: &Monitor,
) -> Result<Findings> {
    let (mut findings, n_rows) = (Findings::default(), encoded.n_rows);
    let shape = (n_rows, encoded.features.len());
    if !can_decompose(&[L1, L2, L3], wanted, shape, &mut findings.notes) {
        return Ok(findings);
    }
    let rows: Vec<usize> = (0..n_rows).collect();
    let residuals = least_squares(Design::new(encoded, &rows, monitor)?, target)?;
    for (measure, power) in [(L1, 1), (L2, 2)] {
        let values = residuals.iter().map(|residual| squash(residual.abs().powi(power)));
        findings.add(measure, n_rows, values.collect(), Labels::Rows(rows.clone()));
    }
    if wanted.has(L3) {
        let (steps, rng) = (steps_in_order(target), &mut problem.stream(Purpose::LinearPoints, 0));
        let between = |&[a, b]: &[usize; 2]| {
            squash((residuals[a] + rng.random::<f64>() * (residuals[b] - residuals[a])).powi(2))
        };
        findings.add(L3, n_rows, steps.iter().map(between).collect(), Labels::RowPairs(steps));
    }
    Ok(findings)
}

/// A note if a linear model fits the shuffled target far better than a constant, whose L2 is
/// `of_constant`: its errors on the rows that it was fitted to then mean little.
pub(crate) fn training_error_note(
    findings: &Findings,
    wanted: &Wanted,
    of_constant: f64,
    (n_rows, n_columns): (usize, usize),
) -> Option<Note> {
    /// The share of a constant's error below which the fit to noise is called overfitted.
    const OVERFITTED: f64 = 0.65;

    let &(_, chance) = findings.chance.iter().find(|(measure, _)| *measure == L2)?;
    (chance < OVERFITTED * of_constant).then(|| {
        Note::new(NoteKind::Chance, format!(
            "Read little into {}: a linear model is scored there on the rows that it was fitted \
             to, and with {} for {} it fits a shuffled target too (L2 is then {chance:.3}, against \
             {of_constant:.3} without any column). difficulty() scores it on held-out rows.",
            wanted.names(&[F1v, L1, L2, L3]),
            text::count(n_columns, "column"),
            text::count(n_rows, "row"),
        ))
    })
}

/// A note if the classes are uneven and the SVM does no better than a constant, whose L2 is
/// `of_constant`. The hinge loss often settles for that, even where a linear score ranks rows well.
pub(crate) fn uneven_classes_note(
    findings: &Findings,
    wanted: &Wanted,
    of_constant: f64,
) -> Option<Note> {
    /// The smaller class's share below which two classes are uneven.
    const UNEVEN: f64 = 0.3;
    /// The share of a constant's error from which a model is no better.
    const NO_BETTER: f64 = 0.98;

    let error = findings.measures.iter().find(|found| found.measure == L2)?.mean();
    (of_constant < UNEVEN && error >= NO_BETTER * of_constant).then(|| {
        let text = format!(
            "Read little into {}: the linear model there errs about as often as always naming the \
             larger class. With classes this uneven it may do so even if the columns tell them \
             apart.",
            wanted.names(&[L1, L2, L3]),
        );
        Note::new(NoteKind::RareClass, text)
    })
}
