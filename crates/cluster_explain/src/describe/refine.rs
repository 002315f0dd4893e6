//! Exact, short thresholds for a candidate rule, from all rows.

use tabsight_base::{Kind, Monitor, Result};
use tabsight_rules::rows::RowSet;
use tabsight_rules::short_threshold;

use super::columns::{Columns, Filter};
use super::evidence::Evidence;
use super::sweep::{Mass, best_cut, by_precision};
use super::{ClusterRule, DUPLICATE_OVERLAP, MIN_GAIN};

/// How often each condition of a pair is refitted to the other.
const MAX_ROUNDS: usize = 3;
/// A threshold may pass this share of the cluster's rows in one step, or `MIN_REACH` of them.
const REACH: f64 = 0.06;
const MIN_REACH: usize = 200;

/// One cluster against all other rows.
pub(super) struct Cluster<'a> {
    pub evidence: Evidence<'a>,
    columns: &'a Columns<'a>,
    weights: Option<&'a [f64]>,
    everything: RowSet,
    total: Mass,
}

/// A finished rule, its filters with their columns, and the rows that it selects.
pub(super) struct Refined {
    pub rule: ClusterRule,
    pub filters: Vec<(usize, Filter)>,
    pub rows: RowSet,
}

impl Refined {
    pub fn is_like(&self, other: &Self) -> bool {
        self.filters.iter().any(|(column, _)| other.uses(*column))
            && self.rows.overlap(&other.rows) >= DUPLICATE_OVERLAP
    }

    fn uses(&self, column: usize) -> bool {
        self.filters.iter().any(|filter| filter.0 == column)
    }

    /// Lists `other`, which selects the same rows, if it says something new and is no longer.
    pub fn add_alternative(&mut self, other: Self) {
        if other.filters.len() <= self.filters.len()
            && !other.filters.iter().all(|(column, _)| self.uses(*column))
            && !self.rule.alternatives.contains(&other.rule.text)
        {
            self.rule.alternatives.push(other.rule.text);
        }
    }
}

impl<'a> Cluster<'a> {
    pub fn new(evidence: Evidence<'a>, weights: Option<&'a [f64]>) -> Self {
        let everything = RowSet::all(evidence.members.n_rows());
        let columns = evidence.columns;
        let cluster = Self { evidence, columns, weights, everything, total: Mass::default() };
        Self { total: cluster.mass_of(&cluster.everything), ..cluster }
    }

    pub fn f1_of_everything(&self) -> f64 {
        self.total.f1(self.total.inside)
    }

    fn mass(&self, row: usize) -> Mass {
        Mass::of(
            self.evidence.members.contains(row),
            self.weights.map_or(1.0, |weights| weights[row]),
        )
    }

    fn mass_of(&self, rows: &RowSet) -> Mass {
        if self.weights.is_some() {
            return rows.rows().fold(Mass::default(), |total, row| total + self.mass(row));
        }
        let inside = rows.count_shared(&self.evidence.members) as f64;
        Mass { inside, outside: rows.count() as f64 - inside }
    }

    /// Refits each filter in turn to the rows that the other lets through, and drops a filter that
    /// then adds too little, or no more than chance would.
    pub fn refine(&self, mut filters: Vec<(usize, Filter)>, monitor: &Monitor) -> Result<Refined> {
        let size = self.total.inside;
        let mut passing: Vec<RowSet> =
            filters.iter().map(|(at, f)| self.columns.select(*at, f)).collect();
        let n_filters = filters.len();
        for step in 0..if n_filters == 1 { 1 } else { 2 * MAX_ROUNDS } {
            monitor.check()?;
            let own = step % n_filters;
            let within = if n_filters == 1 { &self.everything } else { &passing[1 - own] };
            let (position, filter) = &mut filters[own];
            *filter = match *filter {
                Filter::Threshold { threshold, .. } => {
                    self.refit_threshold(*position, threshold, within)
                }
                Filter::Levels { .. } => self.refit_levels(*position, within),
            };
            let before =
                std::mem::replace(&mut passing[own], self.columns.select(*position, filter));
            if step > 0 && before == passing[own] {
                break;
            }
        }
        let rows = passing[0].and(&passing[n_filters - 1]);
        let mass = self.mass_of(&rows);
        let suffices =
            |&own: &usize| self.mass_of(&passing[own]).f1(size) + MIN_GAIN >= mass.f1(size);
        let is_lucky = |&other: &usize| {
            !self.evidence.supports_filter(&filters[other], &passing[other], &passing[1 - other])
        };
        let pair = || (0..n_filters).filter(|_| n_filters > 1);
        if let Some(own) = pair().find(suffices).or_else(|| Some(1 - pair().rfind(is_lucky)?)) {
            return self.refine(vec![filters.swap_remove(own)], monitor);
        }
        filters.sort_by_key(|(at, filter)| {
            (*at, matches!(filter, Filter::Threshold { upper: false, .. }))
        });
        let conditions: Vec<_> =
            filters.iter().map(|(at, it)| self.columns.condition(*at, it)).collect();
        let rule = ClusterRule {
            text: self.columns.text(&conditions),
            conditions,
            alternatives: Vec::new(),
            precision: mass.precision(),
            recall: mass.inside / size,
            f1: mass.f1(size),
        };
        Ok(Refined { rule, filters, rows })
    }

