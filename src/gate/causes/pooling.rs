//! The tokens' vectors are pooled in another way than the model was trained for.

use super::KnownCause;
use super::forms::Form;
use crate::ranker::{Broken, Input, Pool};

const FIRST: &str = "The first token's vector now stands for the text. Check the pooling.";
const MEAN: &str = "The mean of the tokens' vectors now stands for the text. Check the pooling.";
const LAST: &str = "The last token's vector now stands for the text. Check the pooling.";
const MAX: &str = "The maximum of the tokens' vectors now stands for the text. Check the pooling.";
const PADDING: &str = "Padding is averaged into the vector. Check that the pooling uses the attention mask.";
const UNMASKED: &str = "The model attends to padding. Check that it is given the attention mask.";

pub struct Pooling;

impl KnownCause for Pooling {
    fn id(&self) -> &'static str {
        "pooling"
    }

    fn forms(&self) -> &'static [Form] {
        &[
            Form { message: FIRST, broken: Broken::Pooling(Input::Both, Pool::First) },
            Form { message: FIRST, broken: Broken::Pooling(Input::Query, Pool::First) },
            Form { message: FIRST, broken: Broken::Pooling(Input::Document, Pool::First) },
            Form { message: MEAN, broken: Broken::Pooling(Input::Both, Pool::Mean) },
            Form { message: MEAN, broken: Broken::Pooling(Input::Query, Pool::Mean) },
            Form { message: MEAN, broken: Broken::Pooling(Input::Document, Pool::Mean) },
            Form { message: LAST, broken: Broken::Pooling(Input::Both, Pool::Last) },
            Form { message: LAST, broken: Broken::Pooling(Input::Query, Pool::Last) },
            Form { message: LAST, broken: Broken::Pooling(Input::Document, Pool::Last) },
            Form { message: MAX, broken: Broken::Pooling(Input::Both, Pool::Max) },
            Form { message: MAX, broken: Broken::Pooling(Input::Query, Pool::Max) },
            Form { message: MAX, broken: Broken::Pooling(Input::Document, Pool::Max) },
            Form { message: PADDING, broken: Broken::Padded(Input::Query, 16, false) },
            Form { message: PADDING, broken: Broken::Padded(Input::Query, 32, false) },
            Form { message: PADDING, broken: Broken::Padded(Input::Query, 64, false) },
            Form { message: PADDING, broken: Broken::Padded(Input::Query, 128, false) },
            Form { message: PADDING, broken: Broken::Padded(Input::Query, 256, false) },
            Form { message: PADDING, broken: Broken::Padded(Input::Document, 256, false) },
            Form { message: PADDING, broken: Broken::Padded(Input::Both, 256, false) },
            Form { message: UNMASKED, broken: Broken::Padded(Input::Query, 32, true) },
            Form { message: UNMASKED, broken: Broken::Padded(Input::Query, 128, true) },
        ]
    }
}
