//! Searches among all Gower distances that keep only a few numbers per row.

mod cloud;
mod index;
pub(crate) mod lanes;
mod link;
mod search;
mod shortlist;
mod spanning_tree;
mod ties;

pub(crate) use cloud::{BATCH_ROWS, Cloud};
pub(crate) use link::{Link, distance_of, rank};
pub(crate) use search::{Among, Query, Route, Word};
pub(crate) use shortlist::{Nearest, SHORTLIST_LENGTH, Shortlist, Shortlists};
pub(crate) use spanning_tree::spanning_tree;
pub(crate) use ties::mean_over_nearest;
