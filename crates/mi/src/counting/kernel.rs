//! The counting kernel: how often each level occurs in each column of a panel, over some rows.
//!
//! A byte shuffle turns a vector of codes into 1 where the code is one level and 16 where it is the
//! next. Fifteen such vectors add up without a carry between the halves of a byte, so two operations
//! count two levels in up to 64 columns.

use fearless_simd::{prelude::*, u8x16, u8x64};
use fearless_simd_macros::simd;
use tabsight_base::simd::prefetch;

/// Rows whose counts fit half a byte, and a byte.
const NIBBLE_ROWS: usize = 15;
const BYTE_ROWS: usize = 255;
/// The entries of a shuffle's table: the levels that one pass over the rows tells apart.
const WINDOW: usize = 16;
/// A line of counts is padded to a multiple of this many lanes.
pub(crate) const LINE_STEP: usize = 16;

/// One tile of a panel of bytes.
#[derive(Clone, Copy)]
pub(super) struct ByteRows<'a> {
    /// Row after row, then at least a vector of spare bytes.
    pub codes: &'a [u8],
    pub width: usize,
    pub n_levels: usize,
    /// Where the codes that will be counted next begin. Rows are visited out of order, which no
    /// processor can guess, so each visit fetches one more row of those ahead.
    pub ahead: *const u8,
}

impl ByteRows<'_> {
    pub fn line_length(&self) -> usize {
        self.width.next_multiple_of(LINE_STEP)
    }

    /// Adds each row's weight to `cells`, a line for each level, one code at a time.
    #[inline(always)]
    pub fn scatter<T: Copy + std::ops::AddAssign>(
        &self,
        rows: &[u16],
        weight_of: impl Fn(usize) -> T,
        cells: &mut [T],
    ) {
        let line_length = self.line_length();
        for (place, row) in rows.iter().map(|&row| usize::from(row)).enumerate() {
            let weight = weight_of(row);
            prefetch(self.ahead.wrapping_add(place * self.width));
            for (lane, &code) in self.codes[row * self.width..][..self.width].iter().enumerate() {
                cells[usize::from(code) * line_length + lane] += weight;
            }
        }
    }
}

/// Adds the counts of `rows` to `cells`, a line for each level. The padding of a line gets counts of
/// no meaning.
#[simd]
pub(super) fn tally<S: Simd>(simd: S, mut panel: ByteRows<'_>, rows: &[u16], cells: &mut [u32]) {
    // In thirds of a cycle: vectors cost by the level, scattering by the column.
    let vectors = panel.width.div_ceil(S::u8s::LEN.max(32));
    if panel.n_levels * vectors * (2 * rows.len() + 30) > 5 * rows.len() * panel.width {
        return panel.scatter(rows, |_| 1, cells);
    }
    for rows in rows.chunks(BYTE_ROWS) {
        let mut first = 0;
        while first < panel.n_levels {
            // Unless it is the last, a window gives up its top entry to the codes outside it.
            let left = panel.n_levels - first;
            let n_levels =
                if left < WINDOW || panel.n_levels == WINDOW { left } else { WINDOW - 1 };
            let lines = &mut cells[first * panel.line_length()..][..n_levels * panel.line_length()];
            let window = (panel, rows, first as u8);
            macro_rules! window {
                ($vector:ty: $($pairs:literal)*) => {
                    match n_levels.div_ceil(2) {
                        $($pairs => tally_window::<S, $vector, $pairs>(simd, window, lines),)*
                        _ => tally_window::<S, S::u8s, 8>(simd, window, lines),
                    }
                };
            }
            // AVX2 has the registers to take a whole line in one visit, for up to 12 levels.
            if S::u8s::LEN == 32 && panel.width > 32 {
                window!(u8x64<S>: 1 2 3 4 5 6);
            } else {
                window!(S::u8s: 1 2 3 4 5 6);
            }
            first += n_levels;
        }
        panel.ahead = panel.ahead.wrapping_add(rows.len() * panel.width);
    }
}

