//! An axiom's file: its meaning, source, rule and worked examples.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::closeness::ByForm;
use super::examples::Example;
use super::expression::Expression;
use super::measure::Measure;
use super::rule::{Condition, Preference, Win};
use super::{Form, Needs};
use crate::data::Fingerprint;
use crate::error::{Error, Result, quote};
use crate::io::toml_file;

/// The version of the format. A file that names none has this one.
const FORMAT: u32 = 1;
/// The most axioms that one may be made of, counting those inside others.
const PART_LIMIT: usize = 1000;

type Rule = super::rule::Rule<Arc<Axiom>>;

/// What a finding does to a release.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// It is not reported.
    Allow,
    /// It is reported.
    Warn,
    /// It fails the release.
    #[default]
    Deny,
}

/// A rule that prefers one document of a pair, with all that its file says of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Axiom {
    /// Its name, such as `TFC1`.
    pub name: String,
    /// The group that it is reported with.
    pub family: String,
    /// What it prefers, in a sentence.
    pub meaning: String,
    /// Who proposed it.
    pub source: String,
    pub(crate) details: String,
    pub(crate) sets: Vec<String>,
    /// Whether equal scores satisfy it.
    pub(crate) weak: bool,
    /// What a fall in agreement does to a release, unless the policy says otherwise.
    pub(crate) check: Level,
    /// Whether it is one of exir's own, not a published axiom or the user's.
    pub(crate) ours: bool,
    pub(crate) rules: ByForm<Rule>,
    /// The rules in the file's words.
    pub(crate) wording: ByForm<String>,
    pub(crate) examples: Vec<Example>,
    /// `None` for a built-in axiom.
    pub(crate) origin: Option<Origin>,
    parts: usize,
}

/// Where a user's axiom came from.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    pub path: PathBuf,
    pub text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: Option<u32>,
    name: Option<Spanned<String>>,
    family: Option<String>,
    meaning: String,
    #[serde(default)]
    source: String,
    #[serde(default)]
    details: String,
    #[serde(default)]
    sets: Vec<String>,
    #[serde(default)]
    weak: bool,
    #[serde(default)]
    ours: bool,
    #[serde(default)]
    check: Level,
    when: Option<Spanned<toml::Value>>,
    prefer: Option<Spanned<toml::Value>>,
    procedure: Option<Spanned<toml::Value>>,
    combine: Option<Spanned<toml::Value>>,
    #[serde(default)]
    strict: Clauses,
    #[serde(default)]
    examples: Vec<Spanned<toml::Value>>,
}

#[derive(Deserialize, Default, Clone)]
#[serde(deny_unknown_fields)]
struct Clauses {
    when: Option<Spanned<toml::Value>>,
    prefer: Option<Spanned<toml::Value>>,
    procedure: Option<Spanned<toml::Value>>,
    combine: Option<Spanned<toml::Value>>,
}

/// Gives the axioms that a name stands for.
pub type Find<'a> = &'a dyn Fn(&str) -> Result<Vec<Arc<Axiom>>>;

