//! Tests of a table of plain counts, given both its margins.

use std::sync::LazyLock;

use super::association::Association;
use super::score::PLAINLY_CHANCE;
use crate::tails;

/// From this mean on, a cell's expectation comes from its moments.
const MIN_MEAN_FOR_SERIES: f64 = 10.0;

static C_LN_C: LazyLock<[f64; 64]> =
    LazyLock::new(|| std::array::from_fn(|c| c as f64 * (c.max(1) as f64).ln()));

/// A cell that holds some rows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub level: usize,
    pub class: usize,
    pub count: f64,
}

/// The G-test, with the statistic's exact mean as its degrees of freedom, which holds in sparse
/// tables too; and Fisher's exact test of each cell.
pub(super) fn test(cells: &[Cell], n_levels: usize, n_classes: usize) -> Association {
    let (mut levels, mut classes) = (vec![0.0; n_levels], vec![0.0; n_classes]);
    for cell in cells {
        levels[cell.level] += cell.count;
        classes[cell.class] += cell.count;
    }
    let total: f64 = classes.iter().sum();
    let n_used = |margin: &[f64]| margin.iter().filter(|&&size| size > 0.0).count();
    let (levels_used, classes_used) = (n_used(&levels), n_used(&classes));

    let mut p_values = vec![1.0f64; n_levels];
    let margins: f64 = levels.iter().chain(&classes).map(|&size| ln_factorial(size)).sum();
    let (mut statistic, mut ln_probability) = (0.0, margins - ln_factorial(total));
    for &Cell { level, class, count } in cells {
        statistic += 2.0 * count * (count * total / (levels[level] * classes[class])).ln();
        ln_probability -= ln_factorial(count);
        let law = Hypergeometric { total, marked: classes[class], drawn: levels[level] };
        p_values[level] = p_values[level].min(law.p_value(count));
    }
    let mut mean = 0.0;
    let class_sizes = tally(&classes);
    for (level, n_such_levels) in tally(&levels) {
        for &(class, n_such_classes) in &class_sizes {
            mean +=
                2.0 * n_such_levels * n_such_classes * mean_cell_information(total, class, level);
        }
    }
    // No p-value is below the probability of the table itself.
    let joint = tails::chi_square_tail(statistic, mean.max(1.0)).max(ln_probability.exp());
    Association::new(joint, p_values, levels_used, classes_used)
}

/// The distinct positive sizes, each with how often it occurs.
fn tally(sizes: &[f64]) -> Vec<(f64, f64)> {
    let sorted = crate::quantile::sorted_present(sizes);
    let runs = sorted.chunk_by(f64::eq).filter(|same| same[0] > 0.0);
    runs.map(|same| (same[0], same.len() as f64)).collect()
}

fn ln_factorial(count: f64) -> f64 {
    libm::lgamma(count + 1.0)
}

/// E[c·ln(c/μ)], where c, with mean μ, counts the `marked` rows among `drawn` of `total` rows.
///
/// Summed over a table's cells, it is `total` times the mutual information that shuffling leaves.
pub fn mean_cell_information(total: f64, marked: f64, drawn: f64) -> f64 {
    if drawn == 0.0 || drawn == total || marked == total {
        return 0.0;
    }
    let law = Hypergeometric { total, marked, drawn };
    let mean = law.mean();
    if mean >= MIN_MEAN_FOR_SERIES {
        let variance = law.variance();
        let third =
            variance * (total - 2.0 * marked) * (total - 2.0 * drawn) / (total * (total - 2.0));
        return (variance / 2.0 - third / (6.0 * mean) + (variance / mean).powi(2) / 4.0) / mean;
    }
    let (mut count, mut odds) = (law.least(), 1.0);
    let (mut all_odds, mut sum, table) = (0.0, 0.0, &*C_LN_C);
    while odds > 1e-12 * all_odds {
        all_odds += odds;
        sum += odds * table.get(count as usize).copied().unwrap_or_else(|| count * count.ln());
        odds *= law.odds_of_one_more(count);
        count += 1.0;
    }
    sum / all_odds - mean * mean.ln()
}

/// The number of `marked` rows among `drawn` of `total` rows.
#[derive(Clone, Copy)]
struct Hypergeometric {
    total: f64,
    marked: f64,
    drawn: f64,
}

impl Hypergeometric {
    fn mean(self) -> f64 {
        self.drawn * self.marked / self.total
    }

    fn variance(self) -> f64 {
        let Self { total, marked, drawn } = self;
        self.mean() * (total - marked) * (total - drawn) / (total * (total - 1.0))
    }

    fn least(self) -> f64 {
        (self.drawn + self.marked - self.total).max(0.0)
    }

    fn odds_of_one_more(self, count: f64) -> f64 {
        let Self { total, marked, drawn } = self;
        (marked - count) * (drawn - count)
            / ((count + 1.0) * (total - marked - drawn + count + 1.0))
    }

    fn probability(self, count: f64) -> f64 {
        let Self { total, marked, drawn } = self;
        let ln_choose = |n: f64, k: f64| ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k);
        let ways = ln_choose(marked, count) + ln_choose(total - marked, drawn - count);
        (ways - ln_choose(total, drawn)).exp()
    }

    /// The tail beyond `count`, doubled unless nothing on the other side is as unlikely.
    fn p_value(self, count: f64) -> f64 {
        let excess = count - self.mean();
        let normal = tails::chi_square_tail(excess * excess / self.variance(), 1.0);
        if normal > PLAINLY_CHANCE {
            return normal;
        }
        if excess < 0.0 {
            return Self { marked: self.total - self.marked, ..self }.p_value(self.drawn - count);
        }
        let (mut tail, mut term, mut count) = (0.0, self.probability(count), count);
        while term > 1e-12 * tail {
            tail += term;
            term *= self.odds_of_one_more(count);
            count += 1.0;
        }
        let n_sides = if self.probability(self.least()) > tail * (1.0 + 1e-6) { 1.0 } else { 2.0 };
        (n_sides * tail).min(1.0)
    }
}
