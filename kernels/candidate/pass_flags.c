#include "kernels/candidate/pass_flags.h"

#include "base/formats/number.h"
#include "kernels/manifest/rules.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Arena *arena;
    const Candidate *candidate;
    LaunchTraits traits;
    LaunchChanges *changes;
} Changer;

// The value of an integer argument, as an expression of the shape.
static bool find_integer(const Changer *changer, const ArgumentTerm *term,
                         const LaunchArgument **argument, Expr *value, Error *error) {
    const Candidate *candidate = changer->candidate;
    *argument = launch_traits_argument(&changer->traits, term->place);
    if (!launch_argument_is_integer(*argument))
        return FAIL(error, STATUS_BAD_INPUT, "the launch of %s passes no integer as argument %s",
                    candidate->kernel->name, argument_name(changer->arena, term->place));
    const Rules *rules = kernel_rules(candidate->kernel, candidate->params);
    *value = rules->steps.items[(*argument)->step].values.items[0];
    return true;
}

static bool add_guard(const Changer *changer, const Expr *left, int64_t right, Error *error) {
    const Candidate *candidate = changer->candidate;
    Expr number = expr_constant(changer->arena, right);
    Expr guard = expr_binary(changer->arena, TC_OP_EQUAL, left, &number);
    Expr folded;
    if (!expr_fold(changer->arena, &guard, candidate->params, candidate->kernel->op,
                   &candidate->form, &folded))
        return FAIL(error, STATUS_BAD_INPUT, "the argument overflows or divides by zero");
    if (!expr_always_holds(&folded))
        PUSH(changer->arena, &changer->changes->guards, folded);
    return true;
}

// The code gets the number's low bits, which the launch may spell with or without a sign.
static bool add_constant(const Changer *changer, const ArgumentTerm *term, Error *error) {
    const LaunchArgument *argument = NULL;
    Expr value;
    int64_t number = 0;
    if (!find_integer(changer, term, &argument, &value, error) ||
        !number_integer(term->value, &number, error))
        return false;
    int64_t bytes = (int64_t)tc_argument_size(argument->kind);
    return add_guard(changer, &value, argument_extend(number, bytes, argument->kind == TC_STEP_I32),
                     error);
}

static bool add_multiple(const Changer *changer, const ArgumentTerm *term, Error *error) {
    const LaunchArgument *argument = NULL;
    Expr value;
    int64_t factor = 0;
    if (!find_integer(changer, term, &argument, &value, error) ||
        !number_integer(term->value, &factor, error) || !multiple_check(factor, error))
        return false;
    Expr mask = expr_constant(changer->arena, factor - 1);
    Expr low = expr_binary(changer->arena, TC_OP_BIT_AND, &value, &mask);
    return add_guard(changer, &low, 0, error);
}

bool multiple_check(int64_t factor, Error *error) {
    return (factor >= 2 && (factor & (factor - 1)) == 0) ||
           FAIL(error, STATUS_BAD_INPUT, "%" PRId64 " is not a power of two from 2 on", factor);
}

bool promotion_parse(const char *text, int64_t *bytes, Error *error) {
    return text_among(text, PROMOTIONS)
               ? number_integer(text, bytes, error)
               : FAIL(error, STATUS_BAD_INPUT, "'%s' is not 0, 64, 128 or 256", text);
}

static bool add_promotion(const Changer *changer, const ArgumentTerm *term, Error *error) {
    const LaunchArgument *argument = launch_traits_argument(&changer->traits, term->place);
    if (!launch_argument_is_map(argument))
        return FAIL(error, STATUS_BAD_INPUT, "the launch of %s passes no tensor map as argument %s",
                    changer->candidate->kernel->name, argument_name(changer->arena, term->place));
    Promotion promotion = {argument->step};
    if (!promotion_parse(term->value, &promotion.bytes, error))
        return false;
    PUSH(changer->arena, &changer->changes->promotions, promotion);
    return true;
}

typedef bool AddTerm(const Changer *changer, const ArgumentTerm *term, Error *error);

