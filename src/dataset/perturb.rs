//! Makes instances by editing real documents (Rosset et al. 2019; Cheng and Fang 2020).

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::edits::{EDITS, Edit, Proof, Subject};
use super::sink::InstanceSink;
use super::unrelated::UnrelatedText;
use super::{DatasetReport, Instance, Instances, Text, generate, source_run};
use crate::axiom::{Axiom, Catalog, Form, Pair, QueryMatch, Terms, Verdict};
use crate::collection::Passage;
use crate::data::{Entry, QueryId, Run, same_name};
use crate::error::{Error, Result, check_range};
use crate::pairs::{PreparedAxioms, Study, docs};
use crate::stats::Seed;

/// How to make instances by editing.
#[derive(Debug, Clone)]
pub struct PerturbOptions {
    /// The run whose documents to use; by default, BM25's.
    pub run: Option<Run>,
    /// Documents per query.
    pub depth: usize,
    /// Edits, by their names or their axioms'; by default, all.
    pub edits: Vec<String>,
    /// Unrelated words to insert for LNC1.
    pub fillers: usize,
    /// Copies of a document for LNC2.
    pub copies: usize,
    /// No text is longer, so that a model which truncates sees all of it.
    pub max_words: Option<usize>,
}

impl PerturbOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = super::DEPTHS;
    /// The numbers of fillers that are accepted.
    pub const FILLERS: RangeInclusive<usize> = 1..=10_000;
    /// The numbers of copies that are accepted.
    pub const COPIES: RangeInclusive<usize> = 2..=100;
}

impl Default for PerturbOptions {
    fn default() -> Self {
        Self { run: None, depth: 100, edits: Vec::new(), fillers: 5, copies: 2, max_words: None }
    }
}

/// Every edit is checked by its own axiom in the strict form, whatever the study's axioms and form are.
pub fn perturb(study: &Study, options: &PerturbOptions, sink: &mut dyn InstanceSink) -> Result<DatasetReport> {
    check_range("fillers", options.fillers, PerturbOptions::FILLERS)?;
    check_range("copies", options.copies, PerturbOptions::COPIES)?;
    let edits = select(&options.edits)?;
    let study = &Study { axioms: proving_axioms()?, form: Form::Strict, ..study.clone() };
    let run = source_run(study, options.run.as_ref(), options.depth)?;
    let editor = Editor {
        unrelated_text: UnrelatedText::of(&study.collection)?,
        prepared: PreparedAxioms::new(study)?,
        edits,
        options,
    };
    let report = generate(study, &run, options.depth, sink, |query, entries| editor.instances(query, entries))?;
    let not_edited =
        editor.edits.iter().map(|edit| (edit.name, report.documents - report.counts.get(edit.axiom).unwrap_or(&0)));
    Ok(DatasetReport { not_edited: not_edited.filter(|(_, count)| *count > 0).collect(), ..report })
}

/// The edits with these names or for these axioms; all of them if none is named.
fn select(lists: &[String]) -> Result<Vec<&'static Edit>> {
    let names: Vec<_> =
        lists.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|&name| name != "all").collect();
    let is = |edit: &Edit, name: &str| {
        same_name(edit.name, name) || same_name(edit.axiom, name) || edit.axiom.strip_suffix("-triple") == Some(name)
    };
    if let Some(name) = names.iter().find(|name| !EDITS.iter().any(|edit| is(edit, name))) {
        return Err(Error::unknown("edit", name, EDITS.iter().flat_map(|edit| [edit.name, edit.axiom])));
    }
    Ok(EDITS.iter().filter(|edit| names.is_empty() || names.iter().any(|name| is(edit, name))).collect())
}

/// The axioms that prove edits.
fn proving_axioms() -> Result<Vec<Arc<Axiom>>> {
    let names: Vec<_> =
        EDITS.iter().filter_map(|edit| if let Proof::Axiom(name) = edit.proof { Some(name) } else { None }).collect();
    Ok(Catalog::built_in()?.select(&names)?.axioms)
}

struct Editor<'a> {
    prepared: PreparedAxioms<'a>,
    edits: Vec<&'static Edit>,
    options: &'a PerturbOptions,
    unrelated_text: UnrelatedText,
}

