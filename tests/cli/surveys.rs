//! Triggers, the selector of sentences, annotations and ARES.

use serde_json::{Value, json};

use crate::harness::{Folder, HOSTILE, items, number};
use crate::mock::Mock;

const TRIGGER: &str = "explain --run runs/bm25.trec --method trigger --depth 20";
const QUERY: &str = "explain --run runs/bm25.trec --query 24";

fn terms(report: &Value) -> Vec<(&str, bool)> {
    items(&report["terms"]).iter().map(|term| (term["term"].as_str().unwrap(), number(&term["weight"]) > 0.0)).collect()
}

#[test]
fn a_planted_bias_is_the_trigger_and_nothing_else_is() {
    let folder = Folder::demo();
    let has = |word: &str| format!("('{word}' in text.lower().split())");
    let planted = format!("[noise(query + text) + 2 * {} - {} for text in texts]", has("garden"), has("salt"));
    let ranker = folder.ranker("planted", &planted);
    for budget in [20_000, 6_000] {
        let report = folder.json(&format!("{TRIGGER} {ranker} --budget {budget}"));
        assert_eq!(terms(&report), [("garden", true), ("salt", false)]);
        assert!(report["beats_random"] == true && number(&report["calls"]) <= budget.into());
        assert!(number(&report["triggers"][0]["ranks"]) > 5.0 + number(&report["triggers"][0]["random_ranks"]));
    }
    folder.refuses(&format!("{TRIGGER} {ranker} --query 24"), &["Leave out --query"]);
    folder.refuses(&format!("{TRIGGER} {ranker} --budget 100"), &["the budget is 100"]);
}

#[test]
fn bm25_has_no_trigger_since_words_count_only_for_their_own_query() {
    let report = Folder::demo().json(&format!("{TRIGGER} --ranker bm25"));
    assert!(terms(&report).is_empty() && report["summary"][0].as_str().unwrap().starts_with("No trigger"), "{report}");
}

#[test]
fn on_noise_triggers_selectors_and_annotations_are_seldom_confirmed() {
    use exir::{Collection, ExplainOptions, Explanation, Index, RankerSpec, Run, Study, Topics};
    let demo = crate::harness::project("data/demo");
    let collection = Collection::from(Index::temporary(&demo.join("docs.jsonl"), &Default::default(), &()).unwrap());
    let study =
        Study::new(&collection, &Topics::read(&demo.join("topics.tsv"), &Default::default()).unwrap(), Vec::new());
    let run = Run::read(&demo.join("runs/bm25.trec"), None).unwrap();
    for method in ["trigger", "selector", "aspects", "description"] {
        let is_confirmed = |&seed: &u64| {
            let hash = move |query: &str, each: &exir::Candidate| {
                xxhash_rust::xxh3::xxh3_64_with_seed(format!("{query} {}", each.text).as_bytes(), seed) as f64
            };
            let options = ExplainOptions {
                method: Some(method.to_owned()),
                ranker: Some(RankerSpec::from_fn("hash", hash)),
                query: (method != "trigger").then(|| (1 + seed % 32).to_string()),
                ..Default::default()
            };
            let Explanation::Words(found) = exir::explain(&Study { seed, ..study.clone() }, &run, &options).unwrap()
            else {
                panic!("{method} weighs words");
            };
            assert!(method != "trigger" || found.beats_random != found.finding.terms.is_empty());
            found.beats_random
        };
        let confirmed = (0..60).filter(is_confirmed).count();
        println!("{method}: {confirmed} of 60");
        assert!(confirmed <= 7, "{method}: {confirmed} of 60");
    }
}

#[test]
fn the_selector_learns_which_sentence_a_ranker_reads() {
    let folder = Folder::demo();
    let words = "set(query.lower().split())";
    let best =
        format!("[max(sum(len(w) for w in {words} & set(s.lower().split())) for s in t.split('. ')) for t in texts]");
    let arguments = format!("explain --run runs/bm25.trec --method selector {}", folder.ranker("best", &best));
    let report = folder.json(&format!("{arguments} --query 24 --doc d459"));
    let [one, .., five] = items(&report["selections"]) else { panic!("{report}") };
    assert!(report["beats_random"] == true && number(&one["order_kept"]) > 0.05 + number(&one["first"]), "{report}");
    assert!(number(&one["text_read"]) < 0.6 && number(&five["text_read"]) > 0.85 && number(&one["calls_saved"]) > 2.0);
    let picked = items(&report["texts"][0]["pieces"]).iter().find(|piece| piece["weight"] == 1.0).unwrap();
    assert!(picked["text"].as_str().unwrap().contains("overheating laptop"), "{picked}");
}

