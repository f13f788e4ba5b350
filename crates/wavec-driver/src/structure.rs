//! Acceleration structures. They are built on the host, in [the layout](wavec::bvh) that shaders read:
//!
//! ```text
//! header | each node's parent, backwards | inner nodes, the root first | leaves, as they were given
//! ```
//!
//! Only the instances of a top level hold addresses, so a structure is copied and compacted by
//! copying its bytes. An update builds it again.

mod leaves;
mod tree;

use borsh::{BorshDeserialize, BorshSerialize};
use wavec::bvh::{self, NodeKind, instance};

use crate::{Buffer, Driver, Error, Result};
use tree::Bounds;

/// Node IDs have 32 bits, and the simulated memory is smaller still.
const MAX_PRIMITIVES: u64 = 1 << 24;
const HEADER_BYTES: u32 = 64;

/// A primitive whose first coordinate is NaN is inactive.
#[derive(Clone, Debug)]
pub enum Primitives {
    Triangles(Vec<[[f32; 3]; 3]>),
    /// The least and the greatest corner of each.
    Boxes(Vec<[[f32; 3]; 2]>),
}

#[derive(Clone, Debug)]
pub struct Geometry {
    pub primitives: Primitives,
    pub is_opaque: bool,
}

/// As `VkAccelerationStructureInstanceKHR`, in memory too.
#[derive(Clone, Copy, Debug)]
pub struct Instance {
    /// Three rows.
    pub transform: [f32; 12],
    pub custom_index_and_mask: u32,
    pub record_offset_and_flags: u32,
    /// The address of a bottom level that has been built, or 0 if the instance is inactive.
    pub structure: u64,
}

#[derive(Clone, Debug)]
pub enum Contents {
    Geometries(Vec<Geometry>),
    Instances(Vec<Instance>),
}

/// Shaders read only its first field.
#[derive(Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
struct Header {
    tree_offset: u32,
    /// What a copy needs.
    bytes: u32,
    /// As bits, which may be NaN.
    bounds: [[u32; 3]; 2],
    first_leaf: u32,
    /// The active ones.
    instances: u32,
}

impl Contents {
    fn count(&self) -> usize {
        let count = |geometry: &Geometry| match &geometry.primitives {
            Primitives::Triangles(all) => all.len(),
            Primitives::Boxes(all) => all.len(),
        };
        match self {
            Self::Geometries(geometries) => geometries.iter().map(count).sum(),
            Self::Instances(instances) => instances.len(),
        }
    }

    fn room(&self) -> u64 {
        structure_room(matches!(self, Self::Instances(_)), self.count() as u64)
    }
}

/// The most bytes that a structure of so many instances or primitives takes.
pub fn structure_room(is_top_level: bool, count: u64) -> u64 {
    let leaf = if is_top_level { NodeKind::Instance } else { NodeKind::Triangle };
    // An inner node has four children, or else two or three leaves.
    let tree =
        (2 * count / 3 + 1) * u64::from(NodeKind::Box32.bytes()) + count * u64::from(leaf.bytes());
    tree_offset(tree) + tree
}

fn tree_offset(tree_bytes: u64) -> u64 {
    (u64::from(HEADER_BYTES) + tree_bytes / 16).next_multiple_of(64)
}

/// What a node pointer of the tree at `address` starts from.
fn base_of(address: u64) -> u64 {
    address << 16 >> 19
}

impl Driver {
    /// Builds a structure in memory of its own. Its address is what descriptors and instances hold.
    pub fn create_structure(&mut self, contents: &Contents) -> Result<Buffer> {
        let bytes = self.encode_structure(contents, false)?;
        self.check_room(bytes.len() as u64)?;
        Ok(self.create_buffer(&bytes))
    }

    /// Builds or updates a structure at a multiple of 256 bytes, with [room](structure_room) for it.
    /// One that `may_be_updated` keeps that room when it is compacted.
    pub fn build_structure(
        &mut self,
        contents: &Contents,
        to: Buffer,
        may_be_updated: bool,
    ) -> Result<()> {
        let bytes = self.encode_structure(contents, may_be_updated)?;
        self.write_structure(&bytes, to)
    }

    /// The size of a compact copy.
    pub fn structure_bytes(&self, address: u64) -> Result<u64> {
        Ok(self.header(address)?.bytes.into())
    }

    pub fn read_structure(&self, address: u64) -> Result<Vec<u8>> {
        Ok(self.read_buffer(Buffer { address, size: self.structure_bytes(address)? })?.to_vec())
    }

