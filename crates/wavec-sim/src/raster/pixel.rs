//! Packs quads into pixel waves, runs them, and passes their results on in primitive order.

use std::sync::Arc;

use wavec_isa::Feature;
use wavec_isa::registers::ZOrder;

use super::clip::Clipper;
use super::coarse::{self, Rate};
use super::color::{ColorWriter, Texels};
use super::depth::{DepthStencil, Fragment};
use super::exports::{PixelExports, PixelWave};
use super::inputs::{Attribute, Corners, Launch, ParameterMap};
use super::overlap::Overlaps;
use super::scan::{Planes, Polygon, QUAD, point_in, sample_locations};
use super::{
    Draw, Geometry, LineMode, PolygonMode, Primitive, Rasterizer, Vertex, Viewport, rules,
    user_data,
};
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::interlock::Section;
use crate::memory::Memory;
use crate::parallel::Units;
use crate::registers::{
    PIXEL_PROGRAM, db_shader_control as db, pa_cl_vs_out_cntl, spi_ps_in_control,
    spi_shader_col_format, spi_shader_pgm_rsrc1_ps as rsrc1, spi_shader_pgm_rsrc2_ps as rsrc2,
    spi_shader_pgm_rsrc4_ps, spi_shader_user_data_ps_0,
};
use crate::wave::{Junk, Shader, lanes_of};
use crate::workgroup::Core;

/// Enough waves to share among threads.
const MAX_WAITING_QUADS: usize = 1 << 15;
/// What each pixel of a quad adds to its alpha's share of the samples, before that is rounded down.
const COVERAGE_DITHER: [f32; 4] = [0.875, 0.375, 0.125, 0.625];

/// One polygon of a primitive, with all that its pixels share.
#[derive(Clone)]
pub(super) struct Surface {
    pub planes: Planes,
    pub attributes: Arc<[Attribute]>,
    pub is_back: bool,
    pub layer: u32,
    /// 0 for a point, 1 for a line and 2 for a triangle.
    pub kind: u32,
    /// The place of the primitive's first vertex among those that the barycentrics weigh.
    rotation: u32,
    depth_limits: [f32; 2],
}

/// Four lanes of a wave.
#[derive(Clone, Copy)]
pub(super) struct Quad {
    first: [u32; 2],
    pub rate: Rate,
    pub surface: usize,
    /// With sample shading, the sample that these lanes shade.
    pub sample: Option<u8>,
    /// For each lane, the coverage that the shader sees.
    pub covered: [u16; 4],
    /// For each lane, the samples that its results go to. A helper has none.
    pub live: [u16; 4],
}

impl Quad {
    #[inline]
    pub fn pixel(&self, lane: usize) -> [u32; 2] {
        self.rate.pixel(self.first, lane)
    }
}

/// A pixel shader and how it is launched.
struct Program {
    shader: Shader,
    user_data: Vec<u32>,
    loads_rotations: bool,
    loads_collision: bool,
    launch: Launch,
    parameters: ParameterMap,
    framebuffer_size: [u32; 2],
}

impl Program {
    fn new(
        device: &Device,
        draw: &Draw,
        locations: &'static [[u8; 2]],
        junk: u32,
    ) -> Result<Self, FaultKind> {
        let registers = &device.registers;
        Ok(Self {
            shader: Shader {
                shared_vgprs_field: registers.get(rsrc2::SHARED_VGPR_CNT),
                prefetched_lines: registers.get(spi_shader_pgm_rsrc4_ps::INST_PREF_SIZE),
                fp16_overflow: registers.flag(rsrc1::FP16_OVFL),
                lds_bytes: registers.get(rsrc2::EXTRA_LDS_SIZE) * device.gpu.lds_encoding_step(),
                ..device.graphics_shader(
                    PIXEL_PROGRAM,
                    rsrc1::REGISTER,
                    spi_ps_in_control::PS_W32_EN,
                )
            },
            user_data: user_data(device, rsrc2::REGISTER, spi_shader_user_data_ps_0::REGISTER)?,
            loads_rotations: registers.flag(rsrc1::LOAD_PROVOKING_VTX),
            loads_collision: registers.flag(rsrc2::LOAD_COLLISION_WAVEID),
            launch: Launch::new(registers, locations)?,
            parameters: ParameterMap::new(registers, junk)?,
            framebuffer_size: draw.size,
        })
    }

