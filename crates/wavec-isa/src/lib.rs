//! AMD GPUs, their instructions, descriptors and registers.
