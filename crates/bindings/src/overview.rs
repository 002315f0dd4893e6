//! What the input policy makes of a table, for the head of a report.

use pyo3::prelude::*;
use tabsight_base::{Dataset, Monitor, Result, Screened, Target};

use crate::dataset::DatasetArg;
use crate::level::PyLevel;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;

#[derive(IntoPyObject, Default)]
struct OverviewOut {
    task: &'static str,
    n_rows: usize,
    /// The rows to keep, if there are stray labels.
    without_strays: Option<Vec<usize>>,
    /// The positions of the constant columns.
    constant: Vec<usize>,
    /// For each column, the rows without a value; 0 if it is left out.
    n_missing: Vec<usize>,
    classes: Vec<PyLevel>,
    /// Each class's share; or else the mean, or the events per unit of exposure or of time.
    means: Vec<f64>,
    notes: Vec<PyNote>,
}

fn describe(mut dataset: Dataset<'_>, monitor: &Monitor) -> Result<OverviewOut> {
    let mut out = OverviewOut { task: dataset.task.into(), ..Default::default() };
    let n_read = dataset.features.n_rows();
    if dataset.targets.n_columns() == 0 {
        dataset.group_copies(monitor)?;
    } else {
        dataset.set_aside_stray_labels();
        (out.classes, out.means) = outcome(&dataset)?;
    }
    out.n_rows = dataset.features.n_rows();
    out.without_strays = dataset.rows.clone().filter(|_| out.n_rows < n_read);
    let screened = dataset.features.screen(monitor, &mut dataset.notes, |it| Ok(it.n_missing()))?;
    for (position, column) in screened.into_iter().enumerate() {
        out.constant.extend((column == Screened::Constant).then_some(position));
        out.n_missing.push(column.usable().unwrap_or(0));
    }
    dataset.mask_wild_values(monitor)?;
    Ok(OverviewOut { notes: notes_out(&dataset.notes), ..out })
}

fn outcome(dataset: &Dataset<'_>) -> Result<(Vec<PyLevel>, Vec<f64>)> {
    let (design, rows) = (dataset.design(), 0..dataset.features.n_rows());
    let sum = |of: &dyn Fn(usize) -> f64| rows.clone().map(|it| design.weight(it) * of(it)).sum();
    let total: f64 = sum(&|_| 1.0);
    let mean = match dataset.target()? {
        Target::Values(values) => sum(&|row| values[row] / total),
        Target::Rate { events, exposure } => sum(&|row| events[row]) / sum(&|row| exposure[row]),
        Target::Survival { time, event } => sum(&|row| event[row].into()) / sum(&|row| time[row]),
        Target::Classes(classes) => {
            let mut shares = vec![0.0; classes.levels().len()];
            for (row, &class) in classes.codes().iter().enumerate() {
                shares[class as usize] += design.weight(row) / total;
            }
            return Ok((classes.levels().iter().cloned().map(PyLevel).collect(), shares));
        }
    };
    Ok((Vec::new(), vec![mean]))
}

#[pyfunction]
fn overview(dataset: DatasetArg<'_>, runtime: Runtime<'_>) -> PyResult<OverviewOut> {
    dataset.run(&runtime, |input, monitor| describe(input.read(monitor)?, monitor))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(overview, module)?)
}
