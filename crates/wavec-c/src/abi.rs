//! A driver's own binding model: its callbacks, and the `ShaderAbi` that calls them.

mod questions;

use std::ffi::{CStr, c_char, c_void};

use wavec::Format;
use wavec::abi::{
    AbiBuilder, DescriptorRequest, Handle, Needs, Parameter, PipelineInfo, Ring, ShaderAbi,
    VertexIds, VertexSource,
};

use crate::builder::{Values, WAVEC_NO_VALUE, WavecBuilder, WavecValue};
use crate::error::{WavecError, guard, required};
use crate::request::WavecRequest;
use questions::{
    WavecBindingName, WavecDescriptorRequest, WavecNeeds, WavecPipelineInfo, WavecResource,
    parameter_kind, ring_kind,
};

/// The memory that a vertex input comes from.
#[repr(C)]
#[derive(Default)]
pub struct WavecVertexSource {
    /// The descriptor of a buffer with a stride.
    pub buffer: WavecValue,
    /// The element.
    pub index: WavecValue,
    /// A `VkFormat`.
    pub format: u32,
    /// Bytes from the start of the element. It starts as 0.
    pub offset: u32,
    /// A power of two that divides every element's address. It starts as 4.
    pub alignment: u32,
}

/// A driver's binding model. The compiler calls it wherever a shader needs something from the driver,
/// and the callback emits the code that fetches it. docs/drivers.md says what each does by default.
///
/// Only `descriptor` is required; the others may be NULL. They run on the thread that compiles. What
/// they are passed lasts for the call, and may gain fields at its end. A callback must return, without
/// `longjmp` or an exception, and must neither use that compiler nor change that request.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct WavecShaderAbi {
    /// `sizeof(WavecShaderAbi)`, so that a later release can add callbacks.
    pub size: usize,
    /// Passed to each callback.
    pub context: *mut c_void,
    /// Starts a pipeline or a part. Returns NULL, or the cause of a refusal, which is copied.
    pub prepare: Option<
        unsafe extern "C" fn(context: *mut c_void, pipeline: &WavecPipelineInfo) -> *const c_char,
    >,
    /// Starts a hardware shader or a stage's part, and shares out its user SGPRs. Pairs come before
    /// single ones, each in the order of first mention, so what is asked for here has a fixed place.
    pub begin: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            builder: &mut WavecBuilder<'_, '_>,
            needs: &WavecNeeds,
        ),
    >,
    /// Returns a hardware descriptor: 8 words for an image or FMASK, and 4 for any other.
    pub descriptor: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            builder: &mut WavecBuilder<'_, '_>,
            request: &WavecDescriptorRequest,
        ) -> WavecValue,
    >,
    /// Returns the word of the push constants at 4 times `word`, or `WAVEC_NO_VALUE` to have it loaded.
    pub inline_push_constant: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            builder: &mut WavecBuilder<'_, '_>,
            word: u32,
        ) -> WavecValue,
    >,
    /// Returns the address of the push constants, or `WAVEC_NO_VALUE` for the default.
    pub push_constant_address: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            builder: &mut WavecBuilder<'_, '_>,
        ) -> WavecValue,
    >,
    /// Returns the word of a `WavecParameter`, or `WAVEC_NO_VALUE` for the default. Give that for
    /// any kind that you do not know.
    pub parameter: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            builder: &mut WavecBuilder<'_, '_>,
            kind: u32,
            index: u32,
            hardware_id: WavecValue,
        ) -> WavecValue,
    >,
    /// Likewise for the descriptor of a `WavecRing`.
    pub ring: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            builder: &mut WavecBuilder<'_, '_>,
            kind: u32,
            index: u32,
        ) -> WavecValue,
    >,
    /// Fills in where the vertex input at `location` comes from, or returns false if it reads as
    /// (0, 0, 0, 1). The IDs are the hardware's, without base vertex and base instance.
    pub vertex_source: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            builder: &mut WavecBuilder<'_, '_>,
            location: u32,
            vertex_id: WavecValue,
            instance_id: WavecValue,
            source: &mut WavecVertexSource,
        ) -> bool,
    >,
}

/// Compiles the request for the binding model `abi`, or with NULL for a built-in one again. The
/// option "abi" then says only which API the shaders were written for. The structure is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_request_set_shader_abi(
    request: Option<&mut WavecRequest>,
    abi: *const WavecShaderAbi,
) -> Option<Box<WavecError>> {
    guard(|| {
        // SAFETY: a structure of any release starts with its size.
        let size = unsafe { abi.cast::<usize>().as_ref() };
        if let Some(size) = size.filter(|&&size| size != size_of::<WavecShaderAbi>()) {
            return Err(WavecError::argument(format!(
                "no known WavecShaderAbi has the size {size}"
            )));
        }
        // SAFETY: it is NULL, or has this size.
        let abi = unsafe { abi.as_ref() }.copied();
        abi.map(|abi| required(abi.descriptor, "descriptor")).transpose()?;
        required(request, "request")?.own_abi = abi;
        Ok(())
    })
}

impl WavecShaderAbi {
    /// Runs one compilation with these callbacks.
    pub(crate) fn lend<T>(
        &self,
        compile: impl FnOnce(&mut dyn ShaderAbi) -> Result<T, wavec::Error>,
    ) -> Result<T, WavecError> {
        let mut caller = Caller { abi: *self, values: Values::default(), refusal: None };
        let compiled = compile(&mut caller);
        caller
            .refusal
            .map_or(compiled.map_err(Into::into), |cause| Err(WavecError::pipeline(&cause)))
    }
}

/// Each `unsafe` here calls a function that the driver has vouched for, with what it is promised.
struct Caller {
    abi: WavecShaderAbi,
    values: Values,
    /// The first from a method that cannot return one.
    refusal: Option<String>,
}

