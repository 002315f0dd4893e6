#![doc = include_str!("../README.md")]

mod dataset;
pub mod distance;
mod error;
pub mod memory;
mod monitor;
pub mod quantile;
pub mod random;
pub mod simd;
mod table;
pub mod tails;
mod target;
pub mod text;

pub use dataset::Dataset;
pub use error::{Error, Result, parse_choice};
pub use monitor::{Monitor, Stage};
pub use table::{
    Categories, Column, Contents, Dense, DenseValues, Kind, Level, MISSING, NumberRange, Numbers,
    Screened, Table,
};
pub use target::{Target, Task};
