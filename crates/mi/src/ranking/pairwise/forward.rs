//! Forward search: add the best candidate, then rescore the rest against it alone.

use tabsight_base::{Monitor, Result};

use super::candidate::{Candidate, Tier, extreme};
use super::criterion::Criterion;
use super::stopping;
use crate::Size;
use crate::counting::MIN_COLUMNS_PER_TASK;
use crate::ranking::steps::Steps;

/// Up to `n_picks` picks, best first. The others stay in `candidates`.
pub(super) fn search(
    criterion: &Criterion<'_>,
    candidates: &mut Vec<Candidate>,
    n_picks: usize,
    steps: &mut Steps,
    monitor: &Monitor,
) -> Result<Vec<Candidate>> {
    let (options, method) = (criterion.options, criterion.options.method);
    let min_features = match options.k {
        Size::Auto { min_features } => Some(min_features),
        _ => None,
    };
    monitor.begin("ranking", if min_features.is_some() { 0 } else { n_picks });
    let mut wanted = criterion.wanted(candidates);
    let (mut picks, mut n_terms) = (Vec::new(), 0);
    while let Some(best) = extreme(candidates, Candidate::beats) {
        let has_enough = min_features.is_some_and(|least| picks.len() >= least);
        if has_enough && candidates[best].tier >= Tier::Rejected {
            break;
        }
        let (pick, unit) = (candidates[best], criterion.unit(n_terms));
        picks.push(Candidate { score: pick.score * unit, ..pick });
        wanted[pick.column] = false;
        monitor.advance(1)?;
        let is_last = picks.len() == n_picks;
        let adds_term = !is_last && criterion.varies(pick.column);
        n_terms += usize::from(adds_term);
        let must_ask = adds_term && wanted.contains(&true);
        let asking = || must_ask.then(|| criterion.ask(pick.column, &wanted, monitor));
        let found = criterion.source.overlap(wanted.len(), asking, || {
            steps.record(candidates.iter().map(|it| (it.column, it.score * unit)));
            candidates.remove(best);
        });
        if is_last {
            break;
        }
        let Some(mut found) = found.transpose()? else { continue };
        let spots_copies = options.correction && !method.weighs_redundancy();
        criterion.source.update(candidates, MIN_COLUMNS_PER_TASK, |(_, candidate)| {
            let (column, before) = (candidate.column, candidate.combined);
            if !wanted[column] {
                return;
            }
            let term = criterion.term(column, pick.column, &found[column]);
            candidate.combined =
                if method.takes_minimum() { before.min(term) } else { before + term };
            candidate.score = criterion.score(column, candidate.combined, n_terms);
            candidate.is_determined |= spots_copies && found[column].entropy == 0.0;
        });
        if method.takes_minimum() {
            // A minimum that has reached 0 stays there, so that column is counted no more.
            candidates.iter().for_each(|c| wanted[c.column] &= c.score > 0.0);
        }
        if min_features.is_some() {
            if method.weighs_redundancy() {
                found = criterion.given(pick.column, &wanted, monitor)?;
            }
            stopping::reject_redundant(criterion, candidates, &found);
        }
    }
    candidates.iter_mut().for_each(|candidate| candidate.score *= criterion.unit(n_terms));
    Ok(picks)
}
