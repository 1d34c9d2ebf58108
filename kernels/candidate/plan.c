#include "kernels/candidate/plan.h"

#include "kernels/candidate/fixed_sizes.h"
#include "kernels/candidate/pass_flags.h"
#include "kernels/candidate/source_flags.h"
#include "kernels/capture.h"
#include "kernels/manifest/rules.h"
#include "kernels/runtime/resolve.h"

#include <assert.h>
#include <stdlib.h>

static_assert((int)MAX_LAUNCHES == TC_MAX_LAUNCHES && (int)MAX_OPERANDS == TC_MAX_OPERANDS,
              "the runtime has the same limits");
static_assert((int)DTYPE_BF16 == TC_TYPE_BF16 && (int)DTYPE_F16 == TC_TYPE_F16 &&
                  (int)DTYPE_F32 == TC_TYPE_F32 && (int)DTYPE_E4M3 == TC_TYPE_E4M3 &&
                  DTYPE_COUNT == 4,
              "the runtime has the same types");
static_assert(5 + 3 * TC_MAX_RANK + EXPR_MAX_DEPTH <= TC_MAX_STACK,
              "the longest step fits on the stack");

typedef struct {
    Arena *scratch;
    const Candidate *candidate;
    LaunchChanges changes;
    Words words;
} Planner;

static void add_step(Planner *planner, int64_t kind, const Expr *values, size_t count) {
    Words *words = &planner->words;
    size_t start = words->count;
    PUSH(planner->scratch, words, kind);
    PUSH(planner->scratch, words, 0);
    for (size_t i = 0; i < count; i++)
        words_append(planner->scratch, words, values[i].words, values[i].count);
    words->items[start + 1] = (int64_t)(words->count - start - 2);
}

static bool fold(const Planner *planner, const Expr *expr, Expr *folded) {
    const Candidate *candidate = planner->candidate;
    return expr_fold(planner->scratch, expr, candidate->params, candidate->kernel->op,
                     &candidate->form, folded);
}

// The form is folded into the plan, and constants into the code, which are right for no others.
static void require_form(const Planner *planner, Exprs *conditions) {
    Arena *arena = planner->scratch;
    const Operation *op = planner->candidate->kernel->op;
    Shape sizes;
    candidate_fixed_sizes(planner->candidate, &sizes);
    for (size_t i = 0; i < op->field_count; i++) {
        const Shape *fixed = op->fields[i].choices ? &planner->candidate->form : &sizes;
        if (!op->fields[i].choices && sizes.field[i] == 0)
            continue;
        Expr field = expr_leaf(arena, TC_OP_FIELD, (int64_t)i);
        Expr value = expr_constant(arena, fixed->field[i]);
        PUSH(arena, conditions, expr_binary(arena, TC_OP_EQUAL, &field, &value));
    }
}

// Sorted and without repeats, so that the manifest's order does not reach the digest.
static bool add_requirements(Planner *planner, Error *error) {
    const Kernel *kernel = planner->candidate->kernel;
    Exprs conditions = planner->changes.guards;
    require_form(planner, &conditions);
    for (size_t i = 0; i < kernel->rules->requirements.count; i++) {
        const Condition *condition = &kernel->rules->requirements.items[i];
        Expr folded;
        if (!fold(planner, &condition->expr, &folded))
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: requires: '%s' overflows or divides by zero with %s",
                        condition->node ? condition->node->file : kernel->path, condition->text,
                        candidate_params_text(planner->scratch, planner->candidate));
        if (!expr_always_holds(&folded))
            PUSH(planner->scratch, &conditions, folded);
    }
    if (conditions.count > 1)
        qsort(conditions.items, conditions.count, sizeof(Expr), expr_compare);
    for (size_t i = 0; i < conditions.count; i++) {
        if (i == 0 || expr_compare(&conditions.items[i], &conditions.items[i - 1]) != 0)
            add_step(planner, TC_STEP_REQUIRE, &conditions.items[i], 1);
    }
    return true;
}

