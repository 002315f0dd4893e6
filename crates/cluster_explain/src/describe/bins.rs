//! A sample of rows, and each column's bins in it as seen from one cluster.
//!
//! The best threshold always lies next to a value of the cluster, so the bins follow the cluster's
//! own quantiles. A cluster of 1% of the rows then gets bins as fine as one of 50%.

use ndarray::Array2;
use tabsight_base::{Categories, MISSING, random};

use super::refine::Filter;
use super::sweep::{Cut, Mass, by_precision};
use crate::association::{SIGNIFICANT, excess};

const SAMPLE_ROWS: usize = 16_000;
const CLUSTER_FLOOR: usize = 500;
/// A bin holds about this fraction of the cluster; ties may double the number of bins.
const QUANTILES: f64 = 20.0;
/// A column with more levels could fit a cluster by chance, so it must first prove related.
const FEW_LEVELS: usize = 8;

pub(super) struct Sample {
    rows: Vec<usize>,
    pub labels: Vec<u32>,
    /// They add up, within each cluster, to about its whole weight.
    pub weights: Vec<f64>,
}

/// A column within the sample.
pub(super) struct Sorted {
    /// Each sampled row's place among the distinct values or levels; one past them if missing.
    ranks: Vec<u32>,
    /// The distinct numbers, ascending, or the codes of the levels.
    distinct: Vec<f64>,
    is_categorical: bool,
}

/// A column's bins for one cluster. The last holds the missing values.
pub(super) struct Bins<'a> {
    sorted: &'a Sorted,
    bin_of_rank: Vec<u8>,
    pub masses: Vec<Mass>,
}

impl Sample {
    pub fn new(classes: &Categories, weights: Option<&[f64]>, seed: u64) -> Self {
        let mut rng = random::stream(seed, &[]);
        let rows = random::stratified_sample(classes.codes(), SAMPLE_ROWS, CLUSTER_FLOOR, &mut rng);
        let labels: Vec<u32> = rows.iter().map(|&row| classes.codes()[row]).collect();
        let mut taken = vec![0.0; classes.levels().len()];
        labels.iter().for_each(|&label| taken[label as usize] += 1.0);
        let weight = |(&row, &label): (&usize, &u32)| {
            weights.map_or(1.0, |weights| weights[row])
                * (classes.counts()[label as usize] as f64 / taken[label as usize])
        };
        Self { weights: rows.iter().zip(&labels).map(weight).collect(), rows, labels }
    }

    pub fn sort_numbers(&self, values: &[f64]) -> Sorted {
        self.sort(|row| values[row], false)
    }

    pub fn sort_levels(&self, categories: &Categories) -> Sorted {
        let code = |row: usize| categories.codes()[row];
        self.sort(|row| if code(row) == MISSING { f64::NAN } else { code(row).into() }, true)
    }

    fn sort(&self, value: impl Fn(usize) -> f64, is_categorical: bool) -> Sorted {
        let values = self.rows.iter().map(|&row| value(row)).zip(0..);
        let mut present: Vec<(f64, u32)> = values.filter(|(value, _)| !value.is_nan()).collect();
        present.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut ranks, mut distinct) = (vec![u32::MAX; self.rows.len()], Vec::new());
        for equal in present.chunk_by(|a, b| a.0 == b.0) {
            equal.iter().for_each(|&(_, at)| ranks[at as usize] = distinct.len() as u32);
            distinct.push(equal[0].0);
        }
        ranks.iter_mut().for_each(|rank| *rank = (*rank).min(distinct.len() as u32));
        Sorted { ranks, distinct, is_categorical }
    }
}

impl Sorted {
    /// The bins for a cluster of weight `size`, given each sampled row's mass; none if the column
    /// has many levels and no proven relation to the cluster.
    pub fn bins(&self, rows: &[Mass], size: f64) -> Option<Bins<'_>> {
        let n_distinct = self.distinct.len();
        let mut by_rank = vec![Mass::default(); n_distinct + 1];
        self.ranks.iter().zip(rows).for_each(|(&rank, &mass)| by_rank[rank as usize] += mass);
        if self.is_categorical && n_distinct > FEW_LEVELS && !self.is_related(rows) {
            return None;
        }
        let order = self.is_categorical.then(|| by_precision(&by_rank[..n_distinct]));
        let rank_at = |place: usize| order.as_ref().map_or(place, |order| order[place]);
        let is_held = |place: &usize| by_rank[rank_at(*place)].inside > 0.0;
        let (first, last) = ((0..n_distinct).find(is_held), (0..n_distinct).rfind(is_held));

        let mut bin_of_rank = vec![0; n_distinct + 1];
        let (mut masses, mut open) = (Vec::new(), Mass::default());
        for place in 0..n_distinct {
            let mass = by_rank[rank_at(place)];
            let is_full = mass.inside > 0.0 && open.inside + mass.inside > size / QUANTILES;
            if place > 0 && (is_full || first == Some(place) || last == Some(place - 1)) {
                masses.push(std::mem::take(&mut open));
            }
            open += mass;
            bin_of_rank[rank_at(place)] = masses.len() as u8;
        }
        bin_of_rank[n_distinct] = masses.len() as u8 + 1;
        masses.extend([open, by_rank[n_distinct]]);
        Some(Bins { sorted: self, bin_of_rank, masses })
    }

    fn is_related(&self, rows: &[Mass]) -> bool {
        let mut counts = Array2::zeros((self.distinct.len() + 1, 2));
        for (&rank, mass) in self.ranks.iter().zip(rows) {
            counts[[rank as usize, usize::from(mass.inside > 0.0)]] += 1.0;
        }
        excess(counts.view()) > SIGNIFICANT
    }
}

impl Bins<'_> {
    pub fn is_categorical(&self) -> bool {
        self.sorted.is_categorical
    }

    /// The bin of each sampled row.
    pub fn of_rows(&self) -> Vec<u8> {
        self.sorted.ranks.iter().map(|&rank| self.bin_of_rank[rank as usize]).collect()
    }

    /// `cut` in terms of the column's own values.
    pub fn filter(&self, cut: Cut) -> Filter {
        let values = self.sorted.distinct.iter().zip(&self.bin_of_rank);
        let mut values = values.map(|(&value, &bin)| (value, usize::from(bin) >= cut.at));
        if self.is_categorical() {
            let passing = values.filter(|&(_, upper)| upper == cut.upper);
            let codes = passing.map(|(code, _)| code as usize).collect();
            return Filter::Levels { codes, missing: cut.missing };
        }
        let threshold = match values.find(|&(_, upper)| upper) {
            Some((value, _)) if cut.at > 0 => value,
            _ => f64::NEG_INFINITY,
        };
        Filter::Threshold { threshold, upper: cut.upper, missing: cut.missing }
    }
}
