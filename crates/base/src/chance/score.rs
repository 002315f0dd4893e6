//! Rao's score test: does Σ weight × residual × contrast lie further from 0 than chance would put it?

use super::design::{Design, effective_count, sum_of_squares};
use super::distribution::{Distribution, Shape};
use super::saddlepoint::Tail;
use crate::tails;

/// Above this p-value by the normal tail, nobody needs a finer one.
pub(super) const PLAINLY_CHANCE: f64 = 0.2;
/// A row's variance counts as at least this share of the mean, since a model is seldom as sure as
/// it claims.
const MIN_VARIANCE: f64 = 0.125;
/// From this design effect on, the number of groups limits what can be known.
const MIN_GROUP_EFFECT: f64 = 1.5;
/// A contrast adds nothing if the earlier ones leave less than this share of its variance.
const MIN_NEW_VARIANCE: f64 = 1e-9;

/// A model's residuals, ready to test what the model has missed.
///
/// The variance of a sum comes from the weighted residuals themselves, so weights may depend on the
/// outcome. It is raised where heavy rows crowd into the contrast, and where the rows of a group
/// err together.
///
/// ```
/// use tabsight_base::chance::{Design, ScoreTest};
///
/// let dose: Vec<f64> = (0..100).map(f64::from).collect();
/// let residuals: Vec<f64> = dose.iter().map(|dose| dose / 50.0 + dose.sin()).collect();
/// assert!(ScoreTest::new(&residuals, None, Design::default()).p_value(&[&dose]) < 1e-6);
/// ```
#[derive(Clone, Debug)]
pub struct ScoreTest<'a> {
    pub(super) design: Design<'a>,
    pub(super) rows: Vec<Row>,
    /// The weighted residuals, each over its standard deviation.
    pub(super) shape: Shape,
    /// The correlation of two residuals in one group.
    pub(super) within_groups: f64,
    /// By how much the variance would grow if the heaviest rows had their share of large residuals,
    /// over the weights' own relative variance.
    pub(super) unseen_variance: f64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    /// The weighted residual. These sum to 0.
    pub residual: f64,
    /// The row's say in the mean of a contrast.
    pub mass: f64,
    /// The residual's variance if weights have nothing to do with the contrast,
    pub variance: f64,
    /// and if the row keeps its weight, relative to those of the same outcome.
    pub own_variance: f64,
}

/// Sums of 1, of a centred contrast and of its square, each weighted by the rows' variances.
#[derive(Default)]
pub(super) struct ContrastSums {
    total: f64,
    offset: f64,
    pub variance: f64,
    own_variance: f64,
}

impl ContrastSums {
    pub fn add(&mut self, value: f64, variance: f64, own_variance: f64) {
        self.total += variance;
        self.offset += variance * value;
        self.variance += variance * value * value;
        self.own_variance += own_variance * value * value;
    }

    /// By how much the variance grows where heavy rows crowd into the contrast. If those rows
    /// happen to lack a rare outcome, the residuals understate it further, as far as the contrast
    /// goes with the weights. It is centred by weight, so its plain mean tells how far that is.
    pub fn weight_effect(&self, unseen_variance: f64) -> f64 {
        let lean = self.offset * self.offset / (self.total * self.variance);
        (self.own_variance / self.variance).max(1.0) * (1.0 + unseen_variance * lean)
    }
}

/// By how much groups raise the variance of a sum, and how well that is known.
#[derive(Clone, Copy, Debug)]
pub(super) struct GroupEffect {
    pub factor: f64,
    /// The cluster sandwich's own factor, and its degrees of freedom if they count.
    sandwich: f64,
    freedom: f64,
}

impl GroupEffect {
    pub const NONE: Self = Self { factor: 1.0, sandwich: 1.0, freedom: f64::INFINITY };

    /// Raises a p-value to what a variance estimated from so few groups can support. The
    /// `statistic` has been divided by the factor.
    pub fn limit(self, p_value: f64, statistic: f64, freedom: f64) -> f64 {
        let statistic = statistic * self.factor / self.sandwich;
        match self.freedom.is_finite() {
            true => p_value.max(tails::f_tail(statistic / freedom, freedom, self.freedom)),
            false => p_value,
        }
    }

    /// The less favourable of two effects.
    pub fn max(self, other: Self) -> Self {
        Self {
            factor: self.factor.max(other.factor),
            sandwich: self.sandwich.max(other.sandwich),
            freedom: self.freedom.min(other.freedom),
        }
    }
}

