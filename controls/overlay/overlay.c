#include "controls/overlay/overlay.h"

#include <assert.h>
#include <stdlib.h>

static void add_code(Arena *arena, const Controls *controls, const RebuiltVariant *variant,
                     OverlayRule *rule) {
    Shape shape = captured_launch_shape(rule->launch);
    tc_call call;
    const char *refusal = plan_resolve(&variant->plan, &shape, &controls->device, &call);
    assert(!refusal); // it has the digest of the launch that was verified
    (void)refusal;
    rule->cubin = variant->build.cubin;
    rule->file = arena_printf(arena, "%s.cubin", digest_of(rule->cubin.data, rule->cubin.size).hex);
    rule->entry = variant->build.entries.items[0].symbol;
    rule->threads = call.launches[0].block[0];
    rule->shared = call.launches[0].shared;
    rule->dependent = call.dependent;
    rule->carveout = (int64_t)call.launches[0].carveout - 1;
}

static OverlayRule rule_for(Arena *arena, const Controls *controls, const RebuiltVariant *rebuilt,
                            const CapturedLaunch *launch) {
    Shape shape = captured_launch_shape(launch);
    const WeightedShape *entry = workload_find(&controls->workload, &shape);
    OverlayRule rule = {launch, .searched = entry != NULL};
    if (!entry)
        return rule;
    size_t variant = controls->dispatch[entry - controls->workload.shapes.items].variant;
    const CapturedConfiguration *winner = captured_configuration(&rebuilt[variant].candidate);
    if (winner->index != 0 && winner->declared)
        rule.pinned = winner;
    if (winner->index != 0 || *controls->variants.items[variant].flags != '\0')
        add_code(arena, controls, &rebuilt[variant], &rule);
    return rule;
}

static int by_precedence(const void *a, const void *b) {
    const OverlayRule *left = a;
    const OverlayRule *right = b;
    double left_ns = (double)left->launch->count * (double)left->launch->ns;
    double right_ns = (double)right->launch->count * (double)right->launch->ns;
    if (left->searched != right->searched)
        return left->searched ? -1 : 1;
    if (left_ns != right_ns)
        return left_ns > right_ns ? -1 : 1;
    return left->launch->number < right->launch->number ? -1 : 1;
}

OverlayPart overlay_part(Arena *arena, const Controls *controls, const Objective *objective,
                         const Staleness *staleness) {
    const RebuiltVariant *rebuilt = staleness->variants;
    OverlayPart part = {controls, objective->workload.op->capture, .notes = staleness->notes};
    for (size_t i = 0; i < part.capture->launches.count; i++) {
        OverlayRule rule = rule_for(arena, controls, rebuilt, &part.capture->launches.items[i]);
        part.tuned += rule.file != NULL;
        PUSH(arena, &part.rules, rule);
    }
    if (part.rules.count > 0)
        qsort(part.rules.items, part.rules.count, sizeof(OverlayRule), by_precedence);
    return part;
}
