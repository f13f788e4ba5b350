//! What a compilation is given.

use std::ffi::{c_char, c_void};

use wavec::{Abi, Options, PipelineState, ShaderCode, Specialization, Stage, StageInput};

use crate::abi::WavecShaderAbi;
use crate::arguments::{array, text};
use crate::error::{WavecError, guard, required};

/// The shaders of one pipeline, with its state and options. It can be changed and compiled again.
#[derive(Default)]
pub struct WavecRequest {
    pub(crate) options: Options,
    pub(crate) state: PipelineState,
    pub(crate) own_abi: Option<WavecShaderAbi>,
    shaders: Vec<Source>,
}

enum Code {
    Spirv(Vec<u32>),
    /// No reference, since the caller may free it before the request.
    BorrowedSpirv(*const [u32]),
    Tgsi(String),
}

struct Source {
    code: Code,
    shared_bytes: Option<u32>,
    stage: Option<Stage>,
    entry_point: Option<String>,
    specializations: Vec<Specialization>,
    subgroup_size: Option<u32>,
}

impl WavecRequest {
    pub(crate) fn inputs(&self) -> Vec<StageInput<'_>> {
        self.shaders.iter().map(Source::input).collect()
    }

    fn add(&mut self, code: Code) {
        let (shared_bytes, stage, entry_point, specializations, subgroup_size) = Default::default();
        let source =
            Source { code, shared_bytes, stage, entry_point, specializations, subgroup_size };
        self.shaders.push(source);
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), WavecError> {
        let options = &mut self.options;
        match name {
            "gpu" => options.gpu = value.parse().map_err(WavecError::argument)?,
            "abi" => options.abi = Abi::from_name(value).ok_or_else(|| bad_value(name, value))?,
            "wave_size" => options.wave_size = Some(parse(name, value)?),
            "no_ngg" => options.no_ngg = parse(name, value)?,
            "ngg_culling" => options.ngg_culling = parse(name, value)?,
            "rays_apart" => options.rays_apart = parse(name, value)?,
            "conformant_truncation" => options.conformant_truncation = parse(name, value)?,
            "verify" => options.verify = parse(name, value)?,
            "state" => {
                let state = serde_json::from_str(value.trim_start_matches('\u{feff}'));
                self.state =
                    state.map_err(|cause| WavecError::argument(format!("state: {cause}")))?;
            }
            _ => return Err(WavecError::argument(format!("there is no option `{name}`"))),
        }
        Ok(())
    }

    fn last_shader(&mut self) -> Result<&mut Source, WavecError> {
        self.shaders.last_mut().ok_or_else(|| WavecError::argument("no shader has been added"))
    }
}

impl Source {
    fn input(&self) -> StageInput<'_> {
        let mut input = StageInput::of(match &self.code {
            Code::Spirv(words) => ShaderCode::Spirv(words),
            // SAFETY: the caller keeps it for as long as it compiles the request or takes its keys.
            Code::BorrowedSpirv(words) => ShaderCode::Spirv(unsafe { &**words }),
            Code::Tgsi(text) => ShaderCode::Tgsi(text),
        });
        input.shared_bytes = self.shared_bytes;
        (input.stage, input.entry_point) = (self.stage, self.entry_point.as_deref());
        input.specializations = &self.specializations;
        input.required_subgroup_size = self.subgroup_size;
        input
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), WavecError> {
        match name {
            "stage" => {
                self.stage =
                    Some(Stage::from_short_name(value).ok_or_else(|| bad_value(name, value))?);
            }
            "shared_bytes" => self.shared_bytes = Some(parse(name, value)?),
            "entry_point" => self.entry_point = Some(value.into()),
            "subgroup_size" => self.subgroup_size = Some(parse(name, value)?),
            _ => return Err(WavecError::argument(format!("a shader has no option `{name}`"))),
        }
        Ok(())
    }
}

fn bad_value(name: &str, value: &str) -> WavecError {
    WavecError::argument(format!("`{value}` is no value of the option `{name}`"))
}

fn parse<T: std::str::FromStr>(name: &str, value: &str) -> Result<T, WavecError> {
    value.to_ascii_lowercase().parse().map_err(|_| bad_value(name, value))
}

fn word_count(code: *const c_void, bytes: usize) -> Result<usize, WavecError> {
    required((!code.is_null()).then_some(()), "code")?;
    if !bytes.is_multiple_of(4) {
        return Err(WavecError::argument(format!("no SPIR-V module has {bytes} bytes")));
    }
    Ok(bytes / 4)
}

