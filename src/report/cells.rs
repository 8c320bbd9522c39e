//! Figures as a table's cells show them.

use super::page::{Span, Tone};
use crate::stats::Estimate;

/// A number to these decimals, or nothing.
pub fn decimal(value: Option<f64>, decimals: usize) -> Span {
    without_sign_of_zero(value.map_or_else(String::new, |value| format!("{value:.decimals$}")))
}

/// A number to these decimals with its sign, or nothing.
pub fn signed(value: Option<f64>, decimals: usize) -> Span {
    without_sign_of_zero(value.map_or_else(String::new, |value| format!("{value:+.decimals$}")))
}

fn without_sign_of_zero(text: String) -> Span {
    if text.contains(|c| ('1'..='9').contains(&c)) { text.into() } else { text.trim_start_matches(['+', '-']).into() }
}

/// A value with every digit, or nothing.
pub fn exact(value: Option<impl ToString>) -> Span {
    value.map(|value| value.to_string()).unwrap_or_default().into()
}

/// An interval, to the decimals of the figure that it stands beside.
pub fn interval(interval: Option<[f64; 2]>, decimals: usize) -> Span {
    let ends = interval.map(|ends| ends.map(|end| decimal(Some(end), decimals).text));
    Tone::Faint.of(ends.map_or_else(String::new, |ends| ends.join(" to ")))
}

/// A rate and its interval.
pub fn estimate(estimate: Estimate) -> [Span; 2] {
    [decimal(estimate.mean, 3), interval(estimate.interval, 3)]
}

/// A figure with a star if it passed its test, and otherwise a space that keeps the digits in line.
pub fn starred(figure: Span, significant: bool) -> Span {
    figure.tone.of(format!("{}{}", figure.text, if significant { '*' } else { ' ' }))
}

/// A p-value as papers print it.
pub fn p_value(p: Option<f64>) -> Span {
    if p.is_some_and(|p| p < 0.001) { "<0.001".into() } else { decimal(p, 3) }
}

/// A bar for a share of `width` characters.
pub fn bar(share: f64, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * width as f64 * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// A small curve of rates, from chance at the lowest to 1 at the highest.
pub fn curve(rates: impl Iterator<Item = Option<f64>>) -> String {
    let level = |rate: f64| ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(((rate - 0.5) * 16.0) as usize).min(7)];
    rates.map(|rate| rate.map_or('·', level)).collect()
}
