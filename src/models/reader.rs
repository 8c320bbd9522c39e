//! Turns a query or a document into the tokens that a model reads.

use tokenizers::normalizers::{Lowercase, NormalizerWrapper, Sequence};
use tokenizers::{Encoding, Tokenizer, TruncationDirection, TruncationParams};

use super::settings::{Input, Settings};
use crate::error::{Error, Result};

pub struct Reader {
    tokenizer: Tokenizer,
    pub prompt: String,
    /// In tokens.
    pub max_length: usize,
}

fn failed(error: tokenizers::Error) -> Error {
    Error::ranker(format!("the model's tokenizer failed: {error}"))
}

impl Reader {
    pub fn new(mut tokenizer: Tokenizer, input: &Input, settings: &Settings) -> Result<Self> {
        let mut steps: Vec<NormalizerWrapper> = settings.lower_case.then(|| Lowercase.into()).into_iter().collect();
        steps.extend(tokenizer.get_normalizer().cloned());
        if let Some(NormalizerWrapper::BertNormalizer(own)) = steps.last_mut() {
            let stated = |key: &str| settings.tokenizer[key].as_bool();
            own.lowercase = stated("do_lower_case").unwrap_or(own.lowercase);
            own.strip_accents = stated("strip_accents").or(own.strip_accents);
            own.handle_chinese_chars = stated("tokenize_chinese_chars").unwrap_or(own.handle_chinese_chars);
        }
        tokenizer.with_normalizer(Some(Sequence::new(steps))).map_err(failed)?;
        let from_left = settings.tokenizer["truncation_side"] == "left";
        let direction = if from_left { TruncationDirection::Left } else { TruncationDirection::Right };
        let truncation = TruncationParams { max_length: input.max_length, direction, ..TruncationParams::default() };
        tokenizer.with_truncation(Some(truncation)).map_err(failed)?;
        Ok(Self { tokenizer, prompt: input.prompt.clone(), max_length: input.max_length })
    }

    /// The tokens of a text, and of the one that it is paired with.
    pub fn encode(&self, text: &str, second: Option<&str>) -> Result<Encoding> {
        self.encode_as_it_is(&format!("{}{}", self.prompt, text.trim()), second)
    }

    /// The token that pads a text.
    pub fn padding(&self) -> u32 {
        self.tokenizer.token_to_id("[PAD]").unwrap_or(0)
    }

    /// As `encode`, without the prompt.
    pub fn encode_as_it_is(&self, text: &str, second: Option<&str>) -> Result<Encoding> {
        match second {
            Some(second) => self.tokenizer.encode_fast((text, second.trim()), true),
            None => self.tokenizer.encode_fast(text, true),
        }
        .map_err(failed)
    }
}
