//! Optimal k-means in one dimension, by dynamic programming over the sorted values.

use std::ops::Range;

use tabsight_base::{Monitor, Result};

use super::Sample;

/// Clusters are added while each lowers the sum of squares by more than this share.
const MIN_GAIN: f64 = 0.2;
const MAX_CLUSTERS: usize = 100;

/// The inner edges of a column that varies, halfway between neighbouring clusters.
pub(super) fn edges(sample: Sample<'_>, monitor: &Monitor) -> Result<Vec<f64>> {
    let mut points: Vec<(f64, u64)> = sample.weighted().collect();
    points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    points.dedup_by(|next, kept| {
        kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
        next.0 == kept.0
    });
    let n = points.len();
    if n < 2 {
        return Ok(vec![sample.range.min.midpoint(sample.range.max)]);
    }
    let sums = Sums::new(&points);
    // costs[end] is the least sum of squares of the first `end` points in the clusters so far.
    let mut costs: Vec<f64> = (0..=n).map(|end| sums.squares(0, end)).collect();
    let mut last_starts = Vec::new();
    for k in 2..=n.min(MAX_CLUSTERS) {
        let mut layer =
            Layer { sums: &sums, fewer: &costs, costs: vec![0.0; n + 1], starts: vec![0; n + 1] };
        layer.fill(k..n + 1, k - 1..n, monitor)?;
        let is_last = layer.costs[n] >= (1.0 - MIN_GAIN) * costs[n];
        last_starts.push(layer.starts);
        costs = layer.costs;
        if is_last {
            break;
        }
    }
    let (mut edges, mut end) = (Vec::new(), n);
    for starts in last_starts.iter().rev() {
        end = starts[end] as usize;
        let (below, above) = (points[end - 1].0, points[end].0);
        edges.push(below.midpoint(above).min(above.next_down()));
    }
    edges.reverse();
    Ok(edges)
}

/// Running totals of w, w·x and w·x², with x centred and scaled.
struct Sums(Vec<[f64; 3]>);

impl Sums {
    fn new(points: &[(f64, u64)]) -> Self {
        let (centre, span) = (points[points.len() / 2].0, points[points.len() - 1].0 - points[0].0);
        let totals = points.iter().scan([0.0; 3], |sum, &(value, weight)| {
            let (x, w) = ((value - centre) / span, weight as f64);
            *sum = [sum[0] + w, sum[1] + w * x, sum[2] + w * x * x];
            Some(*sum)
        });
        Self(std::iter::once([0.0; 3]).chain(totals).collect())
    }

    /// The sum of squares about their mean of the points from `start` up to `end`.
    fn squares(&self, start: usize, end: usize) -> f64 {
        let [weight, sum, squares] = [0, 1, 2].map(|at| self.0[end][at] - self.0[start][at]);
        (squares - sum * sum / weight).max(0.0)
    }
}

/// The best splits into one cluster more than `fewer` has.
struct Layer<'a> {
    sums: &'a Sums,
    fewer: &'a [f64],
    costs: Vec<f64>,
    /// Where the last cluster starts.
    starts: Vec<u32>,
}

impl Layer<'_> {
    /// The best start never moves left as the end moves right, so each half searches only its side.
    fn fill(&mut self, ends: Range<usize>, starts: Range<usize>, monitor: &Monitor) -> Result<()> {
        if ends.is_empty() {
            return monitor.check();
        }
        let end = ends.start.midpoint(ends.end);
        let mut best = (f64::INFINITY, starts.start);
        for start in starts.start..starts.end.min(end) {
            let cost = self.fewer[start] + self.sums.squares(start, end);
            if cost < best.0 {
                best = (cost, start);
            }
        }
        (self.costs[end], self.starts[end]) = (best.0, best.1 as u32);
        self.fill(ends.start..end, starts.start..best.1 + 1, monitor)?;
        self.fill(end + 1..ends.end, best.1..starts.end, monitor)
    }
}
