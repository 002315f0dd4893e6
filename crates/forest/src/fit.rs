//! Fitting a model: the stages in order.

use tabsight_base::{Input, Monitor, Note, NoteKind, Result, Table, text};
use tabsight_rules::{Parts, Predicted, Sirus};

use crate::bins::{Binner, Bins};
use crate::problem::{self, Combiner, Problem};
use crate::selection::{SelectedRules, select};
use crate::trees::Forest;
use crate::weights::Weighted;
use crate::{Aggregation, Feature, Model, Options, Rule, Size};

const AUTO_RULES: usize = 10;
const AUTO_RULES_PER_CLASS: usize = 3;

/// [`fit_input`] on the one column of `target`.
///
/// # Errors
///
/// As for [`fit_input`].
pub fn fit(
    features: &Table<'_>,
    target: &Table<'_>,
    weights: Option<&[f64]>,
    options: &Options,
    monitor: &Monitor,
) -> Result<Model> {
    fit_input(Input::new(features, target).weights(weights), options, monitor)
}

/// Fits SIRUS (Bénard, Biau, Da Veiga and Scornet, 2021) to classes or a quantity.
///
/// Rows with a missing or wild target or a weight of 0 are left out, with a note. The result
/// depends on `options.seed`, and not on the number of threads or the vector instructions in use.
///
/// ```
/// use tabsight_forest::{Column, Input, Monitor, Options, Table, Test, fit_input};
///
/// let dose: Vec<f64> = (0..200).map(|row| f64::from(row) / 4.0).collect();
/// let relief = dose.iter().map(|&dose| if dose < 20.0 { "no" } else { "yes" });
/// let target = Table::new(vec![Column::text("relief", relief)])?;
/// let features = Table::new(vec![Column::numeric("dose", dose)])?;
///
/// let model = fit_input(Input::new(&features, &target), &Options::default(), &Monitor::default())?;
/// assert_eq!(model.rules()[0].conditions[0].test, Test::Below(19.9));
/// # Ok::<(), tabsight_forest::Error>(())
/// ```
///
/// # Errors
///
/// If an option is not valid, [`Input::read`] refuses the input, a column holds infinity, or one of
/// the [`limits`](crate::limits) is exceeded. `Error::Unsuitable` for a rate or survival target.
pub fn fit_input(input: Input<'_>, options: &Options, monitor: &Monitor) -> Result<Model> {
    Problem::new(problem::read(input, options, monitor)?, options, monitor)?
        .fit(options.size, monitor)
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
        let SelectedRules { rules: selected, restating } = select(
            &paths,
            columns,
            &Binner::new(outcome, self.groups(), options),
            p0,
            most,
            monitor,
        )?;
        let rows: Vec<usize> = (0..outcome.n_rows()).collect();
        let (_, weighted) =
            self.weigh(&selected, &rows, &[selected.len()], options.seed, monitor)?;
        let Weighted { mean, outputs, mut combinations } = weighted;
        let combination = combinations.swap_remove(0);

        let mut notes = dataset.notes.clone();
        if !restating.is_empty() {
            let text = format!(
                "Passed over rules on {}, since the rules before them select the same rows.",
                text::list(&restating)
            );
            notes.push(Note::new(NoteKind::Method, text).about(&restating));
        }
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
        let rules = rules.map(|((path, outputs), weight)| {
            let (then, otherwise) = (in_units(outputs.then), in_units(outputs.otherwise));
            Rule::of_path(path.conditions, path.frequency, then, otherwise, outputs.support, weight)
        });
        let predicted = match outcome.is_regression() {
            true => Predicted::Values,
            false => Predicted::Classes { classes: self.classes.clone(), positive: 1 },
        };
        let aggregation = match self.combiner {
            Combiner::Average => Aggregation::Average,
            Combiner::Ridge | Combiner::Logistic => Aggregation::Weighted,
        };
        let intercept =
            intercept.map(|value| scale * value + center * (1.0 - total_weight)).collect();
        let (penalty, n_trees) = (combination.penalty, paths.n_trees);
        Model::new(Parts {
            target: dataset.targets.name(0).to_owned(),
            predicted,
            training: &dataset.features,
            weights: outcome.weights.as_deref(),
            features: self.features(),
            rules: rules.collect(),
            intercept: Vec::new(),
            mean: in_units(mean),
            sirus: Some(Sirus { aggregation, intercept, penalty, n_trees }),
            notes,
        })
    }

    fn features(&self) -> Vec<Feature> {
        let columns = self.dataset.features.columns().iter();
        let mut features: Vec<Feature> = columns.map(Feature::new).collect();
        for column in &self.columns {
            if let Bins::Numeric(cuts) = &column.bins {
                let feature = &mut features[column.index];
                feature.cuts = cuts.iter().map(|cut| cut.threshold).collect();
                feature.ranks = cuts.iter().map(|cut| cut.origin.quantile()).collect();
            }
        }
        features
    }
}
