//! Small machine-code programs, run through the device's public interface.

mod arithmetic;
mod draws;
mod generations;
mod hazards;
mod lanes;
mod memory;
mod strictness;
mod textures;
mod waits;

use wavec_isa::descriptor::BufferDescriptor;
use wavec_isa::{
    Buffer, Ds, Encoding, Fields, Flat, Generation, Gpu, Inst, Op, Operand, Quirk, Reg, Smem,
    Target, WaitCounts, WaveSize,
};
use wavec_sim::registers::{
    compute_dispatch_scratch_base_lo, compute_num_thread_x, compute_pgm_lo, compute_pgm_rsrc1,
    compute_pgm_rsrc2, compute_pgm_rsrc3, compute_resource_limits, compute_tmpring_size,
    compute_user_data_0,
};
use wavec_sim::{Device, Fault, FaultKind, dispatch_initiator};

const DATA_WORDS: u32 = 256;
const NONE: Operand = Operand::None;
/// The descriptor of the data, whose word `i` starts as `1000 + i`.
const DATA: Operand = Operand::sgpr(0);
const DATA_ADDRESS: Operand = Operand::sgpr(4);
const SCRATCH_RING: u32 = 6;
const SCRATCH_OFFSET: Operand = Operand::sgpr(8);
/// Four times the invocation's number, which itself is in `v0`.
const OWN_WORD: Operand = Operand::vgpr(15);

fn s(index: u32) -> Operand {
    Operand::sgpr(index)
}

fn v(index: u32) -> Operand {
    Operand::vgpr(index)
}

fn int(value: i32) -> Operand {
    Operand::int(value)
}

fn inst(op: Op, def: Operand, srcs: &[Operand]) -> Inst {
    Inst::new(op, &[def], srcs)
}

fn long(op: Op, def: Operand, srcs: &[Operand]) -> Inst {
    inst(op, def, srcs).with_encoding(Encoding::Vop3)
}

fn mov(def: Operand, src: Operand) -> Inst {
    inst(if def.is_vgpr() { Op::v_mov_b32 } else { Op::s_mov_b32 }, def, &[src])
}

fn wait(counts: WaitCounts) -> Inst {
    Inst::sopp(Op::s_waitcnt, counts.pack(Gpu::Gfx1030.generation()))
}

fn wait_all() -> Inst {
    wait(WaitCounts::ALL)
}

fn wait_for_stores() -> Inst {
    Inst::new(Op::s_waitcnt_vscnt, &[], &[Operand::NULL]).with_fields(Fields::Imm(0))
}

fn buffer(op: Op, def: Operand, offset: Operand, data: Operand, fields: Buffer) -> Inst {
    let fields = Fields::Buffer(Buffer { offen: !offset.is_none(), ..fields });
    inst(op, def, &[DATA, offset, int(0), data]).with_fields(fields)
}

fn load(def: Operand, offset: Operand) -> Inst {
    buffer(Op::buffer_load_dword, def, offset, NONE, Buffer::default())
}

fn store(offset: Operand, data: Operand) -> Inst {
    buffer(Op::buffer_store_dword, NONE, offset, data, Buffer::default())
}

/// An access to the lane's own word. GFX12 takes no constant as the scalar offset.
fn own_word(gpu: Gpu, op: Op, def: Operand, data: Operand) -> Inst {
    let mut access = buffer(op, def, OWN_WORD, data, Buffer::default());
    if gpu.generation() == Generation::Gfx12 {
        access.srcs[2] = Operand::NULL;
    }
    access
}

fn buffer_load(gpu: Gpu, def: Operand) -> Inst {
    own_word(gpu, Op::buffer_load_dword, def, NONE)
}

fn buffer_store(gpu: Gpu, data: Operand) -> Inst {
    own_word(gpu, Op::buffer_store_dword, NONE, data)
}

/// Checks that `program` faults with a message that has `cause` in it, and that it runs with
/// `remedy` before its last instruction.
#[track_caller]
fn needs(gpu: Gpu, program: &[Inst], remedy: &[Inst], cause: &str) {
    let fault = Bench::on(gpu).run(program).expect_err("the check did not fire").to_string();
    assert!(fault.contains(cause), "{fault}");
    let (last, first) = program.split_last().unwrap();
    Bench::on(gpu).run(&[first, remedy, &[*last]].concat()).unwrap();
}