    /// Runs one wave, which comes after `launched` quads.
    fn run(
        &self,
        core: &mut Core,
        quads: &[Quad],
        surfaces: &[Surface],
        mut exports: PixelExports,
        launched: u64,
        section: Option<Section>,
    ) -> Result<PixelExports, Fault> {
        let (mut exec, mut rotations, mut primitive_mask) = (0, 0, 0);
        for (index, quad) in quads.iter().enumerate() {
            let lanes =
                quad.live.iter().rev().fold(0, |lanes, &mask| lanes << 1 | u64::from(mask != 0));
            exec |= lanes << (4 * index);
            rotations |= surfaces[quad.surface].rotation << (2 * index);
            if index > 0 && quad.surface != quads[index - 1].surface {
                primitive_mask |= 1 << (15 + index);
            }
        }
        // The low half is the parameters' place in LDS. It varies so that no constant passes for it.
        primitive_mask |= (launched as u32 % 127 + 1) << 9;
        primitive_mask |= u32::from(self.launch.skips_centroids(quads)) << 31;

        let mut waves = core.new_waves(&self.shader, 1)?;
        let wave = &mut waves[0];
        let system = [
            Some(primitive_mask),
            section.filter(|_| self.loads_collision).map(|it| it.collision(core.gpu)),
            self.loads_rotations.then_some(rotations),
            (self.shader.scratch_bytes != 0 && !core.gpu.has(Feature::ArchitectedScratch))
                .then_some(wave.scratch_offset),
        ];
        let values = self.user_data.iter().copied().chain(system.into_iter().flatten());
        wave.sgprs.iter_mut().zip(values).for_each(|(sgpr, value)| *sgpr = value);
        wave.set_exec(exec);
        wave.section = section;
        (wave.pixels, wave.implicit_lod) = (exec, core.options.implicit_lod);
        self.launch.fill(wave, quads, surfaces)?;

        (exports.launched, exports.valid) = (exec, exec);
        let mut stage = PixelWave {
            exports: &mut exports,
            quads,
            surfaces,
            primitive_mask,
            framebuffer_size: self.framebuffer_size,
        };
        core.run_workgroup(&self.shader, &mut waves, &mut stage)?;
        Ok(exports)
    }
}

/// What a wave has made.
enum Results {
    /// For each colour target, where nothing depends on what memory holds.
    Encoded(Vec<Texels>),
    Exported(Box<PixelExports>),
}

pub(super) struct PixelStage<'a> {
    draw: &'a Draw,
    locations: &'static [[u8; 2]],
    overlaps: Option<Overlaps>,
    /// Whether the state allows fragments of several pixels.
    may_be_coarse: bool,
    program: Option<Program>,
    /// As each wave starts with them.
    exports: PixelExports,
    /// `DB_SHADER_CONTROL` and `PA_CL_VS_OUT_CNTL`.
    depth_control: u32,
    clip_control: u32,
    tests_early: bool,
    alpha_to_coverage: bool,
    depth_stencil: DepthStencil<'a>,
    colors: Vec<ColorWriter<'a>>,
    /// The wave that is being filled.
    quads: Vec<Quad>,
    surfaces: Vec<Surface>,
    /// The quads of the waves that are full and have yet to run. `surfaces` has theirs too.
    waiting: Vec<Quad>,
    primitives_seen: u32,
    pub quads_launched: u64,
}

