//! What a candidate term would add once the chosen terms have been refitted around it.
//!
//! With A the chosen terms, q the candidate and H the rows' curvatures, the candidate's own
//! information is qᵀHq − bᵀ(AᵀHA)⁻¹b, where b = AᵀHq. The squared gradient over that is Rao's score
//! statistic: about twice the log-likelihood to be gained.

use faer::MatRef;

use crate::newton::dot;

/// A term whose own information is less than this share of its whole repeats earlier ones.
const DEPENDENT: f64 = 1e-9;

/// The Cholesky factor of the chosen terms' information, which skips terms that repeat others.
#[derive(Clone, Debug, Default)]
pub struct Projection {
    /// The factor's rows, one after another. The last cell of each is the inverse of the diagonal,
    /// or 0 if the term is skipped.
    cells: Vec<f64>,
    n_terms: usize,
}

impl Projection {
    /// From AᵀHA with its ridge, of which the cells on and above the diagonal are read.
    pub fn new(information: MatRef<'_, f64>) -> Self {
        let cell = |above, at| information[(above, at)];
        Self::from_fn(information.ncols(), cell, |at| DEPENDENT * cell(at, at))
    }

    /// The same from a function. A term with no more than its `least` information left is skipped.
    pub fn from_fn(
        n_terms: usize,
        information: impl Fn(usize, usize) -> f64,
        least: impl Fn(usize) -> f64,
    ) -> Self {
        let mut factor = Self { cells: Vec::with_capacity(start(n_terms)), n_terms: 0 };
        for at in 0..n_terms {
            factor.push(
                (0..at).map(|above| information(above, at)),
                information(at, at),
                least(at),
            );
        }
        factor
    }

    /// Adds a term, from its `own` information and that which it shares with each earlier term.
    ///
    /// Returns what they leave of its information. If that is not above `least`, it is skipped.
    pub fn push(&mut self, cross: impl IntoIterator<Item = f64>, own: f64, least: f64) -> f64 {
        self.cells.extend(cross);
        let (earlier, cross) = self.cells.split_at_mut(start(self.n_terms));
        let left = own - whiten(earlier, cross);
        self.cells.push(if left > least { left.sqrt().recip() } else { 0.0 });
        self.n_terms += 1;
        left
    }

    /// Whether a term repeats earlier ones.
    pub fn is_skipped(&self, term: usize) -> bool {
        self.cells[start(term) + term] == 0.0
    }

    /// Turns b into L⁻¹b, and returns its squared length bᵀ(AᵀHA)⁻¹b. A shorter b stands for a
    /// model of only the first terms.
    #[inline]
    pub fn whiten(&self, cross: &mut [f64]) -> f64 {
        let n_terms = self.n_terms.min(cross.len());
        whiten(&self.cells, &mut cross[..n_terms])
    }

    /// Turns b into (AᵀHA)⁻¹b: the coefficients with which the chosen terms imitate the candidate.
    pub fn solve(&self, cross: &mut [f64]) {
        self.whiten(cross);
        for at in (0..self.n_terms.min(cross.len())).rev() {
            let row = &self.cells[start(at)..][..=at];
            let value = cross[at] * row[at];
            cross[at] = value;
            cross.iter_mut().zip(&row[..at]).for_each(|(cell, factor)| *cell -= factor * value);
        }
    }

    /// The score statistic of a candidate of several terms Q, and its degrees of freedom.
    ///
    /// It takes their `gradient`, their `own` information QᵀHQ, and `cross` = AᵀHQ.
    pub fn score_statistic(
        &self,
        gradient: &[f64],
        own: MatRef<'_, f64>,
        cross: MatRef<'_, f64>,
    ) -> (f64, usize) {
        let mut whitened = cross.to_owned();
        for term in 0..cross.ncols() {
            self.whiten(whitened.col_as_slice_mut(term));
        }
        let left = |a: usize, b: usize| {
            own[(a, b)] - dot(whitened.col_as_slice(a), whitened.col_as_slice(b))
        };
        let factor = Self::from_fn(own.ncols(), left, |at| DEPENDENT * own[(at, at)]);
        let freedom = (0..factor.n_terms).filter(|&term| !factor.is_skipped(term)).count();
        (factor.whiten(&mut gradient.to_vec()), freedom)
    }
}

/// Where a row of the factor begins.
fn start(row: usize) -> usize {
    row * (row + 1) / 2
}

#[inline]
fn whiten(cells: &[f64], cross: &mut [f64]) -> f64 {
    let mut length = 0.0;
    for at in 0..cross.len() {
        let row = &cells[start(at)..][..=at];
        cross[at] = (cross[at] - dot(&row[..at], cross)) * row[at];
        length += cross[at] * cross[at];
    }
    length
}
