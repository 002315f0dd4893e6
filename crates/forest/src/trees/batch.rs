//! Growing one batch of trees, node by node.

use fearless_simd::dispatch;
use rand::RngExt;
use tabsight_base::{Monitor, Result, random};

use super::histogram::{self, Tally};
use super::paths::{Node, Path};
use super::split::{self, BestCuts, NO_GAIN, Split};
use super::{Draws, Forest, LANES, Lanes, lanes_of};

/// A node's histogram is kept, so that subtraction gives its right child's, up to this many
/// entries (4 MB). Larger ones are made a group at a time, which stays in the cache.
const MOST_KEPT_ENTRIES: usize = 1 << 14;
const ROOT: u64 = 1;

/// A thread's working memory, reused from batch to batch.
pub(super) struct Batch<'a> {
    forest: &'a Forest<'a>,
    /// One per depth: a left child takes the next, and a right child its parent's.
    slots: Vec<Slot>,
    keeps_histograms: bool,
    tally: Tally,
    columns: ColumnDraws,
    index: u64,
    nodes: Vec<Node>,
}

struct Slot {
    draws: Vec<Draws>,
    histogram: Vec<Lanes<f64>>,
}

/// The columns that each tree tries at one node.
struct ColumnDraws {
    /// Per column, the trees that drew it.
    lanes: Vec<u32>,
    /// Per column and tree, at which turn.
    turns: Vec<[u32; LANES]>,
    shuffled: Vec<u32>,
}

impl<'a> Batch<'a> {
    pub fn new(forest: &'a Forest<'a>) -> Self {
        let layout = &forest.layout;
        let (n_groups, n_columns) = (layout.groups.len(), layout.columns.len());
        let n_entries = layout.entries(0..n_groups).len();
        let keeps_histograms = n_entries <= MOST_KEPT_ENTRIES;
        let largest = (0..n_groups).map(|group| layout.entries(group..group + 1).len()).max();
        let n_entries = if keeps_histograms { n_entries } else { largest.unwrap_or(0) };
        let slot = |_| Slot {
            draws: vec![Draws::default(); layout.n_rows],
            histogram: vec![Lanes::default(); n_entries],
        };
        let columns = ColumnDraws {
            lanes: vec![0; n_columns],
            turns: vec![[0; LANES]; n_columns],
            shuffled: vec![0; n_columns],
        };
        Self {
            forest,
            slots: (0..forest.options.max_depth).map(slot).collect(),
            keeps_histograms,
            tally: Tally::new(),
            columns,
            index: 0,
            nodes: Vec::new(),
        }
    }

    /// Grows the trees in `lanes` of batch `index`, and returns their nodes that split.
    pub fn grow(&mut self, index: usize, lanes: u32, monitor: &Monitor) -> Result<&[Node]> {
        let forest = self.forest;
        self.index = index as u64;
        self.nodes.clear();
        let mut rng = random::stream(forest.seed, &[self.index]);
        forest.sampler.draw(forest.level, &mut rng, &mut self.slots[0].draws);
        if self.keeps_histograms {
            self.fill(0, 0..forest.layout.groups.len(), monitor)?;
        }
        self.descend(ROOT, 0, lanes, &[Path::default(); LANES], monitor)?;
        Ok(&self.nodes)
    }

