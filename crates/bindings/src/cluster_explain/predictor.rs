//! The models that run natively: distance-based ones, also behind encoders, and the stand-in.

use std::sync::Arc;

use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tabsight_base::parse_choice;
use tabsight_cluster_explain::{
    self as explain, Encoder, Fidelity, Groups, Precision, Predictor, Quadratic, Scaling, StandIn,
    StandInOptions,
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
    mixture: Option<MixtureArg<'py>>,
    scalers: Vec<ScalerArg>,
}

#[derive(FromPyObject)]
struct MixtureArg<'py> {
    weights: PyReadonlyArray1<'py, f64>,
    precision: PrecisionArg<'py>,
}

#[derive(FromPyObject)]
enum PrecisionArg<'py> {
    Diagonal(PyReadonlyArray2<'py, f64>),
    Cholesky(PyReadonlyArray3<'py, f64>),
}

impl QuadraticArg<'_> {
    fn get(&self, soft: bool) -> PyResult<Quadratic> {
        let centres = self.centres.as_array();
        let model = match (&self.mixture, self.fuzziness) {
            (Some(MixtureArg { weights, precision }), _) => {
                let precision = match precision {
                    PrecisionArg::Diagonal(roots) => Precision::Diagonal(roots.as_array()),
                    PrecisionArg::Cholesky(factors) => Precision::Cholesky(factors.as_array()),
                };
                Quadratic::gaussian_mixture(weights.as_array(), centres, precision)
            }
            (None, Some(fuzziness)) => Quadratic::fuzzy_c_means(centres, fuzziness),
            (None, None) => Quadratic::k_means(centres),
        };
        let model = model.map(|model| if soft { model } else { model.hard() });
        model.or_raise()?.behind(compose(&self.scalers, centres.ncols())?).or_raise()
    }
}

/// A model and its copy of a table.
#[pyclass(frozen, module = "tabsight._core")]
pub struct ClusterEngine {
    pub predictor: Predictor<'static>,
    /// Whether text is taken exactly as it is spelled, as a user's own encoders take it.
    pub is_verbatim: bool,
}

impl From<Predictor<'static>> for ClusterEngine {
    fn from(predictor: Predictor<'static>) -> Self {
        Self { predictor, is_verbatim: false }
    }
}

/// Python's `Probes`.
#[derive(FromPyObject)]
struct ProbesArg<'py> {
    rows: Vec<Vec<usize>>,
    outputs: PyReadonlyArray2<'py, f64>,
    rounding: f64,
}

/// The engine behind an encoder, or else the columns that need more probes.
#[derive(IntoPyObject)]
struct EncodedOut {
    engine: Option<ClusterEngine>,
    unfinished: Vec<usize>,
}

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
        let (model, table) = (model.get(soft)?, table.view()?);
        let bind =
            |monitor: &_| Predictor::from_quadratic(model, &table.build(monitor)?, noise, monitor);
        runtime.run(bind).map(Self::from)
    }

    /// Without a `model`, the outputs of the probes are the clusters' costs.
    #[staticmethod]
    fn encoded(
        model: Option<QuadraticArg<'_>>,
        probes: ProbesArg<'_>,
        table: TableArg<'_>,
        soft: bool,
        noise: Option<u32>,
        runtime: Runtime<'_>,
    ) -> PyResult<EncodedOut> {
        let (model, table) = (model.map(|it| it.get(soft)).transpose()?, table.view()?);
        let (rows, outputs, rounding) = (&probes.rows, probes.outputs.as_array(), probes.rounding);
        runtime.run(|monitor| {
            let table = table.build(monitor)?.verbatim();
            let probed = Encoder::from_probes(&table, rows, outputs, rounding)?;
            let predictor = match model {
                _ if !probed.unfinished.is_empty() => None,
                Some(model) => {
                    Some(Predictor::from_encoded(&model, &probed.encoder, &table, noise, monitor)?)
                }
                None => Some(Predictor::from_costs(probed.encoder, &table, noise, monitor)?),
            };
            let engine = predictor.map(|predictor| Self { predictor, is_verbatim: true });
            Ok(EncodedOut { engine, unfinished: probed.unfinished })
        })
    }

    fn labels<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_slice(py, self.predictor.assignment().labels())
    }

    fn memberships<'py>(
        &self,
        py: Python<'py>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(runtime.run(|monitor| self.predictor.memberships(monitor))?.into_pyarray(py))
    }
}

