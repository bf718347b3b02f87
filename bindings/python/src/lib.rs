//! `toolfold._native`: text in, text out. The Python package converts values and holds the hooks.

use pyo3::{import_exception, prelude::*};
use toolfold_requests::Api;

import_exception!(toolfold._error, FoldError);

#[pyclass(frozen, module = "toolfold._native")]
struct Fold(toolfold_requests::Fold);

#[pyclass(module = "toolfold._native")]
struct ReplyFilter(toolfold_requests::ReplyFilter);

/// The refusal, the new body and the filter.
type Intercepted = (Option<String>, Option<Vec<u8>>, Option<ReplyFilter>);

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Fold, ReplyFilter};
}

#[pymethods]
impl Fold {
    #[new]
    fn new(py: Python<'_>, tools: &str, options: &str) -> PyResult<Self> {
        py.detach(|| toolfold_requests::Fold::new(tools, options)).map(Self).map_err(raised)
    }

    #[staticmethod]
    fn handles(method: &str, url: &str) -> bool {
        toolfold_requests::Fold::handles(method, url)
    }

    fn tool(&self) -> &str {
        self.0.tool()
    }

    fn tool_for(&self, api: &str) -> PyResult<String> {
        Ok(self.0.tool_for(parse_api(api)?))
    }

    fn advertisement(&self) -> &str {
        self.0.advertisement()
    }

    fn activate(&self, py: Python<'_>, arguments: &str) -> String {
        py.detach(|| self.0.activate(arguments))
    }

    fn search(&self, py: Python<'_>, query: &str, limit: usize) -> Vec<&str> {
        py.detach(|| self.0.search(query, limit))
    }

    fn folded(&self) -> Vec<&str> {
        self.0.folded()
    }

    fn unmatched(&self) -> Vec<String> {
        self.0.unmatched().to_vec()
    }

    fn save(&self) -> String {
        self.0.save()
    }

    fn rewrite(&self, py: Python<'_>, api: &str, body: &str) -> PyResult<String> {
        let api = parse_api(api)?;
        py.detach(|| self.0.rewrite(api, body)).map_err(raised)
    }

    fn intercept(
        &self,
        py: Python<'_>,
        method: &str,
        url: &str,
        authorization: &str,
        body: &[u8],
    ) -> PyResult<Intercepted> {
        let found =
            py.detach(|| self.0.intercept(method, url, authorization, body)).map_err(raised)?;
        Ok((found.refusal, found.body.map(String::into_bytes), found.reply_filter.map(ReplyFilter)))
    }
}

#[pymethods]
impl ReplyFilter {
    fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.0.push(chunk)
    }

    fn finish(&mut self) -> Vec<u8> {
        self.0.finish()
    }
}

fn parse_api(name: &str) -> PyResult<Api> {
    name.parse::<Api>().map_err(|error| raised(error.into()))
}

fn raised(error: toolfold_requests::FoldError) -> PyErr {
    FoldError::new_err((error.to_string(), error.kind()))
}
