//! Lloyd's k-means from k-means++ starts (Arthur and Vassilvitskii, 2007), for the reference tables.

use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;
use tabsight_base::random::Stream;

use crate::encoder::least;
use crate::standard::centres;

const N_STARTS: usize = 4;
const MAX_STEPS: usize = 25;

/// The labels of the best of a few runs.
pub(super) fn cluster(
    points: ArrayView2<'_, f64>,
    n_clusters: usize,
    rng: &mut Stream,
) -> Vec<u32> {
    let (mut best, mut best_cost) = (vec![0; points.nrows()], f64::INFINITY);
    for _ in 0..N_STARTS {
        let (mut labels, mut cost) = assign(points, &spread_out(points, n_clusters, rng));
        for _ in 0..MAX_STEPS {
            let (next, next_cost) = assign(points, &centres(points, &labels, n_clusters).0);
            if next == labels {
                cost = next_cost;
                break;
            }
            (labels, cost) = (next, next_cost);
        }
        if cost < best_cost {
            (best, best_cost) = (labels, cost);
        }
    }
    best
}

/// Each point's nearest centre, and the sum of the squared distances up to a constant.
fn assign(points: ArrayView2<'_, f64>, centres: &Array2<f64>) -> (Vec<u32>, f64) {
    let costs = -2.0 * points.dot(&centres.t()) + centres.pow2().sum_axis(Axis(1));
    let (mut labels, mut total) = (Vec::with_capacity(points.nrows()), 0.0);
    for own in costs.outer_iter() {
        let nearest = least(0..own.len(), |cluster| own[cluster]).unwrap_or(0);
        labels.push(nearest as u32);
        total += own[nearest];
    }
    (labels, total)
}

/// Points drawn in proportion to their squared distance from those before.
fn spread_out(points: ArrayView2<'_, f64>, count: usize, rng: &mut Stream) -> Array2<f64> {
    let mut chosen = vec![rng.random_range(0..points.nrows())];
    let mut distances = vec![f64::INFINITY; points.nrows()];
    while chosen.len() < count {
        let last = points.row(chosen[chosen.len() - 1]);
        for (distance, point) in distances.iter_mut().zip(points.outer_iter()) {
            *distance = distance.min(point.iter().zip(last).map(|(a, b)| (a - b).powi(2)).sum());
        }
        let mut left = rng.random::<f64>() * distances.iter().sum::<f64>();
        let is_drawn = |distance: &f64| {
            left -= distance;
            left < 0.0
        };
        chosen.push(distances.iter().position(is_drawn).unwrap_or(0));
    }
    points.select(Axis(0), &chosen)
}
