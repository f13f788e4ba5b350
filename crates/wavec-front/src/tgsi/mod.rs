//! TGSI text to IR.
//!
//! The text is parsed whole, since a loop must know what it writes and a call may precede its
//! subroutine. A [`Position`] is one more than a byte offset in the text.

mod arithmetic;
mod body;
mod channelwise;
mod cursor;
mod error;
mod flow;
mod header;
mod links;
mod memory;
mod opcode;
mod operand;
mod ports;
mod properties;
mod registers;
mod resources;
mod semantic;
mod system_value;
mod target;
mod texture;

pub use error::{Error, ErrorKind, locate};

use arithmetic::{Kind, against_zero, mask_of, modify};
use body::{Body, Instruction};
use error::{Result, invalid, past_limit, require};
use header::Header;
use links::Links;
use opcode::{Fragment, Opcode};
use operand::{ALL_CHANNELS, File, Operand};
use ports::Reading;
use registers::{Home, try_channels};
use wavec_ir::limits::{READING_WORK, TOO_LARGE};
use wavec_ir::{
    Builder, Compare, Flags, Function, Inst, Interface, Op, Position, Sampling, Stage, SystemValue,
    SystemValueKind, Type, Value,
};

/// The X, Y, Z and W of a register.
type Channels = [Value; 4];

/// What a shader's code depends on, but its text does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// The stage that it must be.
    pub stage: Option<Stage>,
    /// The pipeline's other texts.
    pub others: &'a [&'a str],
    /// Without it, as much as the offsets can reach.
    pub shared_bytes: Option<u32>,
    /// Of the colour buffers.
    pub samples: Option<u32>,
    /// Whether `COLOR[1]` is the second source of blending.
    pub dual_source_blending: bool,
}

/// The stage that the text starts with.
pub fn stage_of(text: &str) -> Option<Stage> {
    header::read_stage(&mut cursor::Cursor::new(text)).ok()
}

/// Reads one text at a time and keeps its buffers in between.
#[derive(Default)]
pub struct Reader {
    body: Body,
}

impl Reader {
    /// Overwrites `function` and `interface` with the shader in `text`.
    pub fn read(
        &mut self,
        text: &str,
        request: &Request,
        builder: &mut Builder,
        function: &mut Function,
        interface: &mut Interface,
    ) -> Result<()> {
        *interface = Interface::default();
        let (mut header, cursor) = Header::read(text, interface)?;
        let is_wanted = request.stage.is_none_or(|stage| stage == header.stage);
        require(is_wanted, header.at, "the text is of another stage than is asked for")?;
        self.body.read(cursor, &mut header)?;
        // A fault in another text is reported when that one is read.
        let others =
            request.others.iter().map(|text| Header::read(text, &mut Interface::default()));
        let others: Vec<Header> = others.flatten().map(|(header, _)| header).collect();
        builder.start((4 * self.body.instructions.len()).min(1 << 16));
        let mut translator = Translator {
            b: builder,
            interface,
            request,
            header: &header,
            body: &self.body,
            links: Links::new(&header, &others),
            homes: Default::default(),
            immediate_table: None,
            exits: Vec::new(),
            writes: 0,
            work: 0,
        };
        translator.program()?;
        builder.finish(function);
        Ok(())
    }
}

struct Translator<'a> {
    b: &'a mut Builder,
    interface: &'a mut Interface,
    request: &'a Request<'a>,
    header: &'a Header,
    body: &'a Body,
    links: Links,
    /// Of each temporary, address register and output.
    homes: [Vec<Home>; 3],
    /// The local that holds the immediates, once one is indexed.
    immediate_table: Option<u16>,
    exits: Vec<flow::Exit>,
    /// Counts the assignments to variables.
    writes: u32,
    work: u32,
}

