//! Fitting effects on more than two classes, whose joint information is too large to form.

use std::ops::Range;

use faer::Mat;
use rayon::prelude::*;
use tabsight_additive::{Family, Projection, QuasiNewton};
use tabsight_base::{Monitor, Result};

use super::information::add_information;

/// The patterns times classes of one task.
const TASK_CELLS: usize = 1 << 14;

/// The totals of each pattern of rules, and where each rule acts.
pub(super) struct Softmax<'a> {
    pub width: usize,
    pub active: &'a [Vec<u16>],
    pub masses: &'a [f64],
    pub sums: &'a [f64],
    /// The classes that each rule acts on. Its coefficients follow the intercepts in this order.
    pub classes: Vec<Range<usize>>,
}

impl Softmax<'_> {
    /// Moves the `coefficients` to their maximum. `ridges` are those of an intercept and an effect.
    pub fn fit(
        &self,
        coefficients: &mut Vec<f64>,
        ridges: [f64; 2],
        tolerance: f64,
        monitor: &Monitor,
    ) -> Result<()> {
        let (width, mut starts) = (self.width, vec![self.width]);
        self.classes.iter().for_each(|own| starts.push(starts[starts.len() - 1] + own.len()));
        let ridge: Vec<f64> =
            (0..coefficients.len()).map(|at| ridges[usize::from(at >= width)]).collect();
        let blocks = self.blocks(coefficients, &starts, &ridge, monitor)?;
        let precondition = |way: &mut [f64]| {
            for (places, information) in &blocks {
                let mut own: Vec<f64> = places.iter().map(|&at| way[at]).collect();
                information.solve(&mut own);
                places.iter().zip(own).for_each(|(&at, value)| way[at] = value);
            }
            // Shifting an effect on all classes changes no prediction.
            let ends = std::iter::once(&0).chain(&starts).zip(&starts);
            for (&start, &end) in ends.filter(|(start, end)| *end - *start == width) {
                let mean = way[start..end].iter().sum::<f64>() / width as f64;
                way[start..end].iter_mut().for_each(|cell| *cell -= mean);
            }
        };
        let evaluate = |point: &[f64]| {
            let size = TASK_CELLS.div_ceil(width);
            let tasks = (0..self.masses.len().div_ceil(size)).into_par_iter();
            let patterns = |task: usize| task * size..self.masses.len().min((task + 1) * size);
            let parts: Vec<_> =
                tasks.map(|it| self.evaluate(point, &starts, patterns(it))).collect();
            let (mut value, mut gradient) = (0.0, vec![0.0; point.len()]);
            for (part, slopes) in parts {
                value += part;
                add(&mut gradient, &slopes);
            }
            monitor.check().map(|()| (value, gradient))
        };
        QuasiNewton::new(ridge.clone(), tolerance)
            .maximize(coefficients, evaluate, precondition)
            .map(drop)
    }

    fn rules(&self, pattern: usize) -> impl Iterator<Item = usize> {
        self.active[pattern].iter().map(|&rule| usize::from(rule))
    }

    fn add_up(&self, point: &[f64], starts: &[usize], pattern: usize, scores: &mut [f64]) {
        scores.copy_from_slice(&point[..self.width]);
        for rule in self.rules(pattern) {
            add(&mut scores[self.classes[rule].clone()], &point[starts[rule]..]);
        }
    }

    /// The log-likelihood of some `patterns`, and its gradient.
    fn evaluate(&self, point: &[f64], starts: &[usize], patterns: Range<usize>) -> (f64, Vec<f64>) {
        let (mut value, mut gradient) = (0.0, vec![0.0; point.len()]);
        let mut scores = vec![0.0; self.width];
        for pattern in patterns {
            let (sums, mass) = (&self.sums[pattern * self.width..], self.masses[pattern]);
            self.add_up(point, starts, pattern, &mut scores);
            value += scores.iter().zip(sums).map(|(score, sum)| sum * score).sum::<f64>();
            value -= mass * Family::Softmax.cumulant(&mut scores);
            scores.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = sum - mass * *mean);
            add(&mut gradient, &scores);
            for rule in self.rules(pattern) {
                add(&mut gradient[starts[rule]..], &scores[self.classes[rule].clone()]);
            }
        }
        (value, gradient)
    }

    /// For each class, the places of its coefficients and their information.
    fn blocks(
        &self,
        point: &[f64],
        starts: &[usize],
        ridge: &[f64],
        monitor: &Monitor,
    ) -> Result<Vec<(Vec<usize>, Projection)>> {
        let mut means = vec![0.0; self.sums.len()];
        let lines = means.par_chunks_mut(self.width).enumerate();
        lines.with_min_len(TASK_CELLS.div_ceil(self.width)).for_each(|(pattern, means)| {
            self.add_up(point, starts, pattern, means);
            Family::Softmax.inverse_link(means);
        });
        let of_class = |class: usize| {
            let (mut places, mut rows) = (vec![class], vec![0; self.classes.len()]);
            for (rule, own) in self.classes.iter().enumerate().filter(|it| it.1.contains(&class)) {
                rows[rule] = places.len();
                places.push(starts[rule] + class - own.start);
            }
            let size = places.len();
            let mut information =
                Mat::from_fn(size, size, |a, b| f64::from(a == b) * ridge[places[a]]);
            let curvature = |pattern: usize| {
                self.masses[pattern] * Family::Softmax.variance(means[pattern * self.width + class])
            };
            add_information(&mut information, self.active, &rows, curvature);
            monitor.check().map(|()| (places, Projection::new(information.as_ref())))
        };
        let together = TASK_CELLS.div_ceil(self.masses.len());
        (0..self.width).into_par_iter().with_min_len(together).map(of_class).collect()
    }
}

#[inline]
fn add(sums: &mut [f64], parts: &[f64]) {
    sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
}
