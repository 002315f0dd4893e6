//! Reassigning changed rows behind an encoder: take out a column's term, and add its new one.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use tabsight_base::{Monitor, Result, Table, simd::Level};

use super::memberships::{Answers, nearest};
use super::tile::{each, splat};
use super::{CANCELLATION, Changes, Engine, Native, Sink, Slot, TILE_ROWS, Variants, blocks};
use crate::encoder::{Costs, Reading, Term};
use crate::rows::Rows;

/// With so few levels, a pass of vector instructions for each beats a lookup for each row.
const FEW_LEVELS: usize = 6;

/// One number for each row of a tile.
type Lanes = [f64; TILE_ROWS];

pub(crate) struct Encoded {
    pub costs: Costs,
    rows: Rows,
    level: Level,
}

impl Encoded {
    pub fn new(costs: Costs, table: &Table<'_>, monitor: &Monitor) -> Result<Self> {
        let rows = costs.encoder.read(table, monitor)?;
        Ok(Self { costs, rows, level: tabsight_base::simd::level() })
    }
}

impl Engine for Encoded {
    fn reassign(
        &self,
        rows: Range<usize>,
        changes: Changes<'_>,
        sink: &mut Sink<'_>,
        monitor: &Monitor,
    ) -> Result<()> {
        dispatch!(self.level, simd => reassign(simd, self, rows, changes, sink, monitor))
    }

    fn native(&self) -> Result<Option<Native<'_>>> {
        Ok(Some(Native { costs: Cow::Borrowed(&self.costs), rows: &self.rows }))
    }
}

/// Adds `sign` times what each of `cells` adds to its lane of the `outputs`.
#[inline(always)]
fn add(term: &Term, cells: &Lanes, sign: f64, outputs: &mut [Lanes]) {
    let (vectors, width) = (term.flat(), outputs.len());
    match term.reading {
        Reading::Ignored => {}
        Reading::Line(_) if !cells.iter().fold(false, |any, cell| any | cell.is_nan()) => {
            for (lanes, slope) in outputs.iter_mut().zip(vectors) {
                for (output, cell) in lanes.iter_mut().zip(cells) {
                    *output += sign * slope * cell;
                }
            }
        }
        Reading::Levels(_) if vectors.len() <= FEW_LEVELS * width => {
            for (level, vector) in vectors.chunks_exact(width).enumerate() {
                let mut signs = [0.0; TILE_ROWS];
                for (own, &cell) in signs.iter_mut().zip(cells) {
                    *own = if cell == level as f64 { sign } else { 0.0 };
                }
                for (lanes, value) in outputs.iter_mut().zip(vector) {
                    for (output, sign) in lanes.iter_mut().zip(&signs) {
                        *output += sign * value;
                    }
                }
            }
        }
        _ => {
            for (lane, &cell) in cells.iter().enumerate() {
                let (factor, row) = term.locate(cell);
                for (lanes, value) in outputs.iter_mut().zip(&vectors[row * width..]) {
                    lanes[lane] += sign * factor * value;
                }
            }
        }
    }
}

/// Sets `outputs` to the intercept and the terms of all columns but the `skipped`.
#[inline(always)]
fn add_up(costs: &Costs, cells: &[Lanes], skipped: &[usize], outputs: &mut [Lanes]) {
    for (lanes, &start) in outputs.iter_mut().zip(&costs.encoder.intercept) {
        *lanes = [start; TILE_ROWS];
    }
    for (column, (term, cells)) in costs.encoder.terms.iter().zip(cells).enumerate() {
        if !skipped.contains(&column) {
            add(term, cells, 1.0, outputs);
        }
    }
}

/// Whether taking terms out of `whole` has left too few digits in `rest`, as an outlier's does.
#[inline(always)]
fn has_cancelled(whole: &[Lanes], rest: &[Lanes]) -> bool {
    let mut margins = [0.0; TILE_ROWS];
    for (whole, rest) in whole.iter().zip(rest) {
        for lane in 0..TILE_ROWS {
            margins[lane] += rest[lane].abs() - CANCELLATION * whole[lane].abs();
        }
    }
    margins.iter().fold(false, |any, &margin| any | (margin < 0.0))
}

