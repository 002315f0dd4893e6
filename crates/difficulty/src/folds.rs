//! The folds of the training rows, and samples of the rows outside each.

use rand::seq::SliceRandom;
use tabsight_base::folds::Partition;
use tabsight_base::{Groups, Result, Target, random};

const N_FOLDS: usize = 5;
/// A capped sample gives a rare class at least one row in this many, if it has them.
const ROWS_PER_RARE_ROW: usize = 20;

#[derive(Debug)]
pub(crate) struct Folds {
    pub partition: Partition,
    /// The training rows of each class, or with and without an event. They are in a random order
    /// that keeps groups together, so that a sample is a start of each.
    strata: Vec<Vec<usize>>,
    max_rows: usize,
}

impl Folds {
    pub fn new(
        target: &Target,
        n_train: usize,
        groups: Option<&Groups>,
        max_rows: usize,
        seed: u64,
    ) -> Result<Self> {
        let stratum = |row: usize| match target {
            Target::Classes(classes) => classes.codes()[row],
            Target::Values(_) => 0,
            Target::Rate { events, .. } => u32::from(events[row] > 0.0),
            Target::Survival { event, .. } => u32::from(event[row]),
        };
        // Numbered by their first rows, so that the classes' names change nothing.
        let codes = Groups::new((0..n_train).map(stratum));
        let mut rows: Vec<usize> = (0..n_train).collect();
        let groups = groups.map(|groups| groups.take(&rows));
        // Once the other folds fill a model's rows, more folds would only cost more.
        let fills = |&n_folds: &usize| n_train - n_train / n_folds >= max_rows;
        let n_folds = (2..N_FOLDS).find(fills).unwrap_or(N_FOLDS);
        let n_folds = n_folds.min(groups.as_ref().map_or(n_train, Groups::n_groups).max(2));
        let rng = &mut random::stream(seed, &[]);
        let partition =
            Partition::new(n_train, n_folds, Some(codes.codes()), groups.as_ref(), rng)?;

        match groups.filter(|groups| groups.n_groups() < n_train) {
            None => rows.shuffle(rng),
            Some(groups) => {
                let salt = random::mix(seed);
                rows.sort_by_key(|&row| random::mix(salt ^ u64::from(groups.codes()[row])));
            }
        }
        let mut strata = vec![Vec::new(); codes.n_groups()];
        rows.into_iter().for_each(|row| strata[codes.codes()[row] as usize].push(row));
        Ok(Self { partition, strata, max_rows })
    }

    /// The most rows of a fit, if that leaves any out.
    pub fn cap(&self) -> Option<usize> {
        let n_rows = self.partition.codes().len();
        (n_rows - n_rows / self.partition.n_folds() > self.max_rows).then_some(self.max_rows)
    }

    /// Rows outside the fold `index`, each with the number of rows that it stands for.
    pub fn sample(&self, index: usize, share: f64) -> Vec<(usize, f64)> {
        let is_outside = |row: &&usize| self.partition.codes()[**row] as usize != index;
        let counts: Vec<usize> =
            self.strata.iter().map(|rows| rows.iter().filter(is_outside).count()).collect();
        let floor = self.max_rows / ROWS_PER_RARE_ROW;
        let sizes = random::stratum_sizes(&counts, self.max_rows, floor);
        let is_favouring =
            sizes.iter().zip(&counts).any(|(size, count)| *size <= floor.min(*count))
                && sizes != counts;
        let mut sample = Vec::new();
        for ((rows, size), count) in self.strata.iter().zip(sizes).zip(counts) {
            let weight = if is_favouring { count as f64 / size as f64 } else { 1.0 };
            let wanted = ((size as f64 * share).ceil() as usize).max(size.min(2));
            sample.extend(rows.iter().filter(is_outside).take(wanted).map(|&row| (row, weight)));
        }
        sample.sort_unstable_by_key(|&(row, _)| row);
        sample
    }
}
