//! Whether a model with centres can have been fitted to rows like the given ones.
//!
//! New rows may be a subset, or may have drifted. So only a gross misfit is refused, and a spread
//! that the fit's weights may have distorted never decides alone.

use ndarray::{ArrayView1, ArrayView2};
use tabsight_base::quantile::median;
use tabsight_base::{Error, Result, quantile, text};

const MIN_ROWS: usize = 20;
/// Rows are far from the centres at this many times the fit's own squared distance.
const FAR: f64 = 9.0;
/// Without that, one axis must lie this many times the centres' own extent away from them.
const FAR_EXTENTS: f64 = 5.0;
/// Most values of a scaled column lie within this of 0.
const STANDARDISED: f64 = 2.5;

/// One axis of the rows, beside the centres.
struct Axis {
    sorted: Vec<f64>,
    /// The median distance from a row to the nearest centre on this axis.
    offset: f64,
    /// A standard deviation that outliers leave alone.
    deviation: f64,
    is_beside_centres: bool,
}

/// Refuses `points` that lie much further from the `centres`, or much closer together, than the
/// rows that these were fitted to.
///
/// Both are in the model's own space, whose axes have `names` if they are the table's columns.
/// `spread` is the mean squared distance from a fitted row to its centre, if that is known.
///
/// ```
/// use tabsight_cluster_explain::{check_fitted_to, ndarray::{Array2, array}};
///
/// let centres = array![[-0.8], [0.8]];
/// let scaled = Array2::from_shape_fn((40, 1), |(row, _)| row as f64 / 12.0 - 1.6);
/// assert!(check_fitted_to(centres.view(), Some(0.36), scaled.view(), None).is_ok());
/// let raw = scaled * 15.0 + 45.0;
/// assert!(check_fitted_to(centres.view(), Some(0.36), raw.view(), None).is_err());
/// ```
///
/// # Errors
///
/// That refusal, with its likely cause.
pub fn check_fitted_to(
    centres: ArrayView2<'_, f64>,
    spread: Option<f64>,
    points: ArrayView2<'_, f64>,
    names: Option<&[String]>,
) -> Result<()> {
    let pairs = centres
        .outer_iter()
        .flat_map(|a| centres.outer_iter().take(100).map(move |b| squared(a, b)));
    let extent = pairs.fold(0.0, f64::max).sqrt();
    // Other faults have better messages elsewhere.
    let is_sound =
        points.ncols() == centres.ncols() && points.iter().chain(centres).all(|it| it.is_finite());
    if points.nrows() < MIN_ROWS || !is_sound || !extent.is_normal() {
        return Ok(());
    }
    // An axis that was constant in the fit moves no row, whatever it holds now.
    let varies = |&at: &usize| {
        centres.column(at).iter().any(|it| (it - centres[[0, at]]).abs() > 1e-9 * extent)
    };
    let varying: Vec<usize> = (0..centres.ncols()).filter(varies).collect();
    let [centres, points] =
        [centres.select(ndarray::Axis(1), &varying), points.select(ndarray::Axis(1), &varying)];
    let (centres, points) = (centres.view(), points.view());
    let axes: Vec<Axis> =
        points.columns().into_iter().zip(centres.columns()).map(Axis::new).collect();
    let nearest = |point| {
        centres.outer_iter().map(|centre| squared(point, centre)).fold(f64::INFINITY, f64::min)
    };
    let distance = median(points.outer_iter().map(nearest).collect());
    let is_far = match spread.filter(|&spread| spread > 0.0) {
        Some(spread) => {
            distance > FAR * spread
                && axes.iter().any(|it| it.is_beside_centres || it.deviation > extent)
        }
        None => axes.iter().any(|axis| axis.offset > FAR_EXTENTS * extent),
    };
    let is_outside = |centre: ArrayView1<'_, f64>| {
        centre
            .iter()
            .zip(&axes)
            .any(|(&it, axis)| it < axis.sorted[0] || it > axis.sorted[axis.sorted.len() - 1])
    };
    let variance = points.var_axis(ndarray::Axis(0), 0.0).sum();
    let expected = spread.unwrap_or((extent / (2.0 * FAR_EXTENTS)).powi(2));
    let is_shrunken = FAR * variance < expected && centres.outer_iter().all(is_outside);
    if !is_far && !is_shrunken {
        return Ok(());
    }

    let worst =
        (0..axes.len()).max_by(|&a, &b| axes[a].offset.total_cmp(&axes[b].offset)).unwrap_or(0);
    let span = |low: f64, high: f64| format!("{} to {}", rounded(low), rounded(high));
    let (own, fitted) =
        (&axes[worst].sorted, quantile::sorted_present(&centres.column(worst).to_vec()));
    let (own, fitted) = (
        span(quantile::linear(own, 0.05), quantile::linear(own, 0.95)),
        span(fitted[0], fitted[fitted.len() - 1]),
    );
    let looks_scaled = |values: ArrayView2<'_, f64>| {
        values.columns().into_iter().all(|axis| median(axis.mapv(f64::abs).to_vec()) < STANDARDISED)
    };
    let (what, cause) = match names.and_then(|names| names.get(varying[worst])) {
        None => (
            "after its earlier steps, one axis".to_owned(),
            "X was probably scaled already, or has other units or another order of columns",
        ),
        Some(name) => (
            format!("column {name:?}"),
            match (looks_scaled(centres), looks_scaled(points)) {
                (true, false) => {
                    "It was probably fitted to scaled columns: pass those, or a pipeline of the scaler and the model"
                }
                (false, true) => {
                    "X looks scaled, but the model was probably fitted to the raw columns: pass those"
                }
                _ => {
                    "Check that X is scaled as it was then, and has the same units and order of columns"
                }
            },
        ),
    };
    Err(Error::data(format!(
        "the model cannot have been fitted to columns like these: {what} runs mostly from {own}, \
         but its centres from {fitted}. {cause}"
    )))
}

impl Axis {
    fn new((values, centres): (ArrayView1<'_, f64>, ArrayView1<'_, f64>)) -> Self {
        let sorted = quantile::sorted_present(&values.to_vec());
        let [low, lower, upper, high] =
            [0.05, 0.25, 0.75, 0.95].map(|at| quantile::linear(&sorted, at));
        let offset =
            |&value: &f64| centres.fold(f64::INFINITY, |least, it| (it - value).abs().min(least));
        Self {
            offset: median(sorted.iter().map(offset).collect()),
            deviation: (upper - lower) / 1.349,
            is_beside_centres: centres.iter().all(|&it| it < low || it > high),
            sorted,
        }
    }
}

fn squared(a: ArrayView1<'_, f64>, b: ArrayView1<'_, f64>) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

fn rounded(value: f64) -> String {
    text::number(format!("{value:.2e}").parse().unwrap_or(value))
}
