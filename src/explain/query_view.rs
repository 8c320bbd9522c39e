//! What the axioms and the forest say of one query's documents.

use super::by_axioms::{Opinion, Placed, Standing, surprise};
use crate::axiom::{Measured, Pair, Verdict};
use crate::data::Entry;
use crate::pairs::evidence::{self, Shown};
use crate::pairs::reason::Reason;

/// By slot: the document's rank when all are sorted by their summed margins. Equal ones share the best rank.
pub fn model_ranks(pairs: &[Pair], margins: &[f64], slots: &[u32]) -> Vec<usize> {
    let mut totals = vec![0.0; slots.len()];
    for (&[a, b], margin) in pairs.iter().zip(margins) {
        totals[a as usize] += margin;
        totals[b as usize] -= margin;
    }
    totals.iter().map(|own| 1 + totals.iter().filter(|other| **other > own + 1e-9).count()).collect()
}

pub struct QueryView<'a> {
    pub measured: &'a Measured<'a>,
    pub entries: &'a [Entry],
    pub scored: bool,
    /// For each axiom, the run's agreement over all queries, if that can be told from chance.
    pub agreements: Vec<Option<f64>>,
    /// Every pair of the documents, and the forest's margin for the first of each.
    pub pairs: &'a [Pair],
    pub margins: Option<&'a [f64]>,
    pub model_ranks: Option<Vec<usize>>,
}

impl QueryView<'_> {
    fn entry(&self, slot: u32) -> Option<&Entry> {
        self.entries
            .iter()
            .find(|entry| entry.doc == self.measured.candidates.documents[slot as usize].passage.document.id)
    }

    pub fn placed(&self, slot: u32, next: Option<u32>, limit: usize) -> Placed {
        let document = &self.measured.candidates.documents[slot as usize];
        let opinions = next.map_or_else(Vec::new, |next| self.opinions([slot, next]));
        let preferring =
            |side| opinions.iter().filter(|own| own.prefers == side).map(|own| own.axiom.clone()).collect();
        Placed {
            shown: Shown::of(document, self.entries, limit),
            score: self.entry(slot).filter(|_| self.scored).map(|entry| entry.score),
            grade: Some(document.grade).filter(|grade| !grade.is_nan()),
            model_rank: self.model_ranks.as_ref().map(|ranks| ranks[slot as usize]),
            tied: next.and_then(|next| self.entry(next)).zip(self.entry(slot)).is_some_and(|(a, b)| a.tier == b.tier),
            support: preferring('A'),
            oppose: preferring('B'),
            probability: next.and_then(|next| self.probability([slot, next])),
            opinions,
        }
    }

    /// The forest's probability that the first document stands above the second.
    pub fn probability(&self, [a, b]: Pair) -> Option<f64> {
        let margin = |(pair, margin): (&Pair, &f64)| {
            (*pair == [a, b]).then_some(*margin).or((*pair == [b, a]).then_some(-margin))
        };
        self.pairs.iter().zip(self.margins?).find_map(margin).map(|margin| (1.0 + margin) / 2.0)
    }

    /// The documents that lie furthest from where the axioms put them.
    pub fn surprises(&self, slots: &[u32]) -> Vec<Placed> {
        let with_distance = |(rank, &slot)| Some((slot, surprise(rank, self.model_ranks.as_ref()?[slot as usize])?));
        let mut far: Vec<(u32, f64)> = (1..).zip(slots).filter_map(with_distance).collect();
        far.sort_by(|a, b| b.1.total_cmp(&a.1));
        far.into_iter().take(3).map(|(slot, _)| self.placed(slot, None, evidence::EXCERPT)).collect()
    }

    pub fn opinions(&self, pair: Pair) -> Vec<Opinion> {
        let opinion = |(at, verdicts): (usize, Vec<Verdict>)| {
            let (axiom, reason) = (
                &self.measured.compiled.axioms[at],
                Reason::of(self.measured, at, evidence::oriented(verdicts[0], pair)?),
            );
            Some(Opinion {
                axiom: axiom.name.clone(),
                prefers: if verdicts[0] == Verdict::First { 'A' } else { 'B' },
                reason,
                agreement: self.agreements[at],
                meaning: axiom.meaning.clone(),
            })
        };
        let mut opinions: Vec<_> = self.measured.judge(&[pair]).into_iter().enumerate().filter_map(opinion).collect();
        opinions.sort_by_key(|opinion| opinion.prefers);
        opinions
    }

    pub fn standings(&self, slot: u32, slots: &[u32]) -> Vec<Standing> {
        let verdicts = self.measured.judge(&slots.iter().map(|&other| [slot, other]).collect::<Vec<_>>());
        let standing = |(at, verdicts): (usize, Vec<Verdict>)| {
            let axiom = &self.measured.compiled.axioms[at];
            let [wins, losses] = [Verdict::First, Verdict::Second]
                .map(|wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count());
            (wins + losses > 0).then(|| Standing {
                axiom: axiom.name.clone(),
                wins,
                losses,
                agreement: self.agreements[at],
                meaning: axiom.meaning.clone(),
            })
        };
        let mut standings: Vec<_> = verdicts.into_iter().enumerate().filter_map(standing).collect();
        standings.sort_by_key(|standing| standing.losses as isize - standing.wins as isize);
        standings
    }
}
