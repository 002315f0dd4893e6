//! Exact, short thresholds for a candidate rule, from all rows.

use std::borrow::Cow;
use std::sync::OnceLock;

use tabsight_base::{Column, Kind, Monitor, Result, Table};
use tabsight_forest::{Condition, Test, short_threshold};

use super::sweep::{Mass, best_cut, by_precision};
use super::{ClusterRule, DUPLICATE_OVERLAP, MIN_GAIN};

/// How often each condition of a pair is refitted to the other.
const MAX_ROUNDS: usize = 3;
/// A threshold may pass this share of the cluster's rows in one step, or `MIN_REACH` of them.
const REACH: f64 = 0.06;
const MIN_REACH: usize = 200;

/// A condition on a column's numbers, or on the codes of its levels.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Filter {
    /// With a threshold of −∞, all present values are above it.
    Threshold {
        threshold: f64,
        upper: bool,
        missing: bool,
    },
    Levels {
        codes: Vec<usize>,
        missing: bool,
    },
}

/// A table whose columns are made contiguous when first needed.
pub(super) struct Columns<'a> {
    table: &'a Table<'a>,
    values: Vec<OnceLock<Cow<'a, [f64]>>>,
}

impl<'a> Columns<'a> {
    pub fn new(table: &'a Table<'a>) -> Self {
        Self { table, values: vec![OnceLock::new(); table.n_columns()] }
    }

    fn get(&self, position: usize) -> (&Column<'a>, &[f64]) {
        let column = &self.table.columns()[position];
        let read = || column.as_slice().map_or_else(|| column.to_vec().into(), Cow::Borrowed);
        (column, self.values[position].get_or_init(read))
    }
}

/// One cluster against all other rows.
pub(super) struct Cluster<'a> {
    pub label: u32,
    columns: &'a Columns<'a>,
    labels: &'a [u32],
    weights: &'a [f64],
    members: Vec<u32>,
    total: Mass,
}

/// A finished rule, the column of each condition, and the rows that it selects as bits.
pub(super) struct Selection {
    pub rule: ClusterRule,
    pub columns: Vec<usize>,
    rows: Vec<u64>,
}

impl Selection {
    pub fn is_like(&self, other: &Self) -> bool {
        let count = |join: fn(u64, u64) -> u64| -> f64 {
            self.rows
                .iter()
                .zip(&other.rows)
                .map(|(&a, &b)| f64::from(join(a, b).count_ones()))
                .sum()
        };
        self.columns.iter().any(|column| other.columns.contains(column))
            && count(|a, b| a & b) >= DUPLICATE_OVERLAP * count(|a, b| a | b)
    }
}

fn to_bits<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> Vec<u64> {
    let word = |values: &[T]| {
        let mut flags = [0u8; 64];
        flags.iter_mut().zip(values).for_each(|(flag, &value)| *flag = passes(value).into());
        // The product gathers the lowest bit of each byte in its top byte.
        let pack =
            |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        flags.as_chunks().0.iter().rev().fold(0, |word, bytes| word << 8 | pack(bytes))
    };
    values.chunks(64).map(word).collect()
}

fn for_each_row(bits: impl Iterator<Item = u64>, mut visit: impl FnMut(usize)) {
    for (index, mut word) in bits.enumerate() {
        while word != 0 {
            visit(64 * index + word.trailing_zeros() as usize);
            word &= word - 1;
        }
    }
}

impl<'a> Cluster<'a> {
    pub fn new(
        columns: &'a Columns<'a>,
        labels: &'a [u32],
        label: u32,
        weights: &'a [f64],
    ) -> Self {
        let members =
            (0..labels.len() as u32).filter(|&row| labels[row as usize] == label).collect();
        let mut cluster = Self { label, columns, labels, weights, members, total: Mass::default() };
        cluster.total =
            (0..labels.len()).fold(Mass::default(), |total, row| total + cluster.mass(row));
        cluster
    }

    pub fn f1_of_everything(&self) -> f64 {
        self.total.f1(self.total.inside)
    }

    fn mass(&self, row: usize) -> Mass {
        Mass::of(self.labels[row] == self.label, self.weights[row])
    }

    fn mass_of(&self, bits: &[u64]) -> Mass {
        let mut total = Mass::default();
        for_each_row(bits.iter().copied(), |row| total += self.mass(row));
        total
    }

    fn select(&self, position: usize, filter: &Filter) -> Vec<u64> {
        let (column, values) = self.columns.get(position);
        match *filter {
            Filter::Threshold { threshold, upper: true, missing } => {
                to_bits(values, |value| (value >= threshold) | (missing & value.is_nan()))
            }
            Filter::Threshold { threshold, missing, .. } => {
                to_bits(values, |value| (value < threshold) | (missing & value.is_nan()))
            }
            Filter::Levels { ref codes, missing } => {
                let (row_codes, n_levels) = codes_of(column);
                let mut passes = vec![false; n_levels + 1];
                codes.iter().for_each(|&code| passes[code] = true);
                passes[n_levels] = missing;
                to_bits(row_codes, |code| passes[n_levels.min(code as usize)])
            }
        }
    }

