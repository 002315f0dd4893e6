//! The fewest columns that move a row under a native model.
//!
//! Each column is first tried alone. Beyond that, costs that add over the columns allow
//! branch and bound: a branch ends once the best that its remaining columns could do falls short.

use tabsight_base::{Monitor, Result};

use super::counterfactual::{Problem, Trial};
use crate::encoder::least;
use crate::engine::Native;

/// The values of each column among which several columns are chosen.
const VALUES: usize = 128;
/// The search gives up its proof beyond these.
/// A wide table gets fewer, so that there are about this many moves in all.
const MAX_MOVES: usize = 64_000;
/// The values of a column that are tried alone. The caller then finds the nearest one that will do.
const SINGLE_VALUES: usize = 10_000;
const MAX_STEPS: usize = 5_000_000;
const MAX_COLUMNS: usize = 32;
const MAX_CLUSTERS: usize = 64;

#[derive(Default)]
pub(super) struct Found {
    pub trial: Option<Trial>,
    /// Whether no fewer columns suffice.
    pub is_proven: bool,
}

pub(super) fn search(
    native: &Native<'_>,
    problem: &Problem<'_>,
    monitor: &Monitor,
) -> Result<Found> {
    let costs = &*native.costs;
    let mut outputs = vec![0.0; costs.encoder.width()];
    native.costs.encoder.apply(|column| native.rows.row(problem.row)[column], &mut outputs);
    if let Some(single) = best_single(native, problem, monitor)? {
        return Ok(Found { trial: Some(vec![single]), is_proven: true });
    }
    if costs.squared.is_some() || costs.n_clusters() > MAX_CLUSTERS {
        return Ok(Found::default());
    }
    let start: Vec<f64> = (0..costs.n_clusters()).map(|it| costs.cost(&outputs, it)).collect();
    let moves: Vec<Vec<Move>> =
        (0..problem.columns.len()).map(|at| moves(native, problem, at)).collect();
    let trees: Vec<Tree<'_>> =
        problem.goals.iter().map(|&goal| Tree::new(&moves, goal as usize, &start)).collect();
    let mut best = Best { trial: None, distance: f64::INFINITY, n_steps: 0 };
    for size in 2..=moves.len().min(MAX_COLUMNS) {
        for tree in &trees {
            monitor.check()?;
            tree.branch(0, size, &start, (&mut Trial::new(), 0.0), &mut best);
        }
        if best.trial.is_some() || best.n_steps > MAX_STEPS {
            break;
        }
    }
    let is_proven = best.trial.is_some() && problem.columns.len() * VALUES <= MAX_MOVES;
    let greedy = || trees.iter().filter_map(|tree| tree.greedy(&start)).min_by_key(Trial::len);
    Ok(Found { is_proven, trial: best.trial.or_else(greedy) })
}

fn best_single(
    native: &Native<'_>,
    problem: &Problem<'_>,
    monitor: &Monitor,
) -> Result<Option<(usize, usize)>> {
    let (encoder, own) = (&native.costs.encoder, native.rows.row(problem.row));
    let (mut best, mut best_distance) = (None, f64::INFINITY);
    let (mut rest, mut outputs) = (vec![0.0; encoder.width()], vec![0.0; encoder.width()]);
    encoder.apply(|column| own[column], &mut outputs);
    let whole = outputs.clone();
    for (at, &(column, values)) in problem.columns.iter().enumerate() {
        monitor.check()?;
        rest.copy_from_slice(&whole);
        encoder.terms[column].add(own[column], -1.0, &mut rest);
        let most = if values.is_numeric() { SINGLE_VALUES } else { usize::MAX };
        for choice in values.spread(problem.row, most) {
            let (source, distance) = (values.rows[choice], values.distance(problem.row, choice));
            if distance > 0.0 && distance < best_distance {
                outputs.copy_from_slice(&rest);
                encoder.terms[column].add(native.rows.row(source)[column], 1.0, &mut outputs);
                if problem.goals.contains(&native.costs.label(&outputs)) {
                    (best, best_distance) = (Some((at, choice)), distance);
                }
            }
        }
    }
    Ok(best)
}

/// One new value of a column, and what it adds to each cluster's cost.
struct Move {
    choice: usize,
    distance: f64,
    costs: Vec<f64>,
}

/// The moves of one column, nearest first.
fn moves(native: &Native<'_>, problem: &Problem<'_>, at: usize) -> Vec<Move> {
    let (column, values) = problem.columns[at];
    let term = &native.costs.encoder.terms[column];
    let mut moves = Vec::new();
    for choice in values.spread(problem.row, (MAX_MOVES / problem.columns.len()).clamp(4, VALUES)) {
        let mut costs = vec![0.0; native.costs.n_clusters()];
        term.add(native.rows.row(values.rows[choice])[column], 1.0, &mut costs);
        term.add(native.rows.row(problem.row)[column], -1.0, &mut costs);
        moves.push(Move { choice, distance: values.distance(problem.row, choice), costs });
    }
    moves.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    moves
}

