// The passes that move arithmetic: sink and balance. A body is run on symbols, once from top to
// bottom, and must hand the same values to the same instructions afterwards.
#include "base/random.h"
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

#include <string.h>

#define WAIT                                                                                       \
    "{ .reg .pred done; W: mbarrier.try_wait.parity.shared.b64 done, [%r9], 0; @!done bra W; }\n"
#define FENCE "wgmma.fence.sync.aligned;\n"
#define COMMIT "wgmma.commit_group.sync.aligned;\n"
#define PRODUCT(factor)                                                                            \
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0, %f1}, {" factor "}, %rd1;\n"

#define ARITHMETIC                                                                                 \
    "add sub mul fma div neg max min ex2 cvt mov selp setp and or xor not shl shr bfe shfl"

static uint64_t mix(uint64_t state, uint64_t value) {
    Random random = {state ^ value * 0x9e3779b97f4a7c15U};
    return random_next(&random);
}

static uint64_t mix_text(uint64_t state, const char *text) {
    for (; *text != '\0'; text++)
        state = mix(state, (unsigned char)*text);
    return state;
}

static uint64_t *cell(Map *values, const char *name) {
    uint64_t *value = map_get(values, name, strlen(name));
    if (!value) {
        value = arena_copy(ARENA, &(uint64_t){mix_text(0, name)}, sizeof *value);
        map_put(values, name, strlen(name), value);
    }
    return value;
}

static uint64_t result_of(Map *values, const PtxStatement *at) {
    if (ptx_is(at, "max") && !at->guard) {
        uint64_t a = *cell(values, at->operands.items[1]);
        uint64_t b = *cell(values, at->operands.items[2]);
        return a > b ? a : b;
    }
    uint64_t result = mix_text(at->guard ? *cell(values, at->guard) : 0, at->opcode);
    for (size_t i = ptx_is(at, ARITHMETIC) && !at->guard; i < at->operands.count; i++) {
        Strings names = ptx_names(ARENA, at->operands.items[i]);
        for (size_t j = 0; j < names.count; j++)
            result = mix(result, *cell(values, names.items[j]));
    }
    return result;
}

// Covers every instruction that is no arithmetic, in order and with the values that it is given.
// Fences are left out, since a pass adds some.
static uint64_t trace(const char *ptx) {
    const PtxStatements *body = &sample_kernel(ptx, 1300).entry->body;
    Map values = {.arena = ARENA};
    uint64_t seen = 0;
    for (const PtxStatement *at = body->items; at < body->items + body->count; at++) {
        if (at->kind != PTX_INSTRUCTION || ptx_is(at, "wgmma.fence"))
            continue;
        uint64_t result = result_of(&values, at);
        if (!ptx_is(at, ARITHMETIC))
            result = seen = mix(seen, result);
        if (at->operands.count == 0 || at->operands.items[0][0] == '[')
            continue;
        Strings targets = ptx_names(ARENA, at->operands.items[0]);
        for (size_t i = 0; i < targets.count; i++) {
            if (targets.items[i][0] == '%')
                *cell(&values, targets.items[i]) = result + i;
        }
    }
    return seen;
}

// No register of a wgmma may be touched between the last fence and that wgmma.
static void assert_fenced(const char *ptx) {
    const PtxStatements *body = &sample_kernel(ptx, 1300).entry->body;
    Strings touched = {0};
    for (const PtxStatement *at = body->items; at < body->items + body->count; at++) {
        touched.count = ptx_is(at, "wgmma.fence") ? 0 : touched.count;
        for (size_t i = 0; i < at->operands.count; i++) {
            Strings names = ptx_names(ARENA, at->operands.items[i]);
            for (size_t j = 0; j < names.count; j++) {
                if (ptx_is(at, ARITHMETIC))
                    PUSH(ARENA, &touched, names.items[j]);
                else if (ptx_is(at, "wgmma.mma_async") && at->operands.items[i][0] == '{')
                    assert_false(strings_have(&touched, names.items[j]));
            }
        }
    }
}

static const char *in_loop(const char *body) {
    return sample_wrap("", "", arena_printf(ARENA, "L:\n%s@%%p0 bra L;\n", body));
}

static void assert_before(const char *ptx, const char *first, const char *second) {
    assert_contains(ptx, first);
    assert_contains(strstr(ptx, first), second);
}

static void assert_refused(const char *ptx, const char *choice, const char *reason) {
    PassKernel kernel = sample_kernel(ptx, 1300);
    assert_fails(sample_apply(&kernel, choice, &(PassResult){0}), STATUS_BAD_INPUT, reason);
}

