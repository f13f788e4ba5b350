//! Joins a fragment shader to geometry stages that were compiled without it.

use wavec_isa::registers::{PIXEL_INPUT_DEFAULT, spi_ps_in_control, spi_ps_input_cntl_0::*};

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
        let mut registers = self.registers.clone();
        let mut slots: Vec<&Varying> = self.varyings.iter().collect();
        slots.dedup_by_key(|input| input.slot);
        for input in slots.into_iter().filter(|input| input.name != VaryingName::PointCoord) {
            let is_per_vertex = registers.flag(ROTATE_PC_PTR.at(input.slot));
            let supplies = |output: &&Varying| {
                output.name == input.name && output.component / 4 == input.component / 4
            };
            let Some(output) = source.varyings.iter().find(supplies) else {
                let value = default_value(source, input, is_per_vertex)?;
                let control = OFFSET.encode(PIXEL_INPUT_DEFAULT) | DEFAULT_VAL.encode(value);
                registers.set_word(REGISTER.at(input.slot), control);
                continue;
            };
            let mode = u32::from(is_per_vertex) * PIXEL_INPUT_DEFAULT;
            registers.set(OFFSET.at(input.slot), output.slot | mode);
            if input.name == VaryingName::PrimitiveId && source.stages != [Stage::Mesh] {
                // It comes with the vertices, and so is not the first input of the primitive.
                use spi_ps_in_control::{NUM_INTERP, NUM_PRIM_INTERP};
                let moved = registers.get(NUM_PRIM_INTERP).min(1);
                registers.set(NUM_INTERP, registers.get(NUM_INTERP) + moved);
                registers.set(NUM_PRIM_INTERP, registers.get(NUM_PRIM_INTERP) - moved);
                let control = OFFSET.encode(output.slot) | FLAT_SHADE.encode(1);
                registers.set_word(REGISTER.at(input.slot), control);
            }
        }
        self.registers = registers;
        Ok(())
    }
}

/// The `DEFAULT_VAL` for an input that `source` does not export.
fn default_value(source: &Shader, input: &Varying, is_per_vertex: bool) -> Result<u32, Error> {
    if input.name == VaryingName::PrimitiveId && source.stages == [Stage::Vertex] {
        return Err(refusal("a vertex shader that is compiled alone exports no primitive ID"));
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
