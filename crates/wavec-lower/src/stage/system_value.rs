//! The inputs that are not varyings.

use wavec_abi::{Handle, Parameter};
use wavec_ir::{Builder, Heap, Stage, SystemValue, SystemValueKind as Kind, Type, Value};

use wavec_isa::Feature;

use crate::hardware_stage::VertexVgpr;
use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

impl Lowering<'_> {
    pub fn system_value(&mut self, b: &mut Builder, value: SystemValue) -> Result<Value> {
        let axis = usize::from(value.component).min(2);
        let is_task = self.interface.stage == Stage::Task;
        let stage = if is_task { Stage::Compute } else { self.interface.stage };
        let found = match (stage, value.kind) {
            (_, Kind::DrawIndex) if is_task => Some(self.parameter(b, Parameter::DrawIndex)),
            (_, Kind::SubgroupSize) => Some(b.u32(self.target.wave_size.lanes())),
            (_, Kind::ResourceHeap) => Some(self.heap_address(b, Heap::Resources, value.component)),
            (_, Kind::SamplerHeap) => Some(self.heap_address(b, Heap::Samplers, value.component)),
            (Stage::Compute, Kind::LocalInvocationId) => Some(self.local_id(b, axis)),
            (Stage::Compute, Kind::LocalInvocationIndex) => Some(self.local_index(b)),
            (Stage::Compute, Kind::WorkgroupId) => Some(self.workgroup_id(b, axis)),
            (Stage::Compute, Kind::NumWorkgroups) => {
                Some(self.parameter(b, Parameter::WorkgroupCount(axis as u32)))
            }
            (Stage::Compute, Kind::SubgroupId) => Some(self.wave_index(b)),
            (Stage::Compute, Kind::NumSubgroups) => Some(b.u32(self.waves_per_workgroup())),
            (Stage::Compute, Kind::RayLaunch) => {
                Some(self.parameter(b, Parameter::RayLaunch(axis as u32)))
            }
            (Stage::Compute, _) => None,
            (_, Kind::ViewIndex) => Some(self.parameter(b, Parameter::ViewIndex)),
            (Stage::Fragment, _) => self.pixel_system_value(b, value),
            (Stage::Geometry, kind) => self.geometry_value(b, kind),
            (Stage::TessellationControl | Stage::TessellationEvaluation, _) => {
                self.tessellation_value(b, value)
            }
            (_, Kind::VertexIndex) => {
                let id = self.arguments.vertex_vgpr(b, VertexVgpr::VertexId);
                Some(self.parameter(b, Parameter::VertexIndex(Handle(id))))
            }
            (_, Kind::FirstVertex) => {
                let first = Handle(b.u32(0));
                Some(self.parameter(b, Parameter::VertexIndex(first)))
            }
            (_, Kind::InstanceIndex) => {
                let id = self.arguments.vertex_vgpr(b, VertexVgpr::InstanceId);
                Some(self.parameter(b, Parameter::InstanceIndex(Handle(id))))
            }
            (_, Kind::BaseVertex) => Some(self.parameter(b, Parameter::BaseVertex)),
            (_, Kind::BaseInstance) => Some(self.parameter(b, Parameter::BaseInstance)),
            (_, Kind::DrawIndex) => Some(self.parameter(b, Parameter::DrawIndex)),
            _ => None,
        };
        found.ok_or_else(|| {
            ErrorKind::InvalidShader.because(format!("this stage has no {:?}", value.kind))
        })
    }

    pub(super) fn require(&self, feature: Feature, what: &str) -> Result<()> {
        if self.has(feature) {
            return Ok(());
        }
        Err(ErrorKind::MissingHardware.because(format!("{} has no {what}", self.target.gpu)))
    }

    pub(super) fn parameter(&mut self, b: &mut Builder, parameter: Parameter) -> Value {
        self.ask_for(b, Type::B32, |abi, b| abi.parameter(b, parameter))
    }
}
