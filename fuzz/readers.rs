//! Feeds the reader that `EXIR_READER` names. CONTRIBUTING.md has the command.
#![no_main]

use std::sync::LazyLock;

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("EXIR_READER").expect("EXIR_READER names a reader"));
static FILE: LazyLock<tempfile::TempPath> =
    LazyLock::new(|| tempfile::NamedTempFile::new().expect("a temporary file").into_temp_path());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(&*FILE, bytes).expect("room for the file");
    let _ = exir::fuzz(&READER, &FILE).expect("a known reader").map_err(|error| error.to_string());
});
