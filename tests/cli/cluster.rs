//! A real OpenSearch server on loopback, named by EXIR_TEST_SERVER, and mocks of one that fails.

use serde_json::{Value, json};

use crate::harness::{Finished, Folder, items, named};
use crate::mock::{Mock, Request};

const TEMPLATE: &str = r#"{"query": {"match": {"text": "{{query}}"}}}"#;

/// A server with two documents, whose answer to a search for documents `spoil` may change.
fn small_server(spoil: impl Fn(usize, Value) -> (u16, Value) + Send + 'static) -> Mock {
    let mut fetches = 0;
    Mock::start(move |request, _| {
        let body: Value = request.body.parse().unwrap_or_default();
        let vector = json!({"found": true, "term_vectors": {"text": {"field_statistics": {"sum_ttf": 2, "doc_count": 2}, "terms": {"cat": {"tokens": [{"start_offset": 0, "end_offset": 3}]}}}}});
        let hits = ["a", "b"].map(|id| json!({"_id": id, "_score": 1.0, "fields": {"text": ["cat"]}}));
        let found = json!({"timed_out": false, "_shards": {"total": 3, "successful": 3, "failed": 0}, "hits": {"total": {"value": 2}, "hits": hits}, "aggregations": {"terms": {"buckets": [{"doc_count": 2}]}}});
        match request.head.split(['/', '?', ' ']).nth(3).unwrap() {
            "_mapping" => (200, json!({"index": {"mappings": {"text": {"mapping": {"text": {"type": "text"}}}}}})),
            "_termvectors" => (200, vector),
            "_mtermvectors" => (200, json!({"docs": vec![vector; items(&body["docs"]).len()]})),
            "_search" if body["query"]["ids"].is_null() => (200, found),
            endpoint => {
                fetches += 1;
                let (status, answer) = spoil(fetches, found);
                (status, if endpoint == "_msearch" { json!({"responses": [answer]}) } else { answer })
            }
        }
    })
}

fn small_folder() -> Folder {
    let folder = Folder::empty();
    folder.write("topics.tsv", "1\tcat \"}, \"size\": {{query}}\n");
    folder.write("run", "1 Q0 a 1 2 t\n1 Q0 b 2 1 t\n");
    folder.write("query.json", TEMPLATE);
    folder
}

#[test]
fn a_partial_answer_is_an_error_and_writes_nothing() {
    let folder = small_folder();
    for (change, expected) in [
        (json!({"timed_out": true}), "timed out"),
        (
            json!({"_shards": {"total": 3, "successful": 2, "failed": 1, "failures": [{"reason": {"reason": "node left"}}]}}),
            "only 2 of 3 shards answered: node left",
        ),
        (json!({"error": {"root_cause": [{"reason": "too many clauses"}]}, "status": 400}), "too many clauses"),
    ] {
        let mock = small_server(move |_, mut answer| {
            answer.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            (200, answer)
        });
        for command in ["axioms --run run --field text", "search --template query.json"] {
            folder
                .refuses(&format!("{command} --index {}/index --output out", mock.address), &["incomplete", expected]);
        }
    }
    let stopped = small_server(|_, answer| (0, answer));
    folder.refuses(
        &format!("axioms --run run --field text --index {}/index --output out", stopped.address),
        &["connection failed"],
    );
    assert_eq!(folder.names(), ["query.json", "run", "topics.tsv"]);
}

#[test]
fn a_busy_server_is_tried_again_and_a_topic_stays_a_value() {
    let folder = small_folder();
    let mock = small_server(|fetch, answer| match fetch {
        1 => (429, json!({})),
        2 => (503, json!({})),
        3 => (200, json!({"error": "rejected", "status": 429})),
        _ => (200, answer),
    });
    assert_eq!(folder.ok(&format!("search --template query.json --index {}/index", mock.address)).lines().count(), 2);
    let sent: Value = mock.requests()[3].body.lines().nth(1).unwrap().parse().unwrap();
    assert_eq!(sent["query"]["match"]["text"], "cat \"}, \"size\": {{query}}");
    for template in [
        TEMPLATE.replace("\"{{query}}", "\"title:{{query}}"),
        r#"{"query": {"script": {"script": {"source": "{{query}}"}}}}"#.to_owned(),
    ] {
        folder.write("query.json", template);
        folder.refuses(
            &format!("search --template query.json --index {}/index", mock.address),
            &["could change the query"],
        );
    }
}

