//! TREC's SGML and XML, where tags may be unclosed and the text unescaped.

use super::source::{LINE_LIMIT, Lines, too_long};
use crate::error::{Error, Result};

/// A tag or the text between two.
#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Open {
        name: String,
        attributes: &'a str,
    },
    Close {
        name: String,
    },
    Text(&'a str),
    /// The inside of a CDATA section, where entities are not decoded.
    Verbatim(&'a str),
}

/// Whether the text starts with a tag and holds one of these elements.
pub fn starts(head: &str, elements: &[&str]) -> bool {
    head.trim_start().starts_with('<') && elements.iter().any(|name| find_open(head, name).is_some())
}

/// Calls `element` with the first line and the markup of each element called `name`.
pub fn elements(mut lines: Lines, name: &str, element: &mut dyn FnMut(u64, &str) -> Result<()>) -> Result<()> {
    let path = lines.path().to_owned();
    let close = format!("</{name}>");
    let unclosed = |start| {
        Error::input(format!("this <{name}> is never closed"))
            .advise("Check that the file is whole.")
            .at_line(&path, start)
    };
    let mut open: Option<(u64, String)> = None;
    while let Some((number, mut rest)) = lines.next_line()? {
        loop {
            let (start, mut text) = match (open.take(), find_open(rest, name)) {
                (Some(open), _) => open,
                (None, Some(at)) => {
                    rest = &rest[at + 1..];
                    (number, String::from("<"))
                }
                (None, None) => break,
            };
            let end = find(rest, &close).map(|at| at + close.len());
            let (inside, after) = rest.split_at(end.unwrap_or(rest.len()));
            if find_open(inside, name).is_some() {
                return Err(unclosed(start));
            }
            text.push_str(inside);
            if text.len() > LINE_LIMIT {
                return Err(too_long().at_line(&path, start));
            }
            if end.is_none() {
                text.push('\n');
                open = Some((start, text));
                break;
            }
            element(start, &text).map_err(|error| error.at_line(&path, start))?;
            rest = after;
        }
    }
    open.map_or(Ok(()), |(start, _)| Err(unclosed(start)))
}

/// Splits markup into tags, with their names in lower case, and text. A `<` that starts no tag is text.
pub fn pieces(mut markup: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        while let Some(comment) = markup.strip_prefix("<!--") {
            markup = comment.split_once("-->").map_or("", |(_, after)| after);
        }
        if let Some(data) = markup.strip_prefix("<![CDATA[") {
            let (inside, after) = data.split_once("]]>").unwrap_or((data, ""));
            markup = after;
            return Some(Piece::Verbatim(inside));
        }
        if let Some((tag, after)) = tag(markup) {
            markup = after;
            return Some(tag);
        }
        let first = markup.chars().next()?.len_utf8();
        let (text, after) = markup.split_at(markup[first..].find('<').map_or(markup.len(), |at| at + first));
        markup = after;
        Some(Piece::Text(text))
    })
}

impl Piece<'_> {
    /// Appends what the piece adds to running text; a tag parts two words.
    pub fn append_to(&self, text: &mut String) {
        match self {
            Self::Text(piece) => drop(html_escape::decode_html_entities_to_string(piece, text)),
            Self::Verbatim(piece) => text.push_str(piece),
            Self::Open { .. } | Self::Close { .. } => text.push(' '),
        }
    }
}

/// The value of an attribute in a tag.
pub fn attribute<'a>(attributes: &'a str, name: &str) -> Option<&'a str> {
    let whole = |(at, _): &(usize, &str)| *at == 0 || attributes[..*at].ends_with(char::is_whitespace);
    let value = |(at, _): (usize, &str)| attributes[at + name.len()..].trim_start().strip_prefix('=');
    let value = attributes.match_indices(name).filter(whole).find_map(value)?;
    value.trim_start().trim_start_matches(['"', '\'']).split(['"', '\'', ' ']).next()
}

fn tag(markup: &str) -> Option<(Piece<'_>, &str)> {
    let rest = markup.strip_prefix('<')?;
    let end = rest.find(['<', '>']).filter(|&end| rest[end..].starts_with('>'))?;
    let inside = rest[..end].trim_end_matches('/');
    let (closing, inside) = inside.strip_prefix('/').map_or((false, inside), |inside| (true, inside));
    let (name, attributes) = inside.split_once([' ', '\t', '\n']).unwrap_or((inside, ""));
    let named = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c));
    // In "x<y and y>z" the words are not attributes.
    if !named || !(attributes.trim().is_empty() || attributes.contains('=')) {
        return None;
    }
    let name = name.to_ascii_lowercase();
    Some((if closing { Piece::Close { name } } else { Piece::Open { name, attributes } }, &rest[end + 1..]))
}

fn find(text: &str, tag: &str) -> Option<usize> {
    starts_of(text, tag).next()
}

fn find_open(text: &str, name: &str) -> Option<usize> {
    let open = format!("<{name}");
    starts_of(text, &open)
        .find(|at| matches!(text.as_bytes().get(at + open.len()), None | Some(b'>' | b' ' | b'\t' | b'\n')))
}

fn starts_of<'a>(text: &'a str, tag: &'a str) -> impl Iterator<Item = usize> + 'a {
    let bytes = text.as_bytes();
    let matches = move |&at: &usize| {
        bytes.get(at..at + tag.len()).is_some_and(|found| found.eq_ignore_ascii_case(tag.as_bytes()))
    };
    memchr::memchr_iter(b'<', bytes).filter(matches)
}
