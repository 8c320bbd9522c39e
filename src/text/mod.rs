//! Text to terms: words, case, stop words, stems and sentences.

mod analyser;
mod language;
mod lexicon;
mod rouge;
mod sentences;
mod splice;
#[cfg(test)]
mod tests;
mod words;

pub use analyser::{Analyser, AnalyserOptions, StopWords};
pub use language::Language;
pub use lexicon::{Lexicon, TermId, Token, Words};
pub use rouge::rouge_l_sum;
pub use sentences::sentences;
pub use splice::splice;
pub use words::words;
