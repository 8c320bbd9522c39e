//! What was found inside a model, in sentences.

use crate::models::internals::Head;
use crate::probe::{Heads, Interior, LayerScore, Layers};
use crate::report::wording::{counted, listed};

pub fn sentences(found: &Interior, ranker: &str) -> Vec<String> {
    match found {
        Interior::Layers(found) => layers(found, ranker),
        Interior::Heads(found) => heads(found, ranker),
    }
}

pub fn named(heads: &[Head]) -> Vec<String> {
    heads.iter().map(|head| format!("{}.{}", head.layer, head.head)).collect()
}

fn layers(found: &Layers, ranker: &str) -> Vec<String> {
    let (mut learned, mut given, mut hidden) = (Vec::new(), Vec::new(), Vec::new());
    for scores in found.layers.chunk_by(|a, b| a.property == b.property) {
        let beating = scores.iter().rev().filter(|score| score.beats_untrained);
        match beating.max_by(|a, b| a.accuracy.total_cmp(&b.accuracy)) {
            Some(LayerScore { property, layer, accuracy, untrained, .. }) => {
                learned.push(format!("{property} at layer {layer} ({accuracy:.2} against {untrained:.2})"));
            }
            None if scores.iter().any(|score| score.significant) => given.push(&scores[0].property),
            None => hidden.push(&scores[0].property),
        }
    }
    if learned.is_empty() && given.is_empty() {
        return vec![format!("No property is decoded from {ranker} beyond chance, at any layer.")];
    }
    let mut sentences = vec![match &learned[..] {
        [] => format!("No property is shown to be decoded better from {ranker} than from an untrained model."),
        _ => format!("These are decoded better from {ranker} than from an untrained model: {}.", listed(learned)),
    }];
    if !given.is_empty() {
        sentences.push(format!("Above chance, but not shown to be above the untrained model: {}.", listed(given)));
    }
    sentences.extend((!hidden.is_empty()).then(|| format!("Not shown to be above chance: {}.", listed(hidden))));
    sentences
}

fn heads(found: &Heads, ranker: &str) -> Vec<String> {
    let (carried, others): (Vec<_>, Vec<_>) = found.ablations.iter().partition(|ablation| ablation.carried);
    let mut sentences = vec![format!(
        "In {ranker}, the heads that patching finds pass their test on other queries for {} of {}.",
        carried.len(),
        counted(found.ablations.len(), "axiom")
    )];
    let share = |own: &&crate::probe::Ablation| (own.random - own.ablated) / own.effect;
    if let Some(best) = carried.iter().copied().max_by(|a, b| share(a).total_cmp(&share(b))) {
        sentences.push(format!(
            "Ablating {} takes {}'s effect on the score from {:+.3} to {:+.3}; ablating as many random heads takes it to {:+.3}.",
            listed(named(&best.heads)),
            best.axiom,
            best.effect,
            best.ablated,
            best.random
        ));
    }
    if !others.is_empty() {
        sentences.push(format!("No heads are shown to carry {}.", listed(others.iter().map(|own| &own.axiom))));
    }
    sentences
}
