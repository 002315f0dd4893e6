//! The nearest reference row of each query row.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::Points;
use crate::{Error, Monitor, Result};

/// In a list of excluded rows: this query may match any row.
pub const NO_ROW: u32 = u32::MAX;
const BATCH_QUERIES: usize = 32;

/// A reference row and how far it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// Its position among the references.
    pub row: u32,
    /// Its distance from the query.
    pub distance: f64,
}

impl Points {
    /// For each of `queries`, the nearest of these points; the first of them on ties.
    ///
    /// Query `i` never matches the point `excluded[i]`, which may be [`NO_ROW`]. Runs in parallel,
    /// and checks `monitor` without advancing it.
    pub fn nearest(
        &self,
        queries: &Self,
        excluded: Option<&[u32]>,
        monitor: &Monitor,
    ) -> Result<Vec<Neighbour>> {
        if self.metric != queries.metric || self.n_columns() != queries.n_columns() {
            return Err(Error::data("the queries and the references have different columns"));
        }
        if excluded.is_some_and(|rows| rows.len() != queries.n_rows()) {
            return Err(Error::data("expected one excluded row for each query"));
        }
        let mut found = vec![Neighbour { row: NO_ROW, distance: f64::INFINITY }; queries.n_rows()];
        found.par_chunks_mut(BATCH_QUERIES).enumerate().try_for_each(|(index, found)| {
            let start = index * BATCH_QUERIES;
            let batch = queries.batch(start..start + found.len());
            self.scan(0..self.n_rows(), &batch, monitor, |query, first, distances| {
                let skip = excluded.map_or(NO_ROW, |rows| rows[start + query]) as usize;
                match skip.checked_sub(first).filter(|&at| at < distances.len()) {
                    None => found[query].improve(first, distances),
                    Some(at) => {
                        found[query].improve(first, &distances[..at]);
                        found[query].improve(skip + 1, &distances[at + 1..]);
                    }
                }
            })
        })?;
        if found.iter().any(|neighbour| neighbour.row == NO_ROW) {
            return Err(Error::data(
                "a row has no neighbour: there is no other row, or the distances overflow",
            ));
        }
        Ok(found)
    }
}

impl Neighbour {
    fn improve(&mut self, first: usize, distances: &[f64]) {
        let distance = minimum(distances);
        if distance < self.distance {
            let at = distances.iter().take_while(|&&other| other != distance).count();
            *self = Self { row: (first + at) as u32, distance };
        }
    }
}

/// The smallest of `distances`, or infinity if there are none.
pub fn minimum(distances: &[f64]) -> f64 {
    dispatch!(crate::simd::level(), simd => vector_minimum(simd, distances))
}

#[simd]
fn vector_minimum<S: Simd>(simd: S, distances: &[f64]) -> f64 {
    let (blocks, rest) = distances.as_chunks::<8>();
    let mut least = f64x8::splat(simd, f64::INFINITY);
    for block in blocks {
        least = least.min(f64x8::from_slice(simd, block));
    }
    rest.iter().fold(least.reduce_min(), |least, &distance| least.min(distance))
}
