//! Programs and services as rankers, and the scores that are kept.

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
/// at its twentieth request while a file `die` exists.
fn program(folder: &Folder, answer: &str) {
    let lines = [
        "import json, os, sys, time",
        "for number, line in enumerate(sys.stdin):",
        "    texts, query = json.loads(line)['documents'], json.loads(line)['query']",
        "    if number == 19 and os.path.exists('die'): sys.exit(3)",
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
        folder.refuses(&format!("probe edits {PROGRAM} --timeout 2"), &["ranker `cmd:python3`", expected]);
    }
    folder.refuses("probe edits --ranker cmd:no-such-program", &["cannot start"]);
}

#[test]
fn interrupted_scoring_resumes_only_on_request_and_never_for_a_changed_program() {
    let folder = with_edits();
    let search = format!("search --depth 5 {PROGRAM}");
    // A query's scores change when its text is in the file `changed`.
    let answer = "[len(text) * (-1 if query in open('changed').read() else 1) for text in texts]";
    let interrupt = || {
        program(&folder, answer);
        folder.write("changed", "");
        let die = folder.write("die", "");
        folder.refuses(&search, &["ended before", "--resume goes on"]);
        std::fs::remove_file(die).unwrap();
        folder.write("log", "");
    };
    let finish = |options: &str| (folder.ok(&format!("{search} {options}")), folder.read("log").len());
    interrupt();
    let fresh = finish("");
    interrupt();
    let resumed = finish("--resume");
    assert!(resumed.0 == fresh.0 && resumed.1 + 40 < fresh.1, "{} of {}", resumed.1, fresh.1);

    let negative = |run: &str| run.lines().filter(|line| line.contains(" -")).count();
    interrupt();
    folder.write("changed", folder.read("topics.tsv").lines().find(|line| line.starts_with("12\t")).unwrap());
    assert_eq!(negative(&finish("").0), 5);
    interrupt();
    folder.write("changed", folder.read("topics.tsv"));
    assert_eq!(negative(&finish("--resume").0), 160);
}

/// Matches less a little for length: LNC1 holds, and TP ties.
const LEXICAL: &str = "20 + sum(word in query for word in text.lower().split()) - len(text) / 100";

fn scores_on(folder: &Folder, ranker: &str) -> (Vec<Value>, Value) {
    folder.ok("dataset perturb --depth 20 --axioms LNC1,TP --output edits");
    let report = folder.json(&format!("probe edits {ranker}"));
    (["LNC1", "TP"].map(|axiom| named(&report["axioms"], axiom)["score"].clone()).into(), report)
}

#[test]
fn noise_in_a_rankers_scores_is_a_tie_and_no_violation() {
    let folder = Folder::demo();
    let counting = "sum(text.lower().count(word) for word in query.split())";
    let (steady, report) = scores_on(&folder, &folder.ranker("steady", &format!("[{counting} for text in texts]")));
    assert!(number(&steady[0]) > 0.7 && number(&steady[1]) < 0.1, "{steady:?}");
    assert!(report["tie_bands"]["steady"].is_null() && report["listwise"] == json!([]));
    // Half precision errs by the batch, and a sampling model by chance.
    for noise in ["noise(text + str(texts))", "random.random()"] {
        let scores = format!("[{counting} * (1 + 0.003 * ({noise} - 0.5)) for text in texts]");
        let (noisy, report) = scores_on(&folder, &folder.ranker("noisy", &scores));
        assert!(noisy == steady && report["tie_bands"]["noisy"].is_number(), "{noisy:?} {steady:?}");
    }
}

#[test]
fn a_listwise_ranker_gets_a_querys_texts_at_once_or_is_refused() {
    let folder = Folder::demo();
    let pointwise = folder.ranker("pointwise", &format!("[round({LEXICAL}, 6) for text in texts]"));
    let order = format!("sorted(range(len(texts)), key=lambda at: (lambda text: round({LEXICAL}, 6))(texts[at]))");
    let by_rank = folder.ranker("ranks", &format!("list(map({order}.index, range(len(texts))))"));
    let (listwise, report) = scores_on(&folder, &by_rank);
    assert_eq!((listwise, &report["listwise"]), (scores_on(&folder, &pointwise).0, &json!(["ranks"])));

    let shares = folder.ranker("shares", "[noise(text) / sum(map(noise, texts)) for text in texts]");
    let hashed = folder.ranker("hashed", "[noise(text) for text in texts]");
    let [shares_order, hashed_order] = [&shares, &hashed].map(|ranker| {
        folder.ok(&format!("search --run runs/minilm.trec {ranker} --output scored"));
        folder.results("scored").into_iter().map(|(query, doc, _)| (query, doc)).collect::<Vec<_>>()
    });
    assert!(shares_order == hashed_order);
    folder.refuses(
        &format!("explain --run scored --query 1 --doc d013 --method occlusion {shares}"),
        &["depends on the others"],
    );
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
        (400, 2, "Bearer ***"),
        (500, 5, "after 5 attempts"),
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
