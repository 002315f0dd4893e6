//! SIRUS: a few stable if-then rules from a random forest.

mod condition;

pub use condition::{Condition, Test, format_value, short_threshold};
pub use tabsight_base::{Kind, Level};
