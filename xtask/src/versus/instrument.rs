//! Makes a copy of a shader in which a run can vary what the simulator cannot see.
//!
//! A filler that the run chooses takes the place of each undefined value: a variable before its
//! first store, a mesh output likewise, a load past the end of an array or a patch, an integer divided
//! by zero, a derivative in a divergent quad, `atan(0, 0)`, and `clamp` with crossed bounds. The run also
//! chooses an error for the arc functions. Any other access past the end of an array may change
//! anything, and raises a flag.

mod filler;
mod writer;

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use spirv::{Decoration, ExecutionModel, GlslStd450Op, MemorySemantics, Op, Scope, StorageClass};
use wavec::{Gpu, StageInput};
use wavec_front::spirv::Instruction;

use super::dumped_shaders;
use super::module::{has_stage, load};
use super::side::Side;
use filler::{FRACTION_UNIT, FRACTIONS};
use writer::Writer;

/// The set and binding of the buffer that has the flag, and after it the [`Controls`].
pub const CONTROL_BINDING: (u32, u32) = (31, 0);
const FLAG: usize = 0;
const FILLER: usize = 1;
const TANGENT_ERROR: usize = 2;
const SINE_ERROR: usize = 3;
const FILLS_SAMPLES: usize = 4;
const FLOAT_SCALE: usize = 5;
const CONTROL_WORDS: usize = 6;
/// The length that a control shader's inputs are declared with.
const MAX_PATCH_POINTS: u32 = 32;
pub const DEFAULT_PATCH_POINTS: u32 = 3;

/// What a run of the copy chooses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Controls {
    pub filler: i32,
    /// The largest magnitude of a float filler.
    pub float_scale: f32,
    /// Of `atan`, and of `asin` and `acos`, as a share of the result.
    pub arc_errors: [f32; 2],
    /// A sample with an implicit level of detail in a divergent quad gets the filler too.
    pub fills_samples: bool,
}

impl Controls {
    /// The buffer's contents, with the flag down.
    pub fn bytes(self) -> [[u8; 4]; CONTROL_WORDS] {
        let [tangent, sine] = self.arc_errors.map(f32::to_bits);
        [
            0,
            self.filler as u32,
            tangent,
            sine,
            self.fills_samples.into(),
            self.float_scale.to_bits(),
        ]
        .map(u32::to_le_bytes)
    }
}

/// RADV's code for the copies, so that no fault of ours decides what is undefined.
/// `dumped` is its code for the originals, whose wave size and stages the copies get.
pub fn compile(stages: &[StageInput], patch_points: u32, gpu: Gpu, dumped: &Side) -> Option<Side> {
    let folder = tempfile::tempdir().ok()?;
    let (copies, dump) = (folder.path().join("copies"), folder.path().join("dump"));
    fs::create_dir(&copies).ok()?;
    for stage in stages {
        let words = instrument(stage.code.spirv()?, patch_points)?;
        let bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
        fs::write(copies.join(stage.stage?.short_name()).with_extension("spv"), bytes).ok()?;
    }
    let mut radv = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../bench/peer/radv-stats"));
    radv.args(["--repeat=0", "--no-listings", &format!("--gpu={gpu}")]);
    radv.args(dumped.shaders.iter().all(|it| it.wave_size == 32).then_some("--wave=32"));
    radv.args(dumped.is_legacy().then_some("--no-ngg"));
    radv.args((patch_points > DEFAULT_PATCH_POINTS).then_some("--fit-patches"));
    radv.arg("--dump").args([&dump, &copies]).output().ok()?;
    let dump = dump.join("copies");
    Side::from_dump(gpu, &dump, &dumped_shaders(&dump)).ok()
}

