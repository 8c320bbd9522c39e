//! Rerank services with the limits and the refusals that their documents and sources give.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::{Folder, items};
use crate::mock::Mock;

/// Forty documents, of which the last is far longer.
fn folder() -> Folder {
    let (folder, text) = (Folder::empty(), |at: usize| "cat ".repeat(if at == 39 { 1000 } else { at + 1 }));
    folder.write("docs.tsv", String::from_iter((0..40).map(|at| format!("d{at}\t{}\n", text(at).trim()))));
    folder.write("topics.tsv", "1\tcat\n");
    folder.write_run("run", (0..40).map(|at| ("1".to_owned(), format!("d{at}"), f64::from(-at))));
    folder
}

/// A service that scores a text by its length and answers under `key`, unless it has a `refusal`.
fn service(
    key: &'static str,
    mut refusal: impl FnMut(&Value, &[Value]) -> Option<(u16, Value)> + Send + 'static,
) -> Mock {
    Mock::start(move |request, _| {
        let body: Value = request.body.parse().unwrap();
        let Some(texts) = body[if key.is_empty() { "texts" } else { "documents" }].as_array() else {
            return (422, json!("Failed to deserialize the JSON body into the target type: missing field `texts`"));
        };
        let result =
            |(index, text): (usize, &Value)| json!({"index": index, "relevance_score": text.as_str().unwrap().len()});
        let results: Value = texts.iter().enumerate().map(result).collect();
        refusal(&body, texts).unwrap_or_else(|| (200, if key.is_empty() { results } else { json!({key: results}) }))
    })
}

/// The longest document's score, and the notes.
fn rerank(mock: &Mock, rest: &str) -> (f64, String) {
    let folder = folder();
    let finished = folder.run(&format!("search --run run --output new --ranker '{}{rest}'", mock.address));
    assert_eq!(finished.code, 0, "{}", finished.err);
    let results = folder.results("new");
    assert_eq!(
        Vec::from_iter(results[1..].iter().map(|own| own.2)),
        Vec::from_iter((1..40).rev().map(|words| f64::from(4 * words - 1)))
    );
    (results[0].2, finished.err)
}

fn has_long(texts: &[Value]) -> bool {
    texts.iter().any(|text| text.as_str().unwrap().len() > 1000)
}

#[test]
fn a_request_of_too_many_texts_is_split() {
    for (status, said) in [(422, "batch size 32 > maximum allowed batch size 5"), (413, "")] {
        let mock = service("", move |_, texts| (texts.len() > 5).then(|| (status, json!({"error": said}))));
        assert_eq!(rerank(&mock, "/rerank").0, 3999.0);
        let sizes =
            mock.requests().into_iter().map(|request| items(&request.body.parse::<Value>().unwrap()["texts"]).len());
        assert!(sizes.filter(|&size| size > 5).count() <= 3, "the limit is remembered");
    }
    let strict = service("results", |_, texts| (texts.len() > 7).then(|| (400, json!({"message": "no"}))));
    assert_eq!(rerank(&strict, "/v2/rerank#model=m#batch=7").0, 3999.0);
    folder().refuses(&format!("search --run run --ranker {}#bach=7", strict.address), &["#batch=TEXTS"]);
}

#[test]
fn a_long_text_is_cut_by_the_server_if_it_can_and_otherwise_by_exir() {
    let context = || (400, json!({"error": {"message": "This model's maximum context length is 512 tokens."}}));
    let vllm =
        service("results", move |body, texts| (has_long(texts) && body["truncate_prompt_tokens"] != -1).then(context));
    assert_eq!(rerank(&vllm, "/v1/rerank").0, 3999.0);

    let said =
        json!({"error": {"code": 500, "message": "input is too large to process. increase the physical batch size"}});
    let llama = service("results", move |_, texts| has_long(texts).then(|| (500, said.clone())));
    let (score, notes) = rerank(&llama, "/v1/rerank");
    assert!((800.0..=1000.0).contains(&score) && notes.contains("1 of 40"), "{score} {notes}");
    assert_eq!(rerank(&llama, "/v1/rerank#truncate=500").0, 500.0);
}

#[test]
fn voyages_shape_works_and_a_refusal_is_given_in_the_servers_words() {
    let unknown = || {
        (
            400,
            json!({"detail": "The request body is not valid JSON, or some arguments were not specified properly. In particular, Argument 'top_n' is not supported by our API"}),
        )
    };
    assert_eq!(
        rerank(&service("data", move |body, _| body.get("top_n").map(|_| unknown())), "/v1/rerank#model=m").0,
        3999.0
    );
    for (status, said) in
        [(422, "the query is empty"), (500, "out of memory"), (429, "You exceeded your current quota")]
    {
        let mock = service("", move |_, _| Some((status, json!({"error": said}))));
        folder().refuses(&format!("search --run run --timeout 1 --ranker {}", mock.address), &[said]);
    }
}

#[test]
fn a_listwise_service_is_never_split_in_silence() {
    let mock = Mock::start(|request, _| {
        let count = items(&request.body.parse::<Value>().unwrap()["texts"]).len();
        let results = (0..count).map(|index| json!({"index": index, "score": index as f64 / count as f64}));
        if count > 20 { (413, Value::Null) } else { (200, results.collect()) }
    });
    folder().refuses(&format!("search --run run --ranker {}", mock.address), &["does not take 40 texts"]);
}

/// Allows so many requests in each window, and never says when the next begins.
fn rate_limited(most: usize, window: Duration) -> Mock {
    let mut times = Vec::new();
    service("results", move |_, _| {
        times.retain(|time: &Instant| time.elapsed() < window);
        let is_over = times.len() >= most;
        times.extend((!is_over).then(Instant::now));
        is_over.then(|| (429, json!({"message": "too many requests"})))
    })
}

#[test]
fn a_rate_limit_is_waited_out_for_as_long_as_the_time_out_allows() {
    assert_eq!(rerank(&rate_limited(3, Duration::from_secs(5)), "/v2/rerank").0, 3999.0);
    let closed = rate_limited(0, Duration::MAX);
    folder()
        .refuses(&format!("search --run run --timeout 1 --ranker {}/v2/rerank", closed.address), &["429", "--timeout"]);
}

#[test]
#[ignore = "takes over a minute"]
fn a_job_completes_at_ten_requests_a_minute() {
    let mock = rate_limited(10, Duration::from_secs(60));
    assert_eq!(rerank(&mock, "/v2/rerank#batch=6").0, 3999.0);
    assert!(mock.requests().len() > 11);
}

#[test]
fn only_the_proxy_of_the_addresss_scheme_is_used() {
    let (folder, mock, proxy) = (folder(), service("", |_, _| None), Mock::start(|_, _| (404, Value::Null)));
    for (variable, succeeds) in [("HTTPS_PROXY", true), ("http_proxy", false)] {
        let mut command = folder.command(&format!("search --run run --ranker {}", mock.address));
        let output = command
            .env_remove("no_proxy")
            .env_remove("NO_PROXY")
            .env_remove("http_proxy")
            .env(variable, &proxy.address)
            .output();
        assert_eq!((output.unwrap().status.success(), proxy.requests().is_empty()), (succeeds, succeeds));
    }
}
