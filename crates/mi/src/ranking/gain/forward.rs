//! Forward search: add the column that gains most, refit, and score the others again.

use tabsight_additive::Family;
use tabsight_base::Result;
use tabsight_base::chance::SIGNIFICANCE;

use super::problem::Problem;
use super::search::{Offer, Pick, Search};
use super::significance::PLAINLY_CHANCE;
use crate::ranking::Size;

/// The picks of a search for all columns, after which the others follow by their last scores.
pub(super) const MAX_PICKS: usize = 50;
/// Once nothing is beyond chance, the search goes on to this many picks, among this many columns.
const MAX_CHANCE_PICKS: usize = 20;
const CHANCE_CANDIDATES: usize = 24;
/// Such a pick must add this much, or it would change no other column's score.
const MIN_CHANCE_NATS: f64 = 1e-4;
/// The numbers of picks at which pairs with a pick are screened.
const PAIR_STEPS: [usize; 7] = [1, 2, 3, 4, 6, 10, 16];
/// Up to this many columns, every pair is screened before the first pick too.
const EARLY_PAIR_COLUMNS: usize = 250;
/// The most columns outside the model that are tested on the rows.
const MAX_LATE_TESTS: usize = 100;
/// A substitute offered this share of what the pick did, and then kept less than the rest of one.
const SUBSTITUTE_SHARE: f64 = 0.75;
/// A substitute must also have passed its test, unless this many of the same pick have.
const TESTED_SUBSTITUTES: usize = 10;

/// A finished search.
pub(super) struct Forward<'a> {
    pub search: Search<'a>,
    /// The columns outside the model, best first.
    pub others: Vec<Pick>,
    /// How many of the first picks were kept or passed their tests.
    pub n_selected: usize,
    /// Whether the search stopped while columns still passed.
    pub is_cut_short: bool,
    pub columns: Vec<History>,
    /// For each step, the columns' offers in nats; NaN once picked.
    pub steps: Vec<Vec<f64>>,
}

/// What became of one column during a search.
#[derive(Clone, Debug, Default)]
pub(super) struct History {
    pub gain_alone: f64,
    pub is_leak: bool,
    pub substitutes: Vec<usize>,
    /// The slope of each of its functions, alone, on the output that it tells most about.
    pub effect: Vec<f64>,
}

impl<'a> Forward<'a> {
    /// Picks `kept` first. With `find_pairs` false, columns count only by themselves.
    pub fn run(
        problem: &'a Problem<'a>,
        kept: &[usize],
        size: Size,
        find_pairs: bool,
    ) -> Result<Self> {
        let (n_wanted, least) = match size {
            Size::All => (MAX_PICKS.max(kept.len()), usize::MAX),
            Size::Count(k) => (k, k),
            Size::Auto { min_features } => (usize::MAX, min_features),
        };
        let n_wanted = n_wanted.min(problem.bases.len());
        problem.monitor.begin("ranking", if least == n_wanted { n_wanted } else { 0 });
        let mut forward = Self::start(problem)?;
        let (mut is_beyond_chance, mut paired_at) = (true, None);
        if find_pairs && problem.bases.len() <= EARLY_PAIR_COLUMNS {
            forward.search.find_pairs(true)?;
            paired_at = Some(0);
        }
        while forward.search.picks.len() < n_wanted {
            let (search, n_picks) = (&mut forward.search, forward.steps.len());
            let mut pick = None;
            if let Some(&at) = kept.get(n_picks) {
                search.screen()?;
                let offer = search.offers().into_iter().find(|offer| offer.at == at);
                pick = offer.map(|offer| search.test(offer)).transpose()?;
            } else if is_beyond_chance && search.has_room() {
                pick = search.best_significant()?;
                if pick.is_none() && find_pairs && paired_at != Some(n_picks) {
                    search.find_pairs(true)?;
                    paired_at = Some(n_picks);
                    settle(search)?;
                    pick = search.best_significant()?;
                }
            }
            if pick.is_none() && std::mem::take(&mut is_beyond_chance) {
                if n_picks >= least {
                    break;
                }
                forward.others = outsiders(search, least)?;
                search.narrow(CHANCE_CANDIDATES);
            }
            if pick.is_none() && n_picks < least.min(MAX_CHANCE_PICKS) && search.has_room() {
                if search.needs_trials {
                    search.fit_contenders()?;
                }
                let is_open = |it: &Offer| {
                    let nats = problem.nats(search.model.fit.log_likelihood, it.gain);
                    search.columns[it.at].is_active && nats > MIN_CHANCE_NATS
                };
                let offer = search.offers().into_iter().find(is_open);
                pick = offer.map(|offer| search.test(offer)).transpose()?;
            }
            let Some(pick) = pick else { break };
            forward.n_selected += usize::from(is_beyond_chance);
            forward.advance(pick, is_beyond_chance && find_pairs && n_picks + 1 < n_wanted)?;
        }
        forward.finish(least, is_beyond_chance)
    }

