//! Round trips of every form, the messages for ambiguous files, and damage at random.

use std::io::{Cursor, Write};
use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use super::documents::{self, DocumentFields};
use super::run_order::Order;
use super::source::Source;
use super::topics::TopicFields;
use crate::data::{Document, Qrels, Run, Topics};
use crate::error::Result;
use crate::property::check;

fn source(bytes: impl Into<Vec<u8>>) -> Result<Source> {
    Source::from_reader(Box::new(Cursor::new(bytes.into())), Path::new("file"), Default::default())
}

fn run(bytes: impl Into<Vec<u8>>, order: Option<Order>) -> Result<Run> {
    Run::parse(source(bytes)?, Path::new("file"), &super::RunOptions { order, ..Default::default() })
}

fn qrels(bytes: impl Into<Vec<u8>>) -> Result<Qrels> {
    crate::io::Judged::parse(source(bytes)?, Path::new("file"), &Default::default(), &())?.graded()
}

fn topics(bytes: impl Into<Vec<u8>>) -> Result<Topics> {
    let mut topics = Topics::default();
    topics.parse(source(bytes)?, Path::new("file"), &TopicFields::default()).map(|()| topics)
}

fn docs(bytes: impl Into<Vec<u8>>) -> Result<Vec<Document>> {
    let mut all = Vec::new();
    documents::read(source(bytes)?, Path::new("file"), &DocumentFields::default(), &mut |_, document| {
        all.push(document);
        Ok(())
    })?;
    Ok(all)
}

/// The ways of saving a text that must not matter.
fn savings(text: &str) -> Vec<Vec<u8>> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    let marked = format!("\u{feff}{text}");
    let mut saved = vec![gzip.finish().unwrap(), zstd::encode_all(text.as_bytes(), 1).unwrap()];
    saved.extend([u16::to_le_bytes, u16::to_be_bytes].map(|bytes| marked.encode_utf16().flat_map(bytes).collect()));
    let ends = ["\n", "\r\n", "\r", "\n\n"].map(|end| text.replace('\n', end));
    saved.extend(
        ends.into_iter()
            .chain([text.trim_end_matches('\n').to_owned(), format!("\n{text}"), marked])
            .map(String::into_bytes),
    );
    saved
}

/// What stands before and after the number in an id.
fn affixes() -> impl Strategy<Value = (&'static str, &'static str)> {
    (select(&["", "00", "d", "é/"][..]), select(&["", "", "#1", ",x", "_文"][..]))
}

fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

/// Query, document, rank and score.
type Results = Vec<(String, String, usize, f64)>;

/// Three queries with six results each.
fn results() -> impl Strategy<Value = Results> {
    let query = (affixes(), 0.0..10.0, vec((affixes(), 0.001..3.0), 6));
    vec(query, 3).prop_map(|queries| {
        let (mut rows, id) = (Vec::new(), |(before, after), number: usize| format!("{before}{number}{after}"));
        for (number, (query, mut score, docs)) in queries.into_iter().enumerate() {
            for (rank, (doc, step)) in (1..).zip(docs) {
                score -= step;
                rows.push((id(query, number), id(doc, rank), rank, score));
            }
        }
        rows
    })
}

fn table<T>(header: &str, rows: &[T], line: impl Fn(&T) -> String) -> String {
    header.to_owned() + &rows.iter().map(|row| line(row) + "\n").collect::<String>()
}

fn nested(rows: &[(String, String, usize, f64)], value: impl Fn(usize, f64) -> serde_json::Value) -> serde_json::Value {
    let mut nested = json!({});
    rows.iter().for_each(|(query, doc, rank, score)| nested[query][doc] = value(*rank, *score));
    nested
}

