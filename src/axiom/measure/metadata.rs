//! Measures that come with a document: its metadata and its grade.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::{Builtin, Kind, Reads};
use crate::axiom::Profile;
use crate::error::{Error, Result, quote};
use crate::formats::fields;

pub const MEASURES: &[Builtin] = &[Builtin {
    name: "grade",
    meaning: "The document's relevance grade; none if it is unjudged.",
    unit: "as the grade",
    kind: Kind::Exact(|_, document| document.grade),
    reads: Reads::Judgments,
}];

/// A field as a number: true is 1, and a date is its year with a fraction. NaN if it is missing or blank.
pub fn number(document: &Profile, field: &str) -> Result<f64> {
    let number = match document.field(field) {
        None => Some(f64::NAN),
        Some(Value::Bool(truth)) => Some((*truth).into()),
        Some(Value::Number(number)) => number.as_f64(),
        Some(value) => value.as_str().and_then(parse),
    };
    number.ok_or_else(|| {
        let value = document.field(field).map(fields::text).unwrap_or_default();
        Error::new(format!("document {} has {field} {}, which has no order", quote(&document.passage.document.id), quote(&value)))
            .advise(format!("Use numbers such as 1234.5, dates such as 2024-03-31, or true and false. To compare text, write meta.{field} is 'TEXT'."))
    })
}

/// 1 if the field, or an item of it, is this text in any case; NaN if it is missing.
pub fn is(document: &Profile, field: &str, wanted: &str) -> f64 {
    let equals = |value: &Value| fields::text(value).trim().to_lowercase() == wanted.to_lowercase();
    document.field(field).map_or(f64::NAN, |value| {
        value.as_array().map_or_else(|| equals(value), |items| items.iter().any(equals)).into()
    })
}

fn parse(text: &str) -> Option<f64> {
    let text = text.trim();
    // 12,5 has a decimal comma; 1,250 could be either, and is refused.
    let decimal_comma = text.split_once(',').is_some_and(|(before, after)| after.len() != 3 || before == "0");
    match &text.to_lowercase()[..] {
        "" | "nan" => Some(f64::NAN),
        "true" | "yes" => Some(1.0),
        "false" | "no" => Some(0.0),
        number if decimal_comma => number.replacen(',', ".", 1).parse().ok().or_else(|| year(text)),
        number => number.parse().ok().filter(|number: &f64| number.is_finite()).or_else(|| year(text)),
    }
}

/// An ISO date, with or without a time, as a year with a fraction, so that it compares with plain years.
fn year(text: &str) -> Option<f64> {
    let zoned = text.parse::<Timestamp>().map(|moment| TimeZone::UTC.to_datetime(moment));
    let moment = zoned.or_else(|_| text.parse::<DateTime>()).or_else(|_| format!("{text}-01").parse()).ok()?;
    let days =
        f64::from(moment.day_of_year() - 1) + moment.duration_since(moment.start_of_day()).as_secs_f64() / 86_400.0;
    Some(f64::from(moment.year()) + days / f64::from(moment.days_in_year()))
}