impl<'a> ScoreTest<'a> {
    /// From each row's outcome less its fitted value, and the variance that the model gives the
    /// outcome, up to a factor: p(1 − p) for a class, the mean for a count, none for a quantity.
    /// Neither is weighted. The outcomes themselves will do if there is no model yet.
    pub fn new(residuals: &[f64], variances: Option<&[f64]>, design: Design<'a>) -> Self {
        let n_rows = residuals.len();
        let variances = variances.filter(|all| all.iter().any(|&variance| variance > 0.0));
        let curvature = |row: usize| variances.map_or(1.0, |all| all[row]);
        let shift =
            design.mean(residuals.iter().copied()) / design.mean((0..n_rows).map(curvature));
        let centred = |row: usize| residuals[row] - shift * curvature(row);

        // The residual's sign stands for the outcome, on which the weights may depend.
        let side = |row: usize| usize::from(centred(row) > 0.0);
        let typical = design.weights.map_or([1.0; 2], |weights| {
            let (mut counts, mut logarithms) = ([0.0; 2], [0.0; 2]);
            for (row, weight) in weights.iter().enumerate() {
                counts[side(row)] += 1.0;
                logarithms[side(row)] += weight.ln();
            }
            [0, 1].map(|side| f64::exp(logarithms[side] / counts[side]))
        });

        let total: f64 = (0..n_rows).map(curvature).sum();
        let floor = MIN_VARIANCE * total / n_rows as f64;
        let (mut rows, mut standardized) = (Vec::with_capacity(n_rows), Distribution::default());
        let (mut squares, mut typical_squares, mut own_total) = (0.0, 0.0, 0.0);
        for row in 0..n_rows {
            let residual = design.weight(row) * centred(row);
            let relative = design.weight(row) / typical[side(row)];
            let variance = curvature(row).max(floor);
            squares += residual * residual;
            typical_squares += (residual / relative).powi(2);
            own_total += relative * relative * curvature(row);
            standardized.add(residual / variance.sqrt(), 1.0);
            let own_variance = relative * relative * variance;
            rows.push(Row { residual, mass: relative * variance, variance, own_variance });
        }
        let shortfall = (typical_squares * own_total / total / squares - 1.0).max(0.0);
        let unevenness = relative_variance(&rows);
        let unseen_variance = if unevenness > 1e-9 { shortfall / unevenness } else { 0.0 };
        squares *= n_rows as f64 / (n_rows as f64 - 1.0);
        for row in &mut rows {
            row.variance *= squares / total;
            row.own_variance *= squares / own_total;
        }
        let within_groups = correlation_within(&rows, design);
        Self { design, rows, shape: Shape::of(&standardized), within_groups, unseen_variance }
    }

    /// The p-value of one or a few `contrasts` together, each with a finite value per row.
    ///
    /// They are centred here. Project them off the model's terms first, or the test loses power.
    pub fn p_value(&self, contrasts: &[&[f64]]) -> f64 {
        let (fitted, freedom) = self.fit(contrasts);
        self.p_value_of_fit(&fitted, freedom)
    }

    /// The p-value of `sum` as Σ weight × residual × `contrast`, where the contrast was the best in
    /// `freedom` dimensions. If these rows are one in m of those summed, divide the sum by √m.
    pub fn p_value_of_sum(&self, sum: f64, contrast: &[f64], freedom: f64) -> f64 {
        let mut fitted = self.centred(contrast);
        let variance: f64 =
            self.rows.iter().zip(&fitted).map(|(row, c)| row.variance * c * c).sum();
        fitted.iter_mut().for_each(|value| *value *= sum / variance);
        if variance > 0.0 && sum != 0.0 { self.p_value_of_fit(&fitted, freedom) } else { 1.0 }
    }

    fn p_value_of_fit(&self, fitted: &[f64], freedom: f64) -> f64 {
        if freedom == 0.0 || self.shape.atoms.is_empty() {
            return 1.0;
        }
        let mut sums = ContrastSums::default();
        for (row, &value) in self.rows.iter().zip(fitted) {
            sums.add(value, row.variance, row.own_variance);
        }
        let (statistic, groups) = (sums.variance, self.group_effect(fitted));
        let design_effect = sums.weight_effect(self.unseen_variance) * groups.factor;
        let scaled = self.rows.iter().zip(fitted).map(|(row, value)| value * row.variance.sqrt());
        let contrast = || Shape::of(&Distribution::of(scaled));
        let p_value = from_shapes(statistic, freedom, design_effect, &self.shape, contrast);
        groups.limit(p_value, statistic / design_effect, freedom)
    }

    /// The combination C V⁻¹ S of the contrasts that fits the residuals best, and their rank.
    fn fit(&self, contrasts: &[&[f64]]) -> (Vec<f64>, f64) {
        let product = |a: &[f64], b: &[f64]| -> f64 {
            self.rows.iter().zip(a.iter().zip(b)).map(|(row, (a, b))| row.variance * a * b).sum()
        };
        let add = |sum: &mut [f64], factor: f64, term: &[f64]| {
            sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
        };
        let mut fitted = vec![0.0; self.rows.len()];
        let mut basis: Vec<(Vec<f64>, f64)> = Vec::new();
        for contrast in contrasts {
            let mut column = self.centred(contrast);
            let before = product(&column, &column);
            for (earlier, variance) in &basis {
                let overlap = product(&column, earlier) / variance;
                add(&mut column, -overlap, earlier);
            }
            let variance = if basis.is_empty() { before } else { product(&column, &column) };
            if variance > MIN_NEW_VARIANCE * before {
                add(&mut fitted, self.sum_along(&column) / variance, &column);
                basis.push((column, variance));
            }
        }
        (fitted, basis.len() as f64)
    }

