// The rewrite that makes a captured kernel's dependent forms.
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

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
    PassResult result = {0};
    assert_ok(apply(sample_wrap("", "", body), trigger, &result));
    const PtxStatement *wait =
        ptx_find(&sample_kernel(result.ptx, 1300).entry->body, "griddepcontrol");
    assert_string_equal(wait->opcode, "griddepcontrol.wait");
    assert_null(wait->guard);
    return wait;
}

static void the_wait_comes_first_and_then_any_trigger(void **state) {
    (void)state;
    const PtxStatement *wait = wait_of("Again:\n" ADDRESS STORE "@%p1 bra Again;\n", "exit");
    assert_int_equal(wait[-1].kind, PTX_DIRECTIVE);
    assert_int_equal(wait[1].kind, PTX_LABEL);
    wait = wait_of(ADDRESS STORE, "early");
    assert_string_equal(wait[1].opcode, "griddepcontrol.launch_dependents");
    assert_string_equal(wait[2].opcode, "ld.param.u64");
}

static void read_only_loads_become_ordinary_ones(void **state) {
    (void)state;
    const PtxStatement *wait = wait_of("@%p1 ld.global.nc.L2::128B.u32 %r1, [%rd1];\n", "exit");
    assert_string_equal(ptx_format(ARENA, &wait[1]), "@%p1 ld.global.L2::128B.u32 %r1, [%rd1];");
    PassResult result = {0};
    const char *callee = ".func f() { .reg .b32 %x; .reg .b64 %y; ld.global.nc.u32 %x, [%y]; }";
    assert_ok(apply(sample_wrap(callee, "", "call f;\n"), "exit", &result));
    assert_contains(result.ptx, "ld.global.u32 %x");
}

static void what_would_not_be_safe_is_refused(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {".func f() { .reg .b32 %x; .reg .b64 %y; ldu.global.u32 %x, [%y]; ret; }", "call f;\n",
         "read-only load"},
        {"", "griddepcontrol.launch_dependents;\n", "of its own"},
        {"", "tcgen05.alloc.cta_group::1.sync.aligned.b32 [%rd1], 32;\n", "tensor memory"},
    };
    PassResult result;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_false(apply(sample_wrap(CASES[i][0], "", CASES[i][1]), "early", &result));
        assert_contains(ERROR->message, CASES[i][2]);
    }
    assert_false(apply(sample_wrap("", "", STORE), "late", &result));
}

static void ptxas_keeps_the_wait(void **state) {
    (void)state;
    PassResult result = {0};
    assert_ok(apply(sample_wrap("", "", ADDRESS STORE), "exit", &result));
    Build build = sample_assemble(result.ptx);
    const char *detail = NULL;
    assert_int_equal(build_check_waits(ARENA, &build, &detail), OUTCOME_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_wait_comes_first_and_then_any_trigger),
        TEST(read_only_loads_become_ordinary_ones),
        TEST(what_would_not_be_safe_is_refused),
        TEST(ptxas_keeps_the_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
