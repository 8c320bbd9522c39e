//! Which format a file's name promises.

use std::path::Path;

use super::Format;
use crate::data::Run;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::io::output::write_file;

/// The endings of files that hold a report, and of those that hold a gate's.
pub const REPORT_ENDINGS: &[&str] = &["json", "csv", "md", "markdown", "html", "htm", "tex"];
pub const GATE_ENDINGS: &[&str] = &["json", "csv", "md", "markdown", "html", "htm", "tex", "xml"];
/// The endings that promise a format which some command writes, and those that promise another.
pub const OWN_ENDINGS: &str = "json jsonl csv tsv md markdown html htm tex xml";
const FOREIGN_ENDINGS: &str = "parquet pq arrow feather avro orc h5 npy npz pkl pickle db sqlite xls xlsx ods doc docx \
    odt rtf pdf latex rst ipynb svg png jpg jpeg yaml yml toml ndjson bz2 xz lz4 zstd zip 7z tar tgz";

/// Fails if the file's name promises a format other than those `written`. An ending that promises
/// nothing, as in `run.bm25`, is free.
pub fn check_ending(path: &Path, written: &[&str]) -> Result<()> {
    let mut known = [OWN_ENDINGS, FOREIGN_ENDINGS].into_iter().flat_map(str::split_whitespace);
    match extension(path) {
        Some(ending) if !written.contains(&&ending[..]) && known.any(|known| known == ending) => {
            let is_for_a_chart = ["svg", "png", "pdf"].contains(&&ending[..]) && written.contains(&"html");
            let chart = if is_for_a_chart { " In the HTML report, each chart saves as SVG." } else { "" };
            let written: Vec<_> = written.iter().chain(&["txt"]).map(|ending| format!(".{ending}")).collect();
            Err(Error::usage(format!("this command does not write .{ending} files"))
                .advise(format!("Use {}, with .gz or .zst after it to compress.{chart}", written.join(", ")))
                .in_file(path))
        }
        _ => Ok(()),
    }
}

/// Whether a fit writes its model to this file, and not its report.
pub fn is_for_a_model(path: &Path) -> bool {
    path != Path::new("-") && check_ending(path, &[]).is_ok()
}

impl Format {
    /// The format that a file's name suggests.
    pub fn of_path(path: &Path) -> Option<Self> {
        match &extension(path)?[..] {
            "json" | "jsonl" => Some(Self::Json),
            "csv" => Some(Self::Csv),
            "md" | "markdown" => Some(Self::Markdown),
            "html" | "htm" => Some(Self::Html),
            "tex" => Some(Self::Latex),
            "parquet" => Some(Self::Parquet),
            "xml" => Some(Self::Junit),
            "txt" | "tsv" => Some(Self::Text),
            _ => None,
        }
    }
}

/// The endings of files that hold a run.
pub const RUN_ENDINGS: &[&str] = &["trec", "json"];

impl Run {
    /// Writes the run to a file, whole or not at all: as JSON if its name ends in `.json`, and otherwise in trec_eval's form.
    pub fn save(&self, path: &Path) -> Result<()> {
        check_ending(path, RUN_ENDINGS)?;
        let json = extension(path).is_some_and(|ending| ending == "json");
        write_file(path, |out| if json { self.write_json(out) } else { self.write(out) })
    }
}

/// The endings of files that hold a dataset or triples.
pub const DATASET_ENDINGS: &[&str] = &["jsonl", "json"];

impl Dataset {
    /// Writes the dataset to a file, whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        check_ending(path, DATASET_ENDINGS)?;
        write_file(path, |out| self.write(out))
    }
}

/// A file's extension in lower case, before any that marks compression.
fn extension(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    Some(name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit_once('.')?.1.to_owned())
}
