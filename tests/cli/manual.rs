//! The manual and the help say what the program does.

use std::fs;
use std::path::PathBuf;

use crate::harness::{Folder, project};

fn pages() -> Vec<(PathBuf, String)> {
    let manual = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = manual.chain(["README.md", "CONTRIBUTING.md", "data/demo/README.md"].map(project));
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap().replace("\r\n", "\n"))).collect()
}

/// In a `console` block, each `$` line runs in a copy of the demo, and the lines under it must be
/// printed in that order; `...` stands for some left out. `$ cat FILE` writes its lines to the file.
#[test]
fn console_examples_print_what_the_manual_shows() {
    let mut commands = 0;
    for (path, page) in pages() {
        let folder = Folder::demo();
        let blocks = page.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
            if let Some(name) = command.strip_prefix("cat ") {
                folder.write(name, shown);
                continue;
            }
            let finished = folder.run(command.strip_prefix("exir ").unwrap());
            let printed = finished.err + &finished.out;
            assert_eq!(finished.code == 2, shown.starts_with("error"), "{}: {command}\n{printed}", path.display());
            let mut lines = printed.lines().map(str::trim_end);
            for line in shown.lines().filter(|line| *line != "...") {
                assert!(
                    lines.any(|other| other == line),
                    "{}: {command}\n{line}\nis not in\n{printed}",
                    path.display()
                );
            }
            commands += 1;
        }
    }
    assert!(commands >= 10);
}

#[test]
fn links_lead_to_files() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.is_empty() && !target.starts_with("http")) {
            assert!(path.with_file_name(target).exists(), "{}: {target}", path.display());
        }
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
        let help = folder.ok(&format!("{command} -h"));
        assert!(help.lines().count() <= 40 && help.lines().last().unwrap().starts_with("  exir "), "{help}");
        assert!(man.contains(&format!(".SH \"EXIR {}\"", command.to_uppercase())), "{command}");
        assert!(completions.contains(&format!("-a \"{command}\"")), "{command}");
    }
}
