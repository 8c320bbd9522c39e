//! Numbers that are given for each query and document, as a learning-to-rank file has them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{DocId, Fingerprint, QueryId, Run, ids, same_name};
use crate::error::{Error, Result, quote};

/// Named columns with a row for each query and document. A rule reads one as `feature.NAME`. It is cheap to clone.
#[derive(Debug, Clone)]
pub struct Features(Arc<Table>);

#[derive(Debug)]
struct Table {
    names: Vec<String>,
    /// Where each row starts in `values`.
    rows: BTreeMap<QueryId, foldhash::HashMap<DocId, usize>>,
    values: Vec<f64>,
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
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        for (at, name) in names.iter().enumerate() {
            if names[..at].iter().any(|earlier| same_name(earlier, name)) {
                return Err(Error::input(format!("two features are named {}", quote(name))).advise("Rename one."));
            }
        }
        let mut table = Table { names, rows: BTreeMap::new(), values: Vec::new() };
        for (query, doc, values) in rows {
            let (query, doc, values) = (query.as_ref(), doc.as_ref(), values.as_ref());
            ids::check(&[query, doc])?;
            let row = || format!("document {} of query {}", quote(doc), quote(query));
            if values.len() != table.names.len() {
                return Err(Error::input(format!(
                    "{} has {} values for {} features",
                    row(),
                    values.len(),
                    table.names.len()
                ))
                .advise("Give NaN for a missing value."));
            }
            if table.rows.entry(query.into()).or_default().insert(doc.into(), table.values.len()).is_some() {
                return Err(Error::input(format!("{} has two rows of features", row())).advise("Keep one."));
            }
            table.values.extend(values);
        }
        if table.values.is_empty() {
            return Err(Error::input("there are no features").advise("Give at least one name and one row."));
        }
        Ok(Self(Arc::new(table)))
    }

    /// A feature for each name among these runs, whose scores are its values.
    pub fn of_runs(runs: &[Run]) -> Result<Self> {
        let mut names: Vec<&str> = Vec::new();
        let mut rows = BTreeMap::<_, Vec<f64>>::new();
        for run in runs {
            let column = names.iter().position(|&name| name == run.name).unwrap_or_else(|| {
                names.push(&run.name);
                names.len() - 1
            });
            for (query, entry) in
                run.rankings.iter().flat_map(|(query, entries)| entries.iter().map(move |entry| (query, entry)))
            {
                let row = rows.entry((query, &entry.doc)).or_insert_with(|| vec![f64::NAN; runs.len()]);
                if !row[column].is_nan() && row[column] != entry.score {
                    let cause = format!(
                        "document {} of query {} has two values of {}",
                        quote(&entry.doc),
                        quote(query),
                        quote(&run.name)
                    );
                    return Err(Error::input(cause).advise("A measure must be the same in every run."));
                }
                row[column] = entry.score;
            }
        }
        Self::new(names.iter().copied(), rows.iter().map(|((query, doc), values)| (query, doc, &values[..names.len()])))
    }

    /// The columns' names.
    pub fn names(&self) -> &[String] {
        &self.0.names
    }

    /// The queries that have rows, in order.
    pub fn queries(&self) -> impl Iterator<Item = &QueryId> {
        self.0.rows.keys()
    }

    /// A document's values for a query, in the order of the names.
    pub fn row(&self, query: &str, doc: &str) -> Option<&[f64]> {
        let start = *self.0.rows.get(query)?.get(doc)?;
        Some(&self.0.values[start..][..self.0.names.len()])
    }

    /// The index of the column with this name, in any case.
    pub(crate) fn column(&self, name: &str) -> Option<usize> {
        self.0.names.iter().position(|other| same_name(other, name))
    }

    /// A hash of the names and the rows.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        fingerprint.add(&self.0.names.iter().map(String::as_bytes).collect::<Vec<_>>());
        for (query, rows) in &self.0.rows {
            for doc in rows.keys() {
                let values = self.row(query, doc).into_iter().flatten().flat_map(|value| value.to_le_bytes());
                fingerprint.add(&[query.as_bytes(), doc.as_bytes(), &values.collect::<Vec<_>>()]);
            }
        }
        fingerprint
    }
}
