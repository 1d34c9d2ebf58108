// The built-ins' dependent forms wait before anything else, on every path through their code.
#include "base/map.h"
#include "compile/cubin/disassemble.h"
#include "compile/ptx/reader.h"
#include "compile/transcript.h"
#include "kernels/candidate/source_flags.h"
#include "kernels/experts/experts.h"
#include "kernels/gemm/gemm.h"
#include "kernels/grouped_gemm/grouped_gemm.h"
#include "tests/support/compiling.h"
#include "tests/support/dependent.h"
#include "tests/support/manifest.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <string.h>

// What has no place in the chains of tests/gpu/: scales, and the other ways to store.
static const DependentCase MORE_CASES[] = {
    {&GEMM, "gemm_sm90", "PINGPONG=1 BM=64 BN=64", "m=512 n=512 k=512 dtype=e4m3 epilogue=bias"},
    {&GEMM, "gemm_split_sm90", "SPLIT=4", "m=8 n=1001 k=2048 dtype=e4m3"},
    {&GEMM, "gemm_sm80", "WM=16 WN=16", "m=8 n=1001 k=77 dtype=e4m3"},
    {&GEMM, "gemm_split_scaled_sm90", "", "m=8 n=1024 k=512 dtype=e4m3_block"},
    {&GEMM, "gemm_swiglu_sm80", "WM=16 WN=16",
     "m=8 n=1024 k=512 dtype=e4m3_channel epilogue=swiglu"},
    {&GROUPED_GEMM, "grouped_gemm_sm80", "WM=16 WN=16",
     "tokens=9 picks=2 experts=8 n=64 k=64 dtype=f16"},
    {&EXPERTS, "experts_unsorted_sm90", "",
     "tokens=1 picks=2 experts=8 inner=64 hidden=64 dtype=bf16"},
    {&EXPERTS, "experts_scaled_sm90", "",
     "tokens=9 picks=2 experts=8 inner=64 hidden=64 dtype=e4m3_block"},
};

typedef LIST(PtxStatements) Bodies;

// The words of PTX or of SASS.
typedef struct {
    const char *wait;
    const char *trigger;
    bool (*needs_wait)(const PtxStatement *instruction);
    const char *non_coherent; // in the opcode of a load
} Dialect;

static bool is_any(const PtxStatement *instruction, const char *const *stems) {
    while (*stems && !ptx_is(instruction, *stems))
        stems++;
    return *stems != NULL;
}

static bool ptx_needs_wait(const PtxStatement *at) {
    bool private = strstr(at->opcode, ".param") || strstr(at->opcode, ".local") ||
                   (strstr(at->opcode, ".shared") && !strstr(at->opcode, ".global"));
    bool prefetch = strstr(at->opcode, ".prefetch."); // into L2, which every write passes through
    return (is_any(at, WORDS("ld", "ldu", "st", "atom", "red", "cp")) && !private && !prefetch) ||
           is_any(at, WORDS("griddepcontrol", "mbarrier.try_wait", "ret", "exit", "call", "brx"));
}

static bool sass_needs_wait(const PtxStatement *at) {
    return is_any(at, WORDS("LD", "LDG", "LDGSTS", "ST", "STG", "ATOM", "ATOMG", "RED", "REDG",
                            "UTMALDG", "UTMASTG", "UBLKCP", "SYNCS.PHASECHK", "PREEXIT", "EXIT",
                            "CALL", "RET", "BRX"));
}

static const Dialect PTX = {"griddepcontrol.wait", "griddepcontrol.launch_dependents",
                            ptx_needs_wait, ".nc"};
static const Dialect SASS = {"ACQBULK", "PREEXIT", sass_needs_wait, ".CONSTANT"};

// The first opcode that a thread can reach from `at` without waiting, though it needs to; or NULL.
static const char *find_early(const Dialect *dialect, const PtxStatements *code, size_t at,
                              bool *seen) {
    for (; at < code->count && !seen[at]; at++) {
        const PtxStatement *instruction = &code->items[at];
        seen[at] = true;
        if (ptx_is(instruction, dialect->wait) && !instruction->guard)
            return NULL;
        if (dialect->needs_wait(instruction))
            return instruction->opcode;
        if (instruction->targets.count == 0)
            continue;
        const char *early = find_early(dialect, code, instruction->targets.items[0], seen);
        if (early || !instruction->guard)
            return early;
    }
    return NULL;
}

