//! A fit's input, checked once; and the model that its terms make.

use tabsight_additive::{Family, Response};
use tabsight_base::cuts::whole_weights;
use tabsight_base::{
    Categories, Dataset, Error, Level, Monitor, Note, NoteKind, Result, Screened, Target, text,
};

use super::Options;
use super::binned::{Axis, Binned};
use super::checks::read_target;
use super::terms::Terms;
use crate::rows::RowSet;
use crate::{BaselineHazard, Clock, Condition, Feature, Model, Parts, Predicted, Rule};

const AUTO_RULES: usize = 10;
const AUTO_RULES_PER_CLASS: usize = 3;
/// Each side of a rule has a twentieth of the rows, but within these bounds.
const MIN_ROWS: (usize, usize) = (5, 20);
/// The rise in the log-likelihood per row below which the last fit is done.
const TOLERANCE: f64 = 1e-13;
/// How far the logarithm of a rate ratio may move when the ridge is taken away.
const MOST_UNSHRUNK: f64 = 1.0;

pub(super) struct Problem<'a> {
    pub dataset: Dataset<'a>,
    pub target: Target,
    /// Of two classes, the position of the one that `response` counts.
    pub positive: usize,
    pub response: Response,
    /// The fewest rows on either side of a rule.
    pub min_rows: usize,
    /// The positions of the required columns.
    pub required: Vec<usize>,
    pub options: &'a Options,
}

impl<'a> Problem<'a> {
    pub fn new(mut dataset: Dataset<'a>, options: &'a Options) -> Result<Self> {
        options.check()?;
        let features = &dataset.features;
        let named =
            options.cuts.iter().map(|it| &it.0).chain(options.monotone.iter().map(|it| &it.0));
        named.into_iter().try_for_each(|name| features.position(name).map(drop))?;
        let mut required = options
            .require
            .iter()
            .map(|name| features.position(name))
            .collect::<Result<Vec<_>>>()?;
        required.sort_unstable();
        required.dedup();

        let target = read_target(&mut dataset, &options.class_weight)?;
        let positive = match &target {
            Target::Classes(classes) => choose_positive(classes, options)?,
            _ if options.positive.is_some() => {
                return Err(Error::data("`positive` applies only to classes"));
            }
            _ => 1,
        };
        let weights = dataset.weights.as_deref();
        let response = match &target {
            Target::Classes(classes) if positive == 0 => {
                let turned: Vec<u32> = classes.codes().iter().map(|code| 1 - code).collect();
                Response::new(
                    &Target::Classes(Categories::new(&turned, classes.levels())?),
                    weights,
                )
            }
            _ => Response::new(&target, weights),
        };
        let min_rows = (response.n_rows() / 20)
            .clamp(MIN_ROWS.0, MIN_ROWS.1)
            .min(response.n_rows() / 2)
            .max(1);
        let problem = Self { dataset, target, positive, response, min_rows, required, options };
        match problem.required.len() <= problem.most_rules() {
            true => Ok(problem),
            false => Err(Error::option(
                "require",
                text::count(problem.required.len(), "column"),
                format!("at most {}, a rule for each; raise `n_rules`", problem.most_rules()),
            )),
        }
    }

    pub fn classes(&self) -> &[Level] {
        match &self.target {
            Target::Classes(classes) => classes.levels(),
            _ => &[],
        }
    }

    pub fn most_rules(&self) -> usize {
        self.options.n_rules.unwrap_or(AUTO_RULES.max(AUTO_RULES_PER_CLASS * self.classes().len()))
    }

    /// λ, for residuals of this `dispersion`. It is a normal prior on each effect, whose spread is
    /// half that of the residuals, or 1 on a logarithmic scale. Many classes need larger effects.
    pub fn ridge(&self, dispersion: f64) -> f64 {
        match self.response.family() {
            Family::Gaussian => 4.0 * dispersion,
            Family::Softmax => 0.3,
            Family::Logistic | Family::Poisson => 1.0,
        }
    }

    /// Screens and bins the columns, and keeps those that can be split.
    pub fn bin(&mut self, monitor: &Monitor) -> Result<Vec<Binned>> {
        let Self { dataset, min_rows, options, .. } = self;
        let weights = dataset.weights.as_deref().map(whole_weights);
        let screened = dataset.features.screen(monitor, &mut dataset.notes, |dense| {
            Binned::new(dense, weights.as_deref(), *min_rows, options)
        })?;
        let mut columns: Vec<Binned> = screened.into_iter().filter_map(Screened::usable).collect();
        columns.retain(|column| !column.splits.is_empty() || column.has_free_sets());
        match self
            .required
            .iter()
            .find(|&&index| columns.iter().all(|it| it.index != index || it.splits.is_empty()))
        {
            None => Ok(columns),
            Some(&index) => Err(Error::column(
                self.dataset.features.name(index),
                format!(
                    "is in `require`, but is constant, is an identifier, or has no split with {} on each side",
                    text::count(self.min_rows, "row")
                ),
            )),
        }
    }

    /// Fits the effects for good.
    pub fn settle(&self, terms: &mut Terms, monitor: &Monitor) -> Result<()> {
        let tolerance = TOLERANCE * self.response.n_rows() as f64;
        let ridge = self.ridge(terms.dispersion());
        if self.response.family() != Family::Poisson {
            return terms.refit(ridge, tolerance, monitor);
        }
        // Rate and hazard ratios are those of plain maximum likelihood, unless that runs away.
        terms.refit(ridge, 0.01, monitor)?;
        let shrunken = terms.effects();
        terms.refit(1e-7, tolerance, monitor)?;
        if terms
            .effects()
            .iter()
            .zip(shrunken)
            .any(|(plain, shrunken)| (plain - shrunken).abs() > MOST_UNSHRUNK)
        {
            terms.refit(ridge, tolerance, monitor)?;
        }
        Ok(())
    }

