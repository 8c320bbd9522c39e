//! Word-level explanations, each with a test of its own faithfulness.
//!
//! A method is one short file that turns a [`Case`] into a [`Finding`], out of shared parts:
//! [`units`] of a text to delete, [`variants`] to fit a line to, and [`term_sets`] to rank by.

mod additive;
mod alignment;
mod case;
mod edit;
mod equivalent;
mod exs;
mod faithfulness;
mod finding;
mod intent;
mod lirme;
mod multiplex;
mod occlusion;
mod query_terms;
mod rarity;
mod rationales;
mod shapley;
mod term_sets;
mod units;
mod variants;

use std::ops::RangeInclusive;

use serde::Serialize;

use crate::data::{DocId, QueryId, Run};
use crate::error::{Error, Result};
use crate::pairs::{Provenance, SCHEMA, Study};
use crate::ranker::Scoring;
use case::Case;

pub use case::MethodOptions;
pub use exs::Label;
pub use finding::{Finding, Piece};
pub use units::Unit;
pub use variants::Sampling;

pub struct Method {
    pub name: &'static str,
    /// The question that it answers.
    pub question: &'static str,
    pub needs_ranker: bool,
    /// The options that only some methods read, by their long names.
    pub options: &'static [&'static str],
    /// Whether it can do without a query, and speak of the whole run.
    whole_run: bool,
    documents: RangeInclusive<usize>,
    explain: fn(&mut Case) -> Result<Finding>,
}

pub const METHODS: &[Method] = &[
    occlusion::METHOD,
    shapley::METHOD,
    lirme::METHOD,
    exs::METHOD,
    rationales::METHOD,
    alignment::METHOD,
    edit::METHOD,
    query_terms::METHOD,
    intent::METHOD,
    equivalent::METHOD,
    multiplex::METHOD,
    additive::METHOD,
    rarity::METHOD,
];

/// What `exir explain --method` reports.
#[derive(Debug, Serialize)]
pub struct WordExplanation {
    pub schema: u32,
    pub summary: Vec<String>,
    pub method: &'static str,
    pub run: String,
    pub query: Option<QueryId>,
    pub ranker: Option<String>,
    /// Texts that the ranker was asked to score.
    pub calls: usize,
    /// By the first measure of faithfulness.
    pub beats_random: bool,
    #[serde(flatten)]
    pub finding: Finding,
    pub provenance: Provenance,
}

impl Method {
    /// Fails unless the method has what it needs. Nothing need be loaded to ask this.
    pub fn accepts(&self, has_query: bool, documents: usize, has_ranker: bool) -> Result<()> {
        let name = self.name;
        let (low, high) = (self.documents.start(), self.documents.end());
        let wanted = if low == high { low.to_string() } else { format!("{low} to {high}") };
        Err(match () {
            () if !has_query && (!self.whole_run || documents > 0) => {
                Error::new(format!("{name} needs a query")).advise("Name it with --query.")
            }
            () if !self.documents.contains(&documents) => {
                Error::new(format!("{name} takes {wanted} --doc, not {documents}")).advise(self.question)
            }
            () if self.needs_ranker && !has_ranker => {
                Error::new(format!("{name} scores new texts, so it needs the ranker itself"))
                    .advise("Name the one that made the run with --ranker.")
            }
            () => return Ok(()),
        })
    }

    pub fn run(
        &self,
        study: &Study,
        run: &Run,
        subject: (Option<&str>, &[DocId]),
        scoring: Option<&mut Scoring>,
        options: &MethodOptions,
    ) -> Result<WordExplanation> {
        self.accepts(subject.0.is_some(), subject.1.len(), scoring.is_some())?;
        let ranker = scoring.as_ref().map(|scoring| scoring.name.clone());
        let mut case = Case::new(study, run, subject, scoring, options)?;
        let mut finding = (self.explain)(&mut case)?;
        let first = finding.faithfulness.first();
        let beats_random = first.is_some_and(|test| test.beats_random);
        let mut summary = Vec::new();
        if let Some((test, control)) = first.and_then(|test| Some((test, test.not_beaten?))) {
            let complete = test.query_alone.is_some_and(|alone| alone >= 0.995);
            let so = if complete { "since the query alone leaves nothing to explain" } else { "so do not rely on it" };
            let figures = figures(test);
            summary.push(format!(
                "This explanation does no better than {control}, as far as its test can tell, {so}: {figures}."
            ));
        }
        summary.extend(case.id.as_ref().map(|id| format!("Query {id}: \"{}\".", case.query.text)));
        summary.extend(finding.claim.take().filter(|_| beats_random));
        summary.extend(finding.fact.take());
        summary.extend(
            first.filter(|_| beats_random).map(|test| format!("It beats a random explanation: {}.", figures(test))),
        );
        summary.append(&mut case.warnings);
        let provenance = Provenance::new(study, &[run]);
        Ok(WordExplanation {
            schema: SCHEMA,
            summary,
            method: self.name,
            run: run.name.clone(),
            query: case.id,
            ranker,
            calls: case.calls,
            beats_random,
            finding,
            provenance,
        })
    }
}

fn figures(test: &faithfulness::Faithfulness) -> String {
    let alone = test.query_alone.map(|alone| format!(" and {alone:.2} for the query alone")).unwrap_or_default();
    format!("{} is {:.2}, against {:.2} at random{alone}", test.measure, test.value, test.random)
}
