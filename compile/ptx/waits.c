#include "compile/ptx/waits.h"

#include "compile/ptx/access.h"

// The first statements of a loop that could be part of a wait.
typedef struct {
    const PtxStatement *strong;
    const PtxStatement *read;
    const PtxStatement *pause; // after which a plain load may give another value
} Signs;

static void note(Signs *signs, const PtxStatement *statement) {
    PtxAccess access;
    if (!statement)
        return;
    if (ptx_access(statement, &access)) {
        if (access.strong && !signs->strong)
            signs->strong = statement;
        if (access.reads && !signs->read)
            signs->read = statement;
    } else if (!signs->pause && ptx_is(statement, "fence membar nanosleep") &&
               !ptx_has(statement, "cta proxy mbarrier_init")) {
        signs->pause = statement;
    }
}

static const char *judge(Arena *arena, const Signs *signs, const char *place) {
    if (signs->strong)
        return arena_printf(arena, "%s has %s at line %zu", place, signs->strong->opcode,
                            signs->strong->line);
    if (signs->read && signs->pause)
        return arena_printf(arena, "%s reads global memory and has %s at line %zu", place,
                            signs->pause->opcode, signs->pause->line);
    return NULL;
}

const char *ptx_find_wait(Arena *arena, const PtxCalls *calls, const PtxFlow *flow) {
    if (calls->unseen)
        return arena_printf(arena, "line %zu calls code outside the module", calls->unseen->line);
    const PtxStatement *grid = ptx_calls_find_register(calls, "%envreg");
    if (grid)
        return arena_printf(arena, "line %zu reads %%envreg, as a cooperative grid does",
                            grid->line);
    Signs callees = {0};
    for (size_t i = 1; i < calls->functions.count; i++) {
        for (size_t j = 0; j < calls->functions.items[i]->body.count; j++)
            note(&callees, &calls->functions.items[i]->body.items[j]);
    }
    const char *reason = judge(arena, &callees, "a callee");
    const PtxStatements *body = &calls->functions.items[0]->body;
    Signs *loops = NEW_ARRAY(arena, Signs, flow->loops.count);
    for (size_t i = 0; i < flow->blocks.count && !reason; i++) {
        const PtxBasicBlock *block = &flow->blocks.items[i];
        if (block->loop == PTX_NOWHERE)
            continue;
        Signs *signs = &loops[flow->loops.items[block->loop].outermost];
        for (size_t j = block->first; j < block->end; j++) {
            note(signs, &body->items[j]);
            if (ptx_is(&body->items[j], "call")) {
                note(signs, callees.read);
                note(signs, callees.pause);
            }
        }
        reason = judge(arena, signs, "a loop");
    }
    return reason;
}

// An address in .shared::cluster proves nothing, since TMA names a block's own memory so.
const char *ptx_find_clusters(Arena *arena, const PtxCalls *calls) {
    static const char *const REGISTERS[] = {"%cluster", "%nclusterid", "%is_explicit_cluster"};
    const PtxStatement *sign = ptx_find(&calls->functions.items[0]->directives,
                                        ".explicitcluster .reqnctapercluster .blocksareclusters");
    for (size_t i = 0; i < calls->functions.count; i++) {
        const PtxStatements *body = &calls->functions.items[i]->body;
        for (const PtxStatement *at = body->items; at < body->items + body->count && !sign; at++) {
            if (ptx_is(at, "barrier.cluster mapa getctarank clusterlaunchcontrol") ||
                ptx_has(at, "multicast cta_group::2"))
                sign = at;
        }
    }
    if (sign)
        return arena_printf(arena, "line %zu has %s", sign->line, sign->opcode);
    for (size_t i = 0; i < COUNT_OF(REGISTERS); i++) {
        if ((sign = ptx_calls_find_register(calls, REGISTERS[i])))
            return arena_printf(arena, "line %zu reads a register of the cluster", sign->line);
    }
    return NULL;
}
