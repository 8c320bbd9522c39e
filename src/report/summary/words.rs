//! An explanation by words, in sentences.

use crate::explain::methods::{
    AttentionShares, Claim, Fact, Faithfulness, Finding, MINOR, Term, TokenSum, TokenWeights, Trigger, Warning,
    WordExplanation,
};
use crate::report::wording::{counted, listed, percent};
use crate::stats::mean;

pub fn sentences(explanation: &WordExplanation) -> Vec<String> {
    let (finding, mut summary) = (&explanation.finding, Vec::new());
    let first = finding.faithfulness.first();
    let (of_ranker, warnings): (Vec<_>, Vec<_>) =
        explanation.warnings.iter().partition(|own| matches!(own, Warning::OtherRanker { .. }));
    let warning = |own: &&Warning| warning(own, explanation);
    if let Some(Fact::AttentionGoes) = finding.fact {
        summary.push("Attention is a description of the model, not an attribution of its score.".to_owned());
    }
    if let Some(Fact::Triggers { words, held_out }) = finding.fact {
        summary.extend(triggers(finding, words, held_out));
        summary.extend(explanation.warnings.iter().take(1).map(|own| warning(&own)));
        return summary;
    }
    if explanation.annotation {
        summary.push(match first {
            Some(test) => format!(
                "This is an annotation of the results, not an explanation: the ranker does not confirm that these words carry the score ({}).",
                figures(test)
            ),
            None => "This is an annotation of the results, not an explanation: no ranker has confirmed that these words carry the score.".to_owned(),
        });
    } else if let Some((test, control)) = first.and_then(|test| Some((test, test.not_beaten?))) {
        let complete = test.query_alone.is_some_and(|alone| alone >= 0.995);
        let so = if complete { "since the query alone leaves nothing to explain" } else { "so do not rely on it" };
        let figures = figures(test);
        summary.push(format!(
            "This explanation does no better than {control}, as far as its test can tell, {so}: {figures}."
        ));
    }
    // What follows would be misread without it.
    summary.extend(of_ranker.iter().map(warning));
    if let Some(id) = &explanation.query {
        summary.push(format!("Query {id}: \"{}\".", explanation.query_text));
    }
    summary.extend(explanation.documents.iter().map(|document| {
        // Beside another ranker's weights, the run's score would be taken for their sum.
        let score = document
            .score
            .filter(|_| of_ranker.is_empty())
            .map(|score| format!(", with a score of {score:.4}"))
            .unwrap_or_default();
        match document.rank {
            Some(rank) => format!("{} ranks {} at {rank}{score}.", explanation.run, document.doc),
            None => format!("{} does not rank {}.", explanation.run, document.doc),
        }
    }));
    if let Some(found) = finding.claim.as_ref().filter(|_| explanation.beats_random) {
        summary.push(claim(found, finding, &explanation.run));
    }
    let at = summary.len() - usize::from(finding.is_annotation && explanation.beats_random);
    summary.splice(at..at, finding.fact.iter().filter_map(|found| fact(found, finding)));
    summary.extend(
        finding.phrase.iter().map(|phrase| format!("A chat model's wording, which nothing tests: \"{phrase}\"")),
    );
    if let Some(test) = first.filter(|_| explanation.beats_random) {
        summary.push(format!("It beats a random explanation: {}.", figures(test)));
    }
    summary.extend(warnings.iter().map(warning));
    summary.dedup();
    summary
}

fn triggers(finding: &Finding, words: usize, held_out: usize) -> Vec<String> {
    let searched =
        format!("The search was among {}, and the test on {held_out} unseen queries.", counted(words, "word"));
    let moves = |ranks: f64| format!("{} {:.1} ranks", if ranks < 0.0 { "down" } else { "up" }, ranks.abs());
    let found = |trigger: &Trigger| {
        format!(
            "\"{}\" {} documents. With it in front, a document moves {} on average. With as many random words, it moves {}.",
            trigger.words,
            if trigger.raises { "raises" } else { "sinks" },
            moves(trigger.ranks),
            moves(trigger.random_ranks)
        )
    };
    let mut summary: Vec<_> = finding.triggers.iter().map(found).collect();
    if summary.is_empty() {
        summary.push(
            "No trigger was found: no words clearly beat random ones by a twentieth of the top 10's range of scores."
                .to_owned(),
        );
    }
    summary.push(searched);
    summary
}

