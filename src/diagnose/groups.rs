//! A diagnosis broken down by classes of queries. It describes them, and tests nothing.

use serde::Serialize;

use super::RunReport;
use crate::data::{QueryId, Run};
use crate::error::{Error, Result};
use crate::fidelity::Observed;
use crate::message::Message;
use crate::pairs::agreement::{Agreements, FEW_PAIRS};
use crate::pairs::{CandidateLoader, Study, classes};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::{Estimate, Ratio, Seed, mean};

const GROUP_LIMIT: usize = 1000;

/// One run on some of its queries.
#[derive(Debug, Clone, Serialize)]
pub struct GroupReport {
    /// An automatic class such as `question`, or a value of the field.
    pub name: String,
    /// The field of the topics; `None` for an automatic class.
    pub field: Option<String>,
    /// What its queries have in common, in words that can follow "queries".
    pub meaning: String,
    /// How many of them the run answers.
    pub queries: usize,
    /// The fidelity on them of the forests that were fitted across all groups.
    pub fidelity: Estimate,
    /// The mean nDCG@10 of those that are judged.
    pub ndcg: Option<f64>,
    /// Each axiom's agreement on them.
    pub axioms: Vec<GroupAgreement>,
}

/// One axiom on one group.
#[derive(Debug, Clone, Serialize)]
pub struct GroupAgreement {
    /// The axiom's name.
    pub name: String,
    /// The pairs where it prefers a document.
    pub pairs: u64,
    /// `None` with too few of those.
    pub agreement: Option<f64>,
    /// Its 95% interval, over queries.
    pub interval: Option<[f64; 2]>,
}

/// Groups all the queries that the run answers, those without a pair too.
pub fn of(
    study: &Study,
    run: &Run,
    asked: &[String],
    observed: &Observed,
    report: &RunReport,
) -> Result<Vec<GroupReport>> {
    let loader = CandidateLoader::of_texts(study);
    let ids: Vec<_> =
        run.rankings.keys().filter(|query| !asked.is_empty() && study.topics.get(query).is_some()).collect();
    let has_unknown_word = |query: &QueryId| {
        loader.load(query, []).map(|loaded| loaded.query.terms.iter().any(|term| !term.in_collection))
    };
    let queries = ids.into_iter().map(|query| Ok((query, has_unknown_word(query)?))).collect::<Result<Vec<_>>>()?;
    let by_query = if asked.is_empty() { Agreements::new() } else { observed.agreements() };
    let (classes, seed) = (classes::named(&queries, &study.topics, asked), Seed(study.seed));
    if classes.len() > GROUP_LIMIT {
        let cause = Message::option("group-by").then(format!(" gives more than {GROUP_LIMIT} groups"));
        return Err(Error::usage(cause).advise("That is the limit. Choose a field with fewer values."));
    }
    let group = |class: classes::Class| {
        let ids = || class.members.iter().map(|&at| queries[at].0);
        let table: Vec<_> = ids().filter_map(|id| by_query.get(id).cloned()).collect();
        let bootstrap = Bootstrap::new(&table, report.axioms.len(), seed);
        let agreement = |at: usize| {
            let pairs = table.iter().map(|row| row[at].whole as u64).sum();
            let Estimate { mean, interval } =
                if pairs < FEW_PAIRS { Estimate::default() } else { bootstrap.column(at) };
            GroupAgreement { name: report.axioms[at].name.clone(), pairs, agreement: mean, interval }
        };
        GroupReport {
            queries: class.members.len(),
            fidelity: Bootstrap::of(ids().map(|id| Ratio::of(report.fidelity.query.by_query.get(id).copied())), seed),
            ndcg: mean(ids().filter_map(|id| report.judged.as_ref()?.ndcg_by_query.get(id).copied())),
            axioms: (0..report.axioms.len()).map(agreement).collect(),
            name: class.name,
            field: class.field,
            meaning: class.meaning,
        }
    };
    Ok(classes.into_iter().map(group).collect())
}
