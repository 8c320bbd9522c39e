//! The one type of a metadata field, decided from all its values. Alone, `1.250` could be more than a
//! thousand and `20240105` a date.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::record::{self, Owner};
use crate::error::{Error, Result, quote};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ColumnType {
    /// Numbers such as 1,234.5.
    DecimalPoint,
    /// Numbers such as 1.234,5.
    DecimalComma,
    /// ISO dates, with or without hyphens or a time, and plain years.
    Date,
    Truth,
}

impl ColumnType {
    /// In the order of preference, for values that fit several.
    pub const ALL: [Self; 4] = [Self::DecimalPoint, Self::DecimalComma, Self::Date, Self::Truth];

    /// A value as a number: true is 1, a date is its year with a fraction, and a blank is NaN. `None` if it
    /// is not of this type.
    pub fn read(self, value: &Value) -> Option<f64> {
        let text = record::text(value);
        let text = text.trim();
        if value.is_null() || text.is_empty() || text.eq_ignore_ascii_case("nan") {
            return Some(f64::NAN);
        }
        match self {
            Self::DecimalPoint | Self::DecimalComma if value.is_number() => value.as_f64(),
            Self::DecimalPoint => number(text, '.', ','),
            Self::DecimalComma => number(text, ',', '.'),
            // pandas turns whole numbers into floats.
            Self::Date => year(text.strip_suffix(".0").unwrap_or(text)),
            Self::Truth => match &text.to_lowercase()[..] {
                "true" | "yes" | "1" | "1.0" => Some(1.0),
                "false" | "no" | "0" | "0.0" => Some(0.0),
                _ => None,
            },
        }
    }
}

fn number(text: &str, decimal: char, thousands: char) -> Option<f64> {
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let mut groups = whole.trim_start_matches(['-', '+']).split(thousands);
    let first = groups.next()?;
    let grouped = (1..=3).contains(&first.len()) && !first.starts_with('0') && groups.all(|group| group.len() == 3);
    let whole = if grouped { whole.replace(thousands, "") } else { whole.to_owned() };
    let plain = if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") };
    let stray = !grouped && text.contains(thousands);
    plain.parse().ok().filter(|number: &f64| number.is_finite() && !stray)
}

fn year(text: &str) -> Option<f64> {
    let written = match text.len() {
        4 => format!("{text}-01-01"),
        7 => format!("{text}-01"),
        _ => text.to_owned(),
    };
    let zoned = written.parse::<Timestamp>().map(|moment| TimeZone::UTC.to_datetime(moment));
    let moment = zoned.or_else(|_| written.parse::<DateTime>()).ok()?;
    let days =
        f64::from(moment.day_of_year() - 1) + moment.duration_since(moment.start_of_day()).as_secs_f64() / 86_400.0;
    Some(f64::from(moment.year()) + days / f64::from(moment.days_in_year()))
}

/// What a field's values have shown so far. Examples are a document's id and its value.
#[derive(Debug, Default)]
pub struct TypeEvidence {
    /// For each of the types, the first value that is not of it.
    misfits: [Option<(String, String)>; 4],
    of_no_type: Option<(String, String)>,
    /// A value that the two decimal marks read differently.
    doubtful: Option<(String, String)>,
    /// A number that both read alike.
    has_plain_number: bool,
}

impl TypeEvidence {
    pub fn add(&mut self, doc: &str, value: &Value) {
        let example = || (doc.to_owned(), record::text(value).into_owned());
        let readings = ColumnType::ALL.map(|kind| kind.read(value));
        for (misfit, _) in self.misfits.iter_mut().zip(readings).filter(|(_, reading)| reading.is_none()) {
            misfit.get_or_insert_with(example);
        }
        match readings {
            [None, None, None, None] => _ = self.of_no_type.get_or_insert_with(example),
            [Some(point), Some(comma), ..] if point == comma => self.has_plain_number = true,
            [Some(point), Some(_), ..] if !point.is_nan() => _ = self.doubtful.get_or_insert_with(example),
            _ => {}
        }
    }

    /// The type that every value fits.
    pub fn decide(self, owner: Owner, field: &str) -> Result<ColumnType> {
        let has =
            |(doc, value): &(String, String)| format!("{} {} has {field} {}", owner.noun(), quote(doc), quote(value));
        if let Some(example) = &self.of_no_type {
            return Err(Error::input(format!("{}, which has no order", has(example))).advise(format!(
                "Use numbers such as 1234.5, dates such as 2024-03-31, or true and false. To compare text, write {}{field} is 'TEXT'.", owner.prefix()
            )));
        }
        match (&self.misfits, &self.doubtful) {
            // If every value has three digits after a point, that is a decimal point.
            ([None, None, ..], Some(example)) if self.has_plain_number || example.1.contains(',') => {
                Err(Error::input(format!("{}, where the mark could be for decimals or for thousands", has(example)))
                    .advise("Write every value with a decimal point and without a thousands separator, as in 1250.0."))
            }
            ([Some(first), others @ ..], _) if others.iter().all(Option::is_some) => {
                let other = others.iter().flatten().find(|other| other != &first).unwrap_or(first);
                Err(Error::input(format!("a field has one type, but {} and {}", has(first), has(other)))
                    .advise("Write all its values as numbers with one decimal mark, as dates, or as true and false."))
            }
            _ => Ok(ColumnType::ALL[self.misfits.iter().take_while(|misfit| misfit.is_some()).count()]),
        }
    }
}
