//! What a report says, apart from how a terminal or Markdown shows it. All its strings are plain text.

use serde::Serialize;

use crate::stats::Estimate;

#[derive(Debug, Default, Serialize)]
pub struct Page(pub Vec<Block>);

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Block {
    Heading(String),
    Paragraph(Vec<Span>),
    /// Small print.
    Note(String),
    List(Vec<String>),
    /// Passages of someone's text, side by side where there is room.
    Quotes(Vec<Vec<Span>>),
    /// What lies between two passages.
    Step(Vec<Span>),
    /// Lines to be shown as they are.
    Code(Vec<String>),
    Table(Table),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Good,
    Bad,
    /// A word that matches the query.
    Match,
    /// A word's part in a score, from -1 to 1.
    Weight(f64),
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Span {
    pub text: String,
    pub tone: Tone,
}

impl Tone {
    pub fn of(self, text: impl Into<String>) -> Span {
        Span { text: text.into(), tone: self }
    }
}

impl<T: Into<String>> From<T> for Span {
    fn from(text: T) -> Self {
        Tone::Plain.of(text)
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Table {
    /// Each column's heading, and whether it holds numbers.
    pub columns: Vec<(String, bool)>,
    pub rows: Vec<Vec<Span>>,
    /// HTML draws it as a heat map of its cells' weights, with this title and this label under its columns.
    pub heat_map: Option<[String; 2]>,
    /// Where room is short its texts are cut, so that each row stays one line.
    #[serde(skip)]
    pub one_line_rows: bool,
    /// The rows that have a rule above them in print.
    #[serde(skip)]
    pub sections: Vec<usize>,
}

impl Table {
    /// A table whose columns hold text, or numbers if their heading starts with `>`.
    pub fn new(headings: &[&str]) -> Self {
        let column = |heading: &&str| (heading.trim_start_matches('>').to_owned(), heading.starts_with('>'));
        Self { columns: headings.iter().map(column).collect(), ..Self::default() }
    }

    /// Adds a column of numbers under a heading that may be a user's text.
    pub fn number_column(&mut self, heading: &str) {
        self.columns.push((heading.to_owned(), true));
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Span>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Removes the columns in which every cell is empty.
    #[must_use]
    pub fn without_empty_columns(mut self) -> Self {
        for column in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row[column].text.trim().is_empty()) {
                self.columns.remove(column);
                for row in &mut self.rows {
                    drop(row.remove(column));
                }
            }
        }
        self
    }
}

impl Page {
    pub fn heading(&mut self, text: impl Into<String>) {
        self.0.push(Block::Heading(text.into()));
    }

    pub fn paragraph(&mut self, text: impl Into<Span>) {
        self.0.push(Block::Paragraph(vec![text.into()]));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.0.push(Block::Note(text.into()));
    }

    /// Adds a labelled text whose pieces alternate between plain text and matches.
    pub fn quote(&mut self, label: &str, pieces: &[String]) {
        let pieces =
            pieces.iter().zip([Tone::Plain, Tone::Match].into_iter().cycle()).map(|(piece, tone)| tone.of(piece));
        self.passage(label, pieces);
    }

    /// Adds a labelled text, beside the one before if that was a text too.
    pub fn passage(&mut self, label: &str, text: impl IntoIterator<Item = Span>) {
        let text = Vec::from_iter(text);
        let passage = match text.iter().all(|span| span.text.is_empty()) {
            true => vec![Tone::Strong.of(label)],
            false => [Tone::Strong.of(format!("{label}:")), " ".into()].into_iter().chain(text).collect(),
        };
        match self.0.last_mut() {
            Some(Block::Quotes(passages)) => passages.push(passage),
            _ => self.0.push(Block::Quotes(vec![passage])),
        }
    }

    /// Adds a list, unless it is empty.
    pub fn list(&mut self, items: Vec<String>) {
        if !items.is_empty() {
            self.0.push(Block::List(items));
        }
    }

    /// Adds a table, unless it is empty.
    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.0.push(Block::Table(table.without_empty_columns()));
        }
    }
}

/// A number to these decimals, or nothing.
pub fn decimal(value: Option<f64>, decimals: usize) -> Span {
    value.map_or_else(String::new, |value| format!("{value:.decimals$}")).into()
}

/// A number to these decimals with its sign, or nothing.
pub fn signed(value: Option<f64>, decimals: usize) -> Span {
    let text = value.map_or_else(String::new, |value| format!("{value:+.decimals$}"));
    if text.contains(|c| ('1'..='9').contains(&c)) { text.into() } else { text.trim_start_matches(['+', '-']).into() }
}

/// A value with every digit, or nothing.
pub fn exact(value: Option<impl ToString>) -> Span {
    value.map(|value| value.to_string()).unwrap_or_default().into()
}

pub fn interval(interval: Option<[f64; 2]>) -> Span {
    Tone::Faint.of(interval.map_or_else(String::new, |[low, high]| format!("{low:.2} to {high:.2}")))
}

/// A rate and its interval.
pub fn estimate(estimate: Estimate) -> [Span; 2] {
    [decimal(estimate.mean, 3), interval(estimate.interval)]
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
