//! Activation and search: the catalog's answers, with what only the runtime knows.

use std::sync::Arc;

use toolfold_core::{Activation, ActivationContext, ActivationReply, Catalog, Similarity};

use super::Session;
use crate::{
    SemanticError,
    blocking::off_thread,
    upstream::{Part, abridged},
};

/// What a reply has room for.
const TROUBLE_CHARS: usize = 750;

impl Session {
    /// Answers `activate_mcp_tools`. It starts no server that has a fresh listing.
    pub async fn activate(&self, activation: &Activation) -> ActivationReply {
        self.activate_in(activation, ActivationContext::default()).await
    }

    /// [`Self::activate`], for a front that adds the reply's tools to the model's request as real ones.
    pub async fn activate_for_agent(&self, activation: &Activation) -> ActivationReply {
        let context = ActivationContext { loads_tools: true, ..ActivationContext::default() };
        self.activate_in(activation, context).await
    }

    /// How close in meaning each tool is to `query`, if the config asks for hybrid search.
    pub async fn similarity(
        &self,
        catalog: &Arc<Catalog>,
        query: &str,
    ) -> Result<Option<Similarity>, SemanticError> {
        match self.engine().semantic() {
            Some(semantic) => semantic.similarity(catalog, query).await.map(Some),
            None => Ok(None),
        }
    }

    async fn activate_in(
        &self,
        activation: &Activation,
        mut context: ActivationContext,
    ) -> ActivationReply {
        self.freshen(Part::Tools).await;
        let turn = self.inner.search_turn.clone().lock_owned().await;
        let catalog = self.catalog();
        for (server, trouble) in self.troubles() {
            context.troubles.insert(server, abridged(&trouble.to_string(), TROUBLE_CHARS));
        }
        context.notice =
            self.suspension().err().map(|why| format!("Nothing can be called, because {why}"));
        if let Some(query) = &activation.query {
            match self.similarity(&catalog, query).await {
                Ok(similarity) => context.similarity = similarity,
                Err(error) => context.notice = Some(error.to_string()),
            }
        }
        let asked = activation.clone();
        // The turn goes with the work, which cannot be cancelled.
        let (reply, _) = off_thread(move || (catalog.activate(&asked, &context), turn)).await;
        tracing::debug!(tools = ?reply.tools(), "activated");
        if let Some(observer) = self.observer() {
            observer.activated(activation, &reply);
        }
        reply
    }
}
