//! Files of features, and the models of trees that score them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::{Folder, assert_near, items, number};

/// A model's score for each query and document.
pub fn scores(folder: &Folder, features: &str, model: &str) -> BTreeMap<(String, String), f64> {
    let run = folder.ok(&format!("search --features {features} --ranker 'trees:{model}'"));
    let result = |line: &str| {
        let cells: Vec<_> = line.split(' ').collect();
        ((cells[0].to_owned(), cells[2].to_owned()), cells[4].parse().unwrap())
    };
    run.lines().map(result).collect()
}

/// The scores in the order of the rows, which are named by their lines.
fn by_line(folder: &Folder, features: &str, model: &str) -> Vec<f64> {
    let lines =
        scores(folder, features, model).into_iter().map(|((_, doc), score)| (doc.parse::<u32>().unwrap(), score));
    BTreeMap::from_iter(lines).into_values().collect()
}

#[track_caller]
fn assert_equal(ours: &[f64], theirs: impl IntoIterator<Item = f64>, tolerance: f64, model: &str) {
    let theirs = Vec::from_iter(theirs);
    assert_eq!(ours.len(), theirs.len(), "{model}");
    ours.iter()
        .zip(theirs)
        .for_each(|(ours, theirs)| assert!((ours - theirs).abs() <= tolerance, "{model}: {ours}, {theirs}"));
}

/// A document's Shapley values in the order of the features, and then the mean score.
fn shapley_values(folder: &Folder, inputs: &str, query: &str, doc: &str) -> Vec<f64> {
    let report = folder.json(&format!("explain {inputs} --method shap --query {query} --doc {doc}"));
    let weight = |own: &Value| (own["feature"].as_str().unwrap()[1..].parse::<u32>().unwrap(), number(&own["weight"]));
    let weights: BTreeMap<_, _> = items(&report["features"]).iter().map(weight).collect();
    assert_near(&report["score"], number(&report["baseline_score"]) + weights.values().sum::<f64>(), 1e-5);
    weights.into_values().chain([number(&report["baseline_score"])]).collect()
}