fn scalar_load(def: Operand, offset: i32) -> Inst {
    let fields = Fields::Smem(Smem { offset, ..Smem::default() });
    inst(Op::s_buffer_load_dword, def, &[DATA]).with_fields(fields)
}

fn lds(op: Op, def: Operand, srcs: &[Operand], offset0: u16) -> Inst {
    inst(op, def, srcs).with_fields(Fields::Ds(Ds { offset0, ..Ds::default() }))
}

fn flat(op: Op, def: Operand, srcs: &[Operand], offset: i32) -> Inst {
    inst(op, def, srcs).with_fields(Fields::Flat(Flat { offset, ..Flat::default() }))
}

/// Points `FLAT_SCRATCH` at the ring plus `offset`.
fn set_up_scratch(offset: Operand) -> [Inst; 4] {
    let set = |register: u16, from| {
        Inst::new(Op::s_setreg_b32, &[], &[from]).with_fields(Fields::Imm(31 << 11 | register))
    };
    [
        inst(Op::s_add_u32, s(20), &[s(SCRATCH_RING), offset]),
        inst(Op::s_addc_u32, s(21), &[s(SCRATCH_RING + 1), int(0)]),
        set(20, s(20)),
        set(21, s(21)),
    ]
}

/// Uploads code with room for the prefetcher, and gives its address to `register` and the next.
fn load_code(device: &mut Device, register: wavec_sim::registers::Register, words: &[u32]) {
    let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    bytes.resize(device.gpu().fetched_bytes(bytes.len() as u32) as usize, 0);
    let address = device.memory.upload(&bytes);
    device.registers.set_words(register, &[(address >> 8) as u32, 0]);
}

/// A workgroup with 16 VGPRs, 1 KiB of LDS, 1 KiB of scratch for each wave, and the data.
struct Bench {
    device: Device,
    target: Target,
    data: u64,
}

impl Bench {
    fn new(wave_size: WaveSize, invocations: u32) -> Self {
        Self::of(Gpu::Gfx1030, wave_size, invocations)
    }

    /// One wave64.
    fn on(gpu: Gpu) -> Self {
        Self::of(gpu, WaveSize::Wave64, 64)
    }

    fn of(gpu: Gpu, wave_size: WaveSize, invocations: u32) -> Self {
        let mut device = Device::new(gpu);
        let words: Vec<u8> = (1000..1000 + DATA_WORDS).flat_map(u32::to_le_bytes).collect();
        let (data, ring) = (device.memory.upload(&words), device.memory.allocate(4096));
        let descriptor = BufferDescriptor::raw(data, 4 * DATA_WORDS).encode(gpu.generation());
        let addresses = [data, data >> 32, ring, ring >> 32].map(|half| half as u32);
        device
            .registers
            .set_words(compute_user_data_0::REGISTER, &[descriptor, addresses].concat());
        device.registers.set_words(compute_num_thread_x::REGISTER, &[invocations, 1, 1]);
        device.registers.set_address(compute_dispatch_scratch_base_lo::REGISTER, ring);
        device.registers.set_word(compute_pgm_rsrc3::REGISTER, 0);
        device.registers.set_word(compute_resource_limits::REGISTER, 0);
        let is_wave32 = wave_size == WaveSize::Wave32;
        for (field, value) in [
            (compute_pgm_rsrc1::VGPRS, if is_wave32 { 1 } else { 3 }),
            (
                compute_pgm_rsrc1::SGPRS,
                if gpu.has_quirk(Quirk::SgprInitNeedsFixedCount) { 11 } else { 5 },
            ),
            (compute_pgm_rsrc1::FLOAT_MODE, 0xc0),
            (compute_pgm_rsrc1::DX10_CLAMP, 1),
            (compute_pgm_rsrc1::WGP_MODE, 1),
            (compute_pgm_rsrc2::USER_SGPR, 8),
            (compute_pgm_rsrc2::SCRATCH_EN, 1),
            (compute_pgm_rsrc2::LDS_SIZE, 1024 / gpu.lds_encoding_step()),
            (compute_tmpring_size::WAVES, 4),
            (compute_tmpring_size::WAVESIZE, 1024 / gpu.scratch_step()),
        ] {
            device.registers.set(field, value);
        }
        Self { device, target: Target::new(gpu, wave_size), data }
    }

