#include "compile/job/build.h"

#include "base/process/memory_limit.h"
#include "compile/cubin/grid_wait.h"
#include "compile/toolchain/log.h"
#include "kernels/candidate/hook_trailer.h"
#include "kernels/runtime/hook_image.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void encode_entry(Text *message, const BuiltEntry *entry) {
    wire_put_string(message, entry->symbol);
    wire_put_integer(message, entry->static_shared);
    wire_put_integer(message, entry->max_threads);
    wire_put_integer(message, (int64_t)entry->parameters.count);
    for (size_t i = 0; i < entry->parameters.count; i++)
        wire_put_integer(message, (int64_t)entry->parameters.items[i]);
}

static void put_bytes(Text *message, Bytes bytes) {
    wire_put_bytes(message, bytes.size > 0 ? bytes.data : "", bytes.size);
}

void build_encode(Text *message, const Build *build) {
    wire_put_string(message, outcome_name(build->outcome));
    wire_put_integer(message, build->lasting);
    wire_put_string(message, build->summary ? build->summary : "");
    wire_put_string(message, build->log ? build->log : "");
    put_bytes(message, build->cubin);
    wire_put_string(message, build->code.hex);
    wire_put_string(message, build->lookups.hex);
    wire_put_integer(message, build->registers);
    wire_put_integer(message, build->spill_bytes);
    wire_put_integer(message, (int64_t)build->sources.count);
    for (size_t i = 0; i < build->sources.count; i++) {
        wire_put_string(message, build->sources.items[i].path);
        wire_put_string(message, build->sources.items[i].digest.hex);
    }
    wire_put_integer(message, (int64_t)build->entries.count);
    for (size_t i = 0; i < build->entries.count; i++)
        encode_entry(message, &build->entries.items[i]);
    wire_put_integer(message, (int64_t)build->notes.count);
    for (size_t i = 0; i < build->notes.count; i++)
        wire_put_string(message, build->notes.items[i]);
    put_bytes(message, build->translation);
}

static const char *decode_string(Arena *arena, WireReader *reader) {
    return arena_strdup(arena, wire_get_string(reader));
}

static Bytes decode_bytes(Arena *arena, WireReader *reader) {
    Bytes bytes = wire_get_bytes(reader);
    return (Bytes){arena_copy(arena, bytes.data, bytes.size), bytes.size};
}

static Digest decode_digest(WireReader *reader) {
    Digest digest = {0};
    const char *text = wire_get_string(reader);
    if (*text != '\0' && !digest_parse(text, &digest))
        reader->broken = true;
    return digest;
}

static int64_t decode_amount(WireReader *reader) {
    return (int64_t)wire_get_count(reader, UINT32_MAX);
}

// Every item takes at least one integer.
static size_t decode_length(WireReader *reader) {
    return wire_get_count(reader, reader->rest.size / sizeof(int64_t));
}

static BuiltEntry decode_entry(Arena *arena, WireReader *reader) {
    BuiltEntry entry = {.symbol = decode_string(arena, reader)};
    entry.static_shared = decode_amount(reader);
    entry.max_threads = decode_amount(reader);
    for (size_t left = decode_length(reader); left > 0; left--)
        PUSH(arena, &entry.parameters, (size_t)decode_amount(reader));
    return entry;
}

bool build_decode(Arena *arena, WireReader *reader, Build *build) {
    *build = (Build){0};
    if (!outcome_parse(wire_get_string(reader), &build->outcome))
        reader->broken = true;
    build->lasting = wire_get_count(reader, 1) == 1;
    build->summary = decode_string(arena, reader);
    build->log = decode_string(arena, reader);
    build->cubin = decode_bytes(arena, reader);
    build->code = decode_digest(reader);
    build->lookups = decode_digest(reader);
    build->registers = decode_amount(reader);
    build->spill_bytes = decode_amount(reader);
    for (size_t left = decode_length(reader); left > 0; left--) {
        SourceFile file = {.path = decode_string(arena, reader)};
        file.digest = decode_digest(reader);
        PUSH(arena, &build->sources, file);
    }
    for (size_t left = decode_length(reader); left > 0; left--)
        PUSH(arena, &build->entries, decode_entry(arena, reader));
    for (size_t left = decode_length(reader); left > 0; left--)
        PUSH(arena, &build->notes, decode_string(arena, reader));
    build->translation = decode_bytes(arena, reader);
    return !reader->broken;
}

static bool find_machine_fault(Arena *arena, const Build *build, MachineFault *fault) {
    const char *said = arena_printf(arena, "%s\n%s", build->log ? build->log : "",
                                    build->summary ? build->summary : "");
    return log_machine_fault(arena, said, fault);
}

// The log is read too, since a cache may hold such a failure as a compile error.
bool build_blames_machine(const Build *build) {
    if (build->outcome == OUTCOME_OK)
        return false;
    Arena scratch = {0};
    MachineFault fault;
    bool blames = !outcome_lasts(build->outcome) || find_machine_fault(&scratch, build, &fault);
    arena_free(&scratch);
    return blames;
}

