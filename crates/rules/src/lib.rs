//! A few readable if-then rules: fitting, explaining, saving and SQL.

mod condition;
#[doc(hidden)]
pub mod cuts;
pub mod limits;
#[doc(hidden)]
pub mod membership;
mod model;
mod options;
#[doc(hidden)]
pub mod outcome;
#[doc(hidden)]
pub mod patterns;
#[doc(hidden)]
pub mod rows;

pub use condition::{Condition, Test, short_threshold};
pub use model::{Dialect, Feature, Interval, Model, Parts, Rule, RuleEvaluation};
pub use options::{Aggregation, ClassWeight};
pub use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Kind, Level, Monitor, Note, NoteKind,
    Result, Table, Task,
};
