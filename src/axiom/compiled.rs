//! A set of axioms compiled to judge pairs, sharing their measures and conditions.

use std::sync::Arc;

use super::expression::Expression;
use super::measure::{Column, Measure};
use super::procedure::{Procedure, Terms};
use super::rule::{Condition, Preference, Test, Win};
use super::{Axiom, Candidates, Form, Margin, Needs, Verdict};
use crate::error::Result;

/// Two documents among the candidates, by their indices.
pub type Pair = [u32; 2];

/// A rule whose measures, conditions and operands are indices into the compiled ones.
#[derive(Debug, PartialEq)]
struct Compiled {
    when: Vec<usize>,
    win: Decision,
    /// The measures that a document must have a value for.
    measures: Vec<usize>,
    /// Whether an empty query or document silences it.
    reads_text: bool,
}

#[derive(Debug, PartialEq)]
enum Decision {
    Prefer(Vec<Preference<usize>>),
    Procedure(&'static Procedure),
    Combine(Expression<usize>),
}

/// Axioms in one form, ready to judge pairs.
#[derive(Debug)]
pub struct CompiledAxioms {
    pub axioms: Vec<Arc<Axiom>>,
    pub form: Form,
    pub needs: Needs,
    length_margin: Option<Margin>,
    measures: Vec<Measure>,
    conditions: Vec<Condition<usize>>,
    /// A rule comes after those that it combines.
    rules: Vec<Compiled>,
    /// The rule of each axiom.
    outputs: Vec<usize>,
}

/// The index of an item, which is added if it is new.
fn intern<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|other| *other == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

impl CompiledAxioms {
    pub fn descriptions(&self) -> Vec<super::Description> {
        self.axioms.iter().map(|axiom| super::Description::of(axiom)).collect()
    }

    pub fn new(axioms: Vec<Arc<Axiom>>, form: Form) -> Self {
        Self::with_length_margin(axioms, form, None)
    }

    /// As `new`, with another meaning for "the same length".
    pub fn with_length_margin(axioms: Vec<Arc<Axiom>>, form: Form, length_margin: Option<Margin>) -> Self {
        let mut needs = Needs::default();
        for axiom in &axioms {
            axiom.add_needs(form, &mut needs);
        }
        let mut compiled = Self {
            axioms: Vec::new(),
            form,
            needs,
            length_margin,
            measures: Vec::new(),
            conditions: Vec::new(),
            rules: Vec::new(),
            outputs: Vec::new(),
        };
        compiled.outputs = axioms.iter().map(|axiom| compiled.compile(axiom)).collect();
        Self { axioms, ..compiled }
    }

    fn compile(&mut self, axiom: &Axiom) -> usize {
        let rule = axiom.rule(self.form);
        let mut when = Vec::new();
        for condition in &rule.when {
            let test = match (condition.test, self.length_margin.filter(|_| condition.measure.is_length())) {
                (Test::Close(_), Some(margin)) => Test::Close(margin),
                (Test::Apart(_), Some(margin)) => Test::Apart(margin),
                (test, _) => test,
            };
            let measure = intern(&mut self.measures, condition.measure.clone());
            when.push(intern(&mut self.conditions, Condition { test, measure }));
        }
        let win = match &rule.win {
            Win::Prefer(preferences) => {
                let compile = |Preference { more, margin, measure }| Preference {
                    more,
                    margin,
                    measure: intern(&mut self.measures, measure),
                };
                Decision::Prefer(preferences.iter().cloned().map(compile).collect())
            }
            Win::Procedure(procedure) => Decision::Procedure(procedure),
            Win::Combine(expression) => Decision::Combine(expression.map(&mut |axiom| self.compile(axiom))),
        };
        let measures = rule.measures().map(|measure| intern(&mut self.measures, measure.clone())).collect();
        let reads_text = matches!(win, Decision::Procedure(_)) || rule.measures().any(Measure::reads_document);
        intern(&mut self.rules, Compiled { when, win, measures, reads_text })
    }

