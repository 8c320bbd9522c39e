//! How long work tells whoever started it what is going on. The library itself never prints.

/// Hears about stages of work and things worth knowing. Every method does nothing by default.
pub trait Progress: Sync {
    /// A stage starts, with this many steps if that is known.
    fn stage(&self, _name: &str, _steps: Option<u64>) {}
    /// Some steps of the current stage are done.
    fn advance(&self, _steps: u64) {}
    /// Something was decided or left out that the user should know of.
    fn notice(&self, _message: &str) {}
}

/// Hears nothing.
impl Progress for () {}
