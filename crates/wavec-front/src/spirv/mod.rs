//! SPIR-V to IR.
//!
//! The words are read in place. The declarations fill a table by id, a survey of the functions
//! finds their blocks and what becomes of each variable, and the entry point is then translated in
//! one walk that inlines calls and skips whatever a constant condition rules out.

mod arrayed;
mod built_in;
mod capture;
mod composite;
mod declarations;
mod else_if;
mod error;
mod features;
mod flow;
mod ids;
mod image;
mod instruction;
mod io;
mod lines;
mod math;
mod memory;
pub mod opengl;
mod pointer;
mod primitives;
mod refusal;
mod registers;
mod subgroup;
mod switch;
mod synchronization;
mod types;
mod usage;
mod variables;
mod words;

pub use error::{Error, ErrorKind, SourceLine};
pub use features::SpirvFeature;
pub use lines::{LineTable, embedded_texts};
pub(crate) use math::{extract_field, highest_bit, insert_field, pow, sign, to_nearest_half};

use error::{Fault, Result, past_limit};
use std::collections::HashMap;
use wavec_ir::{Builder, Flags, Function, Interface, Stage, limits};
use wavec_isa::Gpu;

/// Which entry point to read, and how to specialise it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// Refuses a stage that this GPU lacks.
    pub gpu: Option<Gpu>,
    /// Considers only the entry points of this stage.
    pub stage: Option<Stage>,
    /// Without a name: the only entry point, or else the one named `main`.
    pub entry_point: Option<&'a str>,
    /// Each `SpecId` with the bits of its value.
    pub specialization: &'a [(u32, u64)],
    /// The subgroup size, where it is known: for a compute workgroup of at most 32 invocations,
    /// and for any other shader. Loops that depend on it can then be unrolled.
    pub subgroup_sizes: Option<[u32; 2]>,
    /// Reads the module by OpenGL's rules, with its variables where the link has put them.
    pub opengl: Option<&'a opengl::Placement>,
}

/// Reads one module at a time and keeps its buffers in between.
#[derive(Default)]
pub struct Reader {
    ids: ids::Ids,
    survey: usage::Survey,
    pointers: Vec<pointer::Pointer>,
    packings: Vec<registers::Packing>,
    targets: Vec<flow::Target>,
    ports: io::Ports,
    globals: Vec<u32>,
}

impl Reader {
    /// Overwrites `function` and `interface` with one entry point of the module in `words`.
    pub fn read(
        &mut self,
        words: &[u32],
        request: &Request,
        builder: &mut Builder,
        function: &mut Function,
        interface: &mut Interface,
    ) -> std::result::Result<(), Error> {
        self.translate(words, request, builder, interface, |translator| translator.module())
            .map_err(|fault| refusal::explain(fault, words))?;
        builder.finish(function);
        Ok(())
    }

    /// What an OpenGL module brings to [`opengl::link`].
    pub fn declarations(
        &mut self,
        words: &[u32],
        request: &Request,
        builder: &mut Builder,
    ) -> std::result::Result<opengl::Declarations, Error> {
        let (unlinked, interface) = (opengl::Placement::default(), &mut Interface::default());
        let request = Request { opengl: Some(&unlinked), ..*request };
        self.translate(words, &request, builder, interface, |translator| {
            translator.list_variables()
        })
        .map_err(|fault| refusal::explain(fault, words))
    }

    fn translate<T>(
        &mut self,
        words: &[u32],
        request: &Request,
        b: &mut Builder,
        interface: &mut Interface,
        work: impl FnOnce(&mut Translator) -> Result<T>,
    ) -> Result<T> {
        let Reader { ids, survey, pointers, packings, targets, ports, globals } = self;
        ids.reset(words::id_bound(words)?);
        survey.reset();
        pointers.clear();
        packings.clear();
        targets.clear();
        ports.reset();
        globals.clear();
        clear_interface(interface);
        b.start((words.len() / 4).min(1 << 16));
        let mut translator = Translator {
            words,
            request,
            b,
            interface,
            ids,
            survey,
            pointers,
            packings,
            targets,
            ports,
            globals,
            entry: declarations::Entry::default(),
            current_call: None,
            work: 0,
            global_usages: 0,
            constants_end: 0,
            copied_by: 0,
            tables: Vec::new(),
            local_bytes: 0,
            calls: 0,
            wide_phis: HashMap::new(),
            shared_layout: types::Layout::Tight,
            variable_pointer_flags: Flags::empty(),
        };
        work(&mut translator)
    }
}

fn clear_interface(interface: &mut Interface) {
    let Interface { mut resources, mut inputs, mut outputs, .. } = std::mem::take(interface);
    resources.clear();
    inputs.clear();
    outputs.clear();
    *interface = Interface { resources, inputs, outputs, ..Interface::default() };
}

struct Translator<'a> {
    words: &'a [u32],
    request: &'a Request<'a>,
    b: &'a mut Builder,
    interface: &'a mut Interface,
    ids: &'a mut ids::Ids,
    survey: &'a mut usage::Survey,
    pointers: &'a mut Vec<pointer::Pointer>,
    /// By builder variable.
    packings: &'a mut Vec<registers::Packing>,
    targets: &'a mut Vec<flow::Target>,
    ports: &'a mut io::Ports,
    /// The offsets of the module's variables.
    globals: &'a mut Vec<u32>,
    entry: declarations::Entry<'a>,
    current_call: Option<flow::Call>,
    work: u32,
    /// The usages up to this one are of the module's variables.
    global_usages: u32,
    /// The slots before this one hold the module's constants.
    constants_end: u32,
    /// The offset of a store whose work the load before it has done.
    copied_by: u32,
    tables: Vec<variables::Table>,
    local_bytes: u32,
    /// How many calls have been inlined.
    calls: u32,
    /// By the offset of a phi with many edges: its blocks in order, each with its value.
    wide_phis: HashMap<u32, Vec<(u32, u32)>>,
    shared_layout: types::Layout,
    /// The qualifiers of every buffer that a variable pointer has pointed into.
    variable_pointer_flags: Flags,
}

impl Translator<'_> {
    fn survey_module(&mut self) -> Result<()> {
        let first_function = self.declarations()?;
        self.constants_end = self.ids.end();
        self.global_usages = self.survey.usages.len() as u32 - 1;
        self.index_functions(first_function)?;
        self.survey_function(self.entry.function, 0)?;
        self.survey.settle_births();
        Ok(())
    }

    fn module(&mut self) -> Result<()> {
        self.survey_module()?;
        if let Some(placement) = self.request.opengl {
            self.follow_opengl(placement);
        }
        self.declare_globals()?;
        self.entry_point()?;
        self.spend(0)?;
        // Only a value that is used after its region can break dominance, and few modules have one.
        let dominates = !self.ids.escaped.get() || wavec_ir::verify(&self.b.function).is_ok();
        error::require(dominates, "an id is used where its definition does not dominate")
    }

    #[inline]
    fn spend(&mut self, work: u32) -> Result<()> {
        self.work = self.work.saturating_add(work);
        if self.work > limits::READING_WORK || self.b.is_full() {
            return Err(self.too_large());
        }
        Ok(())
    }

    #[cold]
    fn too_large(&self) -> Fault {
        if self.b.is_full() {
            return past_limit(limits::TOO_LARGE);
        }
        past_limit(format_args!(
            "with its calls inlined, the shader is past the limit of {} operations",
            limits::READING_WORK
        ))
    }
}

fn too_deep() -> Fault {
    past_limit(format_args!("constructs and calls are nested more than {} deep", limits::NESTING))
}
