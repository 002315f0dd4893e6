//! Linear algebra on the encoded table.

mod decompose;
mod design;
mod least_squares;
mod svm;

pub use decompose::MAX_DECOMPOSITION;
pub(crate) use decompose::{Eigen, can_decompose, eigenvalues};
pub(crate) use design::Design;
pub(crate) use least_squares::least_squares;
pub(crate) use svm::{EXACT, ROUGH, svm_margins};

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    faer::ColRef::from_slice(a).transpose() * faer::ColRef::from_slice(b)
}

/// One instruction, where `f64::max` takes three to look after NaN.
pub(crate) fn larger(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}
