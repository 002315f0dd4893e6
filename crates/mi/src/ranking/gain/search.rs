//! The state of a search: the model of the picks, and what each other column would add to it.

use tabsight_additive::Family;
use tabsight_base::Result;
use tabsight_base::chance::SIGNIFICANCE;

use super::basis::dot;
use super::candidate::{Candidate, Step, lasting_gain};
use super::model::Model;
use super::overlap::Span;
use super::problem::{Fit, Problem};
use crate::packed::{Predictor, Summand};

/// The share of the chance of a false claim that goes to pairs with a pick, and again to all pairs.
pub(super) const PAIR_PRIOR: f64 = 0.1;
/// In a table of this many cells, a column that overlaps no pick is not scored again while the
/// best offers this many times more. Its gain seldom rises.
const RESTING_CELLS: f64 = 2e6;
const RESTING_FACTOR: f64 = 20.0;
/// The most tests that fail before a step gives up.
const MAX_FAILURES: usize = 100;

#[derive(Clone)]
pub(super) struct Search<'a> {
    pub problem: &'a Problem<'a>,
    pub model: Model,
    pub span: Span,
    /// In the order of [`Problem::bases`], by which they are named here.
    pub columns: Vec<Candidate>,
    pub pairs: Vec<Candidate>,
    pub picks: Vec<Pick>,
    leftovers: Vec<Vec<f64>>,
    pub n_pairs_of_picks: usize,
    /// Whether a refit has shown that a promising column offered far less than it gains.
    pub needs_trials: bool,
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
            span: Span::default(),
            columns: columns.collect(),
            pairs: Vec::new(),
            picks: Vec::new(),
            leftovers: Vec::new(),
            n_pairs_of_picks: 0,
            needs_trials: false,
        };
        if half.is_some() {
            let predictor = Predictor { half, ..problem.null.predictor.clone() };
            search.model.fit = Fit { predictor, ..problem.null.clone() };
            search.model.refit(problem, &search.span)?;
        }
        Ok(search)
    }

    pub fn place(&self, column: usize) -> usize {
        self.columns.partition_point(|candidate| candidate.column() < column)
    }

    pub fn is_picked(&self, column: usize) -> bool {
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

    pub fn snapshot(&self) -> Snapshot {
        let (model, span) = (self.model.clone(), self.span.clone());
        Snapshot { model, span, leftovers: self.leftovers.clone() }
    }

    /// Scores all the active columns and the pairs against the model.
    pub fn screen(&mut self) -> Result<()> {
        self.screen_where(|_| true)
    }

    /// Scores the picks and the pairs.
    pub fn screen_model(&mut self) -> Result<()> {
        self.screen_where(|_| false)
    }

    /// Scores those that could be the next pick, or are close to an earlier one.
    pub fn screen_likely(&mut self) -> Result<()> {
        if self.model.fit.n_rows * (self.columns.len() as f64) < RESTING_CELLS {
            return self.screen();
        }
        for _ in 0..2 {
            let best = self.offers().first().filter(|it| it.is_promising).map_or(0.0, |it| it.gain);
            let is_large = |it: &Candidate| it.best.gain * RESTING_FACTOR >= best;
            self.screen_where(|it| it.overlap.factor.is_some() || is_large(it))?;
        }
        Ok(())
    }

    fn screen_where(&mut self, wanted: impl Fn(&Candidate) -> bool) -> Result<()> {
        self.rebuild_pairs()?;
        let columns = self.columns.iter_mut().filter(|it| it.shape.is_some() || wanted(it));
        let all = columns.chain(&mut self.pairs);
        let mut due: Vec<&mut Candidate> = all.filter(|it| it.is_active && it.is_stale).collect();
        if due.is_empty() {
            return Ok(());
        }
        let (problem, fit) = (self.problem, &self.model.fit);
        read_gradients(problem, fit, &mut due)?;
        self.leftovers.clear();
        for output in 0..self.problem.width {
            let gradient = |&(column, function): &(usize, usize)| {
                let Candidate { basis, gradients, .. } = &self.columns[self.place(column)];
                basis.functions().nth(function).map_or(0.0, |it| dot(it, &gradients.at(output)))
            };
            let mut leftover: Vec<f64> = self.span.functions.iter().map(gradient).collect();
            self.span.factor.solve(&mut leftover);
            self.leftovers.push(leftover);
        }
        let step = step(self.problem, &self.model, self.leftovers.clone());
        let columns = self.columns.iter_mut().filter(|it| it.shape.is_some() || wanted(it));
        let mut due: Vec<_> =
            columns.chain(&mut self.pairs).filter(|it| it.is_active && it.is_stale).collect();
        problem.source.update(&mut due, 64, |(_, candidate)| candidate.weigh(&step));
        self.problem.monitor.check()
    }

    /// Before any pick, replaces what the promising columns promise by what their fits gain.
    pub fn fit_alone(&mut self) -> Result<()> {
        let (problem, columns) = (self.problem, &self.columns);
        if problem.family == Family::Gaussian {
            return Ok(());
        }
        let gains = problem.source.map(columns.len(), |at| {
            let Candidate { basis, best, .. } = &columns[at];
            if !columns[at].is_promising() {
                return Ok(best.gain);
            }
            problem.monitor.check()?;
            let shape = basis.shapes[best.shape];
            let rise = Model::gain_alone(problem, &columns[at])?;
            Ok(problem.lasting(rise, best.freedom, &problem.null, shape.has_levels))
        })?;
        self.columns.iter_mut().zip(gains).for_each(|(column, gain)| column.best.gain = gain);
        Ok(())
    }

    /// The offers of the columns that are not picked, best first.
    pub fn offers(&self) -> Vec<Offer> {
        let offer = |(at, column): (usize, &Candidate)| Offer {
            at,
            gain: column.best.gain,
            is_promising: column.is_promising(),
            is_determined: column.overlap.is_determined,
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
        if self.columns[at].is_stale {
            self.screen()?;
        }
        let p_value = self.step().p_value(&self.columns[at], &self.span, &self.columns)?;
        let mut pick = Pick { at, before, gain: offer.gain, p_value, partner: None };
        record(&mut self.columns[at], p_value);
        if let Some(index) = offer.pair.filter(|_| p_value > SIGNIFICANCE) {
            let p_value = self.step().p_value(&self.pairs[index], &self.span, &self.columns)?;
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
        self.fit_contenders()?;
        for n_failures in 0..MAX_FAILURES {
            if n_failures > 0 || self.offers().first().is_none_or(|offer| !offer.is_promising) {
                self.screen()?;
            }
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

    /// Stops scoring all but the best `count` of the columns that are not picked.
    pub fn narrow(&mut self, count: usize) {
        for offer in self.offers().iter().skip(count) {
            self.columns[offer.at].is_active = false;
        }
    }
}

/// An earlier step, against which its candidates can still be tested.
pub(super) struct Snapshot {
    model: Model,
    span: Span,
    leftovers: Vec<Vec<f64>>,
}

impl Snapshot {
    pub fn p_value(
        &self,
        problem: &Problem<'_>,
        candidate: &Candidate,
        columns: &[Candidate],
    ) -> Result<f64> {
        step(problem, &self.model, self.leftovers.clone()).p_value(candidate, &self.span, columns)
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

pub(super) fn read_gradients(
    problem: &Problem<'_>,
    fit: &Fit,
    all: &mut [&mut Candidate],
) -> Result<()> {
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
