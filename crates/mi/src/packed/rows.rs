//! The line of numbers that each row adds to a query's sums.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use tabsight_additive::Response;
use tabsight_base::Result;

use super::kernel::{add, stride_for};
use super::{Functions, Line, Outcome, Packed, Predictor, SharedCodes, Summand, Sums};
use crate::codes::{BYTE_LEVELS, CodeValues};

#[derive(Default)]
pub(super) struct Scratch {
    pub gradients: Vec<f64>,
    pub curvatures: Vec<f64>,
}

/// Makes the lines of a piece's rows.
pub(super) struct Rows<'a> {
    outcome: &'a Outcome,
    summand: &'a Summand,
    /// Of a line.
    pub width: usize,
    weights: Option<Cow<'a, [f64]>>,
    pub response: Option<Cow<'a, Response>>,
    intercept: &'a [f64],
    tables: Vec<(SharedCodes<'a>, &'a [f64])>,
    /// For one output, the same with a score for every byte, so that no index needs a check.
    padded: Vec<[f64; BYTE_LEVELS]>,
    design: Vec<Vectors<'a>>,
}

/// Some [`Functions`], level by level in whole vectors.
struct Vectors<'a> {
    codes: SharedCodes<'a>,
    n_functions: usize,
    vectors: Vec<[f64; 8]>,
}

impl<'a> Rows<'a> {
    pub fn new(packed: &'a Packed, predictor: &'a Predictor, summand: &'a Summand) -> Result<Self> {
        let outcome = packed.outcome()?;
        let mut design = Vec::new();
        let width = match summand {
            Summand::Gradient => outcome.width(),
            Summand::Curvature(terms) => {
                for Functions { key, values } in terms {
                    let (codes, per_level) = (packed.codes(key)?, values.len().div_ceil(8));
                    let mut vectors = vec![[0.0; 8]; codes.n_levels * per_level];
                    for (at, function) in values.iter().enumerate() {
                        for (line, &value) in vectors.chunks_exact_mut(per_level).zip(function) {
                            line[at / 8][at % 8] = value;
                        }
                    }
                    design.push(Vectors { codes, n_functions: values.len(), vectors });
                }
                1 + design.iter().map(|term| term.n_functions).sum::<usize>()
            }
            Summand::Amounts => Line::sum(outcome.width()),
            Summand::ClassWeights => 1,
        };
        let keys: Vec<_> = predictor.tables.iter().map(|(key, _)| key).collect();
        let scores = predictor.tables.iter().map(|(_, scores)| &scores[..]);
        let mut tables: Vec<_> = packed.all_codes(&keys)?.into_iter().zip(scores).collect();
        tables.sort_by_key(|(_, scores)| scores.len() > BYTE_LEVELS);
        let small = tables.iter().filter(|(_, it)| outcome.width() == 1 && it.len() <= BYTE_LEVELS);
        let pad = |scores: &[f64]| {
            let mut padded = [0.0; BYTE_LEVELS];
            padded[..scores.len()].copy_from_slice(scores);
            padded
        };
        let padded = small.map(|(_, scores)| pad(scores)).collect();
        let (weights, response) = match predictor.intercept.is_empty() {
            true => (outcome.weights.as_deref().map(Cow::Borrowed), None),
            false => {
                let (weights, response) = outcome.view(predictor.half);
                (weights, Some(response))
            }
        };
        let intercept = &predictor.intercept;
        Ok(Self { outcome, summand, width, weights, response, intercept, tables, padded, design })
    }

