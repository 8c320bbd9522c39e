//! Axioms and rankers read more than a text: features, and the fields of a query.

use exir::{Catalog, DiagnosisOptions, Features, Format, RankerSpec, Report, Run, SearchOptions, Study, Verdict};

use crate::demo;

/// Random features for 15 queries of 20 documents, with an axiom for each.
fn study_of(count: usize, seed: u64) -> Study {
    let (names, mut rng): (Vec<_>, _) =
        ((0..count).map(|at| format!("f{at}")).collect(), fastrand::Rng::with_seed(seed));
    let row =
        |at: usize| ((at / 20).to_string(), format!("d{}", at % 20), (0..count).map(|_| rng.f64()).collect::<Vec<_>>());
    let features = Features::new(&names, (0..300).map(row)).unwrap();
    let mut catalog = Catalog::built_in().unwrap();
    let axiom =
        |name: &String| catalog.define(name, &format!("meaning = 'More.'\nprefer = 'more feature.{name}'")).unwrap();
    Study::of_features(&features, names.iter().map(axiom).collect()).unwrap()
}

fn ranked_by(study: &Study, ranker: RankerSpec) -> Run {
    let candidates = Run::new("all", (0..300).map(|at| ((at / 20).to_string(), format!("d{}", at % 20), 0.0))).unwrap();
    exir::search(study, &SearchOptions { ranker, run: Some(candidates), ..Default::default() }).unwrap().run
}

#[test]
fn of_200_features_without_any_text_the_two_that_a_ranker_reads_are_found() {
    let study = study_of(200, 0);
    let ranker =
        RankerSpec::from_fn("linear", |_, candidate| candidate.features.map_or(0.0, |row| 2.0 * row[150] - row[70]));
    let runs = [ranked_by(&study, ranker)];
    let diagnosis = exir::diagnose(&study, &runs, &DiagnosisOptions::default()).unwrap();
    let report = &diagnosis.runs[0];
    let mut axioms: Vec<_> = report.axioms.iter().collect();
    axioms.sort_by(|a, b| b.importance.partial_cmp(&a.importance).unwrap());
    let found: Vec<_> = axioms[..2].iter().map(|axiom| (&axiom.name[..], axiom.direction, axiom.significant)).collect();
    assert_eq!(found, [("f150", Some(1), true), ("f70", Some(-1), true)]);
    // One report in twenty names one of the others.
    assert!(axioms[2..].iter().filter(|axiom| axiom.significant).count() <= 1);
    assert!(
        report.fidelity.query.overall.mean.unwrap() > 0.78
            && report.fidelity.best_axiom_name.as_deref() == Some("f150")
    );
    assert!((report.fidelity.shuffled.unwrap() - 0.5).abs() < 0.05);
    assert!(report.axioms[150].violations[0].reason.to_string().contains("f150 is "));
    let text = diagnosis.render(Format::Text, Default::default()).unwrap();
    assert!(!text.contains("BM25") && !text.contains("stop words or matched"), "{text}");

    let reranked = exir::rerank(
        &Study { axioms: vec![study.axioms[150].clone()], ..study.clone() },
        &runs[0],
        &Default::default(),
    );
    let order: Vec<_> = reranked
        .unwrap()
        .run
        .top("0", 20)
        .iter()
        .map(|entry| study.features.as_ref().unwrap().row("0", &entry.doc).unwrap()[150])
        .collect();
    assert!(order.len() == 20 && order.is_sorted_by(|a, b| a > b));
}

#[test]
fn a_rule_reads_a_field_of_the_query() {
    let (mut study, run) = demo();
    let mut catalog = Catalog::built_in().unwrap();
    let rule = r#"
        meaning = "For news, the newer."
        when = "both query.intent is 'news'"
        prefer = "more meta.year"
        examples = [
          { query = { text = "tides", intent = "news" }, first = { text = "a tide", year = 2024 }, second = { text = "tides", year = 2011 }, verdict = "first" },
          { query = { text = "tides", intent = "howto" }, first = { text = "a tide", year = 2024 }, second = { text = "tides", year = 2011 }, verdict = "NA" },
        ]"#;
    study.axioms = vec![catalog.define("FRESH", rule).unwrap()];
    assert!(exir::test_examples(&study.axioms).unwrap().failures.is_empty());
    let deciding = |study: &Study| {
        let mut queries = Vec::new();
        let see = |table: exir::PairTable| {
            if table.columns[0].iter().any(|&verdict| verdict != Verdict::NotApplicable) {
                queries.push(table.query.to_string());
            }
            Ok(())
        };
        exir::pairs(study, &run, &Default::default(), see).map(|_| queries)
    };
    assert!(deciding(&study).unwrap_err().to_string().contains("FRESH, line 3: unknown query field `intent`"));
    study.topics.set_field("3", "intent", "News").unwrap();
    study.topics.set_field("4", "intent", "howto").unwrap();
    assert_eq!(deciding(&study).unwrap(), ["3"]);
}

#[test]
fn a_ranker_sees_each_candidates_id_and_fields() {
    let (study, run) = demo();
    let year = |candidate: &exir::Candidate| candidate.document.unwrap().field("year").unwrap().as_f64().unwrap();
    let options = SearchOptions {
        ranker: RankerSpec::from_fn("newest", move |_, candidate| year(candidate)),
        run: Some(run),
        ..Default::default()
    };
    let newest = exir::search(&study, &options).unwrap().run;
    let axiom = Catalog::built_in().unwrap().define("NEWER", "meaning = 'Newer.'\nprefer = 'more meta.year'").unwrap();
    let diagnosis = exir::diagnose(&Study { axioms: vec![axiom], ..study }, &[newest], &Default::default()).unwrap();
    assert_eq!(diagnosis.runs[0].axioms[0].agreement, Some(1.0));
}
