//! The chance levels that have no formula: the measures themselves, on a shuffled target.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use tabsight_base::{Groups, Result};

use crate::Measure;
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
