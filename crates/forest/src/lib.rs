#![doc = include_str!("../README.md")]

mod bins;
mod cross_validation;
mod fit;
pub mod limits;
mod options;
mod problem;
mod selection;
mod trees;
mod weights;

pub use cross_validation::{
    CrossValidation, CvPoint, Estimate, Folds, cross_validate, cross_validate_input,
};
pub use fit::{fit, fit_input};
pub use ndarray;
pub use options::{Options, Size};
pub use tabsight_base::folds::Fold;
pub use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Kind, Level, Monitor, Note, NoteKind,
    Result, Table, Task, WildValues,
};
pub use tabsight_rules::{
    Aggregation, Band, ClassWeight, Condition, Cutoff, Dialect, Feature, Interval, Layout, Metric,
    Model, OrderedCut, Predicted, PrintedRules, Reason, Reasons, Rule, RuleEvaluation, Sirus,
    SqlOutput, Test, Validation, ValidationOptions, short_threshold,
};
