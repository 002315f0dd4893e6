//! Stand-ins whose borders are flat, as those of k-means are.

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, s};
use tabsight_additive::{Expansion, Newton, to_probabilities};
use tabsight_base::{Monitor, Result};

use super::StandInKind;
use crate::encoder::least;
use crate::standard::centres;

/// Labels from a clustering have no noise, so the ridge only keeps the coefficients finite.
const RIDGE: f64 = 0.01;
const TOLERANCE: f64 = 0.01;
/// A row that is this sure of a cluster adds nothing to the curvature.
const NEGLIGIBLE: f64 = 1e-5;
/// Limits on the work of one Newton step.
const MAX_COEFFICIENTS: usize = 800;
const MAX_WEIGHTED_CLUSTERS: usize = 100;
/// The cost of a cluster that has no rows.
const UNREACHABLE: f64 = 1e100;

/// Each cluster's cost is `intercept` + point·`weights`: −2 times its log-odds.
pub(super) struct Linear {
    /// Axes × clusters.
    pub weights: Array2<f64>,
    pub intercept: Vec<f64>,
}

/// Points with their labels, and each label's mean and number.
struct Training<'a> {
    points: ArrayView2<'a, f64>,
    labels: &'a [u32],
    centres: Array2<f64>,
    sizes: Vec<f64>,
    monitor: &'a Monitor,
}

impl Linear {
    pub fn fits(kind: StandInKind, width: usize, n_labels: usize) -> bool {
        match kind {
            StandInKind::Softmax => (width + 1) * n_labels <= MAX_COEFFICIENTS,
            StandInKind::WeightedCentres => n_labels <= MAX_WEIGHTED_CLUSTERS,
            _ => true,
        }
    }

    pub fn fit(
        kind: StandInKind,
        points: ArrayView2<'_, f64>,
        labels: &[u32],
        n_labels: usize,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (centres, sizes) = centres(points, labels, n_labels);
        let data = Training { points: points.view(), labels, centres, sizes, monitor };
        let mut scales = vec![1.0; points.ncols()];
        if kind == StandInKind::WeightedCentres {
            let newton = Newton {
                is_bounded: vec![true; scales.len()],
                ..Newton::new(vec![RIDGE; scales.len()], TOLERANCE)
            };
            newton.maximize(&mut scales, |scales| data.expand_scales(scales))?;
        }
        let nearest_centre = data.nearest_centre(&scales);
        if kind != StandInKind::Softmax {
            return Ok(nearest_centre);
        }
        let mut coefficients = Vec::new();
        for (cluster, weights) in nearest_centre.weights.columns().into_iter().enumerate() {
            let intercept =
                if data.sizes[cluster] > 0.0 { nearest_centre.intercept[cluster] } else { 0.0 };
            coefficients.extend(weights.iter().chain([&intercept]).map(|cost| -cost / 2.0));
        }
        let newton = Newton::new(vec![RIDGE; coefficients.len()], TOLERANCE);
        newton.maximize(&mut coefficients, |coefficients| data.expand_softmax(coefficients))?;
        Ok(data.softmax(&coefficients))
    }

    /// Points × clusters.
    fn costs(&self, points: ArrayView2<'_, f64>) -> Array2<f64> {
        (points.dot(&self.weights) + aview1(&self.intercept)).as_standard_layout().into_owned()
    }

    pub fn labels(&self, points: ArrayView2<'_, f64>) -> Vec<u32> {
        let (costs, labels) = (self.costs(points), 0..self.intercept.len() as u32);
        costs
            .outer_iter()
            .map(|own| least(labels.clone(), |it| own[it as usize]).unwrap_or(0))
            .collect()
    }
}

