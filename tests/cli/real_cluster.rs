//! A real OpenSearch server on loopback, named by EXIR_TEST_SERVER.

use serde_json::{Value, json};

use crate::cluster::TEMPLATE;
use crate::harness::{Folder, assert_near, items, named, number};
use crate::mock::{Mock, Request};

struct Real {
    root: String,
    scifact: Folder,
    scratch: Folder,
}

impl Real {
    fn new() -> Self {
        let real = Self {
            root: std::env::var("EXIR_TEST_SERVER").expect("EXIR_TEST_SERVER names a server to write to"),
            scifact: Folder::shared("scifact"),
            scratch: Folder::empty(),
        };
        real.scratch
            .write("topics.tsv", real.scifact.read("topics.tsv").lines().take(100).collect::<Vec<_>>().join("\n"));
        real.scratch.write("query.json", TEMPLATE);
        real
    }

    fn send(&self, method: &str, path: &str, body: &str) -> (u16, Value) {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}/{path}", self.root))
            .header("Content-Type", "application/json");
        let agent: ureq::Agent = ureq::Agent::config_builder().http_status_as_error(false).build().into();
        let answer =
            if body.is_empty() { agent.run(request.body(()).unwrap()) } else { agent.run(request.body(body).unwrap()) }
                .unwrap();
        (answer.status().as_u16(), serde_json::from_reader(answer.into_body().into_reader()).unwrap())
    }

    /// Indexes every `step`th document from `first`, and returns the option that names the index.
    fn index(&self, name: &str, shards: u32, mut field: Value, [first, step]: [usize; 2]) -> String {
        let letters = json!({"type": "pattern", "pattern": "[^\\p{L}\\p{N}]+"});
        let analysers = json!({"plain": {"tokenizer": "letters", "filter": ["lowercase"]}, "unstemmed": {"type": "standard", "stopwords": "_english_"}});
        let settings = json!({"number_of_shards": shards, "number_of_replicas": 0, "analysis": {"tokenizer": {"letters": letters}, "analyzer": analysers}, "similarity": {"flat": {"type": "BM25", "b": 0}}});
        field["type"] = "text".into();
        self.send("DELETE", name, "");
        assert_eq!(
            self.send(
                "PUT",
                name,
                &json!({"settings": settings, "mappings": {"properties": {"text": field}}}).to_string()
            )
            .0,
            200
        );
        let line = |line: &str| {
            line.parse::<Value>()
                .map(|record| {
                    format!("{}\n{}\n", json!({"index": {"_id": record["id"]}}), json!({"text": record["text"]}))
                })
                .unwrap()
        };
        let lines: String = self.scifact.read("docs.jsonl.gz").lines().skip(first).step_by(step).map(line).collect();
        assert_eq!(self.send("POST", &format!("{name}/_bulk?refresh=true"), &lines).1["errors"], false);
        format!("--index {}/{name}", self.root)
    }

    /// Makes an index of these documents, each with its number as its id, and returns the option that names it.
    fn small_index(&self, name: &str, definition: &Value, documents: &[Value]) -> String {
        self.send("DELETE", name, "");
        assert_eq!(self.send("PUT", name, &definition.to_string()).0, 200);
        let lines = documents
            .iter()
            .enumerate()
            .map(|(id, document)| format!("{}\n{document}\n", json!({"index": {"_id": id}})));
        assert_eq!(
            self.send("POST", &format!("{name}/_bulk?refresh=true"), &lines.collect::<String>()).1["errors"],
            false
        );
        format!("--index {}/{name}", self.root)
    }
}

