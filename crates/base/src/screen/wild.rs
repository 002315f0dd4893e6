//! Wild values: a code such as −999 or 9999-12-31, or the "Total" of a column.
//!
//! A value is wild if it lies many times the range of the others beyond them, and their own tail
//! does not lead out to it. The tail's weight is Hill's (1975) estimate ξ from its k outermost rows.
//! In a Pareto tail the next gap, in logarithms, exceeds g with probability (1 + g/(kξ))^−k.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::summary::merge_counts;
use crate::{Column, Dataset, DenseValues, Kind, Monitor, Note, NoteKind, Result, text, time};

/// The most distinct wild values on each side.
const MAX_WILD: usize = 5;
/// The rows from which a tail's weight is estimated.
const TAIL_ROWS: usize = 10;
const KEPT_VALUES: usize = MAX_WILD + TAIL_ROWS + 1;
/// Any value is wild this many ranges out, if the tail gives it under this chance.
const ANY_VALUE: Bar = Bar { ranges: 5.0, chance: 1e-4 };
/// Fewer values than this, such as counts of 0 and 1, say little about the range that is possible.
const MIN_VALUES_OF_A_RANGE: usize = 6;
const BEYOND_FEW_VALUES: Bar = Bar { ranges: 25.0, ..ANY_VALUE };
/// A value that looks like a code needs less.
const CODE: Bar = Bar { ranges: 2.0, chance: 0.05 };
/// This many ranges out, a code is wild whatever the tail.
const PLAIN_CODE_RANGES: f64 = 100.0;
/// Values that do not look like codes are wild in at most this share of the rows, or in two rows.
const MAX_SHARE: f64 = 0.02;
/// A target keeps a value that more than this share of its rows have.
const MAX_TARGET_SHARE: f64 = 1.0 / 3.0;
/// In fewer rows, one value may be the sum of the others by chance.
const MIN_ROWS_FOR_TOTAL: usize = 12;

/// What to do about wild values.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum WildValues {
    /// They count as missing where their size would matter, with a note.
    #[default]
    Auto,
    /// They count as they are, as in the published methods.
    Keep,
}

struct Bar {
    ranges: f64,
    chance: f64,
}

/// A column's wild values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wild {
    /// The range of the other values.
    pub tame: RangeInclusive<f64>,
    /// The number of rows beyond it.
    pub n_rows: usize,
    name: String,
    kind: Kind,
    values: Vec<f64>,
    is_total: bool,
}

impl Wild {
    /// The note on leaving out the rows in which a target is wild.
    pub fn rows_note(&self) -> Note {
        let rows = text::count(self.n_rows, "row");
        self.note(format!("Left out {rows} where {:?} is", self.name))
    }

    fn missing_note(&self) -> Note {
        let rows = text::count(self.n_rows, "row");
        self.note(format!("Took {:?} for missing in {rows} where it is", self.name))
    }

    fn note(&self, opening: String) -> Note {
        let show =
            |value: f64| time::format(value, self.kind).unwrap_or_else(|| text::number(value));
        let values: Vec<String> = self.values.iter().map(|&value| show(value)).collect();
        let reason = match self.is_total {
            true => "the total of the other rows".to_owned(),
            false => format!(
                "far from its other values ({} to {})",
                show(*self.tame.start()),
                show(*self.tame.end())
            ),
        };
        let values = values.join(" or ");
        let text = format!("{opening} {values}, {reason}. wild_values=\"keep\" takes it as it is.");
        Note::new(NoteKind::WildValue, text).about(&[&self.name])
    }
}

/// The range of a numeric column's values without its wild ones, if it has any.
pub fn tame_range(column: &Column<'_>) -> Option<RangeInclusive<f64>> {
    let values = column.categories().is_none().then(|| column.to_vec())?;
    Extremes::of(&values).of_feature(column.name(), column.kind()).map(|wild| wild.tame)
}

