//! Standard error: progress, notices and errors.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anstyle::AnsiColor;
use indicatif::{ProgressBar, ProgressStyle};

use crate::error::Error;
use crate::progress::Progress;
use crate::report::terminal::{inert, plain};
use crate::{Message, Notice};

static PANIC: Mutex<String> = Mutex::new(String::new());

/// The last panic, as an error.
pub fn last_panic() -> Error {
    let cause = PANIC.lock().unwrap_or_else(PoisonError::into_inner);
    Error::of_panic(&cause.clone())
}

/// Shows a progress bar on a terminal, and nothing of it in a log.
pub struct Console {
    bar: Mutex<ProgressBar>,
}

impl Console {
    pub fn new() -> Self {
        Self { bar: Mutex::new(ProgressBar::hidden()) }
    }

    /// Stops rankers and removes unfinished files on Ctrl-C or SIGTERM, and keeps quiet about the panics that readers catch.
    pub fn guard_exits(&self) {
        std::panic::set_hook(Box::new(|panic| {
            *PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string()
        }));
        // Without the handler a scratch folder is left behind, which is untidy and no more.
        let _ = ctrlc::set_handler(|| crate::shut_down(|| std::process::exit(130)));
    }

    fn bar(&self) -> MutexGuard<'_, ProgressBar> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the bar away, before results are printed.
    pub fn clear(&self) {
        self.bar().finish_and_clear();
    }

    pub fn error(&self, message: &str, advice: Option<&Message>) {
        self.clear();
        self.say(AnsiColor::Red, "error", message);
        if let Some(advice) = advice {
            self.say(AnsiColor::Cyan, " help", &advice.to_string());
        }
    }

    pub fn notes(&self, notes: impl IntoIterator<Item = impl ToString>) {
        for note in notes {
            self.say(AnsiColor::Yellow, "note", &note.to_string());
        }
    }

    fn say(&self, colour: AnsiColor, label: &str, message: &str) {
        let style = colour.on_default().bold();
        // With standard error closed there is nobody left to tell.
        let _ =
            self.bar().suspend(|| writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", inert(&plain(message))));
    }
}

impl Progress for Console {
    fn stage(&self, name: &str, steps: Option<u64>) {
        let (bar, template) = match steps.filter(|&steps| steps > 1) {
            Some(steps) => {
                (ProgressBar::new(steps), "{spinner} {msg} {bar:30} {human_pos}/{human_len} {elapsed}, {eta} left")
            }
            None => (ProgressBar::no_length(), "{spinner} {msg} {steps}{elapsed}"),
        };
        let steps = |state: &indicatif::ProgressState, out: &mut dyn std::fmt::Write| {
            if state.pos() > 1 {
                let _ = write!(out, "{} ", indicatif::HumanCount(state.pos()));
            }
        };
        let style = ProgressStyle::with_template(template)
            .unwrap_or_else(|_| ProgressStyle::default_bar())
            .with_key("steps", steps);
        self.clear();
        let bar = bar.with_style(style).with_message(plain(name).into_owned());
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        *self.bar() = bar;
    }

    fn advance(&self, steps: u64) {
        self.bar().inc(steps);
    }

    fn notice(&self, notice: &Notice) {
        self.notes([notice.message()]);
    }
}
