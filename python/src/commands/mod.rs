//! Each command: it takes its keywords, loads its inputs and calls the library's function.

mod datasets;
mod questions;
mod runs;

use exir::{Measures, Result};

use crate::call::Call;
use crate::errors::usage;
use crate::results::{Collection, Output};

pub fn run(command: &str, call: Call) -> Result<Output> {
    match command {
        "axioms" => questions::axioms(call),
        "compare" => questions::compare(call),
        "check" => questions::check(call),
        "explain" => questions::explain(call),
        "fit" => questions::fit(call),
        "pairs" => runs::pairs(call),
        "rerank" => runs::rerank(call),
        "search" => runs::search(call),
        "probe" => datasets::probe(call),
        "dataset read" => datasets::read(call),
        "dataset mine" => datasets::mine(call),
        "dataset perturb" => datasets::perturb(call),
        "dataset abnirml" => datasets::abnirml(call),
        "dataset ares" => datasets::ares(call),
        "dataset import" => datasets::import(call),
        "dataset export" => datasets::export(call),
        "collection" => collection(call),
        "index" => index(call),
        "catalog" => catalog(call),
        "demo" => demo(call),
        _ => Err(usage(format!("there is no command `{command}`"))),
    }
}

fn required<T>(value: Option<T>, keyword: &str) -> Result<T> {
    value.ok_or_else(|| usage(format!("`{keyword}` is needed")))
}

fn collection(mut call: Call) -> Result<Output> {
    call.start()?;
    Ok(Output::Collection(Collection { collection: call.loader.collection()?, loader: call.finish() }))
}

fn index(mut call: Call) -> Result<Output> {
    let folder = std::path::PathBuf::from(required(call.loader.sources.index.take(), "index")?);
    call.start()?;
    if call.loader.sources.loaded_collection.is_some() {
        return Err(usage("a stored index is built from files".to_owned())
            .advise("Save the documents, for instance as Parquet, and give that file as --docs."));
    }
    let mut loader = call.loader.clone();
    loader.will_write(&folder)?;
    let built = exir::index(&loader.documents()?, &folder, &loader.sources.index_options, &*call.link)?;
    call.loader.claim(&loader.documents()?)?;
    call.loader.claim(&folder)?;
    Ok(Output::Collection(Collection { collection: built.index.into(), loader: call.finish() }))
}

fn catalog(mut call: Call) -> Result<Output> {
    let (names, definitions) = call.axiom_keywords("axioms")?;
    let (measures, test) = (call.keywords.flag("measures")?, call.keywords.flag("test")?);
    call.start()?;
    let axioms = call.loader.axioms(&names, &definitions)?;
    if test && let Some(failure) = exir::test_examples(&axioms)?.failures.into_iter().next() {
        return Err(failure);
    }
    Ok(if measures { call.report(Measures::default()) } else { call.report(exir::catalog(&axioms)?) })
}

fn demo(mut call: Call) -> Result<Output> {
    let folder = required(call.keywords.path("folder")?, "folder")?;
    call.start()?;
    exir::unpack_demo(&folder).map(|()| Output::Text(folder.display().to_string()))
}
