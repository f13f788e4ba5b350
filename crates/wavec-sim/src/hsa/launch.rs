//! Fills a kernel's argument block, turns its descriptor into register values, and dispatches it.

use wavec_isa::descriptor::{
    BoundsCheck, BufferDescriptor, BufferFields, KernelDescriptor, KernelInput,
};
use wavec_isa::{Feature, Generation, Quirk, WaveSize};

use super::{Grid, Kernel, invalid};
use crate::compute::{ORDERED_APPEND_ENBL, dispatch_initiator};
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::registers::{
    compute_dispatch_scratch_base_lo, compute_num_thread_x, compute_num_thread_y,
    compute_num_thread_z, compute_pgm_lo, compute_pgm_rsrc1, compute_pgm_rsrc2 as rsrc2,
    compute_pgm_rsrc3, compute_resource_limits, compute_tmpring_size as tmpring,
    compute_user_data_0,
};
use crate::wave::{Junk, PRIVATE_APERTURE, SHARED_APERTURE};

/// What HIP gives each lane for calls of unknown depth.
const STACK_BYTES: u32 = 1024;
const MAX_PRIVATE_BYTES: u32 = 128 << 10;
const MAX_ARGUMENT_BYTES: u32 = 1 << 20;
const MAX_INVOCATIONS: u32 = 1024;
const CODE_ALIGNMENT: u64 = 256;
const PACKET_TYPE_KERNEL_DISPATCH: u32 = 2;
/// The word of the queue that has the high half of the LDS aperture. That of scratch follows.
const QUEUE_APERTURES: usize = 16;

/// One launch, as far as it is known.
struct Launch<'a> {
    kernel: &'a Kernel,
    descriptor: KernelDescriptor,
    grid: Grid,
    /// With what the arguments add.
    shared_bytes: u32,
    /// For one lane, with any stack.
    private_bytes: u32,
    /// The addresses of the argument block and the scratch ring.
    arguments: u64,
    ring: u64,
    /// What to free afterwards.
    allocations: Vec<u64>,
}

impl Device {
    /// Runs a kernel, as `hipModuleLaunchKernel` does: `arguments` has the bytes of each one that is
    /// not hidden. For an OpenCL `local` pointer, give the size of its memory as a 32-bit number.
    ///
    /// It replaces all register values.
    pub fn launch_kernel(
        &mut self,
        kernel: &Kernel,
        grid: Grid,
        arguments: &[impl AsRef<[u8]>],
    ) -> Result<(), Fault> {
        let descriptor = self.kernel_descriptor(kernel.descriptor)?;
        let stack = if descriptor.has_dynamic_stack { STACK_BYTES } else { 0 };
        let mut launch = Launch {
            kernel,
            descriptor,
            grid,
            shared_bytes: descriptor.shared_bytes,
            private_bytes: descriptor.private_bytes.saturating_add(stack),
            arguments: 0,
            ring: 0,
            allocations: Vec::new(),
        };
        launch.check_grid()?;
        let block = launch.argument_block(arguments, self.options.junk_seed)?;
        launch.arguments = launch.upload(self, &block);
        let wave_size = if descriptor.is_wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let outcome = launch
            .set_registers(self)
            // The firmware chooses the initiator, and promises nothing of ordered append.
            .map(|()| dispatch_initiator(wave_size) | ORDERED_APPEND_ENBL)
            .and_then(|initiator| self.dispatch_direct(grid.groups, initiator));
        launch.allocations.iter().try_for_each(|&address| self.memory.free(address))?;
        outcome
    }

    pub(super) fn kernel_descriptor(&self, address: u64) -> Result<KernelDescriptor, Fault> {
        let (bytes, _) = self.memory.read(address, KernelDescriptor::BYTES)?.as_chunks();
        let words = std::array::from_fn(|index| u32::from_le_bytes(bytes[index]));
        let descriptor = KernelDescriptor::decode(&words);
        let entry = address.wrapping_add_signed(descriptor.entry_offset);
        if !address.is_multiple_of(KernelDescriptor::BYTES as u64)
            || !entry.is_multiple_of(CODE_ALIGNMENT)
        {
            return Err(invalid("the kernel or its descriptor is misaligned"));
        }
        if descriptor.encode() != words || rsrc2::LDS_SIZE.extract(descriptor.resources[1]) != 0 {
            return Err(invalid("a reserved field of the kernel descriptor is not zero"));
        }
        Ok(descriptor)
    }
}

