//! Which axioms does a ranker follow? This one counts a query's word, and ignores length.

use exir::{Collection, Document, Run, Study, Topics};

fn main() -> exir::Result<()> {
    let (mut documents, mut results) = (Vec::new(), Vec::new());
    let words = "apple bread cheese dates eggs flour grapes honey kale leeks mango nuts".split(' ');
    for word in words.clone() {
        for (number, count) in [1, 2, 3, 4, 5, 6].repeat(3).into_iter().enumerate() {
            let (id, other_words) = (format!("{word}-{number}"), 10 + 10 * (number / 6) - count);
            documents.push(Document::new(&id, format!("{word} ").repeat(count) + &"filler ".repeat(other_words)));
            results.push((word, id, count as f64));
        }
    }
    let topics = Topics::new(words.map(|word| (word, word)))?;
    // With no axioms named, a diagnosis takes the default set.
    let study = Study::new(&Collection::new(documents)?, &topics, Vec::new());

    let diagnosis = exir::diagnose(&study, &[Run::new("counter", results)?], &Default::default())?;
    println!("{}", diagnosis.summary.join(" "));
    Ok(())
}
