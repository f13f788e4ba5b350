//! What the callbacks of a binding model may emit.

use std::any::Any;
use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use wavec::abi::{AbiBuilder, Handle};

use crate::arguments::{array, text};
use crate::error::WavecError;
use crate::user_data::user_data;

/// A value in the shader: a word, a 64-bit address, or several words such as a descriptor. It is
/// valid only in the callback that made or received it. Ask again in each: what is repeated merges.
pub type WavecValue = u32;

/// No value. A builder gives it after a mistake.
pub const WAVEC_NO_VALUE: WavecValue = 0;

/// Emits code for a callback of a `WavecShaderAbi`, and lasts for that call.
///
/// Arithmetic is on unsigned words, and wraps. A mistake, such as an operand of the wrong kind, fails
/// the compilation with an error that names it, so no result needs a check.
pub struct WavecBuilder<'a, 'b> {
    emitter: &'a mut AbiBuilder<'b>,
    pub(crate) values: &'a mut Values,
    refusal: Option<String>,
    /// It must not unwind through C, and goes on once the callback has returned.
    panic: Option<Box<dyn Any + Send>>,
}

/// The values that C holds. Their numbers go on from call to call, so that a stale one is noticed.
#[derive(Default)]
pub(crate) struct Values {
    expired: u32,
    current: Vec<Handle>,
}

impl Values {
    pub(crate) fn get(&self, value: WavecValue) -> Result<Handle, WavecError> {
        let index = value.checked_sub(self.expired + 1);
        index.and_then(|index| self.current.get(index as usize).copied()).ok_or_else(|| {
            WavecError::argument(match value {
                WAVEC_NO_VALUE => "the driver's ABI gives no value where one is needed",
                _ => "the driver's ABI uses a value that this callback has not made or received",
            })
        })
    }

    pub(crate) fn optional(&self, value: WavecValue) -> Result<Option<Handle>, WavecError> {
        (value != WAVEC_NO_VALUE).then(|| self.get(value)).transpose()
    }
}

impl<'a, 'b> WavecBuilder<'a, 'b> {
    /// Runs a callback. An error is its refusal or its first mistake.
    pub(crate) fn lend<T>(
        emitter: &'a mut AbiBuilder<'b>,
        values: &'a mut Values,
        callback: impl FnOnce(&mut Self) -> Result<T, WavecError>,
    ) -> Result<T, String> {
        values.expired += values.current.drain(..).len() as u32;
        let mut builder = Self { emitter, values, refusal: None, panic: None };
        let answer = callback(&mut builder);
        if let Some(panic) = builder.panic {
            resume_unwind(panic);
        }
        builder.refusal.map_or(answer.map_err(WavecError::into_message), Err)
    }

    pub(crate) fn value(&mut self, handle: Handle) -> WavecValue {
        self.values.current.push(handle);
        self.values.expired + self.values.current.len() as u32
    }
}

