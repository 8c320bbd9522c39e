//! Programs, services and models as rankers, and the scores that are kept.

use serde_json::{Value, json};

use crate::harness::{Finished, Folder, items, named, number};
use crate::mock::Mock;

const PROGRAM: &str = "--ranker 'cmd:python3 ranker.py'";

/// The demo with a small dataset, `edits`.
fn with_edits() -> Folder {
    let folder = Folder::demo();
    folder.ok("dataset perturb --depth 2 --axioms LNC1,TFC1 --output edits");
    folder
}

/// Writes a ranker whose answer is this Python expression of `texts`. It logs every text, and dies
/// at its tenth request while a file `die` exists.
fn program(folder: &Folder, answer: &str) {
    let lines = [
        "import json, os, sys, time",
        "for number, line in enumerate(sys.stdin):",
        "    texts, query = json.loads(line)['documents'], json.loads(line)['query']",
        "    if number == 9 and os.path.exists('die'): sys.exit(3)",
        "    open('log', 'a').write('.' * len(texts))",
        &format!("    print(json.dumps({{'scores': {answer}}}), flush=True)"),
    ];
    folder.write("ranker.py", lines.join("\n"));
    folder.write("log", "");
}

#[test]
fn a_program_that_prefers_long_documents_fails_lnc1() {
    let folder = with_edits();
    program(&folder, "[len(text) for text in texts]");
    let report = folder.json(&format!("probe edits {PROGRAM} --ranker bm25"));
    let scores: Vec<_> = items(&report["axioms"])
        .iter()
        .filter(|axiom| axiom["name"] == "LNC1")
        .map(|axiom| number(&axiom["score"]))
        .collect();
    assert_eq!(scores, [0.0, 1.0]);
}

#[test]
fn a_program_that_misbehaves_gets_a_clear_error() {
    let folder = with_edits();
    for (answer, expected) in [
        ("sys.exit(3)", "ended before it answered"),
        ("time.sleep(60)", "within 2 s"),
        ("[1.0]", "gave 1 scores for"),
        ("[float('nan')]", "not a finite number"),
        ("print('loading')", "`loading`"),
    ] {
        program(&folder, answer);
        folder.refuses(&format!("probe edits {PROGRAM} --timeout 2"), &["ranker `cmd:python3 ranker.py`", expected]);
    }
    folder.refuses("probe edits --ranker cmd:no-such-program", &["cannot start"]);
}

#[test]
fn interrupted_scoring_resumes_but_never_for_a_changed_program() {
    let folder = with_edits();
    let probe = format!("probe edits {PROGRAM} --format json");
    let answer = "[len(text) * float(open('weight').read()) for text in texts]";
    let interrupt = || {
        program(&folder, answer);
        folder.write("weight", "1");
        let die = folder.write("die", "");
        folder.refuses(&probe, &["ended before"]);
        std::fs::remove_file(die).unwrap();
        folder.write("log", "");
    };
    let finish =
        || (named(&folder.ok(&probe).parse::<Value>().unwrap()["axioms"], "LNC1").clone(), folder.read("log").len());
    interrupt();
    let resumed = finish();
    folder.write("log", "");
    let fresh = finish();
    assert!(resumed.0 == fresh.0 && resumed.1 + 30 < fresh.1, "{} of {}", resumed.1, fresh.1);

    interrupt();
    folder.write("weight", "-1");
    assert_eq!(finish().0["score"], 1.0);
    interrupt();
    program(&folder, &format!("[-score for score in {answer}]"));
    assert_eq!(finish().0["score"], 1.0);
}

#[test]
fn an_edit_past_where_a_ranker_stops_reading_is_not_a_tie() {
    let folder = with_edits();
    program(
        &folder,
        "[sum(word in query.split() for word in text[:80].split()) + sum(map(ord, text[:80])) / 1e4 for text in texts]",
    );
    let truncating = named(&folder.json(&format!("probe edits {PROGRAM}"))["axioms"], "TFC1").clone();
    assert!(number(&truncating["unseen"]) > 20.0 && truncating["tied"] == 0, "{truncating}");
    program(&folder, "[1 for text in texts]");
    let constant = named(&folder.json(&format!("probe edits {PROGRAM}"))["axioms"], "TFC1").clone();
    assert!(constant["unseen"] == 0 && number(&constant["tied"]) > 60.0, "{constant}");
}

