//! Runs exir in a folder and reads what it printed.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

/// A text that is markup, a formula and a terminal command all at once.
pub const HOSTILE: &str = "=1|</script><script>alert(\"x\")</script>*'\u{1b}[31m";

pub struct Folder {
    pub path: PathBuf,
    _temporary: Option<TempDir>,
}

pub struct Finished {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Folder {
    pub fn empty() -> Self {
        let temporary = TempDir::new().unwrap();
        Self { path: temporary.path().to_owned(), _temporary: Some(temporary) }
    }

    /// A copy of a folder of the project.
    pub fn copy(from: &str) -> Self {
        let (folder, from) = (Self::empty(), project(from));
        for file in walkdir::WalkDir::new(&from).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            folder.write(file.path().strip_prefix(&from).unwrap(), fs::read(file.path()).unwrap());
        }
        folder
    }

    pub fn demo() -> Self {
        Self::copy("data/demo")
    }

    /// A folder of the shared data, which is not written to.
    pub fn shared(name: &str) -> Self {
        Self { path: project("../shared/data").join(name), _temporary: None }
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> String {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path.display().to_string()
    }

    pub fn read(&self, name: &str) -> String {
        let bytes = fs::read(self.path.join(name)).unwrap();
        if name.ends_with(".gz") {
            std::io::read_to_string(flate2::read::GzDecoder::new(&bytes[..])).unwrap()
        } else {
            String::from_utf8(bytes).unwrap()
        }
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            fs::read_dir(&self.path).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command, with arguments split as a shell would.
    pub fn command(&self, arguments: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_exir"));
        command.current_dir(&self.path).args(shlex::split(arguments).unwrap()).env_remove("CLICOLOR_FORCE");
        // Kept scores and downloaded models stay out of the user's own cache.
        command.env("EXIR_CACHE", env!("CARGO_TARGET_TMPDIR"));
        command.env("HF_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/huggingface"));
        command
    }

    pub fn run(&self, arguments: &str) -> Finished {
        self.command(arguments).output().unwrap().into()
    }

    pub fn ok(&self, arguments: &str) -> String {
        let finished = self.run(arguments);
        assert_eq!(finished.code, 0, "{arguments}\n{}{}", finished.out, finished.err);
        finished.out
    }

    pub fn json(&self, arguments: &str) -> Value {
        let finished = self.run(&format!("{arguments} --format json"));
        serde_json::from_str(&finished.out).unwrap_or_else(|_| panic!("{arguments}\n{}", finished.err))
    }

    /// Asserts exit status 2, no result, and a message that holds each of these parts.
    pub fn refuses(&self, arguments: &str, parts: &[&str]) {
        let finished = self.run(arguments);
        assert_eq!((finished.code, &finished.out[..]), (2, ""), "{arguments}\n{}", finished.err);
        parts.iter().for_each(|part| assert!(finished.err.contains(part), "{arguments}\n{}", finished.err));
    }

    /// Writes a ranker that answers with this Python expression of `query` and `texts`, and returns its
    /// option. `noise(text)` is a number from 0 to 1 that follows from the text alone.
    pub fn ranker(&self, name: &str, scores: &str) -> String {
        let lines = [
            "import hashlib, json, os, random, sys, time",
            "noise = lambda text: int(hashlib.md5(text.encode()).hexdigest()[:8], 16) / 2**32",
            "for number, line in enumerate(sys.stdin):",
            "    query, texts = json.loads(line)['query'], json.loads(line)['documents']",
            &format!("    print(json.dumps({{'scores': {scores}}}), flush=True)"),
        ];
        self.write(format!("{name}.py"), lines.join("\n"));
        format!("--ranker '{name}=cmd:python3 {name}.py'")
    }

    /// A TREC run's lines as query, document and score.
    pub fn results(&self, name: &str) -> Vec<(String, String, f64)> {
        let result = |line: &str| {
            let cells: Vec<_> = line.split_whitespace().collect();
            (cells[0].to_owned(), cells[2].to_owned(), cells[4].parse().unwrap())
        };
        self.read(name).lines().map(result).collect()
    }

    /// Writes results as a run. Every rank is 0, so the scores alone order it.
    pub fn write_run(&self, name: &str, results: impl IntoIterator<Item = (String, String, f64)>) -> String {
        self.write(
            name,
            results
                .into_iter()
                .map(|(query, doc, score)| format!("{query} Q0 {doc} 0 {score} run\n"))
                .collect::<String>(),
        )
    }
}

impl From<std::process::Output> for Finished {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// The item of a list that has this name.
pub fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    items(list).iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("{name} is not in {list}"))
}

#[track_caller]
pub fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!((number(value) - expected).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}
