//! Kaplan and Meier's (1958) estimate of survival, with weights and groups.

use serde::Serialize;
use tabsight_base::chance::{self, Design};

use crate::Interval;
use crate::model::evaluate::reach_of_sum;

/// The share still without the event: 1 until the first time, and then a step at each.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SurvivalCurve {
    /// The times of the events, ascending, and lastly the longest follow-up.
    pub times: Vec<f64>,
    /// The share from each of those times on.
    pub survival: Vec<f64>,
}

/// The risk of the event by the time `at`, and the whole curve.
///
/// The interval is symmetric in log(−log S). Its variance sums each row's influence on −log S, and
/// so is Greenwood's for independent rows of equal weight.
pub(super) fn estimate(
    time: &[f64],
    events: &[f64],
    at: f64,
    design: Design<'_>,
) -> (Interval, SurvivalCurve) {
    let mut order: Vec<usize> = (0..time.len()).collect();
    order.sort_by(|&a, &b| time[a].total_cmp(&time[b]));
    let ties: Vec<&[usize]> = order.chunk_by(|&a, &b| time[a] == time[b]).collect();
    // Summed from the end, so that no rounding is left over for the last rows.
    let mut later = vec![0.0; ties.len() + 1];
    for (step, rows) in ties.iter().enumerate().rev() {
        later[step] = later[step + 1] + rows.iter().map(|&row| design.weight(row)).sum::<f64>();
    }

    let (mut curve, mut influence) = (SurvivalCurve::default(), vec![0.0; time.len()]);
    let (mut survival, mut survival_at, mut greenwood) = (1.0, 1.0, 0.0);
    for (step, rows) in ties.iter().enumerate() {
        let (now, at_risk) = (time[rows[0]], later[step]);
        let ended: f64 = rows.iter().map(|&row| design.weight(row) * events[row]).sum();
        let spared = at_risk - ended;
        survival *= spared / at_risk;
        if ended > 0.0 || step + 1 == ties.len() {
            curve.times.push(now);
            curve.survival.push(survival);
        }
        if now <= at {
            survival_at = survival;
            greenwood += ended / (at_risk * spared);
        }
        for &row in *rows {
            influence[row] = if now <= at { events[row] / spared } else { 0.0 } - greenwood;
        }
    }

    let is_followed = curve.times.last().is_some_and(|&longest| longest >= at);
    let risk = match survival_at {
        // The few rows that were followed longest all had the event. The others may yet be spared.
        0.0 if events.contains(&0.0) => {
            let before = curve.times.iter().rev().nth(1);
            let low = before.map_or(0.0, |&it| estimate(time, events, it, design).0.low);
            Interval { value: 1.0, low, high: 1.0 }
        }
        // With no event or no survivor, the rows whose fate is known are a plain share.
        0.0 | 1.0 if is_followed || survival_at == 0.0 => {
            let is_known = |&row: &usize| time[row] >= at || events[row] > 0.0;
            let known: Vec<usize> = (0..time.len()).filter(is_known).collect();
            chance::share(&vec![survival_at == 0.0; known.len()], design.take(&known).design())
                .into()
        }
        _ if !is_followed => None.into(),
        _ => {
            let spread = (reach_of_sum(&influence, design) / -survival_at.ln()).exp();
            let [low, high] = [1.0 / spread, spread].map(|power| 1.0 - survival_at.powf(power));
            Interval { value: 1.0 - survival_at, low, high }
        }
    };
    (risk, curve)
}
