//! `PIPELINE` blocks.

use wavec::{DescriptorType, Specialization, Stage};
use wavec_driver::FixedFunction;
use wavec_isa::descriptor::{CompareOp, SamplerDescriptor};
use wavec_isa::format::VulkanFormat;
use wavec_sim::raster::{BlendFactor, DepthBias, PolygonMode, StencilOp, Viewport};

use super::Parser;
use super::buffers::built_in_type;
use crate::error::{Error, Result};
use crate::script::layout::{DataType, Number};
use crate::script::names::{self, Named};
use crate::script::words::{Words, parse_unsigned};
use crate::script::{
    Attachment, Binding, Buffer, ColorTarget, Entry, MAX_IMAGE_SIDE, Pipeline, SubgroupSize,
    VertexData,
};

const MEANING_CHANGING_PASSES: [&str; 2] =
    ["--graphics-robust-access", "--set-spec-const-default-value"];

fn descriptor_type(word: &str) -> Option<DescriptorType> {
    Some(match word {
        "uniform" => DescriptorType::UniformBuffer,
        "storage" => DescriptorType::StorageBuffer,
        "uniform_dynamic" => DescriptorType::UniformBufferDynamic,
        "storage_dynamic" => DescriptorType::StorageBufferDynamic,
        "uniform_texel_buffer" => DescriptorType::UniformTexelBuffer,
        "storage_texel_buffer" => DescriptorType::StorageTexelBuffer,
        "storage_image" => DescriptorType::StorageImage,
        "sampled_image" => DescriptorType::SampledImage,
        "combined_image_sampler" => DescriptorType::CombinedImageSampler,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn find_pipeline(&self, name: &str) -> Option<usize> {
        self.script.pipelines.iter().position(|pipeline| pipeline.name == name)
    }

    pub(super) fn pipeline_name(&mut self) -> Result<usize> {
        let name = self.words.word("the name of a pipeline")?;
        self.find_pipeline(name).ok_or_else(|| self.words.error(format!("no pipeline is `{name}`")))
    }

    pub(super) fn pipeline(&mut self) -> Result<()> {
        let kinds = "`compute`, `graphics` or `ray_tracing`";
        let (is_compute, rays) = self.words.take(kinds, |word| match word {
            "compute" => Some((true, None)),
            "graphics" => Some((false, None)),
            "ray_tracing" | "raytracing" => Some((false, Some(Default::default()))),
            _ => None,
        })?;
        let name =
            self.new_name("pipeline", |parser, name| parser.find_pipeline(name).is_some())?;
        self.pipeline_body(Pipeline { rays, ..Pipeline::new(name, is_compute) })
    }

    pub(super) fn derived_pipeline(&mut self) -> Result<()> {
        let name =
            self.new_name("pipeline", |parser, name| parser.find_pipeline(name).is_some())?;
        self.words.expect("FROM")?;
        let parent = self.pipeline_name()?;
        let mut pipeline =
            Pipeline { name: name.to_owned(), ..self.script.pipelines[parent].clone() };
        pipeline.color_targets.retain(|_, target| !target.is_default);
        self.pipeline_body(pipeline)
    }

    fn pipeline_body(&mut self, mut pipeline: Pipeline) -> Result<()> {
        self.words.end_statement()?;
        while self.words.seek_in_block("PIPELINE")? {
            let line = self.words.line();
            self.pipeline_statement(&mut pipeline).map_err(|error| error.at(line))?;
            self.words.end_statement()?;
        }
        let has_mesh = pipeline.stages.iter().any(|attachment| attachment.stage == Stage::Mesh);
        let needed = if pipeline.is_compute {
            Stage::Compute
        } else if has_mesh {
            Stage::Mesh
        } else {
            Stage::Vertex
        };
        if pipeline.rays.is_none() && !pipeline.stages.iter().any(|it| it.stage == needed) {
            return Err(Error::invalid(format!("`{}` has no {needed} shader", pipeline.name)));
        }
        if pipeline.is_graphics() && pipeline.color_targets.is_empty() {
            let default = Buffer::default_framebuffer()?;
            let found = self.find_buffer(&default.name);
            let buffer = found.unwrap_or_else(|| self.script.add_buffer(default));
            pipeline.color_targets.insert(0, ColorTarget { buffer, level: 0, is_default: true });
        }
        self.script.size_attachments(&pipeline)?;
        self.script.pipelines.push(pipeline);
        Ok(())
    }

    fn pipeline_statement(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let words = &mut self.words;
        match words.word("a command")? {
            "ATTACH" => self.attach(pipeline)?,
            "BIND" => self.bind(pipeline)?,
            "VERTEX_DATA" => self.vertex_data(pipeline)?,
            "INDEX_DATA" => pipeline.indices = Some(self.buffer_name()?),
            "SUBGROUP" => self.subgroup(pipeline)?,
            "FRAMEBUFFER_SIZE" => pipeline.size = [words.positive()?, words.positive()?],
            "PATCH_CONTROL_POINTS" => pipeline.patch_control_points = words.positive()?,
            "POLYGON_MODE" => pipeline.fixed.rasterizer.polygon_mode = PolygonMode::read(words)?,
            "VIEWPORT" => pipeline.fixed.viewports = vec![viewport(words)?],
            "DEPTH" => depth(words, &mut pipeline.fixed)?,
            "STENCIL" => stencil(words, &mut pipeline.fixed)?,
            "BLEND" => blend(words, &mut pipeline.fixed)?,
            // These name passes of spirv-opt. Most leave a shader's meaning as it is.
            "SHADER_OPTIMIZATION" => {
                self.shader_name()?;
                while self.words.seek_in_block("SHADER_OPTIMIZATION")? {
                    let pass = self.words.word("an option")?;
                    if MEANING_CHANGING_PASSES.iter().any(|name| pass.starts_with(name)) {
                        return Err(self
                            .words
                            .error(format!("the pass `{pass}` is not implemented")));
                    }
                }
            }
            other => self.ray_statement(other, pipeline)?,
        }
        Ok(())
    }

    pub(super) fn shader_name(&mut self) -> Result<usize> {
        let name = self.words.word("the name of a shader")?;
        self.find_shader(name).ok_or_else(|| Error::invalid(format!("no shader is `{name}`")))
    }

    fn attach(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let shader = self.shader_name()?;
        let declared = self.script.shaders[shader].stage;
        let stage = if self.words.accept("TYPE") { Some(self.stage()?) } else { declared };
        let stage = stage.ok_or_else(|| self.words.unexpected("`TYPE` for a multi shader"))?;
        if pipeline.is_compute != (stage == Stage::Compute)
            || pipeline.rays.is_some()
            || stage.is_for_rays()
        {
            return Err(Error::invalid(format!(
                "`{}` cannot take a {stage} shader",
                pipeline.name
            )));
        }
        // As in Amber, a replacement keeps the entry point and constants of what it replaces.
        let replaced = pipeline.stages.iter().position(|attachment| attachment.stage == stage);
        let mut attachment = match replaced {
            Some(index) => Attachment { shader, ..pipeline.stages.remove(index) },
            None => Attachment::new(shader, stage),
        };
        if self.words.accept("ENTRY_POINT") {
            attachment.entry_point = self.words.word("the name of an entry point")?.to_owned();
        }
        while let Some(id) = self.words.optional("SPECIALIZE")? {
            self.words.expect("AS")?;
            let scalar = self.words.take("a scalar type", |word| match built_in_type(word)? {
                DataType::Matrix { scalar, rows: 1, .. } => Some(scalar),
                _ => None,
            })?;
            let mut bits = [0; 8];
            scalar.write(self.words.number()?, &mut bits);
            attachment.specializations.retain(|earlier| earlier.id != id);
            attachment.specializations.push(Specialization::new(id, u64::from_le_bytes(bits)));
        }
        pipeline.stages.push(attachment);
        Ok(())
    }

    fn subgroup(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let shader = self.shader_name()?;
        let attachment = pipeline.stages.iter_mut().find(|attachment| attachment.shader == shader);
        let attachment = attachment.ok_or(Error::invalid("that shader is not attached"))?;
        let words = &mut self.words;
        while words.seek_in_block("SUBGROUP")? {
            // Waves are filled in order, and `SubgroupSize` is always the true size.
            if words.accept("FULLY_POPULATED") || words.accept("VARYING_SIZE") {
                words.switch()?;
                continue;
            }
            words.expect("REQUIRED_SIZE")?;
            attachment.subgroup_size =
                Some(words.take("a size, `MIN` or `MAX`", |word| match word {
                    "MIN" => Some(SubgroupSize::Smallest),
                    "MAX" => Some(SubgroupSize::Largest),
                    _ => parse_unsigned(word).map(SubgroupSize::Exactly),
                })?);
        }
        Ok(())
    }

    fn vertex_data(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let buffer = self.buffer_name()?;
        let words = &mut self.words;
        let location = words.labelled("LOCATION")?;
        let mut element = self.script.buffers[buffer].element.clone();
        let (mut offset, mut stride, mut per_instance) = (0, None, false);
        while let Some(option) = words.next() {
            match option {
                "RATE" if words.accept("instance") => per_instance = true,
                "RATE" => words.expect("vertex")?,
                "FORMAT" => element = names::format(words)?,
                "OFFSET" => offset = words.unsigned()?,
                "STRIDE" => stride = Some(words.positive()?),
                _ => return Err(words.error(format!("VERTEX_DATA has no option `{option}`"))),
            }
        }
        let format = element.format.as_deref().and_then(VulkanFormat::from_name);
        let format = format.ok_or(Error::invalid("this vertex data needs a FORMAT"))?;
        let stride = stride.unwrap_or(element.stride as u32);
        pipeline.vertex_data.retain(|earlier| earlier.location != location);
        let data = VertexData { buffer, location, format, offset, stride, per_instance };
        pipeline.vertex_data.push(data);
        Ok(())
    }

    fn sampler_name(&mut self) -> Result<SamplerDescriptor> {
        let samplers = &self.samplers;
        self.words.take("the name of a sampler", |word| samplers.get(word).copied())
    }

    fn bind(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        if self.words.accept("ACCELERATION_STRUCTURE") {
            return self.bind_structure(pipeline);
        }
        let kinds = ["BUFFER", "BUFFER_ARRAY", "SAMPLER", "SAMPLER_ARRAY"];
        let kind = self.words.take("`BUFFER` or `SAMPLER`", |w| kinds.contains(&w).then_some(w))?;
        let mut entries = Vec::new();
        while entries.is_empty()
            || kind.ends_with("_ARRAY")
                && !matches!(self.words.peek(), Some("AS" | "DESCRIPTOR_SET"))
        {
            entries.push(if kind.starts_with("BUFFER") {
                Entry { buffer: Some(self.buffer_name()?), ..Entry::default() }
            } else {
                Entry { sampler: Some(self.sampler_name()?), ..Entry::default() }
            });
        }
        let Some(buffer) = entries[0].buffer else {
            return self.bind_descriptors(pipeline, DescriptorType::Sampler, entries);
        };
        self.words.expect("AS")?;
        if self.words.accept("color") {
            let location = self.words.labelled("LOCATION")?;
            let level = self.base_level(buffer)?;
            pipeline
                .color_targets
                .insert(location, ColorTarget { buffer, level, is_default: false });
        } else if self.words.accept("depth_stencil") {
            pipeline.depth_stencil = Some(buffer);
        } else if self.words.accept("resolve") {
            pipeline.resolve_targets.push(buffer);
        } else if self.words.accept("transform_feedback") {
            let slot = pipeline.captures.get_mut(self.words.labelled("BINDING")? as usize);
            *slot.ok_or(Error::invalid("transform feedback has bindings 0 to 3"))? = Some(buffer);
        } else if self.words.accept("push_constant") {
            pipeline.push_constants = Some(buffer);
        } else {
            let ty = self.words.take("a use for the buffer", descriptor_type)?;
            self.bind_descriptors(pipeline, ty, entries)?;
        }
        Ok(())
    }

    fn base_level(&mut self, buffer: usize) -> Result<u32> {
        let level = self.words.optional("BASE_MIP_LEVEL")?.unwrap_or(0);
        let Buffer { name, levels, .. } = &self.script.buffers[buffer];
        if level >= *levels {
            return Err(Error::invalid(format!("`{name}` has no level {level}")));
        }
        Ok(level)
    }

    fn bind_descriptors(
        &mut self,
        pipeline: &mut Pipeline,
        ty: DescriptorType,
        mut entries: Vec<Entry>,
    ) -> Result<()> {
        if ty == DescriptorType::CombinedImageSampler {
            self.words.expect("SAMPLER")?;
            let sampler = self.sampler_name()?;
            entries.iter_mut().for_each(|entry| entry.sampler = Some(sampler));
        }
        let place = (self.words.labelled("DESCRIPTOR_SET")?, self.words.labelled("BINDING")?);
        if let Some(buffer) = entries[0].buffer {
            let level = self.base_level(buffer)?;
            entries.iter_mut().for_each(|entry| entry.base_level = level);
        }
        let words = &mut self.words;
        while let Some(option) = words.next() {
            for entry in &mut entries {
                match option {
                    "OFFSET" if ty.is_dynamic() => entry.dynamic_offset = words.unsigned()?,
                    "DESCRIPTOR_OFFSET" => entry.offset = words.unsigned()?.into(),
                    "DESCRIPTOR_RANGE" => {
                        let whole =
                            |word| (Number::parse(word)? == Number::Integer(-1)).then_some(());
                        let is_whole = words.take_if(whole).is_some();
                        entry.range = if is_whole { None } else { Some(words.unsigned()?.into()) };
                    }
                    _ => return Err(words.error(format!("this binding has no option `{option}`"))),
                }
            }
        }
        pipeline.bindings.insert(place, Binding { ty, entries });
        Ok(())
    }
}

fn viewport(words: &mut Words) -> Result<Viewport> {
    let origin = words.floats()?;
    words.expect("SIZE")?;
    let mut viewport =
        Viewport { origin, size: words.floats()?, ..Viewport::whole([MAX_IMAGE_SIDE; 2]) };
    while let Some(end) = words.take_if(|w| ["MIN_DEPTH", "MAX_DEPTH"].iter().position(|&k| k == w))
    {
        viewport.depth_range[end] = words.float()?;
    }
    Ok(viewport)
}

/// A number after each of `labels`.
fn labelled_floats<const N: usize>(words: &mut Words, labels: [&str; N]) -> Result<[f32; N]> {
    let mut values = [0.0; N];
    for (value, label) in values.iter_mut().zip(labels) {
        words.expect(label)?;
        *value = words.float()?;
    }
    Ok(values)
}

fn depth(words: &mut Words, fixed: &mut FixedFunction) -> Result<()> {
    while words.seek_in_block("DEPTH")? {
        match words.word("a setting")? {
            "TEST" => fixed.depth_test = words.switch()?,
            "WRITE" => fixed.depth_write = words.switch()?,
            "CLAMP" => fixed.rasterizer.depth_clamp = words.switch()?,
            "COMPARE_OP" => fixed.depth_compare = CompareOp::read(words)?,
            // AmberScript can state the bounds, but not turn their test on.
            "BOUNDS" => fixed.depth_bounds = labelled_floats(words, ["min", "max"])?,
            "BIAS" => {
                let [constant, clamp, slope] =
                    labelled_floats(words, ["constant", "clamp", "slope"])?;
                (fixed.depth_bias_enable, fixed.depth_bias) =
                    (true, DepthBias { constant, clamp, slope });
            }
            other => return Err(words.error(format!("DEPTH has no setting `{other}`"))),
        }
    }
    Ok(())
}

fn stencil(words: &mut Words, fixed: &mut FixedFunction) -> Result<()> {
    let faces = words.take("`front`, `back` or `front_and_back`", |word| match word {
        "front" => Some(0..1),
        "back" => Some(1..2),
        "front_and_back" => Some(0..2),
        _ => None,
    })?;
    while words.seek_in_block("STENCIL")? {
        let setting = words.word("a setting")?;
        let value = words.clone();
        for face in &mut fixed.stencil[faces.clone()] {
            *words = value.clone();
            match setting {
                "TEST" => fixed.stencil_test = words.switch()?,
                "FAIL_OP" => face.fail = StencilOp::read(words)?,
                "PASS_OP" => face.pass = StencilOp::read(words)?,
                "DEPTH_FAIL_OP" => face.depth_fail = StencilOp::read(words)?,
                "COMPARE_OP" => face.compare = CompareOp::read(words)?,
                "COMPARE_MASK" => face.compare_mask = words.unsigned()? as u8,
                "WRITE_MASK" => face.write_mask = words.unsigned()? as u8,
                "REFERENCE" => face.reference = words.unsigned()? as u8,
                _ => return Err(words.error(format!("STENCIL has no setting `{setting}`"))),
            }
        }
    }
    Ok(())
}

fn blend(words: &mut Words, fixed: &mut FixedFunction) -> Result<()> {
    fixed.blend_enable = true;
    while words.seek_in_block("BLEND")? {
        match words.word("a setting")? {
            "SRC_COLOR_FACTOR" => fixed.blend.color.source = BlendFactor::read(words)?,
            "DST_COLOR_FACTOR" => fixed.blend.color.destination = BlendFactor::read(words)?,
            "COLOR_OP" => fixed.blend.color.op = names::blend_op(words)?,
            "SRC_ALPHA_FACTOR" => fixed.blend.alpha.source = BlendFactor::read(words)?,
            "DST_ALPHA_FACTOR" => fixed.blend.alpha.destination = BlendFactor::read(words)?,
            "ALPHA_OP" => fixed.blend.alpha.op = names::blend_op(words)?,
            other => return Err(words.error(format!("BLEND has no setting `{other}`"))),
        }
    }
    Ok(())
}
