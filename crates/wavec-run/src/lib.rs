//! A small driver for the simulator, and test script formats.
