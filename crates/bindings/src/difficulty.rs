//! Bindings of `tabsight-difficulty`.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tabsight_base::Target;
use tabsight_difficulty::{MAX_LEVELS, Options, Problem, Rows};

use crate::dataset::DatasetArg;
use crate::error::OrRaise;
use crate::level::PyLevel;
use crate::note::{PyNote, notes_out};
use crate::policy::PyScore;
use crate::run::Runtime;

type Predicted<'py> = PyReadonlyArray2<'py, f64>;
type Vector<'py, T> = Bound<'py, PyArray1<T>>;

fn positions(py: Python<'_>, rows: impl IntoIterator<Item = usize>) -> Vector<'_, i64> {
    PyArray1::from_iter(py, rows.into_iter().map(|row| row as i64))
}

#[derive(IntoPyObject)]
struct SplitOut<'py> {
    train: Vector<'py, i64>,
    weights: Option<Vector<'py, f64>>,
    test: Vector<'py, i64>,
    columns: Vec<usize>,
    is_nominal: Vec<bool>,
}

#[derive(IntoPyObject)]
struct OutcomeOut<'py> {
    /// The class's code, the value, or the events.
    values: Vector<'py, f64>,
    /// The exposure or the follow-up time.
    times: Option<Vector<'py, f64>>,
    classes: Vec<PyLevel>,
    weights: Option<Vector<'py, f64>>,
    groups: Option<Vector<'py, u32>>,
}

#[derive(IntoPyObject)]
struct RulesOut<'py> {
    predicted: Bound<'py, PyArray2<f64>>,
    stability: Option<f64>,
}

#[derive(IntoPyObject)]
struct DriftOut {
    column: String,
    distance: f64,
    p_value: f64,
}

#[derive(IntoPyObject)]
struct ShiftOut {
    copies: Vec<(usize, usize)>,
    in_groups: Vec<(usize, usize)>,
    drift: Vec<DriftOut>,
}

#[derive(IntoPyObject)]
struct SuspectsOut<'py> {
    scores: Vector<'py, f64>,
    suggested: Vector<'py, f64>,
    /// −1 where there is none.
    copy_of: Vector<'py, i64>,
    has_conflict: Vector<'py, bool>,
    n_coinciding: usize,
    n_wrong: f64,
}

/// A table with its folds.
#[pyclass(name = "Problem", module = "tabsight._core", frozen)]
struct PyProblem(Problem);

impl PyProblem {
    fn check_shape(&self, predicted: &Predicted<'_>) -> PyResult<()> {
        match predicted.as_array().dim() == self.0.shape() {
            true => Ok(()),
            false => Err(PyValueError::new_err("the predictions do not fit the table's rows")),
        }
    }
}

#[pymethods]
impl PyProblem {
    #[new]
    fn new(
        dataset: DatasetArg<'_>,
        max_rows: usize,
        test_start: Option<usize>,
        seed: u64,
        runtime: Runtime<'_>,
    ) -> PyResult<Self> {
        let options = Options { max_rows, test_start, seed };
        dataset.run(&runtime, |input, monitor| Problem::new(input, &options, monitor)).map(Self)
    }

