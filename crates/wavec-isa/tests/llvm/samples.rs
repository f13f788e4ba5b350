//! Instructions that exercise every field of an opcode. The encoder may refuse any but one.

use wavec_isa::InstFormat::*;
use wavec_isa::*;

pub fn of(op: Op, target: Target) -> Vec<Inst> {
    let plain = plain(op, target);
    match op.format(target.generation()) {
        Sop1 | Sop2 | Sopk | Sopc | Sopp => scalar(plain, target),
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp | Vinterp => vector(plain, target),
        Ldsdir => ldsdir(plain),
        Smem => scalar_memory(plain),
        Ds => lds(plain),
        Mubuf | Mtbuf => buffer(plain),
        Mimg => image(plain, target),
        Flat | Global | Scratch => flat(plain),
        Exp => export(plain),
    }
}

/// `inst` less the differences that its encoding cannot hold.
pub fn as_decoded(mut inst: Inst, target: Target) -> Inst {
    let generation = target.generation();
    match &mut inst.fields {
        Fields::Image(image) if generation < Generation::Gfx10 => {
            image.dim = if image.dim.is_layered() { Dim::D1Array } else { Dim::D1 };
        }
        Fields::Image(image) if inst.op.image().unwrap().is_ray_query() => {
            image.flags |= ImageFlags::R128;
            image.flags.set(ImageFlags::UNORM, generation < Generation::Gfx12);
        }
        _ => {}
    }
    if inst.op.info().format == Vop3p {
        inst.mods.op_sel_hi |= !inst.op.op_sel_hi_mask(generation) & 0b111;
    }
    inst
}

/// The instruction with a register for each operand, and nothing else.
fn plain(op: Op, target: Target) -> Inst {
    let info = op.info();
    let is_scalar = info.format.is_salu() || info.format == Smem;
    let register = |ty: OperandType, scalar: bool, index: u32| match ty {
        OperandType::None => Operand::None,
        OperandType::Mask => Operand::VCC,
        _ if scalar => Operand::sgpr(index),
        _ => Operand::vgpr(index + 1),
    };
    let scalar_srcs = match info.format {
        _ if is_scalar => 0b1111,
        Mubuf | Mtbuf | Mimg => 0b0101,
        Global | Scratch => 0b0010,
        _ => op.scalar_src_mask(),
    };
    let defs = info.defs.map(|ty| register(ty, is_scalar || info.has(OpFlags::SCALAR_DEF), 80));
    let srcs =
        [0, 1, 2, 3].map(|i| register(info.srcs[i], scalar_srcs >> i & 1 != 0, 8 + 16 * i as u32));
    let mut inst = Inst::new(op, &defs, &srcs);
    if let Some(index) = op.literal_src() {
        inst.srcs[index] = Operand::Literal(0x1234);
    }
    if let Some(index) = info.tied_src() {
        inst.srcs[index] = inst.defs[0];
    }
    if info.format == Vopc
        && op.has(OpFlags::WRITES_EXEC)
        && target.generation() >= Generation::Gfx10
    {
        inst.defs[0] = Operand::EXEC;
    }
    if op.name().starts_with("v_swap") {
        (inst.defs[1], inst.srcs[1]) = (inst.srcs[0], inst.defs[0]);
    }
    match op {
        Op::v_interp_mov_f32 => inst.srcs[0] = Operand::int(2),
        Op::v_writelane_b32 => inst.srcs[1] = Operand::int(5),
        Op::s_barrier_init
        | Op::s_barrier_join
        | Op::s_barrier_signal
        | Op::s_barrier_signal_isfirst
        | Op::s_get_barrier_state => inst.srcs[0] = Operand::M0,
        _ if op.name().starts_with("s_waitcnt_") && info.format == Sopk => {
            inst.srcs[0] = Operand::NULL
        }
        _ => {}
    }
    inst
}

fn changed(mut inst: Inst, change: impl FnOnce(&mut Inst)) -> Inst {
    change(&mut inst);
    inst
}

