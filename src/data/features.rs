//! Numbers that are given for each query and document, as a learning-to-rank file has them.

use std::collections::BTreeMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::{DocId, Fingerprint, Qrels, QueryId, Run, Topics, ids, same_name};
use crate::error::{Error, Result, quote};

/// The most features, and the most values in all.
pub const FEATURE_LIMIT: usize = 10_000;
const VALUE_LIMIT: usize = 1 << 31;

/// The value of a feature that a sparse row leaves out. It equals 0, and a 0 that is written has no sign.
pub const ABSENT: f64 = -0.0;

/// Named columns with a row for each query and document. A rule reads one as `feature.NAME`. It is cheap to clone.
#[derive(Debug, Clone)]
pub struct Features {
    names: Arc<[String]>,
    table: Arc<FeatureRows>,
}

/// How a file numbers its features, if it has no names for them.
#[derive(Debug, Clone, Copy)]
pub struct Numbering {
    /// The number of the first column: 0 or 1.
    pub first: usize,
    /// Some rows leave some features out.
    pub sparse: bool,
}

/// A row as it is read.
#[derive(Default)]
pub struct NewRow<'a> {
    pub query: &'a str,
    /// Without one, the document is named by its line.
    pub doc: Option<&'a str>,
    pub line: u64,
    pub label: Option<f64>,
}

#[derive(Debug)]
struct Row {
    doc: DocId,
    line: u64,
    /// Its number among all rows.
    at: usize,
}

/// The rows of [`Features`], and how they are gathered.
#[derive(Debug, Default)]
pub struct FeatureRows {
    /// In the end, each query's are in order of their documents.
    lists: BTreeMap<QueryId, Vec<Row>>,
    values: Vec<f64>,
    /// How far apart rows lie in `values`.
    stride: usize,
    /// NaN where a row has none.
    labels: Vec<f64>,
    by_line: bool,
    pub numbering: Option<Numbering>,
    /// The texts of the queries, where the file has them.
    pub texts: BTreeMap<QueryId, String>,
    /// The names of the columns that hold text, and are no features.
    pub left_out: Vec<String>,
}

impl FeatureRows {
    /// Adds a row with room for at least `width` values, and returns them to be filled in.
    pub fn add(&mut self, row: NewRow, width: usize) -> Result<&mut [f64]> {
        let at = self.labels.len();
        if width > FEATURE_LIMIT + 1 || (at + 1) * width.max(self.stride) > VALUE_LIMIT {
            return Err(Error::input("the features are over the limit of 10,000 columns or 2 billion values")
                .advise("Keep to the features that the model reads, or to a sample of the queries."));
        }
        if width > self.stride {
            // Room for a few more saves moving every row for each new feature.
            self.restride(if at == 0 { width } else { width + width / 8 }, 0);
        }
        let doc = row.doc.map_or_else(|| row.line.to_string()[..].into(), DocId::from);
        ids::check(&[row.query, &doc])?;
        let own = Row { doc, line: row.line, at };
        match self.lists.get_mut(row.query) {
            Some(list) => list.push(own),
            None => drop(self.lists.insert(row.query.into(), vec![own])),
        }
        self.by_line |= row.doc.is_none();
        self.labels.push(row.label.unwrap_or(f64::NAN));
        self.values.resize((at + 1) * self.stride, self.blank());
        Ok(&mut self.values[at * self.stride..])
    }

    fn blank(&self) -> f64 {
        if self.numbering.is_some() { ABSENT } else { f64::NAN }
    }

    /// Moves the rows, in place, to lie this far apart, without their first `skipped` values.
    fn restride(&mut self, stride: usize, skipped: usize) {
        let (rows, old, blank) = (self.labels.len(), self.stride, self.blank());
        if stride > old {
            self.values.resize(rows * stride, blank);
            for row in (0..rows).rev() {
                self.values.copy_within(row * old..(row + 1) * old, row * stride);
                self.values[row * stride + old..(row + 1) * stride].fill(blank);
            }
        } else {
            (0..rows).for_each(|row| {
                self.values.copy_within(row * old + skipped..row * old + skipped + stride, row * stride)
            });
            self.values.truncate(rows * stride);
            self.values.shrink_to_fit();
        }
        self.stride = stride;
    }

    /// Moves these columns, which are in rising order, to the front.
    pub fn keep(&mut self, columns: &[usize]) {
        for row in self.values.chunks_mut(self.stride.max(1)) {
            columns.iter().enumerate().for_each(|(to, &from)| row[to] = row[from]);
        }
    }

