//! The names of the checks that need no axiom.

use serde::Serialize;

/// A check that needs no axiom.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(into = "&str")]
pub enum Check {
    /// A query has no results any more.
    Vanished,
    /// A list shrank by half or more, to less than a page.
    Collapsed,
    /// Lists lost a tenth or more.
    Shorter,
    /// All of a list has one score.
    Constant,
    /// The top results are mostly others.
    Upended,
    /// The measure fell significantly.
    Effectiveness,
    /// The first page repeats ids or texts more than it did.
    Duplicates,
    /// Results were taken out of lists that are otherwise as they were.
    Missing,
    /// Much of the collection is gone.
    Deleted,
    /// Over all queries, the top results changed more than a retuning changes them.
    Drift,
    /// One class of queries is upended.
    Group,
    /// Lists have the first stage's order, and did not before.
    Reranker,
    /// The judge finds the results worse.
    Judge,
    /// The values of a feature that the model reads went missing.
    Feature,
}

impl Check {
    /// Every check.
    pub const ALL: [Self; 14] = [
        Self::Vanished,
        Self::Collapsed,
        Self::Shorter,
        Self::Constant,
        Self::Upended,
        Self::Effectiveness,
        Self::Duplicates,
        Self::Missing,
        Self::Deleted,
        Self::Drift,
        Self::Group,
        Self::Reranker,
        Self::Judge,
        Self::Feature,
    ];

    /// Its name in a policy.
    pub fn id(self) -> &'static str {
        match self {
            Self::Vanished => "vanished",
            Self::Collapsed => "collapsed",
            Self::Shorter => "shorter",
            Self::Constant => "constant",
            Self::Upended => "upended",
            Self::Effectiveness => "effectiveness",
            Self::Duplicates => "duplicates",
            Self::Missing => "missing",
            Self::Deleted => "deleted",
            Self::Drift => "drift",
            Self::Group => "group",
            Self::Reranker => "reranker",
            Self::Judge => "judge",
            Self::Feature => "feature",
        }
    }
}

impl From<Check> for &str {
    fn from(check: Check) -> Self {
        check.id()
    }
}