    /// The model of the `terms`, whose rules have these `conditions`.
    pub fn model(
        &self,
        terms: &Terms,
        conditions: Vec<Vec<Condition>>,
        columns: &[Binned],
    ) -> Result<Model> {
        let (center, scale) = self.response.units();
        let n_rows = self.response.n_rows();
        let whole = self.totals(&RowSet::all(n_rows));
        let means = |(sums, mass): (Vec<f64>, f64)| -> Vec<f64> {
            let mean = |sum: &f64| center + scale * sum / mass.max(f64::MIN_POSITIVE);
            let most = if self.classes().is_empty() { f64::INFINITY } else { 1.0 };
            sums.iter().map(|sum| mean(sum).min(most)).collect()
        };
        let doubtful = terms.terms.iter().zip(&conditions).filter(|(term, _)| term.is_doubtful);
        let doubtful: Vec<Vec<Condition>> = doubtful.map(|(_, it)| it.clone()).collect();
        let mut rules = Vec::new();
        for ((term, effect), conditions) in terms.terms.iter().zip(terms.effects()).zip(conditions)
        {
            let mut effects = vec![0.0; self.response.width()];
            effects[term.output] = scale * effect + 0.0;
            let (then, otherwise) = (self.totals(&term.rows), self.totals(&term.rows.complement()));
            let support = (term.rows.count(), n_rows - term.rows.count());
            rules.push(Rule::new(conditions, effects, means(then), means(otherwise), support));
        }
        let mut features: Vec<Feature> =
            self.dataset.features.columns().iter().map(Feature::new).collect();
        for column in columns {
            if let Axis::Numeric { cuts, .. } = &column.axis {
                features[column.index].cuts = cuts.iter().map(|cut| cut.threshold).collect();
            }
        }
        let mut notes = self.dataset.notes.clone();
        if rules.is_empty() && self.options.n_rules.is_none() {
            notes.push(Note::new(
                NoteKind::Chance,
                "No rule does better than chance, so every row gets the same prediction.",
            ));
        }
        let targets = self.dataset.targets.columns();
        let (target, predicted) = match (&self.target, &terms.baseline) {
            (Target::Values(_), _) => (0, Predicted::Values),
            (Target::Classes(classes), _) => (
                0,
                Predicted::Classes { classes: classes.levels().to_vec(), positive: self.positive },
            ),
            (_, None) => (0, Predicted::Rate { exposure: targets.get(1).map(Clock::of) }),
            (_, Some(found)) => {
                let baseline = BaselineHazard::new(found.times.clone(), found.hazards.clone());
                (1, Predicted::Survival { time: Clock::of(&targets[0]), baseline })
            }
        };
        let mut model = Model::new(Parts {
            target: targets[target].name().to_owned(),
            predicted,
            training: &self.dataset.features,
            weights: self.dataset.weights.as_deref(),
            features,
            rules,
            intercept: terms.intercepts().iter().map(|score| center + scale * score).collect(),
            mean: means(whole),
            sirus: None,
            notes,
        })?;
        if !doubtful.is_empty() {
            let texts: Vec<String> = doubtful.iter().map(|it| model.describe(it)).collect();
            let (count, texts) = (text::count(texts.len(), "rule"), text::list(&texts));
            let sentence = format!("{count} could be chance, given how many were tried: {texts}.");
            model.notes.push(Note::new(NoteKind::Chance, sentence));
        }
        Ok(model)
    }

    /// Each output's sum over some `rows`, and their weight, exposure or time at risk.
    fn totals(&self, rows: &RowSet) -> (Vec<f64>, f64) {
        let (mut sums, mut mass) = (vec![0.0; self.response.width()], 0.0);
        // Until a baseline is fitted, a survival target's masses are no times.
        let weights = self.weights().filter(|_| self.response.has_baseline());
        rows.rows().for_each(|row| {
            let (output, sum) = self.response.entry(row);
            sums[output] += sum;
            mass += match &self.target {
                Target::Survival { time, .. } => {
                    time[row] * weights.as_ref().map_or(1.0, |it| it(row))
                }
                _ => self.response.masses()[row],
            };
        });
        (sums, mass)
    }

    /// Each row's weight as the response has it, with a mean of 1.
    pub fn weights(&self) -> Option<impl Fn(usize) -> f64> {
        let weights = self.dataset.weights.as_deref()?;
        let mean: f64 = weights.iter().map(|weight| weight / weights.len() as f64).sum();
        Some(move |row: usize| weights[row] / mean)
    }
}

/// Checks the options that concern classes, and returns the position of the positive one.
fn choose_positive(classes: &Categories, options: &Options) -> Result<usize> {
    let (levels, counts) = (classes.levels(), classes.counts());
    match (levels.len(), &options.positive) {
        (2, None) => Ok(usize::from(counts[1] <= counts[0])),
        (2, Some(wanted)) => {
            levels.iter().position(|level| level.tidy() == wanted.tidy()).ok_or_else(|| {
                let names: Vec<String> = levels.iter().map(Level::to_string).collect();
                Error::option(
                    "positive",
                    format!("{:?}", wanted.to_string()),
                    format!("one of the classes {}", text::list(&names)),
                )
            })
        }
        (_, None) if options.monotone.is_empty() => Ok(1),
        (n_classes, _) => Err(Error::data(format!(
            "`positive` and `monotone` need two classes, but there are {n_classes}; compare one class with the rest"
        ))),
    }
}
