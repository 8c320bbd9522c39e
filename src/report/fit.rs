//! Lays out a fitted model: its curves, and the tables of its pairs.

use super::Layout;
use super::cells::{decimal, exact, signed};
use super::page::{Column, HeatMap, Page, Table, Tone};
use super::wording::{percent, short};
use crate::fit::{FeatureCurve, FeaturePair, Fitted};

/// A page lists so many curves, and shows so many pairs. JSON has all.
const CURVES: usize = 20;
const PAIRS: usize = 3;
/// A pair's table is shown with about so many bins on each side.
const SHOWN_BINS: usize = 8;

/// The curve in a few characters, each for an equal share of the rows.
fn sketch(curve: &FeatureCurve, [low, high]: [f64; 2]) -> String {
    let level = |place: usize| {
        let mut below = 0.0;
        let step = curve.steps.iter().find(|step| {
            below += step.share;
            below >= (place as f64 + 0.5) / 16.0
        });
        let height = step.map_or(0.0, |step| (step.value - low) / (high - low));
        ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][((height * 8.0) as usize).min(7)]
    };
    (0..16).map(level).collect()
}

/// Neighbouring bins joined into a few, each with its name.
fn joined(edges: &[f64], bins: usize) -> Vec<(String, std::ops::Range<usize>)> {
    let size = (edges.len() + 1).div_ceil(SHOWN_BINS);
    let group = |start: usize| match edges.get(start + size - 1) {
        Some(&edge) => (format!("≤{}", short(edge)), start..start + size),
        None => (
            start.checked_sub(1).map_or_else(|| "any".to_owned(), |last| format!(">{}", short(edges[last]))),
            start..edges.len() + 1,
        ),
    };
    let missing = (bins > edges.len() + 1).then(|| ("none".to_owned(), bins - 1..bins));
    (0..=edges.len()).step_by(size).map(group).chain(missing).collect()
}

fn heat_map(pair: &FeaturePair, subject: String, page: &mut Page) {
    let (rows, columns) = (joined(&pair.edges[0], pair.values.len()), joined(&pair.edges[1], pair.values[0].len()));
    let mean = |rows: &std::ops::Range<usize>, columns: &std::ops::Range<usize>| {
        let cells = || {
            rows.clone().flat_map(|row| {
                columns.clone().map(move |column| (pair.values[row][column], pair.counts[row][column] as f64))
            })
        };
        Some(cells().map(|(value, count)| value * count).sum::<f64>() / cells().map(|own| own.1).sum::<f64>())
            .filter(|own| own.is_finite())
    };
    let values: Vec<Vec<_>> =
        rows.iter().map(|row| columns.iter().map(|column| mean(&row.1, &column.1)).collect()).collect();
    let largest = values.iter().flatten().flatten().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    // Two significant digits of the largest.
    let decimals = (1.0 - largest.log10().floor()).clamp(1.0, 6.0) as usize;
    let ([first, second], mut table) = (&pair.features, Table::default());
    table.columns.push(Column { heading: format!("{first} \\ {second}"), ..Column::default() });
    columns.iter().for_each(|(name, _)| table.number_column(name));
    for ((name, _), values) in rows.iter().zip(values) {
        let cell = |value: Option<f64>| {
            value.map_or_else(|| "".into(), |own| Tone::Weight(own / largest).of(signed(value, decimals).text))
        };
        table.row([name.into()].into_iter().chain(values.into_iter().map(cell)));
    }
    page.heading(format!("{first} with {second}: {} of the importance", percent(pair.importance)));
    table.heat_map = Some(HeatMap {
        title: format!("What {first} (rows) and {second} add together"),
        subject,
        across: second.clone(),
        key: &["raises the score", "lowers it"],
    });
    page.table(table);
}

impl Layout for Fitted {
    const TEMPLATE: &str = "fit.html";

    fn title(&self) -> String {
        self.imitates.as_ref().map_or("An additive ranker".to_owned(), |run| format!("A surrogate of {run}"))
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.paragraph(self.summary.join(" "));
        page.heading("Curves");
        let mut table =
            Table::new(&["Feature", ">Importance", "Shape, on its own scale", ">Least", ">Most", ">If missing"]);
        for curve in self.curves.iter().take(CURVES) {
            let ends = curve
                .steps
                .iter()
                .fold([f64::MAX, f64::MIN], |[low, high], step| [low.min(step.value), high.max(step.value)]);
            let figures = [Some(ends[0]), Some(ends[1]), curve.missing].map(|value| signed(value, 3));
            table.row(
                [(&curve.feature).into(), decimal(Some(curve.importance), 3), sketch(curve, ends).into()]
                    .into_iter()
                    .chain(figures),
            );
        }
        page.table(table);
        page.details(|page| self.pairs.iter().take(PAIRS).for_each(|pair| heat_map(pair, self.title(), page)));
        page.heading("Notes");
        let mut notes = vec![
            "A score is the sum of a value from each curve and each pair. Importance is a part's share of how far they move a document from its query's mean.".to_owned(),
            "Features that go together can stand in for each other, so a curve shows what this model does, and not what causes relevance.".to_owned(),
        ];
        notes.extend(self.refitted.then(|| {
            "After the test, the model was fitted again to all queries. That one is shown and saved.".to_owned()
        }));
        if self.curves.len() > CURVES || self.pairs.len() > PAIRS {
            notes.push("Only the largest parts are shown. JSON has them all.".to_owned());
        }
        page.list(notes);
        page
    }

    fn table(&self) -> Table {
        let mut table = Table::new(&["feature", "importance", "up_to", "share", "value"]);
        for curve in &self.curves {
            let steps = curve
                .steps
                .iter()
                .map(|step| (exact(step.up_to.or(Some(f64::INFINITY))), Some(step.share), step.value));
            for (end, share, value) in steps.chain(curve.missing.map(|value| ("missing".into(), None, value))) {
                table.row([
                    (&curve.feature).into(),
                    exact(Some(curve.importance)),
                    end,
                    exact(share),
                    exact(Some(value)),
                ]);
            }
        }
        table
    }

    fn model(&self) -> Option<&str> {
        Some(&self.text)
    }
}
