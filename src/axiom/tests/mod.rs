//! The worked examples, and properties of all axioms on random candidates.

mod naive;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select as one_of;

use super::expression::Combinator;
use super::{Axiom, Candidates, Catalog, CompiledAxioms, Form, Pair, Verdict};
use crate::collection::scoring::{Formula, Scorer, WeightedTerm};
use crate::data::Document;
use crate::property::check;
use crate::text::Language;
use naive::Naive;

const DOCUMENTS: u32 = 24;

/// A random query and documents, few enough in kind that strict conditions often hold.
#[derive(Debug)]
struct Case {
    query: Vec<&'static str>,
    idf: BTreeMap<&'static str, f64>,
    documents: Vec<Vec<&'static str>>,
}

impl Case {
    fn any() -> impl Strategy<Value = Self> {
        const WORDS: &[&str] = &["a", "a", "b", "b", "c", "d", "r", "s", "x", "x", "x", "y"];
        const LENGTHS: &[&[usize]] = &[&[0, 2, 4, 4], &[5, 5, 5, 10], &[10, 11, 20, 22], &[45, 48, 50, 50]];
        let terms = vec((one_of(&["a", "b", "c", "d"][..]), one_of(&[1.0, 1.0, 1.05, 2.0][..])), 1..=4);
        let document = |lengths| one_of(lengths).prop_flat_map(|length: usize| vec(one_of(WORDS), length));
        let documents = one_of(LENGTHS).prop_flat_map(move |lengths| vec(document(lengths), DOCUMENTS as usize));
        (terms, documents).prop_map(|(terms, documents)| Self {
            query: terms.iter().map(|&(term, _)| term).collect(),
            idf: terms.into_iter().collect(),
            documents,
        })
    }

    fn candidates(&self, compiled: &CompiledAxioms) -> Candidates {
        let query: Vec<_> = self.query.iter().map(|term| format!("{term}:{}", self.idf[term])).collect();
        let documents: Vec<_> =
            self.documents.iter().map(|words| Document { text: words.join(" "), ..Document::default() }).collect();
        super::example_check::candidates(&query.join(" "), &documents, Language::NONE, compiled).unwrap()
    }

    fn verdicts(&self, compiled: &CompiledAxioms) -> Vec<Vec<Verdict>> {
        compiled.measure(&self.candidates(compiled)).unwrap().judge(&ordered_pairs())
    }
}

fn ordered_pairs() -> Vec<Pair> {
    (0..DOCUMENTS).flat_map(|a| (0..DOCUMENTS).map(move |b| [a, b])).collect()
}

fn select(list: &str) -> Vec<Arc<Axiom>> {
    Catalog::built_in().unwrap().select(&[list]).unwrap().axioms
}

#[test]
fn every_axiom_is_documented_and_passes_its_examples_and_their_mirrors() {
    for axiom in Catalog::built_in().unwrap().axioms() {
        assert!(
            axiom.meaning.ends_with('.') && !axiom.source.is_empty() && !axiom.examples.is_empty(),
            "{}",
            axiom.name
        );
        axiom.examples.iter().for_each(|example| example.check(axiom).unwrap());
    }
}

#[test]
fn the_classic_set_is_the_twenty_published_axioms() {
    let names: Vec<_> = select("classic").iter().map(|axiom| axiom.name.clone()).collect();
    let expected =
        "M-TDC TDC TFC1 TFC2 TFC3 LNC1 LNC2 TF-LNC LB1 AND DIV M-AND REG STMC1 STMC2 PROX1 PROX2 PROX3 PROX4 PROX5";
    assert_eq!(names.join(" "), expected);
}

#[test]
fn the_fast_pair_loop_equals_the_naive_one() {
    let decided = RefCell::new(BTreeMap::new());
    for form in [Form::Strict, Form::Relaxed] {
        let compiled = CompiledAxioms::new(select("all"), form);
        check(64, Case::any(), |case| {
            let naive = Naive { query: &case.query, idf: case.idf.clone(), strict: form == Form::Strict };
            for (axiom, verdicts) in compiled.axioms.iter().zip(case.verdicts(&compiled)) {
                for ([a, b], fast) in ordered_pairs().into_iter().zip(verdicts).filter(|([a, b], _)| a <= b) {
                    let (a, b) = (&case.documents[a as usize], &case.documents[b as usize]);
                    let Some(slow) = naive.verdict(&axiom.name, a, b) else { break };
                    assert_eq!(fast, slow, "{} {form:?} {:?} {:?} | {a:?} | {b:?}", axiom.name, case.query, case.idf);
                    *decided.borrow_mut().entry((axiom.name.clone(), form.name())).or_insert(0) +=
                        fast.sign().unsigned_abs() as u32;
                }
            }
        });
    }
    let decided = decided.into_inner();
    assert_eq!(decided.len(), 2 * 29);
    let idle: Vec<_> = decided.iter().filter(|(_, count)| **count == 0).collect();
    assert!(idle.is_empty(), "the random cases never exercise {idle:?}");
}

