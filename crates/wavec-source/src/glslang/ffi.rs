//! glslang's C interface. The safe `glslang` crate can neither ask for debug information nor change
//! the text between the preprocessor and the parser.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use glslang::limits::ResourceLimits;
use glslang_sys as sys;
use sys::glslang_messages_t as Messages;

use crate::{Language, Stage};

/// A file for `#include`: its name in later `#line`s, and its text.
pub struct Included {
    pub name: String,
    pub text: String,
}

/// Takes whether the name is in quotes, the name, the including file's name, and the depth.
pub type Includer<'a> = &'a mut dyn FnMut(bool, &str, &str, usize) -> Option<Included>;

/// How to read a text. No string holds a NUL.
pub struct Settings<'a> {
    pub language: Language,
    pub stage: Stage,
    pub is_opengl: bool,
    pub has_16_bit_types: bool,
    /// From 0 to 6.
    pub spirv_minor: u8,
    pub limits: ResourceLimits,
    pub preamble: String,
    pub entry_point: &'a str,
}

/// One text on its way through glslang. An error is glslang's log.
pub struct Shader {
    handle: *mut sys::glslang_shader_t,
    input: Box<sys::glslang_input_t>,
    /// What glslang keeps pointers to.
    _strings: [CString; 3],
    _limits: Box<ResourceLimits>,
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// `pointer` is null or a C string.
unsafe fn string(pointer: *const c_char) -> String {
    // SAFETY: the caller vouches for what is not null.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    text.unwrap_or_default().to_string_lossy().into_owned()
}

impl Shader {
    pub fn new(text: &str, settings: &Settings<'_>) -> Result<Self, String> {
        glslang::Compiler::acquire().ok_or("glslang did not start")?;
        let strings = [text, &settings.preamble, settings.entry_point].map(c_string);
        let limits = Box::new(settings.limits.clone());
        let input = Box::new(input(settings, &strings[0], &limits));
        // SAFETY: the input and all that it points to live as long as the handle.
        let handle = unsafe {
            let handle = sys::glslang_shader_create(&*input);
            sys::glslang_shader_set_preamble(handle, strings[1].as_ptr());
            sys::glslang_shader_set_entry_point(handle, strings[2].as_ptr());
            sys::glslang_shader_set_source_entry_point(handle, strings[2].as_ptr());
            if settings.is_opengl {
                use sys::glslang_shader_options_t as Options;
                let unplaced = Options::AUTO_MAP_BINDINGS | Options::AUTO_MAP_LOCATIONS;
                sys::glslang_shader_set_options(handle, unplaced.0);
            }
            handle
        };
        Ok(Self { handle, input, _strings: strings, _limits: limits })
    }

    pub fn preprocess(&mut self, mut includer: Includer<'_>) -> Result<String, String> {
        self.input.callbacks_ctx = ptr::from_mut(&mut includer).cast();
        // SAFETY: the handle is live, and only this call uses the includer.
        unsafe {
            self.check(sys::glslang_shader_preprocess(self.handle, &*self.input))?;
            Ok(string(sys::glslang_shader_get_preprocessed_code(self.handle)))
        }
    }

    /// `code` is what the preprocessor gave, or made from it.
    pub fn parse(&mut self, code: &str) -> Result<(), String> {
        // SAFETY: the handle is live, and glslang copies the code.
        unsafe {
            sys::glslang_shader_set_preprocessed_code(self.handle, c_string(code).as_ptr());
            self.check(sys::glslang_shader_parse(self.handle, &*self.input))
        }
    }

