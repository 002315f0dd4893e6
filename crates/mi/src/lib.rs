#![doc = include_str!("../README.md")]

mod binning;
mod codes;
mod counting;
mod discretize;
mod information;
mod measures;
mod neighbors;
mod order;
mod outline;
mod pieces;
mod ranking;
mod weights;

pub use binning::{Binning, Bins, MAX_BINS, Scale};
pub use codes::Codes;
pub use counting::{Counts, Packed, Query};
pub use discretize::{BinnedColumn, Discretized, discretize};
pub use information::Source;
pub use measures::{
    Estimator, InformationMatrix, MAX_MATRIX_COLUMNS, entropy, entropy_from_counts,
    mutual_information, mutual_information_matrix,
};
pub use neighbors::MAX_NEIGHBORS;
pub use outline::Outline;
pub use pieces::{MAX_LEVELS, Piece, Plan, Survey};
pub use ranking::{
    Direction, LEAK_SHARE, MAX_BACKWARD_COLUMNS, MAX_SCORE_CELLS, Method, RankOptions,
    RankedFeature, Ranking, Scheme, Size, rank_features,
};
pub use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Kind, Level, Monitor, Note, NoteKind,
    Result, Table,
};
