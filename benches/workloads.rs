//! exir's side of the comparisons in `measure.py`, and the generated collection. Prints JSON.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use exir::internals::{Block, FeatureSet, Forest, Seed, Settings, Similarity, TrainingRows, Word, use_similarity};
use exir::{
    AnalyserOptions, Catalog, Collection, Index, IndexOptions, PairOptions, PairTable, Run, StopWords, Study,
    TopicFields, Topics,
};
use serde_json::{Value, json};

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().unwrap();
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["axioms", folder, names] => axioms(Path::new(folder), names),
        ["forest", table] => forest(table),
        ["generate", folder, documents, queries] => {
            generate(Path::new(folder), documents.parse().unwrap(), queries.parse().unwrap())
        }
        _ => json!("measure.py runs this"),
    };
    println!("{result}");
}

/// The stand-in for word similarity that the peer's driver uses, so that both do the same work.
struct SharedCharacters;

impl Similarity for SharedCharacters {
    fn name(&self) -> String {
        "shared characters".to_owned()
    }

    fn knows(&self, _: Word) -> bool {
        true
    }

    fn table(&self, query: &[Word], words: &[Word]) -> Vec<f64> {
        let characters = |word: &Word| word.form.chars().fold(0u128, |set, c| set | 1 << (c as u32 % 128));
        let query: Vec<_> = query.iter().map(characters).collect();
        words
            .iter()
            .map(characters)
            .flat_map(|word| query.iter().map(move |term| f64::from((word & term).count_ones()) / 128.0))
            .collect()
    }
}

/// Fetching, analysing and judging, each time from a freshly opened index. The median of nine.
fn axioms(folder: &Path, names: &str) -> Value {
    let analyser = AnalyserOptions { no_stem: true, stop_words: Some(StopWords::None), language: None };
    let scratch = tempfile::tempdir().unwrap();
    Index::create(
        &folder.join("docs.jsonl.gz"),
        scratch.path(),
        &IndexOptions { analyser: analyser.clone(), ..IndexOptions::default() },
        &(),
    )
    .unwrap();
    let (topics, run) = (
        Topics::read(&folder.join("topics.tsv"), &TopicFields::default()).unwrap(),
        Run::read(&folder.join("runs/bm25.trec.gz"), None).unwrap(),
    );
    let rate = |_| {
        let mut collection = Collection::from(Index::open(scratch.path(), &analyser).unwrap());
        use_similarity(&mut collection, Box::new(SharedCharacters));
        let study = Study::new(&collection, &topics, Catalog::built_in().unwrap().select(&[names]).unwrap().axioms);
        let started = Instant::now();
        (judge_all(&study, &run, 100) as f64 / started.elapsed().as_secs_f64()) as u64
    };
    let mut rates: Vec<_> = (0..9).map(rate).collect();
    rates.sort_unstable();
    json!({"pairs_per_second": rates[4]})
}

/// Fetches, analyses and judges every pair of a run's top documents. Returns how many there are.
fn judge_all(study: &Study, run: &Run, depth: usize) -> usize {
    let mut pairs = 0;
    let count = |table: PairTable| {
        pairs += table.pairs.len();
        Ok(())
    };
    exir::pairs(study, run, &PairOptions { depth, ..PairOptions::default() }, count).unwrap();
    pairs
}

/// Five folds within each query and five across them, as the peer's driver makes them.
fn forest(table: &str) -> Value {
    let (text, mut queries) = (std::fs::read_to_string(table).unwrap(), BTreeMap::<_, Vec<_>>::new());
    for cells in text.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        let bits = |wanted| {
            (0..).zip(&cells[3..]).filter(|(_, cell)| **cell == wanted).fold(0, |bits, (bit, _)| bits | 1 << bit)
        };
        queries.entry(cells[0]).or_default().push(Block { positive: bits("1"), negative: bits("-1") });
    }
    let features = FeatureSet::all(text.lines().next().unwrap().split('\t').count() - 3);
    let validate = |groups: Vec<Vec<(usize, Block)>>| {
        let (started, mut credit, mut tested) = (Instant::now(), 0.0, 0.0);
        for (group, fold) in groups.iter().flat_map(|group| (0..5).map(move |fold| (group, fold))) {
            let [mut training, mut test] = [(); 2].map(|()| TrainingRows::new(&features));
            for &(number, block) in group {
                if number % 5 == fold { &mut test } else { &mut training }.add(std::iter::once(block));
            }
            // Asking for importance grows every branch, as scikit-learn does.
            let (margins, _) = Forest { training: &training, settings: Settings::PAPER, seed: Seed(0) }
                .margins_and_importance(test.rows());
            for (margin, counts) in margins.into_iter().zip(&test.counts) {
                let [first, second] = counts.map(f64::from);
                credit += if margin == 0.0 {
                    (first + second) / 2.0
                } else if margin > 0.0 {
                    first
                } else {
                    second
                };
                tested += first + second;
            }
        }
        json!({"seconds": started.elapsed().as_secs_f64() / (5 * groups.len()) as f64, "accuracy": credit / tested})
    };
    let shuffled = |rows: &Vec<Block>| {
        let mut rows = rows.clone();
        Seed(0).rng().shuffle(&mut rows);
        rows.into_iter().enumerate().collect()
    };
    let pooled =
        queries.values().enumerate().flat_map(|(query, rows)| rows.iter().map(move |&row| (query, row))).collect();
    json!({"per query": validate(queries.values().map(shuffled).collect()), "pooled": validate(vec![pooled])})
}

/// Passages of about 56 words from a Zipfian vocabulary of three million, whose commonest are stop words.
fn generate(folder: &Path, documents: usize, queries: usize) -> Value {
    let stop_words: Vec<_> = "the of and a to in is for that or on are as it with be by you an at from your this can was have not which if will".split(' ').collect();
    let mut rng = Seed(0).rng();
    let mut text = |length: std::ops::Range<u32>| {
        let mut text = Vec::new();
        for _ in 0..rng.u32(length) {
            let mut rank = 3e6f64.powf(rng.f64()) as usize - 1;
            match stop_words.get(rank) {
                Some(word) => text.extend(word.bytes()),
                None => {
                    while rank > 0 {
                        text.extend([b"bcdfghjklmnpqrstvwxz"[rank % 20], b"aeiou"[rank / 20 % 5]]);
                        rank /= 100;
                    }
                }
            }
            text.push(b' ');
        }
        text
    };
    for (name, count, length) in [("collection.tsv", documents, 20..93), ("queries.tsv", queries, 3..10)] {
        let mut out = BufWriter::new(File::create(folder.join(name)).unwrap());
        for id in 0..count {
            write!(out, "{id}\t")
                .and_then(|()| out.write_all(&text(length.clone())))
                .and_then(|()| writeln!(out))
                .unwrap();
        }
        out.flush().unwrap();
    }
    json!({"documents": documents})
}
