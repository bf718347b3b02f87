//! The tests of `toolfold-requests`.

mod dialogue;
mod fold;