    /// The cluster's distinct values near `threshold`, ascending: the best cut lies next to one.
    fn stops(&self, values: &[f64], threshold: f64, within: &RowSet) -> Vec<f64> {
        let mut stops = Vec::new();
        within.and(&self.evidence.members).rows().for_each(|row| stops.push(values[row]));
        stops.retain(|value| !value.is_nan());
        let reach = MIN_REACH.max((REACH * stops.len() as f64) as usize);
        let place = stops.iter().filter(|&&stop| stop < threshold).count();
        if place + reach < stops.len() {
            stops.select_nth_unstable_by(place + reach, f64::total_cmp);
            stops.truncate(place + reach);
        }
        if place > reach {
            stops.select_nth_unstable_by(place - reach, f64::total_cmp);
            stops.drain(..place - reach);
        }
        stops.sort_unstable_by(f64::total_cmp);
        stops.dedup();
        stops
    }

    /// The best cut near `threshold` among the rows `within`.
    fn refit_threshold(&self, position: usize, threshold: f64, within: &RowSet) -> Filter {
        let values = self.columns.numbers(position);
        let stops = self.stops(values, threshold, within);
        let [low, high] = [stops.first(), stops.last()].map(|stop| *stop.unwrap_or(&f64::INFINITY));
        let present = within.without(&RowSet::of(values, f64::is_nan));
        let under = present.and(&RowSet::of(values, |value| value < low));
        let over = present.and(&RowSet::of(values, |value| value > high));

        // A bin under the first stop, then one on and one above each, then the missing values.
        let last = 2 * stops.len();
        let mut masses = vec![Mass::default(); last + 2];
        masses[0] = self.mass_of(&under);
        masses[last] += self.mass_of(&over);
        masses[last + 1] = self.mass_of(&within.without(&present));
        let mut near = Vec::new();
        present.without(&under).without(&over).rows().for_each(|row| near.push((values[row], row)));
        let bin_of = |value: f64| {
            let at = stops.partition_point(|&stop| stop < value);
            2 * at + usize::from(stops.get(at) == Some(&value))
        };
        let bins: Vec<usize> = near.iter().map(|&(value, _)| bin_of(value)).collect();
        near.iter().zip(&bins).for_each(|(&(_, row), &bin)| masses[bin] += self.mass(row));
        let (cut, _) = best_cut(&masses, self.total.inside);

        let (mut below, mut above) = (f64::NEG_INFINITY, f64::INFINITY);
        let mut narrow = |value: f64, bin: usize| match bin < cut.at {
            true => below = below.max(value),
            false => above = above.min(value),
        };
        near.iter().zip(bins).for_each(|(&(value, _), bin)| narrow(value, bin));
        for (rows, bin) in [(under, 0), (over, last)] {
            if (bin..=bin + 1).contains(&cut.at) {
                rows.rows().for_each(|row| narrow(values[row], bin));
            }
        }
        let (threshold, upper) = match (below.is_finite(), above.is_finite()) {
            (true, true) => (short(below, above, self.columns.get(position).kind()), cut.upper),
            (true, false) => (f64::NEG_INFINITY, !cut.upper),
            (false, _) => (f64::NEG_INFINITY, cut.upper),
        };
        Filter::Threshold { threshold, upper, missing: cut.missing }
    }

    fn refit_levels(&self, position: usize, within: &RowSet) -> Filter {
        let (codes, n_levels) = self.columns.codes(position);
        let mut masses = vec![Mass::default(); n_levels + 1];
        within.rows().for_each(|row| {
            masses[n_levels.min(codes[row] as usize)] += self.mass(row);
        });
        self.columns.forget_rare_levels(position, &mut masses);
        let order = by_precision(&masses[..n_levels]);
        let ordered: Vec<Mass> =
            order.iter().chain([&n_levels]).map(|&code| masses[code]).collect();
        let (cut, _) = best_cut(&ordered, self.total.inside);
        let side = if cut.upper { &order[cut.at..] } else { &order[..cut.at] };
        let mut codes: Vec<usize> =
            side.iter().copied().filter(|&c| masses[c].inside > 0.0).collect();
        codes.sort_unstable();
        Filter::Levels { codes, missing: cut.missing }
    }
}

fn short(below: f64, above: f64, kind: Kind) -> f64 {
    // pandas holds whole numbers with gaps as floats.
    let is_whole = kind == Kind::Number && below.fract() == 0.0 && above.fract() == 0.0;
    short_threshold(
        below,
        above,
        below.midpoint(above),
        if is_whole { Kind::Integer } else { kind },
    )
}
