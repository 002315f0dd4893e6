//! The smallest change that moves a row to another cluster.
//!
//! Smallest means the fewest columns, and then the least Gower distance. New values are ones that
//! the column holds in other rows, so the model can take them, and they keep the column's type.

use rand::RngExt;
use rand::seq::index;
use serde::Serialize;
use tabsight_base::random::{self, Stream};
use tabsight_base::{Error, Result};

use super::choices::{Choices, Values};
use super::{Asked, Inspector, fewest};

/// The values of one column that are tried in one call of the model.
const SINGLE_VALUES: usize = 64;
/// Pairs of columns are tried with this many values of each, up to this many rows in all.
const PAIR_VALUES: usize = 8;
const MAX_PAIR_TRIALS: usize = 50_000;
/// The rows of other clusters that are copied from, and as many random rows.
const DONORS: usize = 256;
/// The successes of each stage that are made smaller.
const FINALISTS: usize = 6;
/// Of a longer change, only the last steps have room to be shortened.
const SHORTENED_STEPS: usize = 32;
/// With more columns, a native model's own search is left to itself.
const SEARCHED_COLUMNS: usize = 100;

/// The options of [`Inspector::counterfactual`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CounterfactualOptions {
    /// The label to reach. By default any other cluster will do.
    pub to: Option<u32>,
    /// The positions of the columns that may change. By default, all that have choices.
    pub columns: Option<Vec<usize>>,
    /// The seed of the search.
    pub seed: u64,
}

/// One column's new value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The column's position.
    pub column: usize,
    /// A row of the table that holds the new value.
    pub source: usize,
    /// The step as a share of the column's range; 1 for another level, or for filling a gap.
    pub distance: f64,
}

/// The result of [`Inspector::counterfactual`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Counterfactual {
    /// The row's label as it is.
    pub cluster: u32,
    /// Its label after the changes.
    pub to: u32,
    /// The changes, by column.
    pub changes: Vec<Change>,
    /// Whether fewer columns are proven not to suffice. Otherwise these are the fewest found.
    pub is_fewest: bool,
}

/// Some changes, each as a place in [`Problem::columns`] and one of that column's choices.
pub(super) type Trial = Vec<(usize, usize)>;

/// One row, the columns that may change with their positions, and the labels to reach.
pub(super) struct Problem<'a> {
    pub row: usize,
    pub columns: Vec<(usize, &'a Values)>,
    pub goals: Vec<u32>,
}

impl Problem<'_> {
    fn distance(&self, trial: &Trial) -> f64 {
        trial.iter().map(|&(at, choice)| self.columns[at].1.distance(self.row, choice)).sum()
    }

    /// Puts the smallest first.
    fn sort(&self, trials: &mut [Trial]) {
        trials.sort_by_cached_key(|trial| (trial.len(), self.distance(trial).to_bits()));
    }

    /// The columns of a trial, each with whether it rises.
    fn directions(&self, trial: &Trial) -> Vec<(usize, bool)> {
        let rises =
            |at: usize, choice| self.columns[at].1.place(self.row).is_some_and(|own| choice >= own);
        trial.iter().map(|&(at, choice)| (at, rises(at, choice))).collect()
    }

    fn singles(&self, most: usize) -> Vec<(usize, usize)> {
        let mut singles = Vec::new();
        for (at, (_, values)) in self.columns.iter().enumerate() {
            singles.extend(values.spread(self.row, most).into_iter().map(|choice| (at, choice)));
        }
        singles
    }

    fn pairs(&self) -> Vec<Trial> {
        let (singles, mut pairs) = (self.singles(PAIR_VALUES), Vec::new());
        if singles.len().pow(2) <= 2 * MAX_PAIR_TRIALS {
            for &first in &singles {
                pairs.extend(singles.iter().filter(|it| it.0 > first.0).map(|&it| vec![first, it]));
            }
        }
        pairs
    }

    /// Copies of rows that are where this one should go, and random rows.
    fn copies(&self, labels: &[u32], rng: &mut Stream) -> Vec<Trial> {
        let there: Vec<usize> =
            (0..labels.len()).filter(|&row| self.goals.contains(&labels[row])).collect();
        let donors = index::sample(rng, there.len(), there.len().min(DONORS));
        let donors = donors.into_iter().map(|at| Some(there[at])).chain([None; DONORS]);
        let mut trials = Vec::new();
        for donor in donors {
            let mut trial = Trial::new();
            for (at, (_, values)) in self.columns.iter().enumerate() {
                let choice = match donor {
                    Some(donor) => values.choice_of(donor),
                    None => Some(rng.random_range(0..values.rows.len())),
                };
                trial.extend(
                    choice.filter(|&it| values.distance(self.row, it) > 0.0).map(|it| (at, it)),
                );
            }
            trials.push(trial);
        }
        trials
    }
}

