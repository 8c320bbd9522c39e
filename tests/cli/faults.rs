//! A small BM25 engine with switches for faults. It shares no code with exir's own.

use std::collections::{BTreeMap, HashMap};

use rust_stemmers::{Algorithm, Stemmer};
use serde_json::Value;

use crate::harness::Folder;

pub type Results = Vec<(String, String, f64)>;

/// Each fault, and the cause that should be named for it.
pub const FAULTS: &[(&str, &str)] = &[
    ("idf dropped", "idf"),
    ("idf inverted", "idf"),
    ("length ignored", "length"),
    ("score divided by length", "length"),
    ("counts unsaturated", "term-frequency"),
    ("counts ignored", "term-frequency"),
    ("last query term dropped", "query-terms"),
    ("documents cut to 40%", "truncation"),
    ("stemming lost", "analysis"),
    ("order reversed", "reversed"),
];

const SHORT_LIST: &str = "a an and are as at be but by for if in into is it no not of on or such that the their then there these they this to was will with";

#[derive(Clone, Copy)]
pub struct Engine {
    pub k1: f64,
    pub b: f64,
    /// Dropped beside the short list.
    pub stop_words: &'static str,
    pub shortest_word: usize,
}

/// The textbook's parameters, with question words dropped.
pub const TEXTBOOK: Engine = Engine {
    k1: 1.2,
    b: 0.75,
    stop_words: "what when where which who why how do does did can has have been from were",
    shortest_word: 1,
};
/// Anserini's parameters and stop words, and bm25s's rule for words.
pub const OTHER: Engine = Engine { k1: 0.9, b: 0.4, stop_words: "", shortest_word: 2 };

/// A collection's words, and its first 100 topics.
pub struct Corpus {
    documents: Vec<(String, Vec<String>)>,
    pub topics: Vec<(String, Vec<String>)>,
    stems: HashMap<String, String>,
    /// How many documents hold each stem.
    frequencies: HashMap<String, f64>,
}

impl Corpus {
    pub fn read(folder: &Folder) -> Self {
        let words = |text: &str| {
            text.to_lowercase()
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(String::from)
                .collect::<Vec<_>>()
        };
        let document = |line: &str| {
            let record: Value = line.parse().unwrap();
            let text = |field: &str| record[field].as_str().unwrap_or_default();
            (text("id").to_owned(), words(&format!("{} {}", text("title"), text("text"))))
        };
        let file = folder.names().into_iter().find(|name| name.starts_with("docs.")).unwrap();
        let documents: Vec<_> = folder.read(&file).lines().map(document).collect();
        let topics: Vec<_> = folder
            .read("topics.tsv")
            .lines()
            .take(100)
            .map(|line| line.split_once('\t').unwrap())
            .map(|(id, text)| (id.to_owned(), words(text)))
            .collect();
        let (mut stems, stemmer) = (HashMap::new(), Stemmer::create(Algorithm::English));
        for word in documents.iter().chain(&topics).flat_map(|(_, words)| words) {
            stems.entry(word.clone()).or_insert_with(|| stemmer.stem(word).into_owned());
        }
        let mut frequencies = HashMap::new();
        for stem in documents
            .iter()
            .flat_map(|(_, words)| words.iter().map(|word| &stems[word]).collect::<std::collections::HashSet<_>>())
        {
            *frequencies.entry(stem.clone()).or_default() += 1.0;
        }
        Self { documents, topics, stems, frequencies }
    }

    pub fn stem(&self, word: &str) -> Option<&String> {
        self.stems.get(word)
    }

    /// The words with the highest tf-idf in these documents, one for each stem that the query lacks.
    pub fn feedback_words(&self, ids: &[&str], query: &[String]) -> Vec<&str> {
        let mut counts = BTreeMap::new();
        let words = self.documents.iter().filter(|(id, _)| ids.contains(&&id[..])).flat_map(|(_, words)| words);
        for word in words.filter(|word| word.len() > 4 && query.iter().all(|own| self.stems[own] != self.stems[*word]))
        {
            counts.entry(&self.stems[word]).or_insert((0.0, &word[..])).0 += 1.0;
        }
        let mut weighted: Vec<_> = counts
            .into_iter()
            .map(|(stem, (count, word))| (count * (self.documents.len() as f64 / self.frequencies[stem]).ln(), word))
            .collect();
        weighted.sort_by(|a, b| b.0.total_cmp(&a.0));
        weighted.into_iter().map(|(_, word)| word).collect()
    }

