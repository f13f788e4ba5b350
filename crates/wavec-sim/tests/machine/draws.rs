//! The fixed function, and its checks on the shaders around it.

use wavec_isa::Op::*;
use wavec_isa::descriptor::{CompareOp, ImageDescriptor, ImageType};
use wavec_isa::format::{DataFormat, Format, NumFormat, Swizzle};
use wavec_isa::registers::{ExportFormat, POSITION_FOUR_COMPONENTS};
use wavec_isa::{Export, ExportTarget, Interp};
use wavec_sim::raster::*;
use wavec_sim::registers::*;

use super::*;

const SIDE: u32 = 4;
const COVERING: [[f32; 2]; 3] = [[0.0, 0.0], [0.0, 8.0], [8.0, 0.0]];
const COUNT: StencilFace = StencilFace {
    compare: CompareOp::Always,
    fail: StencilOp::Keep,
    depth_fail: StencilOp::Keep,
    pass: StencilOp::IncrementAndWrap,
    compare_mask: 0xff,
    write_mask: 0xff,
    reference: 0,
};

/// Four by four pixels, whose stencil counts the front faces that cover them.
struct Screen {
    device: Device,
    draw: Draw,
}

/// A vertex at a position in pixels.
fn at([x, y]: [f32; 2]) -> Vertex {
    Vertex { position: [x / 2.0 - 1.0, y / 2.0 - 1.0, 0.5, 1.0], ..Vertex::default() }
}

fn export(target: ExportTarget, mask: u8, done: bool, source: Operand) -> Inst {
    let fields = Export {
        target,
        mask,
        done,
        vm: done && target == ExportTarget::MRT0,
        ..Export::default()
    };
    let sources = [0, 1, 2, 3].map(|index| if mask >> index & 1 == 0 { NONE } else { source });
    Inst::new(exp, &[], &sources).with_fields(Fields::Export(fields))
}

impl Screen {
    fn new(samples: u32) -> Self {
        let mut screen = Self {
            device: Device::new(Gpu::Gfx1030),
            draw: Draw::new(Topology::TriangleList, 3, [SIDE; 2]),
        };
        screen.device.options.check_registers = false;
        screen.draw.multisample.samples = samples;
        let image = screen.image(DataFormat::Bits8, NumFormat::Uint);
        let back = StencilFace { pass: StencilOp::DecrementAndWrap, ..COUNT };
        screen.draw.stencil = Some(StencilTarget { image, front: COUNT, back });
        screen
    }

    fn image(&mut self, data: DataFormat, num: NumFormat) -> ImageDescriptor {
        let (address, samples) = (self.device.memory.allocate(1024), self.draw.multisample.samples);
        let kind = if samples > 1 { ImageType::D2Msaa } else { ImageType::D2 };
        let swizzle = Swizzle::first(data.channels());
        ImageDescriptor::new(address, kind, Format::new(data, num), swizzle, [SIDE, SIDE, 1])
            .with_samples(samples)
    }

    fn rasterize(&mut self, vertices: &[Vertex]) -> Result<u64, Fault> {
        let primitive = Primitive {
            vertices: [0, 1, 2].map(|i| i.min(vertices.len() - 1)),
            parameters: Vec::new(),
        };
        let geometry = Geometry {
            corners: vertices.len(),
            vertices: vertices.to_vec(),
            primitives: vec![primitive],
        };
        self.device.rasterize(&self.draw, &geometry)
    }

