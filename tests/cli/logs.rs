//! Logs as the only input, and `search --endpoint`, which makes them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::{Folder, HOSTILE, items};
use crate::mock::Mock;

/// For each query's text, the hits of one of the demo's runs, with their documents' fields.
fn hits(run: &str) -> BTreeMap<String, Vec<Value>> {
    let demo = Folder::demo();
    let (topics, documents) = (demo.read("topics.tsv"), demo.read("docs.jsonl"));
    let topics: BTreeMap<_, _> = topics.lines().map(|line| line.split_once('\t').unwrap()).collect();
    let documents: Vec<Value> = documents.lines().map(|line| line.parse().unwrap()).collect();
    let mut hits = BTreeMap::<_, Vec<_>>::new();
    for (query, doc, score) in demo.results(&format!("runs/{run}.trec")) {
        let mut hit = documents.iter().find(|document| document["id"] == doc).unwrap().clone();
        hit["score"] = score.into();
        hits.entry(topics[&query[..]].to_owned()).or_default().push(hit);
    }
    hits
}

/// Makes a line of a log from a query and its hits.
type Line<'a> = dyn Fn(&str, Vec<Value>) -> Value + 'a;

fn write_log(folder: &Folder, name: &str, run: &str, line: impl Fn(&str, Vec<Value>) -> Value) {
    folder.write(
        name,
        hits(run).into_iter().map(|(query, hits)| format!("{}\n", line(&query, hits))).collect::<String>(),
    );
}

#[test]
fn logs_of_every_layout_need_no_other_file_and_say_what_they_rest_on() {
    let folder = Folder::empty();
    let each = |hits: Vec<Value>, hit: fn(&Value) -> Value| hits.iter().map(hit).collect::<Vec<_>>();
    let layouts: [&Line; 4] = [
        &|query, hits| json!({"query": query, "hits": hits}),
        &|query, hits| json!({"query": query, "hits": each(hits, |hit| json!({"id": hit["id"], "name": hit["title"], "about": hit["text"]}))}),
        &|query, hits| json!({"query": query, "hits": each(hits, |hit| json!({"_id": hit["id"], "_score": hit["score"], "_source": hit}))}),
        &|query, hits| json!({"query": {"text": query, "qid": query.replace(' ', "")}, "candidates": each(hits, |hit| json!({"docid": hit["id"], "score": hit["score"], "doc": {"title": hit["title"], "contents": hit["text"]}}))}),
    ];
    for layout in layouts {
        write_log(&folder, "old.jsonl", "bm25", layout);
        write_log(&folder, "new.jsonl", "bm25-no-stemmer", layout);
        let report = folder.json("check --baseline old.jsonl --run new.jsonl");
        assert_eq!(
            (&report["passed"], &report["causes"][0]["id"], &report["queries"]),
            (&false.into(), &"analysis".into(), &32.into())
        );
        assert!(folder.ok("check --baseline old.jsonl --run old.jsonl").contains("the hits alone"));
    }
    let finished = folder.run("axioms --run old.jsonl --depth 10");
    assert!(finished.code == 0 && finished.err.contains("the hits alone"), "{}", finished.err);
}

#[test]
fn a_log_of_ids_alone_is_compared_by_its_lists() {
    let folder = Folder::empty();
    let ids = |query: &str, hits: Vec<Value>| json!({"query": query, "hits": hits.iter().map(|hit| &hit["id"]).collect::<Vec<_>>()});
    write_log(&folder, "old.jsonl", "bm25", ids);
    write_log(&folder, "new.jsonl", "bm25", |query, hits| {
        ids(query, if query.contains("salty") { Vec::new() } else { hits })
    });
    write_log(&folder, "none.jsonl", "bm25", |query, _| ids(query, Vec::new()));
    folder.ok("check --baseline old.jsonl --run old.jsonl");
    let vanished = |run: &str| folder.json(&format!("check --baseline old.jsonl --run {run}"))["vanished"].clone();
    assert_eq!([vanished("new.jsonl"), vanished("none.jsonl")], [1, 32]);
    folder.refuses("axioms --run old.jsonl", &["--docs"]);
    folder.refuses("check --baseline old.jsonl --run old.jsonl --judge bm25", &["no texts"]);
}