pub fn instrument(words: &[u32], patch_points: u32) -> Option<Vec<u32>> {
    let module = &load(words).ok()?;
    let mut writer = Writer::new(words);
    let mut rest = Instruction::all(words).peekable();
    let starts_types = |op: Op| {
        use Op::*;
        matches!(op, TypeVoid | TypeBool | TypeInt | TypeFloat | TypeForwardPointer)
    };
    let controls = writer.new_id();
    while let Some(inst) = rest.next_if(|inst| !starts_types(inst.op())) {
        let listed = (inst.op() == Op::EntryPoint).then_some(controls);
        writer.emit(inst.op(), &[inst.operands, listed.as_slice()].concat());
    }
    let ids = Ids::declare(&mut writer, controls);
    let patch_points = has_stage(module, ExecutionModel::TessellationControl)
        .then(|| writer.value(Op::Constant, ids.word, &[patch_points]));
    let mut copier =
        Copier { writer, ids, patch_points, outputs: Vec::new(), overruns: HashMap::new() };
    let (mut undefined, mut is_in_function) = (Vec::new(), false);
    for (op, operands) in rest.map(|inst| (inst.op(), inst.operands)) {
        match op {
            Op::Undef if !is_in_function => undefined.push(operands),
            _ => copier.copy(op, operands),
        }
        if op == Op::Label {
            // Optimised modules have one function, so a global `OpUndef` can move into it.
            undefined.drain(..).for_each(|operands| copier.copy(Op::Undef, operands));
            is_in_function = true;
        }
    }
    Some(copier.writer.words)
}

/// The ids of what the checks need.
#[derive(Clone, Copy)]
struct Ids {
    boolean: u32,
    word: u32,
    single: u32,
    ballot: u32,
    word_pointer: u32,
    controls: u32,
    /// The constants from 0 on.
    numbers: [u32; CONTROL_WORDS],
    /// A mask of the first three lanes of each quad.
    leading_lanes: u32,
    output_semantics: u32,
    fractions: [u32; FRACTIONS.len()],
    fraction_unit: u32,
}

impl Ids {
    fn declare(writer: &mut Writer, controls: u32) -> Self {
        let block = writer.new_id();
        writer.emit(Op::Decorate, &[block, Decoration::Block as u32]);
        for member in 0..CONTROL_WORDS as u32 {
            writer
                .emit(Op::MemberDecorate, &[block, member, Decoration::Offset as u32, 4 * member]);
        }
        writer.emit(Op::Decorate, &[controls, Decoration::DescriptorSet as u32, CONTROL_BINDING.0]);
        writer.emit(Op::Decorate, &[controls, Decoration::Binding as u32, CONTROL_BINDING.1]);
        let (word, class) = (writer.new_type(Op::TypeInt, &[32, 0]), StorageClass::StorageBuffer);
        writer.emit(Op::TypeStruct, &[&[block][..], &[word; CONTROL_WORDS]].concat());
        let block_pointer = writer.new_type(Op::TypePointer, &[class as u32, block]);
        writer.emit(Op::Variable, &[block_pointer, controls, class as u32]);
        let single = writer.new_type(Op::TypeFloat, &[32]);
        Self {
            boolean: writer.new_type(Op::TypeBool, &[]),
            word,
            single,
            fractions: FRACTIONS
                .map(|it| writer.value(Op::Constant, word, &[(it / FRACTION_UNIT) as u32])),
            fraction_unit: writer.value(Op::Constant, single, &[FRACTION_UNIT.to_bits()]),
            ballot: writer.new_type(Op::TypeVector, &[word, 4]),
            word_pointer: writer.new_type(Op::TypePointer, &[class as u32, word]),
            controls,
            numbers: [0, 1, 2, 3, 4, 5].map(|value| writer.value(Op::Constant, word, &[value])),
            leading_lanes: writer.value(Op::Constant, word, &[0x7777_7777]),
            output_semantics: writer.value(
                Op::Constant,
                word,
                &[(MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::OUTPUT_MEMORY).bits()],
            ),
        }
    }
}

struct Copier {
    writer: Writer,
    ids: Ids,
    /// In a control shader, the constant with the size of its input patch.
    patch_points: Option<u32>,
    outputs: Vec<u32>,
    /// For a pointer into an array, whether an index was past the end.
    overruns: HashMap<u32, u32>,
}

