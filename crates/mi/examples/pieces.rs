//! Ranks a table that never exists in one piece: `cargo run --release --example pieces`.

use tabsight_base::random::mix;
use tabsight_mi::{Column, CountSource, Monitor, Piece, RankOptions, Result, Size, Survey, Table};

const N_PIECES: u64 = 20;
const PIECE_ROWS: u64 = 50_000;

/// Stands in for reading one file: 30 uniform columns, of which the target needs three.
fn read(piece: u64) -> Result<(Table<'static>, Table<'static>)> {
    let rows = || piece * PIECE_ROWS..(piece + 1) * PIECE_ROWS;
    let cell = |row: u64, column: u64| mix(row * 30 + column) as f64 / u64::MAX as f64;
    let column =
        |j| Column::numeric(format!("x{j}"), Vec::from_iter(rows().map(|row| cell(row, j))));
    let y = rows().map(|row| 2.0 * cell(row, 4) + cell(row, 11) * cell(row, 25));
    let target = Column::numeric("y", Vec::from_iter(y));
    Ok((Table::new((0..30).map(column).collect())?, Table::new(vec![target])?))
}

fn main() -> Result<()> {
    let monitor = &Monitor::default();
    let options = RankOptions { k: Size::Count(5), ..RankOptions::default() };

    let mut survey = Survey::for_ranking(&options)?;
    for index in 0..N_PIECES {
        let (features, targets) = &read(index)?;
        survey.add(Piece::new(features, targets), index * PIECE_ROWS, monitor)?;
    }
    let plan = survey.plan(monitor)?;

    let pack = |index| {
        let (features, targets) = &read(index)?;
        plan.pack(Piece::new(features, targets), monitor)
    };
    let mut packed = pack(0)?;
    for index in 1..N_PIECES {
        packed.append(pack(index)?)?;
    }

    let ranking = plan.rank(CountSource::Local(&packed), &options, monitor)?;
    for feature in &ranking.features {
        println!("{:4} {:.4}", feature.name, feature.score);
    }
    ranking.notes.iter().for_each(|note| println!("Note: {note}"));
    Ok(())
}
