//! `exir check`: faults fail with their cause, harmless changes pass, and the policy holds.

use serde_json::Value;

use crate::faults::{self, Corpus, FAULTS, OTHER, Results, TEXTBOOK, rearranged};
use crate::harness::{Folder, HOSTILE, assert_near, items, number};

const FAULTY: &str = "check --baseline runs/bm25.trec --run no-length";

/// The demo, with a run from a BM25 that ignores length.
fn faulty() -> Folder {
    let folder = Folder::demo();
    folder.ok("search --ranker bm25:b=0 --depth 50 --output no-length");
    folder
}

/// Checks results against others, with an index that is built once.
struct Bench {
    collection: Folder,
    scratch: Folder,
}

impl Bench {
    fn new(collection: Folder) -> Self {
        let scratch = Folder::empty();
        collection.ok(&format!("index --index {}/index", scratch.path.display()));
        Self { collection, scratch }
    }

    fn check(&self, baseline: &Results, candidate: &Results, options: &str) -> Value {
        let [baseline, candidate] = [("baseline", baseline), ("candidate", candidate)]
            .map(|(name, results)| self.scratch.write_run(name, results.clone()));
        let finished = self.collection.run(&format!(
            "check --baseline {baseline} --run {candidate} --index {}/index --format json {options}",
            self.scratch.path.display()
        ));
        let report: Value = finished.out.parse().unwrap_or_else(|_| panic!("{}", finished.err));
        assert_eq!(finished.code, i32::from(report["passed"] == false));
        report
    }
}

fn level<'a>(report: &'a Value, check: &str) -> &'a Value {
    &items(&report["checks"]).iter().find(|outcome| outcome["check"] == check).unwrap()["level"]
}

#[test]
fn a_faulty_run_fails_with_its_cause_and_examples() {
    let folder = faulty();
    let report = folder.json(FAULTY);
    let finding = &report["findings"][0];
    assert_eq!([&report["causes"][0]["id"], &finding["axiom"], &finding["level"]], ["length", "LNC1", "deny"]);
    assert_near(&finding["candidate"], 0.5, 0.1);
    assert!(number(&finding["baseline"]) > 0.95 && number(&finding["p"]) < 0.001);
    assert!(!items(&finding["flips"]).is_empty());
    for example in items(&finding["flips"]) {
        let rank = |rank: &Value| rank.as_f64().unwrap_or(1e9);
        assert!(
            rank(&example["baseline_ranks"][0]) < rank(&example["baseline_ranks"][1])
                && rank(&example["preferred"]["rank"]) > rank(&example["other"]["rank"])
        );
    }
    assert!(folder.run(FAULTY).out.starts_with("FAILED"));
}

#[test]
fn on_the_demo_every_fault_fails_and_every_harmless_change_passes() {
    let bench = Bench::new(Folder::demo());
    let corpus = Corpus::read(&bench.collection);
    let sound = corpus.search(TEXTBOOK, "");
    for &(fault, cause) in FAULTS {
        let report = bench.check(&sound, &corpus.search(TEXTBOOK, fault), "");
        assert_eq!((&report["passed"], &report["causes"][0]["id"]), (&false.into(), &cause.into()), "{fault}");
    }
    for (change, results) in faults::harmless(&corpus, TEXTBOOK, &sound) {
        assert_eq!(bench.check(&sound, &results, "")["passed"], true, "{change}");
    }
}

#[test]
fn lost_shrunken_flat_and_upended_lists_need_no_axiom() {
    let bench = Bench::new(Folder::demo());
    let sound = bench.collection.results("runs/minilm.trec");
    let keeping = |keep: &dyn Fn(usize, usize) -> bool| {
        sound.iter().enumerate().filter(|(at, _)| keep(at / 50, at % 50)).map(|(_, result)| result.clone()).collect()
    };
    for (check, expected, candidate) in [
        ("vanished", "deny", keeping(&|query, _| query != 3)),
        ("collapsed", "deny", keeping(&|query, rank| query != 3 || rank < 2)),
        ("shorter", "deny", keeping(&|_, rank| rank < 20)),
        ("shorter", "warn", keeping(&|_, rank| rank < 40)),
        ("constant", "deny", rearranged(&sound, |query, scores| scores[..if query == 0 { 50 } else { 0 }].fill(1.0))),
        ("upended", "deny", rearranged(&sound, |query, scores| scores[..if query < 2 { 50 } else { 0 }].reverse())),
        ("upended", "warn", rearranged(&sound, |query, scores| scores[..if query < 1 { 50 } else { 0 }].reverse())),
    ] {
        let report = bench.check(&sound, &candidate, "");
        assert_eq!(
            (level(&report, check), &report["passed"]),
            (&expected.into(), &(expected == "warn").into()),
            "{check}"
        );
        assert_eq!(items(&report["checks"]).iter().filter(|outcome| !outcome["level"].is_null()).count(), 1, "{check}");
    }
    let mut rng = fastrand::Rng::with_seed(0);
    let shuffled = bench.check(&sound, &rearranged(&sound, |_, scores| rng.shuffle(scores)), "");
    assert!(shuffled["passed"] == false && items(&shuffled["causes"]).is_empty());
}

