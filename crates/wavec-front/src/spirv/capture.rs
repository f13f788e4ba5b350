//! Where transform feedback puts each output, from its `XfbBuffer`, `XfbStride` and `Offset`.

use super::Translator;
use super::error::{Result, invalid, require};
use super::types::{Kind, Layout, TypeId};
use super::words::Id;
use spirv::Decoration;
use wavec_ir::{CAPTURE_BUFFERS, Capture};

/// The decorations that hold at a point of a variable's type.
#[derive(Clone, Copy)]
struct Place {
    buffer: Option<u32>,
    stride: Option<u32>,
    /// Of the next scalar; `None` if that is not captured.
    offset: Option<u32>,
}

struct Walk {
    /// Among the interface's outputs.
    next: usize,
    /// The blocks that have ended. Each of an array of them has a buffer of its own.
    blocks: u32,
}

impl Translator<'_> {
    /// Notes the captures of a variable whose components are the outputs from `first` on.
    pub(super) fn declare_captures(&mut self, id: Id, ty: TypeId, first: usize) -> Result<()> {
        let [buffer, stride, offset] =
            [Decoration::XfbBuffer, Decoration::XfbStride, Decoration::Offset]
                .map(|kind| self.ids.decoration(id, kind));
        let walk = &mut Walk { next: first, blocks: 0 };
        self.add_captures(ty, &mut Place { buffer, stride, offset }, walk)
    }

    fn add_captures(&mut self, ty: TypeId, place: &mut Place, walk: &mut Walk) -> Result<()> {
        let info = self.ids.types[ty];
        let alignment = info.align[Layout::Tight as usize].max(1);
        place.offset = place.offset.and_then(|offset| offset.checked_next_multiple_of(alignment));
        match info.kind {
            Kind::Struct => {
                let is_block = info.marks.has(Decoration::Block);
                let mut running = place.offset;
                for index in 0..info.length as usize {
                    let member = self.ids.types.members(ty)[index];
                    let has_own =
                        member.marks.has(Decoration::Offset) && (is_block || running.is_none());
                    let own = has_own.then_some(member.offset[Layout::Explicit as usize]);
                    let mut inner = Place {
                        buffer: member.capture_buffer.or(place.buffer),
                        stride: member.capture_stride.or(place.stride),
                        offset: own.or(running),
                    };
                    self.add_captures(member.ty, &mut inner, walk)?;
                    running = running.and(inner.offset);
                }
                if is_block {
                    walk.blocks += 1;
                } else {
                    place.offset = running;
                }
                Ok(())
            }
            Kind::Array | Kind::Matrix => {
                (0..info.length).try_for_each(|_| self.add_captures(info.element, place, walk))
            }
            _ => (0..u32::from(info.rows) * info.scalar.bytes().div_ceil(4))
                .try_for_each(|_| self.add_capture(info.scalar.bits, place, walk)),
        }
    }

    fn add_capture(&mut self, bits: u8, place: &mut Place, walk: &mut Walk) -> Result<()> {
        let io = self.interface.outputs.get(walk.next).copied();
        walk.next += 1;
        let (Some(io), Some(offset), Some(buffer)) = (io, place.offset, place.buffer) else {
            return Ok(());
        };
        require(bits >= 32, "transform feedback takes only components of 32 or 64 bits")?;
        let buffer = buffer.saturating_add(walk.blocks) as usize;
        require(buffer < CAPTURE_BUFFERS, "transform feedback has only four buffers")?;
        self.interface.capture_strides[buffer] =
            place.stride.ok_or_else(|| invalid("a captured output has no XfbStride"))?;
        self.interface.captures.push(Capture { io, buffer: buffer as u8, offset });
        place.offset = Some(offset.saturating_add(4));
        Ok(())
    }
}
