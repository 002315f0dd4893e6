//! The score matrix: every candidate's score at every step of a search.

use ndarray::Array2;

/// The most cells of a score matrix. A longer search runs without one.
pub const MAX_SCORE_CELLS: usize = 25_000_000;

pub(super) struct Steps {
    n_columns: usize,
    scores: Option<Vec<f64>>,
}

impl Steps {
    pub fn new(n_columns: usize, expected_steps: usize) -> Self {
        let capacity = MAX_SCORE_CELLS.min(n_columns * expected_steps);
        Self { n_columns, scores: Some(Vec::with_capacity(capacity)) }
    }

    /// Adds a step, from its candidates' columns and scores.
    pub fn record(&mut self, candidates: impl IntoIterator<Item = (usize, f64)>) {
        self.scores.take_if(|scores| scores.len() + self.n_columns > MAX_SCORE_CELLS);
        if let Some(scores) = &mut self.scores {
            let start = scores.len();
            scores.resize(start + self.n_columns, f64::NAN);
            candidates.into_iter().for_each(|(column, score)| scores[start + column] = score);
        }
    }

    pub fn into_matrix(self) -> Option<Array2<f64>> {
        let scores = self.scores?;
        Array2::from_shape_vec((scores.len() / self.n_columns, self.n_columns), scores).ok()
    }
}
