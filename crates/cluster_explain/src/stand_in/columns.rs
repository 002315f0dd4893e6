//! Which columns the Gower distance compares.
//!
//! Plain labels do not say which columns made them. Among many unrelated columns the nearest row is
//! nearly a random one, and shuffling any column would seem to matter. So where the distance over
//! all columns reproduces the labels badly and the related columns do far better, those are used.

use ndarray::Array2;
use tabsight_base::{
    Dense, DenseValues, Error, Monitor, Note, NoteKind, Result, Table, quantile, text,
};

use super::{References, Space};
use crate::Assignment;
use crate::association::{SIGNIFICANT, excess};

/// The rows that each choice of columns is tried on.
const TRIAL_ROWS: usize = 1_000;
/// All columns stay if their errors are below this share of those of naming the largest cluster.
const GOOD_ENOUGH: f64 = 0.2;
const MAX_BINS: usize = 16;
/// Rarer levels than the commonest this many share a bin.
const MAX_LEVEL_BINS: usize = 255;

/// The positions of the columns to compare; `references` are the rows searched, in random order.
pub(super) fn choose(
    table: &Table<'_>,
    given: &Assignment,
    references: &[usize],
    monitor: &Monitor,
    notes: &mut Vec<Note>,
) -> Result<Vec<usize>> {
    let screened = table.screen(monitor, notes, |column| Ok(column.index))?;
    let usable: Vec<usize> = screened.into_iter().filter_map(|column| column.usable()).collect();
    if usable.is_empty() {
        return Err(Error::data("no column varies, so rows have no nearest neighbour"));
    }
    let sample = table.take_rows(references);
    let labels = references.iter().map(|&row| given.labels()[row]).collect();
    let given = Assignment::new(labels, given.sizes().len(), None)?;
    let searched: Vec<usize> = (0..references.len()).collect();
    let tried = &searched[..searched.len().min(TRIAL_ROWS)];
    let errors = |columns: &[usize]| -> Result<f64> {
        let points = Space::gower(&sample, columns.to_vec(), monitor)?.points(&sample, monitor)?;
        let found = References::new(&points, &given, &searched, monitor)?
            .relabel(&points, tried, monitor)?;
        Ok(found.iter().zip(given.labels()).filter(|(a, b)| a != b).count() as f64)
    };
    let with_all = errors(&usable)?;
    let largest = *given.sizes().iter().max().unwrap_or(&0) as f64 / searched.len() as f64;
    if with_all <= GOOD_ENOUGH * (1.0 - largest) * tried.len() as f64 {
        return Ok(usable);
    }

    let strengths = sample.select(&usable).map_columns(monitor, |c| Ok(strength(c, &given)))?;
    let mut related: Vec<_> = strengths.into_iter().zip(usable.iter().copied()).collect();
    related.retain(|&(strength, _)| strength > SIGNIFICANT);
    related.sort_by(|a, b| b.0.total_cmp(&a.0));
    let related: Vec<usize> = related.into_iter().map(|(_, column)| column).collect();
    let fewer = |&count: &usize| Some(count * 2 / 3);
    let counts = std::iter::successors(Some(related.len()), fewer).take_while(|&count| count > 0);
    let trials = counts.map(|count| Ok((count, errors(&related[..count])?)));
    let trials: Vec<(usize, f64)> = trials.collect::<Result<_>>()?;
    // The most columns that do as well as the best choice, to within its sampling error.
    let least = trials.iter().fold(f64::INFINITY, |least, trial| least.min(trial.1));
    let chosen = trials.iter().find(|(_, errors)| *errors <= least + least.sqrt());
    let Some(&(count, _)) = chosen.filter(|_| 1.5 * least <= with_all) else { return Ok(usable) };
    let names: Vec<&str> = related[..count].iter().map(|&column| table.name(column)).collect();
    notes.push(Note::new(NoteKind::Method, format!(
        "The distance over all columns reproduces the labels poorly, so the stand-in compares only \
         the {} most related to them: {}. The others have no effect.",
        text::count(count, "column"),
        text::list(&names),
    )).about(&names));
    Ok(related[..count].to_vec())
}

/// How far beyond chance a column's bins go with the labels.
fn strength(column: Dense<'_>, given: &Assignment) -> f64 {
    let bins: Vec<usize> = match column.values {
        DenseValues::Categorical(categories) => {
            let mut commonest: Vec<usize> = (0..categories.counts().len()).collect();
            commonest.sort_by_key(|&level| std::cmp::Reverse(categories.counts()[level]));
            let mut bins = vec![0; commonest.len()];
            (1..=MAX_LEVEL_BINS).zip(commonest).for_each(|(bin, level)| bins[level] = bin);
            categories.codes().iter().map(|&code| *bins.get(code as usize).unwrap_or(&0)).collect()
        }
        DenseValues::Numeric(values, _) => {
            let sorted = quantile::sorted_present(values);
            let n_bins = ((sorted.len() as f64).cbrt() as usize).clamp(2, MAX_BINS);
            let edges: Vec<f64> =
                sorted.into_iter().step_by(values.len().div_ceil(n_bins)).collect();
            // A value on an edge gets a bin of its own if ties repeat the edge, as for rare flags.
            let is_tied = |value: f64| edges.iter().filter(|&&edge| edge == value).count() > 1;
            let bin = |&value: &f64| match value.is_nan() {
                true => 0,
                false => {
                    2 * edges.partition_point(|&edge| edge <= value) + usize::from(is_tied(value))
                }
            };
            values.iter().map(bin).collect()
        }
    };
    let n_bins = bins.iter().max().map_or(0, |last| last + 1);
    let mut counts = Array2::zeros((n_bins, given.sizes().len()));
    for (bin, &label) in bins.into_iter().zip(given.labels()) {
        counts[[bin, label as usize]] += 1.0;
    }
    excess(counts.view())
}
