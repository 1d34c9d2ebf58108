// Moves a loop's arithmetic down, past something that does not need its results.
//
// ptxas schedules one basic block at a time, and a wait for an mbarrier is a loop that ends one.
// With `waits`, the arithmetic before such a wait joins that after it, so that ptxas can interleave
// the two. With `wgmma`, whatever a group of matrix instructions does not need is computed while
// they run. In attention, that is the sum of each row's weights. With `split`, each wgmma of a
// group starts as soon as its own registers are ready, and those of the next are computed
// meanwhile.
#include "compile/passes/pass.h"
#include "compile/ptx/stretch.h"

#include <string.h>

enum {
    WAITS = 1,
    WGMMA = 2,
    SPLIT = 4,
    REACH = 4096 // the most units that anything is moved past
};

typedef struct {
    const PtxUnit *unit;
    bool moved;
} Slot;

typedef struct {
    Arena *arena;
    const PtxFunction *entry;
    unsigned kinds;
    // The registers that any wgmma uses while it runs. One that is only the first factor of one
    // wgmma leads to that statement, and any other to the entry's first.
    Map fragments;
} Sinker;

// What the units that stay do, from some place down to the one that is passed.
typedef struct {
    Map read;
    Map written;
    bool has_fence; // which a later wgmma may count on, for any of its registers
} Obstacles;

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    static const char *const NAMES[] = {"waits", "wgmma", "split"};
    return pass_parse_words(arena, text, "place", NAMES, COUNT_OF(NAMES), setting, error);
}

static bool takes_registers(const PtxStatement *statement) {
    return ptx_is(statement, "wgmma.mma_async") && !statement->guard &&
           statement->operands.count > 1 && statement->operands.items[1][0] == '{';
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    size_t before = settings->count;
    if (ptx_find(&kernel->entry->body, "mbarrier.try_wait mbarrier.test_wait"))
        PUSH(arena, settings, "waits");
    if (ptx_find(&kernel->entry->body, "wgmma.commit_group"))
        PUSH(arena, settings, "wgmma");
    size_t factors = 0;
    for (size_t i = 0; i < kernel->entry->body.count; i++)
        factors += takes_registers(&kernel->entry->body.items[i]);
    if (factors > 1)
        PUSH(arena, settings, "split");
    return settings->count > before || REFUSE(error, "it has no wgmma, and waits for no mbarrier");
}

static const char *axis(Arena *arena, const char *setting) {
    return arena_printf(arena, "sink %s", setting);
}

static void add_all(Map *set, const Strings *names) {
    for (size_t i = 0; i < names->count; i++)
        map_put(set, names->items[i], strlen(names->items[i]), set);
}

static bool has_any(const Map *set, const Strings *names) {
    for (size_t i = 0; i < names->count; i++) {
        if (map_get(set, names->items[i], strlen(names->items[i])))
            return true;
    }
    return false;
}

static void find_fragments(Sinker *sinker) {
    const PtxStatements *body = &sinker->entry->body;
    for (const PtxStatement *at = body->items; at < body->items + body->count; at++) {
        for (size_t i = 0; ptx_is(at, "wgmma.mma_async") && i < at->operands.count; i++) {
            if (at->operands.items[i][0] != '{')
                continue;
            Strings names = ptx_names(sinker->arena, at->operands.items[i]);
            for (size_t j = 0; j < names.count; j++) {
                size_t length = strlen(names.items[j]);
                bool own = i == 1 && takes_registers(at) &&
                           !map_get(&sinker->fragments, names.items[j], length);
                map_put(&sinker->fragments, names.items[j], length,
                        (void *)(own ? at : body->items));
            }
        }
    }
}

// With `split`, a wgmma that follows the unit in its stretch gets a fence of its own.
static bool needs_fence(const Sinker *sinker, const PtxStretch *stretch, const PtxUnit *unit,
                        const Strings *names) {
    const PtxStatement *body = sinker->entry->body.items;
    const PtxStatement *first = body + unit->end;
    const PtxStatement *end = body + stretch->units.items[stretch->units.count - 1].end;
    for (size_t i = 0; i < names->count; i++) {
        const PtxStatement *user =
            map_get(&sinker->fragments, names->items[i], strlen(names->items[i]));
        if (user && !(sinker->kinds & SPLIT && user >= first && user < end))
            return true;
    }
    return false;
}

