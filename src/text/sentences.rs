//! Splits text into sentences.
//!
//! Unicode's own rules never break before a small letter, so they find one sentence in any
//! collection that was stored in lower case.

use std::ops::Range;

const ABBREVIATIONS: &[&str] = &["al", "approx", "cf", "dr", "fig", "jr", "mr", "mrs", "ms", "no", "prof", "st", "vs"];

/// The bytes of each sentence, without the space around it.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut push = |span: Range<usize>| {
        let sentence = &text[span.clone()];
        if sentence.contains(char::is_alphanumeric) {
            found.push(span.end - sentence.trim_start().len()..span.start + sentence.trim_end().len());
        }
    };
    let mut start = 0;
    for (at, mark) in text.match_indices(['.', '!', '?', '。', '！', '？', '؟', '।']) {
        let rest = text[at + mark.len()..].trim_start_matches(['"', '\'', ')', '”', '’', '」']);
        let spaced = !mark.is_ascii() || rest.starts_with(char::is_whitespace);
        if spaced && !(mark == "." && is_abbreviation(&text[start..at])) {
            let end = text.len() - rest.len();
            push(start..end);
            start = end;
        }
    }
    push(start..text.len());
    found
}

/// Whether the text ends in an initial or a usual abbreviation.
fn is_abbreviation(before: &str) -> bool {
    let word = before.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let initial = word.len() == 1 && word.starts_with(char::is_alphabetic) && {
        word.starts_with(char::is_uppercase) || before[..before.len() - 1].ends_with('.')
    };
    initial || ABBREVIATIONS.iter().any(|known| known.eq_ignore_ascii_case(word))
}
