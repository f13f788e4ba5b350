//! What a pixel shader receives: its first VGPRs, and the parameter cache.

use half::f16;
use wavec_isa::registers::{PIXEL_INPUT_COUNT, PIXEL_INPUT_DEFAULT, PIXEL_INPUT_VGPRS};
use wavec_isa::{Gpu, Quirk};

use super::Vertex;
use super::coarse::Rate;
use super::pixel::{Quad, Surface};
use super::scan::{QUAD, point_in};
use crate::fault::FaultKind;
use crate::registers::{
    Field, RegisterFile, spi_baryc_cntl, spi_ps_in_control, spi_ps_input_addr,
    spi_ps_input_cntl_0 as input_cntl, spi_ps_input_ena,
    spi_shader_gs_out_config_ps as gs_out_config,
};
use crate::wave::{Lanes, Wave};

const CENTRE: [u8; 2] = [8, 8];
/// The values that `DEFAULT_VAL` selects.
const DEFAULTS: [[f32; 4]; 4] = [[0.0; 4], [0.0, 0.0, 0.0, 1.0], [1.0, 1.0, 1.0, 0.0], [1.0; 4]];

/// Where in a pixel a value is taken.
#[derive(Clone, Copy)]
enum Place {
    Sample,
    Centre,
    Centroid,
}

/// What one bit of `SPI_PS_INPUT_ENA` loads.
#[derive(Clone, Copy)]
enum Load {
    Perspective(Place),
    PullModel,
    Linear(Place),
    Stipple,
    Position(usize),
    FrontFace,
    Ancillary,
    Coverage,
    Pixel,
}

const LOADS: [Load; 16] = {
    use {Load::*, Place::*};
    [
        Perspective(Sample),
        Perspective(Centre),
        Perspective(Centroid),
        PullModel,
        Linear(Sample),
        Linear(Centre),
        Linear(Centroid),
        Stipple,
        Position(0),
        Position(1),
        Position(2),
        Position(3),
        FrontFace,
        Ancillary,
        Coverage,
        Pixel,
    ]
};

/// The VGPRs that a pixel wave starts with.
pub(super) struct Launch {
    /// Each with its VGPRs.
    loads: Vec<(Load, std::ops::Range<usize>)>,
    position_place: Place,
    is_face_a_mask: bool,
    locations: &'static [[u8; 2]],
    /// For smooth and for linear inputs: whether both the centre and the centroid are loaded.
    has_both: [bool; 2],
}

impl Launch {
    pub fn new(registers: &RegisterFile, locations: &'static [[u8; 2]]) -> Result<Self, FaultKind> {
        const PERSPECTIVE: u32 = 0xf;
        const BARYCENTRICS: u32 = 0x7f;
        let enabled = registers.word(spi_ps_input_ena::REGISTER);
        let placed = registers.word(spi_ps_input_addr::REGISTER);
        let needs_w = registers.flag(spi_ps_input_ena::POS_W_FLOAT_ENA);
        if enabled & if needs_w { PERSPECTIVE } else { BARYCENTRICS } == 0 || enabled & !placed != 0
        {
            return Err(FaultKind::InvalidState(format!(
                "SPI_PS_INPUT_ENA {enabled:#x} lacks the barycentrics that a launch needs, or exceeds SPI_PS_INPUT_ADDR"
            )));
        }
        let (mut loads, mut next) = (Vec::new(), 0);
        for bit in (0..LOADS.len()).filter(|bit| placed >> bit & 1 != 0) {
            let vgprs = next..next + usize::from(PIXEL_INPUT_VGPRS[bit]);
            next = vgprs.end;
            if enabled >> bit & 1 != 0 {
                loads.push((LOADS[bit], vgprs));
            }
        }
        Ok(Self {
            loads,
            position_place: match registers.get(spi_baryc_cntl::POS_FLOAT_LOCATION) {
                0 => Place::Centre,
                1 => Place::Centroid,
                _ => Place::Sample,
            },
            is_face_a_mask: registers.flag(spi_baryc_cntl::FRONT_FACE_ALL_BITS),
            locations,
            has_both: [
                [spi_ps_input_ena::PERSP_CENTER_ENA, spi_ps_input_ena::PERSP_CENTROID_ENA],
                [spi_ps_input_ena::LINEAR_CENTER_ENA, spi_ps_input_ena::LINEAR_CENTROID_ENA],
            ]
            .map(|fields| fields.into_iter().all(|field| registers.flag(field))),
        })
    }

    /// Whether a wave gets no centroids where it has centres, which are the same.
    pub fn skips_centroids(&self, quads: &[Quad]) -> bool {
        let is_centred = |quad: &Quad| {
            let at = |place, lane| self.location(place, quad, lane);
            (0..QUAD.len()).all(|lane| at(Place::Centroid, lane) == at(Place::Centre, lane))
        };
        self.has_both.contains(&true) && quads.iter().all(is_centred)
    }

