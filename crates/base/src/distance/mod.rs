//! Distances between rows, computed a tile at a time and never stored.
//!
//! Rows become [`Points`] through [`Gower`] (mixed columns with gaps) or [`Points::from_matrix`].
//! [`Points::nearest`] searches them, and [`Points::scan`] hands over every distance. A
//! [`KdTree`] hands over only those of near rows, and the same ones.
//!
//! ```
//! use tabsight_base::distance::Gower;
//! use tabsight_base::{Column, Monitor, Table};
//!
//! let monitor = Monitor::default();
//! let table = Table::new(vec![
//!     Column::numeric("age", vec![20.0, 30.0, 60.0]),
//!     Column::text("sex", [Some("f"), None, Some("m")]),
//! ])?;
//! let points = Gower::fit(&table, &monitor)?.points(&table, &monitor)?;
//! let others = points.nearest(&points, Some(&[0, 1, 2]), &monitor)?;
//! assert_eq!((others[0].row, others[0].distance), (1, 0.375));
//! # Ok::<(), tabsight_base::Error>(())
//! ```

mod gower;
mod kd_tree;
mod nearest;
mod points;
#[cfg(test)]
mod tests;
mod tile;

pub use gower::Gower;
pub use kd_tree::{KdTree, LEAF_SLOTS, TreeLabels, Visitor};
pub use nearest::{NO_ROW, Neighbour, minimum};
pub use points::{Norm, PREFETCHED_ROWS, Points};
pub use tile::{Batch, GOWER_BITS};
