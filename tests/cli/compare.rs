//! `exir compare`, and what `check` gains from it: pages, chunks, groups, thresholds and accepted changes.

use serde_json::{Value, json};

use crate::faults::rearranged;
use crate::harness::{Folder, HOSTILE, items, named, number};

const BASELINE: &str = "--baseline runs/minilm.trec";

fn documents(folder: &Folder) -> Vec<Value> {
    folder.read("docs.jsonl").lines().map(|line| line.parse().unwrap()).collect()
}

fn write_lines(folder: &Folder, name: &str, lines: impl IntoIterator<Item = Value>) {
    folder.write(name, lines.into_iter().map(|line| format!("{line}\n")).collect::<String>());
}

#[test]
fn flips_are_counted_by_query_toward_the_new_winner() {
    let folder = Folder::empty();
    write_lines(
        &folder,
        "docs.jsonl",
        (1..=4).map(|n| json!({"id": n, "text": "word", "price": n, "kind": if n < 4 { "a" } else { "b" }})),
    );
    folder.write("topics.tsv", "1\tword\n2\tword\n");
    let run = |name: &str, orders: [&str; 2]| {
        let ranks = (1..).zip(orders).flat_map(|(query, order)| {
            (0..).zip(order.chars()).map(move |(rank, doc)| (format!("{query}"), doc.into(), -f64::from(rank)))
        });
        folder.write_run(name, ranks);
    };
    run("old", ["1234", "1234"]);
    // Three flips raise the dearest; one raises a dearer and none a cheaper.
    run("new", ["4123", "2134"]);
    let report = folder.json("compare --baseline old --run new");
    let [price, kind] = ["price", "kind=a"].map(|name| named(&report["signals"], name));
    assert_eq!([&price["flips"], &price["toward"], &price["significant"]], [&json!(4), &json!(1.0), &json!(false)]);
    assert_eq!([&kind["flips"], &kind["queries"], &kind["toward"]], [&json!(3), &json!(1), &json!(0.0)]);
    assert_eq!(report["flipped"], 4.0 / 12.0);
    run("new", ["4123", "1243"]);
    run("old", ["1234", "4321"]);
    // Of the second query's five flips, all raise a cheaper one: the mean of 1 and 0, not 3 of 8.
    assert_eq!(named(&folder.json("compare --baseline old --run new")["signals"], "price")["toward"], 0.5);
}

#[test]
fn a_run_compared_with_itself_has_no_claim_and_no_rate_of_nothing() {
    let report = Folder::demo().json(&format!("compare {BASELINE} --run runs/minilm.trec"));
    assert_eq!((&report["overlap"], items(&report["changed_queries"])), (&1.0.into(), &[][..]));
    assert!(
        items(&report["signals"]).iter().all(|signal| signal["toward"].is_null() && signal["significant"] == false)
    );
}

#[test]
fn every_format_for_people_has_both_lists_with_titles_as_text() {
    let folder = Folder::demo();
    let mut documents = documents(&folder);
    let results = folder.results("runs/minilm.trec");
    let top = documents.iter_mut().find(|document| document["id"] == results[0].1).unwrap();
    top["title"] = format!("Lost {HOSTILE}").into();
    write_lines(&folder, "docs.jsonl", documents);
    folder.write_run("fewer", results[50..].to_vec());
    let text = folder
        .read("topics.tsv")
        .lines()
        .find_map(|line| line.strip_prefix(&format!("{}\t", results[0].0)))
        .unwrap()
        .to_owned();
    for command in ["compare", "check"] {
        let finished = folder.run(&format!(
            "{command} {BASELINE} --run fewer --output a.txt --output a.md --output a.html --output a.json"
        ));
        assert_eq!(finished.code, i32::from(command == "check"));
        for page in ["a.txt", "a.md", "a.html"].map(|name| folder.read(name)) {
            assert!(["Lost =1", "(no results)", "Before", &text].iter().all(|part| page.contains(part)), "{page}");
            assert!(!page.contains("<script>alert") || !page.contains("</html>") && !page.contains("###"));
            assert!(!page.contains('\u{1b}'));
        }
        assert_eq!(items(&folder.read("a.json").parse::<Value>().unwrap()["vanished_queries"][0]["before"]).len(), 10);
    }
}

