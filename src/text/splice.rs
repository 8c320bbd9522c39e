//! Edits a text in place.

use std::ops::Range;

/// The text with each span replaced, and the rest left byte for byte. Of spans that overlap, the
/// first is replaced.
pub fn splice(text: &str, mut edits: Vec<(Range<usize>, impl AsRef<str>)>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let (mut edited, mut at) = (String::with_capacity(text.len()), 0);
    for (span, replacement) in edits {
        if let Some(before) = text.get(at..span.start) {
            edited.push_str(before);
            edited.push_str(replacement.as_ref());
            at = span.end;
        }
    }
    edited + &text[at..]
}
