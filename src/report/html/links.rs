//! Finds the names of axioms in a report's sentences, so that each can open its meaning.

use std::collections::HashMap;

/// The id of each name's dialog.
#[derive(Clone)]
pub struct Links(HashMap<String, String>);

impl Links {
    pub fn new<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        Self((1..).zip(names).map(|(number, name)| (name.clone(), format!("axiom-{number}"))).collect())
    }

    /// For a text that is a name and nothing else, but for the dagger of exir's own axioms.
    pub fn of_name(&self, text: &str) -> Option<&String> {
        self.0.get(text.trim_end_matches('†'))
    }

    /// A sentence in pieces, each with the dialog that it opens. Quotations are someone's own text, and a name in
    /// small letters alone, such as a feature's, could be any word.
    pub fn in_sentence<'t>(&self, text: &'t str) -> Vec<(&'t str, Option<&String>)> {
        let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
        let (mut pieces, mut quoted, mut plain_from, mut at) = (Vec::new(), false, 0, 0);
        for part in text.split_inclusive(|c| !is_in_name(c)) {
            let word = part.trim_end_matches(|c| !is_in_name(c));
            let is_no_word = word.contains(char::is_alphabetic) && !word.chars().all(char::is_lowercase);
            if let Some(dialog) = self.0.get(word).filter(|_| is_no_word && !quoted) {
                pieces.extend([(&text[plain_from..at], None), (word, Some(dialog))]);
                plain_from = at + word.len();
            }
            if part.ends_with('"') {
                // A query may hold one mark alone, as for inches, so a mark opens by what stands before it.
                quoted = text[..at + part.len() - 1].ends_with([' ', '(']);
            }
            at += part.len();
        }
        pieces.push((&text[plain_from..], None));
        pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_names_are_linked_outside_quotations() {
        let names = ["AND", "M-AND", "top"].map(String::from);
        let links = Links::new(names.iter());
        let text = "For \"cats AND 27\" dogs\", M-AND and AND† lead the top; LEN-AND and ANDY do not, unlike AND";
        let pieces = links.in_sentence(text);
        let linked: Vec<_> = pieces.iter().filter_map(|(text, dialog)| Some((*text, &(*dialog)?[..]))).collect();
        assert_eq!(linked, [("M-AND", "axiom-2"), ("AND", "axiom-1"), ("AND", "axiom-1")]);
        assert_eq!(String::from_iter(pieces.iter().map(|piece| piece.0)), text);
    }
}
