//! Grades, written as numbers or as words.

use std::collections::BTreeMap;

use super::number::Numbers;
use crate::data::same_name;
use crate::error::{Error, Result, quote};

type Scale = &'static [(&'static str, f64)];

/// A word means different grades in different scales, so a file gets the first that has all of its words.
const SCALES: &[Scale] = &[
    // WANDS, and Amazon's ESCI on the same scale. A complement is not what was asked for.
    &[("exact", 2.0), ("partial", 1.0), ("substitute", 1.0), ("complement", 0.0), ("irrelevant", 0.0)],
    &[("E", 2.0), ("S", 1.0), ("C", 0.0), ("I", 0.0)],
    &[("relevant", 1.0), ("not relevant", 0.0), ("non-relevant", 0.0), ("irrelevant", 0.0)],
    &[("yes", 1.0), ("no", 0.0)],
    &[("true", 1.0), ("false", 0.0)],
    &[("relevant", 2.0), ("partially relevant", 1.0), ("not relevant", 0.0), ("irrelevant", 0.0)],
    &[("highly relevant", 2.0), ("relevant", 1.0), ("not relevant", 0.0), ("irrelevant", 0.0)],
    // TREC's Deep Learning track.
    &[("perfectly relevant", 3.0), ("highly relevant", 2.0), ("related", 1.0), ("irrelevant", 0.0)],
    &[("perfect", 4.0), ("excellent", 3.0), ("good", 2.0), ("fair", 1.0), ("bad", 0.0)],
];

/// What tools write for a row that nobody has rated.
const UNRATED: [&str; 8] = ["", "null", "nan", "na", "n/a", "unrated", "unjudged", "unrateable"];

/// One cell's grade.
#[derive(Clone, Copy, PartialEq)]
pub enum Grade {
    Number(f64),
    /// The place of a word, whose value is known once all are.
    Word(usize),
}

/// Reads the grades of one file.
pub struct GradeReader<'a> {
    /// The user's own grades for words.
    stated: &'a BTreeMap<String, f64>,
    numbers: Numbers,
    has_numbers: bool,
    words: Vec<String>,
}

impl<'a> GradeReader<'a> {
    pub fn new(stated: &'a BTreeMap<String, f64>) -> Self {
        Self { stated, numbers: Numbers::default(), has_numbers: false, words: Vec::new() }
    }

    /// `None` for a row that is not rated.
    pub fn parse(&mut self, text: &str) -> Result<Option<Grade>> {
        let text = text.trim();
        let is_same = |word: &str| word == text || word.contains(char::is_alphabetic) && same_name(word, text);
        if let Some((_, &grade)) = self.stated.iter().find(|(word, _)| is_same(word)) {
            return Ok(Some(Grade::Number(grade)));
        }
        if UNRATED.iter().any(|word| word.eq_ignore_ascii_case(text)) {
            return Ok(None);
        }
        // NTCIR's levels are L0, L1 and so on.
        let number = text.strip_prefix('L').filter(|level| level.parse::<u8>().is_ok()).unwrap_or(text);
        let is_word = number.starts_with(char::is_alphabetic) && number.parse::<f64>().is_err();
        if !is_word && self.words.is_empty() {
            self.has_numbers = true;
            return self.numbers.parse(number, "grade").map(|grade| Some(Grade::Number(grade)));
        }
        if let Some(at) = self.words.iter().position(|word| is_same(word)) {
            return Ok(Some(Grade::Word(at)));
        }
        self.words.push(text.to_owned());
        if self.has_numbers || !self.stated.is_empty() || self.scale().is_none() {
            let earlier = Vec::from_iter(self.words[..self.words.len() - 1].iter().map(|word| quote(word))).join(", ");
            let cause = match earlier.is_empty() {
                true if self.has_numbers => "is not a number, unlike those above it".to_owned(),
                true => "is neither a number nor a known word".to_owned(),
                false => format!("is on no known scale with {earlier}"),
            };
            return Err(Error::input(format!("the grade {} {cause}", quote(text)))
                .advise("Give each word's grade, as in --grades=good=2,fair=1,bad=0. Or name another field with --qrels-grade-field."));
        }
        Ok(Some(Grade::Word(self.words.len() - 1)))
    }

    pub fn written(&self, grade: Grade) -> String {
        match grade {
            Grade::Number(number) => number.to_string(),
            Grade::Word(at) => quote(&self.words[at]),
        }
    }

    /// The grade of each word so far.
    fn scale(&self) -> Option<Vec<f64>> {
        let grade = |scale: Scale, word: &String| scale.iter().find(|own| same_name(own.0, word)).map(|own| own.1);
        SCALES.iter().find_map(|scale| self.words.iter().map(|word| grade(scale, word)).collect())
    }

    /// Each word with its grade, in the order of their places.
    pub fn finish(self) -> Result<Vec<(String, f64)>> {
        let grades = self.scale().unwrap_or_default();
        self.numbers.finish().map(|()| self.words.into_iter().zip(grades).collect())
    }
}
