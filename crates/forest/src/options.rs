//! The options of a fit, and their checks.

use tabsight_base::{Error, Result, Task};
use tabsight_rules::checks::{check_count, check_cuts};

use crate::bins::Binned;
use crate::limits::{MAX_BINS, MAX_DEPTH, MAX_NODES, MAX_RULES, MAX_TREES};
use crate::{Aggregation, ClassWeight};

/// How many rules a model gets.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Size {
    /// Ten, or three per class if that is more.
    #[default]
    Auto,
    /// This many, if the forest has as many independent paths.
    Rules(usize),
    /// Those that occur in more than this share of the trees (p0), up to `max_rules`.
    Frequency(f64),
}

/// The options of [`fit_input`](crate::fit_input) and
/// [`cross_validate_input`](crate::cross_validate_input).
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// Classification or regression, unless the [`Input`](crate::Input) names its task.
    pub task: Task,
    /// How many rules to keep.
    pub size: Size,
    /// The most rules that [`Size::Frequency`] and cross-validation select, counting those that
    /// then get weight 0.
    pub max_rules: usize,
    /// A numeric column is cut at its inner `q`-quantiles.
    pub q: usize,
    /// A numeric column with no more values than this is cut at each.
    pub discrete_limit: usize,
    /// Thresholds to use in place of the quantiles, by column name. Dates are in seconds.
    pub cuts: Vec<(String, Vec<f64>)>,
    /// The number of trees; `None` grows them until the rules are stable.
    pub n_trees: Option<usize>,
    /// Trees grown between two tests of the stopping rule.
    pub n_trees_step: usize,
    /// Growing stops once two forests would be expected to share `1 - alpha` of their rules.
    pub alpha: f64,
    /// Columns tried at each node; `None` is a third of them, or two of a narrow table in which
    /// some column has few values.
    pub mtry: Option<usize>,
    /// The depth of the trees, and so the most conditions in a rule.
    pub max_depth: usize,
    /// Whether trees draw their rows with replacement.
    pub replace: bool,
    /// Draws per tree, as a share of the rows; `None` is 1 with replacement and 0.632 without.
    pub sample_fraction: Option<f64>,
    /// How a classifier combines its rules.
    pub aggregation: Aggregation,
    /// A classifier's weights by class.
    pub class_weight: ClassWeight,
    /// The seed of every random draw.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            task: Task::Auto,
            size: Size::Auto,
            max_rules: 25,
            q: 10,
            discrete_limit: 10,
            cuts: Vec::new(),
            n_trees: None,
            n_trees_step: 1000,
            alpha: 0.05,
            mtry: None,
            max_depth: 2,
            replace: true,
            sample_fraction: None,
            aggregation: Aggregation::Weighted,
            class_weight: ClassWeight::Uniform,
            seed: 0,
        }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<()> {
        match self.size {
            Size::Rules(n_rules) => check_count("n_rules", n_rules, 1, MAX_RULES)?,
            Size::Frequency(p0) if !(0.0..1.0).contains(&p0) => {
                return Err(Error::option("p0", p0, "a share of at least 0 and below 1"));
            }
            _ => {}
        }
        check_count("max_rules", self.max_rules, 1, MAX_RULES)?;
        check_count("q", self.q, 2, MAX_BINS)?;
        check_count("discrete_limit", self.discrete_limit, 0, MAX_BINS)?;
        check_count("max_depth", self.max_depth, 1, MAX_DEPTH)?;
        check_count("n_trees_step", self.n_trees_step, 1, MAX_TREES)?;
        check_count("n_trees", self.n_trees.unwrap_or(1), 1, self.most_trees())?;
        if self.mtry == Some(0) {
            return Err(Error::option("mtry", 0, "at least 1"));
        }
        if !(self.alpha > 0.0 && self.alpha < 1.0) {
            return Err(Error::option("alpha", self.alpha, "a number between 0 and 1"));
        }
        let fraction = self.fraction();
        if !(fraction > 0.0 && fraction <= 1.0) {
            return Err(Error::option("sample_fraction", fraction, "above 0 and at most 1"));
        }
        check_cuts(&self.cuts)
    }

    pub(crate) fn most_trees(&self) -> usize {
        MAX_TREES.min(MAX_NODES >> (self.max_depth + 1))
    }

    pub(crate) fn fraction(&self) -> f64 {
        self.sample_fraction.unwrap_or(if self.replace { 1.0 } else { 0.632 })
    }

    /// Whether the paper's `mtry` would be 1 on `columns`, of which some have few cuts. Those would
    /// then be the most frequent whether they matter or not, as a node has no choice.
    pub(crate) fn is_narrow(&self, columns: &[Binned]) -> bool {
        self.mtry.is_none() && columns.len() / 3 < 2 && columns.iter().any(Binned::has_few_cuts)
    }

    /// How many of the `columns` that can be split on are tried at each node.
    pub(crate) fn columns_per_node(&self, columns: &[Binned]) -> usize {
        let usual = if self.is_narrow(columns) { 2 } else { columns.len() / 3 };
        self.mtry.unwrap_or(usual).min(columns.len()).max(1)
    }
}
