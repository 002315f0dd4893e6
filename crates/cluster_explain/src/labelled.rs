//! A table whose target holds cluster labels, as profiles and rules read it.

use tabsight_base::chance::OwnedDesign;
use tabsight_base::{
    Categories, Dataset, Dense, Error, Level, Monitor, Note, NoteKind, Result, Target, random, text,
};

use crate::assignment::check_cluster_count;

/// More labels than this are no clusters if they have under two rows each.
const MANY_LABELS: usize = 50;
const SAMPLE_ROWS: usize = 16_000;
/// The rows that a small cluster keeps in the sample.
const CLUSTER_FLOOR: usize = 500;

pub(crate) struct Labelled<'a> {
    pub dataset: Dataset<'a>,
    pub labels: Categories,
    /// The codes of the labels that are not noise.
    pub clusters: Vec<usize>,
    noise: Option<usize>,
}

/// Rows drawn by cluster. Tests of a column against the labels stay valid on them.
pub(crate) struct Sample {
    pub rows: Vec<usize>,
    pub labels: Vec<u32>,
    /// They add up, within each cluster, to about its whole weight.
    pub weights: Vec<f64>,
    /// The rows' own weights and groups.
    pub design: OwnedDesign,
}

impl<'a> Labelled<'a> {
    pub fn new(mut dataset: Dataset<'a>, noise: Option<&Level>) -> Result<Self> {
        let Target::Classes(mut labels) = dataset.target()? else {
            return Err(Error::data("the labels must be classes"));
        };
        let skipped = unclustered_labels(labels.levels(), noise);
        if !skipped.is_empty() {
            let is_kept = |&row: &usize| !skipped.contains(&(labels.codes()[row] as usize));
            let rows: Vec<usize> = (0..labels.codes().len()).filter(is_kept).collect();
            dataset.notes.push(unclustered_note(labels.codes().len() - rows.len()));
            dataset.keep_rows(&rows);
            labels = labels.take(&rows);
        }
        let (n_labels, n_rows) = (labels.levels().len(), labels.codes().len());
        check_cluster_count(n_labels)?;
        if n_labels > MANY_LABELS && 2 * n_labels > n_rows {
            return Err(Error::data(format!(
                "{} have {} different labels; these look like measurements or identifiers, not clusters",
                text::count(n_rows, "row"),
                text::grouped(n_labels),
            )));
        }
        let noise = noise.and_then(|noise| labels.levels().binary_search(noise).ok());
        let clusters = (0..n_labels).filter(|&code| Some(code) != noise).collect();
        Ok(Self { dataset, labels, clusters, noise })
    }

    /// What `visit` makes of each column that passes the input policy. Refuses if none does.
    pub fn screen<T: Send>(
        &mut self,
        monitor: &Monitor,
        visit: impl Fn(Dense<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let screened = self.dataset.features.screen(monitor, &mut self.dataset.notes, visit)?;
        let usable: Vec<T> = screened.into_iter().filter_map(|column| column.usable()).collect();
        if usable.is_empty() {
            return Err(Error::unsuitable("no column varies, so nothing tells the clusters apart"));
        }
        Ok(usable)
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.dataset.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The weight of each label's rows.
    pub fn totals(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.labels.levels().len()];
        for (row, &label) in self.labels.codes().iter().enumerate() {
            totals[label as usize] += self.weight(row);
        }
        totals
    }

    pub fn sample(&self, seed: u64) -> Sample {
        let (codes, counts) = (self.labels.codes(), self.labels.counts());
        let rows = random::stratified_sample(
            codes,
            SAMPLE_ROWS,
            CLUSTER_FLOOR,
            &mut random::stream(seed, &[]),
        );
        let labels: Vec<u32> = rows.iter().map(|&row| codes[row]).collect();
        let mut taken = vec![0.0; counts.len()];
        labels.iter().for_each(|&label| taken[label as usize] += 1.0);
        let weight = |(&row, &label): (&usize, &u32)| {
            self.weight(row) * (counts[label as usize] as f64 / taken[label as usize])
        };
        let weights = rows.iter().zip(&labels).map(weight).collect();
        Sample { design: self.dataset.design().take(&rows), weights, rows, labels }
    }

    /// The notes so far, and one that there is noise and that it `lacks` something.
    pub fn notes(&self, lacks: &str) -> Vec<Note> {
        let noise = self
            .noise
            .map(|code| noise_note(&self.labels.levels()[code], self.labels.counts()[code], lacks));
        self.dataset.notes.iter().cloned().chain(noise).collect()
    }
}

/// The note that `n_rows` have the `label` of noise, which `lacks` something.
#[doc(hidden)]
pub fn noise_note(label: &Level, n_rows: usize, lacks: &str) -> Note {
    let rows = text::count(n_rows, "row");
    Note::new(
        NoteKind::Method,
        format!("The label {label} ({rows}) is taken for noise and {lacks}."),
    )
}

/// The positions among `labels` of those that mark rows which were never clustered.
///
/// scikit-learn's HDBSCAN gives −1 to noise, −2 to rows with infinity and −3 to rows with gaps. So
/// these two count if the `noise` is −1, and the other labels are whole numbers from 0.
pub fn unclustered_labels(labels: &[Level], noise: Option<&Level>) -> Vec<usize> {
    let follows_convention =
        |label: &Level| label.as_number().is_some_and(|it| it >= -3.0 && it.fract() == 0.0);
    if noise != Some(&Level::Integer(-1))
        || !labels.contains(&Level::Integer(0))
        || !labels.iter().all(follows_convention)
    {
        return Vec::new();
    }
    (0..labels.len()).filter(|&at| labels[at] < Level::Integer(-1)).collect()
}

/// The note on `n_rows` that have [`unclustered_labels`].
#[doc(hidden)]
pub fn unclustered_note(n_rows: usize) -> Note {
    let text = format!(
        "Left out {} labelled -2 or -3, HDBSCAN's marks for infinite and missing values. With \
         noise=None every label is a cluster.",
        text::count(n_rows, "row")
    );
    Note::new(NoteKind::RowsLeftOut, text)
}
