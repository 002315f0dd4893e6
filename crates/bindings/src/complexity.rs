//! Bindings of `tabsight-complexity`.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tabsight_base::{Column, Error, Table, parse_choice};
use tabsight_complexity::{
    Encoding, HardnessOptions, Histogram, Labels, MaxRows, Measure, Measured, Options, RowHardness,
    Summary, Task,
};

use crate::error::OrRaise;
use crate::note::notes_out;
use crate::run::Runtime;
use crate::table::{PyLevel, TableArg};

/// Python's `max_rows`: a count, "auto" or None.
#[derive(FromPyObject)]
enum RowsArg {
    Count(usize),
    Auto(#[allow(dead_code, reason = "Python has checked the word")] String),
}

fn row_limit(given: Option<RowsArg>) -> MaxRows {
    match given {
        None => MaxRows::All,
        Some(RowsArg::Auto(_)) => MaxRows::Auto,
        Some(RowsArg::Count(rows)) => MaxRows::AtMost(rows),
    }
}

fn only_column<'t, 'a>(targets: &'t Table<'a>) -> tabsight_base::Result<&'t Column<'a>> {
    targets.columns().first().ok_or_else(|| Error::data("y is needed: a column's name or a vector"))
}

fn positions(py: Python<'_>, values: impl IntoIterator<Item = usize>) -> Bound<'_, PyArray1<i64>> {
    PyArray1::from_iter(py, values.into_iter().map(|value| value as i64))
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn complexity<'py>(
    py: Python<'py>,
    features: TableArg<'py>,
    targets: TableArg<'py>,
    task: &str,
    groups: Vec<String>,
    measures: Vec<String>,
    eps: f64,
    max_rows: Option<RowsArg>,
    seed: u64,
    runtime: Runtime<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let groups = groups.iter().map(|group| parse_choice("groups", group).or_raise());
    let options = Options {
        task: parse_choice("task", task).or_raise()?,
        groups: groups.collect::<PyResult<_>>()?,
        measures,
        eps,
        max_rows: row_limit(max_rows),
        seed,
    };
    let (features, targets) = (features.view()?, targets.view()?);
    let result = runtime.run(|monitor| {
        let (features, targets) = (features.build(monitor)?, targets.build(monitor)?);
        tabsight_complexity::complexity(&features, only_column(&targets)?, &options, monitor)
    })?;

    let measures = result.measures.into_iter().map(|found| measured(py, found, result.task));
    let classes = result.classes.into_iter().map(|(level, count)| (PyLevel(level), count));
    let by_class = result.by_class.into_iter().map(|by| (by.measure.name(), by.values, by.chance));
    let out = PyDict::new(py);
    out.set_item("task", <&str>::from(result.task))?;
    out.set_item("n_rows", result.n_rows)?;
    out.set_item("n_columns", result.n_columns)?;
    out.set_item("classes", classes.collect::<Vec<_>>())?;
    out.set_item("measures", measures.collect::<PyResult<Vec<_>>>()?)?;
    out.set_item("by_class", by_class.collect::<Vec<_>>())?;
    out.set_item("notes", notes_out(&result.notes))?;
    Ok(out)
}

fn measured(py: Python<'_>, found: Measured, task: Task) -> PyResult<Bound<'_, PyDict>> {
    let Measured { measure, values, labels, n_rows } = found;
    let mut levels = Vec::new();
    let (per, indices) = match labels {
        Labels::Table => ("table", Vec::new()),
        Labels::Rows(rows) => ("row", rows),
        Labels::RowPairs(pairs) => ("row pair", pairs.into_flattened()),
        Labels::ClassPairs(pairs) => ("class pair", pairs.into_flattened()),
        Labels::Features(features) => {
            levels.extend(features.iter().map(|feature| match &feature.encoding {
                Encoding::Numbers => None,
                Encoding::Level(level) => Some(PyLevel(level.clone())),
                Encoding::Missing => Some(PyLevel("(missing)".into())),
            }));
            ("feature", features.iter().map(|feature| feature.column).collect())
        }
    };
    let out = PyDict::new(py);
    out.set_item("name", measure.name())?;
    out.set_item("group", <&str>::from(measure.group()))?;
    out.set_item("meaning", measure.meaning(task))?;
    out.set_item("higher_is_harder", measure.higher_is_harder())?;
    out.set_item("n_rows", n_rows)?;
    out.set_item("values", values.into_pyarray(py))?;
    out.set_item("per", per)?;
    out.set_item("indices", positions(py, indices))?;
    out.set_item("levels", levels)?;
    Ok(out)
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn instance_hardness<'py>(
    py: Python<'py>,
    features: TableArg<'py>,
    targets: TableArg<'py>,
    task: &str,
    n_neighbors: usize,
    max_rows: Option<RowsArg>,
    seed: u64,
    runtime: Runtime<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let task = parse_choice("task", task).or_raise()?;
    let options = HardnessOptions { task, n_neighbors, max_rows: row_limit(max_rows), seed };
    let (features, targets) = (features.view()?, targets.view()?);
    let result = runtime.run(|monitor| {
        let (features, targets) = (features.build(monitor)?, targets.build(monitor)?);
        tabsight_complexity::instance_hardness(&features, only_column(&targets)?, &options, monitor)
    })?;

    let (out, scores) = (PyDict::new(py), PyDict::new(py));
    let classes = match result.scores {
        RowHardness::Classification(found) => {
            scores.set_item("class", positions(py, found.class))?;
            scores.set_item("kdn", found.kdn.into_pyarray(py))?;
            scores.set_item("N2", found.n2.into_pyarray(py))?;
            scores.set_item("border", found.on_border.into_pyarray(py))?;
            scores.set_item("local_set_size", positions(py, found.local_set_size))?;
            scores.set_item("nearest_enemy", positions(py, found.nearest_enemy))?;
            found.classes.into_iter().map(PyLevel).collect()
        }
        RowHardness::Regression { l1, s3 } => {
            if let Some(l1) = l1 {
                scores.set_item("L1", l1.into_pyarray(py))?;
            }
            scores.set_item("S3", s3.into_pyarray(py))?;
            Vec::new()
        }
    };
    out.set_item("rows", positions(py, result.rows))?;
    out.set_item("scores", scores)?;
    out.set_item("classes", classes)?;
    out.set_item("notes", notes_out(&result.notes))?;
    Ok(out)
}

/// The name in ECoL of the measure of `task` that has this name or alias.
#[pyfunction]
fn measure_name(name: &str, task: &str) -> PyResult<&'static str> {
    let measure = parse_choice("task", task).and_then(|task| Measure::parse(name, task));
    Ok(measure.or_raise()?.name())
}

#[pyfunction]
fn summarize(
    values: PyReadonlyArray1<'_, f64>,
    summary: &str,
    bins: usize,
    range: Option<(f64, f64)>,
) -> PyResult<Vec<f64>> {
    let summary: Summary = parse_choice("summary", summary).or_raise()?;
    summary.of(values.as_slice()?, Histogram { bins, range }).or_raise()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(complexity, module)?)?;
    module.add_function(wrap_pyfunction!(instance_hardness, module)?)?;
    module.add_function(wrap_pyfunction!(measure_name, module)?)?;
    module.add_function(wrap_pyfunction!(summarize, module)?)
}
