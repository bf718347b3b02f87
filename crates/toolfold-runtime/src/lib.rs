//! Toolfold's engine: config, store, upstream supervision and the one call path.
