//! The steps after the encoder: a classifier, pooling with Dense modules, ColBERT's projection or SPLADE's logits.

use serde_json::Value;

use super::Pool;
use super::Precision;
use super::architecture::Config;
use super::encoder::Encoder;
use super::hub::Files;
use super::internals::Family;
use super::linear::Linear;
use super::network::Step;
use super::settings::{Layout, Settings, refuse_others, words};
use super::steps::{Activation, Norm};
use super::weights::Weights;
use crate::error::Result;

/// Which features a module reads and writes follows from its place.
const FEATURE_NAMES: [&str; 2] = ["module_input_name", "module_output_name"];

/// Adds steps to an encoder.
pub struct HeadBuilder<'a, 'f> {
    pub files: &'a mut Files<'f>,
    pub weights: &'a Weights,
    pub config: &'a Config,
    pub encoder: &'a mut Encoder,
}

impl HeadBuilder<'_, '_> {
    pub fn build(mut self, settings: &mut Settings) -> Result<Family> {
        match settings.layout {
            Layout::CrossEncoder => {
                let classifier = &self.config.architecture.classifier;
                self.push(Step::Pool(Pool::First));
                self.linear(self.weights, classifier.hidden, None)?;
                self.push(Step::Activation(classifier.activation));
                self.linear(self.weights, classifier.output, Some(1))?;
                return Ok(Family::CrossEncoder);
            }
            Layout::Colbert => self.linear(self.weights, "linear", None)?,
            Layout::Splade => self.splade(&Value::Null)?,
            Layout::Modules | Layout::Pylate => self.modules(settings)?,
        }
        if matches!(settings.layout, Layout::Colbert | Layout::Pylate) {
            self.push(Step::Norm(Norm::Unit));
        }
        if let Some(kept) = settings.scoring["truncate_dim"].as_u64() {
            self.push(Step::Truncate((kept as usize).clamp(1, self.width())));
        }
        let has = |wanted: fn(&Step) -> bool| self.encoder.network.steps.iter().any(wanted);
        let (is_pooled, is_sparse) =
            (has(|step| matches!(step, Step::Pool(_))), has(|step| matches!(step, Step::Activation(Activation::Log))));
        let is_late = settings.layout != Layout::Modules || settings.scoring["model_type"] == "MultiVectorEncoder";
        let usual = if is_sparse {
            "dot"
        } else if is_pooled {
            "cosine"
        } else {
            "maxsim"
        };
        match &settings.scoring["similarity_fn_name"].as_str().unwrap_or(usual).to_lowercase()[..] {
            "cosine" if is_pooled => self.push(Step::Norm(Norm::Unit)),
            "dot" if is_pooled => {}
            "maxsim" if is_late && !is_pooled => return Ok(Family::LateInteraction),
            other => return Err(self.files.unsupported(&format!("has unsupported pooling or similarity ({other})"))),
        }
        Ok(Family::BiEncoder)
    }

    fn push(&mut self, step: Step) {
        self.encoder.network.steps.push(step);
    }

    /// Of the vectors so far.
    fn width(&self) -> usize {
        let outputs = |step: &Step| if let Step::Linear(linear) = step { Some(linear.outputs()) } else { None };
        self.encoder.network.steps.iter().rev().find_map(outputs).unwrap_or_default()
    }

    fn linear(&mut self, weights: &Weights, name: &str, outputs: Option<usize>) -> Result<()> {
        let linear = Linear::load(weights, &[name.to_owned()], self.width(), outputs, Precision::Float32)?;
        self.push(Step::Linear(linear));
        Ok(())
    }

    fn modules(&mut self, settings: &mut Settings) -> Result<()> {
        for (at, module) in settings.modules.as_array().into_iter().flatten().enumerate() {
            let kind = module["type"].as_str().and_then(|kind| kind.rsplit('.').next()).unwrap_or_default();
            let folder = module["path"].as_str().unwrap_or_default();
            let place = format!("{folder}/config.json");
            let mut stated = |keys: &[&str]| {
                let stated = self.files.json(&place)?;
                if stated.is_null() {
                    return Err(self.files.lacks(&place));
                }
                refuse_others(self.files, &place, &stated, &[keys, &FEATURE_NAMES].concat()).map(|()| stated)
            };
            match (at, kind) {
                (0, "Transformer" | "MLMTransformer") if folder.is_empty() => {}
                (1, "Pooling") => self.pooling(&place)?,
                (1, "SpladePooling") => {
                    let sizes = ["word_embedding_dimension", "embedding_dimension", "chunk_size"];
                    let stated = stated(&[&["pooling_strategy", "activation_function"][..], &sizes].concat())?;
                    self.splade(&stated)?;
                }
                (1.., "Dense") => {
                    let stated = stated(&["in_features", "out_features", "bias", "activation_function"])?;
                    self.dense(folder, &stated)?;
                }
                (1.., "Normalize") => self.push(Step::Norm(Norm::Unit)),
                (1.., "MultiVectorMask") => {
                    let stated = stated(&["skiplist_words", "skiplist_tasks"])?;
                    let tasks = &stated["skiplist_tasks"];
                    for (task, input) in [("query", &mut settings.query), ("document", &mut settings.document)] {
                        if words(tasks).iter().any(|own| own == task) || tasks.is_null() && task == "document" {
                            input.skipped = words(&stated["skiplist_words"]);
                        }
                    }
                }
                _ => return Err(self.files.unsupported(&format!("has unsupported modules: {kind} at place {at}"))),
            }
        }
        Ok(())
    }

