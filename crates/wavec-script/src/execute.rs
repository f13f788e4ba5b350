//! Carries a script's commands out on the driver.
//!
//! As in Amber, the script's buffers are the truth: each command uploads those that it uses, and
//! reads back those that it may have written.

mod expect;
mod geometry;
mod rays;
mod requirements;
mod resources;
mod shaders;
mod texels;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::rc::Rc;

use wavec::{DescriptorType, PipelineState, Stage, StageInput, Topology};
use wavec_driver::{self as driver, Bindings, Driver};

use crate::error::{Error, Result};
use crate::report::{BufferContents, Report};
use crate::script::{Action, Attachment, ClearValue, Command, Geometry, Script, SubgroupSize};
use crate::{Controls, Options};
use resources::Resources;

#[derive(Clone, Copy)]
struct ClearValues {
    color: [f32; 4],
    depth: f32,
    stencil: u8,
}

/// By shader and entry point.
pub(crate) type Modules = HashMap<(usize, String), Vec<u32>>;

struct Executor<'a> {
    script: Script,
    path: &'a Path,
    driver: Driver,
    resources: Resources,
    modules: &'a mut Modules,
    /// With the script's pipeline and the state that each was compiled for.
    compiled: Vec<(usize, PipelineState, Rc<driver::Pipeline>)>,
    /// By pipeline.
    clear_values: Vec<ClearValues>,
    /// The buffers that the report's image may come from, with the level that they hold.
    last_target: Option<(usize, u32)>,
    last_storage_image: Option<(usize, u32)>,
}

pub(crate) fn run(
    mut script: Script,
    path: &Path,
    modules: &mut Modules,
    options: &Options,
    controls: Controls,
) -> Report {
    let commands = std::mem::take(&mut script.commands);
    let clear_values = ClearValues { color: [0.0; 4], depth: 1.0, stencil: 0 };
    let mut executor = Executor {
        clear_values: vec![clear_values; script.pipelines.len()],
        script,
        path,
        driver: controls.driver(options),
        resources: Resources::default(),
        modules,
        compiled: Vec::new(),
        last_target: None,
        last_storage_image: None,
    };
    let outcome = requirements::check(&executor.script, options.gpu)
        .and_then(|()| executor.translate_shaders(options.source_lines, controls))
        .and_then(|()| rays::build_structures(&mut executor.driver, &executor.script))
        .and_then(|structures| {
            executor.resources.structures = structures;
            executor.commands(&commands)
        });
    executor.report(outcome)
}

pub(crate) fn modules(script: &Script, path: &Path) -> Result<Vec<(String, Vec<u32>)>> {
    let mut attachments: Vec<_> = script.pipelines.iter().flat_map(|p| &p.stages).collect();
    attachments.sort_by_key(|attachment| attachment.shader);
    attachments.dedup_by_key(|attachment| attachment.shader);
    let translate = |attachment: &Attachment| {
        let name = script.shaders[attachment.shader].name.clone();
        Ok((name, shaders::to_spirv(script, attachment, path, false, Controls::default())?))
    };
    attachments.into_iter().map(translate).collect()
}

fn module_key(attachment: &Attachment) -> (usize, String) {
    (attachment.shader, attachment.entry_point.clone())
}

