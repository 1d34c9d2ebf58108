// The pragmas of the PTX ISA that only advise ptxas. "used_bytes_mask" is left out, since it is a
// promise about the program.
#include "compile/passes/occupancy.h"

#include <string.h>

typedef enum {
    BEFORE_BODY,
    IN_BODY,
    IN_INNERMOST_LOOPS,
} Position;

typedef struct {
    const char *name;
    const char *text;
    Position position;
    PassNeeds needs;
    bool (*check)(const PassKernel *kernel, Error *error);
} Pragma;

static bool check_loops(const PassKernel *kernel, Error *error) {
    return kernel->flow.loops.count > 0 || REFUSE(error, "the entry has no loop");
}

static bool check_mma(const PassKernel *kernel, Error *error) {
    return ptx_calls_find(&kernel->calls, "mma wmma.mma wgmma.mma_async tcgen05.mma") ||
           REFUSE(error, "it has no matrix instruction");
}

// The ISA also rules out recursion, for which any callee is taken, and code for debugging.
static bool check_spilling(const PassKernel *kernel, Error *error) {
    if (ptx_find(&kernel->module->directives, ".extern.shared"))
        return REFUSE(error, "it is not allowed with dynamic shared memory");
    if (kernel->facts.traits && !kernel->facts.traits->fixed_shared)
        return REFUSE(error, "the launch's shared memory may vary");
    if (ptx_calls_find(&kernel->calls, "setmaxnreg"))
        return REFUSE(error, "it is not allowed with setmaxnreg");
    if (ptx_calls_find(&kernel->calls, "call"))
        return REFUSE(error, "the entry has calls");
    if (strings_have(&kernel->module->directives.items[1].operands, "debug"))
        return REFUSE(error, "it is not allowed in code for debugging");
    return occupancy_check_waits(kernel, error);
}

static const Pragma PRAGMAS[] = {
    {"nounroll", "nounroll", BEFORE_BODY, {200, 300, 20}, check_loops},
    {"frequency", "frequency 1000", IN_INNERMOST_LOOPS, {900, 1300}, check_loops},
    {"enable_smem_spilling", "enable_smem_spilling", IN_BODY, {900, 1300, 75}, check_spilling},
    {"mma_throughput", "mma_throughput", IN_BODY, {903, 1303}, check_mma},
};

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    const char *names[COUNT_OF(PRAGMAS)];
    for (size_t i = 0; i < COUNT_OF(PRAGMAS); i++)
        names[i] = PRAGMAS[i].name;
    return pass_parse_words(arena, text, "pragma", names, COUNT_OF(PRAGMAS), setting, error);
}

static const char *axis(Arena *arena, const char *setting) {
    return arena_printf(arena, "pragma %s", setting);
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    (void)kernel;
    (void)error;
    for (size_t i = 0; i < COUNT_OF(PRAGMAS); i++)
        PUSH(arena, settings, PRAGMAS[i].name);
    return true;
}

static bool has_pragma(Arena *arena, const PassKernel *kernel, const Pragma *pragma) {
    const PtxStatements *list =
        pragma->position == BEFORE_BODY ? &kernel->entry->directives : &kernel->entry->body;
    const char *start = arena_printf(arena, "\"%s", pragma->name);
    for (size_t i = 0; i < list->count; i++) {
        const PtxStatement *at = &list->items[i];
        if (ptx_is(at, ".pragma") && at->operands.count > 0 &&
            text_starts_with(at->operands.items[0], start))
            return true;
    }
    return false;
}

static void mark_innermost_loops(const PassKernel *kernel, const char *text, PtxWriter *writer) {
    for (size_t i = 0; i < kernel->flow.loops.count; i++) {
        const PtxLoop *loop = &kernel->flow.loops.items[i];
        const PtxStatement *at =
            &kernel->entry->body.items[kernel->flow.blocks.items[loop->header].first];
        while (at->kind == PTX_LABEL)
            at++;
        if (!loop->has_inner && !ptx_is(at, ".branchtargets .calltargets .callprototype"))
            ptx_insert_before(writer, at, text);
    }
}

static bool add_pragma(Arena *arena, const PassKernel *kernel, const Pragma *pragma,
                       PassEdits *edits, Error *error) {
    if (has_pragma(arena, kernel, pragma))
        return REFUSE(error, "the entry already has that");
    if (!pragma->check(kernel, error) ||
        !pass_need(kernel, pragma->name, pragma->needs, edits, error))
        return false;
    const char *text = arena_printf(arena, ".pragma \"%s\";", pragma->text);
    if (pragma->position == BEFORE_BODY)
        ptx_add_directive(&edits->writer, kernel->entry, text);
    else if (pragma->position == IN_BODY)
        ptx_insert_before(&edits->writer, &kernel->entry->body.items[1], text);
    else
        mark_innermost_loops(kernel, text, &edits->writer);
    return true;
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    for (size_t i = 0; i < COUNT_OF(PRAGMAS); i++) {
        if (*(const unsigned *)setting >> i & 1 &&
            !add_pragma(arena, kernel, &PRAGMAS[i], edits, error))
            return false;
    }
    return true;
}

const Pass PRAGMA_PASS = {
    .name = "pragma",
    .version = 1,
    .form = "NAME, or several with commas",
    .condition = "the PTX ISA allows the pragma in this kernel, and ptxas knows it",
    .parse = parse,
    .propose = propose,
    .axis = axis,
    .rewrite = rewrite,
};
