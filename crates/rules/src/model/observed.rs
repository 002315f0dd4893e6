//! The outcomes of new rows, in a model's terms.

use tabsight_base::chance::Design;
use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Level, Monitor, Note, NoteKind, Result,
    Table, Target, Task, stray_classes, text,
};

use super::{Model, Predicted};

/// The rows of an [`Input`] that have an outcome and a positive weight.
pub(super) struct Observed<'a> {
    pub features: Table<'a>,
    pub outcomes: Outcomes,
    pub notes: Vec<Note>,
    weights: Option<Vec<f64>>,
    groups: Option<Groups>,
}

pub(super) enum Outcomes {
    /// Positions in the model's classes.
    Classes(Vec<u32>),
    Values(Vec<f64>),
    /// Counts and their exposures; or whether each follow-up ended in the event, and its length.
    Events {
        events: Vec<f64>,
        time: Vec<f64>,
    },
}

impl Observed<'_> {
    pub fn design(&self) -> Design<'_> {
        Design::new(self.weights.as_deref(), self.groups.as_ref())
    }
}

impl Model {
    /// Reads the targets of `input` as the model's own, under the policy of [`Input::read`]. Here
    /// classes and quantities may be constant.
    pub(super) fn observe<'a>(&self, input: Input<'a>, monitor: &Monitor) -> Result<Observed<'a>> {
        if self.scores_are_log_rates() {
            return self.observe_events(input, monitor);
        }
        let [column] = input.targets.columns() else {
            let found = input.targets.n_columns();
            return Err(Error::data(format!("expected one target column, found {found}")));
        };
        input.targets.map_columns(monitor, |_| Ok(()))?;
        let n_rows = input.features.n_rows();
        let (rows, left_out) = Dataset::usable_rows(n_rows, &input.targets, input.weights)?;
        let mut rows = rows.unwrap_or_else(|| (0..n_rows).collect());
        let mut notes = Dataset::left_out_notes([column.name()].into_iter(), &left_out);
        let numbers = self.read_outcomes(column, &rows, &mut notes)?;
        rows.retain(|&row| !numbers[row].is_nan());
        let varies = rows.iter().any(|&row| numbers[row] != numbers[rows[0]]);
        let targets = Table::new(vec![Column::numeric(column.name(), numbers)])?;

        let mut input = input;
        let mut dataset = match self.classes().is_empty() && varies {
            true => {
                (input.targets, notes) = (targets, Vec::new());
                input.task(Task::Regression).read(monitor)?
            }
            false => {
                input.targets = input.targets.select(&[]);
                let mut dataset = input.task(Task::Auto).read(monitor)?;
                let is_kept = |at: &usize| rows.binary_search(&dataset.input_row(*at)).is_ok();
                let kept: Vec<usize> = (0..dataset.features.n_rows()).filter(is_kept).collect();
                if kept.len() < dataset.features.n_rows() {
                    dataset.keep_rows(&kept);
                }
                (dataset.targets, dataset.notes) = (targets.take_rows(&rows), Vec::new());
                dataset.group_copies(monitor)?;
                dataset
            }
        };
        notes.append(&mut dataset.notes);
        let numbers = dataset.targets.columns()[0].to_vec();
        let outcomes = match self.classes().is_empty() {
            true => Outcomes::Values(numbers),
            false => Outcomes::Classes(numbers.into_iter().map(|class| class as u32).collect()),
        };
        let Dataset { features, weights, groups, .. } = dataset;
        Ok(Observed { features, outcomes, notes, weights, groups })
    }

    /// Each row's quantity, or its position in the classes. It is NaN for a blank, and for a label
    /// that the model lacks if that is on a stray one or two of the usable `rows`.
    fn read_outcomes(
        &self,
        column: &Column<'_>,
        rows: &[usize],
        notes: &mut Vec<Note>,
    ) -> Result<Vec<f64>> {
        let classes: Vec<Level> = self.classes().iter().map(Level::tidy).collect();
        let given = match column.labels() {
            Some(labels) => labels,
            None if classes.is_empty() => return Ok(column.to_vec()),
            None => Categories::from_values(
                column.to_vec().into_iter().map(|it| (!it.is_nan()).then_some(Level::Float(it))),
            ),
        };
        let mut counts = vec![0; given.levels().len()];
        rows.iter().for_each(|&row| counts[given.codes()[row] as usize] += 1);
        let (mut numbers, mut stray, mut n_stray) = (Vec::new(), Vec::new(), 0);
        for ((level, count), is_stray) in
            given.levels().iter().zip(&counts).zip(stray_classes(&counts))
        {
            let exact = self.classes().iter().position(|class| class == level);
            let class = exact.or_else(|| classes.iter().position(|class| *class == level.tidy()));
            let (found, expected) = match classes.is_empty() {
                true => (level.as_number(), "a number"),
                false => (class.map(|class| class as f64), "a class of the model"),
            };
            if found.is_none() && *count > 0 {
                if !is_stray || classes.is_empty() {
                    let problem = format!("holds {:?}, which is not {expected}", level.to_string());
                    return Err(Error::column(column.name(), problem));
                }
                stray.push(level.to_string());
                n_stray += count;
            }
            numbers.push(found.unwrap_or(f64::NAN));
        }
        if n_stray > 0 {
            let (name, rows, labels) =
                (column.name(), text::count(n_stray, "row"), text::list(&stray));
            let text =
                format!("Left out {rows} where {name:?} is {labels}, which the model lacks.");
            notes.push(Note::new(NoteKind::RareClass, text).about(&[name]));
        }
        let number = |&code: &u32| numbers.get(code as usize).copied().unwrap_or(f64::NAN);
        Ok(given.codes().iter().map(number).collect())
    }

    fn observe_events<'a>(&self, input: Input<'a>, monitor: &Monitor) -> Result<Observed<'a>> {
        let is_survival = matches!(self.predicted, Predicted::Survival { .. });
        let (clock, task) = (self.predicted.clock(), self.predicted.task());
        let wrong_task = ![task, Default::default()].contains(&input.task);
        if wrong_task || input.targets.n_columns() != 1 + usize::from(clock.is_some()) {
            return Err(Error::data(match clock {
                _ if is_survival => {
                    "the model was fitted on a survival target; give times and events"
                }
                Some(_) => "the model was fitted on a rate; give counts and their exposure",
                None => "the model was fitted on plain counts; give counts without an exposure",
            }));
        }
        if let Some(clock) = clock {
            let given = &input.targets.columns()[usize::from(!is_survival)];
            if super::Clock::of(given).is_duration != clock.is_duration {
                let fitted = if clock.is_duration { "durations" } else { "numbers" };
                let problem = format!("must hold {fitted}, as the times did at fitting");
                return Err(Error::column(given.name(), problem));
            }
        }
        let dataset = input.task(task).read(monitor)?;
        let outcomes = match dataset.target()? {
            Target::Rate { events, exposure } => Outcomes::Events { events, time: exposure },
            Target::Survival { time, event } => {
                Outcomes::Events { events: event.into_iter().map(f64::from).collect(), time }
            }
            _ => unreachable!("the task was set"),
        };
        let Dataset { features, notes, weights, groups, .. } = dataset;
        Ok(Observed { features, outcomes, notes, weights, groups })
    }
}
