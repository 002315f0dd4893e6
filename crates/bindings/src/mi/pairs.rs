//! Pairs of columns: those that tell about a target together, and those that go together.

use pyo3::prelude::*;
use tabsight_mi::{PairOptions, PairRanking};

use super::effects::EffectsOut;
use crate::dataset::DatasetArg;
use crate::error::OrRaise;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;

/// Python's `tabsight._ranking.options.PairOptions`.
#[derive(FromPyObject)]
pub struct PairOptionsArg {
    k: usize,
    bins: usize,
}

impl From<PairOptionsArg> for PairOptions {
    fn from(PairOptionsArg { k, bins }: PairOptionsArg) -> Self {
        Self { k, bins }
    }
}

#[derive(IntoPyObject)]
pub struct PairRankingOut {
    columns: Vec<[usize; 2]>,
    scores: Vec<f64>,
    explained: Vec<f64>,
    p_values: Vec<f64>,
    effects: Option<EffectsOut>,
    n_rows: usize,
    n_candidates: usize,
    notes: Vec<PyNote>,
}

impl From<PairRanking> for PairRankingOut {
    fn from(ranking: PairRanking) -> Self {
        let pairs = || ranking.pairs.iter();
        Self {
            columns: pairs().map(|pair| pair.columns).collect(),
            scores: pairs().map(|pair| pair.score).collect(),
            explained: pairs().map(|pair| pair.explained).collect(),
            p_values: pairs().map(|pair| pair.p_value).collect(),
            effects: ranking.effects.map(Into::into),
            n_rows: ranking.n_rows,
            n_candidates: ranking.n_candidates,
            notes: notes_out(&ranking.notes),
        }
    }
}

#[derive(IntoPyObject)]
struct RelatedOut {
    columns: Vec<[usize; 2]>,
    shares: Vec<f64>,
    p_values: Vec<f64>,
    notes: Vec<PyNote>,
}

#[pyfunction]
fn check_pair_options(options: PairOptionsArg, n_columns: usize) -> PyResult<()> {
    PairOptions::from(options).check(n_columns).or_raise()
}

#[pyfunction]
fn rank_pairs(
    dataset: DatasetArg<'_>,
    options: PairOptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<PairRankingOut> {
    let options = options.into();
    dataset.run(&runtime, |input, monitor| {
        tabsight_mi::rank_pairs(input, &options, monitor).map(Into::into)
    })
}

#[pyfunction]
fn related_pairs(dataset: DatasetArg<'_>, k: usize, runtime: Runtime<'_>) -> PyResult<RelatedOut> {
    let found = dataset.run(&runtime, |input, monitor| {
        tabsight_mi::related_pairs(&input.read(monitor)?, k, monitor)
    })?;
    Ok(RelatedOut {
        columns: found.pairs.iter().map(|pair| pair.columns).collect(),
        shares: found.pairs.iter().map(|pair| pair.share).collect(),
        p_values: found.pairs.iter().map(|pair| pair.p_value).collect(),
        notes: notes_out(&found.notes),
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_pair_options, module)?)?;
    module.add_function(wrap_pyfunction!(rank_pairs, module)?)?;
    module.add_function(wrap_pyfunction!(related_pairs, module)?)
}
