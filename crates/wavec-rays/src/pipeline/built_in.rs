//! The stages that no application writes.

use wavec_ir::{Builder, Callee, Compare, Flags, Inst, Op, RayArea, SystemValue, SystemValueKind};
use wavec_ir::{Type, Value};

use crate::query::{Hit, NO_INSTANCE, kind, word};
use crate::shorthand::Shorthand;
use crate::stages::{
    self, HandleWord, Launch, Verdict, call, load, shader_in, state, store, store_all,
};
use crate::{Property, Query, Search, flags};

/// Emits the start of a wave, which calls the ray generation shader for each place in the launch.
pub fn launch(b: &mut Builder, lanes: u32) {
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
        let record = Launch::Generation.choose_record(b, first);
        let id = shader_in(b, record, HandleWord::General);
        call(b, Callee::Generation, id, true);
    });
}

/// Emits all that lies between a trace and its closest-hit or miss shader.
///
/// The loop starts with its call, to no shader at first. A stage that is resumed there runs to the
/// next call, so the code of the loop is not repeated.
pub fn traversal(b: &mut Builder, search: Search) {
    let ray = std::array::from_fn(|index| load(b, RayArea::State, index));
    let query = Query::start(b, ray, search.stack);
    store_all(b, RayArea::State, 0, &query.0);
    let (nobody, ignore) = (b.u32(0), b.u32(Verdict::Ignore as u32));
    store(b, RayArea::State, state::VERDICT, ignore);
    let judge = b.declare_with(nobody);
    let exit = b.begin_loop(&[judge], Flags::KEEP);
    call(b, Callee::Candidate, b.get(judge), false);
    let verdict = load(b, RayArea::State, state::VERDICT);
    let is_accepted = b.is_not(verdict, Verdict::Ignore as u32);
    b.when(is_accepted, |b| {
        let query = stages::load_query(b);
        stages::commit(b, query, verdict);
    });

    let mut query = stages::load_query(b);
    let found = search.proceed(b, &mut query);
    store_all(b, RayArea::State, word::T_MAX, &query.0[word::T_MAX..]);
    let is_done = b.not(found);
    b.break_if(is_done, exit);
    let record = hit_record(b, &query, false);
    let is_box = b.is(query[Hit::CANDIDATE.kind], kind::BOX);
    let [any_hit, intersection] = b.fetch(record, 4 * HandleWord::AnyHit as i32);
    let id = b.select(is_box, intersection, any_hit);
    b.set(judge, id);
    let unless_judged = b.choose(is_box, Verdict::Ignore as u32, Verdict::Accept as u32);
    store(b, RayArea::State, state::VERDICT, unless_judged);
    b.end_loop();

    let query = stages::load_query(b);
    let has_missed = b.is(query[Hit::COMMITTED.instance], NO_INSTANCE);
    b.begin_if(has_missed, Flags::empty());
    let selectors = load(b, RayArea::State, state::SELECTORS);
    let index = b.int_op_by(Op::UShr, selectors, 16);
    let record = Launch::Miss.choose_record(b, index);
    let id = shader_in(b, record, HandleWord::General);
    call(b, Callee::Miss, id, true);
    b.begin_else();
    let is_skipped = b.has(query[word::FLAGS], flags::SKIP_CLOSEST_HIT);
    let is_wanted = b.not(is_skipped);
    b.when(is_wanted, |b| {
        let record = hit_record(b, &query, true);
        let id = shader_in(b, record, HandleWord::General);
        call(b, Callee::ClosestHit, id, true);
    });
    b.end_if();
}

fn hit_record(b: &mut Builder, query: &Query, committed: bool) -> Value {
    let selectors = load(b, RayArea::State, state::SELECTORS);
    let [offset, stride] = [0, 4].map(|shift| b.bit_field(selectors, shift, 4, false));
    let [instance, geometry] =
        [Property::RecordOffset, Property::Geometry].map(|it| query.get(b, it, committed)[0]);
    // Vulkan allows fewer geometries than this.
    let geometry = b.bit_field(geometry, 0, 24, false);
    let (first, distance) = (b.iadd(instance, offset), b.imul(geometry, stride));
    let index = b.iadd(first, distance);
    Launch::Hit.choose_record(b, index)
}
