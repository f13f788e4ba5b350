//! SPIR-V to IR.
//!
//! The words are read in place. The declarations fill a table by id, a survey of the functions
//! finds their blocks and what becomes of each variable, and the entry point is then translated in
//! one walk that inlines calls and skips whatever a constant condition rules out.

mod amd;
mod arrayed;
mod built_in;
mod calls;
mod capture;
mod composite;
mod constant_conversion;
mod cooperative;
mod declarations;
mod else_if;
mod error;
mod features;
mod flow;
mod heap;
mod ids;
mod image;
mod instruction;
mod invariant;
mod io;
mod lines;
mod marks;
mod math;
mod memory;
mod names;
pub mod opengl;
mod partition;
mod pointer;
mod primitives;
mod probe;
mod ray_query;
mod ray_stage;
mod refusal;
mod registers;
mod subgroup;
mod switch;
mod synchronization;
mod type_declarations;
mod types;
mod untyped;
mod usage;
mod variables;
mod words;
mod work;

pub use calls::CallTable;
pub use declarations::stage_of_model;
pub use error::{Error, ErrorKind, SourceLine};
pub use features::SpirvFeature;
pub use lines::{LineTable, embedded_texts};
pub(crate) use math::{extract_field, highest_bit, insert_field, pow, sign, to_nearest_half};
pub use names::{Names, OriginKind, Variable};
pub use words::Instruction;

use error::{Result, past_limit};
use wavec_ir::{Builder, Function, Interface, Stage, limits};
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
    /// The subgroup size, where it is known: for a shader that [prefers small waves](Interface::prefers_small_waves),
    /// and for any other. Loops that depend on it can then be unrolled.
    pub subgroup_sizes: Option<[u32; 2]>,
    /// Reads the module by OpenGL's rules, with its variables where the link has put them.
    pub opengl: Option<&'a opengl::Placement>,
    /// Gives each inlined copy of a function positions of its own; see [`Reader::take_calls`].
    pub tracks_calls: bool,
    /// Adds [probes](crate::probes), whose sites are word offsets, so no calls may be tracked.
    pub probes: bool,
}

/// Reads one module at a time and keeps its buffers in between.
#[derive(Default)]
pub struct Reader {
    ids: ids::Ids,
    survey: usage::Survey,
    pointers: pointer::Pointers,
    packings: Vec<registers::Packing>,
    flow: flow::Flow,
    ports: io::Ports,
    homes: variables::Homes,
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
        let lanes = self
            .translate(words, request, builder, interface, |translator| translator.module())
            .map_err(|fault| refusal::explain(fault, words))?;
        if let Some(lanes) = lanes {
            let request = Request { subgroup_sizes: Some([lanes; 2]), ..*request };
            return self.read(words, &request, builder, function, interface);
        }
        builder.finish(function);
        Ok(())
    }

    /// What the positions of the last function mean, if its request tracked calls.
    pub fn take_calls(&mut self) -> CallTable {
        std::mem::take(&mut self.flow.inlined)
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
        let Reader { ids, survey, pointers, packings, flow, ports, homes } = self;
        ids.reset(words::id_bound(words)?);
        survey.reset();
        pointers.reset();
        packings.clear();
        flow.reset(words.len());
        ports.reset();
        homes.reset();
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
            flow,
            ports,
            homes,
            entry: declarations::Entry::default(),
            work: work::Work::default(),
            constants_end: 0,
            copied_by: 0,
            invariants: invariant::Invariants::default(),
            chains: math::chains::Chains::default(),
            queries: ray_query::Queries::default(),
            ray_stage: None,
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
    pointers: &'a mut pointer::Pointers,
    /// By builder variable.
    packings: &'a mut Vec<registers::Packing>,
    flow: &'a mut flow::Flow,
    ports: &'a mut io::Ports,
    homes: &'a mut variables::Homes,
    entry: declarations::Entry<'a>,
    work: work::Work,
    /// The slots before this one hold the module's constants.
    constants_end: u32,
    /// The offset of a store whose work the load before it has done.
    copied_by: u32,
    invariants: invariant::Invariants,
    chains: math::chains::Chains,
    queries: ray_query::Queries,
    ray_stage: Option<Box<ray_stage::RayStage>>,
}

impl<'a> Translator<'a> {
    #[inline]
    fn surveyor(&mut self) -> usage::Surveyor<'_, 'a> {
        let Translator { words, ids, survey, b, work, .. } = self;
        usage::Surveyor { words, ids, survey, constants: &b.function, work }
    }

    fn survey_module(&mut self) -> Result<()> {
        let (first_function, entry) = (self.declarations()?, self.entry.function);
        self.constants_end = self.ids.end();
        self.surveyor().run(first_function, entry)
    }

    /// Gives up, with the subgroup's size, if matrices were laid out for another.
    fn module(&mut self) -> Result<Option<u32>> {
        self.survey_module()?;
        if let Some((guess, lanes)) = self.entry.matrix_lanes.zip(self.subgroup_size())
            && guess != lanes
        {
            error::require(matches!(lanes, 32 | 64), "a subgroup has 32 or 64 invocations")?;
            return Ok(Some(lanes));
        }
        if let Some(placement) = self.request.opengl {
            self.follow_opengl(placement);
        }
        self.begin_queries();
        if self.interface.stage.is_for_rays() {
            self.begin_ray_stage();
        }
        self.declare_globals()?;
        self.entry_point()?;
        self.spend(0)?;
        if !self.invariants.outputs.is_empty() {
            self.relax_other_outputs();
        }
        // Only a value that is used after its region can break dominance, and few modules have one.
        let dominates = !self.ids.escaped.get() || wavec_ir::verify(&self.b.function).is_ok();
        error::require(dominates, "an id is used where its definition does not dominate")?;
        if self.request.probes {
            self.probe_function();
            self.spend(0)?;
        }
        Ok(None)
    }

    #[inline]
    fn spend(&mut self, work: u32) -> Result<()> {
        if self.b.is_full() {
            return Err(past_limit(limits::TOO_LARGE));
        }
        self.work.spend(work)
    }
}