// Appends the bytes and the type of an operand. Unless it is a pool, which has no bound, or holds
// indices, its extent is a product of sizes, so doubling each size in turn shows which.
static bool add_extent(const Planner *planner, const Step *step, Exprs *values, Error *error) {
    size_t operand = step->operand;
    Arena *arena = planner->scratch;
    const Operation *op = planner->candidate->kernel->op;
    Shape unit = planner->candidate->form;
    for (size_t i = 0; i < op->field_count; i++) {
        if (!op->fields[i].choices)
            unit.field[i] = 1;
    }
    Extent least = op->extent(&unit, operand);
    const char *name = op->operands[operand].name;
    if (least.dtype == DTYPE_I32)
        return NODE_FAIL(error, step->node,
                         "no tensor map can describe %s, which holds indices; pass a pointer",
                         name);
    if (least.pool && !node_get(step->node, "strides"))
        return NODE_FAIL(error, step->node,
                         "a tensor map of %s, whose size a launch is not told, needs `strides`",
                         name);
    Expr bytes = expr_constant(
        arena, least.pool ? INT64_MAX : least.elements * (int64_t)dtype_size(least.dtype));
    for (size_t i = 0; !least.pool && i < op->field_count; i++) {
        Shape doubled = unit;
        doubled.field[i] = 2;
        if (op->fields[i].choices || op->extent(&doubled, operand).elements == least.elements)
            continue;
        Expr size = expr_leaf(arena, TC_OP_FIELD, (int64_t)i);
        bytes = expr_binary(arena, TC_OP_MULTIPLY, &bytes, &size);
    }
    PUSH(arena, values, bytes);
    PUSH(arena, values, expr_constant(arena, least.dtype));
    return true;
}

// The largest power of two up to `most`, which is one too, that divides the grid's side.
static Expr cluster_side(Arena *arena, const Expr *grid, int64_t most) {
    Expr zero = expr_constant(arena, 0);
    Expr limit = expr_constant(arena, most);
    Expr negated = expr_binary(arena, TC_OP_SUBTRACT, &zero, grid);
    Expr lowest_bit = expr_binary(arena, TC_OP_BIT_AND, grid, &negated);
    return expr_binary(arena, TC_OP_MIN, &lowest_bit, &limit);
}

// Adds one of the manifest's steps, as the candidate's passes change it.
static void add_changed_step(Planner *planner, size_t index, int64_t kind, const Exprs *values) {
    Arena *arena = planner->scratch;
    const LaunchChanges *changes = &planner->changes;
    for (size_t i = 0; i < changes->promotions.count; i++) {
        const Promotion *promotion = &changes->promotions.items[i];
        if (promotion->step == index && values->count > TC_MAP_PROMOTION)
            values->items[TC_MAP_PROMOTION] = expr_constant(arena, promotion->bytes);
    }
    if (index == changes->step && changes->shared > 0 && values->count > TC_LAUNCH_SHARED) {
        Expr *shared = &values->items[TC_LAUNCH_SHARED];
        Expr least = expr_constant(arena, changes->shared);
        *shared = expr_binary(arena, TC_OP_MAX, shared, &least);
    }
    const ClusterSide *side = &changes->cluster;
    if (index == changes->step && side->blocks > 0 && values->count > TC_LAUNCH_SHARED)
        values->items[TC_LAUNCH_CLUSTER + side->axis] =
            cluster_side(arena, &values->items[side->axis], side->blocks);
    add_step(planner, kind, values->items, values->count);
    if (index == changes->step && changes->carveout >= 0) {
        Expr percent = expr_constant(arena, changes->carveout);
        add_step(planner, TC_STEP_CARVEOUT, &percent, 1);
    }
}

static bool add_manifest_step(Planner *planner, const Step *step, size_t index, Error *error) {
    Exprs values = {0};
    if (step->sized && !add_extent(planner, step, &values, error))
        return false;
    for (size_t i = 0; i < step->values.count; i++) {
        Expr folded;
        if (!fold(planner, &step->values.items[i], &folded))
            return NODE_FAIL(error, step->node,
                             "an expression overflows or divides by zero with %s",
                             candidate_params_text(planner->scratch, planner->candidate));
        PUSH(planner->scratch, &values, folded);
    }
    add_changed_step(planner, index, step->kind, &values);
    if (step->start != 0) {
        Expr start = expr_constant(planner->scratch, step->start);
        add_step(planner, TC_STEP_START, &start, 1);
    }
    return true;
}

