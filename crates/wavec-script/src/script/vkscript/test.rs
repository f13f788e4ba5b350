//! The `[test]` section.

use std::collections::BTreeMap;

use wavec::{DescriptorType, Stage, Topology};

use super::{FRAMEBUFFER, split_stage, state, types};
use crate::error::{Error, Result};
use crate::script::layout::{DataType, Element, Kind, Layout, Scalar};
use crate::script::words::{Words, parse_unsigned};
use crate::script::{
    Action, Binding, Buffer, ClearValue, Command, Comparison, Entry, Expectation, Geometry,
    Pipeline, Script, Tolerance, byte_size, names,
};

/// Clear values belong to the test as a whole, so clears use the first copy of the pipeline.
const CLEARING_PIPELINE: usize = 0;

/// What is known of a buffer so far. The first type that it is used with becomes its own.
#[derive(Default)]
struct Declared {
    elements: u32,
    has_type: bool,
}

struct Parser {
    script: Script,
    pipeline: Pipeline,
    /// The pipeline differs from its last copy in the script.
    changed: bool,
    declared: BTreeMap<usize, Declared>,
    tolerances: Vec<Tolerance>,
}

pub(super) fn parse<'a>(
    mut script: Script,
    pipeline: Pipeline,
    bodies: impl Iterator<Item = Words<'a>>,
) -> Result<Script> {
    script.pipelines.push(pipeline.clone());
    let mut parser = Parser {
        script,
        pipeline,
        changed: false,
        declared: BTreeMap::new(),
        tolerances: Vec::new(),
    };
    for mut words in bodies {
        while words.seek_word() {
            let line = words.line();
            let action = parser.command(&mut words).map_err(|error| error.at(line))?;
            parser.script.commands.extend(action.map(|action| Command { line, action }));
            words.end_statement()?;
        }
    }
    // Every buffer is bound from the start, wherever the test first names it.
    let Parser { mut script, pipeline, declared, .. } = parser;
    for copy in &mut script.pipelines {
        copy.bindings = pipeline.bindings.clone();
        copy.push_constants = pipeline.push_constants;
    }
    for (buffer, declared) in declared {
        script.buffers[buffer].set_count(declared.elements.into())?;
        script.check_size()?;
    }
    Ok(script)
}

/// `binding` or `set:binding`.
fn place(words: &mut Words) -> Result<(u32, u32)> {
    words.take("a binding", |word| {
        let (set, binding) = word.split_once(':').unwrap_or(("0", word));
        Some((parse_unsigned(set)?, parse_unsigned(binding)?))
    })
}

fn element(words: &mut Words, layout: Layout) -> Result<Element> {
    Ok(words.take("a type", types::data_type)?.element(layout))
}

impl Parser {
    fn command(&mut self, words: &mut Words) -> Result<Option<Action>> {
        let action = match words.word("a command")? {
            "draw" => self.draw(words)?,
            "clear" => clear(words)?,
            "compute" if words.peek() != Some("entrypoint") => {
                let groups = [words.unsigned()?, words.unsigned()?, words.unsigned()?];
                Action::Dispatch { pipeline: self.current_pipeline(), groups }
            }
            "probe" if words.accept("ssbo") => self.probe_buffer(words)?,
            "probe" => self.probe_pixels(words, false)?,
            "relative" => words.expect("probe").and_then(|()| self.probe_pixels(words, true))?,
            "uniform" if words.accept("ubo") => {
                let buffer = self.bound_buffer(place(words)?, DescriptorType::UniformBuffer);
                self.write(words, buffer, Layout::Std140)?
            }
            "uniform" => {
                let existing = self.pipeline.push_constants;
                let buffer = existing.unwrap_or_else(|| self.new_buffer("push constants"));
                self.pipeline.push_constants = Some(buffer);
                self.write(words, buffer, Layout::Std430)?
            }
            "ssbo" => {
                let buffer = self.bound_buffer(place(words)?, DescriptorType::StorageBuffer);
                if !words.accept("subdata") {
                    self.declared.entry(buffer).or_default().elements = words.unsigned()?;
                    return Ok(None);
                }
                self.write(words, buffer, Layout::Std430)?
            }
            "tolerance" => {
                self.tolerances = Tolerance::list(words)?;
                return Ok(None);
            }
            other => return self.set_state(other, words).map(|()| None),
        };
        Ok(Some(action))
    }

    fn set_state(&mut self, name: &str, words: &mut Words) -> Result<()> {
        self.changed = true;
        let stage = match name {
            "tessellation" if words.accept("control") => Stage::TessellationControl,
            "tessellation" => words.expect("evaluation").map(|()| Stage::TessellationEvaluation)?,
            "patch" => {
                words.expect("parameter")?;
                self.pipeline.patch_control_points = words.labelled("vertices")?;
                return Ok(());
            }
            _ => match split_stage(name) {
                Some((stage, "")) => stage,
                _ => return state::set(name, words, &mut self.pipeline.fixed),
            },
        };
        words.expect("entrypoint")?;
        let attachment = self.pipeline.stages.iter_mut().find(|a| a.stage == stage);
        let attachment = attachment.ok_or(Error::invalid(format!("there is no {stage} shader")))?;
        attachment.entry_point = words.word("the name of an entry point")?.to_owned();
        Ok(())
    }

    fn current_pipeline(&mut self) -> usize {
        if std::mem::take(&mut self.changed) {
            self.script.pipelines.push(self.pipeline.clone());
        }
        self.script.pipelines.len() - 1
    }

