//! The one way to split rows into folds for held-out scores.

use std::cmp::Reverse;

use rand::seq::SliceRandom;

use crate::random::Stream;
use crate::{Error, Groups, Result, Target, text};

/// Folds times strata that can be balanced at once.
const MAX_CELLS: usize = 1 << 26;

/// Positions of rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fold {
    /// The rows to fit on.
    pub train: Vec<usize>,
    /// The rows to predict.
    pub test: Vec<usize>,
}

/// A random fold for each row. No fold is empty, each stratum is spread as evenly as it can be, and
/// the rows of a group share a fold. The numbers that name the strata change no result.
///
/// ```
/// use tabsight_base::{Groups, folds::Partition, random};
///
/// let patients = Groups::new(["ann", "ann", "bo", "cy", "di", "di"]);
/// let is_ill = [1, 1, 1, 0, 0, 0];
/// let folds = Partition::new(6, 2, Some(&is_ill), Some(&patients), &mut random::stream(0, &[]))?;
/// assert_eq!(folds.codes()[0], folds.codes()[1]);
/// assert!(folds.iter().all(|fold| fold.test.iter().any(|&row| is_ill[row] == 1)));
/// # Ok::<(), tabsight_base::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    codes: Vec<u32>,
    n_folds: usize,
}

impl Partition {
    /// Splits `n_rows` rows, whose `strata` are codes such as classes.
    ///
    /// # Errors
    ///
    /// If there are fewer than two folds or the lengths differ; [`Error::Unsuitable`] if there are
    /// fewer rows or groups than folds.
    pub fn new(
        n_rows: usize,
        n_folds: usize,
        strata: Option<&[u32]>,
        groups: Option<&Groups>,
        rng: &mut Stream,
    ) -> Result<Self> {
        if n_folds < 2 {
            return Err(Error::option("n_folds", n_folds, "at least 2"));
        }
        if [strata, groups.map(Groups::codes)].iter().flatten().any(|it| it.len() != n_rows) {
            return Err(Error::data("folds need one stratum and one group for each row"));
        }
        let groups = groups.filter(|groups| groups.n_groups() < n_rows);
        let (count, noun) = groups.map_or((n_rows, "row"), |groups| (groups.n_groups(), "group"));
        if count < n_folds {
            let found = text::count(count, noun);
            return Err(Error::unsuitable(format!("{n_folds} folds cannot be made of {found}")));
        }
        // Numbered by first row, as groups are.
        let strata = Groups::new((0..n_rows).map(|row| strata.map_or(0, |strata| strata[row])));
        let codes = match groups {
            None => deal_rows(strata.codes(), n_folds, rng),
            Some(groups) => deal_groups(groups, &strata, n_folds, rng)?,
        };
        Ok(Self { codes, n_folds })
    }

    /// Splits the rows of `target`, stratified by class or by whether there was an event.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn of_target(
        target: &Target,
        n_folds: usize,
        groups: Option<&Groups>,
        rng: &mut Stream,
    ) -> Result<Self> {
        let strata: Vec<u32> = match target {
            Target::Classes(classes) => classes.codes().to_vec(),
            Target::Values(values) => vec![0; values.len()],
            Target::Rate { events, .. } => events.iter().map(|&n| u32::from(n > 0.0)).collect(),
            Target::Survival { event, .. } => event.iter().map(|&it| u32::from(it)).collect(),
        };
        Self::new(strata.len(), n_folds, Some(&strata), groups, rng)
    }

    /// The fold that tests each row.
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The number of folds.
    pub fn n_folds(&self) -> usize {
        self.n_folds
    }

    /// The rows of one fold, ascending.
    pub fn fold(&self, index: usize) -> Fold {
        let (test, train) =
            (0..self.codes.len()).partition(|&row| self.codes[row] as usize == index);
        Fold { train, test }
    }

    /// Each fold in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Fold> {
        (0..self.n_folds).map(|index| self.fold(index))
    }
}

/// Deals the shuffled rows like cards, one stratum after another.
fn deal_rows(strata: &[u32], n_folds: usize, rng: &mut Stream) -> Vec<u32> {
    let mut rows: Vec<usize> = (0..strata.len()).collect();
    rows.shuffle(rng);
    rows.sort_by_key(|&row| strata[row]);
    let mut codes = vec![0; rows.len()];
    for (turn, row) in rows.into_iter().enumerate() {
        codes[row] = (turn % n_folds) as u32;
    }
    codes
}

