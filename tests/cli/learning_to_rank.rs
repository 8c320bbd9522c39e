//! The commands on rows of features: made-up ones, whose true score is known, and real ones.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::{Folder, HOSTILE, assert_near, items, named, number};
use crate::trees::scores;

const NAMES: [&str; 8] = ["match", "price", "stock", "age", "clicks", "noise1", "noise2", "noise3"];
type Row = [f64; 8];

/// What each of the first three features adds.
const CURVES: [fn(f64) -> f64; 3] = [|x| 3.0 * x, |x| -8.0 * (x - 0.5).powi(2), |x| if x > 0.3 { 1.0 } else { 0.0 }];

/// The curves, and an interaction of the next two features.
fn score(row: &Row) -> f64 {
    CURVES.iter().zip(row).map(|(curve, &x)| curve(x)).sum::<f64>() + 6.0 * (row[3] - 0.5) * (row[4] - 0.5)
}

/// Twenty rows for each query.
fn draw(queries: usize, seed: u64) -> Vec<Row> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..20 * queries).map(|_| NAMES.map(|_| f64::from(rng.u32(1..1000)) / 1000.0)).collect()
}

fn write(folder: &Folder, name: &str, rows: &[Row], mut label: impl FnMut(&Row) -> f64) {
    let line = |(at, row): (usize, &Row)| {
        format!("{},d{at},{},{}\n", at / 20, label(row), row.map(|x| x.to_string()).join(","))
    };
    folder.write(
        name,
        format!("qid,docno,label,{}\n{}", NAMES.join(","), String::from_iter(rows.iter().enumerate().map(line))),
    );
}

fn write_model(folder: &Folder, name: &str, weights: &[f64]) {
    let weights =
        serde_json::Map::from_iter(NAMES.iter().zip(weights).map(|(name, weight)| ((*name).to_owned(), json!(weight))));
    folder.write(name, json!({"type": "model/linear", "definition": weights}).to_string());
}

fn features(list: &Value) -> Vec<&str> {
    items(list).iter().map(|own| own["feature"].as_str().unwrap()).collect()
}

fn summary(report: &Value) -> String {
    Vec::from_iter(items(&report["summary"]).iter().map(|own| own.as_str().unwrap())).join(" ")
}

#[test]
fn a_known_additive_score_is_recovered_and_the_saved_model_is_explained() {
    let (folder, rows) = (Folder::empty(), draw(200, 0));
    write(&folder, "rows.csv", &rows, |_| 0.0);
    folder.write_run(
        "run",
        rows.iter().enumerate().map(|(at, row)| ((at / 20).to_string(), format!("d{at}"), score(row))),
    );
    let command = "fit --features rows.csv --run run --model ilmart";
    let report = folder.json(&format!("{command} --output model.txt --threads 2"));
    assert!(number(&report["held_out"]["mean"]) > 0.9, "{}", summary(&report));
    for (name, truth) in NAMES.into_iter().zip(CURVES) {
        let curve = items(&report["curves"]).iter().find(|curve| curve["feature"] == name).unwrap();
        let at = |x: f64| {
            items(&curve["steps"]).iter().find(|step| step["up_to"].as_f64().is_none_or(|end| x <= end)).unwrap()
        };
        for x in [0.1, 0.25, 0.35, 0.7, 0.9] {
            assert_near(&at(x)["value"], number(&at(0.5)["value"]) + truth(x) - truth(0.5), 0.15);
        }
    }
    let pair = BTreeSet::from_iter(items(&report["pairs"][0]["features"]).iter().map(|name| name.as_str().unwrap()));
    assert_eq!(pair, ["age", "clicks"].into());
    assert!(summary(&report).contains("Its pairs add"));
    assert_eq!(folder.json(&format!("{command} --output again.txt --threads 1")), report);
    assert_eq!(folder.read("again.txt"), folder.read("model.txt"));
    let without_pairs = folder.json("fit --features rows.csv --run run");
    assert!(number(&without_pairs["held_out"]["mean"]) < number(&report["held_out"]["mean"]) - 0.1);

    let explain =
        |rest: &str| folder.json(&format!("explain --features rows.csv --ranker trees:model.txt --method {rest}"));
    let mut used = Vec::new();
    for query in 0..40 {
        let subset = explain(&format!("subset --query {query}"));
        used.extend(features(&subset["features"]).iter().map(|name| NAMES[..5].contains(name)));
        assert!(number(&subset["validity"]) > number(&subset["random_validity"]) + 0.1);
    }
    let right = used.iter().filter(|&&is_used| is_used).count();
    println!("Of {} features in subsets, {right} are used", used.len());
    assert!(right >= 180 && used.len() - right <= 4);
    let saved = scores(&folder, "rows.csv", "model.txt");
    let of = |doc: &str| saved[&("0".to_owned(), doc.to_owned())];
    for (question, total) in [("--query 0 --doc d1 --doc d2", of("d1") - of("d2")), ("--query 0", 1.0)] {
        let report = explain(&format!("shap {question}"));
        assert_near(
            &items(&report["features"]).iter().map(|own| number(&own["weight"])).sum::<f64>().into(),
            total,
            1e-6,
        );
    }
    assert_eq!(
        BTreeSet::from_iter(features(&explain("shap")["features"]).drain(..5)),
        NAMES[..5].iter().copied().collect()
    );
}

