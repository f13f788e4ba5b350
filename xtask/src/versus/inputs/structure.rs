//! The scene that rays meet: triangles and boxes around the origin, where the inputs' floats are.

use fastrand::Rng;
use rspirv::dr::Module;
use spirv::Op;
use wavec::{Gpu, Options};
use wavec_driver::{Contents, Driver, Geometry, Instance, Primitives};
use wavec_sim::Memory;

const PRIMITIVES: u32 = 16;
const INSTANCES: u32 = 16;

/// In the cube of that reach around `centre`.
fn point(random: &mut Rng, centre: [f32; 3], reach: f32) -> [f32; 3] {
    centre.map(|at| at + reach * (2.0 * random.f32() - 1.0))
}

fn geometry(random: &mut Rng, has_boxes: bool, is_opaque: bool) -> Geometry {
    let centres = Vec::from_iter((0..PRIMITIVES).map(|_| point(random, [0.0; 3], 2.0))).into_iter();
    let cube = |centre: [f32; 3]| [-0.3, 0.3].map(|step| centre.map(|at| at + step));
    let triangle = |centre| [(); 3].map(|()| point(random, centre, 0.8));
    let primitives = match has_boxes {
        true => Primitives::Boxes(centres.map(cube).collect()),
        false => Primitives::Triangles(centres.map(triangle).collect()),
    };
    Geometry { primitives, is_opaque }
}

/// Other shaders are written for opaque triangles. Most stop at the first candidate, which may be any.
pub fn judges_candidates(module: &Module) -> bool {
    let judging = [
        Op::RayQueryConfirmIntersectionKHR,
        Op::RayQueryGenerateIntersectionKHR,
        Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR,
    ];
    module.all_inst_iter().any(|inst| judging.contains(&inst.class.opcode))
}

/// Builds it in `memory`, and returns the address of its top level. The instances have every set of flags.
pub fn build(gpu: Gpu, memory: &mut Memory, has_candidates: bool) -> u64 {
    let random = &mut Rng::with_seed(0);
    let mut driver = Driver::new(&Options::new(gpu));
    std::mem::swap(&mut driver.device.memory, memory);
    let mut create = |contents| driver.create_structure(&contents).expect("it is small").address;
    let bottom_levels = [false, has_candidates].map(|has_boxes| {
        create(Contents::Geometries(
            [true, !has_candidates].map(|it| geometry(random, has_boxes, it)).into(),
        ))
    });
    let instance = |index: u32| {
        let ([x, y, z], (sine, cosine)) = (point(random, [0.0; 3], 1.0), (index as f32).sin_cos());
        // One that is forced to be opaque is not forced to be otherwise.
        let flags = if index & 4 != 0 || !has_candidates { index & 7 } else { index };
        Instance {
            transform: [cosine, -sine, 0.0, x, sine, cosine, 0.0, y, 0.0, 0.0, 1.25, z],
            custom_index_and_mask: (100 + index) | (0xf1 | index << 1) << 24,
            record_offset_and_flags: (3 * index) | flags << 24,
            structure: bottom_levels[usize::from(index % 3 == 2)],
        }
    };
    let top_level = create(Contents::Instances((0..INSTANCES).map(instance).collect()));
    std::mem::swap(&mut driver.device.memory, memory);
    top_level
}
