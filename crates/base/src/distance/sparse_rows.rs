//! Rows that are too empty to be anyone's neighbour.
//!
//! Gower's own rule skips gaps, so a row with only a value or two lies at distance 0 from every
//! row that shares those. A few such rows would be the nearest neighbours of a great many.

use crate::{DenseValues, MISSING, Monitor, Result, Table};

/// Beyond this share of the rows, gaps are the table's nature and not a few stray records.
const MAX_SHARE: f64 = 0.05;
/// A gap or two is ordinary, however few the columns are.
const MIN_GAPS: usize = 3;

/// Marks the rows with under half as many values as the median row of their group, such as their
/// class, and at least three fewer. Returns `None` if there are none, or too many to be strays.
///
/// A group of two rows or more keeps at least two unmarked, however empty its rows are.
pub fn sparse_rows(
    table: &Table<'_>,
    group_of: impl Fn(usize) -> usize,
    monitor: &Monitor,
) -> Result<Option<Vec<bool>>> {
    let gaps = table.map_columns(monitor, |dense| {
        Ok(match dense.values {
            _ if dense.n_missing() == 0 => Vec::new(),
            DenseValues::Numeric(values, _) => values.iter().map(|value| value.is_nan()).collect(),
            DenseValues::Categorical(it) => it.codes().iter().map(|&it| it == MISSING).collect(),
        })
    })?;
    if 2 * gaps.iter().filter(|gaps| !gaps.is_empty()).count() <= table.n_columns() {
        return Ok(None);
    }
    let mut n_values = vec![table.n_columns(); table.n_rows()];
    for column in &gaps {
        n_values.iter_mut().zip(column).for_each(|(count, &gap)| *count -= usize::from(gap));
    }
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (row, &count) in n_values.iter().enumerate() {
        groups.resize(groups.len().max(group_of(row) + 1), Vec::new());
        groups[group_of(row)].push(count);
    }
    let lower_median = |mut counts: Vec<usize>| match counts.len() {
        0 => 0,
        size => *counts.select_nth_unstable((size - 1) / 2).1,
    };
    let usual: Vec<usize> = groups.into_iter().map(lower_median).collect();
    // A row with no value at all is far from every other, and does no such harm.
    let falls_short =
        |count: usize, usual: usize| count > 0 && 2 * count < usual && count + MIN_GAPS <= usual;
    let is_sparse: Vec<bool> =
        (0..table.n_rows()).map(|row| falls_short(n_values[row], usual[group_of(row)])).collect();
    let count = is_sparse.iter().filter(|&&is_sparse| is_sparse).count();
    Ok((count > 0 && count as f64 <= MAX_SHARE * table.n_rows() as f64).then_some(is_sparse))
}
