//! Arrow's record batches as a [`Table`].

use std::hash::{Hash, Hasher};

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BinaryArray, LargeBinaryArray, RecordBatch};
use arrow_schema::{DataType, Field, TimeUnit};
use rayon::prelude::*;

use super::categories::encode;
use super::{Categories, Column, Kind, Level, LevelOrder, MISSING, Numbers, Table, Temporal};
use crate::{Error, Result};

impl<'a> Table<'a> {
    /// The rows of `batches`, one batch after another, as `arrow-csv` and `parquet` read them.
    ///
    /// Numbers are borrowed where they lie in one batch and have no nulls. Booleans, text and
    /// dictionaries are categorical, and an ordered dictionary keeps its order.
    ///
    /// # Errors
    ///
    /// If the batches differ in their columns, or a column holds lists, structs, bytes, or text
    /// that is not UTF-8. Leave such a column out with [`RecordBatch::project`].
    pub fn from_arrow(batches: &'a [RecordBatch]) -> Result<Self> {
        let Some(first) = batches.first() else { return Self::new(Vec::new()) };
        let fields = first.schema_ref().fields();
        if batches.iter().any(|batch| batch.schema_ref().fields() != fields) {
            return Err(Error::data("the record batches have different columns"));
        }
        let columns = fields.par_iter().enumerate().map(|(index, field)| {
            let chunks: Vec<_> = batches.iter().map(|batch| batch.column(index)).collect();
            column(field, &chunks)
        });
        Self::new(columns.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?)
    }
}

impl Categories {
    /// From the chunks of the Arrow column of text `name`, whose bytes need not have been checked.
    #[doc(hidden)]
    pub fn from_arrow_text(name: &str, chunks: &[&ArrayRef]) -> Result<Self> {
        // Text that came through Arrow's C interface is unchecked, so it is read as bytes.
        macro_rules! as_bytes {
            ($cast:expr) => {{
                let chunks: Vec<_> = chunks.iter().map($cast).collect();
                from_bytes(name, chunks.iter().flatten())
            }};
        }
        match chunks.first().map_or(&DataType::Utf8, |chunk| chunk.data_type()) {
            DataType::Utf8 => as_bytes!(|it| BinaryArray::from(it.as_string().clone())),
            DataType::LargeUtf8 => as_bytes!(|it| LargeBinaryArray::from(it.as_string().clone())),
            DataType::Utf8View => as_bytes!(|it| it.as_string_view().clone().to_binary_view()),
            other => Err(unsupported(name, other)),
        }
    }
}

/// A key that is hashed without the extra round that a slice spends on its length.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bytes<'s>(&'s [u8]);

impl Hash for Bytes<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.0);
    }
}

fn from_bytes<'s>(
    name: &str,
    values: impl Iterator<Item = Option<&'s [u8]>>,
) -> Result<Categories> {
    let (codes, distinct) = encode(values.map(|bytes| bytes.map(Bytes)));
    let level = |Bytes(bytes)| {
        str::from_utf8(bytes).map(Level::from).map_err(|_| {
            let problem = format!(
                "holds text that is not UTF-8, such as \"{}\"; read its file in the encoding that \
                 it was saved in, which is often Latin-1",
                bytes[..bytes.len().min(60)].escape_ascii()
            );
            Error::column(name, problem)
        })
    };
    let levels: Vec<Level> = distinct.into_iter().map(level).collect::<Result<_>>()?;
    Ok(Categories::canonical(&codes, &levels))
}

fn column<'a>(field: &Field, chunks: &[&'a ArrayRef]) -> Result<Column<'a>> {
    let name = field.name();
    if let Some((numbers, kind)) = numbers(field.data_type(), chunks) {
        return Ok(Column::numeric(name, numbers).with_kind(kind));
    }
    let categories = match field.data_type() {
        DataType::Dictionary(..) => dictionary(field, chunks)?,
        _ => levels(name, field.data_type(), chunks)?,
    };
    Ok(Column::categorical(name, categories))
}

