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

/// Workflow commands: the first case as the headline, then each warning and failure.
pub fn github(cases: &[Case], out: &mut dyn Write) -> Result<()> {
    let data = |text: &str| plain(text).replace('%', "%25");
    for (at, case) in cases.iter().enumerate() {
        let command = match case.status {
            Status::Failed => "error",
            Status::Warned => "warning",
            _ if at == 0 => "notice",
            _ => continue,
        };
        let title = data(&format!("exir {}", case.name)).replace(':', "%3A").replace(',', "%2C");
        writeln!(out, "::{command} title={title}::{}", data(&case.message))?;
    }
    Ok(())
}