#[test]
fn judgments_outweigh_drift_but_not_a_lost_query() {
    let bench = Bench::new(Folder::demo());
    let [lexical, neural] = ["runs/bm25.trec", "runs/minilm.trec"].map(|run| bench.collection.results(run));
    assert_eq!(bench.check(&lexical, &neural, "")["passed"], false);
    let better = bench.check(&lexical, &neural, "--qrels");
    assert_eq!((&better["passed"], &better["findings"][0]["level"]), (&true.into(), &"warn".into()));
    assert_eq!(level(&bench.check(&neural, &lexical, "--qrels --allow all,upended"), "effectiveness"), "deny");
    let missing = bench.check(&lexical, &neural.into_iter().filter(|(query, ..)| query != "1").collect(), "--qrels");
    assert_eq!((&missing["passed"], &missing["effectiveness"]["queries"]), (&false.into(), &32.into()));
    assert!(number(&missing["effectiveness"]["candidate"]) < number(&better["effectiveness"]["candidate"]) - 0.01);
}

#[test]
fn the_policy_sets_levels_and_the_most_specific_name_wins() {
    let folder = faulty();
    let code = |options: &str| folder.run(&format!("{FAULTY} {options}")).code;
    assert_eq!(
        [
            "",
            "--min-effect 0.6",
            "--alpha 1e-60 --axioms DIV",
            "--warn all",
            "--allow all --deny length",
            "--deny all --warn LNC1 --axioms LNC1"
        ]
        .map(code),
        [1, 0, 2, 0, 1, 0]
    );
    folder.write("exir.toml", "[check]\nwarn = [\"all\"]\ndeny = [\"LNC1\"]\n");
    assert_eq!(["", "--warn LNC1"].map(code), [1, 0]);
    folder.write("exir.toml", "[check]\n\nallow = [\"LCN1\"]\n");
    folder.refuses(FAULTY, &["exir.toml, line 3", "Did you mean `LNC1`"]);
}

#[test]
fn floors_need_no_baseline_and_one_that_cannot_be_measured_is_no_pass() {
    let folder = Folder::demo();
    folder.refuses("check --run runs/bm25.trec", &["nothing to check"]);
    folder.refuses("check --run runs/bm25.trec --floor nDCG@10=0.1", &["needs judgments"]);
    folder.refuses("check --run runs/bm25.trec --floor TFC2=0.1 --depth 3", &["20 are needed"]);
    folder.write("exir.toml", "qrels = true\n[check.floor]\nLNC1 = 0.9\n\"nDCG@10\" = 0.3\n");
    let code = |options: &str| folder.run(&format!("check --run {options}")).code;
    assert_eq!(
        ["runs/bm25.trec", "runs/minilm.trec", "runs/minilm.trec --floor LNC1=0.1", "runs/bm25.trec --floor AP=0.99"]
            .map(code),
        [0, 1, 0, 1]
    );
}

#[test]
fn too_little_evidence_is_never_a_pass() {
    let folder = Folder::demo();
    let results = folder.results("runs/minilm.trec");
    folder.write_run("few", results[..400].to_vec());
    folder.refuses("check --baseline few --run few", &["share 8", "at least 10 are needed"]);
    folder.write_run("shallow", results.into_iter().step_by(50));
    folder.refuses("check --baseline shallow --run shallow", &["too few pairs"]);
}

