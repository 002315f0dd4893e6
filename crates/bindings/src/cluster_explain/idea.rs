//! IDEA, natively or driven from Python, and its grids.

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

/// `by_cluster`, `drop_noise`, and the rows whose curves are kept.
#[derive(FromPyObject)]
struct OptionsArg(bool, bool, RowsArg);

#[derive(FromPyObject)]
enum RowsArg {
    /// A size and a seed, as a tuple.
    Sample(usize, u64),
    Rows(Vec<usize>),
}

impl OptionsArg {
    fn get(self) -> IdeaOptions {
        let local = match self.2 {
            RowsArg::Sample(size, seed) => LocalRows::Sample { size, seed },
            RowsArg::Rows(rows) => LocalRows::Rows(rows),
        };
        IdeaOptions { by_cluster: self.0, drop_noise: self.1, local }
    }
}

type Shares<'py> = Bound<'py, PyArray2<f64>>;
/// The fields of [`Idea`], in order.
type IdeaOut<'py> = (Vec<u32>, Shares<'py>, Vec<(u32, Shares<'py>)>, Vec<usize>, Bound<'py, PyAny>);

fn convert(py: Python<'_>, idea: Idea) -> IdeaOut<'_> {
    let local = match idea.local {
        LocalCurves::Labels(labels) => labels.into_pyarray(py).into_any(),
        LocalCurves::Memberships(memberships) => memberships.into_pyarray(py).into_any(),
    };
    let within =
        idea.by_cluster.into_iter().map(|(label, shares)| (label, shares.into_pyarray(py)));
    (idea.clusters, idea.shares.into_pyarray(py), within.collect(), idea.local_rows, local)
}

/// The grid of a table's only column: its numbers, and the rows that hold them if any do.
#[pyfunction]
fn idea_grid(
    table: TableArg<'_>,
    spacing: &str,
    size: usize,
    runtime: Runtime<'_>,
) -> PyResult<(Vec<f64>, Option<Vec<usize>>)> {
    let (table, spacing) = (table.view()?, parse_choice("grid", spacing).or_raise()?);
    runtime.run(|monitor| {
        let table = table.build(monitor)?;
        table.check_not_empty()?;
        let grid = Grid::new(&table, table.name(0), spacing, size)?;
        Ok((grid.values.to_vec(), grid.rows))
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
    let (predictor, options) = (&engine.get().0, options.get());
    let axes: Vec<_> = axes.iter().map(TableArg::view).collect::<PyResult<_>>()?;
    let result = runtime.run(|monitor| {
        let mut columns = Vec::new();
        for axis in axes {
            columns.extend_from_slice(axis.build(monitor)?.columns());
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
