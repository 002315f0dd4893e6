//! A user's model against the incremental path, and the guards around both.

use rand::RngExt;
use tabsight_base::random;
use tabsight_cluster_explain::ndarray::{Array2, ArrayView1, ArrayView2, s};
use tabsight_cluster_explain::*;

struct Nearest(Array2<f64>);

impl ClusterModel for Nearest {
    fn n_clusters(&self) -> usize {
        self.0.nrows()
    }

    fn predict(&self, rows: ArrayView2<'_, f64>) -> Result<Prediction> {
        let nearest = |row: ArrayView1<'_, f64>| {
            let distances = self.0.outer_iter().map(|centre| (&row - &centre).pow2().sum());
            (0..).zip(distances).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0
        };
        Ok(Prediction::Labels(rows.outer_iter().map(nearest).collect()))
    }
}

/// Answers the same whatever it is asked.
struct Fixed(Prediction);

impl ClusterModel for Fixed {
    fn n_clusters(&self) -> usize {
        2
    }

    fn predict(&self, _: ArrayView2<'_, f64>) -> Result<Prediction> {
        Ok(self.0.clone())
    }
}

fn data(n_rows: usize) -> Array2<f64> {
    let mut rng = random::stream(1, &[]);
    Array2::from_shape_simple_fn((n_rows, 3), || rng.random())
}

#[test]
fn k_means_is_the_same_natively_and_in_batches() -> Result<()> {
    let (data, monitor) = (data(2500), Monitor::default());
    let (table, centres) = (Table::from_array(data.view())?, data.slice(s![..4, ..]));
    let native = Predictor::from_quadratic(Quadratic::k_means(centres)?, &table, None, &monitor)?;
    let general = Predictor::new(Nearest(centres.to_owned()), &table, &monitor)?;
    assert_eq!(native.memberships(&monitor)?, general.memberships(&monitor)?);

    // More repeats than one round holds.
    let options = SmartOptions { n_repeats: 103, ..SmartOptions::default() };
    let groups = [vec![1], vec![2, 0]];
    let [a, b] = [&native, &general].map(|p| smart(p, Some(&groups), &options, &monitor));
    assert_eq!(a?, b?);

    let axes =
        ["x2", "x0"].map(|name| Grid::new(&table, name, Spacing::Quantile, 4).unwrap().values);
    let local = LocalRows::Rows(vec![2499, 0, 1200]);
    let options = IdeaOptions { by_cluster: true, local, ..IdeaOptions::default() };
    let [a, b] = [&native, &general].map(|p| idea(p, &axes, &options, &monitor));
    assert_eq!(a?, b?);
    Ok(())
}

#[test]
fn a_tally_driven_by_hand_matches_smart() -> Result<()> {
    let (data, monitor) = (data(77), Monitor::default());
    let model = || Nearest(data.slice(s![..3, ..]).to_owned());
    let predictor = Predictor::new(model(), &Table::from_array(data.view())?, &monitor)?;
    let options = SmartOptions { n_repeats: 120, ..SmartOptions::default() };
    let mut tally = SmartTally::new(predictor.assignment().clone(), 1, &options)?;
    for repeat in 0..options.n_repeats {
        let mut changed = data.clone();
        for (row, donor) in tally.shuffle(repeat).into_iter().enumerate() {
            changed[[row, 1]] = data[[donor as usize, 1]];
        }
        let Prediction::Labels(labels) = model().predict(changed.view())? else { unreachable!() };
        tally.record(0, repeat, 0, Assigned::Labels(&labels))?;
    }
    assert!(tally.record(0, 0, 70, Assigned::Labels(&[0; 8])).is_err());
    assert_eq!(tally.finish(&monitor)?, smart(&predictor, Some(&[vec![1]]), &options, &monitor)?);
    Ok(())
}

#[test]
fn wrong_answers_are_errors() -> Result<()> {
    let data = data(3);
    let table = Table::from_array(data.view())?;
    for (answer, cause) in [
        (Prediction::Labels(vec![0, 1]), "answered for 2 rows"),
        (Prediction::Labels(vec![0, 1, 2]), "beyond the 2 clusters"),
        (Prediction::Memberships(Array2::zeros((3, 5))), "5 clusters"),
        (Prediction::Memberships(Array2::from_elem((3, 2), f64::NAN)), "membership of NaN"),
    ] {
        let error = Predictor::new(Fixed(answer), &table, &Monitor::default()).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
    Ok(())
}

#[test]
fn a_cancelled_call_stops() -> Result<()> {
    let (data, monitor) = (data(100), Monitor::default());
    let table = Table::from_array(data.view())?;
    let predictor = Predictor::new(Nearest(data.slice(s![..2, ..]).to_owned()), &table, &monitor)?;
    monitor.cancel();
    let axes = [Column::numeric("x0", vec![0.5])];
    let labels = predictor.assignment();
    for error in [
        smart(&predictor, None, &SmartOptions::default(), &monitor).err(),
        idea(&predictor, &axes, &IdeaOptions::default(), &monitor).err(),
        StandIn::fit(&table, labels, &StandInOptions::default(), &monitor).err(),
    ] {
        assert!(matches!(error, Some(Error::Cancelled)));
    }
    Ok(())
}