fn run_forms(rows: Results) -> Vec<String> {
    let scores = nested(&rows, |_, score| score.into());
    let records: Vec<_> = rows.iter().map(|(q, d, _, s)| json!({"query_id": q, "doc_id": d, "score": s})).collect();
    vec![
        table("", &rows, |(q, d, r, s)| format!("{q} Q0 {d} {r} {s} tag")),
        table("# qid Q0 docid rank score\n", &rows, |(q, d, r, s)| {
            format!("{q}\t0  {d}\t{}\t{s:e} tag and more", r - 1)
        }),
        table("", &rows, |(q, d, _, s)| format!("{q} Q0 {d} 0 {s} tag")),
        table("", &rows, |(q, d, _, s)| format!("{q}\t{d}\t{s}")),
        table("", &rows, |(q, d, r, s)| format!("{q}\t{d}\t{r}\t{s}")),
        table("", &rows, |(q, d, r, s)| format!("{q};Q0;{d};{r};{};tag", s.to_string().replace('.', ","))),
        table(",qid,docid,docno,rank,score,query\n", &rows, |(q, d, r, s)| {
            format!("{r},{},7,{},{r}.0,{s},\"a, b\"", quoted(q), quoted(d))
        }),
        table("My run;;\n;;\nQuery ID;DOC_ID;Score\n", &rows, |(q, d, _, s)| {
            format!("{q};{d};{}\n;;", s.to_string().replace('.', ","))
        }),
        table("score\tdocno\tqid\n", &rows, |(q, d, _, s)| format!("{s}\t{d}\t{q}")),
        table("qid Q0 docno rank score tag\n", &rows, |(q, d, r, s)| format!("{q} Q0 {d} {r} {s} tag")),
        table("qid|docno|distance\n", &rows, |(q, d, _, s)| format!("{q}|{d}|{}", -s)),
        table("", &records, ToString::to_string),
        format!("{:#}", json!(records)),
        scores.to_string(),
        format!("{scores:#}"),
        json!({"mteb_model_meta": {"model_name": "m"}, "default": {"test": scores}}).to_string(),
    ]
}

#[test]
fn every_form_of_a_run_reads_the_same() {
    check(12, results(), |results| {
        let forms = run_forms(results.clone());
        let clean = run(forms[0].clone(), None).unwrap().rankings;
        let rows: Vec<_> = clean
            .iter()
            .flat_map(|(query, entries)| {
                entries.iter().map(move |entry| (query.to_string(), entry.doc.to_string(), entry.score))
            })
            .collect();
        assert!(
            rows.len() == 18
                && results.iter().cloned().all(|(query, doc, _, score)| rows.contains(&(query, doc, score)))
        );
        for form in &forms {
            savings(form)
                .into_iter()
                .for_each(|bytes| assert_eq!(run(bytes, None).expect(form).rankings, clean, "{form}"));
        }
        let ranks = run(table("", &results, |(q, d, r, _)| format!("{q}\t{d}\t{r}")), None).unwrap();
        let order = |run: &std::collections::BTreeMap<_, Vec<crate::data::Entry>>| {
            run.values().flatten().map(|entry| entry.doc.clone()).collect::<Vec<_>>()
        };
        assert!(!ranks.scored && order(&ranks.rankings) == order(&clean));
    });
}

#[test]
fn every_form_of_judgments_reads_the_same() {
    check(12, results(), |rows| {
        let grade = |rank: &usize| [-2.0, 0.0, 0.5, 1.0][rank % 4];
        let forms = [
            table("# by whom\n", &rows, |(q, d, r, _)| format!("{q} 0 {d} {0}\n{q} 1.5 {d} {0}", grade(r))),
            table("query-id\tcorpus-id\tscore\n", &rows, |(q, d, r, _)| format!("{q}\t{d}\t{}", grade(r))),
            table("", &rows, |(q, d, r, _)| format!("{q}\t{d}\t{}", grade(r))),
            table("Judged\nQID;Docno;Label\n", &rows, |(q, d, r, _)| {
                format!("{q};{d};{}", grade(r).to_string().replace('.', ","))
            }),
            table("", &rows, |(q, d, r, _)| {
                json!({"query_id": q, "doc_id": d, "relevance": grade(r), "iteration": "0"}).to_string()
            }),
            nested(&rows, |rank, _| grade(&rank).into()).to_string(),
        ];
        for (form, bytes) in forms.iter().flat_map(|form| savings(form).into_iter().map(move |bytes| (form, bytes))) {
            let read = qrels(bytes).expect(form);
            assert_eq!(read.queries.values().map(std::collections::BTreeMap::len).sum::<usize>(), rows.len(), "{form}");
            assert!(rows.iter().all(|(query, doc, rank, _)| read.grade(query, doc) == Some(grade(rank))), "{form}");
        }
    });
}

