//! What each result adds to the query, and what is new at its rank (after GenEx, Rahimi et al. 2021, and LiEGe, Yu et al. 2022).

use serde::Serialize;

use super::annotation::confirm;
use super::case::{TOP, Text, Word};
use super::finding::Term;
use super::statement::{Fact, Note};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::data::DocId;
use crate::error::Result;

const MOST: usize = 3;
/// An aspect stands within so many tokens of a query term.
const NEAR: usize = 10;
const TASK: &str = "Say in at most ten words what a search result adds to the query. The terms are the result's own.";

pub const METHOD: Method = Method {
    name: "aspects",
    question: "What does each result add to the query, and what is new at its rank?",
    ranker: Asks::IfGiven,
    options: &["writer"],
    scope: Scope::Query,
    documents: 0..=1,
    explain: By::Words(explain),
};

/// The words that one result adds to the query.
#[derive(Debug, Serialize)]
pub struct Aspects {
    /// The document's id.
    pub doc: DocId,
    /// Its rank, unless it is below the depth.
    pub rank: Option<usize>,
    /// Those with the highest tf-idf near a query term.
    pub words: Vec<String>,
    /// The same, without those that a higher result in the top 10 shows.
    pub new: Vec<String>,
    /// A chat model's wording of `words`. Nothing tests it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phrase: Option<String>,
}

fn explain(case: &mut Case) -> Result<Finding> {
    let (mut finding, mut shown, mut annotated) = (Finding::default(), Vec::<&str>::new(), Vec::new());
    let asked = case.asked.first();
    let above = case.ranked.iter().take(TOP).take_while(|text| asked.is_none_or(|asked| asked.id != text.id));
    for text in above.chain(asked) {
        let all = weighted(case, text)?;
        let own = &all[..all.len().min(MOST)];
        let new: Vec<_> = all.iter().filter(|(word, _)| !shown.contains(&&word.term[..])).take(MOST).collect();
        if asked.is_none_or(|asked| asked.id == text.id) {
            let term = |(word, weight): &(&Word, f64)| {
                let is_new = !shown.contains(&&word.term[..]);
                Term::new(&word.form, *weight).noted(Note::AspectOf { doc: text.id.clone(), is_new })
            };
            finding.terms.extend(own.iter().map(term));
            let words: Vec<_> = own.iter().map(|(word, _)| word.form.clone()).collect();
            let ranked = case.run.top(case.id.as_deref().unwrap_or_default(), case.options.depth());
            finding.aspects.push(Aspects {
                doc: text.id.clone(),
                rank: crate::pairs::evidence::rank_of(ranked, &text.id),
                phrase: case.phrase(TASK, &words)?,
                words,
                new: new.iter().map(|(word, _)| word.form.clone()).collect(),
            });
            annotated.push((text.clone(), own.iter().map(|(word, _)| word.term.clone()).collect()));
        }
        shown.extend(own.iter().chain(new).map(|(word, _)| &word.term[..]));
    }
    let query = case.query.clone();
    let tested = confirm(case, &annotated, |word| query.count(&word.term) == 0.0)?;
    Ok(Finding { fact: Some(Fact::Aspects), terms: finding.terms, aspects: finding.aspects, ..tested })
}

/// The text's terms near a query term, or all if it holds none, by falling tf-idf. The query's own and numbers are left out.
fn weighted<'t>(case: &Case, text: &'t Text) -> Result<Vec<(&'t Word, f64)>> {
    let in_query = |word: &Word| case.query.count(&word.term) > 0.0;
    let (unmatched, mut seen) = (!text.words.iter().any(in_query), foldhash::HashSet::default());
    let is_near = |at: usize| text.words.iter().take(at + NEAR + 1).skip(at.saturating_sub(NEAR)).any(in_query);
    let near = text.words.iter().enumerate().filter(|&(at, _)| unmatched || is_near(at)).map(|(_, word)| word);
    let words: Vec<_> = near
        .filter(|word| !in_query(word) && word.term.contains(char::is_alphabetic) && seen.insert(&word.term))
        .collect();
    let idfs = case.idfs(&Vec::from_iter(words.iter().map(|word| &word.term[..])))?;
    let mut weighted: Vec<_> =
        words.into_iter().zip(idfs).map(|(word, idf)| (word, text.count(&word.term) * idf)).collect();
    weighted.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(weighted)
}
