//! An axiom as plain data, for the catalogue and for reports.

use serde::Serialize;

use super::measure::Measure;
use super::{Axiom, Form};

/// All that an axiom's file says.
#[derive(Debug, Clone, Serialize)]
pub struct Description {
    pub name: String,
    pub family: String,
    pub sets: Vec<String>,
    pub meaning: String,
    pub source: String,
    pub details: String,
    pub weak: bool,
    pub relaxed: String,
    pub strict: String,
    /// The measures in its rule, with their meanings.
    pub measures: Vec<String>,
    pub examples: Vec<String>,
}

impl Description {
    pub fn of(axiom: &Axiom) -> Self {
        let mut measures = Vec::new();
        for measure in axiom.rules.iter().flat_map(|rule| rule.measures()) {
            if let Measure::Builtin(builtin, _) = measure {
                let described = format!("{}: {}", builtin.name, builtin.meaning);
                measures.extend((!measures.contains(&described)).then_some(described));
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
            relaxed: axiom.wording[Form::Relaxed as usize].clone(),
            strict: axiom.wording[Form::Strict as usize].clone(),
            measures,
            examples: axiom.examples.iter().map(|example| example.written.clone()).collect(),
        }
    }
}
