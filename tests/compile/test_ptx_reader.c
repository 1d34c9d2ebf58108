// Reading and writing PTX, and the analyses of it.
#include "compile/ptx/reader.h"
#include "tests/support/mangle.h"
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

#include <string.h>

#define HEAD ".version 8.0\n.target sm_80\n"

static const char *wrap(const char *body) {
    return sample_wrap("", "", body);
}

static void a_module_has_its_parts(void **state) {
    (void)state;
    PtxModule module = sample_module(sample_read("ptx/structure.ptx"));
    assert_int_equal(module.version, 800);
    assert_string_equal(module.target, "sm_80");
    assert_int_equal(module.functions.count, 2);
    assert_null(ptx_function(&module, "vprintf"));
    assert_false(ptx_function(&module, "twice")->is_entry);

    const PtxFunction *entry = ptx_function(&module, "structure");
    const PtxVariable *parameters = entry->parameters.items;
    assert_true(entry->is_entry && entry->parameters.count == 2);
    assert_true(parameters[0].is_pointer && parameters[0].bytes == 8);
    assert_true(parameters[1].is_array && parameters[1].bytes == 16);
    assert_string_equal(parameters[1].name, "sizes");
    assert_int_equal(ptx_find(&entry->directives, ".maxntid")->operands.count, 3);
    assert_int_equal(ptx_find(&entry->body, "ld.param.u64")->line, 23);
    assert_string_equal(ptx_format(ARENA, ptx_find(&entry->body, "ld.param.v2")),
                        "ld.param.v2.u32 {%r1, %r2}, [sizes+8];");
    assert_int_equal(ptx_find(&entry->body, "brx")->targets.count, 2);
    assert_int_equal(ptx_calls(ARENA, &module, entry).functions.count, 2);

    PtxModule spaced = sample_module(wrap("odd [ a + -1 ] , b . c / / d,e/**/.f;"));
    assert_string_equal(ptx_format(ARENA, ptx_find(&spaced.functions.items[0].body, "odd")),
                        "odd [a+-1], b . c / / d, e .f;");

    // The second WAIT is a label of its own scope, as is the %p beside it.
    const PtxStatement *branch = ptx_find(&entry->body, "bra.uni");
    size_t index = (size_t)(branch - entry->body.items);
    assert_true(branch->negated);
    assert_int_equal(entry->body.items[branch->targets.items[0]].line, branch->line);
    assert_ptr_equal(ptx_variable(entry, index, "%p")->scope, branch->scope);
    assert_int_equal(ptx_variable(entry, index, "%rd2")->bytes, 8);
    assert_null(ptx_variable(entry, index, "%rd3"));
}

static void malformed_ptx_is_refused_with_its_line(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"", "k.ptx:1: expected PTX, which starts with .version, but the file ends"},
        {"\n__global__ void k() {}", "k.ptx:2: expected PTX"},
        {".version 8\n", "k.ptx:1: expected a version such as 8.7"},
        {".version 8.0\n.entry k {}", "k.ptx:2: expected .target"},
        {".version 8.0\n.target debug", "k.ptx:2: expected an architecture"},
        {HEAD ".global .u32 x\n.visible .entry k {}", "k.ptx:3: expected ';' before '.visible'"},
        {HEAD ".global .u32 x[2] = {1,\n2;", "k.ptx:4: expected '}'"},
        {HEAD ".entry (.param .u32 n) {}", "k.ptx:3: expected the function's name"},
        {HEAD ".entry k(.param .u32) {}", "k.ptx:3: parameter 0 of k has no name"},
        {HEAD ".entry k(.param .u32 n\n", "k.ptx:3: expected ')'"},
        {HEAD ".entry k {\nret;\n", "k.ptx:3: this '{' is never closed"},
        {HEAD ".entry k {\n{\n}\n.entry j {}", "k.ptx:3: this '{' is never closed"},
        {HEAD ".entry k {}\n}", "k.ptx:4: expected a directive before '}'"},
        {HEAD ".entry k {}\n.entry k {}", "k.ptx:4: k is defined twice"},
        {HEAD ".entry k {\nmov.u32 a, 1\nmov.u32 b, 1;}", "k.ptx:4: expected ',' or ';'"},
        {HEAD ".entry k {\nld.u32 a, [b]\nret;}", "k.ptx:4: expected ',' or ';'"},
        {HEAD ".entry k {\nret\n}", "k.ptx:4: expected ';' before '}'"},
        {HEAD ".entry k {\nld.u32 a, [b};}", "k.ptx:4: expected ']'"},
        {HEAD ".entry k {\nadd.u32 a,, b;}", "k.ptx:4: expected an operand"},
        {HEAD ".entry k {\n@p 5;}", "k.ptx:4: expected an instruction"},
        {HEAD ".entry k {\n{ L: }\nbra L;}", "k.ptx:5: there is no label L in this scope"},
        {HEAD ".entry k {\nL:\nL: }", "k.ptx:5: the label L is defined twice"},
        {HEAD ".entry k {\nL: brx.idx i, L;}",
         "k.ptx:4: its label is not that of a .branchtargets"},
        {HEAD "\n/* no end", "k.ptx:4: this comment has no closing */"},
        {HEAD ".file 1 \"k.cu\n", "k.ptx:3: this string has no closing quote"},
        {HEAD ".entry k {\nret\xe2\x80\x8b;}", "k.ptx:4: outside comments and strings"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        PtxModule module;
        assert_fails(ptx_read(ARENA, "k.ptx", CASES[i][0], &module, ERROR), STATUS_BAD_INPUT,
                     CASES[i][1]);
    }
}

