//! The limits that bound the compiler's time, memory and stack. `docs/limits.md` lists them.

/// The words in a SPIR-V module.
pub const MODULE_WORDS: usize = 1 << 23;
/// The bound on ids, which is that of the SPIR-V specification.
pub const ID_BOUND: u32 = 1 << 22;
/// Roughly the instructions and scalars that a front end meets, with all calls inlined.
pub const READING_WORK: u32 = 1 << 22;
/// Open constructs and calls together. A pass recurses once for each.
pub const NESTING: usize = 256;
/// Arrays and structures within each other.
pub const TYPE_NESTING: u8 = 64;
/// The parts, at all levels, of a value that is loaded, stored or made whole.
pub const VALUE_PARTS: u32 = 1 << 18;
/// The components of a stage's inputs and outputs together.
pub const INTERFACE_COMPONENTS: usize = 1 << 13;
/// One local array.
pub const LOCAL_BYTES: u32 = 1 << 20;
/// All local and constant arrays, counted again for each inlined call.
pub const ALL_LOCAL_BYTES: u32 = 32 << 20;
/// The instructions of a function after any pass, and of a shader's machine code.
pub const INSTRUCTIONS: usize = 1 << 20;
/// The dwords of memory for the sets of values that are live into each block.
pub const LIVE_ENTRIES: usize = 1 << 24;

/// The cause to give for a shader that is past [`INSTRUCTIONS`].
pub const TOO_LARGE: &str =
    "with its calls inlined, the shader is past the limit of 1048576 instructions";
