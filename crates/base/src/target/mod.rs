//! A target as classes, values, rates or survival times.

mod events;
mod stray;

pub use stray::stray_classes;

use crate::screen::{ColumnSummary, Extremes};
use crate::task::MAX_CLASSES;
use crate::{
    Categories, Column, Dataset, Error, Kind, Level, Monitor, Note, NoteKind, Result, Task,
    WildValues, text,
};

/// The one target of a [`Dataset`]: it varies and has no missing values.
#[derive(Clone, Debug)]
pub enum Target {
    /// A class per row.
    Classes(Categories),
    /// A finite number per row.
    Values(Vec<f64>),
    /// Events per unit of exposure.
    Rate {
        /// Each row's count; never negative.
        events: Vec<f64>,
        /// Each row's exposure; 0 only where there is no event.
        exposure: Vec<f64>,
    },
    /// Times to an event, some of them censored.
    Survival {
        /// How long each row was followed; never negative.
        time: Vec<f64>,
        /// Whether that ended in the event.
        event: Vec<bool>,
    },
}

impl Target {
    /// The task that this target poses; never [`Task::Auto`].
    pub fn task(&self) -> Task {
        match self {
            Self::Classes(_) => Task::Classification,
            Self::Values(_) => Task::Regression,
            Self::Rate { .. } => Task::Rate,
            Self::Survival { .. } => Task::Survival,
        }
    }
}

impl Dataset<'_> {
    /// Reads the target's columns as the task says.
    ///
    /// # Errors
    ///
    /// If they are too many or too few, or hold what the task cannot use.
    pub fn target(&self) -> Result<Target> {
        let task = self.task;
        match task {
            Task::Rate => return events::read_rate(self.targets.columns()),
            Task::Survival => return events::read_survival(self.targets.columns()),
            _ => {}
        }
        let [column] = self.targets.columns() else {
            let found = self.targets.n_columns();
            return Err(Error::data(format!("expected one target column, found {found}")));
        };
        let classes = match column.labels() {
            Some(labels) if task != Task::Regression || !column.is_dated_text() => labels,
            _ if task == Task::Classification => {
                return Ok(Target::Classes(numbered_classes(column)));
            }
            _ => return Ok(Target::Values(column.to_vec())),
        };
        if task != Task::Regression {
            return Ok(Target::Classes(classes));
        }
        let numbers: Option<Vec<f64>> = classes.levels().iter().map(Level::as_number).collect();
        let numbers = numbers.ok_or_else(|| {
            Error::column(column.name(), "holds text, but regression needs a numeric target")
        })?;
        Ok(Target::Values(classes.codes().iter().map(|&code| numbers[code as usize]).collect()))
    }

    /// Checks the targets, chooses the task of a single one, and leaves out the rows in which it
    /// is wild or has no exposure.
    pub(crate) fn screen_targets(&mut self, is_as_given: bool, monitor: &Monitor) -> Result<()> {
        if matches!(self.task, Task::Rate | Task::Survival) {
            return self.screen_events(is_as_given);
        }
        let summaries = self.targets.map_columns(monitor, |y| Ok(ColumnSummary::of_target(y)))?;
        summaries.iter().try_for_each(|it| it.check_target(monitor, &mut self.notes))?;
        let [summary] = &summaries[..] else { return Ok(()) };
        let column = &self.targets.columns()[0];
        if self.task == Task::Auto {
            // A few dates as text, such as the months of a year, are labels.
            let labels = column.is_dated_text().then(|| column.labels()).flatten();
            let are_labels = labels.is_some_and(|it| it.levels().len() <= MAX_CLASSES);
            let choice = summary.task();
            self.task = if are_labels { Task::Classification } else { choice.task };
            self.notes.extend(choice.note.filter(|_| !is_as_given));
        }
        if self.task == Task::Regression
            && self.wild_values == WildValues::Auto
            && let Some(wild) = summary.wild_values()
        {
            self.leave_out_wild_rows(0, &wild);
        }
        Ok(())
    }

    fn screen_events(&mut self, is_as_given: bool) -> Result<()> {
        let n_amounts = if self.task == Task::Rate { self.targets.n_columns() } else { 1 };
        // A code such as -999 must go before it is refused as negative.
        for index in 0..n_amounts.min(self.targets.n_columns()) {
            let column = &self.targets.columns()[index];
            if self.wild_values == WildValues::Auto
                && column.categories().is_none()
                && let Some(wild) =
                    Extremes::of(&column.to_vec()).of_events(column.name(), column.kind())
            {
                self.leave_out_wild_rows(index, &wild);
            }
        }
        let target = self.target()?;
        if let (Target::Survival { time, event }, false) = (&target, is_as_given) {
            self.note_other_times(time);
            self.note_event_marks(event);
        }
        if let Target::Rate { exposure, .. } = target
            && exposure.contains(&0.0)
            && !is_as_given
        {
            let rows: Vec<usize> = (0..exposure.len()).filter(|&row| exposure[row] > 0.0).collect();
            let (name, left_out) =
                (self.targets.name(1), text::count(exposure.len() - rows.len(), "row"));
            let text = format!("Left out {left_out} where {name:?} is 0 and there is no event.");
            self.notes.push(Note::new(NoteKind::RowsLeftOut, text).about(&[name]));
            self.keep_rows(&rows);
        }
        Ok(())
    }
}

fn numbered_classes(column: &Column<'_>) -> Categories {
    let level = |value: f64| match column.kind() {
        Kind::Integer if value as i64 as f64 == value => Level::Integer(value as i64),
        _ => Level::Float(value),
    };
    let keys = column.to_vec().into_iter().map(|value| Some(value.to_bits()));
    Categories::from_keys(keys, |bits| level(f64::from_bits(bits)))
}
