//! Each report answers its question, and its text agrees with its figures.

use crate::harness::{Folder, items};

/// The text as one line.
fn unwrapped(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn the_short_report_keeps_every_agreement_and_the_three_fidelities() {
    let folder = Folder::demo();
    let [short, long] = ["", "--details"].map(|more| folder.ok(&format!("axioms --run runs/minilm.trec {more}")));
    let run = &folder.json("axioms --run runs/minilm.trec")["runs"][0];
    let row = |start: &str| short.lines().skip(4).find(|line| line.starts_with(start)).unwrap_or_default();
    for axiom in items(&run["axioms"]).iter().filter(|axiom| axiom["too_few"] == false) {
        let name = format!("{}{} ", axiom["name"].as_str().unwrap(), if axiom["ours"] == true { "†" } else { "" });
        assert!(row(&name).contains(&format!("{:.2}", axiom["agreement"].as_f64().unwrap())), "{name}\n{short}");
    }
    for (name, key) in [("Per query", "query"), ("By rank gap", "rank_diff"), ("By score gap", "score_diff")] {
        assert!(row(name).contains(&format!("{:.3}", run["fidelity"][key]["mean"].as_f64().unwrap())), "{name}");
    }
    assert!(short.starts_with("The axioms rebuild") && short.contains("--details") && !long.contains("--details"));
    for detail in ["Importance", "Left unexplained", "Similarity:"] {
        assert!(!short.contains(detail) && long.contains(detail), "{detail}");
    }
    assert_eq!(
        folder.ok("axioms --run runs/bm25.trec --format json"),
        folder.ok("axioms --details --run runs/bm25.trec --format json")
    );
}

#[test]
fn the_dagger_is_explained_only_where_it_is_shown() {
    let folder = Folder::demo();
    for format in ["text", "html"] {
        let page = |axioms| folder.ok(&format!("axioms --run runs/bm25.trec --axioms {axioms} --format {format}"));
        assert!(!page("classic").contains('†') && page("default").contains("† marks"), "{format}");
    }
}

#[test]
fn violations_that_are_shown_are_no_near_ties() {
    let report = Folder::demo().json("axioms --run runs/minilm.trec --axioms STMC1,FEEDBACK,EARLY");
    let violations =
        Vec::from_iter(items(&report["runs"][0]["axioms"]).iter().flat_map(|axiom| items(&axiom["violations"])));
    assert_eq!(violations.len(), 9);
    for violation in violations {
        let numbers = violation["reason"].as_str().unwrap().split(' ').filter_map(|word| word.parse::<f64>().ok());
        let [preferred, other] = Vec::from_iter(numbers)[..] else { panic!("{violation}") };
        // The values are written to two decimals.
        assert!(preferred - other > 0.1 * preferred - 0.01, "{violation}");
    }
}

#[test]
fn misread_bytes_in_a_passage_are_shown_as_letters() {
    let folder = Folder::empty();
    folder.write("docs.tsv", "a\tthe cat\u{e2}\u{80}\u{99}s \u{e2}\u{80}\u{9d}hat\u{202e}\nb\ta cat and a cat\n");
    folder.write("topics.tsv", "1\tcat\n");
    folder.write("run", "1 Q0 b 1 2 t\n1 Q0 a 2 1 t\n");
    for format in ["text", "markdown", "html"] {
        let page = folder.ok(&format!("explain --run run --query 1 --format {format}"));
        assert!(page.contains("€™s â€�hat�") && !page.contains("u{"), "{page}");
    }
}

#[test]
fn a_first_place_is_put_down_only_to_what_the_run_follows() {
    let folder = Folder::demo();
    let answer = |run: &str, query| unwrapped(&folder.ok(&format!("explain --run {run} --query {query}")));
    assert!(answer("runs/bm25.trec", 22).contains("d022 is first. DENSITY (\"Prefer the document in which"));
    assert!((1..=6).any(|query| answer("releases/boosted.trec", query).contains(" is first. It leads on year (")));
    // DIV prefers this document to most others, and the run goes against DIV.
    assert!(!folder.ok("explain --run runs/minilm.trec --query 22 --doc d463").contains("in its favour"));
    let mut random = fastrand::Rng::with_seed(0);
    let line = |line: &str| {
        let cells = Vec::from_iter(line.split(' '));
        format!("{} {} {}\n", cells[0], cells[2], random.f64())
    };
    folder.write("noise", String::from_iter(folder.read("runs/bm25.trec").lines().map(line)));
    for query in 1..=8 {
        let answer = answer("noise --order score", query);
        assert!(
            answer.contains("is first, and the axioms cannot account") && !answer.contains("The run follows it"),
            "{answer}"
        );
    }
}

#[test]
fn another_ranker_than_the_run_s_is_named_before_its_words() {
    let explain = "explain --run runs/minilm.trec --query 22 --doc d190 --method occlusion --ranker bm25";
    assert!(Folder::demo().ok(explain).starts_with("bm25 orders only "));
}

#[test]
fn a_probe_shows_a_tie_that_fails_and_each_ranker_s_counts() {
    let folder = Folder::demo();
    folder.ok("dataset perturb --depth 5 --axioms TP,LNC2 --output edits.jsonl");
    let probe = "probe edits.jsonl --ranker bm25 --ranker ql";
    let text = folder.ok(probe);
    assert!(unwrapped(&text).contains("TP prefers the first. bm25 ties the two"), "{text}");
    assert_eq!(text.matches("95% interval    Satisfied  Violated  Tied").count(), 2, "{text}");
    for axiom in items(&folder.json(probe)["axioms"]) {
        assert_eq!(items(&axiom["failed_ties"]).len(), if axiom["name"] == "TP" { 3 } else { 0 });
    }
}

#[test]
fn the_demo_fills_an_earlier_version_s_folder() {
    let folder = Folder::demo();
    folder.write("README.md", "An earlier one.");
    std::fs::remove_file(folder.command("").get_current_dir().unwrap().join("features.csv")).unwrap();
    folder.ok("demo .");
    assert!(folder.read("features.csv").starts_with("qid,") && folder.read("README.md") == "An earlier one.");
}

#[test]
fn every_mined_pair_has_its_reason_however_many_there_are() {
    let folder = Folder::demo();
    folder.write("topics.tsv", "22\twhy is sea water salty\n");
    folder.write("run", String::from_iter((1..=340).map(|doc| format!("22 Q0 d{doc:03} {doc} -{doc} t\n"))));
    let mined = folder.ok("dataset mine --run run --depth 340 --cap 0 --axioms STMC1 --trust-topics");
    assert!(mined.lines().count() > 50_000);
    assert!(mined.lines().all(|line| line.contains(r#""reason":"the mean similarity to the query is "#)));
}

#[test]
fn no_document_is_called_first_in_place_of_one_without_a_text() {
    let folder = Folder::demo();
    folder.write("run", folder.read("runs/bm25.trec").replace("22 Q0 d022 ", "22 Q0 lost "));
    let answer = unwrapped(&folder.ok("explain --run run --query 22"));
    assert!(answer.contains("The first place is not explained") && !answer.contains(" is first"), "{answer}");
}

#[test]
fn drift_is_left_to_a_fallen_axiom_unless_the_policy_insists() {
    let check = "check --baseline runs/minilm.trec --run releases/reindexed.trec --warn AND,upended,missing";
    let folder = Folder::demo();
    assert_eq!([check, &format!("{check} --deny drift")].map(|command| folder.run(command).code), [0, 1]);
}

#[test]
fn a_paper_s_table_gives_the_words_their_own_baseline() {
    let table = Folder::demo().ok("axioms --run runs/bm25.trec runs/minilm.trec --format latex");
    let rows = Vec::from_iter(table.lines().filter_map(|line| Some(line.split_once(" & ")?.0)));
    assert!(rows.windows(2).any(|rows| rows == ["Linear model", "+ query words"]), "{table}");
    assert!(table.contains("Each run is judged on its own documents"));
}
