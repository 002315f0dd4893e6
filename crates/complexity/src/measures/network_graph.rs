//! One class's part of the network: a bit per pair of points, and edge lengths while they fit.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{dispatch, prelude::*, u64x8};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::simd::level;
use tabsight_base::{Monitor, Result};

use crate::geometry::lanes::{Ranks, WORD, ones};
use crate::geometry::{BATCH_ROWS, Cloud};

/// The most edges whose lengths are kept (0.5 GB); the rest are measured again when needed.
pub(super) const KEPT_EDGES: usize = 1 << 26;
/// A product is summed in this many parts, whatever the thread count.
const STRIPES: usize = 4;

/// 512 bits of a row of the adjacency matrix.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bits([u64; 8]);

/// A point's edges to the points before it: their positions in the class, and their lengths.
type Edges = Vec<(u32, f32)>;

pub(super) struct Graph<'c> {
    cloud: &'c Cloud<'c>,
    class: Range<usize>,
    reaches: &'c [u64],
    /// For each point, which of the points before it it is joined to.
    earlier: Vec<Vec<Bits>>,
    /// For each batch of points, their edges if there was room for them.
    kept: Vec<Option<Vec<Edges>>>,
}

impl<'c> Graph<'c> {
    /// Two points are joined if either reaches the other. Kept edges are taken from `room`.
    pub fn new(
        cloud: &'c Cloud<'c>,
        class: Range<usize>,
        reaches: &'c [u64],
        room: &AtomicUsize,
    ) -> Result<Self> {
        let graph = Self { cloud, class, reaches, earlier: Vec::new(), kept: Vec::new() };
        let build = |batch: usize| {
            let mut edges = graph.measure(batch)?;
            let to_bits = |(point, edges): (usize, &Edges)| {
                let mut row = vec![Bits::default(); point.div_ceil(8 * WORD)];
                for other in edges.iter().map(|&(other, _)| other as usize) {
                    row[other / (8 * WORD)].0[other / WORD % 8] |= 1 << (other % WORD);
                }
                row
            };
            let rows: Vec<_> = (batch * BATCH_ROWS..).zip(&edges).map(to_bits).collect();
            let count = edges.iter().map(Vec::len).sum();
            let fits = room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(count)).is_ok();
            edges.iter_mut().for_each(Vec::shrink_to_fit);
            Ok((rows, fits.then_some(edges)))
        };
        let batches = (0..graph.len().div_ceil(BATCH_ROWS)).into_par_iter().with_max_len(1);
        let (rows, kept): (Vec<_>, _) = batches.map(build).collect::<Result<_>>()?;
        Ok(Self { earlier: rows.into_iter().flatten().collect(), kept, ..graph })
    }

    pub fn len(&self) -> usize {
        self.class.len()
    }

    pub fn monitor(&self) -> &Monitor {
        self.cloud.monitor
    }

    pub fn degrees(&self) -> Result<Vec<usize>> {
        let mut degrees = vec![0; self.len()];
        for (point, row) in self.earlier.iter().enumerate() {
            self.monitor().check()?;
            for (index, &word) in row.iter().flat_map(|bits| &bits.0).enumerate() {
                degrees[point] += word.count_ones() as usize;
                ones(word).for_each(|bit| degrees[index * WORD + bit] += 1);
            }
        }
        Ok(degrees)
    }

    pub fn triangles(&self) -> Result<usize> {
        let ending_at = |row: &Vec<Bits>| {
            self.monitor().check()?;
            Ok(dispatch!(level(), simd => shared_neighbours(simd, row, &self.earlier)))
        };
        self.earlier.par_iter().with_min_len(BATCH_ROWS).map(ending_at).sum()
    }

    /// The adjacency matrix, weighted by distance, times `vector`.
    pub fn times(&self, vector: &[f64]) -> Result<Vec<f64>> {
        let stripe = |first: usize| {
            let mut product = vec![0.0; self.len()];
            for (batch, kept) in self.kept.iter().enumerate().skip(first).step_by(STRIPES) {
                self.monitor().check()?;
                let edges = match kept {
                    Some(edges) => edges,
                    None => &self.measure(batch)?,
                };
                for (point, edges) in (batch * BATCH_ROWS..).zip(edges) {
                    let (own, mut sum) = (vector[point], 0.0);
                    for &(other, length) in edges {
                        sum += f64::from(length) * vector[other as usize];
                        product[other as usize] += f64::from(length) * own;
                    }
                    product[point] += sum;
                }
            }
            Ok(product)
        };
        let parts = (0..STRIPES).into_par_iter().map(stripe).collect::<Result<Vec<_>>>()?;
        Ok((0..self.len()).map(|point| parts.iter().map(|part| part[point]).sum()).collect())
    }

    /// The edges of the points in one batch.
    fn measure(&self, batch: usize) -> Result<Vec<Edges>> {
        let start = self.class.start + batch * BATCH_ROWS;
        let queries: Vec<usize> = (start..self.class.end.min(start + BATCH_ROWS)).collect();
        let mut edges = vec![Edges::new(); queries.len()];
        let among = self.class.start..start + queries.len();
        self.cloud.scan(&queries, among, |query, first, distances| {
            let (point, edges) = (queries[query], &mut edges[query]);
            if first < point {
                dispatch!(level(), simd => add_edges(simd, self, point, first, distances, edges));
            }
        })?;
        Ok(edges)
    }
}