    /// The first query that has a document twice, and those two rows.
    fn repeat(&mut self) -> Option<(&QueryId, &[Row])> {
        self.lists.values_mut().for_each(|list| list.sort_by(|a, b| a.doc.cmp(&b.doc)));
        self.lists.iter().find_map(|(query, list)| Some((query, list.windows(2).find(|two| two[0].doc == two[1].doc)?)))
    }

    /// Names every document by its line, if what was taken for their ids repeats within a query.
    pub fn unless_repeated_name_by_line(&mut self) {
        if self.repeat().is_some() {
            self.lists.values_mut().flatten().for_each(|row| row.doc = row.line.to_string()[..].into());
            self.by_line = true;
        }
    }

    /// In a numbered file, a row's values stand at their numbers.
    pub fn finish(mut self, names: Vec<String>) -> Result<Features> {
        if self.labels.is_empty() || names.is_empty() {
            return Err(Error::input("there are no features").advise("Give at least one row with a column of numbers."));
        }
        if let Some((query, two)) = self.repeat() {
            let lines = if two[0].line == 0 {
                String::new()
            } else {
                format!(", on lines {} and {}", two[0].line, two[1].line)
            };
            let cause = format!("document {} of query {} has two rows{lines}", quote(&two[0].doc), quote(query));
            return Err(Error::input(cause).advise("Keep one."));
        }
        let earlier = |at: usize| names[..at].iter().any(|earlier| same_name(earlier, &names[at]));
        if let Some(at) = (0..names.len()).find(|&at| self.numbering.is_none() && earlier(at)) {
            return Err(Error::input(format!("two features are named {}", quote(&names[at]))).advise("Rename one."));
        }
        self.restride(names.len(), self.numbering.map_or(0, |numbering| numbering.first));
        Ok(Features { names: names.into(), table: Arc::new(self) })
    }
}

