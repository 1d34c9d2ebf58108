// What each pass writes and refuses. The new instructions are run on the CPU.
#include "base/random.h"
#include "tests/support/ptx_machine.h"
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

#include <inttypes.h>
#include <string.h>

#define SHOW_INDEX                                                                                 \
    "mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ctaid.y; mov.u32 %r3, %ctaid.z;"                         \
    "st.global.u32 [0], %r1; st.global.u32 [0], %r2; st.global.u32 [0], %r3;"

static const char *wrap(const char *body) {
    return sample_wrap("", "", body);
}

static void assert_refused(const char *ptx, const char *choice, const char *reason) {
    PassKernel kernel = sample_kernel(ptx, 1300);
    PassResult result;
    assert_fails(sample_apply(&kernel, choice, &result), STATUS_BAD_INPUT, reason);
}

// The settings of a pass, with spaces between them.
static const char *space_of(const PassKernel *kernel, const Pass *pass) {
    Strings settings = pass_space(ARENA, kernel, pass).settings;
    Text text = {.arena = ARENA};
    for (size_t i = 0; i < settings.count; i++)
        text_printf(&text, "%s%s", i > 0 ? " " : "", settings.items[i]);
    return text_string(&text);
}

typedef struct {
    const char *along; // "" for no strips
    uint64_t width;
    unsigned reversed;
} Order;

static Order random_order_setting(Random *random, size_t most_width) {
    static const char *const STRIPS[] = {"", "x", "y", "yz"};
    Order order = {STRIPS[random_below(random, 4)], 1 + random_below(random, most_width)};
    order.reversed =
        (unsigned)(*order.along ? random_below(random, 8) : 1 + random_below(random, 7));
    return order;
}

// Without `ptx`, it takes a kernel that stores its index in the entry and again in a callee.
static const char *ordered(const char *ptx, const Order *order) {
    Text text = {.arena = ARENA};
    if (*order->along)
        text_printf(&text, "strips:%s:%" PRIu64, order->along, order->width);
    for (int i = 0; i < 3; i++) {
        if (order->reversed >> i & 1)
            text_printf(&text, "%sreverse:%c", text.size > 0 ? "," : "", 'x' + i);
    }
    ptx = ptx ? ptx
              : sample_wrap(".func f { .reg .b32 %r<4>;" SHOW_INDEX "}", "", SHOW_INDEX "call f;");
    return sample_rewrite(ptx, arena_printf(ARENA, "order=%s", text.data)).ptx;
}

// Runs the block that the GPU starts in this turn, and gives its new index.
static const uint64_t *run_block(Machine *machine, uint64_t turn) {
    const uint64_t *grid = machine->nctaid;
    machine->ctaid[0] = turn % grid[0];
    machine->ctaid[1] = turn / grid[0] % grid[1];
    machine->ctaid[2] = turn / grid[0] / grid[1];
    machine_run(machine);
    assert_int_equal(machine->store_count, 6);
    assert_memory_equal(machine->stored, machine->stored + 3, 3 * sizeof(uint64_t));
    for (size_t i = 0; i < 3; i++)
        assert_true(machine->stored[i] < grid[i]);
    return machine->stored;
}

// The inverse of an order: the turn in which this index should be run.
static uint64_t turn_of(const Order *order, const uint64_t *grid, const uint64_t *index) {
    uint64_t at[3];
    for (size_t i = 0; i < 3; i++)
        at[i] = order->reversed >> i & 1 ? grid[i] - 1 - index[i] : index[i];
    bool folds = strcmp(order->along, "yz") == 0;
    uint64_t sides[] = {grid[0], grid[1] * (folds ? grid[2] : 1)};
    uint64_t place[] = {at[0], at[1] + (folds ? at[2] * grid[1] : 0)};
    uint64_t plane = folds ? 0 : at[2] * grid[0] * grid[1];
    if (!*order->along || sides[0] * sides[1] > UINT32_MAX)
        return plane + place[1] * sides[0] + place[0];
    size_t along = *order->along == 'y';
    uint64_t first = place[along] - place[along] % order->width;
    uint64_t width = sides[along] - first < order->width ? sides[along] - first : order->width;
    return plane + first * sides[!along] + place[!along] * width + place[along] - first;
}

