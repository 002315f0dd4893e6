//! Stray labels: a class such as "?" on a row or two. Nothing can be learnt about it, and in a
//! mean over classes its score would count as much as that of a real one.

use crate::{Dataset, Note, NoteKind, Target, text};

const MAX_ROWS: usize = 2;
/// Where more rows than this are in such classes, small classes are what the table is about.
const MAX_SHARE: f64 = 0.05;

/// Which of the classes with these numbers of rows are stray. At least two others remain.
pub fn stray_classes(counts: &[usize]) -> Vec<bool> {
    let is_small = |count: usize| (1..=MAX_ROWS).contains(&count);
    let n_stray_rows: usize = counts.iter().filter(|&&count| is_small(count)).sum();
    let are_stray = counts.iter().filter(|&&count| count > MAX_ROWS).count() >= 2
        && n_stray_rows as f64 <= MAX_SHARE * counts.iter().sum::<usize>() as f64;
    counts.iter().map(|&count| are_stray && is_small(count)).collect()
}

impl Dataset<'_> {
    /// Leaves out the rows of [`stray_classes`], with a note. Call it before making folds or scores.
    pub fn set_aside_stray_labels(&mut self) {
        let Ok(Target::Classes(classes)) = self.target() else { return };
        let is_stray = stray_classes(classes.counts());
        let stray = classes.levels().iter().zip(&is_stray).filter(|(_, is_stray)| **is_stray);
        let labels: Vec<String> = stray.map(|(level, _)| level.to_string()).collect();
        if labels.is_empty() {
            return;
        }
        let codes = classes.codes();
        let rows: Vec<usize> =
            (0..codes.len()).filter(|&row| !is_stray[codes[row] as usize]).collect();
        let name = self.targets.name(0);
        let text = format!(
            "Left out {} where {name:?} is {}: a class of a row or two can be neither learnt nor \
             scored.",
            text::count(codes.len() - rows.len(), "row"),
            text::list(&labels),
        );
        self.notes.push(Note::new(NoteKind::RareClass, text).about(&[name]));
        self.keep_rows(&rows);
    }
}
