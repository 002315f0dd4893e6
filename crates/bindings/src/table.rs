//! Python's typed buffers as a [`Table`], and levels in both directions.

use ndarray::{ArrayView2, Axis};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString};
use rayon::prelude::*;
use tabsight_base::{Categories, Column, Error, Kind, Level, Numbers, Result, Table, parse_choice};

use crate::run::Runtime;

/// Python's `tabsight._table.Table`, with its arrays borrowed for reading.
#[derive(FromPyObject)]
pub struct TableArg<'py> {
    names: Vec<String>,
    blocks: Vec<BlockArg<'py>>,
    factors: Vec<FactorArg<'py>>,
}

#[derive(FromPyObject)]
struct BlockArg<'py> {
    positions: Vec<usize>,
    kind: String,
    values: BlockValues<'py>,
}

#[derive(FromPyObject)]
enum BlockValues<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    I64(PyReadonlyArray2<'py, i64>),
    I32(PyReadonlyArray2<'py, i32>),
}

#[derive(FromPyObject)]
struct FactorArg<'py> {
    position: usize,
    codes: PyReadonlyArray1<'py, u32>,
    levels: Vec<PyLevel>,
    declared: bool,
}

/// A table's borrowed buffers, which can cross into [`Runtime::run`] to be built there.
pub struct TableView<'a> {
    names: &'a [String],
    numeric: Vec<(usize, &'a str, Numbers<'a>)>,
    factors: Vec<(usize, &'a [u32], &'a [PyLevel], bool)>,
}

impl TableArg<'_> {
    /// Call under the GIL; call [`TableView::build`] without it.
    pub fn view(&self) -> PyResult<TableView<'_>> {
        let mut numeric = Vec::with_capacity(self.names.len());
        for block in &self.blocks {
            let columns = match &block.values {
                BlockValues::F64(values) => split(values.as_array()),
                BlockValues::F32(values) => split(values.as_array()),
                BlockValues::I64(values) => split(values.as_array()),
                BlockValues::I32(values) => split(values.as_array()),
            };
            let placed = block.positions.iter().zip(columns);
            numeric.extend(placed.map(|(&at, numbers)| (at, block.kind.as_str(), numbers)));
        }
        let mut factors = Vec::with_capacity(self.factors.len());
        for FactorArg { position, codes, levels, declared } in &self.factors {
            factors.push((*position, codes.as_slice()?, levels.as_slice(), *declared));
        }
        Ok(TableView { names: &self.names, numeric, factors })
    }
}

fn split<'a, T>(block: ArrayView2<'a, T>) -> Vec<Numbers<'a>>
where
    Numbers<'a>: From<ndarray::ArrayView1<'a, T>>,
{
    (0..block.ncols()).map(|column| block.index_axis_move(Axis(1), column).into()).collect()
}

impl<'a> TableView<'a> {
    /// The table. Uses the current thread pool, so call it inside [`Runtime::run`].
    pub fn build(self) -> Result<Table<'a>> {
        let names = self.names;
        let factors = self.factors.into_par_iter().map(|(at, codes, levels, declared)| {
            let levels: Vec<Level> = levels.iter().map(|level| level.0.clone()).collect();
            let column = Column::categorical(&names[at], Categories::new(codes, &levels)?);
            Ok((at, if declared { column.declared_categorical() } else { column }))
        });
        let mut columns = factors.collect::<Result<Vec<_>>>()?;
        for (at, kind, numbers) in self.numeric {
            let kind: Kind = parse_choice("kind", kind)?;
            columns.push((at, Column::numeric(&names[at], numbers).with_kind(kind)));
        }
        columns.sort_by_key(|&(at, _)| at);
        Table::new(columns.into_iter().map(|(_, column)| column).collect())
    }
}

/// A [`Level`] as Python's `bool`, `int`, `float` or `str`.
#[derive(Clone)]
pub struct PyLevel(pub Level);

impl FromPyObject<'_, '_> for PyLevel {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(if value.is_instance_of::<PyString>() {
            Level::Text(value.extract()?)
        } else if value.is_instance_of::<PyBool>() {
            Level::Boolean(value.extract()?)
        } else if let Ok(whole) = value.extract() {
            Level::Integer(whole)
        } else {
            Level::Float(value.extract()?)
        }))
    }
}

impl<'py> IntoPyObject<'py> for PyLevel {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0 {
            Level::Boolean(value) => value.into_bound_py_any(py),
            Level::Integer(value) => value.into_bound_py_any(py),
            Level::Float(value) => value.into_bound_py_any(py),
            Level::Text(value) => value.into_bound_py_any(py),
        }
    }
}

/// The message for a column `name` that is not among `known`.
#[pyfunction]
fn unknown_column(name: &str, known: Vec<String>) -> String {
    Error::unknown_column(name, known.iter().map(String::as_str)).to_string()
}

/// The positions of the columns that pass screening, and the notes on the others.
#[pyfunction]
fn screen(table: TableArg<'_>, runtime: Runtime<'_>) -> PyResult<(Vec<usize>, Vec<String>)> {
    let table = table.view()?;
    runtime.run(|monitor| {
        let mut notes = Vec::new();
        let screened = table.build()?.screen(monitor, &mut notes, |column| Ok(column.index))?;
        Ok((screened.into_iter().filter_map(|column| column.usable()).collect(), notes))
    })
}

/// Refuses new rows whose columns hold something else than those of the `fitted` table.
#[pyfunction]
fn check_contents(table: TableArg<'_>, fitted: TableArg<'_>, runtime: Runtime<'_>) -> PyResult<()> {
    let (table, fitted) = (table.view()?, fitted.view()?);
    runtime.run(|_| table.build()?.check_contents(&fitted.build()?.contents()))
}

/// How many rows each class gives to a sample of `size`.
#[pyfunction]
fn stratum_sizes(counts: Vec<usize>, size: usize, floor: usize) -> Vec<usize> {
    tabsight_base::random::stratum_sizes(&counts, size, floor)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(unknown_column, module)?)?;
    module.add_function(wrap_pyfunction!(check_contents, module)?)?;
    module.add_function(wrap_pyfunction!(stratum_sizes, module)?)?;
    module.add_function(wrap_pyfunction!(screen, module)?)
}