impl<'a> PixelStage<'a> {
    pub fn new(device: &Device, draw: &'a Draw) -> Result<Self, FaultKind> {
        let (registers, generation) = (&device.registers, device.gpu.generation());
        let samples = draw.multisample.samples;
        let locations = sample_locations(samples)
            .ok_or_else(|| FaultKind::InvalidState(format!("{samples} samples for each pixel")))?;
        let junk = Junk(device.options.junk_seed).next();
        let exports = PixelExports::new(device.gpu, registers, junk)?;
        rules::check_pixels(device, draw)?;
        let alpha_to_coverage = draw.multisample.alpha_to_coverage
            && registers.flag(spi_shader_col_format::COL0_EXPORT_FORMAT)
            && !registers.flag(db::ALPHA_TO_MASK_DISABLE);
        let decides = [
            db::KILL_ENABLE,
            db::Z_EXPORT_ENABLE,
            db::STENCIL_TEST_VAL_EXPORT_ENABLE,
            db::MASK_EXPORT_ENABLE,
        ];
        let must_be_late =
            alpha_to_coverage || decides.into_iter().any(|field| registers.flag(field));
        let may_be_coarse = device.gpu.has(Feature::VariableRateShading)
            && samples as usize <= coarse::MAX_SAMPLES
            && !draw.multisample.sample_shading
            && !registers.flag(db::MASK_EXPORT_ENABLE);
        let mut colors = Vec::new();
        for (target, route) in draw.colors.iter().zip(exports.routes) {
            if let (Some(target), Some(route)) = (target, route) {
                colors.push(ColorWriter::new(device.gpu, draw, target, route)?);
            }
        }
        // The hardware skips a shader whose results nothing takes, unless it is told not to.
        let runs = !colors.is_empty() || must_be_late || registers.flag(db::EXEC_ON_NOOP);
        Ok(Self {
            draw,
            locations,
            overlaps: Overlaps::new(registers, samples),
            may_be_coarse,
            program: runs.then(|| Program::new(device, draw, locations, junk)).transpose()?,
            exports,
            depth_control: registers.word(db::REGISTER),
            clip_control: registers.word(pa_cl_vs_out_cntl::REGISTER),
            tests_early: !runs
                || registers.flag(db::DEPTH_BEFORE_SHADER)
                || registers.get(db::Z_ORDER) == ZOrder::EarlyThenLate as u32 && !must_be_late,
            alpha_to_coverage,
            depth_stencil: DepthStencil::new(generation, draw)?,
            colors,
            quads: Vec::new(),
            surfaces: Vec::new(),
            waiting: Vec::new(),
            primitives_seen: 0,
            quads_launched: 0,
        })
    }

    /// Shades the primitives, but for a last wave that is not full yet.
    pub fn rasterize(&mut self, device: &mut Device, geometry: &Geometry) -> Result<(), Fault> {
        for primitive in &geometry.primitives {
            let vertices = primitive.vertices.map(|index| &geometry.vertices[index]);
            self.primitive(device, primitive, &vertices[..geometry.corners])?;
        }
        self.run_waiting(device)
    }

