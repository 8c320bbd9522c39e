//! Nothing is started, sent, shown or lost that the user did not ask for.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::{Finished, Folder, items};
use crate::mock::Mock;

#[test]
fn a_settings_file_that_was_found_starts_contacts_and_writes_nothing() {
    let (outer, mock) = (Folder::empty(), Mock::start(|_, _| (500, json!({}))));
    let (collection, address) = (Folder::demo(), &mock.address);
    let notes = outer.write("notes.txt", "mine");
    let started = outer.path.join("started").display().to_string();
    for (setting, command) in [
        (format!("ranker = 'cmd:touch {started}'"), "search"),
        (format!("[search]\nranker = ['named=cmd:touch {started}']"), "search"),
        (format!("ranker = '{address}/rerank'"), "search"),
        (format!("index = '{}/index'\nfield = 'text'", address.to_uppercase()), "search"),
        (format!("output = '{notes}'"), "search"),
        (format!("[dataset]\noutput = '{notes}'"), "dataset mine"),
        (format!("index = '{started}'"), "index"),
        ("ca_cert = 'topics.tsv'".to_owned(), "search"),
        ("vectors = 'hf:some/model'".to_owned(), "dataset mine"),
    ] {
        let file = collection.write("exir.toml", &setting);
        let parts = ["exir.toml, line", "merely found", "--config"];
        collection.refuses(command, &parts);
        outer.refuses(&format!("{command} --collection {}", file.trim_end_matches("exir.toml")), &parts);
    }
    assert!(mock.requests().is_empty() && outer.names() == ["notes.txt"] && outer.read("notes.txt") == "mine");

    let ranker = collection.ranker("own", "[len(text) for text in texts]");
    collection
        .write("exir.toml", format!("depth = 2\noutput = 'made'\nranker = {}", ranker.trim_start_matches("--ranker ")));
    collection.ok("search --config exir.toml");
    assert!(collection.read("made").ends_with(" own\n"));
    // What the command line overrules does no harm.
    collection.ok("search --ranker bm25 --output -");
}

#[test]
fn no_secret_in_a_spec_or_an_address_is_shown_or_kept() {
    let (folder, cache) = (Folder::demo(), Folder::empty());
    folder.ok("dataset perturb --depth 1 --axioms LNC1 --output edits");
    folder.ranker("fine", "[noise(text) for text in texts]");
    folder.ranker("dying", "[noise(text) if number < 12 else sys.exit() for text in texts]");
    let service = Mock::start(|request, _| {
        let body: Value = request.body.parse().unwrap();
        (200, (0..items(&body["texts"]).len()).map(|index| json!({"index": index, "score": 1})).collect())
    });
    let echo = Mock::start(|request, _| (500, request.head.clone().into()));
    let mut specs = vec![
        "cmd:env KEY=s3cret python3 fine.py".to_owned(),
        "cmd:python3 dying.py --key s3cret".to_owned(),
        "cmd:echo s3cret".to_owned(),
        "cmd:KEY=s3cret python3 fine.py".to_owned(),
        "python3 fine.py --key s3cret".to_owned(),
    ];
    let mut addresses = Vec::new();
    for host in [&service, &echo].map(|mock| mock.address.trim_start_matches("http://")) {
        addresses.extend(
            ["http://me:s3cret@", "htp://me:s3cret@", "me:s3cret@", "http://me:s3cret#x@"]
                .map(|start| format!("{start}{host}/index")),
        );
        addresses.extend(["/rerank?key=s3cret", "/s3cret/rerank"].map(|end| format!("http://{host}{end}")));
    }
    specs.extend(addresses.clone());
    let explain = "explain --run runs/bm25.trec --query 1 --doc d013 --method occlusion --format json";
    let with_rankers = ["search --depth 2", "probe edits --format json", "probe edits --format html", explain];
    let commands =
        with_rankers.iter().flat_map(|command| specs.iter().map(move |spec| format!("{command} --ranker '{spec}'")));
    let with_addresses =
        ["search --field text --index", "search --docs", "search", "probe edits --ranker bm25 --format json --index"];
    let others = with_addresses
        .iter()
        .flat_map(|command| addresses[6..].iter().map(move |address| format!("{command} '{address}'")));
    let mut done = 0;
    for command in commands.chain(others).chain(["search --ranker cmd:env KEY=s3cret python3".to_owned()]) {
        let finished: Finished = folder.command(&command).env("EXIR_CACHE", &cache.path).output().unwrap().into();
        assert!(!finished.out.contains("s3cret") && !finished.err.contains("s3cret"), "{command}\n{}", finished.err);
        done += usize::from(finished.code == 0);
    }
    assert!(done >= 12 && service.requests().iter().any(|request| request.head.contains("key=s3cret")));
    for file in walkdir::WalkDir::new(&cache.path).into_iter().flatten() {
        let held = format!(
            "{} {}",
            file.path().display(),
            String::from_utf8_lossy(&fs::read(file.path()).unwrap_or_default())
        );
        assert!(!held.contains("s3cret"));
    }
    let names =
        folder.json("probe edits --ranker 'cmd:python3 fine.py' --ranker 'cmd:python3 fine.py x' --ranker mine=bm25");
    assert_eq!(names["rankers"], json!(["cmd:python3 (1)", "cmd:python3 (2)", "mine"]));
}

