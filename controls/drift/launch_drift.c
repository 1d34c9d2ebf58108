#include "controls/drift/launch_drift.h"

#include "base/map.h"
#include "kernels/capture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A smaller share would be printed as 0.00%.
static const double LEAST_SHARE = 5e-5;

typedef LIST(const CapturedLaunch *) Launches;

// What the two captures have of the kernels with one name.
typedef struct {
    KernelDrift drift;
    Launches lost;  // old launches whose code the program no longer has
    Launches novel; // new launches whose code the old capture lacks
} Named;

typedef struct {
    Arena *arena;
    const Controls *controls;
    const Capture *before;
    const Capture *after;
    Map by_call;    // Launches of the old capture
    Map old_codes;  // a set
    Map kept_codes; // a set of those that the new capture has too, or that the overlay would pin
    Map by_name;    // Named
    LIST(Named *) names;
} Comparing;

static Named *named(Comparing *comparing, const char *name) {
    Named *found = map_get(&comparing->by_name, name, strlen(name));
    if (!found) {
        found = NEW(comparing->arena, Named);
        found->drift.name = name;
        map_put(&comparing->by_name, name, strlen(name), found);
        PUSH(comparing->arena, &comparing->names, found);
    }
    return found;
}

static void add_code(Map *set, const CapturedLaunch *launch) {
    map_put(set, &launch->code->code, sizeof(Digest), set);
}

static bool has_code(const Map *set, const CapturedLaunch *launch) {
    return map_get(set, &launch->code->code, sizeof(Digest)) != NULL;
}

static void index_old(Comparing *comparing) {
    for (size_t i = 0; i < comparing->before->launches.count; i++) {
        const CapturedLaunch *launch = &comparing->before->launches.items[i];
        Launches *same = map_get(&comparing->by_call, &launch->call, sizeof(Digest));
        same = same ? same : NEW(comparing->arena, Launches);
        PUSH(comparing->arena, same, launch);
        map_put(&comparing->by_call, &launch->call, sizeof(Digest), same);
        add_code(&comparing->old_codes, launch);
    }
}

static const CapturedLaunch *find_by_number(const Comparing *comparing, int64_t number) {
    return capture_find(comparing->controls->workload.op, &(Shape){{number}});
}

// The old launch that is one of the new one's declared configurations. Sets `listed` if it has any
// besides its own.
static const CapturedLaunch *find_by_configuration(const Comparing *comparing,
                                                   const CapturedLaunch *launch, bool *listed) {
    for (size_t i = 1; i < launch->configurations.count; i++) {
        const CapturedConfiguration *other = &launch->configurations.items[i];
        if (!other->declared)
            continue;
        *listed = true;
        CapturedCode code = {.code = other->code};
        CapturedLaunch instead = {.code = &code, .scalars = other->scalars};
        memcpy(instead.grid, other->grid, sizeof instead.grid);
        const CapturedLaunch *found = find_by_number(comparing, captured_launch_number(&instead));
        if (found)
            return found;
    }
    return NULL;
}

static bool is_tuned(const Comparing *comparing, const CapturedLaunch *old) {
    Shape shape = captured_launch_shape(old);
    return workload_find(&comparing->controls->workload, &shape) != NULL;
}

static bool is_other_choice(const CapturedCode *old, const CapturedCode *new) {
    return digest_equal(&old->source, &new->source) &&
           !digest_equal(&old->settings, &new->settings);
}

// The old launch whose rule the overlay would give the new one; NULL if there is none.
static const CapturedLaunch *find_old(const Comparing *comparing, const CapturedLaunch *launch) {
    bool listed = false;
    const CapturedLaunch *found = find_by_number(comparing, launch->number);
    found = found ? found : find_by_configuration(comparing, launch, &listed);
    bool pinned = launch->code->origin != ORIGIN_JIT && !listed;
    const Launches *same = map_get(&comparing->by_call, &launch->call, sizeof(Digest));
    for (size_t i = 0; same && i < same->count && !(found && is_tuned(comparing, found)); i++) {
        const CapturedLaunch *old = same->items[i];
        bool only_floats_differ = digest_equal(&old->code->code, &launch->code->code) &&
                                  memcmp(old->grid, launch->grid, sizeof old->grid) == 0;
        if (only_floats_differ || (pinned && is_other_choice(old->code, launch->code)))
            found = !found || is_tuned(comparing, old) ? old : found;
    }
    return found;
}

static double time_of(const CapturedLaunch *launch, const CapturedLaunch *old) {
    return (double)launch->count * (double)(old && old->ns > 0 ? old->ns : launch->ns);
}