/// Python's `StandInOptions`.
#[derive(FromPyObject)]
struct StandInArg<'py> {
    metric: String,
    scalers: Vec<ScalerArg>,
    groups: Option<PyReadonlyArray1<'py, u32>>,
    wild_values: String,
    seed: u64,
}

impl StandInArg<'_> {
    fn get(&self) -> PyResult<StandInOptions> {
        let (width, is_auto) =
            (self.scalers.first().map(|it| it.centre.len()), self.metric == "auto");
        Ok(StandInOptions {
            distance: parse_choice("metric", if is_auto { "gower" } else { &self.metric })
                .or_raise()?,
            nearest_only: !is_auto,
            scalings: width.map(|width| compose(&self.scalers, width)).transpose()?,
            groups: self.groups.as_ref().map(|codes| Groups::new(codes.as_array().to_vec())),
            wild_values: parse_choice("wild_values", &self.wild_values).or_raise()?,
            seed: self.seed,
        })
    }
}

#[derive(IntoPyObject)]
struct SampleOut {
    rows: Vec<usize>,
    notes: Vec<PyNote>,
}

/// A model that stands in for a clustering.
#[pyclass(frozen, name = "StandIn", module = "tabsight._core")]
struct PyStandIn(Arc<StandIn>);

#[pymethods]
impl PyStandIn {
    #[staticmethod]
    fn fit(
        table: TableArg<'_>,
        given: AssignmentArg<'_>,
        options: StandInArg<'_>,
        runtime: Runtime<'_>,
    ) -> PyResult<Self> {
        let (table, given, options) = (table.view()?, given.get()?, options.get()?);
        let fitted =
            runtime.run(|monitor| StandIn::fit(&table.build(monitor)?, &given, &options, monitor));
        Ok(Self(Arc::new(fitted?)))
    }

    /// The rows to search and the notes, for a search that Python runs.
    #[staticmethod]
    fn sample(given: AssignmentArg<'_>, seed: u64) -> PyResult<SampleOut> {
        let (rows, notes) = StandIn::sample(&given.get()?, seed).or_raise()?;
        Ok(SampleOut { rows, notes: notes_out(&notes) })
    }

    /// The share of the `given` labels that are `assigned`; refused if it is too low.
    #[staticmethod]
    fn checked_fidelity(
        given: AssignmentArg<'_>,
        assigned: PyReadonlyArray1<'_, u32>,
    ) -> PyResult<f64> {
        let fidelity = Fidelity::of(&given.get()?, assigned.as_slice()?).or_raise()?;
        fidelity.check().map(|()| fidelity.share()).or_raise()
    }

    fn kind(&self) -> &'static str {
        self.0.kind().into()
    }

    fn fidelity(&self) -> f64 {
        self.0.fidelity().share()
    }

    fn labels<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_slice(py, self.0.assignment().labels())
    }

    fn notes(&self) -> Vec<PyNote> {
        notes_out(self.0.notes())
    }

    fn engine(&self, runtime: Runtime<'_>) -> PyResult<ClusterEngine> {
        runtime.run(|monitor| Predictor::from_stand_in(self.0.clone(), monitor)).map(Into::into)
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

#[pyfunction]
fn probe_rows(
    table: TableArg<'_>,
    sizes: Vec<usize>,
    runtime: Runtime<'_>,
) -> PyResult<Vec<Vec<usize>>> {
    let table = table.view()?;
    runtime.run(|monitor| explain::probe_rows(&table.build(monitor)?.verbatim(), &sizes, monitor))
}

#[pyfunction]
fn check_fitted_to(
    centres: PyReadonlyArray2<'_, f64>,
    spread: Option<f64>,
    points: PyReadonlyArray2<'_, f64>,
    names: Option<Vec<String>>,
) -> PyResult<()> {
    explain::check_fitted_to(centres.as_array(), spread, points.as_array(), names.as_deref())
        .or_raise()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ClusterEngine>()?;
    module.add_class::<PyStandIn>()?;
    module.add_function(wrap_pyfunction!(probe_rows, module)?)?;
    module.add_function(wrap_pyfunction!(check_fitted_to, module)?)?;
    module.add_function(wrap_pyfunction!(largest_memberships, module)?)
}
