//! Tests of the table, its screening, datasets and the small statistics.

#[cfg(feature = "arrow")]
mod arrow;
mod chance;
mod dataset;
mod levels;
mod screen;
mod statistics;
mod table;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Config::default()
    }
}

fn message<T: std::fmt::Debug>(result: tabsight_base::Result<T>) -> String {
    result.unwrap_err().to_string()
}
