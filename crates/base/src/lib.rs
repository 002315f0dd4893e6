#![doc = include_str!("../README.md")]

pub mod chance;
pub mod cuts;
mod dataset;
pub mod distance;
mod error;
pub mod folds;
mod groups;
pub mod memory;
pub mod metrics;
mod monitor;
mod note;
pub mod quantile;
pub mod random;
pub mod screen;
pub mod simd;
mod table;
pub mod tails;
mod target;
pub mod text;
pub mod time;

pub use dataset::{Dataset, Input};
pub use error::{Error, Result, parse_choice};
pub use groups::Groups;
pub use monitor::{Monitor, Stage};
pub use note::{Note, NoteKind};
pub use screen::{Screened, WildValues};
pub use table::*;
pub use target::{Target, Task, TaskChoice, stray_classes};