impl Copier {
    fn copy(&mut self, op: Op, operands: &[u32]) {
        use Op::*;
        match (op, operands) {
            (TypeBool | TypeInt | TypeFloat | TypeVector, &[id, ..])
                if self.writer.definition(id).is_some() => {}
            (Undef, &[ty, id]) if let Some(filler) = self.filler(ty) => {
                self.writer.emit(CopyObject, &[ty, id, filler]);
            }
            (Variable, &[_, variable, class]) if class == StorageClass::Function as u32 => {
                self.writer.emit(op, operands);
                let ty = self.writer.pointee(variable).map(|(_, ty)| ty);
                if let Some(filler) = ty.and_then(|ty| self.filler(ty)) {
                    self.writer.emit(Store, &[variable, filler]);
                }
            }
            (Variable, &[_, variable, class]) if class == StorageClass::Output as u32 => {
                self.writer.emit(op, operands);
                self.outputs.push(variable);
            }
            // RADV would keep the lane as a helper, and so hide that its quad is divergent.
            (Kill, _) => self.writer.emit(TerminateInvocation, &[]),
            (SetMeshOutputsEXT, _) => {
                self.writer.emit(op, operands);
                self.fill_mesh_outputs();
            }
            (AccessChain | InBoundsAccessChain, _) => self.copy_chain(op, operands),
            (Load, &[_, _, pointer, ..]) if let Some(&is_past) = self.overruns.get(&pointer) => {
                self.undefined_if(is_past, op, operands);
            }
            (VectorExtractDynamic | VectorInsertDynamic, &[_, _, vector, .., index])
                if let Some(ty) = self.writer.type_of(vector)
                    && let Some(is_past) = self.is_past_end(ty, index) =>
            {
                self.undefined_if(is_past, op, operands);
            }
            (
                DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse
                | FwidthCoarse,
                _,
            ) => {
                let is_split = self.is_quad_split();
                self.undefined_if(is_split, op, operands);
            }
            (
                ImageSampleImplicitLod
                | ImageSampleDrefImplicitLod
                | ImageSampleProjImplicitLod
                | ImageSampleProjDrefImplicitLod
                | ImageQueryLod,
                _,
            ) => {
                let (is_split, fills) = (self.is_quad_split(), self.load_control(FILLS_SAMPLES));
                let fills = self.test(INotEqual, fills, self.ids.numbers[0]);
                let is_filled = self.test(LogicalAnd, is_split, fills);
                self.undefined_if(is_filled, op, operands);
            }
            (UDiv | SDiv | UMod | SMod | SRem, &[ty, _, _, divisor]) => {
                self.change_components(op, operands, |this, scalar, index, result| {
                    let divisor = this.writer.component(ty, divisor, index);
                    let zero = this.writer.value(ISub, scalar, &[divisor, divisor]);
                    let is_zero = this.test(IEqual, divisor, zero);
                    this.filled_if(is_zero, scalar, result)
                });
            }
            (ExtInst, _) => self.copy_function(operands),
            _ => {
                self.flag_overruns(op, operands);
                self.writer.emit(op, operands);
            }
        }
    }

    /// Keeps the chain within its variable, and notes whether it would have left it.
    fn copy_chain(&mut self, op: Op, operands: &[u32]) {
        let mut operands = operands.to_vec();
        let (id, base) = (operands[1], operands[2]);
        let mut overrun = self.overruns.get(&base).copied();
        let (class, mut ty) = self.writer.pointee(base).unwrap_or_default();
        use StorageClass::{PhysicalStorageBuffer, StorageBuffer, Uniform};
        let class = StorageClass::from_u32(class);
        let is_buffer = matches!(class, Some(Uniform | StorageBuffer | PhysicalStorageBuffer));
        let is_variable = !self.overruns.contains_key(&base);
        for (depth, index) in operands[3..].iter_mut().enumerate() {
            // Within a buffer, both compilers take an index as it is.
            let is_checked = !is_buffer || depth == 0 && is_variable;
            let picks_vertex = class == Some(StorageClass::Input)
                && depth == 0
                && matches!(self.writer.definition(ty), Some((Op::TypeArray, &[_, length])) if self.writer.constant(length) == Some(MAX_PATCH_POINTS));
            let is_past = match self.patch_points {
                Some(points) if picks_vertex => {
                    Some(self.test(Op::UGreaterThanEqual, *index, points))
                }
                _ if is_checked => self.is_past_end(ty, *index),
                _ => None,
            };
            if let Some(is_past) = is_past {
                let index_type = self.writer.type_of(*index).unwrap_or(self.ids.word);
                let zero = self.writer.value(Op::ISub, index_type, &[*index, *index]);
                *index = self.writer.value(Op::Select, index_type, &[is_past, zero, *index]);
                overrun = Some(overrun.map_or(is_past, |it| self.test(Op::LogicalOr, it, is_past)));
            }
            ty = match (self.writer.definition(ty), self.writer.constant(*index)) {
                (Some((Op::TypeStruct, members)), Some(member)) => members[member as usize],
                (Some((_, &[element, ..])), _) => element,
                _ => break,
            };
        }
        self.overruns.extend(overrun.map(|is_past| (id, is_past)));
        self.writer.emit(op, &operands);
    }

