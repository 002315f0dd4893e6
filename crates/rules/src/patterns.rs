//! Rows pooled by the rules that hold for them. Every fit and error after selection needs only
//! these totals, and ten rules have at most 1,024 patterns however many rows there are.

use tabsight_base::{Monitor, Result};

use crate::membership::Membership;
use crate::outcome::Outcome;

/// Totals over some rows.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub n_rows: usize,
    pub weight: f64,
    pub squared_weights: f64,
    /// The weighted sum of the squared entries.
    pub squares: f64,
    /// The weighted sum of each output.
    pub sums: Vec<f64>,
}

impl Totals {
    pub fn zero(width: usize) -> Self {
        Self { sums: vec![0.0; width], ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        self.n_rows += other.n_rows;
        self.weight += other.weight;
        self.squared_weights += other.squared_weights;
        self.squares += other.squares;
        self.sums.iter_mut().zip(&other.sums).for_each(|(sum, other)| *sum += other);
    }

    /// The mean of each output, unless there are no rows.
    pub fn means(&self) -> Option<Vec<f64>> {
        (self.weight > 0.0).then(|| self.sums.iter().map(|sum| sum / self.weight).collect())
    }
}

/// The distinct patterns of the first `n_rules` rules among some rows.
pub struct Patterns<'a> {
    pub membership: &'a Membership,
    pub n_rules: usize,
    pub width: usize,
    /// A row that has each pattern.
    pub examples: Vec<usize>,
    pub totals: Vec<Totals>,
}

impl<'a> Patterns<'a> {
    pub fn new(
        membership: &'a Membership,
        rows: &[usize],
        outcome: &Outcome,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (mut patterns, ids) =
            Self::find(membership, rows, membership.n_rules, outcome.width(), monitor)?;
        for (&row, id) in rows.iter().zip(ids) {
            let (totals, weight) = (&mut patterns.totals[id as usize], outcome.weight(row));
            let (output, value) = outcome.entry(row);
            totals.n_rows += 1;
            totals.weight += weight;
            totals.squared_weights += weight * weight;
            totals.squares += weight * value * value;
            totals.sums[output] += weight * value;
        }
        Ok(patterns)
    }

    /// The patterns of only the first `n_rules` rules.
    pub fn first(&self, n_rules: usize, monitor: &Monitor) -> Result<Self> {
        let (mut merged, ids) =
            Self::find(self.membership, &self.examples, n_rules, self.width, monitor)?;
        self.totals.iter().zip(ids).for_each(|(totals, id)| merged.totals[id as usize].add(totals));
        Ok(merged)
    }

    /// The patterns, with zero totals, and the pattern of each of `rows`.
    fn find(
        membership: &'a Membership,
        rows: &[usize],
        n_rules: usize,
        width: usize,
        monitor: &Monitor,
    ) -> Result<(Self, Vec<u32>)> {
        const UNSEEN: u32 = u32::MAX;
        let mut ids = vec![0; rows.len()];
        let mut examples = rows.first().copied().into_iter().collect::<Vec<_>>();
        for rule in 0..n_rules {
            monitor.check()?;
            let mut refined = vec![UNSEEN; 2 * examples.len()];
            examples.clear();
            for (id, &row) in ids.iter_mut().zip(rows) {
                let slot =
                    &mut refined[2 * *id as usize + usize::from(membership.holds(row, rule))];
                if *slot == UNSEEN {
                    *slot = examples.len() as u32;
                    examples.push(row);
                }
                *id = *slot;
            }
        }
        let totals = vec![Totals::zero(width); examples.len()];
        Ok((Self { membership, n_rules, width, examples, totals }, ids))
    }

    #[inline]
    pub fn holds(&self, pattern: usize, rule: usize) -> bool {
        self.membership.holds(self.examples[pattern], rule)
    }

    pub fn overall(&self) -> Totals {
        let mut overall = Totals::zero(self.width);
        self.totals.iter().for_each(|totals| overall.add(totals));
        overall
    }

    /// For each rule, the totals inside it and outside it.
    pub fn sides(&self, monitor: &Monitor) -> Result<Vec<[Totals; 2]>> {
        let sides = |rule: usize| {
            let mut sides = [Totals::zero(self.width), Totals::zero(self.width)];
            for (pattern, totals) in self.totals.iter().enumerate() {
                sides[usize::from(!self.holds(pattern, rule))].add(totals);
            }
            monitor.check().map(|()| sides)
        };
        (0..self.n_rules).map(sides).collect()
    }
}
