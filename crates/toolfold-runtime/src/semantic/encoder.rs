//! Runs a BERT-style sentence model: WordPiece tokens in, the mean of their final states out.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use rten::{Model, ModelOptions, RunOptions, ThreadPool, Value, op_registry};
use rten_text::models::{Model as _, WordPiece};
use rten_text::normalizers::{self, Normalizer};
use rten_text::pre_tokenizers::{self, PreTokenizer};
use serde::Deserialize;

use super::{ModelError, ModelFiles};

/// The length at which the MiniLM sentence models were trained.
const MAX_TOKENS: usize = 128;

/// More than those tokens can hold, so that a pasted page is not tokenised for nothing.
const MAX_TEXT_BYTES: usize = 16 * MAX_TOKENS;

// The tokeniser is held in parts because `rten_text::Tokenizer` cannot be shared between threads.
pub(super) struct Encoder {
    normalizer: normalizers::Bert,
    vocabulary: WordPiece,
    model: Model,
    threads: Arc<ThreadPool>,
}

/// What is read of `tokenizer.json`.
#[derive(Deserialize)]
struct TokenizerFile {
    normalizer: NormalizerSection,
    model: ModelSection,
}

#[derive(Deserialize)]
struct NormalizerSection {
    lowercase: bool,
    strip_accents: Option<bool>,
}

#[derive(Deserialize)]
struct ModelSection {
    vocab: HashMap<String, u32>,
}

impl Encoder {
    pub(super) fn new(files: ModelFiles) -> Result<Encoder, ModelError> {
        let TokenizerFile { normalizer, model } = serde_json::from_slice(&files.tokenizer)
            .map_err(|error| {
                unusable(format!("tokenizer.json is not a BERT WordPiece tokeniser: {error}"))
            })?;
        // Only what exported text encoders use; the other operators would add megabytes to the binary.
        let operators = op_registry!(
            Add,
            And,
            Cast,
            Clip,
            Concat,
            ConstantOfShape,
            CumSum,
            DequantizeLinear,
            Div,
            DynamicQuantizeLinear,
            Equal,
            Erf,
            Expand,
            Flatten,
            Gather,
            Gelu,
            Gemm,
            Identity,
            LayerNormalization,
            MatMul,
            MatMulInteger,
            Mul,
            Not,
            Pow,
            Range,
            ReduceL2,
            ReduceMean,
            ReduceSum,
            Reshape,
            Shape,
            Slice,
            Softmax,
            Sqrt,
            Squeeze,
            Sub,
            Tanh,
            Transpose,
            Unsqueeze,
            Where
        );
        Ok(Encoder {
            normalizer: normalizers::Bert::new(normalizers::BertOptions {
                lowercase: normalizer.lowercase,
                strip_accents: normalizer.strip_accents.unwrap_or(normalizer.lowercase),
            }),
            vocabulary: WordPiece::from_vocab(model.vocab, Default::default()),
            model: ModelOptions::with_ops(operators)
                .prepack_weights(true)
                .load(files.weights)
                .map_err(unusable)?,
            threads: Arc::new(ThreadPool::with_num_threads(super::thread_count())),
        })
    }

    /// The sum of the tokens' states, which has the direction of their mean.
    pub(super) fn embed(&self, text: &str) -> Result<Vec<f32>, ModelError> {
        let tokens = self.tokens(text)?;
        let count = tokens.len();
        let mut inputs = Vec::new();
        for (name, values) in [
            ("input_ids", tokens),
            ("attention_mask", vec![1; count]),
            ("token_type_ids", vec![0; count]),
        ] {
            if let Some(node) = self.model.find_node(name) {
                inputs
                    .push((node, Value::from_shape([1, count], values).map_err(unusable)?.into()));
            }
        }
        let output =
            *self.model.output_ids().first().ok_or_else(|| unusable("it has no output"))?;
        let options = RunOptions::default().with_thread_pool(Some(self.threads.clone()));
        let [states] = self.model.run_n(inputs, [output], Some(options)).map_err(unusable)?;
        let ([_, _, width], states) = states.into_shape_vec::<f32, 3>().map_err(unusable)?;
        Ok((0..width).map(|at| states.iter().skip(at).step_by(width).sum()).collect())
    }

    fn tokens(&self, text: &str) -> Result<Vec<i32>, ModelError> {
        let special = |token: &str| {
            self.vocabulary
                .get_token_id(token)
                .ok_or_else(|| unusable(format!("its vocabulary lacks {token}")))
        };
        let text = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
        let (normalized, _) =
            self.normalizer.normalize(&with_ideographs_apart(text)).map_err(unusable)?;
        let mut tokens = vec![special("[CLS]")?];
        for word in pre_tokenizers::Bert::new().pre_tokenize(&normalized).map_err(unusable)? {
            self.vocabulary
                .encode_with_offsets(word, &mut |_, token| tokens.push(token))
                .map_err(unusable)?;
        }
        tokens.truncate(MAX_TOKENS - 1);
        tokens.push(special("[SEP]")?);
        Ok(tokens.into_iter().map(u32::cast_signed).collect())
    }
}

/// BERT takes each Han character for a word, a step that `rten_text` leaves out.
fn with_ideographs_apart(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{2FA1F}' => {
                spaced.extend([' ', c, ' '])
            }
            _ => spaced.push(c),
        }
    }
    spaced
}

fn unusable(cause: impl Display) -> ModelError {
    ModelError::Unusable(cause.to_string())
}