/// Whether an opcode is like many others, so that a few samples must do.
fn is_repetitive(op: Op) -> bool {
    op.compare().is_some_and(|compare| compare.condition != Condition::Lt)
}

/// `inst` with other kinds of operand in each source.
fn other_sources(inst: Inst, target: Target) -> Vec<Inst> {
    let info = inst.op.info();
    let mut all = Vec::new();
    for index in 0..info.tied_src().unwrap_or(info.src_count()).min(3) {
        if inst.op.literal_src() == Some(index) {
            all.push(changed(inst, |i| i.srcs[index] = Operand::Literal(1)));
            continue;
        }
        let one = Operand::Inline(Inline::from_code(242).unwrap());
        let mut operands = vec![Operand::sgpr(4), Operand::int(-3), one, Operand::Literal(0x1234)];
        if index == 0 {
            let inline_value = one.constant_bits(info.srcs[0]).unwrap() as u32;
            operands.extend([Operand::M0, Operand::EXEC, Operand::NULL, Operand::vgpr(200)]);
            operands.extend([Operand::Inline(Inline::INV_TWO_PI), Operand::Literal(inline_value)]);
            operands.extend([Operand::Literal(0xffff_fff0), Operand::Literal(0xffff)]);
        }
        all.extend(operands.into_iter().map(|src| changed(inst, |i| i.srcs[index] = src)));
    }
    all.retain(|inst| !inst.op.name().starts_with("v_swap") && can_encode(target, inst));
    all
}

fn scalar(plain: Inst, target: Target) -> Vec<Inst> {
    if plain.op.has(OpFlags::IMM) {
        let values = [0, 1, 3, 9, 0x91, 0x0f70, 0xc07f, 0xfffe];
        return values.map(|value| plain.with_fields(Fields::Imm(value))).into();
    }
    let mut all = vec![plain];
    all.extend(other_sources(plain, target));
    if plain.op.info().tied_src().is_none() {
        let defs = [Operand::M0, Operand::VCC, Operand::NULL, Reg(116).into()];
        all.extend(defs.map(|def| changed(plain, |i| i.defs[0] = def)));
    }
    all
}

fn vector(mut plain: Inst, target: Target) -> Vec<Inst> {
    let (op, info) = (plain.op, plain.op.info());
    let is_short = op.format(target.generation()).is_short_valu();
    if info.has(OpFlags::ATTRIBUTE) {
        plain.fields =
            Fields::Interp(Interp { attr: 5, chan: 2, high: !is_short, ..Interp::default() });
    } else if info.format == Vinterp {
        plain.fields = Fields::Imm(5);
    }
    let long = plain.with_encoding(if is_short { Encoding::Vop3 } else { Encoding::Native });
    let mut all = vec![plain, long];
    if is_repetitive(op) {
        return all;
    }
    let sdwa = Sdwa { src_sel: [SdwaSel::Byte1, SdwaSel::Dword], ..Sdwa::default() };
    let dpp16 = Fields::Dpp16(Dpp16::new(DppControl::RowShr(3)));
    let dpp8 = Fields::Dpp8(Dpp8 { lanes: [7, 1, 2, 0, 4, 5, 3, 6], fetch_inactive: true });
    let mut forms = vec![long, plain.with_encoding(Encoding::Dpp16).with_fields(dpp16)];
    all.push(plain.with_encoding(Encoding::Dpp8).with_fields(dpp8));
    if is_short {
        forms.push(plain);
        forms.push(plain.with_encoding(Encoding::Sdwa).with_fields(Fields::Sdwa(sdwa)));
        all.push(plain.with_encoding(Encoding::Vop3Dpp16).with_fields(dpp16));
        all.push(plain.with_encoding(Encoding::Vop3Dpp8).with_fields(dpp8));
    }
    for form in forms.into_iter().filter(|_| info.src_count() > 0) {
        all.push(form);
        all.extend(other_sources(form, target));
        all.extend(modified(form));
    }
    all.extend(lane_controls(plain));
    all.extend(pairs(plain, target));
    all
}

