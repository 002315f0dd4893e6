//! A small histogram that keeps the shape of a distribution's tails.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A value's bucket is its sign, its exponent and two more bits: four buckets to a doubling.
const DROPPED_BITS: u32 = 50;
/// Values this close to the mean, in standard deviations, have no say in a tail.
const CORE: f64 = 0.25;

/// The distribution of some weights, or of residuals or a contrast around 0. Those of the pieces
/// of a table merge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Distribution {
    buckets: FxHashMap<u16, Bucket>,
    squares: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Bucket {
    count: f64,
    sum: f64,
}

/// A value, and how many rows or what share of them have it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Atom {
    pub value: f64,
    pub mass: f64,
}

impl Distribution {
    /// The distribution of `values`, one per row.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut distribution = Self::default();
        for value in values {
            distribution.add(value, 1.0);
        }
        distribution
    }

    /// Adds `count` rows with this `value`.
    #[inline]
    pub fn add(&mut self, value: f64, count: f64) {
        let bucket = self.buckets.entry((value.to_bits() >> DROPPED_BITS) as u16).or_default();
        bucket.count += count;
        bucket.sum += count * value;
        self.squares += count * value * value;
    }

    /// Adds the rows of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (&key, more) in &other.buckets {
            let bucket = self.buckets.entry(key).or_default();
            bucket.count += more.count;
            bucket.sum += more.sum;
        }
        self.squares += other.squares;
    }

    /// The number of rows.
    pub fn count(&self) -> f64 {
        self.atoms().iter().map(|atom| atom.mass).sum()
    }

    /// The sum of the values.
    pub fn sum(&self) -> f64 {
        self.atoms().iter().map(|atom| atom.mass * atom.value).sum()
    }

    /// The sum of their squares.
    pub fn sum_of_squares(&self) -> f64 {
        self.squares
    }

    /// Each bucket's mean and count, ascending.
    pub(super) fn atoms(&self) -> Vec<Atom> {
        let mut atoms = Vec::with_capacity(self.buckets.len());
        for bucket in self.buckets.values().filter(|bucket| bucket.count > 0.0) {
            atoms.push(Atom { value: bucket.sum / bucket.count, mass: bucket.count });
        }
        atoms.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        atoms
    }
}

/// A distribution with mean 0 and variance 1, as ascending values and their shares. It has no
/// atoms if the values did not vary.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub atoms: Vec<Atom>,
    pub n_rows: f64,
}

impl Shape {
    pub fn of(distribution: &Distribution) -> Self {
        let fine = Self::standardized(distribution.atoms());
        let mut atoms: Vec<Atom> = Vec::new();
        let share_a_core = |a: &Atom, b: &Atom| {
            a.value.abs().max(b.value.abs()) < CORE && (a.value < 0.0) == (b.value < 0.0)
        };
        for alike in fine.atoms.chunk_by(share_a_core) {
            let mass: f64 = alike.iter().map(|atom| atom.mass).sum();
            let sum: f64 = alike.iter().map(|atom| atom.mass * atom.value).sum();
            atoms.push(Atom { value: sum / mass, mass });
        }
        Self { n_rows: fine.n_rows, ..Self::standardized(atoms) }
    }

    /// The shape of a contrast that sets `inside` of `n_rows` against the rest.
    pub fn indicator(inside: f64, n_rows: f64) -> Self {
        let rest = Atom { value: 0.0, mass: n_rows - inside };
        Self::standardized(vec![rest, Atom { value: 1.0, mass: inside }])
    }

    /// The greatest distance from the mean.
    pub fn reach(&self) -> f64 {
        self.atoms.iter().fold(0.0, |reach, atom| atom.value.abs().max(reach))
    }

    fn standardized(mut atoms: Vec<Atom>) -> Self {
        let n_rows: f64 = atoms.iter().map(|atom| atom.mass).sum();
        let mean = atoms.iter().map(|atom| atom.mass * atom.value).sum::<f64>() / n_rows;
        let squares: f64 = atoms.iter().map(|atom| atom.mass * (atom.value - mean).powi(2)).sum();
        let deviation = (squares / n_rows).sqrt();
        if atoms.len() < 2 || !deviation.is_normal() {
            atoms.clear();
        }
        for atom in &mut atoms {
            *atom = Atom { value: (atom.value - mean) / deviation, mass: atom.mass / n_rows };
        }
        Self { atoms, n_rows }
    }
}
