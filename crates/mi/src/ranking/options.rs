//! The options of a ranking.

use tabsight_base::{Error, Result};

use super::Method;
use crate::Bins;
use crate::information::nats_per_unit;

/// How relevance I and redundancy R make a score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Scheme {
    /// The difference I − R.
    #[default]
    Mid,
    /// The quotient I/(R + 10⁻⁶), both in bits.
    Miq,
}

/// Which way the search runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Direction {
    /// Start from no column, and add the best one at each step.
    #[default]
    Forward,
    /// Start from all columns, and drop the worst one at each step.
    Backward,
}

/// How many columns a ranking returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Size {
    /// All of them.
    #[default]
    All,
    /// This many, or all if there are fewer.
    Count(usize),
    /// Those that add information beyond chance to the ones before them.
    Auto {
        /// The least number to return, whatever the tests say.
        min_features: usize,
    },
}

/// The options of [`rank_features`](crate::rank_features).
#[derive(Clone, Debug, PartialEq)]
pub struct RankOptions {
    /// The criterion.
    pub method: Method,
    /// For the criteria that weigh relevance against redundancy.
    pub scheme: Scheme,
    /// Forward or backward search.
    pub direction: Direction,
    /// How many columns to return.
    pub k: Size,
    /// How numeric columns and targets are binned.
    pub bins: Bins,
    /// The weight of redundancy in [`Method::Battiti`] and [`Method::Kwak`].
    pub beta: f64,
    /// Whether to remove the information that chance alone would give.
    pub correction: bool,
    /// Columns that come first, in this order, whatever they score.
    pub keep: Vec<String>,
    /// The base of the logarithm: e for nats, 2 for bits.
    pub base: f64,
}

impl Default for RankOptions {
    fn default() -> Self {
        Self {
            method: Method::default(),
            scheme: Scheme::default(),
            direction: Direction::default(),
            k: Size::default(),
            bins: Bins::default(),
            beta: 1.0,
            correction: true,
            keep: Vec::new(),
            base: std::f64::consts::E,
        }
    }
}

impl RankOptions {
    /// Refuses values out of range, and options that do not apply to the method.
    pub fn check(&self) -> Result<()> {
        self.bins.check()?;
        nats_per_unit(self.base)?;
        let method: &str = self.method.into();
        if !(0.0..=1e100).contains(&self.beta) {
            return Err(Error::option("beta", self.beta, "a finite number, 0 or more"));
        }
        if self.beta != 1.0 && !matches!(self.method, Method::Battiti | Method::Kwak) {
            let expected =
                format!("none with method={method:?}; it applies to \"battiti\" and \"kwak\"");
            return Err(Error::option("beta", self.beta, expected));
        }
        if self.scheme != Scheme::Mid && !self.method.weighs_redundancy() {
            let expected = format!(
                "none with method={method:?}; it applies to \"battiti\", \"kwak\", \"peng\" and \
                 \"estevez\""
            );
            return Err(Error::option("scheme", "\"miq\"", expected));
        }
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = self.keep.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::column(name, "appears twice in `keep`"));
        }
        match self.k {
            Size::Count(0) => Err(Error::option("k", 0, "at least 1")),
            Size::Count(k) if k < self.keep.len() => {
                Err(Error::option("k", k, format!("at least the {} in `keep`", self.keep.len())))
            }
            _ => Ok(()),
        }
    }
}
