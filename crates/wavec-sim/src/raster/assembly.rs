//! Primitive assembly: from a draw's indices to those of each primitive.

use super::{Draw, Indices, Topology};
use crate::fault::FaultKind;
use crate::memory::Memory;

/// The indices of an instance are held at once, so their number has a limit.
const MAX_COUNT: u32 = 1 << 24;

impl Topology {
    /// The vertices of the primitive that is rasterised.
    pub fn corners(self) -> usize {
        use Topology::*;
        match self {
            PointList => 1,
            LineList | LineStrip | LineListWithAdjacency | LineStripWithAdjacency => 2,
            _ => 3,
        }
    }

    /// The vertices of the first primitive, and how many more each further one takes.
    fn span_and_step(self) -> (usize, usize) {
        match self {
            Self::PointList => (1, 1),
            Self::LineList => (2, 2),
            Self::LineStrip => (2, 1),
            Self::TriangleList | Self::PatchList => (3, 3),
            Self::TriangleStrip | Self::TriangleFan => (3, 1),
            Self::LineListWithAdjacency => (4, 4),
            Self::LineStripWithAdjacency => (4, 1),
            Self::TriangleListWithAdjacency => (6, 6),
            Self::TriangleStripWithAdjacency => (6, 2),
        }
    }

    /// The places of a primitive's vertices in its strip, so ordered that the winding is kept and
    /// the provoking vertex comes first or last. Adjacent vertices are dropped.
    fn places(self, primitive: usize, provoking_last: bool) -> [usize; 3] {
        use Topology::*;
        let step = self.span_and_step().1;
        let at = primitive * step;
        match self {
            PointList => [at; 3],
            LineList | LineStrip => [at, at + 1, at + 1],
            LineListWithAdjacency | LineStripWithAdjacency => [at + 1, at + 2, at + 2],
            TriangleList | PatchList => [at, at + 1, at + 2],
            TriangleListWithAdjacency => [at, at + 2, at + 4],
            TriangleFan if provoking_last => [0, at + 1, at + 2],
            TriangleFan => [at + 1, at + 2, 0],
            _ if primitive.is_multiple_of(2) => [at, at + step, at + 2 * step],
            _ if provoking_last => [at + step, at, at + 2 * step],
            _ => [at, at + 2 * step, at + step],
        }
    }

    pub(super) fn has_adjacency(self) -> bool {
        self.span_and_step().0 > 3
    }

    /// The places of all the vertices that a geometry shader gets for one of `count` primitives.
    fn adjacent_places(self, primitive: usize, count: usize) -> [usize; 6] {
        let (span, step) = self.span_and_step();
        let at = primitive * step;
        if self != Self::TriangleStripWithAdjacency {
            return std::array::from_fn(|vertex| at + vertex.min(span - 1));
        }
        let before = if primitive == 0 { 1 } else { at - 2 };
        let after = if primitive + 1 == count { at + 5 } else { at + 6 };
        match primitive % 2 {
            0 => [at, before, at + 2, after, at + 4, at + 3],
            _ => [at, at + 3, at + 4, after, at + 2, before],
        }
    }

    fn count(self, vertices: usize) -> usize {
        let (span, step) = self.span_and_step();
        vertices.checked_sub(span).map_or(0, |rest| rest / step + 1)
    }

    /// The vertex indices of each primitive of one strip.
    pub(super) fn primitives(
        self,
        strip: &[u32],
        provoking_last: bool,
    ) -> impl Iterator<Item = [u32; 3]> {
        (0..self.count(strip.len()))
            .map(move |at| self.places(at, provoking_last).map(|place| strip[place]))
    }
}

/// The vertex indices of one instance.
pub(super) fn indices(draw: &Draw, memory: &Memory) -> Result<Vec<u32>, FaultKind> {
    if draw.count > MAX_COUNT {
        return Err(FaultKind::Unsupported(format!("a draw of more than {MAX_COUNT} vertices")));
    }
    match draw.indices {
        Some(indices) => read_indices(indices, draw.count, memory),
        None => Ok((0..draw.count).collect()),
    }
}

fn strips<'a>(draw: &Draw, indices: &'a [u32]) -> impl Iterator<Item = &'a [u32]> {
    let restart = draw.indices.filter(|indices| indices.restart);
    let restart = restart.map(|indices| u32::MAX >> (32 - 8 * indices.index_bytes));
    indices.split(move |&index| Some(index) == restart)
}

