//! Topics as the shared tasks mark them up: TREC, CLEF, NTCIR, INEX and their like.

use super::markup::{self, Piece};
use super::topics::TopicFields;
use crate::data::Topics;
use crate::error::{Error, Result, quote};
use crate::message::Message;

/// The elements that hold one topic. The later ones also occur inside the earlier.
pub const ELEMENTS: [&str; 5] = ["top", "topic", "inex_topic", "doc", "query"];
const IDS: [&str; 7] = ["num", "number", "docno", "qid", "id", "identifier", "topic_id"];
/// Text outside any element has no name.
const TEXTS: [&str; 6] = ["title", "query", "content", "text", "question", ""];
const LABELS: [&str; 4] = ["Number:", "Topic:", "Description:", "Narrative:"];

/// The name and text of the topic's own attributes, and of each element in it.
struct Parts(Vec<(String, String)>);

impl Parts {
    fn of(element: &str) -> Self {
        let (mut parts, mut loose, mut open) = (Vec::new(), String::new(), false);
        for (at, piece) in markup::pieces(element).enumerate() {
            match piece {
                Piece::Open { attributes, .. } if at == 0 => {
                    let stated =
                        |name: &&str| Some(((*name).to_owned(), markup::attribute(attributes, name)?.to_owned()));
                    parts.extend(IDS.iter().filter_map(stated));
                }
                Piece::Open { name, .. } => {
                    parts.push((name, String::new()));
                    open = true;
                }
                Piece::Close { .. } => open = false,
                _ => piece.append_to(parts.last_mut().filter(|_| open).map_or(&mut loose, |(_, text)| text)),
            }
        }
        parts.extend((!loose.trim().is_empty()).then_some((String::new(), loose)));
        Self(parts)
    }

    /// The text of the element that the user named, or of the first usual one.
    fn text(&self, what: &str, named: Option<&str>, usual: &[&str], option: &'static str) -> Result<&str> {
        let called = |name: &&str| {
            // CLEF puts the language in front, as in <EN-title>. With several languages, the user must choose.
            let in_a_language = |own: &str| own.split_once('-').is_some_and(|(_, own)| own.eq_ignore_ascii_case(name));
            let mut alike = self.0.iter().filter(|part| in_a_language(&part.0));
            let exact = self.0.iter().find(|part| part.0.eq_ignore_ascii_case(name));
            exact.or_else(|| alike.next().filter(|_| alike.next().is_none()))
        };
        let (_, text) = named.map_or_else(|| usual.iter().find_map(called), |name| called(&name)).ok_or_else(|| {
            let mut names: Vec<_> =
                self.0.iter().filter(|part| !part.0.is_empty()).map(|part| quote(&part.0)).collect();
            names.dedup();
            names.truncate(24);
            let cause =
                named.map_or_else(|| format!("no telling which is the {what}"), |name| format!("no {}", quote(name)));
            Error::input(format!("there is {cause} among this topic's elements {}", names.join(", ")))
                .advise(Message::from("Name the element with ").then(option).then("."))
        })?;
        Ok(LABELS.iter().find_map(|label| text.trim().strip_prefix(label)).unwrap_or(text).trim())
    }
}

/// Adds the topic in this element.
pub fn add(topics: &mut Topics, element: &str, fields: &TopicFields) -> Result<()> {
    let parts = Parts::of(element);
    let written = parts.text("id", fields.id.as_deref(), &IDS, "--topic-id-field")?;
    let text = parts.text("query", fields.text.as_deref(), &TEXTS, "--topic-text-field")?;
    let id = written.parse::<u64>().map_or_else(|_| written.to_owned(), |number| number.to_string());
    if id != written {
        topics.add_alias(written, &id);
    }
    topics.insert(&id, text)
}
