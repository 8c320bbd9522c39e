//! The published axioms, written the slow and obvious way from their definitions.

use std::collections::{BTreeMap, BTreeSet};

use crate::axiom::Verdict;

pub type Words<'a> = &'a [&'a str];

pub struct Naive<'a> {
    pub query: Words<'a>,
    pub idf: BTreeMap<&'a str, f64>,
    pub strict: bool,
}

fn near(x: f64, y: f64) -> bool {
    (x - y).abs() <= 0.1 * x.abs().max(y.abs()) + 1e-9
}

fn count(document: Words, term: &str) -> f64 {
    document.iter().filter(|word| **word == term).count() as f64
}

fn length(document: Words) -> f64 {
    document.len() as f64
}

fn positions(document: Words, term: &str) -> Vec<i64> {
    (0..).zip(document).filter(|(_, word)| **word == term).map(|(at, _)| at).collect()
}

fn sim(t: &str, u: &str) -> f64 {
    match &[t.min(u), t.max(u)].concat()[..] {
        _ if t == u => 1.0,
        "ab" => 0.8,
        "ac" => 0.1,
        "bc" => 0.2,
        "as" => 0.5,
        "br" => 0.7,
        _ => 0.0,
    }
}

impl<'a> Naive<'a> {
    /// `None` for an axiom that has no twin here.
    pub fn verdict(&self, name: &str, a: Words<'a>, b: Words<'a>) -> Option<Verdict> {
        let (first, second) = (self.wins(name, a, b)?, self.wins(name, b, a)?);
        Some(match (first, second) {
            _ if a.is_empty() || b.is_empty() => Verdict::NotApplicable,
            (Some(true), _) => Verdict::First,
            (_, Some(true)) => Verdict::Second,
            (Some(false), _) | (_, Some(false)) => Verdict::Indifferent,
            (None, None) => Verdict::NotApplicable,
        })
    }

