//! The target, weight and group of each row of a piece.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use tabsight_additive::Response;
use tabsight_base::random::mix;

use crate::Codes;
use crate::binning::bin;
use crate::outcome_plan::OutcomePlan;

/// A target's values.
pub(crate) enum Observed {
    Classes(Codes),
    Values(Vec<f64>),
    /// The exposure of a survival target is its time.
    Events {
        events: Vec<f64>,
        exposure: Vec<f64>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    plan: Option<OutcomePlan>,
    /// Each row's class, its bin of a quantity with heavy tails, or its step of a baseline hazard.
    levels: Codes,
    /// The standardised quantity, or the events.
    amounts: Vec<f64>,
    exposure: Vec<f64>,
    /// With a mean of 1 over the whole table.
    pub(super) weights: Option<Vec<f64>>,
    /// The same number for the same group in every piece.
    pub(super) groups: Option<Vec<u64>>,
    #[serde(skip)]
    response: OnceLock<Response>,
}

impl Outcome {
    /// `None` where count tables hold all that a search needs.
    pub fn if_needed(
        plan: Option<&OutcomePlan>,
        observed: Observed,
        weights: Option<Vec<f64>>,
        groups: Option<Vec<u64>>,
    ) -> Option<Self> {
        if plan.is_none() && weights.is_none() && groups.is_none() {
            return None;
        }
        let (mut levels, mut amounts, exposure) = match observed {
            Observed::Classes(codes) => (codes, Vec::new(), Vec::new()),
            Observed::Values(values) => (Codes::constant(values.len()), values, Vec::new()),
            Observed::Events { events, exposure } => {
                (Codes::constant(events.len()), events, exposure)
            }
        };
        match plan {
            Some(OutcomePlan::Values(scale)) => {
                if let Some((binning, _)) = &scale.normal_scores {
                    levels = binning.codes_of(&amounts);
                }
                amounts
                    .iter_mut()
                    .for_each(|value| *value = (*value - scale.center) / scale.spread);
            }
            Some(OutcomePlan::Survival { times, .. }) => {
                // A row is still at risk at its own time.
                let edges: Vec<f64> = times.iter().map(|time| time.next_down()).collect();
                levels = bin(tabsight_base::simd::level(), &exposure, &edges, times.len() + 1);
            }
            _ => {}
        }
        let (plan, response) = (plan.cloned(), OnceLock::new());
        Some(Self { plan, levels, amounts, exposure, weights, groups, response })
    }

    pub fn n_rows(&self) -> usize {
        self.levels.n_rows()
    }

    pub fn n_bytes(&self) -> usize {
        let optional = usize::from(self.weights.is_some()) + usize::from(self.groups.is_some());
        8 * (self.amounts.len() + self.exposure.len()) + self.n_rows() * (21 + 8 * optional)
    }

    pub fn append(&mut self, other: Self) {
        self.levels.append(&other.levels);
        self.amounts.extend(other.amounts);
        self.exposure.extend(other.exposure);
        if let (Some(own), Some(more)) = (&mut self.weights, other.weights) {
            own.extend(more);
        }
        if let (Some(own), Some(more)) = (&mut self.groups, other.groups) {
            own.extend(more);
        }
        self.response = OnceLock::new();
    }

    pub(super) fn levels(&self) -> &Codes {
        &self.levels
    }

    pub(super) fn width(&self) -> usize {
        self.plan.as_ref().map_or(1, OutcomePlan::width)
    }

    /// The output that `row` adds to, what it adds, and its exposure, all without its weight.
    #[inline]
    pub(super) fn entry(&self, row: usize) -> (usize, f64, f64) {
        match self.plan {
            Some(OutcomePlan::Classes { n_classes: 3.., .. }) => {
                (self.levels.get(row) as usize, 1.0, 1.0)
            }
            Some(OutcomePlan::Classes { .. }) | None => (0, self.levels.get(row).into(), 1.0),
            _ => (0, self.amounts[row], self.exposure.get(row).copied().unwrap_or(1.0)),
        }
    }

    /// The weights and the response of all rows, or of the random `half` that this seed names.
    ///
    /// The other rows then have the weight 0. A group is in a half or out of it as a whole.
    pub(super) fn view(&self, half: Option<u64>) -> (Option<Cow<'_, [f64]>>, Cow<'_, Response>) {
        let weights = self.weights.as_deref();
        let Some(seed) = half else {
            let response = self.response.get_or_init(|| self.response(weights));
            return (weights.map(Cow::Borrowed), Cow::Borrowed(response));
        };
        let mut halved = Vec::with_capacity(self.n_rows());
        for row in 0..self.n_rows() {
            let unit = self.groups.as_ref().map_or(row as u64, |groups| groups[row]);
            let is_in = mix(seed.wrapping_add(unit)) >> 63;
            halved.push(is_in as f64 * weights.map_or(1.0, |weights| weights[row]));
        }
        let response = self.response(Some(&halved));
        (Some(Cow::Owned(halved)), Cow::Owned(response))
    }

    fn response(&self, weights: Option<&[f64]>) -> Response {
        match &self.plan {
            Some(OutcomePlan::Values(scale)) => match &scale.normal_scores {
                None => Response::values(&self.amounts, weights),
                Some((_, scores)) => {
                    let scores = self.levels.iter().map(|level| scores[level as usize]);
                    Response::values(&Vec::from_iter(scores), weights)
                }
            },
            Some(OutcomePlan::Rate) => Response::counts(&self.amounts, &self.exposure, weights),
            // The cumulative baseline hazard comes with the scores.
            Some(OutcomePlan::Survival { .. }) => {
                Response::counts(&self.amounts, &vec![1.0; self.n_rows()], weights)
            }
            _ => Response::classes(&Vec::from_iter(self.levels.iter()), self.width(), weights),
        }
    }
}
