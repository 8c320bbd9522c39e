//! Shows axioms: all of them in a table, or a few in full.

use serde::Serialize;

use super::Layout;
use super::dialogs::{self, Dialog};
use super::page::{Block, Page, Table};
use crate::axiom::{Axiom, Description, measure};
use crate::error::Result;
use crate::pairs::SCHEMA;

/// What `exir catalog` reports.
#[derive(Serialize)]
pub struct Listing {
    schema: u32,
    /// All that their files say.
    pub axioms: Vec<Description>,
    #[serde(skip)]
    in_full: bool,
}

impl Description {
    /// Its rule, and the strict one if that differs.
    pub(super) fn rules(&self) -> Vec<String> {
        let strict = (self.strict != self.relaxed).then(|| format!("Strict rule: {}.", self.strict));
        [format!("Rule: {}.", self.relaxed)].into_iter().chain(strict).collect()
    }

    pub(super) fn credit(&self) -> Option<String> {
        (!self.source.is_empty()).then(|| format!("Source: {}.", self.source))
    }

    fn describe(&self, page: &mut Page) {
        page.heading(&self.name);
        let weak = if self.weak { "Equal scores satisfy it." } else { "" };
        page.paragraph(
            [&self.meaning, &self.details, weak]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(" "),
        );
        let mut facts = self.rules();
        facts.extend(self.measures.iter().cloned());
        facts.push(format!(
            "Family: {}.{}",
            self.family,
            if self.sets.is_empty() { String::new() } else { format!(" Sets: {}.", self.sets.join(", ")) }
        ));
        facts.extend(self.credit());
        page.list(facts);
        if !self.examples.is_empty() {
            page.0.push(Block::Code(self.examples.clone()));
        }
    }
}

impl Listing {
    pub(crate) fn new<'a>(axioms: impl Iterator<Item = &'a Axiom>, in_full: bool) -> Self {
        Self { schema: SCHEMA, axioms: axioms.map(Description::of).collect(), in_full }
    }
}

impl Layout for Listing {
    fn title(&self) -> String {
        "Axioms".to_owned()
    }

    fn dialogs(&self) -> Result<Vec<Dialog>> {
        dialogs::of(if self.in_full { &[] } else { &self.axioms }, &[])
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        if self.in_full {
            for entry in &self.axioms {
                entry.describe(&mut page);
            }
            page.note(
                "`same` is equal in the strict form and within 10% in the relaxed one. An example reads: query | first document | \
                 second document -> strict verdict, relaxed verdict. a^3 is three a's, and a:2 has idf 2 where others have 1. \
                 Similarities are a-b 0.8, a-c 0.1, b-c 0.2, a-s 0.5 and b-r 0.7.",
            );
        } else {
            let mut table = Table::new(&["Axiom", "Family", "Set", "Meaning"]);
            for entry in &self.axioms {
                table.row(
                    [&entry.name, &entry.family, &entry.sets.first().cloned().unwrap_or_default(), &entry.meaning]
                        .map(Into::into),
                );
            }
            page.table(table);
            page.note(
                "`exir catalog NAME` shows an axiom, a family or a set in full. The set `default` holds `classic` too.",
            );
        }
        page
    }

    fn table(&self) -> Table {
        let mut table = Table::new(&["name", "family", "sets", "meaning", "source", "relaxed", "strict"]);
        for entry in &self.axioms {
            table.row(
                [
                    &entry.name,
                    &entry.family,
                    &entry.sets.join(" "),
                    &entry.meaning,
                    &entry.source,
                    &entry.relaxed,
                    &entry.strict,
                ]
                .map(Into::into),
            );
        }
        table
    }
}

/// The measures that rules can name.
#[derive(Serialize)]
pub struct Measures {
    schema: u32,
    /// Each one's meaning, by its name.
    pub measures: std::collections::BTreeMap<&'static str, &'static str>,
}

impl Default for Measures {
    fn default() -> Self {
        Self { schema: SCHEMA, measures: measure::builtins().map(|builtin| (builtin.name, builtin.meaning)).collect() }
    }
}

impl Layout for Measures {
    fn title(&self) -> String {
        "Measures".to_owned()
    }

    fn page(&self) -> Page {
        Page(vec![Block::Table(self.table())])
    }

    fn table(&self) -> Table {
        let mut table = Table::new(&["Measure", "Meaning"]);
        for (&name, &meaning) in &self.measures {
            table.row([name.into(), meaning.into()]);
        }
        table
    }
}
