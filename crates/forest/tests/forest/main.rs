//! Tests of the crate through its public interface.

mod conditions;
mod fitting;
mod saved;
mod tables;
