//! Tests between runs, their table for a paper, and breakdowns.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::claims::{demo, shuffled, summary};
use crate::faults::rearranged;
use crate::harness::{Folder, HOSTILE, assert_near, items, named, number};

/// For each query, the pairs that agree with an axiom and those that it decides, among those that pass.
fn counted(folder: &Folder, run: &str, axiom: &str, passes: fn(&Value) -> bool) -> BTreeMap<String, [f64; 2]> {
    let options = "--depth 20 --ties drop --qrels --columns ranks,grades --format json";
    let mut counts = BTreeMap::<_, [f64; 2]>::new();
    for line in folder.ok(&format!("pairs --run {run} --axioms {axiom} {options}")).lines() {
        let pair: Value = line.parse().unwrap();
        let own = counts.entry(pair["query"].as_str().unwrap().to_owned()).or_default();
        own[0] += f64::from(passes(&pair) && pair[axiom] == 1);
        own[1] += f64::from(passes(&pair) && (pair[axiom] == 1 || pair[axiom] == -1));
    }
    counts
}

fn pooled(counts: impl Iterator<Item = [f64; 2]>) -> f64 {
    let [part, whole] = counts.fold([0.0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
    part / whole
}

/// Holds a tested difference to a permutation test that exchanges the two runs' counts, query by query.
fn assert_permutations_agree(tested: &Value, queries: &[[[f64; 2]; 2]]) {
    let difference = |swaps: &[bool]| {
        let side = |first| pooled(queries.iter().zip(swaps).map(|(both, &swap)| both[usize::from(swap == first)]));
        side(true) - side(false)
    };
    let (observed, mut rng) = (difference(&vec![false; queries.len()]), fastrand::Rng::with_seed(0));
    let draws = (0..20_000).map(|_| difference(&queries.iter().map(|_| rng.bool()).collect::<Vec<_>>()));
    let p = draws.filter(|drawn| drawn.abs() >= observed.abs() - 1e-12).count() as f64 / 20_000.0;
    assert_near(&tested["difference"], observed, 1e-9);
    assert_near(&tested["p_uncorrected"], p, 0.002 + 0.1 * p);
    assert!(number(&tested["interval"][0]) < observed && observed < number(&tested["interval"][1]));
    assert!(number(&tested["p"]) >= number(&tested["p_uncorrected"]));
}

#[test]
fn differences_the_top_10_and_violations_are_what_the_pairs_give() {
    let ((folder, _), runs) = (demo(), ["runs/minilm.trec", "runs/bm25.trec"]);
    let report = folder.json(&format!("axioms --run {} {} --depth 20 --qrels", runs[1], runs[0]));
    let (first, later) = (&report["runs"][0], &report["runs"][1]);
    assert!(items(&first["axioms"]).iter().all(|axiom| axiom["against_first"].is_null()));
    for name in ["M-AND", "DIV", "EARLY", "PROX2", "FEEDBACK", "SUBJECT"] {
        let (axiom, [own, other]) =
            (named(&later["axioms"], name), runs.map(|run| counted(&folder, run, name, |_| true)));
        let both: Vec<_> = own.iter().filter_map(|(query, own)| Some([*own, *other.get(query)?])).collect();
        assert_permutations_agree(&axiom["against_first"], &both);
    }
    let of = |passes| counted(&folder, runs[0], "EARLY", passes).into_values().collect::<Vec<_>>();
    let early = named(&later["axioms"], "EARLY");
    assert_near(&early["agreement_top10"], pooled(of(|pair| number(&pair["rank2"]) <= 10.0).into_iter()), 1e-12);
    let violated = |passes| of(passes).iter().map(|[agree, decided]| decided - agree).sum::<f64>();
    let right = violated(|pair| pair["grade1"].as_f64().zip(pair["grade2"].as_f64()).is_some_and(|(a, b)| a > b));
    let wrong = violated(|pair| pair["grade1"].as_f64().zip(pair["grade2"].as_f64()).is_some_and(|(a, b)| a < b));
    assert_near(&early["violations_right"], right / (right + wrong), 1e-12);

    let by_query = |run: &Value| run["fidelity"]["query"]["by_query"].as_object().unwrap().clone();
    let both: Vec<_> = by_query(later)
        .iter()
        .map(|(query, own)| [[number(own), 1.0], [number(&by_query(first)[query]), 1.0]])
        .collect();
    assert_permutations_agree(&later["fidelity_against_first"], &both);
}

#[test]
fn violations_harm_a_reversed_run_and_random_runs_seldom_get_a_mark_or_a_warning() {
    let (folder, results) = demo();
    folder.write_run("reversed", rearranged(&results, |_, scores| scores.reverse()));
    for (run, effect) in [("runs/minilm.trec", "help"), ("reversed", "harm")] {
        let report = folder.json(&format!("axioms --run {run} --qrels"));
        assert_eq!(named(&report["runs"][0]["axioms"], "EARLY")["violations_effect"], effect);
    }
    let mut marked = [0; 2];
    for draw in 0..40 {
        (0..3).for_each(|run| drop(folder.write_run(&format!("r{run}"), shuffled(&results, 3 * draw + run))));
        let report = folder.json("axioms --run r0 r1 r2 --depth 12 --axioms M-AND,DIV,EARLY,RAREST");
        let runs = || items(&report["runs"]).iter();
        marked[0] += usize::from(
            runs().flat_map(|run| items(&run["axioms"])).any(|axiom| axiom["against_first"]["significant"] == true),
        );
        marked[1] += usize::from(runs().any(|run| run["fidelity_against_first"]["significant"] == true));
        assert!(items(&report["comparison"]["shared_tails"]).is_empty());
    }
    println!("of 40 triples of random runs, {marked:?} had a mark on an agreement and on a fidelity");
    assert!(marked.iter().all(|&count| count <= 5));
}

#[test]
fn a_shallow_reranking_is_pointed_out_and_common_candidates_leave_only_the_order_to_differ() {
    let (folder, results) = demo();
    let mut rng = fastrand::Rng::with_seed(0);
    folder.write_run("reranked", rearranged(&results, |_, scores| rng.shuffle(&mut scores[..20])));
    let report = folder.json("axioms --run runs/minilm.trec runs/bm25.trec reranked");
    assert!(summary(&report).contains("reranked looks like a shallow re-ranking of minilm"));
    assert_eq!(items(&report["comparison"]["shared_tails"]).len(), 1);

    // The same order, with every third document exchanged for one that the other run does not rank.
    let others = |(at, (query, doc, score)): (usize, &(String, String, f64))| {
        let is_free = |id: &String| !results.iter().any(|own| own.0 == *query && own.1 == *id);
        let free = (100..400).map(|id| format!("d{id}")).filter(is_free).nth(at % 50);
        (query.clone(), free.filter(|_| at % 3 == 0).unwrap_or(doc.clone()), *score)
    };
    folder.write_run("other", results.iter().enumerate().map(others));
    let runs = "axioms --run runs/minilm.trec other --qrels --axioms M-AND,EARLY";
    let (own, common) = (folder.json(runs), folder.json(&format!("{runs} --common-candidates")));
    assert_eq!(own["runs"][1]["axioms"][0]["against_first"]["significant"], true);
    assert_eq!(common["runs"][1]["axioms"][0]["against_first"]["difference"], 0.0);
    assert_eq!(common["runs"][1]["effectiveness"], own["runs"][1]["effectiveness"]);
    folder.refuses("axioms --run other --common-candidates", &["several runs"]);
}

#[test]
fn a_group_has_the_agreement_of_its_queries_alone() {
    let (folder, results) = demo();
    let is_odd = |query: &str| query.parse::<u32>().unwrap() % 2 == 1;
    let topics = folder.read("topics.tsv");
    let topic =
        |(id, text): (&str, &str)| serde_json::json!({"qid": id, "query": text, "odd": is_odd(id)}).to_string() + "\n";
    folder.write("t.jsonl", topics.lines().filter_map(|line| line.split_once('\t')).map(topic).collect::<String>());
    // Query 1 has no pair, and still counts towards nDCG.
    let results: Vec<_> =
        results.into_iter().filter(|result| result.0 != "1").chain([("1".into(), "d001".into(), 1.0)]).collect();
    folder.write_run("all", results.clone());
    folder.write_run("odd", results.into_iter().filter(|result| is_odd(&result.0)));
    let report = folder.json("axioms --run all --topics t.jsonl --qrels --group-by odd,question");
    let (groups, alone) = (&report["runs"][0]["groups"], &folder.json("axioms --run odd --qrels")["runs"][0]);
    let odd = named(groups, "true");
    assert_eq!(named(&odd["axioms"], "DIV")["agreement"], named(&alone["axioms"], "DIV")["agreement"]);
    assert_near(&odd["ndcg"], number(&alone["effectiveness"]["nDCG@10"]), 1e-12);
    assert_eq!(number(&named(groups, "question")["queries"]) + number(&named(groups, "not question")["queries"]), 32.0);
    folder.refuses("axioms --run odd --topics t.jsonl --group-by od", &["unknown query field", "`odd`"]);
}

#[test]
fn runs_of_different_queries_say_so_in_the_summary_and_the_table() {
    let (folder, results) = demo();
    folder.write_run("early", results[..50 * 16].to_vec());
    folder.write_run("late", results[50 * 16..].to_vec());
    folder.write_run("three", results[..50 * 3].to_vec());
    let said = summary(&folder.json("axioms --run early late"));
    assert!(said.contains("too little in common to test") && said.contains("0 of 32 are shared"), "{said}");
    let table = folder.ok("axioms --run early three --qrels --format latex");
    assert!(table.contains("3 of 16 are shared") && table.contains("Judged queries & 16 & 3"), "{table}");
    assert!(summary(&folder.json("axioms --run early three")).contains("Fidelity is not available for three"));
    assert!(folder.ok("axioms --run three --reference ql").contains("There is no ladder"));
}

/// The table of two runs, one with a name that is LaTeX.
fn table() -> Folder {
    let (folder, _) = demo();
    let name = format!("[a]_{}%#&$^~{{}}\\input{{x}}é中.trec", HOSTILE.replace('/', ""));
    std::fs::copy(folder.path.join("runs/minilm.trec"), folder.path.join(&name)).unwrap();
    folder.ok(&format!("axioms --run runs/bm25.trec {} --qrels --output table.tex", shlex::try_quote(&name).unwrap()));
    folder
}

#[test]
fn a_name_stays_text_in_latex_and_a_difference_gets_a_mark() {
    let table = table().read("table.tex");
    assert!(table.contains(r"\%\#\&\$") && table.contains(r"\textbackslash{}input\{x\}") && !table.contains('\u{1b}'));
    assert!(table.lines().any(|line| line.starts_with("Fidelity &") && line.contains(r"\downarrow")));
}

#[test]
#[ignore = "needs pdflatex"]
fn tables_compile_with_pdflatex_alone_and_inside_a_paper() {
    let folder = table();
    folder.write(
        "paper.tex",
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\typeout{the rest}\end{document}",
    );
    folder.ok("axioms --run runs/minilm.trec --qrels --group-by length --output one.tex");
    folder.ok("compare --baseline runs/bm25.trec --run runs/minilm.trec --output compare.tex");
    for file in ["table", "one", "compare", "paper"] {
        let mut pdflatex = std::process::Command::new("pdflatex");
        let finished = pdflatex
            .args(["-halt-on-error", "-interaction=nonstopmode", file])
            .current_dir(&folder.path)
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&finished.stdout);
        assert!(finished.status.success() && log.contains("the rest") == (file == "paper"), "{file}\n{log}");
    }
}
