//! The eight criteria: what each pick s contributes to a candidate f, and the score that results.

use std::f64::consts::LOG2_E;

use tabsight_base::{Monitor, Result};

use super::standing::Standing;
use super::{RankOptions, Scheme};
use crate::counting::Query;
use crate::information::{Dependence, Informant};

/// Keeps the quotient scheme finite without redundancy.
const QUOTIENT_GUARD: f64 = 1e-6;

/// The criterion that scores a candidate f against the target y, given the picks s.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Method {
    /// Battiti's MIFS: the redundancy is β·Σ I(f;s).
    Battiti,
    /// Kwak and Choi's MIFS-U: the redundancy is β·Σ I(f;s)·I(s;y)/H(s).
    Kwak,
    /// Peng, Long and Ding's mRMR: the redundancy is the mean of I(f;s).
    #[strum(to_string = "peng", serialize = "mrmr")]
    Peng,
    /// Estévez and others' NMIFS: the redundancy is the mean of I(f;s)/min(H(f), H(s)).
    Estevez,
    /// Yang and Moody's joint mutual information: Σ I(f,s;y).
    Jmi,
    /// Bennasar, Hicks and Setchi's variant of it: the least I(f,s;y).
    Jmim,
    /// Fleuret's conditional mutual information: the least of I(f;y) and every I(f;y|s).
    #[default]
    Cmim,
    /// Meyer and Bontempi's double input symmetrical relevance: Σ I(f,s;y)/H(f,s,y).
    Disr,
}

impl Method {
    /// Whether the score sets relevance against redundancy, by a [`Scheme`].
    pub fn weighs_redundancy(self) -> bool {
        matches!(self, Self::Battiti | Self::Kwak | Self::Peng | Self::Estevez)
    }

    /// Whether the picks' terms combine by their minimum rather than their sum.
    pub(super) fn takes_minimum(self) -> bool {
        matches!(self, Self::Jmim | Self::Cmim)
    }
}

/// A criterion applied to one table. It computes in bits.
pub(super) struct Criterion<'a> {
    pub informant: &'a Informant<'a>,
    pub options: &'a RankOptions,
    /// How each column alone depends on the target.
    pub alone: Vec<Dependence>,
    /// Each column's I(f;y).
    pub relevance: Vec<f64>,
    pub target_entropy: f64,
    pub n_varying: usize,
}

impl<'a> Criterion<'a> {
    pub fn new(
        informant: &'a Informant<'a>,
        options: &'a RankOptions,
        monitor: &Monitor,
    ) -> Result<Self> {
        let wanted: Vec<bool> = informant.outline.roles.iter().map(|role| role.varies()).collect();
        let n_varying = wanted.iter().filter(|&&varies| varies).count();
        let answer = informant.ask(&Query { given: None, against: None, wanted }, monitor)?;
        let bits = |found: &Dependence| found.excess(options.correction).max(0.0) * LOG2_E;
        Ok(Self {
            informant,
            options,
            relevance: answer.columns.iter().map(bits).collect(),
            alone: answer.columns,
            target_entropy: answer.against_entropy * LOG2_E,
            n_varying,
        })
    }

    /// A constant column scores 0 and changes no other score.
    #[inline]
    pub fn varies(&self, column: usize) -> bool {
        self.informant.outline.roles[column].varies()
    }

    /// Marks those of `candidates` that vary.
    pub fn wanted(&self, candidates: &[Standing]) -> Vec<bool> {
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
        let query = Query { given: Some(pick), against: None, wanted: wanted.to_vec() };
        Ok(self.informant.ask(&query, monitor)?.columns)
    }

    /// The dependences from which [`term`](Self::term) is made.
    pub fn ask(&self, pick: usize, wanted: &[bool], monitor: &Monitor) -> Result<Vec<Dependence>> {
        if !self.options.method.weighs_redundancy() {
            return self.given(pick, wanted, monitor);
        }
        let query = Query { given: None, against: Some(pick), wanted: wanted.to_vec() };
        Ok(self.informant.ask(&query, monitor)?.columns)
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
            Method::Battiti | Method::Peng | Method::Cmim => shared,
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
            Method::Cmim => return relevance.min(combined),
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