impl Dataset<'_> {
    /// Makes the features' wild values missing, with a note on each column, unless they are to be
    /// kept. Distances, linear fits and means need it; ranks and bins do not.
    ///
    /// # Errors
    ///
    /// If a column holds infinity.
    pub fn mask_wild_values(&mut self, monitor: &Monitor) -> Result<()> {
        if self.wild_values == WildValues::Keep {
            return Ok(());
        }
        let masked = self.features.map_columns(monitor, |dense| {
            let DenseValues::Numeric(values, _) = dense.values else { return Ok(None) };
            let (name, kind) = (dense.column.name(), dense.column.kind());
            Ok(Extremes::of(values).of_feature(name, kind).map(|wild| {
                let mask = |value: &f64| if wild.tame.contains(value) { *value } else { f64::NAN };
                let values: Vec<f64> = values.iter().map(mask).collect();
                (Column::numeric(name, values).with_kind(kind), wild.missing_note())
            }))
        })?;
        for (index, found) in masked.into_iter().enumerate() {
            if let Some((column, note)) = found {
                self.features.replace(index, column);
                self.notes.push(note);
            }
        }
        Ok(())
    }

    /// Leaves out the rows in which a target is `wild`.
    pub(crate) fn leave_out_wild_rows(&mut self, target: usize, wild: &Wild) {
        let values = self.targets.columns()[target].to_vec();
        let rows: Vec<usize> =
            (0..values.len()).filter(|&row| wild.tame.contains(&values[row])).collect();
        self.keep_rows(&rows);
        self.notes.push(wild.rows_note());
    }
}

/// A column's lowest and highest distinct values, ascending, each with its number of rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Extremes {
    values: Vec<(f64, usize)>,
    n_rows: usize,
    sum: f64,
}

impl Extremes {
    pub fn of(values: &[f64]) -> Self {
        let mut extremes = Self::default();
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for &value in values.iter().filter(|value| !value.is_nan()) {
            extremes.n_rows += 1;
            extremes.sum += value;
            if low < value && value < high {
                continue;
            }
            let known = &mut extremes.values;
            let place = known.partition_point(|&(other, _)| other < value);
            match known.get_mut(place) {
                Some((same, count)) if *same == value => *count += 1,
                _ => known.insert(place, (value, 1)),
            }
            if known.len() > 2 * KEPT_VALUES {
                known.remove(KEPT_VALUES);
                (low, high) = (known[KEPT_VALUES - 1].0, known[KEPT_VALUES].0);
            }
        }
        extremes
    }

    /// From each distinct value, ascending, with its number of rows.
    pub fn of_tally(tally: &[(f64, usize)]) -> Self {
        let n_rows = tally.iter().map(|(_, count)| count).sum();
        let sum = tally.iter().map(|&(value, count)| value * count as f64).sum();
        Self { values: tally.to_vec(), n_rows, sum }.trimmed()
    }

    pub fn merged(&self, other: &Self) -> Self {
        let values = merge_counts([&self.values[..], &other.values].concat());
        Self { values, n_rows: self.n_rows + other.n_rows, sum: self.sum + other.sum }.trimmed()
    }

    fn trimmed(mut self) -> Self {
        if self.values.len() > 2 * KEPT_VALUES {
            self.values.drain(KEPT_VALUES..self.values.len() - KEPT_VALUES);
        }
        self
    }

    fn of_feature(&self, name: &str, kind: Kind) -> Option<Wild> {
        self.find(name, kind, self.n_odd_rows_allowed())
    }

    pub fn of_target(&self, name: &str, kind: Kind) -> Option<Wild> {
        let most = MAX_TARGET_SHARE * self.n_rows as f64;
        self.of_feature(name, kind).filter(|wild| wild.n_rows as f64 <= most)
    }

    /// Only codes and totals: a large count may well come with a large exposure.
    pub fn of_events(&self, name: &str, kind: Kind) -> Option<Wild> {
        let most = MAX_TARGET_SHARE * self.n_rows as f64;
        self.find(name, kind, 0).filter(|wild| wild.n_rows as f64 <= most)
    }

    fn n_odd_rows_allowed(&self) -> usize {
        ((MAX_SHARE * self.n_rows as f64) as usize).max(2)
    }

    /// The most values that can be cut off both ends so that each end is wild for the rest.
    fn find(&self, name: &str, kind: Kind, n_odd_rows: usize) -> Option<Wild> {
        let all = &self.values;
        let mut found = self.has_total().then_some((0, 1));
        for n_low in 0..=MAX_WILD {
            for n_high in 0..=MAX_WILD {
                let n_cut = n_low + n_high;
                if n_cut + 2 > all.len() || n_cut <= found.map_or(0, |(low, high)| low + high) {
                    continue;
                }
                let (low, rest) = all.split_at(n_low);
                let (rest, high) = rest.split_at(rest.len() - n_high);
                let side = |sign, beyond| Side { sign, beyond, rest, kind };
                if side(-1.0, low).is_wild(n_odd_rows) && side(1.0, high).is_wild(n_odd_rows) {
                    found = Some((n_low, n_high));
                }
            }
        }
        let (n_low, n_high) = found?;
        let wild = || all[..n_low].iter().chain(&all[all.len() - n_high..]);
        Some(Wild {
            tame: all[n_low].0..=all[all.len() - 1 - n_high].0,
            n_rows: wild().map(|(_, count)| count).sum(),
            name: name.to_owned(),
            kind,
            values: wild().map(|&(value, _)| value).collect(),
            is_total: found == Some((0, 1)) && self.has_total(),
        })
    }

