//! The axioms there are: those compiled in from `axioms/`, and the user's own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, include_dir};

use super::Axiom;
use super::file::Origin;
use crate::data::same_name;
use crate::error::{Error, Result, quote};
use crate::io::source::{self, Lines};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/axioms");

/// Reports list these families first, in this order.
const FAMILIES: &[&str] = &[
    "term-frequency",
    "length",
    "lower-bound",
    "query-aspects",
    "semantic",
    "proximity",
    "prominence",
    "matching",
    "topic",
];

/// Every axiom that can be named.
#[derive(Debug, Clone)]
pub struct Catalog {
    axioms: Vec<Arc<Axiom>>,
}

/// The axioms that a list names.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// The axioms, each once.
    pub axioms: Vec<Arc<Axiom>>,
    /// The user's files among them.
    pub files: Vec<PathBuf>,
}

impl Catalog {
    /// The built-in axioms.
    pub fn built_in() -> Result<Self> {
        let parse = |file: &include_dir::File| {
            let alone = |name: &str| Err(Error::unknown("axiom", name, []));
            Axiom::parse(file.contents_utf8().unwrap_or_default(), file.path(), &alone).map(Arc::new)
        };
        let mut axioms = BUILT_IN.files().map(parse).collect::<Result<Vec<_>>>()?;
        let rank = |axiom: &Axiom| FAMILIES.iter().position(|family| *family == axiom.family).unwrap_or(FAMILIES.len());
        axioms.sort_by_key(|axiom| (rank(axiom), axiom.family.clone(), axiom.name.clone()));
        Ok(Self { axioms })
    }

    /// All its axioms, by family.
    pub fn axioms(&self) -> &[Arc<Axiom>] {
        &self.axioms
    }

    /// The axioms that these items name: axioms, families, sets, expressions, or the user's files
    /// and folders. An item may be a list with commas. Files join the catalog in order, so a later
    /// item can name an earlier file's axiom.
    pub fn select(&mut self, items: &[impl AsRef<str>]) -> Result<Selection> {
        let mut selection = Selection::default();
        for item in items.iter().flat_map(|item| split(item.as_ref())) {
            let found = if self.is_path(item) {
                self.load(Path::new(item), &mut selection.files)?
            } else if item.contains(['(', '+', '*', ' ']) || item.starts_with('-') {
                vec![Arc::new(Axiom::of_expression(item, &|name| self.find(name))?)]
            } else {
                self.find(item)?
            };
            for axiom in found {
                if !selection.axioms.iter().any(|other| other.name == axiom.name) {
                    selection.axioms.push(axiom);
                }
            }
        }
        if selection.axioms.is_empty() {
            return Err(Error::usage("no axioms were named").advise("`exir catalog` lists them."));
        }
        Ok(selection)
    }

    /// The axiom of this name, or the members of this family or set.
    pub(crate) fn find(&self, name: &str) -> Result<Vec<Arc<Axiom>>> {
        let matching =
            |keep: &dyn Fn(&Axiom) -> bool| self.axioms.iter().filter(|axiom| keep(axiom)).cloned().collect::<Vec<_>>();
        let mut found = matching(&|axiom| same_name(&axiom.name, name));
        if found.is_empty() {
            // The reference preferences read judgments or another run, and answers are no search results.
            let in_all =
                |axiom: &Axiom| name == "all" && !groups(axiom).any(|own| ["reference", "answers"].contains(&own));
            found = matching(&|axiom| in_all(axiom) || groups(axiom).any(|group| same_name(group, name)));
        }
        if found.is_empty() {
            return Err(Error::unknown("axiom", name, self.names()));
        }
        Ok(found)
    }

    /// The names of all axioms, families and sets.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.axioms.iter().flat_map(|axiom| groups(axiom).chain([&axiom.name[..]])).chain(["all"])
    }

    /// Adds an axiom from the text of its TOML file, and returns it. Its `name` defaults to `name`, by which
    /// errors place it too.
    pub fn define(&mut self, name: &str, toml: &str) -> Result<Arc<Axiom>> {
        self.add(toml.to_owned(), Path::new(name))
    }

    /// Adds the axiom that prefers more of a feature, under the feature's name.
    pub(crate) fn define_more_of(&mut self, feature: &str) -> Result<Arc<Axiom>> {
        let name = feature.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        let is_free = name.starts_with(char::is_alphabetic) && self.names().all(|known| !same_name(known, &name));
        let keys = [
            ("name", if is_free { name } else { format!("feature-{name}") }),
            ("meaning", format!("Prefer more {feature}.")),
            ("prefer", format!("more feature.{}", feature.replace(' ', "_"))),
            // Nobody has said that more of it is better.
            ("check", "warn".to_owned()),
        ];
        let file = toml::Table::from_iter(keys.map(|(key, value)| (key.to_owned(), value.into())));
        let defined = self.define(&format!("the measure {}", quote(feature)), &file.to_string());
        defined.map_err(|error| {
            error.advise("Give it a name that no axiom has, of letters, digits, hyphens and underscores.")
        })
    }

    /// The built-in axioms and these.
    pub(crate) fn including(axioms: &[Arc<Axiom>]) -> Result<Self> {
        let mut catalog = Self::built_in()?;
        catalog.axioms.extend(axioms.iter().filter(|axiom| axiom.origin.is_some()).cloned());
        Ok(catalog)
    }

    /// The same text twice is one axiom.
    fn add(&mut self, text: String, path: &Path) -> Result<Arc<Axiom>> {
        let mut axiom = Axiom::parse(&text, path, &|name| self.find(name))?;
        if axiom.ours {
            return Err(Error::input("only a built-in axiom can be `ours`").advise("Remove that key.").in_file(path));
        }
        if let Some(other) = self.axioms.iter().find(|other| same_name(&other.name, &axiom.name)) {
            let owner = match &other.origin {
                Some(origin) if origin.text == text => return Ok(Arc::clone(other)),
                Some(origin) => origin.path.display().to_string(),
                None => "a built-in axiom".to_owned(),
            };
            let cause = format!("the name {} is taken by {owner}", quote(&axiom.name));
            return Err(Error::input(cause).advise("Set `name` to something else.").in_file(path));
        }
        axiom.origin = Some(Origin { path: path.to_owned(), text });
        let axiom = Arc::new(axiom);
        self.axioms.push(Arc::clone(&axiom));
        Ok(axiom)
    }

    fn is_path(&self, item: &str) -> bool {
        let path = Path::new(item);
        let written_as_path = item.contains('/') || item.to_lowercase().ends_with(".toml");
        written_as_path || path.exists() && self.find(item).is_err()
    }

    fn load(&mut self, path: &Path, files: &mut Vec<PathBuf>) -> Result<Vec<Arc<Axiom>>> {
        let mut loaded = Vec::new();
        let is_axiom = |file: &PathBuf| {
            !path.is_dir()
                || file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
                    && !file.ends_with("exir.toml")
        };
        for file in source::files(path)?.into_iter().filter(is_axiom) {
            let text = Lines::open(&file)?.into_text()?;
            loaded.push(self.add(text, &file)?);
            files.push(file);
        }
        Ok(loaded)
    }
}

fn groups(axiom: &Axiom) -> impl Iterator<Item = &str> {
    axiom.sets.iter().chain([&axiom.family]).map(String::as_str)
}

/// Splits at the commas that are outside brackets.
fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let outside = move |c: char| {
        depth += i64::from(c == '(') - i64::from(c == ')');
        c == ',' && depth == 0
    };
    list.split(outside).map(str::trim).filter(|item| !item.is_empty())
}