static const char *nested(const char *open, const char *close, size_t depth) {
    return arena_printf(ARENA, "%s%s", mangle_repeat(open, depth), mangle_repeat(close, depth));
}

static const char *nested_loops(size_t depth) {
    Text text = {.arena = ARENA};
    for (size_t i = 0; i < depth; i++)
        text_printf(&text, "L%zu: ", i);
    for (size_t i = depth; i-- > 0;)
        text_printf(&text, "@%%p1 bra L%zu;", i);
    return wrap(text.data);
}

static void the_limits_are_exact(void **state) {
    (void)state;
    PtxModule module;
    PassKernel kernel;
    sample_module(wrap(nested("{", "}", PTX_MAX_NESTING - 1)));
    assert_fails(ptx_read(ARENA, "k.ptx", wrap(nested("{", "}", PTX_MAX_NESTING)), &module, ERROR),
                 STATUS_BAD_INPUT, "k.ptx:2: scopes are nested more than 64 deep");
    sample_module(wrap(arena_printf(ARENA, "mov %s;", nested("(", ")", PTX_MAX_NESTING))));
    const char *text = wrap(arena_printf(ARENA, "mov %s;", nested("(", ")", PTX_MAX_NESTING + 1)));
    assert_fails(ptx_read(ARENA, "k.ptx", text, &module, ERROR), STATUS_BAD_INPUT,
                 "brackets are nested more than 64 deep");
    sample_kernel(nested_loops(PTX_MAX_LOOP_DEPTH), 1300);
    assert_fails(pass_kernel_read(ARENA, "k.ptx", nested_loops(PTX_MAX_LOOP_DEPTH + 1), "k",
                                  &(PassFacts){0}, &kernel, ERROR),
                 STATUS_BAD_INPUT, "loops are nested more than 256 deep");
    text = wrap(arena_printf(ARENA, "L: .branchtargets %sL; %s", mangle_repeat("L,", 999),
                             mangle_repeat("brx.idx %r1, L;", PTX_MAX_STATEMENTS / 1000)));
    assert_fails(ptx_read(ARENA, "k.ptx", text, &module, ERROR), STATUS_BAD_INPUT,
                 "more than 1000000 statements");
    char *large = memset(arena_alloc(ARENA, PTX_MAX_BYTES + 2, 1), ' ', PTX_MAX_BYTES + 1);
    assert_fails(ptx_read(ARENA, "k.ptx", large, &module, ERROR), STATUS_BAD_INPUT, "32 MiB");
}

static void damaged_ptx_is_refused_or_goes_through_every_pass(void **state) {
    (void)state;
    static const char *const NAMES[] = {"ptx/structure.ptx", "ptx/accesses.ptx"};
    const char *samples[] = {sample_read(NAMES[0]), sample_read(NAMES[1])};
    Random random = {1};
    size_t read = 0;
    for (size_t i = 0; i < 600; i++) {
        Arena arena = {0};
        const char *text = mangle_damage(&random, samples[i % 2]);
        PassKernel kernel;
        if (!pass_kernel_read(&arena, "k.ptx", text, i % 2 ? "accesses" : "structure",
                              &(PassFacts){1305}, &kernel, ERROR)) {
            assert_fails(false, STATUS_BAD_INPUT, "k.ptx:");
            arena_free(&arena);
            continue;
        }
        const Pass *pass = PASSES[read++ / 2 % PASS_COUNT];
        Strings settings = pass_space(&arena, &kernel, pass).settings;
        if (settings.count > 0) {
            PassResult result;
            const char *setting = settings.items[random_below(&random, settings.count)];
            assert_ok(
                sample_apply(&kernel, arena_printf(ARENA, "%s=%s", pass->name, setting), &result));
            sample_module(result.ptx);
        }
        arena_free(&arena);
    }
    assert_in_range(read, 100, 550);
}

