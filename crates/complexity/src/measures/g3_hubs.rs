//! G3: the leading eigenvector of the network, by Lanczos's method on each class.

use faer::Mat;
use tabsight_base::{Note, NoteKind, Result};

use super::network_graph::Graph;
use crate::linear::{Eigen, dot};

/// Stop when the residual is this share of the eigenvalue.
const TOLERANCE: f64 = 1e-8;
const STEPS_PER_TEST: usize = 4;
const STEPS_PER_START: usize = 64;
const MAX_STARTS: usize = 40;
/// Classes whose eigenvalues are this close share the lead. Lengths are held in single precision.
const TIE: f64 = 1e-7;

/// The largest eigenvalue of a class's graph, and its eigenvector of length 1.
pub(super) struct Leading {
    value: f64,
    vector: Vec<f64>,
    converged: bool,
}

/// G3 of each point. Classes share no edge, so the eigenvector is 0 outside the leading one.
pub(super) fn scores(classes: &[Leading], notes: &mut Vec<Note>) -> Vec<f64> {
    if classes.iter().any(|class| !class.converged) {
        notes.push(Note::new(
            NoteKind::Incomplete,
            "G3 is approximate: the network has several hubs of nearly equal rank.",
        ));
    }
    let largest = classes.iter().map(|class| class.value).fold(0.0, f64::max);
    let mut hubs = Vec::new();
    for Leading { value, vector, .. } in classes {
        // Tied classes are weighted as power iteration from a vector of ones would weight them.
        let weight = if *value > largest * (1.0 - TIE) { vector.iter().sum() } else { 0.0 };
        hubs.extend(vector.iter().map(|entry| (weight * entry).abs()));
    }
    let top = hubs.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    hubs.into_iter().map(|hub| 1.0 - hub / top).collect()
}

pub(super) fn leading(graph: &Graph<'_>) -> Result<Leading> {
    let vector = vec![(graph.len() as f64).sqrt().recip(); graph.len()];
    let mut best = Leading { value: 0.0, vector, converged: false };
    for _ in 0..MAX_STARTS {
        best = lanczos(graph, best.vector)?;
        if best.converged {
            break;
        }
    }
    Ok(best)
}

fn lanczos(graph: &Graph<'_>, start: Vec<f64>) -> Result<Leading> {
    let add = |sum: &mut [f64], factor: f64, vector: &[f64]| {
        sum.iter_mut().zip(vector).for_each(|(sum, entry)| *sum += factor * entry);
    };
    let (mut basis, mut diagonal, mut beside) = (vec![start], Vec::new(), Vec::new());
    loop {
        let size = basis.len();
        let mut next = graph.times(&basis[size - 1])?;
        diagonal.push(dot(&next, &basis[size - 1]));
        for known in basis.iter().rev() {
            let overlap = dot(&next, known);
            add(&mut next, -overlap, known);
        }
        let length = dot(&next, &next).sqrt();
        let is_exhausted = length <= TOLERANCE * diagonal[0];
        if is_exhausted || size % STEPS_PER_TEST == 0 {
            let tridiagonal = Mat::from_fn(size, size, |i, j| match i.abs_diff(j) {
                0 => diagonal[i],
                1 => beside[i.min(j)],
                _ => 0.0,
            });
            let eigen = Eigen::new(tridiagonal, graph.monitor())?;
            let (value, weights) = (eigen.values[size - 1], eigen.vector(size - 1));
            let converged = is_exhausted || length * weights[size - 1].abs() <= TOLERANCE * value;
            if converged || size == STEPS_PER_START {
                let mut vector = vec![0.0; graph.len()];
                basis
                    .iter()
                    .zip(weights)
                    .for_each(|(known, &weight)| add(&mut vector, weight, known));
                return Ok(Leading { value, vector, converged });
            }
        }
        beside.push(length);
        basis.push(next.into_iter().map(|entry| entry / length).collect());
    }
}