#[test]
#[cfg(unix)]
fn output_to_a_stream_that_the_shell_opened_is_appended() {
    let folder = Folder::demo();
    for redirection in ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log"] {
        folder.write("log", "before\n");
        let script =
            format!("'{}' search --depth 1 --output {redirection}; echo after >> log", env!("CARGO_BIN_EXE_exir"));
        std::process::Command::new("sh").args(["-c", &script]).current_dir(&folder.path).status().unwrap();
        assert_eq!(folder.read("log"), format!("before\n{}after\n", folder.ok("search --depth 1")), "{redirection}");
    }
}

#[test]
fn no_output_replaces_a_file_of_the_collection_even_if_it_is_not_read() {
    let (folder, elsewhere) = (Folder::demo(), Folder::empty());
    let far = elsewhere.write("products", folder.read("docs.jsonl"));
    folder.write("grades", "1 0 d013 1\n");
    folder.write("exir.toml", "[check]\nqrels = 'grades'");
    folder.ok(&format!("index --docs {far} --index ix"));
    for output in ["docs.jsonl", "qrels.txt", "grades", &far] {
        folder
            .refuses(&format!("pairs --run runs/bm25.trec --index ix --output {output}"), &["would change the input"]);
    }
    let collection = folder.path.display();
    elsewhere.refuses(
        &format!("search --collection {collection} --output {collection}/qrels.txt"),
        &["would change the input"],
    );
}

#[test]
fn a_flipped_bit_in_an_index_is_refused_or_changes_nothing() {
    let mut rng = fastrand::Rng::with_seed(0);
    for format in [1, 2] {
        let folder = Folder::copy(&format!("tests/fixtures/stored/{format}"));
        let (sound, mut refused) = (folder.ok("search --index index"), 0);
        let mut files: Vec<_> =
            fs::read_dir(folder.path.join("index")).unwrap().map(|file| file.unwrap().path()).collect();
        // Nothing vouches for the stop words that format 1 lists.
        files
            .retain(|file| fs::metadata(file).unwrap().len() > 0 && (format > 1 || !file.ends_with("exir-index.json")));
        files.sort();
        for file in files.iter().cycle().take(120) {
            let (whole, mut flipped) = (fs::read(file).unwrap(), fs::read(file).unwrap());
            flipped[rng.usize(..whole.len())] ^= 1 << rng.u8(..8);
            fs::write(file, flipped).unwrap();
            let Finished { code, out, err } = folder.run("search --index index");
            assert!(
                code == 0 && out == sound || code == 2 && !err.contains("fault of its own"),
                "{}: {err}",
                file.display()
            );
            refused += usize::from(code == 2);
            fs::write(file, whole).unwrap();
        }
        assert!(refused > 60, "{refused}");
    }
}

