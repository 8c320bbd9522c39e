//! What can be seen and changed inside a model. The methods and probes that look there know only this.

use std::ops::Range;

use serde::Serialize;

use crate::error::Result;
use crate::progress::Progress;
use crate::stats::Seed;

/// A token as the model reads it.
#[derive(Debug, Clone)]
pub struct Token {
    /// As the vocabulary has it, such as `##ing`.
    pub text: String,
    pub place: Place,
}

/// Where a token comes from.
#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    /// The model adds it: a separator, a prompt or padding.
    Special,
    Query,
    /// These bytes of the document.
    Document(Range<usize>),
}

impl Token {
    /// Whether it is part of this stretch of the document.
    pub fn overlaps(&self, span: &Range<usize>) -> bool {
        matches!(&self.place, Place::Document(own) if own.start < span.end && span.start < own.end)
    }

    pub fn is_of_document(&self) -> bool {
        matches!(self.place, Place::Document(_))
    }
}

/// What stands in for a document's tokens, one for one, in the input that a score is compared with.
#[derive(Debug, Clone, Copy)]
pub enum Baseline<'a> {
    Padding,
    /// This text's tokens, cut or repeated to the same number.
    Text(&'a str),
}

/// A score less its baseline's, divided among the tokens.
#[derive(Debug)]
pub struct Attribution {
    pub score: f64,
    pub baseline_score: f64,
    /// One for each of [`Internals::tokens`].
    pub weights: Vec<f64>,
}

/// How alike each token of a query is to each token of a document.
#[derive(Debug)]
pub struct Similarities {
    pub query: Vec<Token>,
    pub document: Vec<Token>,
    /// A row for each of `query`.
    pub rows: Vec<Vec<f32>>,
}

/// How a model scores a document for a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// It reads the two together.
    CrossEncoder,
    /// Each has one vector, dense or sparse.
    BiEncoder,
    /// Each has a vector for each token, as in ColBERT.
    LateInteraction,
}

/// An attention head. Both count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Head {
    /// Its layer.
    pub layer: usize,
    /// Its place in the layer.
    pub head: usize,
}

/// A text's vectors at one layer.
#[derive(Debug)]
pub struct LayerVectors {
    /// Of the whole text, in the light of the query.
    pub text: Vec<f32>,
    /// Of each word that was asked about; `None` for one that the model does not read.
    pub words: Vec<Option<Vec<f32>>>,
}

/// Gives a query's and a text's vectors, with those of the words at these places: first the embeddings', then each layer's.
pub type LayerReader<'a> = Box<dyn Fn(&str, &str, &[Range<usize>]) -> Result<Vec<LayerVectors>> + Sync + 'a>;

/// Two texts for one query. Activations are taken from the first, and put into the second.
#[derive(Debug, Clone, Copy)]
pub struct Contrast<'a> {
    pub query: &'a str,
    pub source: &'a str,
    pub target: &'a str,
}

/// The target's scores, each with one activation taken from the source.
#[derive(Debug)]
pub struct Patched {
    /// With each of [`Internals::heads`] in turn.
    pub by_head: Vec<f64>,
    /// With all of the first layer's input, which must give the source's score.
    pub whole_input: f64,
    /// With a head's output from its own pass, which must change nothing.
    pub itself: f64,
}

/// The mean output of each layer's heads, side by side.
#[derive(Debug)]
pub struct HeadMeans(pub Vec<Vec<f32>>);

/// A model's inside. Where query and document are read apart, this is the document's pass.
pub trait Internals: Send + Sync {
    fn family(&self) -> Family;

    /// Layer by layer.
    fn heads(&self) -> Vec<Head>;

    /// The tokens of the pass that reads this text.
    fn tokens(&self, query: &str, text: &str) -> Result<Vec<Token>>;

    /// Follows the straight line from the baseline's word embeddings to the text's, and divides each of
    /// `steps` changes of score by DeepLIFT's rules. Many steps give integrated gradients.
    fn attribute(
        &self,
        query: &str,
        text: &str,
        baseline: Baseline,
        steps: usize,
        progress: &dyn Progress,
    ) -> Result<Attribution>;

    /// How the score would change with each of these words before the text, by the gradient at that place (HotFlip).
    fn slopes(&self, query: &str, text: &str, words: &[&str]) -> Result<Vec<f64>>;

    /// For each layer, the share of its attention that each of [`tokens`](Self::tokens) receives.
    fn attention(&self, query: &str, text: &str) -> Result<Vec<Vec<f64>>>;

    /// Late interaction gives the very products that it scores by. A bi-encoder gives the cosines of its last
    /// layer, and a cross-encoder, whose layers mix the two texts, those of its word embeddings.
    fn similarities(&self, query: &str, texts: &[&str]) -> Result<Vec<Similarities>>;

    /// Reads the model's layers or, with a seed, those of an untrained model of the same shape.
    fn layers(&self, untrained: Option<Seed>) -> Result<LayerReader<'_>>;

    /// The source's and the target's score once they are padded to one length. `None` if they are not
    /// edits of each other.
    fn padded_scores(&self, contrast: Contrast) -> Result<Option<[f64; 2]>>;

    /// Activation patching of the padded texts.
    fn patch(&self, contrast: Contrast) -> Result<Patched>;

    /// The heads' mean outputs over the tokens of these targets.
    fn head_means(&self, contrasts: &[Contrast]) -> Result<HeadMeans>;

    /// The source's and the target's score when these heads always give their mean output.
    fn ablate(&self, contrast: Contrast, heads: &[Head], means: &HeadMeans) -> Result<[f64; 2]>;
}