/// Five ids, each with a text of awkward words.
fn texts() -> impl Strategy<Value = Vec<(String, String)>> {
    const WORDS: &[&str] =
        &["\"lone", "a,b", "id", "text", "x<y", "R&D", "naïve", "one\u{85}line", "two\u{2028}lines", "semi;colon"];
    let numbered = |(number, words): (u8, Vec<&str>)| (format!("t{number}"), words.join(" "));
    // A title and a text that are just these two words would be a header.
    let text =
        vec(select(WORDS), 1..7).prop_filter("a header", |words| !matches!(words[..], ["id", "text"] | ["text", "id"]));
    vec(text, 5).prop_map(move |texts| (1..).zip(texts).map(numbered).collect())
}

fn topic_forms(rows: &[(String, String)]) -> Vec<String> {
    let escaped = |text: &str| html_escape::encode_text(text).into_owned();
    vec![
        table("", rows, |(id, text)| format!("{id}\t{text}")),
        table("", rows, |(id, text)| format!("{}\t{}", quoted(id), quoted(text))),
        table("", rows, |(id, text)| format!("{id}\t{text}\ta description\ta narrative")),
        table("", rows, |(id, text)| json!({"_id": id, "title": "", "text": text, "metadata": {}}).to_string()),
        table("", rows, |(id, text)| json!({"query_id": id, "title": text, "description": "more"}).to_string()),
        table("Topics\n,QID,Query\n", rows, |(id, text)| format!("0,{id},{}", quoted(text))),
        table("", rows, |(id, text)| {
            format!("<top>\n<num> Number: {id}\n<title> Topic: {text}\n\n<desc> Description:\nmore\n</top>")
        }),
        table("<webtrack>\n", rows, |(id, text)| {
            format!(
                "<topic number=\"{id}\" type=\"faceted\">\n<query>{}</query>\n<subtopic number=\"9\">more</subtopic></topic>",
                escaped(text)
            )
        }),
        json!(rows.iter().cloned().collect::<std::collections::BTreeMap<_, _>>()).to_string(),
    ]
}

#[test]
fn every_form_of_topics_reads_the_same() {
    check(12, texts(), |rows| {
        for form in topic_forms(&rows) {
            for bytes in savings(&form) {
                assert_eq!(
                    topics(bytes)
                        .expect(&form)
                        .iter()
                        .map(|(id, text)| (id.to_string(), text.to_owned()))
                        .collect::<Vec<_>>(),
                    rows,
                    "{form}"
                );
            }
        }
    });
}

fn document_forms(rows: &[(String, String)]) -> Vec<String> {
    let halves = |text: &str| {
        text.split_once(' ')
            .map_or((String::new(), text.to_owned()), |(title, rest)| (title.to_owned(), rest.to_owned()))
    };
    vec![
        table("", rows, |(id, text)| json!({"id": id, "contents": text}).to_string()),
        table("", rows, |(id, text)| {
            json!({"metadata": {"year": 1}, "_id": id, "title": halves(text).0, "text": halves(text).1}).to_string()
        }),
        table("", rows, |(id, text)| format!("{:#}", json!({"docno": id, "docid": 7, "body": text}))),
        table("", rows, |(id, text)| format!("{id}\t{text}")),
        table("", rows, |(id, text)| format!("{}\t{}", quoted(id), quoted(text))),
        table("", rows, |(id, text)| format!("{id}\thttps://example.org/\t{}\t{}", halves(text).0, halves(text).1)),
        table("Text;Doc ID\n", rows, |(id, text)| format!("{};{id}", quoted(text))),
        table("", rows, |(id, text)| {
            format!("<DOC>\n<DOCNO> {id} </DOCNO>\n<DATE>x</DATE>\n<TEXT>\n<P>{text}</P><!-- no -->\n</TEXT>\n</DOC>")
        }),
    ]
}

