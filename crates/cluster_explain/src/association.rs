//! Whether a column's bins have more to do with some labels than chance would give.

use ndarray::{ArrayView2, Axis};

/// Standard deviations above chance from which a column counts as related. It is generous to
/// chance, since a table may have thousands of columns to try.
pub(crate) const SIGNIFICANT: f64 = 6.0;

/// By how many standard deviations Pearson's χ² of a table of counts exceeds its mean under
/// independence. The variance allows for thin cells, which many levels and small clusters give.
pub(crate) fn excess(counts: ArrayView2<'_, f64>) -> f64 {
    let (down, across) = (counts.sum_axis(Axis(1)), counts.sum_axis(Axis(0)));
    let total = down.sum();
    let mut chi_square = -total;
    for ((row, column), count) in counts.indexed_iter().filter(|(_, count)| **count > 0.0) {
        chi_square += count * count * total / (down[row] * across[column]);
    }
    let [(n_down, thin_down), (n_across, thin_across)] = [down, across].map(|margin| {
        let used = || margin.iter().filter(|&&count| count > 0.0);
        let size = used().count() as f64;
        (size, used().map(|count| total / count).sum::<f64>() - size * size)
    });
    let freedom = (n_down - 1.0) * (n_across - 1.0);
    if freedom <= 0.0 {
        return 0.0;
    }
    (chi_square - freedom) / (2.0 * freedom + (thin_down * thin_across).max(0.0) / total).sqrt()
}
