//! The eight criteria: what each pick s contributes to a candidate f, and the score that results.

use std::f64::consts::LOG2_E;

use tabsight_base::{Monitor, Result};

use super::candidate::Candidate;
use crate::counting::TableQuery;
use crate::information::{Dependence, PlugIn};
use crate::{CountSource, Method, Plan, RankOptions, Scheme};

/// Keeps the quotient scheme finite without redundancy.
const QUOTIENT_GUARD: f64 = 1e-6;

/// A criterion applied to one table. It computes in bits.
pub(super) struct Criterion<'a> {
    pub plan: &'a Plan,
    pub source: CountSource<'a>,
    plug_in: &'a PlugIn<'a>,
    pub options: &'a RankOptions,
    /// How each column alone depends on the target.
    pub alone: Vec<Dependence>,
    /// Each column's I(f;y).
    pub relevance: Vec<f64>,
    pub target_entropy: f64,
}

impl<'a> Criterion<'a> {
    pub fn new(
        plan: &'a Plan,
        source: CountSource<'a>,
        plug_in: &'a PlugIn<'a>,
        options: &'a RankOptions,
        monitor: &Monitor,
    ) -> Result<Self> {
        let wanted: Vec<bool> = plan.roles.iter().map(|role| role.varies()).collect();
        let answer = plug_in.ask(&TableQuery { given: None, against: None, wanted }, monitor)?;
        let bits = |found: &Dependence| found.excess(options.correction).max(0.0) * LOG2_E;
        Ok(Self {
            plan,
            source,
            plug_in,
            options,
            relevance: answer.columns.iter().map(bits).collect(),
            alone: answer.columns,
            target_entropy: answer.against_entropy * LOG2_E,
        })
    }

    /// A constant column scores 0 and changes no other score.
    #[inline]
    pub fn varies(&self, column: usize) -> bool {
        self.plan.roles[column].varies()
    }

    /// Marks those of `candidates` that vary.
    pub fn wanted(&self, candidates: &[Candidate]) -> Vec<bool> {
        let mut wanted = vec![false; self.alone.len()];
        candidates.iter().for_each(|c| wanted[c.column] = self.varies(c.column));
        wanted
    }

    /// How each of the `wanted` columns depends on the target, given `pick`.
    pub fn given(
        &self,
        pick: usize,
        wanted: &[bool],
        monitor: &Monitor,
    ) -> Result<Vec<Dependence>> {
        let query = TableQuery { given: Some(pick), against: None, wanted: wanted.to_vec() };
        Ok(self.plug_in.ask(&query, monitor)?.columns)
    }

    /// The dependences from which [`term`](Self::term) is made.
    pub fn ask(&self, pick: usize, wanted: &[bool], monitor: &Monitor) -> Result<Vec<Dependence>> {
        if !self.options.method.weighs_redundancy() {
            return self.given(pick, wanted, monitor);
        }
        let query = TableQuery { given: None, against: Some(pick), wanted: wanted.to_vec() };
        Ok(self.plug_in.ask(&query, monitor)?.columns)
    }

    /// What `pick` contributes to the score of `candidate`.
    #[inline]
    pub fn term(&self, candidate: usize, pick: usize, found: &Dependence) -> f64 {
        let excess = found.excess(self.options.correction) * LOG2_E;
        let shared = excess.max(0.0);
        // The chain rule: I(f,s;y) = I(s;y) + I(f;y|s).
        let together = (self.relevance[pick] + excess).max(0.0);
        let per = |bits: f64, nats: f64| if nats > 0.0 { bits / (nats * LOG2_E) } else { 0.0 };
        let entropy = |column: usize| self.alone[column].entropy;
        match self.options.method {
            Method::Battiti | Method::Peng | Method::Cmim | Method::Gain => shared,
            Method::Kwak => shared * per(self.relevance[pick], entropy(pick)),
            Method::Estevez => per(shared, entropy(candidate).min(entropy(pick))),
            Method::Jmi | Method::Jmim => together,
            Method::Disr => per(together, found.joint_entropy),
        }
    }

    /// The score of `candidate`, from the sum or minimum of the terms of `n_picks` picks.
    #[inline]
    pub fn score(&self, candidate: usize, combined: f64, n_picks: usize) -> f64 {
        let relevance = self.relevance[candidate];
        let redundancy = match self.options.method {
            _ if n_picks == 0 => return relevance,
            Method::Battiti | Method::Kwak => self.options.beta * combined,
            Method::Peng | Method::Estevez => combined / n_picks as f64,
            Method::Jmi | Method::Jmim | Method::Disr => return combined,
            Method::Cmim | Method::Gain => return relevance.min(combined),
        };
        match self.options.scheme {
            Scheme::Mid => relevance - redundancy,
            Scheme::Miq => relevance / (redundancy.max(0.0) + QUOTIENT_GUARD),
        }
    }

    /// The factor that takes a score from bits to the caller's base; 1 for a ratio.
    pub fn unit(&self, n_picks: usize) -> f64 {
        let is_ratio = self.options.scheme == Scheme::Miq || self.options.method == Method::Disr;
        if is_ratio && n_picks > 0 { 1.0 } else { 1.0 / self.options.base.log2() }
    }
}