impl Inspector<'_> {
    /// Finds the smallest change that moves `row` to another cluster: in the fewest columns, and
    /// then by the least Gower distance (after Wachter, Mittelstadt and Russell, 2018).
    ///
    /// For a native model a change in one column is exact, and so is the number of columns unless
    /// the model is a mixture. Any other model is searched.
    ///
    /// # Errors
    ///
    /// [`Error::Unsuitable`] if no change was found that moves the row; others if the row is out
    /// of range or in the wanted cluster already, or the model fails.
    pub fn counterfactual(
        &mut self,
        choices: &Choices,
        row: usize,
        options: &CounterfactualOptions,
    ) -> Result<Counterfactual> {
        let cluster = self.labels(&self.unchanged(row)?, None)?[0];
        let goals = match options.to {
            None => self.rivals(cluster)?,
            Some(to) if to == cluster => {
                return Err(Error::data("the row is in that cluster already"));
            }
            Some(to) if (to as usize) < self.assignment.sizes().len() => vec![to],
            Some(to) => return Err(Error::option("to", to, "the label of a cluster")),
        };
        let mut columns = Vec::new();
        for values in choices.columns.iter().filter(|values| !values.rows.is_empty()) {
            let position = self.names.iter().position(|name| *name == values.name);
            let is_allowed = |at: &usize| options.columns.as_ref().is_none_or(|it| it.contains(at));
            columns.extend(position.filter(is_allowed).map(|position| (position, values)));
        }
        let problem = Problem { row, columns, goals };

        let exact = match &self.model {
            Asked::Native(native) => fewest::search(native, &problem, self.monitor)?,
            Asked::Called(_) => fewest::Found::default(),
        };
        let mut finalists = self.moving(&problem, Vec::from_iter(exact.trial), 1)?;
        let is_fewest = exact.is_proven && !finalists.is_empty();
        // Among many columns, a search without the costs is slow and does no better.
        if finalists.is_empty() || !is_fewest && problem.columns.len() <= SEARCHED_COLUMNS {
            finalists
                .extend(self.search(&problem, &mut random::stream(options.seed, &[row as u64]))?);
        }
        for trial in &mut finalists {
            self.shorten_steps(&problem, trial)?;
        }
        problem.sort(&mut finalists);
        let Some(best) = finalists.first() else {
            return Err(Error::unsuitable(
                "found no values of these columns that move the row there; allow more `features`",
            ));
        };
        let change = |&(at, choice): &(usize, usize)| {
            let (column, values) = problem.columns[at];
            Change { column, source: values.rows[choice], distance: values.distance(row, choice) }
        };
        let mut changes: Vec<Change> = best.iter().map(change).collect();
        changes.sort_by_key(|change| change.column);
        let to = self.labels_after(&problem, std::slice::from_ref(best))?[0];
        Ok(Counterfactual { cluster, to, is_fewest: is_fewest || changes.len() == 1, changes })
    }

    /// Single columns, then pairs, then copies of other rows from which columns are put back.
    fn search(&mut self, problem: &Problem<'_>, rng: &mut Stream) -> Result<Vec<Trial>> {
        let singles = problem.singles(SINGLE_VALUES).into_iter().map(|it| vec![it]).collect();
        let mut found = self.moving(problem, singles, FINALISTS)?;
        if found.is_empty() {
            found = self.moving(problem, problem.pairs(), FINALISTS)?;
        }
        if found.is_empty() {
            found =
                self.moving(problem, problem.copies(self.assignment.labels(), rng), FINALISTS)?;
            for trial in &mut found {
                while let Some(fewer) = self.moving(problem, with_fewer(trial, rng), 1)?.pop() {
                    *trial = fewer;
                }
            }
        }
        Ok(found)
    }

    fn labels_after(&mut self, problem: &Problem<'_>, trials: &[Trial]) -> Result<Vec<u32>> {
        let mut sources = Vec::new();
        for trial in trials {
            let mut mixed = self.unchanged(problem.row)?;
            for &(at, choice) in trial {
                let (column, values) = problem.columns[at];
                mixed[column] = values.rows[choice] as u32;
            }
            sources.extend(mixed);
        }
        self.labels(&sources, None)
    }

    /// The `most` smallest `trials` that reach a goal, no two in the same columns and directions.
    fn moving(
        &mut self,
        problem: &Problem<'_>,
        mut trials: Vec<Trial>,
        most: usize,
    ) -> Result<Vec<Trial>> {
        problem.sort(&mut trials);
        let mut found: Vec<Trial> = Vec::new();
        for trials in trials.chunks(self.batch_rows()) {
            for (trial, label) in trials.iter().zip(self.labels_after(problem, trials)?) {
                let is_like =
                    |other: &Trial| problem.directions(other) == problem.directions(trial);
                if problem.goals.contains(&label) && !found.iter().any(is_like) {
                    found.push(trial.clone());
                    if found.len() == most {
                        return Ok(found);
                    }
                }
            }
        }
        Ok(found)
    }

    /// Brings each number back towards the row's own, as far as the row still reaches a goal.
    fn shorten_steps(&mut self, problem: &Problem<'_>, trial: &mut Trial) -> Result<()> {
        for at in trial.len().saturating_sub(SHORTENED_STEPS)..trial.len() {
            let (column, choice) = trial[at];
            let Some(own) = problem.columns[column].1.place(problem.row) else { continue };
            // The choices that are still open, from the row's own value outwards.
            let mut open: Vec<usize> = if choice >= own {
                (own..choice).collect()
            } else {
                (choice + 1..own).rev().collect()
            };
            while !open.is_empty() {
                let stride = open.len().div_ceil(SINGLE_VALUES);
                let with = |part: &[usize]| {
                    let mut other = trial.clone();
                    other[at].1 = part[part.len() - 1];
                    other
                };
                let trials: Vec<Trial> = open.chunks(stride).map(with).collect();
                let labels = self.labels_after(problem, &trials)?;
                let Some(first) = labels.iter().position(|it| problem.goals.contains(it)) else {
                    break;
                };
                trial[at] = trials[first][at];
                open = open.chunks(stride).nth(first).unwrap_or_default().to_vec();
                open.pop();
            }
        }
        trial.retain(|&(at, choice)| problem.columns[at].1.distance(problem.row, choice) > 0.0);
        Ok(())
    }
}

/// Parts of `trial`: without each change, and without several at random.
fn with_fewer(trial: &Trial, rng: &mut Stream) -> Vec<Trial> {
    let count = trial.len();
    let mut parts = Vec::new();
    for left_out in index::sample(rng, count, count.min(DONORS)) {
        parts.push([&trial[..left_out], &trial[left_out + 1..]].concat());
        let size = rng.random_range(count / 2..count);
        let mut kept = index::sample(rng, count, size).into_vec();
        kept.sort_unstable();
        parts.push(kept.into_iter().map(|at| trial[at]).collect());
    }
    parts
}
