//! Explanations for a catalogue: by fields and attributes, of two texts, and of a document that is not found.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::claims::{demo, shuffled, summary};
use crate::harness::{Folder, items, number};

/// The demo with votes and a price for each document, and a run of BM25 boosted by the votes.
fn shop() -> (Folder, BTreeMap<String, u32>) {
    let (folder, mut rng, mut votes) = (Folder::demo(), fastrand::Rng::with_seed(0), BTreeMap::new());
    let with_votes = |line: &str| {
        let (mut document, count): (Value, _) = (line.parse().unwrap(), 10f64.powf(4.0 + 2.0 * rng.f64()) as u32);
        votes.insert(document["id"].as_str().unwrap().to_owned(), count);
        (document["votes"], document["price"], document["maker"]) =
            (json!(count), json!(rng.u32(5..99)), json!("Acme"));
        document.to_string() + "\n"
    };
    folder.write("docs.jsonl", folder.read("docs.jsonl").lines().map(with_votes).collect::<String>());
    let boosted =
        |(query, doc, score): (String, String, f64)| (query, doc.clone(), score + 2.0 * f64::from(votes[&doc]).ln());
    folder.write_run("boosted", folder.results("runs/bm25.trec").into_iter().map(boosted));
    (folder, votes)
}

#[test]
fn a_pair_of_a_boosted_run_is_explained_by_the_attribute_and_no_other() {
    let (folder, votes) = shop();
    let mut ranked: Vec<_> = folder.results("boosted").into_iter().filter(|result| result.0 == "22").skip(8).collect();
    ranked.sort_by_key(|result| votes[&result.1]);
    let (few, many) = (&ranked[0].1, &ranked[ranked.len() - 1].1);
    let report = folder.json(&format!("explain --run boosted --query 22 --doc {few} --doc {many}"));
    let grouped = |doc: &String| format!("{},{:03}", votes[doc] / 1000, votes[doc] % 1000);
    let lead = format!("B leads on votes ({} against {})", grouped(many), grouped(few));
    assert!(summary(&report).contains(&lead) && !summary(&report).contains("is preferred by"), "{}", summary(&report));
    assert!(
        items(&report["fields"]["reasons"]).iter().all(|reason| reason["name"] != "price" && reason["name"] != "year")
    );
}

#[test]
fn fields_are_not_credited_for_bm25_and_seldom_for_a_random_run() {
    let (folder, _) = shop();
    folder.ok("index");
    let results = folder.results("runs/bm25.trec");
    let is_credited = |run: &str| {
        let mut top: Vec<_> = folder.results(run).into_iter().filter(|result| result.0 == "1").collect();
        top.sort_by(|a, b| b.2.total_cmp(&a.2));
        let options = "--index exir.index --query 1 --depth 12 --axioms M-AND,EARLY,DIV";
        !folder.json(&format!("explain --run {run} {options} --doc {} --doc {}", top[0].1, top[5].1))["fields"]
            .is_null()
    };
    assert!(!is_credited("runs/bm25.trec") && is_credited("boosted"));
    let count = (0..40).filter(|&seed| is_credited(&folder.write_run("random", shuffled(&results, seed)))).count();
    println!("of 40 random runs, {count} were explained by fields");
    assert!(count <= 5);
}

#[test]
fn a_document_that_is_not_found_lacks_a_term_or_its_text_does_not_account_for_it() {
    let (folder, _) = shop();
    folder.write_run("filtered", folder.results("runs/bm25.trec").into_iter().filter(|result| result.1 != "d013"));
    let said = summary(&folder.json("explain --run filtered --query 1 --doc d013"));
    assert!(said.contains("its text does not account for its absence"), "{said}");
    folder.write(
        "topics.tsv",
        folder.read("topics.tsv").replace("why is sea water salty", "why is sea water salty acme"),
    );
    let said = summary(&folder.json("explain --run filtered --query 22 --doc d013"));
    assert!(
        said.contains("Its text lacks \"acme\" (which it has in maker), \"salty\"") && !said.contains("its absence"),
        "{said}"
    );
}

#[test]
fn where_every_term_is_required_a_missing_one_is_left_as_the_reason() {
    let folder = Folder::empty();
    let docs = (0..8).map(|doc| format!("d{doc}\t{}sea salt {}\n", "a word ".repeat(doc + 1), "more ".repeat(doc)));
    folder.write("docs.tsv", docs.collect::<String>() + "z\tsea sea sea\n");
    folder.write("topics.tsv", (0..7).map(|query| format!("{query}\tsea salt\n")).collect::<String>());
    let ranking = |query: u32| (0..8).map(move |doc| (query.to_string(), format!("d{doc}"), 0.9f64.powi(doc)));
    folder.write_run("run", (0..6).flat_map(ranking));
    let report = folder.json("explain --run run --query 0 --doc z --axioms DENSITY");
    let said = summary(&report);
    assert!(
        number(&report["documents"][0]["model_rank"]) <= 2.0 && said.contains("lacks \"salt\". Each of the top 8"),
        "{said}"
    );
    assert!(!said.contains("its absence"), "{said}");
    folder.refuses("explain --run run --query 6 --doc z", &["no results for query"]);
}

#[test]
fn occlusion_of_two_documents_names_what_the_winner_leads_by() {
    let (folder, _) = demo();
    folder.write(
        "docs2.tsv",
        folder.read("topics.tsv")
            + "a\tplain salty sea breeze near cliffs today\nb\tplain sea breeze near tall cliffs today\n",
    );
    folder.write("run", folder.ok("search --docs docs2.tsv"));
    let report =
        folder.json("explain --docs docs2.tsv --run run --query 22 --doc b --doc a --method occlusion --ranker bm25");
    assert!(summary(&report).contains("That a scores above b depends most on \"salty\"."), "{}", summary(&report));
    assert_eq!([items(&report["texts"]).len(), items(&report["faithfulness"]).len()], [2, 4]);
    let command = "explain --run runs/bm25.trec --query 1 --doc d357 --doc d250 --method occlusion --ranker bm25";
    assert_eq!(folder.json(command)["beats_random"], true, "the loser holds no query term");
    let weights = |word| {
        items(&report["terms"]).iter().filter(move |term| term["term"] == word).map(|term| number(&term["weight"]))
    };
    let (shared, own): (Vec<_>, f64) = (weights("sea").collect(), weights("salty").sum());
    assert!(shared.len() == 1 && shared[0].abs() < own / 5.0);
}
