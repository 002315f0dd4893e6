use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tabsight_forest::{Condition, Kind, Test, short_threshold};

const DAY: f64 = 86_400.0;

#[test]
fn values_print_by_their_kind() {
    for (value, kind, text) in [
        (-0.0, Kind::Number, "0"),
        (1.5e-12, Kind::Number, "1.5e-12"),
        (5e9, Kind::Integer, "5000000000"),
        (-DAY, Kind::Date, "1969-12-31"),
        (1_600_000_000.1, Kind::Datetime, "2020-09-13 12:26:40.1"),
        (0.0, Kind::DatetimeUtc, "1970-01-01 00:00:00 UTC"),
        (48_600.0, Kind::Time, "13:30:00"),
        (-3.0 * DAY - 5400.0, Kind::Duration, "-3d 1h 30m"),
        (1e30, Kind::Date, "1e30 s"),
    ] {
        let test = Test::Below(value);
        let condition = Condition { feature: "x".into(), kind, test, missing: false };
        assert_eq!(condition.to_string(), format!("x < {text}"));
    }
}

#[test]
fn conditions_print_unambiguously() {
    let condition = |feature: &str, test, missing| Condition {
        feature: feature.into(),
        kind: Kind::Number,
        test,
        missing,
    };
    let conditions = [
        condition("age", Test::Below(42.0), true),
        condition("town", Test::In(vec!["".into(), "a, b".into(), "c d".into()]), false),
        condition("a\nb", Test::IsMissing, true),
    ];
    let text = r#"(age < 42 or missing) and town in {"", "a, b", c d} and "a\nb" is missing"#;
    assert_eq!(Condition::join(&conditions), text);
}

#[test]
fn thresholds_are_round() {
    for (below, above, cut, kind, expected) in [
        (16_000.0, 32_000.0, 32_000.0, Kind::Integer, 32_000.0),
        (0.048_19, 0.048_35, 0.048_318, Kind::Number, 0.0483),
        (0.0, 1.0, 0f64.next_up(), Kind::Number, 1.0),
        (-0.31, 0.27, 0.1234, Kind::Number, 0.0),
        (1.21e150, 1.36e150, 1.2345e150, Kind::Number, 1.3e150),
        (1e9 + 0.41, 1e9 + 0.52, 1e9 + 0.47, Kind::Number, 1e9 + 0.5),
        (0.6f32.into(), 0.7f32.into(), 0.7f32.into(), Kind::Float32, 0.699),
        (360.0 * DAY, 370.0 * DAY, 361.5 * DAY, Kind::Date, 365.0 * DAY),
        (3.0 * DAY, 4.0 * DAY, 3.1 * DAY, Kind::Date, 4.0 * DAY),
        (3500.5, 3700.5, 3510.0, Kind::Time, 3600.0),
    ] {
        assert_eq!(short_threshold(below, above, cut, kind), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn thresholds_split_as_the_cut_does(below: f64, steps in 0..60u32, share in 0.0..1.0f64) {
        let above = (below + below.abs() * 0.5f64.powi(steps as i32)).max(below.next_up());
        prop_assume!((above - below).is_finite());
        for kind in [Kind::Number, Kind::Datetime, Kind::Duration] {
            let threshold = short_threshold(below, above, below + share * (above - below), kind);
            prop_assert!(below < threshold && threshold <= above);
        }
    }

    #[test]
    fn single_and_double_precision_agree(below in -1e3..1e3f32, gap in 0.0..1.0f32) {
        let above = (below + gap).next_up();
        let threshold = short_threshold(below.into(), above.into(), above.into(), Kind::Float32);
        let single = threshold as f32;
        for value in [below, single.next_down(), single, above] {
            prop_assert_eq!(value < single, f64::from(value) < threshold);
        }
        prop_assert!(below < single && single <= above);
    }
}
