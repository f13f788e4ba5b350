//! AMD GPUs, their instructions, descriptors and registers.

pub mod registers;