#[test]
#[ignore = "needs ../shared and a server"]
fn verdicts_from_shards_and_aliases_equal_the_local_ones() {
    let real = Real::new();
    let plain = json!({"analyzer": "plain", "fields": {"english": {"type": "text", "analyzer": "english"}}});
    let sharded = real.index("exir-plain", 3, plain.clone(), [0, 1]);
    (0..2).for_each(|half| drop(real.index(&format!("exir-half-{half}"), 2, plain.clone(), [half, 2])));
    real.send("PUT", "exir-half-*/_alias/exir-halves", "");
    let axioms = "term-frequency,length,lower-bound,proximity,AND,M-AND,DIV,EARLY,RAREST,RARE-MATCH,LATE-MATCH";
    let pairs = |source: &str| {
        real.scifact.ok(&format!("pairs --run runs/bm25-1000.trec.gz --depth 20 --axioms {axioms} {source}"))
    };
    let local = pairs("--no-stem --stopwords none");
    for index in [&sharded, &format!("--index {}/exir-halves", real.root)] {
        let remote = pairs(&format!("{index} --field text"));
        assert_eq!(remote.lines().zip(local.lines()).filter(|(remote, local)| remote != local).collect::<Vec<_>>(), []);
        assert_eq!(remote.len(), local.len());
    }
    // A BM25 score depends on every document frequency, the number of documents and the mean length.
    let scores = |source: &str| real.scifact.ok(&format!("search --run runs/bm25-1000.trec.gz --depth 3 {source}"));
    let (remote, local) = (scores(&format!("{sharded} --field text")), scores("--no-stem --stopwords none"));
    // Query 478 has "Ca2", and only exir's analyser reads "Ca²" as that.
    let differing =
        remote.lines().zip(local.lines()).filter(|(remote, local)| remote != local && !local.starts_with("478 "));
    assert_eq!((differing.collect::<Vec<_>>(), remote.lines().count()), (vec![], 300));

    let subject = format!("--run runs/bm25-1000.trec.gz --depth 5 {sharded} --field text.english");
    assert!(named(&real.scifact.json(&format!("axioms {subject}"))["unavailable"], "STMC1")["reason"].is_string());
    assert!(real.scifact.ok(&format!("explain --query 3 {subject}")).contains("[genom"));
    assert!(real.scifact.ok(&format!("dataset perturb {subject}")).contains("\"axiom\":\"LNC1\""));
    real.scifact.refuses(&format!("axioms --run runs {sharded} --field txet"), &["Did you mean `text`?"]);
    real.scifact
        .refuses(&format!("axioms --run runs --index {}/exir-nothing --field text", real.root), &["no such index"]);
    real.scifact.refuses(
        &format!("axioms --run runs --index {}/exir-plain,exir-half-0 --field text", real.root),
        &["two documents have the id"],
    );
}

#[test]
#[ignore = "needs ../shared and a server"]
fn real_misconfigurations_fail_with_their_cause_and_resharding_passes() {
    let real = Real::new();
    let baseline = real.index("exir-baseline", 3, json!({"analyzer": "english"}), [0, 1]);
    real.scratch.ok(&format!("search {baseline} --template query.json --output baseline"));
    for (shards, field, cause) in [
        (3, json!({"analyzer": "english", "similarity": "flat"}), json!("length")),
        (3, json!({"analyzer": "english", "similarity": "boolean"}), json!("term-frequency")),
        (3, json!({"analyzer": "unstemmed"}), json!("analysis")),
        (5, json!({"analyzer": "english"}), Value::Null),
    ] {
        real.scratch.ok(&format!(
            "search {} --template query.json --output candidate",
            real.index("exir-candidate", shards, field.clone(), [0, 1])
        ));
        let started = std::time::Instant::now();
        let report = real.scratch.json(&format!("check --baseline baseline --run candidate {baseline} --field text"));
        println!("{field}: checked in {:.1?}", started.elapsed());
        assert_eq!((&report["passed"], &report["causes"][0]["id"]), (&cause.is_null().into(), &cause), "{field}");
    }

    // Through a relay that counts requests, and that only ever sees reads.
    let relayed = Real::new();
    let relay = Mock::start(move |Request { head, body }, _| {
        let line: Vec<_> = head.split(' ').collect();
        relayed.send(line[0], &line[1][1..], body)
    });
    real.scratch.ok(&format!("axioms --run baseline --index {}/exir-baseline --field text", relay.address));
    let requests = relay.requests();
    println!("{} requests", requests.len());
    assert!(requests.len() <= 20 + 4 * 100);
    assert!(requests.iter().all(|request| {
        ["/_search", "/_mapping/", "termvectors"]
            .iter()
            .any(|endpoint| request.head.lines().next().unwrap().contains(endpoint))
    }));
}

