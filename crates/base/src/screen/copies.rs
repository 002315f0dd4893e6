//! Exact copies of rows, such as a join leaves. They are one piece of evidence, and not several.
//!
//! A table of a few categories repeats rows by itself, and those are independent evidence. The
//! two are told apart by near misses: where rows agree by coincidence, others agree in all but one
//! or two columns, and the odds of agreeing there say how many exact repeats to expect. That holds
//! however the other columns depend on each other.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::identifier::Naming;
use super::{ColumnSummary, Verdict};
use crate::random::{self, mix};
use crate::{Column, Dataset, Groups, MISSING, Monitor, Note, NoteKind, Result, Table, text};

/// Fewer copies than this share of the rows, or than this number, change no answer.
const MIN_SHARE: f64 = 0.02;
const MIN_COPIES: usize = 5;
/// So few distinct rows are the cells of a table of counts.
const MIN_DISTINCT_ROWS: usize = 20;
/// The repeated rows whose near misses are counted.
const N_EXAMINED: usize = 48;
/// Repeats are copies if coincidence accounts for less than this share of them.
const MAX_COINCIDENCE: f64 = 0.2;
/// A large table is first tried on a sample in which the fewest copies that count would leave this
/// many pairs. It has none if the sample has under a fifth of them.
const PAIRS_IN_SAMPLE: f64 = 25.0;
/// The rows that are hashed at a time, column after column.
const BLOCK_ROWS: usize = 2048;
/// The most columns that are hashed between two looks at the repeats.
const MAX_BATCH: usize = 256;

/// A hash of each row of `tables`, which stand side by side. Equal rows have equal keys, in other
/// pieces of the same table too.
pub fn row_keys(tables: &[&Table<'_>]) -> Vec<u64> {
    let mut keys = vec![0; tables.iter().map(|table| table.n_rows()).max().unwrap_or(0)];
    tables.iter().for_each(|table| add_to_keys(table.columns(), &mut keys));
    keys
}

/// The groups of equal rows, if there are more copies than the columns' coarseness explains.
/// Identifiers are ignored, since a row number does not make a row new.
///
/// `sampled_share` is 1 for a whole table. A sample must hold all copies of each of its rows.
///
/// # Errors
///
/// If the call is cancelled.
pub fn find_copies<'a>(
    features: &Table<'a>,
    targets: &Table<'a>,
    sampled_share: f64,
    monitor: &Monitor,
) -> Result<Option<Groups>> {
    let n_rows = features.n_rows();
    let used = || (0..features.n_columns()).filter(|&at| !is_identifier(&features.columns()[at]));
    let mut sample = Vec::new();
    let size = (n_rows as f64 * PAIRS_IN_SAMPLE / MIN_SHARE).sqrt() as usize;
    let mut is_coarse = false;
    if 4 * size < n_rows {
        sample = rand::seq::index::sample(&mut random::stream(0, &[]), n_rows, size).into_vec();
        sample.sort_unstable();
        let columns =
            used().map(|at| features.select(&[at]).take_rows(&sample).columns()[0].clone());
        let (targets, needed) = (take_rows(targets, &sample), PAIRS_IN_SAMPLE as usize / 5);
        let Some(rows) = HashedRows::if_repeated(columns, &targets, size, needed, monitor)? else {
            return Ok(None);
        };
        let distinct = DistinctRows::new(&rows, &Groups::new(&rows.keys), monitor)?;
        if distinct.may_coincide(sampled_share, |row| distinct.if_independent(row)) {
            return Ok(None);
        }
        is_coarse = distinct.may_coincide(sampled_share, |row| distinct.by_near_misses(row));
    }
    let needed = MIN_COPIES.max((MIN_SHARE * n_rows as f64).ceil() as usize);
    let columns = used().map(|at| features.columns()[at].clone());
    let Some(rows) = HashedRows::if_repeated(columns, targets, n_rows, needed, monitor)? else {
        return Ok(None);
    };
    // A coarse table counts as copied only if all its rows are.
    let is_single =
        |&row: &usize| rows.keys.iter().filter(|&&key| key == rows.keys[row]).nth(1).is_none();
    if is_coarse && sample.iter().take(N_EXAMINED).any(is_single) {
        return Ok(None);
    }
    let groups = Groups::new(&rows.keys);
    if n_rows - groups.n_groups() < needed || groups.n_groups() < MIN_DISTINCT_ROWS {
        return Ok(None);
    }
    Ok(DistinctRows::new(&rows, &groups, monitor)?.are_copied(sampled_share).then_some(groups))
}

fn take_rows<'a>(table: &Table<'a>, rows: &[usize]) -> Table<'a> {
    if table.n_columns() == 0 { table.clone() } else { table.take_rows(rows) }
}

/// The features, then the targets, and a hash of each row of them.
struct HashedRows<'a> {
    columns: Vec<Column<'a>>,
    n_features: usize,
    keys: Vec<u64>,
}

