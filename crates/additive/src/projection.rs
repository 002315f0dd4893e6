//! What a candidate term would add once the chosen terms have been refitted around it.
//!
//! With A the chosen terms, q the candidate and H the rows' curvatures, the candidate's own
//! information is qᵀHq − bᵀ(AᵀHA)⁻¹b, where b = AᵀHq. The squared gradient over that is Rao's score
//! statistic: about twice the log-likelihood to be gained.

use faer::{Mat, MatRef};

use crate::newton::dot;

/// A term whose own information is less than this share of its whole repeats earlier ones.
const DEPENDENT: f64 = 1e-9;

/// The Cholesky factor of the chosen terms' information, which skips terms that repeat others.
#[derive(Clone, Debug)]
pub struct Projection {
    /// The factor's rows. The last cell of each is the inverse of the diagonal, or 0 if skipped.
    rows: Vec<Vec<f64>>,
}

impl Projection {
    /// From AᵀHA with its ridge, of which the cells on and above the diagonal are read.
    pub fn new(information: MatRef<'_, f64>) -> Self {
        Self::factor(information, |at| information[(at, at)])
    }

    fn factor(information: MatRef<'_, f64>, whole: impl Fn(usize) -> f64) -> Self {
        let mut factor = Self { rows: Vec::with_capacity(information.ncols()) };
        for at in 0..information.ncols() {
            let mut row: Vec<f64> = (0..at).map(|above| information[(above, at)]).collect();
            let own = information[(at, at)] - factor.whiten(&mut row);
            row.push(if own > DEPENDENT * whole(at) { own.sqrt().recip() } else { 0.0 });
            factor.rows.push(row);
        }
        factor
    }

    /// Turns b into L⁻¹b, and returns its squared length bᵀ(AᵀHA)⁻¹b.
    #[inline]
    pub fn whiten(&self, cross: &mut [f64]) -> f64 {
        let mut length = 0.0;
        for (at, row) in self.rows.iter().enumerate() {
            cross[at] = (cross[at] - dot(&row[..at], cross)) * row[at];
            length += cross[at] * cross[at];
        }
        length
    }

    /// Turns b into (AᵀHA)⁻¹b: the coefficients with which the chosen terms imitate the candidate.
    pub fn solve(&self, cross: &mut [f64]) {
        self.whiten(cross);
        for (at, row) in self.rows.iter().enumerate().rev() {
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
        let left = Mat::from_fn(own.nrows(), own.ncols(), |a, b| {
            own[(a, b)] - dot(whitened.col_as_slice(a), whitened.col_as_slice(b))
        });
        let factor = Self::factor(left.as_ref(), |at| own[(at, at)]);
        let freedom = factor.rows.iter().filter(|row| row.last() > Some(&0.0)).count();
        (factor.whiten(&mut gradient.to_vec()), freedom)
    }
}
