//! The largest inputs and options that are accepted. Anything above is refused at once.

/// Classes of a target.
pub const MAX_CLASSES: usize = 100;
/// Rules of a model.
pub const MAX_RULES: usize = 500;
/// Depth of the trees, which is the most conditions that a rule can have.
pub const MAX_DEPTH: usize = 8;
/// Trees of a forest.
pub const MAX_TREES: usize = 2_000_000;
/// Trees at which the stopping rule gives up.
pub const MAX_AUTOMATIC_TREES: usize = 100_000;
/// Nodes of a forest, counted as if every tree were full. Each may be a path to remember.
pub const MAX_NODES: usize = 1 << 24;
/// Bins of a column, which bounds `q`, `discrete_limit` and the length of each of `cuts`.
pub const MAX_BINS: usize = 250;
/// Columns of a table.
pub const MAX_COLUMNS: usize = 1 << 22;
/// Forests of one cross-validation.
pub const MAX_FOLDS: usize = 10_000;
/// Numbers in one result of `predict` or `explain`.
pub const MAX_RESULT_CELLS: usize = 1 << 30;