    pub(super) fn centred(&self, contrast: &[f64]) -> Vec<f64> {
        // Measured from its first value, a constant contrast becomes exactly 0.
        let origin = contrast.first().copied().unwrap_or(0.0);
        let (mut sum, mut mass) = (0.0, 0.0);
        for (row, value) in self.rows.iter().zip(contrast) {
            sum += row.mass * (value - origin);
            mass += row.mass;
        }
        contrast.iter().map(|value| value - origin - sum / mass).collect()
    }

    fn sum_along(&self, contrast: &[f64]) -> f64 {
        self.rows.iter().zip(contrast).map(|(row, value)| row.residual * value).sum()
    }

    /// Moulton's (1986) factor, which takes all pairs in a group to be equally alike and so works
    /// with few groups; or the cluster sandwich (Liang and Zeger, 1986) where that is larger.
    pub(super) fn group_effect(&self, contrast: &[f64]) -> GroupEffect {
        if self.design.groups.is_none() {
            return GroupEffect::NONE;
        }
        let terms = || self.rows.iter().zip(contrast);
        let variances = self.design.group_sums(terms().map(|(row, c)| row.own_variance * c * c));
        let variance: f64 = variances.iter().sum();
        if variance <= 0.0 {
            return GroupEffect::NONE;
        }
        let shared = self.design.group_sums(terms().map(|(row, c)| row.own_variance.sqrt() * c));
        let moulton = moulton_factor(self.within_groups, sum_of_squares(&shared) / variance);

        // What the contrast explains is taken out, or no effect could exceed √groups deviations.
        let slope =
            self.sum_along(contrast) / terms().map(|(row, c)| row.mass * c * c).sum::<f64>();
        let errors = || terms().map(|(row, c)| (row.residual - slope * row.mass * c) * c);
        let apart = errors().map(|error| error * error).sum::<f64>().max(variance);
        let sandwich = sum_of_squares(&self.design.group_sums(errors())) / apart;
        let freedom = (effective_count(variances) - 1.0).max(1.0);
        // Groups that plainly do not matter, such as a few sites, should cost no power.
        let is_plain = tails::chi_square_tail(freedom * sandwich, freedom) > 0.05;
        let freedom = if is_plain && moulton < MIN_GROUP_EFFECT { f64::INFINITY } else { freedom };
        GroupEffect { factor: moulton.max(sandwich), sandwich, freedom }
    }
}

/// The design effect of a contrast whose sums by group have `clustering` times its own squares.
pub(super) fn moulton_factor(within_groups: f64, clustering: f64) -> f64 {
    (1.0 + within_groups * (clustering - 1.0)).max(1.0)
}

/// The squared coefficient of variation of the rows' relative weights.
fn relative_variance(rows: &[Row]) -> f64 {
    let sum = |of: fn(&Row) -> f64| rows.iter().map(of).sum::<f64>();
    sum(|row| row.own_variance) * sum(|row| row.variance) / sum(|row| row.mass).powi(2) - 1.0
}

fn correlation_within(rows: &[Row], design: Design<'_>) -> f64 {
    if design.groups.is_none() {
        return 0.0;
    }
    let over_pairs = |term: fn(&Row) -> f64| {
        let alone: f64 = rows.iter().map(|row| term(row).powi(2)).sum();
        (sum_of_squares(&design.group_sums(rows.iter().map(term))) - alone) / alone
    };
    let (found, most) = (over_pairs(|row| row.residual), over_pairs(|row| row.own_variance.sqrt()));
    if most > 1e-9 { (found / most).clamp(0.0, 1.0) } else { 0.0 }
}

/// The p-value of a score `statistic` SᵀV⁻¹S that was built from sums, as over a table in pieces.
///
/// S is Σ w r c for `freedom` centred contrasts c, and V is Σ h c cᵀ · Σ (w r)² / Σ h, where h is
/// the unweighted variance of each outcome. `residuals` holds the w r, and `contrast` the fitted
/// curve cᵀV⁻¹S. `design_effect` is 1 for independent rows whose weights ignore the contrasts.
pub fn score_p_value(
    statistic: f64,
    freedom: f64,
    residuals: &Distribution,
    contrast: &Distribution,
    design_effect: f64,
) -> f64 {
    from_shapes(statistic, freedom, design_effect, &Shape::of(residuals), || Shape::of(contrast))
}

fn from_shapes(
    statistic: f64,
    freedom: f64,
    design_effect: f64,
    residuals: &Shape,
    contrast: impl FnOnce() -> Shape,
) -> f64 {
    let normal = tails::chi_square_tail(statistic / design_effect, freedom);
    if normal > PLAINLY_CHANCE {
        return normal;
    }
    Tail::of(statistic.sqrt(), residuals, &contrast()).p_value(freedom, design_effect)
}
