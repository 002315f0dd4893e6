//! Each column as bins, and the ways in which a condition may split them.

use tabsight_base::cuts::{self, Quantiles};
use tabsight_base::quantile::few_distinct;
use tabsight_base::{Categories, Column, Dense, DenseValues, Error, Level, Result};

use super::clause::{BinSet, Clause};
use super::preference::{Preference, cut_factors};
use super::{Direction, Options};
use crate::cuts::{Cut, place, place_given};
use crate::limits::MAX_BINS;
use crate::outcome::take;

/// A column with no more distinct values is cut at each.
const FEW_VALUES: usize = 12;
/// Other columns are cut at these quantiles, in thousandths: the deciles, and three in each tail.
const GRID: [usize; 15] = [5, 20, 50, 100, 200, 300, 400, 500, 600, 700, 800, 900, 950, 980, 995];

/// A column as a bin per row. Missing values have the bin `n_present`.
#[derive(Clone, Debug)]
pub(super) struct Binned {
    /// The column's position in its table.
    pub index: usize,
    pub codes: Vec<u8>,
    pub n_present: usize,
    pub has_missing: bool,
    pub axis: Axis,
    pub direction: Option<Direction>,
    /// The splits that do not depend on the outcome.
    pub splits: Vec<(BinSet, Preference)>,
    /// The bin that a few missing values follow, if they are too few to choose their own side.
    pub typical: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum Axis {
    /// The cuts between the bins, and whether a rule may move one.
    Numeric { cuts: Vec<Cut>, is_movable: bool },
    /// Each bin's levels; whether the bins are in the levels' own order; and whether a condition
    /// may take any set of them.
    Levels { levels: Vec<Vec<Level>>, is_ordered: bool, is_free: bool },
}

impl Binned {
    pub fn new(
        dense: Dense<'_>,
        weights: Option<&[u64]>,
        min_rows: usize,
        options: &Options,
    ) -> Result<Self> {
        let name = dense.column.name();
        let given = options.cuts.iter().find(|(known, _)| known == name).map(|(_, cuts)| &cuts[..]);
        let direction = options.direction(name);
        let (axis, codes) = match dense.values {
            DenseValues::Numeric(values, _) => bin_numbers(dense.column, values, weights, given),
            DenseValues::Categorical(_) if given.is_some() => {
                return Err(Error::column(name, "is categorical, so it cannot be given `cuts`"));
            }
            DenseValues::Categorical(categories) => bin_levels(name, categories, direction)?,
        };
        let n_present = match &axis {
            Axis::Numeric { cuts, .. } => cuts.len() + 1,
            Axis::Levels { levels, .. } => levels.len(),
        };
        let (index, has_missing) = (dense.index, dense.n_missing() > 0);
        let mut column = Self {
            index,
            codes,
            n_present,
            has_missing,
            axis,
            direction,
            splits: Vec::new(),
            typical: None,
        };
        column.list_splits(weights, min_rows, given.is_some());
        Ok(column)
    }

    /// The same bins and splits, on some `rows`.
    pub fn take(&self, rows: &[usize]) -> Self {
        let (axis, splits) = (self.axis.clone(), self.splits.clone());
        Self { codes: take(&self.codes, rows), axis, splits, ..*self }
    }

    pub fn n_bins(&self) -> usize {
        self.n_present + usize::from(self.has_missing)
    }

    pub fn is_ordered(&self) -> bool {
        !matches!(self.axis, Axis::Levels { is_ordered: false, .. })
    }

    /// Whether its levels may be grouped by their outcomes, in more ways than `splits` lists.
    pub fn has_free_sets(&self) -> bool {
        matches!(self.axis, Axis::Levels { is_free: true, .. }) && self.n_bins() > 3
    }

    /// The clause that `bins` and the few missing values that follow them make.
    pub fn clause(&self, column: usize, mut bins: BinSet, preference: Preference) -> Clause {
        if let Some(typical) = self.typical {
            bins = bins.with(self.n_present, bins.contains(typical));
        }
        Clause { column, bins, moved: None, preference }
    }

