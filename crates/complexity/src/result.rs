//! What [`complexity`](crate::complexity) returns.

use std::fmt;

use serde::Serialize;
use tabsight_base::{Level, Note, Task, text};

use crate::measure::{Measure, Wanted};
use crate::problem::{Outcome, Problem};
use crate::{Feature, Summary};

/// The measures of one problem.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Complexity {
    /// Classification or regression.
    pub task: Task,
    /// The rows that could be used.
    pub n_rows: usize,
    /// The columns that could be used.
    pub n_columns: usize,
    /// The classes, ascending, each with its number of rows. Empty for regression.
    pub classes: Vec<(Level, usize)>,
    /// The measures, group by group.
    pub measures: Vec<Measured>,
    /// N1, N2 and N3 within each class, as far as they were computed.
    pub by_class: Vec<ByClass>,
    /// What was left out, sampled or filled in.
    pub notes: Vec<Note>,
}

/// All values of one measure.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measured {
    /// Which measure this is.
    pub measure: Measure,
    /// At least one value, all finite.
    pub values: Vec<f64>,
    /// What each value belongs to.
    pub labels: Labels,
    /// The rows that it was computed on.
    pub n_rows: usize,
    /// About what the mean would be with the target shuffled. `None` for the measures that a
    /// shuffle does not change, and without [`Options::chance`](crate::Options::chance).
    pub chance: Option<f64>,
}

/// What the values of a measure belong to. Rows are positions in the input.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Labels {
    /// There is one value, for the whole table.
    Table,
    /// A numeric column, or one level of a categorical one.
    Features(Vec<Feature>),
    /// Two positions in [`Complexity::classes`].
    ClassPairs(Vec<[usize; 2]>),
    /// A row.
    Rows(Vec<usize>),
    /// Two rows: the ends of an edge or a step, or those between which a point lies.
    RowPairs(Vec<[usize; 2]>),
}

/// One measure within each of [`Complexity::classes`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ByClass {
    /// N1, N2 or N3.
    pub measure: Measure,
    /// The mean over each class's rows.
    pub values: Vec<f64>,
    /// What shuffled labels would give.
    pub chance: Vec<f64>,
}

impl Complexity {
    /// The values of `measure`, unless it was not asked for or had to be left out.
    pub fn get(&self, measure: Measure) -> Option<&Measured> {
        self.measures.iter().find(|measured| measured.measure == measure)
    }
}

impl Measured {
    /// The mean of the values.
    pub fn mean(&self) -> f64 {
        Summary::mean(&self.values)
    }
}

impl fmt::Display for Complexity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let task: &str = self.task.into();
        writeln!(formatter, "Complexity of {task} on {}", text::count(self.n_rows, "row"))?;
        writeln!(formatter, "{:>11}{:>8}", "value", "chance")?;
        for measured in &self.measures {
            let (measure, mean) = (measured.measure, measured.mean());
            let chance = measured.chance.map_or(String::new(), |chance| format!("{chance:.3}"));
            writeln!(
                formatter,
                "{measure:<4}{mean:>7.3}{chance:>8}  {}",
                measure.meaning(self.task)
            )?;
        }
        self.notes.iter().try_for_each(|note| writeln!(formatter, "Note: {note}"))
    }
}

/// What one part of the work found, with rows still as positions in the [`Problem`].
#[derive(Default)]
pub(crate) struct Findings {
    pub measures: Vec<Measured>,
    pub chance: Vec<(Measure, f64)>,
    pub by_class: Vec<ByClass>,
    pub notes: Vec<Note>,
}

impl Findings {
    pub fn add(&mut self, measure: Measure, n_rows: usize, values: Vec<f64>, labels: Labels) {
        self.measures.push(Measured { measure, values, labels, n_rows, chance: None });
    }

    pub fn add_one(&mut self, measure: Measure, n_rows: usize, value: f64) {
        self.add(measure, n_rows, vec![value], Labels::Table);
    }

    pub fn merge(&mut self, other: Self) {
        self.measures.extend(other.measures);
        self.chance.extend(other.chance);
        self.by_class.extend(other.by_class);
        self.notes.extend(other.notes);
    }

    /// Drops the by-products that nobody asked for, and speaks in the input's rows and columns.
    pub fn finish(
        mut self,
        problem: Problem<'_>,
        wanted: &Wanted,
        with_chance: bool,
    ) -> Complexity {
        self.measures.retain(|measured| wanted.has(measured.measure));
        self.measures.sort_by_key(|measured| measured.measure);
        let to_input = |row: &mut usize| *row = problem.input_row(*row);
        for measured in &mut self.measures {
            let chance = self.chance.iter().find(|(measure, _)| *measure == measured.measure);
            measured.chance = chance.filter(|_| with_chance).map(|&(_, level)| level);
            match &mut measured.labels {
                Labels::Rows(rows) => rows.iter_mut().for_each(to_input),
                Labels::RowPairs(pairs) => pairs.iter_mut().flatten().for_each(to_input),
                Labels::Features(features) => features
                    .iter_mut()
                    .for_each(|feature| feature.column = problem.columns.positions[feature.column]),
                Labels::Table | Labels::ClassPairs(_) => {}
            }
        }
        let classes = match &problem.outcome {
            Outcome::Classes(classes) => (classes.by_level.iter())
                .map(|&class| (classes.levels[class].clone(), classes.members[class].len()))
                .collect(),
            Outcome::Values(_) => Vec::new(),
        };
        Complexity {
            task: problem.task(),
            n_rows: problem.n_rows(),
            n_columns: problem.features.n_columns(),
            classes,
            measures: self.measures,
            by_class: self.by_class,
            notes: [problem.notes, self.notes].concat(),
        }
    }
}