    /// The numbers from one line to the next. Whole vectors of a design spill into the spare ones.
    pub fn step(&self) -> usize {
        stride_for(self.width + if self.design.is_empty() { 0 } else { 7 })
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// Leaves the gradients and curvatures of `rows` in `scratch`, and returns their totals.
    pub fn evaluate(&self, rows: Range<usize>, scratch: &mut Scratch) -> Sums {
        let Some(response) = &self.response else { return Sums::default() };
        let (Scratch { gradients, curvatures }, n_outputs) = (scratch, self.intercept.len());
        gradients.resize(rows.len() * n_outputs, 0.0);
        curvatures.resize(gradients.len(), 0.0);
        let level = tabsight_base::simd::level();
        match n_outputs {
            1 => self.predict_one(rows.start, gradients),
            _ => dispatch!(level, simd => predict(simd, self, rows.start, gradients)),
        }
        let log_likelihood = response.evaluate(rows.start, gradients, curvatures);
        let totals = dispatch!(level, simd => totals(simd, gradients, curvatures, n_outputs));
        let n_rows = match &self.weights {
            Some(Cow::Owned(halved)) => halved[rows].iter().filter(|&&it| it > 0.0).count(),
            _ => rows.len(),
        };
        Sums { n_rows, log_likelihood, totals, ..Sums::default() }
    }

    /// Four tables a pass. Vector gathers are no faster than these plain loads.
    fn predict_one(&self, first_row: usize, scores: &mut [f64]) {
        let n_rows = scores.len();
        let bytes = |at: usize| match &self.tables[at].0.values {
            CodeValues::Bytes(codes) => &codes[first_row..][..n_rows],
            CodeValues::Words(_) => unreachable!("a table this short has a byte for each row"),
        };
        scores.fill(self.intercept[0]);
        let fours = self.padded.as_chunks::<4>().0;
        for (at, [p, q, r, s]) in fours.iter().enumerate() {
            let (a, b, c, d) =
                (bytes(4 * at), bytes(4 * at + 1), bytes(4 * at + 2), bytes(4 * at + 3));
            for row in 0..n_rows {
                let first = p[usize::from(a[row])] + q[usize::from(b[row])];
                scores[row] += first + (r[usize::from(c[row])] + s[usize::from(d[row])]);
            }
        }
        for (codes, table) in &self.tables[4 * fours.len()..] {
            codes.add_mapped(first_row, table, scores);
        }
    }

    pub fn fill(&self, rows: Range<usize>, lines: &mut [f64], scratch: &mut Scratch) -> Sums {
        let sums = self.evaluate(rows.clone(), scratch);
        let (n_outputs, step) = (self.outcome.width(), self.step());
        let Scratch { gradients, curvatures } = scratch;
        if n_outputs > 1 && matches!(self.summand, Summand::Curvature(_)) {
            for row in 0..rows.len() {
                curvatures[row] = curvatures[row * n_outputs..][..n_outputs].iter().sum();
            }
        }
        match self.summand {
            Summand::Gradient if step == 1 => lines.copy_from_slice(gradients),
            Summand::Gradient => {
                for (line, row) in lines.chunks_exact_mut(step).zip(gradients.chunks(n_outputs)) {
                    line[..n_outputs].copy_from_slice(row);
                }
            }
            Summand::Curvature(_) => dispatch!(tabsight_base::simd::level(), simd => {
                weigh_design(simd, self, rows.start, curvatures, lines);
            }),
            Summand::Amounts => {
                lines.fill(0.0);
                for (row, line) in rows.zip(lines.chunks_exact_mut(step)) {
                    let (output, amount, exposure) = self.outcome.entry(row);
                    let (a, b) = (self.weight(row) * amount, self.weight(row) * exposure);
                    line[..Line::sum(0)].copy_from_slice(&[1.0, b, b * b]);
                    line[Line::sum(output)..][..3].copy_from_slice(&[a, a * a, a * b]);
                }
            }
            Summand::ClassWeights => {}
        }
        sums
    }
}

#[simd]
fn predict<S: Simd>(_: S, rows: &Rows<'_>, first_row: usize, scores: &mut [f64]) {
    let width = rows.intercept.len();
    scores.chunks_exact_mut(width).for_each(|line| line.copy_from_slice(rows.intercept));
    for (codes, table) in &rows.tables {
        codes.zip(
            first_row,
            scores.chunks_exact_mut(width),
            #[inline(always)]
            |line, code| add(line, &table[code * width..][..width]),
        );
    }
}

/// For each output, the sums of g, g² and the curvature.
#[simd]
fn totals<S: Simd>(_: S, gradients: &[f64], curvatures: &[f64], n_outputs: usize) -> Vec<[f64; 3]> {
    // Each output has several lanes, so that the sums vectorise.
    let n_lanes = n_outputs * 32_usize.div_ceil(n_outputs);
    let mut lanes = vec![0.0; 3 * n_lanes];
    let (sums, rest) = lanes.split_at_mut(n_lanes);
    let (squares, masses) = rest.split_at_mut(n_lanes);
    for (gradients, curvatures) in gradients.chunks(n_lanes).zip(curvatures.chunks(n_lanes)) {
        add(sums, gradients);
        squares.iter_mut().zip(gradients).for_each(|(sum, g)| *sum += g * g);
        add(masses, curvatures);
    }
    let mut totals = vec![[0.0; 3]; n_outputs];
    for lane in 0..n_lanes {
        add(&mut totals[lane % n_outputs], &[sums[lane], squares[lane], masses[lane]]);
    }
    totals
}

#[simd]
fn weigh_design<S: Simd>(
    simd: S,
    rows: &Rows<'_>,
    first_row: usize,
    curvatures: &[f64],
    lines: &mut [f64],
) {
    let (step, mut place) = (rows.step(), 1);
    lines.chunks_exact_mut(step).zip(curvatures).for_each(|(line, &h)| line[0] = h);
    for Vectors { codes, n_functions, vectors } in &rows.design {
        let per_level = n_functions.div_ceil(8);
        for vector in 0..per_level {
            codes.zip(
                first_row,
                lines.chunks_exact_mut(step).zip(curvatures),
                #[inline(always)]
                |(line, &h), code| {
                    let values = f64x8::from_slice(simd, &vectors[code * per_level + vector]);
                    (values * h).store_slice(&mut line[place + 8 * vector..][..8]);
                },
            );
        }
        place += n_functions;
    }
}
