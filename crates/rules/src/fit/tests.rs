//! The search against a naive twin, which tries every rule with dense algebra on every row.

use faer::Mat;
use faer::linalg::solvers::Solve;
use rand::RngExt;
use tabsight_additive::Family;
use tabsight_base::{Column, Input, Monitor, Table, Task, random};

use super::binned::Binned;
use super::clause::Clause;
use super::preference::{self, REUSE_FACTOR};
use super::problem::Problem;
use super::{Options, search};

const N_ROWS: usize = 600;
const N_RULES: usize = 5;

/// Four columns of three or four values, with main effects and an interaction.
fn tables(seed: u64, task: Task) -> (Table<'static>, Table<'static>) {
    let mut rng = random::stream(seed, &[]);
    let mut column = |n_values: i32| -> Vec<f64> {
        (0..N_ROWS).map(|_| rng.random_range(0..n_values).into()).collect()
    };
    let [a, b, c, d] = [4, 4, 3, 3].map(&mut column);
    let outcome = |row: usize| {
        let (c, d) = (f64::from(c[row] > 1.0), f64::from(d[row] > 1.0));
        // No rule makes another needless here, so the twin need not drop any.
        let score = 0.7 * a[row] - 0.6 * b[row] + 2.0 * (c - d) + 3.5 * c * d;
        let value = score + (1.0 / rng.random_range(0.01..0.99f64) - 1.0).ln();
        if task == Task::Regression { value } else { f64::from(value > 0.5) }
    };
    let target = Column::numeric("y", (0..N_ROWS).map(outcome).collect::<Vec<_>>());
    let features = ["a", "b", "c", "d"].into_iter().zip([a, b, c, d]);
    let features = features.map(|(name, values)| Column::numeric(name, values)).collect();
    (Table::new(features).unwrap(), Table::new(vec![target]).unwrap())
}

/// The gradient and the information of a model of the columns of `design` at `effects`.
fn expand(
    design: &Mat<f64>,
    effects: &Mat<f64>,
    problem: &Problem<'_>,
    ridge: f64,
) -> (Vec<f64>, Mat<f64>) {
    let (response, scores) = (&problem.response, design * effects);
    let (mut gradients, mut weighted) = (Vec::new(), design.clone());
    for row in 0..N_ROWS {
        let mut mean = [scores[(row, 0)]];
        response.family().inverse_link(&mut mean);
        gradients.push(response.gradient(row, 0, mean[0]));
        (0..design.ncols()).for_each(|at| weighted[(row, at)] *= response.curvature(row, mean[0]));
    }
    let mut information = design.transpose() * weighted;
    (1..design.ncols()).for_each(|at| information[(at, at)] += ridge);
    (gradients, information)
}

