#![doc = include_str!("../README.md")]

mod bins;
mod condition;
mod cross_validation;
mod fit;
pub mod limits;
mod membership;
mod model;
mod options;
mod outcome;
mod patterns;
mod problem;
mod selection;
mod trees;
mod weights;

pub use condition::{Condition, Test, short_threshold};
pub use cross_validation::{CrossValidation, CvPoint, Estimate, Fold, Folds, cross_validate};
pub use fit::fit;
pub use model::{Dialect, Feature, Interval, Model, Rule, RuleEvaluation};
pub use options::{Aggregation, ClassWeight, Options, Size};
pub use tabsight_base::{Categories, Column, Error, Kind, Level, Monitor, Result, Table, Task};