bool plan_make(Arena *arena, const Candidate *candidate, Plan *plan, Error *error) {
    const Rules *rules = kernel_rules(candidate->kernel, candidate->params);
    Arena scratch = {0};
    Planner planner = {.scratch = &scratch, .candidate = candidate};
    Expr align = expr_constant(&scratch, rules->align);
    add_step(&planner, TC_STEP_ALIGN, &align, 1);
    bool ok = pass_flags_changes(&scratch, candidate, &planner.changes, error) &&
              add_requirements(&planner, error);
    for (size_t i = 0; ok && i < rules->steps.count; i++)
        ok = add_manifest_step(&planner, &rules->steps.items[i], i, error);
    Expr yes = expr_constant(&scratch, 1);
    if (candidate_is_dependent(candidate))
        add_step(&planner, TC_STEP_DEPENDENT, &yes, 1);
    const Words *words = &planner.words;
    if (ok)
        *plan =
            (Plan){arena_copy(arena, words->items, words->count * sizeof(int64_t)), words->count};
    arena_free(&scratch);
    return ok;
}

static size_t next_step(const Plan *plan, size_t at) {
    return at + 2 + (size_t)plan->words[at + 1];
}

// Where a captured launch's buffers lie is a matter of its snapshot, and differs between captures.
Digest plan_digest(const Plan *plan) {
    Hasher *hasher = hash_begin();
    for (size_t at = 0; at < plan->count; at = next_step(plan, at)) {
        for (size_t i = at; plan->words[at] != TC_STEP_START && i < next_step(plan, at); i++)
            hash_integer(hasher, plan->words[i]);
    }
    return hash_end(hasher);
}

static void hash_map(Hasher *hasher, const tc_map *map) {
    int64_t head[] = {map->region, map->type, map->rank, map->swizzle, map->promotion, map->offset};
    hash_bytes(hasher, head, sizeof head);
    hash_bytes(hasher, map->dims, map->rank * sizeof *map->dims);
    hash_bytes(hasher, map->strides, map->rank * sizeof *map->strides);
    hash_bytes(hasher, map->box, map->rank * sizeof *map->box);
    if (map->start != 0)
        hash_integer(hasher, (int64_t)map->start);
}

static void hash_launch(Hasher *hasher, const tc_launch *launch) {
    hash_bytes(hasher, launch->grid, sizeof launch->grid);
    hash_bytes(hasher, launch->block, sizeof launch->block);
    hash_bytes(hasher, launch->cluster, sizeof launch->cluster);
    hash_integer(hasher, launch->shared);
    if (launch->carveout > 0)
        hash_integer(hasher, launch->carveout);
    struct {
        uint64_t bits;
        uint32_t kind, index;
    } arguments[TC_MAX_ARGUMENTS]; // as caches have them
    for (size_t i = 0; i < launch->argument_count; i++) {
        const tc_argument *argument = &launch->arguments[i];
        arguments[i].bits = argument->bits + argument->start;
        arguments[i].kind = argument->kind;
        arguments[i].index = argument->index;
    }
    hash_bytes(hasher, arguments, launch->argument_count * sizeof *arguments);
}

// A captured launch's time and results also depend on its data. `captured` may be NULL.
static Digest call_digest(const tc_call *call, const CapturedLaunch *captured) {
    Hasher *hasher = hash_begin();
    hash_integer(hasher, call->workspace_bytes);
    hash_bytes(hasher, call->buffer_offsets, call->buffer_count * sizeof *call->buffer_offsets);
    hash_bytes(hasher, call->fills, call->fill_count * sizeof *call->fills);
    hash_integer(hasher, (int64_t)call->map_count);
    for (size_t i = 0; i < call->map_count; i++)
        hash_map(hasher, &call->maps[i]);
    for (size_t i = 0; i < call->launch_count; i++)
        hash_launch(hasher, &call->launches[i]);
    if (call->dependent)
        hash_string(hasher, DEPENDENT_FLAG);
    if (captured && captured->snapshot)
        hash_string(hasher, snapshot_digest(captured->snapshot).hex);
    return hash_end(hasher);
}

