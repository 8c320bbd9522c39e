//! Occlusion (Qiao et al. 2019): a part's weight is the score lost without it.

use super::units::{TEST_CALLS, Units};
use super::{Case, Finding, Method};
use crate::error::Result;

pub const METHOD: Method = Method {
    name: "occlusion",
    question: "Which parts of this document raise its score?",
    needs_ranker: true,
    options: &["unit"],
    whole_run: false,
    documents: 1..=1,
    explain,
};

fn explain(case: &mut Case) -> Result<Finding> {
    let units = Units::new(&case.asked[0], case.options.unit)?;
    case.plan(units.count() + 1 + TEST_CALLS, 0, 0)?;
    let weights = units.drops(case, &case.query.text.clone())?;
    units.finding(case, &weights)
}