    /// Whether the largest value is the sum of the others, up to their rounding.
    fn has_total(&self) -> bool {
        let [_, .., (second, _), (largest, 1)] = self.values[..] else { return false };
        let is_sum = (self.sum - 2.0 * largest).abs() <= 1e-4 * largest;
        // Small counts often add up by chance.
        is_sum
            && self.n_rows >= MIN_ROWS_FOR_TOTAL
            && largest > 2.0 * second
            && self.values.len() > 5
    }
}

/// The values `beyond` one end of the `rest`. Both are ascending.
struct Side<'a> {
    sign: f64,
    beyond: &'a [(f64, usize)],
    rest: &'a [(f64, usize)],
    kind: Kind,
}

impl Side<'_> {
    fn is_wild(&self, n_odd_rows: usize) -> bool {
        let nearest = if self.sign > 0.0 { self.beyond.first() } else { self.beyond.last() };
        let Some(&(nearest, _)) = nearest else { return true };
        let (lowest, highest) = (self.rest[0].0, self.rest[self.rest.len() - 1].0);
        let ranges = (nearest - highest).max(lowest - nearest) / (highest - lowest);
        if ranges < CODE.ranges {
            return false;
        }
        let odd = self.beyond.iter().filter(|(value, _)| !looks_like_code(*value, self.kind));
        let is_code = looks_like_code(nearest, self.kind);
        let bar = match is_code {
            true => CODE,
            false if self.rest.len() < MIN_VALUES_OF_A_RANGE => BEYOND_FEW_VALUES,
            false => ANY_VALUE,
        };
        ranges >= bar.ranges
            && odd.map(|(_, count)| count).sum::<usize>() <= n_odd_rows
            && (is_code && ranges >= PLAIN_CODE_RANGES || self.chance(nearest) < bar.chance)
    }

    /// The chance that the rest's tail reaches as far as `value` in one step.
    fn chance(&self, value: f64) -> f64 {
        let mut rows = Vec::new();
        for &(value, count) in self.rest {
            rows.extend(std::iter::repeat_n(self.sign * value, count.min(KEPT_VALUES)));
        }
        rows.sort_by(f64::total_cmp);
        let k = TAIL_ROWS.min(rows.len().saturating_sub(1) / 2);
        // Distances count from the other end, but not from a tail there.
        let origin = rows[k.saturating_sub(1)];
        let tail: Vec<f64> =
            rows[rows.len() - 1 - k..].iter().map(|it| (it - origin).ln()).collect();
        let k_xi: f64 = tail.iter().map(|it| it - tail[0]).sum();
        let gap = (self.sign * value - origin).ln() - tail[k];
        (1.0 + gap / k_xi).powi(-(k as i32))
    }
}

/// Whether `value` is one that programs and surveys put for "unknown" or "never".
fn looks_like_code(value: f64, kind: Kind) -> bool {
    /// The days of 1899-12-30, 1900-01-01, 1970-01-01, 2099-12-31 and 2262-04-11.
    const DAYS: [f64; 5] = [-25_569.0, -25_567.0, 0.0, 47_481.0, 106_751.0];
    /// The days from 1753-01-02 to 2998-12-31.
    const REAL_DAYS: RangeInclusive<f64> = -79_256.0..=375_834.0;
    if kind.is_temporal() {
        let day = (value / time::DAY).floor();
        return !matches!(kind, Kind::Time | Kind::Duration)
            && (DAYS.contains(&day) || !REAL_DAYS.contains(&day));
    }
    let size = value.abs();
    // Nines, but for the last digit: 99, 997, 9999.9, and with a minus 9 too.
    let digits = (size.floor() + 1.0).log10().ceil();
    let is_nines = match (10f64.powf(digits) - size) as f32 {
        1.0 | 2.0 | 3.0 => digits >= 2.0 || value < 0.0,
        short => digits >= 2.0 && [0.1, 0.01].iter().any(|it| (short / it - 1.0).abs() < 0.01),
    };
    let is_repeated =
        digits >= 3.0 && [7.0, 8.0].contains(&(9.0 * size / (10f64.powf(digits) - 1.0)));
    let is_limit = [15, 16, 31, 32, 63].iter().any(|&bits| (size - 2f64.powi(bits)).abs() <= 1.0);
    is_nines || is_repeated || is_limit
}