static void arithmetic_passes_a_wait_unless_something_needs_it(void **state) {
    (void)state;
    const char *ptx = sample_rewrite(in_loop("ex2.approx.f32 %f2, %f3;\n"
                                             "add.u32 %r9, %r9, 8;\n"
                                             "mov.u32 %r1, %clock;\n"
                                             "add.cc.u32 %r2, %r2, 1;\n"
                                             "shfl.sync.bfly.b32 %r3, %r4, 1, 31, -1;\n" WAIT),
                                     "sink=waits")
                          .ptx;
    assert_before(ptx, "try_wait", "ex2");
    for (const char *const *kept = WORDS("add.u32", "%clock", "add.cc", "shfl"); *kept; kept++)
        assert_before(ptx, *kept, "try_wait");
    const char *converged = in_loop("shfl.sync.bfly.b32 %r3, %r4, 1, 31, -1;\nbar.sync 0;\n" WAIT);
    assert_before(sample_rewrite(converged, "sink=waits").ptx, "try_wait", "shfl");
}

static void nothing_passes_a_way_in_or_out(void **state) {
    (void)state;
    const char *const *obstacles = WORDS("M:\n", "@%p1 bra L;\n", "{ @%p1 bra L; }\n",
                                         "@%p1 exit;\n", "setmaxnreg.dec.sync.aligned.u32 40;\n");
    for (; *obstacles; obstacles++) {
        const char *body = arena_printf(ARENA, "add.u32 %%r1, %%r1, 1;\n%s%s", *obstacles, WAIT);
        assert_refused(in_loop(body), "sink=waits", "no loop has arithmetic");
    }
    assert_refused(sample_wrap("", "", "add.u32 %r1, %r1, 1;\n" WAIT), "sink=waits", "no loop");
}

static void a_split_group_gets_a_fence_for_each_product(void **state) {
    (void)state;
    const char *ptx = in_loop("mov.b32 %r1, 1;\nmov.b32 %r2, 2;\nmov.b32 %r3, 3;\n" FENCE PRODUCT(
        "%r1") PRODUCT("%r2") COMMIT);
    const char *whole = sample_rewrite(ptx, "sink=wgmma").ptx;
    assert_before(whole, "%r2, 2", "wgmma.fence");
    assert_before(whole, "commit_group", "%r3, 3");
    const char *split = sample_rewrite(ptx, "sink=split").ptx;
    assert_before(split, "{%r1}", "%r2, 2");
    assert_before(split, "%r2, 2", "wgmma.fence");
    assert_fenced(split);
}

static void a_later_group_keeps_the_fence_that_it_counts_on(void **state) {
    (void)state;
    const char *ptx = in_loop("mov.b32 %r2, 2;\nmov.b32 %r3, 3;\n" FENCE PRODUCT("%r1") COMMIT
                              "M:\n" PRODUCT("%r2") COMMIT);
    assert_fenced(sample_rewrite(ptx, "sink=wgmma,split").ptx);
}

static void a_product_of_the_next_iteration_keeps_its_fence(void **state) {
    (void)state;
    const char *ptx = in_loop(PRODUCT("%r1") COMMIT "wgmma.wait_group.sync.aligned 0;\n"
                                                    "add.u32 %r1, %r1, 1;\n" FENCE WAIT);
    assert_refused(ptx, "sink=waits,split", "no loop has arithmetic");
}

// Predicated shuffles may pair up with each other, from different threads.
static void a_shuffle_that_some_threads_skip_stays(void **state) {
    (void)state;
    assert_refused(in_loop("@%p1 shfl.sync.bfly.b32 %r3, %r4, 1, 31, -1;\nbar.sync 0;\n" WAIT),
                   "sink=waits", "no loop has arithmetic");
}

#define LINKS "max.u32 %r5, %r0, %r1;\nmax.u32 %r6, %r5, %r2;\nmax.u32 %r7, %r6, %r3;\n"
#define LAST_LINK "max.u32 %r8, %r7, %r4;\n"

static void a_byte_or_a_half_of_a_register_is_that_register(void **state) {
    (void)state;
    const char *const *uses =
        WORDS("vadd.u32.u32.u32 %r2, %r1.b0, %r3;\n", "vadd2.u32.u32.u32 %r2, %r3, %r1.h10, %r3;\n",
              "vadd.u32.u32.u32 %r1.h1, %r2, %r3, %r4;\n");
    for (; *uses; uses++)
        assert_refused(in_loop(arena_printf(ARENA, "add.u32 %%r1, %%r1, 1;\n%s%s", *uses, WAIT)),
                       "sink=waits", "no loop has arithmetic");
    sample_rewrite(in_loop(LINKS LAST_LINK), "balance=max");
    assert_refused(in_loop(LINKS LAST_LINK "vadd.u32.u32.u32 %r9, %r6.b1, %r9;\n"), "balance=max",
                   "no chain");
    assert_refused(in_loop(LINKS "vadd.u32.u32.u32 %r0.b2, %r9, %r9, %r9;\n" LAST_LINK),
                   "balance=max", "no chain");
}