#[test]
fn the_formats_for_ci_carry_the_verdict_and_keep_text_as_text() {
    let folder = faulty();
    let name = HOSTILE.replace('/', "");
    folder.write(&name, folder.read("no-length"));
    folder.write("topics.tsv", folder.read("topics.tsv").replace('\n', &format!(" {HOSTILE}\n")));
    let report = |format: &str| {
        folder
            .command(&format!("check --baseline runs/bm25.trec --format {format}"))
            .arg("--run")
            .arg(&name)
            .output()
            .map(|output| String::from_utf8(output.stdout).unwrap())
            .unwrap()
    };
    let [junit, github, markdown] = ["junit", "github", "markdown"].map(report);
    assert!(
        junit.contains("<testcase name=\"LNC1 at depth 50\"")
            && junit.contains("<failure")
            && junit.contains("&lt;script&gt;")
    );
    assert!(
        github.starts_with("::error title=exir check::FAILED") && github.lines().all(|line| line.starts_with("::"))
    );
    assert!(
        markdown.contains("| LNC1 | deny |")
            && [junit, markdown].iter().all(|text| !text.contains("<script") && !text.contains('\u{1b}'))
    );
}

/// With `--nocapture`, this prints the manual's table.
#[test]
#[ignore = "needs ../shared"]
fn faults_in_two_engines_on_three_collections() {
    let mut rows = vec![String::new(); FAULTS.len() + 6];
    let mut wrong = Vec::new();
    for name in ["scifact", "cranfield", "dl19"] {
        let bench = Bench::new(Folder::shared(name));
        let corpus = Corpus::read(&bench.collection);
        let asked = |line: &&str| corpus.topics.iter().any(|(query, _)| line.split(' ').next() == Some(query));
        let qrels = bench
            .scratch
            .write("qrels", bench.collection.read("qrels.txt").lines().filter(asked).collect::<Vec<_>>().join("\n"));
        for (engine, tabled) in [(TEXTBOOK, true), (OTHER, false)] {
            let sound = corpus.search(engine, "");
            let faulty = FAULTS.iter().map(|&(fault, cause)| (fault, Some(cause), corpus.search(engine, fault)));
            let changes = faulty.chain(
                faults::harmless(&corpus, engine, &sound).into_iter().map(|(change, results)| (change, None, results)),
            );
            for (row, (change, cause, results)) in rows.iter_mut().zip(changes) {
                let report = bench.check(&sound, &results, "");
                let (passed, named) = (report["passed"] == true, report["causes"][0]["id"].as_str());
                wrong.extend(
                    (passed != cause.is_none() || named != cause)
                        .then(|| format!("{name}, k1 {}, {change}: {passed} {}", engine.k1, report["causes"])),
                );
                if tabled {
                    let judged =
                        &bench.check(&sound, &results, &format!("--qrels {qrels} --axioms M-AND"))["effectiveness"];
                    let (moved, caught) =
                        (number(&judged["candidate"]) - number(&judged["baseline"]), number(&judged["p"]) < 0.05);
                    *row += &if row.is_empty() { format!("| {change} |") } else { String::new() };
                    *row += &format!(
                        " {moved:+.3}{} | {} |",
                        if caught { "\\*" } else { "" },
                        if passed { "pass" } else { named.unwrap_or("fail") }
                    );
                }
            }
        }
    }
    println!("{}", rows.join("\n"));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[ignore = "needs ../shared"]
fn damage_to_a_neural_run_fails_and_judgments_decide_between_rankers() {
    let bench = Bench::new(Folder::shared("dl19"));
    let [bm25, splade] = ["runs/bm25.trec.gz", "runs/splade.trec.gz"].map(|run| bench.collection.results(run));
    let mut rng = fastrand::Rng::with_seed(0);
    for (cause, damaged) in [
        (None, rearranged(&splade, |_, scores| rng.shuffle(&mut scores[..30]))),
        (Some("reversed"), rearranged(&splade, |_, scores| scores[..10].reverse())),
        (Some("reversed"), rearranged(&splade, |query, scores| scores[..if query < 5 { 100 } else { 0 }].reverse())),
    ] {
        let report = bench.check(&splade, &damaged, "");
        assert_eq!((&report["passed"], report["causes"][0]["id"].as_str()), (&false.into(), cause));
    }
    let passes = |baseline, candidate| bench.check(baseline, candidate, "--qrels")["passed"] == true;
    let fewer = splade[400..].to_vec();
    assert_eq!([passes(&bm25, &splade), passes(&splade, &bm25), passes(&bm25, &fewer)], [true, false, false]);
}

#[test]
#[ignore = "needs ../shared"]
fn noisy_copies_of_a_neural_run_seldom_fail() {
    let bench = Bench::new(Folder::shared("dl19"));
    let (tasb, mut rng) = (bench.collection.results("runs/tasb.trec.gz"), fastrand::Rng::with_seed(0));
    let mut noisy = || {
        rearranged(&tasb, |_, scores| {
            let mean = scores.iter().sum::<f64>() / scores.len() as f64;
            let deviation =
                (scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / scores.len() as f64).sqrt();
            scores.iter_mut().for_each(|score| *score += 0.05 * deviation * faults::normal(&mut rng));
        })
    };
    let failures = (0..200).filter(|_| bench.check(&noisy(), &noisy(), "")["passed"] == false).count();
    println!("{failures} of 200 failed");
    assert!(failures <= 10);
}

#[test]
fn another_ranker_altogether_gets_no_cause_and_the_depth_reported_is_the_runs_own() {
    let report = Folder::demo().json("check --baseline runs/bm25.trec --run runs/minilm.trec");
    assert_eq!(report["passed"], false);
    assert!(items(&report["causes"]).is_empty(), "{}", report["causes"]);
    assert_eq!(items(&report["tests"]).iter().filter_map(|test| test["depth"].as_u64()).max(), Some(50));
}

#[test]
fn a_finding_needs_both_a_large_fall_and_a_p_corrected_for_all_tests_at_both_depths() {
    let (folder, check) = (Folder::demo(), "check --baseline runs/bm25.trec --run runs/bm25-no-stemmer.trec");
    let report = folder.json(check);
    let tested = || items(&report["tests"]).iter().filter(|test| !test["p"].is_null());
    let mut kinds = std::collections::BTreeSet::new();
    for test in tested() {
        let (large, sure) = (number(&test["baseline"]) - number(&test["candidate"]) >= 0.1, number(&test["p"]) < 0.05);
        assert_eq!(test["fell"], large && sure, "{test}");
        assert!(number(&test["queries"]) >= 10.0, "{test}");
        kinds.insert((large, sure));
    }
    assert_eq!(kinds.len(), 4);
    assert!(tested().any(|test| test["depth"] == 10));

    let among_all = tested().rfind(|test| test["axiom"] == "FIRST-TERM").unwrap();
    let alone = folder.json(&format!("{check} --axioms FIRST-TERM"));
    assert!(number(&among_all["p"]) > 5.0 * number(&alone["tests"][1]["p"]));
}

#[test]
fn a_pair_that_the_candidate_ties_counts_half() {
    let folder = Folder::demo();
    folder.write_run("flat", folder.results("runs/bm25.trec").into_iter().map(|(query, doc, _)| (query, doc, 1.0)));
    let report = folder.json("check --baseline runs/bm25.trec --run flat --axioms M-AND");
    assert_eq!(report["tests"][1]["candidate"], 0.5);
}

#[test]
fn a_change_in_ndcg_within_chance_neither_fails_a_release_nor_excuses_drift() {
    let folder = Folder::demo();
    folder.ok("search --ranker bm25:k1=1.3 --depth 50 --output retuned");
    for runs in ["--baseline runs/bm25.trec --run retuned", "--baseline retuned --run runs/bm25.trec"] {
        let report = folder.json(&format!("check {runs} --qrels"));
        assert_ne!(report["effectiveness"]["baseline"], report["effectiveness"]["candidate"]);
        assert!(report["passed"] == true && report["summary"].to_string().contains("did not change significantly"));
    }
}

#[test]
fn a_floor_that_is_met_exactly_passes() {
    Folder::demo().ok("check --run runs/bm25.trec --form strict --floor LNC1=1");
}

#[test]
fn one_upended_query_only_warns_however_few_queries_there_are() {
    let bench = Bench::new(Folder::demo());
    let sound = bench.collection.results("runs/minilm.trec")[..15 * 50].to_vec();
    let candidate = rearranged(&sound, |query, scores| scores[..if query == 0 { 50 } else { 0 }].reverse());
    assert_eq!(level(&bench.check(&sound, &candidate, ""), "upended"), "warn");
}
