//! Levels in an order of their own, which are cut as numbers are.

use tabsight_base::{Categories, Kind, MISSING, chance};

use super::categorical::LevelScores;
use super::{Binner, Bins};

impl Binner<'_> {
    /// The bins and each row's bin, if the levels have an order that is to be kept.
    pub(super) fn cut_order(&self, categories: &Categories) -> Option<(Bins, Vec<u8>)> {
        let (order, ranks) = (categories.order()?, categories.ranks()?);
        if order.may_be_arbitrary() && self.departs_from_order(categories, &ranks) {
            return None;
        }
        let rank = |&code: &u32| ranks.get(code as usize).map_or(f64::NAN, |&rank| rank as f64);
        let ranks: Vec<f64> = categories.codes().iter().map(rank).collect();
        let (cuts, codes) = self.cut(&ranks, Kind::Integer, None);
        Some((Bins::Ordered { order: order.levels().into(), cuts }, codes))
    }

    /// Whether the levels differ beyond chance from the best outcome that only rises or only falls.
    fn departs_from_order(&self, categories: &Categories, ranks: &[usize]) -> bool {
        if ranks.len() < 3 {
            return false;
        }
        let mut in_order: Vec<Vec<usize>> = (0..ranks.len()).map(|level| vec![level]).collect();
        in_order.sort_by_key(|level| ranks[level[0]]);
        let LevelScores { scores, weights, loadings } =
            LevelScores::new(categories, &in_order, self.outcome);
        let mut fitted = vec![0.0; ranks.len()];
        for (level, fit) in in_order.iter().zip(monotone_fit(&scores, &weights)) {
            fitted[level[0]] = fit;
        }
        let (mut rows, mut codes, mut residuals) = (Vec::new(), Vec::new(), Vec::new());
        for (row, &code) in categories.codes().iter().enumerate().filter(|it| *it.1 != MISSING) {
            let (output, value) = self.outcome.entry(row);
            rows.push(row);
            codes.push(code);
            residuals.push(loadings[output] * value - fitted[code as usize]);
        }
        let design = self.design.take(&rows);
        chance::with_values(&codes, ranks.len(), &residuals, design.design()).p_value
            < chance::SIGNIFICANCE
    }
}

/// The better of the rising and the falling least-squares fits to `means`.
fn monotone_fit(means: &[f64], weights: &[f64]) -> Vec<f64> {
    let [rising, falling] = [1.0, -1.0].map(|sign| isotonic_fit(means, weights, sign));
    let error = |fit: &[f64]| -> f64 {
        (0..fit.len()).map(|at| weights[at] * (means[at] - fit[at]).powi(2)).sum()
    };
    if error(&rising) <= error(&falling) { rising } else { falling }
}

/// Pools adjacent violators (Ayer and others, 1955), so that `sign` times the fit never falls.
fn isotonic_fit(means: &[f64], weights: &[f64], sign: f64) -> Vec<f64> {
    struct Block {
        mean: f64,
        weight: f64,
        length: usize,
    }
    let mut blocks: Vec<Block> = Vec::new();
    for (&mean, &weight) in means.iter().zip(weights) {
        let mut block = Block { mean, weight, length: 1 };
        while let Some(last) = blocks.pop_if(|last| sign * last.mean > sign * block.mean) {
            block.weight += last.weight;
            block.mean += (last.mean - block.mean) * (last.weight / block.weight);
            block.length += last.length;
        }
        blocks.push(block);
    }
    blocks.iter().flat_map(|block| std::iter::repeat_n(block.mean, block.length)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_out_of_order_share_their_weighted_mean() {
        assert_eq!(
            monotone_fit(&[1.0, 4.0, 0.0, 9.0], &[1.0, 3.0, 1.0, 1.0]),
            [1.0, 3.0, 3.0, 9.0]
        );
        assert_eq!(monotone_fit(&[9.0, 1.0, 3.0], &[1.0; 3]), [9.0, 2.0, 2.0]);
    }
}
