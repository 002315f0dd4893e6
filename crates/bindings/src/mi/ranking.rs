//! Ranking options in, rankings out.

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use tabsight_base::parse_choice;
use tabsight_mi::{RankOptions, RankedFeature, Ranking, Result, Size};

use super::{BinsArg, Weights, as_slice};
use crate::error::OrRaise;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;
use crate::table::TableArg;

/// Python's `tabsight._ranking.options.RankOptions`.
#[derive(FromPyObject)]
pub struct OptionsArg {
    method: String,
    scheme: String,
    direction: String,
    k: Option<usize>,
    /// Given only for `k="auto"`.
    min_features: Option<usize>,
    bins: BinsArg,
    beta: f64,
    correction: bool,
    keep: Vec<String>,
    base: f64,
}

impl OptionsArg {
    pub fn parse(self) -> Result<RankOptions> {
        let options = RankOptions {
            method: parse_choice("method", &self.method)?,
            scheme: parse_choice("scheme", &self.scheme)?,
            direction: parse_choice("direction", &self.direction)?,
            k: match self.min_features {
                Some(min_features) => Size::Auto { min_features },
                None => self.k.map_or(Size::All, Size::Count),
            },
            bins: self.bins.parse()?,
            beta: self.beta,
            correction: self.correction,
            keep: self.keep,
            base: self.base,
        };
        options.check().map(|()| options)
    }
}

#[derive(IntoPyObject)]
pub struct RankingOut<'py> {
    columns: Vec<usize>,
    scores: Bound<'py, PyArray1<f64>>,
    relevance: Bound<'py, PyArray1<f64>>,
    score_matrix: Option<Bound<'py, PyArray2<f64>>>,
    target_entropy: f64,
    n_rows: usize,
    n_candidates: usize,
    notes: Vec<PyNote>,
}

impl<'py> RankingOut<'py> {
    pub fn new(py: Python<'py>, ranking: Ranking) -> Self {
        let Ranking { features, score_matrix, target_entropy, n_rows, n_candidates, notes } =
            ranking;
        let each =
            |value: fn(&RankedFeature) -> f64| PyArray1::from_iter(py, features.iter().map(value));
        Self {
            columns: features.iter().map(|feature| feature.column).collect(),
            scores: each(|feature| feature.score),
            relevance: each(|feature| feature.relevance),
            score_matrix: score_matrix.map(|scores| scores.into_pyarray(py)),
            target_entropy,
            n_rows,
            n_candidates,
            notes: notes_out(&notes),
        }
    }
}

#[pyfunction]
fn check_rank_options(options: OptionsArg) -> PyResult<()> {
    options.parse().map(drop).or_raise()
}

#[pyfunction]
fn rank_features<'py>(
    py: Python<'py>,
    features: TableArg<'_>,
    targets: TableArg<'_>,
    weights: Weights<'_>,
    options: OptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<RankingOut<'py>> {
    let (features, targets, weights) = (features.view()?, targets.view()?, as_slice(&weights)?);
    let ranking = runtime.run(|monitor| {
        let (options, features, targets) =
            (options.parse()?, features.build(monitor)?, targets.build(monitor)?);
        tabsight_mi::rank_features(&features, &targets, weights, &options, monitor)
    })?;
    Ok(RankingOut::new(py, ranking))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("LEAK_SHARE", tabsight_mi::LEAK_SHARE)?;
    module.add("MAX_SCORE_CELLS", tabsight_mi::MAX_SCORE_CELLS)?;
    module.add_function(wrap_pyfunction!(check_rank_options, module)?)?;
    module.add_function(wrap_pyfunction!(rank_features, module)?)
}