    fn primitive(
        &mut self,
        device: &mut Device,
        primitive: &Primitive,
        exported: &[&Vertex],
    ) -> Result<(), Fault> {
        let draw = self.draw;
        let provoking =
            exported[if draw.rasterizer.provoking_last { exported.len() - 1 } else { 0 }];
        let Some(viewport) =
            draw.viewports.get(provoking.viewport as usize).or(draw.viewports.first())
        else {
            return Ok(());
        };
        // The hardware is free to rotate a triangle. This does so whenever the shader can tell.
        let may_rotate =
            exported.len() == 3 && self.program.as_ref().is_some_and(|p| p.loads_rotations);
        self.primitives_seen = self.primitives_seen.wrapping_add(1);
        let rotation = if may_rotate { self.primitives_seen % 3 } else { 0 };
        let mut weighed = exported.to_vec();
        weighed.rotate_right(rotation as usize);

        let clip_mask = pa_cl_vs_out_cntl::CLIP_DIST_ENA.extract(self.clip_control);
        let cull_mask = pa_cl_vs_out_cntl::CULL_DIST_ENA.extract(self.clip_control);
        let shapes = Clipper { draw, viewport, clip_mask, cull_mask }.shapes(&weighed);
        device.counters.tally.clipper_inputs += 1;
        device.counters.tally.clipper_outputs += u64::from(!shapes.polygons.is_empty());
        if shapes.polygons.is_empty() {
            return Ok(());
        }
        let corners = Corners {
            weighed: &weighed,
            exported,
            provoking,
            primitive_parameters: &primitive.parameters,
        };
        let attributes =
            self.program.as_ref().map(|program| program.parameters.attributes(&corners));
        let attributes: Arc<[Attribute]> = attributes.unwrap_or_default().into();
        let Rasterizer { coarse_shading, rate_combiner, .. } = draw.rasterizer;
        let rate = Rate::combined(coarse_shading, rate_combiner, provoking.coarse_shading);
        if rate.is_coarse() && !self.may_be_coarse {
            let what =
                "coarse shading before GFX10.3, by sample, with 8 samples or with an exported mask";
            return Err(FaultKind::Unsupported(what.into()).into());
        }
        let [near, far] = viewport.depth_range;
        for corners in &shapes.polygons {
            let Some(polygon) = Polygon::new(corners) else { continue };
            let mut surface = Surface {
                planes: polygon.planes,
                attributes: attributes.clone(),
                is_back: shapes.is_back,
                layer: provoking.layer,
                kind: exported.len() as u32 - 1,
                rotation,
                depth_limits: if draw.rasterizer.depth_clamp {
                    [near.min(far), near.max(far)]
                } else if draw.rasterizer.unrestricted_depth {
                    [f32::NEG_INFINITY, f32::INFINITY]
                } else {
                    [0.0, 1.0]
                },
            };
            if exported.len() == 3 {
                surface.planes.z.raise(self.depth_stencil.bias(corners, &polygon.planes.z));
            }
            self.surfaces.truncate(
                self.quads.last().or(self.waiting.last()).map_or(0, |quad| quad.surface + 1),
            );
            self.surfaces.push(surface);
            let scissor = scissor(draw, viewport, exported.len() == 3);
            let mut fine = Vec::new();
            let is_line = exported.len() == 2
                || exported.len() == 3 && draw.rasterizer.polygon_mode == PolygonMode::Line;
            let locations = match draw.rasterizer.line_mode {
                LineMode::Bresenham if is_line => &[[8; 2]; 8][..self.locations.len()],
                _ => self.locations,
            };
            polygon.for_each_quad(scissor, locations, |first, masks| {
                let covered = masks.map(|mask| u16::from(mask & draw.multisample.mask as u8));
                if rate.is_coarse() {
                    fine.push((first, covered));
                    return Ok(());
                }
                self.quad(device, first, rate, covered)
            })?;
            for (first, covered) in rate.join(&fine) {
                self.quad(device, first, rate, covered)?;
            }
        }
        Ok(())
    }

    /// Takes a quad of the newest surface.
    fn quad(
        &mut self,
        device: &mut Device,
        first: [u32; 2],
        rate: Rate,
        covered: [u16; 4],
    ) -> Result<(), Fault> {
        let surface = self.surfaces.len() - 1;
        let mut quad = Quad { first, rate, surface, sample: None, covered, live: covered };
        if self.tests_early {
            for lane in (0..QUAD.len()).filter(|_| !self.depth_stencil.is_off()) {
                quad.live[lane] =
                    self.test(&mut device.memory, &quad, lane, quad.live[lane], None, None)?;
            }
            device.counters.tally.samples_passed +=
                u64::from(bytemuck::must_cast::<_, u64>(quad.live).count_ones());
            if db::PRE_SHADER_DEPTH_COVERAGE_ENABLE.extract(self.depth_control) != 0 {
                quad.covered = quad.live;
            }
        }
        let Some(program) = &self.program else { return Ok(()) };
        let capacity = program.shader.wave_size.lanes() as usize / QUAD.len();
        let is_per_sample = self.draw.multisample.sample_shading;
        for sample in 0..if is_per_sample { self.locations.len() as u8 } else { 1 } {
            let live = quad.live.map(|mask| if is_per_sample { mask & 1 << sample } else { mask });
            if live != [0; 4] {
                let quad = Quad { sample: is_per_sample.then_some(sample), live, ..quad };
                if self.overlaps.is_some() {
                    self.keep_order(device, &quad)?;
                }
                self.quads.push(Quad { surface: self.surfaces.len() - 1, ..quad });
            }
            if self.quads.len() == capacity {
                self.waiting.append(&mut self.quads);
                let may_wait = device.may_draft() && self.overlaps.is_none();
                if self.waiting.len() >= MAX_WAITING_QUADS || !may_wait {
                    self.run_waiting(device)?;
                }
            }
        }
        Ok(())
    }

