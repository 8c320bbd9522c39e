//! Models in process: their scores beside sentence-transformers', their settings, and where their files come from.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Finished, Folder, items, number, project};

/// The spec of a model of tests/fixtures/tiny-models.
pub fn tiny(name: &str) -> String {
    format!("hf:{}", project("tests/fixtures/tiny-models").join(name).display())
}

/// What sentence-transformers and Captum make of each of those.
pub fn expected() -> serde_json::Map<String, Value> {
    serde_json::from_slice(&std::fs::read(project("tests/fixtures/tiny-models/expected.json")).unwrap()).unwrap()
}

/// Scores the fixture's twelve pairs into `scored`, with no kept scores and these variables.
fn search(folder: &Folder, options: &str, variables: &[(&str, &Path)]) -> Finished {
    let mut command = folder.command(&format!("search --exhaustive --output scored {options}"));
    command.env("EXIR_CACHE", &Folder::empty().path).envs(variables.iter().copied()).output().unwrap().into()
}

#[track_caller]
fn assert_scores(folder: &Folder, spec: &str, variables: &[(&str, &Path)], expected: &Value, tolerance: f64) -> String {
    let finished = search(folder, &format!("--ranker '{spec}'"), variables);
    assert_eq!((finished.code, folder.results("scored").len()), (0, 12), "{spec}\n{}", finished.err);
    for (query, doc, score) in folder.results("scored") {
        let expected = number(&expected[query.parse::<usize>().unwrap()][doc[1..].parse::<usize>().unwrap()]);
        // A sum over a vocabulary can be in the thousands.
        let tolerance = tolerance * (expected.abs() / 50.0).max(1.0);
        assert!((score - expected).abs() < tolerance, "{spec}: {score} for {query} {doc}, not {expected}");
    }
    finished.err
}

/// A copy of a model's folder in which these keys of these files are set.
fn with_settings(from: &Path, changes: &Value) -> Folder {
    let copy = Folder::empty();
    for file in walkdir::WalkDir::new(from).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        copy.write(file.path().strip_prefix(from).unwrap(), std::fs::read(file.path()).unwrap());
    }
    for (file, changes) in changes.as_object().unwrap() {
        let mut settings =
            std::fs::read_to_string(copy.path.join(file)).map_or(json!({}), |text| text.parse().unwrap());
        settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        copy.write(file, settings.to_string());
    }
    copy
}

#[test]
fn every_architecture_and_head_gives_the_scores_of_sentence_transformers() {
    let (folder, expected) = (Folder::copy("tests/fixtures/models"), expected());
    assert_eq!(expected.len(), 16);
    for (model, expected) in expected {
        assert_scores(&folder, &tiny(&model), &[], &expected["scores"], 1e-4);
    }
}

#[test]
fn a_score_depends_on_neither_its_batch_nor_the_threads() {
    let folder = Folder::demo();
    for model in ["bert-cross", "mpnet-max", "colbert", "bert-splade", "bert-cross#precision=int8"] {
        let scores = |options: &str| {
            let mut command = folder
                .command(&format!("search --run runs/bm25.trec --ranker '{}' --output run {options}", tiny(model)));
            assert!(command.env("EXIR_CACHE", &Folder::empty().path).output().unwrap().status.success());
            folder.results("run")
        };
        let (many, few) = (scores("--depth 9 --threads 1"), scores("--depth 2 --threads 3"));
        assert!(few.len() == 64 && few.iter().all(|result| many.contains(result)), "{model}");
    }
}

#[test]
fn int8_is_near_float32_and_is_not_the_default() {
    let folder = Folder::copy("tests/fixtures/models");
    assert_scores(&folder, &tiny("bert-mean"), &[], &expected()["bert-mean"]["scores"], 1e-5);
    let exact = folder.results("scored");
    assert_scores(&folder, &tiny("bert-mean#precision=int8"), &[], &expected()["bert-mean"]["scores"], 0.03);
    assert_ne!(folder.results("scored"), exact);
    folder.refuses(&format!("search --ranker '{}'", tiny("bert-mean#precision=int4")), &["float32 or int8"]);
}

