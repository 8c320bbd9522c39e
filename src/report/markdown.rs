//! Shows a page as GitHub-flavoured Markdown.

use std::io::Write;

use super::page::{Block, Page, Span, Table, Tone};
use super::terminal::{FAINT_WEIGHT, plain};
use crate::error::Result;

pub fn write(page: &Page, out: &mut dyn Write) -> Result<()> {
    let blocks = page.0.iter().map(|block| match block {
        Block::Heading(text) => format!("### {}", escape(text)),
        Block::Paragraph(parts) | Block::Step(parts) => line(parts),
        Block::Note(text) => line(&[text.into()]),
        Block::List(items) => {
            items.iter().map(|item| format!("- {}", line(&[item.into()]))).collect::<Vec<_>>().join("\n")
        }
        Block::Quotes(passages) => {
            passages.iter().map(|parts| format!("> {}", line(parts))).collect::<Vec<_>>().join("\n\n")
        }
        Block::Code(lines) => {
            let code = lines.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n");
            let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            format!("{0}text\n{code}\n{0}", "`".repeat(longest.max(2) + 1))
        }
        Block::Table(rows) => table(rows),
        Block::Details(_) | Block::Fold { .. } => String::new(),
    });
    Ok(writeln!(out, "{}", blocks.collect::<Vec<_>>().join("\n\n"))?)
}

/// Text that stays text: no markup, no link and no mention of a person or an issue.
fn escape(text: &str) -> String {
    let text = plain(text);
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // Hosts find these after parsing, so only an invisible character stops them.
            '@' if !before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphabetic) => {
                escaped.push_str("@&#8203;")
            }
            '#' => escaped.push_str("\\#&#8203;"),
            ':' if after.starts_with("//") => escaped.push_str(":&#8203;"),
            '.' if before.ends_with("www") => escaped.push_str("&#8203;."),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn span(span: &Span) -> String {
    let text = escape(&span.text);
    match span.tone {
        Tone::Strong | Tone::Match if !text.trim().is_empty() => {
            text.replacen(text.trim(), &format!("**{}**", text.trim()), 1)
        }
        Tone::Weight(weight) if weight.abs() >= FAINT_WEIGHT => format!("**{text}** ({weight:+.1})"),
        _ => text,
    }
}

/// A line whose start cannot be taken for a list or a rule.
fn line(parts: &[Span]) -> String {
    let line: String = parts.iter().map(span).collect();
    let line = line.trim();
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let marker = if digits == 0 {
        line.starts_with(['-', '+', '=', ':'])
    } else {
        line[digits..].starts_with(". ") || line[digits..].starts_with(") ")
    };
    if marker { format!("{}\\{}", &line[..digits], &line[digits..]) } else { line.to_owned() }
}

fn table(table: &Table) -> String {
    let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let headings = row(table.columns.iter().map(|column| escape(&column.heading)).collect());
    let rule =
        row(table.columns.iter().map(|column| if column.holds_numbers { "--:" } else { "---" }.to_owned()).collect());
    let rows = table.rows.iter().map(|cells| row(cells.iter().map(span).collect()));
    [headings, rule].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}