// Inductor names a kernel after its operators and writes its sizes into its source. So unrelated
// kernels share a name, and only one that takes over a call is an edit.
static bool is_generated(const CapturedCode *code) {
    return code->origin == ORIGIN_INDUCTOR && text_starts_with(code->name, "triton_");
}

// One source can be specialized in other ways as the traffic changes, and that is no edit.
static bool has_changed(const Named *kernel) {
    for (size_t i = 0; i < kernel->lost.count; i++) {
        for (size_t j = 0; j < kernel->novel.count; j++) {
            const CapturedLaunch *old = kernel->lost.items[i];
            const CapturedLaunch *new = kernel->novel.items[j];
            if (digest_equal(&old->call, &new->call) ||
                (!is_generated(new->code) && !digest_equal(&old->code->source, &new->code->source)))
                return true;
        }
    }
    return false;
}

static void find_changed(Comparing *comparing, LaunchDrift *drift) {
    for (size_t i = 0; i < comparing->before->launches.count; i++) {
        const CapturedLaunch *old = &comparing->before->launches.items[i];
        if (!has_code(&comparing->kept_codes, old))
            PUSH(comparing->arena, &named(comparing, old->code->name)->lost, old);
    }
    for (size_t i = 0; i < comparing->names.count; i++) {
        if (has_changed(comparing->names.items[i]))
            PUSH(comparing->arena, &drift->changed, comparing->names.items[i]->drift.name);
    }
}

// Gives the new capture's whole time. `matches` gets each of its launches' old one, or NULL.
static double match_launches(Comparing *comparing, const CapturedLaunch **matches) {
    double total = 0;
    for (size_t i = 0; i < comparing->after->launches.count; i++) {
        const CapturedLaunch *launch = &comparing->after->launches.items[i];
        const CapturedLaunch *old = matches[i] = find_old(comparing, launch);
        total += time_of(launch, old);
        add_code(&comparing->kept_codes, old ? old : launch);
        if (!old && !has_code(&comparing->old_codes, launch))
            PUSH(comparing->arena, &named(comparing, launch->code->name)->novel, launch);
    }
    return total;
}

static void add_shares(Comparing *comparing, LaunchDrift *drift) {
    const Capture *after = comparing->after;
    const CapturedLaunch **matches =
        NEW_ARRAY(comparing->arena, const CapturedLaunch *, after->launches.count);
    double total = fmax(match_launches(comparing, matches), 1);
    double old_total = 0;
    for (size_t i = 0; i < comparing->before->launches.count; i++)
        old_total += time_of(&comparing->before->launches.items[i], NULL);
    for (size_t i = 0; i < after->launches.count; i++) {
        const CapturedLaunch *launch = &after->launches.items[i];
        const CapturedLaunch *old = matches[i];
        if (old && is_tuned(comparing, old))
            continue;
        double share = time_of(launch, old) / total;
        drift->untuned += share;
        if (old && (old->left_out || old->ns == 0 || !launch->snapshot))
            continue; // no search would tune it, or nothing is known of its old share
        KernelDrift *kernel = &named(comparing, launch->code->name)->drift;
        kernel->launches += old == NULL;
        kernel->share += old ? fmax(share - time_of(old, NULL) / old_total, 0) : share;
    }
}

static int by_falling_share(const void *a, const void *b) {
    const KernelDrift *left = a;
    const KernelDrift *right = b;
    if (left->share != right->share)
        return left->share > right->share ? -1 : 1;
    return strcmp(left->name, right->name);
}

LaunchDrift launch_drift_find(Arena *arena, const Controls *controls, const Objective *objective) {
    Comparing comparing = {
        arena,
        controls,
        controls->workload.op->capture,
        objective->workload.op->capture,
        .by_call.arena = arena,
        .old_codes.arena = arena,
        .kept_codes.arena = arena,
        .by_name.arena = arena,
    };
    LaunchDrift drift = {.tolerance = objective->drift_tolerance};
    index_old(&comparing);
    add_shares(&comparing, &drift);
    find_changed(&comparing, &drift);
    for (size_t i = 0; i < comparing.names.count; i++) {
        const KernelDrift *kernel = &comparing.names.items[i]->drift;
        if (kernel->launches == 0 && kernel->share < LEAST_SHARE)
            continue;
        PUSH(arena, &drift.kernels, *kernel);
        drift.moved += kernel->share;
    }
    if (drift.kernels.count > 0)
        qsort(drift.kernels.items, drift.kernels.count, sizeof(KernelDrift), by_falling_share);
    // A capture without launches shows nothing about the program.
    drift.tolerated = drift.changed.count == 0 && comparing.after->launches.count > 0 &&
                      (drift.kernels.count == 0 || drift.moved <= drift.tolerance);
    return drift;
}