static void a_chain_ends_at_a_fence(void **state) {
    (void)state;
    assert_refused(in_loop(LINKS FENCE LAST_LINK PRODUCT("%r1") COMMIT), "balance=max", "no chain");
}

static void a_chain_becomes_a_tree_unless_a_part_of_it_is_read(void **state) {
    (void)state;
    static const char CHAIN[] = "max.f32 %f1, %r1, %r2;\nmax.f32 %f2, %f1, %r3;\n"
                                "max.f32 %f3, %r4, %f2;\nmax.f32 %f4, %f3, %r5;\n";
    assert_contains(sample_rewrite(in_loop(CHAIN), "balance=max").ptx,
                    "max.f32 %f1, %r1, %r2;\n\tmax.f32 %f2, %r3, %r4;\n"
                    "\tmax.f32 %f3, %r5, %f1;\n\tmax.f32 %f4, %f2, %f3;");
    assert_refused(in_loop(CHAIN), "balance=min", "no chain");
    assert_refused(in_loop(arena_printf(ARENA, "%sst.global.f32 [%%rd1], %%f2;\n", CHAIN)),
                   "balance=max", "no chain");
}

static const char *random_body(Random *random) {
    Text text = {.arena = ARENA};
    text_printf(&text, ".reg .b32 %%t<200>;\n");
    size_t links = 0;
    for (int i = 0; i < 60; i++) {
        size_t kind = random_below(random, 16);
        size_t a = random_below(random, 9);
        size_t b = random_below(random, 9);
        size_t c = random_below(random, 9);
        if (kind < 7) {
            text_printf(&text, "max.u32 %%t%zu, %%t%zu, %%r%zu;\n", links + 1, links, a);
            links++;
        } else if (kind < 11) {
            text_printf(&text, "%ssub.u32 %%r%zu, %%r%zu, %%r%zu;\n", kind == 7 ? "@%p1 " : "", a,
                        b, c);
        } else if (kind == 11) {
            text_printf(&text, "setp.lt.u32 %%p1, %%r%zu, %%t%zu;\n", a, links);
        } else if (kind == 12) {
            text_printf(
                &text,
                b < 4 ? "ld.shared.u32 %%r%zu, [%%r9];\n" : "st.shared.u32 [%%r9], %%r%zu;\n", a);
        } else if (kind == 13) {
            text_printf(&text, "%s", WAIT);
        } else if (a < 4) {
            text_printf(&text, FENCE "%s" COMMIT,
                        b < 4 ? PRODUCT("%r1") PRODUCT("%r2") : PRODUCT("%r3"));
        }
    }
    text_printf(&text, "st.shared.u32 [%%r9], %%t%zu;\n", links);
    for (int i = 0; i < 9; i++)
        text_printf(&text, "st.shared.u32 [%%r9], %%r%d;\n", i);
    return in_loop(text.data);
}

static void random_loops_compute_what_they_did(void **state) {
    (void)state;
    const char *const *choices =
        WORDS("balance=max", "sink=waits", "sink=wgmma", "sink=split", "sink=waits,wgmma,split");
    Random random = {17};
    size_t changed[5] = {0};
    for (int round = 0; round < 100; round++) {
        const char *ptx = random_body(&random);
        PassKernel kernel = sample_kernel(ptx, 1300);
        for (size_t i = 0; choices[i]; i++) {
            PassResult result;
            if (!sample_apply(&kernel, choices[i], &result))
                continue;
            changed[i]++;
            assert_int_equal(trace(result.ptx), trace(ptx));
            assert_fenced(result.ptx);
        }
    }
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        assert_true(changed[i] > 50);
}

static void so_does_tritons_attention(void **state) {
    (void)state;
    const char *ptx = sample_read("triton/attention.ptx");
    const char *balanced = sample_rewrite(ptx, "balance=max,min").ptx;
    const char *sunk = sample_rewrite(balanced, "sink=waits,wgmma,split").ptx;
    assert_int_equal(trace(sunk), trace(ptx));
    assert_fenced(sunk);
    char *other = arena_strdup(ARENA, sunk);
    strstr(other, "ex2.approx")[1] = 'X';
    assert_int_not_equal(trace(other), trace(ptx));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(arithmetic_passes_a_wait_unless_something_needs_it),
        TEST(nothing_passes_a_way_in_or_out),
        TEST(a_split_group_gets_a_fence_for_each_product),
        TEST(a_later_group_keeps_the_fence_that_it_counts_on),
        TEST(a_product_of_the_next_iteration_keeps_its_fence),
        TEST(a_shuffle_that_some_threads_skip_stays),
        TEST(a_byte_or_a_half_of_a_register_is_that_register),
        TEST(a_chain_ends_at_a_fence),
        TEST(a_chain_becomes_a_tree_unless_a_part_of_it_is_read),
        TEST(random_loops_compute_what_they_did),
        TEST(so_does_tritons_attention),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
