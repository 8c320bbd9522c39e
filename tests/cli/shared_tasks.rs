//! Files as shared tasks, shops and judging tools lay them out.

use serde_json::Value;

use crate::harness::{Folder, assert_near, number, project};

/// The nDCG@10 of the clean files, whose one query has the grades 1, 2 and 0 in that order.
const NDCG: f64 = 0.859_718_7;

fn clean() -> Folder {
    let folder = Folder::empty();
    folder.write("docs.tsv", "a1\tgreen teapot\nb2\tgreen glazed teapot\nc3\tred bucket\n");
    folder.write("topics.tsv", "7\tgreen teapot\n");
    folder.write("run", "7 Q0 a1 1 9.5 t\n7 Q0 b2 2 4.5 t\n7 Q0 c3 3 0.25 t\n");
    folder.write("qrels.txt", "7 0 a1 1\n7 0 b2 2\n7 0 c3 0\n");
    folder
}

/// The command with this file, called `file`, in place of one input.
fn check(folder: &Folder, option: &str, contents: impl AsRef<[u8]>, rest: &str) -> String {
    folder.write("file", contents);
    let input = |own: &str, usual: &'static str| if option == own { "file" } else { usual };
    let [run, qrels] = [input("run", "run"), input("qrels", "qrels.txt")];
    format!("check --run {run} --qrels {qrels} --floor nDCG@10=0 {rest}")
}

#[track_caller]
fn assert_clean(folder: &Folder, command: &str, note: &str) {
    let finished = folder.run(&format!("{command} --format json"));
    let report: Value = finished.out.parse().unwrap_or_else(|_| panic!("{}\n{}", folder.read("file"), finished.err));
    assert_near(&report["floors"][0]["value"], NDCG, 1e-6);
    assert!(finished.err.contains(note), "{}", finished.err);
}

