//! A k-d tree in the maximum norm, searched for all eight points of a leaf at once.

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::simd::Level;
use tabsight_base::{Monitor, Result};

use crate::order::ordered;

/// The points in a leaf, one to a lane.
pub(super) const LEAF: usize = 8;
/// The distance between categories. Standardised numbers span less than 2·√n.
const FAR: f64 = 1e6;
/// Where the spare lanes of the last leaf lie.
const NOWHERE: f64 = 1e300;
/// Leaves built, or searched for, by one task.
pub(super) const TASK_LEAVES: usize = 128;

pub(super) type Lanes = [f64; LEAF];

/// A node is a range of leaves, halved at its midpoint.
pub(super) struct Tree {
    level: Level,
    n_axes: usize,
    /// The row of each point, leaf by leaf.
    rows: Vec<u32>,
    /// By leaf, then axis.
    points: Vec<Lanes>,
    /// The least and greatest coordinate, by node from left to right, then axis.
    boxes: Vec<[f64; 2]>,
}

impl Tree {
    /// Rows with different `labels` are never neighbours.
    pub fn new(numbers: &[&[f64]], labels: &[u32], monitor: &Monitor) -> Result<Self> {
        let mut axes = numbers.to_vec();
        let mut split_keys = axes.clone();
        let (places, keys): (Vec<f64>, Vec<f64>);
        if labels.iter().any(|&label| label != labels[0]) {
            places = labels.iter().map(|&label| FAR * f64::from(label)).collect();
            // A split through a category then parts it along an axis rather than at random.
            keys = places.iter().zip(axes[0]).map(|(place, x)| place + x).collect();
            axes.push(&places);
            split_keys.push(&keys);
        }
        let mut order: Vec<(i64, u32)> = (0..labels.len() as u32).map(|row| (0, row)).collect();
        arrange(&mut order, &split_keys, monitor)?;
        let rows: Vec<u32> = order.into_iter().map(|(_, row)| row).collect();
        let lanes = |leaf: &[u32], axis: &[f64]| -> Lanes {
            std::array::from_fn(|lane| leaf.get(lane).map_or(NOWHERE, |&row| axis[row as usize]))
        };
        let mut points = vec![[0.0; LEAF]; rows.len().div_ceil(LEAF) * axes.len()];
        let leaves = points.par_chunks_mut(axes.len()).zip(rows.par_chunks(LEAF));
        leaves.with_min_len(TASK_LEAVES).for_each(|(points, leaf)| {
            points.iter_mut().zip(&axes).for_each(|(slot, axis)| *slot = lanes(leaf, axis));
        });
        let boxes = vec![[0.0; 2]; 2 * points.len()];
        let level = tabsight_base::simd::level();
        let mut tree = Self { level, n_axes: axes.len(), rows, points, boxes };
        tree.enclose(tree.root());
        Ok(tree)
    }

    /// A value for each point of each leaf, by row instead.
    pub fn by_row(&self, by_leaf: &[Lanes]) -> Vec<f64> {
        let mut by_row = vec![0.0; self.rows.len()];
        self.rows
            .iter()
            .zip(by_leaf.as_flattened())
            .for_each(|(&row, &x)| by_row[row as usize] = x);
        by_row
    }

    /// Leaf by leaf, each row's distance to its `ranks[row]`-th nearest other row.
    pub fn neighbor_distances(&self, ranks: &[usize], monitor: &Monitor) -> Result<Vec<Lanes>> {
        self.by_leaf(monitor, |leaf, rows, nearest| {
            // A point is its own nearest, at rank 0. Lanes that need fewer start with some found.
            let rank = |&row: &u32| ranks[row as usize];
            let most = rows.iter().map(rank).max().unwrap_or_default();
            let is_open = |slot, lane| rows.get(lane).is_some_and(|row| slot + rank(row) >= most);
            let start =
                |slot| std::array::from_fn(|l| if is_open(slot, l) { f64::MAX } else { 0.0 });
            nearest.clear();
            nearest.extend((0..=most).map(start));
            dispatch!(self.level, simd => find_nearest(simd, self, leaf, nearest));
            nearest[most]
        })
    }

    /// How many rows lie nearer to each row than its radius, itself included.
    pub fn count_within(&self, radii: &[f64], monitor: &Monitor) -> Result<Vec<usize>> {
        let counts = self.by_leaf(monitor, |leaf, rows, _| {
            let radii = std::array::from_fn(|at| rows.get(at).map_or(0.0, |&r| radii[r as usize]));
            dispatch!(self.level, simd => count_nearer(simd, self, leaf, radii))
        })?;
        Ok(self.by_row(&counts).into_iter().map(|count| count as usize).collect())
    }

