//! Arrow tables, which cross to and from Python a column at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchOptions, RecordBatchReader};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use exir::{Cell, Error, ErrorKind};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::raised;

const CAPSULE: &std::ffi::CStr = c"arrow_array_stream";

/// Columns, each in one of the few types that a cell can have.
#[pyclass(frozen, module = "exir._exir")]
#[derive(Clone)]
pub struct Table {
    names: Vec<String>,
    batches: Vec<RecordBatch>,
}

/// The type that a column is read as. Dates and other values with no cell of their own become text.
fn plain(kind: &DataType) -> DataType {
    let field = |field: &Arc<Field>| Field::new(field.name(), plain(field.data_type()), true);
    match kind {
        DataType::Dictionary(_, values) => plain(values),
        DataType::Null | DataType::Boolean => kind.clone(),
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            DataType::LargeList(field(item).into())
        }
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        // An id may not fit in a signed number, or in a float.
        DataType::UInt64 | DataType::Decimal128(_, 0) => DataType::LargeUtf8,
        _ if kind.is_integer() => DataType::Int64,
        _ if kind.is_numeric() => DataType::Float64,
        _ => DataType::LargeUtf8,
    }
}

fn made_plain(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let cast = |column: &ArrayRef, to: &DataType| {
        cast_with_options(column, to, &CastOptions { safe: false, ..Default::default() })
    };
    match column.data_type() {
        // The values are in UTC whatever the zone is called.
        DataType::Timestamp(unit, Some(_)) => {
            cast(&cast(column, &DataType::Timestamp(*unit, None))?, &DataType::LargeUtf8)
        }
        kind => cast(column, &plain(kind)),
    }
}

fn cell(column: &dyn Array, row: usize) -> Cell<'_> {
    match column.data_type() {
        _ if column.is_null(row) => Cell::Null,
        DataType::LargeUtf8 => Cell::Text(column.as_string::<i64>().value(row)),
        DataType::Int64 => Cell::Integer(column.as_primitive::<Int64Type>().value(row)),
        DataType::Float64 => match column.as_primitive::<Float64Type>().value(row) {
            missing if missing.is_nan() => Cell::Null,
            number => Cell::Number(number),
        },
        DataType::Boolean => Cell::Other(column.as_boolean().value(row).into()),
        DataType::LargeList(_) => {
            let items = column.as_list::<i64>().value(row);
            Cell::Other((0..items.len()).map(|at| serde_json::Value::from(cell(&items, at))).collect())
        }
        DataType::Struct(fields) => {
            let fields = fields.iter().zip(column.as_struct().columns());
            Cell::Other(
                fields
                    .map(|(field, values)| (field.name().clone(), serde_json::Value::from(cell(values, row))))
                    .collect(),
            )
        }
        _ => Cell::Null,
    }
}

impl exir::Table for Table {
    fn columns(&self) -> &[String] {
        &self.names
    }

    fn rows(&self) -> usize {
        self.batches[0].num_rows()
    }

    fn cell(&self, column: usize, row: usize) -> Cell<'_> {
        cell(self.batches[0].column(column), row)
    }
}

impl Table {
    /// A table to hand to Python. There must be a batch.
    pub fn of_batches(batches: Vec<RecordBatch>) -> Self {
        Self { names: batches[0].schema().fields().iter().map(|field| field.name().clone()).collect(), batches }
    }

    /// Reads a stream into one batch of plain columns.
    fn read(reader: RecordBatchStreamReader) -> exir::Result<Self> {
        let unreadable = |error: ArrowError| Error::new(ErrorKind::Input, format!("the table cannot be read: {error}"));
        let (schema, mut columns) = (reader.schema(), Vec::new());
        let mut batches: Vec<_> = reader.collect::<Result<_, _>>().map_err(unreadable)?;
        if batches.is_empty() {
            batches.push(RecordBatch::new_empty(Arc::clone(&schema)));
        }
        for (at, field) in schema.fields().iter().enumerate() {
            let parts: Result<Vec<_>, _> = batches.iter().map(|batch| made_plain(batch.column(at))).collect();
            let whole = parts
                .and_then(|parts| arrow_select::concat::concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>()));
            columns.push(whole.map_err(|error| {
                let cause =
                    format!("the column `{}`, of type {}, cannot be read: {error}", field.name(), field.data_type());
                Error::new(ErrorKind::Input, cause).advise("Convert it to text or numbers, or drop it.")
            })?);
        }
        let fields = schema
            .fields()
            .iter()
            .zip(&columns)
            .map(|(field, column)| Field::new(field.name(), column.data_type().clone(), true));
        let rows = RecordBatchOptions::new().with_row_count(Some(batches.iter().map(RecordBatch::num_rows).sum()));
        let batch =
            RecordBatch::try_new_with_options(Arc::new(Schema::new(fields.collect::<Vec<_>>())), columns, &rows);
        Ok(Self::of_batches(vec![batch.map_err(unreadable)?]))
    }
}

#[pymethods]
impl Table {
    /// Takes any object with Arrow's stream interface.
    #[new]
    fn new(py: Python, source: &Bound<PyAny>) -> PyResult<Self> {
        let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(CAPSULE))?.cast::<FFI_ArrowArrayStream>();
        // SAFETY: a capsule of this name holds a stream, which is moved out and left released, as Arrow's interface asks.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr()) };
        let not_a_table = |cause: String| {
            Error::new(ErrorKind::Input, format!("this is not a table: {cause}")).advise("Give one with named columns.")
        };
        let read =
            || Self::read(RecordBatchStreamReader::try_new(stream).map_err(|error| not_a_table(error.to_string()))?);
        let read = py.detach(|| catch_unwind(AssertUnwindSafe(read)));
        read.unwrap_or_else(|_| Err(not_a_table("Arrow cannot read its types".to_owned()))).map_err(raised)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer keep to its own schema.
        drop(requested_schema);
        let reader = RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.batches[0].schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), CAPSULE)
    }
}
