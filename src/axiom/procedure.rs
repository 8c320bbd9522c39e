//! The rules that weigh query terms against each other, which no comparison of measures can state.
//!
//! In each, `a` and `b` are the two documents and `t` and `u` are query terms.

use super::{Candidates, Form, Margin, QueryMatch, Verdict};

/// A rule written in Rust, which an axiom's file calls by name.
#[derive(Debug)]
pub struct Procedure {
    pub name: &'static str,
    pub needs_similarity: bool,
    pub judge: fn(&Terms, &QueryMatch, &QueryMatch) -> Verdict,
}

const fn lexical(name: &'static str, judge: fn(&Terms, &QueryMatch, &QueryMatch) -> Verdict) -> Procedure {
    Procedure { name, needs_similarity: false, judge }
}

pub const PROCEDURES: &[Procedure] = &[
    lexical("more-even", |terms, a, b| Verdict::of(more_even(terms, a, b), more_even(terms, b, a))),
    lexical("both-of-equally-rare", both_of_equally_rare),
    lexical("more-of-rarer", more_of_rarer),
    lexical("exchanged-counts", exchanged_counts),
    lexical("longer-as-dense", |terms, a, b| pattern(longer_as_dense, terms, a, b)),
    lexical("has-missing-term", |terms, a, b| pattern(has_missing_term, terms, a, b)),
    lexical("new-term-over-repeat", |terms, a, b| pattern(new_term_over_repeat, terms, a, b)),
    Procedure { name: "exact-over-stand-in", needs_similarity: true, judge: exact_over_stand_in },
    Procedure {
        name: "stand-in-over-repeat",
        needs_similarity: true,
        judge: |terms, a, b| pattern(stand_in_over_repeat, terms, a, b),
    },
];

impl PartialEq for Procedure {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// How a query's terms compare in rarity, in one form.
#[derive(Debug)]
pub struct Terms {
    form: Form,
    /// The idf and the count in the query.
    terms: Vec<(f64, u32)>,
}

impl Terms {
    pub fn new(candidates: &Candidates, form: Form) -> Self {
        Self { form, terms: candidates.query.terms.iter().map(|term| (term.idf, term.count)).collect() }
    }

    fn strict(&self) -> bool {
        self.form == Form::Strict
    }

    fn same_idf(&self, t: usize, u: usize) -> bool {
        self.form.margin().holds(self.terms[t].0, self.terms[u].0)
    }

    pub fn equally_rare(&self, t: usize, u: usize) -> bool {
        self.same_idf(t, u) && self.terms[t].1 == self.terms[u].1
    }

    pub fn rarer(&self, t: usize, u: usize) -> bool {
        self.terms[t].0 > self.terms[u].0 && !self.same_idf(t, u) && self.terms[t].1 >= self.terms[u].1
    }

