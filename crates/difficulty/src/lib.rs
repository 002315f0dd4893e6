#![doc = include_str!("../README.md")]

mod columns;
mod feature;
mod folds;
mod linear;
mod problem;
mod rules;
mod shift;
mod splits;
mod suspects;

pub use feature::MAX_LEVELS;
pub use ndarray;
pub use problem::{Options, Problem, Rows};
pub use rules::HeldOutRules;
pub use shift::{Drift, Overlap};
pub use splits::{Split, choose_settings};
pub use suspects::Suspects;
pub use tabsight_base::{Column, Error, Groups, Input, Monitor, Result, Table, Target, Task};