/// Gives each group in turn to the fold that holds least of its strata, which is the greedy way to
/// minimise the sum of the squared shares that the folds have of each stratum.
fn deal_groups(
    groups: &Groups,
    strata: &Groups,
    n_folds: usize,
    rng: &mut Stream,
) -> Result<Vec<u32>> {
    let n_cells = n_folds.saturating_mul(strata.n_groups());
    Error::check_limit("folds times classes", n_cells, MAX_CELLS, "use fewer folds")?;
    let mut totals = vec![0; strata.n_groups()];
    let mut cells = Vec::with_capacity(groups.codes().len());
    for (&group, &stratum) in groups.codes().iter().zip(strata.codes()) {
        totals[stratum as usize] += 1;
        cells.push((group, stratum));
    }
    cells.sort_unstable();
    let mut members: Vec<&[(u32, u32)]> = cells.chunk_by(|a, b| a.0 == b.0).collect();
    members.shuffle(rng);
    // Groups that hold much of a stratum go first, so that the rest can even the folds out.
    members.sort_by_cached_key(|rows| {
        let bulks = counts(rows).map(|(stratum, count)| 2 * n_folds * count / totals[stratum]);
        Reverse(bulks.max())
    });

    let (mut held, mut sizes) = (vec![0.0; n_cells], vec![0; n_folds]);
    let (mut costs, mut fold_of) = (vec![0.0; n_folds], vec![0; groups.n_groups()]);
    for rows in members {
        costs.fill(0.0);
        for (stratum, count) in counts(rows) {
            let factor = count as f64 / (totals[stratum] as f64).powi(2);
            for (cost, held) in costs.iter_mut().zip(&held[stratum * n_folds..]) {
                *cost += factor * held;
            }
        }
        let mut best = 0;
        for fold in 1..n_folds {
            if (costs[fold], sizes[fold]) < (costs[best], sizes[best]) {
                best = fold;
            }
        }
        for (stratum, count) in counts(rows) {
            held[stratum * n_folds + best] += count as f64;
        }
        sizes[best] += rows.len();
        fold_of[rows[0].0 as usize] = best as u32;
    }
    Ok(groups.codes().iter().map(|&group| fold_of[group as usize]).collect())
}

/// The strata of one group's sorted rows, each with its number of rows.
fn counts(rows: &[(u32, u32)]) -> impl Iterator<Item = (usize, usize)> {
    rows.chunk_by(PartialEq::eq).map(|run| (run[0].1 as usize, run.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    fn split(strata: &[u32], groups: Option<&Groups>, seed: u64) -> Partition {
        Partition::new(strata.len(), 5, Some(strata), groups, &mut stream(seed, &[])).unwrap()
    }

    fn tested(folds: &Partition, is_counted: impl Fn(usize) -> bool) -> Vec<usize> {
        folds.iter().map(|fold| fold.test.iter().filter(|&&row| is_counted(row)).count()).collect()
    }

    #[test]
    fn strata_are_spread_evenly_whatever_their_numbers() {
        let strata: Vec<u32> = (0..100).map(|row| u32::from(row % 10 == 3)).collect();
        let folds = split(&strata, None, 1);
        assert_eq!(tested(&folds, |row| strata[row] == 1), [2; 5]);
        assert_eq!(tested(&folds, |_| true), [20; 5]);
        assert_eq!(folds, split(&strata.iter().map(|it| 7 - it).collect::<Vec<_>>(), None, 1));
        assert_eq!(folds, split(&strata, Some(&Groups::new(0..100)), 1));
        assert_ne!(folds, split(&strata, None, 2));
    }

    #[test]
    fn groups_stay_together_and_still_share_out_a_rare_class() {
        let groups = Groups::new((0..300).map(|row| row % 100));
        let strata: Vec<u32> = (0..300).map(|row| u32::from(row % 20 == 0)).collect();
        for seed in 0..20 {
            let folds = split(&strata, Some(&groups), seed);
            assert!((100..300).all(|row| folds.codes()[row] == folds.codes()[row - 100]));
            assert_eq!(tested(&folds, |row| strata[row] == 1), [3; 5]);
            assert_eq!(tested(&folds, |_| true), [60; 5]);
        }
    }

    #[test]
    fn a_large_group_gets_a_fold_of_its_own() {
        let groups = Groups::new((0..100).map(|row: usize| row.max(19)));
        assert_eq!(tested(&split(&[0; 100], Some(&groups), 0), |_| true), [20; 5]);
    }

    #[test]
    fn too_few_groups_do_not_suit() {
        let refused =
            Partition::new(4, 3, None, Some(&Groups::new([1, 1, 2, 2])), &mut stream(0, &[]));
        assert!(matches!(refused, Err(Error::Unsuitable(why)) if why.ends_with("2 groups")));
    }
}
