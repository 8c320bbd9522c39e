//! A fixed set of documents is gone: from the index, or from the collection itself.

use super::evidence::{Evidence, chance_of_all, percent};
use super::recall::Losses;
use super::{KnownCause, Standing, Suspect};
use crate::gate::Check;

/// A document that one list lost must be lost by this share of its other lists.
const EVERYWHERE: f64 = 0.9;

pub struct DocumentsMissing;

impl KnownCause for DocumentsMissing {
    fn id(&self) -> &'static str {
        "documents-missing"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        deleted(evidence).or_else(|| unindexed(evidence))
    }
}

fn deleted(evidence: &Evidence) -> Option<Suspect> {
    let (share, baseline) = (evidence.grave(Check::Deleted)?.value, &evidence.alignment.baseline);
    let is_deleted = |doc| evidence.alignment.deleted.contains(baseline.shared_id(doc));
    let queries =
        baseline.served.rankings.values().filter(|entries| entries.iter().any(|entry| is_deleted(&entry.doc))).count();
    Some(Suspect {
        message: format!(
            "{} of production's documents are not in the candidate's collection. Check that every source was ingested.",
            percent(share)
        ),
        fit: 1.0,
        // The check has tested it.
        p: 0.0,
        queries,
        standing: Standing::Separate,
        ..Suspect::default()
    })
}

fn unindexed(evidence: &Evidence) -> Option<Suspect> {
    let losses = Losses::of(evidence)?;
    let part = evidence
        .compared
        .traits_of_left
        .iter()
        .find(|shared| shared.field.is_none() && shared.share >= EVERYWHERE && shared.usual <= 1.5 * losses.share);
    let (fit, reason) = match (part, losses.elsewhere) {
        (Some(part), _) => (part.share, format!("they lie in about {} of the collection", part.value)),
        (_, Some(share)) if share >= EVERYWHERE => {
            (share, format!("a document that one list lost is lost by {} of its other lists", percent(share)))
        }
        (_, None) if losses.level => (
            EVERYWHERE,
            format!(
                "about as often from the top ranks ({}) as from the last ({})",
                percent(losses.from_top),
                percent(losses.from_bottom)
            ),
        ),
        _ => return None,
    };
    Some(Suspect {
        message: format!(
            "Documents are missing from the index. {} of the results left while the rest kept their order; {reason}. Check that every shard and batch was indexed, and with the same model.",
            percent(losses.share)
        ),
        fit,
        p: chance_of_all(losses.queries),
        queries: losses.queries,
        standing: losses.standing,
        ..Suspect::default()
    })
}
