//! Shows a report as one HTML file that needs no network. The templates see the report as its JSON
//! has it, and its page.

mod links;

use std::io::Write;

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

use super::Layout;
use super::cells::{decimal, signed};
use super::page::Folds;
use super::terminal::{FAINT_WEIGHT, plain};
use super::wording::{fine_percent, number, percent};
use crate::error::{Error, Result};
use links::Links;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/report/html/templates");

pub(super) fn write<R: Layout>(report: &R, out: &mut dyn Write) -> Result<()> {
    let failed = |error: minijinja::Error| Error::internal(format!("the page cannot be made: {error:#}"));
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(failed)?);
    for file in TEMPLATES.files() {
        templates
            .add_template(file.path().to_str().unwrap_or_default(), file.contents_utf8().unwrap_or_default())
            .map_err(failed)?;
    }
    templates.set_formatter(|out, state, value| match value.as_str().filter(|_| !value.is_safe()) {
        Some(text) => Ok(out.write_str(&html_escape::encode_quoted_attribute(&plain(text)))?),
        None => minijinja::escape_formatter(out, state, value),
    });
    templates.add_filter("fixed", |value: Option<f64>, decimals: usize| decimal(value, decimals).text);
    templates.add_filter("signed", |value: Option<f64>, decimals: usize| signed(value, decimals).text);
    templates.add_filter("percent", |rate: Option<f64>| rate.map(percent).unwrap_or_default());
    templates.add_filter("fine_percent", fine_percent);
    templates.add_filter("lines", |text: &str, width: usize| {
        Vec::from_iter(textwrap::wrap(text, width).into_iter().map(String::from))
    });
    templates.add_filter("width", |text: &str| unicode_width::UnicodeWidthStr::width(text));
    let dialogs = report.dialogs()?;
    let links = Links::new(dialogs.iter().map(|dialog| &dialog.name));
    let by_name = links.clone();
    templates.add_filter("dialog", move |name: &str| by_name.of_name(name).cloned());
    templates.add_filter("linked", move |text: &str| Value::from(Serde(links.in_sentence(text))));
    templates.add_filter("axiom_name", |axiom: Value| -> Result<_, minijinja::Error> {
        Ok(format!("{}{}", axiom.get_attr("name")?, if axiom.get_attr("ours")?.is_true() { "†" } else { "" }))
    });
    templates.add_global("faint_weight", FAINT_WEIGHT);
    templates.add_filter("short", super::wording::short);
    templates.add_filter("grouped", |count: u64| number(count));
    let [style, script] =
        [include_str!("report.css"), include_str!("report.js")].map(|text| Value::from_safe_string(text.to_owned()));
    let [page, dialogs] = [Value::from(Serde(report.page().in_full(Folds::Kept))), Value::from(Serde(dialogs))];
    let data = context! { report => Value::from(Serde(report)), title => report.title(), page, dialogs, style, script };
    let html = templates.get_template(R::TEMPLATE).and_then(|template| template.render(data)).map_err(failed)?;
    Ok(writeln!(out, "{html}")?)
}
