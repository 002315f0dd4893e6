//! Bindings of `tabsight-forest`.

mod model;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use tabsight_base::parse_choice;
use tabsight_forest::{ClassWeight, Fold, Folds, Options, Size};

use crate::error::OrRaise;
use crate::run::Runtime;
use crate::table::{PyLevel, TableArg};
use model::RuleModel;

/// The dictionary that Python's `crate_options` builds.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct OptionsArg {
    task: String,
    n_rules: Option<usize>,
    p0: Option<f64>,
    max_rules: usize,
    q: usize,
    discrete_limit: usize,
    cuts: Vec<(String, Vec<f64>)>,
    n_trees: Option<usize>,
    n_trees_step: usize,
    alpha: f64,
    mtry: Option<usize>,
    max_depth: usize,
    replace: bool,
    sample_fraction: Option<f64>,
    aggregation: String,
    balanced: bool,
    class_weight: Option<Vec<(PyLevel, f64)>>,
    seed: u64,
}

impl OptionsArg {
    fn convert(self) -> PyResult<Options> {
        let class_weight = match self.class_weight {
            _ if self.balanced => ClassWeight::Balanced,
            Some(given) => ClassWeight::Given(given.into_iter().map(|(k, v)| (k.0, v)).collect()),
            None => ClassWeight::Uniform,
        };
        Ok(Options {
            task: parse_choice("task", &self.task).or_raise()?,
            size: self
                .p0
                .map(Size::Frequency)
                .or(self.n_rules.map(Size::Rules))
                .unwrap_or_default(),
            max_rules: self.max_rules,
            q: self.q,
            discrete_limit: self.discrete_limit,
            cuts: self.cuts,
            n_trees: self.n_trees,
            n_trees_step: self.n_trees_step,
            alpha: self.alpha,
            mtry: self.mtry,
            max_depth: self.max_depth,
            replace: self.replace,
            sample_fraction: self.sample_fraction,
            aggregation: parse_choice("aggregation", &self.aggregation).or_raise()?,
            class_weight,
            seed: self.seed,
        })
    }
}

type Weights<'py> = Option<PyReadonlyArray1<'py, f64>>;
type Rows<'py> = PyReadonlyArray1<'py, usize>;

/// The folds, repeats and groups of random folds, or each given fold's training and test rows.
#[derive(FromPyObject)]
enum FoldsArg<'py> {
    Random(usize, usize, Option<PyReadonlyArray1<'py, u32>>),
    Given(Vec<(Rows<'py>, Rows<'py>)>),
}

fn copied(weights: Weights<'_>) -> Option<Vec<f64>> {
    weights.map(|weights| weights.as_array().to_vec())
}

#[pyfunction]
fn fit_rules(
    features: TableArg<'_>,
    target: TableArg<'_>,
    weights: Weights<'_>,
    options: OptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<RuleModel> {
    let (features, target) = (features.view()?, target.view()?);
    let (weights, options) = (copied(weights), options.convert()?);
    runtime.run(|monitor| {
        let (features, target) = (features.build(monitor)?, target.build(monitor)?);
        tabsight_forest::fit(&features, &target, weights.as_deref(), &options, monitor)
            .map(RuleModel)
    })
}

/// The best model, `p0_pred`, `p0_stab`, the number of repeats and the rows of the table.
type Tuned = (RuleModel, f64, f64, usize, Vec<[f64; 7]>);

#[pyfunction]
fn cross_validate_rules(
    features: TableArg<'_>,
    target: TableArg<'_>,
    weights: Weights<'_>,
    options: OptionsArg,
    folds: FoldsArg<'_>,
    runtime: Runtime<'_>,
) -> PyResult<Tuned> {
    let (features, target) = (features.view()?, target.view()?);
    let (weights, options) = (copied(weights), options.convert()?);
    let fold = |(train, test): &(Rows<'_>, Rows<'_>)| Fold {
        train: train.as_array().to_vec(),
        test: test.as_array().to_vec(),
    };
    let folds = match folds {
        FoldsArg::Given(folds) => Folds::Given(folds.iter().map(fold).collect()),
        FoldsArg::Random(n_folds, n_repeats, groups) => {
            Folds::Random { n_folds, n_repeats, groups: groups.map(|it| it.as_array().to_vec()) }
        }
    };
    let cv = runtime.run(|monitor| {
        let (features, target, weights) =
            (features.build(monitor)?, target.build(monitor)?, weights.as_deref());
        tabsight_forest::cross_validate(&features, &target, weights, &options, &folds, monitor)
    })?;
    let rows = cv.points.iter().map(|point| {
        let (rules, stability, error) = (point.n_rules, point.stability, point.error);
        [point.p0, rules.mean, stability.mean, error.mean, rules.se, stability.se, error.se]
    });
    Ok((RuleModel(cv.best), cv.p0_pred, cv.p0_stab, cv.n_repeats, rows.collect()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<RuleModel>()?;
    module.add_function(wrap_pyfunction!(fit_rules, module)?)?;
    module.add_function(wrap_pyfunction!(cross_validate_rules, module)?)
}