    fn check(&self, success: c_int) -> Result<(), String> {
        // SAFETY: the handle is live.
        let log = || unsafe { string(sys::glslang_shader_get_info_log(self.handle)) };
        if success == 0 { Err(log()) } else { Ok(()) }
    }
}

impl Drop for Shader {
    fn drop(&mut self) {
        // SAFETY: no program outlives `link`.
        unsafe { sys::glslang_shader_delete(self.handle) }
    }
}

/// The module of the parsed `shaders` of one stage. With `main_file`, it has `OpLine`s.
pub fn link(shaders: &[Shader], main_file: Option<&str>) -> Result<Vec<u32>, String> {
    let stage = shaders.first().ok_or("there is no shader")?.input.stage;
    // SAFETY: the shaders outlive the program, and zeros are valid options.
    unsafe {
        let program = sys::glslang_program_create();
        shaders.iter().for_each(|shader| sys::glslang_program_add_shader(program, shader.handle));
        let rules = Messages::SPV_RULES | Messages::VULKAN_RULES;
        let outcome = if sys::glslang_program_link(program, rules.0) == 0 {
            Err(string(sys::glslang_program_get_info_log(program)))
        } else {
            let mut options: sys::glslang_spv_options_t = std::mem::zeroed();
            (options.disable_optimizer, options.generate_debug_info) = (true, main_file.is_some());
            if let Some(name) = main_file {
                sys::glslang_program_set_source_file(program, stage, c_string(name).as_ptr());
            }
            sys::glslang_program_SPIRV_generate_with_options(program, stage, &mut options);
            let mut words = vec![0; sys::glslang_program_SPIRV_get_size(program)];
            sys::glslang_program_SPIRV_get(program, words.as_mut_ptr());
            // It carries on past what it cannot translate, and only says so here.
            let messages = string(sys::glslang_program_SPIRV_get_messages(program));
            let is_fault = |line: &&str| line.starts_with("Missing") || line.starts_with("error");
            messages.lines().find(is_fault).map_or(Ok(words), |line| Err(line.into()))
        };
        sys::glslang_program_delete(program);
        outcome
    }
}

fn input(settings: &Settings<'_>, code: &CStr, limits: &ResourceLimits) -> sys::glslang_input_t {
    use sys::glslang_stage_t as Own;
    use sys::glslang_target_client_version_t::*;
    use sys::glslang_target_language_version_t::*;
    let (vulkan, target_language_version) = match settings.spirv_minor {
        0 => (Vulkan1_0, SPIRV1_0),
        1 => (Vulkan1_1, SPIRV1_1),
        2 => (Vulkan1_1, SPIRV1_2),
        3 => (Vulkan1_1, SPIRV1_3),
        4 => (Vulkan1_1, SPIRV1_4),
        5 => (Vulkan1_2, SPIRV1_5),
        _ => (Vulkan1_3, SPIRV1_6),
    };
    let (client, client_version, rules) = match settings.is_opengl {
        true => (sys::glslang_client_t::OpenGL, OpenGL450, Messages::SPV_RULES),
        false => {
            (sys::glslang_client_t::Vulkan, vulkan, Messages::SPV_RULES | Messages::VULKAN_RULES)
        }
    };
    let (language, messages) = match settings.language {
        Language::Hlsl => {
            let mut messages = rules | Messages::READ_HLSL | Messages::HLSL_OFFSETS;
            if settings.has_16_bit_types {
                messages |= Messages::HLSL_ENABLE_16BIT_TYPES;
            }
            (sys::glslang_source_t::HLSL, messages)
        }
        _ => (sys::glslang_source_t::GLSL, rules),
    };
    sys::glslang_input_t {
        language,
        stage: match settings.stage {
            Stage::Vertex => Own::Vertex,
            Stage::TessellationControl => Own::TesselationControl,
            Stage::TessellationEvaluation => Own::TesselationEvaluation,
            Stage::Geometry => Own::Geometry,
            Stage::Task => Own::Task,
            Stage::Mesh => Own::Mesh,
            Stage::Fragment => Own::Fragment,
            Stage::RayGeneration => Own::RayGeneration,
            Stage::Intersection => Own::Intersect,
            Stage::AnyHit => Own::AnyHit,
            Stage::ClosestHit => Own::ClosestHit,
            Stage::Miss => Own::Miss,
            Stage::Callable => Own::Callable,
            _ => Own::Compute,
        },
        client,
        client_version,
        target_language: sys::glslang_target_language_t::SPIRV,
        target_language_version,
        code: code.as_ptr(),
        default_version: 100,
        default_profile: sys::glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages,
        // The limits are a transparent wrapper.
        resource: ptr::from_ref(limits).cast(),
        callbacks: sys::glsl_include_callbacks_t {
            include_system: Some(include::<false>),
            include_local: Some(include::<true>),
            free_include_result: Some(free_included),
        },
        callbacks_ctx: ptr::null_mut(),
    }
}

/// What glslang is lent for an `#include`. It sees only the first field.
#[repr(C)]
struct Loan {
    result: sys::glsl_include_result_t,
    _name: CString,
    _text: String,
}

unsafe extern "C" fn include<const IS_QUOTED: bool>(
    includer: *mut c_void,
    name: *const c_char,
    from: *const c_char,
    depth: usize,
) -> *mut sys::glsl_include_result_t {
    // SAFETY: the context is the includer of `preprocess`, and glslang passes strings.
    let found = unsafe {
        (*includer.cast::<Includer<'_>>())(IS_QUOTED, &string(name), &string(from), depth)
    };
    let Some(Included { name, text }) = found else { return ptr::null_mut() };
    let name = c_string(&name);
    let result = sys::glsl_include_result_t {
        header_name: name.as_ptr(),
        header_data: text.as_ptr().cast(),
        header_length: text.len(),
    };
    Box::into_raw(Box::new(Loan { result, _name: name, _text: text })).cast()
}

unsafe extern "C" fn free_included(_: *mut c_void, loan: *mut sys::glsl_include_result_t) -> c_int {
    // SAFETY: glslang returns each result of `include` once.
    drop(unsafe { Box::from_raw(loan.cast::<Loan>()) });
    0
}
