//! The cuts of a numeric column.

use tabsight_base::cuts::{Quantiles, codes};
use tabsight_base::{Kind, quantile};
use tabsight_rules::cuts::{self, place, place_given};

use super::{Binner, Cut, Origin, tails};

impl Binner<'_> {
    /// Ascending cuts, each with values on both sides and no two splitting the rows alike; and each
    /// row's bin.
    pub(super) fn cut(
        &self,
        values: &[f64],
        kind: Kind,
        given: Option<&[f64]>,
    ) -> (Vec<Cut>, Vec<u8>) {
        let at_value = |cut: cuts::Cut| Cut::new(cut, Origin::Value(cut.unrounded.to_bits()));
        let with_codes = |cuts: Vec<Cut>| {
            let codes = codes(values, &cuts.iter().map(|cut| cut.threshold).collect::<Vec<_>>());
            (cuts, codes)
        };
        if let Some(given) = given {
            return with_codes(
                place_given(values, kind, given).into_iter().map(at_value).collect(),
            );
        }
        if let Some(distinct) = quantile::few_distinct(values, self.options.discrete_limit) {
            return with_codes(place(values, kind, &distinct).into_iter().map(at_value).collect());
        }
        let (mut cuts, codes) = with_codes(self.quantile_cuts(values, kind));
        let in_tails = tails::cuts(values, &codes, cuts.len() + 1, self);
        if in_tails.is_empty() {
            return (cuts, codes);
        }
        cuts.extend(
            place(values, kind, &in_tails)
                .into_iter()
                .map(|cut| {
                    let is_upper =
                        cuts.first().is_some_and(|first| cut.unrounded > first.unrounded);
                    Cut::new(cut, Origin::Tail { is_upper })
                })
                .collect::<Vec<_>>(),
        );
        cuts.sort_by(|a, b| a.threshold.total_cmp(&b.threshold));
        with_codes(cuts)
    }

    /// The cuts at the inner quantiles, and just above a value that fills half the rows.
    fn quantile_cuts(&self, values: &[f64], kind: Kind) -> Vec<Cut> {
        let (q, weights) = (self.options.q, self.whole_weights.as_deref());
        let quantiles = Quantiles::new(values, weights);
        let mut wanted = quantiles.interpolated(&(1..q).collect::<Vec<_>>(), q);
        if wanted.is_empty() {
            return Vec::new();
        }
        let total = quantiles.total();
        let fills_half = |&middle: &f64| {
            let weight: u64 = match weights {
                None => values.iter().filter(|&&value| value == middle).count() as u64,
                Some(all) => {
                    values.iter().zip(all).filter(|it| *it.0 == middle).map(|it| it.1).sum()
                }
            };
            2 * weight >= total
        };
        let mut middles = quantiles.at(&[(total - 1) / 2, total / 2]);
        middles.dedup();
        let above = |common: f64| {
            values.iter().copied().filter(|&value| value > common).min_by(f64::total_cmp)
        };
        wanted.extend(middles.into_iter().filter(fills_half).find_map(above));
        let origin =
            |rank: usize| if rank < q { Origin::Quantile(rank) } else { Origin::AboveCommonest };
        place(values, kind, &wanted)
            .into_iter()
            .map(|cut| Cut::new(cut, origin(cut.wanted + 1)))
            .collect()
    }
}
