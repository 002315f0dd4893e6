//! The state of a search: the model of the picks, and what each other column would add to it.

use tabsight_additive::Family;
use tabsight_base::Result;
use tabsight_base::chance::SIGNIFICANCE;

use super::basis::dot;
use super::candidate::{Candidate, Evidence, Step, lasting_gain};
use super::interactions::PairScreen;
use super::model::Model;
use super::overlap::Design;
use super::problem::{Fit, Problem};
use crate::packed::{Predictor, Summand};

/// The share of the chance of a false claim that goes to pairs with a pick, and again to all pairs.
const PAIR_PRIOR: f64 = 0.1;
pub(super) const N_BANDS: usize = 4;
/// The pairs that one screen hands on.
const SHORTLIST: usize = 12;
/// The most columns among which every pair is screened; of a sparse table, the likeliest few.
pub(super) const MAX_PAIRED_COLUMNS: usize = 2_000;
const MAX_PAIRED_SPARSE: usize = 64;
/// A screen of pairs counts about this many pairs of cells, within the bounds on its rows.
const PAIR_CELLS: usize = 1 << 28;
const PAIR_ROWS: [usize; 2] = [4_000, 12_000];
/// The model takes up to this many pairs that bring no new column.
const MAX_PAIRS_OF_PICKS: usize = 8;
/// A column that the picks mostly repeat could only stand in for one of them in a pair.
const MIN_NOVELTY: f64 = 0.5;
/// The p-value at which a term in the model gets a more flexible shape.
const REFINE: f64 = 0.002;
/// The most tests that fail before a step gives up.
const MAX_FAILURES: usize = 100;

#[derive(Clone)]
pub(super) struct Search<'a> {
    pub problem: &'a Problem<'a>,
    pub model: Model,
    pub design: Design,
    /// In the order of [`Problem::bases`], by which they are named here.
    pub columns: Vec<Candidate>,
    pub pairs: Vec<Candidate>,
    pub picks: Vec<Pick>,
    leftovers: Vec<Vec<f64>>,
    n_pairs_of_picks: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pick {
    pub at: usize,
    /// The log-likelihood before it, and what it added.
    pub before: f64,
    pub gain: f64,
    pub p_value: f64,
    /// The table's column beside which it matters, if it would not have passed without.
    pub partner: Option<usize>,
}

/// What a column offers at this step, by itself and with its best pair.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offer {
    pub at: usize,
    pub gain: f64,
    pub is_promising: bool,
    pub is_determined: bool,
    pub pair: Option<usize>,
}

impl<'a> Search<'a> {
    /// A search on all rows, or on the random `half` that this seed names.
    pub fn new(problem: &'a Problem<'a>, half: Option<u64>) -> Result<Self> {
        let n_tries = problem.bases.len() as f64 / (1.0 - 2.0 * PAIR_PRIOR);
        let columns = problem.bases.iter().map(|(_, basis)| Candidate::new(basis.clone(), n_tries));
        let mut search = Self {
            problem,
            model: Model::new(problem.null.clone()),
            design: Design::default(),
            columns: columns.collect(),
            pairs: Vec::new(),
            picks: Vec::new(),
            leftovers: Vec::new(),
            n_pairs_of_picks: 0,
        };
        if half.is_some() {
            let predictor = Predictor { half, ..problem.null.predictor.clone() };
            search.model.fit = Fit { predictor, ..problem.null.clone() };
            search.model.refit(problem, &search.design)?;
        }
        Ok(search)
    }

    pub fn place(&self, column: usize) -> usize {
        self.columns.partition_point(|candidate| candidate.column() < column)
    }

    fn is_picked(&self, column: usize) -> bool {
        self.columns[self.place(column)].shape.is_some()
    }

    /// Whether the rows can bear a larger model, and it would have anything to explain.
    pub fn has_room(&self) -> bool {
        let fit = &self.model.fit;
        (self.model.n_functions() as f64) < fit.n_rows / 2.0
            && (fit.predictor.half.is_some() || !self.problem.is_exact(fit.log_likelihood))
    }