    /// The top 100 of each topic, with one of [`FAULTS`] or with none.
    pub fn search<'a>(&'a self, engine: Engine, fault: &str) -> Results {
        let stop_words: std::collections::HashSet<_> =
            SHORT_LIST.split(' ').chain(engine.stop_words.split(' ')).collect();
        let terms = |words: &'a [String]| {
            let kept =
                words.iter().filter(|word| word.len() >= engine.shortest_word && !stop_words.contains(&word[..]));
            kept.map(|word| if fault == "stemming lost" { word } else { &self.stems[word] }).collect::<Vec<_>>()
        };
        let mut documents: Vec<_> = self.documents.iter().map(|(_, words)| terms(words)).collect();
        let size = documents.len() as f64;
        let mean = |documents: &[Vec<&String>]| documents.iter().map(Vec::len).sum::<usize>() as f64 / size;
        if fault == "documents cut to 40%" {
            let cut = (0.4 * mean(&documents)) as usize;
            documents.iter_mut().for_each(|terms| terms.truncate(cut));
        }
        let mut postings: HashMap<_, BTreeMap<usize, f64>> = HashMap::new();
        for (at, terms) in documents.iter().enumerate() {
            terms.iter().for_each(|term| *postings.entry(*term).or_default().entry(at).or_default() += 1.0);
        }
        let (mean, b, mut results) =
            (mean(&documents), if fault == "length ignored" { 0.0 } else { engine.b }, Vec::new());
        for (query, words) in &self.topics {
            let mut asked = terms(words);
            if fault == "last query term dropped" && asked.len() > 1 {
                asked.pop();
            }
            let mut scores = BTreeMap::new();
            for postings in asked.iter().filter_map(|term| postings.get(term)) {
                let idf = ((size - postings.len() as f64 + 0.5) / (postings.len() as f64 + 0.5)).ln_1p();
                for (&at, &count) in postings {
                    let length = documents[at].len() as f64;
                    let norm = 1.0 - b + b * length / mean;
                    let saturated = |count: f64| count * (engine.k1 + 1.0) / (count + engine.k1 * norm);
                    *scores.entry(at).or_insert(0.0) += match fault {
                        "idf dropped" => saturated(count),
                        "idf inverted" => saturated(count) / idf,
                        "score divided by length" => idf * saturated(count) / length,
                        "counts unsaturated" => idf * count / norm,
                        "counts ignored" => idf * saturated(1.0),
                        _ => idf * saturated(count),
                    };
                }
            }
            let mut ranked: Vec<(usize, f64)> = scores.into_iter().collect();
            ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
            let sign = if fault == "order reversed" { -1.0 } else { 1.0 };
            results.extend(
                ranked
                    .into_iter()
                    .take(100)
                    .map(|(at, score)| (query.clone(), self.documents[at].0.clone(), sign * score)),
            );
        }
        results
    }
}

/// A draw from the standard normal distribution.
pub fn normal(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// Changes that must pass, each with its name.
pub fn harmless(corpus: &Corpus, engine: Engine, sound: &Results) -> Vec<(&'static str, Results)> {
    let mut rng = fastrand::Rng::with_seed(0);
    let rescored = |score: &mut dyn FnMut(f64) -> f64| {
        sound.iter().map(|(query, doc, old)| (query.clone(), doc.clone(), score(*old))).collect()
    };
    vec![
        ("the same run", sound.clone()),
        ("k1 up by 0.1", corpus.search(Engine { k1: engine.k1 + 0.1, ..engine }, "")),
        ("b down by 0.03", corpus.search(Engine { b: engine.b - 0.03, ..engine }, "")),
        ("0.3% noise", rescored(&mut |score| score * (1.0 + 0.003 * normal(&mut rng)))),
        // Half precision keeps 10 bits of the 52.
        ("half precision", rescored(&mut |score| f64::from_bits((score.to_bits() + (1 << 41)) >> 42 << 42))),
        ("monotone rescaling", rescored(&mut |score| score.sqrt() - 100.0)),
    ]
}

/// Gives each query's scores to its documents in another order.
pub fn rearranged(results: &Results, mut rearrange: impl FnMut(usize, &mut [f64])) -> Results {
    let mut results = results.clone();
    results.sort_by(|a, b| a.0.cmp(&b.0).then(b.2.total_cmp(&a.2)));
    for (number, ranking) in results.chunk_by_mut(|a, b| a.0 == b.0).enumerate() {
        let mut scores: Vec<_> = ranking.iter().map(|result| result.2).collect();
        rearrange(number, &mut scores);
        ranking.iter_mut().zip(scores).for_each(|(result, score)| result.2 = score);
    }
    results
}
