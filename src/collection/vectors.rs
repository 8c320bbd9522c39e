//! Word similarity as the cosine of word vectors.

use std::path::Path;

use compact_str::CompactString;
use foldhash::HashMap;

use super::{Similarity, Word};
use crate::data::Fingerprint;
use crate::error::{Error, Result};
use crate::io;
use crate::text::Analyser;

/// Gives a vector for a word in lower case.
pub trait Embeddings: Send + Sync {
    fn vector(&self, word: &str) -> Option<Vec<f32>>;
    /// A hash of all the vectors.
    fn fingerprint(&self) -> String;
}

/// The vectors of a text file.
pub struct VectorFile(HashMap<CompactString, Box<[f32]>>);

impl VectorFile {
    /// Files list words by frequency, so of `Apple` and `apple` the first is kept.
    pub fn read(path: &Path, analyser: &Analyser) -> Result<Self> {
        let mut vectors = HashMap::default();
        // ConceptNet has the words of many languages, each under its own prefix.
        let concept = format!("/c/{}/", analyser.language.code());
        io::vectors::read(path, &mut |word, vector| {
            let word = word.strip_prefix(&concept).unwrap_or(word);
            // No token holds a space or a hyphen, and phrases are most of some files.
            if !word.contains(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric()) {
                vectors.entry(analyser.fold(word).into()).or_insert_with(|| vector.into());
            }
        })?;
        if vectors.is_empty() {
            return Err(Error::input("none of its keys is a plain word")
                .advise(format!("Give vectors of single words, alone or after {concept}."))
                .in_file(path));
        }
        Ok(Self(vectors))
    }
}

impl Embeddings for VectorFile {
    fn vector(&self, word: &str) -> Option<Vec<f32>> {
        self.0.get(word).map(|vector| vector.to_vec())
    }

    fn fingerprint(&self) -> String {
        let mut fingerprint = Fingerprint::default();
        for (word, vector) in &self.0 {
            fingerprint
                .add(&[word.as_bytes(), &vector.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()]);
        }
        fingerprint.to_string()
    }
}

pub struct Vectors {
    pub name: String,
    pub embeddings: Box<dyn Embeddings>,
}

impl Vectors {
    /// Words are looked up unstemmed.
    fn unit(&self, word: &Word) -> Option<Vec<f32>> {
        let mut vector = self.embeddings.vector(word.form)?;
        let length = dot(&vector, &vector).sqrt();
        for value in &mut vector {
            *value /= length;
        }
        length.is_normal().then_some(vector)
    }
}

impl Similarity for Vectors {
    fn name(&self) -> String {
        format!("the vectors {}", self.name)
    }

    fn fingerprint(&self) -> Option<String> {
        Some(self.embeddings.fingerprint())
    }

    fn knows(&self, word: Word) -> bool {
        self.unit(&word).is_some()
    }

    fn table(&self, query: &[Word], words: &[Word]) -> Vec<f64> {
        let query: Vec<_> = query.iter().map(|word| self.unit(word)).collect();
        let row = |word: &Word| {
            let vector = self.unit(word);
            query.iter().map(move |term| {
                term.as_ref().zip(vector.as_ref()).map_or(0.0, |(a, b)| f64::from(dot(a, b)).clamp(0.0, 1.0))
            })
        };
        words.iter().flat_map(row).collect()
    }
}

/// Summed in eight lanes, which the compiler can keep in registers.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let lanes = a
        .iter()
        .zip(b)
        .fold([0.0; 8], |sums: [f32; 8], (a, b)| std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]));
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
