//! The outcomes of new rows, in a model's terms.

use tabsight_base::chance::Design;
use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Level, Monitor, Note, Result, Table, Target,
};

use super::{Model, Predicted};
use crate::outcome::take;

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
    /// Reads the targets of `input` as the model's own. Classes and quantities may be constant.
    pub(super) fn observe<'a>(&self, input: Input<'a>, monitor: &Monitor) -> Result<Observed<'a>> {
        if self.scores_are_log_rates() {
            return self.observe_events(input, monitor);
        }
        let Input { features, targets, weights, groups, .. } = input;
        if targets.n_columns() != 1 {
            let found = targets.n_columns();
            return Err(Error::data(format!("expected one target column, found {found}")));
        }
        targets.map_columns(monitor, |_| Ok(()))?;
        let (rows, left_out) = Dataset::usable_rows(features.n_rows(), &targets, weights)?;
        weights.map_or(Ok(()), |weights| Dataset::check_weights(weights, features.n_rows()))?;
        if groups.as_ref().is_some_and(|groups| groups.codes().len() != features.n_rows()) {
            return Err(Error::data("the lengths differ: groups needs a value for each row"));
        }
        let notes = Dataset::left_out_notes([targets.name(0)].into_iter(), &left_out);
        let (features, targets, weights, groups) = match rows {
            None => (features, targets, weights.map(<[f64]>::to_vec), groups),
            Some(rows) => (
                features.take_rows(&rows),
                targets.take_rows(&rows),
                weights.map(|all| take(all, &rows)),
                groups.map(|all| all.take(&rows)),
            ),
        };
        let outcomes = self.read_outcomes(&targets.columns()[0])?;
        Ok(Observed { features, outcomes, notes, weights, groups })
    }

    fn read_outcomes(&self, column: &Column<'_>) -> Result<Outcomes> {
        let classes: Vec<Level> = self.classes().iter().map(Level::tidy).collect();
        let given = match column.labels() {
            Some(labels) => labels,
            None if classes.is_empty() => return Ok(Outcomes::Values(column.to_vec())),
            None => Categories::from_values(
                column.to_vec().into_iter().map(|it| Some(Level::Float(it))),
            ),
        };
        let read = |level: &Level| {
            let exact = self.classes().iter().position(|class| class == level);
            let class = exact.or_else(|| classes.iter().position(|class| *class == level.tidy()));
            let (found, expected) = match classes.is_empty() {
                true => (level.as_number(), "a number"),
                false => (class.map(|class| class as f64), "a class of the model"),
            };
            let problem = || format!("holds {:?}, which is not {expected}", level.to_string());
            found.ok_or_else(|| Error::column(column.name(), problem()))
        };
        let numbers: Vec<f64> = given.levels().iter().map(read).collect::<Result<_>>()?;
        let values = given.codes().iter().map(|&code| numbers[code as usize]);
        Ok(match classes.is_empty() {
            true => Outcomes::Values(values.collect()),
            false => Outcomes::Classes(values.map(|class| class as u32).collect()),
        })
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
