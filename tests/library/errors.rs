//! Errors have kinds and sources, name options for any front end, and can be a cancellation.

use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use exir::{
    Candidate, DiagnosisOptions, Document, Error, ErrorKind, Index, Policy, Progress, RankerSpec, Run, SearchOptions,
    Spelling, Study,
};

use crate::{demo, project};

#[test]
fn each_failure_has_its_kind() {
    let (study, run) = demo();
    let check = |baseline: &Run, policy| exir::check(&study, Some(baseline), baseline, &policy).unwrap_err();
    let tiny = Run::new("tiny", [("1", "d013", 2.0), ("1", "d230", 1.0)]).unwrap();
    let foreign = Run::new("foreign", [("1", "x", 2.0), ("1", "y", 1.0)]).unwrap();
    for (error, kind) in [
        (check(&run, Policy { alpha: f64::NAN, ..Policy::default() }), ErrorKind::Usage),
        (
            check(&run, Policy { warn: vec!["LNC1".into()], deny: vec!["lnc1".into()], ..Policy::default() }),
            ErrorKind::Usage,
        ),
        (check(&run, Policy { warn: vec!["LNC9".into()], ..Policy::default() }), ErrorKind::UnknownName),
        (check(&tiny, Policy::default()), ErrorKind::TooLittleEvidence),
        (check(&foreign, Policy::default()), ErrorKind::Mismatch),
        (exir::diagnose(&study, &[], &Default::default()).unwrap_err(), ErrorKind::Usage),
        (exir::probe(&Default::default(), &Default::default(), &()).unwrap_err(), ErrorKind::Usage),
        (Run::read(&project("README.md"), None).unwrap_err(), ErrorKind::Input),
        (Run::read(&project("nothing"), None).unwrap_err(), ErrorKind::Io),
    ] {
        assert_eq!(error.kind(), kind, "{error}");
    }
}

#[test]
fn the_front_end_spells_an_option_and_a_users_text_stays_as_it_is() {
    let (study, run) = demo();
    let error = exir::check(&study, Some(&run), &run, &Policy { min_effect: 2.0, ..Policy::default() }).unwrap_err();
    assert_eq!(error.to_string(), "--min-effect cannot be 2. Give a number from 0 to 1.");
    assert_eq!(error.spelled(Spelling::Keywords), "`min_effect` cannot be 2. Give a number from 0 to 1.");
    let foreign = Run::new("--odd-name", [("1", "x", 2.0), ("1", "y", 1.0)]).unwrap();
    let said = exir::diagnose(&study, &[foreign], &Default::default()).unwrap_err().spelled(Spelling::Keywords);
    assert!(said.contains("--odd-name") && said.ends_with("with `id_field`."), "{said}");
}

#[test]
fn the_error_behind_a_failure_comes_back_as_itself() {
    let missing = Run::read(&project("nothing"), None).unwrap_err();
    assert_eq!(
        missing.source().unwrap().downcast_ref::<std::io::Error>().unwrap().kind(),
        std::io::ErrorKind::NotFound
    );

    let fails = |_: &str, _: &[Candidate]| Err(Error::new(ErrorKind::Ranker, "it broke").caused_by(std::fmt::Error));
    let options = SearchOptions { ranker: RankerSpec::new("mine", fails), ..Default::default() };
    let error = exir::search(&demo().0, &options).unwrap_err();
    assert!(error.source().unwrap().is::<std::fmt::Error>() && error.to_string() == "ranker `mine`: it broke");
}

/// Cancels at a stage, and counts the steps that are still done.
struct CancelsAt {
    stage: &'static str,
    /// One more than those steps, once the stage has begun.
    steps: AtomicUsize,
}

impl Progress for CancelsAt {
    fn stage(&self, name: &str, _: Option<u64>) {
        if name.starts_with(self.stage) || self.is_cancelled() {
            self.steps.fetch_add(1, Ordering::SeqCst);
        }
    }

    fn advance(&self, _: u64) {
        if self.is_cancelled() {
            self.steps.fetch_add(1, Ordering::SeqCst);
        }
    }

    fn is_cancelled(&self) -> bool {
        self.steps.load(Ordering::SeqCst) > 0
    }
}

#[test]
fn work_stops_at_whichever_stage_it_is_cancelled() {
    let (study, run) = demo();
    let diagnose =
        |study: &Study| exir::diagnose(study, std::slice::from_ref(&run), &DiagnosisOptions::default()).err();
    let mine = SearchOptions { ranker: RankerSpec::from_fn("mine", |_, _| 0.0), ..Default::default() };
    type Work<'a> = &'a dyn Fn(&Study) -> Option<Error>;
    let stages: [(&str, Work); 6] = [
        ("Indexing", &|study| {
            Index::in_memory([Document::new("a", "text")], &Default::default(), &*study.progress).err()
        }),
        ("Judging pairs", &diagnose),
        ("Fitting models", &diagnose),
        ("Comparing pairs", &|study| exir::check(study, Some(&run), &run, &Policy::default()).err()),
        ("Making instances", &|study| exir::mine(study, &Default::default(), &mut exir::Dataset::default()).err()),
        ("Scoring with", &|study| exir::search(study, &mine).err()),
    ];
    for (stage, work) in stages {
        let progress = Arc::new(CancelsAt { stage, steps: AtomicUsize::new(0) });
        let error = work(&Study { progress: progress.clone(), ..study.clone() }).expect(stage);
        assert!(error.kind() == ErrorKind::Cancelled && progress.steps.load(Ordering::SeqCst) <= 2, "{stage}");
    }
}
