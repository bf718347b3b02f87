//! Toolfold's catalog, groups, search, definitions and policy, free of I/O.

mod words;
