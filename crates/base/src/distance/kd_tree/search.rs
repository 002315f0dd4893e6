//! Walking the tree with several queries at once, one to a lane.

use fearless_simd::{f32x16, f64x8, prelude::*, u32x16};

use super::{Extent, KdTree, LEAF_SLOTS, Node, RoughLine, TreeLabels};
use crate::distance::Points;
use crate::distance::points::Line;
use crate::distance::tile::GOWER_ROUNDER;

/// Room for the rounding of single precision: as a share of a distance, and as a distance.
const RELATIVE_SLACK: f64 = 1e-4;
const ABSOLUTE_SLACK: f64 = 3e-7;

/// What a [`KdTree::search`] reports to.
pub trait Visitor {
    /// The distance beyond which `query` has no more use for rows. It may shrink, but not grow.
    fn reach(&self, query: usize) -> f64;

    /// Receives the distances from `query` to the slots from `first` on. `near` has a bit for each
    /// one that holds a row within reach.
    fn visit<S: Simd>(&mut self, simd: S, query: usize, first: usize, near: u64, distances: &[f64]);
}

/// A node that some lanes have yet to try.
#[derive(Clone, Copy)]
struct Pending {
    node: u32,
    lanes: u16,
    /// Whether they are still on the way to their own leaf, so that each must take its own side.
    is_descent: bool,
}

impl KdTree {
    /// Shows `visitor` every row within reach of each of the points at `rows` of `queries`.
    ///
    /// There are at most [`LEAF_SLOTS`] of them, and it is quickest if they lie near each other.
    /// `avoided` gives each a label whose nodes it passes over. Call it from a `#[simd]` function.
    /// Returns the work done, as the number of boxes and leaves measured.
    #[inline(always)]
    pub fn search<S: Simd>(
        &self,
        simd: S,
        queries: &Points,
        rows: &[usize],
        avoided: Option<(&TreeLabels, [u32; LEAF_SLOTS])>,
        visitor: &mut impl Visitor,
    ) -> usize {
        let width = self.slots.n_columns();
        let is_irregular = self.slots.irregular || queries.irregular;
        let n_complete = if is_irregular { 0 } else { self.layout.n_complete };
        let (mut exact, mut rough) =
            (vec![0.0; rows.len() * width], vec![RoughLine::default(); width]);
        for (lane, &row) in rows.iter().enumerate() {
            for column in 0..width {
                exact[lane * width + column] = queries.coordinate(row, column);
                rough[column].0[lane] = exact[lane * width + column] as f32;
            }
        }
        // A sum over the columns above this puts the mean out of reach, however many are skipped.
        let limit =
            |reach: f64| ((reach * (1.0 + RELATIVE_SLACK) + ABSOLUTE_SLACK) * width as f64) as f32;
        let mut limits = [0.0; LEAF_SLOTS];
        for (lane, slot) in limits[..rows.len()].iter_mut().enumerate() {
            *slot = limit(visitor.reach(lane));
        }

        let (mut pending, mut work) = (Vec::with_capacity(64), 0);
        pending.push(Pending { node: 0, lanes: first_bits(rows.len()) as u16, is_descent: true });
        while let Some(Pending { node, mut lanes, is_descent }) = pending.pop() {
            let extents = &self.extents[node as usize * width..][..width];
            let least = to_box(simd, &rough, extents, n_complete);
            lanes &= least.simd_le(f32x16::from_slice(simd, &limits)).to_bitmask() as u16;
            if let Some((labels, own)) = &avoided {
                let is_own = u32x16::from_slice(simd, own).simd_eq(labels.by_node[node as usize]);
                lanes &= !is_own.to_bitmask() as u16;
            }
            work += 1;
            if lanes == 0 {
                continue;
            }
            match self.nodes[node as usize] {
                Node::Split { column, threshold, right } => {
                    let values = f32x16::from_slice(simd, &rough[column as usize].0);
                    let above = lanes & values.simd_ge(threshold).to_bitmask() as u16;
                    let (left, right, below) = (node + 1, node + right, lanes & !above);
                    if is_descent && above != 0 && below != 0 {
                        pending.push(Pending { node: left, lanes: above, is_descent: false });
                        pending.push(Pending { node: right, lanes: below, is_descent: false });
                        pending.push(Pending { node: right, lanes: above, is_descent });
                        pending.push(Pending { node: left, lanes: below, is_descent });
                    } else {
                        let goes_right = above.count_ones() > below.count_ones();
                        let (near, far) = if goes_right { (right, left) } else { (left, right) };
                        pending.push(Pending { node: far, lanes, is_descent: false });
                        pending.push(Pending { node: near, lanes, is_descent });
                    }
                }
                Node::Leaf { first_slot, n_rows } => {
                    let first = first_slot as usize;
                    let panel = &self.slots.panel(first)[..width];
                    let leaf = &self.rough[first / LEAF_SLOTS * width..][..width];
                    work += lanes.count_ones() as usize;
                    let mut untried = std::mem::take(&mut lanes);
                    while untried != 0 {
                        let lane = untried.trailing_zeros() as usize % LEAF_SLOTS;
                        untried &= untried - 1;
                        let sums = self.to_rough_leaf(simd, &rough, lane, leaf, n_complete);
                        let mut near = sums.simd_le(limits[lane]).to_bitmask();
                        if let Some((labels, own)) = &avoided {
                            let theirs = &labels.by_slot[first..first + LEAF_SLOTS];
                            near &=
                                !u32x16::from_slice(simd, theirs).simd_eq(own[lane]).to_bitmask();
                        }
                        lanes |= u16::from(near != 0) << lane;
                    }
                    while lanes != 0 {
                        let lane = lanes.trailing_zeros() as usize;
                        lanes &= lanes - 1;
                        let query = &exact[lane * width..][..width];
                        let [low, high] = self.to_leaf(simd, query, panel, n_complete);
                        let reach = visitor.reach(lane);
                        let near =
                            low.simd_le(reach).to_bitmask() | high.simd_le(reach).to_bitmask() << 8;
                        let near = near & first_bits(n_rows as usize);
                        if near != 0 {
                            let distances: [[f64; 8]; 2] = [low.into(), high.into()];
                            visitor.visit(simd, lane, first, near, distances.as_flattened());
                            limits[lane] = limit(visitor.reach(lane));
                        }
                    }
                }
            }
        }
        work
    }

