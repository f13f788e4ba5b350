//! What an input, an output or a system value is.

use std::fmt;

macro_rules! semantics {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Name { $($variant,)* }

        impl Name {
            pub fn of(word: &str) -> Option<Self> {
                match word {
                    $($name => Some(Self::$variant),)*
                    "PRIMID" => Some(Self::PrimitiveId),
                    _ => None,
                }
            }
        }

        impl fmt::Display for Name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $name,)* })
            }
        }
    };
}

semantics! {
    Generic "GENERIC",
    Color "COLOR",
    BackColor "BCOLOR",
    Fog "FOG",
    TexCoord "TEXCOORD",
    Normal "NORMAL",
    ClipVertex "CLIPVERTEX",
    Patch "PATCH",

    Position "POSITION",
    PointSize "PSIZE",
    ClipDistance "CLIPDIST",
    EdgeFlag "EDGEFLAG",
    Layer "LAYER",
    ViewportIndex "VIEWPORT_INDEX",
    ViewportMask "VIEWPORT_MASK",
    PrimitiveId "PRIM_ID",

    VertexId "VERTEXID",
    VertexIdNoBase "VERTEXID_NOBASE",
    BaseVertex "BASEVERTEX",
    InstanceId "INSTANCEID",
    BaseInstance "BASEINSTANCE",
    DrawId "DRAWID",

    InvocationId "INVOCATIONID",
    VerticesIn "VERTICESIN",
    TessCoord "TESSCOORD",
    TessOuter "TESSOUTER",
    TessInner "TESSINNER",

    Face "FACE",
    PointCoord "PCOORD",
    SampleId "SAMPLEID",
    SamplePosition "SAMPLEPOS",
    SampleMask "SAMPLEMASK",
    HelperInvocation "HELPER_INVOCATION",
    Stencil "STENCIL",

    GridSize "GRID_SIZE",
    BlockId "BLOCK_ID",
    BlockSize "BLOCK_SIZE",
    ThreadId "THREAD_ID",
    WorkDim "WORK_DIM",
    UserData "CS_USER_DATA_AMD",

    SubgroupSize "SUBGROUP_SIZE",
    SubgroupInvocation "SUBGROUP_INVOCATION",
    EqualMask "SUBGROUP_EQ_MASK",
    GreaterEqualMask "SUBGROUP_GE_MASK",
    GreaterMask "SUBGROUP_GT_MASK",
    LessEqualMask "SUBGROUP_LE_MASK",
    LessMask "SUBGROUP_LT_MASK",
}

impl Name {
    /// Whether it means nothing to the hardware, and just passes from vertex to pixel.
    pub fn is_varying(self) -> bool {
        self < Self::Patch
    }

    pub fn is_per_patch(self) -> bool {
        matches!(self, Self::Patch | Self::TessOuter | Self::TessInner)
    }
}
