//! How the caller's test rows overlap with the training rows, and how they differ from them.

use rayon::prelude::*;
use serde::Serialize;
use tabsight_base::chance::{self, Design};
use tabsight_base::{Column, Groups, Monitor, Result, cuts};

use crate::Problem;

const N_BINS: usize = 10;
/// A smaller distance is of no practical weight, however sure it is.
const MIN_DISTANCE: f64 = 0.1;

/// The test rows that a model has already seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Overlap {
    /// Those whose features equal a training row's, ascending, each with the first such row. There
    /// are none if the columns are so coarse that rows are equal by coincidence.
    pub copies: Vec<(usize, usize)>,
    /// Those in a given group that has training rows too, each with the first of them.
    pub in_groups: Vec<(usize, usize)>,
}

impl Overlap {
    /// The test rows of both kinds, ascending.
    pub fn all(&self) -> Vec<usize> {
        let mut rows: Vec<usize> =
            self.copies.iter().chain(&self.in_groups).map(|it| it.0).collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

/// A column, or the target, whose values are distributed differently in the test rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// Its name.
    pub column: String,
    /// The share of the test rows that would have to change their level or decile for the two
    /// distributions to agree: the total variation distance.
    pub distance: f64,
    /// It allows for the number of columns.
    pub p_value: f64,
}

impl Problem {
    /// The test rows that repeat training rows or share their groups.
    pub fn overlap(&self) -> Overlap {
        let seen = |groups: Option<&Groups>| {
            let firsts = groups.map(first_rows).unwrap_or_default().into_iter().enumerate();
            firsts.skip(self.n_train).filter(|&(_, first)| first < self.n_train).collect()
        };
        let given = self.groups.as_ref().filter(|_| self.has_given_groups);
        Overlap { copies: seen(self.copies.as_ref()), in_groups: seen(given) }
    }

    /// The columns that differ between the training and the test rows, beyond chance and by enough
    /// to matter; the largest distance first.
    ///
    /// # Errors
    ///
    /// If the call is cancelled.
    pub fn drift(&self, monitor: &Monitor) -> Result<Vec<Drift>> {
        if self.n_train == self.table.n_rows() {
            return Ok(Vec::new());
        }
        let is_test: Vec<u32> =
            (0..self.table.n_rows()).map(|row| u32::from(row >= self.n_train)).collect();
        let columns: Vec<_> = self.table.columns().iter().chain(self.targets.columns()).collect();
        let compare = |column: &&Column<'_>| {
            monitor.check().map(|()| compare(column, &is_test, self.design()))
        };
        let mut found = columns.par_iter().map(compare).collect::<Result<Vec<Drift>>>()?;
        let p_values: Vec<f64> = found.iter().map(|drift| drift.p_value).collect();
        found.iter_mut().zip(chance::holm(&p_values)).for_each(|(it, p)| it.p_value = p);
        found.retain(|it| it.p_value < chance::SIGNIFICANCE && it.distance >= MIN_DISTANCE);
        found.sort_by(|a, b| b.distance.total_cmp(&a.distance));
        Ok(found)
    }
}

/// For each row, the first row of its group.
pub(crate) fn first_rows(groups: &Groups) -> Vec<usize> {
    let mut firsts = Vec::with_capacity(groups.n_groups());
    let first = |(row, &group): (usize, &u32)| {
        firsts.extend((group as usize == firsts.len()).then_some(row));
        firsts[group as usize]
    };
    groups.codes().iter().enumerate().map(first).collect()
}

fn compare(column: &Column<'_>, is_test: &[u32], design: Design<'_>) -> Drift {
    let (codes, n_levels) = match column.categories() {
        Some(categories) => (categories.codes().to_vec(), categories.levels().len()),
        None => {
            let values = column.to_vec();
            let deciles = cuts::equal_frequency(&values, None, N_BINS);
            (cuts::codes(&values, &deciles).into_iter().map(u32::from).collect(), deciles.len() + 1)
        }
    };
    let (mut sums, mut totals) = (vec![[0.0; 2]; n_levels + 1], [0.0; 2]);
    for (row, (&code, &side)) in codes.iter().zip(is_test).enumerate() {
        sums[(code as usize).min(n_levels)][side as usize] += design.weight(row);
        totals[side as usize] += design.weight(row);
    }
    let gaps = sums.iter().map(|sum| (sum[0] / totals[0] - sum[1] / totals[1]).abs());
    Drift {
        column: column.name().to_owned(),
        distance: gaps.sum::<f64>() / 2.0,
        p_value: chance::with_classes(&codes, n_levels, is_test, 2, design).p_value,
    }
}
