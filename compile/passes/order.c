// The order of blocks. A GPU starts them with x fastest, then y, then z. This pass gives each block
// the index of another, so that blocks which share data run together, or the longest start first.
//
//     plain         strips:x:2      strips:y:2      strips:y:2,reverse:x
//     0 1 2         0 1 6           0 2 4           4 2 0
//     3 4 5         2 3 7           1 3 5           5 3 1       x runs across and y down; the
//     6 7 8         4 5 8           6 7 8           8 7 6       numbers say when each is started
//
// Strips along x or y stay within one z. Those along yz take y and z as one axis.
#include "compile/passes/occupancy.h"
#include "compile/passes/pass.h"

#include <inttypes.h>
#include <string.h>

#define AXES "xyz"
#define BLOCK_INDEX "%ctaid"

enum {
    X = 1,
    Y = 2,
    Z = 4,
    MAX_WIDTH = 65535
};

typedef struct {
    const char *name;
    unsigned along;  // the axes that are cut into strips
    unsigned across; // the one that a strip runs the length of
} Strips;

static const Strips STRIPS[] = {{"x", X, Y}, {"y", Y, X}, {"yz", Y | Z, X}};

typedef struct {
    const Strips *strips; // may be NULL
    int64_t width;
    unsigned reversed;
} Order;

static bool parse_term(char *term, Order *order, Error *error) {
    const char *kind = strsep(&term, ":");
    const char *axis = strsep(&term, ":");
    if (strcmp(kind, "reverse") == 0 && axis && !term && text_among(axis, "x y z")) {
        unsigned bit = 1U << (*axis - 'x');
        if (order->reversed & bit)
            return REFUSE(error, "%s is reversed twice", axis);
        order->reversed |= bit;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(STRIPS); i++) {
        if (strcmp(kind, "strips") != 0 || !term || !text_same(axis, STRIPS[i].name))
            continue;
        if (order->strips)
            return REFUSE(error, "strips are given twice");
        order->strips = &STRIPS[i];
        return number_within(term, 1, MAX_WIDTH, &order->width, error);
    }
    return REFUSE(error, "expected strips or a reversal");
}

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    Order *order = NEW(arena, Order);
    *setting = order;
    char *rest = arena_strdup(arena, text);
    for (char *term = strsep(&rest, ","); term; term = strsep(&rest, ",")) {
        if (!parse_term(term, order, error))
            return false;
    }
    return true;
}

// The axes of the block's index that a statement reads; more than X | Y | Z for a form such as
// `mov.u16` or `mov.v4.u32`, in which a 32-bit register cannot stand.
static unsigned axes_read(const PtxStatement *statement) {
    enum {
        ODD_FORM = 8
    };
    unsigned axes = 0;
    for (size_t i = 0; i < statement->operands.count; i++) {
        const char *operand = statement->operands.items[i];
        if (!strstr(operand, BLOCK_INDEX))
            continue;
        if (text_among(operand, "%ctaid.x %ctaid.y %ctaid.z") && ptx_has(statement, "u32 s32 b32"))
            axes |= 1U << (operand[strlen(BLOCK_INDEX ".")] - 'x');
        else
            axes |= ODD_FORM;
    }
    return axes;
}

static unsigned axes_read_in(const PtxFunction *function) {
    unsigned axes = 0;
    for (size_t i = 0; i < function->body.count; i++)
        axes |= axes_read(&function->body.items[i]);
    return axes;
}

static bool check_callees(Arena *arena, const PassKernel *kernel, Error *error) {
    const PtxFunction *first = kernel->module->functions.items;
    bool *ours = NEW_ARRAY(arena, bool, kernel->module->functions.count);
    for (size_t i = 0; i < kernel->calls.functions.count; i++)
        ours[kernel->calls.functions.items[i] - first] = true;
    PtxCalls others = ptx_calls_of_others(arena, kernel->module, kernel->entry);
    for (size_t i = 0; i < others.functions.count; i++) {
        const PtxFunction *callee = others.functions.items[i];
        if (ours[callee - first] && axes_read_in(callee))
            return REFUSE(error, "%s reads the block's index, and another entry calls it too",
                          callee->name);
    }
    return true;
}

