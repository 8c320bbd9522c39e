//! Makes instances by editing real documents (Rosset et al. 2019; Cheng and Fang 2020).

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::biases::{self, BIASES, Bias};
use super::edits::{EDITS, Edit, Proof, Subject};
use super::sink::InstanceSink;
use super::unrelated::UnrelatedText;
use super::{DatasetReport, Expect, Instance, Instances, Text, generate, source_run};
use crate::axiom::{Axiom, Catalog, Form, Pair, QueryMatch, Terms, Verdict};
use crate::collection::Passage;
use crate::data::{Entry, QueryId, Run, same_name};
use crate::error::{Error, Result, check_range};
use crate::pairs::{Lack, PreparedAxioms, Study, Unavailable, docs};
use crate::stats::Seed;

/// How to make instances by editing.
#[derive(Debug, Clone)]
pub struct PerturbOptions {
    /// The run whose documents to use; by default, BM25's.
    pub run: Option<Run>,
    /// Documents per query.
    pub depth: usize,
    /// Edits, by their names or their axioms'; by default, all that test an axiom. `biases` names four more.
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
    let (edits, mut biases) = select(&options.edits)?;
    let lacking = biases.extract_if(.., |bias| bias.0 == biases::LITERAL && !study.collection.has_vectors());
    let unavailable: Vec<_> =
        lacking.map(|bias| Unavailable { name: bias.0.to_owned(), reason: Lack::Vectors }).collect();
    if edits.is_empty() && biases.is_empty() {
        return Err(Error::usage("literal-bias needs other names for words").advise("Pass --vectors."));
    }
    let study = &Study {
        axioms: proving_axioms(biases.iter().any(|bias| bias.0 == biases::LITERAL))?,
        form: Form::Strict,
        ..study.clone()
    };
    let run = source_run(study, options.run.as_ref(), options.depth)?;
    let editor = Editor {
        unrelated_text: UnrelatedText::of(&study.collection)?,
        prepared: PreparedAxioms::new(study)?,
        edits,
        biases,
        options,
    };
    let report = generate(study, &run, options.depth, sink, |query, entries| editor.instances(query, entries))?;
    let names = editor
        .edits
        .iter()
        .map(|edit| (edit.name, edit.axiom))
        .chain(editor.biases.iter().map(|bias| (bias.0, bias.0)));
    let not_edited =
        names.map(|(name, counted_as)| (name, report.documents - report.counts.get(counted_as).unwrap_or(&0)));
    Ok(DatasetReport { not_edited: not_edited.filter(|(_, count)| *count > 0).collect(), unavailable, ..report })
}

/// The edits with these names or for these axioms, or else all of them; and the biases that are named.
fn select(lists: &[String]) -> Result<(Vec<&'static Edit>, Vec<&'static Bias>)> {
    let mut names: Vec<_> = lists.iter().flat_map(|list| list.split(',')).map(str::trim).collect();
    let is_bias = |bias: &Bias, name: &str| same_name(bias.0, name) || same_name(biases::ALL, name);
    let biases = BIASES.iter().filter(|bias| names.iter().any(|name| is_bias(bias, name))).collect();
    let wants_all = names.is_empty() || names.contains(&"all");
    names.retain(|&name| name != "all" && !BIASES.iter().any(|bias| is_bias(bias, name)));
    let is = |edit: &Edit, name: &str| {
        same_name(edit.name, name) || same_name(edit.axiom, name) || edit.axiom.strip_suffix("-triple") == Some(name)
    };
    if let Some(name) = names.iter().find(|name| !EDITS.iter().any(|edit| is(edit, name))) {
        let of_biases = BIASES.iter().map(|bias| bias.0).chain([biases::ALL]);
        return Err(Error::unknown(
            "edit",
            name,
            EDITS.iter().flat_map(|edit| [edit.name, edit.axiom]).chain(of_biases),
        ));
    }
    Ok((EDITS.iter().filter(|edit| wants_all || names.iter().any(|name| is(edit, name))).collect(), biases))
}

/// The axioms that prove edits. STMC1 brings the similarities of words, which one bias needs.
fn proving_axioms(with_similarity: bool) -> Result<Vec<Arc<Axiom>>> {
    let mut names: Vec<_> =
        EDITS.iter().filter_map(|edit| if let Proof::Axiom(name) = edit.proof { Some(name) } else { None }).collect();
    names.extend(with_similarity.then_some("STMC1"));
    Ok(Catalog::built_in()?.select(&names)?.axioms)
}

struct Editor<'a> {
    prepared: PreparedAxioms<'a>,
    edits: Vec<&'static Edit>,
    biases: Vec<&'static Bias>,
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
        let (mut drafts, mut texts, mut biased) = (Vec::new(), Vec::new(), Vec::new());
        for document in &candidates.documents {
            let (subject, original) = (
                Subject {
                    query: &candidates.query,
                    candidates: &candidates,
                    terms: &terms,
                    document,
                    fillers: &fillers,
                    filler_count: self.options.fillers,
                    copies: self.options.copies,
                },
                texts.len(),
            );
            texts.push(document.passage.document.text.clone());
            for (name, make) in &self.biases {
                if let Some(pair) = make(&subject).filter(|pair| pair.iter().all(|text| self.fits(text))) {
                    biased.push(Instance::new(
                        name,
                        Expect::Tendency,
                        name,
                        pair.map(|text| Text::edited(document, text)),
                    ));
                }
            }
            for &edit in &self.edits {
                let mut rng = Seed(study.seed).named(query).named(&document.passage.document.id).named(edit.name).rng();
                let fits = |edited: &Vec<String>| edited.iter().chain([&texts[original]]).all(|text| self.fits(text));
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
        if let Some(first) = biased.first_mut() {
            first.candidates =
                candidates.documents.iter().map(|document| document.passage.document.text.clone()).collect();
        }
        Ok(Box::new(instances.into_iter().chain(biased)))
    }

    fn fits(&self, text: &str) -> bool {
        self.options.max_words.is_none_or(|most| text.split_whitespace().count() <= most)
    }
}

/// Whether a second edit, if there is one, changed the counts exactly as the first did.
fn even_steps(versions: &[&QueryMatch]) -> bool {
    versions.windows(3).all(|three| {
        (0..three[0].counts.len())
            .all(|term| three[0].counts[term] + three[2].counts[term] == 2 * three[1].counts[term])
    })
}
