#include "kernels/outcome.h"

#include <string.h>

static const struct {
    const char *name;
    const char *label;
    bool lasts;
} OUTCOMES[OUTCOME_COUNT] = {
    [OUTCOME_OK] = {"ok", "ok", true},
    [OUTCOME_COMPILE_ERROR] = {"compile_error", "compile error", true},
    [OUTCOME_COMPILER_CRASH] = {"compiler_crash", "compiler crash", false},
    [OUTCOME_COMPILER_HANG] = {"compiler_hang", "compiler hang", false},
    [OUTCOME_BAD_ARGUMENTS] = {"bad_arguments", "arguments do not match", true},
    [OUTCOME_LAUNCH_REFUSED] = {"launch_refused", "launch refused", true},
    [OUTCOME_ILLEGAL_ACCESS] = {"illegal_access", "illegal access", true},
    [OUTCOME_FAULT] = {"fault", "trap or other fault", true},
    [OUTCOME_HANG] = {"hang", "hang", false},
    [OUTCOME_WRONG_VALUES] = {"wrong_values", "wrong values", true},
    [OUTCOME_NAN] = {"nan", "NaN", true},
    [OUTCOME_UNWRITTEN] = {"unwritten_output", "unwritten output", true},
    [OUTCOME_OUT_OF_BOUNDS] = {"write_out_of_bounds", "write out of bounds", true},
    [OUTCOME_INPUT_CHANGED] = {"changed_input", "changed input", true},
    [OUTCOME_UNSTABLE] = {"varying_results", "results vary between runs", true},
    [OUTCOME_MISSING_WAIT] = {"missing_wait", "missing wait", true},
    [OUTCOME_EARLY_ACCESS] = {"early_access", "access before the wait", true},
    [OUTCOME_CHANGED_BITS] = {"changed_bits", "other bits than without its passes", false},
    [OUTCOME_OUT_OF_MEMORY] = {"out_of_memory", "out of memory", false},
    [OUTCOME_WORKER_CRASH] = {"worker_crash", "worker crash", false},
    [OUTCOME_PASS_REFUSED] = {"pass_refused", "pass refused", true},
};

const char *outcome_name(Outcome outcome) {
    return OUTCOMES[outcome].name;
}

bool outcome_parse(const char *name, Outcome *outcome) {
    for (int i = 0; i < OUTCOME_COUNT; i++) {
        if (strcmp(name, OUTCOMES[i].name) == 0) {
            *outcome = (Outcome)i;
            return true;
        }
    }
    return false;
}

const char *outcome_label(Outcome outcome) {
    return OUTCOMES[outcome].label;
}

bool outcome_lasts(Outcome outcome) {
    return OUTCOMES[outcome].lasts;
}
