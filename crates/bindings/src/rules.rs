//! Bindings of the search in `tabsight-rules`.

use pyo3::prelude::*;
use tabsight_base::chance::Estimate;
use tabsight_base::{Result, Table};
use tabsight_rules::{ClassWeight, Condition, Direction, Options};

use crate::dataset::DatasetArg;
use crate::error::OrRaise;
use crate::model::RuleModel;
use crate::policy::PyEstimate;
use crate::run::Runtime;
use crate::table::PyLevel;

/// The dictionary that Python's `search_options` builds.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct OptionsArg {
    n_rules: Option<usize>,
    max_conditions: usize,
    cuts: Vec<(String, Vec<f64>)>,
    increasing: Vec<String>,
    decreasing: Vec<String>,
    require: Vec<String>,
    positive: Option<PyLevel>,
    class_weight: ClassWeightArg,
}

/// The dictionary that Python's `class_weight` builds.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ClassWeightArg {
    is_balanced: bool,
    given: Option<Vec<(PyLevel, f64)>>,
}

impl From<ClassWeightArg> for ClassWeight {
    fn from(weight: ClassWeightArg) -> Self {
        match weight.given {
            _ if weight.is_balanced => Self::Balanced,
            Some(all) => Self::Given(all.into_iter().map(|(class, it)| (class.0, it)).collect()),
            None => Self::Uniform,
        }
    }
}

impl From<OptionsArg> for Options {
    fn from(given: OptionsArg) -> Self {
        let increasing = given.increasing.into_iter().map(|name| (name, Direction::Increasing));
        let decreasing = given.decreasing.into_iter().map(|name| (name, Direction::Decreasing));
        Self {
            n_rules: given.n_rules,
            max_conditions: given.max_conditions,
            cuts: given.cuts,
            monotone: increasing.chain(decreasing).collect(),
            require: given.require,
            positive: given.positive.map(|level| level.0),
            class_weight: given.class_weight.into(),
        }
    }
}

/// A rule's text, or a model and the position of one of its rules.
#[derive(FromPyObject)]
enum RuleArg {
    Text(String),
    Kept(Py<RuleModel>, usize),
}

impl RuleArg {
    fn conditions(&self, table: &Table<'_>) -> Result<Vec<Condition>> {
        let (model, position) = match self {
            Self::Text(text) => return Condition::parse(text, table),
            Self::Kept(model, position) => (&model.get().0, *position),
        };
        // Blanks stay on the side where the model put them.
        let own = &model.rules()[position].conditions;
        let kept = own.iter().zip(model.resolved(own));
        Ok(kept.map(|(own, it)| Condition { missing: it.missing, ..own.clone() }).collect())
    }
}

#[derive(IntoPyObject)]
struct HeldOutOut {
    path: Vec<PyEstimate>,
    stability: Option<f64>,
}

#[pyfunction]
fn fit_rules(
    dataset: DatasetArg<'_>,
    options: OptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<RuleModel> {
    let options = options.into();
    dataset.run(&runtime, |input, monitor| {
        tabsight_rules::fit(input, &options, monitor).map(RuleModel)
    })
}

#[pyfunction]
fn refit_rules(
    dataset: DatasetArg<'_>,
    rules: Vec<RuleArg>,
    options: OptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<RuleModel> {
    let options = options.into();
    dataset.run(&runtime, |input, monitor| {
        let rules = rules.iter().map(|rule| rule.conditions(&input.features));
        let rules = rules.collect::<Result<Vec<_>>>()?;
        tabsight_rules::refit(input, &rules, &options, monitor).map(RuleModel)
    })
}

#[pyfunction]
fn held_out_rules(
    dataset: DatasetArg<'_>,
    options: OptionsArg,
    n_folds: usize,
    seed: u64,
    runtime: Runtime<'_>,
) -> PyResult<HeldOutOut> {
    let options = options.into();
    let found = dataset.run(&runtime, |input, monitor| {
        tabsight_rules::held_out(input, &options, n_folds, seed, monitor)
    })?;
    let path = found.path.into_iter().map(Estimate::into).collect();
    Ok(HeldOutOut { path, stability: found.stability })
}

#[pyfunction]
fn scorecard(model: &RuleModel, max_points: usize) -> PyResult<RuleModel> {
    model.0.scorecard(max_points).map(RuleModel).or_raise()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_rules, module)?)?;
    module.add_function(wrap_pyfunction!(refit_rules, module)?)?;
    module.add_function(wrap_pyfunction!(held_out_rules, module)?)?;
    module.add_function(wrap_pyfunction!(scorecard, module)?)
}
