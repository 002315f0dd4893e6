//! The binned table, rearranged so that histograms are cheap.
//!
//! Rows are sorted into segments of one class, so a histogram needs only their counts. Columns are
//! joined into groups with one code per row, so one addition serves them all.

use std::ops::Range;

use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use super::sampling;
use crate::Options;
use crate::bins::Binned;
use tabsight_base::quantile::median;
use tabsight_rules::outcome::{Labels, Outcome, power_of_two_below};

/// The most cells of a group of several columns; its counts and sums must fit the first cache.
const GROUP_CELLS: usize = 128;
/// Rows of a segment. Each is drawn at most once on average, so counts fit 16 bits and sums 32.
const CLASS_SEGMENT_ROWS: usize = 1 << 13;
const VALUE_SEGMENT_ROWS: usize = 1 << 12;
/// A regression target is rounded to whole amounts below this, whose sums are exact: equal splits
/// then tie exactly, and a pure node gains exactly nothing.
const AMOUNT_LIMIT: f64 = (1 << 18) as f64;
/// Values that differ in size by this many bits are rounded on scales of their own, so that an
/// outlier costs the others no precision.
const BAND_BITS: i32 = 5;

pub(super) struct Layout {
    pub columns: Vec<Column>,
    pub groups: Vec<Group>,
    pub segments: Vec<Segment>,
    /// For regression, each row's target in its segment's unit.
    pub amounts: Vec<i32>,
    pub n_rows: usize,
    /// Entries per bin of a histogram: the count, then the sum of each output.
    pub n_channels: usize,
}

pub(super) struct Column {
    pub n_present: usize,
    pub n_bins: usize,
    pub group: usize,
    /// What one bin of this column adds to its group's code.
    stride: usize,
    /// The cells of its group in which it has bin 0.
    lowest_cells: Vec<u8>,
    /// Its entries in a histogram of all columns.
    pub entries: Range<usize>,
}

pub(super) struct Group {
    pub columns: Range<usize>,
    pub n_cells: usize,
    pub codes: Vec<u8>,
}

pub(super) struct Segment {
    pub rows: Range<usize>,
    pub adds: Adds,
}

/// What a draw from a segment adds to a histogram besides its count.
#[derive(Clone, Copy)]
pub(super) enum Adds {
    Nothing,
    OneTo { channel: usize },
    Amount { unit: f64 },
}

impl Layout {
    /// The layout, and how often a tree draws each of its rows on average.
    pub fn new(
        binned: &[Binned],
        outcome: &Outcome,
        options: &Options,
        monitor: &Monitor,
    ) -> Result<(Self, Vec<f64>)> {
        let rates = sampling::rates(outcome, options);
        let (strata, segment_rows) = match &outcome.labels {
            Labels::Classes { codes, n_classes } => {
                (by_class(codes, *n_classes), CLASS_SEGMENT_ROWS)
            }
            Labels::Values { values, .. } => (by_magnitude(values), VALUE_SEGMENT_ROWS),
        };
        // A heavy row becomes several light ones, which bounds every count.
        let copies = |row: usize| rates[row].ceil().max(1.0);
        let (mut order, mut segments) = (Vec::with_capacity(rates.len()), Vec::new());
        for (rows, adds) in strata {
            let start = order.len();
            for row in rows {
                order.extend(std::iter::repeat_n(row, copies(row as usize) as usize));
            }
            let ranges = (start..order.len()).step_by(segment_rows);
            let ranges = ranges.map(|first| first..order.len().min(first + segment_rows));
            segments.extend(ranges.map(|rows| Segment { rows, adds }));
        }
        let mut amounts = Vec::new();
        for segment in &segments {
            if let Adds::Amount { unit } = segment.adds {
                let amount = |&row: &u32| (outcome.entry(row as usize).1 / unit).round() as i32;
                amounts.extend(order[segment.rows.clone()].iter().map(amount));
            }
        }

        let n_channels = 1 + outcome.width();
        // Summing a group's cells by column must stay cheap beside filling them.
        let most_cells = GROUP_CELLS.min(order.len() / segments.len().max(1));
        let (columns, mut groups) = join_columns(binned, most_cells, n_channels);
        groups.par_iter_mut().try_for_each(|group| {
            group.codes = vec![0; order.len()];
            for index in group.columns.clone() {
                let (bins, column) = (&binned[index].codes, &columns[index]);
                // The bound holds even if another thread wrote a NaN after the gaps were counted.
                let (last, stride) = ((column.n_bins - 1) as u8, column.stride as u8);
                for (code, &row) in group.codes.iter_mut().zip(&order) {
                    *code += bins[row as usize].min(last) * stride;
                }
            }
            monitor.check()
        })?;
        let rates = order.iter().map(|&row| rates[row as usize] / copies(row as usize)).collect();
        Ok((Self { columns, groups, segments, amounts, n_rows: order.len(), n_channels }, rates))
    }

