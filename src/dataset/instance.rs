//! The stored form of a dataset, and reading it back.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::edits::EDITS;
use crate::axiom::QueryMatch;
use crate::data::{DocId, QueryId};
use crate::error::{Error, Result, quote};
use crate::io::json;
use crate::io::source::Lines;
use crate::pairs::Provenance;
use crate::ranker::QueryStatistics;

/// The version of the format. Format 1 does not number its lines, and its analyser keeps variant letters apart.
const FORMAT: u32 = 2;

/// The origin of an instance whose first text is one of ABNIRML's edits of the second.
pub const MANIPULATED: &str = "manipulated";

const SHAPE: &str = "A dataset is JSON Lines, each with axiom, query, preferred.text and other.text. `exir dataset import` makes one from a table of pairs.";

/// What a ranker should do with an instance.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expect {
    /// Score `preferred` above `other`.
    #[default]
    Higher,
    /// Score it at least as high.
    NotLower,
    /// Gain more from `other` to `preferred` than from `preferred` to `further`.
    SmallerGain,
    /// No answer is right; `preferred` has more of some property, or is the edited text.
    Tendency,
    /// No answer is right and the texts have no order, as with paraphrases.
    Change,
}

impl Expect {
    /// Whether it shows a tendency, and has no right answer.
    pub fn is_probe(self) -> bool {
        matches!(self, Self::Tendency | Self::Change)
    }
}

/// One text of an instance.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Text {
    /// The document that it is, or was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doc: Option<DocId>,
    /// The text itself.
    pub text: String,
    /// The grade of an unedited, judged document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grade: Option<f64>,
}

impl Text {
    pub(crate) fn of(document: &QueryMatch) -> Self {
        let stored = &document.passage.document;
        Self {
            doc: Some(stored.id.clone()),
            text: stored.text.clone(),
            grade: Some(document.grade).filter(|grade| !grade.is_nan()),
        }
    }

    pub(crate) fn edited(document: &QueryMatch, text: String) -> Self {
        Self { doc: Some(document.passage.document.id.clone()), text, grade: None }
    }
}

/// A line of a dataset. Each stands alone, so lines can be filtered and files joined.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    /// The version of its format.
    #[serde(default = "format")]
    pub format: u32,
    /// Its line in the file that exir wrote, and whether that ended with it. A file cut short shows by these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// Whether it was the last that exir wrote.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub last: bool,
    /// The axiom or the probe.
    pub axiom: String,
    /// What a ranker should do with it.
    #[serde(default)]
    pub expect: Expect,
    /// `mined`, the edit's name, `judged` or `imported`.
    #[serde(default)]
    pub origin: String,
    /// The form of the axiom that it meets, if it meets one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<crate::axiom::Form>,
    /// For a mined pair, the values by which the axiom prefers the one text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The query's id in its collection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query_id: Option<QueryId>,
    /// The query's text.
    pub query: String,
    /// The text that should win, or that has more of a probe's property.
    pub preferred: Text,
    /// The other.
    pub other: Text,
    /// The third text of a triple.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub further: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) statistics: Option<QueryStatistics>,
    /// The query's candidates, whose scores give a ranker's δ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<String>,
    /// How the dataset was made; on its first instance.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made: Option<Provenance>,
}

/// The format of a line that names none.
fn format() -> u32 {
    1
}

impl Instance {
    /// An instance whose query is yet to be filled in.
    pub fn new(axiom: &str, expect: Expect, origin: &str, [preferred, other]: [Text; 2]) -> Self {
        let (axiom, origin, query) = (axiom.to_owned(), origin.to_owned(), String::new());
        Self {
            format: FORMAT,
            line: None,
            last: false,
            axiom,
            expect,
            origin,
            form: None,
            reason: None,
            query_id: None,
            query,
            preferred,
            other,
            further: None,
            statistics: None,
            candidates: Vec::new(),
            made: None,
        }
    }

    fn parse(line: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let parsed = serde_json::from_str::<Instance>(line);
        let format = parsed.as_ref().map_or_else(
            |_| serde_json::from_str(line).map_or(FORMAT, |Version { format }| format),
            |instance| instance.format,
        );
        if !(1..=FORMAT).contains(&format) {
            return Err(Error::input(format!(
                "the instance has format {format}, and this exir reads formats 1 to {FORMAT}"
            ))
            .advise("Upgrade exir."));
        }
        parsed.map_err(|error| json::broken(&error).advise(SHAPE))
    }

