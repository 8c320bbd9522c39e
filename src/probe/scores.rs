//! One ranker's scores for a dataset's texts, from asking it or from its run.

use foldhash::{HashMap, HashSet};

use crate::data::Run;
use crate::dataset::{Dataset, Instance, export};
use crate::error::{Error, Result, quote};
use crate::ranker::{Batch, Candidate, Repeatability, Scoring};

pub struct Scores<'d> {
    pub ranker: String,
    /// False if the scores are only ranks, whose differences mean nothing.
    pub has_gaps: bool,
    pub repeatability: Repeatability,
    by_text: HashMap<(&'d str, &'d str), f64>,
    /// Instances whose texts differ only past where the ranker stops reading.
    unseen: HashSet<*const Instance>,
}

impl<'d> Scores<'d> {
    pub fn ask(dataset: &'d Dataset, scoring: &mut Scoring) -> Result<Self> {
        let batch = |(query, texts): (&'d str, Vec<&'d str>)| (query, texts.into_iter().map(Candidate::from).collect());
        let batches: Vec<Batch> = dataset.texts().into_iter().map(batch).collect();
        let (repeatability, mut answers) = (scoring.repeatability(&batches)?, scoring.batches(&batches)?);
        if repeatability.listwise {
            // Such a ranker orders equals by their place in the request. The mean of both orders levels them again.
            let backwards: Vec<Batch> =
                batches.iter().map(|(query, texts)| (*query, texts.iter().rev().copied().collect())).collect();
            for (scores, others) in answers.iter_mut().zip(scoring.batches(&backwards)?) {
                for (score, other) in scores.iter_mut().zip(others.iter().rev()) {
                    *score = score.midpoint(*other);
                }
            }
        }
        let scored = batches
            .iter()
            .zip(answers)
            .flat_map(|((query, texts), scores)| texts.iter().map(|candidate| (*query, candidate.text)).zip(scores));
        let mut scores = Self {
            repeatability,
            ranker: scoring.name.clone(),
            has_gaps: true,
            by_text: scored.collect(),
            unseen: HashSet::default(),
        };
        if scoring.may_truncate() && !repeatability.listwise {
            scores.find_unseen(dataset, scoring)?;
        }
        Ok(scores)
    }

    /// From a run over the files of `exir dataset export`.
    pub fn of_run(dataset: &'d Dataset, run: &Run) -> Result<Self> {
        let (mut by_text, mut wanted) = (HashMap::default(), 0);
        for (query, texts) in dataset.texts() {
            let entries = run.top(&export::query_id(query), usize::MAX);
            let scores: HashMap<&str, _> =
                entries.iter().map(|entry| (&*entry.doc, entries[entry.tier as usize].score)).collect();
            wanted += texts.len();
            by_text.extend(
                texts.into_iter().filter_map(|text| Some(((query, text), *scores.get(&export::doc_id(text)[..])?))),
            );
        }
        if by_text.len() * 2 < wanted {
            return Err(Error::mismatch(format!(
                "run {} scores only {} of the dataset's {wanted} texts",
                quote(&run.name),
                by_text.len()
            ))
            .advise(
                "A dataset's texts have ids of their own, so a run over the collection will not do. Export it with `exir dataset export --as files`, and score every line of candidates.trec.",
            ));
        }
        Ok(Self {
            ranker: run.name.clone(),
            has_gaps: run.scored,
            repeatability: Repeatability::default(),
            by_text,
            unseen: HashSet::default(),
        })
    }

    pub fn of(&self, query: &str, text: &str) -> Option<f64> {
        self.by_text.get(&(query, text)).copied()
    }

    /// The scores of an instance's texts, if it has them all.
    pub fn of_instance(&self, instance: &Instance) -> Option<Vec<f64>> {
        instance.texts().map(|text| self.of(&instance.query, text)).collect()
    }

    pub fn is_unseen(&self, instance: &Instance) -> bool {
        self.unseen.contains(&std::ptr::from_ref(instance))
    }

    /// A tie may only mean that the ranker stopped reading before the texts differ. So the query is
    /// written in at that place: if that changes nothing, though it does at the start, the place is unread.
    fn find_unseen(&mut self, dataset: &Dataset, scoring: &mut Scoring) -> Result<()> {
        let repeatability = self.repeatability;
        let alike = |a: f64, b: f64| (a - b).abs() <= repeatability.tie_band(a).max(1e-6 * a.abs().max(b.abs()));
        let mut suspects = Vec::new();
        for instance in &dataset.instances {
            let (preferred, query) = (&instance.preferred.text, &instance.query);
            for other in instance.texts().skip(1).filter(|other| other != preferred) {
                let Some((score, _)) =
                    self.of(query, preferred).zip(self.of(query, other)).filter(|&(a, b)| alike(a, b))
                else {
                    continue;
                };
                let shared = preferred
                    .floor_char_boundary(preferred.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count());
                if shared > 0 {
                    suspects.push((
                        instance,
                        score,
                        [shared, 0].map(|at| format!("{} {query} {}", &preferred[..at], &preferred[at..])),
                    ));
                }
            }
        }
        let mut by_query: std::collections::BTreeMap<&str, Vec<Candidate>> = std::collections::BTreeMap::new();
        suspects.sort_by_key(|(instance, ..)| &instance.query);
        for (instance, _, texts) in &suspects {
            by_query.entry(&instance.query).or_default().extend(texts.iter().map(|text| Candidate::from(&text[..])));
        }
        let answers = scoring.batches(&by_query.into_iter().collect::<Vec<Batch>>())?.concat();
        let unread = suspects
            .iter()
            .zip(answers.as_chunks().0)
            .filter(|((_, score, _), [there, at_start])| alike(*score, *there) && !alike(*score, *at_start));
        self.unseen = unread.map(|((instance, ..), _)| std::ptr::from_ref(*instance)).collect();
        Ok(())
    }
}
