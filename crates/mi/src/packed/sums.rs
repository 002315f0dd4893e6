//! Sums by level of what a model makes of each row: its gradient, its curvature and their products.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tabsight_base::chance::Distribution;
use tabsight_base::{Monitor, Result};

use super::kernel::{KeyCodes, LevelSums, add};
use super::rows::Rows;
use super::tasks::Tasks;
use super::{Key, Packed, SharedCodes, StoredCodes};
use crate::Codes;

/// An additive model, as a table of scores for each of some keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Predictor {
    /// A score for each output.
    pub intercept: Vec<f64>,
    /// As many for each level.
    pub tables: Vec<(Key, Vec<f64>)>,
    /// The seed of the half of the rows that counts, unless all do.
    pub half: Option<u64>,
}

/// The line of numbers that each row adds. Here g is its gradient, h its curvature summed over the
/// outputs, and w its weight.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Summand {
    /// g for each output.
    Gradient,
    /// h.
    Curvature,
    /// h times each function, which has a value for each level of the key.
    Products { key: Key, functions: Vec<Vec<f64>> },
    /// At the places of [`Line`], with a the weighted amount and b the weighted exposure: 1, b and
    /// b², then a, a² and a·b for each output. It needs no model.
    Amounts,
    /// Nothing by level, but the distribution of w in each level of the counted target.
    ClassWeights,
}

/// The places in a line of [`Summand::Amounts`].
pub(crate) struct Line;

impl Line {
    pub const ROWS: usize = 0;
    pub const EXPOSURE: usize = 1;
    pub const EXPOSURE_SQUARES: usize = 2;

    pub fn sum(output: usize) -> usize {
        3 + 3 * output
    }

    pub fn squares(output: usize) -> usize {
        Self::sum(output) + 1
    }

    pub fn products(output: usize) -> usize {
        Self::sum(output) + 2
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SumsQuery {
    pub predictor: Predictor,
    pub summand: Summand,
    pub keys: Vec<Key>,
    /// Whether each group has its own levels. The answer then lists those that occur.
    pub by_group: bool,
    pub with_saturated: bool,
    /// One row in this many is summed.
    pub thinning: usize,
}

impl SumsQuery {
    pub fn new(predictor: Predictor, summand: Summand, keys: Vec<Key>) -> Self {
        Self { predictor, summand, keys, by_group: false, with_saturated: false, thinning: 1 }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sums {
    pub n_rows: usize,
    pub log_likelihood: f64,
    /// The most that it could be, if asked for.
    pub saturated: f64,
    /// Over all rows, for each output: g, g² and its curvature.
    pub totals: Vec<[f64; 3]>,
    pub distributions: Vec<Distribution>,
    /// For each key.
    pub by_level: Vec<LevelSums>,
    /// For each key, if asked by group: the group and the level of each line.
    pub cells: Vec<Vec<(u64, u32)>>,
}

impl Sums {
    pub fn merge(&mut self, other: &Self) {
        self.merge_totals(other);
        if self.cells.is_empty() {
            let tables = self.by_level.iter_mut().zip(&other.by_level);
            return tables.for_each(|(own, more)| add(&mut own.values, &more.values));
        }
        for (key, (cells, sums)) in self.cells.iter_mut().zip(&mut self.by_level).enumerate() {
            let mut places: FxHashMap<(u64, u32), usize> = cells.iter().copied().zip(0..).collect();
            for (&cell, line) in other.cells[key].iter().zip(other.by_level[key].lines()) {
                let place = *places.entry(cell).or_insert_with(|| {
                    cells.push(cell);
                    sums.values.resize(cells.len() * sums.stride, 0.0);
                    cells.len() - 1
                });
                add(&mut sums.values[place * sums.stride..], line);
            }
        }
    }

    pub(super) fn merge_totals(&mut self, other: &Self) {
        self.n_rows += other.n_rows;
        self.log_likelihood += other.log_likelihood;
        self.saturated += other.saturated;
        self.totals.resize(self.totals.len().max(other.totals.len()), [0.0; 3]);
        add(self.totals.as_flattened_mut(), other.totals.as_flattened());
        let n_distributions = self.distributions.len().max(other.distributions.len());
        self.distributions.resize(n_distributions, Distribution::default());
        self.distributions
            .iter_mut()
            .zip(&other.distributions)
            .for_each(|(own, more)| own.merge(more));
    }
}

impl Packed {
    pub(super) fn sums(&self, query: &SumsQuery, monitor: &Monitor) -> Result<Sums> {
        let outcome = self.outcome()?;
        if matches!(query.summand, Summand::ClassWeights) {
            let classes = self.panels()?.codes(None);
            let mut distributions = vec![Distribution::default(); classes.n_levels];
            let weights = outcome.weights.iter().flatten();
            classes.zip(0, weights, |&weight, class| distributions[class].add(weight, 1.0));
            return Ok(Sums { distributions, ..Sums::default() });
        }
        let rows = Rows::new(self, &query.predictor, &query.summand)?;
        let mut sums = Sums { totals: vec![[0.0; 3]; outcome.width()], ..Sums::default() };
        if let Some(response) = rows.response.as_ref().filter(|_| query.with_saturated) {
            sums.saturated = response.saturated_log_likelihood();
        }

        let sparse = |key: &Key| match key {
            Key::Column(column) if !query.by_group => match self.stored(*column) {
                Some(StoredCodes::Sparse(codes)) => Some(codes),
                _ => None,
            },
            _ => None,
        };
        let dense: Vec<&Key> = query.keys.iter().filter(|key| sparse(key).is_none()).collect();
        let mut dense = self.all_codes(&dense)?;
        if let Some(groups) = outcome.groups.as_ref().filter(|_| query.by_group) {
            let by_group = |codes: &SharedCodes<'_>| {
                let (cells, of_row) = cells_of(groups, codes);
                (cells, SharedCodes::Made(of_row.into()))
            };
            (sums.cells, dense) = dense.par_iter().map(by_group).unzip();
        }
        let (mut dense, mut keys) = (dense.iter(), Vec::with_capacity(query.keys.len()));
        for key in &query.keys {
            keys.extend(match sparse(key) {
                Some(codes) => Some(KeyCodes::Sparse(codes)),
                None => dense.next().map(|codes| KeyCodes::Dense(codes)),
            });
        }
        let found = Tasks::new(&rows, &keys, self.n_rows(), query.thinning, monitor).run()?;
        sums.merge_totals(&found);
        Ok(Sums { by_level: found.by_level, ..sums })
    }
}

/// The combinations of a group and a level that occur, and each row's.
fn cells_of(groups: &[u64], levels: &Codes) -> (Vec<(u64, u32)>, Codes) {
    let (mut cells, mut places) = (Vec::new(), FxHashMap::default());
    let mut of_row = Vec::with_capacity(groups.len());
    for cell in groups.iter().copied().zip(levels.iter()) {
        of_row.push(*places.entry(cell).or_insert_with(|| {
            cells.push(cell);
            cells.len() as u32 - 1
        }));
    }
    let codes = Codes::new(cells.len(), of_row.into_iter());
    (cells, codes)
}
