// Makes a captured kernel's dependent form (kernels/candidate/source_flags.h), as macros do for
// CUDA C++. The wait comes first, since ptxas would move it above any arithmetic anyway.
#include "compile/passes/pass.h"
#include "kernels/candidate/settings.h"
#include "kernels/manifest/captured.h"

#include <string.h>

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    *setting = arena_strdup(arena, text);
    return text_among(text, TRIGGER_EARLY " " TRIGGER_EXIT) ||
           REFUSE(error, "expected " TRIGGER_EARLY " or " TRIGGER_EXIT);
}

// ptxas may move an nc load above the wait. libdevice's sine has some.
static void make_loads_coherent(Arena *arena, const PtxFunction *function, PtxWriter *writer) {
    const PtxStatements *body = &function->body;
    for (const PtxStatement *at = body->items; at < body->items + body->count; at++) {
        if (!ptx_is(at, "ld") || !ptx_has(at, "nc"))
            continue;
        PtxStatement load = *at;
        const char *nc = strstr(at->opcode, ".nc");
        load.opcode =
            arena_printf(arena, "%.*s%s", (int)(nc - at->opcode), at->opcode, nc + strlen(".nc"));
        ptx_replace(writer, at, ptx_format(arena, &load));
    }
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    const PtxStatement *own = ptx_calls_find(&kernel->calls, "griddepcontrol");
    if (own)
        return REFUSE(error, "it has a griddepcontrol of its own at line %zu", own->line);
    const PtxStatement *load = ptx_calls_find(&kernel->calls, "ldu tex tld4");
    if (load)
        return REFUSE(error, "the read-only load at line %zu may move above a wait", load->line);
    bool early = strcmp(setting, TRIGGER_EARLY) == 0;
    if (early && ptx_calls_find(&kernel->calls, "tcgen05.alloc"))
        return REFUSE(error, "a successor that starts early could take its tensor memory");
    if (!pass_need(kernel, "griddepcontrol", (PassNeeds){708, 1108, DEPENDENT_LAUNCH_ARCH}, edits,
                   error))
        return false;
    ptx_insert_first(&edits->writer, kernel->entry,
                     early ? "griddepcontrol.wait;\ngriddepcontrol.launch_dependents;"
                           : "griddepcontrol.wait;");
    for (size_t i = 0; i < kernel->calls.functions.count; i++)
        make_loads_coherent(arena, kernel->calls.functions.items[i], &edits->writer);
    return true;
}

const Pass DEPENDENT_PASS = {
    .name = DEPENDENT_FLAG,
    .version = 1,
    .form = TRIGGER_EARLY " or " TRIGGER_EXIT,
    .condition = "it has no griddepcontrol and reads no texture or uniform",
    .parse = parse,
    .rewrite = rewrite,
};
