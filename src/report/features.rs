//! Lays out an explanation by features, and what changed among features.

use super::Layout;
use super::cells::{bar, decimal, exact, signed};
use super::page::{Page, Table, Tone};
use super::wording::short;
use crate::compare::features::FeatureChange;
use crate::explain::features::FeatureExplanation;

/// How many features a page lists; JSON and CSV have them all.
const LISTED: usize = 20;

impl FeatureExplanation {
    fn meaning(&self) -> &'static str {
        match (&self.query, self.docs.len(), &self.finding.subset) {
            (_, _, Some(_)) => {
                "A weight is the validity that a feature adds. Validity is Kendall's τ with the model's order when all other features are set to their mean over the query. Completeness is minus τ when these are. The subset is the best that a search finds, so it leads random ones even where no few features account for much."
            }
            (None, ..) => {
                "A weight is how far a feature's Shapley values lie from their mean over a query's documents, on average over the queries."
            }
            (_, 0, _) => {
                "A weight is a feature's Shapley value in Kendall's τ with the model's order, so the weights sum to 1. They are estimated from random orders of the features, and --samples makes them steadier."
            }
            (_, 1, _) => "The weights are exact Shapley values, and sum to the score less the mean.",
            _ => "The weights are differences of exact Shapley values, and sum to the first score less the second.",
        }
    }
}

impl Layout for FeatureExplanation {
    fn title(&self) -> String {
        let of = self.query.as_ref().map(|query| format!(" on query {query}"));
        format!("The features behind {}{}", self.ranker, of.unwrap_or_default())
    }

    fn page(&self) -> Page {
        let (mut page, found) = (Page::default(), &self.finding);
        page.paragraph(self.summary.join(" "));
        page.heading("Weights");
        let mut table = Table::new(&["Feature", ">Weight", " "]);
        self.docs.iter().for_each(|doc| table.number_column(doc));
        let largest = found.features.iter().fold(0.0, |largest, own| own.weight.abs().max(largest));
        for own in found.features.iter().filter(|own| own.weight != 0.0).take(LISTED) {
            let bar = if own.weight < 0.0 { Tone::Bad } else { Tone::Good }.of(bar(own.weight.abs() / largest, 12));
            let values = own
                .values
                .iter()
                .map(|value| value.map_or_else(|| Tone::Faint.of("missing"), |value| short(value).into()));
            table.row([(&own.feature).into(), signed(Some(own.weight), 4), bar].into_iter().chain(values));
        }
        page.table(table);
        if let Some(subset) = &found.subset {
            page.heading("Beside random subsets");
            let mut table = Table::new(&["Measure", ">Subset", ">Random"]);
            for (name, own, random) in [
                ("validity", subset.validity, subset.random_validity),
                ("completeness", subset.completeness, subset.random_completeness),
            ] {
                table.row([name.into(), decimal(Some(own), 3), decimal(Some(random), 3)]);
            }
            page.table(table);
        }
        let from_rows = if found.from_rows {
            " The model's file does not describe its training rows, so the rows at hand stand for them."
        } else {
            ""
        };
        page.note(format!("{}{from_rows}", self.meaning()));
        page
    }

    fn table(&self) -> Table {
        let mut table = Table::new(&["feature", "weight"]);
        self.finding.features.iter().for_each(|own| table.row([(&own.feature).into(), exact(Some(own.weight))]));
        table
    }
}

/// The features that stand out, if any do.
pub fn changes(changes: &[FeatureChange], page: &mut Page) {
    let mut table = Table::new(&[
        "Feature",
        ">Missing before",
        ">Missing now",
        ">Influence before",
        ">Influence now",
        ">Values differ",
    ]);
    for own in
        changes.iter().filter(|own| own.went_missing || own.influence_changed || own.differs >= Some(0.1)).take(LISTED)
    {
        let now = |value: Option<f64>, stands_out: bool| {
            if stands_out { Tone::Bad } else { Tone::Plain }.of(decimal(value, 2).text)
        };
        table.row([
            (&own.feature).into(),
            decimal(Some(own.missing[0]), 2),
            now(Some(own.missing[1]), own.went_missing),
            decimal(own.influence.map(|both| both[0]), 2),
            now(own.influence.map(|both| both[1]), own.influence_changed),
            decimal(own.differs, 2),
        ]);
    }
    if !table.rows.is_empty() {
        page.heading("Features that changed");
        page.table(table);
        page.note("Missing is the share of rows that are blank, 0 or one fixed value. Influence is a feature's share of what moves documents against each other, by Shapley values.");
    }
}