// NULL if every kernel is as it should be.
static const char *find_fault(const Dialect *dialect, const Bodies *kernels, bool triggers) {
    for (size_t i = 0; i < kernels->count; i++) {
        const PtxStatements *code = &kernels->items[i];
        const char *fault = find_early(dialect, code, 0, NEW_ARRAY(ARENA, bool, code->count));
        bool triggered = false;
        for (size_t j = 0; j < code->count; j++) {
            triggered |= ptx_is(&code->items[j], dialect->trigger);
            if (strstr(code->items[j].opcode, dialect->non_coherent))
                fault = code->items[j].opcode;
        }
        if (fault || triggered != triggers)
            return fault ? fault : "the trigger";
    }
    return kernels->count > 0 ? NULL : "no kernel";
}

// A line such as "/*0040*/ @!P0 BRA `(.L_x_1) ;". Its label, if any, is left as its one operand.
static PtxStatement read_instruction(char *line) {
    PtxStatement instruction = {0};
    char *rest = strstr(line, "*/") + 2;
    rest += strspn(rest, " \t");
    if (*rest == '@')
        instruction.guard = strsep(&rest, " ");
    rest += strspn(rest, " ");
    instruction.opcode = strsep(&rest, " ;");
    if (!ptx_is(&instruction, "BRA"))
        return instruction;
    if (strchr(rest, ','))
        instruction.guard = rest; // a condition among its operands
    rest = strchr(rest, '(') + 1;
    PUSH(ARENA, &instruction.operands, strsep(&rest, ")"));
    return instruction;
}

static Bodies read_sass(const char *sass) {
    Bodies kernels = {0};
    Map labels = {.arena = ARENA};
    char *rest = arena_strdup(ARENA, sass);
    for (char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n")) {
        if (text_starts_with(line, ".text."))
            PUSH(ARENA, &kernels, (PtxStatements){0});
        if (kernels.count == 0)
            continue;
        PtxStatements *code = &kernels.items[kernels.count - 1];
        if (text_starts_with(line, ".L"))
            map_put(&labels, line, strcspn(line, ":"),
                    arena_copy(ARENA, &code->count, sizeof code->count));
        else if (text_starts_with(line + strspn(line, " \t"), "/*") && strchr(line, ';'))
            PUSH(ARENA, code, read_instruction(line));
    }
    for (size_t i = 0; i < kernels.count; i++) {
        for (size_t j = 0; j < kernels.items[i].count; j++) {
            PtxStatement *at = &kernels.items[i].items[j];
            const char *label = at->operands.count > 0 ? at->operands.items[0] : NULL;
            if (label)
                PUSH(ARENA, &at->targets, *(size_t *)map_get(&labels, label, strlen(label)));
        }
    }
    return kernels;
}

// NULL if there is none, and then only the PTX is read.
static const char *disassembler(void) {
    const char *path = NULL;
    bool found = disassembler_find(ARENA, &path, ERROR);
    error_clear(ERROR);
    return found ? path : NULL;
}

// What is wrong in the PTX, and then in the SASS.
static Strings faults_of(const CompileJob *job, const Build *build, bool triggers) {
    Strings faults = {0};
    Transcript transcript;
    const char *sass = NULL;
    assert_ok(transcript_make(ARENA, job, &build->code, &transcript, ERROR));
    PtxModule module;
    Bodies kernels = {0};
    assert_ok(ptx_read(ARENA, job->source, transcript.ptx, &module, ERROR));
    for (size_t i = 0; i < module.functions.count; i++)
        PUSH(ARENA, &kernels, module.functions.items[i].body);
    PUSH(ARENA, &faults, find_fault(&PTX, &kernels, triggers));
    if (!disassembler())
        return faults;
    assert_ok(disassemble(ARENA, disassembler(), build->cubin, &sass, ERROR));
    kernels = read_sass(sass);
    PUSH(ARENA, &faults, find_fault(&SASS, &kernels, triggers));
    return faults;
}

