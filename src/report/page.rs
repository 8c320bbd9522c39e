//! What a report says, apart from how a terminal or Markdown shows it. All its strings are plain text.

use serde::Serialize;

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
    /// What a terminal shows only on request.
    Details(Vec<Block>),
    /// The same, which HTML shows under a label that opens it.
    Fold {
        label: String,
        blocks: Vec<Block>,
    },
}

/// What becomes of folds. Only HTML can keep them.
#[derive(Clone, Copy, PartialEq)]
pub enum Folds {
    Kept,
    Opened,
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
pub struct Column {
    pub heading: String,
    pub holds_numbers: bool,
    /// A terminal shows it only on request.
    pub is_detail: bool,
}

/// The words around a heat map.
#[derive(Debug, Serialize)]
pub struct HeatMap {
    pub title: String,
    /// The ranker that it is of.
    pub subject: String,
    /// What its columns are.
    pub across: String,
    /// What a blue cell is, what an orange one is, and then what any mark means.
    pub key: &'static [&'static str],
}

#[derive(Debug, Default, Serialize)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Span>>,
    /// HTML draws it as a heat map of its cells' weights.
    pub heat_map: Option<HeatMap>,
    /// Its rows are lists side by side, so where room is short its texts give way and its columns stay.
    pub side_by_side: bool,
    /// The rows that have a rule above them in print.
    #[serde(skip)]
    pub sections: Vec<usize>,
}

impl Table {
    /// A table whose columns hold text, or numbers if their heading starts with `>`. A `~` before that marks a detail.
    pub fn new(headings: &[&str]) -> Self {
        let column = |marked: &&str| {
            let heading = marked.trim_start_matches(['~', '>']).to_owned();
            Column { heading, holds_numbers: marked.contains('>'), is_detail: marked.starts_with('~') }
        };
        Self { columns: headings.iter().map(column).collect(), ..Self::default() }
    }

    /// Adds a column of numbers under a heading that may be a user's text.
    pub fn number_column(&mut self, heading: &str) {
        self.columns.push(Column { heading: heading.to_owned(), holds_numbers: true, is_detail: false });
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Span>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Removes the columns that pass, given their place. Says whether there were any.
    fn remove_columns(&mut self, passes: impl Fn(&Self, usize) -> bool) -> bool {
        let removed: Vec<_> = (0..self.columns.len()).rev().filter(|&column| passes(self, column)).collect();
        for &column in &removed {
            self.columns.remove(column);
            for row in &mut self.rows {
                row.remove(column);
            }
        }
        !removed.is_empty()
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

    /// Adds a table without its empty columns, unless it is empty.
    pub fn table(&mut self, mut table: Table) {
        table.remove_columns(|table, column| table.rows.iter().all(|row| row[column].text.trim().is_empty()));
        if !table.rows.is_empty() {
            self.0.push(Block::Table(table));
        }
    }

    /// Adds what a terminal shows only on request.
    pub fn details(&mut self, lay_out: impl FnOnce(&mut Self)) {
        self.0.extend(Self::blocks(lay_out).map(Block::Details));
    }

    /// The same, under a label that opens it in HTML.
    pub fn fold(&mut self, label: impl Into<String>, lay_out: impl FnOnce(&mut Self)) {
        self.0.extend(Self::blocks(lay_out).map(|blocks| Block::Fold { label: label.into(), blocks }));
    }

    fn blocks(lay_out: impl FnOnce(&mut Self)) -> Option<Vec<Block>> {
        let mut page = Self::default();
        lay_out(&mut page);
        Some(page.0).filter(|blocks| !blocks.is_empty())
    }

    /// Takes out the details, and says whether there were any.
    pub fn shorten(&mut self) -> bool {
        let before = self.0.len();
        self.0.retain(|block| !matches!(block, Block::Details(_) | Block::Fold { .. }));
        let mut shortened = self.0.len() < before;
        for block in &mut self.0 {
            if let Block::Table(table) = block {
                shortened |= table.remove_columns(|table, column| table.columns[column].is_detail);
            }
        }
        shortened
    }

    /// The page with its details among the rest.
    #[must_use]
    pub fn in_full(self, folds: Folds) -> Self {
        let mut page = Self::default();
        for block in self.0 {
            let blocks = match block {
                Block::Details(blocks) => Self(blocks).in_full(folds).0,
                Block::Fold { blocks, .. } if folds == Folds::Opened => Self(blocks).in_full(folds).0,
                block => vec![block],
            };
            for block in blocks {
                match (page.0.last_mut(), block) {
                    (Some(Block::List(items)), Block::List(more)) => items.extend(more),
                    (_, block) => page.0.push(block),
                }
            }
        }
        page
    }
}