void build_name_machine_fault(Arena *arena, const char *source, Build *build) {
    MachineFault fault;
    if (!build_blames_machine(build))
        return;
    if (find_machine_fault(arena, build, &fault)) {
        build->outcome = fault.outcome;
        build->summary = arena_printf(arena, "%s: %s (%s)", source, fault.cause, fault.line);
    }
    build->summary = arena_printf(arena, "%s%s", build->summary, memory_limit_note(arena));
    build->lasting = false;
}

Program build_program(Arena *arena, const Build *build, const Plan *plan) {
    Program program = {.cubin = build->cubin, .code = build->code, .plan = *plan};
    for (size_t i = 0; i < build->entries.count; i++)
        PUSH(arena, &program.entries, build->entries.items[i].symbol);
    return program;
}

// These two return what is wrong, or NULL.
static const char *check_arguments(Arena *arena, const BuiltEntry *entry, const Sizes *given,
                                   const tc_hook_head *hook) {
    const Sizes *taken = &entry->parameters;
    if (given->count != taken->count)
        return arena_printf(arena, "the kernel has %zu parameter%s, but `args` has %zu",
                            taken->count, taken->count == 1 ? "" : "s", given->count);
    for (size_t i = 0; i < given->count; i++) {
        bool built = given->items[i] == SIZE_FROM_HOOK;
        size_t size = built ? hook->argument_bytes : given->items[i];
        if (size != taken->items[i])
            return arena_printf(arena,
                                "the kernel's parameter %zu has %zu bytes, but %s gives it %zu",
                                i + 1, taken->items[i], built ? "the hook" : "`args`", size);
    }
    return NULL;
}

static const char *check_resources(Arena *arena, const BuiltEntry *entry, int64_t threads,
                                   int64_t shared, const Device *device) {
    if (threads > entry->max_threads)
        return arena_printf(arena,
                            "a block has %" PRId64 " threads, but the kernel's registers and "
                            "launch bounds allow %" PRId64 "%s",
                            threads, entry->max_threads,
                            entry->max_threads == 1 ? " (a Tile kernel takes `block: 1`)" : "");
    if (shared > device->shared_max - entry->static_shared)
        return arena_printf(arena,
                            "a block needs %" PRId64 " bytes of static and %" PRId64
                            " of dynamic shared memory, but the GPU allows %" PRId64 " in all",
                            entry->static_shared, shared, device->shared_max);
    return NULL;
}

static const char *in_launch(Arena *arena, const PlanUse *use, size_t launch, const char *fault) {
    return use->launch_count == 1 ? fault
                                  : arena_printf(arena, "launch %zu: %s", launch + 1, fault);
}

// The function's own name, without namespaces and arguments: "k" for _ZN2ns1kILi4EEEvPf.
static const char *unmangled(Arena *arena, const char *symbol) {
    if (!text_starts_with(symbol, "_Z"))
        return symbol;
    const char *name = symbol;
    const char *at = symbol + strspn(symbol, "_ZNL");
    do {
        char *start = NULL;
        size_t length = strtoul(at, &start, 10);
        if (length == 0 || length > strlen(start))
            break;
        name = arena_copy(arena, start, length);
        at = start + length;
    } while (text_starts_with(symbol, "_ZN"));
    return name;
}

Outcome build_check_waits(Arena *arena, const Build *build, const char **detail) {
    for (size_t i = 0; i < build->entries.count; i++) {
        const char *symbol = build->entries.items[i].symbol;
        if (grid_wait_is_in(build->cubin, symbol))
            continue;
        *detail = arena_printf(
            arena,
            "%s never waits for the kernel before it; put cudaGridDependencySynchronize() or "
            "griddepcontrol.wait before its first access to global memory",
            unmangled(arena, symbol));
        return OUTCOME_MISSING_WAIT;
    }
    return OUTCOME_OK;
}

Outcome build_check_launch(Arena *arena, const Build *build, const Plan *plan, const PlanUse *use,
                           const Device *device, const char **detail) {
    *detail = "";
    if (build->entries.count != use->launch_count) {
        *detail = arena_printf(arena, "the code has %zu entries for %zu launches",
                               build->entries.count, use->launch_count);
        return OUTCOME_BAD_ARGUMENTS;
    }
    tc_hook_head hook = {0};
    Bytes image = hook_trailer_image(build->cubin);
    if (image.size > 0)
        memcpy(&hook, image.data, sizeof hook);
    if (hook.input_bytes != plan_hook_inputs(plan)) {
        *detail =
            arena_printf(arena, "the hook's inputs have %" PRIu32 " bytes, but `args` gives it %zu",
                         hook.input_bytes, plan_hook_inputs(plan));
        return OUTCOME_BAD_ARGUMENTS;
    }
    for (size_t i = 0; i < use->launch_count; i++) {
        Sizes given = plan_argument_sizes(arena, plan, i);
        const char *fault = check_arguments(arena, &build->entries.items[i], &given, &hook);
        if (fault) {
            *detail = in_launch(arena, use, i, fault);
            return OUTCOME_BAD_ARGUMENTS;
        }
    }
    for (size_t i = 0; i < use->launch_count; i++) {
        const char *fault =
            check_resources(arena, &build->entries.items[i], use->launches[i].threads,
                            use->launches[i].shared, device);
        if (fault) {
            *detail = in_launch(arena, use, i, fault);
            return OUTCOME_LAUNCH_REFUSED;
        }
    }
    return use->dependent ? build_check_waits(arena, build, detail) : OUTCOME_OK;
}
