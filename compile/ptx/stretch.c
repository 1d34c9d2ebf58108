#include "compile/ptx/stretch.h"

// Each writes its first operand, and reads the others.
#define ARITHMETIC                                                                                 \
    "add sub mul mad fma div rem neg abs min max rcp sqrt rsqrt ex2 lg2 sin cos tanh cvt mov "     \
    "selp setp and or xor not shl shr shf bfe bfi prmt lop3"

// Nothing is moved past these. setmaxnreg changes how many registers may be live.
#define DEPARTURES "ret exit trap call brkpt setmaxnreg"

const PtxStatement *ptx_unit_find(const PtxFunction *function, const PtxUnit *unit,
                                  const char *stems) {
    for (size_t i = unit->first; i < unit->end; i++) {
        if (ptx_is(&function->body.items[i], stems))
            return &function->body.items[i];
    }
    return NULL;
}

static void add_names(Arena *arena, const char *operand, Strings *names) {
    Strings found = ptx_names(arena, operand);
    for (size_t i = 0; i < found.count; i++) {
        if (found.items[i][0] < '0' || found.items[i][0] > '9')
            PUSH(arena, names, found.items[i]);
    }
}

// A special register may change by itself, and the elements of a vector have several names.
static bool are_plain_registers(const PtxFunction *function, size_t statement,
                                const Strings *names) {
    for (size_t i = 0; i < names->count; i++) {
        const PtxVariable *variable = ptx_variable(function, statement, names->items[i]);
        if (!variable || !variable->is_register ||
            ptx_has(&function->body.items[variable->statement], "v2 v4 v8"))
            return false;
    }
    return true;
}

static void describe(Arena *arena, const PtxFunction *function, PtxUnit *unit) {
    const PtxStatement *head = &function->body.items[unit->first];
    for (const PtxStatement *at = head; at < function->body.items + unit->end; at++) {
        if (at->guard)
            PUSH(arena, &unit->reads, at->guard);
        for (size_t i = 0; i < at->operands.count; i++)
            add_names(arena, at->operands.items[i], i == 0 ? &unit->writes : &unit->reads);
    }
    bool plain = head->kind == PTX_INSTRUCTION &&
                 are_plain_registers(function, unit->first, &unit->reads) &&
                 are_plain_registers(function, unit->first, &unit->writes);
    unit->is_pure = plain && ptx_is(head, ARITHMETIC) && !ptx_has(head, "cc");
    unit->is_shuffle = plain && !head->guard && ptx_is(head, "shfl.sync");
    if (unit->is_pure || unit->is_shuffle)
        return;
    for (size_t i = 0; i < unit->reads.count; i++)
        PUSH(arena, &unit->writes, unit->reads.items[i]);
    unit->reads = unit->writes;
}

static size_t unit_end(const PtxStatements *body, size_t first) {
    const PtxStatement *head = &body->items[first];
    size_t last = first;
    if (head->kind == PTX_BRACE) {
        do
            last++;
        while (body->items[last].kind != PTX_BRACE || body->items[last].scope != head->scope);
    }
    return last + 1;
}

// A label within braces cannot be reached from outside them.
static bool is_straight(const PtxFunction *function, const PtxUnit *unit) {
    if (function->body.items[unit->first].kind == PTX_LABEL ||
        ptx_unit_find(function, unit, DEPARTURES))
        return false;
    for (size_t i = unit->first; i < unit->end; i++) {
        const PtxIndexes *targets = &function->body.items[i].targets;
        for (size_t j = 0; j < targets->count; j++) {
            if (targets->items[j] < unit->first || targets->items[j] >= unit->end)
                return false;
        }
    }
    return true;
}

static bool converges(const PtxStatement *statement) {
    return statement->kind == PTX_INSTRUCTION && !statement->guard &&
           (ptx_is(statement, "bar.sync") || ptx_has(statement, "aligned"));
}

PtxStretches ptx_stretches(Arena *arena, const PtxFunction *function, const PtxFlow *flow) {
    const PtxStatements *body = &function->body;
    PtxStretches stretches = {0};
    PtxStretch stretch = {0};
    const PtxBasicBlock *block = flow->blocks.items;
    for (size_t at = 1; at + 1 < body->count;) {
        PtxUnit unit = {at, unit_end(body, at)};
        bool straight = is_straight(function, &unit);
        while (block->end <= at)
            block++;
        if (straight) {
            describe(arena, function, &unit);
            stretch.in_loop |= (unit.is_pure || unit.is_shuffle) && block->loop != PTX_NOWHERE;
            stretch.is_converged |= converges(&body->items[at]);
            PUSH(arena, &stretch.units, unit);
        }
        at = unit.end;
        if (stretch.units.count > 0 && (!straight || at + 1 == body->count)) {
            PUSH(arena, &stretches, stretch);
            stretch = (PtxStretch){0};
        }
    }
    return stretches;
}