fn naive_rules(problem: &Problem<'_>, columns: &[Binned]) -> Vec<Vec<bool>> {
    let holds = |clauses: &[Clause]| -> Vec<bool> {
        let passes =
            |row: usize, it: &Clause| it.bins.contains(columns[it.column].codes[row].into());
        (0..N_ROWS).map(|row| clauses.iter().all(|it| passes(row, it))).collect()
    };
    let design = |rules: &[Vec<bool>]| {
        Mat::from_fn(N_ROWS, rules.len() + 1, |row, at| f64::from(at == 0 || rules[at - 1][row]))
    };
    let mut sides = Vec::new();
    for (at, column) in columns.iter().enumerate() {
        for clause in column.splits.iter().map(|&(bins, it)| column.clause(at, bins, it)) {
            sides.extend([clause, clause.negated(columns)]);
        }
    }
    let mut all: Vec<Vec<Clause>> = sides.iter().map(|&it| vec![it]).collect();
    for (at, &first) in sides.iter().enumerate() {
        all.extend(sides[..at].iter().map(|&second| vec![first, second]));
    }
    let toll = preference::join_toll(sides.len() / 2);

    let (mut rules, mut used, mut dispersion) = (Vec::new(), Vec::new(), 1.0);
    while rules.len() < N_RULES {
        let (chosen, mut effects) = (design(&rules), Mat::zeros(rules.len() + 1, 1));
        let ridge = problem.ridge(dispersion);
        let mut gradients = Vec::new();
        for _ in 0..12 {
            let information;
            (gradients, information) = expand(&chosen, &effects, problem, ridge);
            let mut pull = chosen.transpose() * Mat::from_fn(N_ROWS, 1, |row, _| gradients[row]);
            (1..=rules.len()).for_each(|at| pull[(at, 0)] -= ridge * effects[(at, 0)]);
            effects += information.partial_piv_lu().solve(pull);
        }
        let squares: f64 = gradients.iter().map(|g| g * g).sum();
        let is_gaussian = problem.response.family() == Family::Gaussian;
        let whole = expand(&chosen, &effects, problem, ridge).1[(0, 0)];
        let spread = (squares / whole).max(if is_gaussian { 0.0 } else { 1.0 });
        dispersion = if is_gaussian { spread } else { 1.0 };
        let effects = Mat::from_fn(rules.len() + 2, 1, |at, _| {
            if at <= rules.len() { effects[(at, 0)] } else { 0.0 }
        });

        let mut best = (f64::NEG_INFINITY, &all[0]);
        for clauses in &all {
            let rows = holds(clauses);
            let count = rows.iter().filter(|&&it| it).count();
            if count.min(N_ROWS - count) < problem.min_rows
                || (clauses.len() == 1 && 2 * count > N_ROWS)
            {
                continue;
            }
            // The last cell of a Newton step is the candidate's effect, had the ridge let all go.
            let wider = design(&[&rules[..], &[rows]].concat());
            let solver =
                expand(&wider, &effects, problem, problem.ridge(dispersion)).1.partial_piv_lu();
            let last = rules.len() + 1;
            let step =
                solver.solve(wider.transpose() * Mat::from_fn(N_ROWS, 1, |row, _| gradients[row]));
            let variance = solver.solve(Mat::from_fn(last + 1, 1, |at, _| f64::from(at == last)));
            let gain = step[(last, 0)].powi(2) / variance[(last, 0)] / spread;
            let preferences = clauses.iter().map(|clause| {
                let mut preference = clause.preference;
                preference.factor *=
                    if used.contains(&clause.key(columns)) { REUSE_FACTOR } else { 1.0 };
                preference
            });
            let score = preference::score(gain, preferences, count as f64 / N_ROWS as f64, toll);
            best = if score > best.0 { (score, clauses) } else { best };
        }
        used.extend(best.1.iter().map(|clause| clause.key(columns)));
        rules.push(holds(best.1));
    }
    rules
}

#[test]
fn a_naive_twin_picks_the_same_rules() {
    let (options, monitor) =
        (Options { n_rules: Some(N_RULES), ..Options::default() }, Monitor::default());
    let mut n_pairs = 0;
    for (seed, task) in (0..8).zip([Task::Regression, Task::Classification].into_iter().cycle()) {
        let (features, target) = tables(seed, task);
        let dataset = Input::new(&features, &target).task(task).read(&monitor).unwrap();
        let mut problem = Problem::new(dataset, &options).unwrap();
        let columns = problem.bin(&monitor).unwrap();
        let terms = search::run(&problem, &columns, &monitor).unwrap().terms;
        let found: Vec<Vec<bool>> =
            terms.iter().map(|it| (0..N_ROWS).map(|row| it.rows.contains(row)).collect()).collect();
        let naive = naive_rules(&problem, &columns);
        let agree: Vec<bool> = found.iter().zip(&naive).map(|(a, b)| a == b).collect();
        assert_eq!(agree, [true; N_RULES], "seed {seed}");
        n_pairs += terms.iter().filter(|term| term.clauses.len() == 2).count();
    }
    assert!(n_pairs >= 3, "the tables must need rules of two conditions");
}
