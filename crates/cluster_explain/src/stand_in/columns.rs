//! Which columns the Gower distance compares.
//!
//! Plain labels do not say which columns made them. Among many unrelated columns the nearest row is
//! nearly a random one, and shuffling any column would seem to matter. So where the distance over
//! all columns reproduces the labels badly and the related columns do far better, those are used.

use rayon::prelude::*;
use tabsight_base::chance::{self, Design};
use tabsight_base::{Monitor, Note, NoteKind, Result, text};

use super::Space;
use super::choice::Contest;
use super::nearest::References;
use crate::Assignment;
use crate::relation::Binned;

/// The rows that each choice of columns is tried on.
const TRIAL_ROWS: usize = 1_000;
/// All columns stay if their errors are below this share of those of naming the largest cluster.
const GOOD_ENOUGH: f64 = 0.2;

/// The positions of the columns to compare; `references` are the rows searched, in random order.
pub(super) fn choose(
    contest: &Contest<'_>,
    references: &[usize],
    monitor: &Monitor,
    notes: &mut Vec<Note>,
) -> Result<Vec<usize>> {
    let (usable, sample) = (&contest.usable, contest.table.take_rows(references));
    let labels = references.iter().map(|&row| contest.given.labels()[row]).collect();
    let given = Assignment::new(labels, contest.given.sizes().len(), None)?;
    let groups = contest.groups.map(|groups| groups.take(references));
    let searched: Vec<usize> = (0..references.len()).collect();
    let tried = &searched[..searched.len().min(TRIAL_ROWS)];
    let errors = |columns: &[usize]| -> Result<f64> {
        let points = Space::gower(&sample, columns.to_vec(), monitor)?.points(&sample, monitor)?;
        // One row stands for its group here, so that no row is labelled by its own.
        let found = References::new(&points, given.labels(), &searched, groups.as_ref(), monitor)?
            .relabel(&points, tried, monitor)?;
        Ok(found.iter().zip(given.labels()).filter(|(a, b)| a != b).count() as f64)
    };
    let with_all = errors(usable)?;
    let largest = *given.sizes().iter().max().unwrap_or(&0) as f64 / searched.len() as f64;
    if with_all <= GOOD_ENOUGH * (1.0 - largest) * tried.len() as f64 {
        return Ok(usable.clone());
    }

    let (labels, n_labels) = (given.labels(), given.sizes().len());
    let with_strength = |&column: &usize| {
        let binned = monitor.check().ok().map(|()| Binned::new(&sample.columns()[column]))?;
        let p_value = binned.p_value(labels, n_labels, Design::new(None, groups.as_ref()));
        let is_related = chance::adjust(p_value, usable.len() as f64) <= chance::SIGNIFICANCE;
        is_related.then(|| (binned.strength(labels, n_labels), column))
    };
    let mut related: Vec<(f64, usize)> = usable.par_iter().filter_map(with_strength).collect();
    monitor.check()?;
    related.sort_by(|a, b| b.0.total_cmp(&a.0));
    let related: Vec<usize> = related.into_iter().map(|(_, column)| column).collect();
    let fewer = |&count: &usize| Some(count * 2 / 3);
    let counts = std::iter::successors(Some(related.len()), fewer).take_while(|&count| count > 0);
    let trials = counts.map(|count| Ok((count, errors(&related[..count])?)));
    let trials: Vec<(usize, f64)> = trials.collect::<Result<_>>()?;
    // The most columns that do as well as the best choice, to within its sampling error.
    let least = trials.iter().fold(f64::INFINITY, |least, trial| least.min(trial.1));
    let chosen = trials.iter().find(|(_, errors)| *errors <= least + least.sqrt());
    let Some(&(count, _)) = chosen.filter(|_| 1.5 * least <= with_all) else {
        return Ok(usable.clone());
    };
    let names: Vec<&str> = related[..count].iter().map(|&column| sample.name(column)).collect();
    notes.push(note_on_fewer("The distance over all columns reproduces the labels poorly", &names));
    Ok(related[..count].to_vec())
}

pub(super) fn note_on_fewer(reason: &str, names: &[&str]) -> Note {
    let (count, list) = (text::count(names.len(), "column"), text::list(names));
    let text = format!(
        "{reason}, so the stand-in uses only the {count} most related to the labels: {list}. The \
         others have no effect."
    );
    Note::new(NoteKind::Method, text).about(names)
}
