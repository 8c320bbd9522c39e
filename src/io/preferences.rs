//! Reads the rows of judgments that compare two documents.

use super::roles::Role;
use crate::data::{Preferences, Record, record};
use crate::error::{Error, Result, quote};

pub const FIRST: Role = Role::new(
    "first document",
    &[
        &["doc_a", "docno_a", "doc1", "response_a", "answer_a"],
        &["preferred", "chosen", "loser"],
        &["first", "left", "a"],
    ],
);
const SECOND: Role = Role::new(
    "second document",
    &[&["doc_b", "docno_b", "doc2", "response_b", "answer_b"], &["other", "rejected"], &["second", "right", "b"]],
);
const WINNER: Role =
    Role::new("winner", &[&["winner", "preference", "preferred", "verdict", "label", "gold", "choice"]])
        .with_option("--qrels-grade-field");
/// The names of a pair whose first is the winner.
const DECIDED: [(Role, Role); 2] = [
    (Role::new("", &[&["preferred", "chosen"]]), Role::new("", &[&["other", "rejected"]])),
    (Role::new("", &[&["winner"]]), Role::new("", &[&["loser"]])),
];
const SIDES: [&[&str]; 3] = [
    &["a", "first", "left", "doc_a", "response_a", "answer_a", "model_a"],
    &["b", "second", "right", "doc_b", "response_b", "answer_b", "model_b"],
    &["", "null", "n", "neither", "none", "tie", "draw", "equal", "same", "both"],
];

/// Adds the record's preference, unless it is a tie. False if it names no two documents.
pub fn add(preferences: &mut Preferences, record: &Record, query: Role, winner: Option<&str>) -> Result<bool> {
    let has = |role: &Role| record.keys().any(|name| role.accepts(name));
    if let Some((preferred, other)) = DECIDED.iter().find(|(a, b)| winner.is_none() && has(a) && has(b)) {
        if record::field(record, "tie")
            .is_some_and(|tie| ["true", "yes", "1"].contains(&&*record::text(tie).to_lowercase()))
        {
            return Ok(true);
        }
        return preferences.insert(&query.id(record)?, &preferred.id(record)?, &other.id(record)?).map(|()| true);
    }
    if !has(&FIRST) || !has(&SECOND) {
        return Ok(false);
    }
    let (pair, (_, value)) = ([FIRST.id(record)?, SECOND.id(record)?], WINNER.named(winner).require(record)?);
    let said = WINNER.named(winner).id(record).unwrap_or_else(|_| record::text(value));
    // pandas writes whole numbers as `9.0` in a column that has blanks.
    let by_id = [&said[..], said.trim_end_matches(".0")].iter().find_map(|said| pair.iter().position(|id| id == said));
    let by_word = SIDES.iter().position(|words| words.iter().any(|word| word.eq_ignore_ascii_case(said.trim())));
    let unclear = |cause: &str| {
        Error::input(format!("the winner {} {cause}", quote(&said)))
            .advise("Write the better document's id, or first, second or tie.")
    };
    match (by_id, by_word) {
        (Some(id), Some(word)) if id != word => {
            Err(unclear("is both one document's id and a word for another outcome"))
        }
        (None, None) => Err(unclear("is neither of the two documents")),
        (Some(side @ 0..2), _) | (_, Some(side @ 0..2)) => {
            preferences.insert(&query.id(record)?, &pair[side], &pair[1 - side]).map(|()| true)
        }
        _ => Ok(true),
    }
}
