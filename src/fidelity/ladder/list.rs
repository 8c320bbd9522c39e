//! The top of one ranking as columns of numbers, one for each axiom.

use foldhash::HashMap;

use crate::axiom::{Measured, Pair, Verdict};
use crate::data::{DocId, QueryId, Run};
use crate::fidelity::credit;
use crate::pairs::{RankedCandidates, Ties, all_pairs};
use crate::stats::across::{Columns, standard_ranks, standardised};
use crate::stats::{Ratio, Seed};

/// The ladder reads this many ranks.
pub const DEPTH: usize = 100;

/// The columns after the axioms'.
#[derive(Clone, Copy)]
pub enum Extra {
    Bm25,
    Length,
    Reference,
    /// The run's order. The shuffled ones follow.
    Order,
}

impl Extra {
    pub fn index(self, axioms: usize) -> usize {
        axioms + self as usize
    }
}

/// One query's documents, in order of id, so that no place among them tells of a rank.
pub struct List {
    pub query: QueryId,
    ranks: Vec<u16>,
    axioms: usize,
    /// An axiom's holds each document's wins less its losses, as a share of the documents.
    pub columns: Columns,
}

impl List {
    /// `bm25` has each candidate's score. The `verdicts` on the `judged` pairs of ranks need not be found again.
    pub fn new(
        query: &QueryId,
        measured: &Measured,
        ranked: &RankedCandidates,
        bm25: &[f64],
        judged: &[Pair],
        verdicts: &[Vec<Verdict>],
    ) -> Self {
        let found = ranked.slots.iter().take(DEPTH).zip(0u16..).filter_map(|(slot, rank)| Some(((*slot)?, rank)));
        let mut found: Vec<_> = found.collect();
        found.sort_unstable();
        let (slots, ranks): (Vec<u32>, Vec<_>) = found.into_iter().unzip();
        let (mut leads, mut is_open) = (vec![[0; DEPTH]; verdicts.len()], [[true; DEPTH]; DEPTH]);
        if ranked.slots.len() <= DEPTH {
            judged.iter().for_each(|&[above, below]| is_open[above as usize][below as usize] = false);
            add_leads(&mut leads, judged, verdicts);
        }
        let mut open: Vec<_> =
            all_pairs(ranked.slots.len().min(DEPTH)).filter(|&[a, b]| is_open[a as usize][b as usize]).collect();
        ranked.retain_labelled(&mut open, Ties::Keep);
        add_leads(&mut leads, &open, &measured.judge(&ranked.slots_of(&open)));
        let share = |leads: &[i16; DEPTH]| {
            ranks.iter().map(|&rank| f32::from(leads[usize::from(rank)]) / ranks.len() as f32).collect()
        };
        let mut columns: Columns = leads.iter().map(share).collect();
        let axioms = columns.len();
        let length = |slot: usize| f64::from(measured.candidates.documents[slot].length());
        for value in [&(|slot: usize| bm25[slot]) as &dyn Fn(usize) -> f64, &length] {
            columns.push(standard_ranks(&slots.iter().map(|&slot| value(slot as usize)).collect::<Vec<_>>()));
        }
        Self { query: query.clone(), ranks, axioms, columns }
    }

    pub(super) fn count(&self) -> usize {
        self.ranks.len()
    }

    pub(super) fn docs<'r>(&'r self, run: &'r Run) -> impl Iterator<Item = &'r DocId> {
        let entries = run.top(&self.query, DEPTH);
        self.ranks.iter().map(|&rank| &entries[usize::from(rank)].doc)
    }

    /// Adds the reference's column, the run's order, and that order dealt to the documents at random.
    pub(super) fn complete(&mut self, run: &Run, reference: Option<&Run>, shuffles: usize, seed: Seed) {
        let scored = reference.iter().flat_map(|reference| reference.top(&self.query, usize::MAX));
        let scores: HashMap<_, _> = scored.map(|entry| (&entry.doc, entry.score)).collect();
        let scores: Vec<_> = self.docs(run).map(|doc| scores.get(doc).copied().unwrap_or(f64::NAN)).collect();
        let entries = run.top(&self.query, DEPTH);
        let tiers: Vec<_> = self.ranks.iter().map(|&rank| -f64::from(entries[usize::from(rank)].tier)).collect();
        let (mut order, mut rng) = (standard_ranks(&tiers), seed.named(&self.query).named("shuffle").rng());
        self.columns.push(standard_ranks(&scores));
        for _ in 0..=shuffles {
            self.columns.push(order.clone());
            rng.shuffle(&mut order);
        }
    }

    /// The run's order at 0, and the shuffled ones after it. Higher is better.
    pub(super) fn order(&self, at: usize) -> Vec<f64> {
        self.columns[Extra::Order.index(self.axioms) + at].iter().copied().map(f64::from).collect()
    }

    /// The run's scores, standardised and dealt to the documents in this order.
    pub(super) fn scores(&self, run: &Run, order: &[f64]) -> Vec<f64> {
        let entries = run.top(&self.query, DEPTH);
        let score = |&rank: &u16| entries[entries[usize::from(rank)].tier as usize].score;
        let mut rising = standardised(&self.ranks.iter().map(score).collect::<Vec<_>>());
        rising.sort_unstable_by(f64::total_cmp);
        order.iter().map(|own| rising[order.iter().filter(|&other| other < own).count()]).collect()
    }
}

/// Adds each axiom's wins, less its losses, by rank.
fn add_leads(leads: &mut [[i16; DEPTH]], pairs: &[Pair], verdicts: &[Vec<Verdict>]) {
    let mut start = 0;
    // Pairs come in runs with one first rank and rising second ones, which are summed several at a time.
    for run in pairs.chunk_by(|a, b| [a[0], a[1] + 1] == *b) {
        let [above, below] = run[0].map(|rank| rank as usize);
        for (leads, verdicts) in leads.iter_mut().zip(verdicts) {
            let own = &verdicts[start..start + run.len()];
            leads[above] += own.iter().map(|verdict| i16::from(verdict.sign())).sum::<i16>();
            leads[below..].iter_mut().zip(own).for_each(|(lead, verdict)| *lead -= i16::from(verdict.sign()));
        }
        start += run.len();
    }
}

/// The share of the untied pairs within each part that the scores order rightly.
pub(super) fn fidelity(order: &[f64], scores: &[f64], parts: &[usize]) -> Option<f64> {
    let mut members: Vec<_> = (0..order.len()).collect();
    members.sort_by_key(|&at| parts[at]);
    let mut total = Ratio::default();
    for part in members.chunk_by(|&a, &b| parts[a] == parts[b]) {
        for [a, b] in all_pairs(part.len()).map(|pair| pair.map(|at| part[at as usize])) {
            if order[a] != order[b] {
                total += credit((scores[a] - scores[b]) * (order[a] - order[b]).signum());
            }
        }
    }
    total.value()
}
