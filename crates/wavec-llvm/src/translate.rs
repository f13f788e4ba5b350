//! One forward walk from lowered IR to LLVM IR.
//!
//! Our types are sizes. Each result keeps the LLVM type that its operation gives, and a user that
//! needs another casts it; phis are integers.

mod barrier;
mod buffer;
mod control;
mod entry;
mod export;
mod float;
mod image;
mod integer;
mod lanes;
mod moves;
mod ordered;
mod pixel;
mod pointer;
mod rays;
mod reduce;
mod subgroup;

use wavec_ir::analysis::{Divergence, Uses};
use wavec_ir::{
    Family, FloatOp, FragmentOp, Function, MemoryOp, MoveOp, Op, StructureOp, SubgroupOp, Type,
    Value, WaveOp,
};
use wavec_isa::Gpu;

use crate::builder::Builder;
use crate::operand::{I32, Operand, Ty};
use crate::{Error, Request};

pub(crate) use entry::{MAIN, TRIPLE, features};

/// The metadata nodes of every module: `!0` is empty, and `!1` and `!2` name what a fence orders.
const METADATA: &str = "!0 = !{}
!1 = !{!\"amdgpu-synchronize-as\", !\"local\"}
!2 = !{!\"amdgpu-synchronize-as\", !\"global\"}
";
const INVARIANT: &str = "!invariant.load !0";

struct Translator<'a> {
    function: &'a Function,
    request: &'a Request,
    gpu: Gpu,
    uses: Uses,
    divergence: Divergence,
    b: Builder,
    results: Vec<Operand>,
    constructs: Vec<control::Construct>,
    /// The last instruction so far whose result depends on which lanes run it together.
    last_convergent: Option<Value>,
    /// The last instruction that needs helper lanes.
    last_quad_user: Option<Value>,
    /// The VGPRs that the wave starts with.
    vgprs: Vec<Operand>,
    /// The lane's scratch memory.
    scratch: Operand,
    most_image_addresses: usize,
}

/// The text of a module whose function `main` is the shader. `function` must be lowered and have
/// closed loops. It may hold dead instructions.
pub fn translate(function: &Function, request: &Request) -> Result<String, Error> {
    let mut translator = Translator {
        function,
        request,
        gpu: request.target.gpu,
        uses: Uses::default(),
        divergence: Divergence::default(),
        b: Builder::new(),
        results: vec![Operand::VOID; function.insts.len()],
        constructs: Vec::new(),
        last_convergent: None,
        last_quad_user: None,
        vgprs: Vec::new(),
        scratch: Operand::VOID,
        most_image_addresses: 0,
    };
    translator.uses.compute(function);
    translator.divergence.compute(function);
    let needs_quads = |&at: &Value| translator.uses.is_live(at) && function[at].needs_quads();
    translator.last_quad_user = function.values().filter(needs_quads).max();
    translator.start();
    for value in function.values() {
        if function[value].op != Op::Phi && translator.uses.is_live(value) {
            translator.results[value.index()] = translator.instruction(value)?;
            translator.note_convergence(value);
        }
    }
    translator.b.emit(Ty::Void, format_args!("ret void"));
    Ok(translator.module())
}

/// The integers that hold a value of this size.
fn integer_type(ty: Type) -> Ty {
    match ty {
        Type::VOID => Ty::Void,
        _ if ty.is_vector() => I32.times(ty.dword_count()),
        _ => Ty::int(ty.bits()),
    }
}

impl Translator<'_> {
    fn instruction(&mut self, value: Value) -> Result<Operand, Error> {
        let inst = self.function[value];
        let result = match inst.op.family() {
            Family::Structure(StructureOp::Nop | StructureOp::Phi) => Some(Operand::VOID),
            Family::Structure(_) => {
                self.structure(value);
                Some(Operand::VOID)
            }
            Family::Move(MoveOp::Const) => Some(Operand::constant(integer_type(inst.ty), inst.imm)),
            Family::Move(MoveOp::Undef | MoveOp::Arbitrary) => {
                Some(Operand::undef(integer_type(inst.ty)))
            }
            Family::Move(_) => self.move_bits(value),
            Family::Integer(op) => self.integer(op, value),
            Family::Convert(_) | Family::Float(FloatOp::PackConvert) => self.convert(value),
            Family::Float(op) => self.float(op, value),
            Family::Pair(op) => self.float(op.on_each_half(), value),
            Family::Subgroup(SubgroupOp::MatrixMulAdd) => {
                let what = "a product of cooperative matrices".into();
                return Err(Error::Unsupported { what, position: inst.position });
            }
            Family::Subgroup(op) => {
                let result = if op == SubgroupOp::Reduce {
                    self.reduce(value)
                } else {
                    self.subgroup(value)
                };
                result.map(|result| self.with_helpers(value, result))
            }
            Family::Fragment(FragmentOp::Discard) | Family::Api(_) => None,
            // LLVM's own exit of a wave without pixels would not release the waves after it.
            Family::Fragment(FragmentOp::Interlock) => {
                let what = "a fragment shader interlock".into();
                return Err(Error::Unsupported { what, position: inst.position });
            }
            Family::Fragment(_) => self.pixel(value),
            Family::Memory(op) => {
                use MemoryOp::*;
                match op {
                    LoadBuffer => Some(self.load_buffer(value)),
                    StoreBuffer => Some(self.store_buffer(value)),
                    AtomicBuffer | AtomicIndexed => Some(self.buffer_atomic(value)),
                    LoadTyped => Some(self.load_typed(value)),
                    StoreTyped => Some(self.store_typed(value)),
                    LoadGlobal | LoadShared | LoadScratch => Some(self.load(value)),
                    StoreGlobal | StoreShared | StoreScratch => Some(self.store(value)),
                    AtomicGlobal | AtomicShared => Some(self.atomic(value)),
                    Barrier => Some(self.barrier(inst.imm.into())),
                    MachineImageRead | MachineImageWrite => self.image(value),
                    IntersectNode => Some(self.intersect_node(value)),
                    StepNodeStack => Some(self.step_node_stack(value)),
                }
            }
            Family::Wave(op) => match op {
                WaveOp::Argument => self.argument(value),
                WaveOp::ConstantDataAddress => Some(self.constant_data_address()),
                WaveOp::Export => Some(self.export(value)),
                WaveOp::SendMessage => Some(self.send_message(value)),
                WaveOp::Ordered => Some(self.ordered(value)),
                WaveOp::Leave => {
                    let what = "`leave`, which joins separately compiled parts,".into();
                    let position = self.function[value].position;
                    return Err(Error::Unsupported { what, position });
                }
            },
        };
        result.ok_or_else(|| Error::Unsupported {
            what: format!(
                "`{}` with a {}-bit result on {}",
                inst.op.name(),
                inst.ty.bits(),
                self.gpu
            ),
            position: self.function[value].position,
        })
    }

    /// A value as whatever type it has.
    fn any(&self, value: Value) -> Operand {
        self.results[value.index()]
    }

    fn get(&mut self, value: Value, ty: Ty) -> Operand {
        self.b.cast(self.any(value), ty)
    }

    fn bits(&mut self, value: Value) -> Operand {
        self.get(value, integer_type(self.function[value].ty))
    }

    fn lanes(&self) -> u32 {
        self.request.target.wave_size.lanes()
    }
}
