//! What a layer is probed for. Each property is pairs of texts or of words from one query, of which the first has more of it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Sample, spread};
use crate::data::Features;
use crate::dataset::Dataset;
use crate::text::words;

/// The most pairs of a property that is not an axiom's verdict.
const PAIRS: usize = 1000;
/// Of each text, so many words are read for their position, and up to so many for their idf.
const WORDS: usize = 3;

/// A text to be read for a query, and the words of it that are wanted.
pub struct Reading<'d> {
    pub query: &'d str,
    pub text: &'d str,
    pub words: Vec<Range<usize>>,
}

/// A reading's text, or one of its words.
#[derive(Clone, Copy)]
pub struct Item {
    pub reading: usize,
    pub word: Option<usize>,
}

pub struct Property {
    pub name: String,
    pub pairs: Vec<[Item; 2]>,
}

/// The texts to read, and the properties in them: idf, match count, position, each axiom and each feature.
pub(super) fn gather<'d>(
    sample: &Sample<'d>,
    dataset: &Dataset,
    features: Option<&Features>,
) -> (Vec<Reading<'d>>, Vec<Property>) {
    let (mut readings, mut numbers) = (Vec::new(), BTreeMap::new());
    let mut whole = |query: &'d str, text: &'d str| {
        let reading = *numbers.entry((query, text)).or_insert_with(|| {
            readings.push(Reading { query, text, words: Vec::new() });
            readings.len() - 1
        });
        Item { reading, word: None }
    };
    let (mut axioms, mut rows) = (Vec::new(), BTreeMap::new());
    for (name, instances) in &sample.axioms {
        let pairs = instances.iter().map(|own| [&own.preferred, &own.other].map(|text| whole(&own.query, &text.text)));
        axioms.push(Property { name: (*name).to_owned(), pairs: pairs.collect() });
        for (own, text) in instances.iter().flat_map(|own| own.unedited().map(move |text| (own, text))) {
            if let Some(row) = features.and_then(|features| features.row(own.query_id.as_ref()?, text.doc.as_ref()?)) {
                rows.insert(whole(&own.query, &text.text).reading, row);
            }
        }
    }

    let (mut idfs, mut counts, mut positions) = (Vec::new(), Vec::new(), Vec::new());
    for (at, reading) in readings.iter_mut().enumerate() {
        let (mut rng, mut all) = (sample.seed.named("words").numbered(at).rng(), Vec::new());
        words(reading.text, |word| all.push(word));
        let mut word = |span: Range<usize>| {
            reading.words.push(span);
            Item { reading: at, word: Some(reading.words.len() - 1) }
        };
        positions.extend(rng.choose_multiple(all, WORDS).into_iter().map(|span| (span.start as f64, word(span))));
        if let Some(matches) = dataset.statistics.get(reading.query).map(|statistics| statistics.matches(reading.text))
        {
            counts.push((matches.len() as f64, Item { reading: at, word: None }));
            idfs.extend(rng.choose_multiple(matches, WORDS).into_iter().map(|(span, idf)| (idf, word(span))));
        }
    }

    let compared = |name: String, values: Vec<(f64, Item)>, within_a_text: bool| {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (value, item) in values.into_iter().filter(|(value, _)| !value.is_nan()) {
            groups
                .entry((readings[item.reading].query, within_a_text.then_some(item.reading)))
                .or_default()
                .push((value, item));
        }
        let (seed, mut pairs) = (sample.seed.named(&name), Vec::new());
        let mut rng = seed.rng();
        for ((query, _), mut group) in groups {
            rng.shuffle(&mut group);
            for pair in group.windows(2).filter(|pair| pair[0].0 != pair[1].0) {
                pairs
                    .push((query, if pair[0].0 > pair[1].0 { [pair[0].1, pair[1].1] } else { [pair[1].1, pair[0].1] }));
            }
        }
        Property { name, pairs: spread(pairs, PAIRS, seed) }
    };
    let mut properties = vec![
        compared("idf".to_owned(), idfs, false),
        compared("match count".to_owned(), counts, false),
        compared("position".to_owned(), positions, true),
    ];
    properties.extend(axioms);
    for (column, name) in features.into_iter().flat_map(Features::names).enumerate() {
        let values = rows.iter().map(|(&reading, row)| (row[column], Item { reading, word: None })).collect();
        properties.push(compared(format!("feature.{name}"), values, false));
    }
    (readings, properties)
}
