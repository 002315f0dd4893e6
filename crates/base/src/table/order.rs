//! The order of an ordered categorical's levels.

use std::collections::BTreeMap;

use super::Level;

/// Levels from low to high, such as grades. It may list levels that no row has.
///
/// ```
/// use tabsight_base::{Categories, Level, LevelOrder};
///
/// let sizes = Categories::from_text(["L", "S", "L"].map(Some));
/// let sizes = sizes.with_order(LevelOrder::new(["S", "M", "L"].map(Level::from)));
/// assert_eq!(sizes.levels(), ["L".into(), "S".into()]);
/// assert_eq!(sizes.ranks(), Some(vec![2, 0]));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct LevelOrder {
    levels: Vec<Level>,
    ranks: BTreeMap<Level, usize>,
    may_be_arbitrary: bool,
}

impl LevelOrder {
    /// An order that is meant. A repeated level keeps its first place.
    pub fn new(low_to_high: impl IntoIterator<Item = Level>) -> Self {
        let (mut levels, mut ranks) = (Vec::new(), BTreeMap::new());
        for level in low_to_high {
            ranks.entry(level).or_insert_with_key(|level| {
                levels.push(level.clone());
                levels.len() - 1
            });
        }
        Self { levels, ranks, may_be_arbitrary: false }
    }

    /// Says whether the levels may just have been listed so, as those of a Polars `Enum` may.
    pub fn arbitrary(self, may_be_arbitrary: bool) -> Self {
        Self { may_be_arbitrary, ..self }
    }

    /// The levels, from low to high.
    pub fn levels(&self) -> &[Level] {
        &self.levels
    }

    /// The position of `level` in [`levels`](Self::levels).
    pub fn rank(&self, level: &Level) -> Option<usize> {
        self.ranks.get(level).copied()
    }

    /// Whether the order may mean nothing.
    pub fn may_be_arbitrary(&self) -> bool {
        self.may_be_arbitrary
    }

    pub(super) fn map_levels(&self, replace: impl Fn(&Level) -> Level) -> Self {
        Self::new(self.levels.iter().map(replace)).arbitrary(self.may_be_arbitrary)
    }
}
