//! Instance hardness: the neighborhood measures, row by row.

use serde::Serialize;
use tabsight_base::{Column, Error, Input, Level, Monitor, Note, NoteKind, Result, Table, Task};

use crate::encoded::gather;
use crate::geometry::{Cloud, SHORTLIST_LENGTH, spanning_tree};
use crate::measure::Wanted;
use crate::measures::neighborhood::{border, disagreement};
use crate::measures::surroundings::{Depth, Surroundings};
use crate::problem::{Classes, Outcome, Problem, input_of};
use crate::{MAX_NEIGHBORS, MaxRows, Measure, Options, regression};

/// The most rows × neighbours that are held at once (1.6 GB).
const MAX_LINKS: usize = 100_000_000;

/// The options of [`instance_hardness`].
#[derive(Clone, Debug)]
pub struct HardnessOptions {
    /// Classification or regression; by default the input decides.
    pub task: Task,
    /// How many neighbours `kdn` looks at; 5 by default.
    pub n_neighbors: usize,
    /// When to score only a sample of the rows; never, by default.
    pub max_rows: MaxRows,
    /// Seeds the sample and the order of tied distances.
    pub seed: u64,
}

impl Default for HardnessOptions {
    fn default() -> Self {
        Self { task: Task::Auto, n_neighbors: 5, max_rows: MaxRows::All, seed: 0 }
    }
}

/// How hard each row is.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hardness {
    /// The positions in the input of the rows that were scored, ascending.
    pub rows: Vec<usize>,
    /// Their scores.
    pub scores: RowHardness,
    /// What was left out, sampled or filled in.
    pub notes: Vec<Note>,
}

/// A value of each kind for each of [`Hardness::rows`]. Higher is harder, local sets aside.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub enum RowHardness {
    /// The scores of classification.
    Classification(ClassHardness),
    /// The scores of regression.
    Regression {
        /// The error of a linear fit, unless the table is too large both ways for one.
        l1: Option<Vec<f64>>,
        /// The error of the nearest neighbour.
        s3: Vec<f64>,
    },
}

/// The scores of each row in classification. An enemy is a row of another class.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassHardness {
    /// The classes, ascending.
    pub classes: Vec<Level>,
    /// The row's position in `classes`.
    pub class: Vec<usize>,
    /// The share of enemies among its nearest rows.
    pub kdn: Vec<f64>,
    /// a/(a + e), for the distances to the nearest row of its class and to its nearest enemy.
    pub n2: Vec<f64>,
    /// Whether the minimum spanning tree joins it to an enemy.
    pub on_border: Vec<bool>,
    /// How many rows, itself included, are nearer than its nearest enemy.
    pub local_set_size: Vec<usize>,
    /// That enemy's position in the input.
    pub nearest_enemy: Vec<usize>,
}

/// [`score_hardness`] for a table of independent rows and one target column.
///
/// # Errors
///
/// As for [`score_hardness`].
pub fn instance_hardness(
    features: &Table<'_>,
    target: &Column<'_>,
    options: &HardnessOptions,
    monitor: &Monitor,
) -> Result<Hardness> {
    score_hardness(input_of(features, target)?, options, monitor)
}

