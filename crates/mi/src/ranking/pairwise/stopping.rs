//! The stopping rule of `k="auto"`: which columns add information beyond chance.
//!
//! A column must pass a test by itself, allowing for the number of columns tried, and then a G-test
//! given each earlier pick in turn. Since it must pass them all, those need no further allowance.

use tabsight_base::chance::SIGNIFICANCE;
use tabsight_base::{Monitor, Result};

use super::candidate::{Candidate, Tier};
use super::criterion::Criterion;
use super::significance::g_test;
use crate::information::Dependence;

/// Rejects the candidates that add nothing to one pick, from their dependences `given` it.
pub(super) fn reject_redundant(
    criterion: &Criterion<'_>,
    candidates: &mut [Candidate],
    given: &[Dependence],
) {
    let effective_rows = criterion.plan.weights.effective_rows();
    reject(candidates, |column| g_test(&given[column], effective_rows) > SIGNIFICANCE);
}

pub(super) fn reject(candidates: &mut [Candidate], fails: impl Fn(usize) -> bool) {
    for candidate in candidates {
        if (Tier::Ordinary..Tier::Rejected).contains(&candidate.tier) && fails(candidate.column) {
            candidate.tier = Tier::Rejected;
        }
    }
}

/// Applies the rule to a finished `order`, best first.
pub(super) fn prune(
    criterion: &Criterion<'_>,
    order: &mut Vec<Candidate>,
    min_features: usize,
    monitor: &Monitor,
) -> Result<()> {
    for place in 0..order.len() {
        let (pick, later) = (order[place], &mut order[place + 1..]);
        if pick.tier < Tier::Rejected && criterion.varies(pick.column) {
            let given = criterion.given(pick.column, &criterion.wanted(later), monitor)?;
            reject_redundant(criterion, later, &given);
        }
    }
    let n_passed = order.iter().filter(|candidate| candidate.tier < Tier::Rejected).count();
    order.sort_by_key(|candidate| candidate.tier >= Tier::Rejected);
    order.truncate(n_passed.max(min_features));
    Ok(())
}
