//! A fit's input, checked once.

use tabsight_additive::{Family, Response};
use tabsight_base::cuts::whole_weights;
use tabsight_base::{Categories, Dataset, Error, Level, Monitor, Result, Screened, Target, text};

use super::Options;
use super::binned::Binned;
use super::checks::read_target;

const AUTO_RULES: usize = 10;
const AUTO_RULES_PER_CLASS: usize = 3;
/// Each side of a rule has a twentieth of the rows, but within these bounds.
const MIN_ROWS: (usize, usize) = (5, 20);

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
        let response = response(&target, positive, dataset.weights.as_deref())?;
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
    /// half that of the residuals, or about 1 on a logarithmic scale.
    pub fn ridge(&self, dispersion: f64) -> f64 {
        match self.response.family() {
            Family::Gaussian => 4.0 * dispersion,
            Family::Logistic => 1.5,
            Family::Softmax | Family::Poisson => 1.0,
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

    /// The same problem on some `rows`, which must have every class.
    pub fn take(&self, rows: &[usize]) -> Result<Self> {
        let mut dataset = self.dataset.clone();
        dataset.keep_rows(rows);
        let target = dataset.target()?;
        let response = response(&target, self.positive, dataset.weights.as_deref())?;
        Ok(Self { dataset, target, response, required: self.required.clone(), ..*self })
    }

    /// Each row's weight as the response has it, with a mean of 1.
    pub fn weights(&self) -> Option<impl Fn(usize) -> f64> {
        let weights = self.dataset.weights.as_deref()?;
        let mean: f64 = weights.iter().map(|weight| weight / weights.len() as f64).sum();
        Some(move |row: usize| weights[row] / mean)
    }
}

/// With two classes, it counts the one at `positive`.
fn response(target: &Target, positive: usize, weights: Option<&[f64]>) -> Result<Response> {
    let (Target::Classes(classes), 0) = (target, positive) else {
        return Ok(Response::new(target, weights));
    };
    let turned: Vec<u32> = classes.codes().iter().map(|code| 1 - code).collect();
    Ok(Response::new(&Target::Classes(Categories::new(&turned, classes.levels())?), weights))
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