#[test]
fn every_axiom_is_antisymmetric_and_relaxed_never_opposes_strict() {
    let axioms = select("all,vote(classic),cascade(TFC1 - 2*DIV, all(AND, M-AND))");
    let [relaxed, strict] = [Form::Relaxed, Form::Strict].map(|form| CompiledAxioms::new(axioms.clone(), form));
    check(200, Case::any(), |case| {
        for ((axiom, relaxed), strict) in axioms.iter().zip(case.verdicts(&relaxed)).zip(case.verdicts(&strict)) {
            for (at, [a, b]) in ordered_pairs().into_iter().enumerate() {
                let mirror = (b * DOCUMENTS + a) as usize;
                assert_eq!((relaxed[at], strict[at]), (-relaxed[mirror], -strict[mirror]), "{}", axiom.name);
                assert!(
                    axiom.family == "combined" || relaxed[at].sign() * strict[at].sign() >= 0,
                    "{} {:?}",
                    axiom.name,
                    case.query
                );
            }
        }
    });
}

#[test]
fn bm25_never_violates_the_strict_axioms_that_it_must_satisfy() {
    let compiled =
        CompiledAxioms::new(select("TFC1,TFC2,TFC3,TDC,M-TDC,LEN-M-TDC,LNC1,LNC2,TF-LNC,LB1,STMC2"), Form::Strict);
    let decided = RefCell::new(vec![0; compiled.axioms.len()]);
    check(300, (Case::any(), 0.1..3.1, 0.0..0.99), |(case, k1, b)| {
        let candidates = case.candidates(&compiled);
        let terms = candidates.query.terms.iter().map(|term| WeightedTerm {
            term: term.term.clone(),
            count: term.count.into(),
            statistic: term.idf,
        });
        let scorer = Scorer { formula: Formula::Bm25 { k1, b }, mean_length: 10.0, terms: terms.collect() };
        let scores: Vec<_> = candidates
            .documents
            .iter()
            .map(|document| scorer.score(document.counts.iter().map(|&count| count.into()), document.length().into()))
            .collect();
        for ((axiom, verdicts), decided) in
            compiled.axioms.iter().zip(case.verdicts(&compiled)).zip(decided.borrow_mut().iter_mut())
        {
            for ([a, b], _) in
                ordered_pairs().into_iter().zip(verdicts).filter(|(_, verdict)| *verdict == Verdict::First)
            {
                let lead = scores[a as usize] - scores[b as usize];
                assert!(lead > if axiom.weak { -1e-12 } else { 1e-12 }, "{}: {lead}", axiom.name);
                *decided += 1;
            }
        }
    });
    assert!(!decided.borrow().contains(&0));
}

#[test]
fn the_scoring_formulas_give_the_known_values() {
    let score = |formula, statistics: &[f64], counts: &[f64], length| {
        let terms =
            statistics.iter().map(|&statistic| WeightedTerm { term: String::new(), count: 1.0, statistic }).collect();
        format!("{:.3}", Scorer { formula, mean_length: 100.0, terms }.score(counts.iter().copied(), length))
    };
    assert_eq!(score(Formula::BM25, &[1.0, 1.0], &[3.0, 1.0], 100.0), "2.571");
    assert_eq!(score(Formula::BM25, &[1.2, 1.0], &[2.0, 2.0], 100.0), "3.025");
    assert_eq!(score(Formula::BM25, &[1.0, 1.0], &[10.0, 1.0], 1000.0), "1.353");
    assert_eq!(score(Formula::QUERY_LIKELIHOOD, &[0.0001, 0.0002], &[4.0, 0.0], 100.0), "-14.205");
    assert_eq!(score(Formula::QUERY_LIKELIHOOD, &[0.01], &[1.0], 3000.0), "-5.896");
}

#[test]
fn combinators_follow_their_table() {
    use Verdict::{First, Indifferent, NotApplicable, Second};
    let apply = |combinator: Combinator, operands: &[Verdict]| combinator.apply(operands.iter().copied());
    let mixed = [First, Indifferent, Second, First];
    assert_eq!(apply(Combinator::Weights(vec![1.0, 1.0, 3.0, 1.0]), &mixed), Second);
    assert_eq!(apply(Combinator::Weights(vec![-1.0]), &[First]), Second);
    assert_eq!(apply(Combinator::All, &mixed), Indifferent);
    assert_eq!(apply(Combinator::All, &[Second, Second]), Second);
    assert_eq!(apply(Combinator::All, &[First, NotApplicable]), NotApplicable);
    assert_eq!(apply(Combinator::Vote(0.5), &mixed), First);
    assert_eq!(apply(Combinator::Vote(0.75), &mixed), Indifferent);
    assert_eq!(apply(Combinator::Vote(0.5), &[First, Second]), Indifferent);
    assert_eq!(apply(Combinator::Cascade, &[NotApplicable, Indifferent, Second, First]), Second);
    assert_eq!(apply(Combinator::Cascade, &[NotApplicable, NotApplicable]), NotApplicable);
}

#[test]
fn an_expression_has_no_constants_products_or_endless_nesting() {
    let error = |text: &str| Catalog::built_in().unwrap().select(&[text]).unwrap_err().to_string();
    assert!(error("TFC1 + 1").contains("expected an axiom"));
    assert!(error("TFC1*LNC1").contains("expected `+`"));
    assert!(error(&format!("{}TFC1{}", "(".repeat(40), ")".repeat(40))).contains("limit of 32"));
    assert!(error("vot(TFC1)").contains("Did you mean `vote`"));
}
