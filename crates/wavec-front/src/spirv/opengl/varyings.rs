//! Gives locations to vertex inputs, fragment outputs and what passes between stages.

use super::declared::{Shape, Variable};
use super::program::Attribute;
use super::{Entry, LinkError, Linker, Place, Space, refuse};
use spirv::StorageClass::{Input, Output};
use std::collections::BTreeSet;
use wavec_ir::Stage;

const LOCATIONS: u32 = 32;
const LEGACY_COLORS: [&str; 4] =
    ["gl_FrontColor", "gl_BackColor", "gl_FrontSecondaryColor", "gl_BackSecondaryColor"];

/// An output, an input, or a pair of them that still needs a place.
struct Varying<'a> {
    ends: Vec<Entry<'a>>,
    shape: &'a Shape,
}

impl Shape {
    fn locations(&self) -> u32 {
        match self {
            Shape::Numbers(ty) => ty.columns * ty.column_locations(),
            Shape::Texture { .. } => 1,
            Shape::Array { element, length, .. } => element.locations().saturating_mul(*length),
            Shape::Struct(members) => members.iter().map(|member| member.shape.locations()).sum(),
        }
    }

    /// The component after its last, if it is packed from `start` on.
    fn packed_end(&self, start: u32) -> u32 {
        match self {
            Shape::Numbers(ty) => {
                let width = ty.bits.div_ceil(32);
                start.next_multiple_of(width) + width * ty.rows * ty.columns
            }
            Shape::Texture { .. } => start,
            Shape::Array { element, length, .. } => {
                (0..*length).fold(start, |end, _| element.packed_end(end))
            }
            Shape::Struct(members) => {
                members.iter().fold(start, |end, member| member.shape.packed_end(end))
            }
        }
    }
}

impl Variable {
    /// The first location and the count of each run that the shader itself has numbered.
    fn given_locations(&self) -> Vec<(u32, u32)> {
        let mut runs = Vec::from_iter(self.location.map(|first| (first, self.shape.locations())));
        if let (Shape::Struct(members), _) = self.shape.innermost() {
            let numbered = members.iter().filter_map(|m| Some((m.location?, m.shape.locations())));
            runs.extend(numbered);
        }
        runs
    }
}

impl<'a> Linker<'a> {
    /// `order` has the modules in the order of their stages.
    pub(super) fn link_varyings(&mut self, order: &[usize]) -> Result<(), LinkError> {
        let (Some(&first), Some(&last)) = (order.first(), order.last()) else { return Ok(()) };
        match self.modules[first].stage {
            Stage::Vertex => self.place_attributes(first)?,
            _ => self.connect(None, Some(first))?,
        }
        for &[producer, consumer] in order.array_windows() {
            self.connect(Some(producer), Some(consumer))?;
        }
        match self.modules[last].stage {
            Stage::Fragment => self.place_colors(last)?,
            _ => self.connect(Some(last), None)?,
        }
        if let Some(&last) = order.iter().rfind(|&&m| self.modules[m].stage < Stage::Fragment) {
            let outputs = self.variables(last, Output).map(|(_, variable)| variable);
            let colors = outputs.filter(|output| LEGACY_COLORS.contains(&output.name.as_str()));
            self.placements[last].saturated = colors.map(|color| color.id).collect();
        }
        Ok(())
    }