#[test]
fn a_broken_log_is_refused_with_its_line() {
    let folder = Folder::empty();
    write_log(&folder, "old.jsonl", "bm25", |query, hits| json!({"query": query, "hits": hits}));
    for (line, cause) in [
        (r#"{"query": "b"}"#, "no list of hits"),
        (r#"{"query": "b", "hits": [{"key": 1}]}"#, "--id-field"),
        (r#"{"query": "b", "hits": [{"id": 1, "score": "high"}]}"#, "not a number"),
        (r#"{"query": "b", "hits": [], "exir_log": 2}"#, "version 2"),
    ] {
        folder.write("new.jsonl", format!("{{\"query\": \"a\", \"hits\": []}}\n{line}\n"));
        folder.refuses("check --baseline old.jsonl --run new.jsonl", &["new.jsonl, line 2", cause]);
    }
    write_log(&folder, "new.jsonl", "bm25", |query, hits| json!({"query": format!("{query}?"), "hits": hits}));
    folder.refuses("check --baseline old.jsonl --run new.jsonl", &["different queries"]);
}

#[test]
fn from_a_service_to_a_failing_check_takes_three_commands() {
    let folder = Folder::empty();
    folder.write("topics.tsv", Folder::demo().read("topics.tsv"));
    let (sound, broken) = (hits("bm25"), hits("bm25-no-stemmer"));
    let production = Mock::start(move |request, _| {
        let asked = request.head.split(['=', '&']).nth(1).unwrap();
        let query = percent_encoding::percent_decode_str(asked).decode_utf8().unwrap();
        (200, json!({"took": 3, "results": sound[&*query]}))
    });
    let staging = Mock::start(move |request, _| {
        let body: Value = request.body.parse().unwrap();
        let wrapped = |hit: &Value| json!({"sku": hit["id"], "_score": hit["score"], "_index": "a", "_source": {"title": hit["title"], "text": hit["text"]}});
        (
            200,
            json!({"data": [{"products": broken[body["q"].as_str().unwrap()].iter().map(wrapped).collect::<Vec<_>>()}]}),
        )
    });
    folder.write("body.json", r#"{"q": "{{query}}", "from": 0}"#);
    folder.ok(&format!("search --endpoint '{}/find?q={{{{query}}}}&n=50' --output old.jsonl", production.address));
    folder.ok(&format!(
        "search --endpoint {} --template body.json --hits data.0.products --id-field sku --output new.jsonl",
        staging.address
    ));
    let report = folder.json("check --baseline old.jsonl --run new.jsonl");
    assert_eq!((&report["passed"], &report["causes"][0]["id"]), (&false.into(), &"analysis".into()));
    write_log(&folder, "by-hand.jsonl", "bm25", |query, hits| json!({"query": query, "hits": hits}));
    assert_eq!(folder.json("compare --baseline by-hand.jsonl --run old.jsonl")["overlap"], 1.0);
    assert!(staging.requests()[0].body.contains("\"from\":0") && !folder.read("new.jsonl").contains("_index"));
}

#[test]
fn an_answer_without_a_list_has_no_results_if_others_have_one() {
    let folder = Folder::empty();
    folder.write("topics.tsv", "1\ta\n2\tb\n3\tc\n");
    let service = Mock::start(|_, number| {
        (200, [json!({"total": 0}), json!({"results": [7]}), json!({"results": null})][number].clone())
    });
    let log = folder.ok(&format!("search --endpoint '{}/?q={{{{query}}}}'", service.address));
    assert_eq!(
        log.lines().map(|line| items(&line.parse::<Value>().unwrap()["hits"]).len()).collect::<Vec<_>>(),
        [0, 1, 0]
    );
}

#[test]
fn a_topic_stays_text_in_a_request_and_a_failed_search_writes_nothing() {
    let folder = Folder::empty();
    let text = format!("a&b=c#d/../ {HOSTILE}");
    folder.write("topics.jsonl", json!({"id": 1, "text": text, "aisle": "x"}).to_string());
    let service = Mock::start(|request, _| {
        if request.head.contains("/broken") { (200, json!({"rows": []})) } else { (200, json!([{"id": 7}])) }
    });
    let search = |path: &str| format!("search --endpoint '{}{path}' --output log.jsonl", service.address);
    folder.refuses(&search("/broken?key=hunter22&q={{query}}"), &["query `1`", "no list of hits", "--hits"]);
    assert!(!folder.run(&search("/broken?key=hunter22&q={{query}}")).err.contains("hunter22"));
    folder.refuses(&search("/find"), &["no place for the topic"]);
    folder.refuses("search --endpoint 'http://{{query}}.localhost/'", &["host"]);
    assert_eq!(folder.names(), ["topics.jsonl"]);

    folder.ok(&search("/find?q={{query}}"));
    let line = service.requests().pop().unwrap().head;
    assert!(line.starts_with("GET /find?q=a%26b%3Dc%23d%2F%2E%2E%2F%20"), "{line}");
    let logged: Value = folder.read("log.jsonl").parse().unwrap();
    assert_eq!(
        (&logged["query"], &logged["aisle"], items(&logged["hits"])),
        (&text.into(), &"x".into(), &[json!({"id": "7"})][..])
    );
    folder.write("exir.toml", format!("[search]\nendpoint = \"{}/?q={{{{query}}}}\"\n", service.address));
    folder.refuses("search", &["merely found"]);
}
