//! Predictions, and what each rule adds to them.

use fearless_simd::{dispatch, f64x8, mask64x8, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3, Axis};
use rayon::prelude::*;
use tabsight_additive::to_probabilities;
use tabsight_base::{Error, Monitor, Result, Table};

use super::{Model, Predicted, Rule};
use crate::Condition;
use crate::limits::MAX_RESULT_CELLS;
use crate::membership::Membership;

const BLOCKS_PER_TASK: usize = 128;

/// What each rule adds to one score: outside the rule, and inside.
type Terms = Vec<[f64; 2]>;

impl Model {
    /// A row per row of `table`: each class's probability, or else the quantity, the rate or the
    /// relative hazard.
    ///
    /// Columns are found by name, and only those of rules with an effect are read.
    ///
    /// # Errors
    ///
    /// If such a column is absent, is of another kind than at fitting, or holds infinity.
    pub fn predict(&self, table: &Table<'_>, monitor: &Monitor) -> Result<Array2<f64>> {
        let n_columns = self.classes().len().max(1);
        check_cells(table.n_rows(), n_columns)?;
        let mut predictions = Array2::zeros((table.n_rows(), n_columns));
        let cells = predictions.as_slice_mut().unwrap_or_default();
        self.for_each_score(table, cells, n_columns, monitor, |scores, cells| {
            self.to_predictions(scores);
            let Some(positive) = self.positive() else {
                return cells.copy_from_slice(&scores[..cells.len()]);
            };
            for (cells, share) in cells.chunks_exact_mut(2).zip(scores) {
                cells[positive] = share.clamp(0.0, 1.0);
                cells[1 - positive] = 1.0 - cells[positive];
            }
        })?;
        Ok(predictions)
    }

    /// Each row's likeliest class, as a position in [`classes`](Self::classes); the first on ties.
    ///
    /// # Errors
    ///
    /// If the model has no classes, or as [`predict`](Self::predict).
    pub fn classify(&self, table: &Table<'_>, monitor: &Monitor) -> Result<Vec<u32>> {
        if self.classes().is_empty() {
            return Err(Error::data("a regression model has no classes; use `predict`"));
        }
        let even = if self.scores_are_log_odds() { 0.0 } else { 0.5 };
        let towards_second = if self.positive() == Some(0) { -1.0 } else { 1.0 };
        let mut classes = vec![0; table.n_rows()];
        self.for_each_score(table, &mut classes, 1, monitor, |scores, classes| {
            for (class, scores) in classes.iter_mut().zip(scores.chunks_exact(self.width())) {
                let better = |best: usize, next: usize| {
                    if scores[next] > scores[best] { next } else { best }
                };
                *class = match scores {
                    [score] => u32::from(towards_second * (score - even) > 0.0),
                    _ => (1..scores.len()).fold(0, better) as u32,
                };
            }
        })?;
        Ok(classes)
    }

    /// Rows × `times`: the share of such rows that is still without the event at each time.
    ///
    /// # Errors
    ///
    /// If the model is not one of survival, a time is negative or NaN, or as
    /// [`predict`](Self::predict).
    pub fn predict_survival(
        &self,
        table: &Table<'_>,
        times: &[f64],
        monitor: &Monitor,
    ) -> Result<Array2<f64>> {
        let hazards: Vec<f64> =
            times.iter().map(|&time| self.baseline_at(time)).collect::<Result<_>>()?;
        if times.is_empty() {
            return Err(Error::option("times", "[]", "at least one time"));
        }
        check_cells(table.n_rows(), times.len())?;
        let mut shares = Array2::zeros((table.n_rows(), times.len()));
        let cells = shares.as_slice_mut().unwrap_or_default();
        self.for_each_score(table, cells, times.len(), monitor, |scores, cells| {
            for (cells, score) in cells.chunks_exact_mut(times.len()).zip(scores) {
                let relative = score.exp();
                cells
                    .iter_mut()
                    .zip(&hazards)
                    .for_each(|(cell, it)| *cell = (-it * relative).exp());
            }
        })?;
        Ok(shares)
    }

    /// The cumulative hazard at `time` of a row whose score is 0.
    ///
    /// # Errors
    ///
    /// If the model is not one of survival, or `time` is negative or NaN.
    pub fn baseline_at(&self, time: f64) -> Result<f64> {
        match &self.predicted {
            Predicted::Survival { baseline, .. } if time >= 0.0 => Ok(baseline.at(time)),
            Predicted::Survival { .. } => Err(Error::option("time", time, "a time of at least 0")),
            _ => Err(Error::unsuitable("only a model of a survival target predicts survival")),
        }
    }

    /// What each rule adds to each score, as rules × outputs × rows: its effect where it holds,
    /// and 0 elsewhere. With the intercept, a row's contributions sum to its score.
    ///
    /// # Errors
    ///
    /// As [`predict`](Self::predict).
    pub fn explain(&self, table: &Table<'_>, monitor: &Monitor) -> Result<Array3<f64>> {
        check_cells(table.n_rows(), self.rules.len() * self.width())?;
        let mut added = Array3::zeros((self.rules.len(), self.width(), table.n_rows()));
        let rules = self.rules.iter().zip(added.axis_iter_mut(Axis(0)));
        let active: Vec<_> = rules.filter(|(rule, _)| rule.is_active()).collect();
        let membership = self.membership(active.iter().map(|(rule, _)| *rule), table, monitor)?;
        active.into_par_iter().enumerate().try_for_each(|(at, (rule, mut added))| {
            for (effect, mut added) in rule.effect.iter().zip(added.outer_iter_mut()) {
                monitor.check()?;
                for (row, cell) in added.iter_mut().enumerate() {
                    *cell = [0.0, *effect][usize::from(membership.holds(row, at))];
                }
            }
            Ok(())
        })?;
        Ok(added)
    }