/// Shorter is better, and results come best first, as from the real services.
fn ranked(texts: &Value, key: &str) -> Value {
    let mut results: Vec<_> = items(texts)
        .iter()
        .enumerate()
        .map(|(index, text)| json!({"index": index, key: -(text.as_str().unwrap().len() as f64)}))
        .collect();
    results.sort_by(|a, b| number(&b[key]).total_cmp(&number(&a[key])));
    results.into()
}

#[test]
fn services_of_both_shapes_are_scored_and_a_busy_one_is_tried_again() {
    let folder = with_edits();
    let tei = Mock::start(|request, number| {
        if number < 2 {
            (429, json!({}))
        } else {
            (200, ranked(&request.body.parse::<Value>().unwrap()["texts"], "score"))
        }
    });
    let cohere = Mock::start(|request, _| match request.body.parse::<Value>().unwrap() {
        body if body["documents"].is_null() => (422, json!({})),
        body => (200, json!({"results": ranked(&body["documents"], "relevance_score")})),
    });
    for address in
        [tei.address.clone(), format!("{}/rerank", cohere.address), format!("{}/v2/rerank#model=small", cohere.address)]
    {
        assert_eq!(
            named(&folder.json(&format!("probe edits --ranker '{address}'"))["axioms"], "LNC1")["satisfied"],
            64
        );
    }
    assert!(
        tei.requests()[0].head.starts_with("POST /rerank ")
            && cohere.requests().last().unwrap().body.contains("\"model\":\"small\"")
    );
}

#[test]
fn a_services_key_is_sent_and_never_shown() {
    let folder = with_edits();
    for (status, attempts, expected) in [
        (401, 1, "Check EXIR_API_KEY"),
        (500, 1, "Bearer ***"),
        (429, 5, "after 5 attempts"),
        (200, 1, "one score for each"),
    ] {
        let mock = Mock::start(move |request, _| (status, request.head.clone().into()));
        let finished: Finished = folder
            .command(&format!("probe edits --ranker '{}/rerank?key=hidden-too'", mock.address))
            .env("EXIR_API_KEY", "s3cret")
            .output()
            .unwrap()
            .into();
        assert!(
            finished.code == 2
                && finished.err.contains(expected)
                && !finished.err.contains("s3cret")
                && !finished.err.contains("hidden-too"),
            "{}",
            finished.err
        );
        assert!(mock.requests().len() == attempts && mock.requests()[0].head.contains("Bearer s3cret"));
    }
    assert!(!folder.run("probe edits --ranker http://me:s3cret@127.0.0.1/rerank").err.contains("s3cret"));
}

#[test]
#[cfg(not(feature = "models"))]
fn a_build_without_models_says_how_to_get_them() {
    with_edits().refuses("probe edits --ranker hf:some/model", &["--features models"]);
}

#[test]
#[cfg(feature = "models")]
#[ignore = "downloads models"]
fn models_give_the_scores_of_sentence_transformers() {
    let folder = Folder::copy("tests/fixtures/models");
    for (model, expected) in
        [("cross-encoder/ms-marco-MiniLM-L6-v2", "cross.trec"), ("sentence-transformers/all-MiniLM-L6-v2", "bi.trec")]
    {
        folder.ok(&format!("search --exhaustive --ranker hf:{model} --output scored"));
        let (ours, theirs) = (folder.results("scored"), folder.results(expected));
        assert_eq!(ours.len(), theirs.len());
        theirs.iter().for_each(|(query, doc, score)| {
            assert!(
                ours.iter().any(|ours| (&ours.0, &ours.1) == (query, doc) && (ours.2 - score).abs() < 1e-3),
                "{model} {query} {doc}"
            )
        });
    }
    folder.refuses("search --ranker hf:distilbert/distilgpt2", &["unsupported architecture", "gpt2"]);
    let report = Folder::demo()
        .json("axioms --run runs/minilm.trec --axioms SOFT-EARLY --vectors hf:sentence-transformers/all-MiniLM-L6-v2");
    assert!(number(&report["runs"][0]["axioms"][0]["agreement"]) > 0.65 && report["similarity"]["known"] == 1.0);
}
