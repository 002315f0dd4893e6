use proptest::prelude::*;
use tabsight_base::screen::{ColumnSummary, POOLED_LEVEL, Verdict, screen_summaries};
use tabsight_base::{Column, Dense, Input, Level, Monitor, Screened, Table, WildValues};

use crate::seeded;

const N_ROWS: usize = 20_000;

fn numbers(name: &str, value: impl Fn(usize) -> f64) -> Column<'static> {
    Column::numeric(name, (0..N_ROWS).map(value).collect::<Vec<_>>())
}

fn texts(name: &str, spell: impl Fn(usize) -> String) -> Column<'static> {
    let all: Vec<String> = (0..N_ROWS).map(spell).collect();
    Column::text(name, all.iter().map(String::as_str))
}

fn untidy() -> Table<'static> {
    let columns = vec![
        numbers("row_id", |row| row as f64),
        numbers("store_id", |row| (row % 500) as f64),
        numbers("rate", |row| 0.19 * (row + 1) as f64 / (row + 1) as f64),
        numbers("age", |row| if row % 999 == 0 { -999.0 } else { 18.0 + (row % 611) as f64 / 9.0 }),
        numbers("visits", |row| f64::from((row + 1).trailing_zeros())),
        texts("domain", |row| format!("d{}", if row % 3 == 0 { row } else { row % 2 })),
        texts("name", |row| format!("n{row}")),
    ];
    Table::new(columns).unwrap()
}

fn in_pieces(
    table: &Table<'_>,
    size: usize,
    summarise: fn(Dense<'_>) -> ColumnSummary,
) -> Vec<ColumnSummary> {
    let rows: Vec<usize> = (0..table.n_rows()).collect();
    let summarise = |rows: &[usize]| {
        table.take_rows(rows).map_columns(&Monitor::default(), |it| Ok(summarise(it))).unwrap()
    };
    let merge = |mut all: Vec<ColumnSummary>, more: Vec<ColumnSummary>| {
        all.iter_mut().zip(&more).for_each(|(own, more)| own.merge(more));
        all
    };
    rows.chunks(size).map(summarise).reduce(merge).unwrap()
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 6, ..seeded() })]

    #[test]
    fn pieces_get_the_verdicts_of_the_whole(size in 500..N_ROWS) {
        let (table, monitor) = (untidy(), Monitor::default());
        let screen = |size| {
            let (summaries, mut notes) = (in_pieces(&table, size, ColumnSummary::of), Vec::new());
            (screen_summaries(&summaries, &monitor, &mut notes).unwrap(), notes)
        };
        let (verdicts, notes) = screen(size);
        use Verdict::{Constant, Identifier, LongTail, Usable};
        assert!(matches!(
            verdicts[..],
            [Identifier, Usable, Constant, Usable, Usable, LongTail(_), Identifier]
        ));
        assert_eq!((verdicts, notes), screen(N_ROWS));

        let as_target = |size| -> Vec<_> {
            let summaries = in_pieces(&table.select(&[3, 4]), size, ColumnSummary::of_target);
            summaries.iter().map(|it| (it.task(), it.wild_values())).collect()
        };
        assert_eq!(as_target(size)[0].1.as_ref().map(|wild| wild.n_rows), Some(21));
        assert_eq!(as_target(size), as_target(N_ROWS));
    }
}

#[test]
fn a_dataset_masks_wild_values_and_pools_long_tails_once() {
    let (monitor, no_targets) = (Monitor::default(), Table::new(Vec::new()).unwrap());
    let input = Input::new(&untidy(), &no_targets);
    let mut dataset = input.clone().read(&monitor).unwrap();
    for _ in 0..2 {
        dataset.mask_wild_values(&monitor).unwrap();
        dataset.pool_long_tails();
    }
    assert_eq!(dataset.notes.len(), 2);
    let columns = dataset.features.columns();
    assert_eq!(columns[3].to_vec().iter().filter(|age| age.is_nan()).count(), 21);
    let levels = [POOLED_LEVEL, "d0", "d1"].map(Level::from);
    assert_eq!(columns[5].categories().unwrap().levels(), levels);
    let screened = dataset.features.screen(&monitor, &mut Vec::new(), |_| Ok(())).unwrap();
    assert_eq!(screened[5], Screened::Usable(()));

    let mut kept = input.wild_values(WildValues::Keep).read(&monitor).unwrap();
    kept.mask_wild_values(&monitor).unwrap();
    assert_eq!(kept.features.columns()[3].to_vec()[0], -999.0);
}
