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

pub use cross_validation::{CrossValidation, CvPoint, Estimate, Fold, Folds, cross_validate};
pub use fit::fit;
pub use options::{Options, Size};
pub use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Kind, Level, Monitor, Note, NoteKind,
    Result, Table, Task,
};
pub use tabsight_rules::{
    Aggregation, ClassWeight, Condition, Dialect, Feature, Interval, Model, Rule, RuleEvaluation,
    Test, short_threshold,
};
