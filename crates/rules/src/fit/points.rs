//! Whole points in place of a model's effects.

use tabsight_base::Result;

use super::checks::check_count;
use crate::limits::MAX_POINTS;
use crate::{Model, Rule};

/// Sizes of a point that are tried.
const UNITS: usize = 400;

impl Model {
    /// The same rules with whole points of at most `max_points` in size.
    ///
    /// The size of a point is the one that changes the training rows' scores least, and their mean
    /// score stays as it is. Rules keep their signs, and those that get no point are dropped.
    ///
    /// # Errors
    ///
    /// If `max_points` is 0 or above the limit, or as [`with_points`](Self::with_points).
    pub fn scorecard(&self, max_points: usize) -> Result<Self> {
        check_count("max_points", max_points, 1, MAX_POINTS as usize)?;
        let (most, rules) = (max_points as f64, self.rules());
        let largest =
            rules.iter().fold(f64::MIN_POSITIVE, |largest, rule| rule.effect[0].abs().max(largest));
        let share =
            |rule: &Rule| rule.support.0 as f64 / (rule.support.0 + rule.support.1).max(1) as f64;
        // Effects are taken as shares of the largest, so that no square overflows.
        let (mut least, mut best) = (f64::INFINITY, (vec![0.0; rules.len()], 1.0));
        for step in 0..UNITS {
            let tried = 1.5 / most * 0.1f64.powf(step as f64 / UNITS as f64);
            let points: Vec<f64> = rules
                .iter()
                .map(|rule| (rule.effect[0] / largest / tried).round().clamp(-most, most))
                .collect();
            let (mut shared, mut squares) = (0.0, 0.0);
            for (rule, points) in rules.iter().zip(&points) {
                let variance = share(rule) * (1.0 - share(rule));
                shared += variance * points * rule.effect[0] / largest;
                squares += variance * points * points;
            }
            // The squared error of the least-squares unit, up to a constant.
            let error = -shared * shared / squares;
            if error < least - 1e-12 {
                (least, best) = (error, (points, largest * shared / squares));
            }
        }
        let (points, unit) = best;
        let lost = rules
            .iter()
            .zip(&points)
            .map(|(rule, points)| share(rule) * (rule.effect[0] - unit * points));
        let intercept = self.intercept()[0] + lost.sum::<f64>();
        self.with_points(
            &points.iter().map(|&points| points as i32).collect::<Vec<_>>(),
            intercept,
            unit,
        )
    }
}