/// The values as numbers or seconds, if their type has any.
fn numbers<'a>(data_type: &DataType, chunks: &[&'a ArrayRef]) -> Option<(Numbers<'a>, Kind)> {
    use DataType::*;
    use TimeUnit::*;
    let seconds = |unit: &TimeUnit| {
        let ticks: i64 = match unit {
            Second => 1,
            Millisecond => 1_000,
            Microsecond => 1_000_000,
            Nanosecond => 1_000_000_000,
        };
        move |it: i64| it.div_euclid(ticks) as f64 + it.rem_euclid(ticks) as f64 / ticks as f64
    };
    // Through text, which rounds once.
    let decimal = |digits: String, scale: i8| {
        format!("{digits}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN)
    };
    macro_rules! copy {
        ($type:ty, $widen:expr) => {{
            let values = chunks.iter().flat_map(|chunk| chunk.as_primitive::<$type>());
            Numbers::from(values.map(|it| it.map_or(f64::NAN, $widen)).collect::<Vec<f64>>())
        }};
    }
    macro_rules! borrow {
        ($type:ty, $widen:expr) => {
            match *chunks {
                [only] if only.null_count() == 0 => {
                    only.as_primitive::<$type>().values()[..].into()
                }
                _ => copy!($type, $widen),
            }
        };
    }
    let values = match data_type {
        Float64 => borrow!(Float64Type, |it| it),
        Float32 => borrow!(Float32Type, f64::from),
        Float16 => copy!(Float16Type, f64::from),
        Int64 => borrow!(Int64Type, |it| it as f64),
        Int32 => borrow!(Int32Type, f64::from),
        Int16 => copy!(Int16Type, f64::from),
        Int8 => copy!(Int8Type, f64::from),
        UInt64 => copy!(UInt64Type, |it| it as f64),
        UInt32 => copy!(UInt32Type, f64::from),
        UInt16 => copy!(UInt16Type, f64::from),
        UInt8 => copy!(UInt8Type, f64::from),
        &Decimal32(_, scale) => copy!(Decimal32Type, |it| decimal(it.to_string(), scale)),
        &Decimal64(_, scale) => copy!(Decimal64Type, |it| decimal(it.to_string(), scale)),
        &Decimal128(_, scale) => copy!(Decimal128Type, |it| decimal(it.to_string(), scale)),
        &Decimal256(_, scale) => copy!(Decimal256Type, |it| decimal(it.to_string(), scale)),
        Date32 => copy!(Date32Type, |days| f64::from(days) * crate::time::DAY),
        Date64 => copy!(Date64Type, seconds(&Millisecond)),
        Time32(Second) => copy!(Time32SecondType, f64::from),
        Time32(unit) => copy!(Time32MillisecondType, |it| seconds(unit)(it.into())),
        Time64(unit @ Microsecond) => copy!(Time64MicrosecondType, seconds(unit)),
        Time64(unit) => copy!(Time64NanosecondType, seconds(unit)),
        Timestamp(unit @ Second, _) => copy!(TimestampSecondType, seconds(unit)),
        Timestamp(unit @ Millisecond, _) => copy!(TimestampMillisecondType, seconds(unit)),
        Timestamp(unit @ Microsecond, _) => copy!(TimestampMicrosecondType, seconds(unit)),
        Timestamp(unit, _) => copy!(TimestampNanosecondType, seconds(unit)),
        Duration(unit @ Second) => copy!(DurationSecondType, seconds(unit)),
        Duration(unit @ Millisecond) => copy!(DurationMillisecondType, seconds(unit)),
        Duration(unit @ Microsecond) => copy!(DurationMicrosecondType, seconds(unit)),
        Duration(unit) => copy!(DurationNanosecondType, seconds(unit)),
        _ => return None,
    };
    let kind = match data_type {
        Float32 | Float16 => Kind::Float32,
        Date32 | Date64 => Kind::Date,
        Timestamp(_, None) => Kind::Datetime,
        Timestamp(_, Some(_)) => Kind::DatetimeUtc,
        Time32(_) | Time64(_) => Kind::Time,
        Duration(_) => Kind::Duration,
        _ if data_type.is_integer() => Kind::Integer,
        _ => Kind::Number,
    };
    Some((values, kind))
}

/// The values of any type but a dictionary as levels.
fn levels(name: &str, data_type: &DataType, chunks: &[&ArrayRef]) -> Result<Categories> {
    let levels: Vec<Option<Level>> = match (data_type, numbers(data_type, chunks)) {
        (DataType::Null, _) => vec![None; chunks.iter().map(|chunk| chunk.len()).sum()],
        (DataType::Boolean, _) => {
            let values = chunks.iter().flat_map(|chunk| chunk.as_boolean());
            let codes: Vec<u32> = values.map(|it| it.map_or(MISSING, u32::from)).collect();
            return Categories::new(&codes, &[false.into(), true.into()]);
        }
        // Codes beyond 2⁵³ stay exact.
        (DataType::Int64, _) => {
            let values = chunks.iter().flat_map(|chunk| chunk.as_primitive::<Int64Type>());
            values.map(|it| it.map(Level::Integer)).collect()
        }
        (_, Some((numbers, kind))) => {
            let level = |value: f64| match kind {
                _ if value.is_nan() => None,
                _ if kind.is_temporal() => Some(Temporal::from_seconds(value, kind).into()),
                _ if value as i64 as f64 == value => Some(Level::Integer(value as i64)),
                _ => Some(Level::Float(value)),
            };
            Column::numeric(name, numbers).to_vec().into_iter().map(level).collect()
        }
        (_, None) => return Categories::from_arrow_text(name, chunks),
    };
    Ok(Categories::from_values(levels))
}

/// Each chunk has a dictionary of its own, whose values may repeat or be null.
fn dictionary(field: &Field, chunks: &[&ArrayRef]) -> Result<Categories> {
    let (mut codes, mut listed) = (Vec::new(), Vec::new());
    for chunk in chunks {
        let (chunk, values) = (chunk.as_any_dictionary(), chunk.as_any_dictionary().values());
        let own = levels(field.name(), values.data_type(), &[values])?;
        let mut code_of_key = Vec::with_capacity(values.len());
        for level in own.codes().iter().map(|&code| own.levels().get(code as usize)) {
            code_of_key.push(level.map_or(MISSING, |_| listed.len() as u32));
            listed.extend(level.cloned());
        }
        let keys = if values.is_empty() { Vec::new() } else { chunk.normalized_keys() };
        let code = |row| if chunk.keys().is_valid(row) { code_of_key[keys[row]] } else { MISSING };
        codes.extend((0..chunk.len()).map(code));
    }
    let categories = Categories::new(&codes, &listed)?;
    let is_ordered = field.dict_is_ordered() == Some(true);
    Ok(categories.with_order(is_ordered.then(|| LevelOrder::new(listed))))
}

fn unsupported(name: &str, data_type: &DataType) -> Error {
    let problem = format!(
        "holds values of type {data_type}; convert it to numbers, text, booleans, dates or times, \
         or leave it out"
    );
    Error::column(name, problem)
}
