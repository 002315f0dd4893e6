//! One test on one column, and how it is printed.

pub(crate) mod format;
mod threshold;

use std::fmt;

use tabsight_base::{Kind, Level};

pub use threshold::short_threshold;

/// A test on one column, such as `age < 42` or `colour in {blue, green}`.
///
/// It means what it prints: a level that is not listed fails, and so does a missing value unless
/// the text says `or missing`.
///
/// ```
/// use tabsight_rules::{Condition, Kind, Test};
///
/// let test = Test::AtLeast(1_577_836_800.0);
/// let recent = Condition { feature: "sold".into(), kind: Kind::Date, test, missing: true };
/// assert_eq!(recent.to_string(), "sold >= 2020-01-01 or missing");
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
pub enum Test {
    /// It is less than the threshold.
    Below(f64),
    /// It is the threshold or more.
    AtLeast(f64),
    /// It is one of these levels, which are ascending.
    In(Vec<Level>),
    /// None passes; the condition's `missing` is true.
    IsMissing,
    /// All pass; the condition's `missing` is false.
    IsNotMissing,
}

impl Test {
    /// The operator, as printed: `<`, `>=`, `in`, `is missing` or `is not missing`.
    pub fn op(&self) -> &'static str {
        match self {
            Self::Below(_) => "<",
            Self::AtLeast(_) => ">=",
            Self::In(_) => "in",
            Self::IsMissing => "is missing",
            Self::IsNotMissing => "is not missing",
        }
    }
}

impl Condition {
    /// The text of all `conditions` holding at once: `age < 42 and (bmi >= 30 or missing)`.
    pub fn join(conditions: &[Self]) -> String {
        Self::clauses(conditions).join(" and ")
    }

    /// The texts that [`join`](Self::join) puts `and` between.
    pub fn clauses(conditions: &[Self]) -> Vec<String> {
        let text = |condition: &Self| match conditions.len() > 1 && condition.says_or_missing() {
            true => format!("({condition})"),
            false => condition.to_string(),
        };
        conditions.iter().map(text).collect()
    }

    fn says_or_missing(&self) -> bool {
        self.missing && self.test != Test::IsMissing
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", format::unambiguous(&self.feature, &[]), self.test.op())?;
        match &self.test {
            Test::Below(threshold) | Test::AtLeast(threshold) => {
                write!(formatter, " {}", format::of_kind(*threshold, self.kind))?;
            }
            Test::In(levels) => {
                let text =
                    |level: &Level| format::unambiguous(&level.to_string(), &[',', '{', '}']);
                let levels: Vec<String> = levels.iter().map(text).collect();
                write!(formatter, " {{{}}}", levels.join(", "))?;
            }
            Test::IsMissing | Test::IsNotMissing => {}
        }
        formatter.write_str(if self.says_or_missing() { " or missing" } else { "" })
    }
}
