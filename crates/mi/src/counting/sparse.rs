//! Counting where most combinations of levels never occur: time and memory stay linear in rows.

use tabsight_base::{Monitor, Result};

use super::{Cell, Panels, TableQuery};

/// All rows, sorted by `given` and then `against`.
pub(super) struct RowOrder<'a> {
    panels: &'a Panels,
    rows: Vec<u32>,
    /// The weight of each of `rows`.
    weights: Option<Vec<u64>>,
    /// Each occupied combination, and how many of `rows` it has.
    groups: Vec<(Cell, usize)>,
}

impl<'a> RowOrder<'a> {
    pub fn new(panels: &'a Panels, query: &TableQuery, monitor: &Monitor) -> Result<Self> {
        let (n_rows, layout) = (panels.n_rows(), &panels.layout);
        let remedy = "leave out the columns with the most levels";
        let what = "with this many levels, the number of rows";
        tabsight_base::Error::check_limit(what, n_rows, u32::MAX as usize, remedy)?;
        let against = panels.words(query.against);
        let mut rows = sorted_by(0..n_rows as u32, &against, layout.levels_of(query.against));
        let mut given = vec![0; n_rows];
        if let Some(column) = query.given {
            monitor.check()?;
            given = panels.words(query.given);
            rows = sorted_by(rows.into_iter(), &given, layout.n_levels[column]);
        }
        monitor.check()?;
        let weights = panels.is_weighted().then(|| {
            let all = panels.tiles.iter().flat_map(|tile| tile.weights.iter().flatten());
            let all: Vec<u64> = all.copied().collect();
            rows.iter().map(|&row| all[row as usize]).collect::<Vec<_>>()
        });
        let mut groups: Vec<(Cell, usize)> = Vec::new();
        for (place, &row) in rows.iter().enumerate() {
            let (given, against) = (given[row as usize], against[row as usize]);
            let count = weights.as_ref().map_or(1, |weights| weights[place]);
            match groups.last_mut() {
                Some((cell, size)) if (cell.given, cell.against) == (given, against) => {
                    cell.count += count;
                    *size += 1;
                }
                _ => groups.push((Cell { given, against, level: 0, count }, 1)),
            }
        }
        Ok(Self { panels, rows, weights, groups })
    }

    /// The occupied cells of `given` by `against`.
    pub fn margins(&self) -> Vec<Cell> {
        self.groups.iter().map(|&(cell, _)| cell).collect()
    }

    /// The occupied cells of the table of `column`, group by group.
    pub fn cells(&self, column: usize, monitor: &Monitor) -> Result<Vec<Cell>> {
        let codes = self.panels.words(Some(column));
        let mut counts = vec![0; self.panels.layout.n_levels[column]];
        let (mut cells, mut start) = (Vec::new(), 0);
        let mut seen = vec![0; counts.len() + 1];
        for &(group, size) in &self.groups {
            monitor.check()?;
            let mut n_seen = 0;
            for place in start..start + size {
                let level = codes[self.rows[place] as usize];
                seen[n_seen] = level;
                n_seen += usize::from(counts[level as usize] == 0);
                counts[level as usize] += self.weights.as_ref().map_or(1, |all| all[place]);
            }
            cells.extend(seen[..n_seen].iter().map(|&level| Cell {
                level,
                count: std::mem::take(&mut counts[level as usize]),
                ..group
            }));
            start += size;
        }
        Ok(cells)
    }
}

/// A stable counting sort of all the rows.
fn sorted_by(rows: impl Iterator<Item = u32>, codes: &[u32], n_levels: usize) -> Vec<u32> {
    let mut next = vec![0_u32; n_levels];
    codes.iter().for_each(|&code| next[code as usize] += 1);
    next.iter_mut().fold(0, |sum, slot| sum + std::mem::replace(slot, sum));
    let mut sorted = vec![0; codes.len()];
    for row in rows {
        let place = &mut next[codes[row as usize] as usize];
        sorted[*place as usize] = row;
        *place += 1;
    }
    sorted
}
