//! One test program, so that glslang is linked once.

mod assembly;
mod bench;
mod driver;
mod formats;
mod meshes;
mod pixel_formats;
mod quirks;
mod suites;
mod textures;
