#include "kernels/candidate/candidate.h"

#include "base/formats/number.h"
#include "base/sort.h"
#include "kernels/candidate/fixed_sizes.h"
#include "kernels/candidate/pass_flags.h"
#include "kernels/candidate/source_flags.h"
#include "kernels/capture.h"
#include "kernels/manifest/rules.h"
#include "kernels/shape.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const CUDA_TYPES[DTYPE_COUNT] = {
    [DTYPE_BF16] = "__nv_bfloat16",
    [DTYPE_F16] = "__half",
    [DTYPE_F32] = "float",
    [DTYPE_E4M3] = "__nv_fp8_e4m3",
};

// What the manifest asks for as a parameter's default, listed or not.
static int64_t wanted_default(const Kernel *kernel, size_t index, const Shape *shape) {
    const Expr *expr = &kernel->rules->defaults[index];
    if (!expr->words)
        return kernel->params[index].fallback;
    tc_value value = expr_evaluate(expr, &(tc_inputs){shape->field});
    return value.poisoned ? kernel->params[index].fallback : value.number;
}

Candidate candidate_default(const Kernel *kernel, const Shape *shape) {
    Candidate candidate = {.kernel = kernel, .form = shape_form(kernel->op, shape)};
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Param *param = &kernel->params[i];
        int64_t wanted = wanted_default(kernel, i, shape);
        candidate.params[i] = param_lists(param, wanted) ? wanted : param->fallback;
    }
    return candidate;
}

const char *candidate_default_misfit(Arena *arena, const Kernel *kernel, const Shape *shape) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Param *param = &kernel->params[i];
        int64_t wanted = wanted_default(kernel, i, shape);
        if (param_lists(param, wanted))
            continue;
        text_separate(&text, "; ");
        text_printf(&text, "%s may be ", param->name);
        for (size_t j = 0; j < param->count; j++)
            text_printf(&text, "%" PRId64 "%s", param->values[j],
                        j + 2 == param->count ? " or " : ", ");
        text_printf(&text, "not %" PRId64, wanted);
    }
    return text.size > 0 ? text_string(&text) : NULL;
}

static int compare_settings(const void *a, const void *b) {
    return strcmp(((const Setting *)a)->name, ((const Setting *)b)->name);
}

Candidate candidate_with_flag(Arena *arena, const Candidate *candidate, const char *name,
                              const char *value) {
    Candidate changed = *candidate;
    changed.flags = (Settings){0};
    for (size_t i = 0; i < candidate->flags.count; i++) {
        if (strcmp(name, candidate->flags.items[i].name) != 0)
            PUSH(arena, &changed.flags, candidate->flags.items[i]);
    }
    if (strcmp(value, "default") != 0) {
        PUSH(arena, &changed.flags,
             (Setting){arena_strdup(arena, name), arena_strdup(arena, value)});
        qsort(changed.flags.items, changed.flags.count, sizeof(Setting), compare_settings);
    }
    return changed;
}

const char *candidate_flag(const Candidate *candidate, const char *name) {
    for (size_t i = 0; i < candidate->flags.count; i++) {
        if (strcmp(name, candidate->flags.items[i].name) == 0)
            return candidate->flags.items[i].value;
    }
    return NULL;
}

Candidate candidate_with_default_compiler(Arena *arena, const Candidate *candidate) {
    return candidate_without(arena, candidate, SETTING_COMPILER);
}

const CapturedConfiguration *captured_configuration(const Candidate *candidate) {
    const Kernel *kernel = candidate->kernel;
    const Configuration *found = kernel_configuration(kernel, candidate->params);
    return found ? found->captured : NULL;
}

double captured_tolerance(const Candidate *candidate) {
    const Kernel *kernel = candidate->kernel;
    bool may_round = captured_configuration(candidate)->index != 0 ||
                     (kernel->relaxed && candidate->flags.count > 0);
    return fmax(kernel->captured->variation, may_round ? kernel->tolerance.relative : 0);
}

static tc_value evaluate(const Expr *expr, const Candidate *candidate, const Device *device,
                         const Shape *shape) {
    tc_facts facts = {device->sms, device->shared_max};
    return expr_evaluate(expr, &(tc_inputs){shape->field, candidate->params, &facts});
}

static const Condition *first_unmet(const Conditions *conditions, const Candidate *candidate,
                                    const Device *device, const Shape *shape) {
    for (size_t i = 0; i < conditions->count; i++) {
        tc_value value = evaluate(&conditions->items[i].expr, candidate, device, shape);
        if (value.poisoned || value.number == 0)
            return &conditions->items[i];
    }
    return NULL;
}

