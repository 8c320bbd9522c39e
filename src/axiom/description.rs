//! An axiom as plain data, for the catalogue and for reports.

use serde::Serialize;

use super::Axiom;
use super::measure::Measure;

/// All that an axiom's file says.
#[derive(Debug, Clone, Serialize)]
pub struct Description {
    /// Its name, such as `TFC1`.
    pub name: String,
    /// The axiom's family.
    pub family: String,
    /// The sets that it is in.
    pub sets: Vec<String>,
    /// What the axiom prefers, in a sentence.
    pub meaning: String,
    /// Who proposed it.
    pub source: String,
    /// More on what it means.
    pub details: String,
    /// Whether equal scores satisfy it.
    pub weak: bool,
    /// Its rule in the relaxed form.
    pub relaxed: String,
    /// Its rule in the strict form.
    pub strict: String,
    /// The measures in its rule, with their meanings.
    pub measures: Vec<String>,
    /// Its worked examples, in the short notation.
    pub examples: Vec<String>,
}

impl Description {
    pub(crate) fn of(axiom: &Axiom) -> Self {
        let mut measures = Vec::new();
        for measure in axiom.rules.both().into_iter().flat_map(|rule| rule.measures()) {
            if let Measure::Builtin { builtin, .. } = measure {
                let described = format!("{}: {}", builtin.name, builtin.meaning);
                if !measures.contains(&described) {
                    measures.push(described);
                }
            }
        }
        Self {
            name: axiom.name.clone(),
            family: axiom.family.clone(),
            sets: axiom.sets.clone(),
            meaning: axiom.meaning.clone(),
            source: axiom.source.clone(),
            details: axiom.details.replace('\n', " "),
            weak: axiom.weak,
            relaxed: axiom.wording.relaxed.clone(),
            strict: axiom.wording.strict.clone(),
            measures,
            examples: axiom.examples.iter().map(|example| example.written.clone()).collect(),
        }
    }
}
