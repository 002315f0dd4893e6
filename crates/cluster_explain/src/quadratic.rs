//! Models that assign by a squared distance: k-means, fuzzy c-means and Gaussian mixtures.

use ndarray::{Array2, Array3, ArrayView1, ArrayView2, ArrayView3};
use tabsight_base::{Error, Result};

use crate::Scaling;

/// The shape of a Gaussian mixture's components, as roots of their inverse covariances.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Precision<'a> {
    /// Clusters × columns: 1 / the standard deviation. Covers spherical components too.
    Diagonal(ArrayView2<'a, f64>),
    /// Clusters × columns × columns: the upper triangular U with U·Uᵀ the inverse covariance.
    /// Covers tied components too.
    Cholesky(ArrayView3<'a, f64>),
}

/// A model that sends a row x to the cluster c with the least ‖(x − centre꜀)·U꜀‖² + offset꜀, the
/// first on ties.
#[derive(Clone, Debug)]
pub struct Quadratic {
    pub(crate) centres: Array2<f64>,
    /// The diagonal of each U·Uᵀ.
    pub(crate) curvatures: Array2<f64>,
    /// Each U and its transpose, unless they are diagonal.
    pub(crate) factors: Option<(Array3<f64>, Array3<f64>)>,
    pub(crate) offsets: Vec<f64>,
    pub(crate) softness: Softness,
    pub(crate) scalings: Vec<Scaling>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Softness {
    Hard,
    /// Memberships go as the squared distance to the power −exponent.
    Fuzzy {
        exponent: f64,
    },
    Gaussian,
}

impl Quadratic {
    /// K-means: the nearest of `centres` (clusters × columns).
    pub fn k_means(centres: ArrayView2<'_, f64>) -> Result<Self> {
        if centres.is_empty() || !centres.iter().all(|value| value.is_finite()) {
            return Err(Error::data("the centres must be finite numbers, and at least one"));
        }
        Ok(Self {
            centres: centres.as_standard_layout().into_owned(),
            curvatures: Array2::ones(centres.raw_dim()),
            factors: None,
            offsets: vec![0.0; centres.nrows()],
            softness: Softness::Hard,
            scalings: vec![Scaling::default(); centres.ncols()],
        })
    }

    /// Fuzzy c-means: memberships in proportion to distance^(−2 / (`fuzziness` − 1)).
    pub fn fuzzy_c_means(centres: ArrayView2<'_, f64>, fuzziness: f64) -> Result<Self> {
        if !(fuzziness > 1.0 && fuzziness.is_finite()) {
            return Err(Error::option("fuzziness", fuzziness, "a number above 1, usually 2"));
        }
        let softness = Softness::Fuzzy { exponent: 1.0 / (fuzziness - 1.0) };
        Ok(Self { softness, ..Self::k_means(centres)? })
    }

    /// A Gaussian mixture: memberships are the components' posterior probabilities.
    pub fn gaussian_mixture(
        weights: ArrayView1<'_, f64>,
        means: ArrayView2<'_, f64>,
        precision: Precision<'_>,
    ) -> Result<Self> {
        let mut model = Self { softness: Softness::Gaussian, ..Self::k_means(means)? };
        let (n_clusters, n_columns) = means.dim();
        let diagonals = match precision {
            Precision::Diagonal(roots) if roots.dim() == means.dim() => {
                model.curvatures.assign(&roots.pow2());
                roots.to_owned()
            }
            Precision::Cholesky(factors)
                if factors.dim() == (n_clusters, n_columns, n_columns)
                    && factors.indexed_iter().all(|((_, i, j), &value)| i <= j || value == 0.0) =>
            {
                model.curvatures.assign(&factors.pow2().sum_axis(ndarray::Axis(2)));
                let both = [factors, factors.permuted_axes([0, 2, 1])];
                model.factors = Some(both.map(|f| f.as_standard_layout().into_owned()).into());
                Array2::from_shape_fn(means.dim(), |(c, j)| factors[[c, j, j]])
            }
            _ => {
                return Err(Error::data(
                    "the precisions must match the means in shape, and factors be upper triangular",
                ));
            }
        };
        let is_positive = |value: &f64| *value > 0.0 && value.is_finite();
        if weights.len() != n_clusters
            || !weights.iter().chain(&diagonals).chain(&model.curvatures).all(is_positive)
        {
            return Err(Error::data("each component needs a positive weight and precision"));
        }
        let log_roots = diagonals.ln().sum_axis(ndarray::Axis(1));
        model.offsets = (-2.0 * (log_roots + weights.ln())).to_vec();
        Ok(model)
    }

    /// The same model, giving labels instead of memberships.
    pub fn hard(self) -> Self {
        Self { softness: Softness::Hard, ..self }
    }

    /// The same model behind a scaler: it was fitted to columns that went through `scalings`.
    pub fn behind(self, scalings: Vec<Scaling>) -> Result<Self> {
        self.check_width(scalings.len())?;
        Ok(Self { scalings, ..self })
    }

    /// The number of clusters.
    pub fn n_clusters(&self) -> usize {
        self.centres.nrows()
    }

    /// Whether the model gives memberships.
    pub fn is_soft(&self) -> bool {
        self.softness != Softness::Hard
    }

    pub(crate) fn check_width(&self, n_columns: usize) -> Result<()> {
        match self.centres.ncols() {
            expected if expected == n_columns => Ok(()),
            expected => Err(Error::data(format!(
                "the centres have {expected} columns, but the table has {n_columns}"
            ))),
        }
    }
}
