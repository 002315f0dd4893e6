//! Predictions, and what each rule adds to them.

use fearless_simd::{dispatch, f64x8, mask64x8, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3, Axis};
use rayon::prelude::*;
use tabsight_base::{Error, Monitor, Result, Table};

use super::{Model, Rule};
use crate::Condition;
use crate::limits::MAX_RESULT_CELLS;
use crate::membership::Membership;
use tabsight_additive::to_probabilities;

const BLOCKS_PER_TASK: usize = 128;

impl Model {
    /// A row per row of `table`: the prediction for regression, or each class's probability.
    ///
    /// Columns are found by name, and only those of rules with a positive weight are read.
    pub fn predict(&self, table: &Table<'_>, monitor: &Monitor) -> Result<Array2<f64>> {
        let n_columns = self.classes.len().max(1);
        check_cells(table.n_rows(), n_columns)?;
        let mut predictions = Array2::zeros((table.n_rows(), n_columns));
        let cells = predictions.as_slice_mut().unwrap_or_default();
        self.for_each_block(table, cells, n_columns, monitor, |scores, cells| {
            match (n_columns, self.scores_are_log_odds()) {
                (2, true) => {
                    scores.chunks_exact_mut(1).for_each(|score| _ = to_probabilities(score))
                }
                (_, true) => {
                    scores.chunks_exact_mut(n_columns).for_each(|row| _ = to_probabilities(row))
                }
                (_, false) => {}
            }
            if n_columns != 2 {
                return cells.copy_from_slice(&scores[..cells.len()]);
            }
            for (cells, share) in cells.chunks_exact_mut(2).zip(scores) {
                cells[1] = share.clamp(0.0, 1.0);
                cells[0] = 1.0 - cells[1];
            }
        })?;
        Ok(predictions)
    }

    /// Each row's likeliest class, as a position in [`classes`](Self::classes); the first on ties.
    pub fn classify(&self, table: &Table<'_>, monitor: &Monitor) -> Result<Vec<u32>> {
        if self.classes.is_empty() {
            return Err(Error::data("a regression model has no classes; use `predict`"));
        }
        let even = if self.scores_are_log_odds() { 0.0 } else { 0.5 };
        let mut classes = vec![0; table.n_rows()];
        self.for_each_block(table, &mut classes, 1, monitor, |scores, classes| {
            for (class, scores) in classes.iter_mut().zip(scores.chunks_exact(self.width())) {
                let better = |best: usize, next: usize| {
                    if scores[next] > scores[best] { next } else { best }
                };
                *class = match scores {
                    [score] => u32::from(*score > even),
                    _ => (1..scores.len()).fold(0, better) as u32,
                };
            }
        })?;
        Ok(classes)
    }

    /// What each rule adds to each score, as rules × outputs × rows. With the intercept, a row's
    /// contributions sum to its score.
    pub fn explain(&self, table: &Table<'_>, monitor: &Monitor) -> Result<Array3<f64>> {
        check_cells(table.n_rows(), self.rules.len() * self.width())?;
        let (_, membership) = self.membership(table, monitor)?;
        let mut added = Array3::zeros((self.rules.len(), self.width(), table.n_rows()));
        let rules = self.rules.iter().zip(added.axis_iter_mut(Axis(0)));
        let weighted: Vec<_> = rules.filter(|(rule, _)| rule.weight > 0.0).collect();
        weighted.into_par_iter().enumerate().try_for_each(|(at, (rule, mut added))| {
            for (output, mut added) in added.outer_iter_mut().enumerate() {
                monitor.check()?;
                let sides = [rule.adds(false, output), rule.adds(true, output)];
                for (row, cell) in added.iter_mut().enumerate() {
                    *cell = sides[usize::from(membership.holds(row, at))];
                }
            }
            Ok(())
        })?;
        Ok(added)
    }

    fn membership(&self, table: &Table<'_>, monitor: &Monitor) -> Result<(Vec<&Rule>, Membership)> {
        let rules: Vec<&Rule> = self.weighted_rules().collect();
        let conditions: Vec<&[Condition]> = rules.iter().map(|rule| &rule.conditions[..]).collect();
        Ok((rules, Membership::new(&conditions, table, monitor)?))
    }

    /// Calls `finish` with the scores of each 64 rows, row by row, and their part of `cells`.
    fn for_each_block<T: Send>(
        &self,
        table: &Table<'_>,
        cells: &mut [T],
        cells_per_row: usize,
        monitor: &Monitor,
        finish: impl Fn(&mut [f64], &mut [T]) + Sync,
    ) -> Result<()> {
        let (rules, membership) = self.membership(table, monitor)?;
        let level = tabsight_base::simd::level();
        let tasks = cells.par_chunks_mut(BLOCKS_PER_TASK * 64 * cells_per_row).enumerate();
        tasks.try_for_each(|(task, cells)| {
            let mut scores = vec![0.0; 64 * self.width()];
            for (block, cells) in cells.chunks_mut(64 * cells_per_row).enumerate() {
                let words = membership.block(task * BLOCKS_PER_TASK + block);
                dispatch!(level, simd => add_up(simd, &self.intercept, &rules, words, &mut scores));
                finish(&mut scores, cells);
            }
            monitor.check()
        })
    }
}

#[simd]
fn add_up<S: Simd>(simd: S, intercept: &[f64], rules: &[&Rule], words: &[u64], scores: &mut [f64]) {
    for (output, &constant) in intercept.iter().enumerate() {
        let mut sums = [f64x8::splat(simd, constant); 8];
        for (rule, &word) in rules.iter().zip(words) {
            let then = f64x8::splat(simd, rule.adds(true, output));
            let otherwise = f64x8::splat(simd, rule.adds(false, output));
            for (part, sum) in sums.iter_mut().enumerate() {
                *sum +=
                    mask64x8::from_bitmask(simd, word >> (8 * part) & 0xff).select(then, otherwise);
            }
        }
        for (sum, rows) in sums.iter().zip(scores.chunks_exact_mut(8 * intercept.len())) {
            match intercept.len() {
                1 => sum.store_slice(rows),
                width => (0..8).for_each(|row| rows[row * width + output] = sum.as_slice()[row]),
            }
        }
    }
}

fn check_cells(n_rows: usize, per_row: usize) -> Result<()> {
    let (what, remedy) = ("the number of values in the result", "pass the rows in parts");
    Error::check_limit(what, n_rows.saturating_mul(per_row), MAX_RESULT_CELLS, remedy)
}
