//! `exir.toml`.

use crate::harness::Folder;

#[test]
fn the_file_fills_in_options_and_flags_win() {
    let (demo, elsewhere) = (Folder::demo(), Folder::empty());
    let file = demo.write("exir.toml", "collection = \".\"\nqrels = true\nno_stem = true\ndepth = 7\n[axioms]\nrun = [\"runs/bm25.trec\"]\ndepth = 5\n");
    let report = elsewhere.json(&format!("axioms --config {file}"));
    assert_eq!((&report["runs"][0]["depth"], report["runs"][0]["effectiveness"].is_object()), (&5.into(), true));
    assert_eq!(report["provenance"]["analyser"], "English, no stems, 76 stop words");
    let report = demo.json("axioms --depth 4 --stem --run runs/minilm.trec");
    assert_eq!(
        (&report["runs"][0]["depth"], &report["runs"][0]["name"], &report["runs"][1]),
        (&4.into(), &"minilm".into(), &serde_json::Value::Null)
    );
    assert_eq!(report["provenance"]["analyser"], "English, stems, 76 stop words");
    assert_eq!(demo.ok("search").lines().filter(|line| line.starts_with("1 ")).count(), 7);
}

#[test]
fn a_mistake_names_its_line_and_the_nearest_key() {
    let folder = Folder::demo();
    for (text, expected) in [
        ("seed = 1\ndepht = 5", "line 2: unknown key `depht`\n help: Did you mean `depth`?"),
        ("[serach]\ndepth = 5", "Did you mean `search`?"),
        ("\n[search]\nprotocol = \"paper\"", "line 3: unknown key `protocol`"),
        ("\ndepth = \"deep\"", "line 2: `depth`: invalid value 'deep'"),
        ("form = strict", "line 1"),
    ] {
        folder.write("exir.toml", text);
        folder.refuses("axioms --run runs/bm25.trec", &["exir.toml", expected]);
    }
}
