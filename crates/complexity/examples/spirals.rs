//! Two arms that wind ever tighter: no line separates them, although neighbours still do.

use std::f64::consts::{PI, TAU};

use tabsight_complexity::{Column, Measure, Monitor, Options, Result, Table, complexity};

const ROWS: i32 = 2000;

fn main() -> Result<()> {
    println!("turns  linear error (L2)  neighbour error (N3)  balls per row (N5)");
    for turns in [0.1, 1.0, 4.0] {
        let coordinate = |wave: fn(f64) -> f64| -> Vec<f64> {
            let point = |row: i32| {
                let along = f64::from(row) / f64::from(ROWS);
                (0.2 + along) * wave(TAU * turns * along + PI * f64::from(row % 2))
            };
            (0..ROWS).map(point).collect()
        };
        let features = Table::new(vec![
            Column::numeric("x", coordinate(f64::cos)),
            Column::numeric("y", coordinate(f64::sin)),
        ])?;
        let arm = Column::numeric("arm", (0..ROWS).map(|row| row % 2).collect::<Vec<_>>());
        let result = complexity(&features, &arm, &Options::default(), &Monitor::default())?;
        let [l2, n3, n5] = [Measure::L2, Measure::N3, Measure::N5]
            .map(|measure| result.get(measure).map_or(f64::NAN, |found| found.mean()));
        println!("{turns:5.1}  {l2:17.3}  {n3:20.3}  {n5:18.3}");
    }
    Ok(())
}