impl Translator<'_> {
    fn program(&mut self) -> Result<()> {
        self.declare_ports()?;
        self.declare_system_values();
        let interpolates = |instruction: &Instruction| {
            matches!(instruction.opcode, Opcode::Fragment(Fragment::Interpolate(_)))
        };
        self.interface.declares_sample_shading =
            self.interface.runs_per_sample || self.body.instructions.iter().any(interpolates);
        self.settle_homes()?;
        self.call(None)?;
        if !matches!(self.header.stage, Stage::Geometry | Stage::TessellationControl) {
            self.store_outputs(0)?;
        }
        self.b.position = Position::default();
        self.declare_unused_slots();
        self.interface.uses_subgroups = self.b.function.insts.iter().any(sees_subgroup);
        self.settle_shared_memory()
    }

    fn spend(&mut self, work: u32) -> Result<()> {
        self.work = self.work.saturating_add(work);
        if self.work > READING_WORK {
            let cause = format!(
                "with its calls inlined, the shader is past the limit of {READING_WORK} operations"
            );
            return Err(past_limit(self.b.position, cause));
        }
        if self.b.is_full() {
            return Err(past_limit(self.b.position, TOO_LARGE));
        }
        Ok(())
    }

    /// Any instruction but those of control flow.
    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let operands = self.body.operands(instruction);
        self.b.float_flags = match () {
            _ if instruction.precise => Flags::EXACT | Flags::PRESERVE_SPECIALS,
            _ if self.header.invariant => Flags::EXACT,
            _ => Flags::empty(),
        };
        match instruction.opcode {
            Opcode::Arithmetic(arithmetic) => self.arithmetic(instruction, arithmetic, operands),
            Opcode::Texture(lookup) => {
                let values = self.texture(instruction, lookup, operands)?;
                self.write_result(instruction, &operands[0], values)
            }
            Opcode::Load | Opcode::Store | Opcode::Atomic(_) | Opcode::ResourceSize => {
                self.access(instruction, operands)
            }
            Opcode::Barrier | Opcode::MemoryBarrier => self.barrier(instruction),
            Opcode::Fragment(opcode) if self.header.stage == Stage::Fragment => {
                self.fragment(instruction, opcode, operands)
            }
            Opcode::Geometry(op) if self.header.stage == Stage::Geometry => {
                let stream = self.read_constant(&operands[0])?;
                require(stream < 4, operands[0].at, "there are only four streams")?;
                if op == Op::EmitVertex {
                    self.store_outputs(stream as u8)?;
                }
                self.b.emit(Inst::new(op, Type::VOID, &[]).with_imm(stream));
                Ok(())
            }
            Opcode::Fragment(_) => {
                Err(invalid(instruction.at, "this is only for fragment shaders"))
            }
            Opcode::Geometry(_) => {
                Err(invalid(instruction.at, "this is only for geometry shaders"))
            }
            Opcode::Nothing | Opcode::Flow(_) | Opcode::Unsupported => Ok(()),
        }
    }

    fn fragment(
        &mut self,
        instruction: &Instruction,
        opcode: Fragment,
        operands: &[Operand],
    ) -> Result<()> {
        let values = match opcode {
            Fragment::Kill | Fragment::KillIf | Fragment::Demote => {
                return self.discard(opcode, operands.first());
            }
            Fragment::IsHelper => {
                let is_helper = self.b.emit(Inst::new(Op::IsHelper, Type::BOOL, &[]));
                [mask_of(self.b, is_helper); 4]
            }
            Fragment::Derivative(along) => {
                let values = self.read(&operands[1], operands[0].mask, Kind::Float)?;
                try_channels(operands[0].mask, |channel| {
                    let inst = Inst::new(Op::Derivative, Type::B32, &[values[channel]]);
                    Ok(self.b.emit(inst.with_imm(along)))
                })?
            }
            Fragment::Interpolate(op) => self.interpolate(op, operands)?,
            Fragment::FetchFramebuffer => self.fetch_framebuffer(&operands[1])?,
        };
        self.write_result(instruction, &operands[0], values)
    }

    fn discard(&mut self, opcode: Fragment, source: Option<&Operand>) -> Result<()> {
        let mut condition = self.b.bool(source.is_none());
        if let Some(source) = source {
            let below = if source.negate { Compare::GT } else { Compare::LT };
            for value in
                self.read(&Operand { negate: false, ..*source }, ALL_CHANNELS, Kind::Float)?
            {
                let own = against_zero(self.b, value, |b, x, zero| b.fcmp(below, x, zero));
                condition = self.b.or(condition, own);
            }
        }
        let op = if matches!(opcode, Fragment::Demote) { Op::Demote } else { Op::Discard };
        self.b.emit(Inst::new(op, Type::VOID, &[condition]));
        Ok(())
    }

    fn interpolate(&mut self, op: Op, operands: &[Operand]) -> Result<Channels> {
        let (mask, input) = (operands[0].mask, &operands[1]);
        require(input.file == File::Input, input.at, "only an input can be interpolated")?;
        let (place, count, sampling) = match op {
            Op::InterpolateAtSample => {
                (self.read(&operands[2], 1, Kind::Integer)?, 1, Sampling::Center)
            }
            Op::InterpolateAtOffset => {
                (self.read(&operands[2], 0b11, Kind::Float)?, 2, Sampling::Center)
            }
            _ => ([Value::NONE; 4], 0, Sampling::Centroid),
        };
        let reading = Reading { op, operands: &place[..count], sampling: Some(sampling) };
        let values = self.read_input(input, input.swizzled(mask), reading)?;
        try_channels(mask, |channel| {
            Ok(modify(self.b, input, Kind::Float, values[usize::from(input.swizzle[channel])]))
        })
    }
}

/// Whether an instruction's result can depend on the subgroup size.
fn sees_subgroup(inst: &Inst) -> bool {
    match inst.op {
        Op::LoadSystemValue => SystemValue::from(inst.imm).kind == SystemValueKind::SubgroupSize,
        op => matches!(op, Op::LaneId | Op::Ballot | Op::VoteAny | Op::ReadFirstLane),
    }
}