    /// Measures every document among the candidates, once.
    pub fn measure<'a>(&'a self, candidates: &'a Candidates) -> Result<Measured<'a>> {
        let columns: Vec<_> = self.measures.iter().map(|measure| measure.column(candidates)).collect::<Result<_>>()?;
        let has_text: Vec<_> = candidates
            .documents
            .iter()
            .map(|document| document.length() > 0 && !candidates.query.terms.is_empty())
            .collect();
        let fit = |rule: &Compiled| {
            let valued = |document: u32| {
                rule.measures
                    .iter()
                    .all(|&measure| !columns[measure].of(document).first().is_some_and(|value| value.is_nan()))
            };
            let fit: Vec<_> = (0..)
                .zip(&has_text)
                .map(|(document, &has_text)| (has_text || !rule.reads_text) && valued(document))
                .collect();
            fit.contains(&false).then_some(fit)
        };
        let fit = self.rules.iter().map(fit).collect();
        let classes = columns.iter().map(|column| classes(column, candidates.documents.len())).collect();
        Ok(Measured { compiled: self, candidates, terms: Terms::new(candidates, self.form), columns, classes, fit })
    }
}

/// For a measure with a value for each term, a number that documents with equal values share.
fn classes(column: &Column, documents: usize) -> Vec<u32> {
    if column.terms.is_none() {
        return Vec::new();
    }
    let order = |a: &u32, b: &u32| column.of(*a).partial_cmp(column.of(*b)).unwrap_or(std::cmp::Ordering::Equal);
    let mut sorted: Vec<_> = (0..documents as u32).collect();
    sorted.sort_unstable_by(order);
    let mut classes = vec![0; documents];
    for (class, equal) in (0..).zip(sorted.chunk_by(|a, b| order(a, b).is_eq())) {
        for &document in equal {
            classes[document as usize] = class;
        }
    }
    classes
}

/// Candidates with their measures.
pub struct Measured<'a> {
    pub compiled: &'a CompiledAxioms,
    pub candidates: &'a Candidates,
    pub(crate) terms: Terms,
    columns: Vec<Column>,
    classes: Vec<Vec<u32>>,
    /// For each rule, which documents it can judge at all; `None` if every one.
    fit: Vec<Option<Vec<bool>>>,
}

