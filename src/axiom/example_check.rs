//! Runs an axiom on a worked example, outside any collection.

use std::sync::Arc;

use serde_json::Value;

use super::candidates::QueryMatch;
use super::examples::Example;
use super::{Axiom, Candidates, CompiledAxioms, Form, Query};
use crate::collection::{Passage, Similarity, Word};
use crate::data::Document;
use crate::error::{Error, Result};
use crate::text::{Analyser, Language, Lexicon};

/// The similarities of words in examples; all others are 0.
const SIMILARITIES: &[(&str, &str, f64)] =
    &[("a", "b", 0.8), ("a", "c", 0.1), ("b", "c", 0.2), ("a", "s", 0.5), ("b", "r", 0.7)];
const MEAN_LENGTH: f64 = 10.0;
impl Example {
    /// Fails unless the axiom gives the expected verdict in both forms, and its mirror when the
    /// documents are swapped.
    pub fn check(&self, axiom: &Arc<Axiom>) -> Result<()> {
        for form in [Form::Strict, Form::Relaxed] {
            let compiled = CompiledAxioms::new(vec![Arc::clone(axiom)], form);
            let mut candidates = candidates(&self.query, &self.documents, self.language, &compiled)?;
            candidates.query.fields.clone_from(&self.query_fields);
            let (expected, found) =
                (*self.expected.of(form), compiled.measure(&candidates)?.judge(&[[0, 1], [1, 0]]).remove(0));
            if found != [expected, -expected] {
                return Err(Error::input(format!(
                    "{} gives {} in the {} form, and the example expects {expected}",
                    axiom.name,
                    found[0],
                    form.name()
                ))
                .advise(format!("The example: {}", self.written)));
            }
        }
        Ok(())
    }
}

/// Candidates outside any collection, with the examples' idfs and similarities.
pub(crate) fn candidates(
    query: &str,
    documents: &[Document],
    language: Language,
    compiled: &CompiledAxioms,
) -> Result<Candidates> {
    let mut lexicon = Lexicon::new(Arc::new(Analyser::of(language)));
    let words: Vec<_> = query
        .split_whitespace()
        .map(|word| match word.split_once(':').map(|(word, idf)| (word, idf.parse::<f64>())) {
            Some((word, Ok(idf))) if idf > 0.0 => (word, Some(idf)),
            _ => (word, None),
        })
        .collect();
    let text = words.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(" ");
    let mut query = Query::of_tokens(&text, &lexicon.analyse(&text), &lexicon);
    let idf = |form: &str| {
        words.iter().filter(|(word, _)| word.eq_ignore_ascii_case(form)).find_map(|(_, idf)| *idf).unwrap_or(1.0)
    };
    query.set_statistics(&query.terms.iter().map(|term| idf(&term.form)).collect::<Vec<_>>(), MEAN_LENGTH);
    let passage = |(number, document): (usize, &Document)| Passage {
        tokens: lexicon.analyse(&document.text),
        document: Document { id: number.to_string()[..].into(), ..document.clone() },
    };
    let passages = (1..).zip(documents).map(passage).collect();
    let mut candidates = Candidates::new(query, passages, &lexicon, Some(&Listed));
    let passages: Vec<_> = candidates.documents.iter().skip(2).map(|query_match| query_match.passage.clone()).collect();
    candidates.add_feedback(&passages, |_| Ok(1.0))?;
    if compiled.needs.relations {
        candidates.add_relations(&Listed, &mut lexicon, |text, lexicon| Ok(lexicon.analyse(text)))?;
    }
    for field in &compiled.needs.texts {
        let passages = candidates
            .field_texts(field)
            .into_iter()
            .map(|text| Passage::loose(text.clone(), lexicon.analyse(&text)))
            .collect();
        candidates.add_field(field, passages, &lexicon, Some(&Listed));
    }
    // An example gives a document's features, grade and other score as its fields.
    for name in &compiled.needs.features {
        let value = |document: &QueryMatch| document.field(name).and_then(Value::as_f64).unwrap_or(f64::NAN);
        candidates.features.insert(name.clone(), candidates.documents.iter().map(value).collect());
    }
    for query_match in &mut candidates.documents {
        let number = |name| query_match.field(name).and_then(Value::as_f64).unwrap_or(f64::NAN);
        (query_match.grade, query_match.other_scores) = (number("grade"), vec![number("score")]);
    }
    Ok(candidates)
}

struct Listed;

impl Similarity for Listed {
    fn name(&self) -> String {
        "the examples' table".to_owned()
    }

    fn knows(&self, word: Word) -> bool {
        SIMILARITIES.iter().any(|(a, b, _)| [*a, *b].contains(&word.term))
    }

    fn table(&self, query: &[Word], words: &[Word]) -> Vec<f64> {
        let cell = |t: &str, u: &str| {
            SIMILARITIES.iter().find(|&&(a, b, _)| (a, b) == (t, u) || (b, a) == (t, u)).map_or(0.0, |entry| entry.2)
        };
        words.iter().flat_map(|word| query.iter().map(move |term| cell(term.term, word.term))).collect()
    }
}