impl Caller {
    /// The value that `callback` returns, if there is a callback and it returns one.
    fn ask<F>(
        &mut self,
        b: &mut AbiBuilder<'_>,
        callback: Option<F>,
        call: impl FnOnce(F, *mut c_void, &mut WavecBuilder<'_, '_>) -> WavecValue,
    ) -> Result<Option<Handle>, String> {
        let (Some(callback), context) = (callback, self.abi.context) else { return Ok(None) };
        WavecBuilder::lend(b, &mut self.values, |builder| {
            let value = call(callback, context, builder);
            builder.values.optional(value)
        })
    }

    fn keep_refusal(&mut self, answer: Result<Option<Handle>, String>) -> Option<Handle> {
        answer.unwrap_or_else(|cause| {
            self.refusal.get_or_insert(cause);
            None
        })
    }
}

impl ShaderAbi for Caller {
    fn prepare(&mut self, pipeline: &PipelineInfo<'_>) -> Result<(), String> {
        let Some(prepare) = self.abi.prepare else { return Ok(()) };
        let resources =
            Vec::from_iter(pipeline.reflection.resources.iter().map(WavecResource::from));
        let refusal =
            unsafe { prepare(self.abi.context, &WavecPipelineInfo::new(pipeline, &resources)) };
        match refusal.is_null() {
            true => Ok(()),
            false => Err(unsafe { CStr::from_ptr(refusal) }.to_string_lossy().into_owned()),
        }
    }

    fn begin(&mut self, b: &mut AbiBuilder<'_>, needs: &Needs<'_>) {
        let answer = self.ask(b, self.abi.begin, |begin, context, builder| {
            let name = |&(set, binding)| WavecBindingName { set, binding };
            let bindings = Vec::from_iter(needs.bindings.iter().map(name));
            unsafe { begin(context, builder, &WavecNeeds::new(needs, &bindings)) };
            WAVEC_NO_VALUE
        });
        self.keep_refusal(answer);
    }

    fn descriptor(
        &mut self,
        b: &mut AbiBuilder<'_>,
        request: DescriptorRequest,
    ) -> Result<Handle, String> {
        let answer = self.ask(b, self.abi.descriptor, |descriptor, context, builder| {
            let request = WavecDescriptorRequest::new(&request, builder);
            unsafe { descriptor(context, builder, &request) }
        });
        answer?.map_or_else(|| Defaults.descriptor(b, request), Ok)
    }

    fn inline_push_constant(&mut self, b: &mut AbiBuilder<'_>, word: u32) -> Option<Handle> {
        let answer =
            self.ask(b, self.abi.inline_push_constant, |inline, context, builder| unsafe {
                inline(context, builder, word)
            });
        self.keep_refusal(answer)
    }

    fn push_constant_address(&mut self, b: &mut AbiBuilder<'_>) -> Result<Handle, String> {
        let answer =
            self.ask(b, self.abi.push_constant_address, |address, context, builder| unsafe {
                address(context, builder)
            });
        answer?.map_or_else(|| Defaults.push_constant_address(b), Ok)
    }

    fn parameter(&mut self, b: &mut AbiBuilder<'_>, which: Parameter) -> Result<Handle, String> {
        let answer = self.ask(b, self.abi.parameter, |parameter, context, builder| {
            let Some((kind, index, id)) = parameter_kind(which) else { return WAVEC_NO_VALUE };
            let id = id.map_or(WAVEC_NO_VALUE, |id| builder.value(id));
            unsafe { parameter(context, builder, kind as u32, index, id) }
        });
        Ok(answer?.unwrap_or_else(|| b.default_parameter(which)))
    }

    fn ring(&mut self, b: &mut AbiBuilder<'_>, which: Ring) -> Result<Handle, String> {
        let answer = self.ask(b, self.abi.ring, |ring, context, builder| {
            let Some((kind, index)) = ring_kind(which) else { return WAVEC_NO_VALUE };
            unsafe { ring(context, builder, kind as u32, index) }
        });
        Ok(answer?.unwrap_or_else(|| b.default_ring(which)))
    }

    fn vertex_source(
        &mut self,
        b: &mut AbiBuilder<'_>,
        location: u32,
        ids: VertexIds,
    ) -> Result<Option<VertexSource>, String> {
        let Some(fill) = self.abi.vertex_source else {
            return Defaults.vertex_source(b, location, ids);
        };
        WavecBuilder::lend(b, &mut self.values, |builder| {
            let [vertex, instance] = [ids.vertex, ids.instance].map(|id| builder.value(id));
            let mut given = WavecVertexSource { alignment: 4, ..WavecVertexSource::default() };
            if !unsafe { fill(self.abi.context, builder, location, vertex, instance, &mut given) } {
                return Ok(None);
            }
            if !given.alignment.is_power_of_two() {
                let alignment = given.alignment;
                return Err(WavecError::argument(format!(
                    "the driver's ABI aligns to {alignment}"
                )));
            }
            let (buffer, index) =
                (builder.values.get(given.buffer)?, builder.values.get(given.index)?);
            let mut source = VertexSource::new(buffer, index, Format(given.format));
            (source.offset, source.alignment) = (given.offset, given.alignment);
            Ok(Some(source))
        })
    }
}

/// The trait's own answers, which a type that overrides them cannot reach.
struct Defaults;

impl ShaderAbi for Defaults {
    fn descriptor(
        &mut self,
        _: &mut AbiBuilder<'_>,
        DescriptorRequest { set, binding, .. }: DescriptorRequest,
    ) -> Result<Handle, String> {
        Err(format!("the driver's ABI gives no descriptor for set {set} binding {binding}"))
    }
}