static void the_orders_are_those_of_the_picture(void **state) {
    (void)state;
    static const struct {
        Order order;
        const char *turns;
    } CASES[] = {{{"x", 2}, "016237458"}, {{"y", 2}, "024135678"}, {{"y", 2, 1}, "420531876"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Machine *machine = machine_load(ordered(NULL, &CASES[i].order));
        memcpy(machine->nctaid, (uint64_t[]){3, 3, 1}, sizeof machine->nctaid);
        char turns[10] = "";
        for (uint64_t turn = 0; turn < 9; turn++) {
            const uint64_t *index = run_block(machine, turn);
            turns[3 * index[1] + index[0]] = (char)('0' + turn);
        }
        assert_string_equal(turns, CASES[i].turns);
    }
}

// Every third kernel has two orders, one upon the other.
static void every_order_is_a_bijection_on_small_grids(void **state) {
    (void)state;
    Random random = {1};
    for (int round = 0; round < 150; round++) {
        Order order = random_order_setting(&random, 18);
        Order second = random_order_setting(&random, 5);
        const char *ptx = ordered(NULL, &order);
        Machine *machine = machine_load(round % 3 ? ptx : ordered(ptx, &second));
        uint64_t *grid = machine->nctaid;
        for (int i = 0; i < 8; i++) {
            for (size_t axis = 0; axis < 3; axis++)
                grid[axis] = 1 + random_below(&random, axis == 2 ? 3 : 19);
            bool seen[19 * 19 * 3] = {0};
            for (uint64_t turn = 0; turn < grid[0] * grid[1] * grid[2]; turn++) {
                const uint64_t *index = run_block(machine, turn);
                bool *mark = &seen[index[0] + grid[0] * (index[1] + grid[1] * index[2])];
                assert_false(*mark);
                *mark = true;
                if (round % 3)
                    assert_int_equal(turn_of(&order, grid, index), turn);
            }
        }
    }
}

static void every_order_has_an_inverse_on_grids_up_to_the_largest(void **state) {
    (void)state;
    static const uint64_t EDGES[][3] = {{INT32_MAX, 65535, 65535}, {65537, 65535, 1},
                                        {65538, 65535, 2},         {INT32_MAX, 2, 1},
                                        {1, 65535, 65535},         {1 << 17, 1 << 15, 1}};
    Random random = {2};
    for (int round = 0; round < 100; round++) {
        Order order = random_order_setting(&random, round % 2 ? 16 : 65535);
        Machine *machine = machine_load(ordered(NULL, &order));
        uint64_t *grid = machine->nctaid;
        for (size_t i = 0; i < 40; i++) {
            for (size_t axis = 0; axis < 3; axis++) {
                size_t bits = 1 + random_below(&random, axis == 0 ? 31 : 16);
                grid[axis] = i < COUNT_OF(EDGES)
                                 ? EDGES[i][axis]
                                 : 1 + random_below(&random, ((size_t)1 << bits) - 1);
            }
            uint64_t blocks = grid[0] * grid[1] * grid[2];
            for (uint64_t j = 0; j < 10; j++) {
                uint64_t turn = j == 0 ? blocks - 1 : random_next(&random) % blocks;
                assert_int_equal(turn_of(&order, grid, run_block(machine, turn)), turn);
            }
        }
    }
}

static void an_order_is_refused_where_it_could_be_wrong(void **state) {
    (void)state;
    const char *choice = "order=reverse:x";
    assert_refused(sample_read("triton/locked.ptx"), choice, "blocks may wait for each other");
    assert_refused(sample_wrap("", ".reqnctapercluster 2", SHOW_INDEX), choice, "clusters");
    assert_refused(wrap(SHOW_INDEX "mov.u32 %r1, %cluster_ctarank;"), choice, "clusters");
    assert_refused(wrap(SHOW_INDEX "mov.u32 %r1, %clusterid.x;"), choice, "clusters");
    assert_refused(wrap(SHOW_INDEX "barrier.cluster.wait;"), choice, "clusters");
    assert_refused(sample_read("ptx/accesses.ptx"), choice, "multicast");
    assert_refused(wrap("mov.v4.u32 {%r1, %r2, %r3, %r4}, %ctaid;"), choice, "one axis at a time");
    assert_refused(wrap("mov.u16 %h1, %ctaid.x;"), choice, "in 32 bits");
    assert_refused(wrap("mov.u32 %r1, %ctaid.y;"), choice, "none of these axes");
    assert_refused(sample_wrap(".func f {" SHOW_INDEX "} .entry j { call f; }", "", "call f;"),
                   choice, "another entry calls it too");

    PassKernel kernel = sample_kernel(wrap(SHOW_INDEX), 1300);
    PUSH(ARENA, &kernel.facts.launches, (tc_launch){{4, 2, 1}, .cluster = {1, 1, 1}});
    assert_string_equal(space_of(&kernel, &ORDER_PASS),
                        "reverse:x reverse:y strips:x:2 strips:x:2,reverse:y strips:y:2 "
                        "strips:y:2,reverse:x");
    kernel.facts.launches.items[0].cluster[0] = 2;
    PassResult result;
    assert_fails(sample_apply(&kernel, choice, &result), STATUS_BAD_INPUT, "launched in them");
}

// Loads of every width and sign, into registers as wide or wider, directly and through a pointer.
static const char LOADS[] =
    "ld.param.u32 %r1, [n];              st.global.u32 [%rd9], %r1;"
    "ld.param.s32 %rd1, [n];             st.global.u64 [%rd9], %rd1;"
    "ld.param.u32 %rd1, [n];             st.global.u64 [%rd9], %rd1;"
    "ld.param.s16 %r1, [n];              st.global.u32 [%rd9], %r1;"
    "ld.param.u8 %h1, [n+1];             st.global.u16 [%rd9], %h1;"
    "ld.param.b64 %rd1, [wide];          st.global.u64 [%rd9], %rd1;"
    "ld.param.u32 %r1, [wide];           st.global.u32 [%rd9], %r1;"
    "mov.b64 %rd5, s; add.s64 %rd6, %rd5, 16;"
    "ld.param.v2.u32 {%r2, %r3}, [%rd6+-8]; st.global.u32 [%rd9], %r2; st.global.u32 [%rd9], %r3;"
    "ld.param.s8 %h2, [s+1];             st.global.u16 [%rd9], %h2;"
    "ld.param.u16 %r4, [%rd5+2];         st.global.u32 [%rd9], %r4;"
    "setp.eq.u32 %p1, 1, 1; mov.u32 %r5, 7; @!%p1 ld.param.u32 %r5, [n]; st.global.u32 [%rd9], %r5;"
    "mov.b64 %rd7, s; @%p1 add.s64 %rd7, %rd7, 4; ld.param.u32 %r6, [%rd7+12]; st.global.u32 "
    "[%rd9], "
    "%r6;";

static void integers_that_meet_the_guard_keep_their_values(void **state) {
    (void)state;
    static const PassGuard INTEGERS[] = {{.place = {2}, 4},    {.place = {3}, 8},
                                         {.place = {4, 8}, 4}, {.place = {4, 12}, 4},
                                         {.place = {4, 1}, 1}, {.place = {4, 2}, 2}};
    Machine *plain = machine_load(wrap(LOADS));
    Random random = {3};
    for (int round = 0; round < 300; round++) {
        const PassGuard *integer = &INTEGERS[random_below(&random, COUNT_OF(INTEGERS))];
        int64_t factor = (int64_t)2 << random_below(&random, 8 * (size_t)integer->bytes - 2);
        int64_t value =
            argument_extend((int64_t)random_next(&random) & -factor, integer->bytes, round % 4 < 2);
        PassResult result = sample_rewrite(
            wrap(LOADS),
            arena_printf(ARENA, "%s=%s:%" PRId64, round % 2 ? "constant" : "multiple",
                         argument_name(ARENA, integer->place), round % 2 ? value : factor));
        assert_int_equal(result.guards.count, 1);
        assert_int_equal(result.guards.items[0].bytes, integer->bytes);
        Machine *machine = machine_load(result.ptx);
        for (size_t i = 0; i < sizeof plain->parameters; i++)
            ((unsigned char *)plain->parameters)[i] = (unsigned char)random_next(&random);

        // With the lowest bit set the guard is broken, and the code is then wrong.
        for (int64_t broken = 0; broken < 2; broken++) {
            value |= broken;
            memcpy(&plain->parameters[integer->place.parameter][integer->place.offset], &value,
                   (size_t)integer->bytes);
            memcpy(machine->parameters, plain->parameters, sizeof plain->parameters);
            machine_run(plain);
            machine_run(machine);
            assert_int_equal(guard_admits(&result.guards.items[0], value), !broken);
            assert_int_equal(memcmp(plain->stored, machine->stored, sizeof plain->stored) != 0,
                             broken);
        }
    }
    sample_assemble(sample_rewrite(wrap(LOADS), "constant=2:-5,3:-5,4+12:-5,4+1:-5,4+2:-5").ptx);
    sample_assemble(sample_rewrite(wrap(LOADS), "multiple=2:8,3:8,4+12:8,4+1:8,4+2:8").ptx);
}

static tc_launch launch_with(uint64_t n, uint64_t member) {
    return (tc_launch){.argument_count = 9,
                       .arguments = {{0, TC_STEP_POINTER},
                                     {0, TC_STEP_POINTER},
                                     {n, TC_STEP_I32},
                                     {1 << 20, TC_STEP_I64},
                                     {0, TC_STEP_STRUCT, 4},
                                     {1, TC_STEP_BOOL},
                                     {64, TC_STEP_U16},
                                     {64, TC_STEP_I32},
                                     {member, TC_STEP_U32}}};
}

static void integers_are_proposed_from_the_launches(void **state) {
    (void)state;
    PassKernel kernel = sample_kernel(wrap(LOADS), 1300);
    assert_string_equal(space_of(&kernel, &CONSTANT_PASS), "");
    assert_contains(space_of(&kernel, &MULTIPLE_PASS), "2:16 3:16 4+2:16 4+8:16");
    PUSH(ARENA, &kernel.facts.launches, launch_with(48, 7));
    PUSH(ARENA, &kernel.facts.launches, launch_with(-(uint64_t)40, 7));
    assert_string_equal(space_of(&kernel, &CONSTANT_PASS), "3:1048576 4+8:7 3:1048576,4+8:7");
    assert_string_equal(space_of(&kernel, &MULTIPLE_PASS), "2:8 3:256 2:8,3:256");
    PassGuard guard = sample_rewrite(wrap(LOADS), "multiple=2:16").guards.items[0];
    assert_string_equal(guard_describe(ARENA, &guard),
                        "argument 2, of 32 bits, is a multiple of 16");
    assert_false(guard_is_broken(&guard, &kernel.facts.launches.items[0]));
    assert_true(guard_is_broken(&guard, &kernel.facts.launches.items[1]));

    const char *others =
        wrap("ld.param.u64 %rd1, [a]; ld.param.f32 %f1, [s]; ld.param.u32 %r1, [n];"
             "st.global.f32 [%rd1], %f1;");
    assert_refused(others, "constant=0:0", "argument 0 is a pointer");
    assert_refused(others, "constant=4:0", "argument 4 is a float");
    assert_refused(others, "constant=3:0", "loads no integer from argument 3");
    assert_refused(others, "constant=5:0", "has 5 arguments");
    assert_refused(others, "constant=2+1:0", "argument 2 is no struct");
    assert_refused(others, "constant=4+32:0", "has only 32 bytes");
    assert_refused(others, "constant=2:4294967296", "does not fit the 32 bits");
    assert_refused(others, "multiple=2:2147483648", "does not fit the 32 bits");
}

static void hints_go_on_one_operand_in_the_order_of_the_isa(void **state) {
    (void)state;
    const char *ptx = sample_read("ptx/accesses.ptx");
    PassResult result = sample_rewrite(
        ptx, "hint=0:L2::256B,0:L2::evict_first,0:L1::no_allocate,2+128:L2::evict_last");
    const char *const *parts = WORDS(
        "createpolicy.fractional.L2::evict_first.b64 %tc0_evict_first, 1.0;",
        "ld.global.nc.L1::no_allocate.L2::cache_hint.L2::256B.v2.u32 {r1, r2}, [a+8], %tc0_",
        "ld.global.cs.L2::cache_hint.L2::256B.u32 r3, [a+16], %tc0_evict_first;",
        "ld.global.L1::no_allocate.L2::cache_hint.L2::256B.u32 r4, [a+20], %tc0_evict_first;",
        "cp.async.cg.shared.global.L2::cache_hint.L2::256B [s], [a], 16, p, %tc0_evict_first;",
        "add.bulk_group.L2::cache_hint [n, {r0}], [s], %tc0_evict_last;", "ld.u32 r5, [a+24];",
        "global [m, {r0, r1}];", "@!p st.global.v4.u32 [b], {r0, r1, r2, r3};");
    for (; *parts; parts++)
        assert_contains(result.ptx, *parts);
    assert_int_equal(result.guards.count, 0);
    assert_refused(ptx, "hint=3:L2::evict_first", "no access through argument 3");
    assert_refused(ptx, "hint=1:L2::128B", "no access through argument 1");
    assert_refused(ptx, "hint=0:L2::evict_first", "unless ptxas is 13.5 or later");
    const char *old = ".version 7.0 .target sm_75 .entry k(.param .u64 a) { .reg .b64 p, v;"
                      "ld.param.u64 p, [a]; ld.global.u64 v, [p]; }";
    assert_refused(old, "hint=0:L2::256B", "needs sm_80, and the target is sm_75");
    assert_contains(sample_rewrite(old, "hint=0:L2::128B").ptx, ".version 7.4 .target");
}

#define COPY_A_TO_B                                                                                \
    "ld.param.u64 %rd1, [a]; ld.param.u64 %rd2, [b]; ld.global.u64 %rd3, [%rd1];"                  \
    "st.global.u64 [%rd2], %rd3;"

static void nc_is_only_for_an_operand_that_nothing_writes(void **state) {
    (void)state;
    PassResult result = sample_rewrite(wrap(COPY_A_TO_B), "hint=0:nc");
    assert_contains(result.ptx, "ld.global.nc.u64 %rd3, [%rd1];");
    assert_true(result.guards.count == 1 && result.guards.items[0].kind == GUARD_UNWRITTEN);
    assert_refused(wrap("griddepcontrol.wait;" COPY_A_TO_B), "hint=0:nc", "griddepcontrol");
    assert_refused(wrap(COPY_A_TO_B "red.global.add.u32 [%rd1+8], 1;"), "hint=0:nc", "is written");
    assert_refused(wrap(COPY_A_TO_B "st.u32 [%rd3], 1;"), "hint=0:nc", "cannot be told");
    assert_refused(sample_wrap(".func f {}", "", COPY_A_TO_B "call f;"), "hint=0:nc", "callee");
}

static void caps_respect_blocks_wgmma_and_setmaxnreg(void **state) {
    (void)state;
    const char *bounded = sample_wrap("", ".maxntid 128, 3 .maxnreg 80", "ret;");
    PassKernel kernel = sample_kernel(bounded, 1300);
    assert_string_equal(space_of(&kernel, &MAXNREG_PASS), "168 56 40 32");
    kernel.facts.registers = 100;
    assert_string_equal(space_of(&kernel, &MINNCTAPERSM_PASS), "1 2 3");
    assert_contains(sample_rewrite(bounded, "maxnreg=56").ptx, ".maxntid 128, 3 .maxnreg 56 {");
    assert_refused(bounded, "maxnreg=176", "384 threads has at most 168");
    assert_refused(bounded, "minnctapersm=6", "no SM holds");
    assert_refused(wrap("ret;"), "minnctapersm=2", "without launch bounds");
    const char *trading = sample_wrap("", ".maxntid 384", "setmaxnreg.inc.sync.aligned.u32 232;");
    assert_refused(trading, "maxnreg=128", "setmaxnreg at line 2");
    assert_refused(trading, "minnctapersm=2", "setmaxnreg at line 2");
    assert_refused(sample_read("triton/locked.ptx"), "maxnreg=255", "may wait");

    const char *multiplying = wrap(
        "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 "
        "{%f0, %f1, %f2, %f3}, {%r0, %r1, %r2, %r3}, %rd1, 1, 1, 1, 0; st.global.f32 [%rd1], %f0;");
    assert_refused(multiplying, "maxnreg=33", "needs 34 registers");
    assert_in_range(sample_assemble(sample_rewrite(multiplying, "maxnreg=34").ptx).registers, 1,
                    34);
}

static void a_pragma_gets_its_place_and_its_version(void **state) {
    (void)state;
    const char *ptx = wrap("A: add.s32 %r1, %r1, 1;\nB:\nmma.sync; @%p1 bra B; @%p1 bra A;");
    PassResult result = sample_rewrite(ptx, "pragma=mma_throughput");
    assert_contains(result.ptx, ".version 9.3 ");
    assert_contains(result.ptx, "{ \n\t.pragma \"mma_throughput\";\n");
    assert_refused(result.ptx, "pragma=mma_throughput", "already has");
    assert_refused(ptx, "pragma=mma_throughput", "ptxas 13.3 or later");
    assert_contains(sample_rewrite(ptx, "pragma=frequency").ptx,
                    "A: add.s32 %r1, %r1, 1;\nB:\n\t.pragma \"frequency 1000\";\nmma");
    result = sample_rewrite(ptx, "pragma=nounroll");
    assert_contains(result.ptx, ".pragma \"nounroll\";\n{");
    assert_contains(result.ptx, ".version 8.0 ");
    assert_refused(wrap("ret;"), "pragma=nounroll", "no loop");
    assert_refused(sample_read("triton/product.ptx"), "pragma=enable_smem_spilling",
                   "dynamic shared");
    assert_refused(wrap("setmaxnreg.dec.sync.aligned.u32 40;"), "pragma=enable_smem_spilling",
                   "setmaxnreg");
}

static void only_the_entry_is_renamed(void **state) {
    (void)state;
    PassResult result = sample_rewrite(sample_read("triton/product.ptx"), "name=cutlass");
    assert_string_equal(result.symbol, "cutlass_product");
    assert_int_equal(result.changes.count, 1);
    assert_refused(result.ptx, "name=cutlass", "already starts so");
    assert_refused(wrap("mov.u64 %rd1, k;"), "name=cutlass", "line 2 has the name k too");
    assert_refused(sample_wrap(".func x_k {}", "", ""), "name=x", "has the name x_k too");
}

static void a_bad_setting_is_explained(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"ordre=reverse:x", "did you mean 'order'?"},
        {"order", "it has no setting (the form is order=strips:"},
        {"order=reverse:w", "expected strips or a reversal"},
        {"order=reverse:x,", "expected strips or a reversal"},
        {"order=strips:x", "expected strips or a reversal"},
        {"order=strips:x:0", "0 is not from 1 to 65535"},
        {"order=strips:x:2,strips:y:2", "twice"},
        {"constant=n:4", "does not start with an argument"},
        {"constant=2:4,2:8", "argument 2 is given twice"},
        {"constant=2:four", "four"},
        {"multiple=2:12", "not a power of two"},
        {"hint=0:L2::evict_frist", "did you mean 'L2::evict_first'?"},
        {"hint=0:L2::128B,0:L2::256B", "cannot have both"},
        {"maxnreg=256", "not from 24 to 255"},
        {"pragma=unroll", "did you mean 'nounroll'?"},
        {"name=a(){}", "expected a letter"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        PassChoice choice;
        assert_fails(pass_parse(ARENA, CASES[i][0], &choice, ERROR), STATUS_BAD_INPUT, CASES[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_orders_are_those_of_the_picture),
        TEST(every_order_is_a_bijection_on_small_grids),
        TEST(every_order_has_an_inverse_on_grids_up_to_the_largest),
        TEST(an_order_is_refused_where_it_could_be_wrong),
        TEST(integers_that_meet_the_guard_keep_their_values),
        TEST(integers_are_proposed_from_the_launches),
        TEST(hints_go_on_one_operand_in_the_order_of_the_isa),
        TEST(nc_is_only_for_an_operand_that_nothing_writes),
        TEST(caps_respect_blocks_wgmma_and_setmaxnreg),
        TEST(a_pragma_gets_its_place_and_its_version),
        TEST(only_the_entry_is_renamed),
        TEST(a_bad_setting_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
