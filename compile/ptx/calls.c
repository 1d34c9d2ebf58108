#include "compile/ptx/calls.h"
#include <string.h>

// What the driver supplies.
#define SYSTEM_CALLS "vprintf __assertfail malloc free"

typedef struct {
    Arena *arena;
    const PtxModule *module;
    bool *added;
    bool added_all;
    PtxCalls calls;
} Walk;

static void add(Walk *walk, const PtxFunction *function) {
    bool *added = &walk->added[function - walk->module->functions.items];
    if (!*added)
        PUSH(walk->arena, &walk->calls.functions, function);
    *added = true;
}

static void follow(Walk *walk, const PtxFunction *caller, size_t index) {
    const PtxStatement *call = &caller->body.items[index];
    const Strings *operands = &call->operands;
    size_t position = operands->count > 0 && operands->items[0][0] == '('; // past the results
    const char *name = position < operands->count ? operands->items[position] : "";
    const PtxFunction *callee = ptx_function(walk->module, name);
    if (ptx_variable(caller, index, name)) {
        for (size_t i = 0; !walk->added_all && i < walk->module->functions.count; i++) {
            if (!walk->module->functions.items[i].is_entry)
                add(walk, &walk->module->functions.items[i]);
        }
        walk->added_all = true;
    } else if (callee) {
        add(walk, callee);
    } else if (!text_among(name, SYSTEM_CALLS) && !walk->calls.unseen) {
        walk->calls.unseen = call;
    }
}

static PtxCalls walk_from(Arena *arena, const PtxModule *module, const PtxFunction *entry,
                          bool others) {
    Walk walk = {arena, module, NEW_ARRAY(arena, bool, module->functions.count)};
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *function = &module->functions.items[i];
        if (others ? function->is_entry && function != entry : function == entry)
            add(&walk, function);
    }
    for (size_t i = 0; i < walk.calls.functions.count; i++) {
        const PtxFunction *function = walk.calls.functions.items[i];
        for (size_t j = 0; j < function->body.count; j++) {
            if (ptx_is(&function->body.items[j], "call"))
                follow(&walk, function, j);
        }
    }
    return walk.calls;
}

PtxCalls ptx_calls(Arena *arena, const PtxModule *module, const PtxFunction *entry) {
    return walk_from(arena, module, entry, false);
}

PtxCalls ptx_calls_of_others(Arena *arena, const PtxModule *module, const PtxFunction *entry) {
    return walk_from(arena, module, entry, true);
}

const PtxStatement *ptx_calls_find(const PtxCalls *calls, const char *stems) {
    const PtxStatement *found = NULL;
    for (size_t i = 0; i < calls->functions.count && !found; i++)
        found = ptx_find(&calls->functions.items[i]->body, stems);
    return found;
}

const PtxStatement *ptx_calls_find_register(const PtxCalls *calls, const char *part) {
    for (size_t i = 0; i < calls->functions.count; i++) {
        const PtxStatements *body = &calls->functions.items[i]->body;
        for (const PtxStatement *at = body->items; at < body->items + body->count; at++) {
            for (size_t j = 0; j < at->operands.count; j++) {
                if (strstr(at->operands.items[j], part))
                    return at;
            }
        }
    }
    return NULL;
}
