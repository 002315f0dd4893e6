use ndarray::Array2;
use rand::RngExt;
use tabsight_base::chance::{self, Design, Distribution, ScoreTest};
use tabsight_base::{MISSING, random, tails};

fn is_close(found: f64, expected: f64) -> bool {
    (found / expected - 1.0).abs() < 1e-6
}

#[test]
fn tails_keep_their_precision_far_out() {
    // χ² on 2 and F on (2, d) degrees of freedom have closed forms, and t on 1 is Cauchy's.
    for x in [0.3, 5.0, 900.0f64] {
        assert!(is_close(tails::chi_square_tail(x, 2.0), (-x / 2.0).exp()));
        assert!(is_close(tails::chi_square_tail(x, 4.0), (1.0 + x / 2.0) * (-x / 2.0).exp()));
        assert!(is_close(tails::f_tail(x, 2.0, 41.0), (1.0 + 2.0 * x / 41.0).powf(-20.5)));
        let cauchy = (1.0 / x).atan() / std::f64::consts::FRAC_PI_2;
        assert!(is_close(tails::student_tail(x, 1.0), cauchy));
    }
    assert!(is_close(tails::student_critical(0.05, 10.0), 2.228_138_85));
    assert!(is_close(tails::student_critical(0.05, f64::INFINITY), 1.959_963_98));
}

#[test]
fn holm_steps_down() {
    assert_eq!(chance::holm(&[0.25, 0.0625, 0.5, 0.0625]), [0.5, 0.25, 0.5, 0.25]);
}

#[test]
fn nothing_to_test_gives_one() {
    let (flat, rising) = ([0.1; 30], std::array::from_fn::<_, 30, _>(|row| row as f64));
    let plain = Design::default();
    assert_eq!(ScoreTest::new(&rising, None, plain).p_value(&[&flat]), 1.0);
    assert_eq!(ScoreTest::new(&flat, None, plain).p_value(&[&rising]), 1.0);
    assert_eq!(ScoreTest::new(&[], None, plain).p_value(&[&[]]), 1.0);
    assert_eq!(chance::with_values(&[0; 30], 1, &rising, plain).p_value, 1.0);
    assert_eq!(chance::with_classes(&[0, 1, 1], 2, &[0; 3], 2, plain).p_value, 1.0);
    assert_eq!(chance::with_classes(&[], 0, &[], 0, plain).p_value, 1.0);
}

#[test]
fn a_repeated_contrast_adds_nothing() {
    let x: Vec<f64> = (0..80).map(f64::from).collect();
    let doubled: Vec<f64> = x.iter().map(|x| 2.0 * x + 1.0).collect();
    let y: Vec<f64> = x.iter().map(|x| x / 100.0 + x.sin()).collect();
    let test = ScoreTest::new(&y, None, Design::default());
    assert!(is_close(test.p_value(&[&x, &doubled]), test.p_value(&[&x])));
}

#[test]
fn a_level_that_stands_out_is_named() {
    let codes: Vec<u32> = (0..2000).map(|row| if row < 12 { MISSING } else { row % 150 }).collect();
    let classes: Vec<u32> = (0..2000).map(|row| u32::from(row < 9 || row % 41 == 0)).collect();
    let values: Vec<f64> = classes.iter().map(|&class| f64::from(class)).collect();
    for found in [
        chance::with_classes(&codes, 150, &classes, 2, Design::default()),
        chance::with_values(&codes, 150, &values, Design::default()),
    ] {
        assert!(found.p_value < 1e-6 && found.levels[150] < 1e-9);
        assert!(found.levels[..150].iter().all(|&p_value| p_value > 0.01));
    }
}

#[test]
fn sums_over_pieces_agree_with_the_rows() {
    let mut rng = random::stream(0, &[]);
    let codes: Vec<u32> = (0..3000).map(|_| rng.random_range(0..5)).collect();
    let mut draw = |code: u32| u32::from(rng.random_bool(0.05 + 0.03 * f64::from(code)));
    let classes: Vec<u32> = codes.iter().map(|&code| draw(code)).collect();
    let mut weigh = |class: u32| rng.random_range(1.0..4.0) * f64::from(1 + 6 * class);
    let weights: Vec<f64> = classes.iter().map(|&class| weigh(class)).collect();
    let design = Design::new(Some(&weights), None);
    let agree = |a: f64, b: f64| a < 1e-6 && (a.ln() / b.ln() - 1.0).abs() < 0.15;

    let (mut counts, mut by_class) = (Array2::zeros((5, 2)), vec![Distribution::default(); 2]);
    for row in 0..3000 {
        counts[[codes[row] as usize, classes[row] as usize]] += weights[row];
        by_class[classes[row] as usize].merge(&Distribution::of([weights[row]]));
    }
    let from_rows = chance::with_classes(&codes, 5, &classes, 2, design).p_value;
    assert!(agree(chance::of_table(counts.view(), Some(&by_class)).p_value, from_rows));

    let share = counts.column(1).sum() / counts.sum();
    let residuals: Vec<f64> = classes.iter().map(|&class| f64::from(class) - share).collect();
    let weighted = Distribution::of(residuals.iter().zip(&weights).map(|(r, w)| r * w));
    let trend: Vec<f64> = codes.iter().map(|&code| f64::from(code) - 2.0).collect();
    let sum: f64 = (0..3000).map(|row| weights[row] * residuals[row] * trend[row]).sum();
    let contrast = Distribution::of(trend.iter().copied());
    let statistic = sum * sum * 3000.0 / (weighted.sum_of_squares() * contrast.sum_of_squares());
    let from_sums = chance::score_p_value(statistic, 1.0, &weighted, &contrast, 1.0);
    assert!(agree(from_sums, ScoreTest::new(&residuals, None, design).p_value(&[&trend])));
}

#[test]
fn a_models_own_variances_keep_the_test_valid() {
    // The contrast lives where the model's risk is low, so its sum is far more skewed than most.
    let risk = |row: usize| if row < 400 { 0.01 } else { 0.4 };
    let variances: Vec<f64> = (0..800).map(|row| risk(row) * (1.0 - risk(row))).collect();
    let inside = |row: usize| f64::from(row < 20) - 0.05 * f64::from(row < 400);
    let contrast: Vec<f64> = (0..800).map(inside).collect();
    let mut rng = random::stream(1, &[]);
    let mut n_found = 0;
    for _ in 0..2000 {
        let mut residual = |row| f64::from(rng.random_bool(risk(row))) - risk(row);
        let residuals: Vec<f64> = (0..800).map(&mut residual).collect();
        let test = ScoreTest::new(&residuals, Some(&variances), Design::default());
        n_found += usize::from(test.p_value(&[&contrast]) < 0.005);
    }
    assert!(n_found <= 15, "{n_found}");
}
