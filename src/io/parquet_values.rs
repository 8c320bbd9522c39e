//! Parquet's values as their writer meant them: times as dates, and ids as they are printed.

use jiff::Timestamp;
use parquet::basic::{LogicalType, TimeUnit};
use parquet::record::{Field, Row};
use parquet::schema::types::SchemaDescriptor;
use serde_json::Value;

use crate::data::{Record, record};

/// The names that writers give to the levels of a list or a map, which a row does not show.
const WRAPPERS: [&str; 8] = ["list", "element", "item", "array", "bag", "array_element", "key_value", "value"];

/// The columns whose type the parquet crate's rows do not carry, by their paths.
pub struct Values {
    nanoseconds: Vec<Vec<String>>,
    uuids: Vec<Vec<String>>,
}

fn unwrapped<'a>(path: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    path.into_iter().enumerate().filter(|(depth, name)| *depth == 0 || !WRAPPERS.contains(name)).map(|(_, name)| name)
}

impl Values {
    pub fn of(schema: &SchemaDescriptor) -> Self {
        let mut values = Self { nanoseconds: Vec::new(), uuids: Vec::new() };
        for column in schema.columns() {
            let path = unwrapped(column.path().parts().iter().map(String::as_str)).map(String::from).collect();
            match column.logical_type_ref() {
                Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::NANOS => values.nanoseconds.push(path),
                Some(LogicalType::Uuid) => values.uuids.push(path),
                _ => {}
            }
        }
        values
    }

    /// `path` names the groups that the row is inside.
    pub fn record<'r>(&self, row: &'r Row, path: &mut Vec<&'r str>) -> Record {
        let entry = |(name, field): (&'r String, &'r Field)| {
            path.push(name);
            let value = self.value(field, path);
            path.pop();
            (name.clone(), value)
        };
        row.get_column_iter().map(entry).collect()
    }

    fn value<'r>(&self, field: &'r Field, path: &mut Vec<&'r str>) -> Value {
        let is_among =
            |columns: &[Vec<String>]| columns.iter().any(|column| unwrapped(path.iter().copied()).eq(column));
        let date = |moment: Result<Timestamp, _>| {
            moment.map_or_else(|_| field.to_json_value(), |moment| moment.to_string().into())
        };
        match field {
            &Field::Long(time) if is_among(&self.nanoseconds) => date(Timestamp::from_nanosecond(time.into())),
            &Field::TimestampMicros(time) => date(Timestamp::from_microsecond(time)),
            &Field::TimestampMillis(time) => date(Timestamp::from_millisecond(time)),
            Field::Bytes(bytes) if bytes.len() == 16 && is_among(&self.uuids) => {
                [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes.data()[part])).join("-").into()
            }
            // Some writers do not mark their text as such.
            Field::Bytes(bytes) => bytes.as_utf8().map_or_else(|_| hex(bytes.data()), String::from).into(),
            // A whole number keeps all its digits, as an id must.
            Field::Decimal(decimal) if decimal.scale() == 0 => field.to_string().trim_end_matches('.').into(),
            Field::Decimal(_) => field.to_string().parse::<f64>().ok().into(),
            Field::Group(row) => self.record(row, path).into(),
            Field::ListInternal(list) => list.elements().iter().map(|item| self.value(item, path)).collect(),
            Field::MapInternal(map) => {
                let entry = |(key, value): &'r (Field, Field)| {
                    (record::text(&self.value(key, path)).into_owned(), self.value(value, path))
                };
                map.entries().iter().map(entry).collect::<Record>().into()
            }
            _ => field.to_json_value(),
        }
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
