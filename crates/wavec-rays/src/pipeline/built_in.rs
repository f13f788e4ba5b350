//! The stages that no application writes.

use wavec_ir::{Builder, Callee, Compare, Flags, Inst, Op, RayArea, SystemValue, SystemValueKind};
use wavec_ir::{Type, Value, Var};

use crate::query::{Hit, NO_INSTANCE, kind, word};
use crate::shorthand::Shorthand;
use crate::stages::{self, HandleWord, Launch, State, Verdict, call, shader_in, state, store};
use crate::traversal::Judge;
use crate::{Property, Query, Search, flags};

/// Emits the start of a wave, which calls the ray generation shader for each place in the launch.
pub fn launch(b: &mut Builder, lanes: u32) {
    b.function.loops_closed = true;
    let (tile, size) = (super::workgroup_size(lanes), stages::launch_size(b));
    let mut is_inside = b.bool(true);
    for axis in 0..3 {
        let [group, within] = [SystemValueKind::WorkgroupId, SystemValueKind::LocalInvocationId]
            .map(|kind| SystemValue { kind, component: axis as u8, ..Default::default() })
            .map(|value| b.emit(Inst::new(Op::LoadSystemValue, Type::B32, &[]).with_imm(value)));
        let first = b.int_op_by(Op::IMul, group, tile[axis].into());
        let id = b.iadd(first, within);
        store(b, RayArea::State, state::LAUNCH_ID + axis, id);
        if tile[axis] > 1 {
            let fits = b.icmp(Compare::LT, id, size[axis]);
            is_inside = b.and(is_inside, fits);
        }
    }
    b.when(is_inside, |b| {
        let first = b.u32(0);
        let record = Launch::Generation.choose_record(b, State::Words, first);
        let id = shader_in(b, record, HandleWord::General);
        call(b, Callee::Generation, id, true);
    });
}

/// Emits the traversal as a stage of its own.
pub fn traversal(b: &mut Builder, search: Search) {
    b.function.loops_closed = true;
    let call = &mut |b: &mut Builder, callee, id| call(b, callee, id, callee != Callee::Candidate);
    Traversal { search, state: State::Words, area: &[], call }.emit(b);
}

/// All that lies between a trace and its closest-hit or miss shader.
pub(super) struct Traversal<'a> {
    pub search: Search,
    pub state: State,
    /// In an inlined pipeline, the variables of the area of the stage that traces.
    pub area: &'a [Var],
    pub call: &'a mut dyn FnMut(&mut Builder, Callee, Value),
}