// Gives the axes that the entry and its callees read.
static bool check(Arena *arena, const PassKernel *kernel, unsigned *axes, Error *error) {
    if (!occupancy_check_apart(arena, kernel, error))
        return false;
    *axes = 0;
    for (size_t i = 0; i < kernel->calls.functions.count; i++)
        *axes |= axes_read_in(kernel->calls.functions.items[i]);
    if (*axes > (X | Y | Z))
        return REFUSE(error, "it reads %%ctaid other than one axis at a time in 32 bits");
    return check_callees(arena, kernel, error);
}

// The most blocks that a known launch has along these axes together.
static int64_t longest(const PassKernel *kernel, unsigned axes) {
    int64_t most = kernel->facts.launches.count > 0 ? 1 : INT64_MAX;
    for (size_t i = 0; i < kernel->facts.launches.count; i++) {
        int64_t blocks = 1;
        for (size_t j = 0; j < 3; j++)
            blocks *= axes >> j & 1 ? kernel->facts.launches.items[i].grid[j] : 1;
        most = blocks > most ? blocks : most;
    }
    return most;
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    static const int64_t WIDTHS[] = {2, 4, 8, 16};
    unsigned axes = 0;
    if (!check(arena, kernel, &axes, error))
        return false;
    for (size_t i = 0; i < 3; i++) {
        if (longest(kernel, 1U << i) == 1)
            axes &= ~(1U << i);
        if (axes >> i & 1)
            PUSH(arena, settings, arena_printf(arena, "reverse:%c", AXES[i]));
    }
    for (const Strips *strips = STRIPS; strips < STRIPS + COUNT_OF(STRIPS); strips++) {
        unsigned needed = strips->across | (strips->along & Z ? Z : strips->along);
        int64_t length = longest(kernel, strips->along);
        for (size_t i = 0; i < COUNT_OF(WIDTHS) && (axes & needed) == needed; i++) {
            // One strip along x is the plain order, and one along y is the same at any width.
            if (strips->along == X ? WIDTHS[i] >= length : WIDTHS[i] / 2 >= length)
                break;
            const char *text = arena_printf(arena, "strips:%s:%" PRId64, strips->name, WIDTHS[i]);
            PUSH(arena, settings, text);
            PUSH(arena, settings,
                 arena_printf(arena, "%s,reverse:%c", text, strips->across == X ? 'x' : 'y'));
        }
    }
    return axes != 0 || REFUSE(error, "it reads the index of no axis that has several blocks");
}

// In what follows, `$` stands for the start of a new register's name.

// `$at` counts blocks in the order in which they start. The last strip may be narrower. Where the
// count would not fit 32 bits, the whole grid keeps its order.
static void add_strips(Text *code, const Order *order) {
    bool folds = order->strips->along & Z;
    char along = order->strips->along == X ? 'x' : 'y';
    char across = order->strips->along == X ? 'y' : 'x';
    text_printf(code, ".reg .b32 $rows, $at, $width, $size, $strip, $first, $step, $t;\n"
                      ".reg .pred $fits;\n");
    text_printf(code, folds ? "mad.lo.u32 $y, $z, $ny, $y;\nmul.lo.u32 $rows, $ny, $nz;\n"
                            : "mov.u32 $rows, $ny;\n");
    const char *length = along == 'x' ? "$nx" : "$rows";
    text_printf(code,
                "mul.hi.u32 $t, $nx, $rows;\n"
                "setp.eq.u32 $fits, $t, 0;\n"
                "mad.lo.u32 $at, $y, $nx, $x;\n"
                "min.u32 $width, %s, %" PRId64 ";\n"
                "mul.lo.u32 $size, $width, %s;\n"
                "div.u32 $strip, $at, $size;\n"
                "mul.lo.u32 $t, $strip, $size;\n"
                "sub.u32 $at, $at, $t;\n"
                "mul.lo.u32 $first, $strip, $width;\n"
                "sub.u32 $t, %s, $first;\n"
                "min.u32 $width, $width, $t;\n"
                "div.u32 $step, $at, $width;\n"
                "mul.lo.u32 $t, $step, $width;\n"
                "sub.u32 $at, $at, $t;\n"
                "@$fits add.u32 $%c, $first, $at;\n"
                "@$fits mov.u32 $%c, $step;\n",
                length, order->width, along == 'x' ? "$rows" : "$nx", length, along, across);
    if (folds)
        text_printf(code, "div.u32 $z, $y, $ny;\nmul.lo.u32 $t, $z, $ny;\nsub.u32 $y, $y, $t;\n");
}

