#include "controls/merge.h"

#include "base/map.h"
#include "controls/shard.h"

#include <inttypes.h>
#include <string.h>

enum {
    MISSING_NAMED = 16
};

// Something that all shards must share, as a phrase that follows "FILE has".
typedef const char *Trait(Arena *arena, const Controls *controls);

static const char *division(Arena *arena, const Controls *controls) {
    return arena_printf(arena, "one of %" PRId64 " shards", controls->shard.count);
}

static const char *whole_workload(Arena *arena, const Controls *controls) {
    return arena_printf(arena, "part of an objective with %" PRId64 " shapes and fingerprint %s",
                        controls->shard.shapes, controls->shard.workload.hex);
}

static const char *name(Arena *arena, const Controls *controls) {
    return arena_printf(arena, "the objective '%s'%s", controls->name,
                        controls->kernels_given ? " with --kernel" : "");
}

static const char *conditions(Arena *arena, const Controls *controls) {
    const Workload *workload = &controls->workload;
    return arena_printf(arena, "op=%s %s numerics=%s", workload->op->name,
                        workload_describe_conditions(arena, workload),
                        NUMERICS_NAMES[workload->numerics]);
}

static const char *origin(Arena *arena, const Controls *controls) {
    return arena_printf(arena, "%s times", controls->replayed ? "replayed" : "measured");
}

static const char *gpu(Arena *arena, const Controls *controls) {
    const Device *device = &controls->device;
    return arena_printf(
        arena, "%s (%s, %" PRId64 " SMs, %" PRId64 " bytes shared, %" PRId64 " bytes of L2)",
        device->name, device->arch, device->sms, device->shared_max, device->l2_bytes);
}

static const char *describe_compiler(Arena *arena, const Compiler *compiler) {
    return arena_printf(arena, "%s %s (%s)", compiler->name, compiler->version, compiler->id);
}

static const char *compiler(Arena *arena, const Controls *controls) {
    return describe_compiler(arena, &controls->compiler);
}

static const char *timer(Arena *arena, const Controls *controls) {
    return arena_printf(arena, "the timer %s", controls->timer);
}

static const char *vendor(Arena *arena, const Controls *controls) {
    (void)arena;
    return controls->vendor;
}

static const char *kernel_names(Arena *arena, const Controls *controls) {
    Text names = {.arena = arena};
    for (size_t i = 0; i < controls->kernels.count; i++) {
        text_separate(&names, ", ");
        text_printf(&names, "%s", controls->kernels.items[i].name);
    }
    return text_string(&names);
}

// What the shards have said so far, by subject.
typedef struct {
    Arena *arena;
    Map claims;
    Error *error;
} Agreement;

typedef struct {
    const char *path;
    const char *value;
} Claim;

static bool agree(Agreement *agreement, const Controls *controls, const char *subject,
                  const char *value) {
    const Claim *first = map_get(&agreement->claims, subject, strlen(subject));
    if (!first) {
        Claim claim = {controls->path, value};
        map_put(&agreement->claims, subject, strlen(subject),
                arena_copy(agreement->arena, &claim, sizeof claim));
    }
    return !first || strcmp(first->value, value) == 0 ||
           FAIL(agreement->error, STATUS_BAD_INPUT,
                "the shards differ in %s:\n  %s has %s\n  %s has %s\nSearch the odd ones again, "
                "or remove them if an earlier search left them.",
                subject, first->path, first->value, controls->path, value);
}

// The more telling come first: other conditions also give another fingerprint.
static bool agree_on_traits(Agreement *agreement, const Shards *shards) {
    static const struct {
        const char *subject;
        Trait *trait; // NULL from it agrees with anything
        bool also_idle;
    } TRAITS[] = {
        {"their number", division, true},
        {"their objective's name", name},
        {"their conditions", conditions},
        {"their objective", whole_workload, true},
        {"the origin of their times", origin},
        {"their GPU", gpu},
        {"their compiler", compiler},
        {"their kernels", kernel_names},
        {"their timer", timer},
        {"their vendor library", vendor},
    };
    for (size_t i = 0; i < COUNT_OF(TRAITS); i++) {
        for (size_t j = 0; j < shards->count; j++) {
            const Controls *controls = shards->items[j];
            if (shard_is_idle(&controls->shard) && !TRAITS[i].also_idle)
                continue;
            const char *value = TRAITS[i].trait(agreement->arena, controls);
            if (value && !agree(agreement, controls, TRAITS[i].subject, value))
                return false;
        }
    }
    return true;
}

