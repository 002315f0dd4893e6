//! Which rows each forest of a cross-validation is trained and tested on.

use tabsight_base::folds::{Fold, Partition};
use tabsight_base::{Error, Result, random};
use tabsight_rules::checks::check_count;

use crate::limits::MAX_FOLDS;
use crate::problem::Problem;

/// How a cross-validation divides the rows. The default is ten repeats of ten random folds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Folds {
    /// Random folds, stratified by class. The rows of a group stay in one fold.
    Random {
        /// Folds per repeat.
        n_folds: usize,
        /// Repeats, each with new folds and forests.
        n_repeats: usize,
        /// A group per row, in place of those of the [`Input`](crate::Input).
        groups: Option<Vec<u32>>,
    },
    /// The caller's folds, as positions in the input. If they fall into runs of two or more within
    /// which no row is tested twice, each run is a repeat; otherwise all are one.
    Given(Vec<Fold>),
}

impl Default for Folds {
    fn default() -> Self {
        Self::Random { n_folds: 10, n_repeats: 10, groups: None }
    }
}

/// The folds of one repeat, in terms of the rows that the problem kept.
pub(super) enum Repeat {
    Random(Partition),
    Given(Vec<Fold>),
}

/// Random repeats are drawn one at a time, to keep memory linear.
pub(super) struct Repeats<'a> {
    pub n_forests: usize,
    pub each: Box<dyn Iterator<Item = Result<Repeat>> + 'a>,
}

impl Folds {
    pub(super) fn repeats<'a>(
        &self,
        problem: &'a Problem<'_, '_>,
        n_input_rows: usize,
    ) -> Result<Repeats<'a>> {
        match *self {
            Self::Given(ref folds) => {
                let each = given(folds, problem, n_input_rows)?.into_iter().map(Repeat::Given);
                Ok(Repeats { n_forests: folds.len(), each: Box::new(each.map(Ok)) })
            }
            Self::Random { n_folds, n_repeats, .. } => {
                check_count("n_folds", n_folds, 2, MAX_FOLDS)?;
                check_count("n_repeats", n_repeats, 1, MAX_FOLDS / n_folds)?;
                let each = (0..n_repeats).map(move |repeat| {
                    let seed = random::mix(problem.options.seed) ^ repeat as u64;
                    let (n_rows, groups) = (problem.outcome.n_rows(), problem.groups());
                    let rng = &mut random::stream(seed, &[]);
                    Partition::new(n_rows, n_folds, problem.class_codes(), groups, rng)
                });
                let each = Box::new(each.map(|folds| folds.map(Repeat::Random)));
                Ok(Repeats { n_forests: n_folds * n_repeats, each })
            }
        }
    }
}

impl Repeat {
    pub fn n_folds(&self) -> usize {
        match self {
            Self::Random(folds) => folds.n_folds(),
            Self::Given(folds) => folds.len(),
        }
    }

    pub fn fold(&self, index: usize) -> Fold {
        match self {
            Self::Random(folds) => folds.fold(index),
            Self::Given(folds) => folds[index].clone(),
        }
    }

    /// Whether a fold trains on some rows of a group and tests on others.
    pub fn splits_a_group(&self, problem: &Problem<'_, '_>) -> bool {
        let (Self::Given(folds), Some(groups)) = (self, problem.groups()) else { return false };
        folds.iter().any(|Fold { train, test }| {
            let mut is_trained_on = vec![false; groups.n_groups()];
            train.iter().for_each(|&row| is_trained_on[groups.codes()[row] as usize] = true);
            test.iter().any(|&row| is_trained_on[groups.codes()[row] as usize])
        })
    }
}

fn given(folds: &[Fold], problem: &Problem<'_, '_>, n_input_rows: usize) -> Result<Vec<Vec<Fold>>> {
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
    Ok(repeats)
}
