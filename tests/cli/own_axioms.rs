//! The user's own axioms, reference axioms, word vectors and re-ranking.

use serde_json::Value;

use crate::harness::{Folder, items, named, number, project};

/// The demo, with the axioms of the manual's tutorial.
fn with_examples() -> Folder {
    let folder = Folder::demo();
    for name in ["newer.toml", "title.toml", "in-stock.toml"] {
        folder.write(name, std::fs::read(project("examples/axioms").join(name)).unwrap());
    }
    folder
}

fn order(folder: &Folder, run: &str) -> Vec<(String, String)> {
    folder.results(run).into_iter().map(|(query, doc, _)| (query, doc)).collect()
}

#[test]
fn the_tutorials_axiom_catches_a_ranker_that_ignores_its_field() {
    let folder = with_examples();
    assert!(folder.ok("catalog --test newer.toml title.toml in-stock.toml").starts_with("6 of 6"));
    let year = |line: &str| {
        line.parse::<Value>()
            .map(|record| (record["id"].as_str().unwrap().to_owned(), number(&record["year"])))
            .unwrap()
    };
    let years: std::collections::HashMap<_, _> = folder.read("docs.jsonl").lines().map(year).collect();
    folder.write_run(
        "fresh",
        folder
            .results("runs/bm25.trec")
            .into_iter()
            .map(|(query, doc, score)| (query, doc.clone(), score + 0.05 * years[&doc])),
    );
    assert_eq!(folder.json("check --baseline fresh --run runs/bm25.trec")["passed"], true);
    let report = folder.json("check --baseline fresh --run runs/bm25.trec --axioms newer.toml");
    assert_eq!((&report["passed"], &report["findings"][0]["axiom"]), (&false.into(), &"NEWER".into()));
    assert!(report["findings"][0]["flips"][0]["reason"].as_str().unwrap().starts_with("year 20"));
    assert!(
        number(
            &named(
                &folder.json("axioms --run runs/bm25.trec --axioms classic,title.toml")["runs"][0]["axioms"],
                "TITLE"
            )["agreement"]
        ) > 0.6
    );
    assert!(
        folder
            .ok("dataset mine --axioms newer.toml --cap 1")
            .starts_with("{\"format\":2,\"line\":1,\"axiom\":\"NEWER\"")
    );
}

#[test]
fn metadata_reads_as_people_write_it() {
    let folder = Folder::empty();
    folder.write("topics.tsv", "1\tcat\n");
    folder.write("run", "1 Q0 a 1 2 t\n1 Q0 b 2 1 t\n");
    let verdict = |rule: &str, first: &str, second: &str| {
        folder.write("docs.csv", format!("id;text;The Value\na;cat;{first}\nb;cat;{second}\n"));
        folder.write("mine.toml", format!("meaning = \"Mine.\"\nprefer = \"more {rule}\"\n"));
        folder.run("pairs --run run --axioms mine.toml")
    };
    for (first, second, expected) in [
        ("10", "9,5", "1"),
        ("2024-03-01", "2024-02-29T23:00:00-02:00", "-1"),
        ("2024-06", "2024", "1"),
        ("TRUE", "no", "1"),
        ("", "1", ""),
    ] {
        assert_eq!(
            verdict("meta.the_value", first, second).out,
            format!("query,doc1,doc2,mine\n1,a,b,{expected}\n"),
            "{first} {second}"
        );
    }
    assert!(verdict("meta.the_value is 'in stock'", "sold out", "In Stock").out.ends_with(",-1\n"));
    for ambiguous in ["1,250", "01/02/2024"] {
        assert!(verdict("meta.the_value", ambiguous, "1").err.contains("document `a` has the_value"), "{ambiguous}");
    }
}

#[test]
fn a_mistake_in_a_file_names_its_line_and_the_nearest_name() {
    let folder = Folder::demo();
    for (rule, line, expected) in [
        ("when = [\n\"same length\",\n\"same coverge\"]\nprefer = \"more matches\"", 4, "Did you mean `coverage`?"),
        ("\nprefer = \"more meta.yaer\"", 3, "Did you mean `year`?"),
        ("prefer = \"more matches in tilte\"", 2, "Did you mean `title`?"),
        ("prefers = \"more matches\"", 2, "Did you mean `prefer`?"),
        ("combine = \"TFC1 + LCN1\"", 2, "Did you mean `LNC1`?"),
        ("combine = \"mine\"", 2, "unknown axiom `mine`"),
        ("when = \"both matches\"\nprefer = \"more length\"", 2, "does not compare"),
    ] {
        folder.write("mine.toml", format!("meaning = \"Mine.\"\n{rule}"));
        folder
            .refuses("pairs --run runs/bm25.trec --axioms mine.toml", &[&format!("mine.toml, line {line}"), expected]);
    }
    folder.write("mine.toml", "meaning = \"Mine.\"\nprefer = \"more length\"\nexamples = [\"a | a | a x -> +1\"]");
    let finished = folder.run("catalog --test mine.toml");
    assert!(finished.code == 1 && finished.out.contains("mine.toml, line 3: mine gives -1"), "{}", finished.out);
}

