//! `exir index`, and that no file is lost or half written.

use crate::harness::Folder;

#[test]
fn a_kept_index_gives_the_same_report_as_one_built_for_the_occasion() {
    let folder = Folder::demo();
    folder.ok("index");
    let report =
        |options: &str| folder.json(&format!("axioms --run runs/minilm.trec --depth 10 {options}"))["runs"].clone();
    assert_eq!(report("--index exir.index"), report(""));
}

#[test]
fn an_index_with_another_analyser_is_refused_or_announced() {
    let folder = Folder::demo();
    folder.ok("index --index stemmed");
    folder.refuses("search --index stemmed --no-stem", &["another analyser", "no stems"]);
    folder.refuses("search --index stemmed --language de", &["German"]);
    folder.refuses("search --index stemmed --stopwords none", &["0 stop words"]);
    folder.ok("index --index plain --no-stem");
    assert!(folder.run("search --index plain").err.contains("Using the index's analyser: English, no stems"));
}

#[test]
fn an_unfinished_or_newer_index_is_refused() {
    let folder = Folder::demo();
    folder.ok("index");
    folder.write("exir.index/exir-index.json", "{\"format\": 99}");
    folder.refuses("search --index exir.index", &["format 99", "Upgrade"]);
    std::fs::remove_file(folder.path.join("exir.index/exir-index.json")).unwrap();
    folder.refuses("search --index exir.index", &["not a finished exir index"]);
}

#[test]
fn a_failed_build_leaves_the_old_index_and_nothing_else() {
    let folder = Folder::demo();
    folder.ok("index");
    folder.write("broken", "{\"id\": 1, \"text\": \"x\"}\n{\"id\": 2,");
    let (names, run) = (folder.names(), folder.ok("search --index exir.index"));
    folder.refuses("index --docs broken", &["broken, line 2"]);
    assert_eq!((folder.names(), folder.ok("search --index exir.index")), (names, run));
}

#[test]
fn an_output_never_replaces_an_input_or_a_folder_of_other_files() {
    let folder = Folder::demo();
    let run = folder.read("runs/bm25.trec");
    std::fs::hard_link(folder.path.join("runs/bm25.trec"), folder.path.join("link")).unwrap();
    for output in ["./runs/../runs/bm25.trec", "link", "qrels.txt", "topics.tsv", "docs.jsonl"] {
        folder.refuses(
            &format!("axioms --run runs/bm25.trec --qrels --format text --output {output}"),
            &["would change the input"],
        );
    }
    folder.refuses("axioms --run runs --output runs/report.txt", &["would change the input"]);
    folder.refuses("index --index runs", &["something other than an exir index"]);
    folder.refuses("axioms --run runs/bm25.trec --output nowhere/report.txt", &["cannot write there"]);
    assert_eq!(folder.read("runs/bm25.trec"), run);
}

#[test]
fn a_repeated_document_counts_once_and_two_with_one_id_are_refused() {
    let folder = Folder::demo();
    let (docs, report) = (folder.read("docs.jsonl"), folder.ok("axioms --run runs/bm25.trec --depth 10 --format json"));
    folder.write("docs.jsonl", docs.clone() + &docs.lines().take(40).collect::<Vec<_>>().join("\n"));
    assert_eq!(folder.ok("axioms --run runs/bm25.trec --depth 10 --format json"), report);
    folder.write("docs.jsonl", docs + "{\"id\": \"d001\", \"text\": \"other\"}");
    folder.refuses("index", &["docs.jsonl, line 483", "`d001` differs", "docs.jsonl, line 1"]);
}

#[test]
fn search_uses_exact_lengths() {
    let folder = Folder::empty();
    folder.write("docs.tsv", format!("a\tcat {}\nb\tcat {}\nc\tdog\n", "x ".repeat(99), "x ".repeat(98)));
    folder.write("topics.tsv", "1\tcat\n");
    let (idf, mean) = (1.6f64.ln(), 200.0 / 3.0);
    for (ranker, expected) in
        [("bm25", idf * 2.2 / (1.0 + 1.2 * (0.25 + 0.75 * 99.0 / mean))), ("ql:mu=100", (2.0f64 / 199.0).ln())]
    {
        folder.ok(&format!("search --ranker {ranker} --output run"));
        let results = folder.results("run");
        assert!(results.len() == 2 && results[0].1 == "b" && (results[0].2 - expected).abs() < 1e-12, "{results:?}");
    }
    folder.refuses("search --ranker bm25:k=1", &["Did you mean `k1`"]);
}

#[test]
#[cfg(unix)]
fn a_full_disk_leaves_the_old_index_and_report_and_names_the_file() {
    let folder = Folder::demo();
    folder.ok("index");
    folder.write("report.json", "old");
    let (names, before) = (folder.names(), folder.ok("search --index exir.index"));
    for (arguments, named) in [
        ("axioms --run runs/bm25.trec --index exir.index --output report.json", "report.json"),
        ("pairs --run runs/bm25.trec --index exir.index --output report.json", "report.json"),
        ("index --no-stem", "free space"),
    ] {
        // A limit on the size of files fails a write part-way, as a full disk does.
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("trap '' XFSZ; ulimit -f 20; exec \"$0\" {arguments}"), env!("CARGO_BIN_EXE_exir")]);
        let finished = crate::harness::Finished::from(shell.current_dir(&folder.path).output().unwrap());
        assert!(finished.code == 2 && finished.err.contains(named), "{arguments}: {}", finished.err);
    }
    assert_eq!((folder.names(), folder.read("report.json")), (names, "old".to_owned()));
    assert_eq!(folder.ok("search --index exir.index"), before);
}