    fn list_splits(&mut self, weights: Option<&[u64]>, min_rows: usize, is_given: bool) {
        let (counts, masses) = totals(&self.codes, weights);
        let n_missing = counts[self.n_present];
        let present = &masses[..self.n_present];
        let total: f64 = present.iter().sum();
        let below = present.iter().scan(0.0, |sum, mass| {
            *sum += mass;
            Some(*sum / total)
        });
        let shares: Vec<f64> = below.collect();
        if (1..min_rows).contains(&n_missing) {
            let commonest =
                (0..self.n_present).rev().max_by(|&a, &b| masses[a].total_cmp(&masses[b]));
            let median = shares.iter().position(|&share| share >= 0.5);
            self.typical = if self.is_ordered() { median } else { commonest };
        }

        let mut splits = Vec::new();
        if self.is_ordered() {
            let shares = &shares[..self.n_present - 1];
            let sides: &[bool] = if n_missing >= min_rows { &[false, true] } else { &[false] };
            for (cut, factor) in cut_factors(shares).into_iter().enumerate() {
                let factor = if is_given { 1.0 } else { factor };
                let preference = Preference::among(shares.len() * sides.len(), factor);
                let upper = BinSet::range(cut + 1..self.n_present);
                splits.extend(
                    sides.iter().map(|&side| (upper.with(self.n_present, side), preference)),
                );
            }
        }
        if matches!(self.axis, Axis::Levels { is_free: true, .. }) && self.n_present > 1 {
            let preference = Preference::of_set(1, self.n_bins());
            let n_lone = if self.n_bins() == 2 || self.n_present == 2 && self.typical.is_some() {
                1
            } else {
                self.n_present
            };
            splits.extend((0..n_lone).map(|bin| (BinSet::range(bin..bin + 1), preference)));
        }
        if n_missing >= min_rows {
            let missing = BinSet::range(self.n_present..self.n_present + 1);
            splits.push((missing, Preference::among(self.n_present.min(2), 1.0)));
        }
        let n_rows = self.codes.len();
        splits.retain(|(bins, _)| {
            let inside: usize = bins.iter().map(|bin| counts[bin]).sum();
            inside.min(n_rows - inside) >= min_rows
        });
        self.splits = splits;
    }
}

/// The rows and the weight in each bin.
fn totals(codes: &[u8], weights: Option<&[u64]>) -> ([usize; 256], [f64; 256]) {
    let mut counts = [0; 256];
    codes.iter().for_each(|&code| counts[usize::from(code)] += 1);
    let Some(weights) = weights else { return (counts, counts.map(|count| count as f64)) };
    let mut masses = [0; 256];
    codes.iter().zip(weights).for_each(|(&code, weight)| masses[usize::from(code)] += weight);
    (counts, masses.map(|mass| mass as f64))
}

fn bin_numbers(
    column: &Column<'_>,
    values: &[f64],
    weights: Option<&[u64]>,
    given: Option<&[f64]>,
) -> (Axis, Vec<u8>) {
    let (cuts, is_movable) = match (given, few_distinct(values, FEW_VALUES)) {
        (Some(given), _) => (place_given(values, column.kind(), given), false),
        (None, Some(distinct)) => (place(values, column.kind(), &distinct), false),
        (None, None) => {
            let quantiles = Quantiles::new(values, weights);
            let rank = |&thousandths: &usize| {
                (u128::from(quantiles.total()) * thousandths as u128 / 1000) as u64
            };
            let found = quantiles.at(&GRID.iter().map(rank).collect::<Vec<_>>());
            let mut wanted = found.clone();
            // A value that spans two quantiles gets a bin of its own.
            wanted.extend(
                found.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0].next_up()),
            );
            wanted.dedup();
            (place(values, column.kind(), &wanted), true)
        }
    };
    let thresholds: Vec<f64> = cuts.iter().map(|cut| cut.threshold).collect();
    (Axis::Numeric { cuts, is_movable }, cuts::codes(values, &thresholds))
}

fn bin_levels(
    name: &str,
    categories: &Categories,
    direction: Option<Direction>,
) -> Result<(Axis, Vec<u8>)> {
    let (given, counts) = (categories.levels(), categories.counts());
    let mut order: Vec<usize> = (0..given.len()).collect();
    let (is_ordered, is_free) = match (categories.ranks(), categories.order()) {
        (Some(ranks), Some(declared)) => {
            order.sort_by_key(|&level| ranks[level]);
            (true, declared.may_be_arbitrary() && direction.is_none())
        }
        _ if direction.is_none() => (false, true),
        _ if !given.iter().any(|level| matches!(level, Level::Text(_))) => (true, false),
        _ => {
            let problem = "is in `monotone`, but its levels have no order; make it an ordered categorical or an Enum";
            return Err(Error::column(name, problem));
        }
    };
    let n_bins = given.len().min(MAX_BINS);
    if !is_ordered && given.len() > MAX_BINS {
        order.sort_by_key(|&level| std::cmp::Reverse(counts[level]));
    }
    // Beyond the limit, neighbours in an order share a bin, and otherwise the rarest levels do.
    let (mut levels, mut bin_of) = (vec![Vec::new(); n_bins], vec![0; given.len()]);
    for (place, &level) in order.iter().enumerate() {
        let bin = if is_ordered { place * n_bins / given.len() } else { place.min(n_bins - 1) };
        levels[bin].push(given[level].clone());
        bin_of[level] = bin as u8;
    }
    let code = |&level: &u32| bin_of.get(level as usize).copied().unwrap_or(n_bins as u8);
    Ok((
        Axis::Levels { levels, is_ordered, is_free },
        categories.codes().iter().map(code).collect(),
    ))
}
