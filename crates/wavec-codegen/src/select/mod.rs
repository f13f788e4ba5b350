//! Instruction selection: one forward walk from IR to machine instructions on temporaries.
//!
//! A user that absorbs an operand's operation reads that operation's own operands instead. A product
//! that one sum absorbs is not emitted; in the rarer cases, dead code removal drops what is left.

mod address;
mod atomic;
mod banks;
mod control;
mod convert;
mod float;
mod handover;
mod image;
mod integer;
mod interlock;
mod last_reads;
mod legalize;
mod masks;
mod matrix;
mod memory;
mod operands;
mod ordered;
mod packed;
mod pixel;
mod rays;
mod reduce;
mod reusable;
mod scalar;
mod scalar_float;
mod scalar_opcodes;
mod shared_pairs;
mod subgroup;
mod substitute;

use crate::mir::{Arg, Draft, File, Kind, Program, Temp, Traits};
use crate::{Error, Request, WaveKind};
use banks::Banks;
use control::Nesting;
use masks::MaskOps;
use reusable::Reusable;
use wavec_ir::analysis::{Divergence, Uses};
use wavec_ir::{self as ir, Argument, Function, Op as Ir, Position, Type, Value};
use wavec_ir::{
    Family, FloatOp, FragmentOp, IntegerOp, MemoryOp, MoveOp, StructureOp, SubgroupOp, WaveOp,
};
use wavec_isa::{Feature, Fields, Gpu, Op, OpFlags, OperandType, Quirk, WaveSize};

#[derive(Default)]
pub struct Buffers {
    uses: Uses,
    divergence: Divergence,
    banks: Banks,
    results: Vec<Selected>,
    nesting: Nesting,
}

#[derive(Clone, Copy, Default)]
struct Selected {
    arg: Arg,
    /// One more than the index of the one instruction that computes it, or 0.
    producer: u32,
    /// For a phi that collects lanes' bits: an edge has written some.
    has_bits: bool,
}

/// Each file adds the methods for one family of operations. What a family remembers is a type of
/// that file, with private fields.
struct Selector<'a> {
    function: &'a Function,
    request: &'a Request,
    gpu: Gpu,
    mask: &'static MaskOps,
    /// [`Quirk::MaskOverwritesScalarSource`] applies.
    writes_masks_early: bool,
    uses: &'a Uses,
    divergence: &'a Divergence,
    banks: &'a Banks,

    out: &'a mut Program,
    /// By IR value.
    results: &'a mut [Selected],
    position: Position,
    error: Option<Error>,

    nesting: &'a mut Nesting,
    reusable: Reusable,
    lane_moves: subgroup::LaneMoves,
    shared_pairs: shared_pairs::OpenPairs,
    pixel: pixel::State,
}

pub fn select(
    function: &Function,
    request: &Request,
    buffers: &mut Buffers,
    out: &mut Program,
) -> Result<(), Error> {
    let Buffers { uses, divergence, banks, results, nesting } = buffers;
    uses.compute(function);
    divergence.compute(function);
    banks.compute(function, uses, divergence, request.target.gpu);
    results.clear();
    results.resize(function.insts.len(), Selected::default());
    nesting.clear();
    out.clear(handover::argument_dwords(function, request)?);
    let mut selector = Selector {
        function,
        request,
        gpu: request.target.gpu,
        mask: MaskOps::of(request.target.wave_size),
        writes_masks_early: request.target.wave_size == WaveSize::Wave64
            && request.target.gpu.has_quirk(Quirk::MaskOverwritesScalarSource),
        uses,
        divergence,
        banks,
        results,
        nesting,
        out,
        position: Position::default(),
        reusable: Reusable::default(),
        lane_moves: Default::default(),
        shared_pairs: Default::default(),
        pixel: pixel::State::default(),
        error: None,
    };
    selector.start();
    let makes_code = |&value: &Value| uses.is_live(value) & !function[value].is_constant();
    for value in function.values().filter(makes_code) {
        // The code that closes an arm or a loop belongs to the construct, not to its last line.
        let is_join = matches!(function[value].op, Ir::Else | Ir::EndIf | Ir::EndLoop);
        selector.position =
            function[if is_join { function.start_of(value) } else { value }].position;
        selector.leave_quads_before(value);
        if banks.moves_to_sgpr(value) {
            selector.compute_then_read_first_lane(value);
        } else {
            selector.instruction(value);
        }
        selector.out.check_size()?;
    }
    selector.finish();
    selector.error.map_or(Ok(()), Err)
}

