//! What a driver passes in user SGPRs.

use wavec::{UserData, UserSgpr};

use crate::arguments::{decode, encode, unknown};
use crate::error::WavecError;
use crate::stage::STAGES;

/// The entries of each of the two task rings.
pub const WAVEC_TASK_RING_ENTRIES: u32 = 256;
pub const WAVEC_TASK_DRAW_BYTES: u32 = 16;
pub const WAVEC_TASK_PAYLOAD_BYTES: u32 = 16384;
/// The entries of the ring for mesh outputs that do not fit LDS.
pub const WAVEC_MESH_SCRATCH_ENTRIES: u32 = 2048;
pub const WAVEC_MESH_SCRATCH_BYTES: u32 = 163840;

// The header can only be made from literals.
const _: () = assert!(
    WAVEC_TASK_RING_ENTRIES == wavec::TASK_RING_ENTRIES
        && WAVEC_TASK_DRAW_BYTES == wavec::TASK_DRAW_BYTES
        && WAVEC_TASK_PAYLOAD_BYTES == wavec::TASK_PAYLOAD_BYTES
        && WAVEC_MESH_SCRATCH_ENTRIES == wavec::MESH_SCRATCH_ENTRIES
        && WAVEC_MESH_SCRATCH_BYTES == wavec::MESH_SCRATCH_BYTES
);

/// What a user SGPR holds. docs/drivers.md and docs/opengl.md describe each.
#[repr(C)]
pub enum WavecUserData {
    Scratch,
    AddressHigh,
    /// Its index is the set.
    DescriptorSet,
    DescriptorSetTable,
    DynamicBuffers,
    PushConstants,
    /// Its index is the word.
    InlinePushConstant,
    /// Its index is the axis; X is 0.
    WorkgroupCount,
    VertexBuffers,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    AttributeRing,
    TessellationFactorRing,
    PatchRing,
    GeometryInputRing,
    GeometryOutputRing,
    TaskRingEntry,
    TaskDrawRing,
    TaskPayloadRing,
    /// Its index is a `WavecStage`.
    BufferList,
    /// Its index is a `WavecStage`.
    ImageList,
    BindlessTable,
    FramebufferImage,
    FramebufferHeight,
    IndexedBaseVertex,
    KernelArguments,
    /// Two SGPRs that only keep others in their places.
    Unused,
    /// A word of a `WavecShaderAbi`, which chooses the index.
    Driver,
    /// Likewise, but two SGPRs with a 64-bit address.
    DriverAddress,
    MeshScratchRing,
    /// Its index is the word of `wavec_culling_words`.
    Culling,
    CaptureBuffers,
    CaptureState,
    /// Its index is the half of the address; the low one is 0.
    RayLaunch,
    ResourceHeap,
    SamplerHeap,
    PrimitiveCounts,
}

/// Where the driver passes one piece of user data.
#[repr(C)]
pub struct WavecUserDataSlot {
    /// A `WavecUserData`.
    pub kind: u32,
    /// Which one, where there are several of that kind; or else 0.
    pub index: u32,
    /// The first SGPR that holds it, and how many do.
    pub sgpr: u32,
    pub count: u32,
    /// The byte offset of the first hardware register that the driver writes it to.
    pub register_offset: u32,
}

impl From<&UserSgpr> for WavecUserDataSlot {
    fn from(user: &UserSgpr) -> Self {
        let (kind, index) = kind_and_index(user.data);
        let (sgpr, count, register_offset) = (user.sgpr, user.data.sgprs(), user.register);
        Self { kind, index, sgpr, count, register_offset }
    }
}

macro_rules! conversions {
    (single: $($single:ident),*; indexed: $($indexed:ident),*; by_stage: $($staged:ident),*;) => {
        fn kind_and_index(data: UserData) -> (u32, u32) {
            match data {
                $(UserData::$single => (WavecUserData::$single as u32, 0),)*
                $(UserData::$indexed(index) => (WavecUserData::$indexed as u32, index),)*
                $(UserData::$staged(stage) => (WavecUserData::$staged as u32, encode(STAGES, stage)),)*
                _ => (u32::MAX, 0),
            }
        }

        pub(crate) fn user_data(kind: u32, index: u32) -> Result<UserData, WavecError> {
            let is = |known: WavecUserData| kind == known as u32;
            Ok(match () {
                $(() if is(WavecUserData::$single) => UserData::$single,)*
                $(() if is(WavecUserData::$indexed) => UserData::$indexed(index),)*
                $(() if is(WavecUserData::$staged) => UserData::$staged(decode(STAGES, index, "stage")?),)*
                () => return Err(unknown("kind of user data", kind)),
            })
        }
    };
}

conversions! {
    single: Scratch, AddressHigh, DescriptorSetTable, DynamicBuffers, PushConstants, VertexBuffers,
        BaseVertex, BaseInstance, DrawIndex, ViewIndex, AttributeRing, TessellationFactorRing,
        PatchRing, GeometryInputRing, GeometryOutputRing, TaskRingEntry, TaskDrawRing,
        TaskPayloadRing, BindlessTable, FramebufferImage, FramebufferHeight, IndexedBaseVertex,
        KernelArguments, MeshScratchRing, CaptureBuffers, CaptureState, ResourceHeap, SamplerHeap,
        PrimitiveCounts;
    indexed: DescriptorSet, InlinePushConstant, WorkgroupCount, Unused, Driver, DriverAddress, Culling,
        RayLaunch;
    by_stage: BufferList, ImageList;
}

#[cfg(test)]
mod tests {
    use borsh::BorshDeserialize;

    use super::*;

    /// `UserData` may grow, and no `match` in this crate would notice.
    #[test]
    fn all_user_data_has_a_kind() {
        let variant = |tag| UserData::deserialize(&mut &[tag, 2, 0, 0, 0][..]).ok();
        let all: Vec<_> = (0..=u8::MAX).filter_map(variant).collect();
        assert!(all.len() > WavecUserData::RayLaunch as usize);
        for data in all {
            let (kind, index) = kind_and_index(data);
            assert_eq!(user_data(kind, index).ok(), Some(data));
        }
    }
}