static bool agree_on_kernel(Agreement *agreement, const Controls *controls,
                            const KernelRecord *kernel) {
    Arena *arena = agreement->arena;
    bool ok =
        agree(agreement, controls, arena_printf(arena, "the search space of %s", kernel->name),
              kernel->space.hex) &&
        agree(agreement, controls, arena_printf(arena, "the manifest of %s", kernel->name),
              kernel->recipe.hex);
    for (size_t i = 0; ok && i < kernel->sources.count; i++) {
        const SourceFile *file = &kernel->sources.items[i];
        ok = agree(agreement, controls,
                   arena_printf(arena, "the code of %s (%s)", kernel->name, file->path),
                   file->digest.hex);
    }
    return ok;
}

// A kernel's own compiler counts only where it ships: a shard may have no shape that it takes.
static bool agree_on_code(Agreement *agreement, const Controls *controls) {
    Arena *arena = agreement->arena;
    bool ok = true;
    for (size_t i = 0; ok && i < controls->kernels.count; i++)
        ok = agree_on_kernel(agreement, controls, &controls->kernels.items[i]);
    for (size_t i = 0; ok && i < controls->variants.count; i++) {
        const Variant *variant = &controls->variants.items[i];
        const KernelRecord *kernel = &controls->kernels.items[variant->kernel];
        const Compiler *used = kernel->compiler.name ? &kernel->compiler : &controls->compiler;
        ok = agree(agreement, controls, arena_printf(arena, "the compiler of %s", kernel->name),
                   describe_compiler(arena, used));
        if (ok && variant->passes.ptxas)
            ok = agree(agreement, controls,
                       arena_printf(arena, "the ptxas for the passes of %s", kernel->name),
                       variant->passes.ptxas);
    }
    return ok;
}

static bool check_alone(const Controls *controls, Error *error) {
    if (controls->shard.count == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s holds whole controls, not a shard; merge only what `search --shard` wrote",
                    controls->path);
    if (!controls->complete)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is incomplete: its search was interrupted; run --shard %" PRId64 "/%" PRId64
                    " again to finish",
                    controls->path, controls->shard.index, controls->shard.count);
    return !controls->edited || FAIL(error, STATUS_BAD_INPUT,
                                     "%s: its variants, GPU or evidence were edited after the "
                                     "search; restore it, or search again",
                                     controls->path);
}

// Replaces the list by the busy shards in order.
static bool line_up(Arena *arena, Shards *shards, Error *error) {
    const Shard *first = &shards->items[0]->shard;
    const Controls **places = NEW_ARRAY(arena, const Controls *, (size_t)first->count);
    for (size_t i = 0; i < shards->count; i++) {
        const Controls *controls = shards->items[i];
        const Controls **place = &places[controls->shard.index - 1];
        if (*place)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s and %s are both shard %" PRId64 "/%" PRId64 "; give each shard once",
                        (*place)->path, controls->path, controls->shard.index, first->count);
        *place = controls;
    }
    size_t busy = (size_t)shard_count_busy(first);
    Text names = {.arena = arena};
    size_t missing = 0;
    for (size_t i = 0; i < busy; i++) {
        if (places[i] || ++missing > MISSING_NAMED)
            continue;
        text_separate(&names, ", ");
        text_printf(&names, "%zu/%" PRId64, i + 1, first->count);
    }
    if (missing > MISSING_NAMED)
        text_printf(&names, ", and %zu more", missing - MISSING_NAMED);
    *shards = (Shards){places, busy, busy};
    return missing == 0 ||
           FAIL(error, STATUS_BAD_INPUT, "missing shard%s: %s; search %s with --shard first",
                missing == 1 ? "" : "s", text_string(&names), missing == 1 ? "it" : "them");
}

bool merge_check(Arena *arena, Shards *shards, Error *error) {
    Agreement agreement = {arena, {.arena = arena}, error};
    bool ok = true;
    for (size_t i = 0; ok && i < shards->count; i++)
        ok = check_alone(shards->items[i], error);
    ok = ok && agree_on_traits(&agreement, shards);
    for (size_t i = 0; ok && i < shards->count; i++)
        ok = agree_on_code(&agreement, shards->items[i]);
    return ok && line_up(arena, shards, error);
}
