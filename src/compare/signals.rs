//! Among the pairs that two runs order differently, which signals does the new order follow?

use serde::Serialize;

use super::difference::Difference;
use super::fields::Fields;
use super::identity::Documents;
use crate::axiom::{CompiledAxioms, Measured, Pair};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::significance::{Standard, Test};
use crate::stats::{Ratio, Seed};

/// A share of flips this near to a half is not worth a claim.
const STANDARD: Standard = Standard::with_least_effect(0.05);

/// What kind of thing a signal is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SignalKind {
    /// An axiom's preference.
    Axiom,
    /// BM25 over the whole text.
    Text,
    /// The match score in one text field.
    Field,
    /// A number, a date or a truth value.
    Attribute,
    /// Having one value of a field.
    Facet,
}

/// Something that one result of a pair can have more of, and how the flipped pairs go with it.
#[derive(Debug, Clone, Serialize)]
pub struct Signal {
    /// An axiom, `BM25`, a field, or `field=value`.
    pub name: String,
    /// What it is.
    pub kind: SignalKind,
    /// The field that it reads.
    pub field: Option<String>,
    /// A facet's value.
    pub value: Option<String>,
    /// What an axiom prefers, in a sentence.
    pub meaning: Option<String>,
    /// The flipped pairs in which one result has more of it.
    pub flips: usize,
    /// The queries that have such a pair.
    pub queries: usize,
    /// The share of those pairs whose new winner has more, averaged over those queries.
    pub toward: Option<f64>,
    /// Its 95% interval.
    pub interval: Option<[f64; 2]>,
    /// Of a two-sided randomisation test over queries against a half, corrected for all signals.
    pub p: Option<f64>,
    /// The share can be told from a half.
    pub significant: bool,
}

/// One signal on one query's flipped pairs.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lean {
    /// The new winner has more of it.
    pub toward: usize,
    /// It has less.
    pub against: usize,
    /// The query's results differ in it. Not known for an axiom.
    pub varies: bool,
}

impl Lean {
    fn of(signs: impl Iterator<Item = i8>) -> Self {
        signs.fold(Self::default(), |lean, sign| Self {
            toward: lean.toward + usize::from(sign > 0),
            against: lean.against + usize::from(sign < 0),
            ..lean
        })
    }

    fn share(self) -> Option<f64> {
        Ratio::new(self.toward as f64, (self.toward + self.against) as f64).value()
    }
}

fn signal(name: &str, kind: SignalKind) -> Signal {
    Signal {
        name: name.to_owned(),
        kind,
        field: (!matches!(kind, SignalKind::Axiom | SignalKind::Text)).then(|| name.to_owned()),
        value: None,
        meaning: None,
        flips: 0,
        queries: 0,
        toward: None,
        interval: None,
        p: None,
        significant: false,
    }
}

/// BM25, and then the signals of the texts, the attributes and the facets; all untested.
pub fn of_fields(fields: &Fields) -> Vec<Signal> {
    let mut signals = vec![signal("BM25", SignalKind::Text)];
    signals.extend(fields.texts.iter().map(|field| signal(&field.name, SignalKind::Field)));
    signals.extend(fields.attributes.iter().map(|field| signal(&field.name, SignalKind::Attribute)));
    for facet in &fields.facets {
        signals.extend(facet.frequent.iter().map(|value| Signal {
            name: format!("{}={}", facet.name, facet.spelled(value)),
            value: Some(facet.spelled(value).to_owned()),
            ..signal(&facet.name, SignalKind::Facet)
        }));
    }
    signals
}

/// Every signal, untested, in the order of a query's leans.
pub fn listed(axioms: &CompiledAxioms, fields: &Fields) -> Vec<Signal> {
    let (mut signals, axioms) = (of_fields(fields), axioms.axioms.iter());
    signals.extend(
        axioms.map(|axiom| Signal { meaning: Some(axiom.meaning.clone()), ..signal(&axiom.name, SignalKind::Axiom) }),
    );
    signals
}

