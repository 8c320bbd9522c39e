//! Lays out a word-level explanation: weights on a text, a set of terms, or an edit.

use super::Layout;
use super::cells::{bar, decimal, exact, p_value, signed};
use super::page::{Block, Page, Table, Tone};
use super::terminal::FAINT_WEIGHT;
use super::wording::{counted, percent};
use crate::explain::methods::{Finding, Piece, TokenWeights, WordExplanation};

/// How many terms a page lists; JSON and CSV have them all.
const LISTED: usize = 20;

impl Layout for WordExplanation {
    fn title(&self) -> String {
        let of = self.query.as_ref().map(|query| format!(" on query {query}"));
        format!("Explaining {}{}, by {}", self.run, of.unwrap_or_default(), self.method)
    }

    fn page(&self) -> Page {
        let (mut page, found) = (Page::default(), &self.finding);
        page.paragraph(self.summary.join(" "));
        for text in &found.texts {
            let largest = text
                .pieces
                .iter()
                .filter_map(|piece| piece.weight)
                .fold(0.0, |largest, weight| weight.abs().max(largest));
            let span = |piece: &Piece| {
                piece
                    .weight
                    .filter(|&weight| weight != 0.0)
                    .map_or(Tone::Plain, |weight| Tone::Weight(weight / largest))
                    .of(&piece.text)
            };
            page.heading(text.label);
            page.passage(&text.doc, text.pieces.iter().map(span));
        }
        if !found.texts.is_empty() {
            page.0.push(Block::Step(vec![
                "Key: the largest weight is shown as ".into(),
                Tone::Weight(1.0).of("positive"),
                " or ".into(),
                Tone::Weight(-1.0).of("negative"),
                format!(", and the others as shares of it. Those under {FAINT_WEIGHT} are not marked.").into(),
            ]));
        }
        lay_out_results(found, &mut page);
        if !found.terms.is_empty() && found.aspects.is_empty() {
            let is_doubted = !self.beats_random && !self.annotation;
            page.heading(if is_doubted { "Weights, which did not pass their test" } else { "Weights" });
            let largest = found.terms.iter().fold(0.0, |largest, term| term.weight.abs().max(largest));
            let long = found.terms.iter().any(|term| term.term.len() > 40);
            let mut table =
                Table::new(if long { &[">Weight", " ", "Note", "Text"] } else { &["Term", ">Weight", " ", "Note"] });
            for term in found.terms.iter().filter(|term| term.weight != 0.0 || term.note.is_some()).take(LISTED) {
                let tone = if term.weight < 0.0 { Tone::Bad } else { Tone::Good };
                let mut row = [
                    (&term.term).into(),
                    signed(Some(term.weight), 3),
                    tone.of(bar(term.weight.abs() / largest, 12)),
                    exact(term.note.as_ref()),
                ];
                row.rotate_left(long.into());
                table.row(row);
            }
            page.table(table);
        }
        if let Some(inside) = &found.inside {
            lay_out_tokens(inside, &mut page);
        }
        if !found.edits.is_empty() {
            page.heading("Edits");
            page.table(self.edit_table());
        }
        if !found.faithfulness.is_empty() {
            page.heading("Faithfulness");
            let mut table =
                Table::new(&["Measure", ">Explanation", ">Random", ">Query alone", ">Trials", ">p", "Better is"]);
            for test in &found.faithfulness {
                let numbers = [Some(test.value), Some(test.random), test.query_alone].map(|value| decimal(value, 3));
                table.row(
                    [(&test.measure).into()]
                        .into_iter()
                        .chain(numbers)
                        .chain([exact(Some(test.trials)), p_value(Some(test.p))])
                        .chain([if test.higher_is_better { "higher" } else { "lower" }.into()]),
                );
            }
            page.table(table);
        }
        if found.faithfulness.is_empty() && self.annotation {
            page.note("To test whether these words carry the score, name the ranker that made the run with --ranker.");
            return page;
        }
        let calls = self.ranker.as_ref().map(|ranker| format!(" {} to {ranker}.", counted(self.calls, "call")));
        page.note(format!(
            "{} p is that of a two-sided randomisation test over the trials, and the first measure decides.{}",
            found.tested_on,
            calls.unwrap_or_default()
        ));
        page
    }

