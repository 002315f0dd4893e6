//! Cox's baseline hazard, with Efron's (1977) treatment of tied events.

/// The cumulative hazard of a row whose score is 0: a step function that starts at 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    /// The times at which events occurred, ascending.
    pub times: Vec<f64>,
    /// The cumulative hazard from each of them on.
    pub hazards: Vec<f64>,
}

/// The rows in the order in which they leave the study.
#[derive(Clone, Debug)]
pub(crate) struct RiskSets {
    /// By time; at one time, the events come before the censored rows.
    order: Vec<u32>,
    /// In that order.
    weights: Vec<f64>,
    ties: Vec<Tie>,
}

/// The events at one time. The rows from `start` on are at risk.
#[derive(Clone, Debug)]
struct Tie {
    time: f64,
    start: usize,
    n_events: usize,
}

impl RiskSets {
    /// No time may be negative.
    pub fn new(time: &[f64], event: &[bool], weights: &[f64]) -> Self {
        // The bits of such floats sort as the floats do, and the sign's is free.
        let key = |row: usize| (time[row] + 0.0).to_bits() << 1 | u64::from(!event[row]);
        let mut keyed: Vec<(u64, u32)> =
            (0..time.len()).map(|row| (key(row), row as u32)).collect();
        keyed.sort_unstable_by_key(|&(key, _)| key);
        let (mut ties, mut start) = (Vec::new(), 0);
        for equal in keyed.chunk_by(|a, b| a.0 == b.0) {
            if equal[0].0 & 1 == 0 {
                ties.push(Tie {
                    time: f64::from_bits(equal[0].0 >> 1),
                    start,
                    n_events: equal.len(),
                });
            }
            start += equal.len();
        }
        let order: Vec<u32> = keyed.iter().map(|&(_, row)| row).collect();
        Self { weights: order.iter().map(|&row| weights[row as usize]).collect(), order, ties }
    }

    /// Sets each row's mass to its weight times the baseline hazard that it was exposed to.
    pub fn accumulate(&self, hazard: impl Fn(usize) -> f64, masses: &mut [f64]) -> Baseline {
        // For each tie, the rise for the rows that outlive it, and the smaller one for its own.
        let mut rises = vec![(0.0, 0.0); self.ties.len()];
        let (mut at_risk, mut end) = (0.0, self.order.len());
        let risk = |at: usize| self.weights[at] * hazard(self.order[at] as usize);
        for (tie, (rise, own_rise)) in self.ties.iter().zip(&mut rises).rev() {
            let events = tie.start..tie.start + tie.n_events;
            at_risk += (events.end..end).map(risk).sum::<f64>();
            let leaving: f64 = events.clone().map(risk).sum();
            let share = 1.0 / tie.n_events as f64;
            let mean_weight = self.weights[events].iter().sum::<f64>() * share;
            for n_left in 1..=tie.n_events {
                let left = n_left as f64 * share;
                let step = mean_weight / (at_risk + left * leaving);
                *rise += step;
                *own_rise += left * step;
            }
            (at_risk, end) = (at_risk + leaving, tie.start);
        }

        let mut expose = |rows: std::ops::Range<usize>, hazard: f64| {
            rows.for_each(|at| masses[self.order[at] as usize] = self.weights[at] * hazard);
        };
        let (mut hazards, mut total, mut start) = (Vec::with_capacity(rises.len()), 0.0, 0);
        for (tie, (rise, own_rise)) in self.ties.iter().zip(rises) {
            expose(start..tie.start, total);
            start = tie.start + tie.n_events;
            expose(tie.start..start, total + own_rise);
            total += rise;
            hazards.push(total);
        }
        expose(start..self.order.len(), total);
        Baseline { times: self.ties.iter().map(|tie| tie.time).collect(), hazards }
    }
}
