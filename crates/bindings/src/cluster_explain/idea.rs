//! IDEA, natively or driven from Python, and its grids.

use std::collections::BTreeMap;

use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use tabsight_base::parse_choice;
use tabsight_cluster_explain::{
    self as explain, Grid, Idea, IdeaOptions, IdeaTally, LocalCurves, LocalRows,
};

use super::predictor::ClusterEngine;
use super::{AnswerArg, AssignmentArg, finished};
use crate::error::OrRaise;
use crate::run::Runtime;
use crate::table::TableArg;

/// Python's `IdeaOptions`.
#[derive(FromPyObject)]
struct OptionsArg {
    by_cluster: bool,
    drop_noise: bool,
    rows: Option<Vec<usize>>,
    sample_size: usize,
    seed: u64,
}

impl OptionsArg {
    fn get(self) -> IdeaOptions {
        let sample = LocalRows::Sample { size: self.sample_size, seed: self.seed };
        let local = self.rows.map_or(sample, LocalRows::Rows);
        IdeaOptions { by_cluster: self.by_cluster, drop_noise: self.drop_noise, local }
    }
}

#[derive(IntoPyObject)]
struct IdeaOut<'py> {
    clusters: Vec<u32>,
    shares: Bound<'py, PyArray2<f64>>,
    by_cluster: BTreeMap<u32, Bound<'py, PyArray2<f64>>>,
    local_rows: Vec<usize>,
    local: Bound<'py, PyAny>,
}

fn convert(py: Python<'_>, idea: Idea) -> IdeaOut<'_> {
    let local = match idea.local {
        LocalCurves::Labels(labels) => labels.into_pyarray(py).into_any(),
        LocalCurves::Memberships(memberships) => memberships.into_pyarray(py).into_any(),
    };
    let within =
        idea.by_cluster.into_iter().map(|(label, shares)| (label, shares.into_pyarray(py)));
    let (clusters, shares) = (idea.clusters, idea.shares.into_pyarray(py));
    IdeaOut { clusters, shares, by_cluster: within.collect(), local_rows: idea.local_rows, local }
}

#[derive(IntoPyObject)]
struct GridOut {
    numbers: Vec<f64>,
    rows: Option<Vec<usize>>,
}

/// The grid of a table's only column: its numbers, and the rows that hold them if any do.
#[pyfunction]
fn idea_grid(
    table: TableArg<'_>,
    spacing: &str,
    size: usize,
    runtime: Runtime<'_>,
) -> PyResult<GridOut> {
    let (table, spacing) = (table.view()?, parse_choice("grid", spacing).or_raise()?);
    runtime.run(|monitor| {
        let table = table.build(monitor)?;
        table.check_not_empty()?;
        let grid = Grid::new(&table, table.name(0), spacing, size)?;
        Ok(GridOut { numbers: grid.values.to_vec(), rows: grid.rows })
    })
}

/// `axes` are tables of one column each.
#[pyfunction]
fn idea<'py>(
    engine: &Bound<'py, ClusterEngine>,
    axes: Vec<TableArg<'_>>,
    options: OptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<IdeaOut<'py>> {
    let (ClusterEngine { predictor, is_verbatim }, options) = (engine.get(), options.get());
    let axes: Vec<_> = axes.iter().map(TableArg::view).collect::<PyResult<_>>()?;
    let result = runtime.run(|monitor| {
        let mut columns = Vec::new();
        for axis in axes {
            let axis = axis.build(monitor)?;
            columns.extend_from_slice(if *is_verbatim { axis.verbatim() } else { axis }.columns());
        }
        explain::idea(predictor, &columns, &options, monitor)
    });
    Ok(convert(engine.py(), result?))
}

/// The sums of a loop that Python runs.
#[pyclass(name = "IdeaTally", module = "tabsight._core")]
struct PyIdeaTally(Option<IdeaTally>);

#[pymethods]
impl PyIdeaTally {
    #[staticmethod]
    fn start(
        before: AssignmentArg<'_>,
        soft: bool,
        n_points: usize,
        options: OptionsArg,
    ) -> PyResult<Self> {
        Ok(Self(Some(IdeaTally::new(before.get()?, soft, n_points, &options.get()).or_raise()?)))
    }

    fn record(&mut self, point: usize, start: usize, answer: AnswerArg<'_>) -> PyResult<()> {
        self.0.as_mut().ok_or_else(finished)?.record(point, start, answer.get()?).or_raise()
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<IdeaOut<'py>> {
        let tally = self.0.take().ok_or_else(finished)?;
        Ok(convert(py, py.detach(|| tally.finish())))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_GRID_SIZE", explain::MAX_GRID_SIZE)?;
    module.add_class::<PyIdeaTally>()?;
    module.add_function(wrap_pyfunction!(idea_grid, module)?)?;
    module.add_function(wrap_pyfunction!(idea, module)?)
}
