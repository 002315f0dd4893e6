#![doc = include_str!("../README.md")]

mod assignment;
mod association;
mod describe;
mod engine;
mod grid;
mod idea;
mod model;
mod predictor;
mod quadratic;
mod rows;
mod scaling;
mod score;
mod smart;
mod stand_in;

pub use assignment::{Assigned, Assignment, MAX_CLUSTERS};
pub use describe::{
    ClusterDescription, ClusterRule, DescribeOptions, Descriptions, MAX_RULES, describe_clusters,
};
pub use engine::MAX_RESULT_CELLS;
pub use grid::{Grid, MAX_GRID_SIZE, Spacing};
pub use idea::{Idea, IdeaOptions, IdeaTally, LocalCurves, LocalRows, idea};
pub use model::{ClusterModel, Prediction};
pub use ndarray;
pub use predictor::Predictor;
pub use quadratic::{Precision, Quadratic};
pub use scaling::Scaling;
pub use score::{Average, Metric, Scores, cluster_confusion, cluster_scores};
pub use smart::{MAX_REPEATS, Smart, SmartOptions, SmartTally, Spread, smart};
pub use stand_in::{Distance, Fidelity, MAX_REFERENCES, StandIn, StandInOptions};
pub use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Kind, Level, Monitor, Note, NoteKind,
    Result, Table,
};
pub use tabsight_forest::{Condition, Test};
