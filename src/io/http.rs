//! HTTP with time-outs and bounded retries, whose messages never show a secret.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::Value;
use ureq::http::{Request, Response, StatusCode};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::{address, proxy};
use crate::error::{Error, Result};

pub const JSON: &str = "application/json";
/// How often a request is tried that fails at the server. Under a rate limit, the time-out bounds the tries.
const ATTEMPTS: u32 = 5;
/// The statuses of a server that may answer later.
const FAILING: [u16; 6] = [408, 500, 502, 503, 504, 529];
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// As much of a refusal as is read.
const REFUSAL_LIMIT: u64 = 1 << 20;

/// How to reach a program or a server.
#[derive(Debug, Clone)]
pub struct Connection {
    /// The longest wait for one answer, and for a rate limit to lift.
    pub timeout: Duration,
    /// A private authority's certificate.
    pub authority: Option<PathBuf>,
}

impl Default for Connection {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(120), authority: None }
    }
}

/// An `Authorization` header, and what must not be repeated from it.
#[derive(Default)]
pub struct Credentials {
    pub header: Option<String>,
    pub secrets: Vec<String>,
    /// The variables that they come from.
    pub variables: &'static str,
}

impl Credentials {
    /// A token of this scheme from an environment variable, if it is set.
    pub fn token(scheme: &str, variable: &'static str) -> Self {
        let token = std::env::var(variable).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        Self {
            header: token.as_ref().map(|token| format!("{scheme} {token}")),
            secrets: token.into_iter().collect(),
            variables: variable,
        }
    }
}

pub struct Client {
    agent: Agent,
    credentials: Credentials,
    /// The server, as messages name it.
    place: String,
    patience: Duration,
    /// How many requests have succeeded.
    successes: AtomicU64,
}

/// What a server said.
pub struct Answer {
    pub status: StatusCode,
    /// Its JSON or, failing that, its text.
    body: Result<Value, String>,
    /// How long it asks to be left alone.
    asked_wait: Option<Duration>,
}

impl Answer {
    /// The JSON of a success.
    pub fn json(&self) -> Option<&Value> {
        self.body.as_ref().ok().filter(|_| self.status.is_success())
    }

    /// Why it refused, in its own words. Each kind of server buries them elsewhere.
    pub fn reason(&self) -> String {
        let places = ["/error/root_cause/0/reason", "/error/message", "/error", "/message", "/detail"];
        match &self.body {
            Ok(json) => places
                .iter()
                .find_map(|place| json.pointer(place)?.as_str())
                .map_or_else(|| json.to_string(), String::from),
            Err(text) => text.clone(),
        }
    }

    /// Whether it is a refusal that has one of these phrases, which are in lower case.
    pub fn says(&self, phrases: &[&str]) -> bool {
        let reason = (!self.status.is_success()).then(|| self.reason().to_lowercase());
        reason.is_some_and(|reason| phrases.iter().any(|phrase| reason.contains(phrase)))
    }

    /// Whether the same request may fare better later.
    pub fn is_passing(&self) -> bool {
        FAILING.contains(&self.status.as_u16()) || self.status == 429 && !self.says(&["exceeded your current quota"])
    }
}

