//! A condition as the search holds it: a set of one column's bins.

use std::ops::Range;

use tabsight_base::Column;

use super::Direction;
use super::binned::{Axis, Binned};
use super::preference::Preference;
use crate::cuts::Cut;
use crate::rows::RowSet;
use crate::{Condition, OrderedCut, Test};

/// Some of a column's bins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct BinSet([u64; 4]);

impl BinSet {
    pub fn range(bins: Range<usize>) -> Self {
        let below =
            |end: usize, word: usize| !u64::MAX.unbounded_shl(end.saturating_sub(64 * word) as u32);
        Self(std::array::from_fn(|word| below(bins.end, word) & !below(bins.start, word)))
    }

    pub fn contains(&self, bin: usize) -> bool {
        self.0[bin / 64] >> (bin % 64) & 1 == 1
    }

    pub fn with(mut self, bin: usize, is_in: bool) -> Self {
        self.0[bin / 64] = self.0[bin / 64] & !(1 << (bin % 64)) | u64::from(is_in) << (bin % 64);
        self
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let (mut words, mut at) = (self.0, 0);
        std::iter::from_fn(move || {
            while *words.get(at)? == 0 {
                at += 1;
            }
            let bit = words[at].trailing_zeros() as usize;
            words[at] &= words[at] - 1;
            Some(64 * at + bit)
        })
    }

    /// The bins, if they are neighbours.
    fn as_range(&self) -> Option<Range<usize>> {
        let start = self.iter().next().unwrap_or(0);
        Some(start..start + self.len()).filter(|range| *self == Self::range(range.clone()))
    }
}

/// A column, its bins on the side without the first, and the bits of a moved cut.
pub(super) type Key = (usize, BinSet, Option<u64>);

/// The rows in some bins of a column.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clause {
    /// The position among the binned columns.
    pub column: usize,
    pub bins: BinSet,
    /// Where the cut has been moved to, off the bins' edge.
    pub moved: Option<Cut>,
    pub preference: Preference,
}

impl Clause {
    pub fn negated(mut self, columns: &[Binned]) -> Self {
        let all = BinSet::range(0..columns[self.column].n_bins());
        self.bins = BinSet(std::array::from_fn(|word| all.0[word] & !self.bins.0[word]));
        self
    }

    /// What tells it from other clauses, and not from its negation.
    pub fn key(self, columns: &[Binned]) -> Key {
        let bins = if self.bins.contains(0) { self.negated(columns).bins } else { self.bins };
        (self.column, bins, self.moved.map(|cut| cut.threshold.to_bits()))
    }

    /// If it is a cut in an ordered column: the first bin above, and whether it takes that side.
    pub fn as_cut(&self, column: &Binned) -> Option<(usize, bool)> {
        let present = self.bins.with(column.n_present, false).as_range()?;
        match (present.start == 0, present.end == column.n_present) {
            _ if !column.is_ordered() || present.is_empty() => None,
            (true, false) => Some((present.end, false)),
            (false, true) => Some((present.start, true)),
            _ => None,
        }
    }

    /// The sign that `monotone` asks of the effect of a rule with this clause, or 0.
    pub fn sign(&self, columns: &[Binned]) -> i8 {
        let column = &columns[self.column];
        match (column.direction, self.as_cut(column)) {
            (Some(direction), Some((_, is_upper))) => {
                if is_upper == (direction == Direction::Increasing) { 1 } else { -1 }
            }
            _ => 0,
        }
    }

    /// The clause, or its negation if `is_turned`.
    pub fn turned(self, is_turned: bool, columns: &[Binned]) -> Self {
        if is_turned { self.negated(columns) } else { self }
    }

    /// The rows in its bins.
    pub fn rows(&self, column: &Binned) -> RowSet {
        let missing = column.n_present as u8;
        let Some(range) = self.bins.with(column.n_present, false).as_range() else {
            let passes: [bool; 256] = std::array::from_fn(|bin| self.bins.contains(bin));
            return RowSet::of(&column.codes, |code| passes[usize::from(code)]);
        };
        let (start, length) = (range.start as u8, range.len() as u8);
        let also = if self.bins.contains(column.n_present) { missing } else { u8::MAX };
        RowSet::of(&column.codes, |code| (code.wrapping_sub(start) < length) | (code == also))
    }

    /// As a model holds it. Without `rounding`, its threshold ignores the column's units.
    pub fn condition(&self, column: &Binned, source: &Column<'_>, rounding: bool) -> Condition {
        let present = self.bins.with(column.n_present, false);
        let order = source.categories().and_then(|categories| categories.order());
        let test = match (&column.axis, self.as_cut(column), order) {
            _ if present.len() == 0 => Test::IsMissing,
            _ if present.len() == column.n_present => Test::IsNotMissing,
            (Axis::Numeric { cuts, .. }, cut, _) => {
                let (at, is_upper) = cut.expect("a set of a number's bins is a cut");
                let cut = self.moved.unwrap_or(cuts[at - 1]);
                let threshold = if rounding { cut.threshold } else { cut.unrounded };
                if is_upper { Test::AtLeast(threshold) } else { Test::Below(threshold) }
            }
            (Axis::Levels { levels, .. }, Some((at, is_upper)), Some(order))
                if column.n_present > 2 || order.levels().len() > 2 =>
            {
                let cut = OrderedCut::new(order.levels(), order.rank(&levels[at][0]).unwrap_or(0));
                if is_upper { Test::LevelAtLeast(cut) } else { Test::LevelBelow(cut) }
            }
            (Axis::Levels { levels, .. }, ..) => {
                let mut levels: Vec<_> =
                    present.iter().flat_map(|bin| levels[bin].clone()).collect();
                levels.sort();
                Test::In(levels)
            }
        };
        let missing = column.has_missing && self.bins.contains(column.n_present);
        Condition { feature: source.name().to_owned(), kind: source.kind(), test, missing }
    }
}

/// The one sign among `signs` that is not 0, or 0 if there is none; nothing if they disagree.
pub(super) fn common_sign(signs: impl Iterator<Item = i8>) -> Option<i8> {
    let mut signs = signs.filter(|&sign| sign != 0);
    let first = signs.next().unwrap_or(0);
    signs.all(|sign| sign == first).then_some(first)
}
