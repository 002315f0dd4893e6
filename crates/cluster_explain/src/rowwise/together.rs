//! Whether columns matter far more together than each does alone, from one shuffle of a sample.

use rand::seq::index;
use serde::Serialize;
use tabsight_base::{Result, random};

use super::Inspector;
use crate::{Assignment, SmartOptions, cluster_scores};

const SAMPLE_ROWS: usize = 1_000;
/// A group must be this many times as important as its leading member, and by this much more.
const LEAST_RATIO: f64 = 2.0;
const LEAST_EXCESS: f64 = 0.1;

/// Columns that cover for each other.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cover {
    /// Their positions.
    pub columns: Vec<usize>,
    /// About how important they are together.
    pub together: f64,
    /// The largest importance of one alone.
    pub alone: f64,
}

impl Inspector<'_> {
    /// Those of the `groups` of columns that matter far more than any of their members, the most
    /// important first. `importances` has each column's from [`smart`](crate::smart).
    ///
    /// # Errors
    ///
    /// If the model fails. Panics on a column out of range.
    pub fn covers(
        &mut self,
        groups: &[Vec<usize>],
        importances: &[f64],
        options: &SmartOptions,
    ) -> Result<Vec<Cover>> {
        let (labels, rng) =
            (self.assignment.labels(), &mut random::stream(options.seed, &[u64::MAX - 1]));
        let mut draw = || {
            index::sample(rng, labels.len(), labels.len().min(SAMPLE_ROWS))
                .into_iter()
                .map(|it| it as u32)
        };
        // A small table is shuffled several times.
        let (mut rows, mut donors): (Vec<u32>, Vec<u32>) = (Vec::new(), Vec::new());
        while rows.len() < SAMPLE_ROWS {
            rows.extend(draw());
            donors.extend(draw());
        }
        let before = rows.iter().map(|&row| labels[row as usize]).collect();
        let before =
            Assignment::new(before, self.assignment.sizes().len(), self.assignment.noise())?;
        let mut covers = Vec::new();
        for columns in groups.iter().filter(|it| it.len() > 1 && !before.clusters().is_empty()) {
            let mut sources = Vec::with_capacity(rows.len() * self.names.len());
            for (&row, &donor) in rows.iter().zip(&donors) {
                let start = sources.len();
                sources.resize(start + self.names.len(), row);
                columns.iter().for_each(|&column| sources[start + column] = donor);
            }
            let after = self.labels(&sources, Some(&rows))?;
            let together =
                1.0 - cluster_scores(&before, &after, options.metric, options.average)?.overall;
            let alone = columns.iter().fold(0.0, |most, &column| importances[column].max(most));
            if together >= (LEAST_RATIO * alone).max(alone + LEAST_EXCESS) {
                covers.push(Cover { columns: columns.clone(), together, alone });
            }
        }
        covers.sort_by(|a, b| b.together.total_cmp(&a.together));
        Ok(covers)
    }
}
