//! A ranker that is a program: a line of JSON in, a line of JSON out.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_128;

use super::{Candidate, Ranker, Reuse};
use crate::error::{Error, Result, quote};
use crate::io::address::struck_out;

const ANSWER_LIMIT: u64 = 4 << 20;
/// A larger file is known by its size and time alone.
const HASHED_LIMIT: u64 = 64 << 20;
const PROTOCOL: &str = "It must answer each line with one line like {\"scores\": [1.5, 0.2]}, flush it, and print anything else to standard error.";

/// The process ids of the programs that are running.
static LIVE: Mutex<Vec<u32>> = Mutex::new(Vec::new());

fn live() -> MutexGuard<'static, Vec<u32>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Kills every program and all that it started, then calls `exit` before another can start.
pub fn stop_all(exit: impl FnOnce()) {
    let live = live();
    live.iter().copied().for_each(kill_group);
    exit();
}

/// Each program leads a process group, so that its children end with it.
fn kill_group(leader: u32) {
    #[cfg(unix)]
    if let Some(group) = rustix::process::Pid::from_raw(leader.cast_signed()) {
        // It fails if they have all ended.
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    }
}

pub struct Program {
    /// Struck out of whatever the program says.
    arguments: Vec<String>,
    running: Mutex<Running>,
    identity: String,
    timeout: Duration,
}

/// Threads do the writing and the reading, so that a program that hangs cannot hang exir.
struct Running {
    child: Child,
    requests: Option<Sender<String>>,
    answers: Receiver<String>,
}

/// The program's own file and every argument that is a path.
pub fn files(words: &[String]) -> Vec<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let program = std::env::split_paths(&folders).map(|folder| folder.join(&words[0])).find(|path| path.is_file());
    let arguments = words.iter().map(|word| PathBuf::from(word.rsplit('=').next().unwrap_or(word)));
    program.into_iter().chain(arguments.filter(|path| path.is_file())).collect()
}

fn describe(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    if metadata.len() <= HASHED_LIMIT {
        Some(xxh3_128(&std::fs::read(path).ok()?).to_string())
    } else {
        Some(format!("{} {:?}", metadata.len(), metadata.modified().ok()?))
    }
}

impl Program {
    pub fn start(words: &[String], timeout: Duration) -> Result<Self> {
        let identity = format!(
            "{words:?} {:?} {:?}",
            std::env::current_dir().ok(),
            files(words).iter().map(|path| describe(path)).collect::<Vec<_>>()
        );
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut live = live();
        let mut child = command.spawn().map_err(|error| {
            Error::ranker(format!("cannot start {}: {error}", quote(&words[0])))
                .caused_by(error)
                .advise("There is no shell: name a program and its arguments, as in 'cmd:python ranker.py'.")
        })?;
        live.push(child.id());
        let ((requests, to_write), (read, answers)) = (mpsc::channel::<String>(), mpsc::sync_channel(1));
        if let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) {
            std::thread::spawn(move || to_write.iter().try_for_each(|line| input.write_all(line.as_bytes())));
            std::thread::spawn(move || {
                let (mut output, mut line) = (BufReader::new(output), Vec::new());
                while (&mut output).take(ANSWER_LIMIT).read_until(b'\n', &mut line).is_ok_and(|length| length > 0)
                    && read.send(String::from_utf8_lossy(&line).into_owned()).is_ok()
                {
                    line.clear();
                }
            });
        }
        let running = Mutex::new(Running { child, requests: Some(requests), answers });
        Ok(Self { arguments: words[1..].to_vec(), running, identity, timeout })
    }

    /// A line of the program's, as a message may show it.
    fn said(&self, line: &str) -> String {
        quote(&struck_out(line.trim(), self.arguments.iter().flat_map(|argument| argument.split_whitespace())))
    }
}

impl Running {
    /// Closes the program's input and gives it a moment to end before it is killed.
    fn stop(&mut self) -> String {
        self.requests = None;
        let deadline = Instant::now() + Duration::from_secs(2);
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        let mut live = live();
        if let Some(at) = live.iter().position(|&id| id == self.child.id()) {
            kill_group(live.swap_remove(at));
        }
        // Killing a program that has ended does nothing.
        let _ = self.child.kill();
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Ranker for Program {
    fn score(&self, query: &str, candidates: &[Candidate]) -> Result<Vec<f64>> {
        #[derive(Deserialize)]
        struct Answer {
            scores: Vec<f64>,
        }
        let texts = &super::texts(candidates)[..];
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        // A line that was not asked for would be taken for the next answer.
        if let Ok(line) = running.answers.try_recv() {
            return Err(Error::ranker(format!("the program printed {} unasked", self.said(&line))).advise(PROTOCOL));
        }
        // If the program has gone, the missing answer says so.
        let _ = running
            .requests
            .as_ref()
            .map(|requests| requests.send(format!("{}\n", json!({"query": query, "documents": texts}))));
        match running.answers.recv_timeout(self.timeout) {
            Ok(line) => serde_json::from_str::<Answer>(&line).map(|answer| answer.scores).map_err(|_| {
                let what = if line.contains("NaN") || line.contains("Infinity") {
                    "a score that is not a finite number"
                } else {
                    "something other than scores"
                };
                Error::ranker(format!("the program answered with {what}: {}", self.said(&line))).advise(PROTOCOL)
            }),
            Err(RecvTimeoutError::Timeout) => {
                Err(Error::ranker(format!("the program did not answer within {} s", self.timeout.as_secs()))
                    .advise("Check that it flushes each answer, or raise --timeout."))
            }
            Err(RecvTimeoutError::Disconnected) => {
                Err(Error::ranker(format!("the program ended before it answered ({})", running.stop()))
                    .advise(PROTOCOL))
            }
        }
    }

    fn reuse(&self) -> Reuse {
        Reuse::UntilDone(self.identity.clone())
    }
}
