//! Weights in `describe_clusters`.

use tabsight_cluster_explain::*;

#[test]
fn a_weight_counts_as_repeated_rows() -> Result<()> {
    let describe = |rows: &[i32], weights: Option<&[f64]>| {
        let column = |name, of: fn(i32) -> i32| {
            Column::numeric(name, rows.iter().copied().map(of).collect::<Vec<_>>())
        };
        let table = Table::new(vec![column("a", |row| row), column("b", |row| row * 7 % 13)])?;
        let labels = Table::new(vec![column("y", |row| i32::from(row + row * 5 % 17 > 70))])?;
        let options = DescribeOptions { n_rules: 1, ..DescribeOptions::default() };
        let found = describe_clusters(&table, &labels, weights, &options, &Monitor::default())?;
        Ok::<_, Error>(found.clusters.into_iter().flat_map(|c| c.rules).collect::<Vec<_>>())
    };
    let rows: Vec<i32> = (0..120).collect();
    let weights: Vec<f64> = rows.iter().map(|row| f64::from(row % 3 + 1)).collect();
    let repeated: Vec<i32> = rows.iter().flat_map(|&row| vec![row; row as usize % 3 + 1]).collect();
    let weighted = describe(&rows, Some(&weights))?;
    assert_eq!(weighted, describe(&repeated, None)?);
    assert_ne!(weighted, describe(&rows, None)?);
    Ok(())
}