fn emit(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    make: impl FnOnce(&mut AbiBuilder<'_>, &Values) -> Result<Handle, WavecError>,
) -> WavecValue {
    let Some(builder) = builder.filter(|it| it.refusal.is_none() && it.panic.is_none()) else {
        return WAVEC_NO_VALUE;
    };
    match catch_unwind(AssertUnwindSafe(|| make(builder.emitter, builder.values))) {
        Ok(Ok(handle)) => return builder.value(handle),
        Ok(Err(mistake)) => builder.refusal = Some(mistake.into_message()),
        Err(panic) => builder.panic = Some(panic),
    }
    WAVEC_NO_VALUE
}

/// Fails the compilation, with `cause` in its error. A callback may return the result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_build_refusal(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    cause: *const c_char,
) -> WavecValue {
    // SAFETY: the caller passes a string.
    emit(builder, |_, _| Err(WavecError::argument(unsafe { text(cause, "cause") }?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_constant(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    word: u32,
) -> WavecValue {
    emit(builder, |emitter, _| Ok(emitter.constant(word)))
}

#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_add(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    a: WavecValue,
    b: WavecValue,
) -> WavecValue {
    emit(builder, |emitter, values| Ok(emitter.add(values.get(a)?, values.get(b)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_minimum(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    a: WavecValue,
    b: WavecValue,
) -> WavecValue {
    emit(builder, |emitter, values| Ok(emitter.minimum(values.get(a)?, values.get(b)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_and(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    a: WavecValue,
    b: WavecValue,
) -> WavecValue {
    emit(builder, |emitter, values| Ok(emitter.and(values.get(a)?, values.get(b)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_or(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    a: WavecValue,
    b: WavecValue,
) -> WavecValue {
    emit(builder, |emitter, values| Ok(emitter.or(values.get(a)?, values.get(b)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_multiply(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    a: WavecValue,
    factor: u32,
) -> WavecValue {
    emit(builder, |emitter, values| Ok(emitter.multiply(values.get(a)?, factor)))
}

/// Rounds down, so that a power of two makes it a shift.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_divide(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    a: WavecValue,
    divisor: u32,
) -> WavecValue {
    emit(builder, |emitter, values| Ok(emitter.divide(values.get(a)?, divisor)))
}

/// One word of several, or a half of an address.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_extract(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    whole: WavecValue,
    index: u32,
) -> WavecValue {
    emit(builder, |emitter, values| Ok(emitter.extract(values.get(whole)?, index)))
}

/// Joins 2 to 16 words, such as those of a descriptor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_build_vector(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    words: *const WavecValue,
    count: usize,
) -> WavecValue {
    emit(builder, |emitter, values| {
        // SAFETY: the caller passes that many words.
        let words = unsafe { array(words, count, "words") }?.iter().map(|&word| values.get(word));
        Ok(emitter.vector(&words.collect::<Result<Vec<_>, _>>()?))
    })
}

/// A word that the driver passes in one user SGPR. `kind` is a `WavecUserData`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_user_word(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    kind: u32,
    index: u32,
) -> WavecValue {
    emit(builder, |emitter, _| Ok(emitter.user_word(user_data(kind, index)?)))
}

/// An address that the driver passes in two user SGPRs. Where `kind` takes only one, the second is
/// `WAVEC_USER_DATA_ADDRESS_HIGH`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_user_address(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    kind: u32,
    index: u32,
) -> WavecValue {
    emit(builder, |emitter, _| Ok(emitter.user_address(user_data(kind, index)?)))
}

/// The address whose halves are `low` and `wavec_pipeline_address_high`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_address(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    low: WavecValue,
) -> WavecValue {
    emit(builder, |emitter, values| Ok(emitter.address(values.get(low)?)))
}

/// The address with these halves.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_far_address(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    low: WavecValue,
    high: WavecValue,
) -> WavecValue {
    emit(builder, |emitter, values| Ok(emitter.far_address(values.get(low)?, values.get(high)?)))
}

/// The address `bytes` after `address`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_advance(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    address: WavecValue,
    bytes: u32,
) -> WavecValue {
    emit(builder, |emitter, values| Ok(emitter.advance(values.get(address)?, bytes)))
}

/// 1 to 16 words from `address + offset + constant_offset`, which is a multiple of 4. `offset` may be
/// `WAVEC_NO_VALUE`. The offsets add up to less than 2 GiB, and the memory does not change while the
/// shader runs.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_load(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    address: WavecValue,
    offset: WavecValue,
    constant_offset: u32,
    words: u32,
) -> WavecValue {
    emit(builder, |emitter, values| {
        Ok(emitter.load(values.get(address)?, values.optional(offset)?, constant_offset, words))
    })
}

/// The descriptor of a uniform or storage buffer with `bytes` bytes at `address`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_build_buffer_descriptor(
    builder: Option<&mut WavecBuilder<'_, '_>>,
    address: WavecValue,
    bytes: WavecValue,
) -> WavecValue {
    emit(builder, |emitter, values| {
        Ok(emitter.buffer_descriptor(values.get(address)?, values.get(bytes)?))
    })
}

#[cfg(test)]
mod tests {
    use wavec::abi::{DescriptorRequest, ShaderAbi};
    use wavec::source::assembly::assemble;
    use wavec::{Compiler, ErrorKind, Options, PipelineState, StageInput};

    use super::*;

    /// Unwinding through this would abort the process.
    extern "C" fn callback(builder: &mut WavecBuilder<'_, '_>) -> WavecValue {
        emit(Some(builder), |_, _| panic!("in the builder"));
        wavec_build_constant(Some(builder), 1)
    }

    struct Panics;

    impl ShaderAbi for Panics {
        fn descriptor(
            &mut self,
            b: &mut AbiBuilder<'_>,
            _: DescriptorRequest,
        ) -> Result<Handle, String> {
            WavecBuilder::lend(b, &mut Values::default(), |builder| {
                let value = callback(builder);
                builder.values.get(value)
            })
        }
    }

    #[test]
    fn a_panic_waits_for_the_callback_and_becomes_an_error() {
        let words = assemble(include_str!("../tests/scale.spvasm"), (1, 3)).unwrap();
        let (inputs, state) = ([StageInput::new(&words)], PipelineState::default());
        let compiled =
            Compiler::new().compile_with_abi(&inputs, &state, &Options::default(), &mut Panics);
        let error = compiled.unwrap_err();
        assert_eq!((error.kind, &*error.message), (ErrorKind::Internal, "in the builder"));
    }
}