#[test]
fn credentials_are_sent_and_never_shown() {
    let folder = small_folder();
    for (mock, code) in [
        (small_server(|_, answer| (200, answer)), 0),
        (Mock::start(|request, _| (401, request.head.clone().into())), 2),
    ] {
        let mut command =
            folder.command(&format!("axioms --run run --field text --format json --index {}/index", mock.address));
        let finished: Finished =
            command.envs([("EXIR_INDEX_USER", "me"), ("EXIR_INDEX_PASSWORD", "s3cret")]).output().unwrap().into();
        assert!(
            finished.code == code && mock.requests().iter().all(|request| request.head.contains("Basic bWU6czNjcmV0")),
            "{}",
            finished.err
        );
        assert!(
            ["s3cret", "bWU6"].iter().all(|secret| !finished.out.contains(secret) && !finished.err.contains(secret))
        );
    }
}

struct Real {
    root: String,
    scifact: Folder,
    scratch: Folder,
}

impl Real {
    fn new() -> Self {
        let real = Self {
            root: std::env::var("EXIR_TEST_SERVER").expect("EXIR_TEST_SERVER names a server to write to"),
            scifact: Folder::shared("scifact"),
            scratch: Folder::empty(),
        };
        real.scratch
            .write("topics.tsv", real.scifact.read("topics.tsv").lines().take(100).collect::<Vec<_>>().join("\n"));
        real.scratch.write("query.json", TEMPLATE);
        real
    }

    fn send(&self, method: &str, path: &str, body: &str) -> (u16, Value) {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}/{path}", self.root))
            .header("Content-Type", "application/json");
        let agent: ureq::Agent = ureq::Agent::config_builder().http_status_as_error(false).build().into();
        let answer =
            if body.is_empty() { agent.run(request.body(()).unwrap()) } else { agent.run(request.body(body).unwrap()) }
                .unwrap();
        (answer.status().as_u16(), serde_json::from_reader(answer.into_body().into_reader()).unwrap())
    }

    /// Indexes every `step`th document from `first`, and returns the option that names the index.
    fn index(&self, name: &str, shards: u32, mut field: Value, [first, step]: [usize; 2]) -> String {
        let letters = json!({"type": "pattern", "pattern": "[^\\p{L}\\p{N}]+"});
        let analysers = json!({"plain": {"tokenizer": "letters", "filter": ["lowercase"]}, "unstemmed": {"type": "standard", "stopwords": "_english_"}});
        let settings = json!({"number_of_shards": shards, "number_of_replicas": 0, "analysis": {"tokenizer": {"letters": letters}, "analyzer": analysers}, "similarity": {"flat": {"type": "BM25", "b": 0}}});
        field["type"] = "text".into();
        self.send("DELETE", name, "");
        assert_eq!(
            self.send(
                "PUT",
                name,
                &json!({"settings": settings, "mappings": {"properties": {"text": field}}}).to_string()
            )
            .0,
            200
        );
        let line = |line: &str| {
            line.parse::<Value>()
                .map(|record| {
                    format!("{}\n{}\n", json!({"index": {"_id": record["id"]}}), json!({"text": record["text"]}))
                })
                .unwrap()
        };
        let lines: String = self.scifact.read("docs.jsonl.gz").lines().skip(first).step_by(step).map(line).collect();
        assert_eq!(self.send("POST", &format!("{name}/_bulk?refresh=true"), &lines).1["errors"], false);
        format!("--index {}/{name}", self.root)
    }
}

