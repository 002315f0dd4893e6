//! G1, G2 and G3: the graph that joins each row to its nearest, without edges between classes.

use std::sync::atomic::AtomicUsize;

use rayon::prelude::*;
use tabsight_base::Result;

use super::g3_hubs::{self, Leading};
use super::network_graph::{Graph, KEPT_EDGES};
use super::network_reach::reaches;
use crate::Measure::{G1, G2, G3};
use crate::encoded::gather;
use crate::geometry::Cloud;
use crate::measure::Wanted;
use crate::result::{Findings, Labels};

pub(crate) fn measure(cloud: &Cloud<'_>, eps: f64, wanted: &Wanted) -> Result<Findings> {
    let n = cloud.len();
    // The nudge keeps 0.29 × 100 from rounding down to 28.
    let n_neighbors = ((eps * n as f64 + 1e-9) as usize).clamp(1, cloud.most_neighbours());
    let reaches = reaches(cloud, n_neighbors)?;

    cloud.monitor.begin("walking the network", 0);
    let room = AtomicUsize::new(if wanted.has(G3) { KEPT_EDGES } else { 0 });
    let of_class = |class| -> Result<([usize; 3], Option<Leading>)> {
        let graph = Graph::new(cloud, Clone::clone(class), &reaches, &room)?;
        let degrees = graph.degrees()?;
        let n_edges = degrees.iter().sum::<usize>() / 2;
        let n_triples = degrees.iter().map(|degree| degree * degree.saturating_sub(1) / 2).sum();
        let n_triangles = if wanted.has(G2) { graph.triangles()? } else { 0 };
        let leading = wanted.has(G3).then(|| g3_hubs::leading(&graph)).transpose()?;
        Ok(([n_edges, n_triples, n_triangles], leading))
    };
    let classes = cloud.classes.par_iter().map(of_class).collect::<Result<Vec<_>>>()?;
    let total = |at: usize| classes.iter().map(|(counts, _)| counts[at]).sum::<usize>() as f64;

    let mut findings = Findings::default();
    let n_pairs = (n * n - cloud.group_sizes().iter().map(|size| size * size).sum::<usize>()) / 2;
    findings.add_one(G1, n, 1.0 - total(0) / n_pairs as f64);
    findings.add_one(G2, n, 1.0 - 3.0 * total(2) / total(1).max(1.0));
    if wanted.has(G3) {
        let leading: Vec<Leading> =
            classes.into_iter().filter_map(|(_, leading)| leading).collect();
        let (scores, order) =
            (g3_hubs::scores(&leading, &mut findings.notes), cloud.in_row_order());
        findings.add(G3, n, gather(&scores, &order), Labels::Rows(gather(&cloud.rows, &order)));
    }
    Ok(findings)
}
