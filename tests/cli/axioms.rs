//! `exir axioms`, `exir pairs` and `exir demo` on the demo collection, with fidelity's controls.

use serde_json::Value;

use crate::harness::{Folder, HOSTILE, assert_near, items, named, number};

fn fidelity(report: &Value) -> &Value {
    &report["runs"][0]["fidelity"]
}

#[test]
fn the_demo_unpacks_reports_and_never_replaces_a_changed_file() {
    let folder = Folder::empty();
    let report = folder.ok("demo");
    assert!(report.starts_with("The axioms rebuild") && report.contains("cd exir-demo") && !report.contains('\u{1b}'));
    assert!(report.lines().all(|line| line.chars().count() <= 100));
    assert_eq!(folder.ok("demo"), report);
    folder.write("exir-demo/topics.tsv", "mine");
    folder.refuses("demo", &["topics.tsv", "not replaced"]);
}

#[test]
fn output_is_the_same_at_any_thread_count_and_line_order_and_changes_with_the_seed() {
    let folder = Folder::demo();
    for protocol in ["held-out", "disjoint", "paper --depth 12"] {
        let report = |options: &str| {
            folder.ok(&format!("axioms --run runs/minilm.trec --qrels --format json --protocol {protocol} {options}"))
        };
        let first = report("--threads 1");
        for file in ["docs.jsonl", "runs/minilm.trec", "topics.tsv"] {
            folder.write(file, folder.read(file).lines().rev().collect::<Vec<_>>().join("\n"));
        }
        assert_eq!(first, report("--threads 3"));
        assert_ne!(fidelity(&first.parse().unwrap()), fidelity(&report("--seed 1").parse().unwrap()));
    }
}

#[test]
fn counts_add_up_and_a_rate_with_nothing_to_count_is_null() {
    let report = Folder::demo().json("axioms --run runs/bm25.trec --form strict --axioms classic");
    let run = &report["runs"][0];
    for axiom in items(&run["axioms"]) {
        let [agree, violate, indifferent, silent] =
            ["agree", "violate", "indifferent", "not_applicable"].map(|key| number(&axiom[key]));
        assert_eq!(agree + violate + indifferent + silent, number(&run["pairs"]));
        assert_eq!(axiom["agreement"].as_f64(), (agree + violate > 0.0).then_some(agree / (agree + violate)));
        assert!(axiom["qrels_agreement"].is_null());
    }
    for name in ["TFC1", "LNC1", "TF-LNC", "LB1", "TDC"] {
        assert_eq!(named(&run["axioms"], name)["agreement"], 1.0, "{name}");
    }
    for curve in ["rank_diff", "score_diff"] {
        assert_eq!(
            items(&run["fidelity"][curve]["bins"]).iter().map(|bin| number(&bin["pairs"])).sum::<f64>(),
            number(&run["pairs"])
        );
    }
}

#[test]
fn a_shuffled_run_is_at_chance_unless_the_protocol_leaks() {
    let folder = Folder::demo();
    let mut rng = fastrand::Rng::with_seed(0);
    folder.write_run(
        "shuffled",
        folder.results("runs/minilm.trec").into_iter().map(|(query, doc, _)| (query, doc, rng.f64())),
    );
    for protocol in ["held-out", "disjoint"] {
        assert_near(
            &fidelity(&folder.json(&format!("axioms --run shuffled --protocol {protocol}")))["query"]["mean"],
            0.5,
            0.025,
        );
        assert_near(
            &fidelity(&folder.json(&format!("axioms --run runs/minilm.trec --protocol {protocol}")))["shuffled"],
            0.5,
            0.025,
        );
    }
    let paper = folder.json("axioms --run runs/minilm.trec --protocol paper --depth 20");
    assert!(number(&fidelity(&paper)["shuffled"]) > 0.53);
    for scope in ["rank_diff", "score_diff", "query_rank_diff", "query_score_diff"] {
        assert!(
            number(&fidelity(&paper)[scope]["mean"]) > 0.55 && fidelity(&paper)[scope]["shuffled"].is_number(),
            "{scope}"
        );
    }
}

#[test]
fn a_reversed_run_has_the_same_fidelity_with_opposite_signs() {
    let folder = Folder::demo();
    folder.write_run(
        "reversed",
        folder.results("runs/bm25.trec").into_iter().map(|(query, doc, score)| (query, doc, -score)),
    );
    let report = folder.json("axioms --run runs/bm25.trec --run reversed --axioms classic");
    let [forward, reversed] = [0, 1].map(|run| &report["runs"][run]);
    assert_near(&reversed["fidelity"]["query"]["mean"], number(&forward["fidelity"]["query"]["mean"]), 0.01);
    assert_near(&reversed["fidelity_against_first"]["mean"], 0.0, 0.01);
    for name in ["M-AND", "LNC1"] {
        let [forward, reversed] = [forward, reversed].map(|run| named(&run["axioms"], name));
        assert_eq!(
            (&forward["direction"], &reversed["direction"], &forward["agree"]),
            (&1.into(), &(-1).into(), &reversed["violate"])
        );
        assert!(number(&forward["weight"]) > 0.0 && number(&reversed["weight"]) < 0.0);
    }
}

