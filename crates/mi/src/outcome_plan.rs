//! What a model makes of a target: its classes, the scale of a quantity, or the steps of a hazard.

use std::f64::consts::E;

use serde::{Deserialize, Serialize};
use tabsight_additive::Family;
use tabsight_base::quantile::sorted_present;
use tabsight_base::{Level, Monitor, NumberRange, Result};

use crate::binning::{Binning, Bins, Purpose, Sample};
use crate::moments::{Moments, normal_scores};

/// The most classes that [`Method::Gain`](crate::Method::Gain) models.
pub const MAX_CLASSES: usize = 64;
/// The most steps of a baseline hazard.
const MAX_EVENT_TIMES: usize = 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum OutcomePlan {
    /// A joint target has no `labels`.
    Classes {
        n_classes: usize,
        labels: Vec<Level>,
    },
    Values(Standardization),
    Rate,
    /// The baseline hazard rises at each of `times`. The event is coded as `event`.
    Survival {
        times: Vec<f64>,
        event: f64,
    },
}

/// How a quantity is brought to a mean of 0 and a variance of 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Standardization {
    pub center: f64,
    pub spread: f64,
    /// Where the tails are heavy: fine bins, and the normal score that a model sees for each.
    pub normal_scores: Option<(Binning, Vec<f64>)>,
    /// Of the quantity in the bins of a count table, in nats.
    pub entropy: f64,
}

impl OutcomePlan {
    /// `None` for too many.
    pub fn classes(n_classes: usize, labels: &[Level]) -> Option<Self> {
        let plan = || Self::Classes { n_classes, labels: labels.to_vec() };
        (n_classes <= MAX_CLASSES).then(plan)
    }

    /// From all rows or a sample of them.
    pub fn survival(time: &[f64], status: &[f64], event: f64) -> Self {
        let ended = time.iter().zip(status).filter(|(_, status)| **status == event);
        let mut times = sorted_present(&Vec::from_iter(ended.map(|(&time, _)| time)));
        if times.chunk_by(|a, b| a == b).count() > MAX_EVENT_TIMES {
            times =
                (0..MAX_EVENT_TIMES).map(|at| times[at * times.len() / MAX_EVENT_TIMES]).collect();
        }
        times.dedup();
        Self::Survival { times, event }
    }

    pub fn family(&self) -> Family {
        match self {
            Self::Classes { n_classes: ..=2, .. } => Family::Logistic,
            Self::Classes { .. } => Family::Softmax,
            Self::Values(_) => Family::Gaussian,
            Self::Rate | Self::Survival { .. } => Family::Poisson,
        }
    }

    /// The number of scores that a model gives each row.
    pub fn width(&self) -> usize {
        if let Self::Classes { n_classes: count @ 3.., .. } = *self { count } else { 1 }
    }
}

impl Standardization {
    pub fn of(sample: Sample<'_>, bins: Bins, monitor: &Monitor) -> Result<Self> {
        let NumberRange { min, max, .. } = sample.range;
        let span = (max - min).max(f64::MIN_POSITIVE);
        let weight = |row: usize| sample.weights.map_or(1.0, |units| units[row] as f64);
        let rows = sample.values.iter().enumerate();
        let moments = Moments::of(rows.map(|(row, value)| ((value - min) / span, weight(row))));
        let spread = if moments.deviation > 0.0 { moments.deviation } else { 1.0 };
        let mut scale = Self {
            center: min + moments.mean * span,
            spread: (spread * span).max(f64::MIN_POSITIVE),
            normal_scores: None,
            entropy: f64::NAN,
        };
        let binned = |bins: Bins, purpose: Purpose| -> Result<(Binning, Vec<f64>)> {
            let binning = Binning::of_numbers(sample, bins, purpose, monitor)?;
            let mut masses = vec![0.0; binning.n_levels()];
            let codes = binning.codes_of(sample.values);
            codes.zip(0, 0..sample.values.len(), |row, code| masses[code] += weight(row));
            Ok((binning, masses))
        };
        scale.entropy = crate::entropy_from_counts(&binned(bins, Purpose::Target)?.1, E)?;
        if moments.has_heavy_tails() {
            let (binning, masses) = binned(Bins::Auto, Purpose::Curve)?;
            scale.normal_scores = Some((binning, normal_scores(&masses)));
        }
        Ok(scale)
    }
}
