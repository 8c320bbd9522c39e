//! The gate on catalogue search, with a small engine of boosted fields that shares no code with exir's.

use std::collections::{BTreeMap, HashMap};

use exir::{Collection, CompareOptions, Document, Gate, Policy, Record, Run, Study, Topics};
use serde_json::{Value, json};

use crate::harness::Folder;

fn words(text: &str) -> Vec<String> {
    text.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

fn text(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(" "),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// Items with these text fields, and the attributes votes, year, price and lang.
#[derive(Clone)]
pub struct Catalogue {
    items: Vec<Record>,
    fields: Vec<(&'static str, f64)>,
}

#[derive(Clone)]
pub struct Engine {
    boosts: Vec<f64>,
    all_terms: bool,
    /// The score, from the fields' sum.
    score: fn(f64, &Record) -> f64,
    keeps: fn(&Record) -> bool,
    terms: fn(&str) -> Vec<String>,
}

fn number(item: &Record, name: &str) -> f64 {
    item[name].as_f64().unwrap_or(0.0)
}

/// For each term, the items that hold it, with each field's BM25.
type Postings = HashMap<String, BTreeMap<usize, Vec<f64>>>;

impl Catalogue {
    /// Made-up goods, with words of very different frequencies.
    pub fn shop(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let item = |id: usize| {
            let mut phrase = |length: usize, vocabulary: f64, from: usize| {
                let word = |_| {
                    let rank = from + (vocabulary.powf(0.3 + 0.7 * rng.f64())) as usize;
                    let letters: String = rank
                        .to_string()
                        .bytes()
                        .flat_map(|digit| [b"bcdfgklmpt"[usize::from(digit - b'0')] as char, 'o'])
                        .collect();
                    if rank.is_multiple_of(9) { format!("{rank}0") } else { letters + "x" }
                };
                (0..length).map(word).collect::<Vec<_>>().join(" ")
            };
            let (title, about, maker) = (phrase(3, 900.0, 0), phrase(14, 900.0, 0), phrase(1, 150.0, 1000));
            let item = json!({
                "id": id.to_string(), "title": title, "about": about, "maker": maker,
                "votes": 10f64.powf(4.0 * rng.f64()).round(), "year": rng.u32(1990..2025),
                "price": f64::from(rng.u32(100..9999)) / 100.0, "lang": (["en", "en", "en", "de", "fr"][rng.usize(..5)]),
            });
            item.as_object().unwrap().clone()
        };
        Self { items: (0..2000).map(item).collect(), fields: vec![("title", 3.0), ("about", 1.0), ("maker", 2.0)] }
    }

    fn films() -> Self {
        let items = Folder::shared("films")
            .read("docs.jsonl.gz")
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        let fields = [
            ("title", 2.5),
            ("overview", 1.0),
            ("director", 2.0),
            ("actors", 1.5),
            ("characters", 1.0),
            ("genres", 1.0),
            ("tags", 0.5),
        ];
        Self { items, fields: fields.into() }
    }

    pub fn engine(&self, all_terms: bool) -> Engine {
        let boosts = self.fields.iter().map(|field| field.1).collect();
        let score = |sum, item: &Record| sum * (10.0 + number(item, "votes")).log10();
        Engine { boosts, all_terms, score, keeps: |_| true, terms: words }
    }

    /// One or two words of a title, some with a word of the third field, and some with a capital.
    pub fn topics(&self, count: usize, seed: u64) -> Topics {
        let mut rng = fastrand::Rng::with_seed(seed);
        let query = |number: usize| {
            let item = &self.items[rng.usize(..self.items.len())];
            let mut asked: Vec<_> = words(&text(&item["title"]))
                .into_iter()
                .filter(|word| word.len() > 3 || word.parse::<u32>().is_ok())
                .take(rng.usize(1..3))
                .collect();
            asked.extend(words(&text(&item[self.fields[2].0])).pop().filter(|_| rng.f64() < 0.3));
            let asked = asked.join(" ");
            (format!("q{number}"), if number.is_multiple_of(10) { asked.to_uppercase() } else { asked })
        };
        Topics::new((0..count).map(query).filter(|(_, text)| !text.is_empty())).unwrap()
    }

    pub fn collection(&self) -> Collection {
        let document = |item: &Record| {
            let whole = self.fields.iter().map(|(name, _)| text(&item[*name])).collect::<Vec<_>>().join(" ");
            let mut metadata = item.clone();
            Document { id: text(&metadata.shift_remove("id").unwrap())[..].into(), text: whole, metadata }
        };
        Collection::new(self.items.iter().map(document)).unwrap()
    }

    fn postings(&self, topics: &Topics) -> Postings {
        let mut postings: Postings =
            topics.iter().flat_map(|(_, text)| words(text)).map(|word| (word, BTreeMap::new())).collect();
        for (field, (name, _)) in self.fields.iter().enumerate() {
            let texts: Vec<_> = self.items.iter().map(|item| words(&text(&item[*name]))).collect();
            let (all, mut counts) = (texts.len() as f64, HashMap::<&str, BTreeMap<usize, f64>>::new());
            let mean = texts.iter().map(Vec::len).sum::<usize>() as f64 / all;
            for (item, word) in
                texts.iter().enumerate().flat_map(|(item, words)| words.iter().map(move |word| (item, word)))
            {
                if postings.contains_key(word) {
                    *counts.entry(word).or_default().entry(item).or_default() += 1.0;
                }
            }
            for (word, counts) in counts {
                let idf = ((all - counts.len() as f64 + 0.5) / (counts.len() as f64 + 0.5)).ln_1p();
                for (item, count) in counts {
                    let scores =
                        postings.get_mut(word).unwrap().entry(item).or_insert_with(|| vec![0.0; self.fields.len()]);
                    scores[field] = idf * count / (count + 1.2 * (0.25 + 0.75 * texts[item].len() as f64 / mean));
                }
            }
        }
        postings
    }

    /// Each engine's top 10.
    pub fn search<const N: usize>(&self, engines: [&Engine; N], topics: &Topics) -> [Run; N] {
        let postings = self.postings(topics);
        engines.map(|engine| {
            let mut results = Vec::new();
            for (query, asked) in topics.iter() {
                let (terms, mut found) = ((engine.terms)(asked), BTreeMap::<usize, (f64, usize)>::new());
                for (&item, scores) in terms.iter().filter_map(|term| postings.get(term)).flatten() {
                    let score: f64 = scores.iter().zip(&engine.boosts).map(|(score, boost)| score * boost).sum();
                    let (sum, matched) = found.entry(item).or_default();
                    (*sum, *matched) = (*sum + score, *matched + usize::from(score > 0.0));
                }
                let least = if engine.all_terms { terms.len() } else { 1 };
                let kept = found
                    .into_iter()
                    .map(|(item, found)| (&self.items[item], found))
                    .filter(|(item, (_, matched))| *matched >= least && (engine.keeps)(item));
                let mut ranked: Vec<_> =
                    kept.map(|(item, (sum, _))| (query, text(&item["id"]), (engine.score)(sum, item))).collect();
                ranked.sort_by(|a, b| b.2.total_cmp(&a.2));
                results.extend(ranked.into_iter().take(10));
            }
            Run::new("engine", results).unwrap()
        })
    }

    /// A random part of the catalogue before and after this share of it was deleted or added.
    fn churned(&self, share: f64, seed: u64) -> [Self; 2] {
        let mut items = self.items.clone();
        fastrand::Rng::with_seed(seed).shuffle(&mut items);
        let moved = (share / 2.0 * items.len() as f64) as usize;
        [&items[moved..], &items[..items.len() - moved]].map(|items| Self { items: items.to_vec(), ..self.clone() })
    }
}

pub fn check(collection: &Collection, topics: &Topics, [baseline, candidate]: &[Run; 2], policy: &Policy) -> Gate {
    exir::check(&Study::new(collection, topics, Vec::new()), Some(baseline), candidate, policy).unwrap()
}

/// The first cause, with its field and its value or class.
pub fn first_cause(gate: &Gate) -> String {
    let Some(cause) = gate.causes.first() else { return String::new() };
    [Some(cause.id), cause.field.as_deref(), cause.value.as_deref(), cause.class.as_deref()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}

/// Each fault with the start of its cause, and then the harmless changes.
fn releases(catalogue: &Catalogue, sound: &Engine) -> Vec<(String, Engine)> {
    let boosted = |field: usize, times: f64| {
        let mut engine = sound.clone();
        engine.boosts[field] *= times;
        engine
    };
    let field = |at: usize| format!("field {}", catalogue.fields[at].0);
    let without_digits = |text: &str| words(text).into_iter().filter(|word| word.parse::<u32>().is_err()).collect();
    let cased = |text: &str| text.split(' ').map(String::from).collect();
    vec![
        (field(0), boosted(0, 0.15)),
        (field(1), boosted(1, 8.0)),
        (field(2), boosted(2, 0.0)),
        ("attribute votes".into(), Engine { score: |sum, item| sum * number(item, "votes").sqrt(), ..sound.clone() }),
        ("attribute year".into(), Engine { score: |sum, item| number(item, "year") + sum / 1e4, ..sound.clone() }),
        ("attribute price".into(), Engine { score: |_, item| -number(item, "price"), ..sound.clone() }),
        (
            "attribute lang fr".into(),
            Engine {
                score: |sum, item| {
                    sum * (10.0 + number(item, "votes")).log10() * if item["lang"] == "fr" { 4.0 } else { 1.0 }
                },
                ..sound.clone()
            },
        ),
        ("filter lang fr".into(), Engine { keeps: |item| item["lang"] != "fr", ..sound.clone() }),
        ("filter lang".into(), Engine { keeps: |item| item["lang"] == "en", ..sound.clone() }),
        ("filter year 199".into(), Engine { keeps: |item| number(item, "year") >= 2000.0, ..sound.clone() }),
        ("operator".into(), Engine { all_terms: !sound.all_terms, ..sound.clone() }),
        ("query-class digits".into(), Engine { terms: without_digits, ..sound.clone() }),
        ("query-class capitals".into(), Engine { terms: cased, ..sound.clone() }),
        (String::new(), boosted(0, 1.1)),
        (String::new(), Engine { score: |sum, item| sum * (12.0 + number(item, "votes")).log10(), ..sound.clone() }),
    ]
}

/// The releases that pass though broken or fail though harmless, those whose cause is missing or lacks a detail,
/// and those with a wrong one.
fn mistakes(catalogue: &Catalogue, topics: &Topics) -> [Vec<String>; 3] {
    let (collection, mut mistakes) = (catalogue.collection(), [const { Vec::new() }; 3]);
    for all_terms in [false, true] {
        let sound = catalogue.engine(all_terms);
        for (cause, engine) in releases(catalogue, &sound) {
            let gate = check(&collection, topics, &catalogue.search([&sound, &engine], topics), &Policy::default());
            let named = first_cause(&gate);
            let kind = match () {
                () if gate.passed != cause.is_empty() => 0,
                () if named.starts_with(&cause) => continue,
                () => 1 + usize::from(!cause.starts_with(&named)),
            };
            mistakes[kind].push(format!("AND {all_terms}, {cause}: {named}"));
        }
    }
    mistakes
}

#[test]
fn every_fault_of_a_shop_fails_with_its_field_value_or_class() {
    let shop = Catalogue::shop(1);
    let mistakes = mistakes(&shop, &shop.topics(120, 1));
    assert!(mistakes.iter().all(Vec::is_empty), "{mistakes:#?}");
}

#[test]
#[ignore = "needs ../shared"]
fn faults_of_another_engine_on_the_films_get_no_wrong_cause() {
    let films = Catalogue::films();
    let [verdicts, unnamed, wrong] = mistakes(&films, &films.topics(150, 1));
    println!("{verdicts:#?} {unnamed:#?}");
    assert!(verdicts.len() <= 2 && unnamed.len() <= 2 && wrong.is_empty(), "{wrong:#?}");
}

/// How many draws of churn fail an AND engine: with both catalogues, and with the candidate's alone.
fn failures_under_churn(catalogue: &Catalogue, queries: usize, draws: u64) -> [usize; 2] {
    let mut failures = [0; 2];
    for seed in 0..draws {
        let ([old, new], topics) = (catalogue.churned(0.02, seed), catalogue.topics(queries, seed));
        let runs = [&old, &new].map(|catalogue| catalogue.search([&catalogue.engine(true)], &topics)[0].clone());
        let collection = new.collection();
        for (failures, baseline_collection) in failures.iter_mut().zip([Some(old.collection()), None]) {
            let policy =
                Policy { compare: CompareOptions { baseline_collection, ..Default::default() }, ..Default::default() };
            *failures += usize::from(!check(&collection, &topics, &runs, &policy).passed);
        }
    }
    failures
}

#[test]
fn churn_raises_no_alarm() {
    assert_eq!(failures_under_churn(&Catalogue::shop(2), 200, 8), [0, 0]);
}

/// `EXIR_DRAWS=100` gives the manual's figure.
#[test]
#[ignore = "needs ../shared"]
fn churn_among_the_films_seldom_fails() {
    let draws = std::env::var("EXIR_DRAWS").map_or(10, |draws| draws.parse().unwrap());
    let failures = failures_under_churn(&Catalogue::films(), 500, draws);
    println!("{failures:?} of {draws}");
    assert!(failures.iter().all(|&count| count as u64 <= draws / 50));
}

#[test]
fn a_fault_shows_through_churn_and_deleting_much_of_the_catalogue_fails() {
    let (shop, topics) = (Catalogue::shop(3), Catalogue::shop(3).topics(120, 3));
    let [old, new] = shop.churned(0.1, 0);
    let gate = |new: &Catalogue, engine: &Engine, both: bool| {
        let runs = [old.search([&shop.engine(false)], &topics), new.search([engine], &topics)].map(|[run]| run);
        let compare = CompareOptions { baseline_collection: both.then(|| old.collection()), ..Default::default() };
        check(&new.collection(), &topics, &runs, &Policy { compare, ..Default::default() })
    };
    let filtered = Engine { keeps: |item| item["lang"] != "fr", ..shop.engine(false) };
    assert_eq!(first_cause(&gate(&new, &filtered, true)), "filter lang fr");
    let fewer = Catalogue { items: old.items[..1400].to_vec(), ..old.clone() };
    for both in [true, false] {
        let gate = gate(&fewer, &shop.engine(false), both);
        assert_eq!((gate.passed, &first_cause(&gate)[..]), (false, "documents-missing"));
    }
}

#[test]
fn a_lost_filter_and_a_pinned_document_are_not_taken_for_a_boost() {
    let shop = Catalogue::shop(5);
    let (collection, topics, sound) = (shop.collection(), shop.topics(100, 5), shop.engine(false));
    let [filtered, all] =
        shop.search([&Engine { keeps: |item| item["lang"] != "fr", ..sound.clone() }, &sound], &topics);
    let cause = |baseline: &Run, candidate: Run| {
        first_cause(&check(&collection, &topics, &[baseline.clone(), candidate], &Policy::default()))
    };
    assert_eq!(cause(&filtered, all.clone()), "filter lang fr");
    let [english] = shop.search([&Engine { keeps: |item| item["lang"] == "en", ..sound.clone() }], &topics);
    assert_eq!(cause(&all, english), "filter lang not en");

    let results = |depth| {
        all.rankings()
            .keys()
            .flat_map(|query| all.top(query, depth).iter().map(move |entry| (query, &*entry.doc, entry.score)))
            .collect::<Vec<_>>()
    };
    let pins = all.rankings().keys().map(|query| (query, "1999", 1e3));
    assert_eq!(cause(&all, Run::with_repeats("pinned", results(9).into_iter().chain(pins)).unwrap()), "pinned");
    let one_list =
        all.rankings().keys().flat_map(|query| (0..10).map(move |doc| (query, doc.to_string(), f64::from(doc))));
    assert_eq!(cause(&all, Run::new("one list", one_list).unwrap()), "pinned");
    let lists = all.rankings().iter().enumerate().flat_map(|(at, (query, entries))| {
        entries.iter().skip(usize::from(at % 2 == 0)).map(move |entry| (query, &entry.doc, entry.score))
    });
    assert_eq!(cause(&all, Run::new("first skipped", lists).unwrap()), "");
}

#[test]
fn noise_gets_no_signal_group_trait_or_cause_beyond_the_stated_rate() {
    let (shop, mut rng) = (Catalogue::shop(4), fastrand::Rng::with_seed(4));
    let (collection, topics) = (shop.collection(), shop.topics(60, 4));
    let [sound] = shop.search([&shop.engine(false)], &topics);
    let results = || {
        sound
            .rankings()
            .iter()
            .flat_map(|(query, entries)| entries.iter().map(move |entry| (query, &entry.doc, entry.score)))
    };
    let mut claims = [0; 5];
    for _ in 0..100 {
        // Two runs that draw six of each query's ten results, in any order.
        let mut drawn = || {
            let all = Run::new("all", results().map(|(query, doc, _)| (query, doc, 3.0 + rng.f64()))).unwrap();
            let tops = all
                .rankings()
                .keys()
                .flat_map(|query| all.top(query, 6).iter().map(move |entry| (query, &entry.doc, entry.score)));
            Run::new("noise", tops).unwrap()
        };
        let gate = check(&collection, &topics, &[drawn(), drawn()], &Policy::default());
        claims[0] += usize::from(gate.changes.signals.iter().any(|signal| signal.significant));
        claims[1] += usize::from(!gate.changes.left.shared.is_empty() || !gate.changes.arrived.shared.is_empty());
        claims[2] += usize::from(!gate.causes.is_empty());

        // A run that loses a tenth of its queries, whatever they are.
        let lost: Vec<_> = sound.rankings().keys().filter(|_| rng.f64() < 0.1).collect();
        let fewer = Run::new("fewer", results().filter(|(query, ..)| !lost.contains(query))).unwrap();
        let gate = check(&collection, &topics, &[sound.clone(), fewer], &Policy::default());
        claims[3] += usize::from(gate.changes.groups.iter().any(|group| group.significant));
        claims[4] += usize::from(!gate.causes.is_empty());
    }
    println!("signals, traits, causes, groups, causes of lost queries: {claims:?} of 100");
    // At a true rate of 5%, more than 9 of 100 happens 3 times in 100.
    assert!(claims.iter().all(|&count| count <= 9), "{claims:?}");
}