#[test]
#[ignore = "needs ../shared and a server"]
fn verdicts_from_shards_and_aliases_equal_the_local_ones() {
    let real = Real::new();
    let plain = json!({"analyzer": "plain", "fields": {"english": {"type": "text", "analyzer": "english"}}});
    let sharded = real.index("exir-plain", 3, plain.clone(), [0, 1]);
    (0..2).for_each(|half| drop(real.index(&format!("exir-half-{half}"), 2, plain.clone(), [half, 2])));
    real.send("PUT", "exir-half-*/_alias/exir-halves", "");
    let axioms = "term-frequency,length,lower-bound,proximity,AND,M-AND,DIV,EARLY,RAREST,RARE-MATCH,LATE-MATCH";
    let pairs = |source: &str| {
        real.scifact.ok(&format!("pairs --run runs/bm25-1000.trec.gz --depth 20 --axioms {axioms} {source}"))
    };
    let local = pairs("--no-stem --stopwords none");
    for index in [&sharded, &format!("--index {}/exir-halves", real.root)] {
        let remote = pairs(&format!("{index} --field text"));
        assert_eq!(remote.lines().zip(local.lines()).filter(|(remote, local)| remote != local).collect::<Vec<_>>(), []);
        assert_eq!(remote.len(), local.len());
    }
    // A BM25 score depends on every document frequency, the number of documents and the mean length.
    let scores = |source: &str| real.scifact.ok(&format!("search --run runs/bm25-1000.trec.gz --depth 3 {source}"));
    let (remote, local) = (scores(&format!("{sharded} --field text")), scores("--no-stem --stopwords none"));
    // Query 478 has "Ca2", and only exir's analyser reads "Ca²" as that.
    let differing =
        remote.lines().zip(local.lines()).filter(|(remote, local)| remote != local && !local.starts_with("478 "));
    assert_eq!((differing.collect::<Vec<_>>(), remote.lines().count()), (vec![], 300));

    let subject = format!("--run runs/bm25-1000.trec.gz --depth 5 {sharded} --field text.english");
    assert!(named(&real.scifact.json(&format!("axioms {subject}"))["unavailable"], "STMC1")["reason"].is_string());
    assert!(real.scifact.ok(&format!("explain --query 3 {subject}")).contains("[genom"));
    assert!(real.scifact.ok(&format!("dataset perturb {subject}")).contains("\"axiom\":\"LNC1\""));
    real.scifact.refuses(&format!("axioms --run runs {sharded} --field txet"), &["Did you mean `text`?"]);
    real.scifact
        .refuses(&format!("axioms --run runs --index {}/exir-nothing --field text", real.root), &["no such index"]);
    real.scifact.refuses(
        &format!("axioms --run runs --index {}/exir-plain,exir-half-0 --field text", real.root),
        &["two documents have the id"],
    );
}

#[test]
#[ignore = "needs ../shared and a server"]
fn real_misconfigurations_fail_with_their_cause_and_resharding_passes() {
    let real = Real::new();
    let baseline = real.index("exir-baseline", 3, json!({"analyzer": "english"}), [0, 1]);
    real.scratch.ok(&format!("search {baseline} --template query.json --output baseline"));
    for (shards, field, cause) in [
        (3, json!({"analyzer": "english", "similarity": "flat"}), json!("length")),
        (3, json!({"analyzer": "english", "similarity": "boolean"}), json!("term-frequency")),
        (3, json!({"analyzer": "unstemmed"}), json!("analysis")),
        (5, json!({"analyzer": "english"}), Value::Null),
    ] {
        real.scratch.ok(&format!(
            "search {} --template query.json --output candidate",
            real.index("exir-candidate", shards, field.clone(), [0, 1])
        ));
        let started = std::time::Instant::now();
        let report = real.scratch.json(&format!("check --baseline baseline --run candidate {baseline} --field text"));
        println!("{field}: checked in {:.1?}", started.elapsed());
        assert_eq!((&report["passed"], &report["causes"][0]["id"]), (&cause.is_null().into(), &cause), "{field}");
    }

    // Through a relay that counts requests, and that only ever sees reads.
    let relayed = Real::new();
    let relay = Mock::start(move |Request { head, body }, _| {
        let line: Vec<_> = head.split(' ').collect();
        relayed.send(line[0], &line[1][1..], body)
    });
    real.scratch.ok(&format!("axioms --run baseline --index {}/exir-baseline --field text", relay.address));
    let requests = relay.requests();
    println!("{} requests", requests.len());
    assert!(requests.len() <= 20 + 4 * 100);
    assert!(requests.iter().all(|request| {
        ["/_search", "/_mapping/", "termvectors"]
            .iter()
            .any(|endpoint| request.head.lines().next().unwrap().contains(endpoint))
    }));
}
