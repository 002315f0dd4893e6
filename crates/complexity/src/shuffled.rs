//! The chance levels that have no formula: the measures themselves, on a shuffled target.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use tabsight_base::{Groups, Note, NoteKind, Result, text};

use crate::Measure::{self, F1v, L1, L2, L3};
use crate::measure::Wanted;
use crate::problem::{Outcome, Problem, Purpose};
use crate::result::{Findings, Measured};

/// Costly measures that depend little on the number of rows are shuffled on one row in this many.
const ROWS_PER_SAMPLED: usize = 8;
const MIN_SAMPLE_ROWS: usize = 256;
const MAX_SAMPLE_ROWS: usize = 2048;
/// A table of under `MIN_SAMPLE_ROWS` is shuffled several times.
const MAX_SHUFFLES: usize = 8;

/// The mean of each measure that `measure` finds, over shuffles of the target.
pub(crate) fn on_all_rows(
    problem: &Problem<'_>,
    measure: impl Fn(&Outcome) -> Result<Findings> + Sync,
) -> Result<Vec<(Measure, f64)>> {
    let n_shuffles = (MIN_SAMPLE_ROWS / problem.n_rows()).clamp(1, MAX_SHUFFLES);
    let outcomes = (0..n_shuffles).into_par_iter().filter_map(|index| shuffle(problem, index));
    let runs = outcomes.map(|outcome| measure(&outcome)).collect::<Result<Vec<_>>>()?;
    let mut found: Vec<_> = runs.iter().flat_map(|run| &run.measures).collect();
    found.sort_by_key(|found| found.measure);
    let mean =
        |same: &[&Measured]| same.iter().map(|it| it.mean()).sum::<f64>() / same.len() as f64;
    Ok(found
        .chunk_by(|a, b| a.measure == b.measure)
        .map(|same| (same[0].measure, mean(same)))
        .collect())
}

/// The same on a small sample of the rows, which `measure` gets with their problem.
pub(crate) fn on_a_sample(
    problem: &Problem<'_>,
    measure: impl Fn(&[usize], &Problem<'_>) -> Result<Findings> + Sync,
) -> Result<Vec<(Measure, f64)>> {
    let size = (problem.n_rows() / ROWS_PER_SAMPLED).clamp(MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS);
    let rows = problem.sample(size, "", &mut Vec::new());
    let sample = problem.take_rows(&rows);
    on_all_rows(&sample, |outcome| {
        measure(&rows, &Problem { outcome: outcome.clone(), ..sample.clone() })
    })
}

/// Each group takes the targets of a random group. `None` if that leaves a class without two rows.
fn shuffle(problem: &Problem<'_>, index: usize) -> Option<Outcome> {
    let rng = &mut problem.stream(Purpose::ShuffledTargets, index);
    let mut donors: Vec<usize> =
        (0..problem.groups.as_ref().map_or(problem.n_rows(), Groups::n_groups)).collect();
    donors.shuffle(rng);
    if let Some(groups) = &problem.groups {
        let mut members = vec![Vec::new(); donors.len()];
        groups
            .codes()
            .iter()
            .enumerate()
            .for_each(|(row, &group)| members[group as usize].push(row));
        let mut rows = vec![0; problem.n_rows()];
        for (own, &donor) in members.iter().zip(&donors) {
            own.iter()
                .zip(members[donor].iter().cycle())
                .for_each(|(&row, &from)| rows[row] = from);
        }
        donors = rows;
    }
    let outcome = problem.outcome.take_rows(&donors);
    let is_sound = match &outcome {
        Outcome::Classes(classes) => classes.members.iter().all(|rows| rows.len() >= 2),
        Outcome::Values(_) => true,
    };
    is_sound.then_some(outcome)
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