    /// Runs `search` on each leaf, with its rows and some scratch space.
    fn by_leaf(
        &self,
        monitor: &Monitor,
        search: impl Fn(usize, &[u32], &mut Vec<Lanes>) -> Lanes + Sync,
    ) -> Result<Vec<Lanes>> {
        let mut found = vec![[0.0; LEAF]; self.root().end];
        let leaves = found.par_iter_mut().zip(self.rows.par_chunks(LEAF)).enumerate();
        let leaves = leaves.with_min_len(TASK_LEAVES);
        leaves.try_for_each_init(Vec::new, |scratch, (leaf, (out, rows))| {
            *out = search(leaf, rows, scratch);
            monitor.check()
        })?;
        Ok(found)
    }

    fn root(&self) -> Range<usize> {
        0..self.rows.len().div_ceil(LEAF)
    }

    /// The coordinates of a leaf's points, axis by axis.
    pub fn leaf(&self, leaf: usize) -> &[Lanes] {
        &self.points[leaf * self.n_axes..][..self.n_axes]
    }

    fn box_start(&self, node: &Range<usize>) -> usize {
        self.n_axes * (2 * node.start.midpoint(node.end) + usize::from(node.len() == 1) - 1)
    }

    fn enclose(&mut self, node: Range<usize>) -> usize {
        let own = self.box_start(&node);
        let children = (node.len() > 1).then(|| halves(&node).map(|child| self.enclose(child)));
        let n_points = LEAF.min(self.rows.len() - node.start * LEAF);
        for axis in 0..self.n_axes {
            let (bounds, others) = match children {
                Some([left, right]) => (self.boxes[left + axis], &self.boxes[right + axis][..]),
                None => ([f64::MAX, f64::MIN], &self.leaf(node.start)[axis][..n_points]),
            };
            self.boxes[own + axis] = others.iter().copied().fold(bounds, widen);
        }
        own
    }

    /// Walks the tree, nodes near `leaf` first, entering those that `enter` accepts.
    #[inline(always)]
    fn walk(&self, leaf: usize, mut enter: impl FnMut(&Range<usize>, &[[f64; 2]]) -> bool) {
        let mut pending = [const { 0..0 }; 32];
        let (mut node, mut n_pending) = (self.root(), 0);
        loop {
            let is_above = node.len() > 1 && node.contains(&leaf);
            let bounds = || &self.boxes[self.box_start(&node)..][..self.n_axes];
            if (is_above || enter(&node, bounds())) && node.len() > 1 {
                let [left, right] = halves(&node);
                (node, pending[n_pending]) =
                    if leaf < left.end { (left, right) } else { (right, left) };
                n_pending += 1;
            } else if n_pending > 0 {
                n_pending -= 1;
                node = pending[n_pending].clone();
            } else {
                return;
            }
        }
    }
}

/// Keeps in `nearest`, ascending in each lane, the least distances from the points of `leaf`.
#[simd]
fn find_nearest<S: Simd>(simd: S, tree: &Tree, leaf: usize, nearest: &mut [Lanes]) {
    let own = tree.leaf(leaf);
    tree.walk(
        leaf,
        #[inline(always)]
        |node, bounds| {
            let farthest = f64x8::from_slice(simd, &nearest[nearest.len() - 1]);
            let is_near = to_box(simd, own, bounds).0.simd_lt(farthest).any_true();
            if is_near && node.len() == 1 {
                let mut distances = to_points(simd, own, tree.leaf(node.start));
                for slot in nearest.iter_mut() {
                    let mut kept = f64x8::from_slice(simd, slot);
                    for distance in &mut distances {
                        (kept, *distance) = (kept.min(*distance), kept.max(*distance));
                    }
                    kept.store_slice(slot);
                }
            }
            is_near
        },
    );
}

#[simd]
fn count_nearer<S: Simd>(simd: S, tree: &Tree, leaf: usize, radii: Lanes) -> Lanes {
    let (own, radii) = (tree.leaf(leaf), f64x8::from_slice(simd, &radii));
    let mut counts = f64x8::splat(simd, 0.0);
    tree.walk(
        leaf,
        #[inline(always)]
        |node, bounds| {
            let (least, most) = to_box(simd, own, bounds);
            let is_inside = most.simd_lt(radii);
            if (is_inside | least.simd_ge(radii)).all_true() {
                let n_points = tree.rows.len().min(node.end * LEAF) - node.start * LEAF;
                counts = is_inside.select(counts + n_points as f64, counts);
                return false;
            }
            if node.len() == 1 {
                for distance in to_points(simd, own, tree.leaf(node.start)) {
                    counts = distance.simd_lt(radii).select(counts + 1.0, counts);
                }
            }
            true
        },
    );
    counts.into()
}