impl Features {
    /// Features with these names, and each query, document and values. NaN is a missing value.
    ///
    /// It is an error if two columns have one name, if a row has another number of values, if an id is
    /// empty or too long, or if a query has a document twice.
    pub fn new(
        names: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>, impl AsRef<[f64]>)>,
    ) -> Result<Self> {
        let (names, mut table): (Vec<String>, _) =
            (names.into_iter().map(Into::into).collect(), FeatureRows::default());
        for (query, doc, values) in rows {
            let (query, doc, values) = (query.as_ref(), doc.as_ref(), values.as_ref());
            if values.len() != names.len() {
                let row = format!("document {} of query {}", quote(doc), quote(query));
                return Err(Error::input(format!("{row} has {} values for {} features", values.len(), names.len()))
                    .advise("Give NaN for a missing value."));
            }
            let cells = table.add(NewRow { query, doc: Some(doc), ..NewRow::default() }, names.len())?;
            cells.iter_mut().zip(values).for_each(|(cell, value)| *cell = value + 0.0);
        }
        table.finish(names)
    }

    /// These features, if there are any, and one for each name among the runs, whose scores are its values.
    pub(crate) fn with_runs(own: Option<&Self>, runs: &[Run]) -> Result<Self> {
        let mut names: Vec<&str> = own.iter().flat_map(|own| own.names()).map(String::as_str).collect();
        let (first, width) = (names.len(), names.len() + runs.len());
        let widened = |values: &[f64]| values.iter().copied().chain([f64::NAN].repeat(runs.len())).collect::<Vec<_>>();
        let mut rows = BTreeMap::new();
        for (own, query) in own.iter().flat_map(|own| own.queries().map(move |query| (own, query))) {
            rows.extend(own.rows(query).map(|(doc, values)| ((query, doc), widened(values))));
        }
        for run in runs {
            let column = (first..names.len()).find(|&at| names[at] == run.name).unwrap_or_else(|| {
                names.push(&run.name);
                names.len() - 1
            });
            for (query, entry) in
                run.rankings.iter().flat_map(|(query, entries)| entries.iter().map(move |entry| (query, entry)))
            {
                let row = rows.entry((query, &entry.doc)).or_insert_with(|| vec![f64::NAN; width]);
                if !row[column].is_nan() && row[column] != entry.score {
                    let row = format!("document {} of query {}", quote(&entry.doc), quote(query));
                    return Err(Error::input(format!("{row} has two values of {}", quote(&run.name)))
                        .advise("A measure must be the same in every run."));
                }
                row[column] = entry.score;
            }
        }
        Self::new(names.iter().copied(), rows.iter().map(|((query, doc), values)| (query, doc, &values[..names.len()])))
    }

    /// The columns' names. A file that numbers them gives `f1`, `f2` and so on.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The same rows, with each column named as `name` says, given its index and its name so far.
    pub(crate) fn renamed(&self, name: impl Fn(usize, &str) -> String) -> Self {
        Self {
            names: self.names.iter().enumerate().map(|(at, own)| name(at, own)).collect(),
            table: Arc::clone(&self.table),
        }
    }

    /// The queries that have rows, in order.
    pub fn queries(&self) -> impl Iterator<Item = &QueryId> {
        self.table.lists.keys()
    }

    fn values(&self, row: &Row) -> &[f64] {
        &self.table.values[row.at * self.table.stride..][..self.table.stride]
    }

    /// A document's values for a query, in the order of the names.
    pub fn row(&self, query: &str, doc: &str) -> Option<&[f64]> {
        let list = self.table.lists.get(query)?;
        Some(self.values(&list[list.binary_search_by(|row| (*row.doc).cmp(doc)).ok()?]))
    }

    /// A query's documents with their values, in order of id.
    pub fn rows(&self, query: &str) -> impl Iterator<Item = (&DocId, &[f64])> + use<'_> {
        self.table.lists.get(query).into_iter().flatten().map(|row| (&row.doc, self.values(row)))
    }

    /// The values of every row, query by query.
    pub(crate) fn all_values(&self) -> impl Iterator<Item = &[f64]> {
        self.table.lists.values().flatten().map(|row| self.values(row))
    }

    /// The rows' labels as judgments, if they have any.
    pub fn labels(&self) -> Option<Qrels> {
        let rows = self.table.lists.iter().flat_map(|(query, list)| list.iter().map(move |row| (query, row)));
        Qrels::new(rows.map(|(query, row)| (query, &row.doc, self.table.labels[row.at])).filter(|own| !own.2.is_nan()))
            .ok()
    }

    /// Its queries, with their texts where the file has them.
    pub(crate) fn topics(&self) -> Result<Topics> {
        Topics::new(self.queries().map(|query| (query, self.table.texts.get(query).map_or("", String::as_str))))
    }

    /// The columns of its table that hold text.
    pub(crate) fn left_out(&self) -> &[String] {
        &self.table.left_out
    }

    pub(crate) fn numbering(&self) -> Option<Numbering> {
        self.table.numbering
    }

    /// Whether documents are named by their lines, and so mean nothing outside this file.
    pub(crate) fn are_named_by_line(&self) -> bool {
        self.table.by_line
    }

    /// The index of the column with this name, in any case.
    pub(crate) fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|other| same_name(other, name))
    }

    /// The columns that are a run's order in all but scale: each decides most of its steps, and all of those alike.
    pub(crate) fn in_order_of(&self, run: &Run) -> impl Iterator<Item = &String> {
        let mut steps = Vec::new();
        for (query, entries) in run.rankings.iter() {
            let rows: Vec<_> =
                entries.iter().filter_map(|entry| Some((entry.tier, self.row(query, &entry.doc)?))).collect();
            steps.extend(rows.windows(2).filter(|two| two[0].0 != two[1].0).map(|two| [two[0].1, two[1].1]));
        }
        let is_order = move |column: usize| {
            let mut orders = steps.iter().filter_map(|[above, below]| above[column].partial_cmp(&below[column]));
            let (mut all, mut decided, mut way) = (0, 0, None);
            let agree = orders.all(|order| {
                (all, decided) = (all + 1, decided + usize::from(order.is_ne()));
                order.is_eq() || *way.get_or_insert(order) == order
            });
            agree && 2 * decided > all
        };
        self.names.iter().enumerate().filter(move |(column, _)| is_order(*column)).map(|(_, name)| name)
    }

    /// A hash of the names and the rows.
    pub fn fingerprint(&self) -> Fingerprint {
        let (mut fingerprint, mut bytes) = (Fingerprint::default(), Vec::new());
        fingerprint.add(&self.names.iter().map(String::as_bytes).collect::<Vec<_>>());
        for query in self.queries() {
            for (doc, values) in self.rows(query) {
                bytes.clear();
                bytes.extend(values.iter().map(|value| (value + 0.0).to_le_bytes()));
                fingerprint.add(&[query.as_bytes(), doc.as_bytes(), &xxh3_64(bytes.as_flattened()).to_le_bytes()]);
            }
        }
        fingerprint
    }
}
