//! Which rows of a table each rule holds for. Fitting and predicting both go through here.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::{Column, Contents, Error, Kind, Level, Monitor, Result, Table};

use crate::{Condition, Test};

/// Rows read from each column in turn, so that a row-major array passes through the cache once.
const TILE_ROWS: usize = 256;
const TILE_WORDS: usize = TILE_ROWS / 64;
const TILES_PER_TASK: usize = 32;

/// A bit per row and rule.
pub struct Membership {
    /// For each 64 rows, a word per rule.
    words: Vec<u64>,
    pub n_rules: usize,
}

/// A column, and the conditions on it with their rules.
struct Reader<'a> {
    column: &'a Column<'a>,
    checks: Vec<(usize, Check<'a>)>,
}

enum Check<'a> {
    Number(&'a Condition),
    /// Whether each level of a categorical column passes, then whether a missing value does.
    Lookup(Vec<bool>),
}

impl Membership {
    /// Finds the rules' columns in `table` by name, and refuses those of another kind.
    pub fn new(rules: &[&[Condition]], table: &Table<'_>, monitor: &Monitor) -> Result<Self> {
        let mut readers: Vec<Reader<'_>> = Vec::new();
        for (rule, conditions) in rules.iter().enumerate() {
            for condition in *conditions {
                let known = readers.iter().position(|it| it.column.name() == condition.feature);
                if known.is_none() {
                    let column = &table.columns()[table.position(&condition.feature)?];
                    readers.push(Reader { column, checks: Vec::new() });
                }
                let slot = known.unwrap_or(readers.len() - 1);
                let check = Check::new(condition, readers[slot].column)?;
                readers[slot].checks.push((rule, check));
            }
        }

        let (n_rules, n_rows) = (rules.len(), table.n_rows());
        let mut words = vec![u64::MAX; n_rows.div_ceil(64) * n_rules];
        let tasks = words.par_chunks_mut((TILES_PER_TASK * TILE_WORDS * n_rules).max(1));
        let outcomes = tasks.enumerate().map(|(task, words)| {
            monitor.check()?;
            let start = task * TILES_PER_TASK * TILE_ROWS;
            let level = tabsight_base::simd::level();
            dispatch!(level, simd => clear_failing(simd, &readers, start, n_rules, words))
        });
        outcomes.collect::<Vec<_>>().into_iter().collect::<Result<()>>()?;
        Ok(Self { words, n_rules })
    }

    #[inline]
    pub fn holds(&self, row: usize, rule: usize) -> bool {
        self.block(row / 64)[rule] >> (row % 64) & 1 == 1
    }

    /// Each rule's bits for the 64 rows of `block`.
    #[inline]
    pub fn block(&self, block: usize) -> &[u64] {
        &self.words[block * self.n_rules..][..self.n_rules]
    }
}

#[simd]
fn clear_failing<S: Simd>(
    simd: S,
    readers: &[Reader<'_>],
    start: usize,
    n_rules: usize,
    words: &mut [u64],
) -> Result<()> {
    let mut buffer = [0.0; TILE_ROWS];
    for (tile, words) in words.chunks_mut(TILE_WORDS * n_rules).enumerate() {
        for Reader { column, checks } in readers {
            let start = start + tile * TILE_ROWS;
            let rows = start..column.len().min(start + TILE_ROWS);
            let codes = column.categories().map_or(&[][..], |all| &all.codes()[rows.clone()]);
            let numbers = match column.as_slice().and_then(|all| all.get(start..start + TILE_ROWS))
            {
                Some(in_place) => in_place,
                None if !codes.is_empty() => &[],
                None => {
                    column.read_into(start, &mut buffer[..rows.len()]);
                    &buffer
                }
            };
            if numbers.iter().fold(false, |any, value| any | value.is_infinite()) {
                return Err(infinity_in(column));
            }
            for (rule, check) in checks {
                for (block, words) in words.chunks_exact_mut(n_rules).enumerate() {
                    words[*rule] &= match check {
                        Check::Number(condition) => {
                            passing(simd, condition, &numbers[64 * block..][..64])
                        }
                        Check::Lookup(passes) => {
                            let codes = &codes[64 * block..codes.len().min(64 * block + 64)];
                            let passes = |code: u32| passes[(code as usize).min(passes.len() - 1)];
                            codes.iter().rfold(0, |word, &code| word << 1 | u64::from(passes(code)))
                        }
                    };
                }
            }
        }
    }
    Ok(())
}

pub fn infinity_in(column: &Column<'_>) -> Error {
    Error::column(column.name(), "holds infinity; replace it with a number or a missing value")
}

/// A bit for each of 64 `numbers`.
#[inline(always)]
fn passing<S: Simd>(simd: S, condition: &Condition, numbers: &[f64]) -> u64 {
    macro_rules! bits {
        (|$vector:ident| $mask:expr) => {{
            let mut bits = 0;
            for (part, numbers) in numbers[..64].chunks_exact(8).enumerate() {
                let $vector = f64x8::from_slice(simd, numbers);
                bits |= $mask.to_bitmask() << (8 * part);
            }
            bits
        }};
    }
    // A comparison with NaN is false, so its negation lets missing values pass.
    match (&condition.test, condition.missing) {
        (&Test::Below(threshold), false) => bits!(|values| values.simd_lt(threshold)),
        (&Test::Below(threshold), true) => !bits!(|values| values.simd_ge(threshold)),
        (&Test::AtLeast(threshold), false) => bits!(|values| values.simd_ge(threshold)),
        (&Test::AtLeast(threshold), true) => !bits!(|values| values.simd_lt(threshold)),
        (test, missing) => numbers.iter().rfold(0, |bits, &value| {
            let passes = if value.is_nan() { missing } else { test.passes(&Level::Float(value)) };
            bits << 1 | u64::from(passes)
        }),
    }
}

impl<'a> Check<'a> {
    fn new(condition: &'a Condition, column: &Column<'_>) -> Result<Self> {
        let levels = column.categories().map(|categories| categories.levels());
        let own = condition.test.levels();
        let fitted = (condition.kind != Kind::Categorical || !own.is_empty())
            .then(|| Contents::of(condition.kind, own));
        // Codes that mix numbers and text may show only one sort in a rule, or in new rows.
        let is_mixed = |levels: &[Level]| {
            levels.first().is_some_and(|level| level.as_number().is_some())
                && levels.last().is_some_and(|level| level.as_number().is_none())
        };
        let overlaps = !own.is_empty() && (is_mixed(own) || levels.is_some_and(is_mixed));
        if let Some(fitted) = fitted.filter(|_| !overlaps) {
            fitted.check(column)?;
        }
        Ok(levels.map_or(Self::Number(condition), |levels| {
            let passes = levels.iter().map(|level| condition.test.passes(level));
            Self::Lookup(passes.chain([condition.missing]).collect())
        }))
    }
}
