//! Exact copies of rows, such as a join leaves. They are one piece of evidence, and not several.
//!
//! A table of a few categories repeats rows by itself, and those are independent evidence. The
//! two are told apart by near misses: where rows agree by coincidence, others agree in all but one
//! or two columns, and the odds of agreeing there say how many exact repeats to expect. That holds
//! however the other columns depend on each other.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::identifier::Naming;
use super::{ColumnSummary, Verdict};
use crate::random::mix;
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
/// The rows that are hashed at a time, column after column.
const BLOCK_ROWS: usize = 2048;

/// A hash of each row of `tables`, which stand side by side. Equal rows have equal keys, in other
/// pieces of the same table too.
pub fn row_keys(tables: &[&Table<'_>]) -> Vec<u64> {
    let columns: Vec<&Column<'_>> = tables.iter().flat_map(|table| table.columns()).collect();
    let mut keys = vec![0; columns.first().map_or(0, |column| column.len())];
    add_to_keys(&columns, &mut keys);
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
pub fn find_copies(
    features: &Table<'_>,
    targets: &Table<'_>,
    sampled_share: f64,
    monitor: &Monitor,
) -> Result<Option<Groups>> {
    let n_rows = features.n_rows();
    let needed = MIN_COPIES.max((MIN_SHARE * n_rows as f64).ceil() as usize);
    let mut unread = features.columns().iter().filter(|column| !is_identifier(column));
    let (mut columns, mut keys) = (Vec::new(), vec![0; n_rows]);
    // In most tables the first column or two already tell the rows apart.
    loop {
        monitor.check()?;
        let batch: Vec<_> = unread.by_ref().take(columns.len().max(1)).collect();
        if batch.is_empty() {
            break;
        }
        add_to_keys(&batch, &mut keys);
        columns.extend(batch);
        if most_repeats(&keys) < needed {
            return Ok(None);
        }
    }
    let n_features = columns.len();
    columns.extend(targets.columns());
    add_to_keys(&columns[n_features..], &mut keys);
    let groups = Groups::new(&keys);
    if n_rows - groups.n_groups() < needed || groups.n_groups() < MIN_DISTINCT_ROWS {
        return Ok(None);
    }
    let distinct = DistinctRows::new(&columns, &groups, &keys, monitor)?;
    Ok(distinct.are_copied(n_features, sampled_share).then_some(groups))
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
}

impl Groups {
    /// The note on taking these groups of copies for the independent rows.
    pub fn copies_note(&self) -> Note {
        let n_rows = self.codes().len();
        let text = format!(
            "{} of the {} are exact copies of others, more than chance explains, so each row and its \
             copies count as one group. If they are independent, give each row its own value in \
             `groups`.",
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
    fn add(&self, start: usize, keys: &mut [u64]) {
        const GAP: u64 = u64::MAX;
        if let Some(categories) = self.column.categories() {
            for (key, &code) in keys.iter_mut().zip(&categories.codes()[start..]) {
                *key =
                    mix(*key ^ if code == MISSING { GAP } else { self.of_levels[code as usize] });
            }
            return;
        }
        let values = &mut [0.0; BLOCK_ROWS][..keys.len()];
        self.column.read_into(start, values);
        for (key, value) in keys.iter_mut().zip(values) {
            *key = mix(*key ^ if value.is_nan() { GAP } else { (*value + 0.0).to_bits() });
        }
    }
}

fn add_to_keys(columns: &[&Column<'_>], keys: &mut [u64]) {
    let words: Vec<Words<'_, '_>> = columns.iter().map(|column| Words::of(column)).collect();
    keys.par_chunks_mut(BLOCK_ROWS).enumerate().for_each(|(block, keys)| {
        words.iter().for_each(|column| column.add(block * BLOCK_ROWS, keys));
    });
}

/// No fewer than the number of `keys` that repeat an earlier one, and under 1% of the rows more.
fn most_repeats(keys: &[u64]) -> usize {
    let mut seen = vec![0u64; keys.len().next_power_of_two()];
    let mask = seen.len() - 1;
    for &key in keys {
        seen[(key >> 6) as usize & mask] |= 1 << (key & 63);
    }
    keys.len() - seen.iter().map(|word| word.count_ones() as usize).sum::<usize>()
}

/// One row of each group.
struct DistinctRows {
    /// For each column, a hash of each distinct row's value.
    columns: Vec<Vec<u32>>,
    counts: Vec<usize>,
    /// Those that are repeated, in an order that ignores the table's.
    repeated: Vec<usize>,
}

impl DistinctRows {
    fn new(
        columns: &[&Column<'_>],
        groups: &Groups,
        keys: &[u64],
        monitor: &Monitor,
    ) -> Result<Self> {
        let (mut firsts, mut counts) = (Vec::new(), vec![0; groups.n_groups()]);
        for (row, &group) in groups.codes().iter().enumerate() {
            firsts.extend((counts[group as usize] == 0).then_some(row));
            counts[group as usize] += 1;
        }
        let mut repeated: Vec<usize> = (0..counts.len()).filter(|&at| counts[at] > 1).collect();
        repeated.sort_unstable_by_key(|&at| keys[firsts[at]]);
        let read = |column: &&Column<'_>| {
            monitor.check()?;
            let mut words = vec![0; keys.len()];
            add_to_keys(&[column], &mut words);
            Ok(firsts.iter().map(|&row| words[row] as u32).collect())
        };
        Ok(Self { columns: columns.par_iter().map(read).collect::<Result<_>>()?, counts, repeated })
    }

    fn are_copied(&self, n_features: usize, sampled_share: f64) -> bool {
        let examined = &self.repeated[..self.repeated.len().min(N_EXAMINED)];
        let expected: Vec<Coincidences> =
            examined.par_iter().map(|&row| self.coincidences(row, n_features)).collect();
        // By Bayes's rule, against the rate at which rows are in fact repeated.
        let rate = sampled_share * self.repeated.len() as f64 / self.counts.len() as f64;
        let share = |of: fn(&Coincidences) -> f64| {
            expected.iter().map(|it| of(it) / (of(it) + rate)).sum::<f64>() / expected.len() as f64
        };
        // No coincidence makes every count a multiple of the least, unless the table is full.
        let least = self.counts.iter().copied().min().unwrap_or(1);
        match least > 1 && self.counts.iter().all(|count| count % least == 0) {
            true => share(|it| it.if_independent) < MAX_COINCIDENCE,
            false => share(|it| it.if_independent.max(it.from_near_misses)) < MAX_COINCIDENCE,
        }
    }

    fn coincidences(&self, row: usize, n_features: usize) -> Coincidences {
        let n_others = self.counts.len() as f64 - 1.0;
        let (mut misses, mut n_agreeing) = (vec![0u32; self.counts.len()], Vec::new());
        for column in &self.columns {
            let (own, mut n_differing) = (column[row], 0u32);
            for (misses, &value) in misses.iter_mut().zip(column) {
                *misses += u32::from(value != own);
                n_differing += u32::from(value != own);
            }
            n_agreeing.push(n_others - f64::from(n_differing));
        }
        let odds = |column: usize| n_agreeing[column] / (n_others - n_agreeing[column]);
        let mut by_columns: FxHashMap<(usize, Option<usize>), f64> = FxHashMap::default();
        for other in (0..misses.len()).filter(|&other| (1..=2).contains(&misses[other])) {
            let differs = |&at: &usize| self.columns[at][other] != self.columns[at][row];
            let mut differing = (0..self.columns.len()).filter(differs);
            if let (Some(first), second) = (differing.next(), differing.next()) {
                *by_columns.entry((first, second)).or_default() +=
                    odds(first) * second.map_or(1.0, odds);
            }
        }
        // The target may follow from the features, so it need not agree by chance.
        let shares = n_agreeing[..n_features].iter().map(|count| (count + 1.0) / (n_others + 1.0));
        Coincidences {
            if_independent: (n_others + 1.0) * shares.product::<f64>(),
            from_near_misses: by_columns.into_values().fold(0.0, f64::max),
        }
    }
}

/// Two estimates of how many other rows would equal one row by coincidence.
struct Coincidences {
    if_independent: f64,
    from_near_misses: f64,
}