static void check_form(const DependentCase *row, size_t turn) {
    Device device = must_find_device("sm_90a");
    Shape shape;
    Candidate base = dependent_case_base(row, &shape);
    Candidates forms = candidate_dependent_forms(ARENA, &base, &device);
    assert_int_equal(forms.count, 3);
    const Candidate *form = &forms.items[turn % forms.count];
    const char *trigger = candidate_flag(form, DEPENDENT_FLAG);
    CompileJob job;
    assert_ok(job_for_candidate(ARENA, form, &device, &job, ERROR));
    Build build = good_build_of(job);
    const char *detail = NULL;
    assert_int_equal(build_check_waits(ARENA, &build, &detail), OUTCOME_OK);
    assert_int_equal(build.spill_bytes + build.notes.count, 0);
    Strings faults = faults_of(&job, &build, strcmp(trigger, "exit") != 0);
    for (size_t i = 0; i < faults.count; i++) {
        if (faults.items[i])
            fail_msg("%s with its trigger %s: %s", row->kernel, trigger, faults.items[i]);
    }
}

static void builtins_wait_first_and_load_coherently(void **state) {
    (void)state;
    if (!disassembler())
        printf("# there is no nvdisasm, so only the PTX is checked\n");
    for (size_t i = 0; i < DEPENDENT_CASE_COUNT; i++)
        check_form(&DEPENDENT_CASES[i], i);
    for (size_t i = 0; i < COUNT_OF(MORE_CASES); i++)
        check_form(&MORE_CASES[i], i + 1);
}

static void the_check_notices_what_comes_too_early(void **state) {
    (void)state;
    static const char *const BODIES[] = {
        "int x = *(volatile int *)p; WAIT; p[1] = x;",
        "if (n) *p = 0; WAIT; p[1] = 1;",
        "if (n) return; WAIT; *p = 1;",
        "if (n) WAIT; *p = 1;",
        "WAIT; p[1] = __ldg(p);",
    };
    for (size_t i = 0; i < COUNT_OF(BODIES); i++) {
        Build build = good_build_of_text(
            arena_printf(ARENA,
                         "#define WAIT asm volatile(\"griddepcontrol.wait;\" ::: \"memory\")\n"
                         "extern \"C\" __global__ void k(int *p, int n) { %s }\n",
                         BODIES[i]),
            "k");
        CompileJob job = job_in(".", "k");
        Strings faults = faults_of(&job, &build, false);
        for (size_t j = 0; j < faults.count; j++)
            assert_non_null(faults.items[j]);
    }
}

static void a_missing_wait_is_told_on_every_architecture(void **state) {
    (void)state;
    static const char *const ARCHES[] = {"sm_90a", "sm_100a", "sm_120a"};
    write_text("k.cu", "#include <cuda_device_runtime_api.h>\n"
                       "__device__ __noinline__ void f() { cudaGridDependencySynchronize(); }\n"
                       "extern \"C\" __global__ void waits(int *p) { f(); *p = 1; }\n"
                       "namespace ns { template <int N> __global__ void hasty(int *p) {\n"
                       "    cudaTriggerProgrammaticLaunchCompletion();\n"
                       "    *p = 0x82e;\n"
                       "} }\n");
    for (size_t i = 0; i < COUNT_OF(ARCHES); i++) {
        CompileJob job = job_in(".", "waits");
        job.arch = ARCHES[i];
        PUSH(ARENA, &job.entries, "ns::hasty<4>");
        Build build = good_build_of(job);
        const char *detail = NULL;
        assert_int_equal(build_check_waits(ARENA, &build, &detail), OUTCOME_MISSING_WAIT);
        assert_true(text_starts_with(detail, "hasty never waits"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(builtins_wait_first_and_load_coherently),
        TEST(the_check_notices_what_comes_too_early),
        TEST(a_missing_wait_is_told_on_every_architecture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
