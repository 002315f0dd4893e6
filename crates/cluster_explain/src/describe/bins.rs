//! Each column's bins in a sample of the rows, as seen from one cluster.
//!
//! The best threshold always lies next to a value of the cluster, so the bins follow the cluster's
//! own quantiles. A cluster of 1% of the rows then gets bins as fine as one of 50%.

use tabsight_base::chance::{self, Design};
use tabsight_base::{NumberRange, cuts};

use super::columns::{Columns, Filter};
use super::sweep::{Cut, Mass, by_precision};

/// A bin holds about this fraction of the cluster.
const QUANTILES: usize = 20;
/// A column with more levels could fit a cluster by chance, so it must first prove related.
const FEW_LEVELS: usize = 8;

/// The sampled rows, as one cluster sees them.
pub(super) struct Sampled<'a> {
    pub masses: Vec<Mass>,
    /// 1 for the cluster's rows, and 0 for the others.
    pub is_member: Vec<u32>,
    pub design: Design<'a>,
    /// The positions of the cluster's rows, and their weights if these differ.
    pub members: Vec<usize>,
    pub member_weights: Option<Vec<u64>>,
}

/// A column's bins for one cluster. The last holds the missing values.
pub(super) struct Bins {
    /// The least value of each bin but the first; for levels, a place in `order`.
    cuts: Vec<f64>,
    /// The codes of the levels, from the least to the most typical of the cluster.
    order: Option<Vec<usize>>,
    pub of_rows: Vec<u8>,
    pub masses: Vec<Mass>,
}

impl Bins {
    /// Those of the column at `position`, whose sampled numbers or codes are `values`. None if it
    /// has many levels and no proven relation to the cluster.
    pub fn new(
        columns: &Columns<'_>,
        position: usize,
        values: &[f64],
        sample: &Sampled<'_>,
    ) -> Option<Self> {
        let Some(categories) = columns.get(position).categories() else {
            return Some(Self::of_numbers(values, sample));
        };
        let n_levels = categories.levels().len();
        let code = |&value: &f64| if value.is_nan() { n_levels as u32 } else { value as u32 };
        let codes: Vec<u32> = values.iter().map(code).collect();
        let p_value =
            || chance::with_classes(&codes, n_levels, &sample.is_member, 2, sample.design).p_value;
        if n_levels > FEW_LEVELS && columns.adjust(p_value()) > chance::SIGNIFICANCE {
            return None;
        }
        let mut masses = vec![Mass::default(); n_levels + 1];
        codes.iter().zip(&sample.masses).for_each(|(&code, &mass)| masses[code as usize] += mass);
        columns.forget_rare_levels(position, &mut masses);
        let order = by_precision(&masses[..n_levels]);
        let mut places = vec![f64::NAN; n_levels + 1];
        order.iter().enumerate().for_each(|(place, &code)| places[code] = place as f64);
        let places: Vec<f64> = codes.iter().map(|&code| places[code as usize]).collect();
        Some(Self { order: Some(order), ..Self::of_numbers(&places, sample) })
    }

    fn of_numbers(values: &[f64], sample: &Sampled<'_>) -> Self {
        let own: Vec<f64> = sample.members.iter().map(|&row| values[row]).collect();
        let (range, mut cuts) = (NumberRange::of(&own), Vec::new());
        if range.n_missing < own.len() {
            cuts.push(range.min);
            cuts.extend(cuts::equal_frequency(&own, sample.member_weights.as_deref(), QUANTILES));
            cuts.push(range.max.next_up());
        }
        let of_rows = cuts::codes(values, &cuts);
        let mut masses = vec![Mass::default(); cuts.len() + 2];
        of_rows
            .iter()
            .zip(&sample.masses)
            .for_each(|(&bin, &mass)| masses[usize::from(bin)] += mass);
        Self { cuts, order: None, of_rows, masses }
    }

    pub fn is_categorical(&self) -> bool {
        self.order.is_some()
    }

    /// `cut` in terms of the column's own values.
    pub fn filter(&self, Cut { at, upper, missing }: Cut) -> Filter {
        let threshold = if at == 0 { f64::NEG_INFINITY } else { self.cuts[at - 1] };
        let Some(order) = &self.order else {
            return Filter::Threshold { threshold, upper, missing };
        };
        let passing = (0..order.len()).filter(|&place| (place as f64 >= threshold) == upper);
        Filter::Levels { codes: passing.map(|place| order[place]).collect(), missing }
    }
}
