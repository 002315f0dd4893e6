//! The measures, a file for each group; the longer ones have files of their own.

pub(crate) mod balance;
pub(crate) mod chance;
pub(crate) mod correlation;
pub(crate) mod dimensionality;
pub(crate) mod fisher;
pub(crate) mod linearity;
pub(crate) mod neighborhood;
pub(crate) mod network;
pub(crate) mod overlap;
pub(crate) mod smoothness;
pub(crate) mod surroundings;

mod c3_level_trimming;
mod c3_rank_trimming;
mod g3_hubs;
mod n5_ball_cover;
mod network_graph;
mod network_reach;

use std::ops::Range;

use rand::RngExt;
use tabsight_base::random::Stream;

/// Maps any amount into [0, 1).
pub(crate) fn squash(amount: f64) -> f64 {
    amount / (1.0 + amount)
}

/// N2, from the distances to the nearest row of its `own` class and to its nearest `enemy`.
fn n2_ratio(own: f64, enemy: f64) -> f64 {
    if own + enemy > 0.0 { own / (own + enemy) } else { 0.5 }
}

/// Two distinct members of `class`, and a uniform position between them.
fn draw_between(class: &Range<usize>, rng: &mut Stream) -> ([usize; 2], f64) {
    let first = rng.random_range(class.clone());
    let second = rng.random_range(class.start..class.end - 1);
    ([first, second + usize::from(second >= first)], rng.random())
}

/// Each two positions of `target` that are adjacent when it is stably sorted.
fn steps_in_order(target: &[f64]) -> Vec<[usize; 2]> {
    let mut order: Vec<usize> = (0..target.len()).collect();
    order.sort_by(|&a, &b| target[a].total_cmp(&target[b]));
    order.windows(2).map(|pair| [pair[0], pair[1]]).collect()
}
