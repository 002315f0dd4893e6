//! Whether a column's levels or bins go with an outcome, or with another column.

use ndarray::ArrayView2;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::distribution::{Distribution, Shape};
use super::levels::{LevelSums, LevelTests};
use super::score::GroupEffect;
use super::table::{self, Cell};
use super::{Design, ScoreTest, adjust};

/// How surprising a column's levels would be if they had nothing to do with the outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Association {
    /// For the column as a whole: many levels differ a little, or one differs much.
    pub p_value: f64,
    /// For each level against all the others, with no allowance for the number of levels.
    pub levels: Vec<f64>,
}

impl Association {
    /// From the p-value of all cells together, and the least among each level's cells.
    pub(super) fn new(joint: f64, mut levels: Vec<f64>, n_levels: usize, n_classes: usize) -> Self {
        // Of two levels or classes, each is the other's mirror image.
        let tries = |count: usize| if count > 2 { count as f64 } else { 1.0 };
        levels.iter_mut().for_each(|p_value| *p_value = adjust(*p_value, tries(n_classes)));
        let best = adjust(levels.iter().copied().fold(1.0, f64::min), tries(n_levels));
        let p_value = if n_levels.max(n_classes) > 2 { adjust(joint.min(best), 2.0) } else { best };
        Self { p_value, levels }
    }
}

/// A code per row, where all codes beyond the declared levels are one more level.
#[derive(Clone, Copy)]
pub(super) struct Codes<'a> {
    codes: &'a [u32],
    pub n_levels: usize,
}

impl<'a> Codes<'a> {
    pub fn new(codes: &'a [u32], n_levels: usize) -> Self {
        let has_others = codes.iter().any(|&code| code as usize >= n_levels);
        Self { codes, n_levels: n_levels + usize::from(has_others) }
    }

    pub fn iter(self) -> impl Iterator<Item = usize> + 'a {
        self.codes.iter().map(move |&code| (code as usize).min(self.n_levels - 1))
    }
}

/// Whether the mean of `values` differs between levels. Codes from `n_levels` on, such as
/// [`MISSING`](crate::MISSING), form one more level.
pub fn with_values(
    codes: &[u32],
    n_levels: usize,
    values: &[f64],
    design: Design<'_>,
) -> Association {
    ScoreTest::new(values, None, design).levels(codes, n_levels)
}

/// Whether the shares of the `classes`, or of another column's levels, differ between levels. On
/// either side, codes beyond those declared form one more.
///
/// With groups, or weights that differ within a class, it takes a pass over the rows for each class.
pub fn with_classes(
    codes: &[u32],
    n_levels: usize,
    classes: &[u32],
    n_classes: usize,
    design: Design<'_>,
) -> Association {
    let (codes, classes) = (Codes::new(codes, n_levels), Codes::new(classes, n_classes));
    let mut sizes = vec![ClassSize::default(); classes.n_levels];
    for (row, class) in classes.iter().enumerate() {
        sizes[class].n_rows += 1.0;
        sizes[class].weight += design.weight(row);
        sizes[class].squares += design.weight(row).powi(2);
    }
    if design.groups.is_none() && sizes.iter().all(ClassSize::is_even) {
        return table::test(&count_cells(codes, classes), codes.n_levels, classes.n_levels);
    }
    let in_rows =
        |(row, class): (usize, usize)| design.weight(row) * sizes[class].rows_per_weight();
    let weights: Vec<f64> = classes.iter().enumerate().map(in_rows).collect();
    let design = Design::new(Some(&weights), design.groups);
    class_by_class(&sizes, codes.n_levels, |class| {
        let outcomes: Vec<f64> = classes.iter().map(|own| f64::from(own == class)).collect();
        ScoreTest::new(&outcomes, None, design).level_tests(codes)
    })
}

