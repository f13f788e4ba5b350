//! Joins a fragment shader to geometry stages that were compiled without it.

use smallvec::SmallVec;
use wavec_isa::Feature;
use wavec_isa::registers::spi_ps_in_control::{NUM_INTERP, NUM_PRIM_INTERP};
use wavec_isa::registers::{
    PIXEL_INPUT_COUNT, PIXEL_INPUT_DEFAULT, spi_ps_input_cntl_0::*, spi_vs_out_config,
};

use crate::{Error, ErrorKind, HardwareStage, Shader, Stage, Varying, VaryingName};

fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidPipeline, message)
}

impl Shader {
    /// Sets the registers of a fragment shader so that it reads the outputs of `source`, the last
    /// shader before the rasteriser. Each must have been compiled without the other. An input that
    /// is not written reads as zero.
    ///
    /// The result suits this one `source`, so call it on a copy of the compiled shader.
    pub fn read_outputs_of(&mut self, source: &Shader) -> Result<(), Error> {
        if self.hardware_stage != HardwareStage::Pixel
            || !matches!(source.hardware_stage, HardwareStage::Vertex | HardwareStage::Ngg)
        {
            return Err(refusal("only a fragment shader and the shader before it can be joined"));
        }
        let first_of_primitive = first_primitive_parameter(source);
        let has_ring = self.target.gpu.has(Feature::AttributeRing);
        let mut registers = self.registers.clone();
        let mut slots: SmallVec<[&Varying; 32]> = self.varyings.iter().collect();
        slots.dedup_by_key(|input| input.slot);
        slots.sort_unstable_by_key(|input| input.slot);
        // Without the attribute ring, the inputs that come with primitives are the last.
        let mut per_primitive = 0;
        for input in &slots {
            let register = REGISTER.at(input.slot);
            let is_per_vertex = registers.flag(FLAT_SHADE.at(input.slot))
                && registers.get(OFFSET.at(input.slot)) & PIXEL_INPUT_DEFAULT != 0;
            let supplies = |output: &&Varying| {
                output.name == input.name && output.component / 4 == input.component / 4
            };
            let was_of_primitive = registers.flag(PRIM_ATTR.at(input.slot))
                || input.slot >= self.registers.get(NUM_INTERP);
            let control = match source.varyings.iter().find(supplies) {
                _ if input.name == VaryingName::PointCoord => continue,
                None => {
                    per_primitive += u32::from(per_primitive != 0);
                    let value = default_value(source, input, is_per_vertex)?;
                    OFFSET.encode(PIXEL_INPUT_DEFAULT) | DEFAULT_VAL.encode(value)
                }
                Some(output) if output.slot >= first_of_primitive => {
                    per_primitive += u32::from(!has_ring);
                    OFFSET.encode(output.slot) | PRIM_ATTR.encode(has_ring.into())
                }
                Some(_) if per_primitive != 0 => {
                    return Err(refusal(
                        "the fragment shader does not declare all of its inputs that are per primitive as such",
                    ));
                }
                Some(output) if was_of_primitive => {
                    OFFSET.encode(output.slot) | FLAT_SHADE.encode(1)
                }
                Some(output) => {
                    let mode = u32::from(is_per_vertex) * PIXEL_INPUT_DEFAULT;
                    registers.word(register) & !OFFSET.bits() | OFFSET.encode(output.slot | mode)
                }
            };
            registers.set_word(register, control);
        }
        registers.set(NUM_INTERP, slots.len() as u32 - per_primitive);
        registers.set(NUM_PRIM_INTERP, per_primitive);
        drop(slots);
        self.registers = registers;
        Ok(())
    }
}

/// The parameters that a primitive exports follow those of its vertices.
fn first_primitive_parameter(source: &Shader) -> u32 {
    let end = source.varyings.iter().map(|output| output.slot + 1).max().unwrap_or(0);
    end.saturating_sub(source.registers.get(spi_vs_out_config::PRIM_EXPORT_COUNT))
}

/// The `DEFAULT_VAL` for an input that `source` does not export.
fn default_value(source: &Shader, input: &Varying, is_per_vertex: bool) -> Result<u32, Error> {
    let is_full = source.varyings.iter().any(|output| output.slot + 1 == PIXEL_INPUT_COUNT);
    if is_full && !matches!(input.name, VaryingName::Location(_)) {
        return Err(refusal(format!(
            "the shader before has no room to export {:?}: compile the whole pipeline",
            input.name
        )));
    }
    if input.name == VaryingName::PrimitiveId && source.stages == [Stage::Vertex] {
        return Err(refusal("the vertex shader exports no primitive ID: only a part does"));
    }
    let constant = source.constant_outputs.iter().find(|output| output.name == input.name);
    match (constant.and_then(|output| output.default_value), input.name) {
        // The second and third vertex of a default value are zero.
        (Some(1..), VaryingName::Location(location)) if is_per_vertex => Err(refusal(format!(
            "location {location} is read per vertex, and so must be one of `exempt_locations`"
        ))),
        (value, _) => Ok(value.unwrap_or(0)),
    }
}