const char *plan_resolve(const Plan *plan, const Shape *shape, const Device *device,
                         tc_call *call) {
    tc_facts facts = {device->sms, device->shared_max};
    memset(call, 0, sizeof *call);
    return tc_plan_resolve(plan->words, plan->count, shape->field, &facts, call);
}

bool plan_admits(const Plan *plan, const Operation *op, const Shape *shape, const Device *device,
                 PlanUse *use, Error *why) {
    tc_call call;
    const char *reason = plan_resolve(plan, shape, device, &call);
    if (reason && why)
        error_set(why, STATUS_BAD_INPUT, "%s", reason);
    if (reason || !use)
        return !reason;
    *use = (PlanUse){.workspace_bytes = call.workspace_bytes,
                     .launch_count = call.launch_count,
                     .dependent = call.dependent,
                     .digest = call_digest(&call, capture_find(op, shape))};
    for (size_t i = 0; i < call.launch_count; i++) {
        const uint32_t *block = call.launches[i].block;
        use->launches[i].threads = (int64_t)block[0] * block[1] * block[2];
        use->launches[i].shared = call.launches[i].shared;
    }
    return true;
}

uint32_t plan_pointers(const Plan *plan) {
    uint32_t passed = 0;
    for (size_t at = 0; at < plan->count; at = next_step(plan, at)) {
        // A pointer's first value is a constant: its region.
        size_t operand = plan->words[at] == TC_STEP_POINTER
                             ? tc_region_operand((size_t)plan->words[at + 3])
                             : MAX_OPERANDS;
        if (operand < MAX_OPERANDS)
            passed |= UINT32_C(1) << operand;
    }
    return passed;
}

void plan_alignments(const Plan *plan, const Shape *shape, const Device *device,
                     uint32_t align[MAX_OPERANDS]) {
    Arena scratch = {0};
    Words words = {0};
    for (size_t at = 0; at < plan->count; at = next_step(plan, at)) {
        if (plan->words[at] != TC_STEP_REQUIRE)
            words_append(&scratch, &words, plan->words + at, next_step(plan, at) - at);
    }
    tc_call call;
    plan_resolve(&(Plan){words.items, words.count}, shape, device, &call);
    memcpy(align, call.align, sizeof call.align);
    arena_free(&scratch);
}

bool plan_passes_map_pointer(const Plan *plan) {
    size_t at = 0;
    while (at < plan->count && plan->words[at] != TC_STEP_MAP_POINTER)
        at = next_step(plan, at);
    return at < plan->count;
}

// Moves `at` from a struct's step to that of its last member.
static size_t struct_size(const Plan *plan, size_t *at) {
    size_t size = 0;
    size_t widest = 1;
    for (int64_t left = plan->words[*at + 3]; left > 0; left--) {
        *at = next_step(plan, *at);
        size_t member = tc_argument_size(plan->words[*at]);
        assert(member > 0); // every member is an argument
        size = tc_member_offset(size, member) + member;
        widest = member > widest ? member : widest;
    }
    return tc_member_offset(size, widest);
}

size_t plan_hook_inputs(const Plan *plan) {
    for (size_t at = 0; at < plan->count; at = next_step(plan, at)) {
        if (plan->words[at] == TC_STEP_HOOK)
            return struct_size(plan, &at);
    }
    return 0;
}

Sizes plan_argument_sizes(Arena *arena, const Plan *plan, size_t launch) {
    Sizes sizes = {0};
    size_t launches_seen = 0;
    for (size_t at = 0; at < plan->count; at = next_step(plan, at)) {
        int64_t kind = plan->words[at];
        launches_seen += kind == TC_STEP_LAUNCH;
        bool has_members = kind == TC_STEP_STRUCT || kind == TC_STEP_HOOK;
        size_t size = has_members ? struct_size(plan, &at) : tc_argument_size(kind);
        if (launches_seen == launch + 1 && size > 0)
            PUSH(arena, &sizes, kind == TC_STEP_HOOK ? SIZE_FROM_HOOK : size);
    }
    return sizes;
}
