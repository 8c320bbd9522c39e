//! Shows a page in a terminal. Styles are ANSI codes, which the caller strips where they do not belong.

use std::borrow::Cow;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use encoding_rs::WINDOWS_1252;
use unicode_width::UnicodeWidthStr;

use super::page::{Block, Page, Span, Table, Tone};
use crate::error::Result;
use crate::message::acts;

/// A weight below this share of the largest is not marked in text.
pub const FAINT_WEIGHT: f64 = 0.15;
/// A column of text is not wrapped to less than this.
const NARROWEST_TEXT: usize = 30;

/// Text without characters that can move the cursor or reorder a line. A control character becomes its picture,
/// such as ␛. Those of the second range are nearly always misread Windows-1252, and are shown as that.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return text.into();
    }
    let shown = |c: char| match c {
        _ if !acts(c) => Some(c),
        _ if c.is_whitespace() => Some(' '),
        '\0'..='\x1f' => char::from_u32(u32::from('␀') + u32::from(c)),
        '\u{80}'..='\u{9f}' => WINDOWS_1252.decode_without_bom_handling(&[c as u8]).0.chars().find(|&c| !acts(c)),
        _ => None,
    };
    text.chars().map(|c| shown(c).unwrap_or(char::REPLACEMENT_CHARACTER)).collect::<String>().into()
}

/// Lines that a CI runner cannot take for its own commands. GitHub reads `::` at the start of a line,
/// after any indent, and it, Azure and TeamCity read `##` anywhere.
pub fn inert(lines: &str) -> String {
    let line = |line: &str| {
        let starts_a_command = anstream::adapter::strip_str(line).to_string().trim_start().starts_with("::");
        let line = if starts_a_command { line.replacen(':', "\\:", 1) } else { line.to_owned() };
        ["[", "vso[", "teamcity["]
            .iter()
            .fold(line, |line, rest| line.replace(&format!("##{rest}"), &format!("#\\#{rest}")))
    };
    lines.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Strong => Style::new().bold(),
        Tone::Faint => Style::new().dimmed(),
        Tone::Good => AnsiColor::Cyan.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
        Tone::Weight(weight) if weight.abs() < FAINT_WEIGHT => Style::new(),
        Tone::Weight(weight) if weight > 0.0 => AnsiColor::Cyan.on_default().bold(),
        Tone::Weight(_) => AnsiColor::Red.on_default().bold(),
        Tone::Match => AnsiColor::Yellow.on_default().bold(),
    }
}

fn paint(tone: Tone, text: &str) -> String {
    let style = style(tone);
    if text.trim().is_empty() { text.to_owned() } else { format!("{style}{text}{style:#}") }
}

pub fn write(page: &Page, width: usize, out: &mut dyn Write) -> Result<()> {
    let wrap = |text: &str, first: &str, rest: &str| {
        let options = textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let options = options
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
        textwrap::fill(text, options.initial_indent(first).subsequent_indent(rest))
    };
    // Matches and weights are bracketed too, since a log has no colour.
    let span = |span: &Span| match (span.tone, plain(&span.text)) {
        (Tone::Match, text) => paint(span.tone, &format!("[{text}]")),
        (Tone::Weight(weight), text) if weight.abs() >= FAINT_WEIGHT => {
            paint(span.tone, &format!("[{text} {weight:+.1}]"))
        }
        (tone, text) => paint(tone, &text),
    };
    let spans = |spans: &[Span]| spans.iter().map(span).collect::<String>();
    for (at, block) in page.0.iter().enumerate() {
        let follows_its_label = at > 0
            && (matches!(page.0[at - 1], Block::Heading(_)) || matches!(block, Block::Quotes(_) | Block::Step(_)));
        if at > 0 && !follows_its_label {
            writeln!(out)?;
        }
        let text = match block {
            Block::Heading(text) => wrap(&paint(Tone::Strong, &plain(text)), "", ""),
            Block::Paragraph(parts) => wrap(&spans(parts), "", ""),
            Block::Note(text) => paint(Tone::Faint, &wrap(&plain(text), "", "")),
            Block::List(items) => {
                items.iter().map(|item| wrap(&plain(item), "- ", "  ")).collect::<Vec<_>>().join("\n")
            }
            Block::Quotes(passages) => {
                passages.iter().map(|parts| wrap(&spans(parts), "  ", "    ")).collect::<Vec<_>>().join("\n")
            }
            Block::Step(parts) => wrap(&spans(parts), "      ", "        "),
            Block::Code(lines) => {
                lines.iter().map(|line| format!("    {}", plain(line))).collect::<Vec<_>>().join("\n")
            }
            Block::Table(table) => self::table(table, width),
            Block::Details(_) | Block::Fold { .. } => continue,
        };
        writeln!(out, "{}", inert(&text))?;
    }
    Ok(())
}

