//! Small tables with every kind of awkward column, and options to rank them with.

use proptest::prelude::*;
use proptest::sample::select;
use strum::VariantNames;
use tabsight_base::random::mix;
use tabsight_mi::{
    Bins, Categories, Column, Direction, Level, Method, RankOptions, Scheme, Size, Table,
};

#[derive(Debug)]
pub struct Problem {
    pub features: Table<'static>,
    pub targets: Table<'static>,
    pub weights: Option<Vec<f64>>,
}

fn column(name: String, shape: u8, seed: u64, n_rows: usize) -> Column<'static> {
    let draws = (0..n_rows as u64).map(|row| mix(seed ^ mix(row)));
    if let Some(n_levels) = [2, 20, 1000].get(usize::from(shape)) {
        let level = |draw: u64| {
            (!draw.is_multiple_of(11)).then(|| Level::Text(format!("v{}", (draw >> 8) % n_levels)))
        };
        return Column::categorical(name, Categories::from_values(draws.map(level)));
    }
    let value = |draw: u64| {
        let uniform = (draw >> 11) as f64 / (1_u64 << 53) as f64;
        match shape {
            3 => uniform,
            4 => (draw % 4) as f64,
            5 => [f64::NAN, 0.0, -0.0, 0.0, uniform][draw as usize % 5],
            6 => (600.0 * uniform - 300.0).exp2(),
            7 => [5e-324, 0.0, 1e-323][draw as usize % 3],
            8 => [1e308, 1.7e308, 1.7e308_f64.next_up()][draw as usize % 3],
            9 => 7.0,
            _ => f64::NAN,
        }
    };
    Column::numeric(name, Vec::from_iter(draws.map(value)))
}

pub fn problems() -> impl Strategy<Value = Problem> {
    let shapes = (prop::collection::vec(0..11_u8, 1..7), prop::collection::vec(0..7_u8, 1..3));
    let weights = prop::option::of(select(vec![1e-300, 1.0, 1e300]));
    (prop_oneof![0..6_usize, 0..400_usize], shapes, weights, any::<u32>()).prop_map(
        |(n_rows, (features, targets), scale, seed)| {
            let table = |prefix: &str, shapes: Vec<u8>, seed: u64| {
                let make = |(shape, at)| column(format!("{prefix}{at}"), shape, seed + at, n_rows);
                Table::new(shapes.into_iter().zip(0..).map(make).collect()).unwrap()
            };
            let weight = |row: usize| [0.0, 1e-9, 1.0, 2.0, 3.5][mix(row as u64) as usize % 5];
            Problem {
                features: table("x", features, seed.into()),
                targets: table("y", targets, u64::from(seed) + 1),
                weights: scale.map(|scale| (0..n_rows).map(|row| scale * weight(row)).collect()),
            }
        },
    )
}

pub fn bins() -> impl Strategy<Value = Bins> {
    let named = Bins::VARIANTS.iter().filter_map(|name| Bins::named(name).ok());
    select(named.chain([2, 17, 300].map(Bins::Count)).collect::<Vec<_>>())
}

pub fn options() -> impl Strategy<Value = RankOptions> {
    let sizes = vec![Size::All, Size::Count(2), Size::Auto { min_features: 1 }];
    (
        prop_oneof![select(&Method::VARIANTS[1..]), Just("gain")],
        select(sizes),
        bins(),
        any::<[bool; 3]>(),
    )
        .prop_map(|(method, k, bins, [is_quotient, is_backward, correction])| {
            let method: Method = method.parse().unwrap();
            let is_quotient = is_quotient && method.weighs_redundancy();
            RankOptions {
                method,
                scheme: if is_quotient { Scheme::Miq } else { Scheme::Mid },
                direction: if is_backward { Direction::Backward } else { Direction::Forward },
                k,
                bins,
                correction,
                ..RankOptions::default()
            }
        })
}
