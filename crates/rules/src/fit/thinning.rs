//! Every so many rows of a tall table, on which its strong rules are found as well as on all.

use rayon::prelude::*;
use tabsight_base::Target;

use super::binned::Binned;
use super::problem::Problem;

/// About as many rows are kept,
const ROWS: usize = 1 << 16;
/// of a table that has this many times more.
const LEAST_STEP: usize = 4;
const TASK_ROWS: usize = 1 << 12;

/// The rows to keep, ascending, unless the table is small.
///
/// They are evenly spaced in an order that depends only on each row's bins, target and weight, so
/// they are the same rows however the table was sorted, and in any units.
pub(super) fn rows(problem: &Problem<'_>, columns: &[Binned]) -> Option<Vec<usize>> {
    let (response, n_rows) = (&problem.response, problem.response.n_rows());
    let step = Some(n_rows / ROWS).filter(|&step| step >= LEAST_STEP)?;
    let mut order = vec![(0u32, 0u32); u32::try_from(n_rows).ok()? as usize];
    order.par_chunks_mut(TASK_ROWS).enumerate().for_each(|(task, order)| {
        let mut hashes = [0u32; TASK_ROWS];
        for column in columns {
            for (hash, &code) in hashes.iter_mut().zip(&column.codes[task * TASK_ROWS..]) {
                *hash = (hash.rotate_left(13) ^ u32::from(code)).wrapping_mul(0x9e37_79b1);
            }
        }
        for ((cell, hash), row) in order.iter_mut().zip(hashes).zip(task * TASK_ROWS..) {
            *cell = (hash, row as u32);
        }
    });
    let outcome = |row: u32| (response.entry(row as usize), response.masses()[row as usize]);
    order.par_sort_unstable_by_key(|&(hash, _)| hash);
    order.par_chunk_by_mut(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1).for_each(|alike| {
        let bins = |row: u32| columns.iter().map(move |column| column.codes[row as usize]);
        let by_outcome =
            |a: u32, b: u32| outcome(a).partial_cmp(&outcome(b)).expect("outcomes are finite");
        alike.sort_unstable_by(|a, b| bins(a.1).cmp(bins(b.1)).then_with(|| by_outcome(a.1, b.1)));
    });
    let mut rows: Vec<usize> = order.iter().step_by(step).map(|&(_, row)| row as usize).collect();
    rows.sort_unstable();
    // The search needs every class, and some events.
    let mut seen = vec![false; problem.classes().len()];
    match &problem.target {
        Target::Classes(classes) => {
            rows.iter().for_each(|&row| seen[classes.codes()[row] as usize] = true)
        }
        _ => seen.push(rows.iter().any(|&row| response.entry(row) != response.entry(rows[0]))),
    }
    seen.iter().all(|&it| it).then_some(rows)
}
