//! The hot loops, on the demo collection: `cargo bench`.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;

use criterion::{Criterion, criterion_group, criterion_main};
use exir::internals::{
    Analyser, Block, Bootstrap, FeatureSet, Forest, Lexicon, Ratio, Rows, Seed, Settings, TrainingRows,
};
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
        criterion.bench_function(name, |bench| {
            bench.iter(|| exir::pairs(&study, &run, &Default::default(), |_| Ok(())).unwrap())
        });
    }
}

fn models(criterion: &mut Criterion) {
    let mut rng = Seed(0).rng();
    let mut row = |_| {
        let (speaks, signs) = (rng.u64(..) & rng.u64(..1 << 20), rng.u64(..) | rng.u64(..));
        Block { positive: speaks & signs, negative: speaks & !signs }
    };
    let [train, test] = [4500, 500].map(|count| Rows { width: 1, blocks: (0..count).map(&mut row).collect() });
    let training = TrainingRows::of(&FeatureSet::all(20), train.iter());
    let forest = Forest { training: &training, settings: Settings::PAPER, seed: Seed(0) };
    criterion.bench_function("forest", |bench| bench.iter(|| forest.margins(&test)));

    let table = vec![vec![Ratio::new(1, 2); 24]; 1000];
    criterion.bench_function("bootstrap", |bench| bench.iter(|| Bootstrap::new(&table, 24, Seed(0)).mean_of_columns()));
}

criterion_group!(loops, documents, models);
criterion_main!(loops);
