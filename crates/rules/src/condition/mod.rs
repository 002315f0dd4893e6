//! One test on one column.

pub(crate) mod format;
mod parse;
mod threshold;
mod wording;

use std::sync::Arc;

use tabsight_base::{Kind, Level};

pub use threshold::short_threshold;
pub use wording::wrap;
pub(crate) use wording::{clauses, is_flag};

/// A test on one column, such as `age < 42` or `colour in {blue, green}`.
///
/// It means what it prints: a missing value fails unless the text says `or missing`. A model may
/// first put a typical value in the place of a blank or an unseen level; see
/// [`Feature`](crate::Feature).
///
/// ```
/// use tabsight_rules::{Condition, Kind, Test};
///
/// let test = Test::AtLeast(1_577_836_800.0);
/// let recent = Condition { feature: "sold".into(), kind: Kind::Date, test, missing: true };
/// assert_eq!(recent.to_string(), "sold >= 2020-01-01 or missing");
/// assert_eq!(recent.negated().to_string(), "sold < 2020-01-01");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// The column's name.
    pub feature: String,
    /// What the column's numbers mean.
    pub kind: Kind,
    /// Which of the values that are present pass.
    pub test: Test,
    /// Whether a missing value passes.
    pub missing: bool,
}

/// What a [`Condition`] asks of a value that is present. Dates and times are in seconds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Test {
    /// It is less than the threshold.
    Below(f64),
    /// It is the threshold or more.
    AtLeast(f64),
    /// It is one of these levels, which are ascending.
    In(Vec<Level>),
    /// It is none of these levels, which are ascending.
    NotIn(Vec<Level>),
    /// It comes before the cut in its column's order.
    LevelBelow(OrderedCut),
    /// It does not come before the cut in its column's order.
    LevelAtLeast(OrderedCut),
    /// None passes.
    IsMissing,
    /// All pass.
    IsNotMissing,
}

/// A place in the order of a column's levels.
#[derive(Clone, Debug, PartialEq)]
pub struct OrderedCut {
    order: Arc<[Level]>,
    at: usize,
}

impl OrderedCut {
    /// The cut before `order[at]`; `order` runs from low to high. Panics unless there is a level on
    /// each side.
    pub fn new(order: impl Into<Arc<[Level]>>, at: usize) -> Self {
        let order = order.into();
        assert!((1..order.len()).contains(&at), "a cut needs a level on each side");
        Self { order, at }
    }

    /// All the levels, from low to high.
    pub fn order(&self) -> &[Level] {
        &self.order
    }

    /// The levels before the cut.
    pub fn below(&self) -> &[Level] {
        &self.order[..self.at]
    }

    /// The first level after the cut.
    pub fn level(&self) -> &Level {
        &self.order[self.at]
    }
}

impl Test {
    /// The operator: `<`, `>=`, `in`, `not in`, `is missing` or `is not missing`.
    pub fn op(&self) -> &'static str {
        match self {
            Self::Below(_) | Self::LevelBelow(_) => "<",
            Self::AtLeast(_) | Self::LevelAtLeast(_) => ">=",
            Self::In(_) => "in",
            Self::NotIn(_) => "not in",
            Self::IsMissing => "is missing",
            Self::IsNotMissing => "is not missing",
        }
    }

    /// The levels that the test knows of: its list, or its column's whole order.
    pub fn levels(&self) -> &[Level] {
        match self {
            Self::In(levels) | Self::NotIn(levels) => levels,
            Self::LevelBelow(cut) | Self::LevelAtLeast(cut) => cut.order(),
            _ => &[],
        }
    }

    /// Whether `value` passes. A number is a [`Level::Float`].
    pub fn passes(&self, value: &Level) -> bool {
        match self {
            Self::Below(threshold) => value.as_number().is_some_and(|value| value < *threshold),
            Self::AtLeast(threshold) => value.as_number().is_some_and(|value| value >= *threshold),
            Self::In(levels) => levels.binary_search(value).is_ok(),
            Self::NotIn(levels) => levels.binary_search(value).is_err(),
            Self::LevelBelow(cut) => cut.below().contains(value),
            Self::LevelAtLeast(cut) => !cut.below().contains(value),
            Self::IsMissing => false,
            Self::IsNotMissing => true,
        }
    }

    /// The test that exactly the other values pass.
    pub fn negated(&self) -> Self {
        match self.clone() {
            Self::Below(threshold) => Self::AtLeast(threshold),
            Self::AtLeast(threshold) => Self::Below(threshold),
            Self::In(levels) => Self::NotIn(levels),
            Self::NotIn(levels) => Self::In(levels),
            Self::LevelBelow(cut) => Self::LevelAtLeast(cut),
            Self::LevelAtLeast(cut) => Self::LevelBelow(cut),
            Self::IsMissing => Self::IsNotMissing,
            Self::IsNotMissing => Self::IsMissing,
        }
    }
}

impl Condition {
    /// Whether `value` passes; `None` is missing.
    pub fn passes(&self, value: Option<&Level>) -> bool {
        value.map_or(self.missing, |value| self.test.passes(value))
    }

    /// The condition that holds for exactly the other rows.
    pub fn negated(&self) -> Self {
        let (feature, kind) = (self.feature.clone(), self.kind);
        Self { feature, kind, test: self.test.negated(), missing: !self.missing }
    }
}
