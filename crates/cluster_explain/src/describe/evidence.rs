//! Whether a rule, or its second condition, is beyond chance among all that could have been found.

use tabsight_base::chance::{self, Design, SIGNIFICANCE};
use tabsight_base::quantile::few_distinct;
use tabsight_rules::rows::RowSet;

use super::columns::{Columns, Filter};
use crate::labelled::Sample;
use crate::relation::Binned;

/// The best of all thresholds of a continuous column is about as lucky as the best of this many
/// independent ones (Miller and Siegmund, 1982).
const THRESHOLDS: usize = 100;

/// The tests for one cluster. Those that cannot just count rows use the sample, which is drawn by
/// cluster and so biases none.
pub(super) struct Evidence<'a> {
    pub columns: &'a Columns<'a>,
    pub sample: &'a Sample,
    pub label: u32,
    pub members: RowSet,
    pub n_labels: usize,
}

impl Evidence<'_> {
    /// Whether the `rows` that `filters` select go with the cluster.
    pub fn supports_rule(&self, filters: &[(usize, Filter)], rows: &RowSet) -> bool {
        let n_tries: f64 = filters.iter().map(|(at, filter)| self.n_tries(*at, filter)).product();
        // Each rule could have had the other length, and each of two labels mirrors the other.
        let n_labels = if self.n_labels > 2 { self.n_labels } else { 1 };
        let n_searches = 2 * filters.len() * n_labels;
        let p_value = self.p_value(rows, &RowSet::all(rows.n_rows()));
        chance::adjust(p_value, n_tries * n_searches as f64) <= SIGNIFICANCE
    }

    /// Whether a filter that passes `rows` tells the cluster's rows from the others `within` the
    /// rule's other filter, or at least is on a column that the labels depend on.
    pub fn supports_filter(
        &self,
        (at, filter): &(usize, Filter),
        rows: &RowSet,
        within: &RowSet,
    ) -> bool {
        let n_tries = self.n_tries(*at, filter) * self.n_labels as f64;
        chance::adjust(self.p_value(rows, within), n_tries) <= SIGNIFICANCE || self.is_related(*at)
    }

    fn is_related(&self, position: usize) -> bool {
        let binned = Binned::new(&self.columns.take(position, &self.sample.rows).columns()[0]);
        let p_value = binned.p_value(&self.sample.labels, self.n_labels, self.design());
        self.columns.adjust(p_value) <= SIGNIFICANCE
    }

    fn design(&self) -> Design<'_> {
        self.sample.design.design()
    }

    fn p_value(&self, rows: &RowSet, within: &RowSet) -> f64 {
        if self.design().weights.is_none() && self.design().groups.is_none() {
            let counts = |rows: RowSet| {
                let inside = rows.count_shared(&self.members);
                [(rows.count() - inside) as f64, inside as f64]
            };
            let table = [counts(within.without(rows)), counts(within.and(rows))];
            return chance::of_table(ndarray::aview2(&table), None).p_value;
        }
        let Sample { rows: sampled, labels, .. } = self.sample;
        let kept: Vec<usize> =
            (0..sampled.len()).filter(|&at| within.contains(sampled[at])).collect();
        let passes: Vec<u32> = kept.iter().map(|&at| rows.contains(sampled[at]).into()).collect();
        let is_member: Vec<u32> =
            kept.iter().map(|&at| (labels[at] == self.label).into()).collect();
        chance::with_classes(&passes, 2, &is_member, 2, self.design().take(&kept).design()).p_value
    }

    /// The number of filters as simple as this one, were every column like its own.
    fn n_tries(&self, position: usize, filter: &Filter) -> f64 {
        let own = match filter {
            Filter::Threshold { .. } => {
                few_distinct(self.columns.numbers(position), THRESHOLDS)
                    .map_or(THRESHOLDS, |it| it.len()) as f64
                    - 1.0
            }
            Filter::Levels { codes, .. } => {
                let n_levels = self.columns.codes(position).1;
                let size = codes.len().min(n_levels - codes.len());
                let sets: f64 =
                    (0..size).map(|at| (n_levels - at) as f64 / (at + 1) as f64).product();
                sets * (n_levels as f64 - 1.0) / 2.0
            }
        };
        own.max(1.0) * self.columns.usable.len() as f64
    }
}
