//! What shaders can ask about a ray and its hits.

use smallvec::SmallVec;
use wavec_ir::{Builder, Compare, Flags, Op, Value};
use wavec_isa::bvh::{self, NodeKind, instance};

use crate::nodes::{self, Node};
use crate::query::{Hit, Query, is_opaque, kind, word};
use crate::shorthand::Shorthand;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    Flags,
    Mask,
    TMin,
    WorldOrigin,
    WorldDirection,
    /// In the numbers of `OpRayQueryGetIntersectionTypeKHR`.
    Type,
    Kind,
    T,
    Barycentrics,
    IsFrontFace,
    IsOpaque,
    Primitive,
    Geometry,
    Instance,
    CustomIndex,
    RecordOffset,
    ObjectOrigin,
    ObjectDirection,
    /// By columns, as is the next.
    ObjectToWorld,
    WorldToObject,
    VertexPositions,
}

impl Query {
    /// The scalars of a property of the ray, or else of its committed hit or its candidate.
    pub fn get(
        &self,
        b: &mut Builder,
        property: Property,
        committed: bool,
    ) -> SmallVec<[Value; 12]> {
        let hit = if committed { Hit::COMMITTED } else { Hit::CANDIDATE };
        let words = |first: usize, count: usize| SmallVec::from_slice(&self.0[first..][..count]);
        let by_columns = |rows: [Value; 12]| (0..12).map(|at| rows[at % 3 * 4 + at / 3]).collect();
        let one = match property {
            Property::Flags => self[word::FLAGS],
            Property::Mask => b.int_op_by(Op::UShr, self[word::MASK], 24),
            Property::TMin => self[word::T_MIN],
            Property::WorldOrigin => return words(word::ORIGIN, 3),
            Property::WorldDirection => return words(word::DIRECTION, 3),
            Property::Type if committed => {
                let (is_none, is_box) =
                    (b.is(self[hit.kind], kind::NONE), b.is(self[hit.kind], kind::BOX));
                let (none, some) = (b.u32(0), b.choose(is_box, 2, 1));
                b.select(is_none, none, some)
            }
            Property::Type => {
                let is_box = b.is(self[hit.kind], kind::BOX);
                b.choose(is_box, 1, 0)
            }
            Property::Kind => self[hit.kind],
            Property::T => self[hit.t],
            Property::Barycentrics => return words(hit.weights, 2),
            Property::IsFrontFace => {
                let front = b.u32(kind::FRONT);
                b.icmp(Compare::EQ, self[hit.kind], front)
            }
            Property::IsOpaque => {
                is_opaque(b, self[word::FLAGS], self[word::INSTANCE_FLAGS], self[hit.geometry])
            }
            Property::Primitive => self[hit.primitive],
            Property::Geometry => b.bit_field(self[hit.geometry], 0, bvh::GEOMETRY_BITS, false),
            Property::Instance => self.instance(b, hit).read::<1>(b, instance::INDEX)[0],
            Property::CustomIndex => {
                let [both] = self.instance(b, hit).read(b, instance::CUSTOM_INDEX_AND_MASK);
                b.bit_field(both, 0, 24, false)
            }
            Property::RecordOffset => {
                let [both] = match committed {
                    true => self.instance(b, hit).read(b, instance::RECORD_AND_FLAGS),
                    false => [self[word::INSTANCE_FLAGS]],
                };
                b.bit_field(both, 0, 24, false)
            }
            Property::ObjectOrigin if !committed => return words(word::LOCAL_ORIGIN, 3),
            Property::ObjectDirection if !committed => return words(word::LOCAL_DIRECTION, 3),
            Property::ObjectOrigin | Property::ObjectDirection => {
                let rows = self.instance(b, hit).read(b, instance::WORLD_TO_OBJECT);
                let moves = property == Property::ObjectOrigin;
                let world = self.vector(if moves { word::ORIGIN } else { word::DIRECTION });
                let local =
                    b.with_floats(Flags::empty(), |b| nodes::transform(b, &rows, world, moves));
                return SmallVec::from_slice(&local);
            }
            Property::ObjectToWorld => {
                return by_columns(self.instance(b, hit).read(b, instance::OBJECT_TO_WORLD));
            }
            Property::WorldToObject => {
                return by_columns(self.instance(b, hit).read(b, instance::WORLD_TO_OBJECT));
            }
            Property::VertexPositions => {
                let [low, high] = match committed {
                    true => self.instance(b, hit).read(b, instance::BASE),
                    false => [self[word::BASE], self[word::BASE + 1]],
                };
                let base = b.pack64(low, high);
                let leaf = nodes::pointer(b, base, self[hit.leaf]);
                return SmallVec::from_slice(
                    &Node::at(b, leaf, NodeKind::Triangle).read::<9>(b, 0),
                );
            }
        };
        SmallVec::from_slice(&[one])
    }

    fn instance(&self, b: &mut Builder, hit: Hit) -> Node {
        let top = self.pointer(b, word::TOP);
        let pointer = nodes::pointer(b, top, self[hit.instance]);
        Node::at(b, pointer, NodeKind::Instance)
    }
}
