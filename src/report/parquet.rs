//! Writes pairs and their verdicts as Parquet.

use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int32Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use crate::axiom::Verdict;
use crate::pairs::verdicts::PairTable;

/// Rows are held until there are this many.
const ROW_GROUP: usize = 1 << 17;

/// The values that are there.
enum Values {
    Texts(Vec<ByteArray>),
    Wholes(Vec<i32>),
    Reals(Vec<f64>),
}

/// A file in the making. Each call returns its next bytes.
pub struct PairFile {
    file: SerializedFileWriter<Vec<u8>>,
    /// With 1 for each row that has a value, and 0 for each that has none.
    columns: Vec<(Values, Vec<i16>)>,
}

impl PairFile {
    pub fn new(table: &PairTable) -> Result<Self> {
        let ids = ["query", "doc1", "doc2"].map(|name| (name, Physical::BYTE_ARRAY));
        let extra =
            table.extra.iter().map(|extra| (extra.name, if extra.whole { Physical::INT32 } else { Physical::DOUBLE }));
        let verdicts = table.axioms.iter().map(|axiom| (&axiom.name[..], Physical::INT32));
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (name, physical) in ids.into_iter().chain(extra).chain(verdicts) {
            let (values, logical) = match physical {
                Physical::BYTE_ARRAY => (Values::Texts(Vec::new()), Some(LogicalType::String)),
                Physical::INT32 => (Values::Wholes(Vec::new()), None),
                _ => (Values::Reals(Vec::new()), None),
            };
            let field = Type::primitive_type_builder(name, physical).with_repetition(Repetition::OPTIONAL);
            fields.push(Arc::new(field.with_logical_type(logical).build()?));
            columns.push((values, Vec::new()));
        }
        let schema = Arc::new(Type::group_type_builder("pairs").with_fields(fields).build()?);
        let properties = Arc::new(WriterProperties::builder().set_compression(Compression::SNAPPY).build());
        Ok(Self { file: SerializedFileWriter::new(Vec::new(), schema, properties)?, columns })
    }

    pub fn add(&mut self, table: &PairTable) -> Result<Vec<u8>> {
        let query = ByteArray::from(&*table.query);
        let docs: Vec<_> = table.entries.iter().map(|entry| ByteArray::from(&*entry.doc)).collect();
        let sign =
            |&verdict: &Verdict| if verdict == Verdict::NotApplicable { f64::NAN } else { verdict.sign().into() };
        let extra = table.extra.iter().map(|extra| extra.values.clone());
        let mut numbers = extra.chain(table.columns.iter().map(|column| column.iter().map(sign).collect()));
        for (at, (values, levels)) in self.columns.iter_mut().enumerate() {
            let mut present = || {
                let mut numbers = numbers.next().unwrap_or_default();
                levels.extend(numbers.iter().map(|number| i16::from(!number.is_nan())));
                numbers.retain(|number| !number.is_nan());
                numbers
            };
            match values {
                Values::Wholes(values) => values.extend(present().into_iter().map(|number| number as i32)),
                Values::Reals(values) => values.extend(present()),
                Values::Texts(values) => {
                    let id =
                        |pair: &[u32; 2]| at.checked_sub(1).map_or(&query, |side| &docs[pair[side] as usize]).clone();
                    values.extend(table.pairs.iter().map(id));
                    levels.resize(values.len(), 1);
                }
            }
        }
        if self.columns[0].1.len() >= ROW_GROUP {
            self.write_row_group()?;
        }
        // The writer counts the bytes that it has written, so they can be taken from under it.
        Ok(std::mem::take(self.file.inner_mut()))
    }

    fn write_row_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for (values, levels) in &mut self.columns {
            let mut column =
                group.next_column()?.ok_or_else(|| ParquetError::General("a column is missing".to_owned()))?;
            let levels = std::mem::take(levels);
            match values {
                Values::Texts(values) => {
                    column.typed::<ByteArrayType>().write_batch(&std::mem::take(values), Some(&levels), None)
                }
                Values::Wholes(values) => {
                    column.typed::<Int32Type>().write_batch(&std::mem::take(values), Some(&levels), None)
                }
                Values::Reals(values) => {
                    column.typed::<DoubleType>().write_batch(&std::mem::take(values), Some(&levels), None)
                }
            }?;
            column.close()?;
        }
        group.close().map(drop)
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        if !self.columns[0].1.is_empty() {
            self.write_row_group()?;
        }
        self.file.into_inner()
    }
}
