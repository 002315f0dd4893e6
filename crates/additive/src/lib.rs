//! The additive model under the rules and the ranking.

/// Turns one row's scores into probabilities: logistic for one score, softmax for more. Returns
/// a function for the logarithm of their denominator, which only fitting needs.
#[inline]
pub fn to_probabilities(scores: &mut [f64]) -> impl FnOnce() -> f64 + use<> {
    // With two classes, the first has the score 0.
    let unlisted = if scores.len() == 1 { 0.0 } else { f64::NEG_INFINITY };
    let largest = scores.iter().copied().fold(unlisted, f64::max);
    let relative = |score: f64| if score == largest { 1.0 } else { (score - largest).exp() };
    scores.iter_mut().for_each(|score| *score = relative(*score));
    let total = scores.iter().sum::<f64>() + if scores.len() == 1 { relative(0.0) } else { 0.0 };
    scores.iter_mut().for_each(|score| *score /= total);
    move || largest + total.ln()
}