#[test]
fn several_outputs_are_checked_before_any_is_written() {
    let (folder, command) = (Folder::demo(), format!("check {BASELINE} --run runs/bm25.trec --output a.json"));
    folder.refuses(&format!("{command} --output ./a.json"), &["twice"]);
    folder.refuses(&format!("{command} --output topics.tsv"), &["topics.tsv"]);
    folder.refuses(&format!("{command} --output a.md --format github"), &["no output is left"]);
    assert!(!folder.names().contains(&"a.json".to_owned()));
    assert!(folder.run(&format!("{command} --format github --output -")).out.starts_with("::error"));
    assert!(folder.read("a.json").starts_with('{'));
}

#[test]
fn repeated_results_are_a_finding_but_a_file_that_was_written_twice_is_an_error() {
    let folder = Folder::demo();
    let results = folder.results("runs/minilm.trec");
    folder.write_run("twice", results.iter().flat_map(|result| [result.clone(), result.clone()]));
    let report = folder.json(&format!("check {BASELINE} --run twice --qrels"));
    assert_eq!(
        (&report["passed"], &report["causes"][0]["id"], &report["duplicates"][1]),
        (&false.into(), &"duplicates".into(), &0.5.into())
    );
    assert_eq!(folder.json("check --baseline twice --run twice")["passed"], true);
    folder.refuses("axioms --run twice", &["twice"]);
    folder.write("joined", folder.read("runs/minilm.trec").repeat(2));
    folder.refuses(&format!("check {BASELINE} --run joined"), &["start again"]);
}

/// The demo cut into chunks of so many words, under ids that start with `name`, and BM25's run on them.
fn chunked(folder: &Folder, name: &str, words: usize, copies: usize) {
    let mut chunks = Vec::new();
    for document in documents(folder) {
        for chunk in document["text"]
            .as_str()
            .unwrap()
            .split(' ')
            .collect::<Vec<_>>()
            .chunks(words)
            .flat_map(|chunk| vec![chunk; copies])
        {
            chunks.push(json!({"id": format!("{name}{}", chunks.len()), "source": document["id"], "title": document["title"], "text": chunk.join(" ")}));
        }
    }
    write_lines(folder, &format!("{name}.jsonl"), chunks);
    folder.ok(&format!("search --docs {name}.jsonl --depth 10 --output {name}.trec"));
}

#[test]
fn chunks_are_matched_by_their_text_or_their_parent() {
    let folder = Folder::demo();
    for (name, words, copies) in
        [("old", 30, 1), ("renamed", 30, 1), ("doubled", 30, 2), ("longer", 34, 1), ("tiny", 3, 1)]
    {
        chunked(&folder, name, words, copies);
    }
    let command = |name: &str| {
        format!("check --baseline old.trec --baseline-docs old.jsonl --run {name}.trec --docs {name}.jsonl")
    };
    let verdict = |name: &str, options: &str| {
        let report = folder.json(&format!("{} {options}", command(name)));
        (report["passed"] == true, report["causes"][0]["id"].as_str().unwrap_or_default().to_owned())
    };
    for options in ["", "--parent-field source"] {
        assert_eq!(
            [verdict("renamed", options), verdict("doubled", options)],
            [(true, "".into()), (false, "duplicates".into())]
        );
    }
    assert!(verdict("longer", "--parent-field source").0);
    assert_eq!(verdict("tiny", "--parent-field source"), (false, "chunking".into()));
    folder.refuses(&command("longer"), &["--parent-field"]);
    folder.refuses(&format!("{} --parent-field parent", command("longer")), &["no field `parent`", "`source`"]);
    folder.refuses("check --baseline old.trec --run renamed.trec --docs renamed.jsonl", &["--baseline-docs"]);
}

