//! `toolfold_requests::Fold` as a Node addon: text in, text out. `src/native.ts` has its types.
//!
//! Every method catches a panic, which would otherwise end the author's process.

use napi::{
    Env,
    bindgen_prelude::{Either, ObjectFinalize, Uint8Array},
};
use napi_derive::napi;
use toolfold_requests::{Api, FoldError};

/// About how many bytes a fold holds for each byte of its tools' JSON.
const MEMORY_PER_BYTE: i64 = 5;

/// An error's `code` in JavaScript is its kind.
type Result<T> = napi::Result<T, &'static str>;

#[napi(custom_finalize)]
pub struct Fold {
    fold: toolfold_requests::Fold,
    /// What the collector was told that this holds, so that folds made for each request are freed.
    memory: i64,
}

#[napi(object, object_from_js = false)]
pub struct Intercepted {
    pub body: Option<String>,
    pub reply_filter: Option<ReplyFilter>,
    pub refusal: Option<String>,
}

#[napi]
pub struct ReplyFilter(toolfold_requests::ReplyFilter);

#[napi]
impl Fold {
    #[napi(constructor, catch_unwind)]
    pub fn new(env: Env, tools: String, options: String) -> Result<Self> {
        let fold = toolfold_requests::Fold::new(&tools, &options).map_err(thrown)?;
        let memory = tools.len() as i64 * MEMORY_PER_BYTE;
        // It is only a hint.
        let _ = env.adjust_external_memory(memory);
        Ok(Self { fold, memory })
    }

    #[napi(catch_unwind)]
    pub fn handles(method: String, url: String) -> bool {
        toolfold_requests::Fold::handles(&method, &url)
    }

    #[napi(catch_unwind)]
    pub fn tool(&self) -> &str {
        self.fold.tool()
    }

    #[napi(catch_unwind)]
    pub fn tool_for(&self, api: String) -> Result<String> {
        Ok(self.fold.tool_for(named(&api)?))
    }

    #[napi(catch_unwind)]
    pub fn advertisement(&self) -> &str {
        self.fold.advertisement()
    }

    #[napi(catch_unwind)]
    pub fn folded(&self) -> Vec<&str> {
        self.fold.folded()
    }

    #[napi(catch_unwind)]
    pub fn activate(&self, arguments: String) -> String {
        self.fold.activate(&arguments)
    }

    /// The limit is a float, as `Infinity` would otherwise become 0.
    #[napi(catch_unwind)]
    pub fn search(&self, query: String, limit: f64) -> Vec<&str> {
        self.fold.search(&query, limit as usize)
    }

    #[napi(catch_unwind)]
    pub fn save(&self) -> String {
        self.fold.save()
    }

    #[napi(catch_unwind)]
    pub fn rewrite(&self, api: String, body: String) -> Result<String> {
        self.fold.rewrite(named(&api)?, &body).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn intercept(
        &self,
        method: String,
        url: String,
        authorization: String,
        body: Either<String, &[u8]>,
    ) -> Result<Intercepted> {
        let request = self.fold.intercept(&method, &url, &authorization, body.as_ref());
        let toolfold_requests::Intercepted { body, reply_filter, refusal } =
            request.map_err(thrown)?;
        Ok(Intercepted { body, reply_filter: reply_filter.map(ReplyFilter), refusal })
    }
}

impl ObjectFinalize for Fold {
    fn finalize(self, env: Env) -> napi::Result<()> {
        env.adjust_external_memory(-self.memory).map(drop)
    }
}

#[napi]
impl ReplyFilter {
    #[napi(catch_unwind)]
    pub fn push(&mut self, bytes: &[u8]) -> Uint8Array {
        self.0.push(bytes).into()
    }

    #[napi(catch_unwind)]
    pub fn finish(&mut self) -> Uint8Array {
        self.0.finish().into()
    }
}

fn named(api: &str) -> Result<Api> {
    api.parse().map_err(FoldError::from).map_err(thrown)
}

fn thrown(error: FoldError) -> napi::Error<&'static str> {
    napi::Error::new(error.kind(), error)
}
