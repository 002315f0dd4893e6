//! Rows into bins whose edges are known.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use tabsight_base::{Categories, Dense, DenseValues, Error, Level, Result, simd::Level as Isa};

use super::{Binning, Coding};
use crate::codes::{BYTE_LEVELS, CodeValues, Codes};

/// Up to here, comparing vectors of values with every edge beats a binary search.
const MAX_COMPARED_EDGES: usize = 128;

/// From this many edges on, it pays to list the code of each of this many equal steps.
const MIN_LISTED_EDGES: usize = 32;
const STEPS: usize = 4096;

/// Counting up from this float leaves the count in the lowest bits.
const WHOLE: f64 = (1_u64 << 52) as f64;

impl Binning {
    /// The codes of `column`, which is the column that the bins were chosen for or a piece of it.
    pub(crate) fn assign(&self, column: Dense<'_>) -> Result<Codes> {
        let n_levels = self.n_levels();
        let codes = match (&self.coding, column.values) {
            _ if column.n_missing() > 0 && !self.has_missing => None,
            // A piece without any value may come as either kind.
            _ if column.n_missing() == column.column.len() => {
                Some(Codes::new(n_levels, (0..column.n_missing()).map(|_| n_levels as u32 - 1)))
            }
            (Coding::Edges(edges), DenseValues::Numeric(values, _)) if edges.len() > 1 => {
                Some(self.codes_of(values))
            }
            (Coding::Levels(levels), DenseValues::Categorical(own)) => {
                recode(own, levels, n_levels)
            }
            _ => None,
        };
        let problem = "changed between two readings of the table; make its source repeatable";
        codes.ok_or_else(|| Error::column(column.column.name(), problem))
    }
}

/// `None` if a level is not among `levels`.
fn recode(own: &Categories, levels: &[Level], n_levels: usize) -> Option<Codes> {
    let last = n_levels as u32 - 1;
    if own.levels() == levels {
        return Some(Codes::new(n_levels, own.codes().iter().map(|&code| code.min(last))));
    }
    let position = |level| levels.binary_search(level).ok().map(|at| at as u32);
    let shared: Vec<u32> = own.levels().iter().map(position).collect::<Option<_>>()?;
    let code = |&code: &u32| shared.get(code as usize).copied().unwrap_or(last);
    Some(Codes::new(n_levels, own.codes().iter().map(code)))
}

/// The number of `edges` below each value; NaN gets the last code.
pub(crate) fn bin(isa: Isa, values: &[f64], edges: &[f64], n_levels: usize) -> Codes {
    let last = n_levels as u32 - 1;
    if edges.len() <= MAX_COMPARED_EDGES {
        if let Some(codes) = look_up(values, edges, last as u8) {
            return Codes { n_levels, values: CodeValues::Bytes(codes) };
        }
        let codes = dispatch!(isa, simd => compare_with_all(simd, values, edges, last as u8));
        return Codes { n_levels, values: CodeValues::Bytes(codes) };
    }
    let search = |value: &f64| match value.is_nan() {
        true => last,
        false => edges.partition_point(|edge| edge < value) as u32,
    };
    Codes::new(n_levels, values.iter().map(search))
}

/// `None` if the values or edges are few, or two edges lie within one step.
fn look_up(values: &[f64], edges: &[f64], missing: u8) -> Option<Vec<u8>> {
    if edges.len() < MIN_LISTED_EDGES || values.len() < STEPS {
        return None;
    }
    let (low, top) = (edges[0], (STEPS - 1) as f64);
    let scale = top / (edges[edges.len() - 1] - low);
    // It never falls as the value rises, however it rounds.
    let step = |value: f64| {
        let place = (value - low) * scale;
        let place = if place > 0.0 { place } else { 0.0 };
        ((if place < top { place } else { top }) + WHOLE).to_bits() as usize % STEPS
    };
    if !scale.is_normal() || edges.windows(2).any(|pair| step(pair[0]) == step(pair[1])) {
        return None;
    }
    let (mut below, mut next) = ([0_u8; STEPS], [f64::INFINITY; BYTE_LEVELS]);
    next[..edges.len()].copy_from_slice(edges);
    for (count, &edge) in (1..).zip(edges) {
        below[step(edge) + 1..].fill(count);
    }
    let code = |&value: &f64| {
        let code = below[step(value)];
        if value.is_nan() { missing } else { code + u8::from(next[usize::from(code)] < value) }
    };
    Some(values.iter().map(code).collect())
}

#[simd]
fn compare_with_all<S: Simd>(simd: S, values: &[f64], edges: &[f64], missing: u8) -> Vec<u8> {
    let step = S::u8s::LEN;
    let mut codes = Vec::with_capacity(values.len() + step);
    let mut padded = [0.0; 64];
    for mut block in values.chunks(step) {
        if block.len() < step {
            padded[..block.len()].copy_from_slice(block);
            block = &padded[..step];
        }
        let lanes = S::f64s::LEN;
        let mut parts = [S::f64s::splat(simd, 0.0); 8];
        let mut below = [S::f64s::splat(simd, WHOLE); 8];
        for (index, part) in parts.iter_mut().enumerate() {
            *part = S::f64s::from_slice(simd, &block[index * lanes..][..lanes]);
        }
        for &edge in edges {
            for (count, part) in below.iter_mut().zip(parts) {
                *count = part.simd_gt(edge).select(*count + 1.0, *count);
            }
        }
        for (count, part) in below.iter_mut().zip(parts) {
            *count = part.is_nan().select(S::f64s::splat(simd, WHOLE + f64::from(missing)), *count);
        }
        let [a, b, c, d, e, f, g, h]: [S::u64s; 8] = below.map(
            #[inline(always)]
            |count| count.bitcast(),
        );
        let bytes = a.narrow(b).narrow(c.narrow(d)).narrow(e.narrow(f).narrow(g.narrow(h)));
        codes.extend_from_slice(bytes.as_slice());
    }
    codes.truncate(values.len());
    codes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn listed_steps_count_the_edges_below() {
        let mut values = Vec::from_iter((0..5000).map(|at| f64::from(at - 900) / 70.0));
        values[7] = f64::NAN;
        let edges = Vec::from_iter((0..50).map(|edge| f64::from(edge * 53) / 70.0));
        let count = |value: &f64| edges.iter().filter(|&edge| edge < value).count() as u8;
        let expected = values.iter().map(|value| if value.is_nan() { 51 } else { count(value) });
        assert_eq!(look_up(&values, &edges, 51), Some(expected.collect()));
    }

    proptest! {
        #[test]
        fn every_instruction_set_counts_the_edges_below(
            halves in prop::collection::vec(prop::option::of(-20..600), 0..200),
            n_edges in prop_oneof![0..20_usize, 120..300_usize],
        ) {
            let values: Vec<f64> =
                halves.iter().map(|half| half.map_or(f64::NAN, |h| f64::from(h) / 2.0)).collect();
            let edges: Vec<f64> = (0..n_edges).map(|edge| edge as f64).collect();
            let naive = values.iter().map(|value| match value.is_nan() {
                true => n_edges as u32 + 1,
                false => edges.iter().filter(|&edge| edge < value).count() as u32,
            });
            let expected = Codes::new(n_edges + 2, naive);
            for (_, isa) in tabsight_base::simd::levels() {
                prop_assert_eq!(&bin(isa, &values, &edges, n_edges + 2), &expected);
            }
        }
    }
}
