//! How a search's model grows: by a pick, a more flexible shape, or a pair.

use tabsight_base::Result;

use super::candidate::{Candidate, Evidence};
use super::search::{Pick, Search};

/// A pick brings at most this many pairs into the model.
const MAX_JOINING_PAIRS: usize = 2;
/// A pair enters the model only with this share of what its later column gains alone,
const MIN_PAIR_SHARE: f64 = 0.05;
/// and one of two earlier picks only with this many nats.
const MIN_PAIR_NATS: f64 = 0.002;
/// The p-value at which a term in the model gets a more flexible shape.
const REFINE: f64 = 0.002;

impl Search<'_> {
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
        let (best, gain) = (self.columns[pick.at].best, |at: usize| self.pairs[at].best.gain);
        let mut pairs: Vec<usize> =
            (0..self.pairs.len()).filter(|&at| joins(&self.pairs[at])).collect();
        pairs.retain(|&at| gain(at) >= MIN_PAIR_SHARE * best.gain);
        pairs.sort_by(|&a, &b| gain(b).total_cmp(&gain(a)));
        pairs.truncate(MAX_JOINING_PAIRS);
        self.picks.push(Pick { gain: 0.0, ..pick });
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
            let matters =
                self.problem.nats(self.model.fit.log_likelihood, pair.best.gain) >= MIN_PAIR_NATS;
            is_complete && matters && pair.is_promising() && self.may_pair(pair.columns())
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
            self.model.set(&self.columns[at], evidence.shape, evidence.level_ridge);
            let Candidate { basis, shape, .. } = &mut self.columns[at];
            let first = shape.replace(evidence.shape).map_or(0, |it| basis.shapes[it].n_functions);
            let shape = basis.shapes[evidence.shape];
            self.columns[at].is_active = true;
            self.span.extend(problem, &mut self.columns, at, first..shape.n_functions)?;
            (freedom, has_levels) = (evidence.freedom, shape.has_levels);
        }
        for &index in pairs {
            let pair = &mut self.pairs[index];
            pair.shape = Some(pair.best.shape);
            self.model.set(pair, pair.best.shape, 0.0);
            freedom += pair.best.freedom;
        }
        match before.predictor.half {
            None => self.model.refit(problem, &self.span)?,
            Some(_) => self.model.refit_roughly(problem, &self.span)?,
        }
        self.columns.iter_mut().chain(&mut self.pairs).for_each(|it| it.is_stale = true);
        let rise = self.model.fit.log_likelihood - before.log_likelihood;
        if freedom > 0.0 {
            self.picks[place].gain += problem.lasting(rise, freedom, &before, has_levels);
        }
        Ok(())
    }
}
