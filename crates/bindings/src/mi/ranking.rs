//! Ranking options in, rankings out.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;
use tabsight_base::parse_choice;
use tabsight_mi::{RankOptions, RankedFeature, Ranking, Result, Size, SparseTable};

use super::BinsArg;
use super::effects::EffectsOut;
use crate::dataset::DatasetArg;
use crate::error::OrRaise;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;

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
    n_resamples: usize,
    seed: u64,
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
            n_resamples: self.n_resamples,
            seed: self.seed,
        };
        options.check().map(|()| options)
    }
}

#[derive(IntoPyObject)]
pub struct RankingOut<'py> {
    method: &'static str,
    columns: Vec<usize>,
    scores: Bound<'py, PyArray1<f64>>,
    relevance: Bound<'py, PyArray1<f64>>,
    explained: Bound<'py, PyArray1<f64>>,
    explained_alone: Bound<'py, PyArray1<f64>>,
    p_values: Bound<'py, PyArray1<f64>>,
    /// These three list only the columns that have any.
    substitutes: Vec<(usize, Vec<usize>)>,
    repeats: Vec<(usize, Vec<usize>)>,
    partners: Vec<(usize, usize)>,
    n_selected: Option<usize>,
    possible_leaks: Vec<usize>,
    stability: Option<Vec<f64>>,
    effects: Option<EffectsOut>,
    score_matrix: Option<Bound<'py, PyArray2<f64>>>,
    target_entropy: f64,
    n_rows: usize,
    n_candidates: usize,
    notes: Vec<PyNote>,
}

impl<'py> RankingOut<'py> {
    pub fn new(py: Python<'py>, ranking: Ranking) -> Self {
        let features = || ranking.features.iter();
        let each =
            |value: fn(&RankedFeature) -> f64| PyArray1::from_iter(py, features().map(value));
        let with_substitutes = features().filter(|it| !it.substitutes.is_empty());
        Self {
            method: ranking.method.into(),
            columns: features().map(|it| it.column).collect(),
            scores: each(|it| it.score),
            relevance: each(|it| it.relevance),
            explained: each(|it| it.explained.unwrap_or(f64::NAN)),
            explained_alone: each(|it| it.explained_alone),
            p_values: each(|it| it.p_value.unwrap_or(f64::NAN)),
            substitutes: with_substitutes.map(|it| (it.column, it.substitutes.clone())).collect(),
            repeats: features()
                .filter(|it| !it.repeats.is_empty())
                .map(|it| (it.column, it.repeats.clone()))
                .collect(),
            partners: features().filter_map(|it| Some((it.column, it.partner?))).collect(),
            n_selected: ranking.n_selected,
            possible_leaks: ranking.possible_leaks,
            stability: ranking.stability,
            effects: ranking.effects.map(Into::into),
            score_matrix: ranking.score_matrix.map(|scores| scores.into_pyarray(py)),
            target_entropy: ranking.target_entropy,
            n_rows: ranking.n_rows,
            n_candidates: ranking.n_candidates,
            notes: notes_out(&ranking.notes),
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
    dataset: DatasetArg<'_>,
    options: OptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<RankingOut<'py>> {
    let options = options.parse().or_raise()?;
    let ranking = dataset
        .run(&runtime, |input, monitor| tabsight_mi::rank_input(input, &options, monitor))?;
    Ok(RankingOut::new(py, ranking))
}

/// Python's `tabsight._ranking.sparse.CompressedColumns`.
#[derive(FromPyObject)]
struct SparseArg<'py> {
    n_rows: usize,
    names: Vec<String>,
    starts: Vec<usize>,
    rows: PyReadonlyArray1<'py, u32>,
    values: SparseValues<'py>,
}

#[derive(FromPyObject)]
enum SparseValues<'py> {
    Single(PyReadonlyArray1<'py, f32>),
    Double(PyReadonlyArray1<'py, f64>),
}

impl SparseArg<'_> {
    fn rank<T: Copy + Into<f64> + Sync>(
        &self,
        values: &[T],
        dataset: &DatasetArg<'_>,
        options: &RankOptions,
        runtime: &Runtime<'_>,
    ) -> PyResult<Ranking> {
        let Self { n_rows, names, starts, rows, .. } = self;
        let table = SparseTable { n_rows: *n_rows, names, starts, rows: rows.as_slice()?, values };
        dataset.run(runtime, |input, monitor| table.rank(&input.read(monitor)?, options, monitor))
    }
}

/// The features of `dataset` only stand in for the table's.
#[pyfunction]
fn rank_sparse<'py>(
    py: Python<'py>,
    table: SparseArg<'_>,
    dataset: DatasetArg<'_>,
    options: OptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<RankingOut<'py>> {
    let options = options.parse().or_raise()?;
    let ranking = match &table.values {
        SparseValues::Single(values) => {
            table.rank(values.as_slice()?, &dataset, &options, &runtime)
        }
        SparseValues::Double(values) => {
            table.rank(values.as_slice()?, &dataset, &options, &runtime)
        }
    };
    Ok(RankingOut::new(py, ranking?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_SCORE_CELLS", tabsight_mi::MAX_SCORE_CELLS)?;
    module.add_function(wrap_pyfunction!(check_rank_options, module)?)?;
    module.add_function(wrap_pyfunction!(rank_sparse, module)?)?;
    module.add_function(wrap_pyfunction!(rank_features, module)?)
}
