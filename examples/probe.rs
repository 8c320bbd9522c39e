//! Does a ranker of your own meet the axioms? This one likes long texts, and so fails LNC1.

use exir::{Collection, Dataset, Document, ProbeOptions, RankerSpec, Study, Topics};

fn main() -> exir::Result<()> {
    let words = "apple bread cheese dates eggs flour grapes honey kale leeks mango nuts".split(' ');
    let mut documents = Vec::new();
    for word in words.clone() {
        for dish in ["soup", "pie", "salad", "stew"] {
            documents.push(Document::new(&format!("{word}-{dish}"), format!("A quick {dish} made with fresh {word}.")));
        }
    }
    let study = Study::new(&Collection::new(documents)?, &Topics::new(words.map(|word| (word, word)))?, Vec::new());
    let mut dataset = Dataset::default();
    exir::perturb(&study, &Default::default(), &mut dataset)?;

    let mine = RankerSpec::from_fn("mine", |query, candidate| {
        candidate.text.matches(query).count() as f64 + candidate.text.len() as f64 / 100.0
    });
    let options = ProbeOptions { rankers: vec![mine, RankerSpec::bm25()], ..Default::default() };
    println!("{}", exir::probe(&dataset, &options, &())?.summary.join(" "));
    Ok(())
}
