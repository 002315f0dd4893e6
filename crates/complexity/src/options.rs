//! Options and limits.

use tabsight_base::{Error, Result, Task};

use crate::measure::{Group, Measure, Wanted};

/// The most classes for the measures that visit every pair of them.
pub const MAX_PAIRED_CLASSES: usize = 1000;
/// The most rows for the network measures, whose graph takes a bit per pair of rows in a class.
pub const MAX_NETWORK_ROWS: usize = 150_000;
/// The most rows for C3, whose time is quadratic in them for each column.
pub const MAX_C3_ROWS: usize = 2_000_000;
/// The most neighbours for instance hardness.
pub const MAX_NEIGHBORS: usize = 500;

const AUTO_DISTANCE_ROWS: usize = 100_000;
const AUTO_COSTLY_ROWS: usize = 10_000;
const MIN_SAMPLE_ROWS: usize = 4;

/// How many rows the measures of quadratic cost may use. Beyond that they get a seeded sample,
/// stratified by class, and a note says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MaxRows {
    /// 10,000 for the network measures and C3, and 100,000 for the other distance measures.
    #[default]
    Auto,
    /// Every row.
    All,
    /// This many for all of them.
    AtMost(usize),
}

impl MaxRows {
    pub(crate) fn validate(self) -> Result<()> {
        match self {
            Self::AtMost(rows) if rows < MIN_SAMPLE_ROWS => {
                Err(Error::option("max_rows", rows, format!("at least {MIN_SAMPLE_ROWS}")))
            }
            _ => Ok(()),
        }
    }

    /// For the neighborhood and smoothness measures.
    pub(crate) fn for_distances(self) -> usize {
        self.or(AUTO_DISTANCE_ROWS)
    }

    /// For the network measures and C3.
    pub(crate) fn for_costly(self) -> usize {
        self.or(AUTO_COSTLY_ROWS)
    }

    fn or(self, auto: usize) -> usize {
        match self {
            Self::Auto => auto,
            Self::All => usize::MAX,
            Self::AtMost(rows) => rows,
        }
    }
}

/// The options of [`complexity`](crate::complexity).
#[derive(Clone, Debug)]
pub struct Options {
    /// Classification or regression; by default the input decides.
    pub task: Task,
    /// Groups to compute, besides `measures`. With neither, every measure is computed.
    pub groups: Vec<Group>,
    /// Measures to compute, by name, alias or group. They are text because "C1" depends on the task.
    pub measures: Vec<String>,
    /// The share of all rows that the network measures join each row to. 0.15 by default.
    pub eps: f64,
    /// When to sample.
    pub max_rows: MaxRows,
    /// Whether to work out what a shuffled target would give; true by default.
    pub chance: bool,
    /// Seeds samples, shuffles, interpolated points and the order of tied distances.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            task: Task::Auto,
            groups: Vec::new(),
            measures: Vec::new(),
            eps: 0.15,
            max_rows: MaxRows::Auto,
            chance: true,
            seed: 0,
        }
    }
}

impl Options {
    pub(crate) fn validate(&self) -> Result<()> {
        if !(self.eps > 0.0 && self.eps <= 1.0) {
            return Err(Error::option("eps", self.eps, "a share above 0 and at most 1"));
        }
        self.max_rows.validate()
    }

    pub(crate) fn wanted(&self, task: Task) -> Result<Wanted> {
        let mut groups: Vec<Group> = Measure::all(task).map(Measure::group).collect();
        groups.dedup();
        let listed = groups.iter().map(Into::into).collect::<Vec<&str>>().join(", ");
        let (mut asked, mut named) = (self.groups.clone(), Vec::new());
        for name in &self.measures {
            match name.parse() {
                Ok(group) => asked.push(group),
                Err(_) => named.push(Measure::parse(name, task).map_err(|_| {
                    let measures: Vec<&str> = Measure::all(task).map(Measure::name).collect();
                    let (measures, task): (_, &str) = (measures.join(", "), task.into());
                    let expected = format!("a {task} measure: {measures}; or a group: {listed}");
                    Error::option("measures", format!("{name:?}"), expected)
                })?),
            }
        }
        if let Some(&group) = asked.iter().find(|group| !groups.contains(group)) {
            let (group, task): (&str, &str) = (group.into(), task.into());
            let expected = format!("a {task} group: {listed}");
            return Err(Error::option("measures", format!("{group:?}"), expected));
        }
        let everything = named.is_empty() && asked.is_empty();
        let is_wanted = |measure: &Measure| {
            everything || named.contains(measure) || asked.contains(&measure.group())
        };
        Ok(Wanted(Measure::all(task).filter(is_wanted).collect()))
    }
}
