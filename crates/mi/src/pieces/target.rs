//! How the target of a table in pieces is read, decided once from the survey of them all.

use tabsight_base::screen::{ColumnSummary, WildValues};
use tabsight_base::{
    Categories, Column, Error, Input, Kind, Level, Monitor, Note, NumberRange, Result, Table,
    Target, Task, time,
};

use super::Survey;
use super::survey::ColumnSurvey;
use crate::Method;
use crate::binning::{Binning, Coding, Purpose, Sample};
use crate::outcome_plan::{OutcomePlan, Standardization};
use crate::target::{TargetPlan, numbers};

/// The most combinations of the targets' bins, in a table that is read in pieces.
const MAX_TARGET_LEVELS: usize = 1 << 24;
/// As many dates as this, held as text, are labels.
const MAX_DATED_CLASSES: usize = 20;

impl Survey {
    /// The target's plan, and the number of rows that it leaves out as wild.
    pub(super) fn plan_target(
        &self,
        units: Option<&[u64]>,
        notes: &mut Vec<Note>,
        monitor: &Monitor,
    ) -> Result<(TargetPlan, usize)> {
        let (first, targets) = (self.n_features, &self.columns[self.n_features..]);
        let Some(method) = self.method.filter(|_| !targets.is_empty()) else {
            return Ok((TargetPlan::default(), 0));
        };
        let mut plan = TargetPlan::new(targets.iter().map(ColumnSurvey::name), self.task, method)?;
        let is_events = matches!(self.task, Task::Rate | Task::Survival);
        if !is_events {
            targets.iter().try_for_each(|it| it.summary.check_target(monitor, notes))?;
        }
        let mut task = self.task;
        if let ([only], Task::Auto, Method::Gain) = (targets, task, method) {
            let (choice, n_values) = (only.summary.task(), only.distinct.as_ref().map(Vec::len));
            let are_labels = only.is_dated_text && n_values.is_some_and(|n| n <= MAX_DATED_CLASSES);
            task = if are_labels { Task::Classification } else { choice.task };
            notes.extend(choice.note);
        }
        let is_quantity = method == Method::Gain && task == Task::Regression && targets.len() == 1;
        let mut n_wild = 0;
        for (at, ColumnSurvey { summary, .. }) in targets.iter().enumerate() {
            let wild = match task {
                _ if self.wild_values == WildValues::Keep => None,
                Task::Rate => summary.wild_events(),
                Task::Survival if at == 0 => summary.wild_events(),
                _ => summary.wild_values().filter(|_| is_quantity),
            };
            // Of two, it is not known how many rows they share.
            if let Some(wild) = wild.filter(|_| plan.tame.is_none()) {
                notes.push(wild.rows_note());
                (plan.tame, n_wild) = (Some((at, wild.tame)), wild.n_rows);
            }
        }

        if is_events {
            plan.outcome = Some(self.plan_events(&plan, monitor)?);
        } else if is_quantity {
            let summary = &targets[0].summary;
            if summary.levels().iter().any(|level| level.as_number().is_none()) {
                return Err(Error::column(
                    summary.name(),
                    "holds text, but regression needs a numeric target",
                ));
            }
            let (ends, sampled) =
                (numbers(&outermost(&targets[0], &plan, 0)), &self.sample.columns[first]);
            let range = NumberRange::of(&ends);
            let rows =
                (0..sampled.len()).filter(|&row| (range.min..=range.max).contains(&sampled[row]));
            let weight = |row: usize| units.map_or(1, |units| units[row]);
            let (values, weights): (Vec<f64>, Vec<u64>) =
                rows.map(|it| (sampled[it], weight(it))).unzip();
            let (weights, n_present) = (units.map(|_| &weights[..]), self.weights.n_rows - n_wild);
            let sample =
                Sample { values: &values, weights, range, n_present, ..self.numbers(first, None) };
            let sample = Sample { distinct: sample.distinct.filter(|_| n_wild == 0), ..sample };
            plan.outcome =
                Some(OutcomePlan::Values(Standardization::of(sample, self.bins, monitor)?));
        } else if let ([only], Method::Gain) = (targets, method) {
            let (binning, labels) = match only.distinct.as_ref().filter(|all| !all.is_empty()) {
                Some(values) => numbered_classes(&only.summary, values),
                None => (
                    self.binning(first, Purpose::Target, units, monitor)?,
                    only.summary.levels().to_vec(),
                ),
            };
            plan.outcome = OutcomePlan::classes(binning.n_levels(), &labels);
            plan.binnings = vec![binning];
        } else {
            let binning = |index| self.binning(index, Purpose::Target, units, monitor);
            plan.binnings = (first..self.columns.len()).map(binning).collect::<Result<_>>()?;
            let n_levels =
                plan.binnings.iter().map(Binning::n_levels).fold(1, usize::saturating_mul);
            let (what, remedy) = (
                "the number of combinations of the targets' bins",
                "use fewer targets, or a table in memory",
            );
            Error::check_limit(what, n_levels, MAX_TARGET_LEVELS, remedy)?;
            plan.outcome = OutcomePlan::classes(n_levels, &[]).filter(|_| method == Method::Gain);
        }
        Ok((plan, n_wild))
    }

