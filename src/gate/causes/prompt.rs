//! What stands before the query or the documents was lost, exchanged or added.

use super::KnownCause;
use super::forms::Form;
use crate::ranker::{Broken, Input};

const LOST: &str = "The model's prompt is no longer given. Check the prefixes of queries and documents.";
const EXCHANGED: &str = "A query gets the documents' prompt, or the reverse. Check the prefixes of both.";
const FOREIGN: &str =
    "A prompt that is not this model's now stands before the text. Check the prefixes of queries and documents.";

/// The prompts of the common families of models: BGE, E5's instructed models and Instructor.
const BGE: &str = "Represent this sentence for searching relevant passages: ";
const INSTRUCTED: &str =
    "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery: ";
const INSTRUCTOR: &str = "Represent the question for retrieving supporting documents: ";

pub struct Prompt;

impl KnownCause for Prompt {
    fn id(&self) -> &'static str {
        "prompt"
    }

    fn forms(&self) -> &'static [Form] {
        &[
            Form { message: LOST, broken: Broken::Prompts(Some(""), None) },
            Form { message: LOST, broken: Broken::Prompts(None, Some("")) },
            Form { message: LOST, broken: Broken::Prompts(Some(""), Some("")) },
            Form { message: EXCHANGED, broken: Broken::PromptOf(Input::Query) },
            Form { message: EXCHANGED, broken: Broken::PromptOf(Input::Document) },
            Form { message: EXCHANGED, broken: Broken::PromptOf(Input::Both) },
            Form { message: FOREIGN, broken: Broken::Prompts(Some("query: "), None) },
            Form { message: FOREIGN, broken: Broken::Prompts(Some("search_query: "), None) },
            Form { message: FOREIGN, broken: Broken::Prompts(Some("passage: "), None) },
            Form { message: FOREIGN, broken: Broken::Prompts(Some(BGE), None) },
            Form { message: FOREIGN, broken: Broken::Prompts(Some(INSTRUCTED), None) },
            Form { message: FOREIGN, broken: Broken::Prompts(Some(INSTRUCTOR), None) },
            Form { message: FOREIGN, broken: Broken::Prompts(Some("query: "), Some("passage: ")) },
            Form { message: FOREIGN, broken: Broken::Prompts(None, Some("passage: ")) },
        ]
    }
}
