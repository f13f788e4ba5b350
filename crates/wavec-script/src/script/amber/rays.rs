//! `ACCELERATION_STRUCTURE` blocks, and the commands of ray pipelines.

use wavec::DescriptorType;
use wavec_driver::{Geometry, Instance, Primitives};

use super::Parser;
use crate::error::{Error, Result};
use crate::script::rays::{Level, RayPipeline, Structure};
use crate::script::words::{Words, parse_unsigned};
use crate::script::{Action, Attachment, Binding, Entry, Pipeline};

const IDENTITY: [f32; 12] = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];
/// In the order of their bits, as are the next two.
const GEOMETRY_FLAGS: &[&str] = &["OPAQUE", "NO_DUPLICATE_ANY_HIT"];
const INSTANCE_FLAGS: &[&str] = &[
    "TRIANGLE_FACING_CULL_DISABLE",
    "TRIANGLE_FLIP_FACING",
    "FORCE_OPAQUE",
    "FORCE_NO_OPAQUE",
    "FORCE_OPACITY_MICROMAP_2_STATE",
    "DISABLE_OPACITY_MICROMAPS",
];
const PIPELINE_FLAGS: &[&str] = &["LIBRARY"];

/// The rest of the line or, if that is empty, a block.
fn flags(words: &mut Words, names: &[&str]) -> Result<u32> {
    let (is_block, mut bits) = (words.peek().is_none(), 0);
    let flag = |word: &str| names.iter().position(|&name| name == word).map(|bit| 1 << bit);
    while if is_block {
        words.seek_in_block("FLAGS")?
    } else {
        words.peek().is_some_and(|it| it != "END")
    } {
        bits |= words.take("a flag", |word| flag(word).or(parse_unsigned(word)))?;
    }
    Ok(bits)
}

/// Up to an `END`, in points of three and groups of `N` points.
fn points<const N: usize>(words: &mut Words, flags_found: &mut u32) -> Result<Vec<[[f32; 3]; N]>> {
    let mut numbers = Vec::new();
    while words.seek_in_block("GEOMETRY")? {
        if words.accept("FLAGS") {
            *flags_found |= flags(words, GEOMETRY_FLAGS)?;
        } else {
            numbers.push(words.float()?);
        }
    }
    if !numbers.len().is_multiple_of(3 * N) {
        return Err(words.error(format!("each primitive takes {} numbers", 3 * N)));
    }
    Ok(numbers.as_chunks().0.as_chunks().0.to_vec())
}

fn position(list: &[(String, Vec<usize>)], name: &str) -> Option<usize> {
    list.iter().position(|(known, _)| known == name)
}

