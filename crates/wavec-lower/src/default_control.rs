//! The control shader of a pipeline that tessellates without one.

use wavec_ir::{
    Access, ArrayLength, Builder, Flags, Function, Inst, Interface, Io, Op, Resource, ResourceKind,
    Semantic, Stage, SystemValue, SystemValueKind, Type, Value, slots,
};

/// Makes a shader that passes each of `points` vertices on to `evaluation` as it is. It takes four
/// outer levels and two inner ones from the start of its constant buffer 0.
pub fn default_control_shader(
    evaluation: (&Function, &Interface),
    points: u32,
    b: &mut Builder,
    function: &mut Function,
) -> Interface {
    let loads = evaluation.0.insts.iter().filter(|inst| inst.op == Op::LoadStageInput);
    let mut loads: Vec<Io> = loads.map(|inst| inst.imm.into()).collect();
    loads.sort_unstable_by_key(|&io| u64::from(io));
    loads.dedup();
    let is_read = |io: &&Io| {
        let reaches = |load: &Io| match load.reach {
            0 => (load.location, load.component) == (io.location, io.component),
            reach => io.location.wrapping_sub(load.location) <= reach,
        };
        !io.per_patch && loads.iter().any(|load| load.semantic == io.semantic && reaches(load))
    };
    let inputs: Vec<Io> = evaluation.1.inputs.iter().filter(is_read).copied().collect();

    b.start(4 * inputs.len() + 32);
    let invocation = SystemValue { kind: SystemValueKind::InvocationId, ..SystemValue::default() };
    let vertex = b.emit(Inst::new(Op::LoadSystemValue, Type::B32, &[]).with_imm(invocation));
    let (zero, mut outputs) = (b.u32(0), Vec::new());
    let mut store = |b: &mut Builder, io: Io, vertex: Value, data: Value| {
        b.emit(Inst::new(Op::StoreStageOutput, Type::VOID, &[vertex, zero, data]).with_imm(io));
        outputs.push(io);
    };
    for &io in &inputs {
        let load = Inst::new(Op::LoadStageInput, Type::B32, &[vertex, zero]);
        let data = b.emit(load.with_imm(io).with_flags(Flags::INVARIANT));
        store(b, io, vertex, data);
    }
    let buffer = b.emit(Inst::new(Op::BufferDescriptor, Type::dwords(4), &[zero]));
    for (semantic, offset, count) in
        [(Semantic::TessLevelOuter, 0, 4), (Semantic::TessLevelInner, 16, 2)]
    {
        let access = Access { offset, bytes: 4 * count, align_log2: 4, ..Access::default() };
        let levels =
            b.load(Op::LoadBuffer, &[buffer, zero], access, Flags::INVARIANT | Flags::NO_WRAP);
        for component in 0..count {
            let level = b.extract(levels, component.into());
            store(b, Io { semantic, component, per_patch: true, ..Io::default() }, zero, level);
        }
    }
    b.finish(function);

    let levels = Resource {
        set: slots::CONSTANT_BUFFERS,
        binding: 0,
        kind: ResourceKind::UniformBuffer,
        length: ArrayLength::Fixed(1),
        dim: Default::default(),
        arrayed: false,
        multisampled: false,
        read: true,
        written: false,
        aliased: false,
    };
    let (stage, resources) = (Stage::TessellationControl, vec![levels]);
    let mut interface = Interface { stage, resources, inputs, outputs, ..Interface::default() };
    interface.primitives.output_vertices = points;
    interface
}
