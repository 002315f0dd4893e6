//! A convex quadratic, minimised over non-negative values.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::{Mat, MatMut, MatRef, Par};

/// Exchanges of every wrong variable that may fail to help before they are exchanged one by one.
const FULL_EXCHANGES: usize = 3;

/// Block principal pivoting (Júdice and Pires, 1994), which starts from the last solution's zeros.
pub struct NonNegative {
    is_bounded: Vec<bool>,
    is_free: Vec<bool>,
    free: Vec<usize>,
    factor: Mat<f64>,
    reduced: Vec<f64>,
    memory: MemBuffer,
    solution: Vec<f64>,
}

impl NonNegative {
    /// For up to `most` variables, of which the first `n_unbounded` may be negative.
    pub fn new(most: usize, n_unbounded: usize) -> Self {
        Self::bounding((0..most).map(|index| index >= n_unbounded).collect())
    }

    /// For variables of which only the marked ones may not be negative.
    pub fn bounding(is_bounded: Vec<bool>) -> Self {
        let most = is_bounded.len();
        let memory = factor::cholesky_in_place_scratch::<f64>(most, Par::Seq, Default::default());
        Self {
            is_bounded,
            is_free: vec![true; most],
            free: Vec::new(),
            factor: Mat::zeros(most, most),
            reduced: Vec::new(),
            memory: MemBuffer::new(memory),
            solution: Vec::new(),
        }
    }

    /// Minimises `x·(matrix + ridge)·x / 2 - linear·x`, using as much of the positive semidefinite
    /// `matrix` as `linear` is long. Gives `None` if rounding has made it indefinite.
    pub fn solve(&mut self, matrix: MatRef<'_, f64>, ridge: f64, linear: &[f64]) -> Option<&[f64]> {
        let size = linear.len();
        let tolerance = 1e-12 * linear.iter().fold(0.0, |most, value| value.abs().max(most));
        let (mut fewest, mut chances) = (usize::MAX, FULL_EXCHANGES);
        let mut wrong = Vec::new();
        for _ in 0..10 * size + 10 {
            self.solve_free(matrix, ridge, linear)?;
            let is_wrong = |&index: &usize| match self.is_free[index] {
                true => self.solution[index] < 0.0,
                false => {
                    let pulls =
                        self.free.iter().map(|&free| matrix[(free, index)] * self.solution[free]);
                    linear[index] - pulls.sum::<f64>() > tolerance
                }
            };
            wrong.clear();
            wrong.extend((0..size).filter(|&index| self.is_bounded[index]).filter(is_wrong));
            if wrong.is_empty() {
                break;
            } else if wrong.len() < fewest {
                (fewest, chances) = (wrong.len(), FULL_EXCHANGES);
            } else if chances > 0 {
                chances -= 1;
            } else {
                wrong.drain(..wrong.len() - 1);
            }
            wrong.iter().for_each(|&index| self.is_free[index] ^= true);
        }
        for (value, _) in self.solution.iter_mut().zip(&self.is_bounded).filter(|it| *it.1) {
            *value = value.max(0.0);
        }
        Some(&self.solution)
    }

    /// The minimum with the variables that are not free held at zero.
    fn solve_free(&mut self, matrix: MatRef<'_, f64>, ridge: f64, linear: &[f64]) -> Option<()> {
        self.free.clear();
        self.free.extend((0..linear.len()).filter(|&index| self.is_free[index]));
        let n_free = self.free.len();
        for (at, &column) in self.free.iter().enumerate() {
            let lower = &mut self.factor.col_as_slice_mut(at)[at..n_free];
            lower
                .iter_mut()
                .zip(&self.free[at..])
                .for_each(|(to, &row)| *to = matrix[(row, column)]);
            lower[0] += ridge;
        }
        self.reduced.clear();
        self.reduced.extend(self.free.iter().map(|&index| linear[index]));

        let stack = MemStack::new(&mut self.memory);
        let mut lower = self.factor.submatrix_mut(0, 0, n_free, n_free);
        let (regularization, parameters) = Default::default();
        factor::cholesky_in_place(lower.as_mut(), regularization, Par::Seq, stack, parameters)
            .ok()?;
        let reduced = MatMut::from_column_major_slice_mut(&mut self.reduced, n_free, 1);
        solve::solve_in_place(lower.as_ref(), reduced, Par::Seq, stack);

        self.solution.clear();
        self.solution.resize(linear.len(), 0.0);
        self.free
            .iter()
            .zip(&self.reduced)
            .for_each(|(&index, &value)| self.solution[index] = value);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use tabsight_base::random;

    use super::*;

    #[test]
    fn solutions_meet_the_optimality_conditions() {
        let (mut rng, mut solver) = (random::stream(0, &[]), NonNegative::new(12, 1));
        for size in (1..=12).cycle().take(300) {
            // Fewer rows than variables make the problem singular but for the ridge.
            let data = Mat::from_fn(8, size, |_, _| rng.random::<f64>() - 0.3);
            let matrix = data.transpose() * &data;
            let linear: Vec<f64> = (0..size).map(|_| rng.random::<f64>() - 0.4).collect();
            let solution = solver.solve(matrix.as_ref(), 1e-3, &linear).unwrap();
            for (at, &value) in solution.iter().enumerate() {
                let pull: f64 = (0..size).map(|other| matrix[(at, other)] * solution[other]).sum();
                let slope = pull + 1e-3 * value - linear[at];
                assert!(at == 0 || value >= 0.0);
                assert!(slope > -1e-8 && (slope < 1e-8 || (at > 0 && value == 0.0)));
            }
        }
    }
}
