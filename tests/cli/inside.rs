//! The methods and the probes that look inside a model.

use serde_json::{Value, json};

use crate::harness::{Folder, HOSTILE, assert_near, items, number};
use crate::models::{expected, tiny};

fn weights(report: &Value) -> Vec<f64> {
    items(&report["tokens"]).iter().map(|token| number(&token["weight"])).collect()
}

/// Explains the fixture's first text for its first query.
fn explained(model: &str, method: &str) -> Value {
    let (folder, ranker) = (Folder::copy("tests/fixtures/models"), tiny(model));
    folder.ok(&format!("search --exhaustive --ranker {ranker} --output run"));
    folder.json(&format!("explain --run run --query 0 --doc d0 --ranker {ranker} --method {method}"))
}

#[track_caller]
fn assert_sums_to_the_difference(report: &Value, model: &str) {
    let (score, baseline) = (number(&report["score"]), number(&report["baseline_score"]));
    let (sum, size): (f64, f64) =
        (weights(report).iter().sum(), weights(report).iter().map(|weight| weight.abs()).sum());
    assert!((sum - (score - baseline)).abs() < 2e-3 * size, "{model}: {sum} is not {score} less {baseline}");
    assert_near(&expected()[model]["scores"][0][0], score, 1e-4 * score.abs().max(1.0));
}

#[test]
fn integrated_gradients_are_captums_for_every_kind_of_model() {
    for (model, expected) in expected() {
        let report = explained(&model, "gradients --samples 200");
        assert_sums_to_the_difference(&report, &model);
        let (ours, theirs) = (weights(&report), Vec::from_iter(items(&expected["gradients"]).iter().map(number)));
        let largest = theirs.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
        assert_eq!(ours.len(), theirs.len(), "{model}");
        assert!(ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < 0.02 * largest), "{model}\n{ours:?}\n{theirs:?}");
    }
}

#[test]
fn deepshap_sums_to_the_difference_and_names_its_references_and_its_rule() {
    for model in expected().keys() {
        let report = explained(model, "deepshap --samples 3");
        assert_sums_to_the_difference(&report, model);
        let (references, summary) = (items(&report["references"]), report["summary"].to_string());
        assert!(references.len() == 3 && !references.contains(&json!("d0")), "{references:?}");
        assert!(
            references.iter().all(|doc| summary.contains(doc.as_str().unwrap())) && summary.contains("In attention")
        );
    }
}

#[test]
fn maxsims_shares_sum_to_the_score_and_name_words_of_the_text() {
    let report = explained("colbert", "maxsim");
    assert_sums_to_the_difference(&report, "colbert");
    let text: String =
        items(&report["texts"][0]["pieces"]).iter().map(|piece| piece["text"].as_str().unwrap()).collect();
    let matches = items(&report["tokens"]).iter().map(|token| token["match"].as_str().unwrap());
    assert_eq!(matches.filter(|word| text.contains(word) || word.starts_with('[')).count(), 40);
}

#[test]
fn attention_is_called_a_description_and_each_layers_sums_to_one() {
    for model in ["roberta-cross", "xlm-roberta-prompts"] {
        let report = explained(model, "attention");
        let summary = report["summary"].to_string();
        assert!(summary.contains("not an attribution") && !summary.contains("rests most on"), "{summary}");
        assert_near(&json!(weights(&report).iter().sum::<f64>()), 1.0, 1e-5);
        for layer in items(&report["attention"]) {
            let shares = ["special", "query", "stop_words", "words"].map(|kind| number(&layer[kind]));
            assert_near(&json!(shares.iter().sum::<f64>()), 1.0, 1e-5);
            assert_eq!(shares[1] > 0.0, model == "roberta-cross");
        }
    }
}

#[test]
fn kernels_predict_a_ranker_that_is_made_of_token_similarities() {
    let options = format!("--run runs/bm25.trec --query 1 --doc d013 --method kernels --ranker {}", tiny("colbert"));
    let report = Folder::demo().json(&format!("explain {options}"));
    assert_eq!((items(&report["terms"]).len(), &report["terms"][0]["term"]), (11, &json!("cosine near 1.0")));
    assert!(
        report["beats_random"] == true && number(&report["faithfulness"][0]["value"]) > 0.65,
        "{}",
        report["summary"]
    );
}

#[test]
fn only_an_exact_model_of_the_right_kind_is_looked_into() {
    let folder = Folder::demo();
    folder.ok("dataset perturb --depth 5 --output edits");
    folder.ok("dataset mine --depth 20 --axioms M-AND --output mined");
    let (explain, model) = ("explain --run runs/bm25.trec --query 1 --doc d013 --method", tiny("bert-cross"));
    folder.refuses(&format!("{explain} gradients --ranker bm25"), &["inside a model", "hf:"]);
    folder.refuses(&format!("{explain} deepshap --ranker '{model}#precision=int8'"), &["int8"]);
    folder.refuses(&format!("{explain} maxsim --ranker {model}"), &["ColBERT"]);
    folder.refuses("probe edits --inside heads --ranker bm25", &["inside a model"]);
    folder.refuses(&format!("probe edits --inside heads --ranker {model} --ranker {model}"), &["one model"]);
    folder.refuses(&format!("probe edits --inside heads --ranker {model} --floor TFC1=0.5"), &["floor"]);
    folder.refuses(&format!("probe edits --ranker {model} --instances 50"), &["without --inside"]);
    folder.refuses(&format!("probe mined --inside heads --ranker {model}"), &["dataset perturb"]);
    folder.write("few", folder.read("edits").lines().step_by(2).take(40).collect::<Vec<_>>().join("\n"));
    folder.refuses(&format!("probe few --inside layers --ranker {model}"), &["more queries"]);
}

