#include "search/prepare/operand_checks.h"

#include "compile/job/translation.h"
#include "compile/ptx/overreads.h"
#include "compile/ptx/reader.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"

#include <inttypes.h>

#define ONE_SCALE "dtype e4m3 has one f32 there"
#define ARRAYS_ADVICE "an array of scales needs the dtype e4m3_block, e4m3_block_t or e4m3_channel"

enum {
    REGION_BITS = 40 // of the addresses that stand for pointers
};

typedef struct {
    Arena *arena;
    Arena *scratch;
    const Candidate *candidate;
    const Plan *plan;
    const Device *device;
    const ShapeRefs *shapes;
    Strings *warnings;
} Checker;

// This covers what follows the result among the operands: bias, scales and routing. Attention is
// left out, since a kernel for decoding, say, can do without the offsets of its sequences.
static bool check_passed(const Checker *checker, const Shape *shape, Error *error) {
    const Operation *op = checker->candidate->kernel->op;
    uint32_t align[MAX_OPERANDS];
    plan_alignments(checker->plan, shape, checker->device, align);
    for (size_t i = operation_output(op) + 1; i < op->operand_count; i++) {
        if (align[i] == 0 && op->extent(shape, i).elements > 0 &&
            !(operation_optional(op, shape) >> i & 1))
            return FAIL(error, STATUS_BAD_INPUT,
                        "no launch has the operand %s in its `args`, but %s needs it; pass it, or "
                        "take that form out of the manifest",
                        op->operands[i].name, shape_describe(checker->arena, op, shape));
    }
    return true;
}

// A call lists a launch's arguments as the manifest's steps do.
static const tc_argument *find_passed(const tc_call *call, const LaunchTraits *traits,
                                      const LaunchArgument *argument) {
    return &call->launches[traits->index].arguments[argument->step - traits->step - 1];
}

static PtxLaunch describe_launch(const Checker *checker, const LaunchTraits *traits,
                                 const Shape *shape) {
    const Operation *op = checker->candidate->kernel->op;
    tc_call call;
    plan_resolve(checker->plan, shape, checker->device, &call);
    PtxLaunch launch = {0};
    for (size_t i = 0; i < 3 && !traits->has_hook; i++) {
        launch.grid[i] = call.launches[traits->index].grid[i];
        launch.block[i] = call.launches[traits->index].block[i];
    }
    for (size_t i = 0; i < traits->arguments.count; i++) {
        const LaunchArgument *argument = &traits->arguments.items[i];
        const tc_argument *passed = find_passed(&call, traits, argument);
        PtxArgument known = {argument->place, (int64_t)tc_argument_size(argument->kind),
                             passed->bits};
        if (argument->kind == TC_STEP_POINTER) {
            size_t operand = tc_region_operand(passed->index);
            if (operand < op->operand_count && op->extent(shape, operand).elements == 0)
                continue; // a caller may pass anything
            known.bits = ((uint64_t)passed->index + 1) << REGION_BITS;
        }
        if (!launch_argument_is_map(argument))
            PUSH(checker->scratch, &launch.arguments, known);
    }
    return launch;
}

static bool check_scale(const Checker *checker, const LaunchTraits *traits, PtxOverreads *reads,
                        const char *name, Error *error) {
    const Kernel *kernel = checker->candidate->kernel;
    bool doubtful = false;
    for (size_t i = 0; i < checker->shapes->count; i++) {
        const Shape *shape = checker->shapes->items[i];
        PtxLaunch launch = describe_launch(checker, traits, shape);
        PtxOverread found = ptx_overreads_find(reads, &launch);
        if (found.verdict == PTX_BEYOND)
            return FAIL(error, STATUS_BAD_INPUT,
                        "on %s the kernel reads byte %" PRId64 " of %s, at line %zu of its PTX, "
                        "but " ONE_SCALE "; " ARRAYS_ADVICE,
                        shape_describe(checker->arena, kernel->op, shape), found.byte, name,
                        found.line);
        doubtful |= found.verdict == PTX_MAYBE_BEYOND;
    }
    const char *warning =
        arena_printf(checker->arena,
                     "%s: cannot tell whether the kernel reads past the first element of "
                     "%s; " ONE_SCALE ", and " ARRAYS_ADVICE,
                     kernel->name, name);
    if (doubtful && !strings_have(checker->warnings, warning))
        PUSH(checker->arena, checker->warnings, warning);
    return true;
}

static bool check_launch(const Checker *checker, const PtxModule *module, const PtxFunction *entry,
                         size_t index, Error *error) {
    LaunchTraits traits = launch_traits(checker->scratch, checker->candidate, index);
    tc_call call;
    plan_resolve(checker->plan, checker->shapes->items[0], checker->device, &call);
    for (size_t i = 0; i < traits.arguments.count; i++) {
        const LaunchArgument *argument = &traits.arguments.items[i];
        size_t operand = tc_region_operand(find_passed(&call, &traits, argument)->index);
        if (argument->kind != TC_STEP_POINTER ||
            (operand != GEMM_SCALE_A && operand != GEMM_SCALE_B))
            continue;
        PtxOverreads *reads =
            ptx_overreads(checker->scratch, module, entry, argument->place, sizeof(float));
        if (reads && !check_scale(checker, &traits, reads, GEMM.operands[operand].name, error))
            return false;
    }
    return true;
}

// Tile C++ has no PTX, and some PTX is beyond the reader's limits. Both pass.
static bool check_scales(const Checker *checker, const Build *build, Error *error) {
    Translation translation;
    PtxModule module;
    Error unread = {0};
    bool readable = translation_unpack(checker->scratch, build->translation, &translation) &&
                    ptx_read(checker->scratch, "", translation.ptx, &module, &unread);
    error_clear(&unread);
    for (size_t i = 0; readable && i < translation.symbols.count; i++) {
        const PtxFunction *entry = ptx_function(&module, translation.symbols.items[i]);
        if (entry && !check_launch(checker, &module, entry, i, error))
            return false;
    }
    return true;
}

bool operand_checks_run(Arena *arena, const Candidate *candidate, const Build *build,
                        const Plan *plan, const Device *device, const ShapeRefs *shapes,
                        Strings *warnings, Error *error) {
    const Operation *op = candidate->kernel->op;
    if (op->capture || is_attention(op) || shapes->count == 0)
        return true;
    Arena scratch = {0};
    Checker checker = {arena, &scratch, candidate, plan, device, shapes, warnings};
    bool ok = true;
    for (size_t i = 0; ok && i < shapes->count; i++)
        ok = check_passed(&checker, shapes->items[i], error);
    if (ok && op == &GEMM && operation_optional(op, shapes->items[0]) != 0)
        ok = check_scales(&checker, build, error);
    arena_free(&scratch);
    return ok;
}
