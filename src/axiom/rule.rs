//! Rules: "under these conditions, prefer more (or less) of that measure", parsed from their words.
//!
//! Every condition treats the two documents alike and every preference is a strict order, so no
//! rule that can be written breaks antisymmetry.

use super::closeness::EPSILON;
use super::expression::Expression;
use super::measure::{Measure, Pattern};
use super::procedure::{PROCEDURES, Procedure};
use super::{Form, Margin};
use crate::data::record::Owner;
use crate::error::{Error, Result, quote};

/// One form of an axiom. A `Part` is another axiom, which it may combine.
#[derive(Debug, Clone, PartialEq)]
pub struct Rule<Part> {
    pub when: Vec<Condition>,
    pub win: Win<Part>,
}

/// What decides a pair once the conditions hold.
#[derive(Debug, Clone, PartialEq)]
pub enum Win<Part> {
    /// The first of these that has a winner.
    Prefer(Vec<Preference>),
    Procedure(&'static Procedure),
    Combine(Expression<Part>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Condition<M = Measure> {
    pub test: Test,
    pub measure: M,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Test {
    Close(Margin),
    Apart(Margin),
    Both(Bound),
    Either(Bound),
    /// The larger of the two values for each term, summed.
    Union(Bound),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bound {
    /// Whether a value below, at or above the limit passes.
    passes: [bool; 3],
    limit: f64,
}

impl Bound {
    #[inline]
    pub fn holds(self, value: f64) -> bool {
        !value.is_nan()
            && self.passes[usize::from(value >= self.limit - EPSILON) + usize::from(value > self.limit + EPSILON)]
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Preference<M = Measure> {
    pub more: bool,
    /// Values within this of each other are no reason to prefer.
    pub margin: Option<Margin>,
    pub measure: M,
}

impl Condition {
    pub fn parse(text: &str, form: Form) -> Result<Self> {
        let (word, rest) = text.trim().split_once(' ').unwrap_or((text, ""));
        let (test, measure) = match word {
            "same" => (Test::Close(form.margin()), rest),
            "equal" => (Test::Close(Margin::EQUAL), rest),
            "similar" => (Test::Close(Margin::SIMILAR), rest),
            "different" => (Test::Apart(form.margin()), rest),
            "both" => bounded(rest, Test::Both)?,
            "either" => bounded(rest, Test::Either)?,
            "union" => bounded(rest, Test::Union)?,
            _ => {
                return Err(Error::unknown(
                    "condition",
                    word,
                    ["same", "equal", "similar", "different", "both", "either", "union"],
                ));
            }
        };
        let measure = Measure::parse(measure)?;
        if measure.is_per_term() && matches!(test, Test::Both(_) | Test::Either(_)) {
            return Err(Error::input(format!(
                "{} needs one number, and this measure has one for each query term",
                quote(word)
            ))
            .advise("Use a measure such as `matches` or `distinct-matches`."));
        }
        Ok(Self { test, measure })
    }
}

fn bounded(text: &str, test: fn(Bound) -> Test) -> Result<(Test, &str)> {
    let signs = [
        (">=", [false, true, true]),
        ("<=", [true, true, false]),
        ("!=", [true, false, true]),
        ("==", [false, true, false]),
        ("=", [false, true, false]),
        (">", [false, false, true]),
        ("<", [true, false, false]),
    ];
    let parsed = signs.into_iter().find_map(|(sign, passes)| {
        let (measure, limit) = text.rsplit_once(sign)?;
        let limit = limit.trim().parse::<f64>().ok().filter(|limit| limit.is_finite())?;
        Some((test(Bound { passes, limit }), measure))
    });
    // A truth needs no number after it.
    let is_given = [Owner::Document.prefix(), Owner::Query.prefix(), Measure::FEATURE]
        .iter()
        .any(|prefix| text.starts_with(prefix));
    let is_truth = Pattern::split(text).is_some() || is_given && !text.contains(['<', '>', '=']);
    parsed.or(is_truth.then_some((test(Bound { passes: [false, false, true], limit: 0.0 }), text))).ok_or_else(|| {
        Error::input(format!("{} does not compare a measure with a number", quote(text)))
            .advise("Write it like `both matches >= 2`.")
    })
}

impl Preference {
    pub fn parse(text: &str) -> Result<Self> {
        let plain = text.trim().strip_prefix("clearly ");
        let (word, measure) = plain.unwrap_or(text).trim().split_once(' ').unwrap_or((text, ""));
        let more = match word {
            "more" | "higher" => true,
            "less" | "lower" | "fewer" => false,
            _ => {
                return Err(Error::input(format!("a preference starts with `more` or `less`, not {}", quote(word)))
                    .advise("Write it like `more coverage in title` or `clearly less meta.price`."));
            }
        };
        let (measure, margin) = match measure.rsplit_once(" by ").filter(|(_, share)| share.ends_with('%')) {
            Some((measure, share)) => match share.replace(' ', "").parse() {
                Ok(margin) if plain.is_none() => (measure, Some(margin)),
                _ => {
                    return Err(Error::input(format!("{} does not give one margin from 0% to 100%", quote(text)))
                        .advise("Write it like `more length by 50%`. `clearly` is short for `by 10%`."));
                }
            },
            None => (measure, plain.map(|_| Margin::SIMILAR)),
        };
        Ok(Self { more, margin, measure: Measure::parse(measure)? })
    }
}

impl<Part> Win<Part> {
    pub fn procedure(name: &str) -> Result<Self> {
        let found = PROCEDURES.iter().find(|procedure| procedure.name == name);
        found
            .map(Self::Procedure)
            .ok_or_else(|| Error::unknown("procedure", name, PROCEDURES.iter().map(|procedure| procedure.name)))
    }
}

impl<Part> Rule<Part> {
    /// The measures that it names itself.
    pub fn measures(&self) -> impl Iterator<Item = &Measure> {
        let preferences = if let Win::Prefer(preferences) = &self.win { &preferences[..] } else { &[] };
        self.when
            .iter()
            .map(|condition| &condition.measure)
            .chain(preferences.iter().map(|preference| &preference.measure))
    }
}
