//! SMART, natively or driven from Python, and the scores behind it.

use ndarray::{Array2, Array3};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray1};
use pyo3::prelude::*;
use tabsight_base::parse_choice;
use tabsight_cluster_explain::{self as explain, Smart, SmartOptions, SmartTally, Spread};

use super::predictor::ClusterEngine;
use super::{AnswerArg, AssignmentArg, finished};
use crate::error::OrRaise;
use crate::run::Runtime;

/// Python's `SmartOptions`.
#[derive(FromPyObject)]
pub(super) struct OptionsArg {
    metric: String,
    average: String,
    n_repeats: usize,
    seed: u64,
}

impl OptionsArg {
    pub fn get(&self) -> PyResult<SmartOptions> {
        let metric = parse_choice("metric", &self.metric).or_raise()?;
        let average = parse_choice("average", &self.average).or_raise()?;
        Ok(SmartOptions { metric, average, n_repeats: self.n_repeats, seed: self.seed })
    }
}

/// The last axis of `overall` and `per_cluster` has the median, and the 5% and 95% points.
#[derive(IntoPyObject)]
struct SmartOut<'py> {
    clusters: Vec<u32>,
    overall: Bound<'py, PyArray2<f64>>,
    per_cluster: Bound<'py, PyArray3<f64>>,
    row_moves: Bound<'py, PyArray2<u16>>,
}

fn convert(py: Python<'_>, smart: Smart) -> SmartOut<'_> {
    let part = |spread: Spread, at: usize| [spread.score, spread.q05, spread.q95][at];
    let (n_groups, n_clusters) = smart.per_cluster.dim();
    let overall =
        Array2::from_shape_fn((n_groups, 3), |(group, at)| part(smart.overall[group], at));
    let per_cluster = Array3::from_shape_fn((n_groups, n_clusters, 3), |(group, cluster, at)| {
        part(smart.per_cluster[[group, cluster]], at)
    });
    SmartOut {
        clusters: smart.clusters,
        overall: overall.into_pyarray(py),
        per_cluster: per_cluster.into_pyarray(py),
        row_moves: smart.row_moves.into_pyarray(py),
    }
}

#[pyfunction]
fn smart<'py>(
    engine: &Bound<'py, ClusterEngine>,
    groups: Vec<Vec<usize>>,
    options: OptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<SmartOut<'py>> {
    let (predictor, options) = (&engine.get().predictor, options.get()?);
    let result = runtime.run(|monitor| explain::smart(predictor, Some(&groups), &options, monitor));
    Ok(convert(engine.py(), result?))
}

/// The shuffles and counts of a loop that Python runs.
#[pyclass(name = "SmartTally", module = "tabsight._core")]
struct PySmartTally(Option<SmartTally>);

#[pymethods]
impl PySmartTally {
    #[staticmethod]
    fn start(before: AssignmentArg<'_>, n_groups: usize, options: OptionsArg) -> PyResult<Self> {
        Ok(Self(Some(SmartTally::new(before.get()?, n_groups, &options.get()?).or_raise()?)))
    }

    fn rounds(&self) -> PyResult<Vec<(usize, usize)>> {
        let rounds = self.0.as_ref().ok_or_else(finished)?.rounds();
        Ok(rounds.into_iter().map(|round| (round.start, round.end)).collect())
    }

    fn shuffle<'py>(&self, py: Python<'py>, repeat: usize) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let tally = self.0.as_ref().ok_or_else(finished)?;
        Ok(py.detach(|| tally.shuffle(repeat)).into_pyarray(py))
    }

    fn record(
        &mut self,
        group: usize,
        repeat: usize,
        start: usize,
        answer: AnswerArg<'_>,
    ) -> PyResult<()> {
        let tally = self.0.as_mut().ok_or_else(finished)?;
        tally.record(group, repeat, start, answer.get()?).or_raise()
    }

    fn finish<'py>(&mut self, py: Python<'py>, runtime: Runtime<'_>) -> PyResult<SmartOut<'py>> {
        let tally = self.0.take().ok_or_else(finished)?;
        Ok(convert(py, runtime.run(|monitor| tally.finish(monitor))?))
    }
}

#[derive(IntoPyObject)]
struct ScoresOut {
    clusters: Vec<u32>,
    overall: f64,
    per_cluster: Vec<f64>,
}

#[pyfunction]
fn cluster_scores(
    before: AssignmentArg<'_>,
    after: PyReadonlyArray1<'_, u32>,
    metric: String,
    average: String,
) -> PyResult<ScoresOut> {
    let SmartOptions { metric, average, .. } =
        OptionsArg { metric, average, n_repeats: 1, seed: 0 }.get()?;
    let before = before.get()?;
    let scores = explain::cluster_scores(&before, after.as_slice()?, metric, average).or_raise()?;
    Ok(ScoresOut {
        clusters: before.clusters(),
        overall: scores.overall,
        per_cluster: scores.per_cluster,
    })
}

#[pyfunction]
fn cluster_confusion<'py>(
    before: AssignmentArg<'_>,
    after: PyReadonlyArray1<'py, u32>,
) -> PyResult<Bound<'py, PyArray2<u32>>> {
    let counts = explain::cluster_confusion(&before.get()?, after.as_slice()?).or_raise()?;
    Ok(counts.into_pyarray(after.py()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PySmartTally>()?;
    module.add_function(wrap_pyfunction!(smart, module)?)?;
    module.add_function(wrap_pyfunction!(cluster_scores, module)?)?;
    module.add_function(wrap_pyfunction!(cluster_confusion, module)?)
}