impl Axiom {
    /// Parses a file's text. Only `combine` calls `find`.
    pub(crate) fn parse(text: &str, path: &Path, find: Find) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: Option<u32>,
        }
        if let Some(format) = toml_file::parse::<Version>(text, path)?.format.filter(|&format| format != FORMAT) {
            return Err(Error::input(format!("the axiom has format {format}, and this exir reads format {FORMAT}"))
                .advise("Upgrade exir.")
                .in_file(path));
        }
        let file: File = toml_file::parse(text, path)?;
        let reader = Reader { text, path, find };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = file.name.as_ref().map_or(&stem[..], |name| name.get_ref());
        if !name.starts_with(char::is_alphabetic) || !name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
            let error = Error::input(format!("{} cannot be an axiom's name", quote(name)))
                .advise("Set `name` to letters, digits and hyphens, starting with a letter.");
            return Err(reader.place(error, file.name.as_ref().map_or(0, |name| name.span().start)));
        }
        let relaxed =
            Clauses { when: file.when, prefer: file.prefer, procedure: file.procedure, combine: file.combine };
        let own_win = file.strict.prefer.is_some() || file.strict.procedure.is_some() || file.strict.combine.is_some();
        let when = file.strict.when.clone().or(relaxed.when.clone());
        let strict = Clauses { when, ..if own_win { file.strict } else { relaxed.clone() } };
        let (relaxed, relaxed_words) = reader.rule(&relaxed, Form::Relaxed)?;
        let (strict, strict_words) = reader.rule(&strict, Form::Strict)?;
        let example = |value: &Spanned<toml::Value>| {
            let line = toml_file::line_of(text, value.span().start);
            Example::parse(value.get_ref(), line).map_err(|error| error.at_line(path, line))
        };
        let axiom = Self {
            name: name.to_owned(),
            family: file.family.unwrap_or_else(|| "custom".to_owned()),
            meaning: file.meaning,
            source: file.source,
            details: file.details.trim().to_owned(),
            sets: file.sets,
            weak: file.weak,
            check: file.check,
            ours: file.ours,
            rules: ByForm { relaxed, strict },
            wording: ByForm { relaxed: relaxed_words, strict: strict_words },
            examples: file.examples.iter().map(example).collect::<Result<_>>()?,
            origin: None,
            parts: 0,
        };
        axiom.counted().map_err(|error| error.in_file(path))
    }

    /// An axiom that is an expression and no more.
    pub(crate) fn of_expression(text: &str, find: Find) -> Result<Self> {
        let rule = Rule { when: Vec::new(), win: Win::Combine(Expression::parse(text, find)?) };
        let axiom = Self {
            name: text.trim().to_owned(),
            family: "combined".to_owned(),
            meaning: "A combination of axioms.".to_owned(),
            source: String::new(),
            details: String::new(),
            sets: Vec::new(),
            weak: false,
            check: Level::Deny,
            ours: false,
            rules: ByForm { relaxed: rule.clone(), strict: rule },
            wording: ByForm { relaxed: text.to_owned(), strict: text.to_owned() },
            examples: Vec::new(),
            origin: None,
            parts: 0,
        };
        axiom.counted()
    }

    /// Files that each combine the last one twice would otherwise cost twice as much with each file.
    fn counted(mut self) -> Result<Self> {
        let parts = |rule: &Rule| match &rule.win {
            Win::Combine(expression) => expression.leaves().iter().map(|axiom| axiom.parts).sum(),
            _ => 0,
        };
        self.parts = 1 + self.rules.both().into_iter().map(parts).max().unwrap_or(0);
        if self.parts > PART_LIMIT {
            return Err(Error::input(format!("the axiom combines more than the limit of {PART_LIMIT} others"))
                .advise("Simplify it."));
        }
        Ok(self)
    }

    pub(crate) fn rule(&self, form: Form) -> &Rule {
        self.rules.of(form)
    }

    /// This axiom, reading another of the other runs, under another name.
    pub(crate) fn for_other_run(&self, run: usize, name: &str) -> Self {
        let mut axiom = Self { name: format!("{}:{name}", self.name), ..self.clone() };
        for rule in [&mut axiom.rules.relaxed, &mut axiom.rules.strict] {
            if let Win::Prefer(preferences) = &mut rule.win {
                let scores =
                    preferences.iter_mut().filter(|preference| matches!(preference.measure, Measure::OtherScore(_)));
                for preference in scores {
                    preference.measure = Measure::OtherScore(run);
                }
            }
        }
        axiom
    }

    pub(crate) fn needs(&self, form: Form) -> Needs {
        let mut needs = Needs::default();
        self.add_needs(form, &mut needs);
        needs
    }

    pub(crate) fn add_needs(&self, form: Form, needs: &mut Needs) {
        let rule = self.rule(form);
        for measure in rule.measures() {
            measure.add_needs(needs);
        }
        match &rule.win {
            Win::Prefer(_) => {}
            Win::Procedure(procedure) => needs.similarity |= procedure.needs_similarity,
            Win::Combine(expression) => expression.leaves().iter().for_each(|axiom| axiom.add_needs(form, needs)),
        }
    }

    /// A hash of the user's files that it is made of; `None` if it is all built in.
    pub(crate) fn own_fingerprint(&self) -> Option<Fingerprint> {
        let mut fingerprint = Fingerprint::default();
        if let Some(origin) = &self.origin {
            fingerprint.add(&[origin.text.as_bytes()]);
        }
        for rule in self.rules.both() {
            if let Win::Combine(expression) = &rule.win {
                let parts = expression.leaves().into_iter().filter_map(|part| part.own_fingerprint());
                for part in parts {
                    fingerprint.add(&[&part.0.to_le_bytes()]);
                }
            }
        }
        (fingerprint != Fingerprint::default()).then_some(fingerprint)
    }

    /// Places an error on the first line of the user's file where a rule has this word.
    pub(crate) fn place(&self, error: Error, word: &str) -> Error {
        let Some(Origin { path, text }) = &self.origin else { return error };
        let in_rule =
            |line: &&str| [format!(".{word}"), format!(" in {word}")].iter().any(|written| line.contains(written));
        let prose = |line: &&str| ["meaning", "#"].iter().any(|start| line.trim_start().starts_with(start));
        match (1..).zip(text.lines()).find(|(_, line)| in_rule(line) && !prose(line)) {
            Some((line, _)) => error.at_line(path, line),
            None => error.in_file(path),
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    path: &'a Path,
    find: Find<'a>,
}

impl Reader<'_> {
    fn place(&self, error: Error, offset: usize) -> Error {
        error.at_line(self.path, toml_file::line_of(self.text, offset))
    }

    /// Parses a key's text, or each of its list of texts. Returns them joined, too.
    fn each<T>(
        &self,
        key: &Spanned<toml::Value>,
        joint: &str,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<(Vec<T>, String)> {
        let values = key.get_ref().as_array().map_or(std::slice::from_ref(key.get_ref()), Vec::as_slice);
        let texts: Option<Vec<_>> = values.iter().map(toml::Value::as_str).collect();
        let texts = texts.ok_or_else(|| {
            self.place(Error::input("expected text in quotes, or a list of such texts"), key.span().start)
        })?;
        let offset = |text: &str| key.span().start + self.text[key.span()].find(text).unwrap_or(0);
        let parsed = texts.iter().map(|text| parse(text).map_err(|error| self.place(error, offset(text))));
        Ok((parsed.collect::<Result<_>>()?, texts.join(joint)))
    }

    fn rule(&self, clauses: &Clauses, form: Form) -> Result<(Rule, String)> {
        let only =
            |(mut wins, words): (Vec<Win<_>>, String)| wins.pop().filter(|_| wins.is_empty()).map(|win| (win, words));
        let decided = match (&clauses.prefer, &clauses.procedure, &clauses.combine) {
            (Some(key), None, None) => {
                let (preferences, words) = self.each(key, ", then ", Preference::parse)?;
                (!preferences.is_empty()).then(|| (Win::Prefer(preferences), format!("prefer {words}")))
            }
            (None, Some(key), None) => only(self.each(key, "", Win::procedure)?)
                .map(|(win, name)| (win, format!("decide by the procedure {name}"))),
            (None, None, Some(key)) => {
                only(self.each(key, "", |text| Expression::parse(text, self.find).map(Win::Combine))?)
            }
            _ => None,
        };
        let (win, words) = decided.ok_or_else(|| {
            Error::input("an axiom needs exactly one of `prefer` and `combine`")
                .advise("Add a line like prefer = \"more coverage\".")
                .in_file(self.path)
        })?;
        let when = clauses
            .when
            .as_ref()
            .map(|key| self.each(key, " and ", |text| Condition::parse(text, form)))
            .transpose()?;
        Ok(match when.filter(|(when, _)| !when.is_empty()) {
            Some((when, conditions)) => (Rule { when, win }, format!("when {conditions}: {words}")),
            None => (Rule { when: Vec::new(), win }, words),
        })
    }
}
