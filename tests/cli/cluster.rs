//! Mocks of a search server that fails.

use serde_json::{Value, json};

use crate::harness::{Finished, Folder, items};
use crate::mock::Mock;

pub const TEMPLATE: &str = r#"{"query": {"match": {"text": "{{query}}"}}}"#;

/// A server with two documents, whose answer to a search for documents `spoil` may change.
fn small_server(spoil: impl Fn(usize, Value) -> (u16, Value) + Send + 'static) -> Mock {
    let mut fetches = 0;
    Mock::start(move |request, _| {
        let body: Value = request.body.parse().unwrap_or_default();
        let vector = json!({"found": true, "term_vectors": {"text": {"field_statistics": {"sum_ttf": 2, "doc_count": 2}, "terms": {"cat": {"doc_freq": 2, "tokens": [{"start_offset": 0, "end_offset": 3}]}}}}});
        let hits = ["a", "b"].map(|id| json!({"_id": id, "_score": 1.0, "_source": {"text": "cat"}}));
        let found = json!({"timed_out": false, "_shards": {"total": 3, "successful": 3, "failed": 0}, "hits": {"total": {"value": 2}, "hits": hits}});
        match request.head.split(['/', '?', ' ']).nth(3).unwrap() {
            // As Elasticsearch does.
            _ if request.head.contains("search_pipeline") => {
                (400, json!({"error": {"root_cause": [{"reason": "unrecognized parameter: [search_pipeline]"}]}}))
            }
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

#[test]
fn a_fusion_keeps_its_window_and_a_hybrid_query_needs_its_pipeline() {
    let (folder, mock) = (small_folder(), small_server(|_, answer| (200, answer)));
    let standard: Value = TEMPLATE.parse().unwrap();
    folder.write(
        "fused.json",
        json!({"retriever": {"rrf": {"retrievers": [{"standard": standard}], "rank_window_size": 50}}}).to_string(),
    );
    folder.ok(&format!("search --template fused.json --depth 100 --index {}/index", mock.address));
    assert!(mock.requests()[0].body.contains("\"size\":50"));

    let unfused = small_server(|_, mut answer| {
        answer["hits"]["hits"][0]["_score"] = json!(-9549512000.0);
        (200, answer)
    });
    folder.refuses(
        &format!("search --template query.json --index {}/index", unfused.address),
        &["?search_pipeline=NAME"],
    );
    let reason = "action [indices:admin/mappings/fields/get] is unauthorized for API key id [secret]";
    let denied = Mock::start(move |_, _| (403, json!({"error": {"root_cause": [{"reason": reason}]}})));
    let said = folder.run(&format!("axioms --run run --field text --index {}/index", denied.address)).err;
    assert!(said.contains("indices:admin/mappings/fields/get") && !said.contains("secret"), "{said}");
}
