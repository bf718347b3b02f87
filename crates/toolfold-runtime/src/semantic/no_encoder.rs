//! Takes the encoder's place in a build without the `hybrid` feature, where no model can be loaded.

use super::{ModelError, ModelFiles};

pub(super) enum Encoder {}

impl Encoder {
    pub(super) fn new(_files: ModelFiles) -> Result<Encoder, ModelError> {
        Err(ModelError::NotBuilt)
    }

    pub(super) fn embed(&self, _text: &str) -> Result<Vec<f32>, ModelError> {
        match *self {}
    }
}
