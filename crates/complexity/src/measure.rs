//! The catalogue: each measure's group, names and meaning.

use std::fmt;

use strum::VariantArray;
use tabsight_base::{Error, Result, Task};

/// A family of measures that look at a problem in one way.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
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
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray,
)]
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
            F1 => "share of a column's variance that lies within classes",
            F1v => "overlap of two classes along their best direction",
            F2 => "volume of the box in which two classes overlap",
            F3 => "share of rows that the best column cannot separate",
            F4 => "share of rows that all columns in turn cannot separate",
            N1 => "share of rows on a border between classes",
            N2 => "distance to own class against other classes (0.5: as near)",
            N3 => "error of the nearest neighbour, leaving one out",
            N4 => "error of the nearest neighbour between rows of one class",
            N5 => "one-class balls needed to cover the rows, per row",
            N6 => "1 less the share of rows nearer than any other class",
            C1 => "rank correlation of the best column with the target",
            C2 => "rank correlation of a column with the target",
            C3 => "share of rows to drop until a column's correlation is 0.9",
            C4 => "share of rows that lines on single columns cannot fit",
            L1 if task == Task::Regression => "absolute error of a linear fit",
            L2 if task == Task::Regression => "squared error of a linear fit",
            L3 if task == Task::Regression => "squared error of a linear fit between rows",
            L1 => "how far errors lie beyond a linear boundary",
            L2 => "error of a linear boundary",
            L3 => "error of a linear boundary between rows of one class",
            S1 => "gap in the target between near rows",
            S2 => "distance between rows with near targets",
            S3 => "squared error of the nearest neighbour, leaving one out",
            S4 => "squared error of the nearest neighbour between rows",
            D1 => "columns per row",
            D2 => "principal components per row",
            D3 => "principal components per column",
            B1 => "imbalance of the classes, by entropy",
            B2 => "imbalance of the classes, by their ratio",
            G1 => "sparseness of links between near rows of one class",
            G2 => "how rarely a row's linked rows are linked to each other",
            G3 => "how far a row is from being a hub of those links",
        }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// The measures that a call must compute.
pub(crate) struct Selection(pub Vec<Measure>);

impl Selection {
    pub fn has(&self, measure: Measure) -> bool {
        self.0.contains(&measure)
    }

    pub fn any(&self, measures: &[Measure]) -> bool {
        measures.iter().any(|&measure| self.has(measure))
    }

    /// The names of those of `measures` that are wanted, for a note.
    pub fn names(&self, measures: &[Measure]) -> String {
        let wanted = measures.iter().filter(|&&measure| self.has(measure));
        wanted.map(|measure| measure.name()).collect::<Vec<_>>().join(", ")
    }
}
