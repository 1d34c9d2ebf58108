// Fetches the tensor maps when a block starts, so that its first use of each need not wait for
// that.
#include "compile/passes/pass.h"

#define TENSOR_MAPS "tensormaps"

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    static const char *const NAMES[] = {TENSOR_MAPS};
    return pass_parse_words(arena, text, "target", NAMES, COUNT_OF(NAMES), setting, error);
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    (void)kernel;
    (void)error;
    PUSH(arena, settings, TENSOR_MAPS);
    return true;
}

// A map that is passed by pointer might be written while the kernel runs.
static bool is_map_by_value(const PassKernel *kernel, size_t parameter) {
    bool used = false;
    for (size_t i = 0; i < kernel->origins.accesses.count; i++) {
        const PtxOperandAccess *use = &kernel->origins.accesses.items[i];
        used |= ptx_same_place(use->place, (PtxPlace){parameter}) &&
                ptx_has(&kernel->entry->body.items[use->statement], "tensor");
    }
    for (size_t i = 0; i < kernel->origins.loads.count; i++)
        used &= kernel->origins.loads.items[i].place.parameter != parameter;
    return used && kernel->entry->parameters.items[parameter].bytes == TC_MAP_BYTES;
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    (void)setting;
    const PtxStatement *own =
        ptx_calls_find(&kernel->calls, "prefetch.tensormap prefetch.param.tensormap");
    if (own)
        return REFUSE(error, "line %zu prefetches a tensor map already", own->line);
    const char *prefix = ptx_fresh_prefix(arena, kernel->module);
    const char *map = arena_printf(arena, "%smap", prefix);
    const char *first = arena_printf(arena, "%sfirst", prefix);
    Text code = {.arena = arena};
    for (size_t i = 0; i < kernel->entry->parameters.count; i++) {
        if (is_map_by_value(kernel, i))
            text_printf(&code,
                        "\nmov.b64 %s, %s;\ncvta.param.u64 %s, %s;\n@%s prefetch.tensormap [%s];",
                        map, kernel->entry->parameters.items[i].name, map, map, first, map);
    }
    if (code.size == 0)
        return REFUSE(error, "it takes no tensor map by value");
    ptx_insert_first(&edits->writer, kernel->entry,
                     arena_printf(arena,
                                  ".reg .b64 %s;\n.reg .b32 %sx;\n.reg .pred %s;\n"
                                  "mov.u32 %sx, %%tid.x;\nsetp.eq.u32 %s, %sx, 0;%s",
                                  map, prefix, first, prefix, first, prefix, code.data));
    return pass_need(kernel, "prefetch.tensormap", (PassNeeds){800, 1200, 90}, edits, error);
}

const Pass PREFETCH_PASS = {
    .name = "prefetch",
    .version = 1,
    .form = TENSOR_MAPS,
    .condition = "always, since only maps that are passed by value are fetched",
    .parse = parse,
    .propose = propose,
    .rewrite = rewrite,
};
