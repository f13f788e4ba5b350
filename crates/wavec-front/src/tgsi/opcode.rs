//! What each opcode is. The arithmetic ones are [a table of their own](super::arithmetic).

use super::arithmetic::{self, Arithmetic};
use wavec_ir::{AtomicOp, Derivative, Op};

#[derive(Clone, Copy)]
pub(super) enum Opcode {
    Arithmetic(Arithmetic),
    Flow(Flow),
    Texture(Lookup),
    Load,
    Store,
    Atomic(AtomicOp),
    ResourceSize,
    Barrier,
    MemoryBarrier,
    Fragment(Fragment),
    /// `EmitVertex` or `EndPrimitive`.
    Geometry(Op),
    Nothing,
    Unsupported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    IfFloat,
    IfInteger,
    Else,
    EndIf,
    Loop,
    EndLoop,
    Break,
    Continue,
    Switch,
    Case,
    Default,
    EndSwitch,
    Call,
    Return,
    Subroutine,
    EndSubroutine,
    End,
}

/// What only a fragment shader can do.
#[derive(Clone, Copy)]
pub(super) enum Fragment {
    Derivative(Derivative),
    Kill,
    KillIf,
    Demote,
    IsHelper,
    /// The operation that reads the input; `LoadInput` is at the centroid.
    Interpolate(Op),
    FetchFramebuffer,
}

/// A texture opcode. The `2` forms have a second source for what does not fit the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lookup {
    Plain,
    Plain2,
    Projected,
    Biased,
    Biased2,
    AtLevel,
    AtLevel2,
    AtLevelZero,
    WithGradients,
    Gather,
    Fetch,
    FetchLevelZero,
    Size,
    Samples,
    Lod,
}

