//! The stopping rule of `k="auto"`: which columns add information beyond chance.
//!
//! A column must pass a G-test by itself, allowing for the number of columns tried, and then one
//! given each earlier pick in turn. Since it must pass them all, those need no further allowance.

use tabsight_base::{Monitor, Result};

use super::criterion::Criterion;
use super::standing::{Standing, Tier};
use crate::information::Dependence;

const SIGNIFICANCE: f64 = 0.05;

pub(super) fn is_significant(criterion: &Criterion<'_>, column: usize) -> bool {
    let effective_rows = criterion.informant.outline.weights.effective_rows();
    criterion.alone[column].p_value(effective_rows) <= SIGNIFICANCE / criterion.n_varying as f64
}

/// Rejects the candidates that say nothing by themselves.
pub(super) fn reject_irrelevant(criterion: &Criterion<'_>, candidates: &mut [Standing]) {
    reject(candidates, |column| !is_significant(criterion, column));
}

/// Rejects the candidates that add nothing to one pick, from their dependences `given` it.
pub(super) fn reject_redundant(
    criterion: &Criterion<'_>,
    candidates: &mut [Standing],
    given: &[Dependence],
) {
    let effective_rows = criterion.informant.outline.weights.effective_rows();
    reject(candidates, |column| given[column].p_value(effective_rows) > SIGNIFICANCE);
}

fn reject(candidates: &mut [Standing], fails: impl Fn(usize) -> bool) {
    for candidate in candidates {
        if (Tier::Ordinary..Tier::Rejected).contains(&candidate.tier) && fails(candidate.column) {
            candidate.tier = Tier::Rejected;
        }
    }
}

/// Applies the rule to a finished `order`, best first.
pub(super) fn prune(
    criterion: &Criterion<'_>,
    order: &mut Vec<Standing>,
    min_features: usize,
    monitor: &Monitor,
) -> Result<()> {
    reject_irrelevant(criterion, order);
    for place in 0..order.len() {
        let (pick, later) = (order[place], &mut order[place + 1..]);
        if pick.tier < Tier::Rejected && criterion.varies(pick.column) {
            let given = criterion.given(pick.column, &criterion.wanted(later), monitor)?;
            reject_redundant(criterion, later, &given);
        }
    }
    let n_passed = order.iter().filter(|standing| standing.tier < Tier::Rejected).count();
    order.sort_by_key(|standing| standing.tier >= Tier::Rejected);
    order.truncate(n_passed.max(min_features));
    Ok(())
}
