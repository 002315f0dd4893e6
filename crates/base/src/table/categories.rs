//! Categorical values as codes into sorted levels.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The code of a missing categorical value.
pub const MISSING: u32 = u32::MAX;

/// One value of a categorical column, or one class. Numbers are equal by value: `1` is `1.0`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Level {
    /// True or false.
    Boolean(bool),
    /// A whole-number code.
    Integer(i64),
    /// Any other numeric code.
    Float(f64),
    /// Text.
    Text(String),
}

impl Level {
    /// The level as a number, unless it is text.
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Boolean(value) => Some(f64::from(u8::from(value))),
            Self::Integer(value) => Some(value as f64),
            Self::Float(value) => Some(value + 0.0),
            Self::Text(_) => None,
        }
    }

    /// Tells apart integers that round to the same float.
    fn whole_part(&self) -> i128 {
        match *self {
            Self::Integer(value) => value.into(),
            _ => self.as_number().map_or(0, |value| value as i128),
        }
    }
}

impl Ord for Level {
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Self::Text(a), Self::Text(b)) = (self, other) {
            return a.cmp(b);
        }
        match (self.as_number(), other.as_number()) {
            (Some(a), Some(b)) => a.total_cmp(&b).then(self.whole_part().cmp(&other.whole_part())),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        }
    }
}

impl PartialOrd for Level {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Level {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Level {}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(formatter),
            Self::Integer(value) => value.fmt(formatter),
            Self::Float(value) => value.fmt(formatter),
            Self::Text(value) => value.fmt(formatter),
        }
    }
}

impl From<&str> for Level {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<bool> for Level {
    fn from(value: bool) -> Self {
        Self::Boolean(value)
    }
}

impl From<i64> for Level {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

/// A code per row into levels that are sorted, distinct and all in use.
///
/// This canonical form makes results ignore how a dataframe library happened to encode the column.
#[derive(Clone, Debug, PartialEq)]
pub struct Categories {
    codes: Arc<[u32]>,
    levels: Arc<[Level]>,
    counts: Arc<[usize]>,
}

impl Categories {
    /// From codes into `levels`, which may be in any order, unused or repeated.
    pub fn new(codes: &[u32], levels: &[Level]) -> Result<Self> {
        match codes.iter().find(|&&code| code != MISSING && code as usize >= levels.len()) {
            Some(code) => {
                Err(Error::data(format!("code {code} is beyond the {} levels", levels.len())))
            }
            None => Ok(Self::canonical(codes, levels)),
        }
    }

    /// From a level per row; `None` is missing.
    pub fn from_values(values: impl IntoIterator<Item = Option<Level>>) -> Self {
        let (mut known, mut levels) = (BTreeMap::new(), Vec::new());
        let mut encode = |level: Level| {
            *known.entry(level).or_insert_with_key(|level| {
                levels.push(level.clone());
                levels.len() as u32 - 1
            })
        };
        let codes: Vec<u32> = values.into_iter().map(|v| v.map_or(MISSING, &mut encode)).collect();
        Self::canonical(&codes, &levels)
    }

    /// From a text per row; `None` is missing. Only the distinct texts are copied.
    pub fn from_text<'s>(values: impl IntoIterator<Item = Option<&'s str>>) -> Self {
        let (mut known, mut levels) = (FxHashMap::default(), Vec::new());
        let mut encode = |text: &'s str| {
            *known.entry(text).or_insert_with(|| {
                levels.push(Level::from(text));
                levels.len() as u32 - 1
            })
        };
        let mut codes = Vec::new();
        // Chunks that are chained run fastest when they drive the loop themselves.
        values.into_iter().for_each(|text| codes.push(text.map_or(MISSING, &mut encode)));
        Self::canonical(&codes, &levels)
    }

    /// Each row's position in [`levels`](Self::levels), or [`MISSING`].
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The distinct values, ascending.
    pub fn levels(&self) -> &[Level] {
        &self.levels
    }

    /// The number of rows at each level.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// The number of rows without a level.
    pub fn n_missing(&self) -> usize {
        self.codes.len() - self.counts.iter().sum::<usize>()
    }

    /// The rows at `rows`, less the levels that they do not use. Panics on a row out of range.
    pub fn take(&self, rows: &[usize]) -> Self {
        let codes: Vec<u32> = rows.iter().map(|&row| self.codes[row]).collect();
        Self::canonical(&codes, &self.levels)
    }

    fn canonical(codes: &[u32], given: &[Level]) -> Self {
        let slot = |code: u32| (code as usize).min(given.len());
        let mut uses = vec![0; given.len() + 1];
        codes.iter().for_each(|&code| uses[slot(code)] += 1);
        let is_nan = |old: usize| given[old].as_number().is_some_and(f64::is_nan);
        let mut order: Vec<usize> =
            (0..given.len()).filter(|&old| uses[old] > 0 && !is_nan(old)).collect();
        order.sort_by_key(|&old| &given[old]);

        let (mut levels, mut counts) = (Vec::new(), Vec::new());
        let mut recoded = vec![MISSING; given.len() + 1];
        for equal in order.chunk_by(|&a, &b| given[a] == given[b]) {
            equal.iter().for_each(|&old| recoded[old] = levels.len() as u32);
            levels.push(given[equal[0]].clone());
            counts.push(equal.iter().map(|&old| uses[old]).sum());
        }
        let codes = codes.iter().map(|&code| recoded[slot(code)]).collect();
        Self { codes, levels: levels.into(), counts: counts.into() }
    }
}
