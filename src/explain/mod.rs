//! Why a ranker put these documents where it did: by axioms, or by words.

pub mod by_axioms;
pub mod methods;
pub mod sentences;