/// The text in at most `width` columns.
fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut starts = text.char_indices().map(|(end, _)| text[..end].trim_end()).rev();
    format!("{}…", starts.find(|start| start.width() < width).unwrap_or_default())
}

/// Lays a table out in `width` columns. A last column of text wraps; other columns that do not fit
/// go on in a further table that repeats the first.
fn table(table: &Table, width: usize) -> String {
    let headings: Vec<_> = table.columns.iter().map(|column| Tone::Faint.of(&column.heading)).collect();
    let rows = || std::iter::once(&headings).chain(&table.rows);
    let mut widths: Vec<_> = (0..headings.len())
        .map(|column| rows().map(|row| plain(&row[column].text).width()).max().unwrap_or(0))
        .collect();
    if table.side_by_side {
        let is_text = |column: &usize| !table.columns[*column].holds_numbers;
        while widths.iter().map(|width| width + 2).sum::<usize>() > width + 2
            && let Some(widest) = (0..widths.len())
                .filter(is_text)
                .max_by_key(|&column| widths[column])
                .filter(|&column| widths[column] > 8)
        {
            widths[widest] -= 1;
        }
    }
    let last = widths.len() - 1;
    let wrapped = (!table.side_by_side && !table.columns[last].holds_numbers).then_some(widths[last]);
    widths[last] = wrapped.map_or(widths[last], |whole| whole.min(NARROWEST_TEXT));
    let mut parts: Vec<Vec<usize>> = vec![vec![0]];
    for column in 1..widths.len() {
        match parts.last_mut() {
            Some(part)
                if part.len() == 1
                    || part.iter().map(|&column| widths[column] + 2).sum::<usize>() + widths[column] <= width =>
            {
                part.push(column)
            }
            _ => parts.push(vec![0, column]),
        }
    }
    if let Some((whole, part)) = wrapped.zip(parts.last()) {
        let others: usize = part.iter().filter(|&&column| column != last).map(|&column| widths[column] + 2).sum();
        widths[last] = whole.min(width.saturating_sub(others).max(NARROWEST_TEXT));
    }
    let line = |part: &[usize], row: &[Span]| {
        let mut line = String::new();
        let mut indent = 0;
        for &column in part {
            let (text, tone) = (plain(&row[column].text), row[column].tone);
            let text = if table.side_by_side { cut(&text, widths[column]).into() } else { text };
            let padding = " ".repeat(widths[column].saturating_sub(text.width()));
            line += &match table.columns[column].holds_numbers {
                true => format!("{padding}{}{}  ", paint(tone, text.trim_end()), &text[text.trim_end().len()..]),
                false if text.width() <= widths[column] => format!("{}{padding}  ", paint(tone, &text)),
                false => textwrap::wrap(&text, widths[column])
                    .iter()
                    .map(|text| paint(tone, text))
                    .collect::<Vec<_>>()
                    .join(&format!("\n{:indent$}", "")),
            };
            indent += widths[column] + 2;
        }
        line.trim_end().to_owned()
    };
    parts
        .iter()
        .map(|part| rows().map(|row| line(part, row)).collect::<Vec<_>>().join("\n"))
        .collect::<Vec<_>>()
        .join("\n\n")
}
