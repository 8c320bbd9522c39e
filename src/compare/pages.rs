//! A query's first page before and after, as a reader would see it.

use serde::Serialize;

use super::FIRST_PAGE;
use super::alignment::{Alignment, Release};
use super::difference::Difference;
use crate::data::{DocId, Document, QueryId, record};

/// A title is cut to this many characters.
const TITLE_LENGTH: usize = 100;
const TITLES: [&str; 4] = ["title", "name", "product_title", "headline"];

/// How much a query's top results changed.
#[derive(Debug, Clone, Serialize)]
pub struct QueryChange {
    /// The query's id.
    pub query: QueryId,
    /// Its text.
    pub text: String,
    /// Rank-biased overlap of the top 20; 1 for no change, and 0 if a list is empty.
    pub overlap: f64,
    /// The measure before and after, if the query is judged.
    pub effectiveness: Option<[f64; 2]>,
    /// The baseline's first page.
    pub before: Vec<Listed>,
    /// The candidate's.
    pub after: Vec<Listed>,
}

/// A result on a page.
#[derive(Debug, Clone, Serialize)]
pub struct Listed {
    /// Its id in this run.
    pub doc: DocId,
    /// Its title, or else the start of its text; `None` if it has neither.
    pub title: Option<String>,
    /// Its rank in the other run, from 1; `None` if that does not return it.
    pub other_rank: Option<usize>,
    /// The other run's collection lacks it.
    pub churned: bool,
}

impl QueryChange {
    pub(crate) fn new(difference: &Difference, alignment: &Alignment) -> Self {
        let (query, Alignment { baseline, candidate, .. }) = (&difference.query, alignment);
        let page = |own: &Release, other: &Release| {
            let listed = |doc: &DocId| {
                let shared = own.shared_id(doc);
                let mut others = other.served.served(query, usize::MAX).iter();
                Listed {
                    doc: doc.clone(),
                    title: own.documents.get(doc).and_then(title),
                    other_rank: others.position(|entry| other.shared_id(&entry.doc) == shared).map(|at| at + 1),
                    churned: alignment.deleted.contains(shared) || alignment.added.contains(shared),
                }
            };
            own.served.served(query, FIRST_PAGE).iter().map(|entry| listed(&entry.doc)).collect()
        };
        Self {
            query: query.clone(),
            text: alignment.study.topics.get(query).unwrap_or_default().to_owned(),
            overlap: difference.overlap.unwrap_or(0.0),
            effectiveness: None,
            before: page(baseline, candidate),
            after: page(candidate, baseline),
        }
    }
}

fn title(document: &Document) -> Option<String> {
    let named = TITLES.iter().filter_map(|name| document.field(name)).map(record::text);
    let text = named.chain([document.text.as_str().into()]).find(|text| !text.trim().is_empty())?;
    let text = record::collapse(&text[..text.floor_char_boundary(8 * TITLE_LENGTH)]);
    Some(match text.char_indices().nth(TITLE_LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    })
}
