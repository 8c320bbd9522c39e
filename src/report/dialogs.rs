//! What an axiom's name opens in HTML: its meaning, and pairs that go against it.

use serde::Serialize;

use super::changes::query;
use super::page::Page;
use crate::axiom::{Catalog, Description};
use crate::error::Result;
use crate::pairs::Unavailable;
use crate::pairs::evidence::{Shown, Violation};

#[derive(Serialize)]
pub struct Dialog {
    pub name: String,
    pub page: Page,
}

impl Dialog {
    pub fn new(name: &str, axiom: Option<&Description>) -> Self {
        let mut page = Page::default();
        if let Some(axiom) = axiom {
            page.paragraph(format!("{} {}", axiom.meaning, axiom.details));
            page.note(Vec::from_iter(axiom.rules().into_iter().chain(axiom.credit())).join(" "));
        }
        Self { name: name.to_owned(), page }
    }
}

/// One for each of these axioms, in their order, and then for the built-in ones that could not be used.
pub fn of(axioms: &[Description], unavailable: &[Unavailable]) -> Result<Vec<Dialog>> {
    let catalog = Catalog::built_in()?;
    let unused = catalog.axioms().iter().filter(|axiom| unavailable.iter().any(|other| other.name == axiom.name));
    let unused: Vec<_> = unused.map(|axiom| Description::of(axiom)).collect();
    Ok(axioms.iter().chain(&unused).map(|axiom| Dialog::new(&axiom.name, Some(axiom))).collect())
}

pub fn rank(rank: Option<usize>) -> String {
    rank.map_or_else(|| "unranked".to_owned(), |rank| format!("rank {rank}"))
}

/// The reason, and both texts. `earlier` has the ranks that the two had in a baseline.
pub fn violation(pair: &Violation, earlier: Option<[Option<usize>; 2]>, page: &mut Page) {
    let query = query(&pair.query, &pair.query_text);
    page.paragraph(format!("Query {query}. {} prefers {}: {}.", pair.axiom, pair.preferred.doc, pair.reason));
    for (at, Shown { doc, rank: now, text }) in [&pair.preferred, &pair.other].into_iter().enumerate() {
        let before = earlier.map(|ranks| format!("{} → ", rank(ranks[at]))).unwrap_or_default();
        page.quote(&format!("{doc}, {before}{}", rank(*now)), &text.0);
    }
}
