//! Any table gives results in range or an error, and the same for any number of threads.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tabsight_cluster_explain::ndarray::Array2;
use tabsight_cluster_explain::*;

fn cell() -> impl Strategy<Value = f64> {
    prop_oneof![
        200 => (0..4).prop_map(f64::from),
        200 => -5.0..5.0,
        1 => prop::sample::select(vec![1e-300, 1e150, -1e300, 1e9, -0.0, f64::INFINITY]),
    ]
}

/// Columns of numbers, of numbers with gaps, and of text with gaps.
fn table(cells: &[[f64; 3]], kinds: &[u8]) -> Table<'static> {
    let column = |(j, kind): (usize, &u8)| {
        let (name, values) = (format!("x{j}"), cells.iter().map(|row| row[j]));
        match kind {
            0 => Column::text(name, values.map(|v| [Some("a"), Some("b"), None][v as usize % 3])),
            1 => Column::numeric(name, values.map(f64::sqrt).collect::<Vec<_>>()),
            _ => Column::numeric(name, values.collect::<Vec<_>>()),
        }
    };
    Table::new(kinds.iter().enumerate().map(column).collect()).unwrap()
}

/// Every score and share of a predictor's explanations.
fn explain(predictor: &Predictor<'_>, table: &Table<'_>) -> Result<Vec<f64>> {
    let monitor = Monitor::default();
    let scores = smart(predictor, None, &SmartOptions::default(), &monitor)?;
    let axes = [Grid::new(table, "x0", Spacing::Quantile, 5)?.values];
    let local = LocalRows::Sample { size: 10, seed: 0 };
    let curves = idea(
        predictor,
        &axes,
        &IdeaOptions { by_cluster: true, drop_noise: true, local },
        &monitor,
    )?;
    Ok(scores.per_cluster.iter().map(|spread| spread.score).chain(curves.shares).collect())
}

fn everything(table: &Table<'_>, labels: &[u32]) -> Vec<Option<Vec<f64>>> {
    let monitor = Monitor::default();
    let by_centres = || {
        let centres = Array2::from_shape_fn((3, table.n_columns()), |(c, j)| {
            (2 * c) as f64 / (1 + 9 * j) as f64
        });
        let model = Quadratic::fuzzy_c_means(centres.view(), 1.5)?;
        explain(&Predictor::from_quadratic(model, table, None, &monitor)?, table)
    };
    let by_stand_in = |distance| {
        let given = Assignment::new(labels.to_vec(), 3, Some(0))?;
        let options = StandInOptions { distance, ..StandInOptions::default() };
        let stand_in = StandIn::fit(table, &given, &options, &monitor)?;
        explain(&Predictor::from_stand_in(stand_in, &monitor)?, table)
    };
    let by_rules = || {
        let labels: Vec<f64> = labels.iter().copied().map(f64::from).collect();
        let labels = Table::new(vec![Column::numeric("y", labels)])?;
        let found = describe_clusters(table, &labels, None, &DescribeOptions::default(), &monitor)?;
        let rules = found.clusters.into_iter().flat_map(|cluster| cluster.rules);
        Ok(rules.flat_map(|rule| [rule.precision, rule.recall]).collect())
    };
    let by_profile = || {
        let labels = Table::new(vec![Column::numeric(
            "y",
            Vec::from_iter(labels.iter().copied().map(f64::from)),
        )])?;
        let found =
            profile_clusters(Input::new(table, &labels), &ProfileOptions::default(), &monitor)?;
        let separation = found.separation.into_iter().flat_map(|it| [it.value, it.chance]);
        Ok(found.clusters.iter().map(|cluster| cluster.share).chain(separation).collect())
    };
    let stand_ins = [Distance::Gower, Distance::Euclidean, Distance::Manhattan].map(by_stand_in);
    [by_centres(), by_rules(), by_profile()].into_iter().chain(stand_ins).map(Result::ok).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        cases: 96,
        ..ProptestConfig::default()
    })]

    #[test]
    fn results_are_in_range_for_any_thread_count(
        cells in prop::collection::vec([cell(), cell(), cell()], 0..120),
        kinds in prop::collection::vec(0..6u8, 0..=3),
    ) {
        let table = table(&cells, &kinds);
        let labels: Vec<u32> = cells.iter().map(|row| (row[0] as u32).min(2)).collect();
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| everything(&table, &labels))
        });
        prop_assert!(one.iter().flatten().flatten().all(|value| (0.0..=1.0 + 1e-12).contains(value)));
        prop_assert_eq!(one, three);
    }

    #[test]
    fn groups_that_lie_apart_are_never_refused(
        mut cells in prop::collection::vec([-0.2..0.2, -0.2..0.2, -0.2..0.2], 60..90),
        n_columns in 1..=3usize,
    ) {
        let labels: Vec<u32> = (0..cells.len() as u32).map(|row| row % 3).collect();
        cells.iter_mut().zip(&labels).for_each(|(row, &label)| row[0] += f64::from(2 * label));
        let found = everything(&table(&cells, &vec![2; n_columns]), &labels);
        prop_assert!(found.iter().all(|values| values.as_ref().is_some_and(|it| !it.is_empty())));
    }
}