// A shuffle waits for the rest of its warp, so it moves only where that runs the same code.
static bool may_pass(const Sinker *sinker, const PtxStretch *stretch, const PtxUnit *unit,
                     const Obstacles *obstacles) {
    if (!unit->is_pure && !(unit->is_shuffle && stretch->is_converged))
        return false;
    if (obstacles->has_fence && (needs_fence(sinker, stretch, unit, &unit->reads) ||
                                 needs_fence(sinker, stretch, unit, &unit->writes)))
        return false;
    return !has_any(&obstacles->written, &unit->reads) &&
           !has_any(&obstacles->written, &unit->writes) &&
           !has_any(&obstacles->read, &unit->writes);
}

// Puts all that can pass the unit at `place` right after it. Both kinds keep their order.
static void sink_past(const Sinker *sinker, const PtxStretch *stretch, Slot *slots, size_t place) {
    Arena scratch = {0};
    Obstacles obstacles = {{.arena = &scratch}, {.arena = &scratch}};
    LIST(Slot) staying = {0};
    size_t free_end = place + 1;
    for (size_t i = place + 1; i-- > 0 && place - i < REACH;) {
        Slot slot = slots[i];
        if (may_pass(sinker, stretch, slot.unit, &obstacles)) {
            slots[--free_end] = (Slot){slot.unit, true};
            continue;
        }
        add_all(&obstacles.read, &slot.unit->reads);
        add_all(&obstacles.written, &slot.unit->writes);
        obstacles.has_fence |= ptx_unit_find(sinker->entry, slot.unit, "wgmma.fence") != NULL;
        PUSH(&scratch, &staying, slot);
    }
    for (size_t i = 0; i < staying.count; i++)
        slots[--free_end] = staying.items[i];
    arena_free(&scratch);
}

static unsigned kind_of(const PtxFunction *entry, const PtxUnit *unit) {
    if (ptx_unit_find(entry, unit, "wgmma.commit_group"))
        return WGMMA;
    const PtxStatement *product = ptx_unit_find(entry, unit, "wgmma.mma_async");
    if (product)
        return takes_registers(product) ? SPLIT : 0;
    bool waits = ptx_unit_find(entry, unit, "mbarrier.try_wait mbarrier.test_wait") &&
                 ptx_unit_find(entry, unit, "bra");
    return waits ? WAITS : 0;
}

// Returns whether anything has moved.
static bool write_moves(const Sinker *sinker, const Slot *slots, size_t count, PtxWriter *writer) {
    const PtxStatement *body = sinker->entry->body.items;
    const PtxUnit *passed = NULL;
    bool any = false;
    bool fenced = true;
    for (const Slot *slot = slots; slot < slots + count; slot++) {
        bool has_product = ptx_unit_find(sinker->entry, slot->unit, "wgmma.mma_async");
        if (sinker->kinds & SPLIT && has_product && !fenced)
            ptx_insert_before(writer, &body[slot->unit->first], "wgmma.fence.sync.aligned;");
        fenced |= has_product || ptx_is(&body[slot->unit->first], "wgmma.fence");
        passed = slot->moved ? passed : slot->unit;
        if (!slot->moved || !passed)
            continue;
        fenced = false;
        ptx_remove(writer, &body[slot->unit->first]);
        ptx_insert_after(writer, &body[passed->end - 1],
                         ptx_format(sinker->arena, &body[slot->unit->first]));
        any = true;
    }
    return any;
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    Sinker sinker = {arena, kernel->entry, *(const unsigned *)setting, {.arena = arena}};
    find_fragments(&sinker);
    PtxStretches stretches = ptx_stretches(arena, kernel->entry, &kernel->flow);
    bool any = false;
    for (size_t i = 0; i < stretches.count; i++) {
        const PtxStretch *stretch = &stretches.items[i];
        Slot *slots = NEW_ARRAY(arena, Slot, stretch->units.count);
        for (size_t j = 0; j < stretch->units.count; j++) {
            slots[j].unit = &stretch->units.items[j];
            if (stretch->in_loop && sinker.kinds & kind_of(kernel->entry, slots[j].unit))
                sink_past(&sinker, stretch, slots, j);
        }
        any |= write_moves(&sinker, slots, stretch->units.count, &edits->writer);
    }
    return any || REFUSE(error, "no loop has arithmetic that can pass one");
}

const Pass SINK_PASS = {
    .name = "sink",
    .version = 1,
    .form = "waits, wgmma, split, or several with commas",
    .condition = "always, since an instruction passes none that it shares a result with",
    .parse = parse,
    .propose = propose,
    .axis = axis,
    .rewrite = rewrite,
};
