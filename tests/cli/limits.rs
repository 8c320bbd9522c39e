//! The stated limits hold for every source.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use crate::harness::Folder;
use crate::mock::Mock;

/// Writes `docs.parquet` with this many rows, each of which has `items` copies of one text.
fn write_parquet(folder: &Folder, rows: usize, items: usize, text_bytes: usize) {
    let repetition = if items > 1 { "repeated" } else { "required" };
    let schema = format!("message docs {{ required binary id (UTF8); {repetition} binary text (UTF8); }}");
    let schema = Arc::new(parquet::schema::parser::parse_message_type(&schema).unwrap());
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(Default::default()))
        .set_statistics_enabled(parquet::file::properties::EnabledStatistics::None)
        .set_dictionary_page_size_limit(1 << 30);
    let file = std::fs::File::create(folder.path.join("docs.parquet")).unwrap();
    let mut writer = SerializedFileWriter::new(file, schema, Arc::new(properties.build())).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let ids: Vec<ByteArray> = (0..rows).map(|row| row.to_string().as_str().into()).collect();
    let texts = vec![ByteArray::from(format!("cat{}", " ".repeat(text_bytes)).as_str()); rows * items];
    let levels = [vec![1; rows * items], (0..rows * items).map(|at| i16::from(at % items > 0)).collect()];
    for (values, levels) in [(ids, None), (texts, Some(&levels).filter(|_| items > 1))] {
        let mut column = group.next_column().unwrap().unwrap();
        let [defined, repeated] = [0, 1].map(|at| levels.map(|levels| &levels[at][..]));
        column.typed::<ByteArrayType>().write_batch(&values, defined, repeated).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();
}

#[test]
fn a_small_parquet_file_cannot_unpack_past_the_limits() {
    let folder = Folder::empty();
    for (rows, items, text_bytes, expected) in
        [(1, 1, 65 << 20, "64 MiB"), (1, 300, 1 << 20, "64 MiB"), (150, 1, 1 << 20, "128 MiB plus 200 times")]
    {
        write_parquet(&folder, rows, items, text_bytes);
        folder.refuses("index", &["docs.parquet", expected]);
    }
    write_parquet(&folder, 3, 2, 10);
    assert!(folder.ok("index").contains("3 documents with 6 tokens"));
}

#[test]
fn a_record_in_a_json_array_and_an_id_in_a_run_have_limits() {
    let folder = Folder::empty();
    let mut file = std::fs::File::create(folder.path.join("docs.json")).unwrap();
    write!(file, "[{{\"id\": 1, \"text\": \"{}\"}}]", " ".repeat(65 << 20)).unwrap();
    folder.refuses("index", &["docs.json", "64 MiB"]);
    folder.write("run", format!("1 Q0 {} 1 1 t\n", "d".repeat(5000)));
    folder.refuses("axioms --run run", &["run, line 1", "4,096 bytes"]);
}

#[test]
fn a_services_endless_answer_is_refused() {
    let mock = Mock::start(|_, _| (200, "x".repeat(8 << 20).into()));
    Folder::demo().refuses(&format!("search --ranker {}", mock.address), &["over the limit of 4 MiB"]);
}
