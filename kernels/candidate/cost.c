#include "kernels/candidate/cost.h"

#include "kernels/manifest/rules.h"
#include "kernels/shape.h"

// The blocks of the first launch, with the parameters still to be put in.
static Expr count_blocks(Arena *arena, const Rules *rules) {
    const Step *step = rules->steps.items;
    while (step->kind != TC_STEP_LAUNCH)
        step++;
    const Expr *grid = step->values.items;
    Expr area = expr_binary(arena, TC_OP_MULTIPLY, &grid[0], &grid[1]);
    return expr_binary(arena, TC_OP_MULTIPLY, &area, &grid[2]);
}

// A persistent grid grows too, but only until it fills the GPU.
static bool grows_with(const Expr *blocks, const Candidate *candidate, const Device *device,
                       Shape shape, size_t field) {
    enum {
        VAST = 1 << 28,
        MANY_WAVES = 64
    };
    tc_facts facts = {device->sms, device->shared_max};
    tc_inputs inputs = {shape.field, candidate->params, &facts};
    tc_value before = expr_evaluate(blocks, &inputs);
    shape.field[field] += VAST;
    tc_value after = expr_evaluate(blocks, &inputs);
    return !after.poisoned && after.number - before.number > MANY_WAVES * device->sms;
}

static Expr from_grid(Arena *arena, const Candidate *candidate, const Device *device,
                      const Shape *shape) {
    const Operation *op = candidate->kernel->op;
    Expr blocks = count_blocks(arena, candidate->kernel->rules);
    Expr sms = expr_leaf(arena, TC_OP_SMS, 0);
    Expr cost = expr_binary(arena, TC_OP_CDIV, &blocks, &sms);
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        // A size that divides another only groups the work of that one.
        if (!field_is_size(field) || field->divides ||
            grows_with(&blocks, candidate, device, *shape, i))
            continue;
        Expr size = expr_leaf(arena, TC_OP_FIELD, (int64_t)i);
        cost = expr_binary(arena, TC_OP_MULTIPLY, &cost, &size);
    }
    return cost;
}

Expr cost_make(Arena *arena, const Candidate *candidate, const Device *device, const Shape *shape) {
    const Kernel *kernel = candidate->kernel;
    Arena scratch = {0};
    Expr general = kernel->rules->estimate.count > 0
                       ? kernel->rules->estimate
                       : from_grid(&scratch, candidate, device, shape);
    Expr folded = {0};
    Expr cost = {0};
    if (expr_fold(&scratch, &general, candidate->params, kernel->op, &candidate->form, &folded))
        cost = (Expr){arena_copy(arena, folded.words, folded.count * sizeof *folded.words),
                      folded.count};
    arena_free(&scratch);
    return cost;
}