    /// Refits each filter in turn to the rows that the other lets through, and drops a filter that
    /// then adds too little.
    pub fn refine(
        &self,
        mut filters: Vec<(usize, Filter)>,
        monitor: &Monitor,
    ) -> Result<Selection> {
        let size = self.total.inside;
        let every_row = to_bits(self.labels, |_| true);
        let mut passing: Vec<Vec<u64>> =
            filters.iter().map(|(at, f)| self.select(*at, f)).collect();
        let n_filters = filters.len();
        for step in 0..if n_filters == 1 { 1 } else { 2 * MAX_ROUNDS } {
            monitor.check()?;
            let own = step % n_filters;
            let within = if n_filters == 1 { &every_row } else { &passing[1 - own] };
            let (position, filter) = &mut filters[own];
            let refitted = self.refit(*position, filter, within);
            let selected = self.select(*position, &refitted);
            let is_settled = selected == passing[own];
            (*filter, passing[own]) = (refitted, selected);
            if is_settled && step > 0 {
                break;
            }
        }
        let both = passing[0].iter().zip(&passing[n_filters - 1]);
        let rows: Vec<u64> = both.map(|(a, b)| a & b).collect();
        let mass = self.mass_of(&rows);
        let suffices =
            |&own: &usize| self.mass_of(&passing[own]).f1(size) + MIN_GAIN >= mass.f1(size);
        if let Some(own) = (0..n_filters).filter(|_| n_filters > 1).find(suffices) {
            return self.refine(vec![filters.swap_remove(own)], monitor);
        }
        let mut conditions: Vec<_> = filters.iter().map(|(at, f)| self.condition(*at, f)).collect();
        if filters[0].0 == filters[n_filters - 1].0 {
            conditions.sort_by_key(|condition| matches!(condition.test, Test::Below(_)));
        }
        let (precision, recall) = (mass.precision(), mass.inside / size);
        let rule = ClusterRule { conditions, precision, recall, f1: mass.f1(size) };
        Ok(Selection { rule, columns: filters.iter().map(|filter| filter.0).collect(), rows })
    }

    /// The best filter near `filter` among the rows `within`.
    fn refit(&self, position: usize, filter: &Filter, within: &[u64]) -> Filter {
        let (column, values) = self.columns.get(position);
        let Filter::Threshold { threshold, .. } = *filter else {
            return self.refit_levels(column, within);
        };
        let is_within = |row: &usize| within[row / 64] >> (row % 64) & 1 == 1;
        let members = self.members.iter().map(|&row| row as usize).filter(is_within);
        let mut stops: Vec<f64> = members.map(|row| values[row]).filter(|v| !v.is_nan()).collect();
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

        // A bin below the first stop, then one on and one above each, then the missing values.
        let n_bins = 2 * stops.len() + 2;
        let mut masses = vec![Mass::default(); n_bins];
        let mut ranges = vec![(f64::INFINITY, f64::NEG_INFINITY); n_bins];
        let (low, high) =
            (stops.first().unwrap_or(&f64::INFINITY), stops.last().unwrap_or(&f64::INFINITY));
        for_each_row(within.iter().copied(), |row| {
            let value = values[row];
            let bin = if (value >= *low) & (value <= *high) {
                let at = stops.partition_point(|&stop| stop < value);
                2 * at + usize::from(stops.get(at) == Some(&value))
            } else {
                usize::from(value > *high) * (n_bins - 2)
                    + usize::from(value.is_nan()) * (n_bins - 1)
            };
            masses[bin] += self.mass(row);
            let (least, most) = &mut ranges[bin];
            (*least, *most) = (
                if value < *least { value } else { *least },
                if value > *most { value } else { *most },
            );
        });
        let (cut, _) = best_cut(&masses, self.total.inside);
        let below =
            ranges[..cut.at].iter().fold(f64::NEG_INFINITY, |most, range| most.max(range.1));
        let above = ranges[cut.at..].iter().fold(f64::INFINITY, |least, range| least.min(range.0));
        let (threshold, upper) = match (below.is_finite(), above.is_finite()) {
            (true, true) => {
                // pandas holds whole numbers with gaps as floats.
                let is_whole =
                    column.kind() == Kind::Number && below.fract() == 0.0 && above.fract() == 0.0;
                let kind = if is_whole { Kind::Integer } else { column.kind() };
                (short_threshold(below, above, below.midpoint(above), kind), cut.upper)
            }
            (true, false) => (f64::NEG_INFINITY, !cut.upper),
            (false, _) => (f64::NEG_INFINITY, cut.upper),
        };
        Filter::Threshold { threshold, upper, missing: cut.missing }
    }

    fn refit_levels(&self, column: &Column<'_>, within: &[u64]) -> Filter {
        let (codes, n_levels) = codes_of(column);
        let mut masses = vec![Mass::default(); n_levels + 1];
        for_each_row(within.iter().copied(), |row| {
            masses[n_levels.min(codes[row] as usize)] += self.mass(row);
        });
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

    fn condition(&self, position: usize, filter: &Filter) -> Condition {
        let (column, _) = self.columns.get(position);
        let levels = column.categories().map_or(&[][..], |categories| categories.levels());
        let (test, missing) = match *filter {
            Filter::Threshold { threshold: f64::NEG_INFINITY, upper: true, .. } => {
                (Test::IsNotMissing, false)
            }
            Filter::Threshold { threshold: f64::NEG_INFINITY, .. } => (Test::IsMissing, true),
            Filter::Threshold { threshold, upper: true, missing } => {
                (Test::AtLeast(threshold), missing)
            }
            Filter::Threshold { threshold, missing, .. } => (Test::Below(threshold), missing),
            Filter::Levels { ref codes, .. } if codes.is_empty() => (Test::IsMissing, true),
            Filter::Levels { ref codes, missing: false } if codes.len() == levels.len().max(2) => {
                (Test::IsNotMissing, false)
            }
            Filter::Levels { ref codes, missing } => {
                (Test::In(codes.iter().map(|&code| levels[code].clone()).collect()), missing)
            }
        };
        Condition { feature: column.name().to_owned(), kind: column.kind(), test, missing }
    }
}

/// Each row's code, and the number of levels.
fn codes_of<'c>(column: &'c Column<'_>) -> (&'c [u32], usize) {
    column.categories().map_or((&[], 0), |found| (found.codes(), found.levels().len()))
}
