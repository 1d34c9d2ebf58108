#include "compile/ptx/flow.h"

// A basic block's place in a depth-first search from the first.
typedef struct {
    size_t rank;      // from 1; 0 if it cannot be reached
    size_t last_rank; // of its descendants
    size_t followed;  // successors
    size_t depth;     // loops that hold it
    size_t latest;    // the last of those to be found
} Visit;

static void find_blocks(Arena *arena, const PtxStatements *body, PtxFlow *flow) {
    bool *starts = NEW_ARRAY(arena, bool, body->count + 1);
    size_t *block_of = NEW_ARRAY(arena, size_t, body->count);
    starts[0] = true;
    for (size_t i = 0; i < body->count; i++) {
        starts[i + 1] |= ptx_is(&body->items[i], PTX_JUMPS);
        for (size_t j = 0; j < body->items[i].targets.count; j++)
            starts[body->items[i].targets.items[j]] = true;
    }
    for (size_t i = 0; i < body->count; i++) {
        if (starts[i])
            PUSH(arena, &flow->blocks, (PtxBasicBlock){.first = i, .loop = PTX_NOWHERE});
        block_of[i] = flow->blocks.count - 1;
        flow->blocks.items[block_of[i]].end = i + 1;
    }
    for (size_t i = 0; i < flow->blocks.count; i++) {
        PtxBasicBlock *block = &flow->blocks.items[i];
        const PtxStatement *last = &body->items[block->end - 1];
        if (i + 1 < flow->blocks.count && (last->guard || !ptx_is(last, PTX_JUMPS)))
            PUSH(arena, &block->successors, i + 1);
        for (size_t j = 0; j < last->targets.count; j++)
            PUSH(arena, &block->successors, block_of[last->targets.items[j]]);
        for (size_t j = 0; j < block->successors.count; j++)
            PUSH(arena, &flow->blocks.items[block->successors.items[j]].predecessors, i);
    }
}

// The basic blocks that can be reached, in the order of their ranks.
static PtxIndexes search(Arena *arena, const PtxFlow *flow, Visit *visits) {
    PtxIndexes order = {0};
    PtxIndexes path = {0};
    PUSH(arena, &path, 0);
    while (path.count > 0) {
        size_t index = path.items[path.count - 1];
        Visit *visit = &visits[index];
        const PtxIndexes *successors = &flow->blocks.items[index].successors;
        if (visit->rank == 0) {
            PUSH(arena, &order, index);
            visit->rank = order.count;
        }
        if (visit->followed == successors->count) {
            visit->last_rank = order.count;
            path.count--;
        } else if (visits[successors->items[visit->followed++]].rank == 0) {
            PUSH(arena, &path, successors->items[visit->followed - 1]);
        }
    }
    return order;
}

// The header's descendants that lead back to it through others of them; empty if it heads no loop.
// A cycle's first basic block is an ancestor of the rest, so no cycle is missed.
static void gather_loop(Arena *arena, const PtxFlow *flow, Visit *visits, size_t header,
                        PtxIndexes *members) {
    members->count = 0;
    for (size_t done = 0; done <= members->count; done++) {
        size_t to = done == 0 ? header : members->items[done - 1];
        const PtxIndexes *predecessors = &flow->blocks.items[to].predecessors;
        for (size_t i = 0; i < predecessors->count; i++) {
            Visit *from = &visits[predecessors->items[i]];
            if (from->rank < visits[header].rank || from->rank > visits[header].last_rank ||
                (from->depth > 0 && from->latest == header))
                continue;
            from->depth++;
            from->latest = header;
            PUSH(arena, members, predecessors->items[i]);
        }
    }
}

