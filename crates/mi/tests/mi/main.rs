//! The crate's entry points on generated tables.

mod pieces;
mod tables;
mod untidy;