impl Editor<'_> {
    fn instances(&self, query: &QueryId, entries: &[Entry]) -> Result<Instances<'static>> {
        let prepared = &self.prepared;
        let study = prepared.study;
        let candidates = prepared.loader.load(query, docs(entries))?;
        let fillers = self.unrelated_text.fillers(&candidates.query, study.collection.similarity()?);
        let terms = Terms::new(&candidates, Form::Strict);
        // For each draft, the places among `texts` of the original and of its edits.
        let (mut drafts, mut texts) = (Vec::new(), Vec::new());
        for document in &candidates.documents {
            let (subject, original) = (
                Subject {
                    query: &candidates.query,
                    terms: &terms,
                    document,
                    fillers: &fillers,
                    filler_count: self.options.fillers,
                    copies: self.options.copies,
                },
                texts.len(),
            );
            texts.push(document.passage.document.text.clone());
            for &edit in &self.edits {
                let mut rng = Seed(study.seed).named(query).named(&document.passage.document.id).named(edit.name).rng();
                let fits = |edited: &Vec<String>| {
                    edited
                        .iter()
                        .chain([&texts[original]])
                        .all(|text| text.split_whitespace().count() <= self.options.max_words.unwrap_or(usize::MAX))
                };
                if let Some(edited) = (edit.apply)(&subject, &mut rng).filter(fits) {
                    drafts.push((
                        edit,
                        document,
                        [original].into_iter().chain(texts.len()..texts.len() + edited.len()).collect::<Vec<_>>(),
                    ));
                    texts.extend(edited);
                }
            }
        }
        let analysed = study.collection.with_lexicon(|lexicon| {
            let passages = Passage::analysed(texts, &candidates.query.text, study.collection.source(), lexicon)?;
            prepared.loader.of_passages(query, passages, lexicon)
        })?;
        let steps: Vec<Pair> = drafts
            .iter()
            .flat_map(|(_, _, places)| places.windows(2).map(|step| [step[1] as u32, step[0] as u32]))
            .collect();
        let verdicts = prepared.compiled.measure(&analysed)?.judge(&steps);
        let (mut instances, mut step) = (Vec::new(), 0);
        for (edit, document, places) in drafts {
            let versions: Vec<_> = places.iter().map(|&place| &analysed.documents[place]).collect();
            let expected = if edit.lowers { Verdict::Second } else { Verdict::First };
            let proven = |(at, pair): (usize, &[&QueryMatch])| match edit.proof {
                Proof::Axiom(name) => prepared
                    .compiled
                    .axioms
                    .iter()
                    .zip(&verdicts)
                    .any(|(axiom, verdicts)| axiom.name == name && verdicts[step + at] == expected),
                Proof::Matches(change) => {
                    [
                        pair[1].hits.len().checked_signed_diff(pair[0].hits.len()),
                        pair[1].words.len().checked_signed_diff(pair[0].words.len()),
                    ] == [Some(change); 2]
                }
            };
            if versions.windows(2).enumerate().all(proven) && even_steps(&versions) {
                let edited = |at: usize| {
                    versions.get(at).map(|version| Text::edited(document, version.passage.document.text.clone()))
                };
                let (original, once) = (Text::of(document), edited(1).unwrap_or_default());
                let form = matches!(edit.proof, Proof::Axiom(_)).then_some(Form::Strict);
                instances.push(Instance {
                    form,
                    further: edited(2),
                    ..Instance::new(
                        edit.axiom,
                        edit.expect,
                        edit.name,
                        if edit.lowers { [original, once] } else { [once, original] },
                    )
                });
            }
            step += versions.len() - 1;
        }
        Ok(Box::new(instances.into_iter()))
    }
}

/// Whether a second edit, if there is one, changed the counts exactly as the first did.
fn even_steps(versions: &[&QueryMatch]) -> bool {
    versions.windows(3).all(|three| {
        (0..three[0].counts.len())
            .all(|term| three[0].counts[term] + three[2].counts[term] == 2 * three[1].counts[term])
    })
}