impl Measured<'_> {
    /// For each axiom, its verdict on each pair.
    pub fn judge(&self, pairs: &[Pair]) -> Vec<Vec<Verdict>> {
        let holds: Vec<_> = self.compiled.conditions.iter().map(|condition| self.condition(condition, pairs)).collect();
        let mut verdicts: Vec<Vec<Verdict>> = Vec::with_capacity(self.compiled.rules.len());
        for (rule, fit) in self.compiled.rules.iter().zip(&self.fit) {
            let mut applies =
                fit.as_ref().map_or_else(|| vec![true; pairs.len()], |fit| gather(pairs, fit, |a, b| a & b));
            for &condition in &rule.when {
                for (applies, holds) in applies.iter_mut().zip(&holds[condition]) {
                    *applies &= holds;
                }
            }
            let decided = match &rule.win {
                Decision::Prefer(preferences) => self.prefer(preferences, pairs, &applies),
                Decision::Procedure(procedure) => {
                    let documents = &self.candidates.documents;
                    where_applies(&applies, |at| {
                        (procedure.judge)(
                            &self.terms,
                            &documents[pairs[at][0] as usize],
                            &documents[pairs[at][1] as usize],
                        )
                    })
                }
                Decision::Combine(expression) => {
                    let combined = combine(expression, &verdicts);
                    where_applies(&applies, |at| combined[at])
                }
            };
            verdicts.push(decided);
        }
        self.compiled.outputs.iter().map(|&rule| verdicts[rule].clone()).collect()
    }

    /// The values of a measure that one of the compiled ones rules names.
    pub fn column(&self, measure: &Measure) -> Option<&Column> {
        self.compiled.measures.iter().position(|other| other == measure).map(|at| &self.columns[at])
    }

    fn condition(&self, condition: &Condition<usize>, pairs: &[Pair]) -> Vec<bool> {
        let column = &self.columns[condition.measure];
        let each_term = |test: &dyn Fn(&[f64], &[f64]) -> bool| {
            pairs.iter().map(|&[a, b]| test(column.of(a), column.of(b))).collect()
        };
        let close = |margin: Margin| match column.terms {
            None => gather(pairs, &column.values, |a, b| margin.holds(a, b)),
            // Below 10, whole numbers within the margin are equal.
            Some(_) if column.values.iter().all(|value| value * margin.relative + margin.absolute < 0.99) => {
                gather(pairs, &self.classes[condition.measure], |a, b| a == b)
            }
            Some(_) => each_term(&|a, b| a.iter().zip(b).all(|(&a, &b)| margin.holds(a, b))),
        };
        let passes =
            |bound: super::rule::Bound| column.values.iter().map(|&value| bound.holds(value)).collect::<Vec<_>>();
        match condition.test {
            Test::Close(margin) => close(margin),
            Test::Apart(margin) => close(margin).into_iter().map(|close| !close).collect(),
            Test::Both(bound) => gather(pairs, &passes(bound), |a, b| a & b),
            Test::Either(bound) => gather(pairs, &passes(bound), |a, b| a | b),
            Test::Union(bound) => each_term(&|a, b| bound.holds(a.iter().zip(b).map(|(a, b)| a.max(*b)).sum())),
        }
    }

    fn prefer(&self, preferences: &[Preference<usize>], pairs: &[Pair], applies: &[bool]) -> Vec<Verdict> {
        let mut verdicts: Vec<_> = applies
            .iter()
            .map(|&applies| if applies { Verdict::Indifferent } else { Verdict::NotApplicable })
            .collect();
        for preference in preferences {
            let column = &self.columns[preference.measure];
            let (tolerance, margin) = (column.tolerance, preference.margin);
            let above = |a: f64, b: f64| (a > b + tolerance) & !margin.is_some_and(|margin| margin.holds(a, b));
            let [first, second] = if preference.more { [0, 1] } else { [1, 0] };
            for (verdict, pair) in verdicts.iter_mut().zip(pairs) {
                if column.terms.is_none() {
                    let (a, b) = (column.values[pair[first] as usize], column.values[pair[second] as usize]);
                    let decided = Verdict::of(above(a, b), above(b, a));
                    *verdict = std::hint::select_unpredictable(*verdict == Verdict::Indifferent, decided, *verdict);
                } else if *verdict == Verdict::Indifferent {
                    let terms = column.of(pair[first]).iter().zip(column.of(pair[second]));
                    let (more, less) =
                        terms.fold((false, false), |(more, less), (&a, &b)| (more | above(a, b), less | above(b, a)));
                    *verdict = Verdict::of(more, less);
                }
            }
        }
        verdicts
    }
}

#[inline]
fn gather<T: Copy>(pairs: &[Pair], values: &[T], test: impl Fn(T, T) -> bool) -> Vec<bool> {
    pairs.iter().map(|&[a, b]| test(values[a as usize], values[b as usize])).collect()
}

#[inline]
fn where_applies(applies: &[bool], judge: impl Fn(usize) -> Verdict) -> Vec<Verdict> {
    applies.iter().enumerate().map(|(at, &applies)| if applies { judge(at) } else { Verdict::NotApplicable }).collect()
}

fn combine(expression: &Expression<usize>, rules: &[Vec<Verdict>]) -> Vec<Verdict> {
    match expression {
        Expression::Axiom(rule) => rules[*rule].clone(),
        Expression::Combined(combinator, operands) => {
            let operands: Vec<_> = operands.iter().map(|operand| combine(operand, rules)).collect();
            let pairs = operands.first().map_or(0, Vec::len);
            (0..pairs).map(|at| combinator.apply(operands.iter().map(|verdicts| verdicts[at]))).collect()
        }
    }
}