/// Counts a query's flipped pairs, and how each signal leans on them. Only results with a text take part.
pub fn count(difference: &mut Difference, measured: &Measured, fields: &Fields, documents: &Documents) {
    let results = difference.results.iter().filter_map(|result| {
        Some((result, result.text.as_ref()?, documents.get(&result.doc)?, measured.candidates.slot(&result.doc)?))
    });
    let results: Vec<_> = results.collect();
    let tiers: Vec<_> = results.iter().map(|(result, ..)| result.tiers()).collect();
    // The new winner first.
    let (mut flips, mut pairs) = (Vec::new(), 0);
    for (a, b) in (0..tiers.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let [before, after] = [0, 1].map(|run| tiers[a][run].cmp(&tiers[b][run]));
        if before.is_ne() && after.is_ne() {
            pairs += 1;
            if before != after {
                flips.push(if after.is_lt() { [a, b] } else { [b, a] });
            }
        }
    }

    let mut columns: Vec<Vec<Option<f64>>> = vec![results.iter().map(|(_, text, ..)| Some(text.bm25)).collect()];
    for at in 0..fields.texts.len() {
        columns.push(results.iter().map(|(_, text, ..)| Some(text.fields[at])).collect());
    }
    columns.extend(fields.values(&results.iter().map(|(_, _, document, _)| *document).collect::<Vec<_>>()));
    let lean = |column: &Vec<Option<f64>>| {
        let order = |&[winner, loser]: &[usize; 2]| column[winner]?.partial_cmp(&column[loser]?);
        let varies = column.windows(2).any(|step| step[0] != step[1]);
        Lean { varies, ..Lean::of(flips.iter().filter_map(order).map(|order| order as i8)) }
    };
    let slots: Vec<Pair> = flips.iter().map(|pair| pair.map(|at| results[at].3)).collect();
    let of_axioms =
        measured.judge(&slots).into_iter().map(|verdicts| Lean::of(verdicts.iter().map(|verdict| verdict.sign())));
    let leans = columns.iter().map(lean).chain(of_axioms).collect();
    (difference.pairs, difference.flips, difference.leans) = (pairs, flips.len(), leans);
}

/// The signals with their tests: first those that are significant, and among them the strongest.
pub fn tested(signals: &[Signal], differences: &[Difference], seed: Seed) -> Vec<Signal> {
    let flipped: Vec<_> = differences.iter().filter(|difference| difference.flips > 0).collect();
    let shares = |at: usize| flipped.iter().filter_map(move |difference| difference.leans[at].share());
    let tests: Vec<_> =
        (0..signals.len()).map(|at| Test::paired(&shares(at).map(|share| share - 0.5).collect::<Vec<_>>())).collect();
    let row = |difference: &&Difference| difference.leans.iter().map(|lean| Ratio::of(lean.share())).collect();
    let bootstrap = Bootstrap::new(&flipped.iter().map(row).collect::<Vec<_>>(), signals.len(), seed.named("signals"));
    let mut ranked = Vec::new();
    for (at, (signal, decision)) in signals.iter().zip(STANDARD.decide_all(&tests)).enumerate() {
        let estimate = bootstrap.column(at);
        let leans = || flipped.iter().map(|difference| difference.leans[at]);
        let signal = Signal {
            flips: leans().map(|lean| lean.toward + lean.against).sum(),
            queries: shares(at).count(),
            toward: estimate.mean,
            interval: estimate.interval,
            p: decision.map(|decision| decision.p),
            significant: decision.is_some_and(|decision| decision.significant),
            ..signal.clone()
        };
        ranked.push((net_shares(flipped.iter().copied(), at).iter().sum::<f64>().abs(), signal));
    }
    ranked.sort_by(|a, b| b.1.significant.cmp(&a.1.significant).then(b.0.total_cmp(&a.0)));
    ranked.into_iter().map(|(_, signal)| signal).collect()
}

/// For each query with flips, those toward a signal less those against it, as a share of them all.
pub fn net_shares<'d>(differences: impl IntoIterator<Item = &'d Difference>, signal: usize) -> Vec<f64> {
    let net = |difference: &Difference| {
        let lean = difference.leans[signal];
        (lean.toward as f64 - lean.against as f64) / difference.flips as f64
    };
    differences.into_iter().filter(|difference| difference.flips > 0).map(net).collect()
}
