#![doc = include_str!("../README.md")]

mod bands;
mod binning;
mod codes;
mod counting;
mod discretize;
mod effects;
mod information;
mod measures;
mod moments;
mod neighbors;
mod order;
mod outcome_plan;
mod packed;
mod pieces;
mod plan;
mod ranking;
mod related;
mod sparse;
mod target;
mod weights;

pub use binning::{Binning, Bins, Coding, MAX_BINS};
pub use codes::Codes;
pub use discretize::{BinnedColumn, Discretized, discretize};
pub use effects::{EffectMeasure, EffectTable, Effects, MAX_EFFECTS};
pub use measures::{
    Estimator, InformationMatrix, MAX_MATRIX_COLUMNS, entropy, entropy_from_counts,
    mutual_information, mutual_information_matrix,
};
pub use ndarray;
pub use neighbors::MAX_NEIGHBORS;
pub use outcome_plan::MAX_CLASSES;
pub use packed::{CountSource, Counts, Packed, Query};
pub use pieces::{MAX_LEVELS, Piece, Survey};
pub use plan::Plan;
pub use ranking::{
    Direction, LEAK_SHARE, MAX_BACKWARD_COLUMNS, MAX_BANDS, MAX_PAIR_COLUMNS, MAX_SCORE_CELLS,
    Method, PairOptions, PairRanking, RankOptions, RankedFeature, RankedPair, Ranking, Scheme,
    Size, rank_dataset, rank_dataset_pairs, rank_features, rank_input, rank_pairs,
};
pub use related::{RelatedPair, RelatedPairs, related_pairs};
pub use sparse::SparseTable;
pub use tabsight_base::chance::Estimate;
pub use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Kind, Level, Monitor, Note, NoteKind,
    Result, Table, Task,
};