bool candidate_allowed(const Candidate *candidate, const Device *device) {
    const Rules *rules = candidate->kernel->rules;
    if (candidate->kernel->captured)
        return kernel_configuration(candidate->kernel, candidate->params) != NULL;
    return !first_unmet(&rules->constraints, candidate, device, &candidate->form);
}

bool candidate_suits(const Candidate *candidate, const Device *device, const Shape *shape) {
    const Rules *rules = candidate->kernel->rules;
    return fixed_sizes_match(candidate, shape) && pass_flags_admit(candidate, device, shape) &&
           !first_unmet(&rules->requirements, candidate, device, shape) &&
           !first_unmet(&rules->suits, candidate, device, shape);
}

bool candidate_explain(const Candidate *candidate, const Device *device, const Shape *shape,
                       Error *why) {
    const Rules *rules = candidate->kernel->rules;
    const Condition *unmet = first_unmet(&rules->constraints, candidate, device, &candidate->form);
    if (!unmet && shape)
        unmet = first_unmet(&rules->requirements, candidate, device, shape);
    if (!unmet && shape)
        unmet = first_unmet(&rules->suits, candidate, device, shape);
    if (!unmet)
        return true;
    if (unmet->node)
        return NODE_FAIL(why, unmet->node, "'%s' does not hold", unmet->text);
    return FAIL(why, STATUS_BAD_INPUT, "%s: it needs %s", candidate->kernel->path, unmet->text);
}

const char *candidate_unmet_requirement(const Candidate *candidate, const Device *device,
                                        const Shape *shape) {
    const Rules *rules = candidate->kernel->rules;
    if (!fixed_sizes_match(candidate, shape))
        return "the sizes that it is compiled for";
    if (!pass_flags_admit(candidate, device, shape))
        return "the arguments that its passes count on";
    const Condition *unmet = first_unmet(&rules->requirements, candidate, device, shape);
    return unmet ? unmet->text : NULL;
}

const char *candidate_params_text(Arena *arena, const Candidate *candidate) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < candidate->kernel->param_count; i++) {
        text_separate(&text, " ");
        text_printf(&text, "%s=%" PRId64, candidate->kernel->params[i].name, candidate->params[i]);
    }
    return text_string(&text);
}

const char *candidate_flags_text(Arena *arena, const Candidate *candidate) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < candidate->flags.count; i++) {
        const Setting *flag = &candidate->flags.items[i];
        text_separate(&text, " ");
        text_printf(&text, "%s=%s", flag->name, flag->value);
    }
    return text_string(&text);
}

static bool split_settings(Arena *arena, const char *text, Settings *settings, Error *error) {
    char *rest = arena_strdup(arena, text);
    for (char *word = strsep(&rest, " "); word; word = strsep(&rest, " ")) {
        if (*word == '\0')
            continue;
        char *equals = strchr(word, '=');
        if (!equals || equals == word || equals[1] == '\0')
            return FAIL(error, STATUS_BAD_INPUT, "expected NAME=value, not '%s'", word);
        *equals = '\0';
        for (size_t i = 0; i < settings->count; i++) {
            if (strcmp(word, settings->items[i].name) == 0)
                return FAIL(error, STATUS_BAD_INPUT, "%s is set twice", word);
        }
        PUSH(arena, settings, (Setting){word, equals + 1});
    }
    return true;
}

static bool parse_params(const Settings *settings, bool all, Candidate *candidate, Error *error) {
    const Kernel *kernel = candidate->kernel;
    bool given[MAX_PARAMS] = {0};
    for (size_t i = 0; i < settings->count; i++) {
        const Setting *setting = &settings->items[i];
        int index = kernel_param(kernel, setting->name);
        if (index < 0)
            return FAIL(error, STATUS_BAD_INPUT, "%s has no parameter %s", kernel->name,
                        setting->name);
        if (!number_integer(setting->value, &candidate->params[index], error)) {
            error_prefix(error, "%s: ", setting->name);
            return false;
        }
        given[index] = true;
    }
    for (size_t i = 0; all && i < kernel->param_count; i++) {
        if (!given[i])
            return FAIL(error, STATUS_BAD_INPUT, "there is no value for the parameter %s of %s",
                        kernel->params[i].name, kernel->name);
    }
    return true;
}

