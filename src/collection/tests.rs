//! The two kinds of index against each other, and against scoring every document.

use super::scoring::{Formula, Scorer};
use super::{Collection, Index, IndexOptions, Word};

#[test]
fn a_counted_index_and_a_kept_one_answer_as_the_documents_do() {
    for seed in 0..5 {
        let (mut rng, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let mut text =
            |most| Vec::from_iter((0..rng.usize(1..most)).map(|_| format!("w{}", 60f64.powf(rng.f64()) as u32)));
        let texts: Vec<_> = (0..if seed == 0 { 40_000 } else { 5 * seed * seed }).map(|_| text(9)).collect();
        let line = |at: usize| format!("d{at}\t{}\n", texts[at].join(" "));
        let (file, options) = (folder.path().join("docs.tsv"), IndexOptions::default());
        std::fs::write(&file, (0..texts.len()).chain([0, 3, 0]).map(line).collect::<String>()).unwrap();
        let both =
            [Index::temporary(&file, &options, &()), Index::create(&file, &folder.path().join("kept"), &options, &())];
        let [counted, kept] = both.map(|index| Collection::from(index.unwrap()));
        assert_eq!(format!("{:?}", counted.summary()), format!("{:?}", kept.summary()));
        for (query, formula) in (0..12).map(|_| text(5)).zip([Formula::BM25, Formula::QUERY_LIKELIHOOD].repeat(6)) {
            let scorer = Scorer::of_terms(formula, query.iter().map(String::as_str), counted.source()).unwrap();
            let score = |text: &Vec<String>| {
                let counts =
                    scorer.terms.iter().map(|term| text.iter().filter(|word| **word == term.term).count() as f64);
                scorer.score(counts, text.len() as f64)
            };
            let mut best: Vec<_> =
                texts.iter().filter(|text| text.iter().any(|word| query.contains(word))).map(score).collect();
            best.sort_by(|a, b| b.total_cmp(a));
            best.truncate(7);
            let found = [&counted, &kept].map(|own| own.search(formula, &query.join(" "), 7).unwrap().unwrap());
            assert_eq!((&found[0], Vec::from_iter(found[0].iter().map(|hit| hit.1))), (&found[1], best));
            let words: Vec<_> = query.iter().map(|term| Word { term, form: term }).collect();
            let tables = [&counted, &kept].map(|own| own.similarity().unwrap().unwrap().table(&words, &words));
            assert_eq!(tables[0], tables[1]);
        }
    }
}
