#![doc = include_str!("../README.md")]

mod condition;
#[doc(hidden)]
pub mod cuts;
mod fit;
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

pub use condition::{Condition, OrderedCut, Test, short_threshold, wrap};
pub use fit::{Direction, HeldOut, Options, fit, held_out, refit, stability};
#[doc(hidden)]
pub use fit::{checks, fit_with_rounding};
pub use model::*;
pub use ndarray;
pub use options::{Aggregation, ClassWeight};
pub use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Kind, Level, Monitor, Note, NoteKind,
    Result, Table, Task,
};
