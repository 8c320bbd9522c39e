//! Runs the library on threads of its own, while the calling thread hears Ctrl-C, shows progress and runs
//! the user's callables. So a model stays on the thread that set it up, and no other thread needs the interpreter.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use exir::{Candidate, Error, ErrorKind, Message, Notice, Progress, Ranker, Spelling};
use pyo3::prelude::*;

use crate::errors::raised;

/// How often signals and progress are looked at.
const TICK: Duration = Duration::from_millis(50);
/// Cancelled work gets this long to clean up. After that it ends unwatched.
const GRACE: Duration = Duration::from_millis(400);
const STACK_BYTES: usize = 8 << 20;

enum Event {
    Note(String),
    Score { ranker: Arc<Py<PyAny>>, query: String, texts: Vec<String>, reply: Sender<Vec<f64>> },
    Done,
}

/// The work's line to the calling thread.
pub struct Link {
    events: Sender<Event>,
    cancelled: AtomicBool,
    stage: Mutex<(String, Option<u64>)>,
    steps_done: AtomicU64,
}

impl Link {
    pub fn notes(&self, notes: impl IntoIterator<Item = Message>) {
        for note in notes {
            // If the caller has gone, so has the reader.
            let _ = self.events.send(Event::Note(note.spelled(Spelling::Keywords)));
        }
    }

    /// A ranker that is a callable of a query and its texts.
    pub fn ranker(&self, ranker: Arc<Py<PyAny>>) -> impl Ranker + use<> {
        let events = self.events.clone();
        move |query: &str, candidates: &[Candidate]| {
            let (reply, scores) = mpsc::channel();
            let texts = candidates.iter().map(|candidate| candidate.text.to_owned()).collect();
            let sent = events.send(Event::Score { ranker: Arc::clone(&ranker), query: query.to_owned(), texts, reply });
            sent.ok()
                .and_then(|()| scores.recv().ok())
                .ok_or_else(|| Error::new(ErrorKind::Cancelled, "the call has ended"))
        }
    }
}

impl Progress for Link {
    fn stage(&self, name: &str, steps: Option<u64>) {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = (name.to_owned(), steps);
        self.steps_done.store(0, Ordering::Relaxed);
    }

    fn advance(&self, steps: u64) {
        self.steps_done.fetch_add(steps, Ordering::Relaxed);
    }

    fn notice(&self, notice: &Notice) {
        self.notes([notice.message()]);
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

/// Does `work` on so many threads, or on all cores for 0. `listener` has the methods `note` and `progress`.
pub fn run<T: Send + 'static>(
    listener: &Bound<PyAny>,
    threads: usize,
    work: impl FnOnce(Arc<Link>) -> exir::Result<T> + Send + 'static,
) -> PyResult<T> {
    let ((events, heard), (answer, result)) = (mpsc::channel(), mpsc::channel());
    let link = Arc::new(Link { events, cancelled: false.into(), stage: Mutex::default(), steps_done: 0.into() });
    // A pool for each call, since a shared one would not survive a fork.
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build().map_err(|error| {
            raised(Error::new(ErrorKind::Io, format!("cannot start threads: {error}")).advise("Lower --threads."))
        })?;
    let own = Arc::clone(&link);
    pool.spawn(move || {
        let done = catch_unwind(AssertUnwindSafe(|| work(Arc::clone(&own))));
        let _ = answer.send(done.unwrap_or_else(|panic| Err(Error::of_panic(&*panic))));
        let _ = own.events.send(Event::Done);
    });

    let served = serve(listener, &link, heard);
    link.cancelled.store(served.is_err(), Ordering::Relaxed);
    let result = listener.py().detach(move || result.recv_timeout(GRACE));
    served?;
    result.unwrap_or_else(|_| Err(Error::new(ErrorKind::Internal, "the work ended without a result"))).map_err(raised)
}

/// Answers the work until it is done. An exception, from a signal or a callable, ends that.
fn serve(listener: &Bound<PyAny>, link: &Link, heard: Receiver<Event>) -> PyResult<()> {
    let (py, heard, mut shown) = (listener.py(), Mutex::new(heard), Instant::now());
    loop {
        match py.detach(|| heard.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(TICK)) {
            Ok(Event::Done) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Ok(Event::Note(note)) => drop(listener.call_method1("note", (note,))?),
            Ok(Event::Score { ranker, query, texts, reply }) => {
                drop(reply.send(ranker.call1(py, (query, texts))?.extract(py)?))
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        py.check_signals()?;
        if shown.elapsed() >= TICK {
            let (stage, steps) = link.stage.lock().unwrap_or_else(PoisonError::into_inner).clone();
            listener.call_method1("progress", (stage, link.steps_done.load(Ordering::Relaxed), steps))?;
            shown = Instant::now();
        }
    }
}
