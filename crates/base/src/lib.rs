#![doc = include_str!("../README.md")]

// The hidden items serve the other tabsight crates, and may change in any release.
#[doc(hidden)]
pub mod chance;
#[doc(hidden)]
pub mod cuts;
mod dataset;
#[doc(hidden)]
pub mod distance;
mod error;
#[doc(hidden)]
pub mod folds;
mod groups;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod metrics;
mod monitor;
mod note;
#[doc(hidden)]
pub mod quantile;
#[doc(hidden)]
pub mod random;
#[doc(hidden)]
pub mod screen;
#[doc(hidden)]
pub mod simd;
mod table;
#[doc(hidden)]
pub mod tails;
mod target;
mod task;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod time;

pub use dataset::{Dataset, Input};
#[doc(hidden)]
pub use error::parse_choice;
pub use error::{Error, Result};
pub use groups::Groups;
pub use monitor::{Monitor, Stage};
pub use ndarray;
pub use note::{Note, NoteKind};
pub use screen::{Screened, WildValues};
pub use table::*;
pub use target::Target;
#[doc(hidden)]
pub use target::stray_classes;
pub use task::Task;
#[doc(hidden)]
pub use task::TaskChoice;
