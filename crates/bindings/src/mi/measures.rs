//! Binning, entropy and mutual information.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;
use tabsight_mi::{BinnedColumn, Coding, Estimator, InformationMatrix, Result};

use super::{BinsArg, Weights, as_slice, picklable};
use crate::error::OrRaise;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;
use crate::table::{PyLevel, TableArg};

/// The bins, the number of neighbours that replaces them if given, and the correction.
#[derive(FromPyObject)]
struct EstimatorArg(BinsArg, Option<usize>, bool);

impl EstimatorArg {
    fn parse(&self) -> Result<Estimator> {
        let binned = Estimator::Binned { bins: self.0.parse()?, correction: self.2 };
        Ok(self.1.map_or(binned, Estimator::Neighbors))
    }
}

pub type MatrixOut<'py> = (Vec<usize>, Bound<'py, PyArray2<f64>>);

pub fn matrix_out(py: Python<'_>, matrix: InformationMatrix) -> MatrixOut<'_> {
    (matrix.columns, matrix.values.into_pyarray(py))
}

#[derive(IntoPyObject)]
enum ScaleOut<'py> {
    Edges(Bound<'py, PyArray1<f64>>),
    Levels(Vec<PyLevel>),
}

picklable!(Discretized {
    fn notes(&self) -> Vec<PyNote> {
        notes_out(&self.0.notes)
    }

    /// Each column's position in the input, its edges or levels, and whether it has missing values.
    fn scales<'py>(&self, py: Python<'py>) -> Vec<(usize, ScaleOut<'py>, bool)> {
        let describe = |BinnedColumn { column, binning, .. }: &BinnedColumn| {
            let scale = match &binning.coding {
                Coding::Edges(edges) => ScaleOut::Edges(PyArray1::from_slice(py, edges)),
                Coding::Levels(all) => ScaleOut::Levels(all.iter().cloned().map(PyLevel).collect()),
            };
            (*column, scale, binning.has_missing)
        };
        self.0.columns.iter().map(describe).collect()
    }

    fn codes<'py>(&self, py: Python<'py>, runtime: Runtime<'_>) -> PyResult<Vec<Bound<'py, PyArray1<i32>>>> {
        let columns = runtime.run(|monitor| {
            let widen = |binned: &BinnedColumn| {
                monitor.check().map(|()| binned.codes.iter().map(|code| code as i32).collect())
            };
            self.0.columns.iter().map(widen).collect::<Result<Vec<Vec<i32>>>>()
        })?;
        Ok(columns.into_iter().map(|codes| codes.into_pyarray(py)).collect())
    }

    fn weights<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.weights().into_pyarray(py)
    }

    /// The occupied cells of this and `others`, which are further pieces of the same table.
    fn cells(&self, others: Vec<PyRef<'_, Self>>, runtime: Runtime<'_>) -> PyResult<Self> {
        let others: Vec<_> = others.iter().map(|other| &other.0).collect();
        runtime.run(|monitor| {
            let mut all = std::borrow::Cow::Borrowed(&self.0);
            others.iter().try_for_each(|other| all.to_mut().append(other))?;
            all.cells(monitor).map(Self)
        })
    }

    fn n_rows(&self) -> usize {
        self.0.n_rows()
    }

    fn entropy(&self, base: f64, runtime: Runtime<'_>) -> PyResult<f64> {
        runtime.run(|monitor| self.0.entropy(base, monitor))
    }

    /// Between the columns before the position `split` and the others.
    fn mutual_information(&self, split: usize, correction: bool, base: f64, runtime: Runtime<'_>) -> PyResult<f64> {
        runtime.run(|monitor| {
            let mut x = self.0.clone();
            let y = x.split_off(split);
            x.mutual_information(&y, correction, base, monitor)
        })
    }
});

#[pyfunction]
fn discretize(
    table: TableArg<'_>,
    weights: Weights<'_>,
    bins: BinsArg,
    runtime: Runtime<'_>,
) -> PyResult<Discretized> {
    let (table, weights) = (table.view()?, as_slice(&weights)?);
    runtime.run(|monitor| {
        tabsight_mi::discretize(&table.build(monitor)?, weights, bins.parse()?, monitor)
            .map(Discretized)
    })
}

#[pyfunction]
fn entropy(
    table: TableArg<'_>,
    weights: Weights<'_>,
    bins: BinsArg,
    base: f64,
    runtime: Runtime<'_>,
) -> PyResult<f64> {
    let (table, weights) = (table.view()?, as_slice(&weights)?);
    runtime.run(|monitor| {
        tabsight_mi::entropy(&table.build(monitor)?, weights, bins.parse()?, base, monitor)
    })
}

#[pyfunction]
fn entropy_from_counts(counts: PyReadonlyArray1<'_, f64>, base: f64) -> PyResult<f64> {
    tabsight_mi::entropy_from_counts(counts.as_slice()?, base).or_raise()
}

#[pyfunction]
fn mutual_information(
    x: TableArg<'_>,
    y: TableArg<'_>,
    weights: Weights<'_>,
    estimator: EstimatorArg,
    base: f64,
    runtime: Runtime<'_>,
) -> PyResult<f64> {
    let (x, y, weights) = (x.view()?, y.view()?, as_slice(&weights)?);
    runtime.run(|monitor| {
        let (x, y) = (x.build(monitor)?, y.build(monitor)?);
        tabsight_mi::mutual_information(&x, &y, weights, estimator.parse()?, base, monitor)
    })
}

#[pyfunction]
fn mutual_information_matrix<'py>(
    py: Python<'py>,
    table: TableArg<'_>,
    weights: Weights<'_>,
    estimator: EstimatorArg,
    base: f64,
    runtime: Runtime<'_>,
) -> PyResult<MatrixOut<'py>> {
    let (table, weights) = (table.view()?, as_slice(&weights)?);
    let matrix = runtime.run(|monitor| {
        let (table, estimator) = (table.build(monitor)?, estimator.parse()?);
        tabsight_mi::mutual_information_matrix(&table, weights, estimator, base, monitor)
    })?;
    Ok(matrix_out(py, matrix))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Discretized>()?;
    module.add_function(wrap_pyfunction!(discretize, module)?)?;
    module.add_function(wrap_pyfunction!(entropy, module)?)?;
    module.add_function(wrap_pyfunction!(entropy_from_counts, module)?)?;
    module.add_function(wrap_pyfunction!(mutual_information, module)?)?;
    module.add_function(wrap_pyfunction!(mutual_information_matrix, module)?)
}
