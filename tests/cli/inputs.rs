//! Collections as people have them, and files that do not belong together.

use serde_json::Value;

use crate::harness::{Folder, items, number};

fn without_name(mut report: Value) -> Value {
    report["runs"][0]["name"].take();
    report["runs"].take()
}

#[test]
fn files_that_the_real_libraries_wrote_give_the_clean_report() {
    let folder = Folder::copy("tests/fixtures/libraries");
    let report = |part: &str, file: &str| {
        let options = ["run", "qrels", "topics", "docs"]
            .map(|role| format!("--{role} {role}/{}", if role == part { file } else { "clean.txt" }));
        without_name(folder.json(&format!("axioms {}", options.join(" "))))
    };
    let (clean, mut compared) = (report("", ""), 0);
    for part in ["run", "qrels", "topics", "docs"] {
        for file in std::fs::read_dir(folder.path.join(part))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        {
            assert_eq!(report(part, &file), clean, "{part}/{file}");
            compared += 1;
        }
    }
    assert!(compared >= 25);
}

#[test]
fn a_run_without_scores_differs_only_in_score_gaps() {
    let folder = Folder::demo();
    let ranks = |line: &str| {
        let cells: Vec<_> = line.split(' ').collect();
        format!("{}\t{}\t{}\n", cells[0], cells[2], cells[3])
    };
    folder.write("ranks.tsv", folder.read("runs/minilm.trec").lines().map(ranks).collect::<String>());
    let [ranked, scored] = ["ranks.tsv", "runs/minilm.trec --ties keep"]
        .map(|run| without_name(folder.json(&format!("axioms --run {run}")))[0].take());
    assert!(
        ranked["fidelity"]["score_diff"]["mean"].is_null()
            && items(&ranked["fidelity"]["score_diff"]["bins"]).is_empty()
    );
    assert_eq!(
        [&ranked["axioms"], &ranked["fidelity"]["query"], &ranked["fidelity"]["rank_diff"]],
        [&scored["axioms"], &scored["fidelity"]["query"], &scored["fidelity"]["rank_diff"]]
    );
}

#[test]
fn a_download_with_splits_uses_the_split_that_holds_the_run() {
    let (demo, folder) = (Folder::demo(), Folder::empty());
    let run = folder.write("run", demo.read("runs/bm25.trec"));
    let docs = demo.read("docs.jsonl");
    let (first, second) = docs.split_at(docs.find("{\"id\": \"d200\"").unwrap());
    let qrels = demo.read("qrels.txt");
    for (name, text) in [
        ("corpus/1.jsonl", first),
        ("corpus/more/2.jsonl", second),
        ("corpus/README.md", "About this."),
        ("queries.dev.small.tsv", &demo.read("topics.tsv")),
        ("queries.train.tsv", "900\tanother query\n"),
        ("qrels.dev.small.tsv", &qrels),
        ("qrels.dev.tsv", &format!("{qrels}901 0 d001 1\n")),
        ("qrels.train.tsv", "900 0 d001 1\n"),
    ] {
        folder.write(name, text);
    }
    let arguments = format!("axioms --run {run} --qrels --depth 10");
    assert_eq!(folder.json(&arguments), demo.json(&arguments));
    folder.write("docs.tsv", "1\tx\n");
    folder.refuses(&arguments, &["corpus and docs.tsv", "--docs"]);
}

#[test]
fn options_name_unusual_fields() {
    let folder = Folder::demo();
    let clean = folder.ok("search --depth 5");
    folder.write(
        "docs.jsonl",
        folder.read("docs.jsonl").replace("\"id\":", "\"key\":").replace("\"text\":", "\"blurb\":"),
    );
    folder.refuses("search", &["docs.jsonl, line 1", "`key`", "--id-field"]);
    assert_eq!(folder.ok("search --depth 5 --id-field key --text-field title,blurb"), clean);
}

#[test]
fn a_few_missing_documents_and_topics_are_counted_and_most_are_refused() {
    let folder = Folder::demo();
    let run = folder.results("runs/minilm.trec");
    let extra = [("1", "gone"), ("99", "d001")].map(|(query, doc)| (query.to_owned(), doc.to_owned(), 0.3));
    folder.write_run("some", run.iter().cloned().chain(extra));
    folder.write(
        "topics.tsv",
        folder
            .read("topics.tsv")
            .lines()
            .map(|line| if line.starts_with("2\t") { "2\twhat is the" } else { line })
            .collect::<Vec<_>>()
            .join("\n"),
    );
    let skipped = &folder.json("axioms --run some")["runs"][0]["skipped"];
    assert_eq!(
        ["documents_without_text", "queries_without_topic", "queries_without_match"].map(|key| number(&skipped[key])),
        [1.0; 3]
    );
    folder.write_run("renamed", run.iter().map(|(query, doc, score)| (query.clone(), doc.replace('d', "D"), *score)));
    folder.refuses("axioms --run renamed", &["not in the collection", "ids like `D", "like `d148`"]);
    folder.refuses("axioms --run renamed --qrels", &["none of the documents", "is judged"]);
    folder.write_run("renumbered", run.into_iter().map(|(query, doc, score)| (format!("q{query}"), doc, score)));
    folder.refuses("pairs --run renumbered", &["have no topic", "`q1`", "`1`"]);
}

#[test]
fn topics_numbered_differently_are_refused() {
    let folder = Folder::demo();
    let topics = folder.read("topics.tsv");
    let texts = topics.lines().map(|line| line.split_once('\t').unwrap().1).cycle().skip(11);
    folder.write("topics.tsv", (1..=32).zip(texts).map(|(id, text)| format!("{id}\t{text}\n")).collect::<String>());
    for run in ["bm25", "minilm"] {
        folder.refuses(&format!("axioms --run runs/{run}.trec"), &["barely match", "numbered differently"]);
    }
    folder.ok("axioms --run runs/bm25.trec --trust-topics");
}

#[test]
fn a_run_and_judgments_in_each_others_place_are_refused() {
    let folder = Folder::demo();
    folder.refuses("axioms --run qrels.txt --qrels runs/bm25.trec", &["qrels.txt", "looks like a file of judgments"]);
    folder.refuses("axioms --run runs/bm25.trec --qrels runs/minilm.trec", &["minilm.trec", "looks like a run"]);
}

#[test]
fn german_is_not_stemmed_as_english_in_silence() {
    let folder = Folder::empty();
    folder.write("docs.tsv", "1\tDie alten Häuser der Stadt stehen seit dem Mittelalter am Ufer des Flusses und werden noch immer bewohnt.\n");
    folder.write("topics.tsv", "1\tHaus\n");
    let detected = folder.run("search");
    assert!(detected.out.starts_with("1 Q0 1 1") && detected.err.contains("look German"), "{}", detected.err);
    assert!(folder.run("search --language en").err.contains("stemmed as English, as asked"));
}
