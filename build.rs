//! Rebuilds when a file is added to a folder that is compiled in.

fn main() {
    println!("cargo::rerun-if-changed=axioms");
    println!("cargo::rerun-if-changed=data");
    println!("cargo::rerun-if-changed=src/report/html/templates");
}