/// As [`with_classes`], from a table of levels × classes, for independent rows.
///
/// If the `counts` are sums of weights, `class_weights` has the weights of each class's rows. A
/// table cannot show that some level's rows are few and heavy, so prefer the rows where they are at
/// hand.
pub fn of_table(
    counts: ArrayView2<'_, f64>,
    class_weights: Option<&[Distribution]>,
) -> Association {
    let (n_levels, n_classes) = counts.dim();
    let sizes: Vec<ClassSize> =
        class_weights.unwrap_or_default().iter().map(ClassSize::of).collect();
    if let Some(weights) = class_weights.filter(|_| !sizes.iter().all(ClassSize::is_even)) {
        return class_by_class(&sizes, n_levels, |class| {
            weighted_level_tests(counts, weights, &sizes, class)
        });
    }
    let mut cells = Vec::new();
    for ((level, class), count) in counts.indexed_iter() {
        let count = (count * sizes.get(class).map_or(1.0, ClassSize::rows_per_weight)).round();
        if count > 0.0 {
            cells.push(Cell { level, class, count });
        }
    }
    table::test(&cells, n_levels, n_classes)
}

/// Independence does not change if one class's weights are scaled. So each class is scaled to the
/// number of rows that it is worth, which undoes class weights and case-control weights exactly.
#[derive(Clone, Copy, Default)]
struct ClassSize {
    n_rows: f64,
    weight: f64,
    squares: f64,
}

impl ClassSize {
    fn of(weights: &Distribution) -> Self {
        Self { n_rows: weights.count(), weight: weights.sum(), squares: weights.sum_of_squares() }
    }

    fn rows_per_weight(&self) -> f64 {
        if self.n_rows > 0.0 { self.weight / self.squares } else { 0.0 }
    }

    fn effective_rows(&self) -> f64 {
        self.weight * self.rows_per_weight()
    }

    fn is_even(&self) -> bool {
        self.effective_rows() >= self.n_rows * (1.0 - 1e-6)
    }
}

fn count_cells(codes: Codes<'_>, classes: Codes<'_>) -> Vec<Cell> {
    let mut counts: FxHashMap<(usize, usize), f64> = FxHashMap::default();
    for pair in codes.iter().zip(classes.iter()) {
        *counts.entry(pair).or_default() += 1.0;
    }
    let mut cells: Vec<Cell> =
        counts.into_iter().map(|((level, class), count)| Cell { level, class, count }).collect();
    cells.sort_unstable_by_key(|cell| (cell.level, cell.class));
    cells
}

/// Tests each class against the others, and adds up their deviances as Pearson's χ² adds its cells.
fn class_by_class(
    sizes: &[ClassSize],
    n_levels: usize,
    test: impl Fn(usize) -> LevelTests,
) -> Association {
    let used: Vec<usize> = (0..sizes.len()).filter(|&class| sizes[class].n_rows > 0.0).collect();
    if used.len() < 2 {
        return Association { p_value: 1.0, levels: vec![1.0; n_levels] };
    }
    let mut all = test(used[0]);
    if used.len() > 2 {
        let total: f64 = sizes.iter().map(ClassSize::effective_rows).sum();
        let others_share = |class: usize| 1.0 - sizes[class].effective_rows() / total;
        all.deviance *= others_share(used[0]);
        for &class in &used[1..] {
            let more = test(class);
            all.deviance += others_share(class) * more.deviance;
            all.groups = all.groups.max(more.groups);
            all.p_values.iter_mut().zip(more.p_values).for_each(|(least, p)| *least = least.min(p));
        }
    }
    Association::new(all.joint_p_value(used.len() - 1), all.p_values, all.n_used, used.len())
}

fn weighted_level_tests(
    counts: ArrayView2<'_, f64>,
    weights: &[Distribution],
    sizes: &[ClassSize],
    class: usize,
) -> LevelTests {
    let total: f64 = sizes.iter().map(ClassSize::effective_rows).sum();
    let share = sizes[class].effective_rows() / total;
    let residual = |own: usize| sizes[own].rows_per_weight() * (f64::from(own == class) - share);
    let mut residuals = Distribution::default();
    for (own, weights) in weights.iter().enumerate() {
        for atom in weights.atoms() {
            residuals.add(atom.value * residual(own), atom.mass);
        }
    }
    let shape = Shape::of(&residuals);
    let mut levels = vec![LevelSums::default(); counts.nrows()];
    for ((level, own), &count) in counts.indexed_iter().filter(|(_, count)| **count > 0.0) {
        let (sums, mass) = (&mut levels[level], count * sizes[own].rows_per_weight());
        sums.residual += count * residual(own);
        sums.mass += mass;
        sums.n_rows += mass / total * shape.n_rows;
        sums.variance += mass * share * (1.0 - share);
    }
    LevelTests::new(&levels, &shape, 0.0, GroupEffect::NONE, |_| 1.0)
}