/// The demo's documents, each as `change` leaves it.
fn demo_documents(mut change: impl FnMut(usize, &mut Value)) -> Vec<Value> {
    let mut documents: Vec<Value> =
        Folder::demo().read("docs.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    documents.iter_mut().enumerate().for_each(|(number, document)| change(number, document));
    documents
}

fn with_demo_topics() -> Real {
    let real = Real::new();
    real.scratch.write("topics.tsv", Folder::demo().read("topics.tsv"));
    real
}

/// The value of the first part of an explanation whose description starts so.
fn explained(explanation: &Value, start: &str) -> Option<f64> {
    let own = explanation["description"].as_str()?.starts_with(start).then(|| number(&explanation["value"]));
    own.or_else(|| items(&explanation["details"]).iter().find_map(|part| explained(part, start)))
}

#[test]
#[ignore = "needs ../shared and a server"]
fn a_single_word_topic_is_scored_with_the_statistics_of_explain() {
    let real = Real::new();
    let mut documents = demo_documents(|_, document| document["text"] = document["title"].take());
    documents.extend(vec![json!({"year": 2024}); 1000]);
    documents.push(json!({"text": "", "year": 2024}));
    real.scratch.write("topics.tsv", "1\ttomato\n");
    let pipeline = json!({"request_processors": [{"filter_query": {"query": {"range": {"year": {"gte": 2015}}}}}]});
    real.send("PUT", "_search/pipeline/exir-recent", &pipeline.to_string());
    for shards in [1, 12] {
        let definition = json!({"settings": {"number_of_shards": shards, "search.default_pipeline": "exir-recent"}});
        real.small_index("exir-sparse", &definition, &documents);
        real.send(
            "PUT",
            "exir-sparse/_alias/exir-new",
            &json!({"filter": {"range": {"year": {"gte": 2018}}}}).to_string(),
        );
        // The old copy stays in its segment, and in the ranker's statistics.
        real.send("PUT", "exir-sparse/_doc/0?refresh=true", &json!({"text": "tomato soup", "year": 2024}).to_string());
        let index = format!("--index {}/exir-new", real.root);
        real.scratch.ok(&format!("search {index} --template query.json --output run"));
        let asked = json!({"query": {"match": {"text": "tomato"}}, "explain": true, "size": 100}).to_string();
        let theirs = real.send("POST", "exir-new/_search?search_type=dfs_query_then_fetch", &asked).1;
        real.scratch.ok(&format!("search {index} --field text --run run --output ours"));
        let ours = real.scratch.results("ours");
        assert!(ours.len() > 1 && ours.len() == items(&theirs["hits"]["hits"]).len());
        for hit in items(&theirs["hits"]["hits"]) {
            let [all, holding, length, mean] =
                ["N,", "n,", "dl,", "avgdl,"].map(|name| explained(&hit["_explanation"], name).unwrap());
            let expected =
                ((all - holding + 0.5) / (holding + 0.5)).ln_1p() * 2.2 / (1.0 + 1.2 * (0.25 + 0.75 * length / mean));
            assert!(all < 500.0);
            assert_near(&ours.iter().find(|result| hit["_id"] == result.1).unwrap().2.into(), expected, 1e-5);
        }
        for command in ["axioms", "pairs", "explain --query 1", "dataset perturb"] {
            real.scratch.ok(&format!("{command} --run run {index} --field text"));
        }
    }
}

#[test]
#[ignore = "needs ../shared and a server"]
fn queries_take_the_search_analyser_and_stacked_terms_are_one_word() {
    let (real, documents) = (with_demo_topics(), demo_documents(|_, _| {}));
    let index = |name: &str, field: Value| {
        let filters = json!({"grams": {"type": "edge_ngram", "min_gram": 1, "max_gram": 20}, "same": {"type": "synonym", "synonyms": ["tomato, pomodoro"]}});
        let with = |filter: &str| json!({"tokenizer": "standard", "filter": ["lowercase", filter]});
        let analysis = json!({"filter": filters, "analyzer": {"grams": with("grams"), "same": with("same")}});
        let settings = json!({"analysis": analysis, "similarity": {"flat": {"type": "BM25", "b": 0}}});
        real.small_index(name, &json!({"settings": settings, "mappings": {"properties": {"text": field}}}), &documents)
    };
    let grams = json!({"type": "text", "analyzer": "grams", "search_analyzer": "standard"});
    let mut flat = grams.clone();
    flat["similarity"] = "flat".into();
    let (baseline, candidate) = (index("exir-grams", grams), index("exir-flat-grams", flat));
    real.scratch.ok(&format!("search {baseline} --template query.json --output baseline"));
    real.scratch.ok(&format!("search {candidate} --template query.json --output candidate"));
    let report = real.scratch.json(&format!("check --baseline baseline --run candidate {baseline} --field text"));
    assert_eq!((&report["passed"], &report["causes"][0]["id"]), (&false.into(), &"length".into()));

    // For a word that starts no other, each of these fields sees what a plain one does.
    real.scratch.write("topics.tsv", "1\tyellowing pomodoro\n");
    let synonyms = index("exir-same", json!({"type": "text", "analyzer": "standard", "search_analyzer": "same"}));
    let pairs = |index: &str| {
        real.scratch.ok(&format!("pairs --run one --axioms TFC1,LNC1,AND,PROX1,PROX2 {index} --field text"))
    };
    real.scratch.ok(&format!("search {synonyms} --template query.json --output one"));
    let with_synonym = pairs(&synonyms);
    real.scratch.write("topics.tsv", "1\tyellowing tomato\n");
    let plain = index("exir-words", json!({"type": "text"}));
    assert!(with_synonym.contains(",1") && with_synonym == pairs(&plain));
    real.scratch.write("topics.tsv", "1\tyellowing tomatoes\n");
    assert!(pairs(&baseline) == pairs(&plain));
}

#[test]
#[ignore = "needs ../shared and a server"]
fn a_run_has_the_servers_order_from_its_first_result() {
    let real = Real::new();
    real.scratch.write("topics.tsv", "1\twater soil\n");
    let definition = json!({"mappings": {"properties": {"text": {"type": "text", "similarity": "boolean"}}}});
    let index = real.small_index(
        "exir-sorted",
        &definition,
        &demo_documents(|number, document| document["year"] = (number * 37 % 487).into()),
    );
    for (sort, notice) in [(json!(["_score", "year"]), false), (json!([{"year": "desc"}, "_score"]), true)] {
        let mut template = json!({"query": {"match": {"text": "{{query}}"}}, "sort": sort, "size": 30});
        let theirs =
            real.send("POST", "exir-sorted/_search", &template.to_string().replace("{{query}}", "water soil")).1;
        template["from"] = 10.into();
        real.scratch.write("query.json", template.to_string());
        let finished = real.scratch.run(&format!("search {index} --template query.json --depth 30 --output run"));
        assert_eq!(finished.err.contains("only count down its ranks"), notice);
        let ours = real.scratch.results("run");
        assert!(
            ours.iter()
                .map(|result| &result.1)
                .eq(items(&theirs["hits"]["hits"]).iter().map(|hit| hit["_id"].as_str().unwrap()))
        );
        assert!(ours.is_sorted_by(|a, b| a.2 as f32 > b.2 as f32));
        let report = real.scratch.json(&format!("axioms --run run {index} --field text"));
        assert!(!notice || report["runs"][0]["scored"] == false);
    }
}

#[test]
#[ignore = "needs ../shared and a server"]
fn no_ranked_document_is_lost_to_copy_to_an_analysed_id_or_a_pipeline() {
    let real = with_demo_topics();
    let documents = demo_documents(|number, document| {
        document["id"] = format!("SKU-{}-{}", number / 20, number % 20).into();
        if number % 3 == 0 {
            document["title"] = Value::Null;
        }
    });
    let copied = json!({"type": "text", "copy_to": "all"});
    let fields = json!({"title": copied, "text": copied, "all": {"type": "text"}, "id": {"type": "text"}});
    let index = real.small_index("exir-copied", &json!({"mappings": {"properties": fields}}), &documents);
    real.scratch.write("query.json", TEMPLATE.replace("\"text\"", "\"all\""));
    real.scratch.ok(&format!("search {index} --template query.json --id-field id --depth 20 --output run"));
    let pipeline = json!({"request_processors": [{"filter_query": {"query": {"range": {"year": {"gte": 2020}}}}}]});
    real.send("PUT", "_search/pipeline/exir-newest", &pipeline.to_string());
    real.send("PUT", "exir-copied/_settings", r#"{"index.search.default_pipeline": "exir-newest"}"#);
    let run = &real.scratch.json(&format!("axioms --run run {index} --field all --id-field id"))["runs"][0];
    assert_eq!(run["skipped"]["documents_without_text"], 0);
    // Our BM25 on the texts that we fetched orders them as the server's did.
    assert!(number(&run["fidelity"]["bm25"]) > 0.97, "{}", run["fidelity"]["bm25"]);
}

#[test]
#[ignore = "needs ../shared and a server"]
fn each_layout_gives_the_plain_ones_scores_or_its_true_cause() {
    let (real, folder) = (Real::new(), Folder::empty());
    let texts: Vec<_> =
        (1..=12).map(|at| format!("{}kettle{}", "cedar ".repeat(at % 4), " canoe".repeat(at / 3))).collect();
    folder.write("topics.tsv", "1\tcedar canoe\n");
    folder.write_run("run", (0..12).map(|at| ("1".to_owned(), at.to_string(), f64::from(at))));
    folder.write("query.json", TEMPLATE);
    let make = |name: &str, definition: Value, document: fn(&str) -> Value| {
        let (is_stream, is_routed) = (name == "exir-stream", !definition["mappings"]["_routing"].is_null());
        let made = if is_stream {
            real.send("DELETE", "_data_stream/exir-stream", "");
            real.send(
                "PUT",
                "_index_template/exir-stream",
                &json!({"index_patterns": [name], "data_stream": {}, "template": definition}).to_string(),
            )
        } else {
            real.send("DELETE", name, "");
            real.send("PUT", name, &definition.to_string())
        };
        assert_eq!(made.0, 200, "{made:?}");
        for (id, text) in texts.iter().enumerate() {
            let routing = if is_routed { format!("&routing=shop{id}") } else { String::new() };
            assert_eq!(
                real.send("PUT", &format!("{name}/_create/{id}?refresh=true{routing}"), &document(text).to_string()).0,
                201
            );
        }
        format!("search --run run --index {}/{name}", real.root)
    };
    let (text, flat): (_, fn(&str) -> Value) =
        (json!({"text": {"type": "text"}}), |text| json!({"text": text, "@timestamp": 5}));
    let of = |properties: &Value| json!({"mappings": {"properties": properties}});
    let routed = |settings: Value| json!({"settings": settings, "mappings": {"_routing": {"required": true}, "properties": text}});
    let nested = json!({"parts": {"type": "nested", "properties": {"text": {"type": "text", "copy_to": "all"}}}, "all": {"type": "text"}});
    let in_parts = |text: &str| json!({"parts": Vec::from_iter(text.split(' ').map(|word| json!({"text": word})))});
    let to_all =
        json!([{"strings": {"match_mapping_type": "string", "mapping": {"type": "keyword", "copy_to": "all"}}}]);

    let plain = make("exir-layout", of(&text), flat);
    let expected = folder.ok(&format!("{plain} --field text"));
    assert_eq!(expected.lines().count(), 12);
    let nested = make("exir-nested", of(&nested), in_parts);
    let typed = make(
        "exir-typed",
        of(&json!({"text": {"type": "search_as_you_type"}, "name": {"type": "alias", "path": "text"}})),
        flat,
    );
    let narrow =
        make("exir-window", json!({"settings": {"max_result_window": 4}, "mappings": {"properties": text}}), flat);
    for (command, field) in [
        (&make("exir-routed", routed(json!({"number_of_shards": 5})), flat), "text"),
        (&make("exir-stream", of(&text), flat), "text"),
        (
            &make(
                "exir-all",
                json!({"mappings": {"dynamic_templates": to_all, "properties": {"all": {"type": "text"}}}}),
                flat,
            ),
            "all",
        ),
        (&nested, "all"),
        (&typed, "text"),
        (&typed, "name"),
        (&narrow, "text"),
    ] {
        assert_eq!(folder.ok(&format!("{command} --field {field}")), expected, "{command}");
    }
    folder.refuses(&format!("{nested} --field parts.text"), &["nested field `parts`", "copy_to"]);
    folder.refuses(&format!("{typed} --field text._2gram"), &["type `shingle`"]);
    let parted = make(
        "exir-parted",
        routed(json!({"number_of_shards": 3, "number_of_routing_shards": 3, "routing_partition_size": 2})),
        flat,
    );
    folder.refuses(&format!("{parted} --field text"), &["routing_partition_size"]);

    let search =
        |index: &str, depth: u8| format!("search --template query.json --depth {depth} --index {}/{index}", real.root);
    assert_eq!(folder.ok(&search("exir-window", 4)).lines().count(), 4);
    folder.refuses(&search("exir-window", 5), &["max_result_window"]);
    real.send(
        "PUT",
        "_search/pipeline/exir-three",
        &json!({"response_processors": [{"truncate_hits": {"target_size": 3}}]}).to_string(),
    );
    assert_eq!(folder.ok(&search("exir-layout?search_pipeline=exir-three", 10)).lines().count(), 3);
    assert_eq!(folder.ok(&format!("{plain}?search_pipeline=exir-three --field text")), expected);
    folder.refuses(&search("exir-layout?search_pipeline=exir-none", 10), &["exir-none is not defined"]);
}