    /// Scores each column alone, and tests those that look like leaks.
    fn start(problem: &'a Problem<'a>) -> Result<Self> {
        let mut search = Search::new(problem, None)?;
        search.screen()?;
        search.fit_alone()?;
        let mut columns = vec![History::default(); search.columns.len()];
        for offer in search.offers() {
            let is_leak =
                problem.looks_like_leak(offer.gain) && search.test(offer)?.p_value <= SIGNIFICANCE;
            let effect = search.columns[offer.at].slopes(problem.width);
            columns[offer.at] =
                History { gain_alone: offer.gain, is_leak, effect, substitutes: Vec::new() };
        }
        let (others, steps) = Default::default();
        Ok(Self { search, others, n_selected: 0, is_cut_short: false, columns, steps })
    }

    fn advance(&mut self, pick: Pick, find_pairs: bool) -> Result<()> {
        let (problem, search) = (self.search.problem, &mut self.search);
        let before = search.offers();
        let mut step = vec![f64::NAN; self.columns.len()];
        before.iter().for_each(|offer| step[offer.at] = problem.nats(pick.before, offer.gain));
        self.steps.push(step);
        let is_as_good = |it: &&Offer| {
            it.is_promising && it.at != pick.at && it.gain >= SUBSTITUTE_SHARE * pick.gain
        };
        let rivals = before.iter().filter(is_as_good).filter(|_| pick.p_value <= SIGNIFICANCE);
        let rivals: Vec<_> = rivals.map(|it| (it, search.columns[it.at].clone())).collect();
        let earlier = (!rivals.is_empty()).then(|| search.snapshot());
        search.add(pick)?;
        search.screen_model()?;
        if find_pairs && PAIR_STEPS.contains(&search.picks.len()) {
            search.find_pairs(false)?;
        }
        settle(search)?;

        let mut after = vec![f64::INFINITY; self.columns.len()];
        search.offers().iter().for_each(|offer| after[offer.at] = offer.gain);
        let substitutes = &mut self.columns[pick.at].substitutes;
        for (offer, rival) in &rivals {
            let is_spent = after[offer.at] <= (1.0 - SUBSTITUTE_SHARE) * offer.gain;
            let Some(earlier) = earlier.as_ref().filter(|_| is_spent) else { continue };
            if substitutes.len() >= TESTED_SUBSTITUTES
                || earlier.p_value(problem, rival, &search.columns)? <= SIGNIFICANCE
            {
                substitutes.push(offer.at);
            }
        }
        problem.monitor.advance(1)
    }

    fn finish(mut self, least: usize, is_beyond_chance: bool) -> Result<Self> {
        let search = &mut self.search;
        let mut earlier = vec![None; self.columns.len()];
        self.others.iter().for_each(|other| earlier[other.at] = Some(*other));
        self.others = outsiders(search, least)?;
        for other in self.others.iter_mut().filter(|it| !search.columns[it.at].is_active) {
            *other = earlier[other.at].unwrap_or(*other);
        }
        let selected = &search.picks[..self.n_selected];
        for pick in selected {
            self.columns[pick.at].substitutes.retain(|&at| selected.iter().all(|it| it.at != at));
        }
        let passes = |other: &Pick| other.p_value <= SIGNIFICANCE;
        self.is_cut_short = is_beyond_chance && self.others.first().is_some_and(passes);
        if let Some(first) = search.picks.first().filter(|first| first.partner.is_none()) {
            // Its fit to the rows is the better measure.
            let history = &mut self.columns[first.at];
            history.gain_alone = first.gain;
            history.is_leak = search.problem.looks_like_leak(first.gain) && passes(first);
        }
        Ok(self)
    }
}

impl Problem<'_> {
    /// The share of the target above which a column alone is a possible leak.
    pub fn leak_share(&self) -> f64 {
        match self.family {
            Family::Logistic | Family::Softmax => crate::LEAK_SHARE,
            Family::Gaussian => 0.95,
            Family::Poisson => 0.9,
        }
    }

    fn looks_like_leak(&self, gain: f64) -> bool {
        self.share(self.null.log_likelihood, gain) > self.leak_share()
    }
}

fn settle(search: &mut Search<'_>) -> Result<()> {
    while search.refine()? {
        search.screen_model()?;
    }
    search.screen_likely()
}

/// The columns outside the model, best first. Those among the first `n_ranked` of all that might
/// claim something are tested; if they are too many, the later ones have NaN for a p-value.
fn outsiders(search: &mut Search<'_>, n_ranked: usize) -> Result<Vec<Pick>> {
    search.screen()?;
    let (mut others, mut n_tests) = (Vec::new(), 0);
    for offer in search.offers() {
        let candidate = &search.columns[offer.at];
        let (screened, before) = (candidate.adjusted_p_value(), search.model.fit.log_likelihood);
        let is_plain = screened > PLAINLY_CHANCE && offer.pair.is_none();
        let is_ranked = search.picks.len() + others.len() < n_ranked;
        if !is_plain && is_ranked && candidate.is_active && n_tests < MAX_LATE_TESTS {
            n_tests += 1;
            others.push(search.test(offer)?);
        } else {
            let p_value = if is_plain { screened.min(1.0) } else { f64::NAN };
            others.push(Pick { at: offer.at, before, gain: offer.gain, p_value, partner: None });
        }
    }
    Ok(others)
}
