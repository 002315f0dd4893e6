//! The order of a categorical column's levels.

use faer::{Mat, Side};
use tabsight_base::screen::LongTail;
use tabsight_base::{Categories, Column, Level, MISSING, Result, chance};
use tabsight_rules::outcome::{Outcome, take};

use super::{Binner, Bins, STRICT_SIGNIFICANCE, association};
use crate::limits::MAX_BINS;

/// With this many independent rows per level, sorting the levels by the target fits little noise.
const TRUSTED_ROWS_PER_LEVEL: usize = 100;

impl Binner<'_> {
    /// The same as [`sort_levels`](Self::sort_levels), but the rare levels of a long tail stay
    /// together: however much they differ from the common ones, their own order is noise.
    pub(super) fn sort_common_levels(
        &self,
        column: &Column<'_>,
        categories: &Categories,
    ) -> Result<(Bins, Vec<u8>)> {
        let levels = categories.levels();
        let Some(tail) =
            LongTail::of(column).filter(|_| levels.len() > self.options.discrete_limit)
        else {
            return Ok(self.sort_levels(categories));
        };
        let rare: Vec<&Level> = levels.iter().filter(|level| !tail.is_common(level)).collect();
        let merged =
            |level: &Level| if tail.is_common(level) { level.clone() } else { rare[0].clone() };
        let merged =
            Categories::new(categories.codes(), &Vec::from_iter(levels.iter().map(merged)))?;
        let (mut bins, codes) = self.sort_levels(&merged);
        if let Bins::Categorical(bins) = &mut bins
            && let Some(bin) = bins.iter_mut().find(|bin| bin.contains(rare[0]))
        {
            bin.extend(rare[1..].iter().copied().cloned());
        }
        Ok((bins, codes))
    }

    /// Bins in the order of their mean outcome, and each row's bin.
    fn sort_levels(&self, categories: &Categories) -> (Bins, Vec<u8>) {
        let pools = self.pools(categories);
        let scores = LevelScores::new(categories, &pools, self.outcome).scores;
        let mut order: Vec<usize> = (0..pools.len()).collect();
        order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));

        let mut bins: Vec<Vec<Level>> = Vec::new();
        let mut bin_of = vec![0; categories.levels().len()];
        for (&pool, opens_bin) in order.iter().zip(bin_starts(&take(&scores, &order))) {
            if opens_bin {
                bins.push(Vec::new());
            }
            let bin = bins.len() - 1;
            for &level in &pools[pool] {
                bins[bin].push(categories.levels()[level].clone());
                bin_of[level] = bin as u8;
            }
        }
        let code = |&level: &u32| bin_of.get(level as usize).copied().unwrap_or(bins.len() as u8);
        let codes = categories.codes().iter().map(code).collect();
        (Bins::Categorical(bins), codes)
    }

    /// The levels that stay together. Sorted by their mean outcome, 100 levels of pure noise in
    /// 1,000 rows seem to explain 6% of the variance, so many small ones must differ beyond chance.
    fn pools(&self, categories: &Categories) -> Vec<Vec<usize>> {
        let (codes, n_levels) = (categories.codes(), categories.levels().len());
        let each_apart = || (0..n_levels).map(|level| vec![level]).collect();
        let n_independent = self.design.groups.map_or(codes.len(), |groups| groups.n_groups());
        if n_levels <= self.options.discrete_limit.max(2)
            || n_independent >= TRUSTED_ROWS_PER_LEVEL * n_levels
        {
            return each_apart();
        }
        let mut rows: Vec<usize> = (0..codes.len()).filter(|&row| codes[row] != MISSING).collect();
        let all = self.test_levels(codes, n_levels, &rows);
        let stands_out =
            |level: usize| chance::adjust(all.levels[level], n_levels as f64) < STRICT_SIGNIFICANCE;
        let (distinct, rest): (Vec<usize>, Vec<usize>) =
            (0..n_levels).partition(|&it| stands_out(it));
        rows.retain(|&row| !stands_out(codes[row] as usize));
        let rest_differ = || {
            distinct.is_empty()
                || rest.len() < 2
                || self.test_levels(codes, n_levels, &rows).p_value < chance::SIGNIFICANCE
        };
        if rest.is_empty() || (all.p_value < STRICT_SIGNIFICANCE && rest_differ()) {
            return each_apart();
        }
        distinct.into_iter().map(|level| vec![level]).chain([rest]).collect()
    }

    fn test_levels(&self, codes: &[u32], n_levels: usize, rows: &[usize]) -> chance::Association {
        let design = self.design.take(rows);
        association(&take(codes, rows), n_levels, &self.outcome.take(rows), design.design())
    }
}

