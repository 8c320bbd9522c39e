//! Has the server analyse texts with the field's own analysers.
//!
//! Each text goes as an artificial document, which is never indexed. That works whatever term
//! vectors the index stores, and needs only the right to read.

use compact_str::CompactString;
use serde_json::{Value, json};

use super::server::reason;
use super::{Mapping, Server};
use crate::error::Result;
use crate::text::{Analyser, Lexicon, Token};

/// The most texts in one request, and about the most bytes. An answer is many times the size of its texts.
const BATCH_TEXTS: usize = 200;
const BATCH_BYTES: usize = 512 << 10;

/// One position of a text. N-grams, synonyms and kept originals stack several terms on it, and it is
/// still one word.
#[derive(PartialEq)]
pub struct Position {
    start: u32,
    end: u32,
    /// The first stands for them all.
    pub terms: Vec<CompactString>,
}

#[derive(Default, PartialEq)]
pub struct Analysed(pub Vec<Position>);

impl Analysed {
    /// A token for each position. One that shares a term with a position of the query has that
    /// position's first term, as Lucene matches a stack as one term.
    pub fn tokens(&self, text: &str, query: &Self, analyser: &Analyser, lexicon: &mut Lexicon) -> Vec<Token> {
        let mut tokens = Vec::new();
        for Position { start, end, terms } in &self.0 {
            let matched = query.0.iter().filter(|asked| asked.terms.iter().any(|term| terms.contains(term)));
            let mut standing: Vec<_> = matched.map(|asked| &asked.terms[0]).collect();
            standing.sort_unstable();
            standing.dedup();
            if standing.is_empty() {
                standing.push(&terms[0]);
            }
            let form = lexicon.intern(&analyser.fold(&text[*start as usize..*end as usize]));
            tokens.extend(standing.into_iter().map(|term| Token {
                term: lexicon.intern(term),
                form,
                start: *start,
                end: *end,
            }));
        }
        tokens
    }

    /// The server counts offsets in UTF-16 units.
    fn of(text: &str, vector: &Value) -> Option<Self> {
        let bytes: Vec<_> = text
            .char_indices()
            .flat_map(|(at, c)| std::iter::repeat_n(at as u32, c.len_utf16()))
            .chain([text.len() as u32])
            .collect();
        let mut tokens = Vec::new();
        for (term, found) in vector["terms"].as_object().into_iter().flatten() {
            for token in found["tokens"].as_array()? {
                let [start, end] =
                    ["start_offset", "end_offset"].map(|key| bytes.get(token[key].as_u64()? as usize).copied());
                let position = token["position"].as_u64().unwrap_or(start?.into());
                tokens.push((position, term, start?, end?.max(start?)));
            }
        }
        // The longest of a stack is the word itself, and the others its parts.
        tokens.sort_unstable_by_key(|&(position, term, ..)| (position, std::cmp::Reverse(term.len()), term));
        let position = |stack: &[(u64, &String, u32, u32)]| {
            let (_, _, start, end) = stack[0];
            Position { start, end, terms: stack.iter().map(|(_, term, ..)| term.as_str().into()).collect() }
        };
        Some(Self(tokens.chunk_by(|a, b| a.0 == b.0).map(position).collect()))
    }
}

/// Texts as an index analyses them: with the field's analyser, or with this other one.
pub fn analyse(
    server: &Server,
    mapping: &Mapping,
    index: &str,
    analyser: Option<&str>,
    texts: &[&str],
) -> Result<Vec<Analysed>> {
    let mut analysed = Vec::new();
    while analysed.len() < texts.len() {
        let (rest, mut bytes) = (&texts[analysed.len()..], 0);
        let mut batch = Vec::new();
        for &text in rest.iter().take(BATCH_TEXTS) {
            batch.push(text);
            bytes += text.len();
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        let request = |text: &&str| {
            let mut request = json!({"doc": mapping.document(json!(text)), "fields": [mapping.field], "payloads": false, "field_statistics": false});
            if let Some(analyser) = analyser {
                request["per_field_analyzer"] = json!({&mapping.field: analyser});
            }
            // Every shard analyses alike.
            if mapping.routed.contains(index) {
                request["routing"] = "0".into();
            }
            request
        };
        let answer = server.post(
            Some(index),
            "_mtermvectors",
            &json!({"docs": batch.iter().map(request).collect::<Vec<_>>()}),
        )?;
        for (at, text) in batch.into_iter().enumerate() {
            let part = &answer["docs"][at];
            let found = Analysed::of(text, &part["term_vectors"][&mapping.field]).filter(|_| part["found"] == true);
            analysed.push(
                found.ok_or_else(|| {
                    server.incomplete(&format!("a text was not analysed: {}", reason(&part["error"])))
                })?,
            );
        }
    }
    Ok(analysed)
}