#[test]
fn judgments_in_every_layout() {
    let folder = clean();
    for (file, options, note) in [
        ("7 a1 L1\n7 b2 L2\n7 c3 L0", "", ""),
        ("7 a1 1 0 0.25\n7 b2 2 1 1\n7 c3 0 1 0.5", "", ""),
        ("7 1 a1 0\n7 2 a1 1\n7 1 b2 2\n7 2 b2 1\n7 1 c3 0", "", "highest"),
        ("query_id,doc_id,relevance,subtopic_id\n7,a1,1,1\n7,a1,0,2\n7,b2,2,1", "", "highest"),
        (
            "id\tquery_id\tproduct_id\tlabel\n0\t7\ta1\tPartial\n1\t7\tb2\tExact\n2\t7\tc3\tIrrelevant",
            "",
            "Exact=2,Partial=1",
        ),
        ("query,query_id,product_id,esci_label\nx,7,a1,S\nx,7,b2,E\nx,7,c3,C", "", "E=2,S=1,C=0"),
        ("7 0 a1 relevant\n7 0 b2 highly_relevant\n7 0 c3 not_relevant", "", "--grades"),
        ("7 0 a1 meh\n7 0 b2 Wow\n7 0 c3 -1", "--grades wow=2,meh=1,-1=0", ""),
        (r#"{"7": {"a1": "Fair", "b2": "Good", "c3": null}}"#, "", "1 row without"),
        (
            "Query Text,Doc ID,Doc Position,Rating\nGreen\u{a0}teapot,a1,1,1.0\nGreen  teapot,b2,2,2.0\nGreen  teapot,c3,3,\nno results,,,",
            "",
            "2 rows without",
        ),
        ("1 qid:7 1:0.5 # a1\n2 qid:7 1:0.5 # b2", "", ""),
        (
            "ask;thing;verdict\n7;a1;1\n7;b2;2",
            "--qrels-query-field ask --qrels-id-field thing --qrels-grade-field verdict",
            "",
        ),
        ("7 0 a1 3 1\n7 0 b2 3 2", "--qrels-id-field 3 --qrels-grade-field 5", ""),
        (
            "{\"q\": {\"id\": 7}, \"hit\": {\"id\": \"a1\", \"votes\": [1]}}\n{\"q\": {\"id\": 7}, \"hit\": {\"id\": \"b2\", \"votes\": [2]}}",
            "--qrels-query-field q.id --qrels-id-field hit.id --qrels-grade-field hit.votes.0",
            "",
        ),
    ] {
        assert_clean(&folder, &check(&folder, "qrels", file, options), note);
    }
    for (file, parts) in [
        ("ask,thing,verdict\n7,a1,1", ["`ask`, `thing`, `verdict`", "--qrels-grade-field"]),
        ("qid,thing,rank,label\n7,a1,1,1", ["`thing`", "--qrels-id-field"]),
        ("7 0 a1 Exact\n7 0 b2 Good", ["line 2", "--grades"]),
        ("7 0 a1 1\n7 0 b2 two", ["line 2", "not a number"]),
        ("7 1 a1 1\n7 1 a1 2", ["line 2", "both 1 and 2"]),
        ("7 0 a1 3 1", ["5 columns", "--qrels-grade-field"]),
        ("qid,docno,rating\n7,a1,", ["file", "none of its rows is rated"]),
    ] {
        folder.refuses(&check(&folder, "qrels", file, ""), &parts);
    }
    folder.refuses("axioms --run run --grades good=1", &["--grades has no effect"]);
}

#[test]
fn runs_in_every_layout() {
    let folder = clean();
    for (file, options) in [
        (r#"{"7": ["a1", "b2", "c3"]}"#, ""),
        ("{\n \"7\": [[\"b2\", 1], [\"a1\", 2.5]]\n}", ""),
        (r#"{"7": [{"id": "b2", "score": 1}, {"id": "a1", "score": 2}]}"#, ""),
        ("query_id,sku,score,price\n7,b2,1,3\n7,a1,2,4", ""),
        (
            "ask\tthing\tlogit\n7\tb2\t-1\n7\ta1\t2",
            "--run-query-field ask --run-id-field thing --run-score-field logit",
        ),
        ("2 b2 7\n1 a1 7", "--run-query-field 3 --run-id-field 2 --run-rank-field 1"),
        (
            "[{\"qid\": 7, \"docno\": \"b2\", \"by\": {\"ce\": 1, \"x\": NaN}}, {\"qid\": 7, \"docno\": \"a1\", \"by\": {\"ce\": 2, \"x\": -Infinity}}]",
            "--run-score-field by.ce",
        ),
        (
            r#"{"qid": 7, "query": "green teapot", "hits": [{"key": {"n": "a1"}, "s": 2}, {"key": {"n": "b2"}, "s": 1}]}"#,
            "--run-id-field key.n --run-score-field s",
        ),
    ] {
        assert_clean(&folder, &check(&folder, "run", file, options), "");
    }
    folder.refuses(
        &check(&folder, "run", "ask thing logit\n7 a1 2", ""),
        &["`ask`, `thing`, `logit`", "--run-query-field"],
    );
    folder.refuses(
        &check(&folder, "run", r#"{"qid": 7, "docno": "a1", "by": {"ce": 1}}"#, ""),
        &["`by.ce`", "--run-score-field"],
    );
    folder.refuses(
        &check(&folder, "run", r#"{"qid": 7, "docno": "a1", "score": NaN}"#, ""),
        &["line 1", "not a finite number"],
    );
}

#[test]
fn topics_and_documents_in_every_layout() {
    let folder = clean();
    let expected = folder.ok("search");
    for (file, options) in [
        ("<top><num> 7 </num><EN-title> green teapot </EN-title><EN-desc> red </EN-desc></top>", ""),
        (
            "<top><num>7</num><DE-title>rot</DE-title><EN-title>green teapot</EN-title></top>",
            "--topic-text-field EN-title",
        ),
        ("<DOC>\n<DOCNO> 7 </DOCNO>\ngreen teapot\n</DOC>", ""),
        (
            "<queries><query><qid>0007</qid><content>green teapot</content><description>red</description></query></queries>",
            "",
        ),
        ("<TOPIC><NUM>007</NUM><SLANG>CH</SLANG><TITLE>green teapot</TITLE></TOPIC>", ""),
        (
            "<topics><topic lang=\"en\"><identifier>7</identifier><title lang=\"en\">green teapot</title></topic></topics>",
            "",
        ),
        ("<inex_topic topic_id=\"7\" ct_no=\"3\"><title>green teapot</title></inex_topic>", ""),
        (r#"{"version": 2, "queries": [{"id": 7, "text": "green teapot"}]}"#, ""),
        (r#"{"m": {"n": 7}, "q": {"en": "green teapot"}}"#, "--topic-id-field m.n --topic-text-field q.en"),
        ("key,words\n7,green teapot", "--topic-id-field key --topic-text-field words"),
    ] {
        folder.write("file", file);
        assert_eq!(folder.ok(&format!("search --topics file {options}")), expected, "{file}");
    }
    folder.write("file", r#"[{"number": 7, "title": "Tea", "turn": [{"number": 1, "raw_utterance": "green teapot", "rewritten": "bucket"}]}]"#);
    assert_eq!(folder.ok("search --topics file"), expected.replace("7 Q0", "7_1 Q0"));
    assert!(folder.ok("search --topics file --topic-text-field rewritten").starts_with("7_1 Q0 c3"));

    let rows = [("a1", "green", "teapot"), ("b2", "green glazed", "teapot"), ("c3", "red", "bucket")];
    let table = |header: &str| {
        format!("{header}\n{}", rows.map(|(id, name, rest)| format!("{id}\t{name}\tHome\t{rest}\n")).concat())
    };
    let nested = rows.map(|(id, name, rest)| {
        format!(r#"{{"_id": {{"$oid": "{id}"}}, "x": NaN, "en": {{"name": "{name}", "rest": "{rest}"}}}}"#)
    });
    for (file, options) in [
        (table("Our shop\nproduct_id\tproduct_name\tproduct_class\tproduct_description"), ""),
        (table("key\thead\tclass\tblurb"), "--id-field key --text-field head,blurb"),
        (nested.join("\n"), "--id-field '_id.$oid' --text-field en.name,en.rest"),
    ] {
        folder.write("file", &file);
        assert_eq!(folder.ok(&format!("search --docs file {options}")), expected, "{file}");
    }
    for (input, file, parts) in [
        ("--docs file", table("key\thead\tclass\tblurb"), ["`key`, `head`, `class`, `blurb`", "--id-field"]),
        ("--docs file --id-field key", table("key\thead\tclass\tblurb"), ["`blurb`", "--text-field"]),
        ("--topics file", "key,words\n7,green teapot".to_owned(), ["`key`, `words`", "--topic-text-field"]),
        (
            "--topics file",
            "<top><num>7</num><DE-title>a</DE-title><EN-title>b</EN-title></top>".to_owned(),
            ["`de-title`, `en-title`", "--topic-text-field"],
        ),
    ] {
        folder.write("file", file);
        folder.refuses(&format!("search {input}"), &parts);
    }
}

#[test]
fn a_named_encoding_is_read_and_garbles_nothing() {
    let folder = clean();
    folder.write("docs.tsv", b"a1\tcaf\xe9 cr\xe8me\nb2\tgreen teapot\n");
    folder.write("topics.tsv", b"7\tcaf\xe9\n");
    folder.refuses("search", &["not UTF-8", "--encoding"]);
    let expected = folder.ok("search --encoding windows-1252");
    assert!(expected.starts_with("7 Q0 a1") && expected == folder.ok("search --encoding latin-1"));
    folder.write("topics.tsv", "7\tcafé\n");
    folder.refuses("search --encoding windows-1252", &["topics.tsv", "this is UTF-8", "docs=windows-1252"]);
    assert_eq!(folder.ok("search --encoding docs=cp1252"), expected);
    folder.refuses("search --encoding docs=shift_jis", &["docs.tsv, line 1", "not Shift_JIS"]);
    folder.refuses("search --encoding klingon", &["unknown encoding"]);
}

#[test]
fn a_subset_of_topics_selects_those_queries_and_a_text_names_one() {
    let folder = Folder::demo();
    let few: Vec<_> = folder.read("topics.tsv").lines().take(12).map(String::from).collect();
    folder.write("few.tsv", few.join("\n"));
    for name in ["bm25", "minilm"] {
        let is_kept = |result: &(String, _, _)| few.iter().any(|line| line.starts_with(&format!("{}\t", result.0)));
        folder.write_run(
            &format!("cut/{name}.trec"),
            folder.results(&format!("runs/{name}.trec")).into_iter().filter(is_kept),
        );
    }
    for (command, figures) in [
        (
            "axioms --run runs/bm25.trec --qrels --depth 10",
            &["/runs/0/fidelity/query/mean", "/runs/0/effectiveness/nDCG@10"][..],
        ),
        (
            "check --baseline runs/bm25.trec --run runs/minilm.trec --qrels --floor nDCG@10=0",
            &["/overlap", "/effectiveness/baseline", "/floors/0/value"],
        ),
    ] {
        let [selected, cut] =
            [format!("{command} --topics few.tsv"), command.replace("runs/", "cut/")].map(|own| folder.json(&own));
        for figure in figures {
            assert_near(
                selected.pointer(figure).unwrap_or_else(|| panic!("{figure}")),
                number(cut.pointer(figure).unwrap()),
                1e-12,
            );
        }
    }
    assert_eq!(folder.json("explain --run runs/bm25.trec --depth 5 --query 'Why is sea water salty'")["query"], "22");
}

#[test]
fn conceptnets_keys_are_words() {
    let folder = clean();
    let known = |vectors: &str| {
        folder.write("vectors", vectors);
        folder.ok("pairs --run run --axioms STMC1 --vectors vectors")
    };
    assert_eq!(
        known("/c/de/teapot 0 1\n/c/en/teapot 1 0\n/c/en/bucket 1 0.1\n/c/en/glazed -1 0"),
        known("teapot 1 0\nbucket 1 0.1\nglazed -1 0")
    );
    folder.write("vectors", "/c/de/kanne 0 1");
    folder.refuses("pairs --run run --axioms STMC1 --vectors vectors", &["/c/en/"]);
}

#[test]
#[cfg(unix)]
fn an_index_opens_without_a_write_and_is_as_readable_as_other_files() {
    let folder = clean();
    folder.ok("index");
    let files = || {
        Vec::from_iter(std::fs::read_dir(folder.path.join("exir.index")).unwrap().map(|entry| entry.unwrap().path()))
    };
    for file in files() {
        if file.extension().is_some_and(|ending| ending == "lock") {
            std::fs::remove_file(file).unwrap();
        } else {
            assert_eq!(
                file.metadata().unwrap().permissions(),
                folder.path.join("run").metadata().unwrap().permissions(),
                "{file:?}"
            );
        }
    }
    let before = files();
    assert_eq!(folder.ok("search --index exir.index"), folder.ok("search"));
    assert_eq!(files(), before);
}

#[test]
fn ci_systems_get_what_they_show() {
    let (folder, command) = (Folder::demo(), "check --baseline runs/bm25.trec --run reversed --axioms all --format");
    folder.write_run(
        "reversed",
        folder.results("runs/bm25.trec").into_iter().map(|(query, doc, score)| (query, doc, -score)),
    );
    let (annotations, junit) =
        (folder.run(&format!("{command} github")).out, folder.run(&format!("{command} junit")).out);
    let errors: Vec<_> = annotations.lines().filter(|line| line.starts_with("::error")).collect();
    assert_eq!((errors.len(), 9 + errors[9].split("%0A").count()), (10, junit.matches("</failure>").count()));
}

#[test]
#[ignore = "needs ../shared"]
fn the_known_cases_give_their_expected_results() {
    for case in std::fs::read_dir(project("../shared/faults/cases")).unwrap() {
        let folder = Folder::copy(case.unwrap().path().to_str().unwrap());
        let command = folder.read("cmd").trim().replacen("exir ", "", 1);
        if command.starts_with("search") {
            assert!(folder.ok(&command).starts_with("1 Q0 a1"));
        } else {
            assert_near(&folder.json(&format!("{command} --ignore-identical-ids"))["floors"][0]["value"], NDCG, 1e-6);
        }
    }
}
