//! Advertise-and-activate for agent authors, on four model APIs.
