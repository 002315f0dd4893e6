//! F2, F3 and F4: where the ranges of two classes overlap, column by column.

use tabsight_base::{Monitor, NumberRange, Result};

use crate::encoded::{Encoded, EncodedColumn, count_levels, gather};
use crate::geometry::lanes::count_outside;

/// One input column on the rows of each class. Rows that F4 has removed hold NaN or no count.
enum Split {
    Numbers([Vec<f64>; 2]),
    Levels { codes: [Vec<u32>; 2], counts: [Vec<usize>; 2] },
}

/// One column of Z: from the larger class minimum to the smaller class maximum.
#[derive(Clone, Copy)]
struct Overlap {
    low: f64,
    high: f64,
    /// The range of both classes together.
    span: f64,
    n_outside: usize,
    column: usize,
    level: u32,
}

/// F2, F3 and F4 of the classes with these `members`; F4 is left at F3 unless `in_turn`.
pub(crate) fn f2_f3_f4(
    encoded: &Encoded,
    members: [&[usize]; 2],
    in_turn: bool,
    monitor: &Monitor,
) -> Result<[f64; 3]> {
    let split = |column| monitor.check().map(|()| Split::new(column, members));
    let mut columns = encoded.columns.iter().map(split).collect::<Result<Vec<_>>>()?;
    let mut sizes = members.map(<[usize]>::len);
    let mut is_left = sizes.map(|size| vec![true; size]);
    let n_rows = (sizes[0] + sizes[1]) as f64;

    let mut overlaps = find_overlaps(&columns, sizes, monitor)?;
    let varying = overlaps.iter().filter(|overlap| overlap.span > 0.0);
    let f2 = varying.map(|overlap| (overlap.high - overlap.low).max(0.0) / overlap.span).product();
    let most_outside = overlaps.iter().map(|overlap| overlap.n_outside).max().unwrap_or(0);
    let f3 = (n_rows - most_outside as f64) / n_rows;
    if !in_turn {
        return Ok([f2, f3, f3]);
    }

    let mut is_used = vec![false; overlaps.len()];
    loop {
        let unused = (0..overlaps.len()).rev().filter(|&at| !is_used[at]);
        let best = unused.max_by_key(|&at| overlaps[at].n_outside);
        let Some(best) = best.filter(|&at| overlaps[at].n_outside > 0) else { break };
        is_used[best] = true;
        let Overlap { low, high, column, level, .. } = overlaps[best];
        for class in 0..2 {
            let is_outside =
                |row: usize| !(low..=high).contains(&columns[column].value(class, row, level));
            let rows =
                (0..is_left[class].len()).filter(|&row| is_left[class][row] && is_outside(row));
            let removed: Vec<usize> = rows.collect();
            removed.iter().for_each(|&row| is_left[class][row] = false);
            columns.iter_mut().for_each(|column| column.remove(class, &removed));
            sizes[class] -= removed.len();
        }
        if sizes.contains(&0) {
            break;
        }
        overlaps = find_overlaps(&columns, sizes, monitor)?;
    }
    Ok([f2, f3, (sizes[0] + sizes[1]) as f64 / n_rows])
}

fn find_overlaps(columns: &[Split], sizes: [usize; 2], monitor: &Monitor) -> Result<Vec<Overlap>> {
    let mut overlaps = Vec::new();
    for (column, split) in columns.iter().enumerate() {
        monitor.check()?;
        let mut add = |level, [a, b]: [(f64, f64); 2], outside: &dyn Fn(f64, f64) -> usize| {
            let (low, high, span) = (a.0.max(b.0), a.1.min(b.1), a.1.max(b.1) - a.0.min(b.0));
            overlaps.push(Overlap {
                low,
                high,
                span,
                n_outside: outside(low, high),
                column,
                level,
            });
        };
        match split {
            Split::Numbers(values) => {
                let ranges = values.each_ref().map(|values| NumberRange::of(values));
                add(0, ranges.map(|range| (range.min, range.max)), &|low, high| {
                    values.iter().map(|values| count_outside(values, low, high)).sum()
                });
            }
            Split::Levels { counts, .. } => {
                for (level, (&a, &b)) in (0..).zip(counts[0].iter().zip(&counts[1])) {
                    let range = |ones: usize, size| (f64::from(ones == size), f64::from(ones > 0));
                    let (ones, zeros) = (a + b, sizes[0] + sizes[1] - a - b);
                    add(level, [range(a, sizes[0]), range(b, sizes[1])], &|low, high| {
                        usize::from(low > 0.0) * zeros + usize::from(high < 1.0) * ones
                    });
                }
            }
        }
    }
    Ok(overlaps)
}

impl Split {
    fn new(column: &EncodedColumn, members: [&[usize]; 2]) -> Self {
        match column {
            EncodedColumn::Numbers(values) => {
                Self::Numbers(members.map(|rows| gather(values, rows)))
            }
            EncodedColumn::Levels { codes, n_levels } => {
                let codes = members.map(|rows| gather(codes, rows));
                let count = |codes: &Vec<u32>| count_levels(codes.iter().copied(), *n_levels);
                Self::Levels { counts: codes.each_ref().map(count), codes }
            }
        }
    }

    fn value(&self, class: usize, row: usize, level: u32) -> f64 {
        match self {
            Self::Numbers(values) => values[class][row],
            Self::Levels { codes, .. } => f64::from(codes[class][row] == level),
        }
    }

    fn remove(&mut self, class: usize, rows: &[usize]) {
        match self {
            Self::Numbers(values) => rows.iter().for_each(|&row| values[class][row] = f64::NAN),
            Self::Levels { codes, counts } => {
                rows.iter().for_each(|&row| counts[class][codes[class][row] as usize] -= 1);
            }
        }
    }
}
