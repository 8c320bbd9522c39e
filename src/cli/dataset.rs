//! `exir dataset`.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};

use super::inputs::{Inputs, Loader};
use super::options::{Judging, Relevance, Sources, count, length_margin};
use super::{Context, Outcome, output};
use crate::Run;
use crate::axiom::{CompiledAxioms, Form, Margin};
use crate::collection::scoring::Formula;
use crate::dataset::{self, Abnirml, Dataset, Expect, Made, Maker, Mine, Perturb, Writer, export};
use crate::error::{Error, Result};
use crate::io::layout::Part;
use crate::pairs::{PreparedAxioms, Provenance, Study};
use crate::progress::Progress;
use crate::report::left_out;
use crate::report::wording::{counted, listed, number};
use crate::search::search;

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
        #[arg(long, value_name = "N", default_value_t = 100)]
        cap: usize,
        /// What counts as the same length: a share such as 10%, or tokens such as 10 [default: by --form]
        #[arg(long, value_name = "MARGIN", value_parser = length_margin)]
        length_margin: Option<Margin>,
    },
    /// Edit real documents, one controlled change at a time
    ///
    /// --axioms picks edits, by their names or their axioms'. Every edit is checked in the strict form.
    #[command(after_help = "Example:\n  exir dataset perturb --run run.trec --depth 20 --output edits.jsonl")]
    Perturb {
        #[command(flatten)]
        from: Origin,
        /// Leave out texts of more words, which a model would cut
        #[arg(long, value_name = "N")]
        max_words: Option<usize>,
        /// Unrelated words to insert for LNC1
        #[arg(long, value_name = "N", default_value_t = 5, value_parser = count::<1, 10_000>, hide_short_help = true)]
        fillers: usize,
        /// Copies of a document for LNC2
        #[arg(long, value_name = "N", default_value_t = 2, value_parser = count::<2, 100>, hide_short_help = true)]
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
        #[arg(long, value_name = "N", default_value_t = 100)]
        cap: usize,
        /// Report manipulations of relevant and other documents apart
        #[arg(long, requires = "qrels", hide_short_help = true)]
        by_relevance: bool,
        #[command(flatten)]
        relevance: Relevance,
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
        sources: Sources,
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
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = count::<1, 2000>)]
    depth: usize,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    to: Target,
}

impl Origin {
    fn load(&self, judging: &Judging, context: &Context) -> Result<(Inputs, Run)> {
        let mut loader = Loader::new(context, self.to.files()?)?;
        let run = self.run.as_ref().map(|path| loader.run(path, &self.sources)).transpose()?;
        let inputs = loader.inputs(&self.sources, judging, &run.iter().collect::<Vec<_>>(), "classic")?;
        let run = run.map_or_else(
            || {
                search(&inputs.study(&self.sources, judging, context), Formula::BM25, self.depth, "bm25")
                    .map(|run| self.sources.as_asked(run))
            },
            Ok,
        )?;
        inputs.qrels.iter().try_for_each(|qrels| crate::pairs::check_judgments(qrels, &run))?;
        Ok((inputs, run))
    }

    fn generate(&self, prepared: &PreparedAxioms, run: &Run, maker: &dyn Maker, context: &Context) -> Result<Made> {
        let record =
            Provenance { command: Some(context.invocation.command()), ..Provenance::new(prepared.study, &[run]) };
        crate::pairs::Unavailable::notes(&prepared.unavailable).iter().for_each(|note| context.console.notice(note));
        self.to
            .write(context, |out| dataset::generate(prepared, run, self.depth, maker, Writer::new(Some(record), out)))
    }
}

impl Target {
    fn files(&self) -> Result<&[PathBuf]> {
        output::named(&self.output, &["jsonl", "json"])
    }