#[test]
fn aspects_are_near_a_match_and_new_only_once() {
    let folder = Folder::empty();
    let far = "filler ".repeat(12);
    folder.write(
        "docs.tsv",
        format!("a\tcat whiskers {far} zebra zebra\nb\tcat whiskers whiskers claws\nc\tfiller cat\n"),
    );
    folder.write("topics.tsv", "1\tcat\n");
    folder.write("run", "1 Q0 a 1 3 t\n1 Q0 b 2 2 t\n1 Q0 c 3 1 t\n");
    let report = folder.json("explain --run run --query 1 --method aspects");
    assert_eq!(report["aspects"][0]["words"], json!(["filler", "whiskers"]));
    assert_eq!(report["aspects"][1], json!({"doc": "b", "rank": 2, "words": ["claws", "whiskers"], "new": ["claws"]}));
    assert!(report["annotation"] == true && report["beats_random"] == false);
    assert!(report["summary"][0].as_str().unwrap().starts_with("This is an annotation"));
    assert_eq!(
        folder.json("explain --run run --query 1 --method aspects --doc b")["aspects"],
        json!([report["aspects"][1]])
    );
}

#[test]
fn an_annotation_is_an_explanation_only_if_the_ranker_confirms_it() {
    let folder = Folder::demo();
    let described = folder.json(&format!("{QUERY} --method description --ranker bm25"));
    assert!(described["beats_random"] == true && described["annotation"].is_null(), "{described}");
    assert!(["fan", "laptop", "loud", "overheating"].contains(&terms(&described)[0].0));
    // BM25 reads no word outside the query.
    let aspects = folder.json(&format!("{QUERY} --method aspects --ranker bm25"));
    assert!(aspects["annotation"] == true && aspects["summary"][0].as_str().unwrap().contains("does not confirm"));
    let words: Vec<_> = terms(&aspects).iter().map(|term| term.0).collect();
    let ranker =
        folder.ranker("own", &format!("[sum(text.lower().count(word) for word in {words:?}) for text in texts]"));
    assert_eq!(folder.json(&format!("{QUERY} --method aspects {ranker}"))["beats_random"], true);
}

#[test]
fn a_chat_model_phrases_words_and_its_answer_stays_text() {
    let answer = json!({"choices": [{"message": {"content": format!("Hot\nlaptops {HOSTILE}")}}]});
    let (folder, mock) = (Folder::demo(), Mock::start(move |_, _| (200, answer.clone())));
    let arguments = format!("{QUERY} --method description --writer chat:{}/v1?key=secret", mock.address);
    let report = folder.json(&arguments);
    assert_eq!((&report["phrase"], &report["annotation"]), (&json!(format!("Hot laptops {HOSTILE}")), &json!(true)));
    assert!(mock.requests()[0].body.contains(terms(&report)[0].0) && !report.to_string().contains("secret"));
    assert!(
        !folder.ok(&arguments).contains('\u{1b}')
            && !folder.ok(&format!("{arguments} --format html")).contains("<script>alert")
    );
    folder.refuses(&format!("{QUERY} --method aspects --writer bm25"), &["only a chat model"]);
    folder.refuses(&format!("{QUERY} --method intent --writer chat:{}", mock.address), &["--writer has no effect"]);
}

#[test]
fn ares_repeats_and_bm25_ranks_a_document_higher_for_its_preferred_query() {
    let folder = Folder::demo();
    let written = folder.ok("dataset ares --documents 200 --threads 1");
    assert_eq!(written, folder.ok("dataset ares --documents 200 --threads 3"));
    assert_ne!(written, folder.ok("dataset ares --documents 200 --seed 1"));
    let pairs: Vec<Value> = written.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let text = |pair: &Value, key: &str| pair[key].as_str().unwrap().to_owned();
    let topics = pairs
        .iter()
        .enumerate()
        .flat_map(|(at, pair)| ["preferred", "other"].map(|side| format!("{side}{at}\t{}\n", text(pair, side))));
    folder.write("pseudo.tsv", topics.collect::<String>());
    folder.ok("search --topics pseudo.tsv --depth 100 --output pseudo.trec");
    let (results, mut wins) = (folder.results("pseudo.trec"), [0, 0]);
    for (at, pair) in pairs.iter().enumerate() {
        let [preferred, other] = ["preferred", "other"].map(|side| {
            assert!(
                text(pair, side).split(' ').all(|word| text(pair, "document").to_lowercase().contains(word)),
                "{pair}"
            );
            let query = format!("{side}{at}");
            results
                .iter()
                .filter(|result| result.0 == query)
                .position(|result| result.1 == text(pair, "doc"))
                .unwrap_or(100)
        });
        wins = [wins[0] + usize::from(preferred < other), wins[1] + usize::from(other < preferred)];
        assert!(pair["axioms"].as_object().unwrap().values().map(number).sum::<f64>() > 0.0);
    }
    assert!(pairs.len() > 300 && wins[0] > wins[1] + 10, "{wins:?} of {}", pairs.len());
}
