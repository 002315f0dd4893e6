//! Each cluster's cost of a row, as a sum over the columns or a sum of squares of such sums.

use ndarray::{Array2, Axis, s};
use tabsight_base::{Error, Result};

use super::{Encoder, MAX_ENCODER_CELLS, Term};
use crate::Quadratic;
use crate::quadratic::Softness;

/// A model that sends a row to the cluster with the least cost, the first on ties.
#[derive(Clone, Debug)]
pub(crate) struct Costs {
    pub encoder: Encoder,
    /// How many outputs are squared and added for each cluster; none if the outputs are the costs.
    pub squared: Option<usize>,
    /// Added to each cluster's cost.
    pub offsets: Vec<f64>,
    pub softness: Softness,
}

/// y ↦ (y − origin)·matrix + shift, from a model's own space to the outputs of its [`Costs`].
struct Whitening {
    origin: Vec<f64>,
    matrix: Array2<f64>,
    shift: Vec<f64>,
    squared: Option<usize>,
}

impl Costs {
    /// The outputs of `encoder` are the costs.
    pub fn additive(encoder: Encoder) -> Self {
        Self {
            offsets: vec![0.0; encoder.width()],
            encoder,
            squared: None,
            softness: Softness::Hard,
        }
    }

    /// Those of `model`, which was fitted to the outputs of `encoder`.
    pub fn behind(model: &Quadratic, encoder: &Encoder) -> Result<Self> {
        model.check_width(encoder.width())?;
        if model.scalings.iter().any(|scaling| *scaling != Default::default()) {
            return Err(Error::data("a model behind an encoder cannot be behind scalers too"));
        }
        let Whitening { origin, matrix, shift, squared } = Whitening::of(model)?;
        Ok(Self::with(model, encoder.then(&origin, &matrix, &shift)?, squared))
    }

    /// Those of `model`, whose cells are its scaled columns.
    pub fn of(model: &Quadratic) -> Result<Self> {
        let Whitening { origin, matrix, shift, squared } = Whitening::of(model)?;
        let intercept = (&ndarray::aview1(&shift) - ndarray::aview1(&origin).dot(&matrix)).to_vec();
        let directions = matrix.outer_iter().zip(&model.scalings);
        let terms = directions.map(|(row, &scaling)| Term::line(scaling, &row.to_vec())).collect();
        Ok(Self::with(model, Encoder::new(intercept, terms)?, squared))
    }

    fn with(model: &Quadratic, encoder: Encoder, squared: Option<usize>) -> Self {
        Self { encoder, squared, offsets: model.offsets.clone(), softness: model.softness }
    }

    pub fn n_clusters(&self) -> usize {
        self.offsets.len()
    }

    /// The outputs that belong to `cluster`.
    pub fn block<'o>(&self, outputs: &'o [f64], cluster: usize) -> &'o [f64] {
        let size = self.squared.unwrap_or(1);
        &outputs[cluster * size..][..size]
    }

    /// The cost of `cluster` for a row with these `outputs`.
    #[inline]
    pub fn cost(&self, outputs: &[f64], cluster: usize) -> f64 {
        let own = match self.squared {
            None => outputs[cluster],
            Some(_) => self.block(outputs, cluster).iter().map(|value| value * value).sum(),
        };
        own + self.offsets[cluster]
    }

    /// The cluster of a row with these `outputs`.
    #[inline]
    pub fn label(&self, outputs: &[f64]) -> u32 {
        least(0..self.n_clusters() as u32, |cluster| self.cost(outputs, cluster as usize))
            .unwrap_or(0)
    }
}

/// The first of the `candidates` with the least `cost`.
#[inline]
pub(crate) fn least<T: Copy>(
    candidates: impl IntoIterator<Item = T>,
    cost: impl Fn(T) -> f64,
) -> Option<T> {
    let (mut best, mut best_cost) = (None, f64::INFINITY);
    for candidate in candidates {
        let own = cost(candidate);
        if own < best_cost || best.is_none() {
            (best, best_cost) = (Some(candidate), own);
        }
    }
    best
}

impl Whitening {
    fn of(model: &Quadratic) -> Result<Self> {
        let (n_clusters, width) = model.centres.dim();
        let origin = model.centres.row(0);
        let centres = &model.centres - &origin;
        let is_plain = model.factors.is_none() && model.curvatures.iter().all(|&it| it == 1.0);
        if is_plain && !model.is_soft() {
            // Every squared distance has the term ‖y‖², and what remains is linear.
            let shift = centres.pow2().sum_axis(Axis(1)).to_vec();
            return Ok(Self {
                origin: origin.to_vec(),
                matrix: -2.0 * &centres.t(),
                shift,
                squared: None,
            });
        }
        let (cells, remedy) = (n_clusters * width * width, "use fewer columns");
        Error::check_limit("clusters × columns²", cells, MAX_ENCODER_CELLS, remedy)?;
        let (mut matrix, mut shift) = (Array2::zeros((width, n_clusters * width)), Vec::new());
        for (cluster, centre) in centres.outer_iter().enumerate() {
            let mut factor = matrix.slice_mut(s![.., cluster * width..(cluster + 1) * width]);
            match &model.factors {
                Some((factors, _)) => factor.assign(&factors.index_axis(Axis(0), cluster)),
                None => factor.diag_mut().assign(&model.curvatures.row(cluster).sqrt()),
            }
            shift.extend(-centre.dot(&factor));
        }
        Ok(Self { origin: origin.to_vec(), matrix, shift, squared: Some(width) })
    }
}
