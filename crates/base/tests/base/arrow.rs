//! Arrow's record batches as tables.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_schema::{Field, Schema};
use tabsight_base::time::DAY;
use tabsight_base::{Kind, Level, MISSING, Table};

use super::message;

fn batch(array: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter([("a", Arc::new(array) as ArrayRef)]).unwrap()
}

#[test]
fn numbers_and_times_keep_their_values_and_kinds() {
    let cents = Decimal128Array::from(vec![Some(110), None]).with_precision_and_scale(9, 2);
    let hundreds = Decimal64Array::from(vec![Some(-3), None]).with_precision_and_scale(9, -2);
    let zoned = TimestampMillisecondArray::from(vec![Some(-250), None]).with_timezone("+05:30");
    let cases = [
        (batch(Float64Array::from(vec![Some(1.5), None])), Kind::Number, 1.5),
        (batch(Float32Array::from(vec![Some(1.5), None])), Kind::Float32, 1.5),
        (batch(Int64Array::from(vec![Some(-7), None])), Kind::Integer, -7.0),
        (batch(UInt8Array::from(vec![Some(200), None])), Kind::Integer, 200.0),
        (batch(cents.unwrap()), Kind::Number, 1.1),
        (batch(hundreds.unwrap()), Kind::Number, -300.0),
        (batch(Date32Array::from(vec![Some(-1), None])), Kind::Date, -DAY),
        (batch(Date64Array::from(vec![Some(86_400_000), None])), Kind::Date, DAY),
        (batch(TimestampNanosecondArray::from(vec![Some(5), None])), Kind::Datetime, 5e-9),
        (batch(zoned), Kind::DatetimeUtc, -0.25),
        (batch(Time32MillisecondArray::from(vec![Some(1500), None])), Kind::Time, 1.5),
        (batch(Time64MicrosecondArray::from(vec![Some(2_000_000), None])), Kind::Time, 2.0),
        (batch(DurationSecondArray::from(vec![Some(-60), None])), Kind::Duration, -60.0),
        (batch(LargeStringArray::from(vec![Some("1970-01-02"), None])), Kind::Date, DAY),
    ];
    for (whole, kind, value) in cases {
        let batches = [whole.slice(1, 1), whole];
        let table = Table::from_arrow(&batches).unwrap();
        let values = table.columns()[0].to_vec();
        assert_eq!((table.columns()[0].kind(), values[1]), (kind, value));
        assert!(values.len() == 3 && values[0].is_nan() && values[2].is_nan());
    }
}

#[test]
fn numbers_in_one_batch_are_borrowed() {
    let array = Float64Array::from(vec![1.0, 2.0, 3.0]).slice(1, 2);
    let batches = [batch(array.clone())];
    let table = Table::from_arrow(&batches).unwrap();
    assert!(std::ptr::eq(table.columns()[0].as_slice().unwrap(), &array.values()[..]));
}

#[test]
fn text_and_booleans_are_levels() {
    let words = vec![Some("b"), None, Some("a")];
    for whole in [
        batch(StringArray::from(words.clone())),
        batch(StringViewArray::from(words.clone())),
        batch(words.into_iter().collect::<DictionaryArray<Int8Type>>()),
        batch(BooleanArray::from(vec![Some(true), None, Some(false)])),
    ] {
        let batches = [whole.slice(1, 2), whole];
        let table = Table::from_arrow(&batches).unwrap();
        let categories = table.columns()[0].categories().unwrap();
        assert_eq!(categories.codes(), [MISSING, 0, 1, MISSING, 0]);
        assert!(categories.order().is_none());
    }
}

#[test]
fn an_ordered_dictionary_keeps_its_order() {
    let grades = Arc::new(StringArray::from(vec![Some("low"), None, Some("mid"), Some("high")]));
    let array = DictionaryArray::new(Int8Array::from(vec![3, 1, 0]), grades);
    let field = Field::new("grade", array.data_type().clone(), true).with_dict_is_ordered(true);
    let batches =
        [RecordBatch::try_new(Schema::new(vec![field]).into(), vec![Arc::new(array)]).unwrap()];
    let table = Table::from_arrow(&batches).unwrap();
    let categories = table.columns()[0].categories().unwrap();
    assert_eq!(categories.codes(), [0, MISSING, 1]);
    assert_eq!(categories.order().unwrap().levels(), ["low", "mid", "high"].map(Level::from));
}

#[test]
fn other_types_and_unlike_batches_are_refused() {
    let bytes = batch(BinaryArray::from_vec(vec![b"a"]));
    let refusal = message(Table::from_arrow(std::slice::from_ref(&bytes)));
    assert!(refusal.starts_with("column \"a\" holds values of type Binary"));
    let unlike = [batch(Int8Array::from(vec![1])), bytes];
    assert!(message(Table::from_arrow(&unlike)).contains("different columns"));
}
