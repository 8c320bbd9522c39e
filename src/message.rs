//! Text for the user that can name an option, however the front end spells options.

use std::borrow::Cow;
use std::fmt;

/// `69%`. Only all is `100%` and only none is `0%`.
pub fn percent(rate: f64) -> String {
    match rate {
        _ if rate > 0.0 && rate < 0.005 => "<1%".to_owned(),
        _ if (0.995..1.0).contains(&rate) => ">99%".to_owned(),
        // Rounded before it is scaled, so that it has the digits of a table's two decimals.
        _ => format!("{:.0}%", 100.0 * format!("{rate:.2}").parse().unwrap_or(rate)),
    }
}

/// Whether a character can move a terminal's cursor or reorder a line.
pub fn acts(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// How a front end writes an option.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// `--id-field`, `--order score`.
    Flags,
    /// `id_field`, `order="score"`.
    Keywords,
}

/// A cause, a hint or a note. It displays with [`Spelling::Flags`].
///
/// In a literal, `--name` and `--name=value` are options, unless they stand between backticks. A `String`
/// may hold a user's text, so it is never read for options.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Text(Cow<'static, str>),
    Option { name: &'static str, value: Option<&'static str> },
}

impl Message {
    /// Just this option, by its long name.
    pub fn option(name: &'static str) -> Self {
        Self(vec![Part::Option { name, value: None }])
    }

    /// This message with another after it.
    #[must_use]
    pub fn then(mut self, next: impl Into<Self>) -> Self {
        self.0.extend(next.into().0);
        self
    }

    /// The text, with its options spelled so.
    pub fn spelled(&self, spelling: Spelling) -> String {
        let spell = |part: &Part| match (part, spelling) {
            (Part::Text(text), _) => text.to_string(),
            (Part::Option { name, value: None }, Spelling::Flags) => format!("--{name}"),
            (Part::Option { name, value: Some(value) }, Spelling::Flags) => format!("--{name} {value}"),
            (Part::Option { name, value }, Spelling::Keywords) => {
                let keyword = name.replace('-', "_");
                match value {
                    None => format!("`{keyword}`"),
                    Some(number) if number.parse::<f64>().is_ok() => format!("`{keyword}={number}`"),
                    Some(text) => format!("`{keyword}=\"{}\"`", text.trim_matches('\'')),
                }
            }
        };
        self.0.iter().map(spell).collect()
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text.into())])
    }
}

impl From<&'static str> for Message {
    fn from(mut rest: &'static str) -> Self {
        let mut parts = Vec::new();
        while let Some(start) = next_option(rest) {
            parts.push(Part::Text(rest[..start].into()));
            let name;
            (name, rest) = split_before(&rest[start + 2..], |c| !c.is_ascii_lowercase() && c != '-');
            let value = rest.strip_prefix('=').map(value_at_start);
            rest = &rest[value.map_or(0, |value| 1 + value.len())..];
            parts.push(Part::Option { name, value });
        }
        parts.push(Part::Text(rest.into()));
        Self(parts)
    }
}

fn next_option(text: &str) -> Option<usize> {
    let outside_backticks = |at: usize| text[..at].matches('`').count().is_multiple_of(2);
    let starts_a_name = |at: usize| text[at + 2..].starts_with(|c: char| c.is_ascii_lowercase());
    text.match_indices("--").map(|(at, _)| at).find(|&at| starts_a_name(at) && outside_backticks(at))
}

/// A value in single quotes, or a word without the sentence's punctuation.
fn value_at_start(text: &str) -> &str {
    match text.strip_prefix('\'').and_then(|inside| inside.find('\'')) {
        Some(length) => &text[..length + 2],
        None => split_before(text, char::is_whitespace).0.trim_end_matches(['.', ',', ';']),
    }
}

fn split_before(text: &str, ends: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(ends).unwrap_or(text.len()))
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(Spelling::Flags))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_spelled_for_the_front_end_and_other_text_is_not() {
        let message =
            Message::from("Pass --id-field, --order=rank, --alpha=0 or --ranker='cmd:a b'; see `cargo --list`.")
                .then(" Not --this.".to_owned());
        assert_eq!(
            message.spelled(Spelling::Flags),
            "Pass --id-field, --order rank, --alpha 0 or --ranker 'cmd:a b'; see `cargo --list`. Not --this."
        );
        assert_eq!(
            message.spelled(Spelling::Keywords),
            r#"Pass `id_field`, `order="rank"`, `alpha=0` or `ranker="cmd:a b"`; see `cargo --list`. Not --this."#
        );
    }
}
