//! What a model's files say about how to give it a text. A setting that would change a score is applied or refused.

use serde_json::{Value, json};

use super::architecture::Config;
use super::hub::Files;
use crate::error::Result;

/// The keys of sentence_bert_config.json that are applied, or that change no score of a text model.
const ENCODING_KEYS: &[&str] = &[
    "max_seq_length",
    "query_length",
    "document_length",
    "do_lower_case",
    "transformer_task",
    "modality_config",
    "module_output_name",
    "unpad_inputs",
];
/// Those of config_sentence_transformers.json. A cross-encoder's activation keeps the order, and is left off.
const SCORING_KEYS: &[&str] = &[
    "prompts",
    "default_prompt_name",
    "similarity_fn_name",
    "truncate_dim",
    "__version__",
    "model_type",
    "activation_fn",
];
/// What PyLate adds to that file.
const PYLATE_KEYS: &[&str] = &[
    "query_prefix",
    "document_prefix",
    "query_length",
    "document_length",
    "attend_to_expansion_tokens",
    "do_query_expansion",
    "skiplist_words",
];

/// The form that a model was saved in.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    CrossEncoder,
    /// The modules of sentence-transformers.
    Modules,
    /// ColBERT, as its authors save it.
    Colbert,
    /// ColBERT, as PyLate saves it.
    Pylate,
    /// SPLADE, as a masked language model and no more.
    Splade,
}

pub struct Settings {
    pub layout: Layout,
    /// modules.json.
    pub modules: Value,
    /// config_sentence_transformers.json.
    pub scoring: Value,
    /// tokenizer_config.json, which overrules the tokenizer's own file.
    pub tokenizer: Value,
    pub query: Input,
    pub document: Input,
    /// The text is put in lower case before the tokenizer sees it.
    pub lower_case: bool,
}

/// How a query or a document is given to the model. A cross-encoder's pair is read as a query.
#[derive(Clone, Default)]
pub struct Input {
    pub prompt: String,
    /// The prompt is one token of the vocabulary, however the tokenizer would cut it.
    pub prompt_is_token: bool,
    /// In tokens.
    pub max_length: usize,
    pub expansion: Option<Expansion>,
    /// Tokens that late interaction does not match.
    pub skipped: Vec<String>,
}

/// ColBERT fills a query up with mask tokens, which are scored too.
#[derive(Clone, Copy)]
pub struct Expansion {
    pub length: usize,
    pub attended: bool,
}

/// The words of a list in a file.
pub fn words(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(|word| word.as_str().map(String::from)).collect()
}

impl Settings {
    pub fn read(files: &mut Files, config: &Config) -> Result<Self> {
        let (modules, scoring) = (files.json("modules.json")?, files.json("config_sentence_transformers.json")?);
        let layout = layout(files, &modules, &scoring)?;
        let of_pylate = if layout == Layout::Pylate { PYLATE_KEYS } else { &[] };
        refuse_others(files, "config_sentence_transformers.json", &scoring, &[SCORING_KEYS, of_pylate].concat())?;
        let encoding = files.json("sentence_bert_config.json")?;
        let of_late: &[_] = if scoring["model_type"] == "MultiVectorEncoder" { &["query_expansion"] } else { &[] };
        refuse_others(files, "sentence_bert_config.json", &encoding, &[ENCODING_KEYS, of_late].concat())?;
        let tokenizer = files.json("tokenizer_config.json")?;
        let input = |prompt: Option<&str>, length: &str| {
            let own = if layout == Layout::CrossEncoder { &Value::Null } else { &encoding[length] };
            let stated =
                [own, &encoding["max_seq_length"], &tokenizer["model_max_length"]].into_iter().find_map(Value::as_u64);
            let max_length = stated.map_or(usize::MAX, |stated| stated as usize);
            Input { prompt: prompt.unwrap_or_default().to_owned(), max_length, ..Input::default() }
        };
        let [of_query, of_documents] = prompts(files, layout, &scoring);
        let [mut query, mut document] = match layout {
            Layout::Colbert => colbert(&of_colbert(files)?),
            Layout::Pylate => colbert(&scoring),
            _ => [input(of_query, "query_length"), input(of_documents, "document_length")],
        };
        if let Some(length) = encoding["query_expansion"]["length"].as_u64() {
            let stated = &encoding["query_expansion"];
            refuse_others(files, "query_expansion", stated, &["length", "strategy", "attend"])?;
            query.expansion = Some(Expansion { length: length as usize, attended: stated["attend"] == true });
            match stated["strategy"].as_str() {
                Some("min") => {}
                Some("fixed") | None => query.max_length = length as usize,
                Some(other) => return Err(files.unsupported(&format!("has an unsupported query_expansion: {other}"))),
            }
        }
        for input in [&mut query, &mut document] {
            input.max_length = input.max_length.min(config.max_length);
        }
        Ok(Self { layout, lower_case: encoding["do_lower_case"] == true, modules, scoring, tokenizer, query, document })
    }
}