    /// Makes sure that the open wave has none of the pixels of the quad that it is to get.
    #[cold]
    fn keep_order(&mut self, device: &mut Device, quad: &Quad) -> Result<(), Fault> {
        let layer = self.surfaces[self.surfaces.len() - 1].layer;
        if self.overlaps.as_mut().is_some_and(|it| it.collides(quad, layer)) {
            self.flush(device)?;
        }
        self.overlaps.iter_mut().for_each(|it| it.add(quad, layer));
        Ok(())
    }

    /// Runs all that is left, though the last wave may not be full.
    pub fn flush(&mut self, device: &mut Device) -> Result<(), Fault> {
        self.waiting.append(&mut self.quads);
        self.run_waiting(device)
    }

    fn run_waiting(&mut self, device: &mut Device) -> Result<(), Fault> {
        let Some(program) = self.program.as_ref().filter(|_| !self.waiting.is_empty()) else {
            return Ok(());
        };
        let capacity = program.shader.wave_size.lanes() as usize / QUAD.len();
        let waves = Vec::from_iter(self.waiting.chunks(capacity));
        // Ordered waves come here one by one.
        let section = self.overlaps.as_mut().map(Overlaps::close_wave);
        let run = |core: &mut Core, index: u128| {
            let launched = self.quads_launched + index as u64 * capacity as u64;
            let quads = waves[index as usize];
            let exports = program.run(
                core,
                quads,
                &self.surfaces,
                self.exports.clone(),
                launched,
                section,
            )?;
            Ok((exports.launched.count_ones(), self.encode(quads, exports)))
        };
        let units = Units { shader: &program.shader, waves: 1, count: waves.len() as u128, run };
        device.run_units(&units, |device, index, (invocations, results)| {
            device.counters.tally.fragment_invocations += u64::from(invocations);
            Ok(self.merge_wave(device, waves[index as usize], results)?)
        })?;
        self.quads_launched += self.waiting.len() as u64;
        self.waiting.clear();
        // The newest surface may have more quads to come.
        let done = self.quads.first().map_or(self.surfaces.len() - 1, |quad| quad.surface);
        self.surfaces.drain(..done);
        self.quads.iter_mut().for_each(|quad| quad.surface -= done);
        Ok(())
    }

    fn encode(&self, quads: &[Quad], exports: PixelExports) -> Results {
        let keeps_coverage = self.tests_early
            && !self.alpha_to_coverage
            && !quads.iter().any(|quad| quad.rate.is_coarse())
            && db::MASK_EXPORT_ENABLE.extract(self.depth_control) == 0;
        if keeps_coverage && self.colors.iter().all(|color| color.takes_halves(&exports)) {
            let encode = |color: &ColorWriter| color.encode_halves(&exports, quads, &self.surfaces);
            return Results::Encoded(self.colors.iter().map(encode).collect());
        }
        Results::Exported(Box::new(exports))
    }

