//! The code at the seams of a shader that is compiled in [parts](crate::signature).

use wavec_ir::{Builder, Io, Rebuild, Semantic, Stage, Type, Value, Var};
use wavec_isa::Quirk;

use super::handover::as_dword;
use super::pixel_output::extend;
use super::{begin_lanes, end_if, widen_float};
use crate::chain::Handover;
use crate::hardware_stage::{HardwareStage, SystemSgpr};
use crate::lowering::Lowering;
use crate::shader::is_same_output;
use crate::signature::{
    Attributes, EpilogKey, FEEDER_VGPRS, LOCATIONS, PIXEL_OUTPUTS, output_vgpr, pixel_output,
};
use crate::{Result, bits};

/// The lanes of the largest workgroup that the later parts may choose.
const ANY_WORKGROUP: u32 = 256;

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn prolog(&mut self, r: &mut Rebuild, attributes: &Attributes) -> Result<u32> {
        let first = self.first_attribute_vgpr();
        self.arguments.keep_vgprs(first);
        self.leave_from_first_lanes(r, |this, r| {
            this.fetch_attributes(r.b, attributes)?;
            let fetched =
                attributes.each().map(|(at, component)| this.values.vertex_inputs[at][component]);
            Ok((first..).zip(fetched).collect())
        })
    }

    fn first_attribute_vgpr(&self) -> u8 {
        self.arguments.stage.first_feeder_vgpr(self.target.gpu) + FEEDER_VGPRS
    }

    /// The other side of [`Self::prolog`].
    pub(super) fn take_attributes(&mut self, b: &mut Builder, attributes: Attributes) {
        self.values.vertex_inputs.resize(LOCATIONS as usize, [Value::NONE; 4]);
        for (vgpr, (location, component)) in (self.first_attribute_vgpr()..).zip(attributes.each())
        {
            self.values.vertex_inputs[location][component] = self.arguments.left_vgpr(b, vgpr);
        }
        self.exchange.attributes = attributes;
    }

    /// The first half of a merged shader. Returns the size of the workgroup.
    pub fn first_half(&mut self, r: &mut Rebuild) -> Result<u32> {
        let (stage, gpu) = (self.arguments.stage, self.target.gpu);
        // A hull shader's second half also needs the vertex's place in the workgroup.
        let places = 2 * u8::from(stage == HardwareStage::Hull);
        self.arguments.keep_vgprs(stage.first_feeder_vgpr(gpu) + places);
        self.leave_from_first_lanes(r, |this, r| {
            this.fetch_vertex(r.b)?;
            this.body(r)?;
            let placed = |&(io, value): &_| Some((output_vgpr(io)?, as_dword(r.b, value)));
            Ok(this.outputs.iter().filter_map(placed).collect())
        })
    }

    /// The other side of [`Self::first_half`]: takes the outputs that the second half reads.
    pub fn take_outputs(&mut self, r: &mut Rebuild) -> Result<()> {
        let Some((_, &read)) = self.linkage.chain.receiver(Stage::Vertex) else {
            return Ok(());
        };
        for io in Handover::components(LOCATIONS, true).filter(|&io| read.place(io).is_some()) {
            let value = output_vgpr(io).map(|vgpr| self.arguments.left_vgpr(r.b, vgpr));
            self.outputs.extend(value.map(|value| (io, value)));
        }
        self.hand_on(r.b, read);
        Ok(())
    }

    /// Runs `work` in the lanes that have a vertex, and leaves what it gives in those VGPRs.
    fn leave_from_first_lanes(
        &mut self,
        r: &mut Rebuild,
        work: impl FnOnce(&mut Self, &mut Rebuild) -> Result<Vec<(u8, Value)>>,
    ) -> Result<u32> {
        if !self.arguments.is_merged() {
            self.exchange.left = work(self, r)?;
            return Ok(self.target.wave_size.lanes());
        }
        self.arguments.may_be_shifted =
            self.arguments.stage == HardwareStage::Hull && self.has_quirk(Quirk::LsVgprsShifted);
        let undefined = r.b.undef(Type::B32);
        let vgprs: [Var; 256] = std::array::from_fn(|_| r.b.declare_with(undefined));
        let wave = self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo);
        begin_lanes(r.b, wave, 0);
        let left = work(self, r)?;
        left.iter().for_each(|&(vgpr, value)| r.b.set(vgprs[usize::from(vgpr)], value));
        end_if(r.b);
        self.exchange.left =
            left.iter().map(|&(vgpr, _)| (vgpr, r.b.get(vgprs[usize::from(vgpr)]))).collect();
        self.exchange.left.sort_unstable_by_key(|left| left.0);
        self.exchange.left.dedup();
        Ok(ANY_WORKGROUP)
    }

    /// Leaves a fragment shader's outputs to an epilog, as 32 bits each.
    pub(super) fn leave_pixel(&mut self, b: &mut Builder) {
        let mut outputs = 0;
        for number in 0..PIXEL_OUTPUTS {
            let wanted = pixel_output(number);
            let is_it = |io: Io| match io.semantic {
                Semantic::Location => {
                    is_same_output(io, wanted) && io.second_source == wanted.second_source
                }
                built_in => built_in == wanted.semantic && io.component == 0,
            };
            let Some(&(io, value)) = self.outputs.iter().rfind(|output| is_it(output.0)) else {
                continue;
            };
            let value = extend(b, io, value);
            self.exchange.left.push((self.exchange.left.len() as u8, widen_float(b, value)));
            outputs |= 1 << number;
        }
        let (interface, facts) = (self.interface, self.survey.facts);
        self.exchange.epilog = Some(EpilogKey {
            outputs,
            discards: facts.discards,
            writes_memory: facts.writes_memory,
            early_fragment_tests: interface.early_fragment_tests,
            post_depth_coverage: interface.post_depth_coverage,
            broadcasts_color: interface.broadcasts_color,
            interlock: interface.interlock,
            depth_change: interface.depth_change,
        });
    }

    /// Returns the size of the workgroup.
    pub fn epilog(&mut self, b: &mut Builder, key: &EpilogKey) -> Result<u32> {
        for (vgpr, number) in (0..).zip(bits(key.outputs)) {
            self.outputs.push((pixel_output(number), self.arguments.left_vgpr(b, vgpr)));
        }
        self.export_pixel(b, true)?;
        Ok(self.target.wave_size.lanes())
    }
}
