//! Python writes `NaN` and `Infinity` into JSON, which has neither. Here they become null.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

const WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

pub fn with_nulls(json: impl BufRead) -> impl BufRead {
    BufReader::new(WithNulls { json, ready: VecDeque::new(), word: Vec::new(), in_string: false, escaped: false })
}

struct WithNulls<R> {
    json: R,
    ready: VecDeque<u8>,
    /// What may be the start of one of the words.
    word: Vec<u8>,
    in_string: bool,
    escaped: bool,
}

impl<R: BufRead> Read for WithNulls<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() {
            let bytes = self.json.fill_buf()?;
            if bytes.is_empty() {
                self.ready.extend(self.word.drain(..));
                break;
            }
            for &byte in bytes {
                self.in_string ^= byte == b'"' && !self.escaped;
                self.escaped = byte == b'\\' && !self.escaped;
                if self.word.is_empty() && (self.in_string || !b"NI-".contains(&byte)) {
                    self.ready.push_back(byte);
                    continue;
                }
                self.word.push(byte);
                match WORDS.iter().find(|word| word.starts_with(&self.word)) {
                    Some(word) if word.len() > self.word.len() => continue,
                    Some(_) => self.ready.extend(b"null"),
                    None => self.ready.extend(&self.word),
                }
                self.word.clear();
            }
            let read = bytes.len();
            self.json.consume(read);
        }
        self.ready.read(buffer)
    }
}
