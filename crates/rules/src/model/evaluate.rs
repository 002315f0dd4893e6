//! How each rule fares on any rows, with 95% intervals.

use tabsight_base::{Dataset, Error, Level, Monitor, Result, Table, text};

use super::Model;
use crate::Condition;
use crate::membership::Membership;
use crate::outcome::{Labels, Outcome};
use crate::patterns::{Patterns, Totals};

/// The normal distribution's 97.5% point.
const Z: f64 = 1.959_963_984_540_054;

/// An estimate and its 95% interval. What the rows cannot tell is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    /// The estimate.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// The interval's upper end.
    pub high: f64,
}

/// One output of one rule, on the rows given to [`Model::evaluate`].
#[derive(Clone, Debug)]
pub struct RuleEvaluation {
    /// The rule's position in the model.
    pub rule: usize,
    /// The class, with more than two; otherwise 0.
    pub output: usize,
    /// The numbers of rows inside and outside the rule.
    pub support: (usize, usize),
    /// The rate inside (Wilson's interval), or the mean (Student's).
    pub inside: Interval,
    /// The same outside.
    pub outside: Interval,
    /// Inside over outside, with an interval that is symmetric in the logarithm.
    pub ratio: Interval,
}

/// The outcome on one side of a rule.
struct Side {
    interval: Interval,
    /// The mean's logarithm and its variance.
    log: (f64, f64),
}

impl Model {
    /// Counts, rates and their ratio for each rule and output. Rows with a missing target or a
    /// weight of 0 are left out, and intervals use the weights' effective sample size.
    pub fn evaluate(
        &self,
        table: &Table<'_>,
        target: &Table<'_>,
        weights: Option<&[f64]>,
        monitor: &Monitor,
    ) -> Result<Vec<RuleEvaluation>> {
        let (outcome, rows) = self.read_outcome(target, weights, monitor)?;
        if target.n_rows() != table.n_rows() {
            let (rows, values) = (text::count(table.n_rows(), "row"), target.n_rows());
            return Err(Error::data(format!("the lengths differ: {rows}, but {values} targets")));
        }
        let conditions: Vec<&[Condition]> =
            self.rules.iter().map(|it| &it.conditions[..]).collect();
        let membership = Membership::new(&conditions, table, monitor)?;
        let sides = Patterns::new(&membership, &rows, &outcome, monitor)?.sides(monitor)?;

        let mut evaluations = Vec::new();
        for (rule, totals) in sides.iter().enumerate() {
            for output in 0..self.width() {
                let [inside, outside] =
                    totals.each_ref().map(|totals| match outcome.is_regression() {
                        true => Side::of_mean(totals, outcome.units()),
                        false => Side::of_rate(totals, output),
                    });
                let center = inside.log.0 - outside.log.0;
                let reach = Z * (inside.log.1 + outside.log.1).sqrt();
                let value = inside.interval.value / outside.interval.value;
                let (low, high) = match value >= 0.0 && reach.is_finite() {
                    true => ((center - reach).exp().min(value), (center + reach).exp().max(value)),
                    false => (f64::NAN, f64::NAN),
                };
                evaluations.push(RuleEvaluation {
                    rule,
                    output,
                    support: (totals[0].n_rows, totals[1].n_rows),
                    inside: inside.interval,
                    outside: outside.interval,
                    ratio: Interval { value, low, high },
                });
            }
        }
        Ok(evaluations)
    }

    /// The outcome in the model's terms, and the rows that count. Here it may be constant.
    fn read_outcome(
        &self,
        target: &Table<'_>,
        weights: Option<&[f64]>,
        monitor: &Monitor,
    ) -> Result<(Outcome, Vec<usize>)> {
        let [column] = target.columns() else {
            return Err(Error::data(format!(
                "expected one target column, found {}",
                target.n_columns()
            )));
        };
        target.map_columns(monitor, |_| Ok(()))?;
        weights.map_or(Ok(()), |weights| Dataset::check_weights(weights, column.len()))?;
        let numbers = column.to_vec();
        let counts =
            |&row: &usize| !numbers[row].is_nan() && weights.is_none_or(|all| all[row] > 0.0);
        let rows: Vec<usize> = (0..numbers.len()).filter(counts).collect();

        let read = |level: &Level| {
            let found = match self.classes.is_empty() {
                true => level.as_number(),
                false => self.classes.binary_search(level).ok().map(|class| class as f64),
            };
            let expected =
                if self.classes.is_empty() { "a number" } else { "a class of the model" };
            let problem = || format!("holds {:?}, which is not {expected}", level.to_string());
            found.ok_or_else(|| Error::column(column.name(), problem()))
        };
        let mut values = vec![0.0; numbers.len()];
        for &row in &rows {
            values[row] = match column.categories() {
                Some(categories) => read(&categories.levels()[numbers[row] as usize])?,
                None => read(&Level::Float(numbers[row]))?,
            };
        }
        let labels = match self.classes.len() {
            0 => {
                // Rows that do not count must not pull the center away from those that do.
                let usual = rows.first().map_or(0.0, |&row| values[row]);
                (0..values.len()).filter(|row| !counts(row)).for_each(|row| values[row] = usual);
                Labels::from_values(values)
            }
            n_classes => Labels::Classes {
                codes: values.iter().map(|&class| class as u32).collect(),
                n_classes,
            },
        };
        Ok((Outcome::new(labels, weights.map(<[f64]>::to_vec)), rows))
    }
}

impl Side {
    fn of_rate(totals: &Totals, output: usize) -> Self {
        let (rate, size) = (totals.sums[output] / totals.weight, effective_size(totals));
        let pull = Z * Z / size;
        let center = (rate + pull / 2.0) / (1.0 + pull);
        let reach = Z * ((rate * (1.0 - rate) + pull / 4.0) / size).sqrt() / (1.0 + pull);
        let (low, high) = ((center - reach).clamp(0.0, 1.0), (center + reach).clamp(0.0, 1.0));
        // Half an event and half a row keep the ratio's interval finite when there is no event.
        let (events, size) = (rate * size + 0.5, size + 0.5);
        Self {
            interval: Interval { value: rate, low: low.min(rate), high: high.max(rate) },
            log: ((events / size).ln(), 1.0 / events - 1.0 / size),
        }
    }

    fn of_mean(totals: &Totals, (center, scale): (f64, f64)) -> Self {
        let (mean, freedom) = (totals.sums[0] / totals.weight, effective_size(totals) - 1.0);
        let variance = (totals.squares / totals.weight - mean * mean).max(0.0);
        let error = if freedom >= 1.0 { scale * (variance / freedom).sqrt() } else { f64::NAN };
        let (value, reach) = (center + scale * mean, student_point(freedom) * error);
        Self {
            interval: Interval { value, low: value - reach, high: value + reach },
            log: (value.abs().ln(), (error / value).powi(2)),
        }
    }
}

fn effective_size(totals: &Totals) -> f64 {
    totals.weight.powi(2) / totals.squared_weights
}

/// Student's 97.5% point: exact for one and two degrees of freedom, and from the Cornish-Fisher
/// expansion, good to 0.2%, for more.
fn student_point(freedom: f64) -> f64 {
    const TERMS: [f64; 4] = [2.372_271_230, 2.822_498_616, 2.555_849_680, 1.589_534_053];
    match freedom {
        ..2.0 => 12.706_204_736,
        ..3.0 => 4.302_652_730,
        _ => Z + TERMS.iter().rfold(0.0, |sum, term| (sum + term) / freedom),
    }
}
