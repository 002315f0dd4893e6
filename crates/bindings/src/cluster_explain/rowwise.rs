//! Questions about single rows, asked of a native model or of one that Python calls.

use numpy::{IntoPyArray, PyArray1, PyArray2, ToPyArray};
use pyo3::prelude::*;
use tabsight_cluster_explain::{
    Assigned, Choices, CounterfactualOptions, Error, Inspector, Mixed, Monitor, Prediction, Result,
};

use super::predictor::ClusterEngine;
use super::smart::OptionsArg;
use super::{AnswerArg, AssignmentArg};
use crate::error::OrRaise;
use crate::run::Runtime;
use crate::table::TableArg;

#[derive(FromPyObject)]
enum ModelArg<'py> {
    Native(Bound<'py, ClusterEngine>),
    /// Python's `CalledModel`.
    Called {
        before: AssignmentArg<'py>,
        names: Vec<String>,
        assign: Bound<'py, PyAny>,
    },
}

impl ModelArg<'_> {
    fn ask<T: Send>(
        &self,
        runtime: &Runtime<'_>,
        question: impl FnOnce(&mut Inspector<'_>) -> Result<T> + Send,
    ) -> PyResult<T> {
        match self {
            Self::Native(engine) => {
                let predictor = &engine.get().predictor;
                runtime.run(|monitor| question(&mut predictor.inspector(monitor)?))
            }
            // A user's model stays on the calling thread, where Ctrl-C stops it too.
            Self::Called { before, names, assign } => {
                let assign = |mixed: Mixed<'_>| {
                    call(assign, mixed).map_err(|error| Error::External(Box::new(error)))
                };
                let (before, monitor) = (before.get()?, Monitor::default());
                question(&mut Inspector::new(&before, names, assign, &monitor)).or_raise()
            }
        }
    }
}

fn call(assign: &Bound<'_, PyAny>, mixed: Mixed<'_>) -> PyResult<Prediction> {
    let py = assign.py();
    let origins = mixed.origins.map(|rows| PyArray1::from_slice(py, rows));
    let answer: AnswerArg<'_> = assign.call1((mixed.sources.to_pyarray(py), origins))?.extract()?;
    Ok(match answer.get()? {
        Assigned::Labels(labels) => Prediction::Labels(labels.to_vec()),
        Assigned::Memberships(memberships) => Prediction::Memberships(memberships.to_owned()),
    })
}

#[derive(IntoPyObject)]
struct ExplanationsOut<'py> {
    clusters: Vec<u32>,
    runners_up: Vec<u32>,
    margins: Vec<f64>,
    /// Rows × columns.
    contributions: Bound<'py, PyArray2<f64>>,
}

#[pyfunction]
fn explain_rows<'py>(
    py: Python<'py>,
    model: ModelArg<'_>,
    rows: Vec<usize>,
    seed: u64,
    runtime: Runtime<'_>,
) -> PyResult<ExplanationsOut<'py>> {
    let found = model.ask(&runtime, |inspector| inspector.explain(&rows, seed))?;
    let shape = (found.len(), found.first().map_or(0, |it| it.contributions.len()));
    let contributions =
        ndarray::Array2::from_shape_fn(shape, |(row, at)| found[row].contributions[at]);
    Ok(ExplanationsOut {
        clusters: found.iter().map(|it| it.cluster).collect(),
        runners_up: found.iter().map(|it| it.runner_up).collect(),
        margins: found.iter().map(|it| it.margin).collect(),
        contributions: contributions.into_pyarray(py),
    })
}

/// The values that a counterfactual may give each column of a table.
#[pyclass(frozen, name = "Choices", module = "tabsight._core")]
struct PyChoices(Choices);

#[pymethods]
impl PyChoices {
    #[staticmethod]
    fn of(table: TableArg<'_>, runtime: Runtime<'_>) -> PyResult<Self> {
        let table = table.view()?;
        runtime.run(|monitor| Choices::new(&table.build(monitor)?, monitor)).map(Self)
    }
}

#[derive(IntoPyObject)]
struct ChangeOut {
    column: usize,
    source: usize,
    distance: f64,
}

#[derive(IntoPyObject)]
struct CounterfactualOut {
    cluster: u32,
    to: u32,
    changes: Vec<ChangeOut>,
    is_fewest: bool,
}

#[pyfunction]
fn counterfactual(
    model: ModelArg<'_>,
    choices: &PyChoices,
    row: usize,
    to: Option<u32>,
    columns: Vec<usize>,
    seed: u64,
    runtime: Runtime<'_>,
) -> PyResult<CounterfactualOut> {
    let options = CounterfactualOptions { to, columns: Some(columns), seed };
    let found =
        model.ask(&runtime, |inspector| inspector.counterfactual(&choices.0, row, &options))?;
    let changes = found.changes.iter().map(|it| ChangeOut {
        column: it.column,
        source: it.source,
        distance: it.distance,
    });
    Ok(CounterfactualOut {
        cluster: found.cluster,
        to: found.to,
        changes: changes.collect(),
        is_fewest: found.is_fewest,
    })
}

#[derive(IntoPyObject)]
struct CoverOut {
    columns: Vec<usize>,
    together: f64,
    alone: f64,
}

#[pyfunction]
fn covering_columns(
    model: ModelArg<'_>,
    groups: Vec<Vec<usize>>,
    importances: Vec<f64>,
    options: OptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<Vec<CoverOut>> {
    let options = options.get()?;
    let found =
        model.ask(&runtime, |inspector| inspector.covers(&groups, &importances, &options))?;
    Ok(found
        .into_iter()
        .map(|it| CoverOut { columns: it.columns, together: it.together, alone: it.alone })
        .collect())
}

#[pyfunction]
fn related_column_sets(table: TableArg<'_>, runtime: Runtime<'_>) -> PyResult<Vec<Vec<usize>>> {
    let table = table.view()?;
    runtime.run(|monitor| {
        tabsight_cluster_explain::related_columns(&table.build(monitor)?, 0, monitor)
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyChoices>()?;
    module.add_function(wrap_pyfunction!(explain_rows, module)?)?;
    module.add_function(wrap_pyfunction!(counterfactual, module)?)?;
    module.add_function(wrap_pyfunction!(covering_columns, module)?)?;
    module.add_function(wrap_pyfunction!(related_column_sets, module)?)
}
