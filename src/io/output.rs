//! Writes a file whole or not at all, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use same_file::Handle;

use super::scratch::Scratch;
use crate::error::{Error, Result};

/// Fails if writing `output` would replace the input, or change a folder that is one.
pub fn protect(output: &Path, input: &Path) -> Result<()> {
    let parent = output.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let resolved = output.canonicalize().or_else(|_| parent.canonicalize());
    let same = input.is_file() && output.is_file() && same_file::is_same_file(input, output).unwrap_or(false);
    let nested = match (input.canonicalize(), &resolved) {
        (Ok(input), Ok(resolved)) => {
            input.is_dir() && resolved.starts_with(&input) || output.is_dir() && input.starts_with(resolved)
        }
        _ => false,
    };
    if same || nested {
        return Err(Error::usage(format!("writing here would change the input {}", input.display()))
            .advise("Choose another --output.")
            .in_file(output));
    }
    Ok(())
}

/// Writes a file through `write`, compressed if its name ends in `.gz` or `.zst`.
pub fn write_file<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let failed = |error| not_written(error, path);
    if path.is_dir() {
        return Err(Error::usage("this is a folder").advise("Give --output a file's name.").in_file(path));
    }
    if let Some(stream) = standard_stream(path) {
        return encode(stream.as_file(), path, write);
    }
    // A pipe or a device cannot be replaced by renaming, and what the shell opened is not ours to replace.
    let is_descriptor = path
        .parent()
        .and_then(|parent| parent.canonicalize().ok())
        .is_some_and(|parent| parent.ends_with("fd") && (parent.starts_with("/proc") || parent.starts_with("/dev")));
    if path.exists() && (!path.is_file() || is_descriptor) {
        return encode(&File::options().append(true).open(path).map_err(failed)?, path, write);
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let scratch = Scratch::beside(&target)?;
    let partial = scratch.path().join("partial");
    let file = File::create(&partial).map_err(failed)?;
    let written = encode(&file, path, write)?;
    if let Ok(old) = target.metadata() {
        file.set_permissions(old.permissions()).map_err(failed)?;
    }
    file.sync_all().and_then(|()| fs::rename(&partial, &target)).map_err(failed)?;
    Ok(written)
}

/// Standard output or standard error, if it goes to this file, as it does for `/dev/stdout`.
fn standard_stream(path: &Path) -> Option<Handle> {
    let file = path.is_file().then(|| Handle::from_path(path).ok())??;
    [Handle::stdout(), Handle::stderr()].into_iter().flatten().find(|stream| *stream == file)
}

fn not_written(error: io::Error, path: &Path) -> Error {
    Error::from(error).advise("Nothing was written. Check the path and the free space.").in_file(path)
}

/// A file whose errors name it, since they surface among those of the work that fills it.
struct Named<'a>(&'a File, &'a Path);

impl Write for Named<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(|error| io::Error::new(error.kind(), not_written(error, self.1)))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn encode<T>(file: &File, path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    fn buffered<W: Write, T>(out: W, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<(W, T)> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        let written = write(&mut out)?;
        Ok((out.into_inner().map_err(io::IntoInnerError::into_error)?, written))
    }
    let file = Named(file, path);
    let finished = match path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
        Some("gz") => {
            let (out, written) = buffered(flate2::write::GzEncoder::new(file, flate2::Compression::default()), write)?;
            out.finish().map(|_| written)
        }
        Some("zst") => {
            let (out, written) = buffered(zstd::Encoder::new(file, 0)?, write)?;
            out.finish().map(|_| written)
        }
        _ => Ok(buffered(file, write)?.1),
    };
    Ok(finished?)
}