    fn write(&self, context: &Context, write: impl FnOnce(&mut dyn std::io::Write) -> Result<Made>) -> Result<Made> {
        let mut made = Made::default();
        output::stream(self.output.as_deref(), context, |out| write(out).map(|written| made = written))?;
        if !made.counts.is_empty() {
            let counts = listed(made.counts.iter().map(|(name, &count)| format!("{name} {}", number(count))));
            context
                .console
                .notice(&format!("Wrote {}: {counts}.", counted(made.counts.values().sum::<u64>(), "instance")));
        }
        left_out(&made.skipped).iter().for_each(|note| context.console.notice(note));
        Ok(made)
    }
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let limit = |cap: &usize| if *cap == 0 { usize::MAX } else { *cap };
    match &args.command {
        Command::Mine { from, cap, length_margin } => {
            let (inputs, run) = from.load(&from.judging, context)?;
            let study = inputs.study(&from.sources, &from.judging, context);
            let (axioms, unavailable) = study.available(&study.axioms)?;
            let prepared = study
                .prepare_with(CompiledAxioms::with_length_margin(axioms, study.form, *length_margin), unavailable)?;
            let made = from.generate(
                &prepared,
                &run,
                &Mine { cap: limit(cap), length_margin: length_margin.unwrap_or(study.form.margin()) },
                context,
            )?;
            let silent: Vec<_> = prepared
                .compiled
                .axioms
                .iter()
                .map(|axiom| &axiom.name)
                .filter(|name| !made.counts.is_empty() && !made.counts.contains_key(*name))
                .collect();
            (!silent.is_empty())
                .then(|| context.console.notice(&format!("No instance was found for {}.", listed(silent))));
        }
        Command::Perturb { from, max_words, fillers, copies } => {
            let names: Vec<_> = from
                .judging
                .axioms
                .iter()
                .flat_map(|list| list.split(','))
                .map(|name| name.trim().to_owned())
                .filter(|name| name != "all")
                .collect();
            context.invocation.refuse(&["orig"], "on edits")?;
            if from.judging.form != Form::Strict {
                context.invocation.refuse(&["form"], "on edits, which are all checked in the strict form")?;
            }
            let edits = Perturb::select(&names)?;
            let judging = Judging { axioms: Vec::new(), ..from.judging.clone() };
            let (inputs, run) = from.load(&judging, context)?;
            let study = Study {
                axioms: Perturb::axioms()?,
                form: Form::Strict,
                ..inputs.study(&from.sources, &judging, context)
            };
            let mut maker = Perturb::new(edits, study.collection)?;
            (maker.fillers, maker.copies, maker.max_words) = (*fillers, *copies, max_words.unwrap_or(usize::MAX));
            let made = from.generate(&study.prepare(&[])?, &run, &maker, context)?;
            let unedited = maker
                .edits
                .iter()
                .map(|edit| (edit.name, made.documents - made.counts.get(edit.axiom).unwrap_or(&0)))
                .filter(|(_, count)| *count > 0);
            let unedited = listed(unedited.map(|(name, count)| format!("{name} {}", number(count))));
            (!unedited.is_empty()).then(|| {
                context.console.notice(&format!(
                    "Of {}, these allow no such edit: {unedited}.",
                    counted(made.documents, "document")
                ))
            });
        }
        Command::Abnirml { from, probes, cap, by_relevance, relevance } => {
            context.invocation.refuse(&["axioms", "form", "vectors", "orig"], "on probes, which use no axiom")?;
            if !by_relevance {
                context.invocation.refuse(&["relevance-level"], "without --by-relevance")?;
            }
            let (inputs, run) = from.load(&from.judging, context)?;
            let study = inputs.study(&from.sources, &from.judging, context);
            let mut maker = Abnirml::new(probes, study.collection)?;
            (maker.cap, maker.split_at) = (limit(cap), by_relevance.then_some(relevance.relevance_level));
            from.generate(
                &study.prepare_with(CompiledAxioms::new(Vec::new(), study.form), Vec::new())?,
                &run,
                &maker,
                context,
            )?;
        }
        Command::Import { table, unordered, sources, to } => {
            let mut loader = Loader::new(context, to.files()?)?;
            loader.claim(table)?;
            let named =
                sources.index.is_some() || sources.documents.docs.is_some() || sources.documents.collection.is_some();
            let collection = (named || Part::Documents.find(&sources.documents.folder()).is_ok())
                .then(|| loader.collection(sources))
                .transpose()?;
            let name = table.file_prefix().unwrap_or_default().to_string_lossy();
            let expect = if *unordered { Expect::Change } else { Expect::Tendency };
            let record = Provenance {
                command: Some(context.invocation.command()),
                ..Provenance::of_collection(collection.as_ref())
            };
            to.write(context, |out| {
                dataset::import(table, &name, expect, collection.as_ref(), Writer::new(Some(record), out))
            })?;
        }
        Command::Export { dataset, kind, include, to } => {
            Loader::new(context, to.files()?)?.claim(dataset)?;
            let dataset = Dataset::read(dataset)?;
            if *kind == Export::Files {
                context.invocation.refuse(&["include"], "on files, which hold every instance")?;
                export::files(
                    &dataset,
                    to.output
                        .as_ref()
                        .ok_or_else(|| Error::new("files need a folder").advise("Name it with --output."))?,
                )?;
            } else {
                let options = export::TripleOptions {
                    with_origin: *kind == Export::LabelledTriples,
                    weak: include.contains(&Doubtful::Weak),
                    contradicted: include.contains(&Doubtful::Contradicted),
                };
                let mut triples = export::Triples::default();
                output::stream(to.output.as_deref(), context, |out| {
                    export::triples(&dataset, options, out).map(|counts| triples = counts)
                })?;
                context.console.notice(&exported(triples));
            }
        }
    }
    Ok(Outcome::Done)
}

fn exported(triples: export::Triples) -> String {
    let left_out = [
        (triples.weak, "where equal scores would do"),
        (triples.contradicted, "that the judgments contradict"),
        (triples.without_preference, "with no preference between two texts"),
    ];
    let left_out = left_out.iter().filter(|(count, _)| *count > 0);
    let left_out = listed(left_out.map(|(count, why)| format!("{} {why}", counted(*count, "instance"))));
    let written = format!("Wrote {}.", counted(triples.written, "triple"));
    if left_out.is_empty() { written } else { format!("{written} Left out: {left_out}.") }
}
