//! One number for each of 32 rows, held as four vectors so that their operations overlap.

use fearless_simd::{f64x8, prelude::*};

use super::TILE_ROWS;

pub(crate) type Tile<S> = [f64x8<S>; 4];

/// The tile whose vector number `$i` is `$vector`. A macro, because a closure might not be inlined
/// and would then lose the vector instructions.
macro_rules! each {
    ($i:ident => $vector:expr) => {
        each!(@ $i, $vector, 0 1 2 3)
    };
    (@ $i:ident, $vector:expr, $($index:literal)*) => {
        [$({ let $i: usize = $index; $vector }),*]
    };
}
pub(crate) use each;

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f64) -> Tile<S> {
    [f64x8::splat(simd, value); 4]
}

/// Reads the columns of 32 scattered rows, eight columns at a time.
///
/// A vector load from each row and a transposition take a fifth of the instructions of single
/// loads, and let the rows' cache misses overlap.
pub(super) struct Reader<S: Simd> {
    starts: [usize; TILE_ROWS],
    /// The first of the columns in `tiles`.
    first: Option<usize>,
    tiles: [Tile<S>; 8],
}

impl<S: Simd> Reader<S> {
    pub fn new(simd: S) -> Self {
        Self { starts: [0; TILE_ROWS], first: None, tiles: [splat(simd, 0.0); 8] }
    }

    /// Turns to `rows` of a table of `width` columns. A short tile repeats its first row.
    #[inline(always)]
    pub fn seek(&mut self, rows: impl Iterator<Item = usize>, width: usize) {
        let mut filled = 0;
        for (start, row) in self.starts.iter_mut().zip(rows) {
            (*start, filled) = (row * width, filled + 1);
        }
        let first = self.starts[0];
        self.starts[filled..].fill(first);
        self.first = None;
    }

    /// One column; `padded` is the table followed by seven spare values.
    #[inline(always)]
    pub fn read(&mut self, simd: S, padded: &[f64], column: usize) -> Tile<S> {
        let first = column / 8 * 8;
        if self.first != Some(first) {
            self.first = Some(first);
            for (i, starts) in self.starts.chunks_exact(8).enumerate() {
                let mut block = [f64x8::splat(simd, 0.0); 8];
                for (row, start) in block.iter_mut().zip(starts) {
                    *row = f64x8::from_slice(simd, &padded[start + first..][..8]);
                }
                let block = interleave(interleave(interleave(block)));
                for (tile, vector) in self.tiles.iter_mut().zip(block) {
                    tile[i] = vector;
                }
            }
        }
        self.tiles[column % 8]
    }
}

/// Three of these transpose an 8 × 8 block.
#[inline(always)]
fn interleave<S: Simd>(block: [f64x8<S>; 8]) -> [f64x8<S>; 8] {
    let [a, b, c, d] = each!(i => block[i].interleave(block[i + 4]));
    [a.0, a.1, b.0, b.1, c.0, c.1, d.0, d.1]
}

/// Σ weight·tile.
#[inline(always)]
pub(super) fn combine<S: Simd>(simd: S, weights: &[f64], tiles: &[Tile<S>]) -> Tile<S> {
    let mut sum = splat(simd, 0.0);
    for (&weight, tile) in weights.iter().zip(tiles) {
        sum = each!(i => tile[i].mul_add(weight, sum[i]));
    }
    sum
}
