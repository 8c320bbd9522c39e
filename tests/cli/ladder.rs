//! The ladder, and each query's own words.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::claims::{demo, shuffled, summary};
use crate::harness::{Folder, assert_near, items, number};

fn step<'a>(run: &'a Value, name: &str) -> &'a Value {
    items(&run["fidelity"]["ladder"]).iter().find(|step| step["step"] == name).unwrap_or(&Value::Null)
}

fn has_words(run: &Value) -> bool {
    !run["query_words"].as_object().unwrap().is_empty()
}

#[test]
fn words_lift_a_neural_run_and_are_shown_as_the_documents_write_them() {
    let (folder, _) = demo();
    let report = folder.json("axioms --run runs/minilm.trec");
    let run = &report["runs"][0];
    let names: Vec<_> = items(&run["fidelity"]["ladder"]).iter().map(|step| step["step"].as_str().unwrap()).collect();
    assert_eq!(names, ["exact-match", "position", "axioms", "term-weights", "query-words"]);
    items(&run["fidelity"]["ladder"]).iter().for_each(|step| assert_near(&step["shuffled"], 0.5, 0.025));
    assert_near(&step(run, "axioms")["mean"], number(&run["fidelity"]["query"]["mean"]), 0.03);
    assert!(step(run, "query-words")["gain"]["significant"] == true && summary(&report).contains("ten words"));

    let texts = folder.read("docs.jsonl").to_lowercase();
    let written: BTreeSet<_> = texts.split(|c: char| !c.is_alphanumeric()).collect();
    let terms =
        run["query_words"].as_object().unwrap().values().flat_map(items).map(|word| word["term"].as_str().unwrap());
    assert!(terms.flat_map(|term| term.split(|c: char| !c.is_alphanumeric())).all(|word| written.contains(word)));
    let explained = folder.json("explain --run runs/minilm.trec --query 22");
    assert!(explained["query_words"] == run["query_words"]["22"] && summary(&explained).contains("ocean"));
}

#[test]
fn a_reference_adds_what_it_knows_and_noise_adds_nothing() {
    let (folder, _) = demo();
    let noise = folder.ranker("noise", "[noise(text) for text in texts]").replace("--ranker", "--reference");
    folder.ok(&format!("search --run runs/bm25.trec --output hashed {}", noise.replace("--reference", "--ranker")));
    let of = |run: &str| folder.json(&format!("axioms --run {run} {noise}"));
    assert_eq!(step(&of("runs/minilm.trec")["runs"][0], "reference")["gain"]["significant"], false);
    for report in [of("hashed"), of("hashed --depth 10")] {
        let run = &report["runs"][0];
        assert!(number(&step(run, "reference")["mean"]) > 0.95 && summary(&report).contains("reference ranker"));
        assert!(!has_words(run) && !report["provenance"]["command"].as_str().unwrap().contains("noise.py"));
    }
}

#[test]
fn bm25_and_random_runs_get_no_words_and_a_shallow_run_is_told_why() {
    let (folder, results) = demo();
    for run in ["runs/bm25.trec", "runs/bm25-no-stemmer.trec"] {
        assert!(!has_words(&folder.json(&format!("axioms --run {run}"))["runs"][0]), "{run}");
    }
    let (mut gains, mut effects) = (0, 0);
    for draw in 0..40 {
        folder.write_run("a", shuffled(&results[..50 * 16].to_vec(), draw));
        let run = &folder.json("axioms --run a --axioms TFC1,M-AND,EARLY,RAREST --depth 32")["runs"][0];
        gains += usize::from(items(&run["fidelity"]["ladder"]).iter().any(|step| step["gain"]["significant"] == true));
        effects += usize::from(has_words(run));
    }
    println!("of 40 random runs, {gains} had a step that stood out and {effects} had words");
    assert!(gains <= 5 && effects <= 2);

    let shallow = "axioms --run runs/minilm.trec --depth 20";
    let run = &folder.json(shallow)["runs"][0];
    assert!(step(run, "query-words").is_null() && step(run, "axioms")["mean"].is_number() && !has_words(run));
    assert!(folder.ok(shallow).contains("take 30 documents to find"));
}