    #[getter]
    fn task(&self) -> &'static str {
        self.0.target().task().into()
    }

    #[getter]
    fn n_train(&self) -> usize {
        self.0.n_train()
    }

    #[getter]
    fn n_folds(&self) -> usize {
        self.0.n_folds()
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    #[getter]
    fn notes(&self) -> Vec<PyNote> {
        notes_out(self.0.notes())
    }

    fn training_size(&self, share: f64) -> usize {
        self.0.training_size(share)
    }

    fn strongest_columns(&self, count: usize, runtime: Runtime<'_>) -> PyResult<Vec<&str>> {
        let columns = runtime.run(|_| Ok(self.0.strongest_columns()))?;
        Ok(columns.into_iter().take(count).map(|column| self.0.table().name(column)).collect())
    }

    fn input_rows<'py>(&self, py: Python<'py>) -> Vector<'py, i64> {
        positions(py, self.0.input_rows().iter().copied())
    }

    fn outcome<'py>(&self, py: Python<'py>) -> OutcomeOut<'py> {
        let (values, times, classes) = match self.0.target() {
            Target::Classes(classes) => {
                (classes.codes().iter().map(|&it| it.into()).collect(), None, classes.levels())
            }
            Target::Values(values) => (values.clone(), None, &[][..]),
            Target::Rate { events, exposure } => (events.clone(), Some(exposure), &[][..]),
            Target::Survival { time, event } => {
                (event.iter().map(|&it| f64::from(it)).collect(), Some(time), &[][..])
            }
        };
        let design = self.0.design();
        OutcomeOut {
            values: values.into_pyarray(py),
            times: times.map(|times| PyArray1::from_slice(py, times)),
            classes: classes.iter().cloned().map(PyLevel).collect(),
            weights: design.weights.map(|weights| PyArray1::from_slice(py, weights)),
            groups: design.groups.map(|groups| PyArray1::from_slice(py, groups.codes())),
        }
    }

    fn exposure<'py>(&self, hazards: Predicted<'py>) -> PyResult<Option<Vector<'py, f64>>> {
        self.check_shape(&hazards)?;
        let counts = self.0.as_counts(hazards.as_array());
        Ok(counts.map(|(_, exposure)| exposure.into_pyarray(hazards.py())))
    }

    fn splits<'py>(
        &self,
        py: Python<'py>,
        share: f64,
        runtime: Runtime<'py>,
    ) -> PyResult<Vec<SplitOut<'py>>> {
        let splits = runtime.run(|_| Ok(self.0.splits(share)))?.into_iter().map(|split| SplitOut {
            train: positions(py, split.train),
            weights: split.weights.map(|weights| weights.into_pyarray(py)),
            test: positions(py, split.test),
            is_nominal: split.columns.iter().map(|&column| self.0.is_nominal(column)).collect(),
            columns: split.columns,
        });
        Ok(splits.collect())
    }

    fn matrix<'py>(
        &self,
        rows: PyReadonlyArray1<'py, i64>,
        columns: Vec<usize>,
    ) -> Bound<'py, PyArray2<f64>> {
        let py = rows.py();
        let rows: Vec<usize> = rows.as_array().iter().map(|&row| row as usize).collect();
        py.detach(|| self.0.matrix(&rows, &columns)).into_pyarray(py)
    }

    fn linear<'py>(
        &self,
        py: Python<'py>,
        share: f64,
        runtime: Runtime<'py>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(runtime.run(|monitor| self.0.linear(share, monitor))?.into_pyarray(py))
    }

    fn rules<'py>(
        &self,
        py: Python<'py>,
        share: f64,
        runtime: Runtime<'py>,
    ) -> PyResult<RulesOut<'py>> {
        let found = runtime.run(|monitor| self.0.rules(share, monitor))?;
        Ok(RulesOut { predicted: found.predicted.into_pyarray(py), stability: found.stability })
    }

    #[pyo3(signature = (predicted, rows, n_folds=None))]
    fn score(
        &self,
        predicted: Predicted<'_>,
        rows: &str,
        n_folds: Option<usize>,
    ) -> PyResult<Option<PyScore>> {
        self.check_shape(&predicted)?;
        let rows = match rows {
            "test" => Rows::Test,
            "new_test" => Rows::NewTest,
            _ => n_folds.map_or(Rows::Folds, Rows::FirstFolds),
        };
        let (py, predicted) = (predicted.py(), predicted.as_array());
        Ok(py.detach(|| self.0.score(predicted, rows)).map(PyScore))
    }

    fn shift(&self, runtime: Runtime<'_>) -> PyResult<ShiftOut> {
        let (overlap, drift) = runtime.run(|it| Ok((self.0.overlap(), self.0.drift(it)?)))?;
        let drift = drift.into_iter().map(|found| DriftOut {
            column: found.column,
            distance: found.distance,
            p_value: found.p_value,
        });
        Ok(ShiftOut {
            copies: overlap.copies,
            in_groups: overlap.in_groups,
            drift: drift.collect(),
        })
    }

    fn suspects<'py>(
        &self,
        py: Python<'py>,
        predictions: Vec<Predicted<'py>>,
    ) -> PyResult<SuspectsOut<'py>> {
        let views: Vec<_> = predictions.iter().map(Predicted::as_array).collect();
        let found = py.detach(|| self.0.suspects(&views)).or_raise()?;
        let copy_of = found.copy_of.into_iter().map(|first| first.map_or(-1, |row| row as i64));
        Ok(SuspectsOut {
            scores: found.scores.into_pyarray(py),
            suggested: found.suggested.into_pyarray(py),
            copy_of: PyArray1::from_iter(py, copy_of),
            has_conflict: found.has_conflict.into_pyarray(py),
            n_coinciding: found.n_coinciding,
            n_wrong: found.n_wrong,
        })
    }
}

#[pyfunction]
fn choose_settings(losses: PyReadonlyArray2<'_, f64>) -> Vec<usize> {
    tabsight_difficulty::choose_settings(losses.as_array())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_MODEL_LEVELS", MAX_LEVELS)?;
    module.add_function(wrap_pyfunction!(choose_settings, module)?)?;
    module.add_class::<PyProblem>()
}
