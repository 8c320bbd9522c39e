//! Makes instances by editing real documents (Rosset et al. 2019; Cheng and Fang 2020).

use std::sync::Arc;

use super::edits::{EDITS, Edit, Proof, Subject};
use super::unrelated::UnrelatedText;
use super::{Instance, Instances, Maker, Text};
use crate::axiom::{Axiom, Catalog, Form, Pair, QueryMatch, Terms, Verdict};
use crate::collection::{Collection, Passage};
use crate::data::{Entry, QueryId, same_name};
use crate::error::{Error, Result};
use crate::pairs::PreparedAxioms;
use crate::stats::Seed;

pub struct Perturb {
    pub edits: Vec<&'static Edit>,
    /// Fillers to insert.
    pub fillers: usize,
    /// Copies in a repeated document.
    pub copies: usize,
    /// No text is longer, so that a model which truncates sees all of it.
    pub max_words: usize,
    unrelated_text: UnrelatedText,
}

impl Perturb {
    /// The edits with these names or for these axioms; all of them if none is named.
    pub fn select(names: &[String]) -> Result<Vec<&'static Edit>> {
        let is = |edit: &Edit, name: &str| {
            same_name(edit.name, name)
                || same_name(edit.axiom, name)
                || edit.axiom.strip_suffix("-triple") == Some(name)
        };
        if let Some(name) = names.iter().find(|name| !EDITS.iter().any(|edit| is(edit, name))) {
            return Err(Error::unknown("edit", name, EDITS.iter().flat_map(|edit| [edit.name, edit.axiom])));
        }
        Ok(EDITS.iter().filter(|edit| names.is_empty() || names.iter().any(|name| is(edit, name))).collect())
    }

    pub fn new(edits: Vec<&'static Edit>, collection: &Collection) -> Result<Self> {
        Ok(Self { edits, fillers: 5, copies: 2, max_words: usize::MAX, unrelated_text: UnrelatedText::of(collection)? })
    }

    /// The axioms that prove edits. The judge must have them, in their strict form.
    pub fn axioms() -> Result<Vec<Arc<Axiom>>> {
        let names: Vec<_> = EDITS
            .iter()
            .filter_map(|edit| if let Proof::Axiom(name) = edit.proof { Some(name) } else { None })
            .collect();
        Ok(Catalog::built_in()?.select(&names)?.axioms)
    }
}

impl Maker for Perturb {
    fn instances<'a>(
        &'a self,
        prepared: &'a PreparedAxioms,
        query: &QueryId,
        entries: &[Entry],
    ) -> Result<Instances<'a>> {
        let study = prepared.study;
        let (candidates, _) = prepared.load(query, &[entries])?;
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
                    filler_count: self.fillers,
                    copies: self.copies,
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
                        .all(|text| text.split_whitespace().count() <= self.max_words)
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
            prepared.of_passages(query, passages, lexicon)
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