static void edits_touch_only_their_statements(void **state) {
    (void)state;
    PtxModule module = sample_module(HEAD ".entry k {\n  one; /* kept */ two; // too\n  three;\n}");
    const PtxStatement *body = module.functions.items[0].body.items;
    PtxWriter writer = {ARENA, &module};
    assert_string_equal(ptx_write(&writer, NULL), module.text);
    ptx_insert_before(&writer, &body[4], "last;");
    ptx_replace(&writer, &body[2], "a;\nb;");
    ptx_rename(&writer, &module.functions.items[0], strlen(HEAD ".entry "), "j");
    PtxChanges changes = {0};
    assert_string_equal(ptx_write(&writer, &changes),
                        HEAD ".entry j {\n  one; /* kept */ a;\n\tb; // too\n  three;\n\tlast;\n}");
    assert_int_equal(changes.count, 3);
    assert_int_equal(changes.items[1].line, 4);
    assert_string_equal(changes.items[1].before, "  one; /* kept */ two; // too\n");
    assert_string_equal(changes.items[2].before, "");
    assert_string_equal(changes.items[2].after, "\tlast;\n");
}

static bool reaches(const PtxFlow *flow, size_t from, size_t to, bool *seen) {
    const PtxIndexes *next = &flow->blocks.items[from].successors;
    for (size_t i = 0; i < next->count; i++) {
        if (seen[next->items[i]])
            continue;
        seen[next->items[i]] = true;
        if (next->items[i] == to || reaches(flow, next->items[i], to, seen))
            return true;
    }
    return false;
}

// Random branches make loops with several ways in, too.
static void exactly_the_basic_blocks_on_a_cycle_are_in_loops(void **state) {
    (void)state;
    enum {
        LABELS = 8
    };
    Random random = {2};
    for (int round = 0; round < 300; round++) {
        Text body = {.arena = ARENA};
        for (size_t i = 0; i < LABELS; i++)
            text_printf(&body, "L%zu: %s bra L%zu;", i, random_below(&random, 3) ? "@%p1" : "",
                        random_below(&random, LABELS));
        PtxFlow flow = sample_kernel(wrap(body.data), 1300).flow;
        for (size_t i = 1; i < flow.blocks.count; i++) {
            bool repeats = reaches(&flow, 0, i, (bool[LABELS + 2]){0}) &&
                           reaches(&flow, i, i, (bool[LABELS + 2]){0});
            assert_int_equal(flow.blocks.items[i].loop != PTX_NOWHERE, repeats);
        }
    }
    PtxFlow flow = sample_kernel(sample_read("ptx/structure.ptx"), 1300).flow;
    assert_int_equal(flow.loops.count, 3);
    assert_true(flow.loops.items[0].has_inner && !flow.loops.items[1].has_inner);
    assert_int_equal(flow.loops.items[2].outermost, 0);
}

// The operand of each access, with "?" for one that is not known.
static const char *operands_of(const char *ptx) {
    PtxOrigins origins = sample_kernel(ptx, 1300).origins;
    Text text = {.arena = ARENA};
    for (size_t i = 0; i < origins.accesses.count; i++) {
        PtxPlace place = origins.accesses.items[i].place;
        text_separate(&text, " ");
        text_printf(&text, "%s",
                    place.parameter == PTX_NOWHERE ? "?" : argument_name(ARENA, place));
    }
    return text_string(&text);
}

#define POINTERS "ld.param.u64 %rd1, [a]; ld.param.u64 %rd2, [b]; ld.param.u64 %rd3, [wide];"
#define USE(address) "ld.global.u32 %r9, [" address "];"

