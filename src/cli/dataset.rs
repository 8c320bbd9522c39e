//! `exir dataset`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum};

use super::options::{Relevance, SourceArgs, StudyArgs, count};
use super::{Context, Outcome, output};
use crate::api::{Sources, StudyOptions};
use crate::axiom::Margin;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::pairs::Study;
use crate::report::saving::DATASET_ENDINGS;
use crate::{
    AbnirmlOptions, AresOptions, DatasetReport, ImportOptions, InstanceSink, JsonLines, Message, MineOptions,
    PerturbOptions, Run, TextPair, TripleOptions,
};

/// Make test cases for a ranker: pairs of texts where an axiom says which must win
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir dataset perturb --output edits.jsonl\n  exir probe edits.jsonl --ranker bm25")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find pairs among real documents
    #[command(after_help = "Example:\n  exir dataset mine --run run.trec --form strict --output mined.jsonl")]
    Mine {
        #[command(flatten)]
        from: Origin,
        /// Most instances of one axiom for one query; 0 for no limit
        #[arg(long, value_name = "N", default_value_t = MineOptions::default().cap)]
        cap: usize,
        /// What counts as the same length: a share such as 10%, or tokens such as 10 [default: by --form]
        #[arg(long, value_name = "MARGIN")]
        length_margin: Option<Margin>,
    },
    /// Edit real documents, one controlled change at a time
    ///
    /// --axioms picks edits, by their names or their axioms'. Every edit is checked in the strict form.
    /// --axioms biases makes pairs for four biases of dense retrievers instead: position, brevity, repetition and literal matching.
    #[command(after_help = "Example:\n  exir dataset perturb --run run.trec --depth 20 --output edits.jsonl")]
    Perturb {
        #[command(flatten)]
        from: Origin,
        /// Leave out texts of more words, which a model would cut
        #[arg(long, value_name = "N")]
        max_words: Option<usize>,
        /// Unrelated words to insert for LNC1
        #[arg(long, value_name = "N", default_value_t = PerturbOptions::default().fillers, value_parser = count(PerturbOptions::FILLERS), hide_short_help = true)]
        fillers: usize,
        /// Copies of a document for LNC2
        #[arg(long, value_name = "N", default_value_t = PerturbOptions::default().copies, value_parser = count(PerturbOptions::COPIES), hide_short_help = true)]
        copies: usize,
    },
    /// ABNIRML's probes: matched pairs and manipulations, of the judged documents with --qrels
    #[command(after_help = "Example:\n  exir dataset abnirml --qrels --output probes.jsonl")]
    Abnirml {
        #[command(flatten)]
        from: Origin,
        /// The probes to make, such as shuffle-words,tf-at-equal-length [default: all]
        #[arg(long, value_name = "LIST", value_delimiter = ',')]
        probes: Vec<String>,
        /// Most pairs of one probe for one query; 0 for no limit
        #[arg(long, value_name = "N", default_value_t = AbnirmlOptions::default().cap)]
        cap: usize,
        /// Report manipulations of relevant and other documents apart
        #[arg(long, requires = "qrels", hide_short_help = true)]
        by_relevance: bool,
        #[command(flatten)]
        relevance: Relevance,
    },
    /// ARES's pre-training data: two pseudo-queries from a document, and which the axioms prefer
    #[command(after_help = "Example:\n  exir dataset ares --output pairs.jsonl")]
    Ares {
        /// How many documents to use; 0 for all
        #[arg(long, value_name = "N", default_value_t = AresOptions::default().documents)]
        documents: u64,
        /// Pairs to draw from each
        #[arg(long, value_name = "N", default_value_t = AresOptions::default().pairs, value_parser = count(AresOptions::PAIRS))]
        pairs: usize,
        /// Word vectors: a GloVe, word2vec or fastText text file, or hf:MODEL [default: co-occurrence]
        #[arg(long, value_name = "FILE|hf:MODEL", value_hint = clap::ValueHint::Other, hide_short_help = true)]
        vectors: Option<String>,
        /// Seed of every random choice
        #[arg(long, value_name = "N", default_value_t = 0, hide_short_help = true)]
        seed: u64,
        #[command(flatten)]
        sources: SourceArgs,
        #[command(flatten)]
        to: Target,
    },
    /// Turn your own table of query, text1 and text2 into a probe
    #[command(after_help = "Example:\n  exir dataset import fluency.csv --output fluency.jsonl")]
    Import {
        /// The table; a field `probe` names each row's probe, and otherwise the file's name does
        table: PathBuf,
        /// The two texts have no order, as with paraphrases
        #[arg(long)]
        unordered: bool,
        #[command(flatten)]
        sources: SourceArgs,
        #[command(flatten)]
        to: Target,
    },
    /// Write a dataset as training triples, or as files for a ranker that reads only files
    #[command(after_help = "Example:\n  exir dataset export edits.jsonl --as triples --output train.jsonl")]
    Export {
        /// The dataset
        dataset: PathBuf,
        /// What to write
        #[arg(long = "as", value_name = "KIND", default_value = "triples")]
        kind: Export,
        /// Pairs to write as triples although they are no sure preference
        #[arg(long, value_name = "LIST", value_delimiter = ',')]
        include: Vec<Doubtful>,
        #[command(flatten)]
        to: Target,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Export {
    /// query, preferred and other, as sentence-transformers loads them
    Triples,
    /// The same, with axiom, form and origin
    LabelledTriples,
    /// A folder of documents, topics and candidates; give the run back to `exir probe --run`
    Files,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Doubtful {
    /// An axiom says only that one text must not score lower, as LNC2 does of a repeated one
    Weak,
    /// The judgments grade the other text higher
    Contradicted,
}

#[derive(clap::Args)]
struct Target {
    /// Write here instead of to standard output
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Origin {
    /// The run whose documents to use [default: search with BM25]
    #[arg(long)]
    run: Option<PathBuf>,
    /// Documents per query
    #[arg(long, value_name = "N", default_value_t = MineOptions::default().depth, value_parser = count(MineOptions::DEPTHS))]
    depth: usize,
    #[command(flatten)]
    study: StudyArgs,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    to: Target,
}

impl Origin {
    fn load(&self, axioms: &[String], context: &Context) -> Result<(Study, Option<Run>)> {
        let mut loader = context.loader(self.sources.sources(), self.to.file()?)?;
        let run = self.run.as_ref().map(|path| loader.run(path)).transpose()?;
        let options = StudyOptions { axioms: axioms.to_vec(), ..self.study.options(&mut loader)? };
        Ok((context.study(&mut loader, &options, run.as_slice())?, run))
    }
}

impl Target {
    fn file(&self) -> Result<Option<&Path>> {
        output::named(&self.output, DATASET_ENDINGS)
    }

    fn write(
        &self,
        context: &Context,
        make: impl FnOnce(&mut dyn InstanceSink) -> Result<DatasetReport>,
    ) -> Result<()> {
        self.stream(context, |out| Ok(make(&mut JsonLines(out))?.notes))
    }

    /// Shows the notes that `write` returns once all is written.
    fn stream(&self, context: &Context, write: impl FnOnce(&mut dyn Write) -> Result<Vec<Message>>) -> Result<()> {
        let mut notes = Vec::new();
        output::stream(self.output.as_deref(), context, |out| write(out).map(|own| notes = own))?;
        context.console.notes(notes);
        Ok(())
    }
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let given = &context.invocation.typed;
    match &args.command {
        &Command::Mine { ref from, cap, length_margin } => {
            let (study, run) = from.load(&from.study.axioms, context)?;
            let options = MineOptions { run, depth: from.depth, cap, length_margin };
            from.to.write(context, |sink| crate::mine(&study, &options, sink))?;
        }
        &Command::Perturb { ref from, max_words, fillers, copies } => {
            given.check_perturb(from.study.form)?;
            let (study, run) = from.load(&[], context)?;
            let options =
                PerturbOptions { run, depth: from.depth, edits: from.study.axioms.clone(), fillers, copies, max_words };
            from.to.write(context, |sink| crate::perturb(&study, &options, sink))?;
        }
        Command::Abnirml { from, probes, cap, by_relevance, relevance } => {
            let by_relevance = by_relevance.then_some(relevance.relevance_level);
            let options =
                AbnirmlOptions { run: None, depth: from.depth, probes: probes.clone(), cap: *cap, by_relevance };
            given.check_abnirml(&options)?;
            let (study, run) = from.load(&from.study.axioms, context)?;
            from.to.write(context, |sink| crate::abnirml(&study, &AbnirmlOptions { run, ..options }, sink))?;
        }
        &Command::Ares { documents, pairs, ref vectors, seed, ref sources, ref to } => {
            let mut loader = context.loader(sources.sources(), to.file()?)?;
            given.check_ares()?;
            let (collection, options) = (loader.collection()?, AresOptions { documents, pairs, seed });
            let collection = loader.with_vectors(collection, vectors.as_deref())?;
            to.stream(context, |out| Ok(crate::ares(&collection, &options, out, &*loader.progress)?.notes))?;
        }
        Command::Import { table, unordered, sources, to } => {
            let mut loader = context.loader(sources.sources(), to.file()?)?;
            loader.claim(table)?;
            let pairs = TextPair::read_all(table, loader.sources.other_encoding)?;
            let options = ImportOptions {
                name: table.file_prefix().unwrap_or_default().to_string_lossy().into_owned(),
                unordered: *unordered,
                collection: loader.any_collection()?,
                command: Some(context.invocation.command()),
            };
            to.write(context, |sink| crate::import(pairs, &options, sink))?;
        }
        Command::Export { dataset, kind, include, to } => {
            context.loader(Sources::default(), to.file()?)?.claim(dataset)?;
            export(&Dataset::read(dataset)?, *kind, include, to, context)?;
        }
    }
    Ok(Outcome::Done)
}

fn export(dataset: &Dataset, kind: Export, include: &[Doubtful], to: &Target, context: &Context) -> Result<()> {
    if kind == Export::Files {
        context.invocation.typed.check_export_files()?;
        let folder =
            to.output.as_ref().ok_or_else(|| Error::usage("files need a folder").advise("Name it with --output."))?;
        return crate::export_files(dataset, folder);
    }
    let options = TripleOptions {
        with_origin: kind == Export::LabelledTriples,
        weak: include.contains(&Doubtful::Weak),
        contradicted: include.contains(&Doubtful::Contradicted),
    };
    to.stream(context, |out| Ok(crate::export_triples(dataset, options, out)?.notes))
}