struct Best {
    trial: Option<Trial>,
    distance: f64,
    n_steps: usize,
}

/// The search for one goal. A move's *gain* on a cluster is how much dearer it makes that cluster
/// than the goal.
struct Tree<'a> {
    moves: &'a [Vec<Move>],
    goal: usize,
    /// The columns, those that gain most on the row's own cluster first.
    order: Vec<usize>,
    /// By place in `order`, then cluster: the most that 0, 1, ... of the columns from there on gain.
    most_gain: Vec<Vec<Vec<f64>>>,
    /// Likewise, the most that any of them gains per unit of distance.
    best_rate: Vec<Vec<f64>>,
}

impl<'a> Tree<'a> {
    /// Changes one column after another, the strongest first, until the goal wins.
    fn greedy(&self, start: &[f64]) -> Option<Trial> {
        let (mut costs, mut trial) = (start.to_vec(), Trial::new());
        for &at in &self.order {
            let deficit = |step: &[f64]| {
                let after = |cluster: usize| costs[cluster] + step[cluster];
                (0..costs.len()).map(|it| (after(self.goal) - after(it)).max(0.0)).sum::<f64>()
            };
            let (moves, now) = (&self.moves[at], deficit(&vec![0.0; costs.len()]));
            let best = least(0..moves.len(), |it| deficit(&moves[it].costs)).map(|it| &moves[it]);
            let Some(step) = best.filter(|step| deficit(&step.costs) < now) else { continue };
            costs.iter_mut().zip(&step.costs).for_each(|(cost, step)| *cost += step);
            trial.push((at, step.choice));
            if least(0..costs.len(), |cluster| costs[cluster]) == Some(self.goal) {
                return Some(trial);
            }
        }
        None
    }

    fn new(moves: &'a [Vec<Move>], goal: usize, start: &[f64]) -> Self {
        let most = |at: usize, cluster: usize, per: fn(&Move) -> f64| {
            let gains = moves[at].iter().map(|it| (it.costs[cluster] - it.costs[goal]) / per(it));
            gains.fold(0.0, f64::max)
        };
        let own = least(0..start.len(), |cluster| start[cluster]).unwrap_or(0);
        let mut order: Vec<usize> = (0..moves.len()).collect();
        order.sort_by_cached_key(|&at| std::cmp::Reverse(most(at, own, |_| 1.0).to_bits()));

        let mut most_gain = vec![vec![vec![0.0f64; MAX_COLUMNS + 1]; start.len()]; order.len() + 1];
        let mut best_rate = vec![vec![0.0f64; start.len()]; order.len() + 1];
        for (place, &at) in order.iter().enumerate().rev() {
            for cluster in 0..start.len() {
                let (gain, later) =
                    (most(at, cluster, |_| 1.0), most_gain[place + 1][cluster].clone());
                for size in 1..=MAX_COLUMNS {
                    most_gain[place][cluster][size] = later[size].max(gain + later[size - 1]);
                }
                let rate = most(at, cluster, |it| it.distance);
                best_rate[place][cluster] = rate.max(best_rate[place + 1][cluster]);
            }
        }
        Self { moves, goal, order, most_gain, best_rate }
    }

    /// The least further distance to the goal, with `size` columns from `place` on.
    fn bound(&self, place: usize, size: usize, costs: &[f64]) -> f64 {
        let mut bound: f64 = 0.0;
        for (cluster, cost) in costs.iter().enumerate() {
            let deficit = costs[self.goal] - cost;
            if deficit > self.most_gain[place][cluster][size] {
                return f64::INFINITY;
            } else if deficit > 0.0 {
                bound = bound.max(deficit / self.best_rate[place][cluster]);
            }
        }
        bound
    }

    /// Adds `size` more columns, from `first` on, to a trial that has led to these `costs`.
    fn branch(
        &self,
        first: usize,
        size: usize,
        costs: &[f64],
        (trial, distance): (&mut Trial, f64),
        best: &mut Best,
    ) {
        if size == 0 {
            if least(0..costs.len(), |cluster| costs[cluster]) == Some(self.goal) {
                (best.trial, best.distance) = (Some(trial.clone()), distance);
            }
            return;
        }
        let mut moved = costs.to_vec();
        for place in first..self.order.len() {
            if distance + self.bound(place, size, costs) >= best.distance {
                return;
            }
            for step in &self.moves[self.order[place]] {
                best.n_steps += 1;
                let distance = distance + step.distance;
                if distance >= best.distance || best.n_steps > MAX_STEPS {
                    break;
                }
                for cluster in 0..costs.len() {
                    moved[cluster] = costs[cluster] + step.costs[cluster];
                }
                if distance + self.bound(place + 1, size - 1, &moved) < best.distance {
                    trial.push((self.order[place], step.choice));
                    self.branch(place + 1, size - 1, &moved, (trial, distance), best);
                    trial.pop();
                }
            }
        }
    }
}
