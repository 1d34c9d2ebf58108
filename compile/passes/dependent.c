// Makes a captured kernel's dependent form (kernels/candidate/source_flags.h), as macros do for
// CUDA C++. The wait goes as far down the entry's first straight run of code as it may, so that the
// arithmetic before it overlaps the predecessor too.
#include "compile/passes/pass.h"
#include "compile/ptx/access.h"
#include "kernels/candidate/settings.h"
#include "kernels/manifest/captured.h"

#include <string.h>

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    *setting = arena_strdup(arena, text);
    return text_among(text, TRIGGER_EARLY " " TRIGGER_EXIT) ||
           REFUSE(error, "expected " TRIGGER_EARLY " or " TRIGGER_EXIT);
}

// A block that held tensor memory while it waited could starve its predecessor.
static bool must_follow_wait(const PtxStatement *statement) {
    PtxAccess access;
    return statement->kind == PTX_INSTRUCTION &&
           (ptx_is(statement, "bra brx call ret exit fence membar tcgen05") ||
            ptx_access(statement, &access));
}

// Every thread passes it, and only once.
static const PtxStatement *find_place(const PtxStatements *body) {
    size_t place = body->count - 1;
    for (size_t i = 0; i < body->count; i++) {
        const PtxStatement *statement = &body->items[i];
        if (i < place && must_follow_wait(statement))
            place = i;
        for (size_t j = 0; j < statement->targets.count; j++)
            place = statement->targets.items[j] < place ? statement->targets.items[j] : place;
    }
    return &body->items[place];
}

static const PtxStatement *find_read_only_load(const PtxCalls *calls) {
    for (size_t i = 0; i < calls->functions.count; i++) {
        const PtxStatements *body = &calls->functions.items[i]->body;
        for (const PtxStatement *at = body->items; at < body->items + body->count; at++) {
            if (ptx_is(at, "ldu tex tld4") || (ptx_is(at, "ld") && ptx_has(at, "nc")))
                return at;
        }
    }
    return NULL;
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    (void)arena;
    const PtxStatement *own = ptx_calls_find(&kernel->calls, "griddepcontrol");
    if (own)
        return REFUSE(error, "it has a griddepcontrol of its own at line %zu", own->line);
    const PtxStatement *load = find_read_only_load(&kernel->calls);
    if (load)
        return REFUSE(error, "the read-only load at line %zu may move above a wait", load->line);
    if (!pass_need(kernel, "griddepcontrol", (PassNeeds){708, 1108, DEPENDENT_LAUNCH_ARCH}, edits,
                   error))
        return false;
    ptx_insert_before(&edits->writer, find_place(&kernel->entry->body),
                      strcmp(setting, TRIGGER_EARLY) == 0
                          ? "griddepcontrol.wait;\ngriddepcontrol.launch_dependents;"
                          : "griddepcontrol.wait;");
    return true;
}

const Pass DEPENDENT_PASS = {
    .name = DEPENDENT_FLAG,
    .version = 1,
    .form = TRIGGER_EARLY " or " TRIGGER_EXIT,
    .condition = "it has no griddepcontrol and no read-only load",
    .parse = parse,
    .rewrite = rewrite,
};
