//! Lays out what was found inside a model: its layers or its heads.

use super::cells::{decimal, exact, p_value, signed};
use super::page::{HeatMap, Page, Span, Table, Tone};
use super::summary::inside::named;
use super::wording::listed;
use crate::probe::{HeadEffect, Heads, Interior, LayerScore, Layers};

/// Adds its tables to the page, and returns their notes.
pub fn lay_out(found: &Interior, ranker: &str, page: &mut Page) -> Vec<String> {
    match found {
        Interior::Layers(found) => layers(found, ranker, page),
        Interior::Heads(found) => heads(found, ranker, page),
    }
}

fn numbered(first: &str, count: usize) -> Table {
    let mut table = Table::new(&[first]);
    (0..count).for_each(|number| table.number_column(&number.to_string()));
    table
}

fn layers(found: &Layers, ranker: &str, page: &mut Page) -> Vec<String> {
    let properties: Vec<_> = found.layers.chunk_by(|a, b| a.property == b.property).collect();
    let own = |score: &LayerScore| {
        let tone = if score.significant { Tone::Weight(2.0 * score.accuracy - 1.0) } else { Tone::Faint };
        tone.of(format!("{:.2}{}", score.accuracy, if score.beats_untrained { "*" } else { " " }))
    };
    let lay_out = |title: &str, key, cell: fn(&LayerScore) -> Span, page: &mut Page| {
        let mut table = numbered("Property", properties[0].len());
        for scores in &properties {
            table.row([(&scores[0].property).into()].into_iter().chain(scores.iter().map(cell)));
        }
        let (subject, across) = (ranker.to_owned(), "Layer, where 0 is the embeddings".to_owned());
        table.heat_map = Some(HeatMap { title: title.to_owned(), subject, across, key });
        page.heading(title);
        page.table(table);
    };
    let key = &["shown to be above chance, 0.50", "below it", "* above an untrained model too"][..];
    lay_out("Accuracy by layer", key, own, page);
    page.details(|page| {
        lay_out("Accuracy for an untrained model", &[], |score| decimal(Some(score.untrained), 2), page);
        lay_out("Accuracy for random labels", &[], |score| decimal(Some(score.random_labels), 2), page);
    });
    let mut notes = vec![
        "A linear probe is fitted to half of the queries. Its accuracy is the share of the other half's pairs that it orders rightly, so chance is 0.50. Layer 0 is the embeddings.".to_owned(),
        "A coloured accuracy beats chance, and * beats the untrained model too, each by a test over queries that is corrected for all cells.".to_owned(),
        "What can be decoded from a layer is not thereby used by the ranker.".to_owned(),
    ];
    notes.extend(
        (!found.not_probed.is_empty()).then(|| format!("Too few pairs to probe: {}.", listed(&found.not_probed))),
    );
    notes
}

fn heads(found: &Heads, ranker: &str, page: &mut Page) -> Vec<String> {
    page.heading("The top heads, ablated on other queries");
    let mut table = Table::new(&["Axiom", "Heads", ">Effect", ">Ablated", ">Random", ">Pairs", ">p", "Carried"]);
    for ablation in &found.ablations {
        let effects = [ablation.effect, ablation.ablated, ablation.random].map(|effect| signed(Some(effect), 3));
        let carried = if ablation.carried { Tone::Good.of("yes") } else { Tone::Faint.of("not shown") };
        table.row(
            [(&ablation.axiom).into(), named(&ablation.heads).join(" ").into()].into_iter().chain(effects).chain([
                exact(Some(ablation.instances)),
                p_value(Some(ablation.p)),
                carried,
            ]),
        );
    }
    page.table(table);
    for (effects, ablation) in found.heads.chunk_by(|a, b| a.axiom == b.axiom).zip(&found.ablations) {
        let title = format!("{}: each head's effect on {} pairs", ablation.axiom, ablation.patched);
        let largest = effects.iter().fold(f64::MIN_POSITIVE, |largest, own| own.effect.abs().max(largest));
        let cell = |own: &HeadEffect| Tone::Weight(own.effect / largest).of(decimal(Some(own.effect), 2).text);
        let layers: Vec<_> = effects.chunk_by(|a, b| a.layer == b.layer).collect();
        let mut table = numbered("Head", layers[0].len());
        for layer in layers {
            table.row([format!("Layer {}", layer[0].layer).into()].into_iter().chain(layer.iter().map(cell)));
        }
        table.heat_map = Some(HeatMap {
            title,
            subject: ranker.to_owned(),
            across: "Head".to_owned(),
            key: &["closes the gap in score", "widens it"],
        });
        page.details(|page| {
            page.heading(format!("Patching for {}", ablation.axiom));
            page.table(table);
        });
    }
    let furthest = |from: f64, value: fn(&crate::probe::Ablation) -> f64| {
        found.ablations.iter().map(value).max_by(|a, b| (a - from).abs().total_cmp(&(b - from).abs())).unwrap_or(from)
    };
    let mut notes = vec![
        "A head is named LAYER.HEAD, both from 0. Its effect is the share of the gap between two texts' scores that the other text closes with this head's output from the preferred one. The texts are padded to one length, and come from half of the queries.".to_owned(),
        "An axiom's effect is the preferred text's score less the other's, on the other queries and without padding. Beside it is the effect with the top heads ablated, and with as many random ones. An ablated head always gives its mean output.".to_owned(),
        format!(
            "Patching the whole input must give 1 and gave {:.3}. Patching a text with itself must give 0 and gave {:.3}.",
            furthest(1.0, |own| own.whole_input),
            furthest(0.0, |own| own.itself).abs()
        ),
    ];
    notes.extend((!found.not_patched.is_empty()).then(|| {
        format!("Too few pairs that differ by an edit, and clearly in score: {}.", listed(&found.not_patched))
    }));
    notes
}

/// With every digit.
pub fn table(found: &Interior) -> Table {
    match found {
        Interior::Layers(found) => {
            let mut table = Table::new(&[
                "property",
                "layer",
                "accuracy",
                "random_labels",
                "untrained",
                "p",
                "significant",
                "beats_untrained",
            ]);
            for own in &found.layers {
                let numbers =
                    [own.layer as f64, own.accuracy, own.random_labels, own.untrained, own.p].map(Some).map(exact);
                let flags = [own.significant, own.beats_untrained].map(Some).map(exact);
                table.row([(&own.property).into()].into_iter().chain(numbers).chain(flags));
            }
            table
        }
        Interior::Heads(found) => {
            let mut table = Table::new(&["axiom", "layer", "head", "effect"]);
            for own in &found.heads {
                table.row([
                    (&own.axiom).into(),
                    exact(Some(own.layer)),
                    exact(Some(own.head)),
                    exact(Some(own.effect)),
                ]);
            }
            table
        }
    }
}