#[test]
fn every_form_of_documents_reads_the_same() {
    check(12, texts(), |mut rows| {
        rows[2].1.clear();
        for form in document_forms(&rows) {
            for bytes in savings(&form) {
                assert_eq!(
                    docs(bytes)
                        .expect(&form)
                        .into_iter()
                        .map(|document| (document.id.to_string(), document.text))
                        .collect::<Vec<_>>(),
                    rows,
                    "{form}"
                );
            }
        }
    });
}

#[test]
fn documents_keep_their_other_fields_and_a_null_text_is_not_an_empty_one() {
    let read =
        docs("{\"id\": 7, \"title\": \"T\", \"text\": \"x\", \"year\": 2020}\n{\"id\": 8.0, \"text\": null}").unwrap();
    assert_eq!((read.len(), &*read[0].id, json!(read[0].metadata)), (1, "7", json!({"title": "T", "year": 2020})));
    assert_eq!(docs("id,text\n1,\"two\nlines, \"\"quoted\"\"\"\n2,x").unwrap()[0].text, "two\nlines, \"quoted\"");
}

#[test]
fn old_topics_answer_to_their_number_with_and_without_zeros() {
    let read = topics("<top><num> Number: 051 <title> Topic: Airbus </top>").unwrap();
    assert_eq!([read.get("51"), read.get("051")], [Some("Airbus"); 2]);
    assert_eq!(topics("007\tbond").unwrap().get("7"), None);
}

#[test]
fn equal_scores_tie_in_descending_order_of_id() {
    let read = run("1 Q0 a 1 0.0 t\n1 Q0 b 2 -0.0 t\n1 Q0 c 3 -1e-9 t", None).unwrap();
    assert_eq!(
        read.top("1", 9).iter().map(|entry| (&*entry.doc, entry.tier)).collect::<Vec<_>>(),
        [("b", 0), ("a", 0), ("c", 2)]
    );
}

#[test]
fn steps_of_a_millionth_tie_only_in_a_run_rounded_to_four_decimals() {
    let ties = |offset: f64| {
        let scores = (0..80).map(|at| {
            (format!("d{at}")[..].into(), 9.0 + offset - f64::from(at / 2) * 0.0123 - f64::from(at % 2) * 1e-6)
        });
        Run::sorted("", [("q".into(), scores.collect())])
            .top("q", 99)
            .windows(2)
            .filter(|step| step[0].tier == step[1].tier)
            .count()
    };
    assert_eq!((ties(0.0), ties(0.00004)), (40, 0));
}

#[test]
fn the_order_option_settles_what_the_file_leaves_open() {
    let best = |text: &str, order| run(text, Some(order)).unwrap().top("1", 1)[0].doc.to_string();
    let distances = "1 Q0 a 1 0.1 t\n1 Q0 b 2 0.7 t";
    assert_eq!([Order::Distance, Order::Rank, Order::Score].map(|order| best(distances, order)), ["a", "a", "b"]);
    assert_eq!([Order::Rank, Order::Score].map(|order| best("1 a 2\n1 b 1", order)), ["b", "a"]);
}

