//! Has the server analyse texts with the field's own analyser.
//!
//! Each text goes as an artificial document, which is never indexed. That works whatever term
//! vectors the index stores, and needs only the right to read.

use compact_str::CompactString;
use serde_json::{Value, json};

use super::server::reason;
use super::{Mapping, Server};
use crate::error::Result;
use crate::text::{Analyser, Lexicon, Token};

/// The mean length is exact up to this many shards, and otherwise that of this many.
const SHARDS: u64 = 8;

/// Each term with its bytes in the text, in order.
#[derive(PartialEq)]
pub struct Analysed(Vec<(u32, u32, CompactString)>);

impl Analysed {
    pub fn tokens(&self, text: &str, analyser: &Analyser, lexicon: &mut Lexicon) -> Vec<Token> {
        let token = |&(start, end, ref term): &(u32, u32, CompactString)| Token {
            term: lexicon.intern(term),
            form: lexicon.intern(&analyser.fold(&text[start as usize..end as usize])),
            start,
            end,
        };
        self.0.iter().map(token).collect()
    }

    /// The server counts offsets in UTF-16 units.
    fn of(text: &str, vector: &Value) -> Option<Self> {
        let bytes: Vec<_> = text
            .char_indices()
            .flat_map(|(at, c)| std::iter::repeat_n(at as u32, c.len_utf16()))
            .chain([text.len() as u32])
            .collect();
        let mut terms = Vec::new();
        for (term, found) in vector["terms"].as_object().into_iter().flatten() {
            for token in found["tokens"].as_array()? {
                let [start, end] =
                    ["start_offset", "end_offset"].map(|key| bytes.get(token[key].as_u64()? as usize).copied());
                terms.push((start?, end?.max(start?), term.into()));
            }
        }
        terms.sort_unstable();
        Some(Self(terms))
    }
}

fn request(mapping: &Mapping, text: &str, field_statistics: bool) -> Value {
    json!({"doc": mapping.document(text), "fields": [mapping.field], "positions": false, "payloads": false, "field_statistics": field_statistics})
}

pub fn analyse(server: &Server, mapping: &Mapping, texts: &[&str]) -> Result<Vec<Analysed>> {
    if texts.is_empty() {
        return Ok(Vec::new());
    }
    let documents: Vec<_> = texts.iter().map(|text| request(mapping, text, false)).collect();
    let answer = server.post(Some(&mapping.indexes[0]), "_mtermvectors", &json!({"docs": documents}))?;
    let analysed = |(at, text): (usize, &&str)| {
        let part = &answer["docs"][at];
        let analysed = Analysed::of(text, &part["term_vectors"][&mapping.field]).filter(|_| part["found"] == true);
        analysed.ok_or_else(|| server.incomplete(&format!("a text was not analysed: {}", reason(&part["error"]))))
    };
    texts.iter().enumerate().map(analysed).collect()
}

/// The field's mean length, from its statistics on each shard. Fails if two indexes analyse `sample` differently.
pub fn mean_length(server: &Server, mapping: &Mapping, sample: &str) -> Result<f64> {
    let (mut tokens, mut documents, mut first) = (0.0, 0.0, None);
    let indexes = &mapping.indexes[..mapping.indexes.len().min(SHARDS as usize)];
    for index in indexes {
        let shards =
            server.post(Some(index), "_search", &json!({"size": 0, "track_total_hits": false}))?["_shards"]["total"]
                .as_u64()
                .unwrap_or(1);
        for shard in 0..shards.min(SHARDS.div_ceil(indexes.len() as u64)) {
            let answer = server.post(
                Some(index),
                &format!("_termvectors?preference=_shards:{shard}"),
                &request(mapping, sample, true),
            )?;
            let vector = &answer["term_vectors"][&mapping.field];
            let analysed = Analysed::of(sample, vector);
            if first.get_or_insert_with(|| Analysed::of(sample, vector)) != &analysed {
                return Err(mapping.differs(server, index));
            }
            tokens += vector["field_statistics"]["sum_ttf"].as_f64().unwrap_or_default();
            documents += vector["field_statistics"]["doc_count"].as_f64().unwrap_or_default();
        }
    }
    if tokens <= 0.0 || documents <= 0.0 {
        return Err(server
            .error(&format!("no document has text in the field {}", mapping.field))
            .advise("Check --field, and that the index keeps _source."));
    }
    Ok(tokens / documents)
}