impl<'a> HashedRows<'a> {
    /// `None` as soon as fewer than `needed` rows repeat another. In most tables the first column
    /// or two already tell the rows apart.
    fn if_repeated(
        mut features: impl Iterator<Item = Column<'a>>,
        targets: &Table<'a>,
        n_rows: usize,
        needed: usize,
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        let (mut columns, mut keys) = (Vec::new(), vec![0; n_rows]);
        loop {
            monitor.check()?;
            let n_read = columns.len();
            columns.extend(features.by_ref().take((3 * n_read).clamp(1, MAX_BATCH)));
            if columns.len() == n_read {
                break;
            }
            add_to_keys(&columns[n_read..], &mut keys);
            if !has_repeats(&keys, needed) {
                return Ok(None);
            }
        }
        let n_features = columns.len();
        columns.extend_from_slice(targets.columns());
        add_to_keys(targets.columns(), &mut keys);
        Ok((n_features > 0).then_some(Self { columns, n_features, keys }))
    }
}

impl Dataset<'_> {
    /// Makes a group of each row's copies, with a note, if [`find_copies`] finds any and no groups
    /// were given.
    ///
    /// # Errors
    ///
    /// If the call is cancelled.
    pub fn group_copies(&mut self, monitor: &Monitor) -> Result<()> {
        if self.groups.is_none() {
            self.groups = find_copies(&self.features, &self.targets, 1.0, monitor)?;
            self.notes.extend(self.groups.as_ref().map(Groups::copies_note));
        }
        Ok(())
    }

    /// How often the average row occurs, if its groups are copies, and otherwise 1. Copies multiply
    /// the variance of every sum over the rows by this.
    pub fn mean_copies(&self) -> f64 {
        let Some(groups) = &self.groups else { return 1.0 };
        let (mut sizes, mut last) = (vec![0.0; groups.n_groups()], vec![0; groups.n_groups()]);
        for (row, &group) in groups.codes().iter().enumerate() {
            sizes[group as usize] += 1.0;
            last[group as usize] = row;
        }
        let is_copied = |column: &Column<'_>| {
            let values = column.to_vec();
            let mut pairs =
                values.iter().zip(groups.codes().iter().map(|&it| values[last[it as usize]]));
            pairs.all(|(&own, other)| own == other || own.is_nan() && other.is_nan())
        };
        let features = self.features.columns().iter().filter(|column| !is_identifier(column));
        if !self.targets.columns().iter().chain(features).all(is_copied) {
            return 1.0;
        }
        sizes.iter().map(|size| size * size).sum::<f64>() / groups.codes().len() as f64
    }
}

impl Groups {
    /// The note on taking these groups of copies for the independent rows.
    pub fn copies_note(&self) -> Note {
        let n_rows = self.codes().len();
        let text = format!(
            "{} of the {} are exact copies of others in the columns used, more than chance \
             explains, so each row and its copies count as one group. If they are independent, \
             give each row its own value in `groups`.",
            text::grouped(n_rows - self.n_groups()),
            text::count(n_rows, "row"),
        );
        Note::new(NoteKind::Copies, text)
    }
}

fn is_identifier(column: &Column<'_>) -> bool {
    let may_be = column.categories().is_some() || Naming::of(column.name()) != Naming::Plain;
    may_be && matches!(ColumnSummary::of_column(column).verdict(), Ok(Verdict::Identifier))
}

/// Reads a column as one word per row, equal for equal values.
struct Words<'c, 'a> {
    column: &'c Column<'a>,
    of_levels: Vec<u64>,
}

impl<'c, 'a> Words<'c, 'a> {
    fn of(column: &'c Column<'a>) -> Self {
        let levels = column.categories().map_or(&[][..], |categories| categories.levels());
        let of_levels = levels.iter().map(|it| FxBuildHasher.hash_one(it.to_string())).collect();
        Self { column, of_levels }
    }

    /// Mixes the rows from `start` on into their `keys`.
    fn add(&self, start: usize, keys: &mut [u64], values: &mut [f64]) {
        const GAP: u64 = u64::MAX;
        if let Some(categories) = self.column.categories() {
            for (key, &code) in keys.iter_mut().zip(&categories.codes()[start..]) {
                *key =
                    mix(*key ^ if code == MISSING { GAP } else { self.of_levels[code as usize] });
            }
            return;
        }
        self.column.read_into(start, values);
        for (key, value) in keys.iter_mut().zip(values) {
            *key = mix(*key ^ if value.is_nan() { GAP } else { (*value + 0.0).to_bits() });
        }
    }
}