#[simd]
fn reassign<S: Simd>(
    simd: S,
    engine: &Encoded,
    rows: Range<usize>,
    changes: Changes<'_>,
    sink: &mut Sink<'_>,
    monitor: &Monitor,
) -> Result<()> {
    let (costs, table) = (&engine.costs, &engine.rows);
    let (terms, n_clusters) = (&costs.encoder.terms, costs.n_clusters());
    let mut cells = vec![[0.0; TILE_ROWS]; terms.len()];
    let mut whole = vec![[0.0; TILE_ROWS]; costs.encoder.width()];
    let (mut rest, mut changed) = (whole.clone(), whole.clone());
    let mut distances = vec![splat(simd, 0.0); n_clusters];
    let mut donor_starts: Vec<[usize; TILE_ROWS]> = Vec::new();
    let mut answers = Answers::new(&costs.offsets, costs.softness, changes.soft);

    for rows in blocks(rows, TILE_ROWS) {
        // A short tile repeats its last row.
        let row_at = |lane: usize| (rows.start + lane).min(rows.end - 1);
        for lane in 0..TILE_ROWS {
            for (cells, &cell) in cells.iter_mut().zip(table.row(row_at(lane))) {
                cells[lane] = cell;
            }
        }
        add_up(costs, &cells, &[], &mut whole);
        if let Variants::Donors(shuffles) = changes.variants {
            donor_starts.resize(shuffles.len(), [0; TILE_ROWS]);
            for (donors, starts) in shuffles.iter().zip(&mut donor_starts) {
                for (lane, start) in starts.iter_mut().enumerate() {
                    *start = donors[row_at(lane)] as usize * terms.len();
                }
                let ahead = donors[rows.end..].iter().take(TILE_ROWS);
                ahead.for_each(|&row| table.prefetch(row as usize));
            }
        }
        for (group, columns) in changes.groups.iter().enumerate() {
            rest.copy_from_slice(&whole);
            for &column in columns {
                add(&terms[column], &cells[column], -1.0, &mut rest);
            }
            if has_cancelled(&whole, &rest) {
                add_up(costs, &cells, columns, &mut rest);
            }
            for variant in 0..changes.n_variants() {
                monitor.check()?;
                changed.copy_from_slice(&rest);
                for (place, &column) in columns.iter().enumerate() {
                    let mut new = [0.0; TILE_ROWS];
                    match changes.variants {
                        Variants::Points(points) => new.fill(points[variant][place]),
                        Variants::Donors(_) => {
                            let values = &table.padded()[column..];
                            for (cell, &start) in new.iter_mut().zip(&donor_starts[variant]) {
                                *cell = values[start];
                            }
                        }
                    }
                    add(&terms[column], &new, 1.0, &mut changed);
                }
                let size = costs.squared.unwrap_or(1);
                for (distance, block) in distances.iter_mut().zip(changed.chunks_exact(size)) {
                    *distance = splat(simd, 0.0);
                    for lanes in block {
                        let tile = each!(i => f64x8::from_slice(simd, &lanes[8 * i..][..8]));
                        *distance = match costs.squared {
                            None => tile,
                            Some(_) => each!(i => tile[i].mul_add(tile[i], distance[i])),
                        };
                    }
                }
                let found = nearest(
                    simd,
                    n_clusters,
                    #[inline(always)]
                    |cluster, i| distances[cluster][i] + costs.offsets[cluster],
                );
                let answer = answers.of(simd, found, &mut distances, rows.len())?;
                sink(Slot { group, variant, start: rows.start }, answer)?;
            }
        }
        monitor.advance(rows.len() * changes.groups.len() * changes.n_variants())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Array3, array};
    use rand::RngExt;
    use tabsight_base::{Column, Level, random, simd};

    use super::*;
    use crate::{Encoder, Precision, Quadratic, Scaling};

    #[test]
    fn every_level_matches_adding_the_terms_afresh() -> Result<()> {
        let (mut rng, monitor) = (random::stream(0, &[]), Monitor::default());
        let mut draw = |shape| Array2::from_shape_simple_fn(shape, || rng.random_range(-1.0..1.0));
        let (vectors, centres, mut numbers) = (draw((5, 2)), draw((3, 2)), draw((45, 1)));
        (numbers[[3, 0]], numbers[[40, 0]]) = (f64::NAN, 1e17);
        let table = Table::new(vec![
            Column::numeric("x", numbers.column(0).to_vec()),
            Column::numeric("code", (0..45).map(|row| row * 7 % 3).collect::<Vec<i32>>()),
        ])?;
        let vector = |row: usize| vectors.row(row).to_vec();
        let line = Term::line(Scaling::default(), &vector(3)).or_missing(&vector(4))?;
        let lookup =
            Term::lookup(&[2, 0, 1].map(Level::Integer), vectors.slice(ndarray::s![..3, ..]))?;
        let encoder = Encoder::new(vec![0.1, -0.2], vec![line, lookup])?;
        let factors = Array3::from_shape_fn((3, 2, 2), |(c, i, j)| {
            ((c + j + 1) * usize::from(i <= j)) as f64
        });
        let (weights, precision) = (array![0.2, 0.3, 0.5], Precision::Cholesky(factors.view()));
        let mixture = Quadratic::gaussian_mixture(weights.view(), centres.view(), precision)?;
        let (groups, donors) = ([vec![0], vec![1], vec![0, 1]], [(0..45).rev().collect()]);

        for model in [Quadratic::k_means(centres.view())?, mixture] {
            let mut engine = Encoded::new(Costs::behind(&model, &encoder)?, &table, &monitor)?;
            let (mut expected, mut outputs) = (vec![], vec![0.0; engine.costs.encoder.width()]);
            for (group, row) in groups.iter().flat_map(|it| (0..45).map(move |row| (it, row))) {
                let cell = |j| engine.rows.row(if group.contains(&j) { 44 - row } else { row })[j];
                engine.costs.encoder.apply(cell, &mut outputs);
                expected.push(engine.costs.label(&outputs));
            }
            assert!(expected.iter().any(|&label| label != expected[0]));
            for (name, level) in simd::levels() {
                engine.level = level;
                let mut found = vec![u32::MAX; expected.len()];
                let sink: &mut Sink<'_> = &mut |slot, answer| {
                    let out = &mut found[45 * slot.group + slot.start..][..answer.n_rows()];
                    out.copy_from_slice(&answer.labels());
                    Ok(())
                };
                let changes =
                    Changes { groups: &groups, variants: Variants::Donors(&donors), soft: false };
                engine.reassign(0..45, changes, sink, &monitor)?;
                assert_eq!(found, expected, "{name}");
            }
        }
        Ok(())
    }
}
