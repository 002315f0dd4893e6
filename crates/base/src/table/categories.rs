//! Categorical values as codes into sorted levels.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Level, LevelOrder};
use crate::{Error, Result};

/// The code of a missing categorical value.
pub const MISSING: u32 = u32::MAX;

/// A code per row into levels that are sorted, distinct and all in use.
///
/// This canonical form makes results ignore how a dataframe library happened to encode the column.
#[derive(Clone, Debug, PartialEq)]
pub struct Categories {
    codes: Arc<[u32]>,
    levels: Arc<[Level]>,
    counts: Arc<[usize]>,
    order: Option<Arc<LevelOrder>>,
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
        Self::from_keys(values, Level::from)
    }

    /// From a key per row. Only the distinct keys are made into levels.
    pub(crate) fn from_keys<T: Copy + Eq + Hash>(
        keys: impl IntoIterator<Item = Option<T>>,
        level: impl Fn(T) -> Level,
    ) -> Self {
        let (codes, distinct) = encode(keys);
        Self::canonical(&codes, &distinct.into_iter().map(level).collect::<Vec<_>>())
    }

    /// Says that the levels run from low to high as in `order`. It is ignored unless it has them all.
    pub fn with_order(mut self, order: impl Into<Option<LevelOrder>>) -> Self {
        let is_whole = |order: &LevelOrder| self.levels.iter().all(|it| order.rank(it).is_some());
        self.order = order.into().filter(is_whole).map(Arc::new);
        self
    }

    /// The order that the levels were given, if any. [`levels`](Self::levels) ignores it.
    pub fn order(&self) -> Option<&LevelOrder> {
        self.order.as_deref()
    }

    /// The place in [`order`](Self::order) of each of [`levels`](Self::levels).
    pub fn ranks(&self) -> Option<Vec<usize>> {
        let order = self.order()?;
        self.levels.iter().map(|level| order.rank(level)).collect()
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

    /// The levels and their counts, without a copy.
    pub(crate) fn shared(&self) -> (Arc<[Level]>, Arc<[usize]>) {
        (self.levels.clone(), self.counts.clone())
    }

    /// The number of rows without a level.
    pub fn n_missing(&self) -> usize {
        self.codes.len() - self.counts.iter().sum::<usize>()
    }

    /// The rows at `rows`, less the levels that they do not use. Panics on a row out of range.
    pub fn take(&self, rows: &[usize]) -> Self {
        let codes: Vec<u32> = rows.iter().map(|&row| self.codes[row]).collect();
        Self { order: self.order.clone(), ..Self::canonical(&codes, &self.levels) }
    }

    /// The same rows with each level replaced. Levels that become equal merge.
    pub(crate) fn map_levels(&self, replace: impl Fn(&Level) -> Level) -> Self {
        let levels: Vec<Level> = self.levels.iter().map(&replace).collect();
        let order = self.order().map(|order| order.map_levels(&replace));
        Self::canonical(&self.codes, &levels).with_order(order)
    }

    pub(super) fn canonical(codes: &[u32], given: &[Level]) -> Self {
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
        Self { codes, levels: levels.into(), counts: counts.into(), order: None }
    }
}

/// A code per row, and the distinct values in the order of their first rows.
pub(super) fn encode<T: Copy + Eq + Hash>(
    values: impl IntoIterator<Item = Option<T>>,
) -> (Vec<u32>, Vec<T>) {
    let (mut known, mut distinct) = (FxHashMap::default(), Vec::new());
    let mut code_of = |value: T| {
        *known.entry(value).or_insert_with(|| {
            distinct.push(value);
            distinct.len() as u32 - 1
        })
    };
    let mut codes = Vec::new();
    // Chunks that are chained run fastest when they drive the loop themselves.
    values.into_iter().for_each(|value| codes.push(value.map_or(MISSING, &mut code_of)));
    (codes, distinct)
}