    /// The rows of a new `table` for which each of the model's `rules` holds.
    #[doc(hidden)]
    pub fn membership<'r>(
        &self,
        rules: impl IntoIterator<Item = &'r Rule>,
        table: &Table<'_>,
        monitor: &Monitor,
    ) -> Result<Membership> {
        let rules: Vec<_> = rules.into_iter().map(|rule| self.resolved(&rule.conditions)).collect();
        let mut used: Vec<usize> = rules.iter().flatten().map(|it| self.position(it)).collect();
        used.sort_unstable();
        used.dedup();
        let mut columns = Vec::new();
        for feature in used.iter().map(|&at| &self.features[at]) {
            let column = &table.columns()[table.position(&feature.name)?];
            columns.push(feature.conform(column)?);
        }
        let rules: Vec<&[Condition]> = rules.iter().map(Vec::as_slice).collect();
        let table = if columns.is_empty() { table.select(&[]) } else { Table::new(columns)? };
        Membership::new(&rules, &table, monitor)
    }

    /// Turns the scores of whole rows into probabilities, rates or hazards.
    pub(super) fn to_predictions(&self, scores: &mut [f64]) {
        match self.width() {
            _ if self.scores_are_log_rates() => scores.iter_mut().for_each(|it| *it = it.exp()),
            _ if !self.scores_are_log_odds() => {}
            // With the width known, this loop is compiled on its own.
            1 => scores.chunks_exact_mut(1).for_each(|score| _ = to_probabilities(score)),
            width => scores.chunks_exact_mut(width).for_each(|row| _ = to_probabilities(row)),
        }
    }

    /// Calls `finish` with the scores of each 64 rows, row by row, and their part of `cells`.
    fn for_each_score<T: Send>(
        &self,
        table: &Table<'_>,
        cells: &mut [T],
        cells_per_row: usize,
        monitor: &Monitor,
        finish: impl Fn(&mut [f64], &mut [T]) + Sync,
    ) -> Result<()> {
        self.for_each_sum(table, cells, cells_per_row, monitor, |sums, cells| {
            if let Some(unit) = self.unit {
                sums.iter_mut().for_each(|sum| *sum = self.intercept[0] + unit * *sum);
            }
            finish(sums, cells);
        })
    }

    /// The same, but a scorecard gives its totals, so that equal totals get equal scores.
    pub(super) fn for_each_sum<T: Send>(
        &self,
        table: &Table<'_>,
        cells: &mut [T],
        cells_per_row: usize,
        monitor: &Monitor,
        finish: impl Fn(&mut [f64], &mut [T]) + Sync,
    ) -> Result<()> {
        // SIRUS sums as its paper does, so that saved models keep their last digits.
        let is_summed = |rule: &&Rule| match self.sirus {
            Some(_) => rule.weight > 0.0,
            None => rule.is_active(),
        };
        let term = |rule: &Rule, output: usize| match (&self.sirus, rule.points) {
            (Some(_), _) => [rule.otherwise[output], rule.then[output]].map(|it| rule.weight * it),
            (None, Some(points)) => [0.0, f64::from(points)],
            (None, None) => [0.0, rule.effect[output]],
        };
        let start = match (&self.sirus, self.unit) {
            (Some(sirus), _) => &sirus.intercept[..],
            (None, Some(_)) => &[0.0],
            (None, None) => &self.intercept,
        };
        let rules = || self.rules.iter().filter(is_summed);
        let terms: Vec<Terms> =
            (0..self.width()).map(|output| rules().map(|it| term(it, output)).collect()).collect();

        let membership = self.membership(rules(), table, monitor)?;
        let level = tabsight_base::simd::level();
        let tasks = cells.par_chunks_mut(BLOCKS_PER_TASK * 64 * cells_per_row).enumerate();
        tasks.try_for_each(|(task, cells)| {
            let mut sums = vec![0.0; 64 * self.width()];
            for (block, cells) in cells.chunks_mut(64 * cells_per_row).enumerate() {
                let words = membership.block(task * BLOCKS_PER_TASK + block);
                dispatch!(level, simd => add_up(simd, start, &terms, words, &mut sums));
                finish(&mut sums, cells);
            }
            monitor.check()
        })
    }
}

#[simd]
fn add_up<S: Simd>(simd: S, start: &[f64], terms: &[Terms], words: &[u64], scores: &mut [f64]) {
    for (output, (&constant, terms)) in start.iter().zip(terms).enumerate() {
        let mut sums = [f64x8::splat(simd, constant); 8];
        for (&[outside, inside], &word) in terms.iter().zip(words) {
            let (outside, inside) = (f64x8::splat(simd, outside), f64x8::splat(simd, inside));
            for (part, sum) in sums.iter_mut().enumerate() {
                *sum +=
                    mask64x8::from_bitmask(simd, word >> (8 * part) & 0xff).select(inside, outside);
            }
        }
        for (sum, rows) in sums.iter().zip(scores.chunks_exact_mut(8 * start.len())) {
            match start.len() {
                1 => sum.store_slice(rows),
                width => (0..8).for_each(|row| rows[row * width + output] = sum.as_slice()[row]),
            }
        }
    }
}

pub(super) fn check_cells(n_rows: usize, per_row: usize) -> Result<()> {
    let (what, remedy) = ("the number of values in the result", "pass the rows in parts");
    Error::check_limit(what, n_rows.saturating_mul(per_row), MAX_RESULT_CELLS, remedy)
}
