//! Explains a hand-made segmentation three ways: as a model, as plain labels, and by rules.

use tabsight_cluster_explain::ndarray::{ArrayView1, ArrayView2};
use tabsight_cluster_explain::{
    ClusterModel, Column, Condition, DescribeOptions, Monitor, Prediction, Predictor, Result,
    SmartOptions, StandIn, StandInOptions, Table, describe_clusters, smart,
};

/// Big spenders; then the others by plan, whose levels arrive as 0 (basic) and 1 (plus).
struct Segments;

impl ClusterModel for Segments {
    fn n_clusters(&self) -> usize {
        3
    }

    fn predict(&self, rows: ArrayView2<'_, f64>) -> Result<Prediction> {
        let segment = |row: ArrayView1<'_, f64>| if row[0] >= 800.0 { 2 } else { row[1] as u32 };
        Ok(Prediction::Labels(rows.outer_iter().map(segment).collect()))
    }
}

fn main() -> Result<()> {
    let table = Table::new(vec![
        Column::numeric("spend", (0..900).map(|row| row * 37 % 1000).collect::<Vec<i32>>()),
        Column::text("plan", (0..900).map(|row| if row % 3 == 0 { "plus" } else { "basic" })),
        Column::numeric("age", (0..900).map(|row| 18 + row * 11 % 61).collect::<Vec<i32>>()),
    ])?;
    let monitor = Monitor::default();
    let model = Predictor::new(Segments, &table, &monitor)?;

    let stand_in = StandIn::fit(&table, model.assignment(), &StandInOptions::default(), &monitor)?;
    println!("fidelity of the stand-in: {:.3}", stand_in.fidelity().share());
    let labels_only = Predictor::from_stand_in(stand_in, &monitor)?;
    for (name, predictor) in [("model", &model), ("stand-in", &labels_only)] {
        let result = smart(predictor, None, &SmartOptions::default(), &monitor)?;
        for (column, spread) in predictor.names().iter().zip(&result.overall) {
            println!("{name:9} {column:6} importance {:.3}", spread.importance());
        }
    }

    let labels: Vec<i64> = model.assignment().labels().iter().map(|&label| label.into()).collect();
    let labels = Table::new(vec![Column::numeric("segment", labels)])?;
    let options = DescribeOptions { n_rules: 1, ..DescribeOptions::default() };
    for cluster in describe_clusters(&table, &labels, None, &options, &monitor)?.clusters {
        for rule in cluster.rules {
            let text = Condition::join(&rule.conditions);
            println!("segment {}: {text} (F1 {:.2})", cluster.label, rule.f1);
        }
    }
    Ok(())
}