/// CountTables up to `2 * PAIRS` levels from `first` on, in at most [`BYTE_ROWS`] rows.
#[inline(always)]
fn tally_window<S, V, const PAIRS: usize>(
    simd: S,
    (panel, rows, first): (ByteRows<'_>, &[u16], u8),
    lines: &mut [u32],
) where
    S: Simd,
    V: SimdInt<S, Element = u8, Block = u8x16<S>, ByteVector = V>,
{
    let zero = V::splat(simd, 0);
    let mut tables = [zero; PAIRS];
    for (pair, table) in tables.iter_mut().enumerate() {
        let entries = (0x1001_u128 << (16 * pair)).to_le_bytes();
        *table = V::block_splat(u8x16::from_slice(simd, &entries));
    }
    let has_windows = panel.n_levels > WINDOW;
    for lane in (0..panel.width).step_by(V::LEN) {
        let (codes, mut ahead) = (&panel.codes[lane..], panel.ahead);
        let last = codes.len().checked_sub(V::LEN).expect("a vector of spare bytes");
        let mut counts = [[zero; 2]; PAIRS];
        for run in rows.chunks(NIBBLE_ROWS) {
            let mut halves = [zero; PAIRS];
            for &row in run {
                prefetch(ahead);
                ahead = ahead.wrapping_add(panel.width);
                // No row lies beyond `last`; saying so is cheaper than a bounds check.
                let at = (usize::from(row) * panel.width).min(last);
                let mut entries = V::from_slice(simd, &codes[at..][..V::LEN]);
                if has_windows {
                    entries = (entries - first).min(WINDOW as u8 - 1);
                }
                for pair in 0..PAIRS {
                    halves[pair] += tables[pair].swizzle_dyn_within_blocks(entries.to_bytes());
                }
            }
            for pair in 0..PAIRS {
                counts[pair][0] += halves[pair] & 15;
                counts[pair][1] += halves[pair] >> 4;
            }
        }
        for (line, found) in lines.chunks_exact_mut(panel.line_length()).zip(counts.as_flattened())
        {
            let steps = line[lane..].as_chunks_mut::<LINE_STEP>().0.iter_mut();
            for (cells, found) in steps.zip(found.as_slice().as_chunks::<LINE_STEP>().0) {
                *cells = std::array::from_fn(|at| cells[at] + u32::from(found[at]));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;
    use proptest::prelude::*;
    use tabsight_base::random::mix;

    use super::*;

    proptest! {
        #[test]
        fn every_instruction_set_agrees_with_counting_one_by_one(
            width in 1..=64_usize,
            n_levels in prop_oneof![2..=33_usize, 2..=256_usize],
            n_rows in 0..700_u16,
            is_lopsided: bool,
            seed: u32,
        ) {
            let code = |at: usize| match mix(u64::from(seed) + at as u64) {
                draw if is_lopsided && draw % 500 > 0 => (n_levels - 1) as u8,
                draw => ((draw >> 20) % n_levels as u64) as u8,
            };
            let codes: Vec<u8> = (0..usize::from(n_rows) * width + 64).map(code).collect();
            let rows: Vec<u16> = (0..n_rows).filter(|row| row % 7 > 0).collect();
            let panel = ByteRows { codes: &codes, width, n_levels, ahead: codes.as_ptr() };
            let mut expected = vec![vec![0; width]; n_levels];
            for (row, lane) in rows.iter().flat_map(|&row| (0..width).map(move |l| (row, l))) {
                expected[usize::from(codes[usize::from(row) * width + lane])][lane] += 1;
            }
            for (_, level) in tabsight_base::simd::levels() {
                let mut cells = vec![0; n_levels * panel.line_length()];
                dispatch!(level, simd => tally(simd, panel, &rows, &mut cells));
                let lines: Vec<_> = cells.chunks(panel.line_length()).map(|l| &l[..width]).collect();
                prop_assert_eq!(&lines, &expected);
            }
        }
    }
}
