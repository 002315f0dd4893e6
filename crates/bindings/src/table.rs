//! Python's typed buffers as a [`Table`].

use ndarray::{ArrayView1, ArrayView2, Axis};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use rayon::prelude::*;
use tabsight_base::screen::ColumnSummary;
use tabsight_base::{
    Categories, Column, Error, Kind, LevelOrder, Monitor, Numbers, Result, Table, parse_choice,
};

use crate::error::OrRaise;
pub use crate::level::PyLevel;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;
use crate::text::TextFrame;

/// Python's `tabsight._table.Table`, with its arrays borrowed for reading.
#[derive(FromPyObject)]
pub struct TableArg<'py> {
    names: Vec<PyBackedStr>,
    blocks: Vec<BlockArg<'py>>,
    factors: Vec<FactorArg<'py>>,
    texts: Vec<TextsArg>,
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
    order: Option<String>,
    printed: Option<Vec<PyLevel>>,
}

/// A factor's borrowed buffers.
struct FactorView<'a> {
    codes: &'a [u32],
    levels: &'a [PyLevel],
    declared: bool,
    order: Option<&'a str>,
    printed: Option<&'a [PyLevel]>,
}

impl FactorArg<'_> {
    fn view(&self) -> PyResult<FactorView<'_>> {
        Ok(FactorView {
            codes: self.codes.as_slice()?,
            levels: &self.levels,
            declared: self.declared,
            order: self.order.as_deref(),
            printed: self.printed.as_deref(),
        })
    }
}

impl FactorView<'_> {
    fn build(&self, name: &str) -> Result<Column<'static>> {
        let unwrap = |levels: &[PyLevel]| levels.iter().map(|it| it.0.clone()).collect::<Vec<_>>();
        let levels = unwrap(self.levels);
        let categories = Categories::new(self.codes, &levels)?;
        let order = self.order.map(|order| LevelOrder::new(levels).arbitrary(order == "listed"));
        let mut column = Column::categorical(name, categories.with_order(order));
        if let Some(printed) = self.printed {
            column = column.with_verbatim(Categories::new(self.codes, &unwrap(printed))?);
        }
        Ok(if self.declared { column.declared_categorical() } else { column })
    }
}

#[derive(FromPyObject)]
struct TextsArg {
    positions: Vec<usize>,
    frame: TextFrame,
}

/// A table's borrowed buffers, which can cross into [`Runtime::run`] to be built there.
pub struct TableView<'a> {
    names: &'a [PyBackedStr],
    /// By position.
    columns: Vec<Option<ColumnView<'a>>>,
}

enum ColumnView<'a> {
    Numeric(Numbers<'a>, Kind),
    Factor(FactorView<'a>),
    Text(&'a TextFrame, usize),
}

impl TableArg<'_> {
    /// Call under the GIL; call [`TableView::build`] without it.
    pub fn view(&self) -> PyResult<TableView<'_>> {
        let mut columns: Vec<_> = self.names.iter().map(|_| None).collect();
        for BlockArg { positions, kind, values } in &self.blocks {
            let kind = parse_choice("kind", kind).or_raise()?;
            match values {
                BlockValues::F64(values) => place(values.as_array(), kind, positions, &mut columns),
                BlockValues::F32(values) => place(values.as_array(), kind, positions, &mut columns),
                BlockValues::I64(values) => place(values.as_array(), kind, positions, &mut columns),
                BlockValues::I32(values) => place(values.as_array(), kind, positions, &mut columns),
            }
        }
        for factor in &self.factors {
            columns[factor.position] = Some(ColumnView::Factor(factor.view()?));
        }
        for TextsArg { positions, frame } in &self.texts {
            for (index, &position) in positions.iter().enumerate() {
                columns[position] = Some(ColumnView::Text(frame, index));
            }
        }
        Ok(TableView { names: &self.names, columns })
    }
}

fn place<'a, T>(
    block: ArrayView2<'a, T>,
    kind: Kind,
    positions: &[usize],
    columns: &mut [Option<ColumnView<'a>>],
) where
    Numbers<'a>: From<ArrayView1<'a, T>>,
{
    for (index, &position) in positions.iter().enumerate() {
        let numbers = block.index_axis_move(Axis(1), index).into();
        columns[position] = Some(ColumnView::Numeric(numbers, kind));
    }
}

