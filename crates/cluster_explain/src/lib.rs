#![doc = include_str!("../README.md")]

mod assignment;
mod coding;
mod describe;
mod encoder;
mod engine;
mod fitted;
mod grid;
mod idea;
mod labelled;
mod model;
mod nested;
mod predictor;
mod profile;
mod quadratic;
mod related;
mod relation;
mod rows;
mod rowwise;
mod scaling;
mod score;
mod smart;
mod stand_in;
mod standard;

pub use assignment::{Assigned, Assignment, MAX_CLUSTERS};
pub use describe::{
    ClusterDescription, ClusterRule, DescribeOptions, Descriptions, MAX_RULES, describe_clusters,
};
pub use encoder::{Encoder, Probed, Term, probe_rows};
pub use engine::MAX_RESULT_CELLS;
pub use fitted::check_fitted_to;
pub use grid::{Grid, MAX_GRID_SIZE, MAX_OBSERVED_VALUES, Spacing};
pub use idea::{Idea, IdeaOptions, IdeaTally, LocalCurves, LocalRows, idea};
pub use labelled::{noise_note, unclustered_labels, unclustered_note};
pub use model::{ClusterModel, Prediction};
pub use ndarray;
pub use predictor::Predictor;
pub use profile::{
    Aspect, Measure, Outcome, Profile, ProfileOptions, Segment, Separation, Trait, profile_clusters,
};
pub use quadratic::{Precision, Quadratic};
pub use related::{MAX_RELATED_COLUMNS, related_columns};
pub use rowwise::{
    Change, Choices, Counterfactual, CounterfactualOptions, Cover, Explanation, Inspector, Mixed,
};
pub use scaling::Scaling;
pub use score::{Average, Metric, Scores, cluster_confusion, cluster_scores};
pub use smart::{MAX_REPEATS, Smart, SmartOptions, SmartTally, Spread, smart};
pub use stand_in::{Distance, Fidelity, MAX_REFERENCES, StandIn, StandInKind, StandInOptions};
pub use tabsight_base::chance::Estimate;
pub use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Kind, Level, Monitor, Note, NoteKind,
    Result, Table, Task, WildValues,
};
pub use tabsight_rules::{Condition, Test};