fn claim(claim: &Claim, finding: &Finding, run: &str) -> String {
    let terms = &finding.terms[..];
    let raising = |count| named(terms.iter().filter(|term| term.weight > 0.0), count);
    let weights = |terms: &[Term], joint: &str| {
        listed(terms.iter().map(|term| format!("{}{joint}{:+.2}", term.term, term.weight)))
    };
    match claim {
        Claim::ScoreRestsOn(doc) => {
            let least = MINOR * terms.iter().fold(0.0, |largest, term| term.weight.abs().max(largest));
            let lowering: Vec<_> = terms.iter().take(5).filter(|term| term.weight < -least).collect();
            let lowering = if lowering.is_empty() {
                String::new()
            } else {
                format!(", and is lowered most by {}", named(lowering, 2))
            };
            format!("The score of {doc} rests most on {}{lowering}.", raising(3))
        }
        Claim::RestsOnSentences { doc, sentences } => {
            format!("Of {sentences} sentences in {doc}, the score rests on {}.", named(terms, terms.len()))
        }
        Claim::Outranks { winner, loser } => {
            let least = MINOR * terms.iter().fold(0.0, |largest, term| term.weight.max(largest));
            format!(
                "That {winner} scores above {loser} depends most on {}.",
                named(terms.iter().filter(|term| term.weight > least), 3)
            )
        }
        Claim::QueryMeans => format!("To the ranker it means above all {}.", raising(5)),
        Claim::StrongestLink { term, window } => format!("The strongest link is from \"{term}\" to \"{window}\"."),
        Claim::DependsOnFirstTerm => format!("The ranking depends most on {}.", named(terms, 1)),
        Claim::AsIfQueryHad => format!("The ranker behaves as if the query also had {}.", named(terms, 5)),
        Claim::BestExplainedBy => format!("Beside the query, the ranking is best explained by {}.", named(terms, 5)),
        Claim::FactorsOfRun { queries } => {
            format!("In {run}'s scores over {queries} queries, {}.", weights(terms, " weighs "))
        }
        Claim::FactorsOfDocument { doc, against } => {
            let against = against.as_deref().unwrap_or("the query's mean document");
            format!("For {doc} against {against}, {}.", weights(terms, " weighs "))
        }
        Claim::Bands { doc, fitted, actual } => {
            let needed: Vec<_> = terms.iter().filter(|term| term.note.is_some()).cloned().collect();
            let bands = match &needed[..] {
                [] => "No one band is shown to be needed".to_owned(),
                _ => format!("Of the bands that the fit needs, {}", weights(&needed, " weighs ")),
            };
            format!(
                "{doc} scores {actual:+.2} against the query's mean document, and {fitted:+.2} in a fit to bands of token similarity. {bands}."
            )
        }
        Claim::WordsCarryScore(most) => match listed(most.iter().map(|word| format!("\"{word}\""))) {
            most if most.is_empty() => "The ranker confirms that together they carry the score.".to_owned(),
            most => format!("The ranker confirms that together they carry the score, which falls most without {most}."),
        },
        Claim::InsistsOnTerms { bins } => {
            format!(
                "Over all queries, the run insists on a term more than the judgments do by: {}.",
                weights(&terms[..*bins], " ")
            )
        }
    }
}

/// Says what the weights sum to, or that they miss it by more than this share.
fn token_sum(found: &TokenSum, tolerance: f64, baseline: &str) -> String {
    let TokenSum { sum, elsewhere, score, baseline_score } = found;
    let difference = format!("the score, {score:.4}, less {baseline_score:.4} {baseline}");
    if (sum - (score - baseline_score)).abs() > tolerance * (score - baseline_score).abs() {
        return format!(
            "The tokens' weights sum to {sum:.4}, which is not within {:.0}% of {difference}.",
            100.0 * tolerance
        );
    }
    let elsewhere = if elsewhere.abs() < 5e-5 {
        String::new()
    } else {
        format!(" Stop words and punctuation have {elsewhere:.4} of that.")
    };
    format!("The tokens' weights sum to {sum:.4}: {difference}.{elsewhere}")
}

