//! A table in pieces, held here or elsewhere, ranks as it does whole.

use proptest::prelude::*;
use tabsight_mi::*;

use crate::tables::{Problem, options, problems};

fn rank_in_pieces(problem: &Problem, cut: usize, options: &RankOptions) -> Result<[Ranking; 2]> {
    let (monitor, n_rows) = (&Monitor::default(), problem.features.n_rows());
    let ranges = [0..cut.min(n_rows), 0..0, cut.min(n_rows)..n_rows];
    let tables = ranges.clone().map(|rows| {
        [&problem.features, &problem.targets]
            .map(|table| table.take_rows(&Vec::from_iter(rows.clone())))
    });
    let pieces = tables.iter().zip(&ranges).map(|([features, targets], rows)| {
        let weights = problem.weights.as_ref().map(|weights| &weights[rows.clone()]);
        Piece { features, targets, weights, groups: None }
    });
    let mut survey = Survey::for_ranking(options)?;
    for (piece, rows) in pieces.clone().zip(&ranges) {
        survey.add(piece, rows.start as u64, monitor)?;
    }
    let plan = survey.plan(monitor)?;
    let packed = pieces.map(|piece| plan.pack(piece, monitor)).collect::<Result<Vec<_>>>()?;
    let count = |query: &Query| {
        let mut counts = Counts::default();
        for piece in &packed {
            counts.merge(&piece.count(query, monitor)?);
        }
        Ok(counts)
    };
    let mut joined = packed[0].clone();
    packed[1..].iter().try_for_each(|piece| joined.append(piece.clone()))?;
    let rank = |source| plan.rank(source, options, monitor);
    Ok([rank(CountSource::Local(&joined))?, rank(CountSource::Remote(&count))?])
}

proptest! {
    #[test]
    fn pieces_rank_as_the_whole(problem in problems(), cut in 0..400_usize, options in options()) {
        let Problem { features, targets, weights } = &problem;
        let whole = rank_features(features, targets, weights.as_deref(), &options, &Monitor::default());
        let pieces = rank_in_pieces(&problem, cut, &options);
        prop_assert_eq!(whole.is_ok(), pieces.is_ok(), "{:?} {:?}", whole, pieces);
        if let (Ok(whole), Ok([local, remote])) = (whole, pieces) {
            if options.method == Method::Gain {
                // Sums of floats depend on the pieces, and so may the order of noise.
                for ranking in [&local, &remote] {
                    prop_assert_eq!((ranking.n_rows, ranking.n_candidates), (whole.n_rows, whole.n_candidates));
                    prop_assert!(ranking.features.iter().all(|feature| feature.score.is_finite()));
                }
                return Ok(());
            }
            prop_assert_eq!(&local.features, &remote.features);
            prop_assert_eq!(&local.notes, &whole.notes);
            prop_assert_eq!(local.features.len(), whole.features.len());
            for (found, expected) in local.features.iter().zip(&whole.features) {
                prop_assert_eq!(found.column, expected.column);
                prop_assert!((found.relevance - expected.relevance).abs() < 1e-9);
            }
        }
    }
}
