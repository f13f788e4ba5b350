//! The module and its main function: calling convention, arguments and attributes.

use wavec_ir::{Argument, Export, Op, Value};
use wavec_isa::registers::PIXEL_INPUT_VGPRS;
use wavec_isa::{ExportTarget, Feature, Quirk};

use super::pointer::CONSTANT_DATA;
use super::{METADATA, Translator};
use crate::operand::{F32, I32, I64, Operand, Source, Ty, int, list};
use crate::{Convention, Request};

pub const MAIN: &str = "main";
/// Without an operating system, LLVM adds no arguments of its own.
pub const TRIPLE: &str = "amdgcn--";
/// The most separate addresses of an image instruction of three dwords.
const SHORT_NSA_ADDRESSES: usize = 5;

/// The value of `target-features`, and of `llc`'s `-mattr`.
pub fn features(request: &Request) -> String {
    let gpu = request.target.gpu;
    let mut features = vec![format!("+wavefrontsize{}", request.target.wave_size.lanes())];
    if gpu.has(Feature::Wave32) && !request.workgroup_processor_mode {
        features.push("+cumode".into());
    }
    if gpu.has(Feature::True16) {
        // LLVM would guard against hazards by halves of VGPRs, where Mesa does by whole ones.
        features.push("-real-true16".into());
    }
    features.join(",")
}

fn local(ty: Ty, letter: char, register: u32) -> Operand {
    Operand { ty, source: Source::Local(letter, register) }
}

