//! Numeric storage in the caller's own type and layout, read as `f64`.

use std::sync::Arc;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{ArrayBase, ArrayView1, Ix1, ViewRepr};

use super::Kind;

/// The numbers of one column: a view with any stride, or a shared vector.
#[derive(Clone, Debug)]
pub struct Numbers<'a>(Storage<'a>);

#[derive(Clone, Debug)]
enum Storage<'a> {
    F64(Buffer<'a, f64>),
    F32(Buffer<'a, f32>),
    I64(Buffer<'a, i64>),
    I32(Buffer<'a, i32>),
}

#[derive(Clone, Debug)]
enum Buffer<'a, T> {
    // Spelled out because ndarray's alias is invariant in its lifetime.
    Borrowed(ArrayBase<ViewRepr<&'a T>, Ix1, T>),
    Shared(Arc<Vec<T>>),
}

impl<T> Buffer<'_, T> {
    fn view(&self) -> ArrayView1<'_, T> {
        match self {
            Self::Borrowed(view) => view.view(),
            Self::Shared(values) => ArrayView1::from(values.as_slice()),
        }
    }

    /// The first number's address, and the bytes from one number to the next.
    fn start_and_stride(&self) -> (*const u8, isize) {
        let view = self.view();
        (view.as_ptr().cast(), view.strides()[0].wrapping_mul(size_of::<T>() as isize))
    }
}

macro_rules! numbers_from {
    ($($variant:ident: $number:ty),*) => {$(
        impl<'a> From<ArrayView1<'a, $number>> for Numbers<'a> {
            fn from(view: ArrayView1<'a, $number>) -> Self {
                Self(Storage::$variant(Buffer::Borrowed(view)))
            }
        }
        impl<'a> From<&'a [$number]> for Numbers<'a> {
            fn from(values: &'a [$number]) -> Self {
                ArrayView1::from(values).into()
            }
        }
        impl From<Vec<$number>> for Numbers<'_> {
            fn from(values: Vec<$number>) -> Self {
                Self(Storage::$variant(Buffer::Shared(Arc::new(values))))
            }
        }
    )*};
}
numbers_from!(F64: f64, F32: f32, I64: i64, I32: i32);

/// Evaluates `$body` with `$view` bound to the storage's view and `$widen` to its cast to `f64`.
macro_rules! with_view {
    ($numbers:expr, |$view:ident, $widen:pat_param| $body:expr) => {
        match &$numbers.0 {
            Storage::F64(buffer) => with_view!(@ buffer, $view, $widen, |value: f64| value, $body),
            Storage::F32(buffer) => with_view!(@ buffer, $view, $widen, f64::from, $body),
            Storage::I64(buffer) => with_view!(@ buffer, $view, $widen, |value: i64| value as f64, $body),
            Storage::I32(buffer) => with_view!(@ buffer, $view, $widen, f64::from, $body),
        }
    };
    (@ $buffer:ident, $view:ident, $widen:pat_param, $cast:expr, $body:expr) => {{
        let ($view, $widen) = ($buffer.view(), $cast);
        $body
    }};
}

impl Numbers<'_> {
    pub(super) fn kind(&self) -> Kind {
        match self.0 {
            Storage::F64(_) => Kind::Number,
            Storage::F32(_) => Kind::Float32,
            Storage::I64(_) | Storage::I32(_) => Kind::Integer,
        }
    }

    pub(super) fn len(&self) -> usize {
        match &self.0 {
            Storage::F64(buffer) => buffer.view().len(),
            Storage::F32(buffer) => buffer.view().len(),
            Storage::I64(buffer) => buffer.view().len(),
            Storage::I32(buffer) => buffer.view().len(),
        }
    }

    /// Whether these are 64-bit integers that are all equal before any rounding.
    pub(super) fn is_one_integer(&self) -> bool {
        let Storage::I64(buffer) = &self.0 else { return false };
        let view = buffer.view();
        view.iter().all(|value| Some(value) == view.first())
    }

    pub(super) fn as_slice(&self) -> Option<&[f64]> {
        match &self.0 {
            Storage::F64(buffer) => buffer.view().to_slice(),
            _ => None,
        }
    }

    pub(super) fn copy_range(&self, start: usize, out: &mut [f64]) {
        with_view!(self, |view, widen| {
            let part = view.split_at(ndarray::Axis(0), start).1;
            let part = part.split_at(ndarray::Axis(0), out.len()).0;
            ndarray::Zip::from(out).and(part).for_each(|slot, &value| *slot = widen(value));
        })
    }

    /// Starts to fetch the numbers at `rows`, if they lie too far apart for the processor to guess.
    pub(super) fn prefetch(&self, rows: std::ops::Range<usize>) {
        let (start, stride) = match &self.0 {
            Storage::F64(buffer) => buffer.start_and_stride(),
            Storage::F32(buffer) => buffer.start_and_stride(),
            Storage::I64(buffer) => buffer.start_and_stride(),
            Storage::I32(buffer) => buffer.start_and_stride(),
        };
        if stride > 128 {
            rows.for_each(|row| {
                crate::simd::prefetch(start.wrapping_offset(row as isize * stride))
            });
        }
    }

    pub(super) fn copy_rows(&self, rows: &[usize], out: &mut [f64]) {
        with_view!(self, |view, widen| {
            out.iter_mut().zip(rows).for_each(|(slot, &row)| *slot = widen(view[row]));
        })
    }
}

/// The extremes and gaps of some numbers. With no number present, `min` > `max`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NumberRange {
    /// The smallest number.
    pub min: f64,
    /// The largest number.
    pub max: f64,
    /// How many are NaN.
    pub n_missing: usize,
}

impl NumberRange {
    /// Finds the range in one pass.
    pub fn of(values: &[f64]) -> Self {
        dispatch!(crate::simd::level(), simd => range(simd, values))
    }
}

#[simd]
fn range<S: Simd>(simd: S, values: &[f64]) -> NumberRange {
    let splat = |value: f64| f64x8::splat(simd, value);
    let mut lanes = [(splat(f64::INFINITY), splat(f64::NEG_INFINITY), splat(0.0)); 2];
    let (blocks, rest) = values.as_chunks::<16>();
    for block in blocks {
        for ((min, max, gaps), half) in lanes.iter_mut().zip(block.chunks_exact(8)) {
            // A comparison with NaN is false, so gaps leave the extremes alone.
            let half = f64x8::from_slice(simd, half);
            *min = half.simd_lt(*min).select(half, *min);
            *max = half.simd_gt(*max).select(half, *max);
            *gaps += half.is_nan().select(splat(1.0), splat(0.0));
        }
    }
    let [a, b] = lanes;
    NumberRange {
        min: rest.iter().fold(a.0.min(b.0).reduce_min(), |min, &value| min.min(value)),
        max: rest.iter().fold(a.1.max(b.1).reduce_max(), |max, &value| max.max(value)),
        n_missing: (a.2 + b.2).reduce_sum() as usize + rest.iter().filter(|v| v.is_nan()).count(),
    }
}
