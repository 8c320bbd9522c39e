//! The way in for a fuzzer.

use std::path::Path;

use crate::axiom::Catalog;
use crate::data::{Features, Qrels, Run, Topics};
use crate::dataset::Dataset;
use crate::error::Result;
use crate::io::source::{Lines, Source};
use crate::io::{Encoding, documents, vectors};
use crate::ranker::RankerSpec;
use crate::trees::Explainer;

/// Reads the file with the reader of this name, if there is one.
#[doc(hidden)]
pub fn fuzz(reader: &str, file: &Path) -> Option<Result<()>> {
    let utf8 = Encoding::default();
    Some(match reader {
        "run" => Run::read(file, None).map(drop),
        "qrels" => Qrels::read(file).map(drop),
        "topics" => Topics::read(file, &Default::default()).map(drop),
        "docs" => Source::open(file, utf8)
            .and_then(|source| documents::read(source, file, &Default::default(), &mut |_, _| Ok(()))),
        "features" => Features::read(file, utf8).map(drop),
        "vectors" => vectors::read(file, &mut |_, _| ()),
        "dataset" => Dataset::read(file).map(drop),
        "axiom" => Lines::open(file)
            .and_then(Lines::into_text)
            .and_then(|text| Catalog::built_in()?.define("own", &text).map(drop)),
        "trees" => explain_a_row(file),
        _ => return None,
    })
}

fn explain_a_row(file: &Path) -> Result<()> {
    let (ranker, row) = (RankerSpec::parse(&format!("trees:{}", file.display()))?, [1.0, f64::NAN, 3.0, 0.0, -2.0]);
    let features = Features::new(["a", "b", "c", "price", "stock"], [("1", "d", row)])?;
    if let Some(file) = ranker.model_file() {
        let model = file.bind(&features)?;
        model.scores(&[&row]);
        Explainer::new(&model, &features).values(&[&row]);
    }
    Ok(())
}