fn modified(inst: Inst) -> Vec<Inst> {
    let info = inst.op.info();
    let none = Modifiers::NONE;
    let mut mods = vec![Modifiers { clamp: true, ..none }, Modifiers { omod: Omod::Div2, ..none }];
    for bit in [1, 2, 4] {
        mods.extend([
            Modifiers { neg: bit, ..none },
            Modifiers { neg: bit, abs: bit, ..none },
            Modifiers { op_sel: bit, ..none },
            Modifiers { op_sel_hi: bit, ..none },
            Modifiers { neg_hi: bit, ..none },
        ]);
    }
    mods.push(Modifiers { op_sel: Modifiers::OP_SEL_DST, ..none });
    let mut all: Vec<Inst> = mods.into_iter().map(|mods| inst.with_mods(mods)).collect();
    for src in [
        Operand::int(-3),
        Operand::Literal(0xc008),
        Operand::Literal(0x7e00_0000),
        Operand::Literal(1),
        Operand::sgpr(4),
    ] {
        let with = |mods| changed(inst.with_mods(mods), |i| i.srcs[0] = src);
        all.extend([
            with(Modifiers { neg: 1, ..none }),
            with(Modifiers { neg: 1, abs: 1, ..none }),
        ]);
        all.push(with(Modifiers { op_sel: 1, ..none }));
    }
    for index in
        (0..2).filter(|&i| info.defs[i] == OperandType::Mask && inst.defs[i] == Operand::VCC)
    {
        all.extend(
            [Operand::sgpr(6), Operand::NULL].map(|def| changed(inst, |i| i.defs[index] = def)),
        );
    }
    if let Fields::Sdwa(sdwa) = inst.fields {
        all.extend([1, 2].map(|sext| inst.with_fields(Fields::Sdwa(Sdwa { sext, ..sdwa }))));
    }
    all
}

/// Every DPP control and SDWA selection, on one opcode.
fn lane_controls(plain: Inst) -> Vec<Inst> {
    use DppControl::*;
    if plain.op != Op::v_and_b32 {
        return Vec::new();
    }
    let rows = [RowShl(1), RowRor(15), RowMirror, RowHalfMirror, RowShare(3), RowXmask(9)];
    let waves = [WaveShl1, WaveRol1, WaveShr1, WaveRor1, RowBcast15, RowBcast31];
    let controls = rows.into_iter().chain(waves).chain([DppControl::quad_perm([3, 0, 2, 1])]);
    let dpp = controls.map(|control| {
        let fetch_inactive = control == RowXmask(9);
        let dpp = Dpp16 { control, row_mask: 5, bank_mask: 3, bound_ctrl: false, fetch_inactive };
        plain.with_encoding(Encoding::Dpp16).with_fields(Fields::Dpp16(dpp))
    });
    let unused = [SdwaUnused::Zero, SdwaUnused::SignExtend, SdwaUnused::Preserve];
    let sdwa =
        SdwaSel::ALL.into_iter().zip(unused.into_iter().cycle()).map(|(part, dst_unused)| {
            let sdwa = Sdwa { dst_sel: part, dst_unused, src_sel: [SdwaSel::Word1, part], sext: 0 };
            plain.with_encoding(Encoding::Sdwa).with_fields(Fields::Sdwa(sdwa))
        });
    dpp.chain(sdwa).collect()
}

/// VOPD instructions with `x` as their first half, over several bank distances.
fn pairs(x: Inst, target: Target) -> Vec<Inst> {
    let duals =
        Op::ALL.iter().filter(|op| x.op.dual_number().is_some() && op.dual_number().is_some());
    let mut all = Vec::new();
    for (&op, distance) in duals.flat_map(|op| [0, 1, 2, 4].map(|distance| (op, distance))) {
        let mut y = plain(op, target);
        for src in y.srcs.iter_mut().filter(|src| src.is_vgpr()) {
            *src = src.reg().unwrap().offset(distance).into();
        }
        y.defs[0] = Operand::vgpr(100);
        if let Some(index) = op.info().tied_src() {
            y.srcs[index] = y.defs[0];
        }
        let scalar = |half, index| changed(half, |i| i.srcs[0] = Operand::sgpr(index));
        all.extend([Inst::dual(x, y), Inst::dual(scalar(x, 1), scalar(y, 2))]);
    }
    all
}