impl Client {
    /// A client for `address`, which messages show as `place`. Certificates are checked against the private
    /// authority if there is one, and otherwise against the system's.
    pub fn new(address: &str, place: String, mut credentials: Credentials, connection: &Connection) -> Result<Self> {
        credentials.secrets.extend(address::hidden_parts(address, &place).into_iter().map(String::from));
        let timeout = connection.timeout;
        let roots =
            connection.authority.as_deref().map(certificates).transpose()?.unwrap_or(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(proxy::of(&address::parse(address, credentials.variables)?, |name| std::env::var(name).ok())?)
            .user_agent(concat!("exir/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(timeout))
            .timeout_connect(Some(timeout.min(Duration::from_secs(15))))
            .tls_config(TlsConfig::builder().root_certs(roots).build());
        Ok(Self { agent: config.build().into(), credentials, place, patience: timeout, successes: AtomicU64::new(0) })
    }

    /// A POST of a body of this type, or a GET without one, whose answer may have `limit` bytes. A dropped connection is
    /// tried again, and so is an answer for which `is_passing`.
    pub fn send(
        &self,
        address: &str,
        body: Option<(&str, &str)>,
        limit: u64,
        is_passing: fn(&Answer) -> bool,
    ) -> Result<Answer> {
        let mut request = Request::builder().method(if body.is_some() { "POST" } else { "GET" }).uri(address);
        if let Some(header) = &self.credentials.header {
            request = request.header("Authorization", header);
        }
        let request =
            request.header("Content-Type", body.map_or(JSON, |body| body.0)).body(body.map_or("", |body| body.1));
        let request = request.map_err(|_| {
            Error::server("the request cannot be written")
                .advise(format!("Check the address and {}.", self.credentials.variables))
        })?;
        let (mut attempts, mut failures, mut waited) = (0, 0, Duration::ZERO);
        loop {
            let sent = if body.is_some() {
                self.agent.run(request.clone())
            } else {
                self.agent.run(request.clone().map(drop))
            };
            attempts += 1;
            let mut pause = Duration::from_millis(125 << attempts.min(10)).min(LONGEST_PAUSE);
            match sent {
                Ok(response) => {
                    let answer = self.answer(response, limit)?;
                    if !is_passing(&answer) {
                        self.successes.fetch_add(answer.status.is_success().into(), Ordering::Relaxed);
                        return Ok(answer);
                    }
                    pause = pause.max(answer.asked_wait.unwrap_or_default());
                    failures += u32::from(answer.status != 429);
                    if failures == ATTEMPTS || waited.saturating_add(pause) > self.patience {
                        return if answer.status.is_success() {
                            Ok(answer)
                        } else {
                            Err(self.gave_up(&answer, attempts))
                        };
                    }
                }
                Err(ureq::Error::Io(error)) if failures < 2 && error.kind() != std::io::ErrorKind::InvalidData => {
                    failures += 1
                }
                Err(error) => return Err(self.failed(&error)),
            }
            let successes = self.successes.load(Ordering::Relaxed);
            std::thread::sleep(pause);
            // While other threads get through, the limit is only being shared.
            waited = if self.successes.load(Ordering::Relaxed) > successes { Duration::ZERO } else { waited + pause };
        }
    }

    fn answer(&self, response: Response<Body>, limit: u64) -> Result<Answer> {
        let status = response.status();
        let asked_wait = response.headers().get("Retry-After").and_then(|wait| asked_wait(wait.to_str().ok()?));
        let bytes = match status.is_success() {
            true => read(response.into_body(), limit + 1).map_err(|error| self.failed(&error.into()))?,
            false => read(response.into_body(), REFUSAL_LIMIT.min(limit)).unwrap_or_default(),
        };
        if bytes.len() as u64 > limit {
            return Err(self
                .error(&format!("the answer is over the limit of {} MiB", limit >> 20))
                .advise("Check the address."));
        }
        let body = serde_json::from_slice(&bytes).map_err(|_| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Answer { status, body, asked_wait })
    }

    /// The JSON of an answer, or the error that it is.
    pub fn json(&self, answer: Answer) -> Result<Value> {
        let status = answer.status;
        match (status.as_u16(), answer) {
            (200..300, Answer { body, .. }) => {
                body.map_err(|text| self.error(&format!("the answer is not JSON: {text}")).advise("Check the address."))
            }
            // The body of such a refusal may repeat part of the key. A cluster's names the privilege that is lacking.
            (401 | 403, answer) => {
                let reason = answer.reason();
                let lacking = reason
                    .split(['[', ']'])
                    .find(|part| part.starts_with("indices:"))
                    .map(|action| format!(", for the action {action}"));
                Err(self
                    .error(&format!("the server answered {status}{}", lacking.unwrap_or_default()))
                    .advise(format!("Check {}.", self.credentials.variables)))
            }
            (_, answer) => Err(self.error(&format!("the server answered {status}: {}", answer.reason())).advise(
                if status == 404 { "Check the address." } else { "Check the address, and the server's settings." },
            )),
        }
    }

    fn gave_up(&self, answer: &Answer, attempts: u32) -> Error {
        let asked = answer.asked_wait.map(|wait| format!(", and asks for a wait of {} s", wait.as_secs()));
        let (status, tries) = (answer.status, if attempts == 1 { "attempt" } else { "attempts" });
        self.error(&format!(
            "the server answered {status} after {attempts} {tries}{}: {}",
            asked.unwrap_or_default(),
            answer.reason()
        ))
        .advise(if status == 429 {
            "Try again later, or raise --timeout to wait longer."
        } else {
            "Try again when it is less busy."
        })
    }

    /// An error at the server, cut short and with any secret struck out.
    pub fn error(&self, cause: &str) -> Error {
        let cause = address::struck_out(cause, self.credentials.secrets.iter().map(String::as_str));
        Error::server(cause[..cause.floor_char_boundary(400)].trim().to_owned()).at(&self.place)
    }

    fn failed(&self, error: &ureq::Error) -> Error {
        match error {
            ureq::Error::Timeout(_) => {
                self.error("the server did not answer in time").advise("Raise --timeout if it needs longer.")
            }
            _ if error.to_string().contains("certificate") => self
                .error(&format!("the server is not trusted: {error}"))
                .advise("For a private authority, give its certificate with --ca-cert."),
            _ => self.error(&format!("the connection failed: {error}")).advise("Check that the server is running."),
        }
    }
}

/// A `Retry-After` is a number of seconds or a date.
fn asked_wait(header: &str) -> Option<Duration> {
    let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok();
    let seconds =
        header.trim().parse().ok().or_else(|| Some(until()?.duration_since(jiff::Timestamp::now()).as_secs_f64()))?;
    Duration::try_from_secs_f64(seconds).ok()
}

/// The start of a body. ureq's own limit counts the bytes before they are unpacked.
fn read(body: Body, limit: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    body.into_reader().take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn certificates(path: &Path) -> Result<RootCerts> {
    let pem = std::fs::read(path).map_err(|error| Error::from(error).in_file(path))?;
    let certificate = |item| if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None };
    let certificates: Vec<_> = ureq::tls::parse_pem(&pem).filter_map(certificate).collect();
    if certificates.is_empty() {
        return Err(Error::input("the file holds no certificate").advise("Give a PEM file.").in_file(path));
    }
    Ok(RootCerts::new_with_certs(&certificates))
}
