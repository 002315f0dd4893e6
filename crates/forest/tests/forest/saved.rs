use rand::RngExt;
use serde_json::{Value, json};
use tabsight_base::random::{self, Stream};
use tabsight_forest::{Column, Dialect, Error, Kind, Model, Monitor, Table};

use crate::fitting::fit_case;
use crate::tables::{n_cases, pick, untidy};

/// Format version 1, with every kind of condition. This file must never change.
const VERSION_1: &str = include_str!("version_1.json");

#[test]
fn version_1_still_means_the_same() {
    let model = Model::from_json(VERSION_1).unwrap();
    let table = Table::new(vec![
        Column::numeric("age", vec![30.0, 42.0, f64::NAN]),
        Column::text("town", [Some("Ayr"), Some("unseen"), None]),
        Column::numeric("joined", vec![1_577_836_800.0, 0.0, f64::NAN]).with_kind(Kind::Date),
    ]);
    let predictions = model.predict(&table.unwrap(), &Monitor::default()).unwrap();
    let log_odds =
        [-2.0 + 1.0 + 0.75 + 0.0625, -2.0 + 0.25 + 0.125 + 0.0625, -2.0 + 1.0 + 0.125 + 0.5f64];
    for (found, log_odds) in predictions.column(1).iter().zip(log_odds) {
        assert!((found - 1.0 / (1.0 + (-log_odds).exp())).abs() < 1e-15);
    }
    assert_eq!(Model::from_json(&model.to_json()).unwrap(), model);
}

#[test]
fn damage_is_refused_with_its_cause() {
    for (pointer, value, cause) in [
        ("/format", json!("other"), "\"format\""),
        ("/version", json!(3), "upgrade tabsight"),
        ("/version", json!("1"), "\"version\""),
        ("/task", json!("regression"), "task does not fit"),
        ("/classes", json!(["yes", "no"]), "not ascending"),
        ("/aggregation", json!("average"), "not those of an average"),
        ("/intercept", json!([]), "\"intercept\" has 0 values"),
        ("/features/1/name", json!("age"), "\"town\" is not a feature"),
        ("/rules/0/weight", json!(-1), "in rule 1, the weight -1 is negative"),
        ("/rules/0/weight", json!(null), "expected f64"),
        ("/rules/1/then", json!([1.5]), "in rule 2, \"then\" does not hold class shares"),
        ("/rules/0/conditions", json!([]), "0 conditions"),
        ("/rules/0/conditions/0/feature", json!("agee"), "\"agee\" is not a feature"),
        ("/rules/0/conditions/0/feature", json!("town"), "no condition on the categorical"),
        ("/rules/0/conditions/0/op", json!("<="), "op \"<=\""),
        ("/rules/1/conditions/0/value", json!(["b", "a"]), "no condition"),
        ("/rules/2/conditions/0/missing", json!(false), "no condition"),
    ] {
        let mut damaged: Value = serde_json::from_str(VERSION_1).unwrap();
        *damaged.pointer_mut(pointer).unwrap() = value;
        let message = Model::from_json(&damaged.to_string()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let mut twice: Value = serde_json::from_str(VERSION_1).unwrap();
    let first = twice["features"][0].clone();
    twice["features"].as_array_mut().unwrap().push(first);
    assert!(
        Model::from_json(&twice.to_string()).unwrap_err().to_string().contains("appears twice")
    );
    for end in 0..VERSION_1.trim_end().len() {
        assert!(matches!(Model::from_json(&VERSION_1[..end]), Err(Error::Model(_))));
    }
    assert!(Model::from_json(&"[".repeat(100_000)).is_err());
}

fn mutate(value: &mut Value, rng: &mut Stream) {
    let go_deeper = rng.random_bool(0.9);
    match value {
        Value::Object(fields) if go_deeper && !fields.is_empty() => {
            let any = pick(rng, &fields.keys().cloned().collect::<Vec<_>>());
            let key = if fields.contains_key("rules") && rng.random() { "rules" } else { &any };
            mutate(&mut fields[key], rng);
        }
        Value::Array(items) if !items.is_empty() => {
            match (go_deeper, rng.random_range(0..items.len())) {
                (true, at) => mutate(&mut items[at], rng),
                (false, at) if rng.random() => drop(items.remove(at)),
                (false, at) => items.push(items[at].clone()),
            }
        }
        _ => {
            let others = json!([
                null,
                true,
                false,
                0,
                1,
                -1,
                0.5,
                1e308,
                -1e308,
                1e-320,
                253402300800.5,
                u64::MAX,
                "",
                "\u{0}",
                "a",
                "<",
                ">=",
                "in",
                "is missing",
                "date",
                "time",
                "duration",
                "categorical",
                "average",
                [],
                [0],
                ["a"],
                [false, 1.5, "a"],
                {}
            ]);
            *value = pick(rng, others.as_array().unwrap());
        }
    }
}

#[test]
fn whatever_loads_can_be_used() {
    let (monitor, mut n_loaded) = (Monitor::default(), 0);
    for seed in 0..n_cases(60) {
        let (case, rng) = (untidy(seed), &mut random::stream(seed, &[1]));
        let Ok(original) = fit_case(&case) else { continue };
        let saved: Value = serde_json::from_str(&original.to_json()).unwrap();
        for _ in 0..200 {
            let mut damaged = saved.clone();
            (0..rng.random_range(1..3)).for_each(|_| mutate(&mut damaged, rng));
            let Ok(model) = Model::from_json(&damaged.to_string()) else { continue };
            n_loaded += 1;
            assert_eq!(Model::from_json(&model.to_json()).unwrap(), model);
            assert!(model.to_string().lines().count() > model.printed().rules.len());
            assert!(
                model.feature_importances().iter().all(|share| (0.0..=1.0).contains(share)),
                "{damaged}"
            );
            if let Ok(predictions) = model.predict(&case.features, &monitor) {
                assert!(predictions.iter().all(|value| value.is_finite()));
            }
            _ = model.classify(&case.features, &monitor);
            _ = model.evaluate(&case.features, &case.target, case.weights.as_deref(), &monitor);
            _ = [Dialect::Ansi, Dialect::Sqlite].map(|dialect| model.to_sql(dialect, None));
        }
    }
    assert!(n_loaded > 100);
}