    fn new_buffer(&mut self, name: &str) -> usize {
        let byte = DataType::vector(Scalar::new(Kind::Signed, 8), 1).element(Layout::Std430);
        self.script.add_buffer(Buffer::new(name, byte))
    }

    fn find_buffer(&self, place: (u32, u32)) -> Option<usize> {
        self.pipeline.bindings.get(&place)?.entries[0].buffer
    }

    fn bound_buffer(&mut self, place: (u32, u32), ty: DescriptorType) -> usize {
        let kind = if ty == DescriptorType::StorageBuffer { "ssbo" } else { "ubo" };
        let name = format!("{kind} {}:{}", place.0, place.1);
        if let Some(buffer) = self.find_buffer(place) {
            return buffer;
        }
        let buffer = self.new_buffer(&name);
        let entries = vec![Entry { buffer: Some(buffer), ..Entry::default() }];
        self.pipeline.bindings.insert(place, Binding { ty, entries });
        buffer
    }

    fn note_type(&mut self, buffer: usize, element: &Element) {
        if !std::mem::replace(&mut self.declared.entry(buffer).or_default().has_type, true) {
            self.script.buffers[buffer].element = element.clone();
        }
    }

    /// Reads `type offset values...`.
    fn write(&mut self, words: &mut Words, buffer: usize, layout: Layout) -> Result<Action> {
        let element = element(words, layout)?;
        self.note_type(buffer, &element);
        let offset = words.unsigned()? as usize;
        byte_size((offset / element.stride) as u64, &element)?;
        Ok(Action::Write { buffer, offset, bytes: element.encode(words.numbers()?.into_iter()) })
    }

    fn draw(&mut self, words: &mut Words) -> Result<Action> {
        let (topology, geometry) = if words.accept("rect") {
            let [ortho, patch] = modifiers(words, ["ortho", "patch"]);
            let rectangle = words.floats()?;
            let rectangle = if ortho { self.pipeline.to_clip_space(rectangle) } else { rectangle };
            let topology = if patch { Topology::PatchList } else { Topology::TriangleStrip };
            (topology, Geometry::Rectangle(rectangle))
        } else {
            words.expect("arrays")?;
            let [indexed, instanced] = modifiers(words, ["indexed", "instanced"]);
            let (topology, first, count) =
                (names::topology(words)?, words.unsigned()?, words.unsigned()?);
            let instances = if instanced { words.take_if(parse_unsigned).unwrap_or(1) } else { 1 };
            (topology, Geometry::Arrays { indexed, first, count, first_instance: 0, instances })
        };
        Ok(Action::Draw { pipeline: self.current_pipeline(), topology, geometry })
    }

    fn probe_buffer(&mut self, words: &mut Words) -> Result<Action> {
        let element = element(words, Layout::Std430)?;
        let (set, binding) = place(words)?;
        let unbound = || Error::invalid(format!("no buffer is at {set}:{binding}"));
        let buffer = self.find_buffer((set, binding)).ok_or_else(unbound)?;
        self.note_type(buffer, &element);
        let offset = words.unsigned()? as usize;
        let is_fuzzy = words.peek() == Some("~=");
        let comparison = words.take("a comparison", |word| match word {
            "==" | "~=" => Some(Comparison::Equal),
            "!=" => Some(Comparison::NotEqual),
            "<" => Some(Comparison::Less),
            "<=" => Some(Comparison::LessOrEqual),
            ">" => Some(Comparison::Greater),
            ">=" => Some(Comparison::GreaterOrEqual),
            _ => None,
        })?;
        let tolerances = if is_fuzzy { self.tolerances.clone() } else { Vec::new() };
        let values = words.numbers()?;
        let expectation = Expectation::Values { element, offset, comparison, values, tolerances };
        Ok(Action::Expect { buffer, expectation })
    }

    fn probe_pixels(&mut self, words: &mut Words, relative: bool) -> Result<Action> {
        let [all, is_rectangle] = modifiers(words, ["all", "rect"]);
        let components = words.take("`rgb` or `rgba`", |word| match word {
            "rgb" => Some(3),
            "rgba" => Some(4),
            _ => None,
        })?;
        let size = self.pipeline.size;
        let mut rectangle = if all { [0, 0, size[0], size[1]] } else { [0, 0, 1, 1] };
        let given = if all { 0 } else { 2 + 2 * usize::from(is_rectangle) };
        for (index, part) in rectangle.iter_mut().enumerate().take(given) {
            let scale = if relative { size[index % 2] as f32 } else { 1.0 };
            *part = (words.float()? * scale) as u32;
        }
        let color = (0..components).map(|_| words.float()).collect::<Result<_>>()?;
        let expectation =
            Expectation::Pixels { rectangle, color, tolerances: self.tolerances.clone() };
        Ok(Action::Expect { buffer: FRAMEBUFFER, expectation })
    }
}

/// Which of `names` come next, in any order.
fn modifiers<const N: usize>(words: &mut Words, names: [&str; N]) -> [bool; N] {
    let mut present = [false; N];
    while let Some(index) = words.take_if(|word| names.iter().position(|&name| name == word)) {
        present[index] = true;
    }
    present
}

fn clear(words: &mut Words) -> Result<Action> {
    let value = if words.accept("color") {
        ClearValue::Color(words.floats()?)
    } else if words.accept("depth") {
        ClearValue::Depth(words.float()?)
    } else if words.accept("stencil") {
        ClearValue::Stencil(words.unsigned()? as u8)
    } else {
        return Ok(Action::Clear { pipeline: CLEARING_PIPELINE });
    };
    Ok(Action::SetClearValue { pipeline: CLEARING_PIPELINE, value })
}
