//! Every sentence and verdict stays silent on noise, and speaks where there is something to say.
//! `benches/noise.py` measures the same on more draws and on real collections.

use serde_json::Value;

use crate::faults::{Results, rearranged};
use crate::harness::{Folder, assert_near, items, named, number};

/// Of 40 draws at a rate of 5%, more than this many come once in 70 times.
const DRAWS: u64 = 40;
const TOLERATED: usize = 5;

/// The demo with an index, and MiniLM's results.
pub fn demo() -> (Folder, Results) {
    let folder = Folder::demo();
    folder.ok("index");
    folder.write("exir.toml", "index = \"exir.index\"");
    let results = folder.results("runs/minilm.trec");
    (folder, results)
}

pub fn shuffled(results: &Results, seed: u64) -> Results {
    let mut rng = fastrand::Rng::with_seed(seed);
    rearranged(results, |_, scores| rng.shuffle(scores))
}

pub fn summary(report: &Value) -> String {
    items(&report["summary"]).iter().map(|sentence| sentence.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn names_an_axiom(report: &Value) -> bool {
    items(&report["definitions"]).iter().any(|axiom| summary(report).contains(axiom["name"].as_str().unwrap()))
}

#[test]
fn random_runs_alone_and_in_pairs_seldom_get_an_axiom_named() {
    let (folder, results) = demo();
    for queries in [5, 32] {
        let mut named = [0, 0];
        for draw in 0..DRAWS {
            folder.write_run("a", shuffled(&results[..50 * queries].to_vec(), 2 * draw));
            folder.write_run("b", shuffled(&results[..50 * queries].to_vec(), 2 * draw + 1));
            for (named, runs) in named.iter_mut().zip(["a", "a b"]) {
                let report = folder.json(&format!("axioms --depth 12 --run {runs}"));
                assert!(names_an_axiom(&report) != summary(&report).contains("stands out from chance"));
                *named += usize::from(names_an_axiom(&report));
            }
        }
        assert!(named.iter().all(|&named| named <= TOLERATED), "{named:?} on {queries} queries");
    }
    assert!(summary(&folder.json("axioms --run a")).contains("not shown to be above chance"));
}

#[test]
fn real_runs_get_their_findings_and_few_queries_say_how_many_it_takes() {
    let (folder, results) = demo();
    let report = folder.json("axioms --run runs/minilm.trec");
    assert!(summary(&report).contains("agrees most with RAREST") && summary(&report).contains("goes against DIV"));
    let significant = |name| &named(&report["runs"][0]["axioms"], name)["significant"];
    assert_eq!([significant("AND"), significant("LNC1")], [true, false]);
    assert_eq!(folder.json("axioms --run runs/bm25.trec runs/minilm.trec")["comparison"]["contrast"]["axiom"], "LNC1");
    folder.write_run("few", results[..250].to_vec());
    assert!(summary(&folder.json("axioms --run few")).contains("nor could one on 5 queries: it takes 10"));
}

#[test]
#[ignore = "needs ../shared"]
fn splade_and_bm25_get_their_findings_alone_and_side_by_side() {
    for runs in ["runs/splade.trec.gz", "runs/bm25.trec.gz", "runs/splade.trec.gz runs/bm25.trec.gz"] {
        assert!(names_an_axiom(&Folder::shared("dl19").json(&format!("axioms --run {runs}"))), "{runs}");
    }
}

#[test]
fn runs_are_compared_at_their_common_depth_with_their_overlap() {
    let (folder, results) = demo();
    folder.write_run("top", results.chunks(50).flat_map(|ranking| ranking[..10].to_vec()));
    let report = folder.json("axioms --run runs/minilm.trec top --qrels");
    let [deep, top] = [0, 1].map(|run| &report["runs"][run]);
    assert_eq!((&deep["depth"], &top["overlap_with_first"]), (&10.into(), &1.0.into()));
    assert!(top["fidelity_against_first"]["mean"] == 0.0 && !names_an_axiom(&report));
    assert!(number(&deep["effectiveness"]["R@100"]) > number(&top["effectiveness"]["R@100"]));
    assert!(
        summary(&folder.json("axioms --run runs/bm25.trec runs/minilm.trec")).contains("share 51% of their documents")
    );

    // One shallow run among many is set aside.
    let many = folder.json(&format!("axioms --axioms AND --run {} top", ["runs/minilm.trec"; 9].join(" ")));
    assert_eq!((&many["comparison"]["depth"], &many["comparison"]["too_shallow"][0]), (&50.into(), &"top".into()));
    assert!(many["runs"][9]["fidelity_against_first"].is_null());
}

#[test]
fn an_axiom_is_called_needed_only_if_fidelity_falls_without_it() {
    let (folder, _) = demo();
    let diagnose =
        |axioms: &str| folder.json(&format!("axioms --run runs/minilm.trec --drop-importance --axioms {axioms}"));
    folder.write("copy.toml", "meaning = \"The same.\"\nprefer = \"more mean-similarity\"\n");
    assert!(
        summary(&diagnose("STMC1,copy.toml")).contains("No axiom or family is shown to be needed for that fidelity.")
    );
    let report = diagnose("STMC1,LNC1");
    assert!(summary(&report).contains("Fidelity falls most without STMC1"));
    assert_eq!(report["runs"][0]["fidelity"]["best_axiom_name"], "STMC1");
}

#[test]
fn exact_matches_are_not_called_meaning() {
    let (folder, _) = demo();
    folder.write("unknown.vec", "xyzzy 1 0\n");
    let report = folder.json("explain --run runs/bm25.trec --method additive --vectors unknown.vec");
    assert_eq!((&report["terms"][3]["term"], &report["terms"][3]["weight"]), (&"meaning".into(), &0.0.into()));
}

#[test]
fn no_method_beats_random_for_a_ranker_that_hashes_its_input() {
    let (folder, _) = demo();
    let ranker = folder.ranker("hashed", "[noise(query + text) for text in texts]");
    folder.ok(&format!("search --run runs/minilm.trec {ranker} --output hashed"));
    let results = folder.results("hashed");
    let methods =
        ["occlusion", "shapley --unit sentence", "lirme", "exs --samples 100", "rationales", "alignment", "edit"];
    let mut claims = Vec::new();
    for (query, doc, _) in results.iter().skip(3).step_by(50).take(10) {
        let subjects = methods.map(|method| format!("{method} --doc {doc}"));
        for subject in subjects.iter().map(String::as_str).chain(["query-terms"]) {
            let report = folder.json(&format!("explain --run hashed --query {query} {ranker} --method {subject}"));
            assert!(report["beats_random"] == true || !summary(&report).contains("rests"), "{report}");
            claims.extend((report["beats_random"] == true).then(|| subject.to_owned()));
        }
    }
    assert!(
        claims.len() <= TOLERATED && claims.iter().filter(|claim| claim.starts_with("edit")).count() <= 1,
        "{claims:?}"
    );
}

#[test]
fn no_method_beats_random_or_accounts_for_a_random_run() {
    let (folder, results) = demo();
    let mut claims = Vec::new();
    for draw in 1..=12 {
        folder.write_run("random", shuffled(&results, draw));
        for method in ["intent", "multiplex", "equivalent", "additive", "rarity --qrels"] {
            let report = folder.json(&format!("explain --run random --query {draw} --method {method}"));
            claims.extend((report["beats_random"] == true).then_some(method));
        }
        let placed =
            folder.json(&format!("explain --run random --query 1 --doc {} --depth 20", results[draw as usize].1));
        claims.extend(summary(&placed).contains("roughly account").then_some("axioms"));
    }
    assert!(claims.len() <= TOLERATED, "{claims:?}");
}

#[test]
fn a_probe_of_noise_names_no_axiom_and_gives_no_star() {
    let (folder, _) = demo();
    folder.write("both", folder.ok("dataset perturb --depth 4") + &folder.ok("dataset abnirml --depth 6"));
    let speaks = |salt: &u32| {
        let ranker = folder.ranker("hashed", &format!("[noise('{salt}' + query + text) for text in texts]"));
        let report = folder.json(&format!("probe both {ranker}"));
        ["axioms", "probes"].iter().flat_map(|kind| items(&report[kind])).any(|entry| entry["significant"] == true)
    };
    assert!((0..12).filter(speaks).count() <= 2);
}

#[test]
fn axioms_check_and_floors_give_the_same_ndcg_and_agreement() {
    let (folder, results) = demo();
    folder.write_run("half", results[..16 * 50].to_vec());
    let diagnosed = &folder.json("axioms --run half --qrels")["runs"][0];
    let floors = "--qrels --floor nDCG@10=0.4 --floor PROX3=0.1";
    let (alone, checked) = (
        folder.json(&format!("check --run half {floors}")),
        folder.json(&format!("check --baseline half --run half {floors}")),
    );
    let tested = items(&checked["tests"]).iter().rfind(|test| test["axiom"] == "PROX3").unwrap();
    for found in [
        &checked["effectiveness"]["candidate"],
        &named(&alone["floors"], "nDCG@10")["value"],
        &named(&checked["floors"], "nDCG@10")["value"],
    ] {
        assert_near(found, number(&diagnosed["effectiveness"]["nDCG@10"]), 1e-12);
    }
    for found in [&tested["candidate"], &named(&alone["floors"], "PROX3")["value"]] {
        assert_near(found, number(&named(&diagnosed["axioms"], "PROX3")["agreement"]), 1e-12);
    }
    assert!(alone["judged_not_asked"] == 16 && summary(&checked).contains("16 judged queries not asked"));
}

#[test]
fn a_p_says_what_it_tests_and_a_rise_has_none() {
    let cases = demo().0.run("check --baseline runs/bm25.trec --run runs/bm25-no-stemmer.trec --format csv").out;
    let said = |axiom: &str| cases.lines().rfind(|line| line.starts_with(&format!("axioms,{axiom},"))).unwrap();
    assert!(said("STEM-MATCH").contains("corrected p for a fall: <0.001"));
    let reversed = demo().0.run("check --run runs/bm25.trec --baseline runs/bm25-no-stemmer.trec --format csv").out;
    assert!(!reversed.lines().rfind(|line| line.starts_with("axioms,STEM-MATCH,")).unwrap().contains(" p "));
}

#[test]
fn a_shuffled_candidate_seldom_gets_a_cause() {
    let (folder, _) = demo();
    let results = folder.results("runs/bm25.trec");
    let blamed = |&draw: &u64| {
        folder.write_run("a", shuffled(&results, draw));
        let depth = [6, 20][draw as usize % 2];
        !items(&folder.json(&format!("check --baseline runs/bm25.trec --run a --depth {depth}"))["causes"]).is_empty()
    };
    assert!((0..DRAWS).filter(blamed).count() <= TOLERATED);
}

#[test]
fn each_cause_has_its_own_evidence_and_its_queries() {
    let (folder, _) = demo();
    folder.ok("search --ranker bm25:b=0 --depth 50 --output flat");
    let one_reversed = rearranged(&folder.results("flat"), |query, scores| {
        if query == 0 {
            scores.reverse()
        }
    });
    folder.write_run("flat", one_reversed);
    let causes = &folder.json("check --baseline runs/bm25.trec --run flat")["causes"];
    assert_eq!([&causes[0]["id"], &causes[1]["id"]], ["length", "reversed"]);
    assert!(number(&causes[0]["queries"]) > 25.0 && causes[1]["queries"] == 1, "{causes}");

    folder.write("matches.toml", "meaning = \"More terms.\"\nprefer = \"more distinct-matches\"\n");
    let mut wins = std::collections::BTreeMap::new();
    for row in folder.ok("pairs --run runs/bm25.trec --axioms matches.toml").lines().skip(1) {
        let [query, first, second, verdict] = row.split(',').collect::<Vec<_>>()[..] else { panic!("{row}") };
        *wins.entry((query.to_owned(), first.to_owned())).or_insert(0.0) += f64::from(verdict == "1");
        *wins.entry((query.to_owned(), second.to_owned())).or_insert(0.0) += f64::from(verdict == "-1");
    }
    folder.write_run("boolean", wins.into_iter().map(|((query, doc), wins)| (query, doc, wins)));
    let causes = &folder.json("check --baseline runs/bm25.trec --run boolean")["causes"];
    assert_eq!((items(causes).len(), &causes[0]["id"]), (1, &"term-frequency".into()));
}

#[test]
fn a_triple_is_a_strict_preference_that_no_judgment_contradicts() {
    let (folder, _) = demo();
    let mined = folder.ok("dataset mine --qrels --depth 10 --axioms TFC1,LNC1");
    folder.write("mined", &mined);
    let instances: Vec<Value> = mined.lines().map(|line| line.parse().unwrap()).collect();
    let contradicted = |instance: &Value| {
        instance["preferred"]["grade"]
            .as_f64()
            .zip(instance["other"]["grade"].as_f64())
            .is_some_and(|(own, other)| own < other)
    };
    let strict: Vec<_> = instances.iter().filter(|instance| instance["axiom"] == "TFC1").collect();
    let sure = strict.iter().filter(|instance| !contradicted(instance)).count();
    assert!(sure < strict.len() && strict.len() < instances.len());
    let written = ["", "--include contradicted", "--include weak,contradicted"]
        .map(|options| folder.ok(&format!("dataset export mined {options}")).lines().count());
    assert_eq!(written, [sure, strict.len(), instances.len()]);
}

#[test]
fn a_query_word_that_no_document_holds_silences_no_axiom() {
    let (folder, _) = demo();
    let verdicts = || folder.ok("pairs --run runs/bm25.trec --depth 10 --axioms RAREST,REG");
    let before = verdicts();
    folder.write("topics.tsv", folder.read("topics.tsv").replace('\n', " xyzzy\n"));
    assert!(before == verdicts());
}

#[test]
fn the_scale_of_scores_changes_nothing_and_ranks_in_disguise_have_no_gaps() {
    let (folder, results) = demo();
    let diagnose = |score: &dyn Fn(f64, f64) -> f64| {
        let rescored = results.iter().zip((0..50).cycle());
        folder.write_run(
            "run",
            rescored.map(|((query, doc, old), rank)| (query.clone(), doc.clone(), score(*old, rank.into()))),
        );
        folder.json("axioms --run run --axioms AND")["runs"][0].clone()
    };
    let plain = diagnose(&|score, _| score);
    for run in [diagnose(&|score, _| score * 1e-11), diagnose(&|score, _| 1.0 + score * 1e-7)] {
        assert_eq!((&run["pairs"], &run["scored"]), (&plain["pairs"], &true.into()));
    }
    for run in [diagnose(&|_, rank| 100.0 - rank), diagnose(&|_, rank| 1.0 / (1.0 + rank))] {
        assert!(run["scored"] == false && items(&run["fidelity"]["score_diff"]["bins"]).is_empty());
        assert_eq!(run["fidelity"]["query"], plain["fidelity"]["query"]);
    }
}

#[test]
fn rarity_takes_the_relevance_level() {
    let (folder, _) = demo();
    let terms = |level| {
        folder.json(&format!("explain --run runs/bm25.trec --method rarity --qrels --relevance-level {level}"))["terms"]
            .clone()
    };
    let at_three = terms(3);
    assert_ne!(terms(1), at_three);
    folder.write("qrels.txt", folder.read("qrels.txt").replace(" 1\n", " 0\n").replace(" 2\n", " 0\n"));
    assert_eq!(terms(1), at_three);
}

#[test]
fn a_strict_report_says_that_it_holds_for_one_analyser() {
    let (folder, _) = demo();
    folder.ok("dataset perturb --depth 2 --output edits");
    let says = |command: &str| folder.ok(command).contains("exact for exir's analyser");
    let commands = [
        "axioms --run runs/bm25.trec --axioms LNC1 --form strict",
        "check --run runs/bm25.trec --floor LNC1=0.9 --form strict",
        "probe edits --ranker bm25",
        "axioms --run runs/bm25.trec --axioms LNC1",
    ];
    assert_eq!(commands.map(says), [true, true, true, false]);
}