#[test]
fn a_broken_or_ambiguous_file_gets_its_line_and_cause() {
    let says = |result: Result<()>, expected: &str| {
        let message = result.expect_err(expected).to_string();
        assert!(message.contains(expected), "{message}");
    };
    for (text, expected) in [
        ("1 Q0 a 1 2 t\n1 Q0 b 2 NaN t", "line 2: the score `NaN` is not a finite number"),
        ("1 Q0 a 1 2 t\n\n1 Q0 a 2 1 t", "line 3: query `1` ranks document `a` twice, here and on line 1"),
        ("{\"1\": {\"a\": 1.5, \"a\": 2}}", "ranks document `a` twice"),
        ("1 Q0 a 1 2 t\n1 Q0 b", "line 2: this line has 3 columns"),
        ("1 Q0 a 1 0.1 t\n1 Q0 b 2 0.7 t", "--order distance"),
        ("1 a 2\n1 b 1", "could be a rank or a score. Pass --order"),
        ("1 0 7 1\n1 0 8 0", "looks like a file of judgments"),
        ("1 0 d7 1", "looks like a file of judgments"),
        ("query-id\tcorpus-id\tscore\n1\ta\t1\n1\tb\t1", "looks like a file of judgments"),
        ("qid;docno;score\n1;a;1,234\n1;b;987", "decimals or thousands"),
        ("qid;docno;score\n1;a;1,5\n1;b;1.2", "line 3: scores are written both"),
        ("1,a,9.5\nqid,docno,score\n1,b,2.5", "line 1: this looks like data"),
        ("qid,docno,score\n1,a,9,5", "line 2: this row has 4 cells"),
        ("{\"a\": {\"x\": {\"1\": {\"d\": 1}}}, \"b\": {\"x\": {\"1\": {\"e\": 1}}}}", "both `a/x` and `b/x`"),
        ("\n", "the run is empty"),
    ] {
        says(run(text, None).map(drop), expected);
    }
    says(qrels("1 0 a 1\n1 0 a 2").map(drop), "line 2: query `1` grades document `a` both 1 and 2");
    says(qrels("1 Q0 a 1 2.5 t").map(drop), "looks like a run");
    says(qrels((1..20).map(|rank| format!("1\td{rank}\t{rank}\n")).collect::<String>()).map(drop), "looks like a run");
    says(topics("1\ta\n1\tb").map(drop), "line 2: query `1` has two texts");
    says(topics(&b"1\tcafe\n2\tcaf\xe9"[..]).map(drop), "line 2: this is not UTF-8");
    says(
        docs("{\"id\": 1, \"text\": \"a\"}\n{\"id\": 2, \"txt\": \"b\"}").map(drop),
        "line 2: no text among the fields `id`, `txt`",
    );
    says(docs("{\"id\": 1, \"doc_id\": 2, \"text\": \"a\"}").map(drop), "--id-field");
    says(docs("id\ttext\n1\t\"open\n2\tclosed\"").map(drop), "line 2: a quote opens here");
    says(docs("1\ttext\ttitle\n2\ttext\ttitle").map(drop), "--text-field 3,2");
    says(docs("<DOC><DOCNO>1</DOCNO>\n<DOC><DOCNO>2</DOCNO></DOC>").map(drop), "line 1: this <doc> is never closed");
    says(docs(format!("{{\"id\": 1, \"text\": {}", "[".repeat(200))).map(drop), "limit of 127 levels");
    says(docs(savings("1\tsome text\n").remove(0)[..20].to_vec()).map(drop), "damaged or cut short");
    says(
        docs(zstd::encode_all(std::io::Read::take(std::io::repeat(b'x'), 70 << 20), 1).unwrap()).map(drop),
        "limit of 64 MiB",
    );
    says(super::source::check_expansion(1 << 20, 1 << 30), "200 times");
}

#[test]
fn a_damaged_file_is_read_or_refused_by_name_and_never_panics() {
    const DAMAGE: &[&str] = &["", "\"", "\n", "\t", ",", "<", ">", "{", "é", "\0", "<!--", "-"];
    let edits = vec((any::<Index>(), 0..9usize, select(DAMAGE)), 1..5);
    check(2000, (results(), texts(), any::<Index>(), edits), |(results, texts, form, edits)| {
        let forms = [run_forms(results), topic_forms(&texts), document_forms(&texts)].concat();
        let mut bytes = form.get(&forms).clone().into_bytes();
        for (at, length, damage) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..(at + length).min(bytes.len()), damage.bytes());
        }
        let results = [
            run(bytes.clone(), None).err(),
            qrels(bytes.clone()).err(),
            topics(bytes.clone()).err(),
            docs(bytes).err(),
        ];
        results.into_iter().flatten().for_each(|error| assert!(error.to_string().starts_with("file"), "{error}"));
    });
}