impl Training<'_> {
    fn without_empty(&self, weights: Array2<f64>, intercept: Array1<f64>) -> Linear {
        let reachable = |(&cost, &size): (&f64, &f64)| if size > 0.0 { cost } else { UNREACHABLE };
        Linear { weights, intercept: intercept.iter().zip(&self.sizes).map(reachable).collect() }
    }

    /// Σ scale·(point − centre)², less the part that all clusters share.
    fn nearest_centre(&self, scales: &[f64]) -> Linear {
        let scaled = &self.centres * &aview1(scales);
        self.without_empty(-2.0 * &scaled.t(), (&scaled * &self.centres).sum_axis(Axis(1)))
    }

    /// From the `coefficients` of each cluster in turn: a slope for each axis, and an intercept.
    fn softmax(&self, coefficients: &[f64]) -> Linear {
        let width = self.points.ncols();
        let all = ArrayView2::from_shape((self.sizes.len(), width + 1), coefficients)
            .expect("whole clusters");
        self.without_empty(-2.0 * &all.slice(s![.., ..width]).t(), -2.0 * &all.column(width))
    }

    /// Points × clusters of probabilities under `model`, and the log-likelihood of the labels.
    fn probabilities(&self, model: &Linear) -> Result<(Array2<f64>, f64)> {
        self.monitor.check()?;
        let (mut all, mut log_likelihood) = (model.costs(self.points) * -0.5, 0.0);
        for (mut scores, &label) in all.outer_iter_mut().zip(self.labels) {
            let own = scores[label as usize];
            log_likelihood +=
                own - to_probabilities(scores.as_slice_mut().expect("standard layout"))();
        }
        Ok((all, log_likelihood))
    }

    /// McFadden's (1974) conditional logit, in which the score of a centre falls by half of each
    /// axis's scale times its squared difference.
    fn expand_scales(&self, scales: &[f64]) -> Result<Expansion> {
        let (probabilities, log_likelihood) = self.probabilities(&self.nearest_centre(scales))?;
        let (width, mut gradient, mut spreads) =
            (scales.len(), vec![0.0; scales.len()], Vec::new());
        let mut mean = vec![0.0; width];
        for (row, (point, shares)) in
            self.points.outer_iter().zip(probabilities.outer_iter()).enumerate()
        {
            let own = self.labels[row] as usize;
            if shares[own] > 1.0 - NEGLIGIBLE {
                continue;
            }
            let score = |cluster: usize, axis: usize| {
                -0.5 * (point[axis] - self.centres[[cluster, axis]]).powi(2)
            };
            let likely = || (0..shares.len()).filter(|&cluster| shares[cluster] > NEGLIGIBLE);
            for axis in 0..width {
                // Measured from the row's own cluster, so that the clusters left out count as that.
                mean[axis] =
                    likely().map(|it| shares[it] * (score(it, axis) - score(own, axis))).sum();
                gradient[axis] -= mean[axis];
            }
            for cluster in likely() {
                let spread = |axis| score(cluster, axis) - score(own, axis) - mean[axis];
                spreads.extend((0..width).map(|axis| shares[cluster].sqrt() * spread(axis)));
            }
        }
        let spreads =
            ArrayView2::from_shape((spreads.len() / width, width), &spreads).expect("whole rows");
        let products = spreads.t().dot(&spreads);
        let information = faer::Mat::from_fn(width, width, |a, b| products[[a, b]]);
        Ok(Expansion { log_likelihood, gradient, information })
    }

    fn expand_softmax(&self, coefficients: &[f64]) -> Result<Expansion> {
        let (probabilities, log_likelihood) = self.probabilities(&self.softmax(coefficients))?;
        let (n_labels, size) = (self.sizes.len(), self.points.ncols() + 1);
        let mut residuals = -&probabilities;
        (0..).zip(self.labels).for_each(|(row, &label)| residuals[[row, label as usize]] += 1.0);
        let mut expansion = Expansion { log_likelihood, ..Expansion::zero(coefficients.len()) };
        for (cluster, slopes) in residuals.t().dot(&self.points).outer_iter().enumerate() {
            let own = &mut expansion.gradient[cluster * size..][..size];
            own.iter_mut().zip(slopes).for_each(|(gradient, slope)| *gradient = *slope);
            own[size - 1] = residuals.column(cluster).sum();
        }
        // Each pair of clusters adds p·q·(x·xᵀ) to their own blocks, and takes it from the one between.
        for (a, b) in (0..n_labels).flat_map(|b| (0..b).map(move |a| (a, b))) {
            self.monitor.check()?;
            let mut torn = Vec::new();
            for (point, shares) in self.points.outer_iter().zip(probabilities.outer_iter()) {
                if shares[a] * shares[b] > NEGLIGIBLE {
                    let root = (shares[a] * shares[b]).sqrt();
                    torn.extend(point.iter().chain(&[1.0]).map(|value| root * value));
                }
            }
            let torn =
                ArrayView2::from_shape((torn.len() / size, size), &torn).expect("whole rows");
            for ((i, j), product) in torn.t().dot(&torn).indexed_iter() {
                expansion.information[(a * size + i, a * size + j)] += product;
                expansion.information[(b * size + i, b * size + j)] += product;
                expansion.information[(a * size + i, b * size + j)] -= product;
            }
        }
        Ok(expansion)
    }
}
