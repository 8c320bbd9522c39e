//! Decides what orders a run's documents, and refuses a file that could be read two ways.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::data::{DocId, QueryId, Repeat};
use crate::error::{Error, Result, quote};

/// What orders a run's documents, for a file that leaves it open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// A higher score is better.
    Score,
    /// A lower rank is better, and scores are not used.
    Rank,
    /// A lower score is better.
    Distance,
}

/// A line of a run, as written.
pub struct Row {
    pub doc: DocId,
    pub score: f64,
    /// NaN where the file gives none.
    pub rank: f32,
    /// 0 where the form has no lines.
    pub line: u32,
}

/// Each query's rows, in the file's order.
pub type Rows = BTreeMap<QueryId, Vec<Row>>;

/// What the file says its numbers are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Columns {
    Score,
    Distance,
    Rank,
    /// A third column with no header, held in `score`.
    Unnamed,
}

pub fn judgments_given() -> Error {
    Error::input("this looks like a file of judgments, not a run")
        .advise("Give the run to --run and the judgments to --qrels.")
}

/// The order to use: the one asked for, or the only one that fits the file.
pub fn settle(rows: &mut Rows, columns: Columns, asked: Option<Order>, path: &Path) -> Result<Order> {
    if asked.is_none() {
        refuse_second_lists(rows, path)?;
    }
    let order = match (columns, asked) {
        (Columns::Rank, _) => Order::Rank,
        (_, Some(order)) => order,
        (Columns::Distance, None) => Order::Distance,
        (Columns::Score, None) => by_score(rows, columns).map_err(|error| error.in_file(path))?,
        (Columns::Unnamed, None) => third_column(rows).map_err(|error| error.in_file(path))?,
    };
    if order == Order::Rank && columns == Columns::Unnamed {
        for row in rows.values_mut().flatten() {
            row.rank = row.score as f32;
        }
    }
    if order == Order::Rank && rows.values().flatten().any(|row| row.rank.fract() != 0.0) {
        return Err(Error::usage("--order=rank needs a whole-number rank on every line").in_file(path));
    }
    Ok(order)
}

pub fn refuse_repeats(rows: &Rows, path: &Path) -> Result<()> {
    for (query, rows) in rows {
        if let Some(repeat) = Repeat::among(rows.iter().map(|row| &row.doc)) {
            return Err(match rows[repeat.first].line {
                0 => repeat.error(query, "").in_file(path),
                first => repeat
                    .error(query, &format!(", here and on line {first}"))
                    .at_line(path, rows[repeat.again].line.into()),
            });
        }
    }
    Ok(())
}

/// Fails if a query's ranks count up, and then start again and count up, as two systems' do under one name.
fn refuse_second_lists(rows: &Rows, path: &Path) -> Result<()> {
    for (query, rows) in rows {
        let lists: Vec<_> = rows.chunk_by(|above, below| below.rank == above.rank + 1.0).collect();
        let starts_at_the_top = |list: &&&[Row]| list.len() > 1 && list[0].rank <= 1.0;
        if let Some(second) = lists.iter().skip(1).filter(starts_at_the_top).find(|list| list[0].rank == rows[0].rank) {
            return Err(Error::input(format!(
                "the ranks of query {} start again here, as if the file held two systems",
                quote(query)
            ))
            .advise("Save each in a file of its own. If the scores make one ranking, pass --order=score.")
            .at_line(path, second[0].line.into()));
        }
    }
    Ok(())
}

fn by_score(rows: &Rows, columns: Columns) -> Result<Order> {
    let (mut rises, mut falls) = (0, 0);
    let mut count = |steps: &[(f32, f64)]| {
        for step in steps.windows(2).filter(|step| step[0].0 != step[1].0) {
            rises += usize::from(step[1].1 > step[0].1);
            falls += usize::from(step[1].1 < step[0].1);
        }
    };
    let ranked = rows.values().flatten().all(|row| !row.rank.is_nan());
    for rows in rows.values() {
        let rank = |(at, row): (usize, &Row)| (if ranked { row.rank } else { at as f32 }, row.score);
        let mut steps: Vec<_> = rows.iter().enumerate().map(rank).collect();
        steps.sort_by(|a, b| a.0.total_cmp(&b.0));
        count(&steps);
    }
    if ranked && rises > 9 * falls {
        return Err(Error::input("the ranks contradict the scores: the first rank has the lowest score, as with distances")
            .advise("Pass --order=distance if lower is better, --order=score if higher is, or --order=rank to use the ranks alone."));
    }
    if columns == Columns::Unnamed && rises > 9 * falls {
        return Err(Error::input("the scores rise down the file, as distances do")
            .advise("Pass --order=distance if lower is better, or --order=score if higher is."));
    }
    let graded = |row: &Row| row.score.fract() == 0.0 && (-2.0..=4.0).contains(&row.score);
    if !ranked && rows.values().flatten().all(graded) && !rows.values().all(|rows| distinct(rows)) {
        return Err(judgments_given()
            .advise("Give the run to --run and the judgments to --qrels. If these few whole numbers are scores, pass --order=score."));
    }
    Ok(Order::Score)
}

fn third_column(rows: &Rows) -> Result<Order> {
    let countable = rows.values().flatten().all(|row| row.score.fract() == 0.0 && row.score >= 0.0);
    let lowest = |rows: &Vec<Row>| rows.iter().map(|row| row.score).fold(f64::MAX, f64::min);
    let from_the_top = rows.values().filter(|rows| lowest(rows) <= 1.0).count() * 2 > rows.len();
    if !countable || !from_the_top || !rows.values().all(|rows| distinct(rows)) {
        return by_score(rows, Columns::Unnamed);
    }
    if rows.values().all(|rows| rows.is_sorted_by(|a, b| a.score < b.score)) {
        return Ok(Order::Rank);
    }
    Err(Error::input("the third column could be a rank or a score")
        .advise("Pass --order=rank if 1 is best, or --order=score if the highest is."))
}

fn distinct(rows: &[Row]) -> bool {
    let mut seen = foldhash::HashSet::default();
    rows.iter().all(|row| seen.insert(row.score.to_bits()))
}