/// Which of the pools with these ascending `scores` open a bin. If there are too many for a bin
/// each, half of the cuts are evenly spaced and the others lie in the widest gaps.
fn bin_starts(scores: &[f64]) -> Vec<bool> {
    let mut starts = vec![scores.len() <= MAX_BINS; scores.len()];
    if scores.len() > MAX_BINS {
        let gap = |&pool: &usize| scores[pool] - scores[pool - 1];
        let mut widest: Vec<usize> = (1..scores.len()).collect();
        widest.sort_by(|a, b| gap(b).total_cmp(&gap(a)));
        for bin in 0..MAX_BINS / 2 {
            starts[bin * scores.len() / (MAX_BINS / 2)] = true;
            starts[widest[bin]] = true;
        }
    }
    starts
}

/// Pools of levels on one axis: their mean outcome or, with more than two classes, the first
/// principal component of their class shares.
pub(super) struct LevelScores {
    pub scores: Vec<f64>,
    pub weights: Vec<f64>,
    /// What each output adds to a score.
    pub loadings: Vec<f64>,
}

impl LevelScores {
    pub fn new(categories: &Categories, pools: &[Vec<usize>], outcome: &Outcome) -> Self {
        let mut pool_of = vec![0; categories.levels().len()];
        for (pool, levels) in pools.iter().enumerate() {
            levels.iter().for_each(|&level| pool_of[level] = pool);
        }
        let mut weights = vec![f64::MIN_POSITIVE; pools.len()];
        let mut sums = Mat::<f64>::zeros(outcome.width(), pools.len());
        for (row, &code) in categories.codes().iter().enumerate().filter(|it| *it.1 != MISSING) {
            let (pool, (output, value)) = (pool_of[code as usize], outcome.entry(row));
            weights[pool] += outcome.weight(row);
            sums[(output, pool)] += outcome.weight(row) * value;
        }
        let loadings =
            principal_axis(&sums, &weights).unwrap_or_else(|| vec![1.0; outcome.width()]);
        let score = |pool: usize| -> f64 {
            loadings
                .iter()
                .zip(sums.col(pool).iter())
                .map(|(along, sum)| along * (sum / weights[pool]))
                .sum()
        };
        Self { scores: (0..pools.len()).map(|pool| score(pool) + 0.0).collect(), weights, loadings }
    }
}

/// The direction in which the class shares of the pools differ most, from classes × pools `sums`.
fn principal_axis(sums: &Mat<f64>, weights: &[f64]) -> Option<Vec<f64>> {
    let (width, n_pools) = sums.shape();
    if width == 1 || n_pools < 2 {
        return None;
    }
    let total: f64 = weights.iter().sum();
    let overall: Vec<f64> = sums.row_iter().map(|class| class.sum() / total).collect();
    let spread = Mat::from_fn(width, n_pools, |class, pool| {
        (sums[(class, pool)] / weights[pool] - overall[class]) * weights[pool].sqrt()
    });
    let eigen = (&spread * spread.transpose()).self_adjoint_eigen(Side::Lower).ok()?;
    let axis = eigen.U().col(width - 1);
    // An eigenvector's sign is arbitrary, so the first pool is put on the left.
    let sign = if axis.transpose() * spread.col(0) > 0.0 { -1.0 } else { 1.0 };
    Some(axis.iter().map(|along| sign * along).collect())
}