impl Traversal<'_> {
    /// About how many instructions it has.
    pub const SIZE: usize = 800;

    /// What it calls, each once.
    pub fn callees(search: Search) -> impl Iterator<Item = Callee> {
        let candidate = search.has_candidates().then_some(Callee::Candidate);
        let closest_hit = search.runs_closest_hit().then_some(Callee::ClosestHit);
        [candidate, closest_hit, Some(Callee::Miss)].into_iter().flatten()
    }

    pub fn emit(mut self, b: &mut Builder) {
        let (search, state) = (self.search, self.state);
        let ray = std::array::from_fn(|index| state.load(b, index));
        let mut query = Query::start(b, ray, search.stack);
        if search.has_candidates() && matches!(state, State::Words) {
            state.store_all(b, 0, &query.0);
            self.stop_at_candidates(b);
            query = state.query(b);
        } else {
            let changes = self.area;
            let emit = &mut |b: &mut Builder, query| self.judge_in_place(b, query);
            search.traverse(
                b,
                &mut query,
                search.has_candidates().then_some(Judge { changes, emit }),
            );
            // What a closest-hit or miss shader can read, and the trace has not written.
            let changed = [word::TOP, word::TOP + 1, word::MASK];
            for index in changed.into_iter().chain(Hit::COMMITTED.words()) {
                state.store(b, index, query[index]);
            }
        }
        self.finish(b, &query);
    }

    /// The state is left as it was, which spares its phis.
    fn judge_in_place(&mut self, b: &mut Builder, query: Query) -> Query {
        let state = self.state;
        let before: [Value; state::SELECTORS] = std::array::from_fn(|index| state.load(b, index));
        state.store_all(b, 0, &query.0);
        let id = self.choose_judge(b, &query);
        self.judge(b, id);
        let judged = state.query(b);
        state.store_all(b, 0, &before);
        judged
    }

    /// The loop starts with its call, to no shader at first. A stage that is resumed there runs to
    /// the next call, so the code of the loop is not repeated.
    fn stop_at_candidates(&mut self, b: &mut Builder) {
        let (state, nobody, ignore) = (self.state, b.u32(0), b.u32(Verdict::Ignore as u32));
        state.store(b, state::VERDICT, ignore);
        let judge = b.declare_with(nobody);
        let exit = b.begin_loop(&[judge], Flags::KEEP);
        self.judge(b, b.get(judge));
        let mut query = state.query(b);
        let found = self.search.proceed(b, &mut query);
        state.store_all(b, word::T_MAX, &query.0[word::T_MAX..]);
        let is_done = b.not(found);
        b.break_if(is_done, exit);
        let id = self.choose_judge(b, &query);
        b.set(judge, id);
        b.end_loop();
    }

    /// Gives the ID of the candidate's shader, and sets the verdict that holds if there is none.
    fn choose_judge(&self, b: &mut Builder, query: &Query) -> Value {
        let record = self.hit_record(b, query, false);
        let is_box = match (self.search.offers_triangles, self.search.offers_boxes()) {
            (true, true) => b.is(query[Hit::CANDIDATE.kind], kind::BOX),
            (_, offers_boxes) => b.bool(offers_boxes),
        };
        let unless_judged = b.choose(is_box, Verdict::Ignore as u32, Verdict::Accept as u32);
        self.state.store(b, state::VERDICT, unless_judged);
        let [any_hit, intersection] = b.fetch(record, 4 * HandleWord::AnyHit as i32);
        b.select(is_box, intersection, any_hit)
    }

    fn judge(&mut self, b: &mut Builder, id: Value) {
        (self.call)(b, Callee::Candidate, id);
        let verdict = self.state.load(b, state::VERDICT);
        let is_accepted = b.is_not(verdict, Verdict::Ignore as u32);
        b.when(is_accepted, |b| self.state.commit(b, verdict));
    }

    fn finish(&mut self, b: &mut Builder, query: &Query) {
        let has_missed = b.is(query[Hit::COMMITTED.instance], NO_INSTANCE);
        b.begin_if(has_missed, Flags::empty());
        let selectors = self.state.load(b, state::SELECTORS);
        let index = b.int_op_by(Op::UShr, selectors, 16);
        let record = Launch::Miss.choose_record(b, self.state, index);
        let id = shader_in(b, record, HandleWord::General);
        (self.call)(b, Callee::Miss, id);
        b.begin_else();
        if self.search.runs_closest_hit() {
            let is_skipped = b.has(query[word::FLAGS], flags::SKIP_CLOSEST_HIT);
            let is_wanted = b.not(is_skipped);
            b.when(is_wanted, |b| {
                let record = self.hit_record(b, query, true);
                let id = shader_in(b, record, HandleWord::General);
                (self.call)(b, Callee::ClosestHit, id);
            });
        }
        b.end_if();
    }

    fn hit_record(&self, b: &mut Builder, query: &Query, committed: bool) -> Value {
        let selectors = self.state.load(b, state::SELECTORS);
        let [offset, stride] = [0, 4].map(|shift| b.bit_field(selectors, shift, 4, false));
        let [instance, geometry] =
            [Property::RecordOffset, Property::Geometry].map(|it| query.get(b, it, committed)[0]);
        // Vulkan allows fewer geometries than this.
        let geometry = b.bit_field(geometry, 0, 24, false);
        let (first, distance) = (b.iadd(instance, offset), b.imul(geometry, stride));
        let index = b.iadd(first, distance);
        Launch::Hit.choose_record(b, self.state, index)
    }
}
