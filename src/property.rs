//! Runs a property test on the same cases each time.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};

/// Fails with the smallest value that makes `holds` panic. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` try others.
pub fn check<S: Strategy>(cases: u32, values: S, holds: impl Fn(S::Value)) {
    let config = Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() };
    let test = |value| {
        holds(value);
        Ok(())
    };
    if let Err(failure) = TestRunner::new(contextualize_config(config)).run(&values, test) {
        panic!("{failure}");
    }
}