    /// Whether a variable index is past the end of an array, matrix or vector of type `ty`.
    fn is_past_end(&mut self, ty: u32, index: u32) -> Option<u32> {
        let length = match self.writer.definition(ty)? {
            (Op::TypeArray, &[_, length]) => length,
            (Op::TypeVector | Op::TypeMatrix, &[_, count]) => {
                *self.ids.numbers.get(count as usize)?
            }
            _ => return None,
        };
        let are_words = self.writer.is_word(index) && self.writer.is_word(length);
        (are_words && self.writer.constant(index).is_none())
            .then(|| self.test(Op::UGreaterThanEqual, index, length))
    }

    /// Raises the flag where an instruction may write through a pointer that is past the end.
    fn flag_overruns(&mut self, op: Op, operands: &[u32]) {
        let is_atomic = (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32));
        let pointers = match op {
            Op::Store | Op::AtomicStore | Op::CopyMemory => &operands[..1],
            Op::FunctionCall => &operands[3..],
            _ if is_atomic || op == Op::ImageTexelPointer => &operands[2..3],
            _ => return,
        };
        for pointer in pointers {
            if let Some(&is_past) = self.overruns.get(pointer) {
                self.flag_if(is_past);
            }
        }
    }

    /// Functions of other sets, such as those of debug information, return no number.
    fn copy_function(&mut self, operands: &[u32]) {
        use GlslStd450Op::*;
        let (ty, is_number) = (operands[0], self.writer.definition(operands[0]).is_some());
        let function = GlslStd450Op::from_u32(operands[3]).filter(|_| is_number);
        let (comparison, error) = match function {
            Some(Asin | Acos) => (None, Some(SINE_ERROR)),
            Some(Atan) => (None, Some(TANGENT_ERROR)),
            Some(Atan2) => (Some(Op::FOrdEqual), Some(TANGENT_ERROR)),
            Some(FClamp | NClamp) => (Some(Op::FOrdGreaterThan), None),
            Some(SClamp) => (Some(Op::SGreaterThan), None),
            Some(UClamp) => (Some(Op::UGreaterThan), None),
            _ => return self.writer.emit(Op::ExtInst, operands),
        };
        self.change_components(Op::ExtInst, operands, |this, scalar, index, result| {
            let result = error.map_or(result, |error| this.with_error(error, scalar, result));
            let (Some(comparison), &[.., a, b]) = (comparison, operands) else { return result };
            let [a, b] = [a, b].map(|whole| this.writer.component(ty, whole, index));
            let mut is_undefined = this.test(comparison, a, b);
            if function == Some(Atan2) {
                let negated = this.writer.value(Op::FNegate, scalar, &[b]);
                let is_zero = this.test(Op::FOrdEqual, b, negated);
                is_undefined = this.test(Op::LogicalAnd, is_undefined, is_zero);
            }
            this.filled_if(is_undefined, scalar, result)
        });
    }

    fn with_error(&mut self, control: usize, scalar: u32, result: u32) -> u32 {
        let bits = self.load_control(control);
        let share = self.writer.value(Op::Bitcast, self.ids.single, &[bits]);
        let share = self.as_float(scalar, share);
        let error = self.writer.value(Op::FMul, scalar, &[result, share]);
        self.writer.value(Op::FAdd, scalar, &[result, error])
    }

    /// `single` as a float of type `ty`.
    fn as_float(&mut self, ty: u32, single: u32) -> u32 {
        let is_single = self.writer.definition(ty) == self.writer.definition(self.ids.single);
        if is_single { single } else { self.writer.value(Op::FConvert, ty, &[single]) }
    }

    /// Whether only some lanes of this lane's quad are here, helpers included.
    fn is_quad_split(&mut self) -> u32 {
        let Ids { word, numbers, .. } = self.ids;
        let is_here = self.test(Op::IEqual, numbers[0], numbers[0]);
        let subgroup = numbers[Scope::Subgroup as usize];
        let ballot =
            self.writer.value(Op::GroupNonUniformBallot, self.ids.ballot, &[subgroup, is_here]);
        let [low, high] = [0, 1].map(|half| {
            let lanes = self.writer.value(Op::CompositeExtract, word, &[ballot, half]);
            let next = self.writer.value(Op::ShiftRightLogical, word, &[lanes, numbers[1]]);
            self.writer.value(Op::BitwiseXor, word, &[lanes, next])
        });
        let changes = self.writer.value(Op::BitwiseOr, word, &[low, high]);
        let within_quads =
            self.writer.value(Op::BitwiseAnd, word, &[changes, self.ids.leading_lanes]);
        self.test(Op::INotEqual, within_quads, numbers[0])
    }

    /// Copies an instruction, whose result gets the filler if `condition` holds. One that cannot
    /// hold a filler, such as a descriptor, raises the flag instead.
    fn undefined_if(&mut self, condition: u32, op: Op, operands: &[u32]) {
        let (ty, id) = (operands[0], operands[1]);
        let Some(filler) = self.filler(ty) else {
            self.flag_if(condition);
            return self.writer.emit(op, operands);
        };
        let result = self.writer.value(op, ty, &operands[2..]);
        self.writer.emit(Op::Select, &[ty, id, condition, filler, result]);
    }

    /// Copies an instruction, and passes each component of its result through `change`, which
    /// also gets the component's type and number.
    fn change_components(
        &mut self,
        op: Op,
        operands: &[u32],
        change: impl Fn(&mut Self, u32, u32, u32) -> u32,
    ) {
        let (ty, id) = (operands[0], operands[1]);
        let result = self.writer.value(op, ty, &operands[2..]);
        let (scalar, count) = self.writer.components(ty);
        let mut parts = vec![ty, id];
        for index in 0..count {
            let part = self.writer.component(ty, result, index);
            parts.push(change(self, scalar, index, part));
        }
        self.writer.emit(if count == 1 { Op::CopyObject } else { Op::CompositeConstruct }, &parts);
    }

    fn filled_if(&mut self, condition: u32, scalar: u32, result: u32) -> u32 {
        let filler = self.filler(scalar).unwrap_or(result);
        self.writer.value(Op::Select, scalar, &[condition, filler, result])
    }

    fn flag_if(&mut self, condition: u32) {
        let Ids { word, numbers, .. } = self.ids;
        let bit = self.writer.value(Op::Select, word, &[condition, numbers[1], numbers[0]]);
        let (pointer, scope) = (self.control(FLAG), numbers[Scope::Device as usize]);
        self.writer.value(Op::AtomicOr, word, &[pointer, scope, numbers[0], bit]);
    }

    fn control(&mut self, member: usize) -> u32 {
        let Ids { word_pointer, controls, numbers, .. } = self.ids;
        self.writer.value(Op::AccessChain, word_pointer, &[controls, numbers[member]])
    }

    fn load_control(&mut self, member: usize) -> u32 {
        let pointer = self.control(member);
        self.writer.value(Op::Load, self.ids.word, &[pointer])
    }

    fn test(&mut self, comparison: Op, a: u32, b: u32) -> u32 {
        self.writer.value(comparison, self.ids.boolean, &[a, b])
    }
}
