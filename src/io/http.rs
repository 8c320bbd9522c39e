//! HTTP with time-outs and bounded retries, whose messages never show a secret.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::address;
use crate::error::{Error, Result};

pub const JSON: &str = "application/json";
const ATTEMPTS: u32 = 5;
/// The statuses of a server that may answer later.
const BUSY: [u16; 4] = [429, 502, 503, 504];
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// As much of a refusal as is read.
const REFUSAL_LIMIT: u64 = 1 << 20;

/// How to reach a program or a server.
#[derive(Debug, Clone)]
pub struct Connection {
    /// The longest wait for one answer.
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
            .user_agent(concat!("exir/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(timeout))
            .timeout_connect(Some(timeout.min(Duration::from_secs(15))))
            .tls_config(TlsConfig::builder().root_certs(roots).build());
        Ok(Self { agent: config.build().into(), credentials, place })
    }

    /// A POST of a body of this type, or a GET without one. A busy server or a dropped connection is tried again.
    pub fn send(&self, address: &str, body: Option<(&str, &str)>) -> Result<Response<Body>> {
        self.exchange(address, body, Ok, |_| false)
    }

    /// As `send`, with an answer that `read` makes. One that `is_busy` inside is tried again too.
    pub fn exchange<T>(
        &self,
        address: &str,
        body: Option<(&str, &str)>,
        read: impl Fn(Response<Body>) -> Result<T>,
        is_busy: impl Fn(&T) -> bool,
    ) -> Result<T> {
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
        let mut attempt = 0;
        loop {
            attempt += 1;
            let sent = if body.is_some() {
                self.agent.run(request.clone())
            } else {
                self.agent.run(request.clone().map(drop))
            };
            let asked_wait = match sent {
                Ok(response) if attempt < ATTEMPTS && BUSY.contains(&response.status().as_u16()) => {
                    let seconds =
                        response.headers().get("Retry-After").and_then(|wait| wait.to_str().ok()?.parse().ok());
                    seconds.map(Duration::from_secs)
                }
                Ok(response) => match read(response)? {
                    answer if attempt < ATTEMPTS && is_busy(&answer) => None,
                    answer => return Ok(answer),
                },
                Err(ureq::Error::Io(error)) if attempt < 3 && error.kind() != std::io::ErrorKind::InvalidData => None,
                Err(error) => return Err(self.failed(&error)),
            };
            std::thread::sleep(asked_wait.unwrap_or(Duration::from_millis(125 << attempt)).min(LONGEST_WAIT));
        }
    }

    /// The JSON of a successful answer of at most `limit` bytes.
    pub fn json(&self, response: Response<Body>, limit: u64) -> Result<Value> {
        let bytes = read(self.succeeded(response)?, limit + 1).map_err(|error| self.failed(&error.into()))?;
        if bytes.len() as u64 > limit {
            return Err(self
                .error(&format!("the answer is over the limit of {} MiB", limit >> 20))
                .advise("Check the address."));
        }
        serde_json::from_slice(&bytes).map_err(|_| {
            self.error(&format!("the answer is not JSON: {}", String::from_utf8_lossy(&bytes)))
                .advise("Check the address.")
        })
    }

    /// The body of an answer whose status is a success.
    pub fn succeeded(&self, response: Response<Body>) -> Result<Body> {
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        let said = String::from_utf8_lossy(&read(response.into_body(), REFUSAL_LIMIT).unwrap_or_default()).into_owned();
        // OpenSearch and Elasticsearch bury the reason.
        let reason = serde_json::from_str::<Value>(&said)
            .ok()
            .and_then(|said| Some(said.pointer("/error/root_cause/0/reason")?.as_str()?.to_owned()));
        Err(match status.as_u16() {
            // The body of a refusal may repeat part of the key.
            401 | 403 => self
                .error(&format!("the server answered {status}"))
                .advise(format!("Check {}.", self.credentials.variables)),
            429 | 502..=504 => self
                .error(&format!("the server still answered {status} after {ATTEMPTS} attempts"))
                .advise("Try again when it is less busy."),
            _ => self
                .error(&format!("the server answered {status}: {}", reason.unwrap_or(said)))
                .advise("Check the address."),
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
