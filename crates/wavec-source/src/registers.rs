//! Gives HLSL's resources their bindings.
//!
//! `b0`, `t0`, `u0` and `s0` are four resources, and Vulkan has one binding 0. So a register's number
//! is its binding only where no two classes of its space share a number. Otherwise each class starts
//! at a multiple of [`CLASS_STEP`]. A resource without a register takes the first binding that is free.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::Translation;

const CLASS_STEP: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    Constants,
    Texture,
    Writable,
    Sampler,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Place {
    /// From `[[vk::binding]]`.
    Binding(u32),
    Register(Class, u32),
    /// Stages that use the same name mean the same resource.
    Unplaced(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resource {
    /// The index of the module's word that holds its binding.
    pub word: usize,
    pub set: u32,
    pub place: Place,
}

/// Numbers the bindings of a pipeline's HLSL shaders together, so that the `b0` of one stage is not
/// the `t0` of another. Translations of other languages stay as they are.
pub fn share_bindings<'a>(translations: impl IntoIterator<Item = &'a mut Translation>) {
    let translations = Vec::from_iter(translations);
    let bindings = number(&Vec::from_iter(translations.iter().flat_map(|it| &it.resources)));
    let mut bindings = bindings.into_iter();
    for Translation { words, resources, .. } in translations {
        for (resource, binding) in resources.iter().zip(&mut bindings) {
            if let Some(word) = words.get_mut(resource.word) {
                *word = binding;
            }
        }
    }
}

fn number(resources: &[&Resource]) -> Vec<u32> {
    let (mut owners, mut crowded_sets) = (HashMap::new(), HashSet::new());
    for Resource { set, place, .. } in resources {
        if let Place::Binding(number) | Place::Register(_, number) = place
            && *owners.entry((set, number)).or_insert(place) != place
        {
            crowded_sets.insert(set);
        }
    }
    // What is stated goes first, so that the others make way.
    let mut order = Vec::from_iter(resources);
    order.sort_by_key(|it| {
        (matches!(it.place, Place::Unplaced(_)), !matches!(it.place, Place::Binding(_)))
    });
    let (mut given, mut taken) = (HashMap::new(), HashSet::new());
    for Resource { set, place, .. } in order {
        given.entry((set, place)).or_insert_with(|| {
            let wanted = match *place {
                Place::Register(class, number) if crowded_sets.contains(set) => {
                    number + CLASS_STEP * class as u32
                }
                Place::Binding(number) | Place::Register(_, number) => number,
                Place::Unplaced(_) => 0,
            };
            (wanted..).find(|&binding| taken.insert((set, binding))).unwrap_or(wanted)
        });
    }
    resources.iter().map(|resource| given[&(&resource.set, &resource.place)]).collect()
}
