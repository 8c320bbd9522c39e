//! Finds documents, topics and judgments in a collection's folder, under their usual names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::source;
use crate::data::{Qrels, QueryId};
use crate::error::{Error, Result};
use crate::message::Message;

/// A part of a collection.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Documents,
    Topics,
    Qrels,
}

impl Part {
    /// Its name, its option, and how its files' names start.
    fn words(self) -> (&'static str, &'static str, &'static [&'static str]) {
        match self {
            Self::Documents => ("documents", "--docs=FILE", &["docs", "documents", "corpus", "collection", "passages"]),
            Self::Topics => ("topics", "--topics=FILE", &["topics", "queries"]),
            Self::Qrels => ("judgments", "--qrels=FILE", &["qrels", "judgments"]),
        }
    }

    fn is_named(self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let beside = [".py", ".sh", ".rs", ".ipynb", ".log", ".bak", "~", ".tar", ".tar.gz", ".zip", ".html", ".toml"];
        if !source::holds_data(&name) || beside.iter().any(|end| name.ends_with(end)) || name.contains("lookup") {
            return false;
        }
        let mut words = name.split(['.', '-', '_']);
        let first = words.next().unwrap_or_default();
        let (_, _, starts) = self.words();
        match first {
            // As in msmarco-docs.tsv and msmarco-docdev-queries.tsv.
            "msmarco" => words.any(|word| starts.contains(&word)),
            // A project's manual is also called docs.
            _ if path.is_dir() => starts.contains(&&name[..]) && source::files(path).is_ok(),
            _ => starts.contains(&first),
        }
    }

    /// Every file or folder that could be this part; at least one.
    fn candidates(self, folder: &Path) -> Result<Vec<PathBuf>> {
        let unreadable = |error| Error::from(error).advise("--collection takes a folder.").in_file(folder);
        let entries =
            std::fs::read_dir(folder).map_err(unreadable)?.collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
        let tidy = |path: PathBuf| path.strip_prefix(".").map_or(path.clone(), Path::to_owned);
        let mut found: Vec<_> =
            entries.iter().map(|entry| tidy(entry.path())).filter(|path| self.is_named(path)).collect();
        found.sort();
        let (what, option, starts) = self.words();
        if found.is_empty() {
            let place =
                if folder == Path::new(".") { "the current folder".to_owned() } else { folder.display().to_string() };
            let names: Vec<_> = starts.iter().map(|start| format!("{start}.*")).collect();
            return Err(Error::usage(format!("found no {what} in {place} (looked for {})", names.join(", ")))
                .advise(
                    Message::from("Name the collection's folder with --collection=DIR")
                        .then(format!(", or the {what} with "))
                        .then(option)
                        .then("."),
                )
                .about(&format!("missing {what}")));
        }
        Ok(found)
    }

    fn ambiguous(self, found: &[PathBuf]) -> Error {
        let (what, option, _) = self.words();
        let names: Vec<_> = found.iter().map(|path| path.display().to_string()).collect();
        Error::usage(format!("more than one file could be the {what}: {}", names.join(" and ")))
            .advise(Message::from("Choose with ").then(option).then("."))
    }

    /// The one file or folder that is this part.
    pub fn find(self, folder: &Path) -> Result<PathBuf> {
        match &self.candidates(folder)?[..] {
            [only] => Ok(only.clone()),
            several => Err(self.ambiguous(several)),
        }
    }
}

/// The parts of the collection in a folder that writing `output` must not change.
pub fn parts_at_risk(folder: &Path, output: &Path) -> Vec<PathBuf> {
    // A project's manual is also called docs, and a report may well be kept there.
    let is_report = output.extension().is_some_and(|ending| ending == "html" || ending == "md");
    let parts =
        [Part::Documents, Part::Topics, Part::Qrels].into_iter().filter_map(|part| part.candidates(folder).ok());
    parts.flatten().filter(|part| !(is_report && part.is_dir())).collect()
}

/// Whether the files are a data set's train, dev and test splits, each once.
fn are_splits(files: &[PathBuf]) -> bool {
    let split = |path: &PathBuf| {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let split = ["train", "dev", "valid", "test", "eval"].into_iter().find(|split| name.contains(split))?;
        Some((split, name.contains("small"), name.replace(|c: char| !c.is_ascii_digit(), "")))
    };
    files.iter().map(split).collect::<Option<BTreeSet<_>>>().is_some_and(|splits| splits.len() == files.len())
}

/// The topic files to look a run's queries up in: one, or all of MS MARCO's splits.
pub fn topics(folder: &Path) -> Result<Vec<PathBuf>> {
    let found = Part::Topics.candidates(folder)?;
    if found.len() == 1 || are_splits(&found) { Ok(found) } else { Err(Part::Topics.ambiguous(&found)) }
}

/// A collection's judgments.
pub struct Found {
    pub qrels: Qrels,
    /// Every file that was read, the chosen one first.
    pub files: Vec<PathBuf>,
}

/// The collection's judgments. Among splits, the one that judges these queries.
pub fn qrels(folder: &Path, queries: &BTreeSet<&QueryId>, read: impl Fn(&Path) -> Result<Qrels>) -> Result<Found> {
    let mut files = Vec::new();
    for candidate in Part::Qrels.candidates(folder)? {
        files.extend(source::files(&candidate)?);
    }
    if files.len() > 1 && (queries.is_empty() || !are_splits(&files)) {
        return Err(Part::Qrels.ambiguous(&files));
    }
    let mut splits = files.into_iter().map(|file| Ok((read(&file)?, file))).collect::<Result<Vec<_>>>()?;
    let judged = |qrels: &Qrels| queries.iter().filter(|&&query| qrels.queries.contains_key(query)).count();
    // MS MARCO's dev.small is a part of dev, so of two that fit, the smaller is meant.
    splits.sort_by_key(|(qrels, _)| (std::cmp::Reverse(judged(qrels)), qrels.queries.len()));
    let (best, file) = splits.remove(0);
    let adds = |other: &Qrels| {
        queries
            .iter()
            .any(|&query| other.queries.get(query).is_some_and(|grades| best.queries.get(query) != Some(grades)))
    };
    match splits.iter().find(|(other, _)| adds(other)) {
        Some((_, other)) => Err(Part::Qrels.ambiguous(&[file, other.clone()])),
        None => Ok(Found {
            qrels: best,
            files: [file].into_iter().chain(splits.into_iter().map(|(_, file)| file)).collect(),
        }),
    }
}
