//! One test program, so that glslang is linked once.

mod assembly;
mod bench;
mod captures;
mod code_objects;
mod culling;
mod division;
mod driver;
mod folding;
mod formats;
mod heaps;
mod helper_lanes;
mod interlock;
mod meshes;
mod outputs;
mod parts;
mod piglit;
mod pixel_formats;
mod quirks;
mod rays;
mod registers;
mod rounding;
mod shading_rates;
mod stages;
mod suites;
mod textures;
mod tgsi;
