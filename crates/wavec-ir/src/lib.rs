//! The SSA intermediate representation of wavec.
