//! The gate on dense and hybrid search, with an encoder that adds up a random vector for each word.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use exir::{Candidate, Collection, Document, Gate, Policy, RankerSpec, Run, SearchOptions, Study, Topics};
use serde_json::Value;

use crate::catalogue::first_cause;
use crate::faults::normal;
use crate::harness::Folder;

const WIDTH: usize = 256;
const DEPTH: usize = 50;

fn rng(of: impl Hash) -> fastrand::Rng {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    fastrand::Rng::with_seed(hasher.finish())
}

/// The mean of the vectors that a model gives the starts of the longer words.
fn pooled(text: &str, model: u8) -> Vec<f64> {
    let text = text.to_lowercase();
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 3).collect();
    let mut vector = vec![1e-6; WIDTH];
    for word in &words {
        let (mut shared, mut own) = (rng(&word[..4]), rng((word, model)));
        vector.iter_mut().for_each(|x| *x += (shared.f64() - 0.5 + 0.9 * (own.f64() - 0.5)) / words.len() as f64);
    }
    vector
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(x, y)| x * y).sum()
}

fn unit(text: &str, model: u8) -> Vec<f64> {
    let vector = pooled(text, model);
    let length = dot(&vector, &vector).sqrt();
    vector.iter().map(|x| x / length).collect()
}

struct Demo {
    documents: Vec<Document>,
    study: Study,
}

type Scores = Vec<Vec<f64>>;

impl Demo {
    fn new() -> Self {
        let folder = Folder::demo();
        let document = |line: &str| {
            let record: Value = line.parse().unwrap();
            Document::new(record["id"].as_str().unwrap(), record["text"].as_str().unwrap())
        };
        let documents: Vec<_> = folder.read("docs.jsonl").lines().map(document).collect();
        let topics = Topics::new(folder.read("topics.tsv").lines().map(|line| line.split_once('\t').unwrap())).unwrap();
        Self { study: Study::new(&Collection::new(documents.clone()).unwrap(), &topics, Vec::new()), documents }
    }

    /// By query and by document.
    fn scores(&self, of_query: impl Fn(&str) -> Vec<f64>, of_document: impl Fn(usize, &str) -> Vec<f64>) -> Scores {
        let vectors: Vec<_> =
            self.documents.iter().enumerate().map(|(at, document)| of_document(at, &document.text)).collect();
        self.study
            .topics
            .iter()
            .map(|(_, text)| of_query(text))
            .map(|query| vectors.iter().map(|vector| dot(&query, vector)).collect())
            .collect()
    }

    fn sound(&self) -> Scores {
        self.scores(|text| unit(text, 0), |_, text| unit(text, 0))
    }

    /// The top of the scores that are numbers.
    fn run(&self, scores: &Scores) -> Run {
        let mut results = Vec::new();
        for ((query, _), scores) in self.study.topics.iter().zip(scores) {
            let mut ranked: Vec<_> = self.documents.iter().zip(scores).filter(|(_, score)| score.is_finite()).collect();
            ranked.sort_by(|a, b| b.1.total_cmp(a.1));
            results.extend(ranked.into_iter().take(DEPTH).map(|(document, &score)| (query, &document.id, score)));
        }
        Run::new("dense", results).unwrap()
    }

    fn check(&self, baseline: &Run, candidate: &Run, policy: &Policy) -> Gate {
        exir::check(&self.study, Some(baseline), candidate, policy).unwrap()
    }
}

/// New scores from each query's number, document's number, and that query's scores.
fn changed(scores: &Scores, score: impl Fn(usize, usize, &[f64]) -> f64) -> Scores {
    scores.iter().enumerate().map(|(query, row)| (0..row.len()).map(|doc| score(query, doc, row)).collect()).collect()
}

fn rank(doc: usize, row: &[f64]) -> usize {
    row.iter().filter(|&&other| other > row[doc]).count()
}

#[test]
fn each_fault_of_a_vector_search_fails_with_its_cause_and_harmless_changes_pass() {
    let demo = Demo::new();
    let sound = demo.sound();
    let unless = |lost: &dyn Fn(usize, usize, &[f64]) -> bool| {
        changed(&sound, |query, doc, row| if lost(query, doc, row) { f64::NAN } else { row[doc] })
    };
    let signs = |text: &str| pooled(text, 0).iter().map(|x| x.signum()).collect();
    let start = |text: &str, count| text.split(' ').take(count).collect::<Vec<_>>().join(" ");
    let releases = [
        ("documents-missing", unless(&|_, doc, _| doc % 6 == 0)),
        ("documents-missing", unless(&|_, doc, _| doc > 400)),
        (
            "recall",
            unless(&|query, doc, row| rng((query, doc)).f64() < 0.05 + rank(doc, row).min(DEPTH) as f64 / 100.0),
        ),
        (
            "misaligned",
            changed(&sound, |_, doc, row| {
                if doc > 300 {
                    row[doc - 1]
                } else if doc < 300 {
                    row[doc]
                } else {
                    f64::NAN
                }
            }),
        ),
        ("misaligned", changed(&sound, |query, doc, _| sound[if query < 6 { query ^ 1 } else { query }][doc])),
        ("partial-update", demo.scores(|text| unit(text, 0), |doc, text| unit(text, u8::from(doc % 3 == 0)))),
        (
            "normalisation",
            demo.scores(
                |text| pooled(text, 0),
                |doc, text| pooled(text, 0).iter().map(|x| x * (1.0 + rng(doc).f64())).collect(),
            ),
        ),
        ("quantisation", demo.scores(signs, |_, text| signs(text))),
        ("reversed", changed(&sound, |_, doc, row| -row[doc])),
        ("truncation", demo.scores(|text| unit(text, 0), |_, text| unit(&start(text, 15), 0))),
        (
            "query-terms",
            demo.scores(|text| unit(&start(text, text.split(' ').count() - 1), 0), |_, text| unit(text, 0)),
        ),
        ("encoder", demo.scores(|text| unit(text, 1), |_, text| unit(text, 1))),
        ("", changed(&sound, |_, doc, row| 1.0 / (2.0 - row[doc]))),
        ("", changed(&sound, |query, doc, row| row[doc] + 3e-4 * normal(&mut rng((query, doc))))),
        ("", unless(&|_, doc, _| doc % 100 == 0)),
    ];
    let found =
        releases.each_ref().map(|(_, scores)| demo.check(&demo.run(&sound), &demo.run(scores), &Policy::default()));
    let found = found.map(|gate| (first_cause(&gate), gate.passed));
    assert_eq!(found, releases.map(|(cause, _)| (cause.to_owned(), cause.is_empty())));
}

