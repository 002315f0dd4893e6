//! The catalogue: each measure's group, names and meaning.

use std::fmt;

use serde::Serialize;
use strum::VariantArray;
use tabsight_base::{Error, Result, Task};

/// A family of measures that look at a problem in one way.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Group {
    /// How well single columns, or one direction, separate the classes.
    FeatureBased,
    /// How the classes mix among near rows.
    Neighborhood,
    /// How closely single columns follow a numeric target.
    Correlation,
    /// How well a linear model does.
    Linearity,
    /// Whether near rows have near targets.
    Smoothness,
    /// How many columns there are for the rows.
    Dimensionality,
    /// How even the classes are.
    Balance,
    /// How each class hangs together in the graph of near rows.
    Network,
}

/// A measure, by its name in ECoL. [`Measure::meaning`] says what each one is.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr, strum::VariantArray,
)]
#[non_exhaustive]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Measure {
    F1, F1v, F2, F3, F4,
    N1, N2, N3, N4, N5, N6,
    C1, C2, C3, C4,
    L1, L2, L3,
    S1, S2, S3, S4,
    D1, D2, D3,
    B1, B2,
    G1, G2, G3,
}

use Measure::*;

impl Group {
    fn applies_to(self, task: Task) -> bool {
        match self {
            Self::Linearity | Self::Dimensionality => true,
            Self::Correlation | Self::Smoothness => task == Task::Regression,
            _ => task == Task::Classification,
        }
    }
}

impl Measure {
    /// The measures of classification or of regression, group by group.
    pub fn all(task: Task) -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied().filter(move |measure| measure.group().applies_to(task))
    }

    /// The measure of `task` with this name or [`alias`](Self::alias), in any letter case.
    pub fn parse(name: &str, task: Task) -> Result<Self> {
        let matches = |known: &str| known.eq_ignore_ascii_case(name);
        let found = Self::all(task).find(|m| matches(m.name()) || m.alias().is_some_and(matches));
        found.ok_or_else(|| {
            let names: Vec<&str> = Self::all(task).map(Self::name).collect();
            let task: &str = task.into();
            let expected = format!("a {task} measure: {}", names.join(", "));
            Error::option("measures", format!("{name:?}"), expected)
        })
    }

    /// The name in ECoL.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The name in the literature, where that differs.
    pub fn alias(self) -> Option<&'static str> {
        Some(match self {
            N5 => "T1",
            N6 => "LSC",
            D1 => "T2",
            D2 => "T3",
            D3 => "T4",
            B1 => "C1",
            B2 => "C2",
            G1 => "Density",
            G2 => "ClsCoef",
            G3 => "Hubs",
            _ => return None,
        })
    }

    /// The measure's family.
    pub fn group(self) -> Group {
        match self {
            F1 | F1v | F2 | F3 | F4 => Group::FeatureBased,
            N1 | N2 | N3 | N4 | N5 | N6 => Group::Neighborhood,
            C1 | C2 | C3 | C4 => Group::Correlation,
            L1 | L2 | L3 => Group::Linearity,
            S1 | S2 | S3 | S4 => Group::Smoothness,
            D1 | D2 | D3 => Group::Dimensionality,
            B1 | B2 => Group::Balance,
            G1 | G2 | G3 => Group::Network,
        }
    }

    /// Whether a higher value means a harder problem, as it does for all but C1 and C2.
    pub fn higher_is_harder(self) -> bool {
        !matches!(self, C1 | C2)
    }

    /// What the value is, in one line.
    pub fn meaning(self, task: Task) -> &'static str {
        match self {
            F1 => "share of a column's variation that the class leaves unexplained",
            F1v => "how much two classes overlap along the best mix of columns",
            F2 => "share of the columns' joint range that both classes reach",
            F3 => "share of rows that the best column cannot place for sure",
            F4 => "share of rows that all columns, in turn, cannot place for sure",
            N1 => "share of rows that lie next to a row of another class",
            N2 => "distance to a row's own class against another (0.5: the same)",
            N3 => "share of rows whose most similar row is of another class",
            N4 => "how often a blend of two rows of a class resembles another class",
            N5 => "patches of one class that it takes to cover the rows, per row",
            N6 => "share of the table that lies beyond a row's nearest other class",
            C1 => "how closely the best column rises or falls with the target",
            C2 => "how closely an average column rises or falls with the target",
            C3 => "share of rows to drop before a column follows the target closely",
            C4 => "share of rows that no line on a single column comes near",
            L1 if task == Task::Regression => "how far a linear fit misses, on its training rows",
            L2 if task == Task::Regression => "squared miss of a linear fit, on its training rows",
            L3 if task == Task::Regression => {
                "squared miss of that fit on blends of rows with like targets"
            }
            L1 => "how far training rows lie on the wrong side of a linear model",
            L2 => "share of its training rows that a linear model gets wrong",
            L3 => "how often that model gets a blend of two rows of a class wrong",
            S1 => "how much the target differs between neighbouring rows",
            S2 => "how much rows with like targets differ in their columns",
            S3 => "squared miss when the most similar row's target is the guess",
            S4 => "squared miss of that guess on blends of rows with like targets",
            D1 => "columns per row, counting each level as a column",
            D2 => "directions that hold 95% of the variation, per row",
            D3 => {
                "those directions per column (low: columns are related, or a few have large units)"
            }
            B1 => "how uneven the class sizes are, by entropy (0: all equal)",
            B2 => "how uneven the class sizes are, by their ratios (0: all equal)",
            G1 => "share of pairs of rows that are not both similar and of one class",
            G2 => "how rarely two of a row's neighbours in its class are neighbours",
            G3 => "how far a row is from the busiest part of any class",
        }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// The measures that a call must compute.
pub(crate) struct Wanted(pub Vec<Measure>);

impl Wanted {
    pub fn has(&self, measure: Measure) -> bool {
        self.0.contains(&measure)
    }

    pub fn any(&self, measures: &[Measure]) -> bool {
        measures.iter().any(|&measure| self.has(measure))
    }

    /// Those of `measures` that are wanted.
    pub fn among(&self, measures: &[Measure]) -> Self {
        Self(measures.iter().copied().filter(|&measure| self.has(measure)).collect())
    }

    /// The names of those of `measures` that are wanted, for a note.
    pub fn names(&self, measures: &[Measure]) -> String {
        let wanted = measures.iter().filter(|&&measure| self.has(measure));
        wanted.map(|measure| measure.name()).collect::<Vec<_>>().join(", ")
    }
}
