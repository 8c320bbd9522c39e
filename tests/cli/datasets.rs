//! `exir dataset` and `exir probe` with the built-in rankers.

use serde_json::{Value, json};

use crate::harness::{Folder, assert_near, items, named, number};

fn instances(folder: &Folder, name: &str) -> Vec<Value> {
    folder.read(name).lines().map(|line| line.parse().unwrap()).collect()
}

fn assert_bm25_passes(folder: &Folder, run: &str, least: usize) {
    let guaranteed =
        ["TFC1", "TFC2", "TFC2-triple", "TFC3", "TDC", "M-TDC", "LEN-M-TDC", "LNC1", "LNC2", "TF-LNC", "LB1", "STMC2"];
    for make in ["mine --form strict --axioms all", "perturb"] {
        // The dataset alone is enough: there is no collection where it is probed.
        let elsewhere = Folder::empty();
        elsewhere.write("data", folder.ok(&format!("dataset {make} --run {run}")));
        let report = elsewhere.json("probe data --ranker bm25");
        let tested: Vec<_> = items(&report["axioms"])
            .iter()
            .filter(|axiom| guaranteed.contains(&axiom["name"].as_str().unwrap()))
            .collect();
        assert!(tested.len() >= least, "{make}: {}", tested.len());
        tested.into_iter().for_each(|axiom| {
            assert_eq!((&axiom["score"], &axiom["violated"]), (&1.0.into(), &0.into()), "{make}: {}", axiom["name"])
        });
        assert!(make != "perturb" || named(&report["axioms"], "TP")["satisfied"] == 0);
    }
}

#[test]
fn bm25_passes_every_strict_instance_that_it_must() {
    assert_bm25_passes(&Folder::demo(), "runs/minilm.trec", 7);
}

#[test]
#[ignore = "needs ../shared"]
fn bm25_passes_them_on_real_passages_too() {
    assert_bm25_passes(&Folder::shared("dl19"), "runs/bm25.trec.gz", 6);
}

#[test]
fn the_same_seed_gives_the_same_bytes_and_the_cap_holds() {
    let folder = Folder::demo();
    for make in ["mine --cap 3", "perturb", "abnirml --cap 3"] {
        let made = |options: &str| folder.ok(&format!("dataset {make} --depth 8 {options}"));
        assert_eq!(made("--threads 1"), made("--threads 3"));
        assert!(made("").lines().skip(1).ne(made("--seed 1").lines().skip(1)));
    }
    folder.ok("dataset mine --axioms DIV --cap 3 --output mined");
    let mined = instances(&folder, "mined");
    assert_eq!(
        (mined.len(), &mined[0]["made"]["command"], &mined[1]["format"]),
        (3 * 32, &"exir dataset mine --axioms DIV --cap 3".into(), &2.into())
    );
}

#[test]
fn a_length_margin_is_relative_or_absolute() {
    let folder = Folder::empty();
    folder.write("docs.tsv", format!("a\tcat cat {}\nb\tcat {}\n", "x ".repeat(18), "x ".repeat(23)));
    folder.write("topics.tsv", "1\tcat\n");
    let found = |margin: &str| folder.run(&format!("dataset mine --axioms TFC1 {margin}")).out.lines().count();
    assert_eq!(
        ["", "--length-margin 3", "--length-margin 4", "--length-margin 15%", "--length-margin 20%"].map(found),
        [0, 0, 1, 0, 1]
    );
}

#[test]
fn an_edit_leaves_the_rest_of_the_text_byte_for_byte() {
    let folder = Folder::empty();
    folder.write("docs.tsv", "a\t«Cats»,  of\u{a0}the naïve!\nb\tother words here\n");
    folder.write("topics.tsv", "1\tcat\n");
    folder.ok("dataset perturb --axioms replace-by-term,delete-term,LNC2 --output edits");
    let texts: Vec<_> = instances(&folder, "edits")
        .iter()
        .map(|instance| json!([instance["preferred"]["text"], instance["other"]["text"]]))
        .collect();
    let original = "«Cats»,  of\u{a0}the naïve!";
    assert_eq!(
        texts,
        [
            json!([original, "«»,  of\u{a0}the naïve!"]),
            json!([format!("{original} {original}"), original]),
            json!(["«Cats»,  of\u{a0}the cat!", original])
        ]
    );
    assert_eq!(folder.ok("dataset perturb --axioms replace-by-term,LNC2 --max-words 5").lines().count(), 1);
}

#[test]
fn bm25_ignores_word_order_and_never_dislikes_a_higher_count() {
    let folder = Folder::demo();
    folder.ok("dataset abnirml --qrels --output probes");
    let report = folder.json("probe probes --ranker bm25");
    for name in ["shuffle-words", "reverse-sentences", "remove-stop-words", "fold-case"] {
        let probe = named(&report["probes"], name);
        assert!(probe["score"] == 0.0 && probe["p"].is_null() && number(&probe["neutral"]) > 100.0, "{probe}");
    }
    assert_eq!(named(&report["probes"], "tf-at-equal-length")["negative"], 0);
    assert_eq!(named(&report["probes"], "append-unrelated-sentence")["significant"], true);
    // δ is the median gap between neighbours in each query's top 10.
    let results = folder.results("runs/bm25.trec");
    let mut gaps: Vec<_> = results
        .chunk_by(|a, b| a.0 == b.0)
        .flat_map(|ranking| ranking[..10].windows(2).map(|step| step[0].2 - step[1].2))
        .collect();
    gaps.sort_by(f64::total_cmp);
    assert_near(&report["probes"][0]["delta"], f64::midpoint(gaps[143], gaps[144]), 1e-9);
}