static void an_access_has_its_operand_or_none(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"mad.wide.s32 %rd4, %r1, 4, %rd2;" USE("%rd4+-8"), "1"},
        {"L: add.s64 %rd1, %rd1, 64;" USE("%rd1") "@%p1 bra L;", "0"},
        {"selp.b64 %rd4, %rd1, 0, %p1;" USE("%rd4"), "0"},
        {"selp.b64 %rd4, %rd1, %rd2, %p1;" USE("%rd4") USE("%rd1"), "? 0"},
        {"mov.b64 %rd4, %rd1; @%p1 mov.b64 %rd4, %rd2;" USE("%rd4"), "?"},
        {"add.s64 %rd4, %rd3, %rd1;" USE("%rd4"), "?"}, // either may be the size
        {"cvta.to.global.u64 %rd5, %rd1; add.s64 %rd4, %rd3, %rd5;" USE("%rd4"), "0"},
        {"ld.global.u64 %rd4, [%rd1];" USE("%rd4"), "0 ?"},
        {"ld.global.u64 %rd4, [%rd1]; add.s64 %rd5, %rd4, %rd3;" USE("%rd5"), "0 ?"},
        {"sub.s64 %rd4, %rd2, %rd1; add.s64 %rd5, %rd1, %rd4;" USE("%rd5") USE("%rd1"), "? 0"},
        {"mov.b64 %rd4, s; add.s64 %rd5, %rd4, 24; ld.param.v2.u64 {%rd6, %rd7}, [%rd5+-16];" USE(
             "%rd7") USE("%rd6"),
         "4+16 4+8"},
        {"mov.b64 %rd4, s; add.s64 %rd5, %rd4, %rd8; ld.param.u64 %rd6, [%rd5];" USE("%rd6"), "?"},
        {"{ .reg .b64 t; mov.b64 t, %rd1;" USE("t") "} { .reg .b64 t; mov.b64 t, %rd2;" USE(
             "t") "}",
         "0 1"},
        {"{ .param .b64 a; ld.param.u64 %rd4, [a]; }" USE("%rd4"), "?"},
        {"ld.shared.u32 %r1, [%rd1]; mbarrier.init.b64 [%rd1], 1; st.u32 [%rd2], 0;", "1"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *found = operands_of(wrap(arena_printf(ARENA, "%s%s", POINTERS, CASES[i][0])));
        if (strcmp(found, CASES[i][1]) != 0)
            fail_msg("%s gives %s", CASES[i][0], found);
    }
    assert_string_equal(operands_of(sample_read("ptx/accesses.ptx")),
                        "0 0 0 0 0 3 0 0 0 0 0 2 2 2+128 2+128 1 1 1 1 3");
    assert_string_equal(operands_of(sample_read("triton/product.ptx")), "0 1 0 1 2");
    assert_string_equal(operands_of(sample_read("triton/tiles.ptx")), "0 0 5");
    assert_string_equal(operands_of(sample_read("triton/gather.ptx")), "1 0 2");
}

#define LOOP(body) "L:" body "@%p1 bra L;"

static void any_way_to_wait_for_another_block_is_found(void **state) {
    (void)state;
    static const char CALLEES[] =
        ".extern .func other; .extern .func vprintf;"
        ".func peek { ld.volatile.u32 v, [w]; } .func read { ld.u32 v, [w]; }";
    static const struct {
        const char *body;
        const char *reason;
    } CASES[] = {
        {LOOP("ld.volatile.global.u32 %r1, [%rd1];"),
         "a loop has ld.volatile.global.u32 at line 2"},
        {LOOP("ld.acquire.gpu.u32 %r1, [%rd1];"), "ld.acquire"},
        {LOOP("ld.global.relaxed.sys.u32 %r1, [%rd1];"), "relaxed"},
        {LOOP("ld.global.cg.u32 %r1, [%rd1];"), "ld.global.cg"},
        {LOOP("atom.global.add.u32 %r1, [%rd1], 0;"), "atom"},
        {LOOP(USE("%rd1") "membar.gl;"), "has membar.gl"},
        {LOOP("M:" USE("%rd1") "@%p2 bra M; nanosleep.u32 9;"), "has nanosleep"},
        {LOOP("ld.global.nc.L1::no_allocate.u32 %r1, [%rd1]; nanosleep.u32 9;"), "has nanosleep"},
        {"call peek;", "a callee has ld.volatile"},
        {LOOP("call read; fence.sc.gpu;"), "has fence.sc.gpu"},
        {"call %rd1, (), shape;", "a callee has"},
        {"call other;", "outside the module"},
        {"mov.u32 %r1, %envreg2;", "cooperative"},
        {"atom.global.add.u32 %r1, [%rd1], 1;" LOOP(USE("%rd1")) "membar.gl;"},
        {LOOP("ld.volatile.shared.u32 %r1, [%r2]; red.global.add.u32 [%rd1], 1;")},
        {LOOP(USE("%rd1") "fence.proxy.async; cp.async.cg.shared.global [%r1], [%rd1], 16;")},
        {LOOP("call read; call vprintf;")},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *wait = sample_kernel(sample_wrap(CALLEES, "", CASES[i].body), 1300).wait;
        if (!wait != !CASES[i].reason)
            fail_msg("%s gives %s", CASES[i].body, wait ? wait : "no wait");
        if (wait)
            assert_contains(wait, CASES[i].reason);
    }
    assert_non_null(sample_kernel(sample_read("triton/locked.ptx"), 1300).wait);
    assert_null(sample_kernel(sample_read("triton/tiles.ptx"), 1300).wait);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_module_has_its_parts),
        TEST(malformed_ptx_is_refused_with_its_line),
        TEST(the_limits_are_exact),
        TEST(damaged_ptx_is_refused_or_goes_through_every_pass),
        TEST(edits_touch_only_their_statements),
        TEST(exactly_the_basic_blocks_on_a_cycle_are_in_loops),
        TEST(an_access_has_its_operand_or_none),
        TEST(any_way_to_wait_for_another_block_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
