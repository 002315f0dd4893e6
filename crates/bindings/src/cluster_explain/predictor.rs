//! The models that run natively: distance-based ones and the stand-in.

use std::sync::Arc;

use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tabsight_base::parse_choice;
use tabsight_cluster_explain::{
    Fidelity, Precision, Predictor, Quadratic, Scaling, StandIn, StandInOptions,
};

use super::{AnswerArg, AssignmentArg};
use crate::error::OrRaise;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;
use crate::table::TableArg;

/// Python's `Scaler`: (x − centre)·factor + shift for each column, then an optional clip.
#[derive(FromPyObject)]
struct ScalerArg {
    centre: Vec<f64>,
    factor: Vec<f64>,
    shift: Vec<f64>,
    clip: Option<(f64, f64)>,
}

fn compose(scalers: &[ScalerArg], n_columns: usize) -> PyResult<Vec<Scaling>> {
    let mut scalings = vec![Scaling::default(); n_columns];
    for ScalerArg { centre, factor, shift, clip } in scalers {
        if [centre, factor, shift].iter().any(|values| values.len() != n_columns) {
            let message = format!("the scaler has {} columns, not {n_columns}", centre.len());
            return Err(PyValueError::new_err(message));
        }
        for (column, scaling) in scalings.iter_mut().enumerate() {
            let scaled = scaling.then_linear(centre[column], factor[column], shift[column]);
            *scaling = clip.map_or(scaled, |(low, high)| scaled.then_clip(low, high));
        }
    }
    Ok(scalings)
}

/// Python's `Quadratic`.
#[derive(FromPyObject)]
struct QuadraticArg<'py> {
    centres: PyReadonlyArray2<'py, f64>,
    fuzziness: Option<f64>,
    mixture: Option<(PyReadonlyArray1<'py, f64>, PrecisionArg<'py>)>,
    scalers: Vec<ScalerArg>,
}

#[derive(FromPyObject)]
enum PrecisionArg<'py> {
    Diagonal(PyReadonlyArray2<'py, f64>),
    Cholesky(PyReadonlyArray3<'py, f64>),
}

impl QuadraticArg<'_> {
    fn get(&self) -> PyResult<Quadratic> {
        let centres = self.centres.as_array();
        let model = match (&self.mixture, self.fuzziness) {
            (Some((weights, precision)), _) => {
                let precision = match precision {
                    PrecisionArg::Diagonal(roots) => Precision::Diagonal(roots.as_array()),
                    PrecisionArg::Cholesky(factors) => Precision::Cholesky(factors.as_array()),
                };
                Quadratic::gaussian_mixture(weights.as_array(), centres, precision)
            }
            (None, Some(fuzziness)) => Quadratic::fuzzy_c_means(centres, fuzziness),
            (None, None) => Quadratic::k_means(centres),
        };
        model.or_raise()?.behind(compose(&self.scalers, centres.ncols())?).or_raise()
    }
}

/// A model and its copy of a table.
#[pyclass(frozen, module = "tabsight._core")]
pub struct ClusterEngine(pub Predictor<'static>);

#[pymethods]
impl ClusterEngine {
    #[staticmethod]
    fn quadratic(
        model: QuadraticArg<'_>,
        table: TableArg<'_>,
        soft: bool,
        noise: Option<u32>,
        runtime: Runtime<'_>,
    ) -> PyResult<Self> {
        let (model, table) = (model.get()?, table.view()?);
        let model = if soft { model } else { model.hard() };
        let bind =
            |monitor: &_| Predictor::from_quadratic(model, &table.build(monitor)?, noise, monitor);
        runtime.run(bind).map(Self)
    }

    fn labels<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_slice(py, self.0.assignment().labels())
    }

    fn memberships<'py>(
        &self,
        py: Python<'py>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(runtime.run(|monitor| self.0.memberships(monitor))?.into_pyarray(py))
    }
}

/// The nearest-neighbour stand-in.
#[pyclass(frozen, name = "StandIn", module = "tabsight._core")]
struct PyStandIn(Arc<StandIn>);

#[pymethods]
impl PyStandIn {
    #[staticmethod]
    fn fit(
        table: TableArg<'_>,
        given: AssignmentArg<'_>,
        distance: &str,
        scalers: Vec<ScalerArg>,
        seed: u64,
        runtime: Runtime<'_>,
    ) -> PyResult<Self> {
        let width = scalers.first().map(|scaler| scaler.centre.len());
        let options = StandInOptions {
            distance: parse_choice("metric", distance).or_raise()?,
            scalings: width.map(|width| compose(&scalers, width)).transpose()?,
            seed,
        };
        let (table, given) = (table.view()?, given.get()?);
        let fitted =
            runtime.run(|monitor| StandIn::fit(&table.build(monitor)?, &given, &options, monitor));
        Ok(Self(Arc::new(fitted?)))
    }

    /// The rows to search and the notes, for a search that Python runs.
    #[staticmethod]
    fn sample(given: AssignmentArg<'_>, seed: u64) -> PyResult<(Vec<usize>, Vec<PyNote>)> {
        let (rows, notes) = StandIn::sample(&given.get()?, seed).or_raise()?;
        Ok((rows, notes_out(&notes)))
    }

    #[staticmethod]
    fn check_fidelity(
        given: AssignmentArg<'_>,
        assigned: PyReadonlyArray1<'_, u32>,
    ) -> PyResult<()> {
        Fidelity::of(&given.get()?, assigned.as_slice()?).and_then(|found| found.check()).or_raise()
    }

    fn labels<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_slice(py, self.0.assignment().labels())
    }

    fn notes(&self) -> Vec<PyNote> {
        notes_out(self.0.notes())
    }

    fn engine(&self, runtime: Runtime<'_>) -> PyResult<ClusterEngine> {
        runtime.run(|monitor| Predictor::from_stand_in(self.0.clone(), monitor)).map(ClusterEngine)
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        table: TableArg<'_>,
        origins: Option<PyReadonlyArray1<'_, u32>>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let (table, origins) = (table.view()?, origins.map(|rows| rows.as_array().to_vec()));
        let predict =
            |monitor: &_| self.0.predict(&table.build(monitor)?, origins.as_deref(), monitor);
        Ok(runtime.run(predict)?.into_pyarray(py))
    }
}

/// Checks memberships, and returns the cluster with the largest in each row.
#[pyfunction]
fn largest_memberships<'py>(
    py: Python<'py>,
    answer: AnswerArg<'_>,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let answer = answer.get()?;
    answer.check().or_raise()?;
    Ok(PyArray1::from_slice(py, &answer.labels()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ClusterEngine>()?;
    module.add_class::<PyStandIn>()?;
    module.add_function(wrap_pyfunction!(largest_memberships, module)?)
}