    /// Has the policy read a small table with the same extremes and codes.
    fn plan_events(&self, plan: &TargetPlan, monitor: &Monitor) -> Result<OutcomePlan> {
        let targets = self.columns[self.n_features..].iter().enumerate();
        let columns: Vec<Column<'_>> = targets.map(|(at, it)| outermost(it, plan, at)).collect();
        let n_rows = columns.iter().map(Column::len).max().unwrap_or(0);
        let mut small = Vec::new();
        for column in &columns {
            let mut rows: Vec<usize> = (0..n_rows).map(|row| row.min(column.len() - 1)).collect();
            if self.task == Task::Rate {
                // Each count gets the largest exposure, but for those found without any.
                rows = match small.is_empty() {
                    true => [vec![0; 2], vec![column.len() - 1; 1 + self.n_unexposed]].concat(),
                    false => [vec![column.len() - 1; 3], vec![0; self.n_unexposed]].concat(),
                };
                if !small.is_empty() && numbers(column)[0] < 0.0 {
                    rows[0] = 0;
                }
            }
            small.push(Table::new(vec![column.clone()])?.take_rows(&rows).columns()[0].clone());
        }
        let small = Table::new(small)?;
        let dataset = Input::new(&small, &small).task(self.task).as_given().read(monitor)?;
        let Target::Survival { event, .. } = dataset.target()? else {
            return Ok(OutcomePlan::Rate);
        };
        let codes = numbers(&small.columns()[1]);
        let code = codes.iter().zip(event).find(|(_, event)| *event).map_or(1.0, |(code, _)| *code);
        let sampled = &self.sample.columns[self.n_features..];
        Ok(OutcomePlan::survival(&sampled[0], &sampled[1], code))
    }
}

/// A column of the target's levels, or of its few values, or of its extremes; ascending.
fn outermost(target: &ColumnSurvey, plan: &TargetPlan, at: usize) -> Column<'static> {
    let (summary, range) = (&target.summary, target.summary.range());
    if !summary.levels().is_empty() {
        let levels = Categories::from_values(summary.levels().iter().cloned().map(Some));
        return Column::categorical(summary.name(), levels);
    }
    let values = match plan.tame.as_ref().filter(|(wild, _)| *wild == at) {
        Some((_, tame)) => vec![*tame.start(), *tame.end()],
        None => target.distinct.clone().unwrap_or_else(|| vec![range.min, range.max]),
    };
    Column::numeric(summary.name(), values).with_kind(summary.kind())
}

fn numbered_classes(summary: &ColumnSummary, values: &[f64]) -> (Binning, Vec<Level>) {
    let label = |&value: &f64| match (summary.kind(), time::format(value, summary.kind())) {
        (_, Some(date)) => Level::Text(date),
        (Kind::Integer, _) => Level::Integer(value as i64),
        _ => Level::Float(value),
    };
    let coding = Coding::Edges([&values[..1], values].concat());
    (Binning { coding, has_missing: false }, values.iter().map(label).collect())
}