#[test]
fn orig_may_read_another_run_but_never_the_explained_one() {
    let folder = Folder::demo();
    folder.write_run(
        "rescaled",
        folder.results("runs/minilm.trec").into_iter().map(|(query, doc, score)| (query, doc, score.exp())),
    );
    folder.write("mine.toml", "meaning = \"Mine.\"\nprefer = \"less other-score\"");
    for options in
        ["--orig rescaled", "--orig runs/minilm.trec --axioms mine.toml", "--orig rescaled --axioms 'vote(ORIG)'"]
    {
        folder.refuses(&format!("axioms --run runs/minilm.trec {options}"), &["the run being explained"]);
    }
    let report = folder
        .json("axioms --run runs/bm25.trec --axioms LNC1 --orig runs/minilm.trec --orig runs/bm25-no-stemmer.trec");
    let agreement = |name| number(&named(&report["runs"][0]["axioms"], name)["agreement"]);
    assert!(agreement("ORIG:bm25-no-stemmer") > agreement("ORIG:minilm"));
}

#[test]
fn an_axiom_without_its_resource_is_unavailable_and_no_column() {
    let folder = Folder::demo();
    let report = folder.json("axioms --run runs/bm25.trec --depth 5 --axioms all,reference");
    for name in ["ArgUC", "QTArg", "QTPArg", "ORIG", "ORACLE", "SOFT-EARLY"] {
        assert!(
            named(&report["unavailable"], name)["reason"].is_string()
                && items(&report["runs"][0]["axioms"]).iter().all(|axiom| axiom["name"] != name)
        );
    }
    folder.refuses("pairs --run runs/bm25.trec --axioms ORACLE", &["ORACLE needs --qrels"]);
}

#[test]
fn word_vectors_are_read_in_each_form_and_their_reach_is_reported() {
    let folder = Folder::empty();
    folder.write("docs.tsv", "a\tkittens\nb\ttrucks\n");
    folder.write("topics.tsv", "1\tcats zzz\n");
    folder.write("run", "1 Q0 b 1 2 t\n1 Q0 a 2 1 t\n");
    let vectors = "Cats 1 0\nkittens 0.9 0.1 \n. . . 1 1\ntrucks -1 1\n";
    for text in [vectors.to_owned(), format!("4 2\n{vectors}")] {
        folder.write("vectors", text);
        let report = folder.json("axioms --run run --vectors vectors --axioms SOFT-EARLY,STMC1");
        assert_eq!(
            (&report["similarity"]["known"], &report["similarity"]["source"]),
            (&0.5.into(), &"the vectors vectors".into())
        );
        assert!(items(&report["runs"][0]["axioms"]).iter().all(|axiom| axiom["violate"] == 1));
    }
    for (text, expected) in [(format!("9 2\n{vectors}"), "promises 9"), (format!("{vectors}dogs 1\n"), "line 5")] {
        folder.write("vectors", text);
        folder.refuses("axioms --run run --vectors vectors", &[expected]);
    }
}

#[test]
fn reranking_by_orig_returns_the_input_and_by_oracle_sorts_by_grade() {
    let folder = Folder::demo();
    for axioms in ["ORIG", "'all(TFC1, -TFC1)'", "'cascade(ORIG, DIV)'"] {
        folder.ok(&format!("rerank --run runs/minilm.trec --axioms {axioms} --output same"));
        assert_eq!(order(&folder, "same"), order(&folder, "runs/minilm.trec"));
    }
    folder.ok("rerank --run runs/minilm.trec --axioms ORACLE --qrels --unjudged-as-zero --output sorted");
    let qrels = exir::Qrels::read(&folder.path.join("qrels.txt")).unwrap();
    for (after, before) in order(&folder, "sorted").chunks(50).zip(order(&folder, "runs/minilm.trec").chunks(50)) {
        assert!(
            after[..20].iter().map(|(query, doc)| qrels.grade(query, doc).unwrap_or(0.0)).is_sorted_by(|a, b| a >= b)
        );
        assert_eq!(after[20..], before[20..]);
    }
}

#[test]
fn the_learned_preference_never_sees_a_querys_own_judgments() {
    let folder = Folder::demo();
    let first_query = || {
        let finished = folder.run("rerank --run runs/bm25.trec --learn --qrels");
        assert!(finished.err.contains("nDCG@10 went from 0.4506 to"), "{}", finished.err);
        finished.out.lines().map(String::from).partition::<Vec<_>, _>(|line| line.starts_with("1 "))
    };
    let before = first_query();
    let inverted = |line: &str| {
        line.strip_prefix("1 0 ")
            .and_then(|rest| rest.split_once(' '))
            .map_or(line.to_owned(), |(doc, grade)| format!("1 0 {doc} {}", 3 - grade.parse::<i32>().unwrap()))
    };
    folder.write("other", folder.read("qrels.txt").lines().map(inverted).collect::<Vec<_>>().join("\n"));
    let after = folder.ok("rerank --run runs/bm25.trec --learn --qrels other");
    let after: (Vec<_>, Vec<_>) = after.lines().map(String::from).partition(|line| line.starts_with("1 "));
    assert!(before.0 == after.0 && before.1 != after.1);
    folder.refuses("rerank --run runs/bm25.trec --learn --qrels --axioms ORACLE", &["cannot have ORACLE"]);
}
