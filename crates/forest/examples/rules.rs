//! Fits, tunes, prints and predicts, on made-up loans.

use rand::RngExt;
use tabsight_forest::{Column, Dialect, Folds, Model, Monitor, Options, Result, Table};

fn main() -> Result<()> {
    let mut rng = tabsight_base::random::stream(0, &[]);
    let (mut income, mut age, mut home, mut outcome) = (vec![], vec![], vec![], vec![]);
    for _ in 0..2000 {
        let (earns, years) = (rng.random_range(15e3..90e3), rng.random_range(18..80));
        let lives = ["own", "rent", "other"][rng.random_range(0..3)];
        let risk = 0.05 + if earns < 30e3 { 0.3 } else { 0.0 };
        let risk = risk + if years < 30 && lives == "rent" { 0.4 } else { 0.0 };
        income.push(if rng.random_bool(0.05) { f64::NAN } else { earns });
        age.push(years);
        home.push(lives);
        outcome.push(if rng.random_bool(risk) { "unpaid" } else { "paid" });
    }
    let columns = vec![
        Column::numeric("income", income),
        Column::numeric("age", age as Vec<i32>),
        Column::text("home", home),
    ];
    let (loans, target) = (Table::new(columns)?, Table::new(vec![Column::text("loan", outcome)])?);
    let (options, monitor) = (Options { mtry: Some(2), ..Options::default() }, Monitor::default());

    let model = tabsight_forest::fit(&loans, &target, None, &options, &monitor)?;
    println!("{model}\n");

    let folds = Folds::default();
    let tuned = tabsight_forest::cross_validate(&loans, &target, None, &options, &folds, &monitor)?;
    println!("Cross-validation chooses p0 = {:.3}:\n{}\n", tuned.p0_pred, tuned.best);

    let saved = Model::from_json(&tuned.best.to_json())?;
    let applicants = Table::new(vec![
        Column::numeric("income", vec![22e3, f64::NAN]),
        Column::numeric("age", vec![24, 51]),
        Column::text("home", ["rent", "own"]),
    ])?;
    println!("Risks: {:.3}\n", saved.predict(&applicants, &monitor)?.column(1));
    println!("{}", saved.to_sql(Dialect::Postgresql, None)?[0]);
    Ok(())
}