    /// Puts what [`Self::read_structure`] gave elsewhere. That copies and compacts it.
    pub fn write_structure(&mut self, bytes: &[u8], to: Buffer) -> Result<()> {
        if bytes.len() as u64 > to.size {
            let (needed, size) = (bytes.len(), to.size);
            return Err(Error::invalid(format!(
                "an acceleration structure of {needed} bytes is put in {size}"
            )));
        }
        Ok(self.device.memory.write(to.address, bytes)?)
    }

    /// The addresses of the bottom levels that a structure refers to, one for each active instance.
    pub fn bottom_levels(&self, address: u64) -> Result<Vec<u64>> {
        let bottom_level = |node: u64| {
            let fields = self.device.memory.read(node, NodeKind::Instance.bytes() as usize)?;
            let base = u64::from_le_bytes(fields[instance::BASE as usize..].as_chunks().0[0]);
            let offset =
                u32::from_le_bytes(fields[instance::TREE_OFFSET as usize..].as_chunks().0[0]);
            Ok((((base << 19) as i64 >> 16) as u64).wrapping_sub(offset.into()))
        };
        self.instance_nodes(address)?.map(bottom_level).collect()
    }

    /// Makes a structure refer to copies of its [bottom levels](Self::bottom_levels), which need not
    /// be there yet.
    pub fn move_bottom_levels(&mut self, address: u64, moved: &[u64]) -> Result<()> {
        for (node, bottom_level) in self.instance_nodes(address)?.zip(moved) {
            let offset = self.device.memory.read(node + u64::from(instance::TREE_OFFSET), 4)?;
            let tree =
                bottom_level.wrapping_add(u32::from_le_bytes(offset.as_chunks().0[0]).into());
            self.device
                .memory
                .write(node + u64::from(instance::BASE), &base_of(tree).to_le_bytes())?;
        }
        Ok(())
    }

    fn instance_nodes(&self, address: u64) -> Result<impl Iterator<Item = u64> + use<>> {
        let Header { first_leaf, instances, .. } = self.header(address)?;
        let nodes =
            (address + u64::from(first_leaf)..).step_by(NodeKind::Instance.bytes() as usize);
        Ok(nodes.take(instances as usize))
    }

    fn header(&self, address: u64) -> Result<Header> {
        let mut bytes = self.device.memory.read(address, HEADER_BYTES as usize)?;
        Header::deserialize(&mut bytes).map_err(|error| Error::invalid(error.to_string()))
    }

    fn encode_structure(&self, contents: &Contents, may_be_updated: bool) -> Result<Vec<u8>> {
        if contents.count() as u64 > MAX_PRIMITIVES {
            let limit =
                format!("an acceleration structure is limited to {MAX_PRIMITIVES} primitives");
            return Err(Error::invalid(limit));
        }
        let leaves = match contents {
            Contents::Geometries(geometries) => leaves::of_geometries(geometries),
            Contents::Instances(instances) => {
                leaves::of_instances(instances, |it| self.header(it))?
            }
        };
        let nodes = tree::build(&leaves.bounds);
        let first_leaf = nodes.len() as u32 * NodeKind::Box32.bytes();
        let start = tree_offset(u64::from(first_leaf) + 4 * leaves.words.len() as u64) as usize / 4;

        let mut words = vec![0; start];
        let id = |child| match child {
            tree::Child::Inner(index) => NodeKind::Box32.at(index * NodeKind::Box32.bytes()),
            tree::Child::Leaf(index) => {
                let kind = leaves.kinds[index as usize];
                kind.at(first_leaf + index * kind.bytes())
            }
        };
        words[start - 1] = bvh::NO_NODE;
        for (index, node) in (0..).zip(&nodes) {
            let (mut children, mut bounds) = ([bvh::NO_NODE; 4], [[[f32::NAN; 3]; 2]; 4]);
            for (at, &(child, own)) in node.iter().enumerate() {
                (children[at], bounds[at]) = (id(child), own.0);
                words[start - 1 - children[at] as usize / 8] = id(tree::Child::Inner(index));
            }
            let bounds = bounds.as_flattened().as_flattened().iter().map(|it| it.to_bits());
            words.extend(children.into_iter().chain(bounds).chain([0; 4]));
        }
        words.extend(leaves.words);

        let mut bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
        if may_be_updated {
            bytes.resize(contents.room() as usize, 0);
        }
        let header = Header {
            tree_offset: 4 * start as u32,
            bytes: bytes.len() as u32,
            bounds: Bounds::of(&nodes[0]).0.map(|corner| corner.map(f32::to_bits)),
            first_leaf: 4 * start as u32 + first_leaf,
            instances: if matches!(contents, Contents::Instances(_)) {
                leaves.kinds.len() as u32
            } else {
                0
            },
        };
        header.serialize(&mut &mut bytes[..]).map_err(|error| Error::invalid(error.to_string()))?;
        Ok(bytes)
    }
}
