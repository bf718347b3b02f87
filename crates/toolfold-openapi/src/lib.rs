//! A REST service as MCP tools, from its Swagger 2.0 or OpenAPI 3 document. Nothing here does I/O.
//!
//! [`read`] makes tools of a document, [`request()`] makes an HTTP request of a call to one of
//! them, and [`tool_result`] makes a result of the reply.
//!
//! ```
//! use toolfold_json::Object;
//! use toolfold_openapi::{Access, read, request};
//!
//! let document = "
//! openapi: 3.1.0
//! servers: [{url: 'https://pets.example/v1'}]
//! paths:
//!   /pets/{name}:
//!     get: {operationId: getPet}
//! ";
//! let access = Access::default();
//! let service = read(document.into(), &access)?;
//! let arguments = Object::parse(r#"{"name": "Tom & Jerry"}"#)?;
//! let request = request(service.tools[0].get(), &arguments, &access)?;
//! assert_eq!(request.url.as_str(), "https://pets.example/v1/pets/Tom%20%26%20Jerry");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod document;
mod error;
mod json;
mod media_type;
mod path;
mod reply;
mod request;
mod route;
mod schema;
mod service;

pub use access::Access;
pub use document::MAX_DOCUMENT_BYTES;
pub use error::{CallError, DocumentError, ReferenceError, ServerError, SkipReason};
pub use reply::tool_result;
pub use request::{Request, request};
pub use route::{ROUTE_KEY, ROUTE_VERSION};
pub use service::{Group, Login, Service, Skipped, read};