    /// Draws a primitive, and returns the counts so far, one digit for each sample.
    fn count(&mut self, vertices: &[Vertex]) -> String {
        self.rasterize(vertices).unwrap();
        let image = self.draw.stencil.unwrap().image;
        let row = (SIDE * image.samples) as usize;
        let rows = self.device.memory.read(image.address, row * SIDE as usize).unwrap().chunks(row);
        rows.map(|row| row.iter().map(|count| format!("{:x}", count & 15)).collect::<String>())
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn floats(&self, image: &ImageDescriptor) -> Vec<f32> {
        self.device
            .memory
            .read(image.address, 64)
            .unwrap()
            .as_chunks()
            .0
            .iter()
            .map(|&b| f32::from_le_bytes(b))
            .collect()
    }

    fn load(&mut self, register: Register, program: &[Inst]) {
        let mut words = Vec::new();
        for inst in [program, &[Inst::sopp(s_endpgm, 0)]].concat() {
            wavec_isa::encode(Target::new(Gpu::Gfx1030, WaveSize::Wave64), &inst, &mut words)
                .unwrap();
        }
        load_code(&mut self.device, register, &words);
    }

    /// Runs `program` as a pixel shader with one input and one float target.
    fn with_pixel_shader(program: &[Inst]) -> Self {
        let mut screen = Self::new(1);
        let target = ColorTarget::new(screen.image(DataFormat::Bits32, NumFormat::Float));
        screen.draw.colors.push(Some(target));
        screen.load(spi_shader_pgm_lo_ps::REGISTER, program);
        let registers = &mut screen.device.registers;
        registers.set_words(spi_ps_input_ena::REGISTER, &[2, 2]);
        registers.set(spi_ps_in_control::NUM_INTERP, 1);
        registers.set(spi_shader_col_format::COL0_EXPORT_FORMAT, ExportFormat::R32 as u32);
        registers.set(cb_shader_mask::OUTPUT0_ENABLE, 1);
        screen
    }
}

fn interpolating() -> [Inst; 4] {
    let interpolate =
        |op, srcs: &[Operand]| inst(op, v(2), srcs).with_fields(Fields::Interp(Interp::default()));
    [
        mov(Operand::Reg(Reg::M0), s(0)),
        interpolate(v_interp_p1_f32, &[v(0)]),
        interpolate(v_interp_p2_f32, &[v(1), v(2)]),
        export(ExportTarget::MRT0, 1, true, v(2)),
    ]
}

#[test]
fn a_sample_on_a_shared_edge_belongs_to_one_triangle() {
    let mut screen = Screen::new(1);
    assert_eq!(screen.count(&[[0.5, 0.5], [0.5, 3.5], [3.5, 3.5]].map(at)), "0000 1000 1100 0000");
    assert_eq!(screen.count(&[[0.5, 0.5], [3.5, 3.5], [3.5, 0.5]].map(at)), "1110 1110 1110 0000");
}

#[test]
fn winding_decides_the_face() {
    let (mut screen, clockwise) = (Screen::new(1), [[0.0, 0.0], [2.1, 0.0], [0.0, 2.1]].map(at));
    assert_eq!(screen.count(&clockwise), "ff00 f000 0000 0000");
    screen.draw.rasterizer.cull_back = true;
    assert_eq!(screen.count(&clockwise), "ff00 f000 0000 0000");
}

#[test]
fn points_and_lines_have_their_width() {
    let point = Vertex { point_size: Some(2.0), ..at([2.0, 1.0]) };
    assert_eq!(Screen::new(1).count(&[point]), "0110 0110 0000 0000");
    assert_eq!(Screen::new(1).count(&[[0.0, 0.0], [4.0, 2.0]].map(at)), "1100 0011 0000 0000");
}

#[test]
fn a_hidden_edge_is_not_drawn() {
    let mut screen = Screen::new(1);
    screen.draw.rasterizer.polygon_mode = PolygonMode::Line;
    let mut corners = [[0.5, 0.0], [0.5, 4.0], [4.0, 4.0]].map(at);
    corners[1..].iter_mut().for_each(|corner| corner.hides_edge = true);
    assert_eq!(screen.count(&corners), "1000 1000 1000 1000");
}

#[test]
fn primitives_are_clipped_by_depth_and_by_the_shaders_planes() {
    // Depth runs from -1 on the left to 1 on the right.
    let mut sloped = COVERING.map(at);
    sloped.iter_mut().for_each(|vertex| vertex.position[2] = vertex.position[0]);
    assert_eq!(Screen::new(1).count(&sloped), "0011 0011 0011 0011");

    let mut screen = Screen::new(1);
    screen.device.registers.set(pa_cl_vs_out_cntl::CLIP_DIST_ENA, 1);
    let above_third_row = COVERING.map(|[x, y]| Vertex { distances: [2.0 - y; 8], ..at([x, y]) });
    assert_eq!(screen.count(&above_third_row), "1111 1111 0000 0000");
}

#[test]
fn samples_lie_at_the_standard_locations() {
    let left_half_pixel = [[-8.0, 0.0], [0.5, 40.0], [0.5, -40.0]].map(at);
    assert!(Screen::new(4).count(&left_half_pixel).starts_with("1010000000000000 1010"));
}

#[test]
fn depth_is_biased_tested_and_written() {
    let mut screen = Screen::new(1);
    let image = screen.image(DataFormat::Bits32, NumFormat::Float);
    screen.draw.depth =
        Some(DepthTarget { image, compare: CompareOp::Greater, write: true, bounds: None });
    screen.count(&COVERING.map(at));
    assert!(screen.count(&COVERING.map(at)).starts_with("1111"));
    screen.draw.rasterizer.depth_bias = Some(DepthBias { constant: 4.0, slope: 1.0, clamp: 0.0 });
    assert!(screen.count(&COVERING.map(at)).starts_with("2222"));
    assert_eq!(screen.floats(&image), [f32::from_bits(0.5f32.to_bits() + 4); 16]);
}

#[test]
fn interpolation_has_perspective_and_blending_sees_the_target() {
    let mut screen = Screen::with_pixel_shader(&interpolating());
    let mut vertices = COVERING.map(|place| Vertex { parameters: vec![[0; 4]], ..at(place) });
    vertices[2].parameters[0][0] = 1f32.to_bits();
    vertices[2].position = vertices[2].position.map(|part| 3.0 * part);
    let subtract = BlendEquation {
        source: BlendFactor::One,
        destination: BlendFactor::ConstantColor,
        op: BlendOp::Subtract,
    };
    screen.rasterize(&vertices).unwrap();
    let target = screen.draw.colors[0].as_mut().unwrap();
    (target.blend, screen.draw.blend_constants) =
        (Some(Blend { color: subtract, alpha: subtract }), [3.0; 4]);
    let image = target.image;
    screen.rasterize(&vertices).unwrap();
    for (x, found) in screen.floats(&image)[..4].iter().enumerate() {
        let linear = (x as f32 + 0.5) / 8.0;
        let weight = linear / 3.0 / (linear / 3.0 + 1.0 - linear);
        assert!((found - (weight - 3.0 * weight)).abs() < 1e-6, "{found} at {x}");
    }
}

#[test]
fn a_pixel_shader_must_keep_to_its_registers() {
    let [set_m0, first, second, last] = interpolating();
    let kill = inst(s_mov_b64, Operand::Reg(Reg::EXEC), &[int(1)]);
    let cases: [(&[Inst], &str); 4] = [
        (&[first, second, last], "primitive mask in m0"),
        (&[set_m0, first, second], "without exporting `done`"),
        (&[set_m0, first, second, kill, last], "KILL_ENABLE"),
        (&[export(ExportTarget::MRTZ, 1, false, v(0)), last], "does not suit its format"),
    ];
    for (program, cause) in cases {
        let fault = Screen::with_pixel_shader(program).rasterize(&COVERING.map(at)).unwrap_err();
        assert!(fault.to_string().contains(cause), "{fault}");
    }
}

#[test]
fn an_ngg_group_must_ask_for_room_and_fill_it() {
    let shade = |program: &[Inst]| {
        let mut screen = Screen::new(1);
        screen.load(spi_shader_pgm_lo_es::REGISTER, program);
        for (field, value) in [
            (vgt_shader_stages_en::PRIMGEN_EN, 1),
            (vgt_shader_stages_en::PRIMGEN_PASSTHRU_EN, 1),
            (ge_cntl::VERT_GRP_SIZE, 64),
            (ge_cntl::PRIM_GRP_SIZE, 64),
            (spi_shader_pgm_rsrc1_gs::VGPRS, 1),
        ] {
            screen.device.registers.set(field, value);
        }
        screen.device.registers.set_word(spi_shader_pos_format::REGISTER, POSITION_FOUR_COMPONENTS);
        screen.device.shade_vertices(&screen.draw)
    };
    let lanes = inst(s_mov_b64, Operand::Reg(Reg::EXEC), &[int(7)]);
    let (counts, ask) = (mov(Operand::Reg(Reg::M0), int(1 << 12 | 3)), Inst::sopp(s_sendmsg, 9));
    let (primitive, position) =
        (export(ExportTarget::PRIM, 1, true, v(0)), export(ExportTarget::POS0, 0xf, true, v(5)));

    let geometry = shade(&[lanes, counts, ask, primitive, position]).unwrap();
    assert_eq!(
        geometry.primitives[0].vertices.map(|at| geometry.vertices[at].position[0].to_bits()),
        [0, 1, 2]
    );
    let cases: [(&[Inst], &str); 3] = [
        (&[lanes, primitive, position], "before the allocation request"),
        (&[lanes, counts, ask, position], "primitive 0 is not exported"),
        (&[counts, ask, primitive, position], "vertex 0 lacks a position"),
    ];
    for (program, cause) in cases {
        let fault = shade(program).unwrap_err();
        assert!(fault.to_string().contains(cause), "{fault}");
    }
}
