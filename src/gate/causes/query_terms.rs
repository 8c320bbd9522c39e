//! Part of the query is lost.

use super::KnownCause;
use super::bm25::{Bm25, Fault};
use super::forms::Form;
use crate::ranker::Broken;

const END: &str = "The end of the query is ignored. Check query parsing and any limit on its length.";
const FIRST: &str =
    "Only the first query term counts. Check the loop over the terms, and any limit on the query's length.";
const START: &str = "The start of the query is ignored. Check query parsing.";

pub struct QueryTerms;

impl KnownCause for QueryTerms {
    fn id(&self) -> &'static str {
        "query-terms"
    }

    fn faults(&self) -> &'static [Fault] {
        const {
            &[
                Fault::of_input(END, Bm25 { asked: without_last::<1>, ..Bm25::SOUND }),
                Fault::of_input(END, Bm25 { asked: without_last::<2>, ..Bm25::SOUND }),
                Fault::of_input(END, Bm25 { asked: without_last::<4>, ..Bm25::SOUND }),
                Fault::of_input(FIRST, Bm25 { asked: |terms| &terms[..terms.len().min(1)], ..Bm25::SOUND }),
                Fault::of_input(FIRST, Bm25 { words: 1, stop_words: true, ..Bm25::SOUND }),
                Fault::of_input(END, Bm25 { words: 2, ..Bm25::SOUND }),
                Fault::of_input(END, Bm25 { words: 3, ..Bm25::SOUND }),
                Fault::of_input(END, Bm25 { words: 4, ..Bm25::SOUND }),
                Fault::of_input(END, Bm25 { words: 6, ..Bm25::SOUND }),
                Fault::of_input(END, Bm25 { words: 8, ..Bm25::SOUND }),
                Fault::of_input(END, Bm25 { asked: |terms| &terms[..terms.len().div_ceil(2)], ..Bm25::SOUND }),
                Fault::of_input(START, Bm25 { asked: |terms| &terms[usize::from(terms.len() > 1)..], ..Bm25::SOUND }),
            ]
        }
    }

    fn forms(&self) -> &'static [Form] {
        &[
            Form { message: END, broken: Broken::QueryCut(2) },
            Form { message: END, broken: Broken::QueryCut(3) },
            Form { message: END, broken: Broken::QueryCut(4) },
            Form { message: END, broken: Broken::QueryCut(6) },
            Form { message: END, broken: Broken::QueryCut(8) },
            Form { message: END, broken: Broken::QueryCut(12) },
        ]
    }
}

fn without_last<const COUNT: usize>(terms: &[usize]) -> &[usize] {
    &terms[..terms.len().saturating_sub(COUNT).max(1).min(terms.len())]
}
