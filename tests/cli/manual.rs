//! The manual and the help say what the program does.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::{Folder, project};

fn pages() -> Vec<(PathBuf, String)> {
    let manual = ["docs", "docs/tutorials"].map(|folder| fs::read_dir(project(folder)).unwrap());
    let manual = manual.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = manual.chain(["README.md", "CONTRIBUTING.md", "data/demo/README.md"].map(project));
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap().replace("\r\n", "\n"))).collect()
}

/// In a `console` block, each `$` line runs in a copy of the demo, and the lines under it must be printed in that
/// order; `...` stands for some left out. `$ cat FILE` writes its lines to the file, and `$ echo $?` has the last
/// exit status. Returns how many commands ran.
fn run_examples(path: &Path, page: &str) -> usize {
    let (folder, mut statuses) = (Folder::demo(), Vec::new());
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
        if let Some(name) = command.strip_prefix("cat ") {
            folder.write(name, shown);
            continue;
        }
        if command == "echo $?" {
            assert_eq!(shown.parse().ok().as_ref(), statuses.last(), "{}", path.display());
            continue;
        }
        let finished = folder.run(command.strip_prefix("exir ").unwrap());
        let printed = finished.err + &finished.out;
        assert_eq!(finished.code == 2, shown.starts_with("error"), "{}: {command}\n{printed}", path.display());
        let mut lines = printed.lines().map(str::trim_end);
        for line in shown.lines().filter(|line| *line != "...") {
            assert!(lines.any(|other| other == line), "{}: {command}\n{line}\nis not in\n{printed}", path.display());
        }
        statuses.push(finished.code);
    }
    statuses.len()
}

#[test]
fn console_examples_print_what_the_manual_shows() {
    let commands: usize = pages().iter().map(|(path, page)| run_examples(path, page)).sum();
    assert!(commands >= 40);
}

#[test]
fn the_first_release_s_examples_still_run_and_exit_as_they_did() {
    let path = project("tests/fixtures/examples-of-0.1.0.md");
    let page = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    assert_eq!(run_examples(&path, &page), 12);
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        let kept =
            heading.trim_start_matches(['#', ' ']).replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.to_lowercase().replace(' ', "-")
    };
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.starts_with("http")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&file).unwrap().lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(file.exists() && (heading.is_empty() || has_heading()), "{}: {target}", path.display());
        }
    }
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = fs::read_to_string(project("README.md")).unwrap();
    for (path, _) in pages().iter().filter(|(path, _)| path.starts_with(project("docs"))) {
        assert!(readme.contains(&format!("/{})", path.file_name().unwrap().display())), "{}", path.display());
    }
}

#[test]
fn the_axiom_reference_is_the_catalog() {
    let generated = Folder::empty().ok("catalog all,answers,reference --format markdown");
    assert!(Folder::copy("docs").read("axiom-reference.md") == generated, "regenerate it; see CONTRIBUTING.md");
}

#[test]
fn every_command_has_an_example_completions_and_a_section_of_the_man_page() {
    let folder = Folder::empty();
    let (help, man, completions) = (folder.ok("-h"), folder.ok("man"), folder.ok("completions fish"));
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.starts_with("  help"));
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"axioms") && man.contains("Threads to use"));
    for command in commands {
        let help = folder.ok(&format!("{command} --help"));
        assert_eq!(help, folder.ok(&format!("{command} -h")));
        assert!(folder.ok(&format!("{command} --help-all")).contains("--threads") && !help.contains("--threads"));
        assert!(help.lines().count() <= 40 && help.lines().last().unwrap().starts_with("  exir "), "{help}");
        assert!(man.contains(&format!(".SH \"EXIR {}\"", command.to_uppercase())), "{command}");
        assert!(completions.contains(&format!("-a \"{command}\"")), "{command}");
    }
}