    /// Fills the lanes of every quad, helpers included.
    pub fn fill(
        &self,
        wave: &mut Wave,
        quads: &[Quad],
        surfaces: &[Surface],
    ) -> Result<(), FaultKind> {
        let (gpu, skips_centroids) = (wave.target.gpu, self.skips_centroids(quads));
        for (load, vgprs) in &self.loads {
            wave.vgpr_mut(vgprs.end - 1)?;
            match load {
                Load::Perspective(Place::Centroid) if skips_centroids && self.has_both[0] => {
                    continue;
                }
                Load::Linear(Place::Centroid) if skips_centroids && self.has_both[1] => continue,
                _ => {}
            }
            let vgprs = &mut wave.vgprs[vgprs.clone()];
            // Naming the commonest loads lets the host's compiler make a loop for each.
            match *load {
                Load::Perspective(Place::Centre) => {
                    self.load(Load::Perspective(Place::Centre), vgprs, quads, surfaces, gpu)
                }
                other => self.load(other, vgprs, quads, surfaces, gpu),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn load(
        &self,
        load: Load,
        vgprs: &mut [Lanes],
        quads: &[Quad],
        surfaces: &[Surface],
        gpu: Gpu,
    ) {
        for (index, quad) in quads.iter().enumerate() {
            let mut values = [[0; 3]; QUAD.len()];
            for (lane, values) in values.iter_mut().enumerate() {
                *values = self.values(load, quad, lane, &surfaces[quad.surface], gpu);
            }
            for (part, vgpr) in vgprs.iter_mut().enumerate() {
                vgpr[4 * index..][..4].copy_from_slice(&values.map(|values| values[part]));
            }
        }
    }

    #[inline(always)]
    fn values(
        &self,
        load: Load,
        quad: &Quad,
        lane: usize,
        surface: &Surface,
        gpu: Gpu,
    ) -> [u32; 3] {
        let (pixel, planes) = (quad.pixel(lane), &surface.planes);
        let float = |value: f64| (value as f32).to_bits();
        let at = |place| point_in(pixel, self.location(place, quad, lane));
        let word = match load {
            Load::Perspective(place) => {
                let point = at(place);
                let ([i, j], w) = (&planes.weights_over_w, 1.0 / planes.inverse_w.at(point));
                return [float(i.at(point) * w), float(j.at(point) * w), 0];
            }
            Load::PullModel => {
                let [i, j] = &planes.weights_over_w;
                return [i, j, &planes.inverse_w].map(|plane| float(plane.at(at(Place::Centre))));
            }
            Load::Linear(place) => {
                let ([i, j], point) = (&planes.linear_weights, at(place));
                return [float(i.at(point)), float(j.at(point)), 0];
            }
            Load::Stipple => 0,
            Load::Position(2)
                if quad.rate.0[0] == 1 && gpu.has_quirk(Quirk::CoarseDepthOffCentre) =>
            {
                let [x, y] = at(self.position_place);
                float(planes.z.at([x - 0.125, y]))
            }
            Load::Position(2) => float(planes.z.at(at(self.position_place))),
            Load::Position(3) => float(1.0 / planes.inverse_w.at(at(self.position_place))),
            Load::Position(axis) => float(at(self.position_place)[axis]),
            Load::FrontFace if self.is_face_a_mask => u32::from(!surface.is_back),
            Load::FrontFace => float(if surface.is_back { -1.0 } else { 1.0 }),
            Load::Ancillary => {
                let (Rate([x, y]), sample) = (quad.rate, u32::from(quad.sample.unwrap_or(0)));
                surface.layer << 16 | sample << 8 | u32::from(y << 4 | x << 2) | surface.kind
            }
            Load::Coverage => quad.covered[lane].into(),
            Load::Pixel => pixel[1] << 16 | pixel[0],
        };
        [word, 0, 0]
    }

    #[inline]
    fn location(&self, place: Place, quad: &Quad, lane: usize) -> [u8; 2] {
        let covered = quad.covered[lane];
        match (place, quad.sample) {
            _ if quad.rate.is_coarse() => self.coarse_location(place, quad.rate, covered),
            (Place::Centre, _) | (Place::Sample, None) => CENTRE,
            (Place::Sample, Some(sample)) => self.locations[usize::from(sample)],
            _ if covered == 0 || covered.count_ones() as usize == self.locations.len() => CENTRE,
            _ => {
                let distance =
                    |at: &[u8; 2]| at.iter().map(|&at| at.abs_diff(8).pow(2)).sum::<u8>();
                let inside =
                    (0..).zip(self.locations).filter(|(sample, _)| covered >> sample & 1 != 0);
                inside.map(|(_, at)| *at).min_by_key(distance).unwrap_or(CENTRE)
            }
        }
    }

    #[cold]
    fn coarse_location(&self, place: Place, rate: Rate, covered: u16) -> [u8; 2] {
        let is_whole = covered == rate.in_each_pixel((1 << self.locations.len()) - 1);
        if !matches!(place, Place::Centroid) || covered == 0 || is_whole {
            return rate.0.map(|shift| CENTRE[0] << shift);
        }
        let (pixel, sample) = rate.sample([0; 2], covered.trailing_zeros() as usize);
        [0, 1].map(|axis| 16 * pixel[axis] as u8 + self.locations[sample][axis])
    }
}

/// A primitive's vertices as the parameter cache sees them.
pub(super) struct Corners<'a> {
    /// In the order that the barycentrics weigh them.
    pub weighed: &'a [&'a Vertex],
    /// In the order that the primitive was exported.
    pub exported: &'a [&'a Vertex],
    pub provoking: &'a Vertex,
    pub primitive_parameters: &'a [[u32; 4]],
}

