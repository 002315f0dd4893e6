//! Whether a rule is a linear combination of others, as a function and at any depth.
//!
//! On one column, the constant, the steps [x ≥ cut] and [x is missing] are a basis. A rule is a
//! product over columns, so it expands uniquely into products of those, with coefficients ±1. These
//! vectors are eliminated modulo a 61-bit prime, so nothing is rounded.

use std::collections::BTreeMap;

use super::Region;
use crate::bins::Binned;

const PRIME: u64 = (1 << 61) - 1;
const MINUS_ONE: u64 = PRIME - 1;

/// A product of basis functions, each a column and its cut; cut 0 stands for [x is missing].
type Product = Vec<(usize, usize)>;
type Vector = BTreeMap<Product, u64>;

/// The span of the rules so far: vectors with distinct last products, by that product.
pub(super) struct Span(BTreeMap<Product, Vector>);

impl Span {
    pub fn of_constant() -> Self {
        Self(BTreeMap::from([(Product::new(), Vector::from([(Product::new(), 1)]))]))
    }

    /// Adds the rule with these `regions`, unless the span holds it already.
    pub fn extend(&mut self, regions: &[Region], columns: &[Binned]) -> bool {
        let mut vector = expand(regions, columns);
        while let Some((last, &leading)) = vector.last_key_value() {
            let Some(known) = self.0.get(last) else {
                self.0.insert(last.clone(), vector);
                return true;
            };
            let scale = known[last];
            vector.values_mut().for_each(|own| *own = multiply(*own, scale));
            for (product, &coefficient) in known {
                let own = vector.entry(product.clone()).or_default();
                *own = (*own + multiply(PRIME - leading, coefficient)) % PRIME;
            }
            vector.retain(|_, own| *own != 0);
        }
        false
    }
}

fn expand(regions: &[Region], columns: &[Binned]) -> Vector {
    let mut vector = Vector::from([(Product::new(), 1)]);
    for Region { column, bins, missing } in regions {
        let binned = &columns[*column];
        let from_lowest = bins.start == 0 && !bins.is_empty();
        // The lowest bin starts at 1 - [x is missing].
        let terms = [
            from_lowest.then_some((None, 1)),
            (from_lowest && binned.has_missing && !missing).then_some((Some(0), MINUS_ONE)),
            (!from_lowest && *missing).then_some((Some(0), 1)),
            (!from_lowest && !bins.is_empty()).then_some((Some(bins.start), 1)),
            (bins.end < binned.n_present() && !bins.is_empty())
                .then_some((Some(bins.end), MINUS_ONE)),
        ];
        let mut expanded = Vector::new();
        for (product, &coefficient) in &vector {
            for &(cut, sign) in terms.iter().flatten() {
                let product = product.iter().copied().chain(cut.map(|cut| (*column, cut)));
                expanded.insert(product.collect(), multiply(coefficient, sign));
            }
        }
        vector = expanded;
    }
    vector
}

fn multiply(a: u64, b: u64) -> u64 {
    (u128::from(a) * u128::from(b) % u128::from(PRIME)) as u64
}

#[cfg(test)]
mod tests {
    use faer::Mat;
    use rand::RngExt;
    use tabsight_base::{Kind, random};

    use super::*;
    use crate::bins::Scale;

    #[test]
    fn the_span_grows_when_the_rank_over_all_possible_rows_does() {
        let column = |(n_present, has_missing)| Binned {
            index: 0,
            name: String::new(),
            kind: Kind::Categorical,
            codes: Vec::new(),
            has_missing,
            scale: Scale::Categorical(vec![Vec::new(); n_present]),
        };
        let columns = [(3, true), (3, false), (2, true)].map(column);
        let rows: Vec<[usize; 3]> = (0..36).map(|row| [row % 4, row / 4 % 3, row / 12]).collect();
        let mut rng = random::stream(0, &[]);
        for _ in 0..20 {
            let (mut span, mut kept) = (Span::of_constant(), vec![vec![1.0; rows.len()]]);
            for _ in 0..60 {
                let mut regions = Vec::new();
                for (column, binned) in columns.iter().enumerate() {
                    let [start, end] = [(); 2].map(|()| rng.random_range(0..=binned.n_present()));
                    let missing = binned.has_missing && rng.random();
                    regions.extend(rng.random_bool(0.7).then_some(Region {
                        column,
                        bins: start..end,
                        missing,
                    }));
                }
                let passes = |row: &[usize; 3], region: &Region| match row[region.column] {
                    bin if bin == columns[region.column].n_present() => region.missing,
                    bin => region.bins.contains(&bin),
                };
                let holds = |row| f64::from(u8::from(regions.iter().all(|it| passes(row, it))));
                kept.push(rows.iter().map(holds).collect());
                let matrix = Mat::from_fn(rows.len(), kept.len(), |row, rule| kept[rule][row]);
                let rank =
                    matrix.singular_values().unwrap().iter().filter(|&&it| it > 1e-9).count();
                assert_eq!(span.extend(&regions, &columns), rank == kept.len());
                kept.truncate(rank);
            }
        }
    }
}