impl Launch<'_> {
    fn invocations(&self) -> u32 {
        self.grid.group_size.into_iter().fold(1, u32::saturating_mul)
    }

    fn lanes(&self) -> u32 {
        if self.descriptor.is_wave32 { 32 } else { 64 }
    }

    fn check_grid(&self) -> Result<(), Fault> {
        let Grid { groups, group_size } = self.grid;
        if let Some([x, y, z]) = self.kernel.workgroup_size.filter(|&size| size != group_size) {
            return Err(invalid(format!("the kernel needs a workgroup of {x} x {y} x {z}")));
        }
        let most = self.kernel.max_invocations.min(MAX_INVOCATIONS);
        if !(1..=most).contains(&self.invocations()) {
            return Err(invalid(format!("the kernel's workgroup has 1 to {most} invocations")));
        }
        if (0..3).any(|axis| groups[axis].checked_mul(group_size[axis]).is_none()) {
            return Err(invalid("the grid has 2^32 invocations or more along an axis"));
        }
        Ok(())
    }

    /// What the metadata does not name holds junk.
    fn argument_block(&mut self, given: &[impl AsRef<[u8]>], seed: u32) -> Result<Vec<u8>, Fault> {
        let Kernel { name, arguments, argument_bytes, .. } = self.kernel;
        let (hidden, own): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|argument| argument.kind.starts_with("hidden_"));
        if own.len() != given.len() {
            let counts = format!("{} arguments, not {}", own.len(), given.len());
            return Err(invalid(format!("the kernel `{name}` takes {counts}")));
        }
        let fits = |end: Option<u32>| end.is_some_and(|end| end <= *argument_bytes);
        if *argument_bytes > MAX_ARGUMENT_BYTES
            || !arguments.iter().all(|argument| fits(argument.offset.checked_add(argument.size)))
        {
            return Err(invalid("the kernel's arguments do not fit their block"));
        }
        let mut junk = Junk(seed);
        let mut block: Vec<u8> = (0..*argument_bytes).map(|_| junk.next() as u8).collect();
        for (index, (argument, value)) in own.into_iter().zip(given).enumerate() {
            let place = &mut block[argument.offset as usize..][..argument.size as usize];
            let value = value.as_ref();
            if value.len() != place.len() {
                let sizes = format!("{} bytes, not {}", place.len(), value.len());
                return Err(invalid(format!("argument {index} of `{name}` has {sizes}")));
            }
            match (argument.kind.as_str(), value.try_into().map(u32::from_le_bytes)) {
                ("by_value" | "global_buffer" | "image" | "sampler", _) => {
                    place.copy_from_slice(value)
                }
                ("dynamic_shared_pointer", Ok(bytes)) => {
                    let alignment = argument.pointee_alignment.unwrap_or(1);
                    let start = self.shared_bytes.checked_next_multiple_of(alignment);
                    self.shared_bytes = start.map_or(u32::MAX, |start| start.saturating_add(bytes));
                    place.copy_from_slice(&start.unwrap_or(0).to_le_bytes());
                }
                (kind, _) => {
                    return Err(
                        FaultKind::Unsupported(format!("an argument of kind {kind}")).into()
                    );
                }
            }
        }
        for argument in hidden {
            let place = &mut block[argument.offset as usize..][..argument.size as usize];
            place.fill(0);
            let value = self.hidden_value(&argument.kind).to_le_bytes();
            place.iter_mut().zip(value).for_each(|(place, byte)| *place = byte);
        }
        Ok(block)
    }

    /// The others are zero: offsets, remainders, and pointers to services of the host.
    fn hidden_value(&self, kind: &str) -> u32 {
        let Grid { groups, group_size } = self.grid;
        match kind {
            "hidden_block_count_x" => groups[0],
            "hidden_block_count_y" => groups[1],
            "hidden_block_count_z" => groups[2],
            "hidden_group_size_x" => group_size[0],
            "hidden_group_size_y" => group_size[1],
            "hidden_group_size_z" => group_size[2],
            "hidden_grid_dims" => self.dimensions(),
            "hidden_dynamic_lds_size" => self.shared_bytes - self.descriptor.shared_bytes,
            "hidden_shared_base" => (SHARED_APERTURE >> 32) as u32,
            "hidden_private_base" => (PRIVATE_APERTURE >> 32) as u32,
            _ => 0,
        }
    }

    /// In invocations.
    fn extent(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.grid.groups[axis] * self.grid.group_size[axis])
    }

    fn dimensions(&self) -> u32 {
        self.extent().iter().rposition(|&side| side > 1).unwrap_or(0) as u32 + 1
    }

    fn upload(&mut self, device: &mut Device, bytes: &[u8]) -> u64 {
        *self.allocations.push_mut(device.memory.upload(bytes))
    }

    fn set_registers(&mut self, device: &mut Device) -> Result<(), Fault> {
        let (gpu, descriptor) = (device.gpu, self.descriptor);
        if self.shared_bytes > gpu.max_lds_bytes() || self.private_bytes > MAX_PRIVATE_BYTES {
            return Err(invalid("the kernel needs more LDS or scratch memory than the GPU has"));
        }
        let registers = &mut device.registers;
        let resources = [compute_pgm_rsrc1::REGISTER, rsrc2::REGISTER, compute_pgm_rsrc3::REGISTER];
        for (register, word) in resources.into_iter().zip(descriptor.resources) {
            registers.set_word(register, word);
        }
        registers.set_word(compute_resource_limits::REGISTER, 0);
        registers.set(rsrc2::LDS_SIZE, self.shared_bytes.div_ceil(gpu.lds_encoding_step()));
        let [x, y, z] = self.grid.group_size;
        registers.set(compute_num_thread_x::NUM_THREAD_FULL, x);
        registers.set(compute_num_thread_y::NUM_THREAD_FULL, y);
        registers.set(compute_num_thread_z::NUM_THREAD_FULL, z);

        // One wave more than a workgroup has, so that no wave's offset is always zero.
        let waves = self.invocations().div_ceil(self.lanes()) + 1;
        let steps = (self.private_bytes * self.lanes()).div_ceil(gpu.scratch_step());
        registers.set(tmpring::WAVES, waves);
        registers.set(tmpring::WAVESIZE, steps);
        // Before GFX9, flat instructions find the ring by 32 bits.
        let window = if gpu.has(Feature::GlobalAddressing) { 1 << 32 } else { 0 };
        let ring_bytes = (steps * gpu.scratch_step()) as usize * waves as usize;
        self.ring = *self.allocations.push_mut(device.memory.allocate_from(window, ring_bytes));

        let mut user_data = Vec::new();
        for input in KernelInput::ALL {
            if descriptor.inputs & input.bit() != 0 {
                user_data.extend(self.input(device, input)?);
            }
        }
        let registers = &mut device.registers;
        let count = registers.get(rsrc2::USER_SGPR);
        if (count as usize) < user_data.len() {
            return Err(invalid("the kernel descriptor enables more user SGPRs than it counts"));
        }
        let system = [rsrc2::TGID_X_EN, rsrc2::TGID_Y_EN, rsrc2::TGID_Z_EN, rsrc2::TG_SIZE_EN];
        let sgprs = count + system.into_iter().map(|field| registers.get(field)).sum::<u32>();
        if gpu.has_quirk(Quirk::KernelNeedsSixteenSgprs) && descriptor.is_wave32 && sgprs < 16 {
            return Err(FaultKind::Hazard("a wave32 kernel starts with fewer than 16 SGPRs").into());
        }

        registers.set_words(compute_user_data_0::REGISTER, &user_data);
        registers.set_words(compute_pgm_lo::REGISTER, &halves(self.kernel.entry >> 8));
        registers.set_address(compute_dispatch_scratch_base_lo::REGISTER, self.ring);
        Ok(())
    }

    /// The user SGPRs of one input.
    fn input(&mut self, device: &mut Device, input: KernelInput) -> Result<Vec<u32>, Fault> {
        let gpu = device.gpu;
        let private_bytes = self.private_bytes.next_multiple_of(4);
        let table = match input {
            KernelInput::ScratchDescriptor | KernelInput::FlatScratch
                if gpu.has(Feature::ArchitectedScratch) =>
            {
                return Err(invalid(format!("{gpu} passes no scratch address in SGPRs")));
            }
            KernelInput::ScratchDescriptor => return Ok(self.scratch_descriptor(gpu.generation())),
            KernelInput::FlatScratch if gpu.has(Feature::GlobalAddressing) => {
                return Ok(halves(self.ring).into());
            }
            KernelInput::FlatScratch => return Ok(vec![self.ring as u32, private_bytes]),
            KernelInput::PrivateBytes => return Ok(vec![private_bytes]),
            KernelInput::Arguments => return Ok(halves(self.arguments).into()),
            KernelInput::DispatchId => return Ok(vec![0, 0]),
            KernelInput::Packet => self.packet(),
            KernelInput::Queue => {
                let mut queue = vec![0; QUEUE_APERTURES];
                queue.extend([SHARED_APERTURE, PRIVATE_APERTURE].map(|base| (base >> 32) as u32));
                queue
            }
        };
        let bytes: Vec<u8> = table.into_iter().flat_map(u32::to_le_bytes).collect();
        Ok(halves(self.upload(device, &bytes)).into())
    }

    fn scratch_descriptor(&self, generation: Generation) -> Vec<u32> {
        let ring = BufferDescriptor {
            swizzle_element_bytes: Some(4),
            index_stride: self.lanes(),
            add_lane: true,
            bounds_check: BoundsCheck::Empty,
            ..BufferDescriptor::raw(self.ring, u32::MAX)
        };
        let mut words = ring.encode(generation);
        if matches!(generation, Generation::Gfx8 | Generation::Gfx9) {
            // With the lane added, these bits extend the stride.
            BufferFields::of(generation).format.set(&mut words, 0u32);
        }
        words.into()
    }

    /// The AQL kernel dispatch packet.
    fn packet(&self) -> Vec<u32> {
        let [x, y, z] = self.grid.group_size;
        let mut words = vec![self.dimensions() << 16 | PACKET_TYPE_KERNEL_DISPATCH, y << 16 | x, z];
        words.extend(self.extent());
        words.extend([self.private_bytes, self.shared_bytes]);
        // The last two are reserved, and the completion signal.
        words.extend([self.kernel.descriptor, self.arguments, 0, 0].into_iter().flat_map(halves));
        words
    }
}

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}
