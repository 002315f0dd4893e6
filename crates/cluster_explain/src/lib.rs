//! SMART and IDEA.

mod assignment;
mod engine;
mod grid;
mod idea;
mod model;
mod predictor;
mod quadratic;
mod rows;
mod score;
mod smart;

pub use assignment::{Assigned, Assignment, MAX_CLUSTERS};
pub use engine::MAX_RESULT_CELLS;
pub use grid::{Grid, MAX_GRID_SIZE, Spacing};
pub use idea::{Idea, IdeaOptions, IdeaTally, LocalCurves, LocalRows, idea};
pub use model::{ClusterModel, Prediction};
pub use ndarray;
pub use predictor::Predictor;
pub use quadratic::{Precision, Quadratic, Scaling};
pub use score::{Average, Metric, Scores, cluster_confusion, cluster_scores};
pub use smart::{MAX_REPEATS, Smart, SmartOptions, SmartTally, Spread, smart};
pub use tabsight_base::{Categories, Column, Error, Kind, Level, Monitor, Result, Table};
