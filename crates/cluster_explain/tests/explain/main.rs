//! The crate as its users call it.

mod any_input;
mod models;
mod rules;
