//! How often each column is picked from a random half of the rows (Meinshausen and Bühlmann, 2010).

use rand::RngExt;
use tabsight_base::{Result, random};

use super::candidate::Candidate;
use super::search::{Pick, Search};

/// After its first step, a half scores this many columns, or three for each pick if that is more.
const CANDIDATES: usize = 40;

/// For each column, the share of halves that have it among their first `n_picks`.
///
/// The halves screen no pairs, but may use those that the `whole` table's model has.
pub(super) fn shares(
    whole: &Search<'_>,
    kept: &[usize],
    n_picks: usize,
    n_resamples: usize,
    seed: u64,
) -> Result<Vec<f64>> {
    let problem = whole.problem;
    problem.monitor.begin("resampling", n_resamples);
    let halves = problem.source.map(n_resamples, |resample| {
        let half = random::stream(seed, &[resample as u64]).random();
        let mut search = Search::new(problem, Some(half))?;
        let pairs = whole.pairs.iter().filter(|pair| pair.shape.is_some());
        search.pairs = pairs.map(|it| Candidate::new(it.basis.clone(), it.n_tries)).collect();
        let picks = pick(search, kept, n_picks, whole.needs_trials)?;
        problem.monitor.advance(1).map(|()| picks)
    })?;
    let mut counts = vec![0_u32; problem.bases.len()];
    halves.iter().flatten().for_each(|&at| counts[at] += 1);
    Ok(counts.into_iter().map(|count| f64::from(count) / n_resamples as f64).collect())
}

fn pick(
    mut search: Search<'_>,
    kept: &[usize],
    n_picks: usize,
    with_trials: bool,
) -> Result<Vec<usize>> {
    let mut picks = Vec::new();
    while picks.len() < n_picks && search.has_room() {
        search.screen()?;
        if picks.is_empty() {
            search.narrow(CANDIDATES.max(3 * n_picks));
            let paired =
                search.pairs.iter().flat_map(Candidate::columns).map(|it| search.place(it));
            for at in Vec::from_iter(paired.chain(kept.iter().copied())) {
                search.columns[at].is_active = true;
            }
        } else if with_trials {
            search.fit_contenders()?;
        }
        let mut offers = search.offers().into_iter();
        let offer = match kept.get(picks.len()) {
            Some(&at) => offers.find(|offer| offer.at == at),
            None => offers.find(|offer| search.columns[offer.at].is_active && offer.gain > 0.0),
        };
        let Some(offer) = offer else { break };
        picks.push(offer.at);
        if picks.len() < n_picks {
            search.add(Pick {
                at: offer.at,
                before: 0.0,
                gain: 0.0,
                p_value: 1.0,
                partner: None,
            })?;
        }
    }
    Ok(picks)
}
