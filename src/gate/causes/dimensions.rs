//! The vectors are cut to their first dimensions.

use super::KnownCause;
use super::forms::Form;
use crate::ranker::Broken;

const CUT: &str = "Only the first dimensions of the vectors count. Check the index's dimension, and whether the model was trained to be cut.";

pub struct Dimensions;

impl KnownCause for Dimensions {
    fn id(&self) -> &'static str {
        "dimensions"
    }

    fn forms(&self) -> &'static [Form] {
        &[
            Form { message: CUT, broken: Broken::Dimensions(16) },
            Form { message: CUT, broken: Broken::Dimensions(32) },
            Form { message: CUT, broken: Broken::Dimensions(48) },
            Form { message: CUT, broken: Broken::Dimensions(64) },
            Form { message: CUT, broken: Broken::Dimensions(96) },
            Form { message: CUT, broken: Broken::Dimensions(128) },
            Form { message: CUT, broken: Broken::Dimensions(192) },
            Form { message: CUT, broken: Broken::Dimensions(256) },
            Form { message: CUT, broken: Broken::Dimensions(384) },
            Form { message: CUT, broken: Broken::Dimensions(512) },
            Form { message: CUT, broken: Broken::Dimensions(768) },
        ]
    }
}
