//! The smallest edit that moves a document: a greedy search over deleting and replacing words.

use std::ops::Range;

use super::case::TRIALS;
use super::faithfulness::Criterion;
use super::finding::{Edit, Weighted};
use super::statement::Fact;
use super::term_sets::TermCandidates;
use super::units::Units;
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::{Error, Result};
use crate::explain::options::Unit;
use crate::text::splice;

const MOST_EDITS: usize = 5;
const POSITIONS: usize = 10;
const REPLACEMENTS: usize = 20;
/// Half a rank on average is a move by one in most trials.
const MOVE: Criterion = Criterion { name: "the move in ranks", higher_is_better: true, least_effect: 0.5 };

/// A word's place, and what takes it; nothing, for a deletion.
type Change<'a> = (Range<usize>, &'a str);

pub const METHOD: Method = Method {
    name: "edit",
    question: "What small change would move this document to another rank?",
    ranker: Asks::Always,
    options: &["target-rank"],
    scope: Scope::Query,
    documents: 1..=1,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let tokens = Units::new(&case.asked[0], Unit::Token)?;
    let (text, depth) = (&tokens.text, case.ranked.len());
    case.plan(depth + tokens.count() + 2 + MOST_EDITS * POSITIONS * (1 + REPLACEMENTS) + 3 * TRIALS, 0, 0)?;
    let others: Vec<_> = case
        .top_scores(depth)?
        .into_iter()
        .zip(&case.ranked)
        .filter(|(_, other)| other.id != text.id)
        .map(|(score, _)| score)
        .collect();
    let rank = |score: f64| 1 + others.iter().filter(|&&other| other > score).count();
    let mut score = case.score(&[&text.text])?[0];
    let start = rank(score);
    // Without a target: to the top, or if it is there, off the first page.
    let target = case.options.target_rank.unwrap_or(if start == 1 { 11 } else { 1 }).min(others.len() + 1);
    if target == start {
        return Err(Error::usage(format!("the ranker puts the document at rank {start} already"))
            .advise("Choose another --target-rank."));
    }
    let side = if target < start { 1.0 } else { -1.0 };
    // To rise, the least useful words give way; to fall, the most useful.
    let drops = tokens.drops(case, &case.query.text.clone())?;
    let mut positions: Vec<_> = (0..tokens.count()).collect();
    positions.sort_by(|&a, &b| (side * drops[a]).total_cmp(&(side * drops[b])));
    let candidates = TermCandidates::among(case, &(0..depth).collect::<Vec<_>>())?;
    let drawn = candidates.random(REPLACEMENTS, &mut case.seed.named("replacements").rng());
    let replacements: Vec<_> =
        [""].into_iter().chain(drawn.iter().take(REPLACEMENTS).map(|&term| &candidates.forms[term][..])).collect();

    let (mut made, mut edits): (Vec<Change>, _) = (Vec::new(), Vec::new());
    while made.len() < MOST_EDITS && side * (rank(score) as f64 - target as f64) > 0.0 {
        let open = positions
            .iter()
            .map(|&position| &tokens.spans[position][0])
            .filter(|span| made.iter().all(|change| change.0 != **span))
            .take(POSITIONS);
        let changes: Vec<Change> =
            open.flat_map(|span| replacements.iter().map(|&word| (span.clone(), word))).collect();
        let tried: Vec<_> = changes
            .iter()
            .map(|change| splice(&text.text, [&made[..], std::slice::from_ref(change)].concat()))
            .collect();
        let best =
            case.score(&tried)?.into_iter().zip(changes).rev().max_by(|a, b| (side * a.0).total_cmp(&(side * b.0)));
        let Some((reached, change)) = best.filter(|best| side * best.0 > side * score) else { break };
        score = reached;
        edits.push(Edit {
            word: text.text[change.0.clone()].to_owned(),
            replacement: Some(change.1.to_owned()).filter(|word| !word.is_empty()),
            score,
            rank: rank(score),
        });
        made.push(change);
    }

    // The search would move the text itself under any ranker, so the same edits are tried on fresh copies.
    let (mut rng, mut copies) = (case.seed.named("random").rng(), Vec::new());
    for start in case.fresh_starts(text) {
        let words = rng.choose_multiple(text.words.iter(), made.len());
        let random =
            words.into_iter().map(|word| (word.span.clone(), *rng.choice(&replacements).unwrap_or(&""))).collect();
        copies.extend(
            [Vec::new(), made.clone(), random].map(|changes| format!("{start}{}", splice(&text.text, changes))),
        );
    }
    let ranks: Vec<_> = case.score(&copies)?.into_iter().map(|score| rank(score) as f64).collect();
    let [moves, randoms] =
        [1, 2].map(|at| ranks.chunks(3).map(|trial| side * (trial[0] - trial[at]) + 0.0).collect::<Vec<_>>());
    let missed = (side * (rank(score) as f64 - target as f64) > 0.0).then_some(target);
    Ok(Finding {
        fact: Some(Fact::Moved { doc: text.id.clone(), from: start, to: rank(score), missed }),
        texts: vec![Weighted::new(
            "The words that change",
            text,
            made.into_iter().map(|(span, _)| (span, side)).collect(),
        )],
        edits,
        faithfulness: vec![MOVE.test(moves, &randoms)?],
        tested_on: "The ranker itself confirms each edit, with all other scores fixed. The test makes the same edits in fresh copies of the text. The search is greedy, so a smaller edit may exist.",
        ..Finding::default()
    })
}
