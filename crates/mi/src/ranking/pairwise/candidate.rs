//! Which of two candidates is the better: by tier, then score, then the rules for ties.

use crate::Method;

/// Scores this close, relative to their size or to 1 bit, are tied.
const TIE: f64 = 1e-12;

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
pub(super) struct Candidate {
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

impl Candidate {
    /// The candidate of `column` before any pick.
    pub fn new(column: usize, tier: Tier, score: f64, relevance: f64, method: Method) -> Self {
        let combined = if method.takes_minimum() { f64::INFINITY } else { 0.0 };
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
    pub fn sort_by_relevance(candidates: &mut [Self]) {
        candidates.sort_by(|a, b| a.tier.cmp(&b.tier).then(b.relevance.total_cmp(&a.relevance)));
    }
}

/// The position of the candidate that `wins` against all others.
pub(super) fn extreme(
    candidates: &[Candidate],
    wins: impl Fn(&Candidate, &Candidate) -> bool,
) -> Option<usize> {
    let mut best = (0, *candidates.first()?);
    for (position, candidate) in candidates.iter().enumerate() {
        if wins(candidate, &best.1) {
            best = (position, *candidate);
        }
    }
    Some(best.0)
}
