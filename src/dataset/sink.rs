//! Where instances go as they are made, so that memory need not follow their number.

use std::collections::BTreeMap;
use std::io::Write;

use super::instance::{Dataset, Instance};
use crate::error::{Error, Result};
use crate::pairs::Provenance;

/// Takes a dataset's instances in order. A [`Dataset`] keeps them, and [`JsonLines`] writes them.
pub trait InstanceSink {
    /// Takes the next one.
    fn accept(&mut self, instance: Instance) -> Result<()>;
}

impl InstanceSink for Dataset {
    fn accept(&mut self, instance: Instance) -> Result<()> {
        self.push(instance)
    }
}

/// Writes instances in the stored form, which [`Dataset::read`] reads.
pub struct JsonLines<W>(pub W);

impl<W: Write> InstanceSink for JsonLines<W> {
    fn accept(&mut self, instance: Instance) -> Result<()> {
        serde_json::to_writer(&mut self.0, &instance).map_err(std::io::Error::from)?;
        Ok(self.0.write_all(b"\n")?)
    }
}

/// Numbers and counts instances on their way. The first also records how they were made.
pub struct Numbering<'a> {
    provenance: Option<Provenance>,
    counts: BTreeMap<String, u64>,
    /// Held back, since it may turn out to be the last.
    pending: Option<Instance>,
    sink: &'a mut dyn InstanceSink,
}

impl<'a> Numbering<'a> {
    pub fn new(provenance: Provenance, sink: &'a mut dyn InstanceSink) -> Self {
        Self { provenance: Some(provenance), counts: BTreeMap::new(), pending: None, sink }
    }

    pub fn add(&mut self, instance: Instance) -> Result<()> {
        let line = Some(self.pending.as_ref().and_then(|pending| pending.line).unwrap_or(0) + 1);
        *self.counts.entry(instance.axiom.clone()).or_default() += 1;
        match self.pending.replace(Instance { line, made: self.provenance.take(), ..instance }) {
            Some(earlier) => self.sink.accept(earlier),
            None => Ok(()),
        }
    }

    /// Returns how many instances each axiom or probe has. None at all is an error.
    pub fn finish(self) -> Result<BTreeMap<String, u64>> {
        let last = self.pending.ok_or_else(|| {
            Error::too_little("no instance was found")
                .advise("Raise --depth, relax the --form, or choose other --axioms.")
        })?;
        self.sink.accept(Instance { last: true, ..last })?;
        Ok(self.counts)
    }
}