    /// About the sums over the columns from the query in `lane` to each slot of `leaf`.
    #[inline(always)]
    fn to_rough_leaf<S: Simd>(
        &self,
        simd: S,
        queries: &[RoughLine],
        lane: usize,
        leaf: &[RoughLine],
        n_complete: usize,
    ) -> f32x16<S> {
        let (mut sum, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
        for column in 0..n_complete {
            let values = f32x16::from_slice(simd, &leaf[column].0);
            sum += (values - queries[column].0[lane]).abs().min(one);
        }
        for column in n_complete..leaf.len() {
            let a = f32x16::splat(simd, queries[column].0[lane]);
            let b = f32x16::from_slice(simd, &leaf[column].0);
            let typical = f32x16::splat(simd, self.layout.typical[column] as f32);
            let (apart, either) = ((a - b).abs(), a.simd_eq(a) | b.simd_eq(b));
            sum = either.select(sum + apart.simd_eq(apart).select(apart.min(one), typical), sum);
        }
        sum
    }

    /// Sums of coordinates are exact in any order, so these equal the distances of a scan.
    #[inline(always)]
    fn to_leaf<S: Simd>(
        &self,
        simd: S,
        query: &[f64],
        panel: &[Line],
        n_complete: usize,
    ) -> [f64x8<S>; 2] {
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        let (mut sums, mut counts) = ([zero; 2], [zero + n_complete as f64; 2]);
        for column in 0..n_complete {
            let (low, high) = panel[column].0.split_at(8);
            sums[0] += (f64x8::from_slice(simd, low) - query[column]).abs().min(one);
            sums[1] += (f64x8::from_slice(simd, high) - query[column]).abs().min(one);
        }
        if n_complete == query.len() {
            let share = 1.0 / query.len() as f64;
            let [low, high] = [sums[0] * share + GOWER_ROUNDER, sums[1] * share + GOWER_ROUNDER];
            return [low - GOWER_ROUNDER, high - GOWER_ROUNDER];
        }
        for column in n_complete..query.len() {
            let a = f64x8::splat(simd, query[column]);
            let typical = f64x8::splat(simd, self.layout.typical[column]);
            for (at, half) in panel[column].0.as_chunks::<8>().0.iter().enumerate() {
                let b = f64x8::from_slice(simd, half);
                let (apart, either) = ((a - b).abs(), a.simd_eq(a) | b.simd_eq(b));
                let term = apart.simd_eq(apart).select(apart.min(one), typical);
                sums[at] = either.select(sums[at] + term, sums[at]);
                counts[at] = either.select(counts[at] + one, counts[at]);
            }
        }
        for (sum, count) in sums.iter_mut().zip(counts) {
            *sum = (*sum / count.max(one) + GOWER_ROUNDER) - GOWER_ROUNDER;
        }
        sums
    }
}

/// For each lane, the least sum over the columns that any row in the box can have.
#[inline(always)]
fn to_box<S: Simd>(
    simd: S,
    queries: &[RoughLine],
    extents: &[Extent],
    n_complete: usize,
) -> f32x16<S> {
    let zero = f32x16::splat(simd, 0.0);
    let mut sum = zero;
    for (column, extent) in extents.iter().enumerate() {
        let values = f32x16::from_slice(simd, &queries[column].0);
        let outside = (f32x16::splat(simd, extent.low) - values).max(values - extent.high);
        let mut term = outside.max(zero).min(extent.cap);
        if column >= n_complete {
            term = values.simd_eq(values).select(term, f32x16::splat(simd, extent.from_gap));
        }
        sum += term;
    }
    sum
}

#[inline(always)]
fn first_bits(count: usize) -> u64 {
    (1 << count) - 1
}