impl Executor<'_> {
    fn report(self, outcome: Result<()>) -> Report {
        let Script { buffers, pipelines, .. } = self.script;
        let shown = self.last_target.or(self.last_storage_image);
        let image = shown.and_then(|(buffer, level)| texels::picture(&buffers[buffer], level));
        let storage = [DescriptorType::StorageBuffer, DescriptorType::StorageBufferDynamic];
        let bindings = pipelines.iter().flat_map(|pipeline| pipeline.bindings.values());
        let entries = bindings.filter(|b| storage.contains(&b.ty)).flat_map(|b| &b.entries);
        let stored: Vec<usize> = entries.filter_map(|entry| entry.buffer).collect();
        let buffers = buffers.into_iter().enumerate().map(|(index, buffer)| BufferContents {
            name: buffer.name,
            bytes: buffer.bytes,
            is_storage: stored.contains(&index),
            element: buffer.element,
            size: [buffer.extent[0], buffer.extent[1]],
        });
        Report { buffers: buffers.collect(), image, ..Report::of(self.driver, outcome) }
    }

    fn translate_shaders(&mut self, source_lines: bool, controls: Controls) -> Result<()> {
        for attachment in self.script.pipelines.iter().flat_map(|pipeline| &pipeline.stages) {
            if let Entry::Vacant(slot) = self.modules.entry(module_key(attachment)) {
                slot.insert(shaders::to_spirv(
                    &self.script,
                    attachment,
                    self.path,
                    source_lines,
                    controls,
                )?);
            }
        }
        Ok(())
    }

    fn commands(&mut self, commands: &[Command]) -> Result<()> {
        let run = |command: &Command| self.action(&command.action).map_err(|e| e.at(command.line));
        commands.iter().try_for_each(run)
    }

    fn action(&mut self, action: &Action) -> Result<()> {
        let buffers = &mut self.script.buffers;
        match *action {
            Action::Dispatch { pipeline, groups } => self.dispatch(pipeline, groups)?,
            Action::Trace { pipeline, tables, size } => self.trace(pipeline, tables, size)?,
            Action::Draw { pipeline, topology, ref geometry } => {
                self.draw(pipeline, topology, geometry)?;
            }
            Action::Clear { pipeline } => self.clear(pipeline)?,
            Action::SetClearValue { pipeline, value } => match value {
                ClearValue::Color(color) => self.clear_values[pipeline].color = color,
                ClearValue::Depth(depth) => self.clear_values[pipeline].depth = depth,
                ClearValue::Stencil(stencil) => self.clear_values[pipeline].stencil = stencil,
            },
            Action::Copy { from, to } => buffers[to].bytes = buffers[from].bytes.clone(),
            Action::Write { buffer, offset, ref bytes } => {
                let (memory, end) = (&mut buffers[buffer].bytes, offset + bytes.len());
                memory.resize(memory.len().max(end), 0);
                memory[offset..end].copy_from_slice(bytes);
                self.script.check_size()?;
            }
            Action::Repeat { count, ref commands } => {
                (0..count).try_for_each(|_| self.commands(commands))?;
            }
            Action::Expect { buffer, ref expectation } => {
                expect::check(buffers, buffer, expectation)?
            }
        }
        Ok(())
    }

    /// Compiles the pipeline's compute stage or its other stages, unless that was done before.
    fn compile(
        &mut self,
        index: usize,
        compute: bool,
        bindings: &Bindings,
        mut state: PipelineState,
    ) -> Result<Rc<driver::Pipeline>> {
        state.descriptor_sets = Some(bindings.set_layouts()?);
        state.robust_buffer_access = self.script.requires("robustBufferAccess");
        if let Some((.., found)) = self.compiled.iter().find(|c| c.0 == index && c.1 == state) {
            return Ok(found.clone());
        }
        let attachments = &self.script.pipelines[index].stages;
        let mut stages = Vec::new();
        for attachment in attachments.iter().filter(|a| (a.stage == Stage::Compute) == compute) {
            let mut stage = StageInput::new(&self.modules[&module_key(attachment)]);
            stage.stage = Some(attachment.stage);
            stage.entry_point = Some(&attachment.entry_point);
            stage.specializations = &attachment.specializations;
            stage.required_subgroup_size =
                attachment.subgroup_size.map(|size| self.subgroup_size(size)).transpose()?;
            stages.push(stage);
        }
        let pipeline = Rc::new(self.driver.create_pipeline(&stages, &state)?);
        if pipeline.compiled.program.is_some() {
            return Err(Error::invalid("OpenGL's shaders run from a `.shader_test` script"));
        }
        self.compiled.push((index, state, pipeline.clone()));
        Ok(pipeline)
    }

    fn subgroup_size(&self, required: SubgroupSize) -> Result<u32> {
        let gpu = self.driver.device.gpu();
        let mut sizes = gpu.wave_sizes().iter().map(|size| size.lanes());
        let size = match required {
            SubgroupSize::Smallest => sizes.min(),
            SubgroupSize::Largest => sizes.max(),
            SubgroupSize::Exactly(lanes) => sizes.find(|&size| size == lanes),
        };
        size.ok_or_else(|| {
            Error::unsupported(format!("{gpu} has no subgroups of the required size"))
        })
    }

    fn dispatch(&mut self, index: usize, groups: [u32; 3]) -> Result<()> {
        let bindings = self.resources.bindings(&mut self.driver, &self.script, index)?;
        let compiled = self.compile(index, true, &bindings, PipelineState::default())?;
        self.driver.dispatch(&compiled, &bindings, groups)?;
        self.finish_dispatch(index)
    }

    fn finish_dispatch(&mut self, index: usize) -> Result<()> {
        let mut bound = self.script.pipelines[index].bindings.values();
        if let Some(images) = bound.find(|binding| binding.ty == DescriptorType::StorageImage) {
            let first = images.entries[0];
            self.last_storage_image = first.buffer.map(|buffer| (buffer, first.base_level));
        }
        self.resources.read_back(&mut self.driver, &mut self.script.buffers)
    }

    fn framebuffer(&mut self, index: usize) -> Result<driver::Framebuffer> {
        let pipeline = &self.script.pipelines[index];
        let first_color = pipeline.color_targets.values().next();
        let first_resolved = pipeline.resolve_targets.first().map(|&buffer| (buffer, 0));
        self.last_target =
            first_resolved.or(first_color.map(|target| (target.buffer, target.level)));
        self.resources.framebuffer(&mut self.driver, &self.script, index)
    }

    /// Resolves multisampled targets, as the end of a render pass does, and reads results back.
    fn finish_pass(&mut self, index: usize, framebuffer: &driver::Framebuffer) -> Result<()> {
        let sources =
            framebuffer.colors.iter().flatten().filter(|view| view.image.info.samples > 1);
        for (source, &target) in sources.zip(&self.script.pipelines[index].resolve_targets) {
            let target = self.resources.target(&mut self.driver, &self.script, target, 0)?;
            self.driver.resolve_image(&source.image, &target.image)?;
        }
        self.resources.read_back(&mut self.driver, &mut self.script.buffers)
    }

    fn clear(&mut self, index: usize) -> Result<()> {
        let framebuffer = self.framebuffer(index)?;
        let ClearValues { color, depth, stencil } = self.clear_values[index];
        for view in framebuffer.colors.iter().flatten() {
            self.driver.clear_color(view, color.map(f32::to_bits))?;
        }
        if let Some(view) = &framebuffer.depth_stencil {
            self.driver.clear_depth_stencil(view, depth, stencil)?;
        }
        self.finish_pass(index, &framebuffer)
    }

    fn draw(&mut self, index: usize, topology: Topology, geometry: &Geometry) -> Result<()> {
        let bindings = self.resources.bindings(&mut self.driver, &self.script, index)?;
        let framebuffer = self.framebuffer(index)?;
        let (vertex_input, mut draw) = geometry::prepare(
            &mut self.resources,
            &mut self.driver,
            &self.script,
            index,
            geometry,
        )?;
        let mut upload = |buffer| self.resources.buffer(&mut self.driver, &self.script, buffer);
        draw.captures = self.script.pipelines[index].captures.map(|buffer| buffer.map(&mut upload));
        let mut fixed = self.script.pipelines[index].fixed.clone();
        fixed.rasterizer.unrestricted_depth =
            self.script.requires("VK_EXT_depth_range_unrestricted");

        let mut state = framebuffer.pipeline_state(&fixed);
        state.vertex_input = Some(vertex_input);
        state.topology = Some(topology);
        state.patch_control_points = Some(self.script.pipelines[index].patch_control_points);
        state.view_mask = Some(0);
        let compiled = self.compile(index, false, &bindings, state)?;
        self.driver.draw(&compiled, &bindings, &framebuffer, &fixed, &draw)?;
        self.finish_pass(index, &framebuffer)
    }
}