impl Selector<'_> {
    fn start(&mut self) {
        for (file, count) in
            File::BOTH.into_iter().zip([self.request.argument_sgprs, self.request.argument_vgprs])
        {
            for first in (0..count as usize).step_by(Temp::WIDEST.into()) {
                let dwords = (count as usize - first).min(Temp::WIDEST.into());
                let arguments = self.out.arguments[file as usize].slice(first, dwords);
                let define = Draft::pseudo(Kind::Define, arguments, Arg::None);
                self.push(define.with_traits(Traits::BOUNDARY | Traits::EFFECT));
            }
        }
        let is_shared = |inst: &ir::Inst| {
            matches!(
                inst.op,
                Ir::LoadShared | Ir::StoreShared | Ir::AtomicShared | Ir::Shuffle | Ir::ShuffleXor
            )
        };
        if self.gpu.has_quirk(Quirk::LdsNeedsM0Limit) && self.function.insts.iter().any(is_shared) {
            self.set_m0(Arg::int(-1));
        }
        match self.request.kind {
            WaveKind::Compute | WaveKind::Vertex => {}
            WaveKind::Geometry => self.set_exec(self.mask.mov, &[Arg::int(-1)]),
            WaveKind::Pixel => self.start_pixel(),
        }
    }

    fn finish(&mut self) {
        if self.request.falls_through {
            self.hand_over();
        } else {
            self.end_program();
            self.finish_pixel();
        }
        self.place(Program::END);
    }

    fn set_m0(&mut self, source: Arg) {
        self.push(
            Draft::new(Op::s_mov_b32, Arg::M0, &[source])
                .with_traits(Traits::EFFECT | Traits::BOUNDARY),
        );
    }

    /// The place for a lane mask that nothing reads.
    fn unused_mask(&mut self) -> Arg {
        if self.gpu.has(Feature::NullRegister) { Arg::NULL } else { self.mask_temp().into() }
    }

    fn end_program(&mut self) {
        self.push(
            Draft::new(Op::s_endpgm, Arg::None, &[]).with_traits(Traits::EFFECT | Traits::BOUNDARY),
        );
    }

    /// A uniform value that only the VALU can make, for scalar users.
    fn compute_then_read_first_lane(&mut self, value: Value) {
        match self.ir(value).op {
            Ir::FToS | Ir::FToU => self.convert(value),
            Ir::Extract => self.instruction(value),
            Ir::LoadShared if self.pair_shared(value) => {}
            _ => self.vector_load(value),
        }
        let made = self.results[value.index()].arg;
        let scalar = self.dword_in_sgpr(made);
        self.results[value.index()] = Selected { arg: scalar, ..Selected::default() };
        if let Some(vector) = made.temp().filter(|_| made != scalar) {
            self.reusable.vector_copies.note(scalar, vector, self.out.insts.len());
        }
    }

    fn instruction(&mut self, value: Value) {
        let inst = self.ir(value);
        match inst.op.family() {
            Family::Structure(op) => match op {
                StructureOp::Nop | StructureOp::Phi => {}
                StructureOp::If => self.begin_if(value),
                StructureOp::Else => self.begin_else(value),
                StructureOp::Block | StructureOp::Loop => self.begin_breakable(value),
                StructureOp::EndIf | StructureOp::EndBlock | StructureOp::EndLoop => {
                    self.end_construct(value)
                }
                StructureOp::Break => self.break_out(value),
            },
            Family::Move(op) => match op {
                MoveOp::Const | MoveOp::Undef => {}
                MoveOp::Arbitrary => self.alias(value, Arg::ZERO),
                MoveOp::Vec | MoveOp::Pack64 if let Some(run) = self.existing_run(value) => {
                    self.alias(value, run)
                }
                MoveOp::Vec | MoveOp::Pack64 => {
                    let result = self.define(value);
                    self.copy_value(result, value);
                }
                MoveOp::Extract => {
                    let dword = self.dword(inst.args[0], inst.imm as usize);
                    self.alias(value, dword);
                }
                MoveOp::Half | MoveOp::PackHalves => self.move_halves(value),
                MoveOp::Select => self.select(value),
            },
            Family::Integer(IntegerOp::ICmp) | Family::Float(FloatOp::FCmp) => self.compare(value),
            Family::Integer(_) if inst.ty == Type::BOOL => self.logic(value, true),
            Family::Integer(_) if self.banks.is_scalar(value) => self.scalar_integer(value),
            Family::Integer(_) => self.vector_integer(value),
            Family::Float(_) | Family::Convert(_)
                if self.banks.is_scalar(value) && scalar_opcodes::exists(self.function, &inst) =>
            {
                self.scalar_float(value)
            }
            Family::Float(_) => self.float(value),
            Family::Pair(_) => self.pair(value),
            Family::Convert(_) => self.convert(value),
            Family::Subgroup(op) => {
                use SubgroupOp::*;
                match op {
                    LaneId | BitsBelowLane | InverseBallot | FirstLanes | Ballot | VoteAny
                    | Elect | ReadFirstLane | ReadLane | Shuffle | ShuffleXor | QuadSwizzle
                    | Clock => self.subgroup(value),
                    Reduce => self.reduce(value),
                    MatrixMulAdd => self.multiply_matrices(value),
                }
            }
            Family::Fragment(op) => match op {
                FragmentOp::Derivative => self.derivative(value),
                FragmentOp::Demote | FragmentOp::Terminate => self.discard(value),
                FragmentOp::IsHelper => self.is_helper(value),
                FragmentOp::Interpolate | FragmentOp::LoadAttribute => self.interpolate(value),
                FragmentOp::Interlock => self.interlock(value),
                FragmentOp::Discard => self.unsupported(value),
            },
            Family::Memory(op) => {
                use MemoryOp::*;
                match op {
                    LoadShared | StoreShared if self.pair_shared(value) => {}
                    LoadBuffer | LoadGlobal | LoadShared | LoadScratch => self.load(value),
                    StoreBuffer | StoreGlobal | StoreShared | StoreScratch => self.store(value),
                    AtomicBuffer | AtomicGlobal | AtomicShared | AtomicIndexed => {
                        self.atomic(value)
                    }
                    Barrier => self.barrier(value),
                    LoadTyped | StoreTyped => self.typed_buffer(value),
                    MachineImageRead | MachineImageWrite => self.image(value),
                    IntersectNode => self.intersect_node(value),
                    StepNodeStack => self.step_node_stack(value),
                }
            }
            Family::Wave(op) => self.wave_interface(op, value),
            Family::Api(_) => self.unsupported(value),
        }
    }

    fn wave_interface(&mut self, op: WaveOp, value: Value) {
        let inst = self.ir(value);
        match op {
            WaveOp::Leave if self.request.falls_through && self.nesting.is_outermost() => {}
            WaveOp::Leave => self.refuse("`leave` inside a construct or in code that ends".into()),

            WaveOp::Argument
                if matches!(
                    inst.imm.into(),
                    Argument { register: Argument::FIRST_TRAP_REGISTER.., per_lane: false }
                ) =>
            {
                let register = wavec_isa::Reg(Argument::from(inst.imm).register.into());
                let result = self.define_in(value, File::Scalar);
                self.push(Draft::new(Op::s_mov_b32, result, &[Arg::Reg(register)]));
            }
            WaveOp::Argument => {
                let argument = Argument::from(inst.imm);
                let file = if argument.per_lane { File::Vector } else { File::Scalar };
                let source = self.out.arguments[file as usize]
                    .slice(argument.register.into(), inst.ty.dword_count());
                // A part that falls through may leave other values in the same registers.
                if self.request.falls_through || !self.out.is_aligned(source) {
                    let result = self.define_in(value, file);
                    self.copy_temp(result, source);
                } else {
                    self.alias(value, source);
                }
            }
            WaveOp::ConstantDataAddress => {
                let address = self.define(value);
                self.reusable.clobber_scc();
                self.push(Draft {
                    op: Op::s_add_u32,
                    ..Draft::pseudo(Kind::ConstantAddress, address, Arg::None)
                });
            }
            WaveOp::Export => self.export(value),
            WaveOp::Ordered => self.ordered(value),
            WaveOp::SendMessage => {
                let payload = self.in_sgprs(inst.args[0]);
                let is_own =
                    self.uses.count(inst.args[0]) == 1 && self.ir(inst.args[0]).op == Ir::Or;
                match self.last_in_block() {
                    Some(last) if is_own && last.op == Op::s_or_b32 && last.defs[0] == payload => {
                        self.out.insts.pop();
                        let sum = Draft { defs: [Arg::M0, Arg::None], ..last };
                        self.out.push(&sum.with_traits(Traits::EFFECT | Traits::BOUNDARY));
                    }
                    _ => self.set_m0(payload),
                }
                let message = Draft::new(Op::s_sendmsg, Arg::None, &[])
                    .with_fields(Fields::Imm(inst.imm as u16));
                self.push(message.with_traits(Traits::EFFECT | Traits::BOUNDARY));
            }
        }
    }

    #[inline]
    fn ir(&self, value: Value) -> ir::Inst {
        self.function[value]
    }

    #[inline(always)]
    fn push(&mut self, mut inst: Draft) {
        self.push_in_place(&mut inst);
    }

    fn push_in_place(&mut self, inst: &mut Draft) {
        if !inst.op.exists_on(self.gpu) {
            return self.substitute(*inst);
        }
        let info = inst.op.info();
        if info.has(OpFlags::WRITES_SCC) {
            self.reusable.clobber_scc();
        }
        if self.writes_masks_early && info.defs.contains(&OperandType::Mask) {
            inst.traits |= Traits::EARLY_SGPR;
        }
        inst.position = self.position;
        let packed = self.out.pack(inst);
        self.out.insts.push(packed);
    }

    /// An instruction that has been selected.
    fn selected(&self, index: usize) -> Draft {
        self.out.unpack(&self.out.insts[index])
    }

    fn last_in_block(&self) -> Option<Draft> {
        let block = &self.out.insts[self.out.blocks.last()?.start as usize..];
        block.last().map(|inst| self.out.unpack(inst))
    }

    /// A new temporary for a value, in the file that its bank says.
    #[inline]
    fn define(&mut self, value: Value) -> Temp {
        self.define_in(value, if self.banks.is_scalar(value) { File::Scalar } else { File::Vector })
    }

    #[inline(always)]
    fn define_in(&mut self, value: Value, file: File) -> Temp {
        let ty = self.function[value].ty;
        let temp =
            if ty == Type::BOOL { self.mask_temp() } else { self.out.temp(file, ty.dword_count()) };
        self.alias(value, temp);
        temp
    }

    #[inline]
    fn alias(&mut self, value: Value, arg: impl Into<Arg>) {
        self.results[value.index()].arg = arg.into();
    }

    fn vgpr(&mut self) -> Temp {
        self.out.temp(File::Vector, 1)
    }

    fn sgpr(&mut self) -> Temp {
        self.out.temp(File::Scalar, 1)
    }

    /// Records the first error. Selection goes on, and its output is thrown away.
    #[cold]
    fn unsupported(&mut self, value: Value) {
        let inst = self.ir(value);
        let what =
            format!("`{}` with a {}-bit result on {}", inst.op.name(), inst.ty.bits(), self.gpu);
        self.refuse(what);
        self.define(value);
    }

    #[cold]
    fn refuse(&mut self, what: String) {
        self.error.get_or_insert(Error::Unsupported { what, position: self.position });
    }
}
