//! A file or an option is read rightly, or refused with the cause.

use crate::harness::{Folder, assert_near, named, number};

fn small() -> Folder {
    let folder = Folder::empty();
    folder.write("docs.tsv", "d1\tcedar canoe\nd2\tcedar tree\nd3\tcopper kettle\nd4\tcopper wire\n");
    folder.write("topics.tsv", "1\tcedar canoe\n2\tcopper kettle\n");
    folder
}

#[test]
fn a_topics_id_ends_where_its_writer_meant() {
    let folder = small();
    let clean = folder.ok("search");
    for mark in [":", ": ", "|", " ", ",", ";"] {
        folder.write("topics.tsv", format!("1{mark}cedar canoe\n2{mark}copper kettle\n"));
        assert_eq!(folder.ok("search"), clean, "{mark}");
    }
    folder.write("topics.tsv", "web:1 cedar canoe\nweb:2 copper kettle\n");
    assert_eq!(folder.ok("search").replace("web:", ""), clean);
    for topics in
        ["cedar canoe\ncopper kettle\n", "1. cedar canoe\n2. copper kettle\n", "1:4:cedar canoe\n2:1:copper kettle\n"]
    {
        folder.write("topics.tsv", topics);
        folder.refuses("search", &["topics.tsv", "where the id ends"]);
    }
}

#[test]
fn a_title_above_a_table_without_a_header_is_no_document_and_no_topic() {
    for file in ["docs.tsv", "topics.tsv"] {
        for title in ["Our catalogue\t\n", "Exported\t2024-05-01\n", "export2024\t\n\t\n"] {
            let folder = small();
            folder.write(file, format!("{title}{}", folder.read(file)));
            folder.refuses("search", &[&format!("{file}, line 1"), "a title or a header"]);
        }
    }
}

#[test]
fn two_systems_in_one_file_and_rising_distances_are_refused() {
    let folder = small();
    for (run, expected) in [
        ("1 Q0 d1 1 2 a\n1 Q0 d2 2 1 a\n2 Q0 d3 1 9 b\n2 Q0 d4 2 8 b\n", "two systems, `a` and `b`"),
        ("system,qid,docno,score\na,1,d1,2\nb,1,d2,9\n", "two systems, `a` and `b`"),
        ("1 Q0 d1 1 2 a\n1 Q0 d2 2 1 a\n1 Q0 d3 1 9 a\n1 Q0 d4 2 8 a\n", "line 3: the ranks of query `1` start again"),
        ("1 d1 0.1\n1 d2 0.4\n2 d3 0.2\n2 d4 0.3\n", "--order distance"),
    ] {
        folder.write("run", run);
        folder.refuses("pairs --run run", &[expected]);
    }
    assert_eq!(
        folder.ok("pairs --run run --axioms AND --order distance"),
        "query,doc1,doc2,AND\n1,d1,d2,1\n2,d3,d4,1\n"
    );
}

#[test]
fn a_column_has_one_type_that_all_its_values_decide() {
    let folder = Folder::empty();
    folder.write("topics.tsv", "1\tcat\n");
    folder.write("run", "1 Q0 a 1 2 t\n1 Q0 b 2 1 t\n");
    folder.write("more.toml", "meaning = \"More.\"\nprefer = \"more meta.value\"\n");
    // The third document is not ranked, and counts all the same.
    let write =
        |[a, b, c]: [&str; 3]| folder.write("docs.csv", format!("id;text;value\na;cat;{a}\nb;cat;{b}\nc;cat;{c}\n"));
    let pairs = "pairs --run run --axioms more.toml";
    for (values, verdict) in [
        (["1.250", "980,50", ""], "1"),
        (["1.250", "980", "1.000,5"], "1"),
        (["1.250", "980", "0.5"], "-1"),
        (["1,250", "980.50", ""], "1"),
        (["20240105", "2025-01-01", ""], "-1"),
        (["20240105", "2025", "2023-05"], "-1"),
    ] {
        write(values);
        assert_eq!(folder.ok(pairs), format!("query,doc1,doc2,more\n1,a,b,{verdict}\n"), "{values:?}");
    }
    for (values, expected) in [
        (["1.250", "980", ""], "decimals or for thousands"),
        (["1.5", "2,5", ""], "one type"),
        (["3", "4", "2024-01-05"], "document `c` has value `2024-01-05`"),
        (["3", "yes", ""], "one type"),
    ] {
        write(values);
        folder.refuses(pairs, &[expected]);
    }
}

