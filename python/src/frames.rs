//! The library's results as Arrow tables.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int8Array, Int64Array, LargeStringArray, RecordBatch};
use exir::{Error, ErrorKind, PairTable, Result, Run, Topics, Verdict};

use crate::table::Table;

fn batch<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> Result<RecordBatch> {
    let batch =
        RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, column)| (name, column, true)));
    batch.map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))
}

fn texts<'a>(texts: impl Iterator<Item = &'a str>) -> ArrayRef {
    Arc::new(LargeStringArray::from_iter(texts.map(Some)))
}

/// A run under PyTerrier's names, with ranks from 0.
pub fn of_run(run: &Run, topics: &Topics) -> Result<Table> {
    let rows = || {
        run.rankings()
            .iter()
            .flat_map(|(query, entries)| (0..).zip(entries).map(move |(rank, entry)| (query, rank, entry)))
    };
    let batch = batch([
        ("qid", texts(rows().map(|(query, ..)| &**query))),
        ("query", texts(rows().map(|(query, ..)| topics.get(query).unwrap_or_default()))),
        ("docno", texts(rows().map(|(.., entry)| &*entry.doc))),
        ("score", Arc::new(Float64Array::from_iter_values(rows().map(|(.., entry)| entry.score)))),
        ("rank", Arc::new(Int64Array::from_iter_values(rows().map(|(_, rank, _)| rank)))),
    ]);
    Ok(Table::of_batches(vec![batch?]))
}

/// One query's pairs, with the columns that the command writes.
pub fn of_pairs(pairs: &PairTable) -> Result<RecordBatch> {
    let doc = |side: usize| texts(pairs.pairs.iter().map(|pair| &*pairs.entries[pair[side] as usize].doc));
    let ids = [("query", texts(pairs.pairs.iter().map(|_| &*pairs.query))), ("doc1", doc(0)), ("doc2", doc(1))];
    let verdicts = |column: &[Verdict]| -> ArrayRef {
        let applies = column.iter().map(|&verdict| verdict != Verdict::NotApplicable).collect();
        Arc::new(Int8Array::new(column.iter().map(|verdict| verdict.sign()).collect(), Some(applies)))
    };
    let axioms = pairs.axioms.iter().zip(&pairs.columns).map(|(axiom, column)| (&axiom.name[..], verdicts(column)));
    let extra = pairs.extra.iter().map(|extra| -> (_, ArrayRef) {
        let values = extra.values.iter().copied();
        match extra.whole {
            true => (extra.name, Arc::new(Int64Array::from_iter_values(values.map(|value| value as i64)))),
            false => (extra.name, Arc::new(Float64Array::from_iter_values(values))),
        }
    });
    batch(ids.into_iter().chain(extra).chain(axioms))
}