    fn merge_wave(
        &self,
        device: &mut Device,
        quads: &[Quad],
        results: Results,
    ) -> Result<(), FaultKind> {
        let exports = match &results {
            Results::Exported(exports) => exports,
            Results::Encoded(all) => {
                return (self.colors.iter().zip(all)).try_for_each(|(color, texels)| {
                    color.write_texels(&mut device.memory, texels)
                });
            }
        };
        let tally = &mut device.counters.tally;
        for lane in lanes_of(exports.valid) {
            let samples = self.merge(&mut device.memory, &quads[lane / 4], exports, lane)?;
            if !self.tests_early {
                tally.samples_passed += u64::from(samples.count_ones());
            }
        }
        Ok(())
    }

    /// Takes one lane's exports through the late tests to the colour targets. Returns the samples
    /// that are left.
    #[inline]
    fn merge(
        &self,
        memory: &mut Memory,
        quad: &Quad,
        exports: &PixelExports,
        lane: usize,
    ) -> Result<u16, FaultKind> {
        let exported = |field: crate::registers::Field| field.extract(self.depth_control) != 0;
        let (depth, reference, mask) = exports.depth(lane);
        let mut samples = quad.live[lane % 4]
            & if exported(db::MASK_EXPORT_ENABLE) { mask.into() } else { u16::MAX };
        if self.alpha_to_coverage
            && let Some([.., alpha]) = exports.color(0, lane)
        {
            let share = f32::from_bits(alpha).clamp(0.0, 1.0) * self.locations.len() as f32;
            let count = (share + COVERAGE_DITHER[lane % 4]) as u32;
            samples &= quad.rate.in_each_pixel((1 << count) - 1);
        }
        if !self.tests_early {
            let depth = exported(db::Z_EXPORT_ENABLE).then_some(depth);
            let reference = exported(db::STENCIL_TEST_VAL_EXPORT_ENABLE).then_some(reference);
            samples = self.test(memory, quad, lane % 4, samples, depth, reference)?;
        }
        let (first, layer) = (quad.pixel(lane % 4), self.surfaces[quad.surface].layer);
        for color in self.colors.iter().filter(|_| samples != 0) {
            if !quad.rate.is_coarse() {
                color.write(memory, exports, lane, first, layer, samples as u8)?;
                continue;
            }
            for bit in lanes_of(samples.into()) {
                let (pixel, sample) = quad.rate.sample(first, bit);
                color.write(memory, exports, lane, pixel, layer, 1 << sample)?;
            }
        }
        Ok(samples)
    }

    /// Those of a lane's `samples` that pass the depth and stencil tests.
    #[inline]
    fn test(
        &self,
        memory: &mut Memory,
        quad: &Quad,
        lane: usize,
        mut samples: u16,
        depth: Option<f32>,
        reference: Option<u8>,
    ) -> Result<u16, FaultKind> {
        if self.depth_stencil.is_off() {
            return Ok(samples);
        }
        let (surface, first) = (&self.surfaces[quad.surface], quad.pixel(lane));
        for bit in lanes_of(samples.into()) {
            let (pixel, sample) = quad.rate.sample(first, bit);
            let depth = depth.unwrap_or_else(|| {
                surface.planes.z.at(point_in(pixel, self.locations[sample])) as f32
            });
            let fragment = Fragment {
                pixel,
                layer: surface.layer,
                sample: sample as u32,
                depth: depth.max(surface.depth_limits[0]).min(surface.depth_limits[1]),
                reference,
                is_back: surface.is_back,
            };
            if !self.depth_stencil.test(memory, &fragment)? {
                samples &= !(1 << bit);
            }
        }
        Ok(samples)
    }
}

/// The pixels that a primitive may touch. Wide points and lines may leave the viewport.
fn scissor(draw: &Draw, viewport: &Viewport, is_triangle: bool) -> [[u32; 2]; 2] {
    let [mut first, mut end] = viewport.scissor;
    for axis in 0..2 {
        end[axis] = end[axis].min(draw.size[axis]);
        if is_triangle {
            let (from, to) = (viewport.origin[axis], viewport.origin[axis] + viewport.size[axis]);
            first[axis] = first[axis].max(from.min(to) as u32);
            end[axis] = end[axis].min(from.max(to).ceil() as u32);
        }
    }
    [first, end]
}
