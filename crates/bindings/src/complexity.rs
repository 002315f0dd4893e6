//! Bindings of the complexity measures and instance hardness.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tabsight_base::parse_choice;
use tabsight_complexity::{
    ByClass, Encoding, Group, HardnessOptions, Histogram, Labels, MaxRows, Measure, Measured,
    Options, RowHardness, Summary, Task, measure_complexity, score_hardness,
};

use crate::dataset::DatasetArg;
use crate::error::OrRaise;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;
use crate::table::PyLevel;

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

pub fn positions(py: Python<'_>, values: Vec<usize>) -> Bound<'_, PyArray1<i64>> {
    PyArray1::from_iter(py, values.into_iter().map(|value| value as i64))
}

/// Python's `ComplexityOptions`.
#[derive(FromPyObject)]
struct OptionsArg {
    measures: Vec<String>,
    eps: f64,
    max_rows: Option<RowsArg>,
    chance: bool,
    seed: u64,
}

#[derive(IntoPyObject)]
struct ComplexityOut<'py> {
    task: &'static str,
    n_rows: usize,
    n_columns: usize,
    classes: Vec<PyLevel>,
    class_sizes: Vec<usize>,
    measures: Vec<MeasuredOut<'py>>,
    by_class: Vec<ByClassOut>,
    notes: Vec<PyNote>,
}

#[derive(IntoPyObject)]
struct MeasuredOut<'py> {
    name: &'static str,
    group: &'static str,
    meaning: &'static str,
    higher_is_harder: bool,
    n_rows: usize,
    values: Bound<'py, PyArray1<f64>>,
    chance: Option<f64>,
    per: &'static str,
    indices: Bound<'py, PyArray1<i64>>,
    levels: Vec<Option<PyLevel>>,
}

#[derive(IntoPyObject)]
struct ByClassOut {
    name: &'static str,
    values: Vec<f64>,
    chance: Vec<f64>,
}

#[pyfunction]
fn complexity<'py>(
    py: Python<'py>,
    dataset: DatasetArg<'py>,
    options: OptionsArg,
    runtime: Runtime<'py>,
) -> PyResult<ComplexityOut<'py>> {
    let OptionsArg { measures, eps, max_rows, chance, seed } = options;
    let max_rows = row_limit(max_rows);
    let options = Options { measures, eps, max_rows, chance, seed, ..Options::default() };
    let result =
        dataset.run(&runtime, |input, monitor| measure_complexity(input, &options, monitor))?;
    let (classes, class_sizes) =
        result.classes.into_iter().map(|(level, size)| (PyLevel(level), size)).unzip();
    let by_class = |ByClass { measure, values, chance, .. }| ByClassOut {
        name: measure.name(),
        values,
        chance,
    };
    Ok(ComplexityOut {
        task: result.task.into(),
        n_rows: result.n_rows,
        n_columns: result.n_columns,
        classes,
        class_sizes,
        measures: result.measures.into_iter().map(|it| measured(py, it, result.task)).collect(),
        by_class: result.by_class.into_iter().map(by_class).collect(),
        notes: notes_out(&result.notes),
    })
}

fn measured(py: Python<'_>, found: Measured, task: Task) -> MeasuredOut<'_> {
    let Measured { measure, values, labels, n_rows, chance, .. } = found;
    let mut levels = Vec::new();
    let (per, indices) = match labels {
        Labels::Rows(rows) => ("row", rows),
        Labels::RowPairs(pairs) => ("row pair", pairs.into_flattened()),
        Labels::ClassPairs(pairs) => ("class pair", pairs.into_flattened()),
        Labels::Features(features) => {
            levels.extend(features.iter().map(|feature| match &feature.encoding {
                Encoding::Level(level) => Some(PyLevel(level.clone())),
                Encoding::Missing => Some(PyLevel("(missing)".into())),
                _ => None,
            }));
            ("feature", features.iter().map(|feature| feature.column).collect())
        }
        _ => ("table", Vec::new()),
    };
    MeasuredOut {
        name: measure.name(),
        group: measure.group().into(),
        meaning: measure.meaning(task),
        higher_is_harder: measure.higher_is_harder(),
        n_rows,
        values: values.into_pyarray(py),
        chance,
        per,
        indices: positions(py, indices),
        levels,
    }
}

/// Python's `HardnessOptions`.
#[derive(FromPyObject)]
struct HardnessArg {
    n_neighbors: usize,
    max_rows: Option<RowsArg>,
    seed: u64,
}

#[derive(IntoPyObject)]
struct HardnessOut<'py> {
    rows: Bound<'py, PyArray1<i64>>,
    /// The columns of the result's frame, by name.
    scores: Bound<'py, PyDict>,
    classes: Vec<PyLevel>,
    notes: Vec<PyNote>,
}

#[pyfunction]
fn instance_hardness<'py>(
    py: Python<'py>,
    dataset: DatasetArg<'py>,
    options: HardnessArg,
    runtime: Runtime<'py>,
) -> PyResult<HardnessOut<'py>> {
    let HardnessArg { n_neighbors, max_rows, seed } = options;
    let options =
        HardnessOptions { n_neighbors, max_rows: row_limit(max_rows), seed, ..Default::default() };
    let result =
        dataset.run(&runtime, |input, monitor| score_hardness(input, &options, monitor))?;

    let (scores, mut classes) = (PyDict::new(py), Vec::new());
    if let RowHardness::Classification(found) = result.scores {
        scores.set_item("class", positions(py, found.class))?;
        scores.set_item("kdn", found.kdn.into_pyarray(py))?;
        scores.set_item("N2", found.n2.into_pyarray(py))?;
        scores.set_item("border", found.on_border.into_pyarray(py))?;
        scores.set_item("local_set_size", positions(py, found.local_set_size))?;
        scores.set_item("nearest_enemy", positions(py, found.nearest_enemy))?;
        classes.extend(found.classes.into_iter().map(PyLevel));
    } else if let RowHardness::Regression { l1, s3 } = result.scores {
        if let Some(l1) = l1 {
            scores.set_item("L1", l1.into_pyarray(py))?;
        }
        scores.set_item("S3", s3.into_pyarray(py))?;
    }
    Ok(HardnessOut {
        rows: positions(py, result.rows),
        scores,
        classes,
        notes: notes_out(&result.notes),
    })
}

/// The name in ECoL of the measure of `task` that has this name or alias.
#[pyfunction]
fn measure_name(name: &str, task: &str) -> PyResult<&'static str> {
    let measure = parse_choice("task", task).and_then(|task| Measure::parse(name, task));
    Ok(measure.or_raise()?.name())
}

/// Whether `name` is that of a group of measures.
#[pyfunction]
fn is_measure_group(name: &str) -> bool {
    name.parse::<Group>().is_ok()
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
    module.add_function(wrap_pyfunction!(is_measure_group, module)?)?;
    module.add_function(wrap_pyfunction!(summarize, module)?)
}
