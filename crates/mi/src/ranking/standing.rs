//! Which of two candidates is the better: by tier, then score, then the rules for ties.

use super::criterion::Criterion;
use super::stopping;
use crate::outline::Role;

/// Scores this close, relative to their size or to 1 bit, are tied.
const TIE: f64 = 1e-12;
/// A categorical column with more levels than `auto` ever makes has "many".
const MANY_LEVELS: usize = 18;

/// Every column of a tier comes before every column of the next, whatever they score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    /// At this position in `keep`.
    Kept(u32),
    Ordinary,
    /// Not significant, under a criterion whose redundancy term would favour noise.
    Doubtful,
    /// Not significant, and with so many levels that its score swings widely by chance.
    Erratic,
    /// Turned down by the stopping rule.
    Rejected,
    Constant,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Standing {
    pub column: usize,
    pub tier: Tier,
    pub score: f64,
    /// Going forward, the sum or minimum of the picks' terms, from which the score is made.
    pub combined: f64,
    /// Whether one pick already tells this column's value.
    pub is_determined: bool,
    /// Not clamped at 0, so that it also orders the columns that show nothing.
    pub relevance: f64,
}

impl Standing {
    /// The standing of `column` before any pick.
    pub fn new(criterion: &Criterion<'_>, column: usize, kept: &[usize]) -> Self {
        let options = criterion.options;
        let is_noise = || options.correction && !stopping::is_significant(criterion, column);
        let tier = match criterion.informant.outline.roles[column] {
            Role::Constant | Role::Identifier => Tier::Constant,
            Role::Varying { n_levels: MANY_LEVELS.., is_categorical: true } if is_noise() => {
                Tier::Erratic
            }
            _ if options.method.weighs_redundancy() && is_noise() => Tier::Doubtful,
            _ => Tier::Ordinary,
        };
        let place = kept.iter().position(|&other| other == column);
        let tier = place.map_or(tier, |place| Tier::Kept(place as u32));
        let relevance = criterion.alone[column].excess(options.correction);
        let combined = if options.method.takes_minimum() { f64::INFINITY } else { 0.0 };
        let score = criterion.relevance[column];
        Self { column, tier, score, combined, is_determined: false, relevance }
    }

    #[inline]
    pub fn beats(&self, other: &Self) -> bool {
        let differ = |a: f64, b: f64| (a - b).abs() > TIE * a.abs().max(1.0);
        if self.tier != other.tier {
            self.tier < other.tier
        } else if differ(self.score, other.score) {
            self.score > other.score
        } else if self.is_determined != other.is_determined {
            other.is_determined
        } else if differ(self.relevance, other.relevance) {
            self.relevance > other.relevance
        } else {
            self.column < other.column
        }
    }

    /// Sorts by tier, then relevance.
    pub fn sort_by_relevance(standings: &mut [Self]) {
        standings.sort_by(|a, b| a.tier.cmp(&b.tier).then(b.relevance.total_cmp(&a.relevance)));
    }
}