    fn table(&self) -> Table {
        if !self.finding.edits.is_empty() {
            return self.edit_table();
        }
        if !self.finding.selections.is_empty() {
            let mut table = Table::new(&["k", "order_kept", "first", "random", "text_read", "calls_saved"]);
            for own in &self.finding.selections {
                let values = [own.k as f64, own.order_kept, own.first, own.random, own.text_read, own.calls_saved];
                table.row(values.map(|value| exact(Some(value))));
            }
            return table;
        }
        let mut table = Table::new(&["term", "weight", "note"]);
        for term in &self.finding.terms {
            table.row([(&term.term).into(), exact(Some(term.weight)), exact(term.note.as_ref())]);
        }
        table
    }
}

/// Each result's aspects, or what a selector keeps, if the method has those.
fn lay_out_results(found: &Finding, page: &mut Page) {
    let mut aspects = Table::new(&[">Rank", "Document", "Adds", "New at this rank", "A chat model's wording"]);
    for own in &found.aspects {
        let [words, new] = [&own.words, &own.new].map(|words| words.join(", ").into());
        aspects.row([exact(own.rank), (*own.doc).into(), words, new, exact(own.phrase.as_ref())]);
    }
    let mut kept = Table::new(&[">Sentences", ">Selector's", ">First", ">Random", ">Text read", ">Calls saved"]);
    for own in &found.selections {
        let [order, first, random] = [own.order_kept, own.first, own.random].map(|share| decimal(Some(share), 3));
        kept.row([
            exact(Some(own.k)),
            order,
            first,
            random,
            percent(own.text_read).into(),
            decimal(Some(own.calls_saved), 1),
        ]);
    }
    for (heading, table) in [("Aspects", aspects), ("Order kept", kept)] {
        if !table.rows.is_empty() {
            page.heading(heading);
            page.table(table);
        }
    }
    if !found.selections.is_empty() {
        page.note(
            "Calls saved are those for one document that the ranker would take to choose as many sentences itself.",
        );
    }
}

/// Each query token's best match, or each layer's attention, if the method has those.
fn lay_out_tokens(inside: &TokenWeights, page: &mut Page) {
    let mut matches = Table::new(&["Query token", "Best match", ">Share of the score"]);
    for (token, matched) in inside.tokens.iter().filter_map(|token| Some((token, token.best_match.as_ref()?))) {
        matches.row([(&token.token).into(), matched.into(), decimal(Some(token.weight), 3)]);
    }
    let mut layers = Table::new(&[">Layer", ">Special tokens", ">Query", ">Stop words, punctuation", ">Other words"]);
    for own in &inside.attention {
        let shares =
            [Some(own.special), Some(own.query).filter(|&share| share > 0.0), Some(own.stop_words), Some(own.words)];
        layers.row([exact(Some(own.layer))].into_iter().chain(shares.map(|share| decimal(share, 3))));
    }
    for (heading, table) in [("Matches", matches), ("Attention received", layers)] {
        if !table.rows.is_empty() {
            page.heading(heading);
            page.table(table);
        }
    }
}

impl WordExplanation {
    fn edit_table(&self) -> Table {
        let mut table = Table::new(&["Word", "Becomes", ">Score", ">Rank"]);
        for edit in &self.finding.edits {
            table.row([
                (&edit.word).into(),
                edit.replacement.as_deref().unwrap_or("(deleted)").into(),
                decimal(Some(edit.score), 4),
                exact(Some(edit.rank)),
            ]);
        }
        table
    }
}