#[test]
fn a_planted_ranker_is_rebuilt_and_the_axiom_behind_it_is_found() {
    let folder = Folder::demo();
    // Without saturation a score sums idfs; M-AND's own verdicts give the number of terms matched.
    let mut wins = std::collections::BTreeMap::new();
    for row in folder.ok("pairs --run runs/bm25.trec --axioms M-AND").lines().skip(1) {
        let [query, first, second, verdict] = row.split(',').collect::<Vec<_>>()[..] else { panic!("{row}") };
        *wins.entry((query.to_owned(), first.to_owned())).or_insert(0.0) += f64::from(verdict == "1");
        *wins.entry((query.to_owned(), second.to_owned())).or_insert(0.0) += f64::from(verdict == "-1");
    }
    folder.write_run("planted", wins.into_iter().map(|((query, doc), wins)| (query, doc, wins)));
    assert_eq!(fidelity(&folder.json("axioms --run planted --axioms M-AND"))["query"]["mean"], 1.0);
    let report = folder.json("axioms --run planted --axioms M-AND,LNC1,PROX2,STMC2 --drop-importance");
    assert!(
        number(&fidelity(&report)["query"]["mean"]) > 0.995
            && number(&report["runs"][0]["skipped"]["tied_pairs"]) > 0.0
    );
    assert_eq!(fidelity(&report)["best_axiom"], 1.0);
    assert!(number(&named(&report["runs"][0]["axioms"], "M-AND")["drop_importance"]) > 0.3);
    assert_near(&named(&report["runs"][0]["families"], "length")["drop_importance"], 0.0, 0.001);
}

#[test]
fn the_forest_beats_a_vote_and_the_best_axiom_and_bm25_is_its_own_yardstick() {
    let report = Folder::demo().json("axioms --run runs/bm25.trec --axioms classic");
    let fidelity = fidelity(&report);
    let forest = number(&fidelity["query"]["mean"]);
    assert!(
        forest < 0.95 && ["vote", "best_axiom"].iter().all(|key| (0.55..forest).contains(&number(&fidelity[key]))),
        "{fidelity}"
    );
    assert_near(&fidelity["logistic"]["mean"], forest, 0.03);
    assert_eq!(fidelity["bm25"], 1.0);
}

#[test]
fn pairs_on_which_every_axiom_is_silent_score_a_half() {
    let report = Folder::demo().json("axioms --run runs/minilm.trec --axioms TFC2 --form strict --depth 3");
    assert_eq!((&fidelity(&report)["query"]["mean"], &fidelity(&report)["silent_pairs"]), (&0.5.into(), &1.0.into()));
}

#[test]
fn with_fewer_than_five_queries_there_is_agreement_and_no_held_out_fidelity() {
    let folder = Folder::demo();
    folder.write_run(
        "few",
        folder.results("runs/bm25.trec").into_iter().filter(|(query, ..)| ["1", "2"].contains(&&query[..])),
    );
    let report = folder.json("axioms --run few");
    assert!(
        fidelity(&report)["query"]["mean"].is_null()
            && named(&report["runs"][0]["axioms"], "M-AND")["agreement"].is_number()
    );
    assert!(folder.ok("axioms --run few").contains("disjoint"));
}

#[test]
fn pairs_lists_each_pair_once_with_the_higher_document_first() {
    let folder = Folder::empty();
    folder.write("docs.tsv", "a\tcat dog\nb\tcat\nc\tfish bird\nd\t\n");
    folder.write("topics.tsv", "1\tcats and dogs\n");
    folder.write("run", "1 Q0 b 1 3 t\n1 Q0 a 2 2 t\n1 Q0 c 3 2 t\n1 Q0 gone 4 1 t\n1 Q0 d 5 0 t\n");
    let finished = folder.run("pairs --run run --axioms M-AND,LB1,AND");
    assert_eq!(
        finished.out,
        "query,doc1,doc2,M-AND,LB1,AND\n1,b,c,1,1,0\n1,b,a,-1,-1,-1\n1,b,d,,,\n1,c,a,-1,-1,-1\n1,c,d,,,\n1,a,d,,,\n"
    );
    assert!(
        finished.err.contains("1 pair with tied scores") && finished.err.contains("1 result without text"),
        "{}",
        finished.err
    );
    assert_eq!(
        folder
            .ok("pairs --run run --ties drop --format json")
            .lines()
            .filter(|line| line.parse::<Value>().unwrap().is_object())
            .count(),
        5
    );
}

#[test]
fn a_hostile_name_stays_text() {
    let folder = Folder::demo();
    let path = folder.write("run", folder.read("runs/bm25.trec").replace(" bm25\n", &format!(" {HOSTILE}\n")));
    let piped = |format: &str| {
        let mut command = folder.command(&format!("axioms --run - --depth 10 --format {format}"));
        String::from_utf8(
            command.stdin(std::fs::File::open(&path).unwrap()).env("CLICOLOR_FORCE", "1").output().unwrap().stdout,
        )
        .unwrap()
    };
    let (text, markdown, csv) = (piped("text"), piped("markdown"), piped("csv"));
    assert!(text.contains("*'␛[31m") && !text.contains("*'\u{1b}"));
    assert!(markdown.contains("=1\\|&lt;/script&gt;") && !markdown.contains("<script") && !markdown.contains('\u{1b}'));
    assert!(csv.lines().nth(1).unwrap().starts_with("\"'=1|") && !csv.contains('\u{1b}'));
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let folder = Folder::demo();
    let mut child = folder
        .command("pairs --run runs/minilm.trec --axioms classic")
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let finished = child.wait_with_output().unwrap();
    assert_eq!((finished.status.code(), &finished.stderr[..]), (Some(0), &b""[..]));
}