fn layout(files: &Files, modules: &Value, scoring: &Value) -> Result<Layout> {
    let class = files.config["architectures"][0].as_str().unwrap_or_default();
    let labels = files.config["id2label"].as_object().map_or(2, serde_json::Map::len);
    let has_head = modules.as_array().is_some_and(|modules| modules.len() > 1);
    match class {
        _ if has_head && scoring["query_prefix"].is_string() => Ok(Layout::Pylate),
        _ if has_head && scoring["model_type"] != "CrossEncoder" => Ok(Layout::Modules),
        _ if has_head => Err(files.unsupported("is a cross-encoder with unsupported modules")),
        "HF_ColBERT" | "ColBERT" => Ok(Layout::Colbert),
        _ if class.ends_with("ForSequenceClassification") && labels == 1 => Ok(Layout::CrossEncoder),
        _ if class.ends_with("ForSequenceClassification") => {
            Err(files.unsupported(&format!("has {labels} labels, not one relevance score")))
        }
        _ if class.ends_with("ForMaskedLM") && own_name(files.name()).contains("splade") => Ok(Layout::Splade),
        _ => Err(files.unsupported("does not say how it scores: it is no cross-encoder, and has no modules.json").advise(
            "Save it with sentence-transformers as what it is: a SentenceTransformer with its pooling, a SparseEncoder or a MultiVectorEncoder.",
        )),
    }
}

/// The last part of a name or a path, in lower case.
fn own_name(name: &str) -> String {
    name.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_lowercase()
}

/// What stands before a query, and before a document.
fn prompts<'a>(files: &Files, layout: Layout, scoring: &'a Value) -> [Option<&'a str>; 2] {
    let prompt = |names: &[&str]| {
        names.iter().filter_map(|name| scoring["prompts"][name].as_str()).find(|prompt| !prompt.is_empty())
    };
    // E5's model cards require prefixes that its files do not state.
    let is_e5 = |name: &str| {
        ["e5-small", "e5-base", "e5-large"]
            .iter()
            .any(|size| own_name(name).trim_start_matches("multilingual-").starts_with(size))
    };
    match [prompt(&["query"]), prompt(&["document", "passage", "corpus"])] {
        _ if layout == Layout::CrossEncoder => [prompt(scoring["default_prompt_name"].as_str().as_slice()), None],
        [None, None] if is_e5(files.name()) || files.config["_name_or_path"].as_str().is_some_and(is_e5) => {
            [Some("query: "), Some("passage: ")]
        }
        stated => stated,
    }
}

/// The settings that ColBERT's trainer saves, under PyLate's names.
fn of_colbert(files: &mut Files) -> Result<Value> {
    let stated = files.json("artifact.metadata")?;
    if stated["similarity"].as_str().is_some_and(|similarity| similarity != "cosine") {
        return Err(files.unsupported(&format!("has an unsupported similarity: {}", stated["similarity"])));
    }
    let marker = |key: &str, usual: &str| format!("{} ", stated[key].as_str().unwrap_or(usual));
    Ok(json!({
        "query_prefix": marker("query_token_id", "[unused0]"),
        "document_prefix": marker("doc_token_id", "[unused1]"),
        "query_length": stated["query_maxlen"],
        "document_length": stated["doc_maxlen"],
        "attend_to_expansion_tokens": stated["attend_to_mask_tokens"],
        "skiplist_words": (stated["mask_punctuation"] == false).then_some([""; 0]),
    }))
}

/// A query's input and a document's. What is not stated is as in ColBERTv2.
fn colbert(stated: &Value) -> [Input; 2] {
    let input = |side: &str, usual: u64| Input {
        prompt: stated[format!("{side}_prefix")].as_str().unwrap_or_default().to_owned(),
        prompt_is_token: true,
        max_length: stated[format!("{side}_length")].as_u64().unwrap_or(usual) as usize,
        ..Input::default()
    };
    let (mut query, mut document) = (input("query", 32), input("document", 180));
    let expansion = Expansion { length: query.max_length, attended: stated["attend_to_expansion_tokens"] == true };
    query.expansion = (stated["do_query_expansion"] != false).then_some(expansion);
    document.skipped = match &stated["skiplist_words"] {
        Value::Null => ('!'..='~').filter(char::is_ascii_punctuation).map(String::from).collect(),
        listed => words(listed),
    };
    [query, document]
}

/// Fails if these settings set something other than these keys.
pub fn refuse_others(files: &Files, place: &str, settings: &Value, keys: &[&str]) -> Result<()> {
    let is_set =
        |value: &Value| !value.is_null() && *value != false && value.as_object().is_none_or(|inner| !inner.is_empty());
    match settings.as_object().into_iter().flatten().find(|(key, value)| is_set(value) && !keys.contains(&&key[..])) {
        Some((key, _)) => Err(files.unsupported(&format!("has an unsupported setting: {key} in {place}"))),
        None => Ok(()),
    }
}