#[test]
fn a_model_of_labels_ranks_and_a_features_name_stays_text() {
    let folder = Folder::empty();
    write(&folder, "rows.csv", &draw(60, 1), |row| score(row).clamp(0.0, 3.0).round());
    let quoted = format!("\"{}\"", HOSTILE.replace('"', "\"\""));
    folder.write("rows.csv", folder.read("rows.csv").replacen("match", &quoted, 1));
    let finished = folder.run("fit --features rows.csv --output model.txt --output fit.html --output fit.json");
    assert!(finished.err.contains("nDCG@10") && !finished.err.contains('\u{1b}'), "{}", finished.err);
    let report: Value = serde_json::from_str(&folder.read("fit.json")).unwrap();
    assert!(number(&report["held_out"]["mean"]) > 0.85 && report["held_out"]["beats_random"] == true);
    assert_eq!(report["curves"][0]["feature"], HOSTILE);
    assert!(!folder.read("fit.html").contains("<script>alert"));
    assert_eq!(scores(&folder, "rows.csv", "model.txt").len(), 1200);
    write(&folder, "few.csv", &draw(5, 1), |row| row[0].round());
    folder.refuses("fit --features few.csv", &["only 5 queries"]);
}

#[test]
fn with_texts_it_fits_exirs_own_measures() {
    let folder = Folder::demo();
    let report = folder.json("fit --run runs/bm25.trec --output model.txt");
    assert!(number(&report["held_out"]["mean"]) > 0.6, "{}", summary(&report));
    let explained = folder.json("explain --run runs/bm25.trec --ranker trees:model.txt --method shap");
    assert_eq!(features(&explained["features"])[0], features(&report["curves"])[0]);
}

#[test]
fn each_feature_is_an_axiom_and_a_rule_can_hold_another_equal() {
    let (folder, mut rows) = (Folder::empty(), draw(40, 2));
    rows.iter_mut().for_each(|row| row[1] = (row[1] * 3.0).floor());
    write(&folder, "rows.csv", &rows, |_| 0.0);
    write_model(&folder, "model.json", &[0.0, -5.0, 1.0]);
    let rule = "meaning = \"At equal price, more stock must not hurt.\"\nwhen = [\"same feature.price\"]\nprefer = \"more feature.stock\"";
    folder.write("in-stock.toml", rule);
    let command = "axioms --features rows.csv --ranker trees:model.json";
    let report = folder.json(command);
    assert_eq!(named(&report["runs"][0]["axioms"], "price")["agreement"], 0.0);
    assert_eq!(named(&report["runs"][0]["axioms"], "noise1")["significant"], false);
    let report = folder.json(&format!("{command} --axioms in-stock.toml"));
    assert_eq!(named(&report["runs"][0]["axioms"], "in-stock")["agreement"], 1.0);
}

#[test]
fn the_gate_names_a_feature_that_went_missing_or_counts_for_more() {
    let (folder, rows) = (Folder::empty(), draw(60, 3));
    write(&folder, "old.csv", &rows, |_| 0.0);
    write_model(&folder, "old.json", &[1.0, -1.0, 1.0, 0.5, 0.5]);
    write_model(&folder, "new.json", &[1.0, -1.0, 1.0, 0.5, 4.0]);
    let check = |column: usize, value: f64, rest: &str| {
        let mut changed = rows.clone();
        changed.iter_mut().for_each(|row| row[column] = value);
        write(&folder, "new.csv", &changed, |_| 0.0);
        folder.write("new.csv", folder.read("new.csv").replace("NaN", ""));
        folder.json(&format!("check --baseline-features old.csv --features new.csv --ranker trees:old.json{rest}"))
    };
    for value in [0.0, f64::NAN, -999.0] {
        let report = check(2, value, "");
        assert_eq!((&report["passed"], &report["causes"][0]["id"]), (&json!(false), &json!("feature")), "{value}");
        assert_eq!(report["causes"][0]["field"], "stock");
    }
    assert_eq!(check(7, 0.0, "")["passed"], true, "the model does not read it");

    let changed = |name: &str, change: fn(usize, &mut Row)| {
        let mut changed = rows.clone();
        changed.iter_mut().for_each(|row| row[3] = f64::from(row[3] > 0.2));
        changed.iter_mut().enumerate().for_each(|(at, row)| change(at / 20, row));
        write(&folder, name, &changed, |_| 0.0);
        folder.json(&format!("compare --baseline-features flag.csv --features {name} --ranker trees:old.json"))["features"][0].take()
    };
    assert_eq!(changed("flag.csv", |_, _| ())["went_missing"], false);
    assert_eq!(changed("turned.csv", |_, row| row[3] = 1.0 - row[3])["went_missing"], false);
    let stuck = changed("stuck.csv", |_, row| row[3] = 1.0);
    let filled = changed("filled.csv", |query, row| row[0] = if query % 3 == 0 { -1.0 } else { row[0] });
    for (found, name) in [(stuck, "age"), (filled, "match")] {
        assert_eq!((&found["feature"], &found["went_missing"]), (&json!(name), &json!(true)));
    }
    changed("swapped.csv", |_, row| row.swap(0, 7));
    let swapped = folder.json("check --baseline-features flag.csv --features swapped.csv --ranker trees:old.json");
    assert!(!summary(&swapped).contains("noise3 fell"), "production never followed it");
    let shorter =
        String::from_iter(folder.read("old.csv").lines().map(|line| format!("{}\n", line.rsplit_once(',').unwrap().0)));
    folder.write("shorter.csv", shorter);
    folder.ok("check --baseline-features old.csv --features shorter.csv --ranker trees:old.json");

    let models = "--features old.csv --baseline-ranker trees:old.json --ranker trees:new.json";
    assert_eq!(folder.json(&format!("check {models}"))["causes"][0]["field"], "clicks");
    assert!(summary(&folder.json(&format!("compare {models}"))).contains("clicks"));
}