bool ptx_flow(Arena *arena, const PtxModule *module, const PtxFunction *function, PtxFlow *flow,
              Error *error) {
    *flow = (PtxFlow){0};
    find_blocks(arena, &function->body, flow);
    Visit *visits = NEW_ARRAY(arena, Visit, flow->blocks.count);
    PtxIndexes order = search(arena, flow, visits);
    PtxIndexes members = {0};
    // Outer loops come first, and inner ones then take basic blocks from them.
    for (size_t i = 0; i < order.count; i++) {
        size_t header = order.items[i];
        gather_loop(arena, flow, visits, header, &members);
        if (members.count == 0)
            continue;
        const PtxBasicBlock *block = &flow->blocks.items[header];
        if (visits[header].depth > PTX_MAX_LOOP_DEPTH)
            return FAIL(error, STATUS_BAD_INPUT, "%s:%zu: loops are nested more than %d deep",
                        module->file, function->body.items[block->first].line, PTX_MAX_LOOP_DEPTH);
        PtxLoop loop = {header, flow->loops.count};
        if (block->loop != PTX_NOWHERE) {
            loop.outermost = flow->loops.items[block->loop].outermost;
            flow->loops.items[block->loop].has_inner = true;
        }
        for (size_t j = 0; j < members.count; j++)
            flow->blocks.items[members.items[j]].loop = flow->loops.count;
        PUSH(arena, &flow->loops, loop);
    }
    return true;
}

static bool may_end(const PtxFlow *flow, const PtxFunction *function, size_t index) {
    const PtxBasicBlock *block = &flow->blocks.items[index];
    return block->successors.count == 0 ||
           ptx_is(&function->body.items[block->end - 1], "ret exit trap");
}

// The basic blocks of a shortest way to an end, from that back to `from`. Empty if there is none.
static PtxIndexes way_out(Arena *arena, const PtxFlow *flow, const PtxFunction *function,
                          size_t from) {
    size_t *before = NEW_ARRAY(arena, size_t, flow->blocks.count); // plus 1
    PtxIndexes queue = {0};
    PtxIndexes way = {0};
    PUSH(arena, &queue, from);
    for (size_t done = 0; done < queue.count; done++) {
        size_t at = queue.items[done];
        if (may_end(flow, function, at)) {
            for (size_t next = at + 1; next > 0; next = before[next - 1])
                PUSH(arena, &way, next - 1);
            break;
        }
        const PtxIndexes *successors = &flow->blocks.items[at].successors;
        for (size_t i = 0; i < successors->count; i++) {
            size_t to = successors->items[i];
            if (to != from && before[to] == 0) {
                before[to] = at + 1;
                PUSH(arena, &queue, to);
            }
        }
    }
    return way;
}

typedef struct {
    Arena *arena;
    size_t *places; // of each basic block along one way out, from 1; 0 if it is not on that
    bool *listed;
    size_t furthest; // the place of the join so far; SIZE_MAX once a way has ended without it
    PtxFork fork;
} ForkSearch;

// `to` is PTX_NOWHERE for the end of the function.
static void arrive(ForkSearch *state, size_t to) {
    size_t place = to == PTX_NOWHERE ? SIZE_MAX : state->places[to];
    size_t passed = place == state->furthest && place > 0 ? PTX_NOWHERE : to;
    if (place > state->furthest) {
        passed = state->fork.join;
        state->fork.join = to;
        state->furthest = place;
    }
    if (passed != PTX_NOWHERE && !state->listed[passed]) {
        state->listed[passed] = true;
        PUSH(state->arena, &state->fork.between, passed);
    }
}

// The join lies on every way out, so it is the first basic block of one that nothing leads around.
PtxFork ptx_flow_fork(Arena *arena, const PtxFlow *flow, const PtxFunction *function,
                      size_t block) {
    Arena scratch = {0};
    ForkSearch state = {arena, NEW_ARRAY(&scratch, size_t, flow->blocks.count),
                        NEW_ARRAY(&scratch, bool, flow->blocks.count), .fork = {PTX_NOWHERE}};
    PtxIndexes way = way_out(&scratch, flow, function, block);
    for (size_t i = 0; i < way.count; i++)
        state.places[way.items[i]] = way.count - 1 - i;
    for (size_t done = 0; done <= state.fork.between.count; done++) {
        size_t at = done == 0 ? block : state.fork.between.items[done - 1];
        const PtxIndexes *successors = &flow->blocks.items[at].successors;
        if (may_end(flow, function, at))
            arrive(&state, PTX_NOWHERE);
        for (size_t i = 0; i < successors->count; i++)
            arrive(&state, successors->items[i]);
    }
    arena_free(&scratch);
    return state.fork;
}