/// The vertices of one instance, without the indices that restart a strip.
pub(super) fn vertices(draw: &Draw, memory: &Memory) -> Result<u64, FaultKind> {
    if !draw.indices.is_some_and(|indices| indices.restart) {
        return Ok(draw.count.into());
    }
    Ok(strips(draw, &indices(draw, memory)?).map(|strip| strip.len() as u64).sum())
}

/// The vertex indices of each primitive of one instance.
pub(super) fn assemble(draw: &Draw, memory: &Memory) -> Result<Vec<[u32; 3]>, FaultKind> {
    let primitives = |strip| draw.topology.primitives(strip, draw.rasterizer.provoking_last);
    let indices = indices(draw, memory)?;
    Ok(strips(draw, &indices).flat_map(primitives).collect())
}

/// The same with the adjacent vertices, for a topology that has them.
pub(super) fn assemble_with_adjacency(
    draw: &Draw,
    memory: &Memory,
) -> Result<Vec<[u32; 6]>, FaultKind> {
    let mut primitives = Vec::new();
    for strip in strips(draw, &indices(draw, memory)?) {
        let count = draw.topology.count(strip.len());
        let places = (0..count).map(|at| draw.topology.adjacent_places(at, count));
        primitives.extend(places.map(|places| places.map(|place| strip[place])));
    }
    Ok(primitives)
}

fn read_indices(indices: Indices, count: u32, memory: &Memory) -> Result<Vec<u32>, FaultKind> {
    let size = indices.index_bytes as usize;
    if !matches!(size, 1 | 2 | 4) {
        return Err(FaultKind::InvalidState(format!("indices of {size} bytes")));
    }
    let bytes = match size * count.min(indices.available) as usize {
        0 => &[],
        bytes => memory.read(indices.address, bytes)?,
    };
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &low| high << 8 | u32::from(low));
    let mut all: Vec<u32> = bytes.chunks_exact(size).map(number).collect();
    all.resize(count as usize, 0);
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_topology_has_vulkans_order() {
        use Topology::*;
        let cases: [(Topology, u32, &[[u32; 3]]); 9] = [
            (PointList, 2, &[[0, 0, 0], [1, 1, 1]]),
            (LineList, 5, &[[0, 1, 1], [2, 3, 3]]),
            (LineStrip, 3, &[[0, 1, 1], [1, 2, 2]]),
            (TriangleStrip, 5, &[[0, 1, 2], [1, 3, 2], [2, 3, 4]]),
            (TriangleFan, 4, &[[1, 2, 0], [2, 3, 0]]),
            (LineListWithAdjacency, 8, &[[1, 2, 2], [5, 6, 6]]),
            (LineStripWithAdjacency, 5, &[[1, 2, 2], [2, 3, 3]]),
            (TriangleListWithAdjacency, 11, &[[0, 2, 4]]),
            (TriangleStripWithAdjacency, 8, &[[0, 2, 4], [2, 6, 4]]),
        ];
        for (topology, count, expected) in cases {
            let draw = Draw::new(topology, count, [1, 1]);
            assert_eq!(assemble(&draw, &Memory::default()).unwrap(), expected, "{topology:?}");
        }
    }

    #[test]
    fn a_strip_with_adjacency_has_vulkans_order() {
        let draw = Draw::new(Topology::TriangleStripWithAdjacency, 10, [1, 1]);
        let expected = [[0, 1, 2, 6, 4, 3], [2, 5, 6, 8, 4, 0], [4, 2, 6, 9, 8, 7]];
        assert_eq!(assemble_with_adjacency(&draw, &Memory::default()).unwrap(), expected);
    }

    #[test]
    fn a_restart_begins_a_strip_with_even_winding() {
        let mut memory = Memory::default();
        let address = memory.upload(&[9, 8, 7, 255, 1, 2, 3]);
        let mut draw = Draw::new(Topology::TriangleStrip, 8, [1, 1]);
        draw.indices = Some(Indices { address, index_bytes: 1, available: 7, restart: true });
        draw.rasterizer.provoking_last = true;
        assert_eq!(assemble(&draw, &memory).unwrap(), [[9, 8, 7], [1, 2, 3], [3, 2, 0]]);
    }
}