fn ldsdir(plain: Inst) -> Vec<Inst> {
    let (attr, chan) = if plain.op.has(OpFlags::ATTRIBUTE) { (9, 3) } else { (0, 0) };
    let fields = |skip_vsrc_wait| Interp { attr, chan, high: false, wait_vdst: 11, skip_vsrc_wait };
    [false, true].map(|skip| plain.with_fields(Fields::Interp(fields(skip)))).into()
}

/// `inst` with each cache policy, and with a result exactly when it has one.
fn with_policies(inst: Inst, stored: Option<usize>, fields: impl Fn(Cache) -> Fields) -> Vec<Inst> {
    let accesses = inst.op.has(OpFlags::LOAD | OpFlags::STORE | OpFlags::ATOMIC);
    let policies: &[u8] = if accesses { &[0, 1, 2, 4, 7, 3 | 8, 3 | 24, 6 | 16] } else { &[0] };
    let with = |cache: Cache| {
        changed(inst.with_fields(fields(cache)), |i| {
            if i.op.has(OpFlags::ATOMIC) {
                let result = stored.map_or(i.defs[0], |index| i.srcs[index]);
                i.defs[0] = if cache.contains(Cache::GLC) { result } else { Operand::None };
            }
        })
    };
    policies.iter().map(|&bits| with(Cache::from_bits_retain(bits))).collect()
}

fn scalar_memory(mut plain: Inst) -> Vec<Inst> {
    if plain.op.has(OpFlags::IMM) {
        plain.srcs[2] = Operand::int(7);
    }
    let at = |inst, offset| {
        with_policies(inst, Some(2), |cache| Fields::Smem(wavec_isa::Smem { offset, cache }))
    };
    let mut all = at(plain, 0);
    if !plain.srcs[1].is_none() {
        let constant = changed(plain, |i| i.srcs[1] = Operand::None);
        all.push(at(plain, 16)[0]);
        all.extend([0, 1020, 1024, 0xf_fffc, 0x7f_fffc, -8].map(|offset| at(constant, offset)[0]));
    }
    all
}

fn lds(plain: Inst) -> Vec<Inst> {
    let offsets = [(0, 0), (0xabc, 0), (3, 200)];
    let all = offsets.into_iter().flat_map(|(offset0, offset1)| {
        [false, true].map(|gds| wavec_isa::Ds { offset0, offset1, gds })
    });
    all.map(|ds| plain.with_fields(Fields::Ds(ds))).collect()
}

fn buffer(plain: Inst) -> Vec<Inst> {
    if plain.srcs[0].is_none() {
        return vec![plain];
    }
    let format = if plain.op.info().format == Mtbuf { 22 } else { 0 };
    let base = Buffer { format, offset: 0xfff, ..Buffer::default() };
    let with = |inst, buffer| {
        with_policies(inst, Some(3), |cache| Fields::Buffer(Buffer { cache, ..buffer }))
    };
    let unaddressed = changed(plain, |i| i.srcs[1] = Operand::None);
    let mut all = with(unaddressed, base);
    all.extend(with(
        changed(unaddressed, |i| i.defs[0] = Operand::None),
        Buffer { lds: true, ..base },
    ));
    for soffset in [Operand::int(4), Operand::NULL, Operand::M0] {
        all.extend(with(changed(unaddressed, |i| i.srcs[2] = soffset), base).into_iter().take(2));
    }
    for buffer in [
        Buffer { offen: true, offset: 0x7f_ffff, ..base },
        Buffer { idxen: true, ..base },
        Buffer { offen: true, idxen: true, ..base },
        Buffer { offen: true, tfe: true, ..base },
        Buffer { addr64: true, ..base },
    ] {
        all.extend(with(plain, buffer).into_iter().take(2));
    }
    all
}