impl<'a> TableView<'a> {
    /// The table. Uses the current thread pool, so call it inside [`Runtime::run`].
    pub fn build(self, monitor: &Monitor) -> Result<Table<'a>> {
        let column = |(view, name): (_, &PyBackedStr)| match view {
            Some(ColumnView::Numeric(numbers, kind)) => {
                Ok(Column::numeric(name, numbers).with_kind(kind))
            }
            Some(ColumnView::Factor(factor)) => {
                monitor.check()?;
                factor.build(name)
            }
            Some(ColumnView::Text(frame, index)) => {
                monitor.check()?;
                Ok(Column::categorical(name, frame.encode(index, name)?))
            }
            None => Err(Error::column(name, "has no values")),
        };
        // Codes and text take a pass over their rows, where numbers are only borrowed.
        if self.columns.iter().any(|view| !matches!(view, Some(ColumnView::Numeric(..)))) {
            let columns = self.columns.into_par_iter().zip(self.names).map(column);
            return Table::new(columns.collect::<Result<_>>()?);
        }
        Table::new(self.columns.into_iter().zip(self.names).map(column).collect::<Result<_>>()?)
    }
}

/// A column of levels as the crates read it: codes and levels, or else seconds.
#[derive(IntoPyObject)]
struct ReadingOut<'py> {
    kind: &'static str,
    values: Bound<'py, PyAny>,
    levels: Vec<PyLevel>,
}

/// Reads a factor as a feature or, with `as_labels`, as a target's classes.
#[pyfunction]
fn read_factor<'py>(
    py: Python<'py>,
    factor: FactorArg<'_>,
    as_labels: bool,
) -> PyResult<ReadingOut<'py>> {
    let column = factor.view()?.build("").or_raise()?;
    Ok(match if as_labels { column.labels() } else { column.categories().cloned() } {
        Some(categories) => ReadingOut {
            kind: Kind::Categorical.into(),
            values: PyArray1::from_slice(py, categories.codes()).into_any(),
            levels: categories.levels().iter().cloned().map(PyLevel).collect(),
        },
        None => ReadingOut {
            kind: column.kind().into(),
            values: PyArray1::from_vec(py, column.to_vec()).into_any(),
            levels: Vec::new(),
        },
    })
}

/// The message for a column `name` that is not among `known`.
#[pyfunction]
fn unknown_column(name: &str, known: Vec<String>) -> String {
    Error::unknown_column(name, known.iter().map(String::as_str)).to_string()
}

/// The positions of the columns that pass screening, and the notes on the others.
#[pyfunction]
fn screen(table: TableArg<'_>, runtime: Runtime<'_>) -> PyResult<(Vec<usize>, Vec<PyNote>)> {
    let table = table.view()?;
    runtime.run(|monitor| {
        let mut notes = Vec::new();
        let screened =
            table.build(monitor)?.screen(monitor, &mut notes, |column| Ok(column.index))?;
        Ok((screened.into_iter().filter_map(|column| column.usable()).collect(), notes_out(&notes)))
    })
}

/// Refuses new rows whose columns hold something else than those of the `fitted` table.
#[pyfunction]
fn check_contents(table: TableArg<'_>, fitted: TableArg<'_>, runtime: Runtime<'_>) -> PyResult<()> {
    let (table, fitted) = (table.view()?, fitted.view()?);
    runtime.run(|monitor| table.build(monitor)?.check_contents(&fitted.build(monitor)?.contents()))
}

/// How many rows each class gives to a sample of `size`.
#[pyfunction]
fn stratum_sizes(counts: Vec<usize>, size: usize, floor: usize) -> Vec<usize> {
    tabsight_base::random::stratum_sizes(&counts, size, floor)
}

#[derive(IntoPyObject)]
struct TaskOut {
    task: &'static str,
    notes: Vec<PyNote>,
}

/// Whether a target is classes or a quantity, from its `distinct` values and the rows of each.
#[pyfunction]
fn choose_task(distinct: TableArg<'_>, counts: Vec<usize>) -> PyResult<TaskOut> {
    let distinct = distinct.view()?.build(&Monitor::default()).or_raise()?;
    let choice = ColumnSummary::of_counts(&distinct.columns()[0], &counts).task();
    Ok(TaskOut { task: choice.task.into(), notes: notes_out(choice.note.as_slice()) })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_factor, module)?)?;
    module.add_function(wrap_pyfunction!(unknown_column, module)?)?;
    module.add_function(wrap_pyfunction!(check_contents, module)?)?;
    module.add_function(wrap_pyfunction!(stratum_sizes, module)?)?;
    module.add_function(wrap_pyfunction!(choose_task, module)?)?;
    module.add_function(wrap_pyfunction!(screen, module)?)
}
