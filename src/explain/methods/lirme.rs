//! LIRME (Verma and Ganguly 2019): a line fitted to the scores of variants near the document.

use super::units::{TEST_CALLS, Units};
use super::{Asks, By, Case, Finding, Method, Scope, variants};
use crate::error::Result;
use crate::explain::options::Unit;

/// The width of the kernel that weighs a variant by its cosine distance from the document.
const WIDTH: f64 = 0.25;

pub const METHOD: Method = Method {
    name: "lirme",
    question: "Which terms move the score of texts near this document?",
    ranker: Asks::Always,
    options: &["samples", "sampling"],
    scope: Scope::Query,
    documents: 1..=1,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let units = Units::new(&case.asked[0], Unit::Term)?;
    let samples = case.plan(variants::FRESH + TEST_CALLS, 1, 200)?;
    let mut points = variants::scored(case, &units, samples + variants::FRESH)?;
    let counts: Vec<_> = units.spans.iter().map(|spans| spans.len() as f64).collect();
    for point in &mut points {
        let sum = |power: i32| {
            counts.iter().zip(&point.features).map(|(count, share)| count * count * share.powi(power)).sum::<f64>()
        };
        let distance = 1.0 - sum(1) / (sum(0) * sum(2)).sqrt().max(1e-9);
        point.weight = (-distance * distance / WIDTH).exp();
    }
    let (line, fit) = variants::fit(case, &points)?;
    let mut finding = units.finding(case, &line.coefficients)?;
    finding.faithfulness.extend(fit);
    Ok(finding)
}