    fn wave64() -> Self {
        Self::new(WaveSize::Wave64, 64)
    }

    fn encode(&self, program: &[Inst]) -> Vec<u32> {
        let first = inst(Op::v_lshlrev_b32, OWN_WORD, &[int(2), v(0)]);
        let mut words = Vec::new();
        for inst in [&[first], program, &[Inst::sopp(Op::s_endpgm, 0)]].concat() {
            wavec_isa::encode(self.target, &inst, &mut words)
                .unwrap_or_else(|e| panic!("{inst:?}: {e}"));
        }
        words
    }

    /// Returns the data after the run.
    fn run_words(&mut self, words: &[u32]) -> Result<Vec<u32>, Fault> {
        load_code(&mut self.device, compute_pgm_lo::REGISTER, words);
        self.device.dispatch_direct([1, 1, 1], dispatch_initiator(self.target.wave_size))?;
        let data = self.device.memory.read(self.data, 4 * DATA_WORDS as usize).unwrap();
        Ok(data.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    fn run(&mut self, program: &[Inst]) -> Result<Vec<u32>, Fault> {
        self.run_words(&self.encode(program))
    }

    fn wait_for_loads(&self) -> Vec<Inst> {
        match self.target.generation() {
            Generation::Gfx12 => {
                vec![Inst::sopp(Op::s_wait_loadcnt_dscnt, 0), Inst::sopp(Op::s_wait_kmcnt, 0)]
            }
            _ => vec![wait_all()],
        }
    }

    /// Each lane's `v1` after the program.
    fn lanes(&mut self, program: &[Inst]) -> Vec<u32> {
        let all_lanes = inst(Op::s_mov_b64, Operand::Reg(Reg::EXEC), &[int(-1)]);
        let end =
            [&self.wait_for_loads()[..], &[all_lanes], &[buffer_store(self.target.gpu, v(1))]]
                .concat();
        let mut data = self.run(&[program, &end].concat()).unwrap();
        data.truncate(self.target.wave_size.lanes() as usize);
        data
    }

    fn fault(&mut self, program: &[Inst]) -> FaultKind {
        self.run(program).expect_err("the check did not fire").kind
    }
}

#[test]
fn cycles_count_latency_only_where_it_is_waited_for() {
    let cycles = |program: &[Inst]| {
        let mut bench = Bench::wave64();
        bench.run(program).unwrap();
        bench.device.counters().cycles
    };
    let far = buffer(
        Op::buffer_load_dword,
        v(2),
        OWN_WORD,
        NONE,
        Buffer { offset: 512, ..Buffer::default() },
    );
    let serial = cycles(&[load(v(1), OWN_WORD), wait_all(), far, wait_all()]);
    let overlapped = cycles(&[load(v(1), OWN_WORD), far, wait_all(), wait_all()]);
    assert!((320..350).contains(&overlapped) && serial >= 640, "{overlapped} and {serial}");
    assert!(
        cycles(&[mov(v(1), v(0)), mov(v(2), v(1))]) > cycles(&[mov(v(1), v(0)), mov(v(2), v(0))])
    );
}

#[test]
fn counters_and_coverage_follow_the_branches() {
    let mut bench = Bench::new(WaveSize::Wave32, 64);
    bench.run(&[Inst::sopp(Op::s_branch, 1), mov(v(1), v(0))]).unwrap();
    let counters = bench.device.counters();
    assert_eq!((counters.waves, counters.executed), (2, 6));
    assert_eq!(bench.device.coverage()[0].offsets, [0, 4, 12]);
}

#[test]
fn a_trace_shows_one_lane_of_one_wave() {
    let mut bench = Bench::new(WaveSize::Wave32, 64);
    bench.device.options.trace = Some(wavec_sim::TraceFilter { wave: 1, lane: 2 });
    bench.run(&[]).unwrap();
    let lines: Vec<&str> = bench.device.trace().lines().collect();
    assert!(lines.len() == 2 && lines[0].ends_with("v15=0x88"), "{lines:?}");
}