#[test]
fn parquets_times_are_dates_and_its_ids_are_as_they_print() {
    let folder = Folder::copy("tests/fixtures/parquet");
    folder.write("topics.tsv", "1\tcat\n");
    for (field, ids) in [
        ("binary", ["a", "b"]),
        ("digest", ["ff01", "ff02"]),
        ("uuid", ["00000000-0000-0000-0000-00000000000a", "00000000-0000-0000-0000-00000000000b"]),
        ("decimal", ["12", "12345678901234567890"]),
    ] {
        folder.write("run", format!("1 Q0 {} 1 2 t\n1 Q0 {} 2 1 t\n", ids[0], ids[1]));
        // The second file has Brotli, and times as INT96.
        for (time, docs) in
            ["ns", "us", "ms", "nested.ns"].into_iter().flat_map(|time| [(time, "docs"), (time, "spark")])
        {
            folder.write(
                "new.toml",
                format!("meaning = \"New.\"\nwhen = \"both meta.{time} < 2030\"\nprefer = \"more meta.{time}\"\n"),
            );
            let pairs =
                folder.ok(&format!("pairs --run run --axioms new.toml --id-field {field} --docs {docs}.parquet"));
            assert_eq!(pairs, format!("query,doc1,doc2,new\n1,{},{},-1\n", ids[0], ids[1]), "{time}");
        }
    }
}

#[test]
fn an_output_has_the_format_that_its_name_promises_or_is_refused() {
    let folder = Folder::demo();
    let before = folder.names();
    for (command, endings) in [
        ("axioms --run runs/bm25.trec", "parquet svg pdf tsv jsonl xml csv.xz"),
        ("axioms --run runs/bm25.trec --format csv", "parquet"),
        ("pairs --run runs/bm25.trec", "arrow XLSX html"),
        ("search", "csv tsv.gz jsonl"),
        ("dataset mine", "csv parquet"),
    ] {
        endings
            .split(' ')
            .for_each(|ending| folder.refuses(&format!("{command} --output x.{ending}"), &["does not write"]));
    }
    assert_eq!(folder.names(), before);
    folder.ok("search --output run.bm25");
    assert_eq!(folder.read("run.bm25"), folder.ok("search"));
}

#[test]
fn an_option_that_has_no_effect_is_an_error_unless_the_settings_file_has_it() {
    let folder = Folder::demo();
    folder.ok("index --text-field text");
    folder.ok("dataset perturb --depth 1 --output edits");
    folder.ok("search --index exir.index --text-field text");
    folder.refuses("search --index exir.index --text-field title", &["not built with that --text-field"]);
    Folder::copy("tests/fixtures/stored/1").refuses("search --index index --text-field text", &["no effect"]);
    for command in [
        "search --field text",
        "search --resume",
        "axioms --run runs/bm25.trec --relevance-level 2",
        "check --run runs/bm25.trec --floor LNC1=0.9 --warn LNC1",
        "explain --run runs/bm25.trec --query 1 --ranker bm25",
        "explain --run runs/bm25.trec --query 1 --method intent --samples 5",
        "dataset abnirml --axioms LNC1",
        "probe edits --ranker bm25 --no-stem",
    ] {
        folder.refuses(command, &["has no effect"]);
    }
    folder.write("exir.toml", "field = 'text'\nrelevance-level = 2\nsamples = 5\n");
    folder.ok("explain --run runs/bm25.trec --query 1 --method intent");
}

#[test]
fn pairs_keeps_an_id_as_it_is_or_says_that_it_could_not() {
    let folder = small();
    folder.write("docs.tsv", "-Ab3\tcedar canoe\nd2\tcedar\n=1+1\tcedar\n");
    for (doc, written, notice) in [("-Ab3", "-Ab3", false), ("=1+1", "'=1+1", true)] {
        folder.write("run", format!("1 Q0 {doc} 1 2 t\n1 Q0 d2 2 1 t\n"));
        let finished = folder.run("pairs --run run --axioms AND");
        assert!(finished.out.contains(&format!("\n1,{written},d2,")) && finished.err.contains("apostrophe") == notice);
    }
}

#[test]
fn a_query_that_finds_itself_gets_a_notice_and_beirs_rule_on_request() {
    let folder = small();
    folder.write("docs.tsv", folder.read("docs.tsv") + "1\tcedar canoe\n");
    folder.write("run", "1 Q0 1 1 9 t\n1 Q0 d1 2 2 t\n1 Q0 d2 3 1 t\n");
    folder.write("qrels.txt", "1 0 d1 1\n");
    let check = "check --run run --qrels --floor nDCG@10=0.8";
    assert!(folder.run(check).err.contains("--ignore-identical-ids"));
    assert_near(&named(&folder.json(check)["floors"], "nDCG@10")["value"], 1.0 / 3f64.log2(), 1e-9);
    assert_eq!(number(&folder.json(&format!("{check} --ignore-identical-ids"))["floors"][0]["value"]), 1.0);
    assert!(!folder.ok("search --ignore-identical-ids").contains("1 Q0 1 "));
}
