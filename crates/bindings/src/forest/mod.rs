//! Bindings of `tabsight-forest`.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use tabsight_base::parse_choice;
use tabsight_forest::{CvPoint, Fold, Folds, Options, Size, cross_validate_input, fit_input};

use crate::dataset::DatasetArg;
use crate::error::OrRaise;
use crate::model::RuleModel;
use crate::note::{PyNote, notes_out};
use crate::rules::ClassWeightArg;
use crate::run::Runtime;

/// The dictionary that Python's `crate_options` builds.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct OptionsArg {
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
    class_weight: ClassWeightArg,
    seed: u64,
}

impl OptionsArg {
    fn convert(self) -> PyResult<Options> {
        Ok(Options {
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
            class_weight: self.class_weight.into(),
            seed: self.seed,
            ..Options::default()
        })
    }
}

/// Positions of rows.
#[derive(FromPyObject)]
struct FoldArg<'py> {
    train: PyReadonlyArray1<'py, usize>,
    test: PyReadonlyArray1<'py, usize>,
}

#[derive(FromPyObject)]
enum FoldsArg<'py> {
    Random { n_folds: usize, n_repeats: usize },
    Given(Vec<FoldArg<'py>>),
}

impl FoldsArg<'_> {
    fn convert(self) -> Folds {
        let fold = |FoldArg { train, test }: FoldArg<'_>| Fold {
            train: train.as_array().to_vec(),
            test: test.as_array().to_vec(),
        };
        match self {
            Self::Random { n_folds, n_repeats } => {
                Folds::Random { n_folds, n_repeats, groups: None }
            }
            Self::Given(folds) => Folds::Given(folds.into_iter().map(fold).collect()),
        }
    }
}

#[derive(IntoPyObject)]
struct CrossValidationOut {
    best: RuleModel,
    p0_pred: f64,
    p0_stab: f64,
    points: Vec<PointOut>,
    notes: Vec<PyNote>,
}

#[derive(IntoPyObject)]
struct PointOut {
    p0: f64,
    n_rules: f64,
    stability: f64,
    error: f64,
    n_rules_se: f64,
    stability_se: f64,
    error_se: f64,
}

impl PointOut {
    fn new(point: &CvPoint) -> Self {
        Self {
            p0: point.p0,
            n_rules: point.n_rules.mean,
            stability: point.stability.mean,
            error: point.error.mean,
            n_rules_se: point.n_rules.se,
            stability_se: point.stability.se,
            error_se: point.error.se,
        }
    }
}

#[pyfunction]
fn fit_sirus(
    dataset: DatasetArg<'_>,
    options: OptionsArg,
    runtime: Runtime<'_>,
) -> PyResult<RuleModel> {
    let options = options.convert()?;
    dataset.run(&runtime, |input, monitor| fit_input(input, &options, monitor).map(RuleModel))
}

#[pyfunction]
fn cross_validate_sirus(
    dataset: DatasetArg<'_>,
    options: OptionsArg,
    folds: FoldsArg<'_>,
    runtime: Runtime<'_>,
) -> PyResult<CrossValidationOut> {
    let (options, folds) = (options.convert()?, folds.convert());
    let cv = dataset
        .run(&runtime, |input, monitor| cross_validate_input(input, &options, &folds, monitor))?;
    Ok(CrossValidationOut {
        best: RuleModel(cv.best),
        p0_pred: cv.p0_pred,
        p0_stab: cv.p0_stab,
        points: cv.points.iter().map(PointOut::new).collect(),
        notes: notes_out(&cv.notes),
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_sirus, module)?)?;
    module.add_function(wrap_pyfunction!(cross_validate_sirus, module)?)
}
