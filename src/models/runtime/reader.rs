//! Turns a query or a document into the tokens that a model reads.

use tokenizers::normalizers::{Lowercase, NormalizerWrapper, Sequence};
use tokenizers::{AddedToken, Tokenizer, TruncationDirection, TruncationParams};

use super::internals::{Place, Token};
use super::settings::{Input, Settings, words};
use crate::error::{Error, Result, quote};

/// A pair has up to four special tokens, and there must be room for another.
const SHORTEST: usize = 5;

/// One text, or a cross-encoder's pair.
#[derive(Debug, Clone, Default)]
pub struct Tokens {
    pub ids: Vec<u32>,
    pub segments: Vec<u32>,
    pub places: Vec<Place>,
    /// Only so many of the first are attended to.
    pub visible: usize,
    /// Some of the text is left out.
    pub truncated: bool,
}

impl Tokens {
    /// Fills it up to a length.
    pub fn pad(&mut self, id: u32, length: usize, attended: bool) {
        let length = length.max(self.ids.len());
        self.ids.resize(length, id);
        self.segments.resize(length, 0);
        self.places.resize(length, Place::Special);
        if attended {
            self.visible = length;
        }
    }

    /// The rows of the document's own tokens.
    pub fn of_document(&self) -> impl Iterator<Item = usize> {
        (0..self.ids.len()).filter(|&row| matches!(self.places[row], Place::Document(_)))
    }
}

/// What a model is given in one pass.
#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub enum Text<'a> {
    Query(&'a str),
    Document(&'a str),
    Pair { query: &'a str, document: &'a str },
}

pub struct Reader {
    tokenizer: Tokenizer,
    pub input: Input,
    pub padding: u32,
    mask: u32,
    skipped: Vec<u32>,
    has_segments: bool,
}

fn failed(error: tokenizers::Error) -> Error {
    Error::ranker(format!("the model's tokenizer failed: {error}"))
}

impl Reader {
    pub fn new(mut tokenizer: Tokenizer, input: &Input, settings: &Settings) -> Result<Self> {
        if input.max_length < SHORTEST {
            return Err(Error::input(format!("the model reads only {} tokens of a text", input.max_length))
                .advise("Check the lengths in its settings."));
        }
        let mut steps: Vec<NormalizerWrapper> = settings.lower_case.then(|| Lowercase.into()).into_iter().collect();
        steps.extend(tokenizer.get_normalizer().cloned());
        if let Some(NormalizerWrapper::BertNormalizer(own)) = steps.last_mut() {
            let stated = |key: &str| settings.tokenizer[key].as_bool();
            own.lowercase = stated("do_lower_case").unwrap_or(own.lowercase);
            own.strip_accents = stated("strip_accents").or(own.strip_accents);
            own.handle_chinese_chars = stated("tokenize_chinese_chars").unwrap_or(own.handle_chinese_chars);
        }
        tokenizer.with_normalizer(Some(Sequence::new(steps))).map_err(failed)?;
        if input.prompt_is_token && !input.prompt.is_empty() {
            let marker =
                [&input.prompt, input.prompt.trim()].into_iter().find(|own| tokenizer.token_to_id(own).is_some());
            let marker = marker.ok_or_else(|| failed(format!("it has no token {}", quote(&input.prompt)).into()))?;
            tokenizer.add_special_tokens([AddedToken::from(marker, true)]).map_err(failed)?;
        }
        let from_left = settings.tokenizer["truncation_side"] == "left";
        let direction = if from_left { TruncationDirection::Left } else { TruncationDirection::Right };
        let truncation = TruncationParams { max_length: input.max_length, direction, ..TruncationParams::default() };
        tokenizer.with_truncation(Some(truncation)).map_err(failed)?;
        let special = |key: &str, usual: [&str; 2]| {
            settings.tokenizer[key].as_str().into_iter().chain(usual).find_map(|token| tokenizer.token_to_id(token))
        };
        let padding = special("pad_token", ["[PAD]", "<pad>"]).unwrap_or(0);
        let inputs = &settings.tokenizer["model_input_names"];
        Ok(Self {
            padding,
            mask: special("mask_token", ["[MASK]", "<mask>"]).unwrap_or(padding),
            skipped: input.skipped.iter().filter_map(|word| tokenizer.token_to_id(word)).collect(),
            has_segments: inputs.is_null() || words(inputs).iter().any(|name| name == "token_type_ids"),
            input: input.clone(),
            tokenizer,
        })
    }

    pub fn read(&self, text: Text) -> Result<Tokens> {
        self.read_after(&self.input.prompt, text)
    }

    /// As `read`, with another prompt.
    pub fn read_after(&self, prompt: &str, text: Text) -> Result<Tokens> {
        let (Text::Query(first) | Text::Document(first) | Text::Pair { query: first, .. }) = text;
        let prompted = format!("{prompt}{}", first.trim());
        let (encoded, document) = match text {
            Text::Pair { document, .. } => (self.tokenizer.encode((prompted, document.trim()), true), document),
            _ => (self.tokenizer.encode(prompted, true), first),
        };
        let (encoded, indent) = (encoded.map_err(failed)?, document.len() - document.trim_start().len());
        let place = |(sequence, &(start, end)): (Option<usize>, &(usize, usize))| match (sequence, text) {
            (Some(1), _) => Place::Document(indent + start..indent + end),
            (None, _) => Place::Special,
            _ if end <= prompt.len() && start < prompt.len() => Place::Special,
            (_, Text::Document(_)) => {
                Place::Document(indent + start.saturating_sub(prompt.len())..indent + end - prompt.len())
            }
            _ => Place::Query,
        };
        let mut tokens = Tokens {
            ids: encoded.get_ids().to_vec(),
            segments: encoded
                .get_type_ids()
                .iter()
                .map(|&segment| if self.has_segments { segment } else { 0 })
                .collect(),
            places: encoded.get_sequence_ids().into_iter().zip(encoded.get_offsets()).map(place).collect(),
            visible: encoded.len(),
            truncated: !encoded.get_overflowing().is_empty(),
        };
        if tokens.ids.is_empty() {
            return Err(failed("it gives no tokens, not even special ones".into()));
        }
        if let Some(expansion) = self.input.expansion {
            tokens.pad(self.mask, expansion.length.min(self.input.max_length), expansion.attended);
        }
        Ok(tokens)
    }

    /// The rows that late interaction matches.
    pub fn matched(&self, tokens: &Tokens) -> Vec<usize> {
        (0..tokens.ids.len()).filter(|&row| row == 0 || !self.skipped.contains(&tokens.ids[row])).collect()
    }

    /// The token of a word, or its first.
    pub fn id_of(&self, word: &str) -> Result<u32> {
        Ok(self.tokenizer.encode_fast(word, false).map_err(failed)?.get_ids().first().copied().unwrap_or(self.padding))
    }

    pub fn describe(&self, tokens: &Tokens, rows: impl IntoIterator<Item = usize>) -> Vec<Token> {
        let text = |row: usize| self.tokenizer.id_to_token(tokens.ids[row]).unwrap_or_default();
        rows.into_iter().map(|row| Token { text: text(row), place: tokens.places[row].clone() }).collect()
    }
}
