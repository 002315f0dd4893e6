//! Shapley values for a model that can only be called.
//!
//! A *walk* turns another row into the explained one, a column at a time in random order, and
//! credits each column with the change in the margin. Each order is also walked backwards, which
//! makes the mean exact for interactions of two columns.

use rand::RngExt;
use rand::seq::{SliceRandom, index};
use tabsight_base::random::{self, Stream};
use tabsight_base::{Error, Result};

use super::contributions::blend;
use super::{Explanation, Inspector};
use crate::Prediction;
use crate::encoder::least;

/// The walks that start in each of the two clusters.
const WALKS: usize = 128;
/// The mixed rows by which a hard model's runner-up is found.
const TRIALS: usize = 512;
const MAX_COLUMNS: usize = 1_000;

impl Inspector<'_> {
    pub(super) fn explain_by_sampling(
        &mut self,
        rows: &[usize],
        seed: u64,
    ) -> Result<Vec<Explanation>> {
        let (what, remedy) = ("the number of columns of a model that is called", "use `smart`");
        Error::check_limit(what, self.names.len(), MAX_COLUMNS, remedy)?;
        let mut members = vec![Vec::new(); self.assignment.sizes().len()];
        for (row, &label) in (0..).zip(self.assignment.labels()) {
            members[label as usize].push(row);
        }
        let explain =
            |&row: &usize| self.walk_to(row, &members, &mut random::stream(seed, &[row as u64]));
        rows.iter().map(explain).collect()
    }

    fn walk_to(
        &mut self,
        row: usize,
        members: &[Vec<u32>],
        rng: &mut Stream,
    ) -> Result<Explanation> {
        let alone = self.assign(&self.unchanged(row)?, None)?;
        let cluster = alone.assigned().labels()[0];
        let rivals = self.rivals(cluster)?;
        let pulls = match &alone {
            Prediction::Memberships(memberships) => memberships.row(0).to_vec(),
            Prediction::Labels(_) => self.pulls(row, &rivals, members, rng)?,
        };
        let runner_up = least(rivals, |rival| -pulls[rival as usize]).unwrap_or(cluster);
        let pair = [cluster, runner_up];

        let (mut starts, mut gains) = ([0.0; 2], [Vec::new(), Vec::new()]);
        for side in 0..2 {
            let own = [row as u32];
            let pool = members.get(pair[side] as usize).filter(|rows| !rows.is_empty());
            (starts[side], gains[side]) = self.walks(row, pool.map_or(&own, |it| it), pair, rng)?;
        }
        let [own, other] = blend(starts);
        let contributions =
            gains[0].iter().zip(&gains[1]).map(|(a, b)| own * a + other * b).collect();
        Ok(Explanation { row, cluster, runner_up, margin: margins(&alone, pair)[0], contributions })
    }

    /// How easily each label is reached: by many mixed rows, with few columns from another row.
    fn pulls(
        &mut self,
        row: usize,
        rivals: &[u32],
        members: &[Vec<u32>],
        rng: &mut Stream,
    ) -> Result<Vec<f64>> {
        let (mut sources, mut n_changed) = (Vec::new(), Vec::new());
        for trial in 0..TRIALS {
            let pool = &members[rivals[trial % rivals.len()] as usize];
            let (donor, mut mixed) = (pool[rng.random_range(0..pool.len())], self.unchanged(row)?);
            let count = rng.random_range(1..=mixed.len());
            index::sample(rng, mixed.len(), count).into_iter().for_each(|at| mixed[at] = donor);
            sources.extend(mixed);
            n_changed.push(count as f64);
        }
        let mut pulls = vec![0.0; members.len()];
        for (label, count) in self.labels(&sources, None)?.into_iter().zip(n_changed) {
            if let Some(pull) = pulls.get_mut(label as usize) {
                *pull += count.powi(-2);
            }
        }
        Ok(pulls)
    }

    /// The mean margin of rows from `pool`, and what each column adds on the way to `row`.
    fn walks(
        &mut self,
        row: usize,
        pool: &[u32],
        pair: [u32; 2],
        rng: &mut Stream,
    ) -> Result<(f64, Vec<f64>)> {
        let n_columns = self.names.len();
        let mut walks: Vec<(u32, Vec<usize>)> = Vec::with_capacity(WALKS);
        let drawn = index::sample(rng, pool.len(), pool.len().min(WALKS / 2)).into_vec();
        for &at in drawn.iter().cycle().take(WALKS / 2) {
            let mut order: Vec<usize> = (0..n_columns).collect();
            order.shuffle(rng);
            walks.push((pool[at], order.iter().rev().copied().collect()));
            walks.push((pool[at], order));
        }
        let (mut start, mut gains) = (0.0, vec![0.0; n_columns]);
        for walks in walks.chunks(self.batch_rows().div_ceil(n_columns + 1)) {
            let mut sources = Vec::new();
            for (donor, order) in walks {
                let mut mixed = vec![*donor; n_columns];
                sources.extend_from_slice(&mixed);
                for &column in order {
                    mixed[column] = row as u32;
                    sources.extend_from_slice(&mixed);
                }
            }
            let found = margins(&self.assign(&sources, None)?, pair);
            for ((_, order), steps) in walks.iter().zip(found.chunks(n_columns + 1)) {
                start += steps[0] / WALKS as f64;
                for (&column, step) in order.iter().zip(steps.windows(2)) {
                    gains[column] += (step[1] - step[0]) / WALKS as f64;
                }
            }
        }
        Ok((start, gains))
    }
}

/// Each row's membership of the first cluster less that of the second.
fn margins(prediction: &Prediction, [own, other]: [u32; 2]) -> Vec<f64> {
    match prediction {
        Prediction::Labels(labels) => labels
            .iter()
            .map(|&label| f64::from(label == own) - f64::from(label == other))
            .collect(),
        Prediction::Memberships(all) => {
            (&all.column(own as usize) - &all.column(other as usize)).to_vec()
        }
    }
}
