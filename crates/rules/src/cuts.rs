//! Cuts of a numeric column, as the thresholds that a rule would print.

use tabsight_base::Kind;
use tabsight_base::cuts::gaps;

use crate::short_threshold;

/// A cut with values on both sides.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    /// What a rule prints: a short number, or the user's own.
    pub threshold: f64,
    /// The first value above the cut, or the user's own cut. Which side a new value falls on then
    /// ignores the column's units, as a round number would not.
    pub unrounded: f64,
    /// The position of the first wanted cut that splits the rows in this way.
    pub wanted: usize,
}

/// Short thresholds that split the `values` as the `wanted` cuts do: ascending, no two alike.
pub fn place(values: &[f64], kind: Kind, wanted: &[f64]) -> Vec<Cut> {
    let mut order: Vec<usize> = (0..wanted.len()).collect();
    order.sort_by(|&a, &b| wanted[a].total_cmp(&wanted[b]));
    let gaps = gaps(values, wanted);
    order.retain(|&at| gaps[at].splits());
    order.dedup_by_key(|at| gaps[*at]);
    let cut = |at: usize| Cut {
        threshold: short_threshold(gaps[at].below, gaps[at].above, wanted[at], kind),
        unrounded: gaps[at].above,
        wanted: at,
    };
    order.into_iter().map(cut).collect()
}

/// The same for a user's own cuts, which keep their values.
pub fn place_given(values: &[f64], kind: Kind, given: &[f64]) -> Vec<Cut> {
    let given: Vec<f64> = given.iter().map(|&cut| as_meant(cut, kind)).collect();
    let mut cuts = place(values, kind, &given);
    for cut in &mut cuts {
        (cut.threshold, cut.unrounded) = (given[cut.wanted], given[cut.wanted]);
    }
    cuts
}

/// A user's cut of 0.7 puts a single-precision 0.7 above it, though that is 0.69999999.
fn as_meant(cut: f64, kind: Kind) -> f64 {
    let single = cut as f32;
    if kind != Kind::Float32 || f64::from(single) >= cut || !single.is_finite() {
        return cut + 0.0;
    }
    short_threshold(single.next_down().into(), single.into(), single.into(), kind)
}
