//! The score test of a column's levels: each against the rest, and all together.

use rustc_hash::FxHashMap;

use super::association::{Association, Codes};
use super::distribution::Shape;
use super::saddlepoint::Tail;
use super::score::{ContrastSums, GroupEffect, ScoreTest, moulton_factor};
use crate::tails;

/// The sums of a level's [`Row`](super::score::Row)s.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LevelSums {
    pub n_rows: f64,
    pub residual: f64,
    pub mass: f64,
    pub variance: f64,
    pub own_variance: f64,
}

impl LevelSums {
    fn add(&mut self, more: Self) {
        self.n_rows += more.n_rows;
        self.residual += more.residual;
        self.mass += more.mass;
        self.variance += more.variance;
        self.own_variance += more.own_variance;
    }
}

/// How far the levels depart from one set of residuals.
pub(super) struct LevelTests {
    /// Pearson's χ², with each level's term cut down to its deviance so that no rare level inflates
    /// it. Its mean is at most `n_used` − 1.
    pub deviance: f64,
    pub n_used: usize,
    pub p_values: Vec<f64>,
    pub groups: GroupEffect,
}

impl LevelTests {
    /// `group_factor(level)` is the design effect of that level's own spread over the groups.
    pub fn new(
        levels: &[LevelSums],
        residuals: &Shape,
        unseen_variance: f64,
        groups: GroupEffect,
        group_factor: impl Fn(usize) -> f64,
    ) -> Self {
        let mut all = LevelSums::default();
        levels.iter().for_each(|&level| all.add(level));
        let n_used = levels.iter().filter(|level| level.n_rows > 0.0).count();
        let mut tests = Self { deviance: 0.0, n_used, p_values: vec![1.0; levels.len()], groups };
        if n_used < 2 || residuals.atoms.is_empty() {
            return tests;
        }
        for (at, level) in levels.iter().enumerate().filter(|(_, level)| level.n_rows > 0.0) {
            let share = level.mass / all.mass;
            let mut sums = ContrastSums::default();
            sums.add(1.0 - share, level.variance, level.own_variance);
            sums.add(-share, all.variance - level.variance, all.own_variance - level.own_variance);
            let effect = sums.weight_effect(unseen_variance) * groups.factor.max(group_factor(at));
            let z = level.residual / sums.variance.sqrt();
            let tail = Tail::of(z, residuals, &Shape::indicator(level.n_rows, all.n_rows));
            tests.deviance += (1.0 - share) * tail.deviance / effect;
            tests.p_values[at] = groups.limit(tail.p_value(1.0, effect), z * z / effect, 1.0);
        }
        tests
    }

    /// The p-value of the `deviance`, summed over `n_outputs` independent outputs.
    pub fn joint_p_value(&self, n_outputs: usize) -> f64 {
        let freedom = (self.n_used.saturating_sub(1) * n_outputs) as f64;
        self.groups.limit(tails::chi_square_tail(self.deviance, freedom), self.deviance, freedom)
    }
}

impl ScoreTest<'_> {
    /// Whether the residuals differ between the levels of a column. Codes from `n_levels` on, such
    /// as [`MISSING`](crate::MISSING), form one more level.
    pub fn levels(&self, codes: &[u32], n_levels: usize) -> Association {
        let tests = self.level_tests(Codes::new(codes, n_levels));
        Association::new(tests.joint_p_value(1), tests.p_values, tests.n_used, 2)
    }

    pub(super) fn level_tests(&self, codes: Codes<'_>) -> LevelTests {
        let mut levels = vec![LevelSums::default(); codes.n_levels];
        for (row, level) in self.rows.iter().zip(codes.iter()) {
            levels[level].add(LevelSums {
                n_rows: 1.0,
                residual: row.residual,
                mass: row.mass,
                variance: row.variance,
                own_variance: row.own_variance,
            });
        }
        let Some(groups) = self.design.groups else {
            return LevelTests::new(
                &levels,
                &self.shape,
                self.unseen_variance,
                GroupEffect::NONE,
                |_| 1.0,
            );
        };
        let means: Vec<f64> =
            codes.iter().map(|at| levels[at].residual / levels[at].mass).collect();
        let clustering = clustering(codes, groups.codes(), &levels);
        let factor = |level: usize| moulton_factor(self.within_groups, clustering[level]);
        LevelTests::new(
            &levels,
            &self.shape,
            self.unseen_variance,
            self.group_effect(&self.centred(&means)),
            factor,
        )
    }
}

/// For each level's centred indicator, the squares of its sums by group over its own squares.
fn clustering(codes: Codes<'_>, groups: &[u32], levels: &[LevelSums]) -> Vec<f64> {
    let mut sizes = vec![0u64; groups.len()];
    let mut cells: FxHashMap<(usize, u32), u64> = FxHashMap::default();
    for (level, &group) in codes.iter().zip(groups) {
        sizes[group as usize] += 1;
        *cells.entry((level, group)).or_default() += 1;
    }
    let (mut squares, mut products) = (vec![0; levels.len()], vec![0; levels.len()]);
    for ((level, group), count) in cells {
        squares[level] += count * count;
        products[level] += count * sizes[group as usize];
    }
    let size_squares = sizes.iter().map(|size| size * size).sum::<u64>() as f64;
    let mut ratios = Vec::with_capacity(levels.len());
    for (at, level) in levels.iter().enumerate() {
        let share = level.n_rows / groups.len() as f64;
        let by_group =
            squares[at] as f64 - 2.0 * share * products[at] as f64 + share * share * size_squares;
        ratios.push(by_group / (level.n_rows * (1.0 - share)));
    }
    ratios
}
