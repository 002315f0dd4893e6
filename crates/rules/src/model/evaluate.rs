//! How each rule fares on any rows, with 95% intervals.

use rayon::prelude::*;
use serde::Serialize;
use tabsight_base::chance::{self, Design, Estimate};
use tabsight_base::{Input, Monitor, Result, Table};

use super::Model;
use super::observed::Outcomes;
use crate::outcome::take;

/// The normal distribution's 97.5% point.
const Z: f64 = 1.959_963_984_540_054;

/// An estimate and its 95% interval. What the rows cannot tell is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Interval {
    /// The estimate.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// The interval's upper end.
    pub high: f64,
}

impl From<Option<Estimate>> for Interval {
    fn from(estimate: Option<Estimate>) -> Self {
        let known = |end: f64| if end.is_finite() { end } else { f64::NAN };
        estimate.map_or(Self { value: f64::NAN, low: f64::NAN, high: f64::NAN }, |it| Self {
            value: it.value,
            low: known(it.low),
            high: known(it.high),
        })
    }
}

/// One output of one rule, on the rows given to [`Model::evaluate`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RuleEvaluation {
    /// The rule's position in the model.
    pub rule: usize,
    /// The class, with more than two; otherwise 0.
    pub output: usize,
    /// The numbers of rows inside and outside the rule.
    pub support: (usize, usize),
    /// The class's share inside, the mean, or the events per unit of time.
    pub inside: Interval,
    /// The same outside.
    pub outside: Interval,
    /// Inside over outside, with an interval that is symmetric in the logarithm.
    pub ratio: Interval,
}

