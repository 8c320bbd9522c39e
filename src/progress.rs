//! How long work reports to whoever started it, and is stopped. The library itself never prints.

use crate::error::{Error, ErrorKind, Result};

/// Hears about work as it goes, from any thread. Every method does nothing by default.
pub trait Progress: Send + Sync {
    /// A stage starts, with this many steps if that is known.
    fn stage(&self, _name: &str, _steps: Option<u64>) {}
    /// Some steps of the current stage are done.
    fn advance(&self, _steps: u64) {}
    /// Something was decided or left out that the user should know of.
    fn notice(&self, _notice: &Notice) {}
    /// Asked between steps. Once it is true it must stay so, and the work ends with [`ErrorKind::Cancelled`].
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Hears nothing.
impl Progress for () {}

impl dyn Progress + '_ {
    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::new(ErrorKind::Cancelled, "the work was cancelled")) } else { Ok(()) }
    }
}

/// Something to tell the user while work goes on. [`Notice::message`] puts it in words.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// The documents are not English, and are analysed as what they seem to be.
    LanguageDetected {
        /// `None` if it is no one language that exir stems.
        language: Option<&'a str>,
        /// The analyser that was chosen.
        analyser: String,
    },
    /// The documents are stemmed as the language that was asked for, and seem to be in another.
    LanguageOverruled {
        /// `None` if it is no one language that exir stems.
        detected: Option<&'a str>,
        /// The language that was asked for.
        asked: &'a str,
    },
    /// There is no collection but the hits of a log.
    FromHits,
    /// A stored index brings this analyser, which is not the default.
    IndexAnalyser(String),
    /// Of a collection's splits, this file has the judgments for the run.
    JudgmentsChosen(&'a std::path::Path),
    /// Grades are words, and are taken as these numbers.
    GradesOfWords(&'a [(String, f64)]),
    /// This many rows of judgments have no grade, and count as unjudged.
    Unrated(usize),
    /// Documents have grades for several subtopics or rounds, and get the highest.
    HighestGrade,
    /// A run's top document has the id of its query.
    IdenticalIds {
        /// The run's name.
        run: &'a str,
        /// For how many queries.
        queries: usize,
    },
    /// A ranker's scores cannot be kept on disk.
    ScoresNotKept(Error),
    /// Scoring failed, and this many scores are kept to resume from.
    ScoresKept(usize),
    /// Scoring goes on from this many kept scores.
    Resuming(usize),
    /// Kept scores are dropped, since the ranker now gives others.
    RankerChanged,
    /// A ranker did not read some texts to their end.
    Truncated {
        /// Its name.
        ranker: &'a str,
        /// How many texts were cut.
        texts: usize,
        /// How many it scored.
        of: usize,
    },
    /// A model does not say whether its column 0 is a file's feature 0 or feature 1, and is taken to keep the numbers.
    NumberingAssumed,
    /// A model has no names for its features, so a table's columns are taken in order.
    ColumnsInOrder(&'a [String]),
    /// These columns of a table hold text, and are no features.
    TextColumns(&'a [String]),
    /// An XGBoost model has trees beyond its best iteration, and all are used.
    AllTreesUsed,
    /// A model takes the features that sparse rows leave out for missing, and not for 0.
    AbsentIsMissing,
    /// An explanation will ask its ranker about this many texts at most.
    RankerCalls(usize),
}