#[simd]
fn add_edges<S: Simd>(
    simd: S,
    graph: &Graph<'_>,
    point: usize,
    first: usize,
    distances: &[f64],
    edges: &mut Edges,
) {
    let (keys, reaches) = (&graph.cloud.keys, graph.reaches);
    for (start, distances) in (first..).step_by(WORD).zip(distances.chunks(WORD)) {
        let ranks = Ranks::new(distances, keys[point], &keys[start..]);
        let joined = ranks.below(simd, reaches[point]) | ranks.below_each(simd, &reaches[start..]);
        let offset = start - graph.class.start;
        edges.extend(ones(joined).map(|at| ((offset + at) as u32, distances[at] as f32)));
    }
}

/// The triangles whose last point has this `row`.
#[simd]
fn shared_neighbours<S: Simd>(simd: S, row: &[Bits], earlier: &[Vec<Bits>]) -> usize {
    let mut counts = u64x8::splat(simd, 0);
    for (index, &word) in row.iter().flat_map(|bits| &bits.0).enumerate() {
        for bit in ones(word) {
            for (ours, theirs) in row.iter().zip(&earlier[index * WORD + bit]) {
                let both = u64x8::from_slice(simd, &ours.0) & u64x8::from_slice(simd, &theirs.0);
                counts += both.count_ones();
            }
        }
    }
    counts.reduce_sum() as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measures::network_reach::reaches;
    use crate::problem::{Problem, input_of};
    use crate::{Column, Table, Task};

    #[test]
    fn edges_that_are_measured_again_give_the_same_product() {
        let numbers: Vec<f64> = (0..700).map(|row| f64::from(row).sin()).collect();
        let (column, monitor) = (Column::numeric("x", numbers.clone()), Monitor::default());
        let table = Table::new(vec![column.clone()]).unwrap();
        let problem =
            Problem::new(input_of(&table, &column).unwrap(), Task::Regression, 0, &monitor)
                .unwrap();
        let cloud = problem.cloud((0..700).collect(), &monitor).unwrap();
        let reaches = reaches(&cloud, 50).unwrap();
        let [none, some, all] = [0, 5000, KEPT_EDGES]
            .map(|room| Graph::new(&cloud, 0..700, &reaches, &AtomicUsize::new(room)).unwrap());
        assert!(none.kept.iter().all(Option::is_none) && all.kept.iter().all(Option::is_some));
        assert_eq!(none.times(&numbers).unwrap(), all.times(&numbers).unwrap());
        assert_eq!(some.times(&numbers).unwrap(), all.times(&numbers).unwrap());

        for (name, level) in tabsight_base::simd::levels() {
            let count = |row| dispatch!(level, simd => shared_neighbours(simd, row, &all.earlier));
            let total: usize = all.earlier.iter().map(|row| count(row)).sum();
            assert_eq!(total, all.triangles().unwrap(), "{name}");
        }
    }
}
