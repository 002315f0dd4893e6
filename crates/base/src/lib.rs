//! What the tabsight crates share: the typed [`Table`] and its screening, targets and weights,
//! quantiles, seeded random streams, the choice of vector instructions, and the [`Monitor`] that
//! reports progress and cancels a call.
//!
//! Each analysis crate re-exports the types that its users need.
//!
//! ```
//! use tabsight_base::{Column, Monitor, Screened, Table};
//!
//! let table = Table::new(vec![
//!     Column::numeric("age", vec![31.0, f64::NAN, 58.0]),
//!     Column::text("sex", [Some("f"), Some("m"), None]),
//!     Column::numeric("year", vec![2002.0; 3]),
//! ])?;
//! let mut notes = Vec::new();
//! let gaps = table.screen(&Monitor::default(), &mut notes, |column| Ok(column.n_missing()))?;
//! assert_eq!(gaps, [Screened::Usable(1), Screened::Usable(1), Screened::Constant]);
//! # Ok::<(), tabsight_base::Error>(())
//! ```

mod dataset;
pub mod distance;
mod error;
mod monitor;
pub mod quantile;
pub mod random;
pub mod simd;
mod table;
mod target;
pub mod text;

pub use dataset::Dataset;
pub use error::{Error, Result, parse_choice};
pub use monitor::{Monitor, Stage};
pub use table::{
    Categories, Column, Dense, DenseValues, Kind, Level, MISSING, NumberRange, Numbers, Screened,
    Table,
};
pub use target::{Target, Task};
