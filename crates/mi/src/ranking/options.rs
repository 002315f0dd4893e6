//! The options of a ranking.

use serde::{Deserialize, Serialize};
use tabsight_base::{Error, Result};

use crate::Bins;
use crate::information::nats_per_unit;

/// The most columns of a backward search, which holds a number for every pair.
pub const MAX_BACKWARD_COLUMNS: usize = 5_000;
const MAX_RESAMPLES: usize = 10_000;

/// The criterion that scores a candidate f against the target y, given the picks s.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// The log-likelihood per row that f adds to an additive model of all the picks.
    #[default]
    Gain,
    /// Battiti's MIFS: the redundancy is β·Σ I(f;s).
    Battiti,
    /// Kwak and Choi's MIFS-U: the redundancy is β·Σ I(f;s)·I(s;y)/H(s).
    Kwak,
    /// Peng, Long and Ding's mRMR: the redundancy is the mean of I(f;s).
    #[strum(to_string = "peng", serialize = "mrmr")]
    Peng,
    /// Estévez and others' NMIFS: the redundancy is the mean of I(f;s)/min(H(f), H(s)).
    Estevez,
    /// Yang and Moody's joint mutual information: Σ I(f,s;y).
    Jmi,
    /// Bennasar, Hicks and Setchi's variant of it: the least I(f,s;y).
    Jmim,
    /// Fleuret's conditional mutual information: the least of I(f;y) and every I(f;y|s).
    Cmim,
    /// Meyer and Bontempi's double input symmetrical relevance: Σ I(f,s;y)/H(f,s,y).
    Disr,
}

impl Method {
    /// Whether the score sets relevance against redundancy, by a [`Scheme`].
    pub fn weighs_redundancy(self) -> bool {
        matches!(self, Self::Battiti | Self::Kwak | Self::Peng | Self::Estevez)
    }

    /// Whether the picks' terms combine by their minimum rather than their sum.
    pub(super) fn takes_minimum(self) -> bool {
        matches!(self, Self::Jmim | Self::Cmim)
    }
}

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
    /// How many half-samples measure each column's stability; none by default.
    pub n_resamples: usize,
    /// Seeds those, and the sample from which the bins of a table in pieces are chosen.
    pub seed: u64,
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
            n_resamples: 0,
            seed: 0,
        }
    }
}

impl RankOptions {
    /// Refuses what [`check`](Self::check) does, and a search that a table of `n_columns` is too wide for.
    pub(crate) fn check_for(&self, n_columns: usize) -> Result<()> {
        self.check()?;
        let n_columns = if self.direction == Direction::Backward { n_columns } else { 0 };
        let what = "the number of columns in a backward search";
        Error::check_limit(what, n_columns, MAX_BACKWARD_COLUMNS, "search forward")
    }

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
        Error::check_limit("n_resamples", self.n_resamples, MAX_RESAMPLES, "100 is plenty")?;
        if self.n_resamples > 0 && self.method != Method::Gain {
            let expected = format!("none with method={method:?}; it applies to \"gain\"");
            return Err(Error::option("n_resamples", self.n_resamples, expected));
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