fn halves(node: &Range<usize>) -> [Range<usize>; 2] {
    let middle = node.start.midpoint(node.end);
    [node.start..middle, middle..node.end]
}

fn widen([low, high]: [f64; 2], x: f64) -> [f64; 2] {
    [if x < low { x } else { low }, if x > high { x } else { high }]
}

/// The distances from each lane's point to the nearest and the farthest place in a box.
#[inline(always)]
fn to_box<S: Simd>(simd: S, points: &[Lanes], bounds: &[[f64; 2]]) -> (f64x8<S>, f64x8<S>) {
    let (mut least, mut most) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for (lanes, &[low, high]) in points.iter().zip(bounds) {
        let x = f64x8::from_slice(simd, lanes);
        let (low, high) = (f64x8::splat(simd, low), f64x8::splat(simd, high));
        least = least.max((low - x).max(x - high));
        most = most.max((x - low).max(high - x));
    }
    (least, most)
}

/// For each of `others`, its distance from each lane's point.
#[inline(always)]
fn to_points<S: Simd>(simd: S, points: &[Lanes], others: &[Lanes]) -> [f64x8<S>; LEAF] {
    let mut distances = [f64x8::splat(simd, 0.0); LEAF];
    for (lanes, others) in points.iter().zip(others) {
        let x = f64x8::from_slice(simd, lanes);
        for (distance, &other) in distances.iter_mut().zip(others) {
            *distance = distance.max((x - other).abs());
        }
    }
    distances
}

/// Orders the rows of one node: split on the axis where a few of them spread most, and so on down.
fn arrange(order: &mut [(i64, u32)], axes: &[&[f64]], monitor: &Monitor) -> Result<()> {
    let n_leaves = order.len().div_ceil(LEAF);
    if n_leaves < 2 {
        return Ok(());
    }
    let spread = |axis: &[f64]| {
        let probes = order.iter().step_by(order.len() / LEAF).map(|&(_, row)| axis[row as usize]);
        let [low, high] = probes.fold([f64::MAX, f64::MIN], widen);
        high - low
    };
    let widest = axes.iter().map(|&axis| (spread(axis), axis)).max_by(|a, b| a.0.total_cmp(&b.0));
    let axis = widest.map_or(axes[0], |(_, axis)| axis);
    order.iter_mut().for_each(|(key, row)| *key = ordered(axis[*row as usize].to_bits() as i64));
    let middle = n_leaves / 2 * LEAF;
    order.select_nth_unstable_by_key(middle, |&(key, _)| key);
    let (left, right) = order.split_at_mut(middle);
    let descend = |half| arrange(half, axes, monitor);
    if n_leaves < TASK_LEAVES {
        return descend(left).and(descend(right));
    }
    monitor.check()?;
    let (left, right) = rayon::join(|| descend(left), || descend(right));
    left.and(right)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_instruction_set_agrees_with_comparing_all_pairs(
            points in prop::collection::vec(([-30..30, -30..30, -3..3], 0..2_u32), 2..150),
            k in 1..6_usize,
        ) {
            let axis = |at: usize| Vec::from_iter(points.iter().map(|(x, _)| f64::from(x[at])));
            let labels: Vec<u32> = points.iter().map(|&(_, label)| label).collect();
            let distances = |(a, own): &([i32; 3], u32)| {
                let gap = |b: &[i32; 3]| (0..3).map(|at| (a[at] - b[at]).abs()).max().unwrap();
                let to = |(b, label): &(_, u32)| if label == own { f64::from(gap(b)) } else { FAR };
                tabsight_base::quantile::sorted_present(&points.iter().map(to).collect::<Vec<_>>())
            };
            let n = points.len();
            let ranks: Vec<usize> = (0..n).map(|row| (1 + row % k).min(n - 1)).collect();
            let all: Vec<Vec<f64>> = points.iter().map(distances).collect();
            let radii: Vec<f64> = all.iter().zip(&ranks).map(|(row, &rank)| row[rank]).collect();
            let nearer: Vec<usize> = all.iter().map(|d| d.partition_point(|&d| d < 20.0)).collect();

            let monitor = Monitor::default();
            let mut tree = Tree::new(&[&axis(0), &axis(1), &axis(2)], &labels, &monitor).unwrap();
            for (_, level) in tabsight_base::simd::levels() {
                tree.level = level;
                let found = tree.neighbor_distances(&ranks, &monitor).unwrap();
                prop_assert_eq!(&tree.by_row(&found), &radii);
                prop_assert_eq!(&tree.count_within(&vec![20.0; n], &monitor).unwrap(), &nearer);
            }
        }
    }
}