    fn pooling(&mut self, file: &str) -> Result<()> {
        let stated = self.files.json(file)?;
        let flagged = stated.as_object().into_iter().flatten().filter(|(_, on)| **on == true);
        let flagged = flagged.filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
        let modes: Vec<_> = stated["pooling_mode"].as_str().into_iter().chain(flagged).collect();
        let pool = match modes[..] {
            _ if stated.is_null() => return Err(self.files.lacks(file)),
            _ if stated["include_prompt"] == false => {
                return Err(self.files.unsupported(&format!("has an unsupported setting: include_prompt in {file}")));
            }
            ["mean" | "mean_tokens"] => Pool::Mean,
            ["cls" | "cls_token"] => Pool::First,
            ["max" | "max_tokens"] => Pool::Max,
            ["lasttoken"] => Pool::Last,
            _ => return Err(self.files.unsupported(&format!("has unsupported pooling ({})", modes.join(", ")))),
        };
        self.push(Step::Pool(pool));
        Ok(())
    }

    fn dense(&mut self, folder: &str, stated: &Value) -> Result<()> {
        let weights = Weights::read(self.files, &format!("{folder}/"))?;
        self.linear(&weights, "linear", None)?;
        match stated["activation_function"].as_str().and_then(|name| name.rsplit('.').next()).unwrap_or("Tanh") {
            "Identity" => {}
            "Tanh" => self.push(Step::Activation(Activation::Tanh)),
            "ReLU" => self.push(Step::Activation(Activation::Relu)),
            "GELU" => self.push(Step::Activation(Activation::Gelu)),
            other => {
                return Err(self.files.unsupported(&format!("has an unsupported activation in {folder}: {other}")));
            }
        }
        Ok(())
    }

    /// A term's weight is the pooled ln(1 + ReLU) of its logits.
    fn splade(&mut self, stated: &Value) -> Result<()> {
        let (weights, refusal) = (self.weights, |files: &Files| files.unsupported("has an unsupported kind of SPLADE"));
        let names = self.config.architecture.language_head.as_ref().ok_or_else(|| refusal(self.files))?;
        self.linear(weights, names.hidden, None)?;
        self.push(Step::Activation(Activation::Gelu));
        self.push(Step::Norm(Norm::load(weights, names.norm, self.width(), self.config.epsilon)?));
        let shared = format!("{}embeddings.word_embeddings.weight", weights.prefix()?);
        let decoder = if weights.has(names.decoder) { names.decoder } else { &shared };
        let own_bias = decoder.replace(".weight", ".bias");
        let decoder = weights.get(decoder, &[None, Some(self.width())])?;
        let bias =
            weights.get(if weights.has(&own_bias) { &own_bias } else { names.bias }, &[Some(decoder.shape[0])])?;
        self.push(Step::Linear(Linear::new(vec![decoder], bias.values(), Precision::Float32)));
        let logarithms = match stated["activation_function"].as_str().unwrap_or("relu") {
            "relu" => 1,
            "log1p_relu" => 2,
            _ => return Err(refusal(self.files)),
        };
        let mut steps = vec![Step::Activation(Activation::Relu)];
        steps.extend((0..logarithms).map(|_| Step::Activation(Activation::Log)));
        match stated["pooling_strategy"].as_str().unwrap_or("max") {
            // The largest logit has the largest weight, so only that one is worked out.
            "max" => steps.insert(0, Step::Pool(Pool::Max)),
            "sum" => steps.push(Step::Pool(Pool::Sum)),
            _ => return Err(refusal(self.files)),
        }
        self.encoder.network.steps.extend(steps);
        Ok(())
    }
}
