//! The model that some terms make.

use tabsight_base::{Monitor, Note, NoteKind, Result, Target, text};

use super::binned::{Axis, Binned};
use super::clause::Clause;
use super::effects::settle;
use super::problem::Problem;
use super::terms::Terms;
use crate::{BaselineHazard, Clock, Condition, Feature, Model, Parts, Predicted, Rule};

/// Each term's conditions. Without `rounding`, their thresholds ignore the columns' units.
pub(super) fn conditions(
    terms: &Terms,
    problem: &Problem<'_>,
    columns: &[Binned],
    rounding: bool,
) -> Vec<Vec<Condition>> {
    let of_clause = |clause: &Clause| {
        let column = &columns[clause.column];
        clause.condition(column, &problem.dataset.features.columns()[column.index], rounding)
    };
    terms.terms.iter().map(|term| term.clauses.iter().map(of_clause).collect()).collect()
}

/// Settles the effects of the `terms`, whose rules have these `conditions`.
pub(super) fn model(
    terms: &mut Terms,
    conditions: Vec<Vec<Condition>>,
    problem: &Problem<'_>,
    columns: &[Binned],
    monitor: &Monitor,
) -> Result<Model> {
    let (dataset, width) = (&problem.dataset, problem.response.width());
    let (center, scale) = problem.response.units();
    let effects = settle(terms, problem, monitor)?;
    let (intercepts, effects) = effects.split_at(width);
    let doubtful = terms.terms.iter().zip(&conditions).filter(|(term, _)| term.is_doubtful);
    let doubtful: Vec<Vec<Condition>> = doubtful.map(|(_, it)| it.clone()).collect();

    let outcomes = Outcomes::new(terms, problem);
    let mut rules = Vec::new();
    for (at, (conditions, effects)) in conditions.into_iter().zip(effects.chunks(width)).enumerate()
    {
        let effects = effects.iter().map(|effect| scale * effect + 0.0).collect();
        let [then, otherwise] = [true, false]
            .map(|side| outcomes.means(|active| active.contains(&(at as u16)) == side));
        let inside = terms.terms[at].rows.count();
        rules.push(Rule::new(
            conditions,
            effects,
            then,
            otherwise,
            (inside, problem.response.n_rows() - inside),
        ));
    }
    let mut features: Vec<Feature> = dataset.features.columns().iter().map(Feature::new).collect();
    for column in columns {
        if let Axis::Numeric { cuts, .. } = &column.axis {
            features[column.index].cuts = cuts.iter().map(|cut| cut.threshold).collect();
        }
    }
    // Hazards are relative to the mean score, so that those of two fits can be compared.
    let mean_score = rules.iter().map(|it: &Rule| it.effect[0] * it.support.0 as f64).sum::<f64>()
        / problem.response.n_rows() as f64;
    let shift = if problem.response.has_baseline() { mean_score } else { 0.0 };
    let (target, predicted) = predicted(terms, problem, shift);
    let mut model = Model::new(Parts {
        target: dataset.targets.name(target).to_owned(),
        predicted,
        training: &dataset.features,
        weights: dataset.weights.as_deref(),
        features,
        rules,
        intercept: intercepts.iter().map(|score| center + scale * score - shift).collect(),
        mean: outcomes.means(|_| true),
        sirus: None,
        notes: dataset.notes.clone(),
    })?;

    let texts: Vec<String> = doubtful.iter().map(|it| model.describe(it)).collect();
    let sentence = match (model.rules(), &texts[..]) {
        ([], _) if problem.options.n_rules.is_none() => {
            "No rule does better than chance, so every row gets the same prediction.".to_owned()
        }
        (_, []) => return Ok(model),
        _ => format!(
            "{} could be chance, given how many were tried: {}.",
            text::count(texts.len(), "rule"),
            text::list(&texts)
        ),
    };
    model.notes.push(Note::new(NoteKind::Chance, sentence));
    Ok(model)
}

/// The position of the target column that names the model, and what it predicts once `shift` is
/// taken off its scores.
fn predicted(terms: &Terms, problem: &Problem<'_>, shift: f64) -> (usize, Predicted) {
    let targets = problem.dataset.targets.columns();
    match (&problem.target, &terms.baseline) {
        (Target::Values(_), _) => (0, Predicted::Values),
        (Target::Classes(classes), _) => (
            0,
            Predicted::Classes { classes: classes.levels().to_vec(), positive: problem.positive },
        ),
        (_, None) => (0, Predicted::Rate { exposure: targets.get(1).map(Clock::of) }),
        (_, Some(found)) => {
            let baseline = BaselineHazard::new(
                found.times.clone(),
                found.hazards.iter().map(|it| it * shift.exp()).collect(),
            );
            (1, Predicted::Survival { time: Clock::of(&targets[0]), baseline })
        }
    }
}

/// The training rows' outcomes, by pattern.
struct Outcomes<'t> {
    terms: &'t Terms,
    /// Each pattern's weight, exposure or time at risk.
    masses: Vec<f64>,
    highest: f64,
}

impl<'t> Outcomes<'t> {
    fn new(terms: &'t Terms, problem: &Problem<'_>) -> Self {
        let mut masses = terms.masses.clone();
        if let Target::Survival { time, .. } = &problem.target {
            // The model's own masses are cumulative hazards.
            let weights = problem.weights();
            masses.fill(0.0);
            for (row, (&pattern, time)) in terms.patterns.iter().zip(time).enumerate() {
                masses[pattern as usize] += time * weights.as_ref().map_or(1.0, |it| it(row));
            }
        }
        Self {
            terms,
            masses,
            highest: if problem.classes().is_empty() { f64::INFINITY } else { 1.0 },
        }
    }

    /// Each output's mean over the patterns whose terms `are_wanted`.
    fn means(&self, are_wanted: impl Fn(&[u16]) -> bool) -> Vec<f64> {
        let Terms { response, active, sums, .. } = self.terms;
        let (mut totals, mut mass) = (vec![0.0; response.width()], 0.0);
        for pattern in (0..active.len()).filter(|&pattern| are_wanted(&active[pattern])) {
            mass += self.masses[pattern];
            totals
                .iter_mut()
                .zip(&sums[pattern * response.width()..])
                .for_each(|(total, sum)| *total += sum);
        }
        let (center, scale) = response.units();
        totals
            .iter()
            .map(|total| (center + scale * total / mass.max(f64::MIN_POSITIVE)).min(self.highest))
            .collect()
    }
}
