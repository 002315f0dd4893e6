//! The best way to cut one ordered list of bins.

use std::ops::{Add, AddAssign, Sub};

/// The weight of some rows inside and outside the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Mass {
    pub inside: f64,
    pub outside: f64,
}

impl Mass {
    pub fn of(is_member: bool, weight: f64) -> Self {
        let inside = f64::from(u8::from(is_member)) * weight;
        Self { inside, outside: weight - inside }
    }

    /// The F1 of selecting these rows, for a cluster of weight `size`.
    pub fn f1(self, size: f64) -> f64 {
        2.0 * self.inside / (self.inside + self.outside + size)
    }

    pub fn precision(self) -> f64 {
        if self.inside > 0.0 { self.inside / (self.inside + self.outside) } else { 0.0 }
    }
}

impl Add for Mass {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { inside: self.inside + other.inside, outside: self.outside + other.outside }
    }
}

impl AddAssign for Mass {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Mass {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { inside: self.inside - other.inside, outside: self.outside - other.outside }
    }
}

/// The bins before `at`, or those from it on, with or without the missing values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Cut {
    pub at: usize,
    pub upper: bool,
    pub missing: bool,
}

impl Cut {
    /// Whether the cut selects `bin`, of `n_bins` whose last holds the missing values.
    pub fn selects(self, bin: usize, n_bins: usize) -> bool {
        if bin + 1 == n_bins { self.missing } else { (bin >= self.at) == self.upper }
    }
}

/// The cut with the highest F1, and that F1. The last of `bins` holds the missing values.
pub(super) fn best_cut(bins: &[Mass], size: f64) -> (Cut, f64) {
    let (&missing, present) =
        bins.split_last().unwrap_or((&Mass { inside: 0.0, outside: 0.0 }, &[]));
    let total = present.iter().fold(Mass::default(), |total, &bin| total + bin);
    let (mut best, mut best_f1, mut lower) = (Cut::default(), 0.0, Mass::default());
    for (at, &bin) in present.iter().enumerate() {
        for (upper, mass) in [(false, lower), (true, total - lower)] {
            let mut consider = |missing: bool, mass: Mass| {
                // Cheaper than dividing, and ties keep the earlier cut.
                if 2.0 * mass.inside > best_f1 * (1.0 + 1e-12) * (mass.inside + mass.outside + size)
                {
                    (best, best_f1) = (Cut { at, upper, missing }, mass.f1(size));
                }
            };
            consider(false, mass);
            if missing.inside > 0.0 {
                consider(true, mass + missing);
            }
        }
        lower += bin;
    }
    (best, best_f1)
}

/// Levels from the least to the most typical of the cluster. The best set of levels by F1 is the
/// end of this order.
pub(super) fn by_precision(levels: &[Mass]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..levels.len()).collect();
    order.sort_by(|&a, &b| levels[a].precision().total_cmp(&levels[b].precision()));
    order
}
