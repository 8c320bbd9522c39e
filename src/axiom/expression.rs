//! Combinations of axioms: `-DIV`, `2*TFC1 + LNC1`, `all(..)`, `vote(..)` and `cascade(..)`.
//!
//! There are no constants and no products of axioms: those would break antisymmetry.

use super::Verdict;
use super::closeness::EPSILON;
use crate::error::{Error, Result, quote};

const DEPTH_LIMIT: usize = 32;

/// Axioms and how to combine their verdicts.
#[derive(Debug, Clone, PartialEq)]
pub enum Expression<Leaf> {
    Axiom(Leaf),
    Combined(Combinator, Vec<Expression<Leaf>>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Combinator {
    /// The sign of a weighted sum; negation is one operand with weight -1.
    Weights(Vec<f64>),
    /// A document that all prefer.
    All,
    /// The side with more votes, if it has this share of all operands.
    Vote(f64),
    /// The first operand that prefers a document.
    Cascade,
}

impl Combinator {
    pub fn apply(&self, operands: impl Iterator<Item = Verdict> + Clone) -> Verdict {
        let count = |verdict| operands.clone().filter(|&operand| operand == verdict).count();
        let (all, silent) = (operands.clone().count(), count(Verdict::NotApplicable));
        if silent == all || silent > 0 && *self == Self::All {
            return Verdict::NotApplicable;
        }
        let (first, second) = (count(Verdict::First), count(Verdict::Second));
        match self {
            Self::Weights(weights) => {
                let sum: f64 = operands.zip(weights).map(|(operand, weight)| f64::from(operand.sign()) * weight).sum();
                Verdict::of(sum > EPSILON, sum < -EPSILON)
            }
            Self::All => Verdict::of(first == all, second == all),
            Self::Vote(share) => {
                let needed = (share * all as f64 - EPSILON).ceil() as usize;
                Verdict::of(first > second && first >= needed, second > first && second >= needed)
            }
            Self::Cascade => operands.into_iter().find(|operand| operand.sign() != 0).unwrap_or(Verdict::Indifferent),
        }
    }
}

impl<Leaf> Expression<Leaf> {
    pub fn leaves(&self) -> Vec<&Leaf> {
        match self {
            Self::Axiom(leaf) => vec![leaf],
            Self::Combined(_, operands) => operands.iter().flat_map(Self::leaves).collect(),
        }
    }

    pub fn map<Other>(&self, convert: &mut impl FnMut(&Leaf) -> Other) -> Expression<Other> {
        match self {
            Self::Axiom(leaf) => Expression::Axiom(convert(leaf)),
            Self::Combined(combinator, operands) => {
                Expression::Combined(combinator.clone(), operands.iter().map(|operand| operand.map(convert)).collect())
            }
        }
    }

    /// Parses an expression. `find` gives the axioms that a name stands for: one, or a set's.
    pub fn parse(text: &str, find: &dyn Fn(&str) -> Result<Vec<Leaf>>) -> Result<Self> {
        let mut parser = Parser { rest: text, find, depth: 0 };
        let expression = parser.sum().and_then(single)?;
        if parser.rest.trim().is_empty() { Ok(expression) } else { Err(parser.expected("`+`, `-` or the end")) }
    }
}

/// A set stands for its members, which only a function can take.
fn single<Leaf>(mut operands: Vec<Expression<Leaf>>) -> Result<Expression<Leaf>> {
    operands.pop().filter(|_| operands.is_empty()).ok_or_else(|| {
        Error::input("a set of axioms stands where one is needed").advise("Combine its members, as in vote(classic).")
    })
}

struct Parser<'a, Leaf> {
    rest: &'a str,
    find: &'a dyn Fn(&str) -> Result<Vec<Leaf>>,
    depth: usize,
}

impl<'a, Leaf> Parser<'a, Leaf> {
    fn sum(&mut self) -> Result<Vec<Expression<Leaf>>> {
        self.depth += 1;
        if self.depth > DEPTH_LIMIT {
            return Err(Error::input(format!("the expression is nested beyond the limit of {DEPTH_LIMIT} levels")));
        }
        let mut terms = Vec::new();
        loop {
            let sign = if self.eat('-') {
                -1.0
            } else if self.eat('+') || terms.is_empty() {
                1.0
            } else {
                break;
            };
            terms.push((sign * self.number_before('*').unwrap_or(1.0), self.operand()?));
        }
        self.depth -= 1;
        if let [(1.0, operands)] = &mut terms[..] {
            return Ok(std::mem::take(operands));
        }
        let (weights, operands): (_, Vec<_>) = terms.into_iter().unzip();
        Ok(vec![Expression::Combined(
            Combinator::Weights(weights),
            operands.into_iter().map(single).collect::<Result<_>>()?,
        )])
    }

    fn operand(&mut self) -> Result<Vec<Expression<Leaf>>> {
        if self.eat('(') {
            let inner = self.sum()?;
            return if self.eat(')') { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        let name = self.word();
        if name.is_empty() || name.parse::<f64>().is_ok() {
            return Err(self.expected("an axiom"));
        }
        if !self.eat('(') {
            return Ok((self.find)(name)?.into_iter().map(Expression::Axiom).collect());
        }
        let combinator = match name {
            "all" => Combinator::All,
            "cascade" => Combinator::Cascade,
            "vote" => match self.number_before(',').unwrap_or(0.5) {
                share @ 0.0..=1.0 => Combinator::Vote(share),
                _ => {
                    return Err(Error::input("a vote's share lies between 0 and 1")
                        .advise("Write it like vote(0.75, A, B, C)."));
                }
            },
            _ => return Err(Error::unknown("combinator", name, ["all", "vote", "cascade"])),
        };
        let mut operands = self.sum()?;
        while self.eat(',') {
            operands.extend(self.sum()?);
        }
        if self.eat(')') {
            Ok(vec![Expression::Combined(combinator, operands)])
        } else {
            Err(self.expected("`,` or `)`"))
        }
    }

    /// Names hold hyphens, so a minus between two needs a space before it.
    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let word;
        (word, self.rest) =
            rest.split_at(rest.find(|c: char| c.is_whitespace() || "+*(),".contains(c)).unwrap_or(rest.len()));
        word
    }

    fn number_before(&mut self, mark: char) -> Option<f64> {
        let start = self.rest;
        let number = self.word().parse().ok().filter(|number: &f64| number.is_finite() && self.eat(mark));
        if number.is_none() {
            self.rest = start;
        }
        number
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Error {
        let place = if self.rest.trim().is_empty() { "the end".to_owned() } else { quote(self.rest.trim()) };
        Error::input(format!("expected {what} at {place}"))
            .advise("An expression looks like cascade(2*TFC1 - DIV, vote(PROX1, PROX2)).")
    }
}
