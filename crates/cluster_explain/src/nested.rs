//! Arrays that serialise as lists of lists.

use ndarray::{Array2, Array3};
use serde::{Serialize, Serializer};

fn lists<T: Clone>(array: ndarray::ArrayView2<'_, T>) -> Vec<Vec<T>> {
    array.outer_iter().map(|row| row.to_vec()).collect()
}

pub(crate) fn rows<T: Clone + Serialize, S: Serializer>(
    array: &Array2<T>,
    out: S,
) -> Result<S::Ok, S::Error> {
    lists(array.view()).serialize(out)
}

pub(crate) fn layers<S: Serializer>(array: &Array3<f64>, out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(array.outer_iter().map(lists))
}

pub(crate) fn labelled<S: Serializer>(
    arrays: &[(u32, Array2<f64>)],
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_seq(arrays.iter().map(|(label, array)| (label, lists(array.view()))))
}
