//! The hot loops, on the demo collection: `cargo bench`.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;

use criterion::{Criterion, criterion_group, criterion_main};
use exir::internals::{Analyser, Bootstrap, Forest, Lexicon, Ratio, Row, Seed, Settings, TrainingRows, judge_all};
use exir::{Catalog, Collection, Index, IndexOptions, Language, Run, Study, TopicFields, Topics};

fn documents(criterion: &mut Criterion) {
    let demo = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/demo");
    let text = std::fs::read_to_string(demo.join("docs.jsonl")).unwrap();
    let mut lexicon = Lexicon::new(Arc::new(Analyser::of(Language::ENGLISH)));
    criterion.bench_function("analyse", |bench| bench.iter(|| lexicon.analyse(black_box(&text))));

    let collection =
        Collection::from(Index::temporary(&demo.join("docs.jsonl"), &IndexOptions::default(), &()).unwrap());
    let topics = Topics::read(&demo.join("topics.tsv"), &TopicFields::default()).unwrap();
    let run = Run::read(&demo.join("runs/minilm.trec"), None).unwrap();
    for (name, axioms) in [("fetch", "AND"), ("similarity", "STMC1"), ("pairs", "classic")] {
        let study = Study::new(&collection, &topics, Catalog::built_in().unwrap().select(&[axioms]).unwrap().axioms);
        criterion.bench_function(name, |bench| bench.iter(|| judge_all(&study, &run, 50).unwrap()));
    }
}

fn models(criterion: &mut Criterion) {
    let mut rng = Seed(0).rng();
    let mut row = |_| {
        let (speaks, signs) = (rng.u64(..) & rng.u64(..1 << 20), rng.u64(..) | rng.u64(..));
        Row { positive: speaks & signs, negative: speaks & !signs }
    };
    let (examples, test): (TrainingRows, Vec<_>) =
        ((0..4500).map(&mut row).collect(), (0..500).map(&mut row).collect());
    let forest = Forest { examples: &examples, features: (1 << 20) - 1, settings: Settings::PAPER, seed: Seed(0) };
    criterion.bench_function("forest", |bench| bench.iter(|| forest.margins(&test)));

    let table = vec![vec![Ratio::new(1, 2); 24]; 1000];
    criterion.bench_function("bootstrap", |bench| bench.iter(|| Bootstrap::new(&table, 24, Seed(0)).mean_of_columns()));
}

criterion_group!(loops, documents, models);
criterion_main!(loops);