    pub fn step(&self) -> Step<'_> {
        step(self.problem, &self.model, self.leftovers.clone())
    }

    /// Scores the active columns and the pairs against the model.
    pub fn screen(&mut self) -> Result<()> {
        let all = self.columns.iter_mut().chain(&mut self.pairs);
        let mut active: Vec<&mut Candidate> = all.filter(|it| it.is_active).collect();
        read_gradients(self.problem, &self.model.fit, &mut active)?;
        self.leftovers.clear();
        for output in 0..self.problem.width {
            let gradient = |&(column, function): &(usize, usize)| {
                let Candidate { basis, gradients, .. } = &self.columns[self.place(column)];
                basis.functions().nth(function).map_or(0.0, |it| dot(it, &gradients.at(output)))
            };
            let mut leftover: Vec<f64> = self.design.functions.iter().map(gradient).collect();
            self.design.factor.solve(&mut leftover);
            self.leftovers.push(leftover);
        }
        let step = step(self.problem, &self.model, self.leftovers.clone());
        for candidates in [&mut self.columns, &mut self.pairs] {
            step.problem.source.update(candidates, 64, |(_, candidate)| {
                if candidate.is_active {
                    candidate.weigh(&step);
                }
            });
        }
        self.problem.monitor.check()
    }

    /// Before any pick, replaces what the promising columns promise by what their fits gain.
    pub fn fit_alone(&mut self) -> Result<()> {
        let (problem, columns) = (self.problem, &self.columns);
        if problem.family == Family::Gaussian {
            return Ok(());
        }
        let gains = problem.source.map(columns.len(), |at| {
            let Candidate { basis, best, gradients, .. } = &columns[at];
            if !columns[at].is_promising() {
                return Ok(best.gain);
            }
            problem.monitor.check()?;
            let shape = basis.shapes[best.shape];
            let rise = Model::gain_alone(problem, basis, shape, best.level_ridge, gradients)?;
            Ok(problem.lasting(rise, best.freedom, &problem.null, shape.has_levels))
        })?;
        self.columns.iter_mut().zip(gains).for_each(|(column, gain)| column.best.gain = gain);
        Ok(())
    }

    /// Screens pairs: `among_all` columns, or else those with a pick. Keeps the promising ones.
    pub fn find_pairs(&mut self, among_all: bool) -> Result<()> {
        let (n_columns, is_sparse) = (self.columns.len(), self.problem.plan.is_sparse);
        let picks: Vec<usize> = self.picks.iter().map(|pick| pick.at).collect();
        let mut columns: Vec<usize> = (0..n_columns).collect();
        if is_sparse {
            columns = self.offers().iter().take(MAX_PAIRED_SPARSE).map(|offer| offer.at).collect();
            columns.extend(&picks);
            columns.sort_unstable();
        }
        let among_all = among_all && columns.len() <= MAX_PAIRED_COLUMNS;
        let n_pairs = if among_all { columns.len() / 2 } else { picks.len() } * columns.len();
        let screen = PairScreen {
            columns: &columns,
            pivots: (!among_all).then_some(&picks),
            n_bands: N_BANDS,
            n_rows: (PAIR_CELLS / n_pairs.max(1)).clamp(PAIR_ROWS[0], PAIR_ROWS[1]),
            n_wanted: SHORTLIST,
            n_tries: (n_columns * n_columns.saturating_sub(1)) as f64 / 2.0 / PAIR_PRIOR,
        };
        self.pairs.retain(|pair| pair.shape.is_some() || pair.is_promising());
        let is_new = |pair| self.pairs.iter().all(|known| known.columns() != pair);
        let wanted = |pair| self.may_pair(pair) && is_new(pair);
        let mut found = screen.run(self.problem, &self.model.fit, wanted)?;
        for pair in found.iter_mut().filter(|it| it.columns().iter().any(|&c| self.is_picked(c))) {
            pair.n_tries = pair.n_tries.min((picks.len() * n_columns) as f64 / PAIR_PRIOR);
        }
        self.weigh_pairs(&mut found)?;
        self.pairs.extend(found.into_iter().filter(Candidate::is_promising));
        Ok(())
    }

    pub fn weigh_pairs(&self, pairs: &mut [Candidate]) -> Result<()> {
        if !pairs.is_empty() {
            read_gradients(self.problem, &self.model.fit, &mut Vec::from_iter(&mut *pairs))?;
        }
        let step = self.step();
        pairs.iter_mut().for_each(|pair| pair.weigh(&step));
        Ok(())
    }

    fn may_pair(&self, pair: [usize; 2]) -> bool {
        let members = pair.map(|column| &self.columns[self.place(column)]);
        match members.iter().all(|member| member.shape.is_some()) {
            true => self.n_pairs_of_picks < MAX_PAIRS_OF_PICKS,
            false => members.iter().all(|member| {
                member.shape.is_some() || member.overlap.novelty(&member.basis) >= MIN_NOVELTY
            }),
        }
    }

    /// The offers of the columns that are not picked, best first.
    pub fn offers(&self) -> Vec<Offer> {
        let offer = |(at, column): (usize, &Candidate)| Offer {
            at,
            gain: column.best.gain,
            is_promising: column.is_promising(),
            is_determined: column.is_determined(),
            pair: None,
        };
        let mut offers: Vec<Offer> = self.columns.iter().enumerate().map(offer).collect();
        for (index, pair) in self.pairs.iter().enumerate() {
            let members = pair.columns();
            if pair.shape.is_some() || !pair.is_promising() || !self.may_pair(members) {
                continue;
            }
            // Where both columns are new, each can claim half.
            let n_new = members.iter().filter(|&&column| !self.is_picked(column)).count();
            for at in members.map(|column| self.place(column)) {
                let gain = self.columns[at].best.gain + pair.best.gain / n_new.max(1) as f64;
                if gain > offers[at].gain {
                    offers[at] =
                        Offer { gain, is_promising: true, pair: Some(index), ..offers[at] };
                }
            }
        }
        offers.retain(|offer| self.columns[offer.at].shape.is_none());
        // Rounded, so that the order in which pieces were summed breaks no tie.
        let merit = |offer: &Offer| (offer.gain as f32).to_bits() >> 3;
        offers.sort_by_key(|it| (!it.is_promising, std::cmp::Reverse(merit(it)), it.is_determined));
        offers
    }

    /// Tests an offer on the rows. Gives the pick that it would be.
    pub fn test(&mut self, offer: Offer) -> Result<Pick> {
        let (at, before) = (offer.at, self.model.fit.log_likelihood);
        let p_value = self.step().p_value(&self.columns[at], &self.design, &self.columns)?;
        let mut pick = Pick { at, before, gain: offer.gain, p_value, partner: None };
        record(&mut self.columns[at], p_value);
        if let Some(index) = offer.pair.filter(|_| p_value > SIGNIFICANCE) {
            let p_value = self.step().p_value(&self.pairs[index], &self.design, &self.columns)?;
            record(&mut self.pairs[index], p_value);
            if p_value <= SIGNIFICANCE {
                let own = self.columns[at].column();
                let partner = self.pairs[index].columns().into_iter().find(|&it| it != own);
                pick = Pick { p_value, partner, ..pick };
            }
        }
        Ok(pick)
    }

    /// The best offer that passes its test.
    pub fn best_significant(&mut self) -> Result<Option<Pick>> {
        for _ in 0..MAX_FAILURES {
            let Some(&offer) = self.offers().first().filter(|offer| offer.is_promising) else {
                break;
            };
            let pick = self.test(offer)?;
            if pick.p_value <= SIGNIFICANCE {
                return Ok(Some(pick));
            }
        }
        Ok(None)
    }

    /// Puts a column in the model, with its promising pairs with earlier picks.
    pub fn add(&mut self, pick: Pick) -> Result<()> {
        let column = self.columns[pick.at].column();
        let joins = |pair: &Candidate| {
            let members = pair.columns();
            let is_complete = members.iter().all(|&it| it == column || self.is_picked(it));
            is_complete
                && members.contains(&column)
                && pair.is_promising()
                && self.may_pair(members)
        };
        let pairs: Vec<usize> =
            (0..self.pairs.len()).filter(|&at| joins(&self.pairs[at])).collect();
        self.picks.push(Pick { gain: 0.0, ..pick });
        let best = self.columns[pick.at].best;
        self.grow(self.picks.len() - 1, Some(best), &pairs)
    }

    /// Mends one thing that the picks could tell but the model lacks, lest a copy of them claim it:
    /// a more flexible shape, or a pair of picks. Returns whether there was one.
    pub fn refine(&mut self) -> Result<bool> {
        if !self.has_room() {
            return Ok(false);
        }
        let lacks = |it: &Candidate| it.shape.is_some() && it.surest.p_value < REFINE;
        if let Some(place) = self.picks.iter().position(|pick| lacks(&self.columns[pick.at])) {
            let Candidate { best, surest, .. } = self.columns[self.picks[place].at];
            let evidence = if best.shape > surest.shape { best } else { surest };
            return self.grow(place, Some(evidence), &[]).map(|()| true);
        }
        let is_due = |pair: &Candidate| {
            let is_complete = pair.columns().iter().all(|&column| self.is_picked(column));
            is_complete && pair.is_promising() && self.may_pair(pair.columns())
        };
        let due = (0..self.pairs.len()).filter(|&at| is_due(&self.pairs[at]));
        let gain = |at: &usize| self.pairs[*at].best.gain;
        let Some(index) = due.max_by(|a, b| gain(a).total_cmp(&gain(b))) else { return Ok(false) };
        let members = self.pairs[index].columns().map(|column| self.place(column));
        let later = self.picks.iter().rposition(|pick| members.contains(&pick.at));
        self.n_pairs_of_picks += 1;
        self.grow(later.unwrap_or(0), None, &[index]).map(|()| true)
    }

    /// Gives the pick at `place` a new shape and some pairs, and credits it with what they gain.
    fn grow(&mut self, place: usize, own: Option<Evidence>, pairs: &[usize]) -> Result<()> {
        let (problem, before, at) = (self.problem, self.model.fit.clone(), self.picks[place].at);
        let (mut freedom, mut has_levels) = (0.0, false);
        if let Some(evidence) = own {
            let Candidate { basis, shape, .. } = &mut self.columns[at];
            let first = shape.replace(evidence.shape).map_or(0, |it| basis.shapes[it].n_functions);
            let shape = basis.shapes[evidence.shape];
            self.model.set(basis, shape, evidence.level_ridge);
            self.columns[at].is_active = true;
            self.design.extend(problem, &mut self.columns, at, first..shape.n_functions)?;
            (freedom, has_levels) = (evidence.freedom, shape.has_levels);
        }
        for &index in pairs {
            let Candidate { basis, shape, best, .. } = &mut self.pairs[index];
            *shape = Some(best.shape);
            self.model.set(basis, basis.shapes[best.shape], 0.0);
            freedom += best.freedom;
        }
        self.model.refit(problem, &self.design)?;
        let rise = self.model.fit.log_likelihood - before.log_likelihood;
        if freedom > 0.0 {
            self.picks[place].gain += problem.lasting(rise, freedom, &before, has_levels);
        }
        Ok(())
    }

    /// Stops scoring all but the best `count` of the columns that are not picked.
    pub fn narrow(&mut self, count: usize) {
        for offer in self.offers().iter().skip(count) {
            self.columns[offer.at].is_active = false;
        }
    }
}

