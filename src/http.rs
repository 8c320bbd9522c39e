//! HTTP with time-outs and bounded retries, whose messages never show a secret.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use ureq::http::{Request, Response, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::error::{Error, Result};

pub const JSON: &str = "application/json";
const ATTEMPTS: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The largest JSON answer.
const ANSWER_LIMIT: u64 = 1 << 30;

pub fn is_address(text: &str) -> bool {
    ["http://", "https://"]
        .iter()
        .any(|scheme| text.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme)))
}

/// An address without its query string, which can hold a key.
pub fn shown(address: &str) -> String {
    let (address, fragment) = address.split_at(address.find('#').unwrap_or(address.len()));
    format!("{}{fragment}", address.split('?').next().unwrap_or_default())
}

/// Refuses an address that is malformed or holds a password, without repeating it.
pub fn parse(address: &str, variables: &str) -> Result<Uri> {
    if address.split(['?', '#']).next().is_some_and(|address| address.contains('@')) {
        return Err(Error::new("the address holds a user name or a password")
            .advise(format!("Take it out, and set {variables} instead.")));
    }
    let uri = address.parse::<Uri>().ok().filter(|uri| uri.host().is_some());
    uri.ok_or_else(|| Error::new("the address is malformed").advise("Write it like http://localhost:8080/path."))
}

/// How to reach a program or a server.
#[derive(Debug, Clone)]
pub struct Connection {
    /// The longest wait for one answer.
    pub timeout: Duration,
    /// A private authority's certificate.
    pub authority: Option<PathBuf>,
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
}

impl Client {
    /// Certificates are checked against the private authority if there is one, and otherwise against the system's.
    pub fn new(credentials: Credentials, connection: &Connection) -> Result<Self> {
        let timeout = connection.timeout;
        let roots =
            connection.authority.as_deref().map(certificates).transpose()?.unwrap_or(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .user_agent(concat!("exir/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(timeout))
            .timeout_connect(Some(timeout.min(Duration::from_secs(15))))
            .tls_config(TlsConfig::builder().root_certs(roots).build());
        Ok(Self { agent: config.build().into(), credentials })
    }

    /// A POST of a body of this type, or a GET without one. A busy server or a dropped connection is tried again.
    pub fn send(&self, address: &str, body: Option<(&str, &str)>) -> Result<Response<Body>> {
        let mut request = Request::builder().method(if body.is_some() { "POST" } else { "GET" }).uri(address);
        if let Some(header) = &self.credentials.header {
            request = request.header("Authorization", header);
        }
        let request =
            request.header("Content-Type", body.map_or(JSON, |body| body.0)).body(body.map_or("", |body| body.1));
        let request = request.map_err(|_| {
            Error::new("the request cannot be written")
                .advise(format!("Check the address and {}.", self.credentials.variables))
        })?;
        for attempt in 1.. {
            let answer = if body.is_some() {
                self.agent.run(request.clone())
            } else {
                self.agent.run(request.clone().map(drop))
            };
            let asked_wait = match answer {
                Ok(response) if attempt == ATTEMPTS || ![429, 502, 503, 504].contains(&response.status().as_u16()) => {
                    return Ok(response);
                }
                Ok(response) => response
                    .headers()
                    .get("Retry-After")
                    .and_then(|wait| wait.to_str().ok()?.parse().ok())
                    .map(Duration::from_secs),
                Err(ureq::Error::Io(error)) if attempt < 3 && error.kind() != std::io::ErrorKind::InvalidData => None,
                Err(error) => return Err(self.failed(address, &error)),
            };
            std::thread::sleep(asked_wait.unwrap_or(Duration::from_millis(125 << attempt)).min(LONGEST_WAIT));
        }
        Err(Error::new("no attempt was made"))
    }

    /// The JSON of a successful answer.
    pub fn json(&self, address: &str, response: Response<Body>) -> Result<Value> {
        let bytes = self
            .succeeded(address, response)?
            .into_with_config()
            .limit(ANSWER_LIMIT)
            .read_to_vec()
            .map_err(|error| self.failed(address, &error))?;
        serde_json::from_slice(&bytes).map_err(|_| {
            self.error(address, &format!("the answer is not JSON: {}", String::from_utf8_lossy(&bytes)))
                .advise("Check the address.")
        })
    }

    /// The body of an answer whose status is a success.
    pub fn succeeded(&self, address: &str, response: Response<Body>) -> Result<Body> {
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        let said = response.into_body().read_to_string().unwrap_or_default();
        // OpenSearch and Elasticsearch bury the reason.
        let reason = serde_json::from_str::<Value>(&said)
            .ok()
            .and_then(|said| Some(said.pointer("/error/root_cause/0/reason")?.as_str()?.to_owned()));
        Err(match status.as_u16() {
            // The body of a refusal may repeat part of the key.
            401 | 403 => self
                .error(address, &format!("the server answered {status}"))
                .advise(format!("Check {}.", self.credentials.variables)),
            429 | 502..=504 => self
                .error(address, &format!("the server still answered {status} after {ATTEMPTS} attempts"))
                .advise("Try again when it is less busy."),
            _ => self
                .error(address, &format!("the server answered {status}: {}", reason.unwrap_or(said)))
                .advise("Check the address."),
        })
    }

    /// An error at an address, cut short and with any secret struck out.
    pub fn error(&self, address: &str, cause: &str) -> Error {
        let in_address = address
            .split_once('?')
            .into_iter()
            .flat_map(|(_, query)| query.split(['&', '=']))
            .filter(|part| part.len() >= 8);
        let secrets = self.credentials.secrets.iter().map(String::as_str).chain(in_address);
        let cause = secrets.fold(cause.to_owned(), |cause, secret| cause.replace(secret, "***"));
        Error::new(cause[..cause.floor_char_boundary(400)].trim()).at(shown(address))
    }

    pub fn failed(&self, address: &str, error: &ureq::Error) -> Error {
        match error {
            ureq::Error::Timeout(_) => {
                self.error(address, "the server did not answer in time").advise("Raise --timeout if it needs longer.")
            }
            _ if error.to_string().contains("certificate") => self
                .error(address, &format!("the server is not trusted: {error}"))
                .advise("For a private authority, give its certificate with --ca-cert."),
            _ => self
                .error(address, &format!("the connection failed: {error}"))
                .advise("Check that the server is running."),
        }
    }
}

fn certificates(path: &Path) -> Result<RootCerts> {
    let pem = std::fs::read(path).map_err(|error| Error::from(error).in_file(path))?;
    let certificate = |item| if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None };
    let certificates: Vec<_> = ureq::tls::parse_pem(&pem).filter_map(certificate).collect();
    if certificates.is_empty() {
        return Err(Error::new("the file holds no certificate").advise("Give a PEM file.").in_file(path));
    }
    Ok(RootCerts::new_with_certs(&certificates))
}