impl Parser<'_> {
    fn find_structure(&self, name: &str) -> Option<usize> {
        self.script.structures.iter().position(|structure| structure.name == name)
    }

    fn structure_name(&mut self, is_top: bool) -> Result<usize> {
        let name = self.words.word("the name of an acceleration structure")?;
        let fits =
            |&at: &usize| matches!(self.script.structures[at].level, Level::Top(_)) == is_top;
        let level = if is_top { "top" } else { "bottom" };
        self.find_structure(name)
            .filter(fits)
            .ok_or_else(|| self.words.error(format!("no {level} level is `{name}`")))
    }

    pub(super) fn acceleration_structure(&mut self) -> Result<()> {
        let is_top = self.words.accept("TOP_LEVEL");
        if !is_top {
            self.words.expect("BOTTOM_LEVEL")?;
        }
        let name =
            self.new_name("structure", |parser, name| parser.find_structure(name).is_some())?;
        let mut level = if is_top { Level::Top(Vec::new()) } else { Level::Bottom(Vec::new()) };
        while self.words.seek_in_block("ACCELERATION_STRUCTURE")? {
            match &mut level {
                Level::Top(instances) => instances.push(self.instance()?),
                Level::Bottom(geometries) => geometries.push(self.geometry()?),
            }
        }
        self.script.structures.push(Structure { name: name.to_owned(), level });
        Ok(())
    }

    fn geometry(&mut self) -> Result<Geometry> {
        let (words, mut flags) = (&mut self.words, 0);
        words.expect("GEOMETRY")?;
        let primitives = if words.accept("AABBS") {
            Primitives::Boxes(points(words, &mut flags)?)
        } else {
            words.expect("TRIANGLES")?;
            Primitives::Triangles(points(words, &mut flags)?)
        };
        Ok(Geometry { primitives, is_opaque: flags & 1 != 0 })
    }

    fn instance(&mut self) -> Result<Instance> {
        let is_one_line = self.words.accept("BLAS_INSTANCE");
        self.words.expect(if is_one_line { "USE" } else { "BOTTOM_LEVEL_INSTANCE" })?;
        let structure = self.structure_name(false)? as u64;
        let (mut transform, mut index, mut mask, mut offset, mut own_flags) =
            (IDENTITY, 0, 0xff, 0, 0);
        let words = &mut self.words;
        let field = |words: &mut Words| {
            words
                .take("a number of 24 bits", |word| parse_unsigned(word).filter(|it| it >> 24 == 0))
        };
        while !is_one_line && words.seek_in_block("BOTTOM_LEVEL_INSTANCE")? {
            match words.word("a property of the instance")? {
                "INDEX" => index = field(words)?,
                "OFFSET" => offset = field(words)?,
                "MASK" => mask = words.byte()?,
                "FLAGS" => own_flags = flags(words, INSTANCE_FLAGS)?,
                "TRANSFORM" => {
                    let mut numbers = Vec::new();
                    while words.seek_in_block("TRANSFORM")? {
                        numbers.push(words.float()?);
                    }
                    transform = numbers
                        .try_into()
                        .map_err(|_| words.error("a transform has 12 numbers"))?;
                }
                other => return Err(words.error(format!("an instance has no property `{other}`"))),
            }
        }
        Ok(Instance {
            transform,
            custom_index_and_mask: index | u32::from(mask) << 24,
            record_offset_and_flags: offset | own_flags << 24,
            structure,
        })
    }

    pub(super) fn bind_structure(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let entries =
            vec![Entry { structure: Some(self.structure_name(true)?), ..Entry::default() }];
        let place = (self.words.labelled("DESCRIPTOR_SET")?, self.words.labelled("BINDING")?);
        pipeline
            .bindings
            .insert(place, Binding { ty: DescriptorType::AccelerationStructure, entries });
        Ok(())
    }

    pub(super) fn ray_statement(&mut self, command: &str, pipeline: &mut Pipeline) -> Result<()> {
        let unknown = || Error::invalid(format!("this pipeline has no command `{command}`"));
        let (rays, stages) = (pipeline.rays.as_mut().ok_or_else(unknown)?, &mut pipeline.stages);
        match command {
            "SHADER_GROUP" => self.group(rays, stages)?,
            "SHADER_BINDING_TABLE" => {
                let name =
                    self.new_name("table", |_, name| position(&rays.tables, name).is_some())?;
                let mut groups = Vec::new();
                while self.words.seek_in_block(command)? {
                    groups.push(
                        self.words.take("the name of a group", |it| position(&rays.groups, it))?,
                    );
                }
                rays.tables.push((name.to_owned(), groups));
            }
            "USE_LIBRARY" => {
                while self.words.peek().is_some() {
                    let index = self.pipeline_name()?;
                    let library = &self.script.pipelines[index];
                    let groups = library.rays.iter().flat_map(|it| &it.groups);
                    let moved = |own: &[usize]| own.iter().map(|at| at + stages.len()).collect();
                    rays.groups.extend(groups.map(|(name, own)| (name.clone(), moved(own))));
                    stages.extend(library.stages.iter().cloned());
                    rays.uses_libraries = true;
                }
            }
            "MAX_RAY_RECURSION_DEPTH" => rays.recursion_depth = Some(self.words.unsigned()?),
            // The code depends on none of these.
            "MAX_RAY_PAYLOAD_SIZE" | "MAX_RAY_HIT_ATTRIBUTE_SIZE" => _ = self.words.unsigned()?,
            "FLAGS" => _ = flags(&mut self.words, PIPELINE_FLAGS)?,
            _ => return Err(unknown()),
        }
        Ok(())
    }

    fn group(&mut self, rays: &mut RayPipeline, stages: &mut Vec<Attachment>) -> Result<()> {
        let name = self.new_name("group", |_, name| position(&rays.groups, name).is_some())?;
        let mut members = Vec::new();
        while self.words.peek().is_some() {
            let shader = self.shader_name()?;
            let stage = self.script.shaders[shader].stage.filter(|stage| stage.is_for_rays());
            let stage = stage.ok_or(Error::invalid("a group takes only ray tracing shaders"))?;
            let known = stages.iter().position(|attachment| attachment.shader == shader);
            members.push(known.unwrap_or(stages.len()));
            stages.extend(known.is_none().then(|| Attachment::new(shader, stage)));
        }
        rays.groups.push((name.to_owned(), members));
        Ok(())
    }

    /// The rest of a `RUN`.
    pub(super) fn trace(&mut self, pipeline: usize) -> Result<Action> {
        const KINDS: [&str; 4] = ["RAYGEN", "MISS", "HIT", "CALL"];
        let known = self.script.pipelines[pipeline].rays.as_ref().map_or(&[][..], |it| &it.tables);
        let (words, mut tables) = (&mut self.words, [None; 4]);
        while let Some(kind) = words.take_if(|word| KINDS.iter().position(|&kind| kind == word)) {
            tables[kind] = Some(words.take("the name of a table", |name| position(known, name))?);
        }
        if tables[0].is_none() {
            return Err(words.unexpected("`RAYGEN`"));
        }
        Ok(Action::Trace {
            pipeline,
            tables,
            size: [words.unsigned()?, words.unsigned()?, words.unsigned()?],
        })
    }
}
