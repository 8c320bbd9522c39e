//! Each command as a function. It supplies the default axioms, asks the question, and has the answer put in words.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use crate::axiom::{Axiom, Catalog};
use crate::collection::cluster::{Server, Template};
use crate::collection::{Collection, Index, IndexOptions, Source};
use crate::compare::CompareOptions;
use crate::compare::result::RunComparison;
use crate::data::{Run, Topics};
use crate::dataset::export::{TripleOptions, Triples};
use crate::dataset::{
    self, AbnirmlOptions, AresOptions, AresReport, Dataset, DatasetReport, ImportOptions, InstanceSink, MineOptions,
    PerturbOptions,
};
use crate::diagnose::{Diagnosis, DiagnosisOptions, JudgedAxioms};
use crate::error::{Error, Result};
use crate::explain::{ExplainOptions, Explanation};
use crate::fit::{FitOptions, Fitted};
use crate::gate::{Gate, Policy};
use crate::io::scratch;
use crate::io::text_pairs::TextPair;
use crate::pairs::Study;
use crate::pairs::verdicts::{self, PairOptions, PairReport, PairTable};
use crate::probe::{ProbeOptions, Probing};
use crate::progress::Progress;
use crate::ranker::{self, RankerSpec};
use crate::report::catalog::Listing;
use crate::report::{notes, summary};
use crate::rerank::{RerankOptions, Reranked};
use crate::search::{EndpointOptions, SearchLog, SearchOptions, SearchReport, ServerSearchOptions};

/// `exir axioms`: which axioms each run follows, and how much of its order they explain.
///
/// The default axioms are the set `default`.
pub fn diagnose(study: &Study, runs: &[Run], options: &DiagnosisOptions) -> Result<Diagnosis> {
    let score = |ranker: &RankerSpec, runs: &[Run], depth| measure(study, ranker, runs, depth);
    let mut diagnosis = crate::diagnose::diagnose(&study.with_default_axioms("default")?, runs, options, score)?;
    diagnosis.summary = summary::diagnosis::sentences(&diagnosis.runs, diagnosis.comparison.as_ref());
    Ok(diagnosis)
}

/// `exir axioms` without a run: how often each axiom sides with the study's judgments, of documents or of pairs.
///
/// The default axioms are the set `default`.
pub fn judged_axioms(study: &Study) -> Result<JudgedAxioms> {
    let found = crate::diagnose::judged_axioms(&study.with_default_axioms("default")?)?;
    Ok(JudgedAxioms { summary: crate::report::judged::sentences(&found), ..found })
}

/// `exir compare`: what changed between two runs, without a verdict.
///
/// The default axioms are the set `default`.
pub fn compare(study: &Study, baseline: &Run, candidate: &Run, options: &CompareOptions) -> Result<RunComparison> {
    let comparison = crate::compare::compare(&study.with_default_axioms("default")?, baseline, candidate, options)?;
    Ok(RunComparison { summary: summary::comparison::sentences(&comparison), ..comparison })
}

/// `exir check`: whether a candidate broke something that a baseline did right, or is under the policy's floors.
///
/// The default axioms are the sets `classic` and `gate`. A release that fails is a [`Gate`] that has not
/// `passed`; too little evidence to tell is an error.
pub fn check(study: &Study, baseline: Option<&Run>, candidate: &Run, policy: &Policy) -> Result<Gate> {
    let mut gate = crate::gate::check(&study.with_default_axioms("classic,gate")?, baseline, candidate, policy)?;
    summary::gate::word(&mut gate);
    Ok(gate)
}

/// `exir explain`: why this ranking, this document or this pair.
///
/// The default axioms are the set `default`.
pub fn explain(study: &Study, run: &Run, options: &ExplainOptions) -> Result<Explanation> {
    let study =
        if options.method.is_some() && !study.has_texts() { study } else { &study.with_default_axioms("default")? };
    let mut explanation = crate::explain::explain(study, run, options)?;
    match &mut explanation {
        Explanation::Axioms(found) => found.summary = summary::explanation::sentences(found),
        Explanation::Features(found) => found.summary = summary::features::sentences(found),
        Explanation::Words(found) => found.summary = summary::words::sentences(found),
    }
    Ok(explanation)
}