#[test]
fn what_is_not_understood_is_refused_by_name() {
    let folder = Folder::copy("tests/fixtures/models");
    for (model, changes, named) in [
        (
            "bert-mean",
            json!({"config.json": {"model_type": "modernbert"}}),
            &["modernbert", "Python", "cmd:", "service"][..],
        ),
        ("bert-mean", json!({"config.json": {"is_decoder": true}}), &["is_decoder"]),
        ("bert-mean", json!({"config.json": {"auto_map": {"AutoModel": "own.Code"}}}), &["auto_map"]),
        ("bert-mean", json!({"config.json": {"num_attention_heads": 3}}), &["3 heads"]),
        ("bert-mean", json!({"config.json": {"num_hidden_layers": 3}}), &["no weights encoder.layer.2"]),
        ("bert-mean", json!({"sentence_bert_config.json": {"query_expansion": {"length": 32}}}), &["query_expansion"]),
        ("bert-mean", json!({"sentence_bert_config.json": {"max_seq_length": 1}}), &["only 1 tokens"]),
        ("bert-mean", json!({"1_Pooling/config.json": {"pooling_mode": "weightedmean"}}), &["weightedmean"]),
        (
            "bert-mean",
            json!({"config_sentence_transformers.json": {"similarity_fn_name": "euclidean"}}),
            &["euclidean"],
        ),
        ("bert-cross", json!({"config.json": {"id2label": {"0": "no", "1": "yes"}}}), &["2 labels"]),
        ("bert-splade", json!({}), &["does not say how it scores", "SparseEncoder"]),
        ("distilbert-dense", json!({"2_Dense/config.json": {"use_residual": true}}), &["use_residual"]),
        ("colbert", json!({"artifact.metadata": {"similarity": "l2"}}), &["l2"]),
        (
            "electra-cross",
            json!({"model.safetensors.index.json": {"weight_map": {"a": "../b"}}}),
            &["outside its folder"],
        ),
    ] {
        let copy = with_settings(Path::new(&tiny(model)[3..]), &changes);
        folder.refuses(&format!("search --exhaustive --ranker hf:{}", copy.path.display()), named);
    }
    let copy = with_settings(Path::new(&tiny("bert-mean")[3..]), &json!({}));
    copy.write("model.safetensors", &std::fs::read(copy.path.join("model.safetensors")).unwrap()[..9000]);
    folder.refuses(&format!("search --ranker hf:{}", copy.path.display()), &["broken model.safetensors"]);
}

#[test]
fn offline_a_model_and_its_revisions_come_from_the_standard_cache() {
    let (folder, home) = (Folder::copy("tests/fixtures/models"), Folder::empty());
    let commits = ["a".repeat(40), "b".repeat(40)];
    for ((branch, model), commit) in [("main", "bert-mean"), ("old", "electra-cross")].into_iter().zip(&commits) {
        home.write(format!("hub/models--some--model/refs/{branch}"), commit);
        let snapshots = home.path.join("hub/models--some--model/snapshots");
        std::fs::create_dir_all(&snapshots).unwrap();
        std::os::unix::fs::symlink(&tiny(model)[3..], snapshots.join(commit)).unwrap();
    }
    let offline = [("HF_HOME", &*home.path), ("HF_HUB_OFFLINE", Path::new("1"))];
    for (revision, model) in
        [("", "bert-mean"), ("@old", "electra-cross"), (&format!("@{}", commits[1]), "electra-cross")]
    {
        assert_scores(&folder, &format!("hf:some/model{revision}"), &offline, &expected()[model]["scores"], 1e-4);
    }
    let missing = search(&folder, "--ranker hf:some/model@new", &offline);
    assert!(missing.code == 2 && missing.err.contains("in the cache"), "{}", missing.err);
}

#[test]
fn a_hubs_failure_shows_no_secret() {
    let (folder, home) = (Folder::copy("tests/fixtures/models"), Folder::empty());
    for status in [400, 401] {
        let hub = crate::mock::Mock::start(move |_, _| (status, json!("")));
        let endpoint = format!("{}/s3cret/hub", hub.address);
        let variables =
            [("HF_HOME", &*home.path), ("HF_ENDPOINT", Path::new(&endpoint)), ("HF_TOKEN", Path::new("hf_s3cret"))];
        let finished = search(&folder, "--ranker hf:some/model", &variables);
        assert!(finished.code == 2 && !finished.err.contains("s3cret"), "{}", finished.err);
        assert!(hub.requests()[0].head.contains("Bearer hf_s3cret"));
    }
}

/// Each case of the fixture is a model, perhaps with some settings changed, and what sentence-transformers scores with it.
#[test]
#[ignore = "downloads models"]
fn published_models_give_the_scores_of_sentence_transformers_under_their_settings() {
    let (folder, home) =
        (Folder::copy("tests/fixtures/models"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("huggingface"));
    let cases: Value = folder.read("settings.json").parse().unwrap();
    for case in items(&cases) {
        let model = case["model"].as_str().unwrap();
        let copy = (case["changes"] != json!({})).then(|| {
            let cached = home.join(format!("hub/models--{}", model.replace('/', "--")));
            let commit = std::fs::read_to_string(cached.join("refs/main")).unwrap();
            with_settings(&cached.join("snapshots").join(commit), &case["changes"])
        });
        let name = copy.as_ref().map_or(model, |copy| copy.path.to_str().unwrap());
        let spec = format!("hf:{name}{}", case["given"].as_str().unwrap_or_default());
        assert!(assert_scores(&folder, &spec, &[("HF_HOME", &home)], &case["scores"], 1e-4).contains(" of 12 texts"));
    }
    folder.refuses("search --ranker hf:distilbert/distilgpt2", &["unsupported architecture", "gpt2"]);
    let report = Folder::demo()
        .json("axioms --run runs/minilm.trec --axioms SOFT-EARLY --vectors hf:sentence-transformers/all-MiniLM-L6-v2");
    assert!(number(&report["runs"][0]["axioms"][0]["agreement"]) > 0.65 && report["similarity"]["known"] == 1.0);
}
