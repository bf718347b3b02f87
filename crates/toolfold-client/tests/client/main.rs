//! The library, as an author uses it, against a model that enforces its provider's rules.

mod activation;
mod budget;
mod changes;
mod closing;
mod failures;
mod fixture;
mod local_tools;
mod manual;
mod media;
mod parallel;
mod payloads;
mod policy;
mod preactivation;
mod reasoning;
mod results;
mod saved_states;
mod saving;
#[cfg(feature = "scripts")]
mod scripts;
#[cfg(unix)]
mod sessions;
mod state;
mod streams;
mod strictness;

use toolfold_mock_model as mock_model;