    /// Those of its texts that are a document as the collection has it.
    pub(crate) fn unedited(&self) -> impl Iterator<Item = &Text> {
        let edit = EDITS.iter().find(|edit| edit.name == self.origin);
        let are_real = self.preferred.doc != self.other.doc;
        let preferred = are_real || edit.is_some_and(|edit| edit.lowers);
        let other = are_real || edit.is_some_and(|edit| !edit.lowers) || self.origin == MANIPULATED;
        [(&self.preferred, preferred), (&self.other, other)].into_iter().filter_map(|(text, is)| is.then_some(text))
    }

    /// The texts whose scores decide it.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        [&self.preferred, &self.other].into_iter().chain(&self.further).map(|text| &text.text[..])
    }
}

/// Instances to probe rankers with. Read one, or give an empty one to a function that makes them.
#[derive(Debug, Default)]
pub struct Dataset {
    pub(crate) instances: Vec<Instance>,
    /// By the query's text.
    pub(crate) statistics: BTreeMap<String, QueryStatistics>,
    /// What each axiom's instances expect.
    kinds: BTreeMap<String, Expect>,
}

impl Dataset {
    /// Reads a dataset of any released format.
    pub fn read(path: &Path) -> Result<Self> {
        let (mut lines, mut dataset) = (Lines::open(path)?, Self::default());

        while let Some((number, line)) = lines.next_line()? {
            if !line.trim().is_empty() {
                Instance::parse(line)
                    .and_then(|instance| dataset.push(instance))
                    .map_err(|error| error.at_line(path, number))?;
            }
        }
        dataset.check_whole().map_err(|error| error.in_file(path))?;
        if dataset.instances.is_empty() {
            return Err(empty_dataset().in_file(path));
        }
        Ok(dataset)
    }

    /// Fails if the lines of a file, or of one joined to others, count up from 1 and stop before its last.
    /// A choice of lines has gaps, and is the user's own doing.
    fn check_whole(&self) -> Result<()> {
        let files = self.instances.chunk_by(|above, below| above.line.is_some() && below.line > Some(1));
        for file in files {
            let counts_up = (1..).zip(file).all(|(line, instance)| instance.line == Some(line));
            if counts_up && file.last().is_some_and(|instance| !instance.last) {
                return Err(Error::input(format!(
                    "the dataset is cut short: it stops after instance {}, which was not its last",
                    file.len()
                ))
                .advise("Copy or make it again. If you chose these lines yourself, remove their key `line`."));
            }
        }
        Ok(())
    }

    /// Writes it in the form that [`read`](Self::read) reads.
    pub fn write(&self, out: &mut dyn std::io::Write) -> Result<()> {
        for instance in &self.instances {
            let instance = Instance { statistics: self.statistics.get(&instance.query).cloned(), ..instance.clone() };
            serde_json::to_writer(&mut *out, &instance).map_err(std::io::Error::from)?;
            out.write_all(b"\n")?;
        }
        Ok(())
    }

    /// Its instances, in order.
    pub fn instances(&self) -> &[Instance] {
        &self.instances
    }

    /// Whether BM25 and query likelihood can score it without a collection.
    pub(crate) fn has_statistics(&self) -> bool {
        self.instances.iter().all(|instance| self.statistics.contains_key(&instance.query))
    }

    /// Adds an instance, unless it contradicts itself or the others.
    pub fn push(&mut self, mut instance: Instance) -> Result<()> {
        if (instance.expect == Expect::SmallerGain) != instance.further.is_some() {
            return Err(
                Error::input("an instance has a `further` text exactly if it expects `smaller-gain`").advise(SHAPE)
            );
        }
        if *self.kinds.entry(instance.axiom.clone()).or_insert(instance.expect) != instance.expect {
            return Err(Error::input(format!("instances of {} expect different things", quote(&instance.axiom)))
                .advise("Give them different names."));
        }
        if let Some(statistics) = instance.statistics.take()
            && self
                .statistics
                .insert(instance.query.clone(), statistics)
                .is_some_and(|earlier| earlier != self.statistics[&instance.query])
        {
            return Err(Error::input(format!(
                "the query {} has statistics from two collections or analysers",
                quote(&instance.query)
            ))
            .advise("Probe the datasets one at a time."));
        }
        self.instances.push(instance);
        Ok(())
    }

    /// Each query's distinct texts, candidates included, both in order.
    pub(crate) fn texts(&self) -> Vec<(&str, Vec<&str>)> {
        let mut by_query: BTreeMap<&str, std::collections::BTreeSet<&str>> = BTreeMap::new();
        for instance in &self.instances {
            by_query
                .entry(&instance.query)
                .or_default()
                .extend(instance.texts().chain(instance.candidates.iter().map(String::as_str)));
        }
        by_query.into_iter().map(|(query, texts)| (query, texts.into_iter().collect())).collect()
    }
}

pub fn empty_dataset() -> Error {
    Error::input("the dataset is empty").advise("Make one with `exir dataset`.")
}