/// A request without shaders and with the default options, for `wavec_request_free` to free.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_request_new() -> Box<WavecRequest> {
    Box::default()
}

/// Its pipelines stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_request_free(request: Option<Box<WavecRequest>>) {
    drop(request);
}

/// Sets an option. After an error the request is unchanged.
///
/// "gpu"        any name that `wavec gpus` lists; "gfx1030" by default
/// "abi"        "vulkan" (the default), "opengl" or "hsa"
/// "wave_size"  "32" or "64"; by default the compiler chooses
/// "no_ngg"     "true" for the legacy geometry stages on GFX10
/// "ngg_culling"  "true" to cull triangles in NGG shaders
/// "rays_apart"     "true" to inline no ray tracing stage
/// "conformant_truncation"  "true" if the kernel reports AMDGPU_IDS_FLAGS_CONFORMANT_TRUNC_COORD
/// "verify"     "true" to check the compiler's own work after every pass
/// "state"      all of the pipeline state, as JSON; what it leaves out is inferred
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_request_set(
    request: Option<&mut WavecRequest>,
    name: *const c_char,
    value: *const c_char,
) -> Option<Box<WavecError>> {
    guard(|| {
        // SAFETY: the caller passes strings.
        let (name, value) = unsafe { (text(name, "name")?, text(value, "value")?) };
        required(request, "request")?.set(name, value)
    })
}

/// Adds a shader: the `bytes` bytes of a SPIR-V module, at any alignment. The order of the shaders
/// does not matter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_request_add_spirv(
    request: Option<&mut WavecRequest>,
    code: *const c_void,
    bytes: usize,
) -> Option<Box<WavecError>> {
    guard(|| {
        // SAFETY: the caller passes that many bytes.
        let words = unsafe { array(code.cast::<[u8; 4]>(), word_count(code, bytes)?, "code") }?;
        let words = words.iter().copied().map(u32::from_ne_bytes).collect();
        required(request, "request")?.add(Code::Spirv(words));
        Ok(())
    })
}

/// Adds a SPIR-V module of `bytes` bytes without copying it. It must stay as it is for as long as
/// the request is compiled or gives keys with this shader in it. No result points into it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_request_borrow_spirv(
    request: Option<&mut WavecRequest>,
    code: *const u32,
    bytes: usize,
) -> Option<Box<WavecError>> {
    guard(|| {
        // SAFETY: the caller passes that many bytes.
        let words = unsafe { array(code, word_count(code.cast(), bytes)?, "code") }?;
        required(request, "request")?.add(Code::BorrowedSpirv(words));
        Ok(())
    })
}

/// Removes all shaders, and keeps the options and the state.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_request_clear_shaders(request: Option<&mut WavecRequest>) {
    if let Some(request) = request {
        request.shaders.clear();
    }
}

/// Adds a shader as TGSI text, which makes the ABI "opengl".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_request_add_tgsi(
    request: Option<&mut WavecRequest>,
    code: *const c_char,
) -> Option<Box<WavecError>> {
    guard(|| {
        // SAFETY: the caller passes a string.
        let tgsi = unsafe { text(code, "code") }?.into();
        required(request, "request")?.add(Code::Tgsi(tgsi));
        Ok(())
    })
}

/// Sets an option of the shader that was added last.
///
/// "stage"          "vert", "tesc", "tese", "geom", "task", "mesh", "frag" or "comp"
/// "entry_point"    its name; these two are needed only where a module has several
/// "subgroup_size"  "32" or "64"; it overrides "wave_size"
/// "shared_bytes"   the shared memory of a TGSI compute shader; by default it is inferred
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_request_set_shader(
    request: Option<&mut WavecRequest>,
    name: *const c_char,
    value: *const c_char,
) -> Option<Box<WavecError>> {
    guard(|| {
        // SAFETY: the caller passes strings.
        let (name, value) = unsafe { (text(name, "name")?, text(value, "value")?) };
        required(request, "request")?.last_shader()?.set(name, value)
    })
}

/// Sets a specialisation constant of the shader that was added last. A narrower type takes the
/// lowest of `bits`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_request_specialize(
    request: Option<&mut WavecRequest>,
    id: u32,
    bits: u64,
) -> Option<Box<WavecError>> {
    guard(|| {
        let constants = &mut required(request, "request")?.last_shader()?.specializations;
        constants.retain(|constant| constant.id != id);
        constants.push(Specialization::new(id, bits));
        Ok(())
    })
}