/// Scores how hard each row is to predict from its neighbours (Smith, Martinez and Giraud-Carrier,
/// 2014). No row is a neighbour of its own group. Weights play no part.
///
/// ```
/// use tabsight_complexity::*;
///
/// let features = Table::new(vec![Column::numeric("x", vec![0.0, 1.0, 2.0, 3.0, 8.0, 9.0])])?;
/// let target = Table::new(vec![Column::text("y", ["a", "b", "a", "a", "b", "b"])])?;
/// let options = HardnessOptions { n_neighbors: 2, ..Default::default() };
/// let hardness = score_hardness(Input::new(&features, &target), &options, &Monitor::default())?;
/// let RowHardness::Classification(scores) = hardness.scores else { unreachable!() };
/// assert_eq!(scores.kdn[1], 1.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// A bad option, a table or target that cannot be used, a limit exceeded, or cancellation.
/// [`Error::Unsuitable`] for rates and survival times.
pub fn score_hardness(
    input: Input<'_>,
    options: &HardnessOptions,
    monitor: &Monitor,
) -> Result<Hardness> {
    if !(1..=MAX_NEIGHBORS).contains(&options.n_neighbors) {
        let expected = format!("1 to {MAX_NEIGHBORS}");
        return Err(Error::option("n_neighbors", options.n_neighbors, expected));
    }
    options.max_rows.validate()?;
    of_problem(&Problem::new(input, options.task, options.seed, monitor)?, options, monitor)
}

pub(crate) fn of_problem(
    problem: &Problem<'_>,
    options: &HardnessOptions,
    monitor: &Monitor,
) -> Result<Hardness> {
    let mut notes = problem.notes.clone();
    let size = options.max_rows.for_distances();
    let (rows, scores) = match &problem.outcome {
        Outcome::Classes(classes) => {
            let rows = problem.sample(size, "hardness", &mut notes);
            let cloud = problem.cloud(rows.clone(), monitor)?;
            let k = options.n_neighbors.min(cloud.most_neighbours());
            if k < options.n_neighbors {
                notes.push(Note::new(
                    NoteKind::Method,
                    format!("kdn looks at {k} neighbours, since there are no more rows."),
                ));
            }
            let remedy = "lower n_neighbors or max_rows";
            Error::check_limit("rows × n_neighbors", rows.len() * k, MAX_LINKS, remedy)?;
            let cloud = cloud.indexed(problem.route)?;
            (rows, RowHardness::Classification(of_classes(problem, classes, &cloud, k)?))
        }
        Outcome::Values(target) => {
            let rows = problem.sample(size, "S3", &mut Vec::new());
            let wanted = Wanted(vec![Measure::L1, Measure::S3]);
            let options =
                Options { max_rows: options.max_rows, chance: false, ..Options::default() };
            let mut found = regression::measure(problem, target, &wanted, &options, monitor)?;
            notes.append(&mut found.notes);
            let mut take = |measure| {
                let at = found.measures.iter().position(|found| found.measure == measure)?;
                Some(found.measures.swap_remove(at).values)
            };
            let l1 = take(Measure::L1).map(|all| gather(&all, &rows));
            (rows, RowHardness::Regression { l1, s3: take(Measure::S3).unwrap_or_default() })
        }
    };
    Ok(Hardness {
        rows: rows.into_iter().map(|row| problem.input_row(row)).collect(),
        scores,
        notes,
    })
}

fn of_classes(
    problem: &Problem<'_>,
    classes: &Classes,
    cloud: &Cloud<'_>,
    k: usize,
) -> Result<ClassHardness> {
    // One link more than k shows whether the last place is tied.
    let found = Surroundings::new(cloud, SHORTLIST_LENGTH.max(k + 1), Depth::LocalSet)?;
    let order = cloud.in_row_order();
    let mut place = vec![0; classes.levels.len()];
    classes.by_level.iter().enumerate().for_each(|(at, &class)| place[class] = at);
    let enemy = |&point: &usize| problem.input_row(cloud.rows[found.enemies[point].to]);
    Ok(ClassHardness {
        classes: classes.by_level.iter().map(|&class| classes.levels[class].clone()).collect(),
        class: order.iter().map(|&point| place[cloud.class_of[point]]).collect(),
        kdn: gather(&disagreement(cloud, &found.lists, k)?, &order),
        n2: gather(&found.ratios, &order),
        local_set_size: gather(&found.local_sets, &order),
        nearest_enemy: order.iter().map(enemy).collect(),
        on_border: gather(&border(cloud, &spanning_tree(cloud, found.lists)?), &order),
    })
}
