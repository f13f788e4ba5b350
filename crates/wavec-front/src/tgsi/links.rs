//! What the stages of a pipeline must agree on: TGSI joins them by semantics, the IR by locations.
//!
//! `GENERIC[n]` is location n. The other semantics have usual places at the top, and they and the
//! generics past 31 take the highest location that no stage of the pipeline uses otherwise.

use super::header::Header;
use super::operand::File;
use super::properties::Distances;
use super::semantic::Name;
use std::collections::{BTreeMap, BTreeSet};
use wavec_ir::Stage;

/// Those that can reach the rasteriser.
const LOCATIONS: u32 = 32;

pub(super) struct Links {
    locations: BTreeMap<(Name, u32), u32>,
    /// As the stage before this one writes them.
    pub input_distances: Option<Distances>,
}

fn usual_location(name: Name, index: u32) -> Option<u32> {
    match (name, index) {
        (Name::Generic, 0..LOCATIONS) => Some(index),
        (Name::Color, 0..2) => Some(30 + index),
        (Name::BackColor, 0..2) => Some(28 + index),
        (Name::Fog, 0) => Some(27),
        (Name::ClipVertex, 0) => Some(26),
        (Name::TexCoord, 0..8) => Some(18 + index),
        _ => None,
    }
}

impl Links {
    pub fn new(own: &Header, others: &[Header]) -> Self {
        let mut semantics = BTreeSet::new();
        for header in others.iter().chain([own]) {
            let files: &[File] = match header.stage {
                Stage::Vertex => &[File::Output],
                Stage::Fragment => &[File::Input],
                _ => &[File::Input, File::Output],
            };
            let ports = files.iter().flat_map(|&file| header.declared(file));
            let ports = ports.filter(|(_, port)| port.name.is_varying());
            semantics.extend(ports.map(|(_, port)| (port.name, port.name_index)));
        }
        let mut free: BTreeSet<u32> = (0..LOCATIONS).collect();
        let (mut locations, mut displaced) = (BTreeMap::new(), Vec::new());
        for (name, index) in semantics {
            match usual_location(name, index).filter(|location| free.remove(location)) {
                Some(location) => _ = locations.insert((name, index), location),
                None => displaced.push((name, index)),
            }
        }
        // In rising order, so that an array stays in one piece where there is room.
        let skipped = free.len().saturating_sub(displaced.len());
        locations
            .extend(displaced.into_iter().zip(free.into_iter().skip(skipped).chain(LOCATIONS..)));

        // A control shader does not say how its distances divide.
        let earlier = others.iter().filter(|other| other.stage < own.stage);
        let feeder = earlier
            .filter(|other| other.stage != Stage::TessellationControl)
            .max_by_key(|other| other.stage);
        let input_distances = feeder.unwrap_or(own).properties.distances;
        Self { locations, input_distances }
    }

    pub fn location(&self, name: Name, index: u32) -> u32 {
        self.locations.get(&(name, index)).copied().unwrap_or(index)
    }
}
