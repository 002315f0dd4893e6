//! The information of one score's intercept and rules.

use faer::Mat;

/// Adds each pattern's `curvature` to the upper triangle, among the intercept and its `active`
/// rules. `places` has each rule's row, or 0 for one that does not act on this score.
pub(super) fn add_information(
    information: &mut Mat<f64>,
    active: &[Vec<u16>],
    places: &[usize],
    curvature: impl Fn(usize) -> f64,
) {
    let mut acting = vec![0; places.len() + 2];
    for (pattern, rules) in active.iter().enumerate() {
        // Without a branch, since no processor can guess which rules hold.
        let mut n_acting = 1;
        for &rule in rules {
            acting[n_acting] = places[usize::from(rule)];
            n_acting += usize::from(acting[n_acting] > 0);
        }
        let curvature = curvature(pattern);
        for (count, &column) in acting[..n_acting].iter().enumerate() {
            let column = information.col_as_slice_mut(column);
            acting[..=count].iter().for_each(|&row| column[row] += curvature);
        }
    }
}
