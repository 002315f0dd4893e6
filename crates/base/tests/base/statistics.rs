use proptest::prelude::*;
use rand::RngExt;
use tabsight_base::{quantile, random, tails};

use crate::seeded;

#[test]
fn quantiles_follow_their_definitions() {
    let sorted = quantile::sorted_present(&[8.0, f64::NAN, 1.0, 4.0, 2.0]);
    assert_eq!([0.0, 0.5, 0.75, 1.0].map(|p| quantile::linear(&sorted, p)), [1.0, 3.0, 5.0, 8.0]);
    assert_eq!(
        [0.0, 0.5, 0.51, 1.0].map(|p| quantile::inverse_cdf(&sorted, p)),
        [1.0, 2.0, 4.0, 8.0]
    );
}

#[test]
fn few_distinct_values_are_listed_in_order() {
    let values = [3.0, f64::NAN, -1.0, 3.0, 0.5].repeat(9);
    assert_eq!(quantile::few_distinct(&values, 3), Some(vec![-1.0, 0.5, 3.0]));
    assert_eq!(quantile::few_distinct(&values, 2), None);
}

#[test]
fn tails_match_the_tables() {
    assert!((tails::normal_below(1.959_964) - 0.975).abs() < 1e-7);
    assert!((tails::chi_square_above(18.307, 10.0, 20.0) - 0.05).abs() < 5e-4);
}

#[test]
fn streams_differ_by_seed_and_path() {
    let first = |seed, path: &[u64]| random::stream(seed, path).random::<u64>();
    let mut draws = vec![
        first(0, &[]),
        first(0, &[0]),
        first(0, &[1]),
        first(1, &[0]),
        first(0, &[0, 1]),
        first(0, &[1, 0]),
    ];
    draws.sort_unstable();
    draws.dedup();
    assert_eq!(draws.len(), 6);
    assert_eq!(first(7, &[3]), first(7, &[3]));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn order_statistics_match_sorting(values in prop::collection::vec(0u8..20, 1..200), stride in 1usize..30) {
        let mut values: Vec<f64> = values.into_iter().map(f64::from).collect();
        let sorted = quantile::sorted_present(&values);
        let ranks: Vec<usize> = (0..values.len()).step_by(stride).flat_map(|rank| [rank, rank]).collect();
        let expected: Vec<f64> = ranks.iter().map(|&rank| sorted[rank]).collect();
        prop_assert_eq!(quantile::order_statistics(&mut values, &ranks), expected);
    }

    #[test]
    fn a_stratified_sample_keeps_every_group(counts in prop::collection::vec(0usize..300, 1..8), size in 8usize..400) {
        let groups: Vec<u32> = (0u32..).zip(&counts).flat_map(|(group, &n)| std::iter::repeat_n(group, n)).collect();
        let sample = random::stratified_sample(&groups, size, 5, &mut random::stream(0, &[]));
        prop_assert!(sample.is_sorted_by(|a, b| a < b));
        prop_assert_eq!(sample.len(), size.min(groups.len()));
        for (group, &count) in (0u32..).zip(&counts) {
            let taken = sample.iter().filter(|&&row| groups[row] == group).count();
            prop_assert!(taken >= count.min(5).min(size / counts.len()));
        }
    }
}
