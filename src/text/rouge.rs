//! ROUGE-Lsum (Lin 2004): how much of two texts lies in their sentences' longest common subsequences.

use std::hash::Hash;

use foldhash::HashMap;

/// A longer sentence is read in pieces of so many words, so that the table stays small.
const LONGEST: usize = 1000;

/// The F1 of a text against a reference. Each is its sentences' words.
pub fn rouge_l_sum<T: Eq + Hash>(text: &[Vec<T>], reference: &[Vec<T>]) -> f64 {
    let mut unused: HashMap<&T, usize> = HashMap::default();
    text.iter().flatten().for_each(|word| *unused.entry(word).or_default() += 1);
    let mut hits = 0.0;
    for sentence in reference.iter().flat_map(|sentence| sentence.chunks(LONGEST)) {
        let mut common = vec![false; sentence.len()];
        for other in text.iter().flat_map(|other| other.chunks(LONGEST)) {
            mark_common(sentence, other, &mut common);
        }
        for (word, _) in sentence.iter().zip(common).filter(|(_, is_common)| *is_common) {
            if let Some(left @ 1..) = unused.get_mut(word) {
                (*left, hits) = (*left - 1, hits + 1.0);
            }
        }
    }
    2.0 * hits / text.iter().chain(reference).map(Vec::len).sum::<usize>().max(1) as f64
}

/// Marks the words of `first` that are in one longest subsequence that it shares with `second`.
fn mark_common<T: Eq>(first: &[T], second: &[T], common: &mut [bool]) {
    let width = second.len() + 1;
    let mut lengths = vec![0u16; (first.len() + 1) * width];
    for (row, word) in first.iter().enumerate() {
        for (column, other) in second.iter().enumerate() {
            let at = (row + 1) * width + column + 1;
            lengths[at] =
                if word == other { lengths[at - width - 1] + 1 } else { lengths[at - 1].max(lengths[at - width]) };
        }
    }
    let (mut row, mut column) = (first.len(), second.len());
    while row > 0 && column > 0 {
        let at = row * width + column;
        if first[row - 1] == second[column - 1] {
            (common[row - 1], row, column) = (true, row - 1, column - 1);
        } else if lengths[at - 1] > lengths[at - width] {
            column -= 1;
        } else {
            row -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn lins_example_has_four_of_five_words_in_its_union() {
        let found = super::rouge_l_sum(&[vec![1, 2, 6, 7, 8], vec![1, 3, 8, 9, 5]], &[vec![1, 2, 3, 4, 5]]);
        let (precision, recall) = (4.0 / 10.0, 4.0 / 5.0);
        assert!((found - 2.0 * precision * recall / (precision + recall)).abs() < 1e-12);
    }
}
