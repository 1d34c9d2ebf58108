#include "compile/ptx/arithmetic.h"
#include "tests/support/support.h"

// Sources are separated by spaces, and "?" is one that is not known.
static PtxNumber apply(const char *opcode, const char *given) {
    Strings words = text_split(ARENA, given, ' ');
    PtxStatement statement = {.opcode = opcode};
    PtxNumber sources[PTX_MOST_SOURCES] = {0};
    PUSH(ARENA, &statement.operands, "%r1");
    for (size_t i = 0; i < words.count; i++) {
        int64_t value = 0;
        sources[i].known = ptx_integer(words.items[i], &value);
        sources[i].bits = (uint64_t)value;
        PUSH(ARENA, &statement.operands, words.items[i]);
    }
    PtxArithmetic arithmetic = ptx_arithmetic(&statement);
    return ptx_arithmetic_apply(&arithmetic, sources);
}

static void results_follow_the_width_and_sign_of_the_type(void **state) {
    (void)state;
    static const struct {
        const char *opcode, *sources;
        int64_t result;
    } CASES[] = {
        {"add.s32", "0xffffffff 2", 1},
        {"sub.u16", "0 1", 0xffff},
        {"mul.wide.s32", "0xffffffff 4", -4},
        {"mul.wide.u32", "0xffffffff 4", 0x3fffffffc},
        {"mul.hi.s32", "-2 3", 0xffffffff},
        {"mul.hi.u64", "-1 -1", -2},
        {"mul.hi.s64", "-1 -1", 0},
        {"mad.wide.s32", "-1 4 0x10000000000", 0xfffffffffc},
        {"div.s32", "-7 2", 0xfffffffd},
        {"div.s64", "0x8000000000000000 -1", INT64_MIN},
        {"rem.s32", "-7 2", 0xffffffff},
        {"shl.b32", "1 32", 0},
        {"shr.s32", "0x80000000 99", 0xffffffff},
        {"shr.u32", "0x80000000 31", 1},
        {"bfe.u32", "0xabcd 4 8", 0xbc},
        {"bfe.s32", "0xabcd 4 8", 0xffffffbc},
        {"cvt.s64.s32", "0xffffffff", -1},
        {"cvt.u32.u64", "0x100000002", 2},
        {"min.s32", "-1 1", 0xffffffff},
        {"max.u32", "-1 1", 0xffffffff},
        {"abs.s32", "0xfffffffe", 2},
        {"setp.lt.s32", "-1 1", 1},
        {"setp.lt.u32", "-1 1", 0},
        {"setp.ne.b32", "3 3", 0},
        {"not.pred", "1", 0},
        {"mul.lo.s32", "? 0", 0},
        {"mad.lo.s32", "0 ? 5", 5},
        {"and.pred", "? 0", 0},
        {"or.pred", "1 ?", 1},
        {"selp.b32", "? 7 0", 7},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        PtxNumber result = apply(CASES[i].opcode, CASES[i].sources);
        if (!result.known || result.bits != (uint64_t)CASES[i].result)
            fail_msg("%s %s", CASES[i].opcode, CASES[i].sources);
    }
}

static void the_rest_is_not_known(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"add.s32", "? 0"},           {"add.f32", "1 1"},          {"add.sat.s32", "1 1"},
        {"div.u32", "1 0"},           {"or.b32", "1 ?"},           {"mad.lo.s32", "0 1 ?"},
        {"cvt.rn.f32.s32", "1"},      {"cvta.to.shared.u64", "1"}, {"selp.b32", "1 2 ?"},
        {"setp.lt.and.s32", "1 2 0"}, {"prmt.b32", "1 2 3"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        if (apply(CASES[i][0], CASES[i][1]).known)
            fail_msg("%s %s", CASES[i][0], CASES[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(results_follow_the_width_and_sign_of_the_type),
        TEST(the_rest_is_not_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
