#include "kernels/candidate/estimate.h"

#include "kernels/candidate/incremental_expr.h"
#include "kernels/manifest/rules.h"

#include <string.h>

// Sets the parameters one by one, and checks each condition as soon as it has all that it reads.
typedef struct {
    const Kernel *kernel;
    uint32_t varied;
    IncrementalExpr *incremental;
    EstimatedSetting current;
    EstimatedSettings best;
    size_t most;
} Ranker;

uint32_t estimate_params(const Kernel *kernel) {
    return expr_uses(&kernel->rules->estimate, TC_OP_PARAM);
}

// Those that an estimated setting decides by itself.
static void gather(Arena *arena, const Conditions *conditions, uint32_t varied, Exprs *decided) {
    for (size_t i = 0; i < conditions->count; i++) {
        if ((expr_uses(&conditions->items[i].expr, TC_OP_PARAM) & ~varied) == 0)
            PUSH(arena, decided, conditions->items[i].expr);
    }
}

static void keep_if_low(Ranker *ranker) {
    EstimatedSettings *best = &ranker->best;
    tc_value value = incremental_result(ranker->incremental);
    bool full = best->count == ranker->most;
    if (value.poisoned || value.number <= 0 ||
        (full && value.number >= best->items[best->count - 1].estimate))
        return;
    size_t place = full ? best->count - 1 : best->count++;
    for (; place > 0 && best->items[place - 1].estimate > value.number; place--)
        best->items[place] = best->items[place - 1];
    best->items[place] = ranker->current;
    best->items[place].estimate = value.number;
}

// `unset` has a bit for each parameter that is still to be set.
static void vary(Ranker *ranker, uint32_t unset) {
    if (unset == 0) {
        keep_if_low(ranker);
        return;
    }
    size_t index = (size_t)__builtin_ctz(unset);
    const Param *param = &ranker->kernel->params[index];
    for (size_t i = 0; i < param->count; i++) {
        ranker->current.params[index] = param->values[i];
        if (incremental_set(ranker->incremental, index, param->values[i]))
            vary(ranker, unset & (unset - 1));
    }
}

EstimatedSettings estimate_rank(Arena *arena, const Candidate *base, const Device *device,
                                const Shape *shape, size_t most) {
    const Rules *rules = base->kernel->rules;
    tc_facts facts = {device->sms, device->shared_max};
    Ranker ranker = {base->kernel, estimate_params(base->kernel), .most = most};
    Exprs conditions = {0};
    gather(arena, &rules->constraints, ranker.varied, &conditions);
    gather(arena, &rules->requirements, ranker.varied, &conditions);
    gather(arena, &rules->suits, ranker.varied, &conditions);
    tc_inputs inputs = {shape->field, NULL, &facts};
    ranker.incremental = incremental_create(arena, &inputs, &conditions, &rules->estimate);
    ranker.best = (EstimatedSettings){NEW_ARRAY(arena, EstimatedSetting, most), 0, most};
    memcpy(ranker.current.params, base->params, sizeof base->params);
    if (incremental_possible(ranker.incremental))
        vary(&ranker, ranker.varied);
    return ranker.best;
}

static bool is_fit(const Candidate *candidate, const Device *device, const Shape *shape) {
    return candidate_allowed(candidate, device) && candidate_suits(candidate, device, shape);
}

bool estimate_adopt(Candidate *candidate, const Candidate *model, const Device *device,
                    const Shape *shape) {
    uint32_t estimated = estimate_params(candidate->kernel);
    Candidate whole = *candidate;
    for (size_t i = 0; i < candidate->kernel->param_count; i++) {
        if (estimated >> i & 1 || candidate->params[i] == model->params[i])
            continue;
        Candidate other = *candidate;
        whole.params[i] = other.params[i] = model->params[i];
        if (is_fit(&other, device, shape))
            *candidate = other;
    }
    if (is_fit(&whole, device, shape))
        *candidate = whole;
    return is_fit(candidate, device, shape);
}

bool estimate_prefer(Candidate *candidate, const Device *device, const Shape *shape) {
    const Kernel *kernel = candidate->kernel;
    tc_facts facts = {device->sms, device->shared_max};
    tc_inputs inputs = {shape->field, candidate->params, &facts};
    Candidate preferred = *candidate;
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Expr *expr = &kernel->rules->preferred[i];
        if (!expr->words)
            continue;
        tc_value value = expr_evaluate(expr, &inputs);
        if (!value.poisoned && param_lists(&kernel->params[i], value.number))
            preferred.params[i] = value.number;
    }
    return estimate_adopt(candidate, &preferred, device, shape);
}