// Leaves the new index of each of the axes in `$x`, `$y` or `$z`.
static const char *index_code(Arena *arena, const Order *order, unsigned axes, const char *prefix) {
    Text code = {.arena = arena};
    for (size_t i = 0; i < 3; i++) {
        char a = AXES[i];
        if (axes >> i & 1)
            text_printf(
                &code,
                ".reg .b32 $%c, $n%c;\nmov.u32 $%c, %%ctaid.%c;\nmov.u32 $n%c, %%nctaid.%c;\n", a,
                a, a, a, a, a);
    }
    if (order->strips)
        add_strips(&code, order);
    for (size_t i = 0; i < 3; i++) {
        char a = AXES[i];
        if (order->reversed >> i & 1)
            text_printf(&code, "sub.u32 $%c, $n%c, $%c;\nsub.u32 $%c, $%c, 1;\n", a, a, a, a, a);
    }
    Text named = {.arena = arena};
    for (size_t i = 0; i + 1 < code.size; i++) { // without the last line end
        bool is_mark = code.data[i] == '$';
        text_append(&named, is_mark ? prefix : &code.data[i], is_mark ? strlen(prefix) : 1);
    }
    return named.data;
}

static void redirect(Arena *arena, const PtxStatement *old, unsigned axes, const char *prefix,
                     PtxWriter *writer) {
    PtxStatement statement = *old;
    statement.operands = (Strings){0};
    for (size_t i = 0; i < old->operands.count; i++) {
        const char *operand = old->operands.items[i];
        const char *axis = text_starts_with(operand, BLOCK_INDEX) ? strchr(operand, '.') + 1 : NULL;
        bool moves = axis && axes >> (*axis - 'x') & 1;
        PUSH(arena, &statement.operands,
             moves ? arena_printf(arena, "%s%s", prefix, axis) : operand);
    }
    ptx_replace(writer, old, ptx_format(arena, &statement));
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    const Order *order = setting;
    unsigned moved = order->reversed;
    if (order->strips)
        moved |= order->strips->along | order->strips->across;
    unsigned read = 0;
    if (!check(arena, kernel, &read, error))
        return false;
    if (!(read & moved))
        return REFUSE(error, "it reads the index of none of these axes");
    const char *prefix = ptx_fresh_prefix(arena, kernel->module);
    const char *code = index_code(arena, order, moved, prefix);
    for (size_t i = 0; i < kernel->calls.functions.count; i++) {
        const PtxFunction *function = kernel->calls.functions.items[i];
        if (!(axes_read_in(function) & moved))
            continue;
        ptx_insert_first(&edits->writer, function, code);
        for (size_t j = 0; j < function->body.count; j++) {
            if (axes_read(&function->body.items[j]) & moved)
                redirect(arena, &function->body.items[j], moved, prefix, &edits->writer);
        }
    }
    return true;
}

const Pass ORDER_PASS = {
    .name = "order",
    .version = 1,
    .form = "strips:x|y|yz:WIDTH, reverse:x|y|z, or several with commas",
    .condition = "blocks neither wait for each other nor form clusters",
    .parse = parse,
    .propose = propose,
    .rewrite = rewrite,
};