/// A number for each row, whose mean over some rows is wanted.
#[derive(Clone, Copy)]
pub(super) enum Measured<'v> {
    /// 0 or 1.
    Share(&'v [f64]),
    Mean(&'v [f64]),
    /// Events, and the time in which they fell.
    Rate(&'v [f64], &'v [f64]),
}

impl Model {
    /// [`evaluate_rules`](Self::evaluate_rules), for independent rows.
    ///
    /// # Errors
    ///
    /// As that.
    pub fn evaluate(
        &self,
        table: &Table<'_>,
        target: &Table<'_>,
        weights: Option<&[f64]>,
        monitor: &Monitor,
    ) -> Result<Vec<RuleEvaluation>> {
        self.evaluate_rules(Input::new(table, target).weights(weights), monitor)
    }

    /// Counts, rates and their ratio for each rule and output. Rows with a missing target or a
    /// weight of 0 are left out, and the intervals allow for weights and groups.
    ///
    /// # Errors
    ///
    /// If the target is not like the model's, or as [`predict`](Self::predict).
    pub fn evaluate_rules(
        &self,
        input: Input<'_>,
        monitor: &Monitor,
    ) -> Result<Vec<RuleEvaluation>> {
        let observed = self.observe(input, monitor)?;
        let membership = self.membership(&self.rules, &observed.features, monitor)?;
        let (design, width) = (observed.design(), self.width());
        let evaluate = |at: usize| {
            monitor.check()?;
            let (rule, output) = (at / width, at % width);
            let (inside, outside): (Vec<usize>, Vec<usize>) =
                (0..observed.features.n_rows()).partition(|&row| membership.holds(row, rule));
            let in_class;
            let measured = match &observed.outcomes {
                Outcomes::Classes(classes) => {
                    let class = self.positive().unwrap_or(output) as u32;
                    in_class = Vec::from_iter(classes.iter().map(|&it| f64::from(it == class)));
                    Measured::Share(&in_class)
                }
                Outcomes::Values(values) => Measured::Mean(values),
                Outcomes::Events { events, time } => Measured::Rate(events, time),
            };
            let sides = [&inside[..], &outside[..]];
            let means = sides.map(|rows| measured.over(rows, design));
            let ratio = measured.ratio(sides, means, design);
            let support = (inside.len(), outside.len());
            Ok(RuleEvaluation { rule, output, support, inside: means[0], outside: means[1], ratio })
        };
        (0..self.rules.len() * width).into_par_iter().map(evaluate).collect()
    }
}

impl Measured<'_> {
    pub fn over(self, rows: &[usize], design: Design<'_>) -> Interval {
        let own = design.take(rows);
        Interval::from(match self {
            Self::Share(all) => {
                chance::share(&Vec::from_iter(rows.iter().map(|&row| all[row] > 0.0)), own.design())
            }
            Self::Mean(all) => chance::mean(&take(all, rows), own.design()),
            Self::Rate(events, time) => {
                chance::rate(&take(events, rows), &take(time, rows), own.design())
            }
        })
    }

    /// A row's amount, and what the amount is per.
    fn fraction(self, row: usize) -> (f64, f64) {
        match self {
            Self::Share(all) | Self::Mean(all) => (all[row], 1.0),
            Self::Rate(events, time) => (events[row], time[row]),
        }
    }

    fn ratio(
        self,
        sides: [&[usize]; 2],
        [inside, outside]: [Interval; 2],
        design: Design<'_>,
    ) -> Interval {
        let value = inside.value / outside.value;
        let is_plain = design.groups.is_none()
            && design.weights.is_none_or(|all| all.iter().all(|&weight| weight == all[0]));
        let (low, high) = match (self, self.counted_log_ratio(sides)) {
            _ if value.is_nan() || value < 0.0 => (f64::NAN, f64::NAN),
            (Self::Share(_), Some((centre, reach))) if is_plain => {
                ((centre - reach).exp().min(value), (centre + reach).exp().max(value))
            }
            (_, Some(_)) if value == 0.0 || value.is_infinite() => {
                (inside.low / outside.high, inside.high / outside.low)
            }
            (_, counted) => {
                let reach = self.log_ratio_reach(sides, [inside.value, outside.value], design);
                let reach = counted.map_or(reach, |(_, least)| least.max(reach));
                let is_known = reach.is_finite() && !(inside.low + outside.low).is_nan();
                if is_known {
                    (value / reach.exp(), value * reach.exp())
                } else {
                    (f64::NAN, f64::NAN)
                }
            }
        };
        Interval { value, low, high }
    }

    /// The logarithm of a ratio of independent counts, and its interval's reach (Katz and others,
    /// 1978). Half an event on each side keeps both finite where there is none.
    fn counted_log_ratio(self, sides: [&[usize]; 2]) -> Option<(f64, f64)> {
        let [inside, outside] = sides.map(|rows| {
            let (mut events, mut size) = (0.5, 0.0);
            for (amount, per) in rows.iter().map(|&row| self.fraction(row)) {
                (events, size) = (events + amount, size + per);
            }
            match self {
                Self::Share(_) => {
                    Some(((events / (size + 0.5)).ln(), 1.0 / events - 1.0 / (size + 0.5)))
                }
                Self::Rate(..) => Some(((events / size).ln(), 1.0 / events)),
                Self::Mean(_) => None,
            }
        });
        Some((inside?.0 - outside?.0, Z * (inside?.1 + outside?.1).sqrt()))
    }

    /// The same reach from each row's influence on the logarithm, which holds for any weights and
    /// for groups that lie on both sides.
    fn log_ratio_reach(self, sides: [&[usize]; 2], means: [f64; 2], design: Design<'_>) -> f64 {
        let mut influence = vec![0.0; sides[0].len() + sides[1].len()];
        for ((rows, mean), sign) in sides.into_iter().zip(means).zip([1.0, -1.0]) {
            let total: f64 =
                rows.iter().map(|&row| design.weight(row) * self.fraction(row).0).sum();
            for &row in rows {
                let (amount, per) = self.fraction(row);
                influence[row] = sign * (amount - mean * per) / total;
            }
        }
        reach_of_sum(&influence, design)
    }
}

/// Half the width of the 95% interval of the weighted sum of `terms`.
pub(super) fn reach_of_sum(terms: &[f64], design: Design<'_>) -> f64 {
    let total: f64 = (0..terms.len()).map(|row| design.weight(row)).sum();
    chance::mean(terms, design).map_or(f64::NAN, |mean| total * (mean.high - mean.value))
}