/// `exir fit`: an additive ranker, fitted to judgments or as a surrogate of a run or a ranker.
pub fn fit(study: &Study, options: &FitOptions) -> Result<Fitted> {
    let searched = |ranker: &RankerSpec| {
        let depth =
            options.depth.or(study.features.as_ref().and(options.run.as_ref()).map(|_| *SearchOptions::DEPTHS.end()));
        crate::search::search(
            study,
            &SearchOptions { ranker: ranker.clone(), run: options.run.clone(), exhaustive: false, depth },
        )
    };
    let run =
        options.ranker.as_ref().map(searched).transpose()?.map(|report| report.run).or_else(|| options.run.clone());
    let fitted = crate::fit::fit(study, &FitOptions { run, ..options.clone() })?;
    Ok(Fitted { summary: summary::fit::sentences(&fitted), ..fitted })
}

/// `exir pairs`: gives `sink` every pair's verdicts, a query at a time. A [`PairWriter`](crate::PairWriter) writes them.
///
/// The default axioms are the set `default`.
pub fn pairs(
    study: &Study,
    run: &Run,
    options: &PairOptions,
    mut sink: impl FnMut(PairTable) -> Result<()>,
) -> Result<PairReport> {
    let report = verdicts::each(&study.with_default_axioms("default")?, run, options, &mut sink)?;
    Ok(PairReport { notes: notes::of_pairs(&report, options.ties), ..report })
}

/// `exir rerank`: sorts the top of each ranking by the sum of the axioms, or by a forest that is fitted to them.
///
/// The default axioms are the set `default` and ORIG, which here is the run itself.
pub fn rerank(study: &Study, run: &Run, options: &RerankOptions) -> Result<Reranked> {
    let reranked = crate::rerank::rerank(&study.with_default_axioms("default,ORIG")?, run, options)?;
    Ok(Reranked { notes: notes::of_reranking(&reranked), ..reranked })
}

/// `exir search`: makes a run by searching the collection, or by re-ranking with any ranker.
pub fn search(study: &Study, options: &SearchOptions) -> Result<SearchReport> {
    let report = crate::search::search(study, options)?;
    Ok(SearchReport { notes: notes::of_search(&report), ..report })
}

/// A ranker's scores for the top of each run, for [`Study::with_measures`].
pub fn measure(study: &Study, ranker: &RankerSpec, runs: &[Run], depth: usize) -> Result<Vec<Run>> {
    let options = |run: &Run| SearchOptions {
        ranker: ranker.clone(),
        run: Some(run.clone()),
        exhaustive: false,
        depth: Some(depth),
    };
    runs.iter().map(|run| Ok(crate::search::search(study, &options(run))?.run.named(&ranker.name))).collect()
}

/// `exir search --template`: makes a run with your own query on a server. It needs no collection.
pub fn search_server(
    server: &Server,
    template: &Template,
    topics: &Topics,
    options: &ServerSearchOptions,
    progress: &dyn Progress,
) -> Result<SearchReport> {
    let report = crate::search::by_template(server, template, topics, options, progress)?;
    Ok(SearchReport { notes: notes::of_search(&report), ..report })
}

/// `exir search --endpoint`: makes a log by asking any HTTP search service. It needs no collection.
pub fn search_endpoint(topics: &Topics, options: &EndpointOptions, progress: &dyn Progress) -> Result<SearchLog> {
    let log = crate::search::by_endpoint(topics, options, progress)?;
    Ok(SearchLog { notes: notes::of_log(&log), ..log })
}

fn with_notes(report: DatasetReport) -> DatasetReport {
    DatasetReport { notes: notes::of_dataset(&report), ..report }
}

/// `exir dataset mine`: finds pairs of real documents where an axiom says which must win.
///
/// The default axioms are the set `classic`.
pub fn mine(study: &Study, options: &MineOptions, sink: &mut dyn InstanceSink) -> Result<DatasetReport> {
    dataset::mine(&study.with_default_axioms("classic")?, options, sink).map(with_notes)
}

/// `exir dataset perturb`: edits real documents, one controlled change at a time.
///
/// Every edit is checked by its own axiom in the strict form, whatever the study's axioms and form are.
pub fn perturb(study: &Study, options: &PerturbOptions, sink: &mut dyn InstanceSink) -> Result<DatasetReport> {
    dataset::perturb(study, options, sink).map(with_notes)
}

/// `exir dataset abnirml`: makes ABNIRML's probes, of the judged documents if the study has judgments.
pub fn abnirml(study: &Study, options: &AbnirmlOptions, sink: &mut dyn InstanceSink) -> Result<DatasetReport> {
    dataset::abnirml(study, options, sink).map(with_notes)
}