impl Opcode {
    pub fn named(word: &str) -> Option<Self> {
        if let Some(arithmetic) = arithmetic::named(word) {
            return Some(Self::Arithmetic(arithmetic));
        }
        Some(match word {
            "IF" => Self::Flow(Flow::IfFloat),
            "UIF" => Self::Flow(Flow::IfInteger),
            "ELSE" => Self::Flow(Flow::Else),
            "ENDIF" => Self::Flow(Flow::EndIf),
            "BGNLOOP" => Self::Flow(Flow::Loop),
            "ENDLOOP" => Self::Flow(Flow::EndLoop),
            "BRK" => Self::Flow(Flow::Break),
            "CONT" => Self::Flow(Flow::Continue),
            "SWITCH" => Self::Flow(Flow::Switch),
            "CASE" => Self::Flow(Flow::Case),
            "DEFAULT" => Self::Flow(Flow::Default),
            "ENDSWITCH" => Self::Flow(Flow::EndSwitch),
            "CAL" => Self::Flow(Flow::Call),
            "RET" => Self::Flow(Flow::Return),
            "BGNSUB" => Self::Flow(Flow::Subroutine),
            "ENDSUB" => Self::Flow(Flow::EndSubroutine),
            "END" => Self::Flow(Flow::End),
            "NOP" => Self::Nothing,

            "TEX" => Self::Texture(Lookup::Plain),
            "TEX2" => Self::Texture(Lookup::Plain2),
            "TXP" => Self::Texture(Lookup::Projected),
            "TXB" => Self::Texture(Lookup::Biased),
            "TXB2" => Self::Texture(Lookup::Biased2),
            "TXL" => Self::Texture(Lookup::AtLevel),
            "TXL2" => Self::Texture(Lookup::AtLevel2),
            "TEX_LZ" => Self::Texture(Lookup::AtLevelZero),
            "TXD" => Self::Texture(Lookup::WithGradients),
            "TG4" => Self::Texture(Lookup::Gather),
            "TXF" => Self::Texture(Lookup::Fetch),
            "TXF_LZ" => Self::Texture(Lookup::FetchLevelZero),
            "TXQ" => Self::Texture(Lookup::Size),
            "TXQS" => Self::Texture(Lookup::Samples),
            "LODQ" => Self::Texture(Lookup::Lod),

            "LOAD" => Self::Load,
            "STORE" => Self::Store,
            "RESQ" => Self::ResourceSize,
            "ATOMUADD" => Self::Atomic(AtomicOp::Add),
            "ATOMFADD" => Self::Atomic(AtomicOp::FAdd),
            "ATOMXCHG" => Self::Atomic(AtomicOp::Exchange),
            "ATOMCAS" => Self::Atomic(AtomicOp::CompareExchange),
            "ATOMAND" => Self::Atomic(AtomicOp::And),
            "ATOMOR" => Self::Atomic(AtomicOp::Or),
            "ATOMXOR" => Self::Atomic(AtomicOp::Xor),
            "ATOMUMIN" => Self::Atomic(AtomicOp::UMin),
            "ATOMUMAX" => Self::Atomic(AtomicOp::UMax),
            "ATOMIMIN" => Self::Atomic(AtomicOp::SMin),
            "ATOMIMAX" => Self::Atomic(AtomicOp::SMax),
            "ATOMINC_WRAP" => Self::Atomic(AtomicOp::IncrementWrap),
            "ATOMDEC_WRAP" => Self::Atomic(AtomicOp::DecrementWrap),
            "BARRIER" => Self::Barrier,
            "MEMBAR" => Self::MemoryBarrier,

            "DDX" => Self::Fragment(Fragment::Derivative(Derivative::CoarseX)),
            "DDY" => Self::Fragment(Fragment::Derivative(Derivative::CoarseY)),
            "DDX_FINE" => Self::Fragment(Fragment::Derivative(Derivative::FineX)),
            "DDY_FINE" => Self::Fragment(Fragment::Derivative(Derivative::FineY)),
            "KILL" => Self::Fragment(Fragment::Kill),
            "KILL_IF" => Self::Fragment(Fragment::KillIf),
            "DEMOTE" => Self::Fragment(Fragment::Demote),
            "READ_HELPER" => Self::Fragment(Fragment::IsHelper),
            "INTERP_CENTROID" => Self::Fragment(Fragment::Interpolate(Op::LoadInput)),
            "INTERP_SAMPLE" => Self::Fragment(Fragment::Interpolate(Op::InterpolateAtSample)),
            "INTERP_OFFSET" => Self::Fragment(Fragment::Interpolate(Op::InterpolateAtOffset)),
            "FBFETCH" => Self::Fragment(Fragment::FetchFramebuffer),

            "EMIT" => Self::Geometry(Op::EmitVertex),
            "ENDPRIM" => Self::Geometry(Op::EndPrimitive),

            "SAMPLE" | "SAMPLE_I" | "SAMPLE_I_MS" | "SAMPLE_B" | "SAMPLE_C" | "SAMPLE_C_LZ"
            | "SAMPLE_D" | "SAMPLE_L" | "GATHER4" | "SVIEWINFO" | "SAMPLE_POS" | "SAMPLE_INFO"
            | "LOD" | "IMG2HND" | "SAMP2HND" => Self::Unsupported,
            _ => return None,
        })
    }

    /// Whether it has a destination, and its number of sources.
    pub fn operands(self) -> (bool, usize) {
        use {Fragment::*, Lookup::*};
        match self {
            Self::Arithmetic(arithmetic) => (true, arithmetic.sources()),
            Self::Texture(Samples) | Self::ResourceSize => (true, 1),
            Self::Texture(WithGradients) | Self::Atomic(AtomicOp::CompareExchange) => (true, 4),
            Self::Texture(Plain2 | Biased2 | AtLevel2 | Gather) | Self::Atomic(_) => (true, 3),
            Self::Texture(_) | Self::Load | Self::Store => (true, 2),
            Self::Fragment(IsHelper) => (true, 0),
            Self::Fragment(Derivative(_) | Interpolate(Op::LoadInput) | FetchFramebuffer) => {
                (true, 1)
            }
            Self::Fragment(Interpolate(_)) => (true, 2),
            Self::Flow(Flow::IfFloat | Flow::IfInteger | Flow::Switch | Flow::Case)
            | Self::Fragment(KillIf)
            | Self::Geometry(_)
            | Self::MemoryBarrier => (false, 1),
            _ => (false, 0),
        }
    }

    pub fn accesses_memory(self) -> bool {
        matches!(self, Self::Load | Self::Store | Self::Atomic(_) | Self::ResourceSize)
    }
}
