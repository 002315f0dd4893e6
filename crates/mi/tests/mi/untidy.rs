//! Any table gives a finite result in range or an error, whatever the number of threads.

use proptest::prelude::*;
use tabsight_mi::*;

use crate::tables::{Problem, bins, options, problems};

const ROUNDING: f64 = 1e-9;

proptest! {
    #[test]
    fn rankings_are_in_range(problem in problems(), options in options()) {
        let Problem { features, targets, weights } = &problem;
        let rank = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let monitor = Monitor::default();
            pool.install(|| rank_features(features, targets, weights.as_deref(), &options, &monitor))
        };
        match (rank(1), rank(3)) {
            (Ok(ranking), Ok(again)) => {
                prop_assert_eq!(&ranking.features, &again.features);
                prop_assert!(!ranking.features.is_empty());
                for feature in &ranking.features {
                    prop_assert!(feature.score.is_finite());
                    prop_assert!(feature.relevance.is_finite());
                    prop_assert!((0.0..1.0 + ROUNDING).contains(&feature.explained_alone));
                    prop_assert!(feature.p_value.is_none_or(|it| (0.0..=1.0).contains(&it)));
                }
            }
            (first, again) => {
                prop_assert_eq!(first.unwrap_err().to_string(), again.unwrap_err().to_string());
            }
        }
    }

    #[test]
    fn information_is_at_most_either_entropy(problem in problems(), bins in bins(), correction: bool) {
        let (x, y, weights) = (&problem.features, &problem.targets, problem.weights.as_deref());
        let (monitor, estimator) = (&Monitor::default(), Estimator::Binned { bins, correction });
        if let Ok(information) = mutual_information(x, y, weights, estimator, 2.0, monitor) {
            let [hx, hy] = [x, y].map(|table| entropy(table, weights, bins, 2.0, monitor).unwrap());
            prop_assert!((0.0..hx.min(hy) + ROUNDING).contains(&information));
        }
        if let Ok(matrix) = mutual_information_matrix(x, weights, estimator, 2.0, monitor) {
            for ((a, _), value) in matrix.values.indexed_iter() {
                prop_assert!((0.0..matrix.values[[a, a]] + ROUNDING).contains(value));
            }
        }
    }

    #[test]
    fn neighbours_give_a_finite_number(problem in problems(), k in 0..6_usize) {
        let (x, y, monitor) = (&problem.features, &problem.targets, &Monitor::default());
        if let Ok(information) = mutual_information(x, y, None, Estimator::Neighbors(k), 2.0, monitor) {
            prop_assert!((0.0..(x.n_rows() as f64).log2() + 1.0).contains(&information));
        }
    }
}

#[test]
fn a_cancelled_call_stops() {
    let table = Table::new(vec![Column::numeric("x", vec![1.0, 2.0, 3.0])]).unwrap();
    let monitor = Monitor::default();
    monitor.cancel();
    let outcome = rank_features(&table, &table, None, &RankOptions::default(), &monitor);
    assert!(matches!(outcome, Err(Error::Cancelled)));
}