    /// Numbers the variables that have no location, and leaves out those that the code never names.
    fn number(&mut self, entries: &[Entry<'a>]) -> Result<Vec<(Entry<'a>, Attribute)>, LinkError> {
        let mut numbered = Vec::new();
        for &entry @ (_, variable) in entries {
            let (&Shape::Numbers(ty), length) = variable.shape.innermost() else {
                return Err(refuse(entry, "must be a scalar, a vector, a matrix or an array"));
            };
            if variable.is_referenced {
                let (name, location) = (variable.name.clone(), variable.location.unwrap_or(0));
                numbered.push((entry, Attribute { name, location, api_location: 0, ty, length }));
            } else {
                self.place(entry, Place::Unused);
            }
        }
        numbered.sort_by_key(|((_, own), _)| (own.location.is_none(), own.name != "gl_Vertex"));
        let mut space = Space::default();
        for (entry, attribute) in &mut numbered {
            let count = attribute.length * attribute.ty.columns;
            let first = entry.1.location.unwrap_or_else(|| space.allocate(count));
            if first.saturating_add(count) > LOCATIONS {
                return Err(refuse(*entry, "does not fit in 32 locations"));
            }
            space.take(first, count);
            (attribute.location, attribute.api_location) = (first, first);
        }
        numbered.sort_by_key(|(_, attribute)| attribute.location);
        Ok(numbered)
    }

    /// To OpenGL a column of four doubles is one location, but it is fetched as two.
    fn place_attributes(&mut self, module: usize) -> Result<(), LinkError> {
        let numbered = self.number(&Vec::from_iter(self.variables(module, Input)))?;
        let wide = numbered.iter().filter(|(_, attribute)| attribute.ty.column_locations() == 2);
        let wide: BTreeSet<u32> =
            wide.flat_map(|(_, a)| a.location..a.location + a.length * a.ty.columns).collect();
        for (entry, mut attribute) in numbered {
            attribute.location += wide.range(..attribute.api_location).count() as u32;
            self.place(entry, Place::Location(attribute.location));
            self.program.attributes.push(attribute);
        }
        Ok(())
    }

    fn place_colors(&mut self, module: usize) -> Result<(), LinkError> {
        for (entry, output) in self.number(&Vec::from_iter(self.variables(module, Output)))? {
            self.placements[module].broadcasts_color |= output.name == "gl_FragColor";
            self.place(entry, Place::Location(output.location));
            self.program.outputs.push(output);
        }
        Ok(())
    }

    /// Places the outputs of one stage and the inputs of the next. Where one of the two is not in
    /// the program, the other's variables go in order of name, so that two programs that declare the
    /// same agree.
    fn connect(
        &mut self,
        producer: Option<usize>,
        consumer: Option<usize>,
    ) -> Result<(), LinkError> {
        let outputs: Vec<_> = producer.iter().flat_map(|&m| self.variables(m, Output)).collect();
        let inputs: Vec<_> = consumer.iter().flat_map(|&m| self.variables(m, Input)).collect();
        let mut spaces = [Space::default(), Space::default()];
        for (_, variable) in outputs.iter().chain(&inputs) {
            for (first, count) in variable.given_locations() {
                let space = &mut spaces[usize::from(variable.per_patch)];
                space.take(first.saturating_mul(4), count.saturating_mul(4));
            }
        }
        let mut varyings =
            self.pair(&outputs, &inputs, [producer, consumer].map(|m| m.is_some()))?;
        varyings.sort_by_key(|varying| varying.ends[0].1.link_name());
        for (per_patch, space) in [false, true].into_iter().zip(spaces) {
            let own = varyings.iter().filter(|varying| varying.ends[0].1.per_patch == per_patch);
            let own: Vec<_> = own.collect();
            let Some(places) = spread(&own, space.clone()).or_else(|| pack(&own, space)) else {
                return Err(refuse(own[0].ends[0], "and the other varyings exceed 32 locations"));
            };
            for (varying, place) in own.into_iter().zip(places) {
                varying.ends.iter().for_each(|&end| self.place(end, place.clone()));
            }
        }
        Ok(())
    }

    /// Matches by name. Gives the varyings that are needed and have no location at either end.
    fn pair(
        &mut self,
        outputs: &[Entry<'a>],
        inputs: &[Entry<'a>],
        [has_producer, has_consumer]: [bool; 2],
    ) -> Result<Vec<Varying<'a>>, LinkError> {
        let is_open = |entry: &Entry<'_>| entry.1.given_locations().is_empty();
        let (mut varyings, mut paired) = (Vec::new(), BTreeSet::new());
        for &input in inputs {
            let (name, shape) = (input.1.link_name(), &input.1.shape);
            let output = outputs.iter().find(|(_, output)| {
                output.link_name() == name
                    && output.block_name.is_some() == input.1.block_name.is_some()
            });
            let output = output.copied().filter(|_| !name.is_empty());
            if output.is_none_or(|output| !is_open(&output)) && !is_open(&input) {
                continue;
            }
            if output.is_some_and(|(_, output)| !output.shape.matches_but_for_length(shape)) {
                return Err(refuse(input, "has another type in the stage before"));
            }
            match output {
                _ if has_producer && !input.1.is_referenced => self.place(input, Place::Unused),
                None if has_producer && !input.1.is_legacy() => {
                    return Err(refuse(input, "is not an output of the stage before"));
                }
                None => varyings.push(Varying { ends: vec![input], shape }),
                Some(output) => {
                    paired.insert(output.1.id);
                    match (output.1.location, input.1.location) {
                        (Some(location), _) => self.place(input, Place::Location(location)),
                        (_, Some(location)) => self.place(output, Place::Location(location)),
                        _ => {
                            let is_longer = output.1.shape.locations() > shape.locations();
                            let shape = if is_longer { &output.1.shape } else { shape };
                            varyings.push(Varying { ends: vec![output, input], shape });
                        }
                    }
                }
            }
        }
        for &output @ (module, variable) in outputs {
            if is_open(&output) && !paired.contains(&variable.id) {
                // Other invocations of a control shader may read it.
                let is_shared = self.modules[module].stage == Stage::TessellationControl;
                if !has_consumer || variable.is_captured || is_shared && variable.is_referenced {
                    varyings.push(Varying { ends: vec![output], shape: &variable.shape });
                } else {
                    self.place(output, Place::Unused);
                }
            }
        }
        Ok(varyings)
    }
}

/// Starts each varying, column and element at a location of its own. `space` counts components.
fn spread(varyings: &[&Varying<'_>], mut space: Space) -> Option<Vec<Place>> {
    let place = |varying: &&Varying<'_>| {
        let count = varying.shape.locations().saturating_mul(4);
        let first = space.allocate(count);
        (first.saturating_add(count) <= 4 * LOCATIONS).then_some(Place::Location(first / 4))
    };
    varyings.iter().map(place).collect()
}

/// Leaves no component unused.
fn pack(varyings: &[&Varying<'_>], mut space: Space) -> Option<Vec<Place>> {
    let place = |varying: &&Varying<'_>| {
        let runs = (0..4 * LOCATIONS).map(|first| (first, varying.shape.packed_end(first)));
        let mut runs = runs.take_while(|&(_, end)| end <= 4 * LOCATIONS);
        let (first, end) = runs.find(|&(first, end)| space.is_free(first, end - first))?;
        space.take(first, end - first);
        Some(Place::Packed(first))
    };
    varyings.iter().map(place).collect()
}
