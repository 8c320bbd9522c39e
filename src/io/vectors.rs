//! Word vectors in text, as GloVe, word2vec and fastText write them.

use std::path::Path;

use super::source::Lines;
use crate::error::{Error, Result, quote};

/// Calls `sink` with each word and its vector, in the file's order.
pub fn read(path: &Path, sink: &mut dyn FnMut(&str, &[f32])) -> Result<()> {
    let mut lines = Lines::open(path)?;
    let (mut promised, mut width, mut read, mut vector) = (None, None, 0, Vec::new());
    let as_text =
        |error: Error| error.advise("Give vectors as text: a word and its numbers on each line, not a .bin file.");
    while let Some((number, line)) = lines.next_line().map_err(as_text)? {
        let cells: Vec<_> = line.split_ascii_whitespace().collect();
        if let (None, [count, columns]) = (width, &cells[..])
            && let (Ok(count), Ok(columns)) = (count.parse::<usize>(), columns.parse::<usize>())
        {
            (promised, width) = (Some(count), Some(columns));
        } else if !cells.is_empty() {
            // Some of GloVe's words hold spaces.
            let width = *width.get_or_insert(cells.len() - 1);
            let (word, numbers) = cells.split_at(cells.len().saturating_sub(width).max(1));
            vector.clear();
            vector.extend(numbers.iter().map_while(|cell| cell.parse::<f32>().ok().filter(|value| value.is_finite())));
            if width == 0
                || vector.len() != width
                || word[1..].iter().any(|cell| cell.contains('.') && cell.parse::<f32>().is_ok())
            {
                return Err(as_text(Error::input(format!("{} is not a word and {width} numbers", quote(line))))
                    .at_line(path, number));
            }
            sink(&word.join(" "), &vector);
            read += 1;
        }
    }
    match promised {
        _ if read == 0 => Err(as_text(Error::input("the file holds no vectors")).in_file(path)),
        Some(count) if count != read => {
            Err(Error::input(format!("the first line promises {count} vectors and there are {read}"))
                .advise("Download the file again or, if you cut it yourself, remove that line.")
                .in_file(path))
        }
        _ => Ok(()),
    }
}