#[test]
fn a_broken_group_fails_even_where_the_mean_hides_it() {
    let folder = Folder::demo();
    let (topics, results) = (folder.read("topics.tsv"), folder.results("runs/minilm.trec"));
    // Four copies of every query, of which four in all are in the group that breaks.
    let is_shoes = |id: &str| ["1-0", "2-0", "3-0", "4-0"].contains(&id);
    let topics = (0..4).flat_map(|copy| topics.lines().map(move |line| (line.split_once('\t').unwrap(), copy)));
    let topic = |((id, text), copy)| json!({"id": format!("{id}-{copy}"), "text": text, "aisle": if is_shoes(&format!("{id}-{copy}")) { "shoes" } else { "other" }});
    write_lines(&folder, "asked.jsonl", topics.map(topic));
    let copies = || {
        (0..4).flat_map(|copy| {
            results.iter().map(move |(query, doc, score)| (format!("{query}-{copy}"), doc.clone(), *score))
        })
    };
    folder.write_run("old", copies());
    let mut rng = fastrand::Rng::with_seed(0);
    folder.write_run(
        "new",
        copies().map(|(query, doc, score)| (query.clone(), doc, if is_shoes(&query) { rng.f64() } else { score })),
    );
    let check = "check --baseline old --run new --topics asked.jsonl";
    let report = folder.json(&format!("{check} --group-by aisle"));
    let (group, cause) = (&report["groups"][0], &report["causes"][0]);
    assert_eq!(
        [&group["name"], &cause["id"], &cause["class"], &report["passed"]],
        [&json!("shoes"), &json!("query-class"), &json!("shoes"), &json!(false)]
    );
    assert!(number(&report["overlap"]) > 0.95 && number(&group["overlap"]) < 0.5);
    folder.ok(&format!("{check} --warn group"));
    folder.refuses(&format!("{check} --group-by isle"), &["Did you mean `aisle`"]);
}

#[test]
fn thresholds_can_be_set_on_the_line_and_in_the_file() {
    let folder = Folder::demo();
    folder.write_run("swapped", rearranged(&folder.results("runs/minilm.trec"), |_, scores| scores.swap(1, 2)));
    let code = |options: &str| folder.run(&format!("check {BASELINE} --run swapped {options}")).code;
    assert_eq!(
        ["", "--threshold overlap=0.99", "--threshold overlay=0.9", "--threshold overlap=2"].map(code),
        [0, 1, 2, 2]
    );
    folder.write("exir.toml", "[check.threshold]\noverlap = 0.99\n");
    assert_eq!(["", "--threshold many=0.1", "--threshold overlap=0.5"].map(code), [1, 1, 0]);
}

#[test]
fn an_accepted_change_passes_and_another_change_to_that_query_fails_again() {
    let folder = Folder::demo();
    let results = folder.results("runs/minilm.trec");
    folder.write("topics.tsv", folder.read("topics.tsv").replace('\n', &format!(" ##[x] \u{202e}{HOSTILE}\n")));
    folder.write_run("meant", [&results[..2], &results[100..]].concat());
    let printed = folder.run(&format!("check {BASELINE} --run meant")).out;
    let lines: Vec<_> = printed.lines().filter(|line| line.trim_start().starts_with("{\"version\"")).collect();
    assert_eq!(lines.len(), 2, "{printed}");
    folder.write("accepted", format!("# Both were asked for.\r\n\r\n{}", lines.join("\r\n")));
    let check = |run: &str| folder.json(&format!("check {BASELINE} --run {run} --accept accepted"));
    assert_eq!((&check("meant")["passed"], &check("meant")["accepted"]), (&true.into(), &2.into()));

    folder.write_run("other", [&results[1..3], &results[100..]].concat());
    folder.write_run("more", [&results[..2], &results[150..]].concat());
    assert_eq!([&check("other")["passed"], &check("more")["passed"]], [false, false]);
    assert_eq!(items(&check("more")["accept"]).len(), 1);
    let all = folder.json(&format!("check {BASELINE} --run runs/bm25.trec"));
    write_lines(&folder, "accepted", items(&all["accept"]).to_vec());
    assert_eq!((&check("runs/bm25.trec")["passed"], &check("runs/bm25.trec")["accepted"]), (&true.into(), &32.into()));
    folder.write("accepted", lines[0].replace("\"version\":1", "\"version\":2"));
    folder.refuses(&format!("check {BASELINE} --run meant --accept accepted"), &["line 1", "version 2"]);
}
