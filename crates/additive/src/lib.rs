#![doc = include_str!("../README.md")]

mod batch;
mod family;
mod newton;
mod nonnegative;
mod projection;
mod quasi_newton;
mod response;
mod risk_sets;

pub use family::{Family, to_probabilities};
pub use newton::{Expansion, Newton};
pub use nonnegative::NonNegative;
pub use projection::Projection;
pub use quasi_newton::QuasiNewton;
pub use response::{ABSENT, Response};
pub use risk_sets::Baseline;
