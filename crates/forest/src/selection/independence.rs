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
