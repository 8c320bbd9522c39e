//! Did a release break the ranker? This one has lost BM25's length normalisation.

use exir::{Collection, Document, Policy, RankerSpec, Report, SearchOptions, Study, Topics};

fn main() -> exir::Result<()> {
    let words = "apple bread cheese dates eggs flour grapes honey kale leeks mango nuts".split(' ');
    let mut documents = Vec::new();
    for word in words.clone() {
        for number in 0..60 {
            let parts = [("filler", number % 7 * 9), (word, 1 + number % 4), ("filler", number % 11 * 5)];
            let text: String = parts.iter().map(|(word, times)| format!("{word} ").repeat(*times)).collect();
            documents.push(Document::new(&format!("{word}-{number}"), text).with("title", format!("No. {number}")));
        }
    }
    let study = Study::new(&Collection::new(documents)?, &Topics::new(words.map(|word| (word, word)))?, Vec::new());
    let search = |spec| exir::search(&study, &SearchOptions { ranker: RankerSpec::parse(spec)?, ..Default::default() });
    let (production, release) = (search("production=bm25")?.run, search("release=bm25:b=0")?.run);

    let gate = exir::check(&study, Some(&production), &release, &Policy::default())?;
    print!("{}", gate.render(exir::Format::Text, Default::default())?);
    assert!(!gate.passed && gate.causes[0].id == "length");
    Ok(())
}
