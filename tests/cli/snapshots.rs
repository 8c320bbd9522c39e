//! Pins what each command prints. After a change that is meant, run with `INSTA_UPDATE=always` and read the diff.

use serde_json::Value;

use crate::harness::Folder;

const REPORTS: &[(&str, &str)] = &[
    ("axioms", "axioms --run minilm --qrels --depth 4 --axioms TFC1,DIV,RAREST"),
    ("axioms_of_two_runs", "axioms --run bm25 minilm --depth 3 --axioms DIV"),
    ("check", "check --baseline bm25 --run bm25-no-stemmer --qrels --axioms STEM-MATCH,LNC1 --floor LNC1=0.9"),
    ("compare", "compare --baseline bm25 --run minilm --axioms DIV,RAREST"),
    ("explain_ranking", "explain --run minilm --query 1 --depth 4"),
    ("explain_document", "explain --run minilm --query 1 --doc d013 --depth 10"),
    ("explain_pair", "explain --run minilm --query 1 --doc d013 --doc d230 --depth 10"),
    ("explain_occlusion", "explain --run bm25 --query 1 --doc d013 --method occlusion --unit sentence --ranker bm25"),
    ("explain_intent", "explain --run minilm --query 1 --method intent"),
    ("probe", "probe edits --ranker bm25 --floor LNC1=0.9"),
    ("catalog", "catalog LNC1"),
    ("pairs", "pairs --run one --depth 3"),
];

const OTHERS: &[(&str, &str)] = &[
    ("dataset_mine", "dataset mine --run one --axioms TFC1,AND --cap 1"),
    ("dataset_perturb", "dataset perturb --run one --depth 1 --axioms LNC1,TFC1"),
    ("dataset_abnirml", "dataset abnirml --run one --depth 2 --probes typos"),
    ("dataset_import", "dataset import pair.csv --docs one.tsv"),
    ("dataset_export", "dataset export few --as labelled-triples"),
    ("rerank", "rerank --run one --qrels"),
    ("search", "search --depth 1"),
    ("index", "index"),
    ("catalog_test", "catalog --test LNC1"),
];

/// The demo, with its runs cut to 12 queries of 15 results.
fn small_demo() -> Folder {
    let folder = Folder::demo();
    for name in ["bm25", "bm25-no-stemmer", "minilm"] {
        let results = folder.results(&format!("runs/{name}.trec"));
        let rankings = results.chunk_by(|a, b| a.0 == b.0).filter(|ranking| ranking[0].0.parse::<u32>().unwrap() <= 12);
        folder.write_run(name, rankings.flat_map(|ranking| ranking.iter().take(15).cloned()));
    }
    folder.write_run("one", folder.results("bm25").into_iter().take(8));
    folder.write("pair.csv", "query,text1,text2\njet lag,A cure for jet lag.,A cure.\n");
    folder.write("one.tsv", "a\tJet lag passes.\n");
    folder.ok("dataset perturb --run bm25 --depth 2 --axioms LNC1,TP --output edits");
    folder.ok("dataset perturb --run one --depth 1 --axioms LNC1,TFC1 --output few");
    folder
}

/// The last digits of a logarithm differ between platforms, and exir's version between releases.
fn settled(text: &str) -> String {
    let round = |word: &str| match word.split_once('.').zip(word.parse::<f64>().ok()) {
        Some(((_, fraction), number)) if fraction.len() > 8 => format!("{number:.8}"),
        _ => word.to_owned(),
    };
    let is_numeric = |c: char| c.is_ascii_digit() || ".e-".contains(c);
    let chars: Vec<_> = text.replace(env!("CARGO_PKG_VERSION"), "VERSION").chars().collect();
    chars.chunk_by(|&a, &b| is_numeric(a) == is_numeric(b)).map(|word| round(&String::from_iter(word))).collect()
}

/// JSON with whatever is small on one line, so that a snapshot is short and its diff can be read.
fn laid_out(value: &Value, indent: usize) -> String {
    let parts: Vec<_> = match value {
        _ if value.to_string().len() < 300 => return value.to_string(),
        Value::Array(items) => items.iter().map(|item| format!("- {}", laid_out(item, indent + 2))).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, inner)| format!("{name}: {}", laid_out(inner, indent + 2))).collect()
        }
        _ => return value.to_string(),
    };
    parts.iter().map(|part| format!("\n{:indent$}{part}", "")).collect::<String>().replace(" \n", "\n")
}

#[test]
fn every_command_prints_what_it_did_before() {
    let folder = small_demo();
    let pin = |name: &str, command: &str| {
        let finished = folder.run(command);
        let json = command.ends_with("json").then(|| finished.out.parse().ok()).flatten();
        let out = json.map_or(finished.out, |value| laid_out(&value, 0));
        insta::assert_snapshot!(name, settled(&format!("exit {}\n{}{out}", finished.code, finished.err)), command);
    };
    for (name, command) in REPORTS {
        pin(&format!("{name}_text"), command);
        pin(&format!("{name}_json"), &format!("{command} --format json"));
    }
    for (name, command) in OTHERS {
        pin(name, command);
    }
}