    /// Splits `node` and its descendants; the children of node i are 2i and 2i + 1.
    fn descend(
        &mut self,
        node: u64,
        slot: usize,
        lanes: u32,
        paths: &[Path; LANES],
        monitor: &Monitor,
    ) -> Result<()> {
        let Forest { layout, level, options, .. } = self.forest;
        let (splits, lanes) = self.best_splits(node, slot, lanes, monitor)?;
        let nodes = lanes_of(lanes).map(|lane| Node { path: paths[lane], split: splits[lane] });
        self.nodes.extend(nodes);
        if lanes == 0 || node.ilog2() as usize + 1 == options.max_depth {
            return Ok(());
        }

        let (upper, lower) = self.slots.split_at_mut(slot + 1);
        let (draws, left) = (&mut upper[slot].draws, &mut lower[0].draws);
        dispatch!(*level, simd => histogram::send_left(simd, layout, &splits, lanes, draws, left));
        if self.keeps_histograms {
            self.fill(slot + 1, 0..layout.groups.len(), monitor)?;
            let (upper, lower) = self.slots.split_at_mut(slot + 1);
            let (parent, left) = (&mut upper[slot].histogram, &lower[0].histogram);
            dispatch!(*level, simd => histogram::subtract(simd, parent, left));
        }
        for (goes_right, slot) in [(false, slot + 1), (true, slot)] {
            let paths = std::array::from_fn(|lane| paths[lane].then(&splits[lane], goes_right));
            self.descend(2 * node + u64::from(goes_right), slot, lanes, &paths, monitor)?;
        }
        Ok(())
    }

    /// Each tree's best split among the columns that it draws, and the trees that have one.
    fn best_splits(
        &mut self,
        node: u64,
        slot: usize,
        lanes: u32,
        monitor: &Monitor,
    ) -> Result<([Split; LANES], u32)> {
        let Forest { layout, level, mtry, seed, .. } = self.forest;
        let is_regression = !layout.amounts.is_empty();
        let mut rng = random::stream(*seed, &[self.index, node]);
        self.columns.draw(*mtry, &mut rng);

        let mut splits = [Split::default(); LANES];
        let (mut gains, mut turns) = ([NO_GAIN; LANES], [0; LANES]);
        let mut cuts = BestCuts::default();
        for (index, group) in layout.groups.iter().enumerate() {
            if self.columns.lanes[group.columns.clone()].iter().all(|drew| drew & lanes == 0) {
                continue;
            }
            let mut offset = 0;
            if !self.keeps_histograms {
                self.fill(slot, index..index + 1, monitor)?;
                offset = layout.entries(index..index + 1).start;
            }
            for index in group.columns.clone() {
                let (column, drew) = (&layout.columns[index], self.columns.lanes[index] & lanes);
                let entries = column.entries.start - offset..column.entries.end - offset;
                let histogram = &self.slots[slot].histogram[entries];
                dispatch!(*level, simd => {
                    split::search(simd, column, histogram, is_regression, drew, &mut cuts)
                });
                for lane in lanes_of(drew) {
                    let (gain, turn) = (cuts.gain.0[lane], self.columns.turns[index][lane]);
                    if gain > gains[lane] || (gain == gains[lane] && turn < turns[lane]) {
                        (gains[lane], turns[lane]) = (gain, turn);
                        splits[lane] = cuts.split(index, lane);
                    }
                }
            }
        }
        let splitting = lanes_of(lanes).filter(|&lane| gains[lane] > NO_GAIN);
        Ok((splits, splitting.fold(0, |mask, lane| mask | 1 << lane)))
    }

    fn fill(
        &mut self,
        slot: usize,
        groups: std::ops::Range<usize>,
        monitor: &Monitor,
    ) -> Result<()> {
        let (layout, tally) = (&self.forest.layout, &mut self.tally);
        let Slot { draws, histogram } = &mut self.slots[slot];
        let histogram = &mut histogram[..layout.entries(groups.clone()).len()];
        dispatch!(self.forest.level, simd => {
            histogram::fill(simd, layout, groups, draws, tally, histogram, monitor)
        })
    }
}

impl ColumnDraws {
    /// Draws for every lane, growing or not, so that a tree does not depend on its neighbours.
    fn draw(&mut self, mtry: usize, rng: &mut random::Stream) {
        self.lanes.fill(0);
        self.shuffled.iter_mut().zip(0..).for_each(|(slot, column)| *slot = column);
        let n_columns = self.shuffled.len() as u32;
        for lane in 0..LANES {
            for turn in 0..mtry {
                self.shuffled.swap(turn, rng.random_range(turn as u32..n_columns) as usize);
                let column = self.shuffled[turn] as usize;
                self.lanes[column] |= 1 << lane;
                self.turns[column][lane] = turn as u32;
            }
        }
    }
}
