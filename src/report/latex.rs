//! Writes a page's tables as booktabs floats, in a file that compiles alone and can be `\input` as it is.

use std::io::Write;

use super::page::{Block, Page, Table};
use super::terminal::plain;
use crate::error::{Error, Result};

/// LaTeX makes `\@nodocument` mean `\relax` at `\begin{document}`.
const START: &str = r"% Compiles alone. To \input it, load booktabs; with graphicx, a wide table is scaled to fit.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\exirend{}
\else
  \documentclass{article}
  \usepackage{booktabs,graphicx}
  \addtolength{\textwidth}{4cm}\addtolength{\oddsidemargin}{-2cm}
  \def\exirend{\end{document}}
  \begin{document}
\fi
\providecommand{\resizebox}[3]{#3}
";
/// A float cannot break across pages, so a longer table is cut into several.
const ROWS: usize = 44;
/// A longer heading of a column of numbers is broken into lines.
const HEADING_WIDTH: usize = 10;

pub fn write(page: &Page, out: &mut dyn Write) -> Result<()> {
    let (mut floats, mut heading) = (String::new(), "");
    for (at, block) in page.0.iter().enumerate() {
        match (block, page.0.get(at + 1)) {
            (Block::Heading(text), _) => heading = text,
            (Block::Table(table), Some(Block::Note(note))) => floats += &float(table, &format!("{heading}. {note}")),
            (Block::Table(table), _) => floats += &float(table, &format!("{heading}.")),
            _ => {}
        }
    }
    if floats.is_empty() {
        return Err(Error::usage("this report has no table to write as LaTeX").advise("Choose another --format."));
    }
    Ok(writeln!(out, "{START}{floats}\n\\exirend")?)
}

fn float(table: &Table, caption: &str) -> String {
    let is_chart =
        |column: &usize| table.rows.iter().any(|row| row[*column].text.contains(|c| ('▀'..='▟').contains(&c)));
    let columns: Vec<_> = (0..table.columns.len()).filter(|column| !is_chart(column)).collect();
    let line =
        |cell: &dyn Fn(usize) -> String| columns.iter().map(|&at| cell(at)).collect::<Vec<_>>().join(" & ") + " \\\\\n";
    let alignment: String = columns.iter().map(|&at| if table.columns[at].holds_numbers { 'r' } else { 'l' }).collect();
    let headings = line(&|at| match (&table.columns[at].heading, table.columns[at].holds_numbers) {
        (text, true) if text.len() > HEADING_WIDTH => {
            let lines: Vec<_> = textwrap::wrap(text, textwrap::Options::new(HEADING_WIDTH).break_words(false));
            format!("\\shortstack[r]{{{}}}", lines.iter().map(|line| escape(line)).collect::<Vec<_>>().join("\\\\"))
        }
        (text, _) => escape(text),
    });
    let mut floats = String::new();
    for (part, rows) in table.rows.chunks(ROWS).enumerate() {
        let caption = escape(if part == 0 { caption.trim_start_matches(['.', ' ']) } else { "Continued." });
        floats += &format!("\n\\begin{{table}}[htbp]\n\\centering\\small\n\\caption{{{caption}}}\n\\smallskip\n");
        floats += "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n";
        floats += &format!("\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{headings}\\midrule\n");
        for (number, row) in rows.iter().enumerate() {
            if number > 0 && table.sections.contains(&(part * ROWS + number)) {
                floats += "\\midrule\n";
            }
            floats += &line(&|at| {
                if table.columns[at].holds_numbers { figure(&row[at].text) } else { escape(&row[at].text) }
            });
        }
        floats += "\\bottomrule\n\\end{tabular}}\n\\end{table}\n";
    }
    floats
}

/// A number, with a true minus, and any mark beyond the column's edge.
fn figure(text: &str) -> String {
    let (number, mark) = text.split_at(text.trim_end_matches(['↑', '↓', '*', ' ']).len());
    let number = number.strip_prefix('-').map_or_else(|| escape(number), |rest| format!("$-${}", escape(rest)));
    if mark.trim().is_empty() { number } else { format!("{number}\\rlap{{{}}}", escape(mark)) }
}

/// Text that stays text, in any engine and font encoding.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in plain(text).chars() {
        match c {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', c]),
            // At the start of a row these would be an argument of the line break before it.
            '[' | '*' | '(' if escaped.is_empty() => escaped.extend(['{', c, '}']),
            '-' if escaped.ends_with('-') => escaped.push_str("{}-"),
            '\\' => escaped.push_str("\\textbackslash{}"),
            '~' | '^' | '"' | '`' | '<' | '>' | '|' => escaped.push_str(&format!("\\texttt{{\\char{}}}", u32::from(c))),
            '†' => escaped.push_str("$^{\\dagger}$"),
            '↑' => escaped.push_str("$^{\\uparrow}$"),
            '↓' => escaped.push_str("$^{\\downarrow}$"),
            ' '..='~' | '…' | '–' | '—' | '‘' | '’' | '“' | '”' => escaped.push(c),
            'À'..='ÿ' if !"ÐðÞþ".contains(c) => escaped.push(c),
            // pdfLaTeX stops at a character that its fonts lack.
            _ => escaped.push_str(&format!("\\ifdefined\\Umathcode {c}\\else{{[U+{:04X}]}}\\fi{{}}", u32::from(c))),
        }
    }
    escaped
}
