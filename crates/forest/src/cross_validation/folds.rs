//! Which rows each forest of a cross-validation is trained and tested on.

use std::cmp::Reverse;

use rand::seq::SliceRandom;
use tabsight_base::{Error, Result, random};

use crate::limits::MAX_FOLDS;
use crate::options::check_count;
use crate::problem::Problem;
use tabsight_rules::outcome::Labels;

/// How [`cross_validate`](crate::cross_validate) divides the rows. The default is ten repeats of
/// ten random folds.
#[derive(Clone, Debug, PartialEq)]
pub enum Folds {
    /// Random folds, stratified by class unless there are groups.
    Random {
        /// Folds per repeat.
        n_folds: usize,
        /// Repeats, each with new folds and forests.
        n_repeats: usize,
        /// A group per row; a group's rows stay in one fold.
        groups: Option<Vec<u32>>,
    },
    /// The caller's folds. If they fall into runs of two or more within which no row is tested
    /// twice, each run is a repeat; otherwise all are one.
    Given(Vec<Fold>),
}

/// Positions of rows in the input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fold {
    /// The rows to fit on.
    pub train: Vec<usize>,
    /// The rows to predict.
    pub test: Vec<usize>,
}

impl Default for Folds {
    fn default() -> Self {
        Self::Random { n_folds: 10, n_repeats: 10, groups: None }
    }
}

/// One repeat. Random folds list their rows only on demand, to keep memory linear.
pub(super) enum Repeat {
    Random { n_folds: usize, seed: u64 },
    Given(Vec<Fold>),
}

/// All repeats, in terms of the rows that the problem kept.
pub(super) struct Plan {
    pub repeats: Vec<Repeat>,
    /// The rows that stay together, if there are groups.
    groups: Option<Vec<Vec<usize>>>,
}

impl Plan {
    pub fn new(folds: &Folds, problem: &Problem<'_, '_>, n_input_rows: usize) -> Result<Self> {
        let n_rows = problem.outcome.n_rows();
        let (n_folds, n_repeats, groups) = match folds {
            Folds::Given(folds) => {
                return Ok(Self { repeats: given(folds, problem, n_input_rows)?, groups: None });
            }
            Folds::Random { n_folds, n_repeats, groups } => (*n_folds, *n_repeats, groups),
        };
        check_count("n_folds", n_folds, 2, MAX_FOLDS)?;
        check_count("n_repeats", n_repeats, 1, MAX_FOLDS / n_folds)?;
        if let Some(found) = groups.as_ref().map(Vec::len).filter(|&found| found != n_input_rows) {
            let message = format!("the lengths differ: {n_input_rows} rows, but {found} groups");
            return Err(Error::data(message));
        }
        let groups = groups.as_ref().map(|groups| {
            let group = |&row: &usize| groups[problem.dataset.input_row(row)];
            let mut rows: Vec<usize> = (0..n_rows).collect();
            rows.sort_by_key(group);
            let mut groups: Vec<_> =
                rows.chunk_by(|a, b| group(a) == group(b)).map(<[_]>::to_vec).collect();
            groups.sort_unstable();
            groups
        });
        let (count, noun) = groups.as_ref().map_or((n_rows, "rows"), |all| (all.len(), "groups"));
        if n_folds > count {
            return Err(Error::option("n_folds", n_folds, format!("at most the {count} {noun}")));
        }
        let repeat = |repeat: usize| Repeat::Random {
            n_folds,
            seed: random::mix(problem.options.seed) ^ repeat as u64,
        };
        Ok(Self { repeats: (0..n_repeats).map(repeat).collect(), groups })
    }

    /// The rows of fold `index` of `repeat`.
    pub fn fold(&self, repeat: &Repeat, index: usize, problem: &Problem<'_, '_>) -> Fold {
        let (n_folds, mut rng) = match repeat {
            Repeat::Given(folds) => return folds[index].clone(),
            Repeat::Random { n_folds, seed } => (*n_folds, random::stream(*seed, &[])),
        };
        let n_rows = problem.outcome.n_rows();
        let mut is_tested = vec![false; n_rows];
        if let Some(groups) = &self.groups {
            let mut groups: Vec<&Vec<usize>> = groups.iter().collect();
            groups.shuffle(&mut rng);
            // Large groups go first so that the folds end up even; the rest keep their random order.
            groups.sort_by_key(|rows| Reverse(2 * n_folds * rows.len() / n_rows));
            let mut sizes = vec![0; n_folds];
            for rows in groups {
                let smallest = (0..n_folds).min_by_key(|&fold| sizes[fold]).unwrap_or(0);
                sizes[smallest] += rows.len();
                rows.iter().for_each(|&row| is_tested[row] = smallest == index);
            }
        } else {
            let mut rows: Vec<usize> = (0..n_rows).collect();
            rows.shuffle(&mut rng);
            if let Labels::Classes { codes, n_classes } = &problem.outcome.labels {
                let mut first_rows = vec![0; *n_classes];
                (0..n_rows).rev().for_each(|row| first_rows[codes[row] as usize] = row);
                rows.sort_by_key(|&row| first_rows[codes[row] as usize]);
            }
            rows.iter().skip(index).step_by(n_folds).for_each(|&row| is_tested[row] = true);
        }
        let (test, train) = (0..n_rows).partition(|&row| is_tested[row]);
        Fold { train, test }
    }
}

impl Repeat {
    pub fn n_folds(&self) -> usize {
        match self {
            Self::Random { n_folds, .. } => *n_folds,
            Self::Given(folds) => folds.len(),
        }
    }
}

fn given(folds: &[Fold], problem: &Problem<'_, '_>, n_input_rows: usize) -> Result<Vec<Repeat>> {
    check_count("the number of folds in cv", folds.len(), 2, MAX_FOLDS)?;
    let mut kept = vec![None; n_input_rows];
    (0..problem.outcome.n_rows()).for_each(|row| kept[problem.dataset.input_row(row)] = Some(row));
    let translate = |rows: &[usize]| -> Result<Vec<usize>> {
        if let Some(row) = rows.iter().find(|&&row| row >= n_input_rows) {
            return Err(Error::data(format!("cv names row {row}, but there are {n_input_rows}")));
        }
        Ok(rows.iter().filter_map(|&row| kept[row]).collect())
    };

    let mut repeats: Vec<Vec<Fold>> = Vec::new();
    let mut was_tested = vec![false; problem.outcome.n_rows()];
    for Fold { train, test } in folds {
        let fold = Fold { train: translate(train)?, test: translate(test)? };
        if fold.train.is_empty() {
            return Err(Error::data("a fold of cv has no rows to train on"));
        }
        if repeats.is_empty() || fold.test.iter().any(|&row| was_tested[row]) {
            repeats.push(Vec::new());
            was_tested.fill(false);
        }
        fold.test.iter().for_each(|&row| was_tested[row] = true);
        let last = repeats.len() - 1;
        repeats[last].push(fold);
    }
    if repeats.iter().any(|folds| folds.len() < 2) {
        repeats = vec![repeats.concat()];
    }
    Ok(repeats.into_iter().map(Repeat::Given).collect())
}
