//! The line of numbers that each row adds to a query's sums.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use tabsight_additive::{ABSENT, Response};
use tabsight_base::Result;

use super::kernel::{Aligned, add, add_line, stride_for, with_stride};
use super::{Line, Outcome, Packed, Predictor, SharedCodes, Summand, Sums};
use crate::codes::{BYTE_LEVELS, CodeValues, Codes};

/// The gradients and curvatures have [`Rows::n_scores`] numbers for each row.
#[derive(Default)]
pub(super) struct Scratch {
    pub gradients: Aligned,
    pub curvatures: Aligned,
    lines: Aligned,
}

/// Makes the lines of a piece's rows.
pub(super) struct Rows<'a> {
    outcome: &'a Outcome,
    summand: &'a Summand,
    /// The length of a line, with its padding.
    pub stride: usize,
    weights: Option<Cow<'a, [f64]>>,
    pub response: Option<Cow<'a, Response>>,
    intercept: Vec<f64>,
    /// Of one output, a short table has a score for every byte, so that no index needs a check.
    tables: Vec<(SharedCodes<'a>, Aligned)>,
    /// For [`Summand::Products`], each level's line.
    functions: Option<(SharedCodes<'a>, Aligned)>,
}

impl<'a> Rows<'a> {
    pub fn new(packed: &'a Packed, predictor: &'a Predictor, summand: &'a Summand) -> Result<Self> {
        let outcome = packed.outcome()?;
        let (width, n_scores) = (outcome.width(), stride_for(outcome.width()));
        let stride = stride_for(match summand {
            Summand::Gradient => width,
            Summand::Products { functions, .. } => functions.len(),
            Summand::Amounts => Line::sum(width),
            Summand::Curvature | Summand::ClassWeights => 1,
        });
        let mut functions = None;
        if let Summand::Products { key, functions: values } = summand {
            let codes = packed.codes(key)?;
            let mut lines = Aligned::zeros(codes.n_levels * stride);
            for (at, function) in values.iter().enumerate() {
                lines.chunks_exact_mut(stride).zip(function).for_each(|(line, it)| line[at] = *it);
            }
            functions = Some((codes, lines));
        }
        let pad = |(_, scores): &(_, Vec<f64>)| {
            let least = if width == 1 { BYTE_LEVELS } else { 0 };
            let mut padded = Aligned::zeros((scores.len() / width * n_scores).max(least));
            if width == 1 {
                padded[..scores.len()].copy_from_slice(scores);
            } else {
                let lines = padded.chunks_exact_mut(n_scores).zip(scores.chunks_exact(width));
                lines.for_each(|(line, scores)| line[..width].copy_from_slice(scores));
            }
            padded
        };
        let keys: Vec<_> = predictor.tables.iter().map(|(key, _)| key).collect();
        let scores = predictor.tables.iter().map(pad);
        let mut tables: Vec<_> = packed.all_codes(&keys)?.into_iter().zip(scores).collect();
        tables.sort_by_key(|(codes, _)| codes.n_levels > BYTE_LEVELS);
        let (weights, response) = match predictor.intercept.is_empty() {
            true => (outcome.weights.as_deref().map(Cow::Borrowed), None),
            false => {
                let (weights, response) = outcome.view(predictor.half);
                (weights, Some(response))
            }
        };
        let mut intercept = predictor.intercept.clone();
        intercept.resize(n_scores, ABSENT);
        Ok(Self { outcome, summand, stride, weights, response, intercept, tables, functions })
    }

    /// The number of outputs, padded to whole vectors.
    pub fn n_scores(&self) -> usize {
        self.intercept.len()
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// Leaves the gradients and curvatures of `rows` in `scratch`, and returns their totals.
    pub fn evaluate(&self, rows: Range<usize>, scratch: &mut Scratch) -> Sums {
        let Some(response) = &self.response else { return Sums::default() };
        let (level, n_scores) = (tabsight_base::simd::level(), self.n_scores());
        let gradients = scratch.gradients.resize(rows.len() * n_scores);
        let curvatures = scratch.curvatures.resize(rows.len() * n_scores);
        match n_scores {
            1 => self.predict_one(rows.start, gradients),
            _ => dispatch!(level, simd => predict(simd, self, rows.start, gradients)),
        }
        let log_likelihood = response.evaluate(rows.clone(), gradients, curvatures);
        let mut totals = dispatch!(level, simd => totals(simd, gradients, curvatures, n_scores));
        totals.truncate(self.outcome.width());
        let n_rows = match &self.weights {
            Some(Cow::Owned(halved)) => halved[rows].iter().filter(|&&it| it > 0.0).count(),
            _ => rows.len(),
        };
        Sums { n_rows, log_likelihood, totals, ..Sums::default() }
    }

    /// Vector gathers are no faster than these plain loads, which take eight rows' codes at once.
    fn predict_one(&self, first_row: usize, scores: &mut [f64]) {
        let n_rows = scores.len();
        let mut small = Vec::with_capacity(self.tables.len());
        scores.fill(self.intercept[0]);
        for (codes, table) in &self.tables {
            match (&codes.values, table.first_chunk::<BYTE_LEVELS>()) {
                (CodeValues::Bytes(bytes), Some(table)) => {
                    small.push((bytes[first_row..][..n_rows].as_chunks::<8>(), table));
                }
                _ => codes.add_mapped(first_row, table, scores),
            }
        }
        let (runs, rest) = scores.as_chunks_mut::<8>();
        for (at, run) in runs.iter_mut().enumerate() {
            let mut sums = *run;
            for ((words, _), table) in &small {
                let codes = u64::from_le_bytes(words[at]);
                for (row, sum) in sums.iter_mut().enumerate() {
                    *sum += table[usize::from((codes >> (8 * row)) as u8)];
                }
            }
            *run = sums;
        }
        for ((_, codes), table) in &small {
            rest.iter_mut().zip(*codes).for_each(|(sum, &code)| *sum += table[usize::from(code)]);
        }
    }

    /// The totals of some `rows`, and their lines.
    pub fn lines<'s>(&self, rows: Range<usize>, scratch: &'s mut Scratch) -> (Sums, &'s [f64]) {
        let sums = self.evaluate(rows.clone(), scratch);
        let (Scratch { gradients, curvatures, lines }, n_scores) = (scratch, self.n_scores());
        if n_scores > 1 && matches!(self.summand, Summand::Curvature | Summand::Products { .. }) {
            let curvatures = &mut curvatures[..];
            for row in 0..rows.len() {
                curvatures[row] = curvatures[row * n_scores..][..self.outcome.width()].iter().sum();
            }
        }
        let lines = match self.summand {
            Summand::Gradient => return (sums, gradients),
            Summand::Curvature => return (sums, &curvatures[..rows.len()]),
            _ => lines.resize(rows.len() * self.stride),
        };
        if let Some((codes, functions)) = &self.functions {
            dispatch!(tabsight_base::simd::level(), simd => {
                weigh(simd, (codes, rows.start), functions, curvatures, lines, self.stride);
            });
            return (sums, lines);
        }
        lines.fill(0.0);
        for (row, line) in rows.zip(lines.chunks_exact_mut(self.stride)) {
            let (output, amount, exposure) = self.outcome.entry(row);
            let (a, b) = (self.weight(row) * amount, self.weight(row) * exposure);
            line[..Line::sum(0)].copy_from_slice(&[1.0, b, b * b]);
            line[Line::sum(output)..][..3].copy_from_slice(&[a, a * a, a * b]);
        }
        (sums, lines)
    }
}

#[simd]
fn predict<S: Simd>(simd: S, rows: &Rows<'_>, first_row: usize, scores: &mut [f64]) {
    /// The scores of this many rows stay in the first cache while all tables are added.
    const RUN: usize = 64;
    with_stride!(rows.n_scores(), |stride| {
        for (scores, start) in scores.chunks_mut(RUN * stride).zip((first_row..).step_by(RUN)) {
            for line in scores.chunks_exact_mut(stride) {
                line.copy_from_slice(&rows.intercept[..stride]);
            }
            for (codes, table) in &rows.tables {
                let table = &table[..];
                codes.zip(
                    start,
                    scores.chunks_exact_mut(stride),
                    #[inline(always)]
                    |line, code| {
                        add_line(simd, &mut line[..stride], &table[code * stride..][..stride])
                    },
                );
            }
        }
    });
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

/// Each row's line is that of its level, times its curvature.
#[simd]
fn weigh<S: Simd>(
    _: S,
    (codes, first_row): (&Codes, usize),
    by_level: &[f64],
    curvatures: &[f64],
    lines: &mut [f64],
    stride: usize,
) {
    with_stride!(stride, |stride| codes.zip(
        first_row,
        lines.chunks_exact_mut(stride).zip(curvatures),
        #[inline(always)]
        |(line, h), code| {
            let values = &by_level[code * stride..][..stride];
            line[..stride].iter_mut().zip(values).for_each(|(cell, value)| *cell = h * value);
        },
    ));
}