#[test]
fn scores_and_shapley_values_equal_the_libraries_with_missing_values_and_categories() {
    let folder = Folder::copy("tests/fixtures/trees");
    let expected: BTreeMap<String, Value> = serde_json::from_str(&folder.read("expected.json")).unwrap();
    assert_eq!(expected.len(), 5);
    for (model, theirs) in &expected {
        assert_equal(&by_line(&folder, "rows.txt", model), items(&theirs["scores"]).iter().map(number), 1e-6, model);
        for (line, values) in (1..).zip(items(&theirs["shap"])) {
            let ours =
                shapley_values(&folder, &format!("--features rows.txt --ranker trees:{model}"), "0", &line.to_string());
            assert_equal(&ours, items(values).iter().map(number), 1e-5, model);
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn scores_and_shapley_values_equal_the_libraries_on_real_rows() {
    let folder = Folder::shared("ltr/mq2008");
    let table = |name: &str| -> Vec<Vec<f64>> {
        folder
            .read(name)
            .lines()
            .skip(1)
            .map(|line| line.split('\t').map(|cell| cell.parse().unwrap()).collect())
            .collect()
    };
    let id = |line: &str| {
        let (query, doc) = (line.split(' ').nth(1).unwrap(), line.split("docid = ").nth(1).unwrap());
        (query["qid:".len()..].to_owned(), doc.split(' ').next().unwrap().to_owned())
    };
    let ids: Vec<_> = folder.read("fold1-test.txt.gz").lines().map(id).collect();
    let in_order = |model| {
        let found = scores(&folder, "fold1-test.txt.gz", model);
        Vec::from_iter(ids.iter().map(|id| found[id]))
    };
    for (at, (model, values)) in
        [("lightgbm.txt", "shap-lightgbm.tsv"), ("xgboost.json", "shap-xgboost.tsv")].into_iter().enumerate()
    {
        assert_equal(&in_order(model), table("scores.tsv").iter().map(|row| row[at]), 1e-6, model);
        for ((query, doc), theirs) in ids.iter().zip(table(values)).step_by(10) {
            let ours =
                shapley_values(&folder, &format!("--features fold1-test.txt.gz --ranker trees:{model}"), query, doc);
            assert_equal(&ours, theirs, 1e-5, model);
        }
    }
    // A dump has no base score.
    let (whole, dump) = (in_order("xgboost.json"), in_order("xgboost-dump.json"));
    assert_equal(&whole, dump.iter().map(|score| score + whole[0] - dump[0]), 1e-5, "the dump");

    let folder = Folder::shared("ltr/models");
    let saved = Vec::from_iter(folder.read("ilmart-web30k-scores.txt").lines().map(|line| line.parse().unwrap()));
    assert_equal(&by_line(&folder, "web30k-rows.txt.gz", "ilmart-web30k.lgbm.gz"), saved, 1e-6, "ILMART");
    folder.refuses("search --features web30k-rows.txt.gz --ranker trees:ranklib-ranknet.txt", &["RankLib's RankNet"]);
    folder
        .refuses("search --features web30k-rows.txt.gz --ranker trees:xgboost-dump-wikimedia.json", &["only by name"]);
    assert_eq!(by_line(&folder, "web30k-rows.txt.gz", "ranklib-lambdamart.txt").len(), 1000);
}

const TABLE: &str = "qid,price,stock\n1,9,4\n1,10,4\n1,11,\n1,11,4\n";
const RANKLIB: &str = "## LambdaMART\n## No. of trees = 1\n\n<ensemble>\n<tree id=\"1\" weight=\"0.5\"><split>
<feature> 1 </feature><threshold> 10.0 </threshold><split pos=\"left\"><output> 6 </output></split><split pos=\"right\">
<feature>2</feature><threshold>0</threshold><split pos=\"left\"><output>2</output></split><split pos=\"right\"><output>4</output></split>
</split></split></tree>\n</ensemble>";

fn dump() -> Value {
    let split = |id: u8, name: &str, below: f64, children: Value| json!({"nodeid": id, "split": name, "split_condition": below, "yes": id + 1, "no": id + 2, "missing": id + 2, "children": children});
    let stock = split(2, "stock", 5.0, json!([{"nodeid": 3, "leaf": 2}, {"nodeid": 4, "leaf": 1}]));
    json!([split(0, "price", 10.0, json!([{"nodeid": 1, "leaf": 3}, stock]))])
}

fn solr(class: &str, norm: Value, parameters: Value) -> String {
    let features = json!([{"name": "stock"}, {"name": "price", "norm": norm}]);
    json!({"class": format!("org.apache.solr.ltr.model.{class}"), "features": features, "params": parameters})
        .to_string()
}

fn engines_models() -> [(String, [f64; 4]); 8] {
    let plugin = |kind: &str, definition: String| {
        json!({"model": {"name": "m", "model": {"type": kind, "definition": definition}}}).to_string()
    };
    let root = json!({"feature": "price", "threshold": "10", "left": {"value": "3"}, "right": {"value": -1}});
    let scaled = json!({"class": "org.apache.solr.ltr.norm.MinMaxNormalizer", "params": {"min": "9", "max": "11"}});
    [
        // RankLib and Solr go left at the threshold, and XGBoost goes right.
        (RANKLIB.to_owned(), [3.0, 3.0, 1.0, 2.0]),
        (plugin("model/ranklib", RANKLIB.to_owned()), [3.0, 3.0, 1.0, 2.0]),
        (
            solr("MultipleAdditiveTreesModel", Value::Null, json!({"trees": [{"weight": "2", "root": root}]})),
            [6.0, 6.0, -2.0, -2.0],
        ),
        (dump().to_string(), [3.0, 2.0, 1.0, 2.0]),
        (plugin("model/xgboost+json", dump().to_string()), [3.0, 2.0, 1.0, 2.0]),
        ("## Linear Regression\n## Lambda = 1.0E-10\n0:1 1:-1 2:0.5".to_owned(), [-6.0, -7.0, -10.0, -8.0]),
        (plugin("model/linear", json!({"price": -1, "stock": 0.5}).to_string()), [-7.0, -8.0, -11.0, -9.0]),
        (solr("LinearModel", scaled, json!({"weights": {"price": -2, "stock": 1}})), [4.0, 3.0, -2.0, 2.0]),
    ]
}

#[test]
fn the_models_of_search_engines_give_their_scores() {
    let folder = Folder::empty();
    folder.write("rows.csv", TABLE);
    for (model, expected) in engines_models() {
        folder.write("model", &model);
        assert_equal(&by_line(&folder, "rows.csv", "model"), expected, 1e-6, &model);
        // The file has no counts of rows, so those at hand give the mean.
        let report = folder.json("explain --features rows.csv --ranker trees:model --method shap --query 1 --doc 2");
        assert_near(&report["baseline_score"], expected.iter().sum::<f64>() / 4.0, 1e-6);
    }
}

#[test]
fn a_dump_that_counts_from_zero_finds_its_columns_in_a_table_that_counts_from_one() {
    let folder = Folder::empty();
    folder.write("rows.csv", TABLE.replace("price,stock", "f1,f2"));
    folder.write("model", dump().to_string().replace("price", "f0").replace("stock", "f1"));
    assert_equal(&by_line(&folder, "rows.csv", "model"), [3.0, 2.0, 1.0, 2.0], 0.0, "the dump");
}

#[test]
fn another_kind_of_model_and_one_of_other_features_are_refused() {
    let folder = Folder::copy("tests/fixtures/trees");
    let (lightgbm, xgboost) = (folder.read("lightgbm-missing.txt"), folder.read("xgboost-rank.json"));
    for (model, cause) in [
        (lightgbm.replace("num_class=1", "num_class=3"), "several classes"),
        (lightgbm.replace("is_linear=0", "is_linear=1"), "linear trees"),
        (lightgbm.replace("pandas_categorical:null", "pandas_categorical:[[\"a\"]]"), "recodes"),
        (lightgbm[..lightgbm.len() / 3].to_owned(), "ends before its last tree"),
        (lightgbm.replace("left_child=", "left_child=x"), "model: "),
        (xgboost.replace("gbtree\"", "gblinear\""), "gblinear"),
        ("## ListNet\n".to_owned(), "RankLib's ListNet"),
        (solr("NeuralNetworkModel", Value::Null, Value::Null), "Solr's NeuralNetworkModel"),
        (json!({"oblivious_trees": []}).to_string(), "CatBoost"),
        (TABLE.to_owned(), "no model that exir knows"),
        (dump().to_string(), "only by name"),
        (RANKLIB.replace("<feature>2<", "<feature>6<"), "reads feature 6"),
    ] {
        folder.write("model", model);
        folder.refuses("search --features rows.txt --ranker trees:model", &[cause]);
    }
    for (rows, model, cause) in [
        ("1 qid:1 1:1 2:1 3:1", lightgbm.clone(), "takes 5 features, and the rows have 3"),
        ("1 qid:1 1:1 7:1", xgboost, "takes 5 features, and the rows have 7"),
        (TABLE, lightgbm, "5 features without names, and the table has 2"),
        ("qid,price,stock\n1,low,3", dump().to_string(), "`price`, whose column holds text"),
        ("qid,prices,stock\n1,2,3", dump().to_string(), "needs the feature `price`"),
    ] {
        folder.write("other", rows);
        folder.write("model", model);
        folder.refuses("search --features other --ranker trees:model", &[cause]);
    }
}

#[test]
fn a_damaged_model_or_row_is_read_or_refused_and_never_panics() {
    const DAMAGE: &[&str] = &["", "0", "-1", "1", "99999999999", "nan", "1e999", "\n", " ", "é", "null", ":", "#"];
    let (folder, mut rng) = (Folder::copy("tests/fixtures/trees"), fastrand::Rng::with_seed(0));
    let rows = folder.read("rows.txt").lines().take(5).collect::<Vec<_>>().join("\n");
    let libraries = ["lightgbm-zero.txt", "xgboost-rank.json"].map(|name| (folder.read(name), &rows[..]));
    let cases = Vec::from_iter(libraries.into_iter().chain(engines_models().map(|(model, _)| (model, TABLE))));
    let mut codes = BTreeMap::new();
    for round in 0..400 {
        let (model, rows) = &cases[if round % 2 == 0 { round / 2 % 2 } else { rng.usize(..cases.len()) }];
        let mut texts = [model.clone(), (*rows).to_owned()];
        let text = &mut texts[usize::from(rng.u8(..4) == 0)];
        let digits = Vec::from_iter(text.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at));
        let at = rng.choice(digits).unwrap();
        text.replace_range(at..=at, rng.choice(DAMAGE).unwrap());
        folder.write("model", &texts[0]);
        folder.write("rows", &texts[1]);
        let finished = folder.run("explain --features rows --ranker trees:model --method shap");
        assert!(!finished.err.contains("panic") && !finished.out.contains("NaN"), "{texts:?}\n{}", finished.err);
        *codes.entry(finished.code).or_insert(0) += 1;
    }
    assert_eq!(Vec::from_iter(codes.into_keys()), [0, 2]);
}

#[test]
fn every_form_of_rows_gives_the_same_scores() {
    let folder = Folder::empty();
    folder.write("model", "## Coordinate Ascent\n1:1 2:10 3:100");
    folder.write("grouped.query", "2\n\n1\n");
    let expected = [(("1", "a"), 321.0), (("1", "b"), 5.0), (("2", "a"), 70.0)];
    let expected = BTreeMap::from(expected.map(|((query, doc), score)| ((query.to_owned(), doc.to_owned()), score)));
    for (name, rows) in [
        (
            "letor",
            "2 qid:1 1:1 2:2 3:3 #docid = a inc = 1\n0 qid:1 1:5 2:0 3:0 #docid = b\n1 qid:2 1:0 2:7 3:0 #docid = a\n",
        ),
        ("sparse", "\u{feff}2 qid:1 3:3 1:1 2:2 # a\r\n1 qid:2 2:7e0 # a\r\n\r\n0 qid:1 1:5 # b"),
        (
            "ranklib",
            "# qid:1: rambo*1\n# qid:2: rocky\n\n2\tqid:1\t1:1\t2:2\t3:3 # a\tRambo\n0\tqid:1\t1:5 # b\n1\tqid:2\t2:7 # a\n",
        ),
        ("grouped", "2 1:1 2:2 3:3 # a\n0 1:5 # b\n1 2:7 # a\n"),
        ("titled.csv", "qid,docno,title,label,x,y,z\n1,a,Up,2,1,2,3\n1,b,1917,0,5,0,\n2,a,Up,1,,7,0\n"),
        ("rows.csv", "qid,docno,label,x,y,z\n1,a,2,1,2,3\n1,b,0,5,0,\n2,a,1,,7,0\n"),
        (
            "rows.jsonl",
            "{\"qid\":1,\"docno\":\"a\",\"label\":2,\"x\":1,\"y\":2,\"z\":3}\n{\"qid\":1,\"docno\":\"b\",\"label\":0,\"x\":5}\n{\"qid\":2,\"docno\":\"a\",\"label\":1,\"y\":7}",
        ),
    ] {
        folder.write(name, rows);
        assert_eq!(scores(&folder, name, "model"), expected, "{name}");
        let report =
            folder.json(&format!("explain --features {name} --qrels {name} --ranker trees:model --query 1 --doc a"));
        assert_eq!(report["documents"][0]["grade"], 2.0, "{name}");
        let own = folder.json(&format!("explain --features {name} --qrels --ranker trees:model --query 1 --doc a"));
        assert_eq!(own["documents"], report["documents"]);
        assert_eq!(report["query_text"], if name == "ranklib" { "rambo" } else { "" });
    }
    for (rows, parts) in [
        ("1 qid:1 1:1\n1 qid:1 1:x\n", ["bad, line 2", "`1:x`"]),
        ("1 qid:1 1:1 1:2\n", ["bad, line 1", "feature 1 twice"]),
        ("1 qid:1 1:1\n1 1:1\n", ["bad, line 2", "some have none"]),
        ("1 1:1\n", ["bad, line 1", ".query"]),
        ("1 qid:1 99999999:1\n", ["bad, line 1", "limit of 10,000"]),
        ("1 qid:1 1:1 # docid = a\n1 qid:1 1:2 # docid = a\n", ["bad", "lines 1 and 2"]),
    ] {
        folder.write("bad", rows);
        folder.refuses("search --features bad --ranker trees:model", &parts);
    }
    folder.write("grouped.query", "2\n2\n");
    folder.refuses("search --features grouped --ranker trees:model", &["grouped.query", "4 rows in all"]);
    folder.refuses("search --features letor --ranker trees:model --output model", &["would change the input"]);
}
