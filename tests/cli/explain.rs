//! `exir explain`, by axioms and by words. Most of the word-level tests have a known answer.

use serde_json::Value;

use crate::harness::{Finished, Folder, assert_near, items, named, number};

const QUERY: &str = "explain --run runs/bm25.trec --query 24";
const TERMS: [&str; 4] = ["fan", "laptop", "loud", "overheating"];

/// The terms with a positive weight, the heaviest first.
fn heaviest(report: &Value) -> Vec<String> {
    items(&report["terms"])
        .iter()
        .filter(|term| number(&term["weight"]) > 1e-9)
        .map(|term| term["term"].as_str().unwrap().to_lowercase())
        .collect()
}

fn sorted(mut terms: Vec<String>) -> Vec<String> {
    terms.sort();
    terms
}

#[test]
fn a_querys_fidelity_is_the_one_in_the_diagnosis() {
    let folder = Folder::demo();
    let report = folder.json(QUERY);
    assert_eq!(
        report["fidelity"],
        folder.json("axioms --run runs/bm25.trec")["runs"][0]["fidelity"]["query"]["by_query"]["24"]
    );
    assert!(items(&report["documents"]).len() == 10 && !items(&report["documents"][0]["support"]).is_empty());
}

#[test]
fn a_pair_is_explained_with_its_numbers_in_either_order() {
    let folder = Folder::empty();
    folder.write("docs.tsv", format!("a\t{}{}\nb\tCats cat {}\n", "cat ".repeat(5), "x ".repeat(56), "x ".repeat(56)));
    folder.write("topics.tsv", "1\tcat\n");
    folder.write("run", "1 Q0 b 1 2 t\n1 Q0 a 2 1 t\n");
    let text = folder.ok("explain --run run --query 1 --doc a --doc b");
    assert!(
        text.contains("TFC1 prefers A: 5 matches against 2, at 61 and 58 terms.") && text.contains("[Cats] [cat] x"),
        "{text}"
    );

    let folder = Folder::demo();
    let [forward, backward] =
        ["--doc d459 --doc d384", "--doc d384 --doc d459"].map(|docs| folder.json(&format!("{QUERY} {docs} --qrels")));
    assert_near(&forward["probability"], 1.0 - number(&backward["probability"]), 1e-12);
    assert_eq!(forward["documents"][0]["grade"], 3.0);
    assert!(
        folder.json("explain --run runs/minilm.trec --query 24 --doc d299 --doc d221")["summary"]
            .to_string()
            .contains("cannot account")
    );
    assert!(
        items(&folder.json(&format!("{QUERY} --doc d459"))["standings"])
            .iter()
            .any(|standing| standing["axiom"] == "M-AND" && standing["losses"] == 0)
    );
}

#[test]
fn a_mistyped_id_suggests_the_nearest() {
    let folder = Folder::demo();
    folder.refuses(&format!("{QUERY} --doc D459"), &["Did you mean `d459`?"]);
    folder.refuses("explain --run runs/bm25.trec --query q24", &["Did you mean `24`?"]);
}

#[test]
fn without_length_only_query_terms_have_weight() {
    let folder = Folder::demo();
    let explain = |method: &str| folder.json(&format!("{QUERY} --doc d459 --ranker bm25:b=0 --method {method}"));
    let occlusion = explain("occlusion");
    assert_eq!(sorted(heaviest(&occlusion)), TERMS);
    assert!(
        items(&occlusion["terms"])[4..].iter().all(|term| term["weight"] == 0.0) && occlusion["beats_random"] == true
    );
    let whole: String =
        items(&occlusion["texts"][0]["pieces"]).iter().map(|piece| piece["text"].as_str().unwrap()).collect();
    assert!(whole.starts_with("Hot and noisy A loud fan") && whole.ends_with("the fan checked."));
    for method in ["lirme", "lirme --sampling tf-idf", "exs", "exs --label rank", "exs --doc d384"] {
        let report = explain(method);
        assert_eq!(sorted(heaviest(&report)[..4].to_vec()), TERMS, "{method}");
        assert!(report["beats_random"] == true && number(&report["faithfulness"][2]["value"]) > 0.3, "{method}");
    }
    assert_eq!(
        heaviest(&explain("rationales"))[0],
        "hot and noisy a loud fan and an overheating laptop usually mean blocked airflow or a busy processor."
    );
    for link in items(&explain("alignment")["terms"]) {
        assert!(link["note"].as_str().unwrap().contains(link["term"].as_str().unwrap()), "{link}");
    }
    let meaning = heaviest(&folder.json(&format!("{QUERY} --ranker bm25:b=0 --method exs")));
    assert!(meaning[..4].iter().all(|term| TERMS.iter().any(|own| own[..3] == term[..3])), "{meaning:?}");
}

