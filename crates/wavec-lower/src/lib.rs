//! Lowering of API concepts to AMD hardware concepts.