    fn as_rare(&self, t: usize, u: usize) -> bool {
        (self.terms[t].0 > self.terms[u].0 || self.same_idf(t, u)) && self.terms[t].1 >= self.terms[u].1
    }
}

#[inline]
fn pattern(
    holds: fn(&Terms, &QueryMatch, &QueryMatch) -> bool,
    terms: &Terms,
    a: &QueryMatch,
    b: &QueryMatch,
) -> Verdict {
    Verdict::of_pattern(holds(terms, a, b), holds(terms, b, a))
}

/// Each term with its count in both documents.
fn counts<'a>(a: &'a QueryMatch, b: &'a QueryMatch) -> impl Iterator<Item = (usize, u32, u32)> + Clone + 'a {
    a.counts.iter().zip(&b.counts).enumerate().map(|(t, (&a, &b))| (t, a, b))
}

fn differing(a: &QueryMatch, b: &QueryMatch) -> usize {
    counts(a, b).filter(|(_, a, b)| a != b).count()
}

/// Whether `a` holds every term that `b` holds, and more.
fn holds_more(a: &QueryMatch, b: &QueryMatch) -> bool {
    a.matched > b.matched && counts(a, b).all(|(_, a, b)| a > 0 || b == 0)
}

/// Sums the votes of the pairs where `a` has as much more of `t` as it has less of `u`.
/// `None` if no such pair votes or abstains.
fn trades(a: &QueryMatch, b: &QueryMatch, vote: impl Fn(usize, usize) -> Option<i32>) -> Option<i32> {
    let mut total = None;
    for (t, in_a, in_b) in counts(a, b).filter(|(_, a, b)| a > b) {
        for (u, _, _) in counts(a, b).filter(|&(_, a, b)| a + in_a == b + in_b) {
            total = vote(t, u).map_or(total, |vote| Some(total.unwrap_or(0) + vote));
        }
    }
    total
}

/// Whether two related terms have the same counts in both documents, not both 0. Such a pair is
/// balanced and has no vote.
fn idle_pair(a: &QueryMatch, b: &QueryMatch, related: impl Fn(usize, usize) -> bool) -> bool {
    let equal = || counts(a, b).filter(|(_, a, b)| a == b);
    equal().filter(|&(_, count, _)| count > 0).any(|(t, ..)| equal().any(|(u, ..)| t != u && related(t, u)))
}

fn by_votes(votes: Option<i32>) -> Verdict {
    votes.map_or(Verdict::NotApplicable, |votes| Verdict::of(votes > 0, votes < 0))
}

/// Needs equal totals. Then one set of counts is more even exactly if it has no more above any level.
fn more_even(terms: &Terms, a: &QueryMatch, b: &QueryMatch) -> bool {
    let above = |document: &QueryMatch, level: u32| {
        document.counts.iter().map(|count| count.saturating_sub(level)).sum::<u32>()
    };
    let levels = || a.counts.iter().chain(&b.counts).map(|&level| above(a, level).cmp(&above(b, level)));
    let moved_to_rarer = || {
        counts(a, b)
            .filter(|(_, a, b)| a > b)
            .all(|(t, ..)| counts(a, b).filter(|(_, a, b)| a < b).all(|(u, ..)| terms.as_rare(t, u)))
    };
    a.counts != b.counts
        && levels().all(|order| order.is_le())
        && levels().any(|order| order.is_lt())
        && moved_to_rarer()
}

fn both_of_equally_rare(terms: &Terms, a: &QueryMatch, b: &QueryMatch) -> Verdict {
    if terms.strict() && differing(a, b) != 2 {
        return Verdict::NotApplicable;
    }
    let both = |document: &QueryMatch, t: usize, u: usize| i32::from(document.counts[t] > 0 && document.counts[u] > 0);
    let votes = trades(a, b, |t, u| terms.equally_rare(t, u).then(|| both(a, t, u) - both(b, t, u)));
    by_votes(votes.or_else(|| (!terms.strict() && idle_pair(a, b, |t, u| terms.equally_rare(t, u))).then_some(0)))
}

/// The vote of a trade where `a` has more of `t` and less of `u`.
fn for_rarer(terms: &Terms, t: usize, u: usize) -> Option<i32> {
    terms.rarer(t, u).then_some(1).or_else(|| terms.rarer(u, t).then_some(-1))
}

fn more_of_rarer(terms: &Terms, a: &QueryMatch, b: &QueryMatch) -> Verdict {
    if terms.strict() {
        let swapped = |t: usize, u: usize| a.counts[u] == 0 && b.counts[t] == 0 && differing(a, b) == 2;
        return by_votes(trades(a, b, |t, u| for_rarer(terms, t, u).filter(|_| swapped(t, u))));
    }
    let votes = trades(a, b, |t, u| for_rarer(terms, t, u));
    by_votes(votes.or_else(|| idle_pair(a, b, |t, u| for_rarer(terms, t, u).is_some()).then_some(0)))
}

fn exchanged_counts(terms: &Terms, a: &QueryMatch, b: &QueryMatch) -> Verdict {
    if terms.strict() && differing(a, b) != 2 {
        return Verdict::NotApplicable;
    }
    by_votes(trades(a, b, |t, u| if a.counts[t] == b.counts[u] { for_rarer(terms, t, u) } else { None }))
}

fn longer_as_dense(terms: &Terms, a: &QueryMatch, b: &QueryMatch) -> bool {
    let as_dense = |(_, in_a, in_b): (usize, u32, u32)| {
        let (in_a, in_b) = (f64::from(in_a) * f64::from(b.length()), f64::from(in_b) * f64::from(a.length()));
        in_a > in_b || terms.form.margin().holds(in_a, in_b)
    };
    a.length() > b.length() && counts(a, b).all(as_dense)
}

fn has_missing_term(terms: &Terms, a: &QueryMatch, b: &QueryMatch) -> bool {
    holds_more(a, b)
        && match terms.form {
            Form::Strict => differing(a, b) == 1 && (a.length() == b.length() || b.matched == 0),
            Form::Relaxed => counts(a, b).all(|(_, a, b)| b == 0 || Margin::SIMILAR.holds(a.into(), b.into())),
        }
}

fn new_term_over_repeat(terms: &Terms, a: &QueryMatch, b: &QueryMatch) -> bool {
    let added = || counts(a, b).filter(|&(_, a, b)| a > 0 && b == 0);
    let shared = || counts(a, b).filter(|&(_, _, b)| b > 0);
    let (total_a, total_b) = (a.hits.len() as f64, b.hits.len() as f64);
    let counts_fit = || match terms.form {
        Form::Strict => {
            let as_dense = |(_, in_a, in_b): (usize, u32, u32)| {
                u64::from(in_a) * u64::from(b.length()) == u64::from(in_b - 1) * u64::from(a.length())
            };
            a.matched == 2 && added().all(|(_, count, _)| count == 1) && shared().all(as_dense)
        }
        Form::Relaxed => total_b > b.matched.into() && (total_a > total_b || Margin::SIMILAR.holds(total_a, total_b)),
    };
    b.matched > 0
        && holds_more(a, b)
        && counts_fit()
        && added().all(|(u, ..)| shared().all(|(t, ..)| terms.as_rare(u, t)))
}

fn exact_over_stand_in(terms: &Terms, a: &QueryMatch, b: &QueryMatch) -> Verdict {
    let exact = |a: &QueryMatch, b: &QueryMatch| {
        a.counts.iter().zip(&b.stand_ins).filter(|&(&count, &stands_in)| stands_in && count > 0).count()
    };
    let (in_a, in_b) = (exact(a, b), exact(b, a));
    if in_a + in_b == 0 || terms.strict() && a.matched + b.matched != 1 {
        return Verdict::NotApplicable;
    }
    Verdict::of(in_a > in_b, in_b > in_a)
}

/// Needs the same matched terms.
fn stand_in_over_repeat(terms: &Terms, a: &QueryMatch, b: &QueryMatch) -> bool {
    let mut gained = a.stand_ins.iter().zip(&b.stand_ins).enumerate().filter(|(_, (a, b))| a != b);
    match (counts(a, b).find(|&(_, a, b)| a + 1 == b), gained.next(), gained.next()) {
        (Some((t, ..)), Some((u, (true, _))), None) => differing(a, b) == 1 && terms.equally_rare(t, u),
        _ => false,
    }
}
