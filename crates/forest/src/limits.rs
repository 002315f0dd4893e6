//! The largest inputs and options that are accepted. Anything above is refused at once.

pub use tabsight_rules::limits::*;

/// Trees of a forest.
pub const MAX_TREES: usize = 2_000_000;
/// Trees at which the stopping rule gives up.
pub const MAX_AUTOMATIC_TREES: usize = 100_000;
/// Nodes of a forest, counted as if every tree were full. Each may be a path to remember.
pub const MAX_NODES: usize = 1 << 24;
/// Forests of one cross-validation.
pub const MAX_FOLDS: usize = 10_000;
