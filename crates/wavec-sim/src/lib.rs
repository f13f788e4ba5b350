//! A strict simulator of AMD GPUs.