/// `exir dataset ares`: writes pairs of pseudo-queries for documents, with the axioms' preference, as JSON Lines.
pub fn ares(
    collection: &Collection,
    options: &AresOptions,
    out: &mut dyn Write,
    progress: &dyn Progress,
) -> Result<AresReport> {
    let report = dataset::ares(collection, options, out, progress)?;
    Ok(AresReport { notes: notes::of_ares(&report), ..report })
}

/// `exir dataset import`: turns your own pairs of texts into a probe.
pub fn import(
    pairs: impl IntoIterator<Item = TextPair>,
    options: &ImportOptions,
    sink: &mut dyn InstanceSink,
) -> Result<DatasetReport> {
    dataset::import(pairs, options, sink).map(with_notes)
}

/// `exir dataset export`: writes each strict preference that no judgment contradicts as a training triple.
pub fn export_triples(dataset: &Dataset, options: TripleOptions, out: &mut dyn Write) -> Result<Triples> {
    let triples = dataset::export::triples(dataset, options, out)?;
    Ok(Triples { notes: notes::of_triples(&triples), ..triples })
}

/// `exir dataset export --as files`: writes documents, topics and candidates into a new folder, for a
/// ranker that reads only files.
pub fn export_files(dataset: &Dataset, folder: &Path) -> Result<()> {
    dataset::export::files(dataset, folder)
}

/// `exir probe`: how often each ranker meets each axiom of a dataset, and which way each probe tips it.
pub fn probe(dataset: &Dataset, options: &ProbeOptions, progress: &dyn Progress) -> Result<Probing> {
    let probing = crate::probe::probe(dataset, options, progress)?;
    Ok(Probing { summary: summary::probe::sentences(&probing), ..probing })
}

/// What `exir index` built.
pub struct IndexReport {
    /// The index, open.
    pub index: Index,
    /// Its size and its analyser, in a sentence.
    pub summary: String,
}

/// `exir index`: builds an index to reuse. One that is already in `folder` stays until the new one is whole.
pub fn index(documents: &Path, folder: &Path, options: &IndexOptions, progress: &dyn Progress) -> Result<IndexReport> {
    let index = Index::create(documents, folder, options, progress)?;
    Ok(IndexReport { summary: notes::of_index(index.summary()), index })
}

fn or_built_in(axioms: &[Arc<Axiom>]) -> Result<Vec<Arc<Axiom>>> {
    Ok(if axioms.is_empty() { Catalog::built_in()?.axioms().to_vec() } else { axioms.to_vec() })
}

/// `exir catalog`: these axioms in full or, without any, a list of the built-in ones.
pub fn catalog(axioms: &[Arc<Axiom>]) -> Result<Listing> {
    Ok(Listing::new(or_built_in(axioms)?.iter().map(|axiom| &**axiom), !axioms.is_empty()))
}

/// What `exir catalog --test` found.
#[derive(Debug)]
pub struct ExampleReport {
    /// How many examples were run.
    pub examples: usize,
    /// Each one that failed, with its place.
    pub failures: Vec<Error>,
    /// The counts, in a sentence.
    pub summary: String,
}

/// `exir catalog --test`: runs the worked examples of these axioms or, without any, of the built-in ones.
/// An axiom that has none is an error.
pub fn test_examples(axioms: &[Arc<Axiom>]) -> Result<ExampleReport> {
    let (mut examples, mut failures) = (0, Vec::new());
    for axiom in &or_built_in(axioms)? {
        let place = axiom.origin.as_ref().map_or(Path::new(&axiom.name), |origin| &origin.path);
        if axiom.examples.is_empty() {
            return Err(Error::input("there are no examples to test")
                .advise("Add a list `examples` to the file.")
                .in_file(place));
        }
        examples += axiom.examples.len();
        for example in &axiom.examples {
            if let Err(error) = example.check(axiom) {
                failures.push(error.at_line(place, example.line));
            }
        }
    }
    Ok(ExampleReport { summary: notes::of_examples(examples - failures.len(), examples), examples, failures })
}

/// For a signal handler: stops every ranker program, removes unfinished files, and calls `exit` before more can start.
pub fn shut_down(exit: impl FnOnce()) {
    ranker::stop_all(|| scratch::abandon(exit));
}