fn add_to_keys(columns: &[Column<'_>], keys: &mut [u64]) {
    let words: Vec<Words<'_, '_>> = columns.iter().map(Words::of).collect();
    keys.par_chunks_mut(BLOCK_ROWS).enumerate().for_each(|(block, keys)| {
        let mut buffer = vec![0.0; keys.len()];
        words.iter().for_each(|column| column.add(block * BLOCK_ROWS, keys, &mut buffer));
    });
}

/// Whether at least `needed` of the `keys` repeat an earlier one.
fn has_repeats(keys: &[u64], needed: usize) -> bool {
    let mut seen = FxHashSet::default();
    keys.iter().filter(|&&key| !seen.insert(key)).nth(needed - 1).is_some()
}

/// One row of each group.
struct DistinctRows {
    /// For each column, a hash of each distinct row's value.
    columns: Vec<Vec<u32>>,
    n_features: usize,
    counts: Vec<usize>,
    /// Those that are repeated, in an order that ignores the table's.
    repeated: Vec<usize>,
}

impl DistinctRows {
    fn new(rows: &HashedRows<'_>, groups: &Groups, monitor: &Monitor) -> Result<Self> {
        let (mut firsts, mut counts) = (Vec::new(), vec![0; groups.n_groups()]);
        for (row, &group) in groups.codes().iter().enumerate() {
            firsts.extend((counts[group as usize] == 0).then_some(row));
            counts[group as usize] += 1;
        }
        let mut repeated: Vec<usize> = (0..counts.len()).filter(|&at| counts[at] > 1).collect();
        repeated.sort_unstable_by_key(|&at| rows.keys[firsts[at]]);
        let read = |column: &[Column<'_>]| {
            monitor.check()?;
            let mut words = vec![0; rows.keys.len()];
            add_to_keys(column, &mut words);
            Ok(firsts.iter().map(|&row| words[row] as u32).collect())
        };
        let columns = rows.columns.par_chunks(1).map(read).collect::<Result<_>>()?;
        Ok(Self { columns, n_features: rows.n_features, counts, repeated })
    }

    fn are_copied(&self, sampled_share: f64) -> bool {
        // No coincidence makes every count a multiple of the least, unless the table is full.
        let least = self.counts.iter().copied().min().unwrap_or(1);
        match least > 1 && self.counts.iter().all(|count| count % least == 0) {
            true => !self.may_coincide(sampled_share, |row| self.if_independent(row)),
            false => !self.may_coincide(sampled_share, |row| self.by_near_misses(row)),
        }
    }

    /// Whether coincidence accounts for much of the repeats, by Bayes's rule: the `expected` number
    /// of rows that equal one by coincidence, against the rate at which rows are in fact repeated.
    fn may_coincide(&self, sampled_share: f64, expected: impl Fn(usize) -> f64 + Sync) -> bool {
        let examined = &self.repeated[..self.repeated.len().min(N_EXAMINED)];
        let rate = sampled_share * self.repeated.len() as f64 / self.counts.len() as f64;
        let mut total = 0.0;
        for rows in examined.chunks(N_EXAMINED / 4) {
            let found: Vec<f64> = rows.par_iter().map(|&row| expected(row)).collect();
            total += found.iter().map(|it| it / (it + rate)).sum::<f64>();
            if total >= MAX_COINCIDENCE * examined.len() as f64 {
                return true;
            }
        }
        examined.is_empty()
    }

    /// How many distinct rows, `row` among them, have its value in each column.
    fn n_agreeing(&self, row: usize) -> Vec<f64> {
        let count = |column: &Vec<u32>| {
            let own = column[row];
            f64::from(column.iter().map(|&value| u32::from(value == own)).sum::<u32>())
        };
        self.columns.iter().map(count).collect()
    }

    /// How many rows would equal `row` by coincidence if the features were independent. The target
    /// may follow from them, so it need not agree by chance.
    fn if_independent(&self, row: usize) -> f64 {
        self.product_of_shares(&self.n_agreeing(row))
    }

    fn product_of_shares(&self, n_agreeing: &[f64]) -> f64 {
        let n_rows = self.counts.len() as f64;
        n_rows * n_agreeing[..self.n_features].iter().map(|count| count / n_rows).product::<f64>()
    }

    /// The same, or more if the rows that differ from `row` in one or two columns say so.
    fn by_near_misses(&self, row: usize) -> f64 {
        let n_agreeing = self.n_agreeing(row);
        let mut misses = vec![0u32; self.counts.len()];
        for column in &self.columns {
            let own = column[row];
            for (misses, &value) in misses.iter_mut().zip(column) {
                *misses += u32::from(value != own);
            }
        }
        let odds = |at: usize| (n_agreeing[at] - 1.0) / (misses.len() as f64 - n_agreeing[at]);
        let mut by_columns: FxHashMap<(usize, Option<usize>), f64> = FxHashMap::default();
        for other in (0..misses.len()).filter(|&other| (1..=2).contains(&misses[other])) {
            let differs = |&at: &usize| self.columns[at][other] != self.columns[at][row];
            let mut differing = (0..self.columns.len()).filter(differs);
            if let (Some(first), second) = (differing.next(), differing.next()) {
                *by_columns.entry((first, second)).or_default() +=
                    odds(first) * second.map_or(1.0, odds);
            }
        }
        by_columns.into_values().fold(self.product_of_shares(&n_agreeing), f64::max)
    }
}
