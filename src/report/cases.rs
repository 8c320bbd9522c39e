//! A result as test cases, for CI systems: JUnit XML and GitHub's annotations.

use std::io::Write;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::terminal::plain;
use crate::error::{Error, Result};

pub struct Case {
    pub group: &'static str,
    pub name: String,
    pub status: Status,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Passed,
    Warned,
    Failed,
    /// Not tested, for want of evidence or by policy.
    Skipped,
}

pub fn junit(cases: &[Case], out: &mut dyn Write) -> Result<()> {
    let mut suite = TestSuite::new("exir");
    for case in cases {
        let mut status = match case.status {
            Status::Passed | Status::Warned => TestCaseStatus::success(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Status::Skipped => TestCaseStatus::skipped(),
        };
        let message = plain(&case.message);
        status.set_message(&*message);
        // GitLab shows the element's content, and not its `message`.
        status.set_description(&*message);
        let mut test = TestCase::new(&*plain(&case.name), status);
        test.set_classname(format!("exir.{}", case.group));
        test.set_system_out(if case.status == Status::Warned {
            format!("warning: {message}")
        } else {
            message.into_owned()
        });
        suite.add_test_case(test);
    }
    let mut report = Report::new("exir");
    report.add_test_suite(suite);
    let xml = report.to_string().map_err(|error| Error::internal(format!("cannot write JUnit: {error}")))?;
    Ok(writeln!(out, "{}", xml.trim_end())?)
}

/// GitHub shows no more annotations of one kind from a step.
const ANNOTATIONS: usize = 10;

/// Workflow commands: the first case as the headline, then the failures and the warnings. Those beyond the limit share the last.
pub fn github(cases: &[Case], out: &mut dyn Write) -> Result<()> {
    let data = |text: &str| plain(text).replace('%', "%25");
    let command = |at: usize| match cases[at].status {
        Status::Failed => Some("error"),
        Status::Warned => Some("warning"),
        _ => (at == 0).then_some("notice"),
    };
    for (at, case) in cases.iter().enumerate() {
        let Some(own) = command(at) else { continue };
        let (before, rest): (Vec<_>, Vec<_>) =
            (0..cases.len()).filter(|&other| command(other) == Some(own)).partition(|&other| other < at);
        let (title, message) = match before.len() + 1 {
            ANNOTATIONS if rest.len() > 1 => {
                let line = |&at: &usize| data(&format!("{}: {}", cases[at].name, cases[at].message));
                (format!("and {} more", rest.len()), Vec::from_iter(rest.iter().map(line)).join("%0A"))
            }
            ..=ANNOTATIONS => (case.name.clone(), data(&case.message)),
            _ => continue,
        };
        let title = data(&format!("exir {title}")).replace(':', "%3A").replace(',', "%2C");
        writeln!(out, "::{own} title={title}::{message}")?;
    }
    Ok(())
}