    /// The entries of `groups` in a histogram of all columns.
    pub fn entries(&self, groups: Range<usize>) -> Range<usize> {
        let first = self.groups[groups.start].columns.start;
        let last = self.groups[groups.end - 1].columns.end - 1;
        self.columns[first].entries.start..self.columns[last].entries.end
    }
}

impl Column {
    /// The cells of its group in which this column has `bin`.
    #[inline(always)]
    pub fn cells(&self, bin: usize) -> impl Iterator<Item = u8> {
        let first = (bin * self.stride) as u8;
        self.lowest_cells.iter().map(move |cell| cell + first)
    }
}

fn join_columns(
    binned: &[Binned],
    most_cells: usize,
    n_channels: usize,
) -> (Vec<Column>, Vec<Group>) {
    let (mut columns, mut groups) = (Vec::<Column>::new(), Vec::<Group>::new());
    for (index, column) in binned.iter().enumerate() {
        let n_bins = column.n_bins();
        if groups.last().is_none_or(|group| group.n_cells * n_bins > most_cells) {
            groups.push(Group { columns: index..index, n_cells: 1, codes: Vec::new() });
        }
        let (group, start) = (groups.len() - 1, columns.last().map_or(0, |last| last.entries.end));
        let (stride, entries) = (groups[group].n_cells, start..start + n_bins * n_channels);
        let (n_present, lowest_cells) = (column.n_present(), Vec::new());
        columns.push(Column { n_present, n_bins, group, stride, lowest_cells, entries });
        groups[group].columns.end += 1;
        groups[group].n_cells *= n_bins;
    }
    for column in &mut columns {
        let is_lowest = |cell: &usize| (cell / column.stride).is_multiple_of(column.n_bins);
        let cells = (0..groups[column.group].n_cells).filter(is_lowest);
        column.lowest_cells = cells.map(|cell| cell as u8).collect();
    }
    (columns, groups)
}

/// The rows of each class, in order of first appearance, so that the draws ignore the labels.
fn by_class(codes: &[u32], n_classes: usize) -> Vec<(Vec<u32>, Adds)> {
    let adds = |class: usize| match n_classes {
        2 if class == 0 => Adds::Nothing,
        2 => Adds::OneTo { channel: 1 },
        _ => Adds::OneTo { channel: 1 + class },
    };
    let mut strata: Vec<_> = (0..n_classes).map(|class| (Vec::new(), adds(class))).collect();
    codes.iter().zip(0..).for_each(|(&class, row)| strata[class as usize].0.push(row));
    strata.sort_by_key(|(rows, _)| rows.first().copied());
    strata
}

/// The rows by their distance from the median: first the usual ones, then bands of outliers.
fn by_magnitude(values: &[f64]) -> Vec<(Vec<u32>, Adds)> {
    let sizes = values.iter().map(|value| value.abs());
    let usual = median(sizes.filter(|&size| size > 0.0).collect()).max(f64::MIN_POSITIVE);
    let mut bands: Vec<(Vec<u32>, f64)> = Vec::new();
    for (value, row) in values.iter().zip(0..) {
        let band = (libm::ilogb((value.abs() / usual).clamp(1.0, f64::MAX)) / BAND_BITS) as usize;
        bands.resize(bands.len().max(band + 1), (Vec::new(), 0.0));
        bands[band].0.push(row);
        bands[band].1 = bands[band].1.max(value.abs());
    }
    let unit = |largest: f64| 2.0 * power_of_two_below(largest) / AMOUNT_LIMIT;
    bands.into_iter().map(|(rows, largest)| (rows, Adds::Amount { unit: unit(largest) })).collect()
}