static bool read_terms(const Changer *changer, const char *flag, AddTerm *add, Error *error) {
    const char *text = candidate_flag(changer->candidate, flag);
    ArgumentTerms terms = {0};
    bool ok = !text || argument_parse_terms(changer->arena, text, &terms, error);
    for (size_t i = 0; ok && i < terms.count; i++)
        ok = add(changer, &terms.items[i], error);
    if (!ok)
        error_prefix(error, "%s=%s: ", flag, text);
    return ok;
}

static bool read_amount(const Changer *changer, const char *flag, int64_t most, int64_t *amount,
                        Error *error) {
    const char *text = candidate_flag(changer->candidate, flag);
    if (!text || number_within(text, 0, most, amount, error))
        return true;
    error_prefix(error, "%s=%s: ", flag, text);
    return false;
}

bool cluster_parse(const char *text, ClusterSide *side, Error *error) {
    if (strspn(text, "xyz") != 1 || text[1] != ':' || !text_among(text + 2, "2 4 8"))
        return FAIL(error, STATUS_BAD_INPUT, "expected an axis and 2, 4 or 8 blocks, such as x:2");
    *side = (ClusterSide){(size_t)(text[0] - 'x'), text[2] - '0'};
    return true;
}

static bool read_cluster(const Changer *changer, Error *error) {
    const char *text = candidate_flag(changer->candidate, PASS_PREFIX PASS_CLUSTER);
    if (!text || cluster_parse(text, &changer->changes->cluster, error))
        return true;
    error_prefix(error, PASS_PREFIX PASS_CLUSTER "=%s: ", text);
    return false;
}

bool pass_flags_changes(Arena *arena, const Candidate *candidate, LaunchChanges *changes,
                        Error *error) {
    *changes = (LaunchChanges){.carveout = -1};
    if (!candidate_has_passes(candidate))
        return true;
    Changer changer = {arena, candidate,
                       launch_traits(arena, candidate, candidate->kernel->passes.launch), changes};
    changes->step = changer.traits.step;
    return read_cluster(&changer, error) &&
           read_terms(&changer, PASS_PREFIX PASS_CONSTANT, add_constant, error) &&
           read_terms(&changer, PASS_PREFIX PASS_MULTIPLE, add_multiple, error) &&
           read_terms(&changer, PASS_PREFIX PASS_PROMOTION, add_promotion, error) &&
           read_amount(&changer, PASS_PREFIX PASS_SHARED, MOST_SHARED_BYTES, &changes->shared,
                       error) &&
           read_amount(&changer, PASS_PREFIX PASS_CARVEOUT, MOST_CARVEOUT, &changes->carveout,
                       error);
}

// A candidate whose settings are bad has no plan, and so needs no guards.
static Exprs guards_of(Arena *arena, const Candidate *candidate) {
    LaunchChanges changes;
    Error bad = {0};
    pass_flags_changes(arena, candidate, &changes, &bad);
    error_clear(&bad);
    return changes.guards;
}

bool pass_flags_guarded(const Candidate *candidate) {
    Arena scratch = {0};
    bool guarded = guards_of(&scratch, candidate).count > 0;
    arena_free(&scratch);
    return guarded;
}

bool pass_flags_admit(const Candidate *candidate, const Device *device, const Shape *shape) {
    Arena scratch = {0};
    Exprs guards = guards_of(&scratch, candidate);
    tc_facts facts = {device->sms, device->shared_max};
    bool met = true;
    for (size_t i = 0; met && i < guards.count; i++) {
        tc_value value = expr_evaluate(&guards.items[i], &(tc_inputs){shape->field, NULL, &facts});
        met = !value.poisoned && value.number != 0;
    }
    arena_free(&scratch);
    return met;
}

uint32_t pass_flags_guarded_sizes(const Candidate *candidate) {
    Arena scratch = {0};
    Exprs guards = guards_of(&scratch, candidate);
    uint32_t sizes = 0;
    for (size_t i = 0; i < guards.count; i++)
        sizes |= expr_uses(&guards.items[i], TC_OP_FIELD);
    arena_free(&scratch);
    return sizes;
}

Candidate pass_flags_unguarded(Arena *arena, const Candidate *candidate) {
    Candidate rest = candidate_with_flag(arena, candidate, PASS_PREFIX PASS_CONSTANT, "default");
    return candidate_with_flag(arena, &rest, PASS_PREFIX PASS_MULTIPLE, "default");
}