impl Problem<'_> {
    pub fn lasting(&self, rise: f64, freedom: f64, before: &Fit, are_shrunk: bool) -> f64 {
        match self.correction {
            true => lasting_gain(rise, freedom, before.dispersion(), are_shrunk),
            false => rise.max(0.0),
        }
    }
}

fn step<'a>(problem: &'a Problem<'a>, model: &'a Model, leftovers: Vec<Vec<f64>>) -> Step<'a> {
    let spare = (1.0 - model.n_functions() as f64 / model.fit.n_rows.max(1.0)).max(0.0);
    Step { problem, fit: &model.fit, leftovers, spare }
}

fn read_gradients(problem: &Problem<'_>, fit: &Fit, all: &mut [&mut Candidate]) -> Result<()> {
    let keys = all.iter().map(|candidate| candidate.basis.key.clone()).collect();
    let sums = problem.sums(fit.predictor.clone(), Summand::Gradient, keys)?;
    all.iter_mut().zip(sums.by_level).for_each(|(candidate, sums)| candidate.gradients = sums);
    Ok(())
}

fn record(candidate: &mut Candidate, p_value: f64) {
    if p_value > SIGNIFICANCE && candidate.is_promising() {
        candidate.failure = Some((candidate.surest.statistic, p_value));
    }
}
