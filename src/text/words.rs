//! Splits text into words: runs of letters and digits, cut further in scripts without spaces.

use std::ops::Range;
use std::sync::LazyLock;

use icu_segmenter::options::WordBreakInvariantOptions;
use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

static SEGMENTER: LazyLock<WordSegmenterBorrowed> =
    LazyLock::new(|| WordSegmenter::new_dictionary(WordBreakInvariantOptions::default()));

/// The segmenter's time grows with the square of a run's length, so it gets this many bytes at most.
const LONGEST_RUN: usize = 3000;

/// Calls `word` with the bytes of each word, in order.
#[inline]
pub fn words(text: &str, mut word: impl FnMut(Range<usize>)) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        let start = at;
        while at < bytes.len() && bytes[at].is_ascii_alphanumeric() {
            at += 1;
        }
        if bytes.get(at).is_some_and(|byte| !byte.is_ascii()) {
            at = beyond_ascii(text, start, &mut word);
        } else {
            if at > start {
                word(start..at);
            }
            at += 1;
        }
    }
}

/// Reads the word at `start`, if one starts there, and returns where to go on.
#[cold]
fn beyond_ascii(text: &str, start: usize, word: &mut dyn FnMut(Range<usize>)) -> usize {
    let (mut end, mut spaceless) = (start, false);
    for (offset, c) in text[start..].char_indices() {
        let mark = is_combining_mark(c);
        if spaceless && offset >= LONGEST_RUN && !mark {
            break;
        }
        if c.is_alphanumeric() && !mark || offset > 0 && mark {
            end = start + offset + c.len_utf8();
            spaceless |= is_spaceless(c);
        } else if offset == 0 {
            return start + c.len_utf8();
        } else if !is_invisible(c) {
            break;
        }
    }
    if spaceless {
        segment(&text[start..end], &mut |span| word(start + span.start..start + span.end));
    } else {
        word(start..end);
    }
    end
}

/// Cuts a run at the dictionary's word boundaries, which it knows only for composed characters.
fn segment(run: &str, word: &mut dyn FnMut(Range<usize>)) {
    let starts: Vec<_> = run
        .char_indices()
        .filter(|&(_, c)| !is_combining_mark(c) && !is_invisible(c))
        .map(|(at, _)| at)
        .chain([run.len()])
        .collect();
    let mut composed = String::with_capacity(run.len());
    let mut composed_starts = Vec::with_capacity(starts.len());
    for cluster in starts.windows(2) {
        composed_starts.push(composed.len());
        composed.extend(run[cluster[0]..cluster[1]].chars().filter(|&c| !is_invisible(c)).nfc());
    }
    let mut from = 0;
    for boundary in SEGMENTER.segment_str(&composed) {
        let to = starts[composed_starts.partition_point(|&start| start < boundary)];
        if to > from {
            word(from..to);
            from = to;
        }
    }
}

/// A soft hyphen or a joiner, which may stand inside a word.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200c}' | '\u{200d}' | '\u{2060}' | '\u{feff}')
}

/// Thai, Lao, Myanmar, Khmer, kana and Han.
fn is_spaceless(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}