#[test]
fn a_dataset_cut_at_a_line_end_is_refused_and_a_choice_of_its_lines_is_not() {
    let folder = Folder::demo();
    let whole = folder.ok("dataset perturb --depth 2 --axioms LNC1,TFC1");
    let cut: String = whole.split_inclusive('\n').take(60).collect();
    for text in [cut.clone(), format!("{whole}{cut}"), format!("{cut}{whole}")] {
        folder.write("edits", text);
        folder.refuses("probe edits --ranker bm25 --floor LNC1=0.9", &["cut short", "instance 60"]);
    }
    let chosen = whole.split_inclusive('\n').filter(|line| line.contains(r#""axiom":"LNC1""#)).collect();
    for (text, instances) in [(whole.repeat(2), 256), (chosen, 64)] {
        folder.write("edits", text);
        assert_eq!(folder.json("probe edits --ranker bm25")["instances"], instances);
    }
}

#[test]
fn every_input_that_can_change_a_result_has_a_fingerprint() {
    let folder = Folder::demo();
    folder.write("vectors", "tomato 1 0\nplant 1 1\n");
    folder.write("stop", "tomato\n");
    folder.write("mine.toml", "meaning = \"Newer.\"\nprefer = \"more meta.year\"\n");
    let command = "axioms --run runs/bm25.trec --depth 3 --vectors vectors --stopwords stop --axioms STMC1,mine.toml";
    let inputs = || folder.json(command)["provenance"]["inputs"].clone();
    for (file, from, to, role) in [
        ("docs.jsonl", "\"year\": 20", "\"year\": 19", "documents"),
        ("vectors", "1 1", "1 2", "vectors"),
        ("stop", "tomato", "potato", "stop words"),
        ("mine.toml", "more", "less", "axiom mine"),
    ] {
        let before = inputs();
        folder.write(file, folder.read(file).replacen(from, to, 1));
        let after = inputs();
        let changed: Vec<_> =
            items(&after).iter().filter(|input| !items(&before).contains(input)).map(|input| &input["role"]).collect();
        assert_eq!(changed, [role]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_hung_ranker_and_its_children_end_with_exir() {
    let folder = Folder::demo();
    folder.write("hang.sh", "sleep 600 &\necho $$ $! > partial\nmv partial pids\nwait\n");
    let within_seconds = |done: &dyn Fn() -> bool| {
        let deadline = Instant::now() + Duration::from_secs(20);
        while !done() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
        done()
    };
    for timeout in [1, 600] {
        let mut command = folder.command(&format!("search --ranker 'cmd:sh hang.sh' --timeout {timeout}"));
        let mut exir = command.stderr(Stdio::null()).spawn().unwrap();
        assert!(within_seconds(&|| folder.path.join("pids").exists()));
        if timeout > 1 {
            std::process::Command::new("sh").args(["-c", &format!("kill {}", exir.id())]).status().unwrap();
        }
        exir.wait().unwrap();
        let has_ended =
            |pid: &str| fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z"));
        assert!(within_seconds(&|| folder.read("pids").split_whitespace().all(has_ended)), "{timeout}");
        fs::remove_file(folder.path.join("pids")).unwrap();
    }
}

#[test]
fn a_users_text_is_never_a_command_for_a_ci_runner() {
    let folder = Folder::demo();
    let commands = " ::error::x ##[error]y".repeat(12);
    folder.write("topics.tsv", folder.read("topics.tsv").replace('\n', &format!("{commands}\n")));
    folder.write("::error::run", folder.read("runs/bm25-no-stemmer.trec"));
    for command in ["check --baseline runs/bm25.trec", "axioms --depth 5"] {
        for format in ["text", "markdown", "csv"] {
            let out = folder.run(&format!("{command} --run ::error::run --format {format}")).out;
            assert!(out.contains(":error::") && !out.contains("##["), "{out}");
            assert!(out.lines().all(|line| !line.trim_start().starts_with("::")), "{out}");
        }
    }
}