#[test]
fn a_users_pairs_become_a_probe_with_the_published_score() {
    let folder = Folder::empty();
    let rows = [("cat dog", "cat", 1834), ("cat", "cat dog", 2362), ("cat", "dog", 877)]
        .into_iter()
        .flat_map(|(a, b, times)| std::iter::repeat_n(format!("cat dog;{a};{b}\n"), times));
    folder.write("fluency.csv", format!("Query;Text 1;Text 2\n{}", rows.collect::<String>()));
    let ranker = format!("--ranker 'cmd:python3 {}'", crate::harness::project("examples/ranker.py").display());
    for (options, expected) in [("", -0.104), ("--unordered", 0.827)] {
        folder.ok(&format!("dataset import fluency.csv {options} --output pairs"));
        folder.refuses(&format!("probe pairs {ranker}"), &["--delta"]);
        assert_near(
            &named(&folder.json(&format!("probe pairs {ranker} --delta 0.5"))["probes"], "fluency")["score"],
            expected,
            0.0005,
        );
    }
}

#[test]
fn a_run_over_the_exported_files_scores_as_the_ranker_itself_does() {
    let folder = Folder::demo();
    let ranker = format!("--ranker 'cmd:python3 {}'", crate::harness::project("examples/ranker.py").display());
    folder.ok("dataset perturb --depth 3 --output edits");
    folder.ok("dataset export edits --as files --output files");
    folder.ok(&format!("search --collection files --run files/candidates.trec {ranker} --output scored"));
    let counts = |options: &str| {
        items(&folder.json(&format!("probe edits {options}"))["axioms"])
            .iter()
            .map(|axiom| json!([axiom["name"], axiom["satisfied"], axiom["violated"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(counts("--run scored"), counts(&ranker));
    folder.refuses("probe edits --run runs/bm25.trec", &["scores only 0"]);
    folder.refuses("dataset export edits --as files --output files", &["not replaced"]);
    folder.ok("dataset export edits --output triples");
    assert!(instances(&folder, "triples").iter().all(|triple| triple.as_object().unwrap().keys().eq([
        "query",
        "preferred",
        "other"
    ])));
}

#[test]
fn floors_make_a_probe_a_gate() {
    let folder = Folder::demo();
    folder.ok("dataset perturb --depth 3 --output edits");
    let code = |options: &str| folder.run(&format!("probe edits --ranker bm25 {options}")).code;
    assert_eq!(["--floor LNC1=1", "--floor TP=0.5", "--floor LNC3=0.5"].map(code), [0, 1, 2]);
    folder.write("newer", "{\"format\": 3}");
    folder.refuses("probe newer --ranker bm25", &["newer, line 1", "format 3"]);
}

#[test]
fn a_probe_whose_score_could_be_zero_gets_no_star_however_small_its_p() {
    let folder = Folder::demo();
    folder.ok("dataset abnirml --depth 10 --output probes.jsonl");
    let report = folder.json("probe probes.jsonl --ranker bm25");
    let [even, clear] = ["delete-last-sentence", "replace-by-query"].map(|name| named(&report["probes"], name));
    assert!(number(&even["p"]) < 0.01 && number(&even["score"]).abs() < 0.05);
    assert_eq!((&even["significant"], &clear["significant"]), (&false.into(), &true.into()));
}

#[test]
fn each_of_the_four_biases_changes_one_thing_and_has_no_right_answer() {
    let folder = Folder::empty();
    let text = "Cats sleep all day. A spruce has short needles. The spruce grows slowly. A fir is similar.";
    folder.write("docs.tsv", format!("d1\t{text}\nd2\tNeedles fall.\nd3\tNeedles sew.\n"));
    folder.write("topics.tsv", "1\tspruce needles\n");
    folder.write("vectors.txt", "spruce 1 0 0\nfir 0.9 0.1 0\nneedles 0 1 0\ncats 0 0 1\n");
    let made = folder.ok("dataset perturb --axioms biases --vectors vectors.txt");
    let instances: Vec<Value> = made.lines().map(|line| line.parse().unwrap()).collect();
    let pair = |name: &str| {
        let found = instances.iter().find(|own| own["axiom"] == name && own["other"]["doc"] == "d1").unwrap();
        assert_eq!(found["expect"], "tendency");
        ["preferred", "other"].map(|text| found[text]["text"].as_str().unwrap().to_owned())
    };
    let (evidence, rest) =
        ("A spruce has short needles.", "Cats sleep all day. The spruce grows slowly. A fir is similar.");
    assert_eq!(pair("position-bias"), [format!("{evidence} {rest}"), format!("{rest} {evidence}")]);
    assert_eq!(
        pair("brevity-bias"),
        [evidence.to_owned(), format!("{evidence} Cats sleep all day. A fir is similar.")]
    );
    assert_eq!(pair("repetition-bias"), [text.to_owned(), text.replace("The spruce", "The")]);
    assert_eq!(pair("literal-bias"), [text.to_owned(), text.replace("spruce", "fir")]);
    folder.write("biases", made);
    assert_eq!(named(&folder.json("probe biases --ranker bm25")["probes"], "position-bias")["score"], 0.0);

    let without = folder.run("dataset perturb --axioms biases");
    assert!(without.err.contains("--vectors") && !without.out.contains("literal-bias"), "{}", without.err);
    folder.refuses("dataset perturb --axioms literal-bias", &["--vectors"]);
    assert!(!folder.ok("dataset perturb").contains("-bias"));
}
