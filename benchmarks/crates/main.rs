//! Times the crates on a file of row-major `f64` cells whose last column is the class.
//!
//! Arguments: the file, its number of rows, and the calls, named as in `survey.py`.

use std::time::Instant;

use ndarray::{Array2, s};
use tabsight_cluster_explain::{Predictor, Quadratic, describe_clusters, smart};
use tabsight_mi::{Column, Monitor, Table};

const BUDGET_SECONDS: f64 = 0.2;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, n_rows, calls @ ..] = arguments.as_slice() else {
        return Err("expected a file, its number of rows, and the calls to time".into());
    };
    let bytes = std::fs::read(path)?;
    let cells: Vec<f64> =
        bytes.as_chunks().0.iter().map(|&cell| f64::from_ne_bytes(cell)).collect();
    let n_rows: usize = n_rows.parse()?;
    let cells = Array2::from_shape_vec((n_rows, cells.len() / n_rows), cells)?;
    let features = Table::from_array(cells.slice(s![.., ..-1]))?;
    let class = Column::numeric("y", cells.slice(s![.., -1]));
    let target = Table::new(vec![class.clone()])?;
    let (x, y, monitor) = (&features, &target, &Monitor::default());
    let forest = tabsight_forest::Options { n_trees: Some(2000), ..Default::default() };

    for name in calls {
        let call: &dyn Fn() -> tabsight_mi::Result<()> = match name.as_str() {
            "rank_features" => {
                &|| tabsight_mi::rank_features(x, y, None, &Default::default(), monitor).map(drop)
            }
            "complexity" => &|| {
                tabsight_complexity::complexity(x, &class, &Default::default(), monitor).map(drop)
            },
            "SIRUS" => &|| tabsight_forest::fit(x, y, None, &forest, monitor).map(drop),
            "smart" => &|| {
                let model = Quadratic::k_means(cells.slice(s![..8, ..-1]))?;
                let predictor = Predictor::from_quadratic(model, x, None, monitor)?;
                smart(&predictor, None, &Default::default(), monitor).map(drop)
            },
            "describe_clusters" => {
                &|| describe_clusters(x, y, None, &Default::default(), monitor).map(drop)
            }
            _ => continue,
        };
        let (began, mut best) = (Instant::now(), f64::INFINITY);
        while began.elapsed().as_secs_f64() < BUDGET_SECONDS {
            let start = Instant::now();
            call()?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{name}\t{best}");
    }
    Ok(())
}
