//! What a method has to say beside its weights, as data. `report` puts it in words.

use crate::data::DocId;

/// A term with less than this share of the largest weight is not named as a reason for an order.
pub const MINOR: f64 = 0.1;

/// What a finding's terms say about the ranker. It is stated only if they beat random.
#[derive(Debug)]
pub enum Claim {
    /// The document's score rests on the terms with a positive weight, and the others lower it.
    ScoreRestsOn(DocId),
    /// The terms are sentences, out of so many in the document.
    RestsOnSentences {
        doc: DocId,
        sentences: usize,
    },
    Outranks {
        winner: DocId,
        loser: DocId,
    },
    QueryMeans,
    /// From a query term to a window of the document.
    StrongestLink {
        term: String,
        window: String,
    },
    DependsOnFirstTerm,
    AsIfQueryHad,
    BestExplainedBy,
    /// The terms are factors of a run's scores over so many queries.
    FactorsOfRun {
        queries: usize,
    },
    /// They are factors of one document's score, against another's or the mean document's.
    FactorsOfDocument {
        doc: DocId,
        against: Option<DocId>,
    },
    /// They are bands of similarity in a fit. These are the document's lead over the query's mean one, in the fit and in fact.
    Bands {
        doc: DocId,
        fitted: f64,
        actual: f64,
    },
    /// The first so many terms are bins of rarity.
    InsistsOnTerms {
        bins: usize,
    },
    /// The words of an annotation carry the score, and these most of all.
    WordsCarryScore(Vec<String>),
}

/// What holds however the test comes out.
#[derive(Debug)]
pub enum Fact {
    WeightsSumTo(f64),
    FromPadding(TokenSum),
    FromReferences(TokenSum),
    /// The score is the sum of the query tokens' weights. The tokens that the model adds to a query have this much.
    SumOfMatches {
        of_added_tokens: f64,
    },
    AttentionGoes,
    NothingAnswers,
    NoTermAdds,
    /// The edits moved a document, perhaps not as far as the target.
    Moved {
        doc: DocId,
        from: usize,
        to: usize,
        missed: Option<usize>,
    },
    /// The rank-biased overlap that BM25 reaches with the terms, and with the query itself.
    Overlap {
        reached: f64,
        of_query: f64,
    },
    /// So many words were tried, and so many queries were held out.
    Triggers {
        words: usize,
        held_out: usize,
    },
    /// The selector was tested with so many sentences of each document.
    SelectorKeeps {
        k: usize,
    },
    Aspects,
    /// The terms set so many top documents apart from so many bottom ones.
    TopHas {
        top: usize,
        bottom: usize,
    },
}

/// What the weights of a document's tokens come to, and the two scores whose difference that should be.
#[derive(Debug)]
pub struct TokenSum {
    pub sum: f64,
    /// The part that is on no term: on stop words and punctuation.
    pub elsewhere: f64,
    pub score: f64,
    pub baseline_score: f64,
}

/// A limit of an explanation.
#[derive(Debug)]
pub enum Warning {
    WithoutText(usize),
    FewerSamples {
        samples: usize,
        usual: usize,
    },
    /// The ranker orders only this share of the top pairs as the run does.
    OtherRanker {
        agreement: f64,
    },
}

impl Warning {
    /// A ranker that orders fewer than nine pairs in ten as the run does is another ranker.
    pub(super) fn of_agreement(agreement: f64) -> Option<Self> {
        (agreement < 0.9).then_some(Self::OtherRanker { agreement })
    }
}

/// What else is known of a term. It displays and serialises as words.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Note {
    /// The idf of a query term that was left out.
    Idf(f64),
    /// A query term's idf, beside bins of rarity.
    Rarity(f64),
    /// The lowest and the highest idf in a bin.
    IdfRange(f64, f64),
    /// The share of pairs that the terms so far order rightly.
    Covered(f64),
    /// It is the query's own.
    InQuery,
    /// It was added to the query.
    Added,
    /// The window of the document that answers it.
    AnsweredBy(String),
    /// No window does.
    Unanswered,
    /// The fit is worse without it, on held-out queries.
    Needed,
    /// It is an aspect of a result.
    AspectOf {
        /// The result.
        doc: DocId,
        /// No higher result shows it.
        is_new: bool,
    },
    /// How many of the top documents hold it, of how many; then the same of the bottom ones.
    HeldBy([[usize; 2]; 2]),
}