// Changes the candidate as the texts say. With `all`, they must name every parameter.
static bool read_texts(Arena *arena, const char *params, const char *flags, bool all,
                       Candidate *candidate, Error *error) {
    Settings values = {0};
    Settings settings = {0};
    if (!split_settings(arena, params, &values, error) ||
        !parse_params(&values, all, candidate, error) ||
        !split_settings(arena, flags, &settings, error))
        return false;
    for (size_t i = 0; i < settings.count; i++) {
        const Setting *flag = &settings.items[i];
        if (!source_flag_check(candidate->kernel, flag, error))
            return false;
        *candidate = candidate_with_flag(arena, candidate, flag->name, flag->value);
    }
    return true;
}

bool candidate_parse(Arena *arena, const Kernel *kernel, const Shape *shape, const char *params,
                     const char *flags, Candidate *candidate, Error *error) {
    *candidate = candidate_default(kernel, shape);
    return read_texts(arena, params, flags, true, candidate, error) &&
           (!kernel->captured || kernel_configuration(kernel, candidate->params) ||
            FAIL(error, STATUS_BAD_INPUT, "%s has no configuration %s", kernel->name, params));
}

bool candidate_recall(Arena *arena, const Kernel *kernel, const Shape *shape, const char *params,
                      const char *flags, Candidate *candidate) {
    Error other_space = {0};
    *candidate = candidate_default(kernel, shape);
    bool read = read_texts(arena, params, flags, false, candidate, &other_space);
    error_clear(&other_space);
    return read;
}

static void append_value(Text *text, const Field *choice, int64_t value) {
    if (!choice)
        text_printf(text, "%" PRId64, value);
    else if (choice->choices == DTYPE_CHOICES)
        text_printf(text, "%s", CUDA_TYPES[dtype_input(value)]);
    else
        text_printf(text, "%s", choice->choices[value].name);
}

static bool fill_in(Text *text, const Template *template, const Candidate *candidate,
                    const Device *device, Error *error) {
    for (size_t i = 0; i < template->pieces.count; i++) {
        const Piece *piece = &template->pieces.items[i];
        if (piece->text) {
            text_printf(text, "%s", piece->text);
            continue;
        }
        tc_value value = evaluate(&piece->value, candidate, device, &candidate->form);
        if (value.poisoned)
            return NODE_FAIL(error, template->node, "overflows or divides by zero with %s",
                             candidate_params_text(text->arena, candidate));
        append_value(text, piece->value.choice, value.number);
    }
    return true;
}

static void add_shape_defines(Arena *arena, const Candidate *candidate, Strings *defines) {
    const Operation *op = candidate->kernel->op;
    Shape sizes;
    candidate_fixed_sizes(candidate, &sizes);
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        char *define = NULL;
        if (field->choices)
            define = arena_printf(arena, "TUNECTL_%s_%s=1", field->name,
                                  field->choices[candidate->form.field[i]].name);
        else if (sizes.field[i] != 0)
            define = arena_printf(arena, "TUNECTL_%s=%" PRId64, field->name, sizes.field[i]);
        else
            continue;
        for (char *at = define; *at != '\0'; at++)
            *at = (char)toupper((unsigned char)*at);
        PUSH(arena, defines, define);
    }
}

bool candidate_instance(Arena *arena, const Candidate *candidate, const Device *device,
                        Instance *instance, Error *error) {
    const Rules *rules = kernel_rules(candidate->kernel, candidate->params);
    *instance = (Instance){0};
    for (size_t i = 0; i < rules->entries.count; i++) {
        Text text = {.arena = arena};
        if (!fill_in(&text, &rules->entries.items[i], candidate, device, error))
            return false;
        PUSH(arena, &instance->entries, text_string(&text));
    }
    Text assertions = {.arena = arena};
    if (!fill_in(&assertions, &rules->assertions, candidate, device, error))
        return false;
    instance->assertions = assertions.data;
    Strings *defines = &instance->defines;
    for (size_t i = 0; i < rules->defines.count; i++) {
        Text text = {.arena = arena};
        text_printf(&text, "%s=", rules->defines.items[i].name);
        if (!fill_in(&text, &rules->defines.items[i].value, candidate, device, error))
            return false;
        PUSH(arena, defines, text_string(&text));
    }
    add_shape_defines(arena, candidate, defines);
    if (!source_flags_define(arena, candidate, device, defines, error))
        return false;
    sort_strings(defines);
    return true;
}
