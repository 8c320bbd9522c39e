//! An option that the user gave and that would have no effect is an error. Here are the rules for each command.

use std::collections::BTreeSet;

use crate::axiom::Form;
use crate::dataset::AbnirmlOptions;
use crate::error::{Error, Result};
use crate::explain::methods::{Asks, METHODS, Method};
use crate::message::Message;
use crate::probe::Inside;

const ANALYSER: &[&str] = &["language", "no-stem", "stopwords"];
const FIELDS: &[&str] = &["text-field", "id-field"];

/// The options that the user gave for this very call, by their long names.
///
/// Only a front end can tell those from defaults and from a settings file, whose options may be meant for
/// another command. Each method fails if one of them has no effect. A [`Loader`](crate::Loader) checks those of the inputs.
#[derive(Debug, Clone, Default)]
pub struct GivenOptions(pub BTreeSet<String>);

impl GivenOptions {
    pub(crate) fn refuse(&self, options: &[&'static str], here: impl Into<Message>) -> Result<()> {
        match options.iter().find(|&&option| self.0.contains(option)) {
            Some(option) => {
                Err(Error::usage(Message::option(option).then(" has no effect ").then(here)).advise("Leave it out."))
            }
            None => Ok(()),
        }
    }

    /// For [`check`](crate::check) with floors and no baseline.
    pub fn check_floors_alone(&self) -> Result<()> {
        let of_drift = [
            "warn",
            "allow",
            "deny",
            "min-effect",
            "alpha",
            "measure",
            "threshold",
            "judge",
            "accept",
            "baseline-ranker",
            "baseline-docs",
            "parent-field",
            "group-by",
        ];
        self.refuse(&of_drift, "without --baseline: a floor is met or it fails the run")
    }

    /// For [`explain`](crate::explain()) with this method, or with none.
    pub fn check_method(&self, method: Option<&Method>) -> Result<()> {
        let mut unread: Vec<_> = METHODS.iter().flat_map(|method| method.options).copied().collect();
        unread.retain(|option| !method.map_or(&["vectors", "features"][..], |method| method.options).contains(option));
        // Without a method, a model of the features can make the run.
        unread.extend(method.is_some_and(|method| !method.takes_ranker()).then_some("ranker"));
        let asks_about_texts = |method: &Method| match method.ranker {
            Asks::Never => false,
            Asks::IfGiven => self.0.contains("ranker"),
            Asks::Always => !method.is_by_features(),
        };
        unread.extend((!method.is_some_and(asks_about_texts)).then_some("budget"));
        match method {
            Some(method) => {
                unread.extend(["axioms", "form", "orig"]);
                self.refuse(&unread, Message::from("with --method ").then(method.name))
            }
            None => self.refuse(&unread, "without --method"),
        }
    }

    /// For [`fit`](crate::fit()).
    pub fn check_fit(&self) -> Result<()> {
        self.refuse(&["axioms", "form", "orig", "unjudged-as-zero"], "on a fit, which uses no axiom")
    }

    /// For [`perturb`](crate::perturb) with a study in this form.
    pub fn check_perturb(&self, form: Form) -> Result<()> {
        self.refuse(&["orig", "features"], "on edits")?;
        if form != Form::Strict {
            self.refuse(&["form"], "on edits, which are all checked in the strict form")?;
        }
        Ok(())
    }

    /// For [`abnirml`](crate::abnirml) with these options.
    pub fn check_abnirml(&self, options: &AbnirmlOptions) -> Result<()> {
        self.refuse(&["axioms", "form", "vectors", "orig", "features"], "on probes, which use no axiom")?;
        if options.by_relevance.is_none() {
            self.refuse(&["relevance-level"], "without --by-relevance")?;
        }
        Ok(())
    }

    /// For [`export_files`](crate::export_files).
    pub fn check_export_files(&self) -> Result<()> {
        self.refuse(&["include"], "on files, which hold every instance")
    }

    /// For [`probe`](crate::probe()) inside this part of a model, or in none.
    pub fn check_inside(&self, inside: Option<Inside>) -> Result<()> {
        if inside != Some(Inside::Layers) {
            self.refuse(&["features"], "without --inside=layers")?;
        }
        match inside {
            Some(_) => self.refuse(&["delta", "resume"], "with --inside"),
            None => self.refuse(&["instances"], "without --inside"),
        }
    }

    /// For [`probe`](crate::probe()) when it needs no collection.
    pub fn check_probe_without_collection(&self) -> Result<()> {
        self.refuse(&[ANALYSER, FIELDS].concat(), "here, since the dataset holds its own texts and statistics")
    }

    /// For [`search_server`](crate::search_server).
    pub fn check_server_search(&self) -> Result<()> {
        self.refuse(&[ANALYSER, &["text-field", "resume"]].concat(), "on the server's own search")
    }

    /// For [`search_endpoint`](crate::search_endpoint).
    pub fn check_endpoint_search(&self) -> Result<()> {
        let unread =
            ["text-field", "resume", "docs", "index", "field", "order", "ignore-identical-ids", "trust-topics"];
        self.refuse(&[ANALYSER, &unread].concat(), "with --endpoint, which only saves the service's answers")
    }

    /// For [`test_examples`](crate::test_examples).
    pub fn check_example_test(&self) -> Result<()> {
        self.refuse(&["format"], "with --test, which prints text")
    }

    /// For [`ares`](crate::ares).
    pub fn check_ares(&self) -> Result<()> {
        let of_runs = ["topics", "topic-id-field", "topic-text-field", "order", "trust-topics", "ignore-identical-ids"];
        self.refuse(&of_runs, "on pseudo-queries, which are drawn from the documents")
    }

    pub(super) fn check_judgments_alone(&self) -> Result<()> {
        let of_runs = ["depth", "reference", "group-by", "common-candidates", "protocol", "ties", "drop-importance"];
        self.refuse(&[&of_runs[..], &["relevance-level", "unjudged-as-zero"]].concat(), "without --run")
    }

    pub(super) fn check_without_judgments(&self) -> Result<()> {
        let of_reading = ["grades", "qrels-query-field", "qrels-id-field", "qrels-grade-field"];
        self.refuse(&[&of_reading[..], &["relevance-level", "measure", "unjudged-as-zero"]].concat(), "without --qrels")
    }

    /// The options that make a collection have had their effect.
    pub(super) fn spend_on_documents(&mut self) {
        self.0.retain(|option| option != "docs" && !ANALYSER.contains(&&option[..]) && !FIELDS.contains(&&option[..]));
    }

    pub(super) fn check_loaded_collection(&self) -> Result<()> {
        self.refuse(&[ANALYSER, &["docs", "index", "field"]].concat(), "on a collection that is indexed already")
    }

    pub(super) fn check_stored_index(&self) -> Result<()> {
        self.refuse(FIELDS, "on an index that is built already")
    }
}