/// The words P0, P10 and P20 of each channel of one input.
pub(super) type Attribute = [[u32; 3]; 4];

/// The `SPI_PS_INPUT_CNTL` registers that are in use.
pub(super) struct ParameterMap {
    controls: Vec<u32>,
    per_vertex: usize,
    junk: u32,
}

impl ParameterMap {
    pub fn new(registers: &RegisterFile, junk: u32) -> Result<Self, FaultKind> {
        // A generation has only one of each pair.
        let sum = |fields: [Field; 2]| fields.map(|field| registers.get(field)).iter().sum::<u32>();
        let per_vertex = sum([spi_ps_in_control::NUM_INTERP, gs_out_config::NUM_INTERP]);
        let count =
            per_vertex + sum([spi_ps_in_control::NUM_PRIM_INTERP, gs_out_config::NUM_PRIM_INTERP]);
        if count > PIXEL_INPUT_COUNT {
            return Err(FaultKind::InvalidState(format!("{count} pixel inputs")));
        }
        let controls =
            (0..count).map(|input| registers.word(input_cntl::REGISTER.at(input))).collect();
        Ok(Self { controls, per_vertex: per_vertex as usize, junk })
    }

    pub fn attributes(&self, corners: &Corners) -> Vec<Attribute> {
        let attribute = |(input, &control): (usize, &u32)| {
            std::array::from_fn(|channel| {
                self.channel(control, input >= self.per_vertex, channel, corners)
            })
        };
        self.controls.iter().enumerate().map(attribute).collect()
    }

    fn channel(
        &self,
        control: u32,
        is_per_primitive: bool,
        channel: usize,
        corners: &Corners,
    ) -> [u32; 3] {
        let is_on = |field: Field| field.extract(control) != 0;
        let offset = input_cntl::OFFSET.extract(control);
        let (is_special, parameter) =
            (offset & PIXEL_INPUT_DEFAULT != 0, (offset & !PIXEL_INPUT_DEFAULT) as usize);
        let read = |parameters: &[[u32; 4]]| {
            parameters.get(parameter).map_or(self.junk, |all| all[channel])
        };
        // A point or a line repeats its last vertex.
        let of = |vertices: &[&Vertex]| -> [u32; 3] {
            std::array::from_fn(|corner| read(&vertices[corner.min(vertices.len() - 1)].parameters))
        };
        let is_half = is_on(input_cntl::FP16_INTERP_MODE);
        let constant = |value: f32| {
            if is_half {
                u32::from(f16::from_f32(value).to_bits()) * 0x1_0001
            } else {
                value.to_bits()
            }
        };
        let is_point = corners.exported.len() == 1;
        if is_point && is_on(input_cntl::PT_SPRITE_TEX) {
            return [3, 0, 1].map(|one_in| constant(if channel == one_in { 1.0 } else { 0.0 }));
        }
        match (is_special, is_on(input_cntl::FLAT_SHADE)) {
            (true, true) if is_on(input_cntl::ROTATE_PC_PTR) => of(corners.exported),
            (true, true) => of(corners.weighed),
            (true, false) => [
                constant(DEFAULTS[input_cntl::DEFAULT_VAL.extract(control) as usize][channel]),
                0,
                0,
            ],
            _ if is_per_primitive || is_on(input_cntl::PRIM_ATTR) => {
                [read(corners.primitive_parameters), 0, 0]
            }
            (false, is_flat) if is_flat || is_point => [read(&corners.provoking.parameters), 0, 0],
            _ => {
                let [first, second, third] = of(corners.weighed);
                let subtract = if is_half { subtract_halves } else { subtract };
                [first, subtract(second, first), subtract(third, first)]
            }
        }
    }
}

fn subtract(a: u32, b: u32) -> u32 {
    (f32::from_bits(a) - f32::from_bits(b)).to_bits()
}

fn subtract_halves(a: u32, b: u32) -> u32 {
    let half =
        |shift: u32| f16::from_bits((a >> shift) as u16) - f16::from_bits((b >> shift) as u16);
    u32::from(half(0).to_bits()) | u32::from(half(16).to_bits()) << 16
}
