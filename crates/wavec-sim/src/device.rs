//! The simulated GPU as a driver sees it.

use wavec_isa::Gpu;
use wavec_isa::registers::Register;

use crate::fault::Fault;
use crate::float::Round;
use crate::mailbox::Mailbox;
use crate::memory::{Memory, Unmapped};
use crate::profile::Profile;
use crate::registers::RegisterFile;
use crate::workgroup::Launches;

/// How the simulator runs. What a correct shader computes depends on none of these, except in
/// its last bits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The steps that one wave may take. Most instructions are one step, and accesses to memory
    /// more. The steps that a wave waits for at a barrier count as its own.
    pub step_budget: u64,
    /// The instructions that one dispatch or draw may execute, summed over its waves.
    pub launch_budget: u64,
    /// Chooses the junk in unwritten registers, LDS and scratch.
    pub junk_seed: u32,
    /// Runs workgroups, waves and the lanes of a store or an atomic last to first.
    pub reverse_order: bool,
    /// The instructions that a wave runs before the next of its workgroup has a turn.
    pub time_slice: std::num::NonZeroU32,
    /// How arithmetic rounds where the shader asks for the nearest value.
    pub rounding: Round,
    /// Overrides `rounding`: each instruction rounds up or down, at random from this seed.
    pub rounding_seed: Option<u32>,
    /// The units in the last place that are added to the magnitude of each normal result of a
    /// function such as `v_rcp_f32`. The hardware promises no better than -1 to 1.
    pub transcendental_error: i8,
    /// From GFX11 on: the firmware has turned conformant truncation on. Code may rely on that.
    pub conformant_truncation: bool,
    /// Gives an ordinary number in place of each NaN that arithmetic returns, and of each infinity
    /// from a function such as `v_rcp_f32`. Vulkan leaves those results undefined.
    pub replace_undefined_floats: bool,
    pub implicit_lod: ImplicitLod,
    /// Faults on loads that the caches may answer with old data. A shader that lacks a barrier or
    /// `coherent` sets these checks off however well it is compiled.
    pub check_coherence: bool,
    /// Demands only what RADV's code in Mesa 25.0 guards against, on its null device.
    /// `docs/simulator.md` lists the cases.
    pub mesa_25_rules: bool,
    /// Faults on a register that the hardware needs and no one has written, on a write where the
    /// GPU has no such register, and on values that hang a real draw. Without it, the first reads
    /// as zero, for a shader whose driver's other registers are unknown.
    pub check_registers: bool,
    /// Where LLVM guards against less than Mesa does, demands only that: for code from LLVM.
    /// `docs/simulator.md` lists the cases.
    pub llvm_rules: bool,
    /// The threads of the host that may run waves at once. With more than one, only the modelled
    /// misses of the scalar cache may differ.
    pub threads: std::num::NonZeroUsize,
    /// Records instructions and their results in [`Device::trace`].
    pub trace: Option<TraceFilter>,
    /// Records what each instruction costs, for [`Device::take_profile`]. Waves then run on one thread.
    pub profile: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            step_budget: 50_000_000,
            launch_budget: u64::MAX,
            junk_seed: 0,
            reverse_order: false,
            time_slice: const { std::num::NonZeroU32::new(4096).unwrap() },
            rounding: Round::Nearest,
            rounding_seed: None,
            transcendental_error: 0,
            conformant_truncation: false,
            replace_undefined_floats: false,
            implicit_lod: ImplicitLod::Derived,
            check_coherence: true,
            mesa_25_rules: false,
            check_registers: true,
            llvm_rules: false,
            threads: std::num::NonZeroUsize::MIN,
            trace: None,
            profile: false,
        }
    }
}

/// Where a pixel shader's implicit level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImplicitLod {
    /// From the quad, as on the hardware.
    Derived,
    /// This level where a quad samples without one of its pixels. Vulkan leaves that undefined.
    ConstantIfDivergent(u8),
    Constant(u8),
}

/// What a trace shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceFilter {
    /// The wave, counting all that the device has launched from 0.
    pub wave: u64,
    /// The lane whose VGPRs are shown.
    pub lane: usize,
}

/// Sums over all waves since the device was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    pub waves: u64,
    pub executed: u64,
    /// What they have spent of their [step budgets](Options::step_budget).
    pub steps: u64,
    /// Modelled cycles from each wave's launch to its end.
    pub cycles: u64,
    /// The part of `cycles` spent waiting: for the ALU, scalar loads, LDS, and all else.
    pub stalls: [u64; 4],
    /// Buffer accesses of single lanes and scalar loads that their descriptor's range refused.
    pub out_of_range: u64,
    /// The vertices that NGG groups have shaded to the end and exported, without those of meshes.
    pub ngg_vertices: u64,
    pub tally: Tally,
}

