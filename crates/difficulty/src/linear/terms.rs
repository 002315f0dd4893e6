//! A linear model's terms: a slope for each number, and a jump for each level or gap.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::columns::Standard;
use crate::feature::{Feature, MAX_LEVELS};
use crate::{Problem, Split};

/// The most coefficients, over all classes. A Newton step costs their cube.
const MAX_COEFFICIENTS: usize = 1000;
/// A level with fewer training rows has no term, and so scores as a typical one.
const MIN_LEVEL_ROWS: usize = 2;
const NO_TERM: u32 = u32::MAX;
const BLOCK_ROWS: usize = 256;

/// What the training rows decide about the terms. The intercept comes first, then the slopes.
pub(super) struct Terms {
    slopes: Vec<(usize, Standard)>,
    /// Columns with the jump of each code, and lastly of a gap.
    jumps: Vec<(usize, Vec<u32>)>,
    n_jumps: usize,
}

impl Terms {
    pub fn new(problem: &Problem, split: &Split, n_outputs: usize) -> Self {
        let room = MAX_COEFFICIENTS / n_outputs;
        let (terms, is_whole) = Self::fitting(problem, split, &split.columns, room);
        match is_whole {
            true => terms,
            false => {
                Self::fitting(problem, split, &problem.by_strength(split, &split.columns), room).0
            }
        }
    }

    /// The terms of the first `columns` that fit the `room`, and whether all did.
    fn fitting(problem: &Problem, split: &Split, columns: &[usize], room: usize) -> (Self, bool) {
        let mut terms = Self { slopes: Vec::new(), jumps: Vec::new(), n_jumps: 0 };
        for &column in columns {
            if terms.len() >= room {
                return (terms, false);
            }
            let values = problem.values(column, &split.train);
            let is_numeric = matches!(problem.features[column], Feature::Numbers(_));
            if is_numeric {
                terms.slopes.extend(Standard::of(&values).map(|standard| (column, standard)));
            }
            let mut counts = [0; MAX_LEVELS + 1];
            for &value in values.iter().filter(|value| !is_numeric || value.is_nan()) {
                counts[slot(value)] += 1;
            }
            let mut jumps = vec![NO_TERM; counts.len()];
            for (jump, count) in jumps.iter_mut().zip(counts) {
                if count >= MIN_LEVEL_ROWS && terms.len() < room {
                    *jump = terms.n_jumps as u32;
                    terms.n_jumps += 1;
                }
            }
            if jumps.iter().any(|&jump| jump != NO_TERM) {
                terms.jumps.push((column, jumps));
            }
        }
        let is_whole = terms.len() < room;
        (terms, is_whole)
    }

    pub fn len(&self) -> usize {
        1 + self.slopes.len() + self.n_jumps
    }

    pub fn matrix(&self, problem: &Problem, rows: &[usize]) -> ModelMatrix {
        let n_dense = 1 + self.slopes.len();
        let mut dense = vec![1.0; rows.len() * n_dense];
        for (at, (column, standard)) in self.slopes.iter().enumerate() {
            for (cells, value) in dense.chunks_mut(n_dense).zip(problem.values(*column, rows)) {
                cells[1 + at] = standard.apply(value);
            }
        }
        let n_coded = self.jumps.len();
        let mut jumps = vec![NO_TERM; rows.len() * n_coded];
        for (at, (column, of_slots)) in self.jumps.iter().enumerate() {
            let is_numeric = matches!(problem.features[*column], Feature::Numbers(_));
            for (cells, value) in jumps.chunks_mut(n_coded).zip(problem.values(*column, rows)) {
                if !is_numeric || value.is_nan() {
                    cells[at] = of_slots[slot(value)].saturating_add(n_dense as u32);
                }
            }
        }
        ModelMatrix { dense, n_dense, jumps, n_coded }
    }
}

fn slot(code: f64) -> usize {
    if code.is_nan() { MAX_LEVELS } else { code as usize }
}

/// The terms' values, row after row. Of the jumps, a row lists only those that it takes.
pub(super) struct ModelMatrix {
    dense: Vec<f64>,
    n_dense: usize,
    jumps: Vec<u32>,
    n_coded: usize,
}

impl ModelMatrix {
    fn slopes(&self, row: usize) -> &[f64] {
        &self.dense[row * self.n_dense..][..self.n_dense]
    }

    /// Ascending.
    fn jumps(&self, row: usize) -> impl Iterator<Item = usize> {
        let cells = self.jumps[row * self.n_coded..][..self.n_coded].iter();
        cells.filter(|&&term| term != NO_TERM).map(|&term| term as usize)
    }

    pub fn score(&self, row: usize, coefficients: &[f64]) -> f64 {
        let slopes: f64 = self.slopes(row).iter().zip(coefficients).map(|(a, b)| a * b).sum();
        slopes + self.jumps(row).map(|term| coefficients[term]).sum::<f64>()
    }

    /// Adds `factor` times a row's terms to `sums`.
    pub fn add_row(&self, row: usize, factor: f64, sums: &mut [f64]) {
        sums.iter_mut().zip(self.slopes(row)).for_each(|(sum, value)| *sum += factor * value);
        self.jumps(row).for_each(|term| sums[term] += factor);
    }

    /// Writes the whole of XᵀHX to `out`, for the rows' `curvatures` H.
    pub fn gram(&self, curvatures: &[f64], mut out: MatMut<'_, f64>) {
        let (n_dense, size) = (self.n_dense, out.nrows());
        let mut upper = Mat::<f64>::zeros(size, size);
        let mut scaled = vec![0.0; BLOCK_ROWS * n_dense];
        let blocks = self.dense.chunks(BLOCK_ROWS * n_dense).zip(curvatures.chunks(BLOCK_ROWS));
        for (block, curvatures) in blocks {
            let rows = scaled.chunks_mut(n_dense).zip(block.chunks(n_dense));
            for ((scaled, plain), curvature) in rows.zip(curvatures) {
                scaled.iter_mut().zip(plain).for_each(|(to, from)| *to = from * curvature);
            }
            let n_rows = curvatures.len();
            matmul(
                upper.submatrix_mut(0, 0, n_dense, n_dense),
                BlockStructure::TriangularUpper,
                Accum::Add,
                MatRef::from_column_major_slice(&scaled[..block.len()], n_dense, n_rows),
                BlockStructure::Rectangular,
                MatRef::from_row_major_slice(block, n_rows, n_dense),
                BlockStructure::Rectangular,
                1.0,
                Par::Seq,
            );
        }
        let mut taken = Vec::with_capacity(self.n_coded);
        for (row, &curvature) in curvatures.iter().enumerate() {
            taken.clear();
            for term in self.jumps(row) {
                taken.push(term);
                let sums = upper.col_as_slice_mut(term);
                sums.iter_mut().zip(self.slopes(row)).for_each(|(sum, it)| *sum += curvature * it);
                taken.iter().for_each(|&other| sums[other] += curvature);
            }
        }
        for column in 0..size {
            for row in 0..size {
                out[(row, column)] = upper[(row.min(column), row.max(column))];
            }
        }
    }
}
