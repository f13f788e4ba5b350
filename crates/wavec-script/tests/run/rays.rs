//! Acceleration structures too large for a script, against plain arithmetic.

use fastrand::Rng;
use wavec::{DescriptorType, PipelineState};
use wavec_driver::{Buffer, Contents, Descriptor, Geometry, Instance, Primitives};

use crate::bench::{Bench, on_every_generation};

/// Each lane counts the triangles above its own point, sums their indices, and finds the nearest.
const SEARCH: &str = "
    #extension GL_EXT_ray_query : require
    layout(local_size_x = 4, local_size_y = 4) in;
    layout(binding = 0) buffer Results { vec4 results[]; };
    layout(binding = 1) uniform accelerationStructureEXT scene;
    void main() {
        vec3 origin = vec3(gl_LocalInvocationID.xy + vec2(0.25, 0.375), 0);
        vec4 found = vec4(0);
        rayQueryEXT every, nearest;
        rayQueryInitializeEXT(every, scene, gl_RayFlagsNoOpaqueEXT, 1, origin, 0, vec3(0, 0, 1), 1e30);
        while (rayQueryProceedEXT(every))
            found.xy += vec2(1, rayQueryGetIntersectionPrimitiveIndexEXT(every, false));
        rayQueryInitializeEXT(nearest, scene, 0, 1, origin, 0, vec3(0, 0, 1), 1e30);
        while (rayQueryProceedEXT(nearest)) {}
        found.z = rayQueryGetIntersectionPrimitiveIndexEXT(nearest, true);
        found.w = rayQueryGetIntersectionInstanceIdEXT(nearest, true);
        results[gl_LocalInvocationIndex] = found;
    }";

/// The corner, the side and the height of a right triangle that lies flat.
type Tile = ([f32; 2], f32, f32);

/// Most lie above most points, so that a ray has more nodes to come back to than its stack holds.
fn tiles(seed: u64) -> Vec<Tile> {
    let mut random = Rng::with_seed(seed);
    let mut heights = Vec::from_iter((1..=1200).map(|it| 1.03f32.powi(it)));
    random.shuffle(&mut heights);
    let mut whole = |range| random.i8(range) as f32;
    heights.into_iter().map(|z| ([whole(-3..2), whole(-3..2)], whole(4..14), z)).collect()
}

fn bottom_level(tiles: &[Tile]) -> Contents {
    let corners = |&([x, y], side, z): &Tile| [[x, y, z], [x + side, y, z], [x, y + side, z]];
    let primitives = Primitives::Triangles(tiles.iter().map(corners).collect());
    Contents::Geometries(vec![Geometry { primitives, is_opaque: true }])
}

/// The second instance is inactive, and the third is one to the right and half as high.
fn search(bench: &mut Bench, bottom: Buffer) -> Vec<f32> {
    let instance = |(structure, x, scale)| Instance {
        transform: [1.0, 0.0, 0.0, x, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, scale, 0.0],
        custom_index_and_mask: 1 << 24,
        record_offset_and_flags: 0,
        structure,
    };
    let instances = [(bottom.address, 0.0, 1.0), (0, 0.0, 1.0), (bottom.address, 1.0, 0.5)];
    let top = bench.driver.create_structure(&Contents::Instances(instances.map(instance).into()));
    let descriptor = Descriptor::AccelerationStructure(top.unwrap().address);
    bench.bind(1, DescriptorType::AccelerationStructure, descriptor);
    bench.compute(SEARCH, 64, PipelineState::default())
}

fn expected(tiles: &[Tile]) -> Vec<f32> {
    let of_lane = |lane: u8| {
        let mut hits = Vec::new();
        for (instance, shift, scale) in [(0.0, 0.0, 1.0), (2.0, 1.0, 0.5)] {
            for (index, &([x, y], side, z)) in tiles.iter().enumerate() {
                let u = f32::from(lane % 4) + 0.25 - shift - x;
                let v = f32::from(lane / 4) + 0.375 - y;
                if u > 0.0 && v > 0.0 && u + v < side {
                    hits.push([z * scale, index as f32, instance]);
                }
            }
        }
        let [_, index, instance] = *hits.iter().min_by(|a, b| a[0].total_cmp(&b[0])).unwrap();
        [hits.len() as f32, hits.iter().map(|hit| hit[1]).sum(), index, instance]
    };
    (0..16).flat_map(of_lane).collect()
}

#[test]
fn a_ray_meets_each_triangle_once_although_its_stack_overflows() {
    let tiles = tiles(1);
    on_every_generation(|bench| {
        let bottom = bench.driver.create_structure(&bottom_level(&tiles)).unwrap();
        assert_eq!(search(bench, bottom), expected(&tiles));
    });
}

#[test]
fn a_structure_can_be_updated_and_compacted() {
    let mut bench = Bench::new(&Default::default());
    let (driver, [first, second]) = (&mut bench.driver, [2, 3].map(tiles));
    let room = wavec_driver::structure_room(false, first.len() as u64);
    let built = driver.create_buffer(&vec![0xcc; room as usize]);
    driver.build_structure(&bottom_level(&first), built, true).unwrap();
    driver.build_structure(&bottom_level(&second), built, false).unwrap();
    let bytes = driver.read_structure(built.address).unwrap();
    assert!((bytes.len() as u64) < room);

    let compact = driver.create_buffer(&vec![0; bytes.len()]);
    driver.write_structure(&bytes, compact).unwrap();
    driver.destroy_buffer(built).unwrap();
    assert_eq!(search(&mut bench, compact), expected(&second));
}
