//! Words the reason for a verdict.

use std::fmt;

use super::wording::listed;
use crate::axiom::Margin;
use crate::axiom::measure::{Measure, Phrase};
use crate::pairs::reason::{Difference, Reason, Values};

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut alike = Vec::new();
        for said in self.alike.iter().filter_map(likeness) {
            if !alike.contains(&said) {
                alike.push(said);
            }
        }
        let mut parts: Vec<_> = self.decisive.iter().map(difference).filter(|said| !said.is_empty()).collect();
        if !alike.is_empty() {
            parts.push(format!("at {}", listed(alike)));
        }
        f.write_str(&parts.join(", "))
    }
}

/// A measure's [`Phrase`], with the names that the rule gave it.
enum Worded {
    Unit(String),
    Predicate(String),
    /// A value that is known only by its name.
    Name(String),
}

fn worded(measure: &Measure) -> Worded {
    match measure {
        Measure::Builtin { builtin, field } => {
            let place = field.as_ref().map(|field| format!(" in the {field}")).unwrap_or_default();
            match builtin.phrase {
                Phrase::Unit(unit) => Worded::Unit(format!("{unit}{place}")),
                Phrase::Name(name) => Worded::Name(format!("{name}{place}")),
                Phrase::Predicate(predicate) => Worded::Predicate(format!("{predicate}{place}")),
            }
        }
        Measure::Field { name, .. } => Worded::Unit(name.clone()),
        Measure::FieldIs { name, text, .. } => Worded::Predicate(format!("has {name} \"{text}\"")),
        Measure::Pattern(pattern) => {
            let place = pattern.field.as_ref().map(|field| format!(" in the {field}")).unwrap_or_default();
            Worded::Unit(format!("matches of {}{place}", pattern.regex))
        }
        Measure::Feature(name) => Worded::Name(name.clone()),
        Measure::OtherScore(_) => Worded::Name("the other run's score".to_owned()),
    }
}

fn difference(difference: &Difference) -> String {
    match difference {
        Difference::Values(values) => match worded(&values.measure) {
            Worded::Predicate(predicate) if values.preferred > 0.0 => format!("only it {predicate}"),
            Worded::Predicate(predicate) => format!("only the other {predicate}"),
            Worded::Name(name) => {
                let [preferred, other] = distinct_numbers(values.preferred, values.other);
                format!("{name} is {preferred} against {other}")
            }
            Worded::Unit(unit) => {
                let [preferred, other] = distinct_numbers(values.preferred, values.other);
                format!("{} against {other}", quantity(&preferred, &unit))
            }
        },
        Difference::Field { name, preferred, other } => format!("{name} {preferred} against {other}"),
        Difference::Counts(terms) => {
            listed(terms.iter().map(|term| format!("\"{}\" {}× against {}×", term.word, term.preferred, term.other)))
        }
        Difference::Combination(expression) => format!("by {expression}"),
    }
}

fn likeness(values: &Values) -> Option<String> {
    let both = if Margin::EQUAL.holds(values.preferred, values.other) && !values.measure.is_length() {
        short(values.preferred, 2)
    } else {
        format!("{} and {}", short(values.preferred, 2), short(values.other, 2))
    };
    match worded(&values.measure) {
        Worded::Unit(unit) => Some(quantity(&both, &unit)),
        Worded::Name(name) => Some(format!("{name} {both}")),
        Worded::Predicate(_) => None,
    }
}

/// `2 matches`, `1 match`.
fn quantity(value: &str, unit: &str) -> String {
    let singular = [
        ("matches", "match"),
        ("words", "word"),
        ("terms", "term"),
        ("query terms", "query term"),
        ("stand-ins", "stand-in"),
    ];
    let singular = singular
        .into_iter()
        .find_map(|(many, one)| Some(format!("1 {one}{}", unit.strip_prefix(many).filter(|_| value == "1")?)));
    singular.unwrap_or_else(|| format!("{value} {unit}"))
}

fn short(value: f64, decimals: usize) -> String {
    match value {
        f64::INFINITY => "none".to_owned(),
        _ if value.fract() == 0.0 => format!("{value:.0}"),
        _ => format!("{value:.decimals$}"),
    }
}

/// Two different values, with as many decimals as it takes to show that.
fn distinct_numbers(x: f64, y: f64) -> [String; 2] {
    let decimals = (2..9).find(|&decimals| format!("{x:.decimals$}") != format!("{y:.decimals$}")).unwrap_or(9);
    [short(x, decimals), short(y, decimals)]
}