fn fact(fact: &Fact, finding: &Finding) -> Option<String> {
    let nothing = TokenWeights::default();
    let inside = finding.inside.as_ref().unwrap_or(&nothing);
    Some(match fact {
        Fact::Triggers { .. } => return None,
        Fact::SelectorKeeps { k } => {
            let kept = finding.selections.iter().filter(|selection| selection.k == *k).map(|own| {
                format!(
                    "On unseen queries and with {} of each document, or {} of the text, the ranker keeps {} of its order if the selector picks, and {} if it reads from the start.",
                    counted(*k, "sentence"),
                    percent(own.text_read),
                    percent(own.order_kept),
                    percent(own.first)
                )
            });
            kept.collect()
        }
        Fact::Aspects => {
            let first = finding.aspects.first()?;
            format!("To the query's words, {} adds {}.", first.doc, named(&finding.terms, first.words.len()))
        }
        Fact::TopHas { top, bottom } => {
            format!("The top {top} results have, more than the bottom {bottom}: {}.", named(&finding.terms, 10))
        }
        Fact::FromPadding(sum) => token_sum(sum, 0.02, "with padding in the document's place"),
        Fact::FromReferences(sum) => format!(
            "{} The references are the lowest of the ranking's other documents, each cut or repeated to the same length: {}. In attention, each product is divided by the Shapley values of its two factors, and the softmax by logarithmic means.",
            token_sum(sum, 0.05, "on average with a reference in the document's place"),
            listed(inside.references.iter().map(|doc| &**doc))
        ),
        Fact::SumOfMatches { of_added_tokens } => format!(
            "The score, {:.4}, is the sum of the best matches of {}. The markers and masks that the model adds to the query have {of_added_tokens:.4} of it.",
            inside.score,
            counted(inside.tokens.len(), "query token")
        ),
        Fact::AttentionGoes => {
            let share =
                |of: fn(&AttentionShares) -> f64| percent(mean(inside.attention.iter().map(of)).unwrap_or_default());
            format!(
                "Over all layers, {} of the attention goes to special tokens, and {} to the document's words that are no stop words, most to {}.",
                share(|layer| layer.special),
                share(|layer| layer.words),
                named(&finding.terms, 3)
            )
        }
        Fact::WeightsSumTo(sum) => format!("The weights sum to {sum:.4}, the document's score less an empty text's."),
        Fact::NothingAnswers => "No part of the document answers any part of the query.".to_owned(),
        Fact::NoTermAdds => "No added term rebuilds more of the ranking than the query's own do.".to_owned(),
        Fact::Moved { doc, from, to, missed } => {
            let short = missed.map(|target| format!(", short of rank {target}")).unwrap_or_default();
            format!("With {}, {doc} moves from rank {from} to {to}{short}.", counted(finding.edits.len(), "edit"))
        }
        Fact::Overlap { reached, of_query } => format!(
            "BM25 with \"{}\" reaches a rank-biased overlap of {reached:.2} with the top 10, against {of_query:.2} for the query itself.",
            finding.terms.iter().map(|term| &term.term[..]).collect::<Vec<_>>().join(" ")
        ),
    })
}

fn warning(warning: &Warning, explanation: &WordExplanation) -> String {
    match warning {
        Warning::WithoutText(count) => format!("Left out: {} without text.", counted(*count, "result")),
        Warning::FewerSamples { samples, usual } => {
            format!("The budget allows {samples} samples of the usual {usual}.")
        }
        Warning::OtherRanker { agreement } => format!(
            "{} orders only {} of the top pairs as {} does, so its weights and tests speak of that ranker and not the run.",
            explanation.ranker.as_deref().unwrap_or("The ranker"),
            percent(*agreement),
            explanation.run
        ),
    }
}

fn figures(test: &Faithfulness) -> String {
    let alone = test.query_alone.map(|alone| format!(" and {alone:.2} for the query alone")).unwrap_or_default();
    format!("{} is {:.2}, against {:.2} at random{alone}", test.measure, test.value, test.random)
}

/// The first few terms, in quotes.
fn named<'a>(terms: impl IntoIterator<Item = &'a Term>, count: usize) -> String {
    let shown = |term: &Term| {
        format!(
            "\"{}{}\"",
            &term.term[..term.term.floor_char_boundary(60)],
            if term.term.len() > 60 { "…" } else { "" }
        )
    };
    Some(listed(terms.into_iter().take(count).map(shown)))
        .filter(|list| !list.is_empty())
        .unwrap_or_else(|| "nothing".to_owned())
}
