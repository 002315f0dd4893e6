//! Backward search: drop the column that scores worst against all the others that remain.

use tabsight_base::{Monitor, Result};

use super::candidate::{Candidate, extreme};
use super::criterion::Criterion;
use crate::ranking::steps::Steps;

/// All `candidates`, best first.
pub(super) fn search(
    criterion: &Criterion<'_>,
    mut candidates: Vec<Candidate>,
    steps: &mut Steps,
    monitor: &Monitor,
) -> Result<Vec<Candidate>> {
    let mut remains = criterion.wanted(&candidates);
    let varying: Vec<usize> = (0..remains.len()).filter(|&c| criterion.varies(c)).collect();
    monitor.begin("scoring pairs", varying.len());
    // terms[i][f] is what the i-th varying column contributes to the column f.
    let terms = criterion.source.map(varying.len(), |index| {
        let (pick, mut others) = (varying[index], remains.clone());
        others[pick] = false;
        let found = criterion.ask(pick, &others, monitor)?;
        let term = |f: usize| if others[f] { criterion.term(f, pick, &found[f]) } else { 0.0 };
        monitor.advance(1).map(|()| (0..others.len()).map(term).collect::<Vec<f64>>())
    })?;

    let takes_minimum = criterion.options.method.takes_minimum();
    let mut sums = vec![0.0; remains.len()];
    for row in &terms {
        sums.iter_mut().zip(row).for_each(|(sum, term)| *sum += term);
    }
    // For a minimum, each column's terms in descending order, so that the least is the last.
    let mut queues = criterion.source.map(if takes_minimum { sums.len() } else { 0 }, |f| {
        let others = varying.iter().zip(&terms).filter(|&(&other, _)| other != f);
        let mut queue: Vec<(f64, usize)> = others.map(|(&other, row)| (row[f], other)).collect();
        queue.sort_unstable_by_key(|&(term, _)| std::cmp::Reverse(term.to_bits()));
        monitor.check().map(|()| queue)
    })?;

    monitor.begin("ranking", candidates.len());
    let (mut dropped, mut n_varying) = (Vec::new(), varying.len());
    loop {
        let n_others = n_varying.saturating_sub(1);
        for candidate in candidates.iter_mut().filter(|c| criterion.varies(c.column)) {
            let mut combined = sums[candidate.column];
            if let Some(queue) = queues.get_mut(candidate.column) {
                while queue.pop_if(|&mut (_, other)| !remains[other]).is_some() {}
                combined = queue.last().map_or(0.0, |&(term, _)| term);
            }
            candidate.score = criterion.score(candidate.column, combined, n_others);
        }
        let Some(worst) = extreme(&candidates, |a, b| b.beats(a)) else { break };
        let unit = criterion.unit(n_others);
        steps.record(candidates.iter().map(|it| (it.column, it.score * unit)));
        let worst = candidates.remove(worst);
        dropped.push(Candidate { score: worst.score * unit, ..worst });
        remains[worst.column] = false;
        if let Ok(index) = varying.binary_search(&worst.column) {
            sums.iter_mut().zip(&terms[index]).for_each(|(sum, term)| *sum -= term);
            n_varying -= 1;
        }
        monitor.advance(1)?;
    }
    dropped.reverse();
    Ok(dropped)
}