fn flat(plain: Inst) -> Vec<Inst> {
    let with = |inst, offset, lds| {
        with_policies(inst, None, |cache| Fields::Flat(wavec_isa::Flat { offset, lds, cache }))
    };
    let mut all = Vec::new();
    for dropped in [&[1][..], &[], &[0], &[0, 1]] {
        let inst =
            changed(plain, |i| dropped.iter().for_each(|&index| i.srcs[index] = Operand::None));
        all.extend(with(inst, 0, false).into_iter().take(if dropped == [1] { 8 } else { 2 }));
        if dropped == [1] && !plain.srcs.iter().all(|src| src.is_none()) {
            all.extend([2047, -2048, 4095, -0x80_0000].map(|offset| with(inst, offset, false)[0]));
            all.push(with(changed(inst, |i| i.defs[0] = Operand::None), 0, true)[0]);
        }
    }
    all
}

fn image(plain: Inst, target: Target) -> Vec<Inst> {
    let op = plain.op.image().unwrap();
    let dmask = match op.kind {
        _ if op.is_ray_query() => 0xf,
        ImageKind::Atomic(_) => 0x3,
        ImageKind::Gather | ImageKind::GatherRow | ImageKind::MsaaLoad => 0x4,
        _ => 0xb,
    };
    let with = |image: Image| {
        let mut all =
            with_policies(plain, Some(3), |cache| Fields::Image(Image { cache, ..image }));
        let sequential = all[0];
        // As many separate addresses as the encoder takes.
        let nsa = (1..=12).map(|count| (0..count).map(|i| Reg::vgpr(200 - 9 * i)).collect::<Nsa>());
        let separate = nsa.map(|nsa| sequential.with_fields(Fields::Image(Image { nsa, ..image })));
        let separate: Vec<Inst> = separate.filter(|inst| can_encode(target, inst)).collect();
        // GFX12 has only separate addresses.
        if target.generation() == Generation::Gfx12 && !separate.is_empty() {
            let Fields::Image(image) = separate[0].fields else { unreachable!() };
            return with_policies(plain, Some(3), |cache| Fields::Image(Image { cache, ..image }));
        }
        all.splice(1..1, separate);
        all
    };
    if op.is_ray_query() {
        let flags = [ImageFlags::empty(), ImageFlags::A16];
        return flags
            .into_iter()
            .flat_map(|flags| with(Image { dmask, flags, ..Image::default() }))
            .collect();
    }
    let dim = if op.kind == ImageKind::MsaaLoad { Dim::D2Msaa } else { Dim::D2 };
    let base = Image { dmask, dim, ..Image::default() };
    let mut all = with(base);
    for image in Dim::ALL
        .into_iter()
        .map(|dim| Image { dim, ..base })
        .chain(ImageFlags::all().iter().map(|flags| Image { flags, ..base }))
        .chain([1, 0xf].map(|dmask| Image { dmask, ..base }))
    {
        all.extend(with(image).into_iter().take(2));
    }
    all
}

fn export(plain: Inst) -> Vec<Inst> {
    let base = Export { mask: 0xf, ..Export::default() };
    let exports = (0..64).map(|target| Export { target: ExportTarget(target), ..base }).chain([
        Export { mask: 0x5, done: true, ..base },
        Export { mask: 0, vm: true, ..base },
        Export { mask: 0xc, compr: true, ..base },
        Export { row_en: true, ..base },
    ]);
    let with = |export: Export| {
        changed(plain.with_fields(Fields::Export(export)), |i| {
            (0..4)
                .filter(|&index| !export.enables(index))
                .for_each(|index| i.srcs[index] = Operand::None);
        })
    };
    exports.map(with).collect()
}