    fn terms(&self) -> BTreeSet<&'a str> {
        self.query.iter().copied().collect()
    }

    fn pairs(&self) -> Vec<(&'a str, &'a str)> {
        self.terms()
            .into_iter()
            .flat_map(|t| self.terms().into_iter().map(move |u| (t, u)))
            .filter(|(t, u)| t != u)
            .collect()
    }

    fn matched(&self, document: Words) -> BTreeSet<&'a str> {
        self.terms().into_iter().filter(|term| document.contains(term)).collect()
    }

    fn total(&self, document: Words) -> f64 {
        self.terms().iter().map(|term| count(document, term)).sum()
    }

    fn stand_ins(&self, document: Words) -> BTreeSet<&'a str> {
        let has =
            |t: &&str| !document.contains(t) && document.iter().any(|u| !self.query.contains(u) && sim(t, u) >= 0.5);
        self.terms().into_iter().filter(has).collect()
    }

    fn same(&self, x: f64, y: f64) -> bool {
        if self.strict { (x - y).abs() < 1e-9 } else { near(x, y) }
    }

    fn equally_rare(&self, t: &str, u: &str) -> bool {
        self.same(self.idf[t], self.idf[u]) && count(self.query, t) == count(self.query, u)
    }

    fn as_rare(&self, t: &str, u: &str) -> bool {
        (self.idf[t] > self.idf[u] || self.same(self.idf[t], self.idf[u]))
            && count(self.query, t) >= count(self.query, u)
    }

    fn rarer(&self, t: &str, u: &str) -> bool {
        self.as_rare(t, u) && !self.same(self.idf[t], self.idf[u])
    }

    fn extreme(&self, sign: f64) -> BTreeSet<&'a str> {
        let sum = |t: &str| sign * self.terms().iter().filter(|u| **u != t).map(|u| sim(t, u)).sum::<f64>();
        self.terms().into_iter().filter(|t| self.terms().iter().all(|u| sum(t) >= sum(u) - 1e-9)).collect()
    }

    /// The span and the gap of each group.
    fn groups(&self, document: Words) -> Vec<(i64, usize)> {
        let group = |start: i64| {
            let nearest =
                |term: &&str| positions(document, term).into_iter().min_by_key(|at| ((at - start).abs(), *at)).unwrap();
            let members: Vec<_> = self.terms().iter().map(nearest).collect();
            let (first, last) = (*members.iter().min().unwrap(), *members.iter().max().unwrap());
            (
                last - first,
                document[first as usize..=last as usize].iter().filter(|word| !self.query.contains(word)).count(),
            )
        };
        self.terms().iter().flat_map(|term| positions(document, term)).map(group).collect()
    }

    /// Whether `a` wins; the inner `None` if the precondition fails.
    fn wins(&self, name: &str, a: Words<'a>, b: Words<'a>) -> Option<Option<bool>> {
        let (q, strict) = (self.terms(), self.strict);
        let (c1, c2) = (|t: &str| count(a, t), |t: &str| count(b, t));
        let (l1, l2, t1, t2) = (length(a), length(b), self.total(a), self.total(b));
        let (m1, m2, k1, k2) = (self.matched(a), self.matched(b), self.stand_ins(a), self.stand_ins(b));
        let d: BTreeSet<_> = q.iter().copied().filter(|t| c1(t) != c2(t)).collect();
        let is_d = |&(t, u): &(&'a str, &'a str)| d == BTreeSet::from([t, u]);
        let dominates =
            |terms: &BTreeSet<&str>| terms.iter().all(|t| c1(t) >= c2(t)) && terms.iter().any(|t| c1(t) > c2(t));
        let balanced =
            || self.pairs().into_iter().filter(|(t, u)| c1(t) + c1(u) == c2(t) + c2(u) && c1(t) + c1(u) > 0.0);
        let votes = |votes: Vec<f64>| (!votes.is_empty()).then(|| votes.iter().sum::<f64>() > 0.0);
        let for_more = |(t, _): (&str, &str)| f64::from(c1(t) > c2(t)) - f64::from(c1(t) < c2(t));
        let pattern = |holds: bool| holds.then_some(true);
        let (same_length, superset) = (self.same(l1, l2), m1.is_superset(&m2) && m1 != m2);
        let (shared, complete) = (m1 == m2 && m1.len() >= 2, q.len() >= 2 && m1 == q && m2 == q);
        let less = |measure: &dyn Fn(Words) -> f64| measure(a) < measure(b) - 1e-9;
        let first = |document: Words, term: &str| positions(document, term)[0] as f64;
        Some(match name {
            "TFC1" if strict => same_length.then(|| dominates(&q)),
            "TFC1" => {
                let [s1, s2] = [a, b].map(|document| self.query.iter().map(|t| count(document, t)).sum::<f64>());
                same_length.then(|| s1 > s2 && !near(s1, s2))
            }
            "TFC2" => (same_length && t1 == t2 && shared).then(|| {
                let [p1, p2] = [a, b].map(|document| {
                    let mut counts: Vec<_> = q.iter().map(|t| count(document, t) as u32).collect();
                    counts.sort_by(|x, y| y.cmp(x));
                    (1..=counts.len()).map(|n| counts[..n].iter().sum::<u32>()).collect::<Vec<_>>()
                });
                p1 != p2
                    && p1.iter().zip(&p2).all(|(x, y)| x <= y)
                    && self.pairs().iter().all(|(t, u)| c1(t) <= c2(t) || c1(u) >= c2(u) || self.as_rare(t, u))
            }),
            "TFC3" => {
                let pairs = balanced().filter(|pair| self.equally_rare(pair.0, pair.1) && (!strict || is_d(pair)));
                votes(pairs.map(|(t, u)| f64::from(c1(t) * c1(u) > 0.0) - f64::from(c2(t) * c2(u) > 0.0)).collect())
                    .filter(|_| same_length)
            }
            "TDC" if strict => pattern(
                same_length
                    && self
                        .pairs()
                        .iter()
                        .any(|pair @ (t, u)| is_d(pair) && self.rarer(t, u) && c1(t) == c2(u) && c1(u) + c2(t) == 0.0),
            ),
            "TDC" => {
                votes(balanced().filter(|(t, u)| self.rarer(t, u)).map(for_more).collect()).filter(|_| same_length)
            }
            "M-TDC" | "LEN-M-TDC" => {
                let exchanged = |pair @ (t, u): &(&'a str, &'a str)| {
                    self.rarer(t, u) && c1(t) == c2(u) && c1(u) == c2(t) && c1(t) != c2(t) && (!strict || is_d(pair))
                };
                votes(self.pairs().into_iter().filter(exchanged).map(for_more).collect())
                    .filter(|_| near(t1, t2) && (same_length || !strict && name == "M-TDC"))
            }
            "LNC1" => q.iter().all(|t| self.same(c1(t), c2(t))).then_some(l1 < l2),
            "LNC2" => pattern(
                m1 == m2
                    && !m1.is_empty()
                    && l1 > l2
                    && !same_length
                    && m1.iter().all(|t| c1(t) / l1 > c2(t) / l2 || self.same(c1(t) / l1, c2(t) / l2)),
            ),
            "TF-LNC" => (self.same(l1 - t1, l2 - t2) && (!strict || m1.union(&m2).count() == 1)).then(|| dominates(&q)),
            "LB1" if strict => pattern(d.len() == 1 && d.iter().all(|t| c2(t) == 0.0) && (l1 == l2 || m2.is_empty())),
            "LB1" => pattern(superset && m2.iter().all(|t| near(c1(t), c2(t)))),
            "LB2" if strict => pattern(self.pairs().iter().any(|&(t, u)| {
                m1 == BTreeSet::from([t, u])
                    && m2 == BTreeSet::from([t])
                    && self.as_rare(u, t)
                    && c1(u) == 1.0
                    && c1(t) * l2 == (c2(t) - 1.0) * l1
            })),
            "LB2" => pattern(
                superset
                    && m1.difference(&m2).all(|u| m2.iter().all(|t| self.as_rare(u, t)))
                    && m2.iter().any(|t| c2(t) > 1.0)
                    && (t1 > t2 || near(t1, t2)),
            ),
            "REG" | "ANTI-REG" => {
                let terms = self.extreme(if name == "REG" { -1.0 } else { 1.0 });
                (!strict || same_length && q.len() >= 3 && terms.len() == 1).then(|| dominates(&terms))
            }
            "AND" => Some(m1 == q && m2 != q),
            "M-AND" => Some(m1.len() > m2.len()),
            "DIV" => Some(less(&|document| {
                self.matched(document).len() as f64
                    / document.iter().chain(self.query).collect::<BTreeSet<_>>().len() as f64
            })),
            "LEN-AND" | "LEN-M-AND" | "LEN-DIV" => self.wins(&name[4..], a, b)?.filter(|_| same_length),
            "STMC1" => (!strict || same_length && t1 + t2 == 0.0).then(|| {
                less(&|document| {
                    let distinct: BTreeSet<_> = document.iter().collect();
                    -q.iter().flat_map(|t| distinct.iter().map(move |u| sim(t, u))).sum::<f64>()
                        / (q.len() * distinct.len()) as f64
                })
            }),
            "STMC2" if strict => pattern(m1.len() == 1 && m2.is_empty() && m1.is_subset(&k2)),
            "STMC2" => {
                let (n1, n2) = (m1.intersection(&k2).count(), m2.intersection(&k1).count());
                (n1 + n2 > 0).then_some(n1 > n2)
            }
            "STMC3" if strict => pattern(
                same_length
                    && m1 == m2
                    && self.pairs().iter().any(|&(t, u)| {
                        d == BTreeSet::from([t])
                            && c1(t) == c2(t) - 1.0
                            && !k2.contains(u)
                            && k1 == &k2 | &BTreeSet::from([u])
                            && self.equally_rare(t, u)
                    }),
            ),
            "STMC3" => (same_length && m1 == m2 && !m1.is_empty() && m1 != q).then_some(k1.len() > k2.len()),
            "TSFC" => {
                let [z1, z2] = [a, b].map(|document| {
                    q.iter().flat_map(|t| document.iter().map(move |x| sim(t, x))).filter(|&s| s >= 0.5).sum::<f64>()
                });
                (same_length && self.same(z1, z2) && z1 > 0.0 && z2 > 0.0).then_some(t1 > t2)
            }
            "PROX1" => shared.then(|| {
                less(&|document| {
                    m1.iter()
                        .flat_map(|t| m1.iter().map(move |u| (first(document, t) - first(document, u)).abs()))
                        .sum()
                })
            }),
            "PROX2" => shared.then(|| less(&|document| m1.iter().map(|t| first(document, t)).sum())),
            "PROX3" => shared.then(|| {
                less(&|document| {
                    document.windows(self.query.len()).position(|words| words == self.query).map_or(1e6, |at| at as f64)
                })
            }),
            "PROX4" => complete.then(|| {
                less(&|document| {
                    let gaps: Vec<_> = self.groups(document).iter().map(|group| group.1).collect();
                    let smallest = *gaps.iter().min().unwrap();
                    1000.0 * smallest as f64 - gaps.iter().filter(|&&gap| gap == smallest).count() as f64
                })
            }),
            "PROX5" => complete.then(|| {
                less(&|document| {
                    self.groups(document).iter().map(|group| group.0 as f64).sum::<f64>() / self.total(document)
                })
            }),
            "TP" => (m1.len() >= 2 && m2.len() >= 2 && (!strict || same_length && d.is_empty())).then(|| {
                less(&|document| {
                    let distances = |(t, u): (&str, &'a str)| {
                        positions(document, t)
                            .into_iter()
                            .flat_map(|x| positions(document, u).into_iter().map(move |y| (x - y).abs()))
                            .min()
                    };
                    self.pairs().into_iter().filter_map(distances).min().unwrap() as f64
                })
            }),
            _ => return None,
        })
    }
}