impl Counters {
    /// Adds what other waves have counted by themselves, without the fixed function.
    pub(crate) fn add_waves(&mut self, other: &Self) {
        self.waves += other.waves;
        self.executed += other.executed;
        self.steps += other.steps;
        self.cycles += other.cycles;
        self.out_of_range += other.out_of_range;
        self.stalls.iter_mut().zip(other.stalls).for_each(|(sum, own)| *sum += own);
    }
}

/// What Vulkan's queries count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    pub input_vertices: u64,
    pub input_primitives: u64,
    pub vertex_invocations: u64,
    pub patches: u64,
    pub evaluation_invocations: u64,
    pub geometry_invocations: u64,
    pub geometry_primitives: u64,
    /// The primitives that the geometry stages left in each stream. Of an NGG group, the fixed
    /// function sees only stream 0.
    pub stream_primitives: [u64; 4],
    /// The room that NGG groups asked for in each buffer of transform feedback, in bytes.
    pub requested_capture_bytes: [u64; 4],
    pub clipper_inputs: u64,
    pub clipper_outputs: u64,
    pub fragment_invocations: u64,
    /// The samples that passed the depth and stencil tests.
    pub samples_passed: u64,
    pub compute_invocations: u64,
}

/// Which instructions of a shader ran.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The shader's address, without sign extension.
    pub address: u64,
    /// The byte offsets of the instructions that ran, rising. A vector instruction counts only
    /// if it had an active lane.
    pub offsets: Vec<u32>,
}

/// One GPU. Write its memory and registers, then launch work; caches are clean at each launch.
pub struct Device {
    pub memory: Memory,
    pub registers: RegisterFile,
    pub options: Options,
    pub(crate) gpu: Gpu,
    pub(crate) counters: Counters,
    pub(crate) trace: String,
    pub(crate) launches: Launches,
    /// For the threads that run drafts.
    pub(crate) helpers: Vec<Launches>,
    /// Of the next NGG group. From GFX12 on it is in a register instead.
    pub(crate) ordered_id: u32,
    pub(crate) corners: usize,
}

impl Device {
    /// A GPU with no memory allocated and junk in all registers.
    pub fn new(gpu: Gpu) -> Self {
        Self {
            memory: Memory::default(),
            registers: RegisterFile::new(gpu.generation()),
            options: Options::default(),
            gpu,
            counters: Counters::default(),
            trace: String::new(),
            launches: Launches::default(),
            helpers: Vec::new(),
            ordered_id: 0,
            corners: 3,
        }
    }

    /// The GPU that is simulated.
    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// Writes one hardware register, by its byte offset on this GPU.
    pub fn write_register(&mut self, register: Register, value: u32) {
        self.registers.write(register.0, value);
    }

    /// Writes consecutive registers, such as the user data.
    pub fn write_registers(&mut self, first: Register, values: &[u32]) {
        (0..).zip(values).for_each(|(index, &value)| self.write_register(first.at(index), value));
    }

    /// Runs a dispatch or a draw. A register that is amiss is the cause of any other fault.
    pub(crate) fn launch<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.begin_launch();
        let outcome = work(self);
        let amiss = self.registers.take_fault().filter(|_| self.options.check_registers);
        amiss.map_or(outcome, |kind| Err(kind.into()))
    }

    /// What has run so far.
    pub fn counters(&self) -> Counters {
        self.counters
    }

    /// The corners of each primitive that the last draw of vertices made.
    pub fn primitive_corners(&self) -> usize {
        self.corners
    }

    /// Frees the code at `address`, and what has been learnt about it.
    pub fn free_code(&mut self, address: u64) -> Result<(), Unmapped> {
        self.launches.forget(address);
        self.memory.free(address)
    }

    /// Which instructions have run, for each shader in the order of first launch.
    pub fn coverage(&self) -> Vec<Coverage> {
        self.launches.coverage()
    }

    /// What the shader at `address` has executed since this was last asked, if it has run with
    /// [`Options::profile`].
    pub fn take_profile(&mut self, address: u64) -> Option<Profile> {
        self.launches.take_profile(address)
    }

    /// Where instrumented code reports to. With one, waves run on one thread.
    pub fn mailbox(&mut self) -> &mut Option<Box<dyn Mailbox>> {
        &mut self.launches.mailbox
    }

    /// The address of the shader that the traced wave ran, without sign extension.
    pub fn traced_shader(&self) -> Option<u64> {
        self.launches.traced_shader
    }

    /// That address and the byte offset, of the last instruction that faulted.
    pub fn faulted_instruction(&self) -> Option<(u64, u32)> {
        self.launches.faulted_instruction
    }

    /// The lines that [`Options::trace`] asked for, each after its byte offset in hex. They stop
    /// at 64 MiB.
    pub fn trace(&self) -> &str {
        &self.trace
    }
}