/// The share of five words, taken from each query's top documents and added to it, that the report finds.
fn recovered(folder: &Folder, documents: &str) -> f64 {
    let scratch = Folder::empty();
    let words = |line: &str| {
        let document: Value = line.parse().unwrap();
        let text = document["text"].as_str().unwrap().to_lowercase();
        let words = text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 5).map(String::from);
        (document["id"].as_str().unwrap().to_owned(), words.collect::<BTreeSet<_>>())
    };
    let words: BTreeMap<_, _> = folder.read(documents).lines().map(words).collect();
    let mut holders = BTreeMap::<_, usize>::new();
    words.values().flatten().for_each(|word| *holders.entry(word).or_default() += 1);
    scratch.write("top", folder.ok("search --depth 10"));
    let (top, topics, mut rng) = (scratch.results("top"), folder.read("topics.tsv"), fastrand::Rng::with_seed(1));
    let (mut longer, mut added) = (String::new(), Vec::new());
    for (query, text) in topics.lines().take(43).filter_map(|line| line.split_once('\t')) {
        let near = top.iter().filter(|result| result.0 == query).flat_map(|result| &words[&result.1]);
        let is_usual = |word: &&String| (8..=words.len() / 15).contains(&holders[word]) && !text.contains(&word[..5]);
        let secret = rng.choose_multiple(near.filter(is_usual).collect::<BTreeSet<_>>(), 5);
        longer += &format!("{query}\t{text} {}\n", secret.iter().map(|word| &word[..]).collect::<Vec<_>>().join(" "));
        added.extend(secret.into_iter().map(|word| (query, word)));
    }
    let run = folder.ok(&format!("search --depth 100 --topics {}", scratch.write("topics", longer)));
    let shown = &folder.json(&format!("axioms --run {}", scratch.write("run", run)))["runs"][0]["query_words"];
    let is_found = |(query, word): &&(&str, &String)| {
        items(&shown[*query])
            .iter()
            .any(|own| own["term"].as_str().unwrap().starts_with(&word[..5]) && number(&own["weight"]) > 0.0)
    };
    added.iter().filter(is_found).count() as f64 / added.len() as f64
}

#[test]
fn the_terms_that_bm25s_queries_were_secretly_given_are_found() {
    let share = recovered(&Folder::demo(), "docs.jsonl");
    assert!(share >= 0.7, "{share}");
}

#[test]
#[ignore = "needs the shared data"]
fn on_dl19_words_explain_neural_runs_find_secret_terms_and_are_silent_on_bm25() {
    let folder = Folder::shared("dl19");
    let names = ["splade", "tasb", "ada2", "repllama", "bm25", "official-UNH_bm25", "control-random"];
    let report = folder.json(&format!("axioms --run {}", names.map(|name| format!("runs/{name}.trec.gz")).join(" ")));
    let (neural, others) = items(&report["runs"]).split_at(4);
    assert!(neural.iter().map(|run| number(&step(run, "query-words")["mean"])).sum::<f64>() / 4.0 > 0.71);
    assert!(neural.iter().all(has_words) && !others.iter().any(has_words));
    // One shuffle of 43 queries has a standard error of about .006.
    let controls: Vec<_> =
        neural.iter().flat_map(|run| items(&run["fidelity"]["ladder"])).map(|step| &step["shuffled"]).collect();
    controls.iter().for_each(|control| assert_near(control, 0.5, 0.025));
    assert_near(&(controls.iter().copied().map(number).sum::<f64>() / controls.len() as f64).into(), 0.5, 0.005);
    assert!(recovered(&folder, "docs.jsonl.gz") >= 0.7);
}
