//! Shows a report as one HTML file that needs no network. The templates see the report as its JSON
//! has it, and its page.

use std::io::Write;

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

use super::Layout;
use super::terminal::plain;
use super::wording::{number, percent};
use crate::error::{Error, Result};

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
    templates.add_filter("fixed", |value: Option<f64>, decimals: usize| super::page::decimal(value, decimals).text);
    templates.add_filter("signed", |value: Option<f64>, decimals: usize| super::page::signed(value, decimals).text);
    templates.add_filter("percent", |rate: Option<f64>| rate.map(percent).unwrap_or_default());
    templates.add_filter("short", super::wording::short);
    templates.add_filter("grouped", |count: u64| number(count));
    let [style, script] =
        [include_str!("report.css"), include_str!("report.js")].map(|text| Value::from_safe_string(text.to_owned()));
    let data =
        context! { report => Value::from(Serde(report)), page => Value::from(Serde(report.page())), style, script };
    let html = templates.get_template(R::TEMPLATE).and_then(|template| template.render(data)).map_err(failed)?;
    Ok(writeln!(out, "{html}")?)
}
