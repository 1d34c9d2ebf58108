// The rewrite that makes a captured kernel's dependent forms.
#include "base/random.h"
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

#include <string.h>

#define ADDRESS "ld.param.u64 %rd1, [a];\nadd.u64 %rd1, %rd1, 8;\n"
#define STORE "st.global.u32 [%rd1], %r1;\n"

static bool apply(const char *ptx, const char *trigger, PassResult *result) {
    PassKernel kernel = sample_kernel(ptx, 1300);
    PassChoice choice = {&DEPENDENT_PASS, trigger};
    return DEPENDENT_PASS.parse(ARENA, trigger, &choice.setting, ERROR) &&
           pass_apply(ARENA, &kernel, &choice, result, ERROR);
}

// Gives the statements from the wait on.
static const PtxStatement *wait_of(const char *body, const char *trigger) {
    PassResult result;
    assert_ok(apply(sample_wrap("", "", body), trigger, &result));
    const PtxStatement *wait =
        ptx_find(&sample_kernel(result.ptx, 1300).entry->body, "griddepcontrol");
    assert_string_equal(wait->opcode, "griddepcontrol.wait");
    assert_null(wait->guard);
    return wait;
}

static void the_wait_follows_the_arithmetic_and_the_trigger_the_wait(void **state) {
    (void)state;
    const PtxStatement *wait = wait_of("Unused:\n" ADDRESS STORE, "exit");
    assert_string_equal(wait[-1].opcode, "add.u64");
    assert_string_equal(wait[1].opcode, "st.global.u32");
    wait = wait_of(ADDRESS STORE, "early");
    assert_string_equal(wait[1].opcode, "griddepcontrol.launch_dependents");
    assert_string_equal(wait[2].opcode, "st.global.u32");
}

static void no_thread_can_pass_the_wait_by_or_repeat_it(void **state) {
    (void)state;
    static const char *const PLAIN[] = {"mov.u32 %r1, %tid.x;\n", "ld.param.u32 %r2, [n];\n",
                                        "st.shared.u32 [%r2], %r1;\n", "bar.sync 0;\n"};
    static const char *const ORDERED[] = {
        STORE,
        "@%p1 ld.global.u32 %r1, [%rd1];\n",
        "ld.u32 %r1, [%rd1];\n",
        "{ red.global.add.u32 [%rd1], 1; }\n",
        "cp.async.cg.shared.global [%r1], [%rd1], 16;\n",
        "fence.proxy.tensormap::generic.acquire.gpu [%rd1], 128;\n",
        "@%p1 ret;\n",
        "@%p1 bra End;\n",
        "{ Again: add.u32 %r3, %r3, 1; @%p2 bra Again; }\n",
    };
    Random random = {1};
    for (int round = 0; round < 200; round++) {
        Text body = {.arena = ARENA};
        size_t plain = random_below(&random, 4);
        for (size_t i = 0; i < plain + 4; i++) {
            bool ordered = i == plain || (i > plain && random_below(&random, 2));
            text_printf(&body, "%s",
                        ordered ? ORDERED[random_below(&random, COUNT_OF(ORDERED))]
                                : PLAIN[random_below(&random, COUNT_OF(PLAIN))]);
        }
        text_printf(&body, "End:\n");
        size_t before = 0;
        for (const PtxStatement *at = wait_of(body.data, "early") - 1; at->kind != PTX_DIRECTIVE;
             at--) {
            assert_int_not_equal(at->kind, PTX_LABEL);
            before += at->kind == PTX_INSTRUCTION;
        }
        assert_int_equal(before, plain);
    }
}

static void read_only_loads_and_a_wait_of_its_own_are_refused(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"", ADDRESS "ld.global.nc.u32 %r1, [%rd1];\n", "read-only load"},
        {".func f() { .reg .b32 %x; .reg .b64 %y; ldu.global.u32 %x, [%y]; ret; }", "call f;\n",
         "read-only load"},
        {"", "griddepcontrol.launch_dependents;\n", "of its own"},
    };
    PassResult result;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_false(apply(sample_wrap(CASES[i][0], "", CASES[i][1]), "exit", &result));
        assert_contains(ERROR->message, CASES[i][2]);
    }
    assert_false(apply(sample_wrap("", "", STORE), "late", &result));
}

static void ptxas_keeps_the_wait(void **state) {
    (void)state;
    PassResult result;
    assert_ok(apply(sample_wrap("", "", ADDRESS STORE), "exit", &result));
    Build build = sample_assemble(result.ptx);
    const char *detail = NULL;
    assert_int_equal(build_check_waits(ARENA, &build, &detail), OUTCOME_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_wait_follows_the_arithmetic_and_the_trigger_the_wait),
        TEST(no_thread_can_pass_the_wait_by_or_repeat_it),
        TEST(read_only_loads_and_a_wait_of_its_own_are_refused),
        TEST(ptxas_keeps_the_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
