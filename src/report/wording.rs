//! Numbers and lists as sentences have them.

pub use crate::message::percent;

/// `65.5%`, with the very digits that a table shows as 0.655.
pub fn fine_percent(rate: f64) -> String {
    let thousandths: u32 = format!("{rate:.3}").replace('.', "").parse().unwrap_or_default();
    format!("{}.{}%", thousandths / 10, thousandths % 10)
}

/// `12,345`.
pub fn number(count: impl TryInto<u64>) -> String {
    let digits = count.try_into().unwrap_or(u64::MAX).to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 query`, `43 queries`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match (number(count), noun.strip_suffix('y')) {
        (one, _) if one == "1" => format!("1 {noun}"),
        (many, Some(stem)) => format!("{many} {stem}ies"),
        (many, None) => format!("{many} {noun}s"),
    }
}

/// `a, b and c`.
pub fn listed(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let items: Vec<String> = items.into_iter().map(Into::into).collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// ` (p = 0.031, paired t-test)`, or nothing without a p-value.
pub fn with_t_test(p: Option<f64>) -> String {
    match p {
        Some(p) if p < 0.001 => " (p < 0.001, paired t-test)".to_owned(),
        Some(p) => format!(" (p = {p:.3}, paired t-test)"),
        None => String::new(),
    }
}

/// A feature's value in a few characters: whole as it is, and otherwise to three significant digits.
pub fn short(value: f64) -> String {
    match value.abs() {
        // Times in seconds differ only in their later digits.
        size if size >= 1e10 || size != 0.0 && size < 1e-4 => format!("{value:.2e}"),
        size if size >= 100.0 || size.fract() == 0.0 => format!("{value:.0}"),
        size => format!("{value:.decimals$}", decimals = (2.0 - size.log10().floor()) as usize)
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
    }
}