#[test]
fn shapley_values_sum_to_the_score_difference() {
    let folder = Folder::demo();
    let score =
        folder.results("runs/bm25.trec").into_iter().find(|(query, doc, _)| query == "24" && doc == "d459").unwrap().2;
    for unit in ["term", "window", "sentence"] {
        let report = folder.json(&format!("{QUERY} --doc d459 --ranker bm25 --method shapley --unit {unit}"));
        assert_near(
            &items(&report["terms"]).iter().map(|term| number(&term["weight"])).sum::<f64>().into(),
            score,
            1e-9,
        );
    }
}

#[test]
fn an_edit_reaches_its_target_and_the_rarest_query_term_matters_most() {
    let folder = Folder::demo();
    let edits = folder.json(&format!("{QUERY} --doc d391 --ranker bm25 --method edit"));
    assert_eq!(
        (&edits["edits"][0]["replacement"], &items(&edits["edits"]).last().unwrap()["rank"]),
        (&"overheating".into(), &1.into())
    );
    let falling = folder.json(&format!("{QUERY} --doc d459 --ranker bm25 --method edit --target-rank 9"));
    assert!(number(&items(&falling["edits"]).last().unwrap()["rank"]) >= 9.0 && falling["beats_random"] == true);
    folder.write("topics.tsv", folder.read("topics.tsv").replace("laptop overheating and loud fan", "laptop xyzzy"));
    let parts = folder.json(&format!("{QUERY} --ranker bm25 --method query-terms --trust-topics"));
    assert_eq!(heaviest(&parts), ["laptop"]);
}

#[test]
fn the_additive_model_gives_bm25_its_signs() {
    let report = Folder::demo().json("explain --run runs/bm25.trec --method additive");
    let signs: Vec<_> = items(&report["terms"])[..3]
        .iter()
        .map(|term| (term["term"].as_str().unwrap(), number(&term["weight"]) > 0.0))
        .collect();
    assert_eq!(
        (signs, &report["beats_random"]),
        (vec![("count", true), ("idf", true), ("length", false)], &true.into())
    );
}

#[test]
fn an_explanation_of_noise_says_first_that_it_is_no_better_than_random() {
    let folder = Folder::demo();
    folder.write("ranker.py", "import json, sys\nfor line in sys.stdin: print(json.dumps({'scores': [1] * len(json.loads(line)['documents'])}), flush=True)");
    let subject = format!("{QUERY} --doc d459 --ranker 'cmd:python3 ranker.py'");
    assert!(
        folder
            .ok(&format!("{subject} --method occlusion"))
            .starts_with("This explanation does no better than a random one")
    );
    folder.refuses(&format!("{subject} --method exs"), &["the same label"]);
}

#[test]
fn calls_are_stated_first_and_stay_within_the_budget() {
    let folder = Folder::demo();
    let lirme = format!("{QUERY} --doc d459 --ranker bm25 --method lirme");
    let Finished { out, err, .. } = folder.run(&format!("{lirme} --budget 250 --format json"));
    assert!(err.contains("at most 250 ranker calls") && out.parse::<Value>().unwrap()["calls"] == 250, "{err}");
    folder.refuses(&format!("{lirme} --budget 50"), &["the budget is 50"]);
    folder.refuses(&format!("{QUERY} --doc d459 --method lirme"), &["--ranker"]);
}

