//! The largest inputs and options that are accepted. Anything above is refused at once.

/// Classes of a target.
pub const MAX_CLASSES: usize = 100;
/// Rules of a model.
pub const MAX_RULES: usize = 500;
/// Depth of the trees, which is the most conditions that a rule can have.
pub const MAX_DEPTH: usize = 8;
/// Bins of a column, which bounds `q`, `discrete_limit` and the length of each of `cuts`.
pub const MAX_BINS: usize = 250;
/// Columns of a table.
pub const MAX_COLUMNS: usize = 1 << 22;
/// Numbers in one result of `predict` or `explain`.
pub const MAX_RESULT_CELLS: usize = 1 << 30;
/// Steps of a baseline hazard that a model keeps.
pub const MAX_BASELINE_STEPS: usize = 2048;
/// Points of one rule in a scorecard.
pub const MAX_POINTS: i32 = 1000;
/// Reasons in SQL, and rules that can be one: the text grows with their square.
pub const MAX_SQL_REASONS: usize = 50;
/// Score bands of a validation.
pub const MAX_BANDS: usize = 100;
