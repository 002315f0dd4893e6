//! B1 and B2: how uneven the classes are.

use crate::Measure::{B1, B2};
use crate::problem::Classes;
use crate::result::Findings;

pub(crate) fn measure(classes: &Classes, findings: &mut Findings) {
    let (n_rows, k) = (classes.of_row.len(), classes.members.len() as f64);
    let shares = classes.members.iter().map(|rows| rows.len() as f64 / n_rows as f64);
    let entropy: f64 = shares.clone().map(|share| -share * share.ln()).sum();
    let ratio = (k - 1.0) / k * shares.map(|share| share / (1.0 - share)).sum::<f64>();
    findings.add_one(B1, n_rows, (1.0 - entropy / k.ln()).max(0.0));
    findings.add_one(B2, n_rows, (1.0 - 1.0 / ratio).max(0.0));
}