/// A dataset for 24 queries in which a word is put into a text. `prefers_edit` says which of the two is preferred.
fn write_edits(folder: &Folder, axiom: &str, mut prefers_edit: impl FnMut() -> bool) {
    let (mut rng, mut lines) = (fastrand::Rng::with_seed(1), String::new());
    let mut word = || String::from_iter((0..4).map(|_| rng.lowercase()));
    for query in Vec::from_iter((0..24).map(|_| word())) {
        for _ in 0..4 {
            let (start, end) = (format!("{} {}", word(), word()), format!("{} {}", word(), word()));
            let mut texts = [format!("{start} water water {end}"), format!("{start} {end}")];
            texts.rotate_left(usize::from(!prefers_edit()));
            lines += &format!(
                "{}\n",
                json!({"axiom": axiom, "query": query, "preferred": {"text": texts[0]}, "other": {"text": texts[1]}})
            );
        }
    }
    folder.write("edits", lines);
}

#[test]
fn patching_gives_its_two_known_answers_and_the_same_bytes_on_any_threads() {
    let folder = Folder::empty();
    write_edits(&folder, HOSTILE, || true);
    for model in ["bert-cross", "mpnet-cross", "distilbert-dense", "xlm-roberta-prompts", "bert-splade", "colbert"] {
        let probe = format!("probe edits --inside heads --ranker {}", tiny(model));
        let (report, again) =
            (folder.json(&format!("{probe} --threads 1")), folder.json(&format!("{probe} --threads 3")));
        assert_eq!((&report["heads"], &report["ablations"]), (&again["heads"], &again["ablations"]));
        assert_near(&report["ablations"][0]["whole_input"], 1.0, 1e-4);
        assert_near(&report["ablations"][0]["itself"], 0.0, 1e-4);
        let heads = items(&report["heads"]);
        assert_eq!((heads.len(), &heads[3]["layer"], &heads[3]["head"]), (4, &json!(1), &json!(1)));
        assert!(heads.iter().all(|head| head["axiom"] == HOSTILE && number(&head["effect"]) != 0.0), "{model}");
        let page = folder.ok(&format!("{probe} --format html"));
        assert!(page.contains("<rect") && !page.contains("<script>alert"));
    }
}

#[test]
fn a_planted_word_and_a_feature_are_decoded() {
    let (folder, probe) = (Folder::demo(), format!("probe edits --inside layers --ranker {}", tiny("bert-mean")));
    let at_first_layer = |report: &Value, name: &str| {
        items(&report["layers"]).iter().find(|score| score["property"] == name && score["layer"] == 0).unwrap().clone()
    };
    write_edits(&folder, "water", || true);
    let found = at_first_layer(&folder.json(&probe), "water");
    assert!(
        found["significant"] == true && number(&found["accuracy"]) > 0.9 && number(&found["random_labels"]) < 0.7,
        "{found}"
    );

    folder.ok("dataset perturb --depth 10 --axioms TFC1 --output edits");
    let mut rows = String::from("qid,docno,letters\n");
    for line in folder.read("edits").lines().map(|line| line.parse::<Value>().unwrap()) {
        let start = &line["other"]["text"].as_str().unwrap().as_bytes()[..80];
        let count = start.iter().filter(|&&letter| letter == b'e').count();
        rows += &format!("{},{},{count}\n", line["query_id"].as_str().unwrap(), line["other"]["doc"].as_str().unwrap());
    }
    folder.write("own.csv", rows);
    let report = folder.json(&format!("{probe} --features own.csv --instances 320"));
    assert_eq!(items(&report["layers"]).len(), 3 * 5, "idf, match count, position, TFC1 and the feature");
    assert!(number(&at_first_layer(&report, "feature.letters")["accuracy"]) > 0.6, "{}", report["layers"]);
    folder.write("other.csv", "qid,docno,letters\nq,d,1\n");
    folder.refuses(&format!("{probe} --features other.csv"), &["ids"]);
}

#[test]
fn when_preferences_are_noise_no_head_carries_them_and_no_layer_holds_them() {
    let (folder, mut rng, mut claims) = (Folder::empty(), fastrand::Rng::with_seed(7), [0, 0]);
    for seed in 0..100 {
        write_edits(&folder, "noise", || rng.bool());
        let probe = format!("probe edits --seed {seed} --ranker {} --inside", tiny("bert-cross"));
        claims[0] += usize::from(folder.json(&format!("{probe} heads"))["ablations"][0]["carried"] == true);
        let layers = folder.json(&format!("{probe} layers"));
        claims[1] += usize::from(
            items(&layers["layers"]).iter().any(|own| own["property"] == "noise" && own["significant"] == true),
        );
    }
    println!("Of 100 datasets of noise, {claims:?} had heads and layers named.");
    assert!(claims.iter().all(|&count| count <= 5), "{claims:?}");
}

#[test]
#[ignore = "downloads models"]
fn the_cross_encoders_heads_for_tfc1_pass_their_test() {
    let folder = Folder::demo();
    folder.ok("dataset perturb --depth 10 --axioms TFC1 --output edits");
    let report =
        folder.json("probe edits --inside heads --instances 120 --ranker hf:cross-encoder/ms-marco-MiniLM-L6-v2");
    assert_eq!(report["ablations"][0]["carried"], true, "{}", report["ablations"]);
}