#[test]
fn methods_that_need_only_the_run_are_the_same_at_any_thread_count() {
    let folder = Folder::demo();
    for method in ["intent", "equivalent", "multiplex", "rarity --qrels"] {
        let [one, three] = [1, 3].map(|threads| {
            folder.json(&format!("explain --run runs/minilm.trec --query 24 --method {method} --threads {threads}"))
        });
        assert!(
            one == three && !items(&one["terms"]).is_empty() && one["faithfulness"][0]["random"].is_number(),
            "{method}"
        );
    }
    let own = folder.json(&format!("{QUERY} --method equivalent"));
    assert!(own["summary"].to_string().contains("overlap of 1.00"));
    assert!(
        named(&folder.json("catalog classic")["axioms"], "TFC1")["relaxed"].as_str().unwrap().contains("same length")
    );
}

/// Adds five words of each query's top documents to it in secret, and returns the share that intent terms find.
fn recovered(folder: &Folder, run: &str) -> f64 {
    let scratch = Folder::empty();
    let index = format!("--index {}/index", scratch.path.display());
    folder.ok(&format!("index {index}"));
    let (corpus, results, mut rng) =
        (crate::faults::Corpus::read(folder), folder.results(run), fastrand::Rng::with_seed(0));
    let hidden: Vec<_> = corpus
        .topics
        .iter()
        .map(|(query, words)| {
            let top: Vec<_> =
                results.iter().filter(|result| result.0 == *query).take(10).map(|result| &result.1[..]).collect();
            rng.choose_multiple(corpus.feedback_words(&top, words).into_iter().take(20), 5)
        })
        .collect();
    let topics = scratch.write(
        "topics",
        corpus
            .topics
            .iter()
            .zip(&hidden)
            .map(|((query, words), hidden)| format!("{query}\t{} {}\n", words.join(" "), hidden.join(" ")))
            .collect::<String>(),
    );
    let expanded = scratch.write("run", folder.ok(&format!("search {index} --topics {topics} --depth 100")));
    let found = |((query, _), hidden): (&(String, Vec<String>), &Vec<&str>)| {
        let terms =
            heaviest(&folder.json(&format!("explain {index} --run {expanded} --query {query} --method intent")));
        hidden.iter().filter(|word| terms.iter().any(|term| corpus.stem(term) == corpus.stem(word))).count()
    };
    corpus.topics.iter().zip(&hidden).map(found).sum::<usize>() as f64 / (5 * hidden.len()) as f64
}

#[test]
#[ignore = "needs ../shared"]
fn intent_terms_recover_words_added_in_secret() {
    let share = recovered(&Folder::shared("dl19"), "runs/bm25.trec.gz");
    println!("intent terms recovered {share:.3}");
    assert!(share >= 0.7);
}

#[test]
fn exs_explains_the_winner_of_a_pair_in_whichever_order_it_is_given() {
    let explain = "explain --run runs/bm25.trec --query 1 --method exs --ranker bm25";
    let [forward, backward] = ["--doc d013 --doc d357", "--doc d357 --doc d013"]
        .map(|pair| Folder::demo().json(&format!("{explain} {pair}")));
    assert_eq!(forward["terms"], backward["terms"]);
    assert!(backward["summary"].to_string().contains("That d013 scores above d357"), "{backward}");
}

#[test]
fn bins_of_rarity_that_predict_nothing_do_not_beat_random() {
    let report = Folder::demo().json("explain --run runs/bm25.trec --query 1 --method rarity --qrels");
    assert!(number(&report["faithfulness"][0]["value"]) < 0.02);
    assert_eq!(report["beats_random"], false);
}

#[test]
fn the_additive_model_is_the_same_whichever_query_is_named() {
    let [first, second] = [1, 2]
        .map(|query| Folder::demo().json(&format!("explain --run runs/bm25.trec --query {query} --method additive")));
    assert_eq!((&first["terms"], &first["faithfulness"]), (&second["terms"], &second["faithfulness"]));
}
