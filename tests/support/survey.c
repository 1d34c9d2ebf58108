#include "tests/support/survey.h"

#include "base/clock.h"
#include "kernels/candidate/source_flags.h"
#include "search/prepare/kernel_space.h"
#include "search/strategy/strategy.h"
#include "tests/support/rig.h"

#include <stdlib.h>

enum {
    MOST_DRAWS = 1000,
    MOST_FAILURES = 4, // of each kernel in each form
    PATIENCE = 60      // seconds, after which a run with failures ends
};

// The candidates of one kernel in one form.
typedef struct {
    size_t form;
    size_t first;
    size_t count;
    size_t failures;
} Sample;

typedef struct {
    const SurveyPlan *plan;
    TimingSource *source;
    LIST(Sample) samples;
    LIST(Candidate) candidates;
    const Entrant *entrants;
    const char **compile_errors;
    size_t checks;
    size_t failures;
} Survey;

static const char *shape_text(const SurveyPlan *plan, size_t form, size_t size) {
    return arena_printf(ARENA, "%s %s", plan->sizes[size], plan->forms[form]);
}

static Candidate with_options(Candidate candidate, const Device *device, size_t turn) {
    Candidates dependents = candidate_dependent_forms(ARENA, &candidate, device);
    if (dependents.count > 0)
        candidate = dependents.items[turn % dependents.count];
    const Strings *switches = &candidate.kernel->switches;
    for (size_t i = 0; i < switches->count; i++) {
        const char *flag = arena_printf(ARENA, SWITCH_PREFIX "%s", switches->items[i]);
        candidate = candidate_with_flag(ARENA, &candidate, flag, SWITCH_VALUE);
    }
    return candidate;
}

static void draw_sample(Survey *survey, const Kernel *kernel, size_t form) {
    const Device *device = &survey->source->device;
    Shape shape = rig_shape(shape_text(survey->plan, form, 0));
    if (!kernel_takes(kernel, device, &shape, NULL))
        return;
    const StrategyKind *kind = NULL;
    assert_ok(strategy_find("random", &kind, ERROR));
    KernelSpace *kernel_space = kernel_space_create(ARENA, kernel, device, NULL);
    kernel_space->base = candidate_default(kernel, &shape);
    Strategy *strategy = strategy_create(ARENA, kind, &kernel_space->space, form);
    Sample sample = {form, survey->candidates.count};
    Candidate candidate = kernel_space->base;
    for (size_t draws = 0; sample.count < survey->plan->candidates && draws < MOST_DRAWS; draws++) {
        if (candidate_allowed(&candidate, device) &&
            !candidate_unmet_requirement(&candidate, device, &shape)) {
            PUSH(ARENA, &survey->candidates,
                 sample.count % 2 ? with_options(candidate, device, form) : candidate);
            sample.count++;
        }
        Point point;
        if (!strategy_propose(strategy, &point))
            break;
        candidate = kernel_space_candidate(kernel_space, &point);
    }
    if (sample.count == 0)
        fail_msg("no candidate of %s takes %s", kernel->name, shape_text(survey->plan, form, 0));
    PUSH(ARENA, &survey->samples, sample);
}

static void report(Survey *survey, Sample *sample, const Candidate *candidate, const char *shape,
                   Verdict verdict) {
    print_error("# %s %s on %s: %s: %s\n", candidate->kernel->name,
                candidate_params_text(ARENA, candidate), shape, outcome_label(verdict.outcome),
                verdict.detail);
    survey->failures++;
    // These cost a new worker each, so one is enough.
    bool fatal = verdict.outcome == OUTCOME_HANG || verdict.outcome == OUTCOME_FAULT ||
                 verdict.outcome == OUTCOME_ILLEGAL_ACCESS;
    sample->failures += fatal ? MOST_FAILURES : 1;
}

static void check_sample(Survey *survey, Sample *sample, size_t size) {
    TimingSource *source = survey->source;
    const char *text = shape_text(survey->plan, sample->form, size);
    Shape shape = rig_shape(text);
    for (size_t i = sample->first; i < sample->first + sample->count; i++) {
        const Entrant *entrant = &survey->entrants[i];
        Verdict verdict = {OUTCOME_OK};
        if (sample->failures >= MOST_FAILURES)
            return;
        if (survey->compile_errors[i]) {
            if (size == 0)
                verdict = (Verdict){OUTCOME_COMPILE_ERROR, survey->compile_errors[i]};
        } else if (plan_admits(&entrant->program.plan, survey->plan->op, &shape, &source->device,
                               NULL, ERROR)) {
            assert_ok(source->audit(source, STAGE_AUDIT, &shape, entrant, &verdict, ERROR));
            survey->checks++;
        } else if (size == 0) {
            verdict = (Verdict){OUTCOME_LAUNCH_REFUSED, ERROR->message};
        }
        if (verdict.outcome != OUTCOME_OK)
            report(survey, sample, entrant->candidate, text, verdict);
    }
}

static Survey start_survey(const SurveyPlan *plan) {
    const char **shapes = NEW_ARRAY(ARENA, const char *, plan->form_count + 1);
    for (size_t form = 0; form < plan->form_count; form++)
        shapes[form] = shape_text(plan, form, 0);
    Survey survey = {plan, rig_source(NULL, L2_COLD, shapes)};
    const char *only = getenv("TUNECTL_TEST_KERNEL");
    Kernels kernels = {0};
    assert_ok(kernel_resolve(ARENA, plan->op, only ? only : "builtin", ".", &kernels, ERROR));
    for (size_t form = 0; form < plan->form_count; form++) {
        for (size_t i = 0; i < kernels.count; i++)
            draw_sample(&survey, kernels.items[i], form);
    }
    return survey;
}

void survey_builtins(const SurveyPlan *plan) {
    Survey survey = start_survey(plan);
    size_t count = survey.candidates.count;
    survey.compile_errors = NEW_ARRAY(ARENA, const char *, count);
    survey.entrants = rig_try_compile(&survey.source->device, survey.candidates.items, count,
                                      survey.compile_errors);
    double deadline = clock_now() + PATIENCE;
    for (size_t i = 0; i < survey.samples.count; i++) {
        for (size_t size = 0; size < plan->size_count; size++)
            check_sample(&survey, &survey.samples.items[i], size);
        if (survey.failures > 0 && clock_now() > deadline)
            fail_msg("gave up after %zu of %zu kernels and forms", i + 1, survey.samples.count);
    }
    print_message("# %zu checks of %zu candidates\n", survey.checks, count);
    assert_int_equal(survey.failures, 0);
    assert_true(survey.checks >= 4 * count && count > 0);
}
