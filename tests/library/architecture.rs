//! docs/architecture.md is true of the code.

use std::fs;

use crate::project;

fn sources(folder: &str) -> Vec<(String, String)> {
    let files = walkdir::WalkDir::new(project(folder)).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let files = files.filter(|path| path.extension().is_some_and(|ending| ending == "rs"));
    files.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

fn page() -> String {
    fs::read_to_string(project("docs/architecture.md")).unwrap()
}

#[test]
fn each_folder_imports_only_from_those_listed_above_it() {
    let page = page();
    let listed: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("/` |")).map(|row| row.0).collect();
    for entry in fs::read_dir(project("src")).unwrap().flatten().filter(|entry| entry.path().is_dir()) {
        let folder = entry.file_name().into_string().unwrap();
        let at = listed.iter().position(|&name| name == folder).unwrap_or_else(|| panic!("{folder} is not listed"));
        for (file, text) in sources(&format!("src/{folder}")) {
            for later in &listed[at + 1..] {
                let names = [":", ";"].map(|end| format!("crate::{later}{end}"));
                assert!(!names.iter().any(|name| text.contains(name)), "{file} imports from {later}");
            }
        }
    }
}

#[test]
fn every_type_and_function_on_a_querys_way_exists() {
    let (page, code) = (page(), sources("src").into_iter().map(|(_, text)| text).collect::<String>());
    let section = page.split("\n## ").find(|section| section.starts_with("One query")).unwrap();
    let names: Vec<_> = section.split('`').skip(1).step_by(2).flat_map(|path| path.split("::")).collect();
    assert!(names.len() > 20);
    for name in names {
        let declared = |word| ["(", "<", " ", ":", ";"].iter().any(|end| code.contains(&format!("{word} {name}{end}")));
        assert!(["struct", "enum", "trait", "type", "fn", "mod"].into_iter().any(declared), "{name}");
    }
}