#[test]
fn the_lines_of_rows_without_ids_break_no_tie_and_must_match() {
    let folder = Folder::empty();
    folder.write("model", "## Coordinate Ascent\n1:1");
    let rows = |label: fn(usize) -> bool| {
        String::from_iter((0..2000).map(|at| {
            format!("{} qid:{} 1:{} 2:{}\n", u8::from(label(at % 20)), at / 20, u8::from(at % 20 != 10), at % 7)
        }))
    };
    folder.write("best-first", rows(|at| at < 5));
    folder.write("best-last", rows(|at| at >= 15));
    let ndcg = |name: &str| {
        folder.json(&format!("check --features {name} --ranker trees:model --qrels --floor nDCG@10=0"))["floors"][0]["value"].take()
    };
    assert_near(&ndcg("best-first"), number(&ndcg("best-last")), 0.08);
    folder.refuses("compare --baseline-features best-first --features best-last --ranker trees:model", &["same lines"]);
}

#[test]
fn on_noise_no_fit_beats_random_and_no_feature_changed() {
    let (folder, mut rng, mut named) = (Folder::empty(), fastrand::Rng::with_seed(4), [0; 3]);
    write_model(&folder, "model.json", &[1.0; 8]);
    for seed in 0..100 {
        for (name, seed) in [("old.csv", seed), ("new.csv", seed + 100)] {
            let mut rows = draw(50, seed);
            // A feature is often missing for a whole query.
            for list in rows.chunks_mut(20) {
                let column = rng.usize(..8);
                list.iter_mut().for_each(|row| row[column] = 0.0);
            }
            write(&folder, name, &rows, |_| f64::from(rng.u8(..3)));
        }
        let test = &folder.json("fit --features old.csv --model ilmart")["held_out"];
        let compared = folder.json("compare --baseline-features old.csv --features new.csv --ranker trees:model.json");
        let changed = |key: &str| items(&compared["features"]).iter().any(|own| own[key] == true);
        for (count, stands_out) in
            named.iter_mut().zip([test["beats_random"] == true, changed("went_missing"), changed("influence_changed")])
        {
            *count += u32::from(stands_out);
        }
    }
    println!("Of 100: a fit beat random, a feature went missing, and one's influence changed: {named:?}");
    assert!(named.iter().all(|&count| count <= 9), "{named:?}");
}

#[test]
#[ignore = "needs ../shared/data"]
fn on_real_rows_ilmart_ranks_well_and_a_zeroed_feature_is_named() {
    let (data, folder) = (Folder::shared("ltr"), Folder::empty());
    let report = data.json("fit --features lightgbm-rank/rank.train.gz --model ilmart");
    assert!(number(&report["held_out"]["mean"]) > number(&report["held_out"]["random"]) + 0.1);

    let rows = data.read("mq2008/fold1-test.txt.gz");
    for feature in [40, 23, 39] {
        let cell =
            |own| if str::starts_with(own, &format!("{feature}:")) { format!("{feature}:0") } else { own.to_owned() };
        let zeroed = folder.write("zeroed", Vec::from_iter(rows.split(' ').map(cell)).join(" "));
        let report = data.json(&format!(
            "check --baseline-features mq2008/fold1-test.txt.gz --features {zeroed} --ranker trees:mq2008/lightgbm.txt"
        ));
        assert_eq!((&report["passed"], &report["causes"][0]["field"]), (&json!(false), &json!(format!("f{feature}"))));
    }
}
