//! SPIR-V to wavec's IR, with reflection.