impl Translator<'_> {
    /// The parameters after the SGPRs, each with whether the hardware passes it. A pixel shader has
    /// one for each field of `SPI_PS_INPUT_ADDR`.
    fn vector_parameters(&self) -> Vec<(Operand, bool)> {
        let Convention::Pixel(inputs) = self.request.convention else {
            return (0..self.request.argument_vgprs)
                .map(|at| (local(I32, 'v', at), true))
                .collect();
        };
        let parameter = |(field, count): (u32, u8)| {
            (local(F32.times(count.into()), 'p', field), inputs >> field & 1 != 0)
        };
        (0..).zip(PIXEL_INPUT_VGPRS).map(parameter).collect()
    }

    pub(super) fn start(&mut self) {
        if self.request.is_merged {
            self.b.call("amdgcn.init.exec", &[], Ty::Void, &[Operand::constant(I64, u64::MAX)]);
        }
        self.allocate_scratch();
        self.guard_scratch_address();
        for (parameter, _) in self.vector_parameters().into_iter().filter(|(_, passed)| *passed) {
            for index in 0..parameter.ty.bits() as usize / 32 {
                self.vgprs.push(self.b.extract(parameter, parameter.ty.element(), index));
            }
        }
    }

    /// LLVM does not know that its prologue will read the scratch address from two SGPRs, and would
    /// schedule code that reuses them before it.
    fn guard_scratch_address(&mut self) {
        let first = u32::from(self.request.scratch_sgpr);
        if self.request.target.gpu.has(Feature::ArchitectedScratch)
            || first + 2 > self.request.argument_sgprs
        {
            return;
        }
        self.b.call("amdgcn.sched.barrier", &[], Ty::Void, &[int(0u32)]);
        let [low, high] = [first, first + 1].map(|at| local(I32, 's', at));
        self.b
            .emit(Ty::Void, format_args!("call void asm sideeffect \"\", \"s,s\"({low}, {high})"));
    }

    pub(super) fn argument(&mut self, value: Value) -> Option<Operand> {
        let inst = &self.function[value];
        let Argument { register, per_lane } = inst.imm.into();
        if let Some(trap) =
            register.checked_sub(Argument::FIRST_TRAP_REGISTER).filter(|_| !per_lane)
        {
            return self.trap_register(trap);
        }
        let registers = (u32::from(register)..).take(inst.ty.dword_count());
        let dwords = registers.map(|at| match per_lane {
            true => self.vgprs.get(at as usize).copied(),
            false => (at < self.request.argument_sgprs).then(|| local(I32, 's', at)),
        });
        // A VGPR that is only on offer may be named, but decides nothing.
        let dwords: Vec<Operand> =
            dwords.map(|dword| dword.unwrap_or(Operand::undef(I32))).collect();
        Some(self.b.vector(dwords[0].ty, &dwords))
    }

    /// LLVM gives the fields of these registers, not the registers.
    fn trap_register(&mut self, number: u8) -> Option<Operand> {
        let fields: &[(&str, u32)] = match number {
            7 => &[("amdgcn.workgroup.id.y", 0), ("amdgcn.workgroup.id.z", 16)],
            8 => &[("amdgcn.wave.id", 25)],
            9 => &[("amdgcn.workgroup.id.x", 0)],
            _ => &[],
        };
        fields.iter().fold(None, |word, &(name, shift)| {
            let field = self.b.call(name, &[], I32, &[]);
            let field = self.b.binary("shl", field, int(shift));
            Some(word.map_or(field, |word| self.b.binary("or", word, field)))
        })
    }

    /// LLVM does not know [`Quirk::ExecWriteThenLongNsa`], and cannot be given a lower limit.
    fn nsa_feature(&self) -> &'static str {
        let is_exposed = self.gpu.has_quirk(Quirk::ExecWriteThenLongNsa)
            && self.gpu.max_image_addresses(true) as usize > SHORT_NSA_ADDRESSES
            && self.most_image_addresses > SHORT_NSA_ADDRESSES;
        if is_exposed { ",-nsa-encoding" } else { "" }
    }

    fn attributes(&self) -> Vec<(&'static str, String)> {
        let request = self.request;
        let [single, others] = request
            .keeps_denormals
            .map(|keeps| if keeps { "ieee,ieee" } else { "preserve-sign,preserve-sign" });
        let most = request.workgroup_size;
        let fewest = if request.convention == Convention::Compute { most } else { 1 };
        let mut attributes = vec![
            ("target-cpu", self.gpu.to_string()),
            ("target-features", features(request) + self.nsa_feature()),
            ("denormal-fp-math-f32", single.into()),
            ("denormal-fp-math", others.into()),
            ("amdgpu-flat-work-group-size", format!("{fewest},{most}")),
            ("amdgpu-lds-size", request.lds_bytes.to_string()),
        ];
        if let Some((sgprs, vgprs)) = request.register_limits {
            attributes.push(("amdgpu-num-sgpr", sgprs.to_string()));
            attributes.push(("amdgpu-num-vgpr", vgprs.to_string()));
        }
        if let Convention::Pixel(inputs) = request.convention {
            // A wave that has killed all its lanes ends with an export of the kind that it has.
            let exports = |depth: bool| {
                let mut exports = self.function.insts.iter().filter(|inst| inst.op == Op::Export);
                let is_depth = |imm: u64| Export::from(imm).target == ExportTarget::MRTZ.0;
                u8::from(exports.any(|inst| is_depth(inst.imm) == depth)).to_string()
            };
            attributes.extend([
                ("InitialPSInputAddr", inputs.to_string()),
                ("amdgpu-color-export", exports(false)),
                ("amdgpu-depth-export", exports(true)),
            ]);
        }
        attributes
    }

    pub(super) fn module(&self) -> String {
        let convention = match self.request.convention {
            Convention::Compute => "amdgpu_cs",
            Convention::Local => "amdgpu_ls",
            Convention::Hull => "amdgpu_hs",
            Convention::Export => "amdgpu_es",
            Convention::Geometry => "amdgpu_gs",
            Convention::Vertex => "amdgpu_vs",
            Convention::Pixel(_) => "amdgpu_ps",
        };
        let sgprs = (0..self.request.argument_sgprs).map(|at| format!("i32 inreg %s{at}"));
        let vgprs = self.vector_parameters().into_iter().map(|(vgpr, _)| vgpr.to_string());
        let parameters = list(sgprs.chain(vgprs));

        let mut text = format!("target triple = \"{TRIPLE}\"\n\n");
        let data = &self.function.constant_data;
        if !data.is_empty() {
            let bytes: String = data.iter().map(|byte| format!("\\{byte:02X}")).collect();
            text += &format!(
                "@{CONSTANT_DATA} = internal addrspace(4) constant [{} x i8] c\"{bytes}\", align 16\n\n",
                data.len()
            );
        }
        text += &format!("define {convention} void @{MAIN}({parameters}) #0 {{\n{}}}\n\n", self.b);
        self.b.declarations().for_each(|declaration| text.extend([declaration, "\n"]));
        text += "\nattributes #0 = { convergent nounwind";
        text.extend(
            self.attributes().iter().map(|(name, value)| format!(" \"{name}\"=\"{value}\"")),
        );
        text + " }\n\n" + METADATA
    }
}
