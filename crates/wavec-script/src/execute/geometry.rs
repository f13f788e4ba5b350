//! The vertices of a draw command.

use wavec::{Format, VertexAttribute, VertexBinding, VertexInput};
use wavec_driver::{Draw, Driver, Indices};

use super::resources::Resources;
use crate::error::{Error, Result};
use crate::script::{Geometry, Script};

const R32G32_SFLOAT: Format = Format(103);

fn rectangle_strip([x, y, width, height]: [f32; 4]) -> Vec<[f32; 2]> {
    vec![[x, y + height], [x, y], [x + width, y + height], [x + width, y]]
}

fn grid_triangles([x, y, width, height]: [f32; 4], [columns, rows]: [u32; 2]) -> Vec<[f32; 2]> {
    let (cell_width, cell_height) = (width / columns as f32, height / rows as f32);
    let cell = |index: u32| {
        [(1, 1), (0, 1), (0, 0), (1, 1), (0, 0), (1, 0)].map(|(right, down)| {
            let (column, row) = (index % columns + right, index / columns + down);
            [x + cell_width * column as f32, y + cell_height * row as f32]
        })
    };
    (0..columns * rows).flat_map(cell).collect()
}

/// Uploads the vertices, and describes them to the compiler and to the driver.
pub(super) fn prepare(
    resources: &mut Resources,
    driver: &mut Driver,
    script: &Script,
    pipeline: usize,
    geometry: &Geometry,
) -> Result<(VertexInput, Draw)> {
    let mut input = VertexInput::default();
    let positions = match *geometry {
        Geometry::Meshes(grid) => {
            return Ok((input, Draw { workgroups: Some(grid), ..Draw::new(0) }));
        }
        Geometry::Rectangle(rectangle) => rectangle_strip(rectangle),
        Geometry::Grid(rectangle, cells) => grid_triangles(rectangle, cells),
        Geometry::Arrays { indexed, first, count, first_instance, instances } => {
            let pipeline = &script.pipelines[pipeline];
            let mut draw =
                Draw { base_vertex: first, first_instance, instances, ..Draw::new(count) };
            for (binding, data) in (0..).zip(&pipeline.vertex_data) {
                let mut rate = VertexBinding::per_vertex(binding, data.stride);
                rate.instance_divisor = data.per_instance.then_some(1);
                input.bindings.push(rate);
                let attribute = VertexAttribute::new(
                    data.location,
                    binding,
                    Format(data.format.number()),
                    data.offset,
                );
                input.attributes.push(attribute);
                draw.vertex_buffers.push(resources.buffer(driver, script, data.buffer));
            }
            if indexed {
                let indices =
                    pipeline.indices.ok_or(Error::invalid("the pipeline has no indices"))?;
                let index_bytes = script.buffers[indices].element.fields[0].scalar.bytes as u32;
                let buffer = resources.buffer(driver, script, indices);
                draw.indices = Some(Indices { buffer, index_bytes });
            }
            return Ok((input, draw));
        }
    };
    input.bindings.push(VertexBinding::per_vertex(0, 8));
    input.attributes.push(VertexAttribute::new(0, 0, R32G32_SFLOAT, 0));
    let bytes: Vec<u8> = positions.as_flattened().iter().flat_map(|x| x.to_le_bytes()).collect();
    let vertex_buffers = vec![resources.temporary(driver, &bytes)];
    Ok((input, Draw { vertex_buffers, ..Draw::new(positions.len() as u32) }))
}
