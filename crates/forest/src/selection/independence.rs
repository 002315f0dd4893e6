//! Whether a rule tells anything about the training rows that the rules before it do not.
//!
//! The paper's post-treatment drops a rule that is a linear combination of earlier ones on every
//! possible row. Testing on the training rows also drops one that restates them in other columns.

use tabsight_rules::rows::RowSet;

/// The share of a rule's variance that the earlier rules must leave unexplained.
const LEAST_NEW_SHARE: f64 = 0.01;

/// The indicators of the rules so far, with the Cholesky factor of their centred products.
#[derive(Default)]
pub(super) struct Span(Vec<Member>);

struct Member {
    rows: RowSet,
    share: f64,
    /// Its row of the factor, up to the diagonal.
    factor: Vec<f64>,
}

impl Span {
    /// Adds the rule that holds for `rows`, unless it all but lies in the span already.
    pub fn extend(&mut self, rows: RowSet) -> bool {
        let n_inside = rows.count() as f64;
        let share = n_inside / rows.n_rows() as f64;
        let mut factor: Vec<f64> = Vec::with_capacity(self.0.len() + 1);
        for member in &self.0 {
            let product = rows.count_shared(&member.rows) as f64 - n_inside * member.share;
            let explained: f64 = factor.iter().zip(&member.factor).map(|(a, b)| a * b).sum();
            factor.push((product - explained) / member.factor[factor.len()]);
        }
        let squares = n_inside * (1.0 - share);
        let unexplained = squares - factor.iter().map(|it| it * it).sum::<f64>();
        let is_new = squares > 0.0 && unexplained >= LEAST_NEW_SHARE * squares;
        if is_new {
            factor.push(unexplained.sqrt());
            self.0.push(Member { rows, share, factor });
        }
        is_new
    }
}

#[cfg(test)]
mod tests {
    use faer::Mat;
    use rand::RngExt;
    use tabsight_base::random;

    use super::*;

    #[test]
    fn the_span_grows_when_the_rank_does() {
        let rows: Vec<[usize; 3]> = (0..36).map(|row| [row % 4, row / 4 % 3, row / 12]).collect();
        let mut rng = random::stream(0, &[]);
        for _ in 0..20 {
            let (mut span, mut kept) = (Span::default(), vec![RowSet::all(rows.len())]);
            for _ in 0..60 {
                let [(a, above), (b, below)] =
                    [(); 2].map(|()| (rng.random_range(0..3), rng.random_range(0..4)));
                let rule = RowSet::of(&rows, |row| row[a] >= above && row[b] < below);
                kept.push(rule.clone());
                let holds = |row, rule: usize| f64::from(u8::from(kept[rule].contains(row)));
                let values = Mat::from_fn(rows.len(), kept.len(), holds).singular_values().unwrap();
                let rank = values.iter().filter(|&&it| it > 1e-9).count();
                assert_eq!(span.extend(rule), rank == kept.len());
                kept.truncate(rank);
            }
        }
    }

    #[test]
    fn a_rule_that_differs_on_one_row_in_a_thousand_is_not_new() {
        let rows: Vec<usize> = (0..2000).collect();
        let mut span = Span::default();
        let is_new = [1000, 1002, 1040].map(|cut| span.extend(RowSet::of(&rows, |row| row < cut)));
        assert_eq!(is_new, [true, false, true]);
    }
}