#[test]
fn a_lost_leg_of_a_hybrid_is_named_and_a_change_of_ranker_is_not() {
    let (demo, folder) = (Demo::new(), Folder::demo());
    let [lexical, dense] =
        ["bm25", "minilm"].map(|name| Run::read(&folder.path.join(format!("runs/{name}.trec")), None).unwrap());
    let study = Study::new(
        &exir::Index::temporary(&folder.path.join("docs.jsonl"), &Default::default(), &()).unwrap().into(),
        &demo.study.topics,
        Vec::new(),
    );
    let fused = |legs: &[&Run], gain: fn(usize, f64) -> f64| {
        let mut scores = BTreeMap::new();
        for (query, entries) in legs.iter().flat_map(|leg| leg.rankings()) {
            for (rank, entry) in entries.iter().enumerate() {
                *scores.entry((query, &entry.doc)).or_default() += gain(rank, entry.score);
            }
        }
        let all = Run::new("all", scores.into_iter().map(|((query, doc), score)| (query, doc, score))).unwrap();
        Run::new(
            "hybrid",
            all.rankings()
                .keys()
                .flat_map(|query| all.top(query, 30).iter().map(move |entry| (query, &entry.doc, entry.score))),
        )
        .unwrap()
    };
    let reciprocal: fn(usize, f64) -> f64 = |rank, _| 1.0 / (61.0 + rank as f64);
    let hybrid = fused(&[&lexical, &dense], reciprocal);
    let cause = |baseline: &Run, candidate: &Run| {
        first_cause(&exir::check(&study, Some(baseline), candidate, &Policy::default()).unwrap())
    };
    for broken in
        [fused(&[&lexical], reciprocal), fused(&[&dense], reciprocal), fused(&[&lexical, &dense], |_, score| score)]
    {
        assert_eq!(cause(&hybrid, &broken), "fusion");
    }
    assert_eq!([cause(&dense, &lexical), cause(&lexical, &dense), cause(&lexical, &hybrid)], ["", "", ""]);
}

#[test]
fn a_lost_reranker_is_named_even_if_it_is_lost_for_some_queries_only() {
    let mut demo = Demo::new();
    let first_stage = exir::search(&demo.study, &SearchOptions { depth: Some(30), ..Default::default() }).unwrap().run;
    let ranker = RankerSpec::from_fn("dense", |query, candidate: &Candidate| {
        dot(&unit(query, 0), &unit(candidate.text, 0)) + rng(candidate.text).f64() / 4.0
    });
    let reranked =
        exir::search(&demo.study, &SearchOptions { ranker, run: Some(first_stage.clone()), ..Default::default() })
            .unwrap()
            .run;
    let lists = reranked
        .rankings()
        .keys()
        .enumerate()
        .map(|(at, query)| (query, [&first_stage, &reranked][usize::from(at % 3 > 0)].top(query, 30)));
    let partly = Run::new(
        "partly",
        lists.flat_map(|(query, entries)| entries.iter().map(move |entry| (query, &entry.doc, entry.score))),
    )
    .unwrap();
    demo.study.other_runs = vec![first_stage.clone()];
    for candidate in [&first_stage, &partly] {
        assert_eq!(first_cause(&demo.check(&reranked, candidate, &Policy::default())), "reranker");
    }
}

#[test]
fn any_baseline_ranker_can_be_given_another_prompt() {
    let demo = Demo::new();
    let ranker =
        RankerSpec::from_fn("dense", |query, candidate: &Candidate| dot(&unit(query, 0), &unit(candidate.text, 0)));
    let policy = Policy { baseline_ranker: Some(ranker), ..Policy::default() };
    let prompted = |text: &str| unit(&format!("Represent this sentence for searching relevant passages: {text}"), 0);
    let cause = |scores| first_cause(&demo.check(&demo.run(&demo.sound()), &demo.run(&scores), &policy));
    assert_eq!(cause(demo.scores(prompted, |_, text| unit(text, 0))), "prompt");
    assert_eq!(cause(demo.scores(|text| unit(text, 1), |_, text| unit(text, 1))), "encoder");
}
