//! Models with whole points.

use std::collections::BTreeSet;

use tabsight_base::{Error, Monitor, Note, NoteKind, Result, Table, text};

use super::{Model, Rule};
use crate::limits::MAX_POINTS;

impl Model {
    /// A scorecard with these `points` for the [`rules`](Self::rules), whose score is `intercept`
    /// plus `unit` times a row's total. Rules of 0 points are dropped.
    ///
    /// # Errors
    ///
    /// If the model has more than two classes or is one of SIRUS, `unit` is not positive, or the
    /// points are not one per rule and at most [`MAX_POINTS`] in size.
    pub fn with_points(&self, points: &[i32], intercept: f64, unit: f64) -> Result<Self> {
        if self.width() > 1 || self.sirus.is_some() {
            return Err(Error::unsuitable(
                "a scorecard needs one score per row: not more than two classes, and not SIRUS",
            ));
        }
        let allowed = -MAX_POINTS..=MAX_POINTS;
        if points.len() != self.rules.len() || !points.iter().all(|it| allowed.contains(it)) {
            let expected = format!("{} whole numbers within ±{MAX_POINTS}", self.rules.len());
            return Err(Error::option("points", format!("{points:?}"), expected));
        }
        let scored = self.rules.iter().zip(points).filter(|(_, points)| **points != 0);
        let rules = scored.map(|(rule, &points)| Rule {
            effect: vec![unit * f64::from(points)],
            points: Some(points),
            ..rule.clone()
        });
        let (rules, intercept) = (rules.collect(), vec![intercept]);
        let mut model = Self { rules, intercept, unit: Some(unit), ..self.clone() };
        let dropped = self.rules.iter().zip(points).filter(|(_, points)| **points == 0);
        let dropped: Vec<String> =
            dropped.map(|(rule, _)| self.describe(&rule.conditions)).collect();
        if !dropped.is_empty() {
            let sentence = format!("Dropped, as worth no whole point: {}.", text::list(&dropped));
            model.notes.push(Note::new(NoteKind::Method, sentence));
        }
        model.rules.sort_by(|a, b| b.importance().total_cmp(&a.importance()));
        match unit > 0.0 && unit.is_finite() && model.has_finite_scores() {
            true => Ok(model),
            false => Err(Error::option("unit", unit, "a positive number that keeps scores finite")),
        }
    }

    /// In a scorecard, what one point adds to the score.
    pub fn unit(&self) -> Option<f64> {
        self.unit
    }

    /// Each row's total of points.
    ///
    /// # Errors
    ///
    /// If the model is no scorecard, or as [`predict`](Self::predict).
    pub fn points(&self, table: &Table<'_>, monitor: &Monitor) -> Result<Vec<i32>> {
        self.check_scorecard()?;
        let mut totals = vec![0; table.n_rows()];
        self.for_each_sum(table, &mut totals, 1, monitor, |sums, totals| {
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total = *sum as i32);
        })?;
        Ok(totals)
    }

    /// Each total that some of the rules' points add up to, ascending, with its prediction: the
    /// positive class's risk, the quantity, the rate or the relative hazard.
    ///
    /// # Errors
    ///
    /// If the model is no scorecard.
    pub fn points_table(&self) -> Result<Vec<(i32, f64)>> {
        let unit = self.check_scorecard()?;
        let mut totals = BTreeSet::from([0]);
        for points in self.rules.iter().filter_map(|rule| rule.points) {
            let raised: Vec<i32> = totals.iter().map(|total| total + points).collect();
            totals.extend(raised);
        }
        let row = |total: i32| {
            let mut score = [self.intercept[0] + unit * f64::from(total)];
            self.to_predictions(&mut score);
            (total, score[0])
        };
        Ok(totals.into_iter().map(row).collect())
    }

    pub(super) fn check_scorecard(&self) -> Result<f64> {
        self.unit
            .ok_or_else(|| Error::unsuitable("the model has no points; make a scorecard of it"))
    }
}
