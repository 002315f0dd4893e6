//! Fitting a model: the stages in order.

use tabsight_base::{Monitor, Note, NoteKind, Result, Table, text};

use crate::bins::Scale;
use crate::problem::Problem;
use crate::selection::{Selected, select};
use crate::trees::Forest;
use crate::weights::{Weighted, weigh};
use crate::{Aggregation, Condition, Feature, Model, Options, Rule, Size};
use tabsight_rules::Parts;
use tabsight_rules::membership::Membership;

const AUTO_RULES: usize = 10;
const AUTO_RULES_PER_CLASS: usize = 3;

/// Fits SIRUS (Bénard, Biau, Da Veiga and Scornet, 2021) to the one column of `target`.
///
/// Rows with a missing target or a weight of 0 are left out, with a note. The result depends on
/// `options.seed`, and not on the number of threads or the vector instructions in use.
pub fn fit(
    features: &Table<'_>,
    target: &Table<'_>,
    weights: Option<&[f64]>,
    options: &Options,
    monitor: &Monitor,
) -> Result<Model> {
    Problem::new(features, target, weights, options, monitor)?.fit(options.size, monitor)
}

impl Problem<'_, '_> {
    pub fn fit(&self, size: Size, monitor: &Monitor) -> Result<Model> {
        let Self { dataset, outcome, columns, options, .. } = self;
        monitor.begin("growing trees", options.n_trees.unwrap_or(0));
        let paths =
            Forest::new(columns, outcome, options, options.seed, monitor)?.grow(monitor, 1)?;
        monitor.begin("weighting rules", 0);
        let (p0, most) = match size {
            Size::Auto => (0.0, AUTO_RULES.max(AUTO_RULES_PER_CLASS * self.classes.len())),
            Size::Rules(n_rules) => (0.0, n_rules),
            Size::Frequency(p0) => (p0, options.max_rules),
        };
        let selected = select(&paths, columns, p0, most, monitor)?;
        let rows: Vec<usize> = (0..outcome.n_rows()).collect();
        let (_, weighted) =
            self.weigh(&selected, &rows, &[selected.len()], options.seed, monitor)?;
        let Weighted { mean, outputs, mut combinations } = weighted;
        let combination = combinations.swap_remove(0);

        let mut notes = dataset.notes.clone();
        if selected.is_empty() {
            notes.push(Note::new(
                NoteKind::Chance,
                "No rule was found, so the model predicts the mean.",
            ));
        } else if !paths.is_settled {
            notes.push(Note::new(
                NoteKind::Incomplete,
                format!(
                    "The rules were still changing at the limit of {}; `n_trees` can ask for more.",
                    text::count(paths.n_trees, "tree")
                ),
            ));
        }
        let (center, scale) = outcome.units();
        let in_units =
            |values: Vec<f64>| values.iter().map(|value| center + scale * value).collect();
        let total_weight: f64 = combination.weights.iter().sum();
        let intercept = combination.intercept.iter();
        let rules = selected.into_iter().zip(outputs).zip(combination.weights);
        let rules = rules.map(|((path, outputs), weight)| Rule {
            conditions: path.conditions,
            frequency: path.frequency,
            then: in_units(outputs.then),
            otherwise: in_units(outputs.otherwise),
            support: outputs.support,
            weight,
        });
        Model::new(Parts {
            target: dataset.targets.name(0).to_owned(),
            classes: self.classes.clone(),
            aggregation: if outcome.is_regression() {
                Aggregation::Weighted
            } else {
                options.aggregation
            },
            features: self.features(),
            intercept: intercept
                .map(|value| scale * value + center * (1.0 - total_weight))
                .collect(),
            rules: rules.collect(),
            mean: in_units(mean),
            penalty: combination.penalty,
            n_trees: paths.n_trees,
            notes,
        })
    }

    /// Applies the `selected` rules to all rows, and fits their weights on `rows`.
    pub fn weigh(
        &self,
        selected: &[Selected],
        rows: &[usize],
        sizes: &[usize],
        seed: u64,
        monitor: &Monitor,
    ) -> Result<(Membership, Weighted)> {
        let rules: Vec<&[Condition]> = selected.iter().map(|path| &path.conditions[..]).collect();
        let membership = Membership::new(&rules, &self.dataset.features, monitor)?;
        let aggregation = self.options.aggregation;
        let weighted = weigh(&membership, rows, &self.outcome, aggregation, sizes, seed, monitor)?;
        Ok((membership, weighted))
    }

    fn features(&self) -> Vec<Feature> {
        let columns = self.dataset.features.columns().iter();
        let mut features: Vec<Feature> = columns
            .map(|column| Feature {
                name: column.name().to_owned(),
                kind: column.kind(),
                cuts: Vec::new(),
            })
            .collect();
        for column in &self.columns {
            if let Scale::Numeric(cuts) = &column.scale {
                features[column.index].cuts = cuts.iter().map(|cut| cut.threshold).collect();
            }
        }
        features
    }
}
