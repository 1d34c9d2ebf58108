// origins.h says which reads go through the pointer. That the address of one varies proves nothing,
// since a stride may be 0 or a condition false. So the integer instructions that lead to those
// reads are worked out for one thread at a time, from the launch's arguments.
//
// What comes from memory is not known. At a branch on such a value the thread goes on where the two
// ways meet, and forgets what either writes. So any read that it does arrive at is certain.
#include "compile/ptx/overreads.h"

#include "compile/ptx/arithmetic.h"
#include "compile/ptx/flow.h"

#include <ctype.h>
#include <string.h>

enum {
    MOST_WORK = 1 << 23, // steps, for one launch
    MOST_COPIES = 8,     // between the load of a pointer and a plain read through it
};

// A register or a literal.
typedef struct {
    PtxNumber number;
    bool matters;                // to a read or a branch
    size_t writes;               // the statements that do so
    const struct Step *writer;   // the last of them
    const PtxArgumentLoad *load; // if one of them is an ld.param
} Cell;

// A statement, with its operands looked up.
typedef struct Step {
    const PtxStatement *statement;
    PtxArithmetic arithmetic;
    LIST(Cell *) targets;
    Cell *sources[PTX_MOST_SOURCES]; // of a read, the base of its address and the bytes it reads
    Cell *guard;
    bool is_shuffle;
    bool is_read; // through the pointer, and not plainly within its bytes
    int64_t displacement;
    bool matters;
} Step;

typedef struct {
    LIST(const Step *) steps; // those that matter
    bool has_fork;
    PtxFork fork;
} Block;

struct PtxOverreads {
    Arena *arena;
    const PtxFunction *entry;
    PtxPlace pointer;
    int64_t bytes;
    PtxOrigins origins;
    PtxFlow flow;
    Map cells;              // from the scope and name
    LIST(Cell *) registers; // those that matter
    Step *steps;            // for each statement
    Block *blocks;
    size_t line;  // of the first read
    bool is_lost; // the reads cannot be followed

    // Of the launch that is being looked at.
    const PtxLaunch *launch;
    PtxNumber base;
    uint32_t lane;
    size_t work;
    PtxOverread found;
};

static const PtxNumber NOT_KNOWN = {0};

static Cell *named_cell(PtxOverreads *reads, const char *key) {
    Cell *cell = map_get(&reads->cells, key, strlen(key));
    if (!cell) {
        cell = NEW(reads->arena, Cell);
        map_put(&reads->cells, key, strlen(key), cell);
        int64_t literal = 0;
        cell->number.known = ptx_integer(key, &literal);
        cell->number.bits = (uint64_t)literal;
    }
    return cell;
}

static Cell *find_cell(PtxOverreads *reads, size_t statement, const char *name) {
    const PtxVariable *variable = ptx_variable(reads->entry, statement, name);
    return named_cell(reads,
                      variable ? arena_printf(reads->arena, "%zu %s", variable->scope->first, name)
                               : name);
}

static void add_step(PtxOverreads *reads, size_t index) {
    const PtxStatement *statement = &reads->entry->body.items[index];
    const Strings *operands = &statement->operands;
    Step *step = &reads->steps[index];
    *step = (Step){statement, .is_shuffle = ptx_is(statement, "shfl.sync.idx")};
    step->guard = find_cell(reads, index, statement->guard ? statement->guard : "1");
    for (size_t i = 0; i < PTX_MOST_SOURCES; i++)
        step->sources[i] = named_cell(reads, "");
    if (statement->kind != PTX_INSTRUCTION || operands->count == 0 || *operands->items[0] == '[')
        return;
    Strings names = ptx_names(reads->arena, operands->items[0]);
    for (size_t i = 0; i < names.count; i++) {
        if (!ptx_variable(reads->entry, index, names.items[i]))
            continue;
        Cell *target = find_cell(reads, index, names.items[i]);
        target->writes++;
        target->writer = step;
        PUSH(reads->arena, &step->targets, target);
    }
    if (names.count == 1)
        step->arithmetic = ptx_arithmetic(statement);
    for (size_t i = 0; i < PTX_MOST_SOURCES && i + 1 < operands->count; i++) {
        if (step->arithmetic.kind || step->is_shuffle)
            step->sources[i] = find_cell(reads, index, operands->items[i + 1]);
    }
}

// How many bytes the statement reads. A cp.async may have a second size, which 0 turns off.
static Cell *find_size(PtxOverreads *reads, size_t index) {
    const PtxStatement *statement = &reads->entry->body.items[index];
    const Strings *operands = &statement->operands;
    if (ptx_is(statement, "cp")) {
        size_t given = operands->count - ptx_has(statement, "L2::cache_hint");
        size_t at = given == 4 && !ptx_has(statement, "bulk") ? 3 : 2;
        const char *size = at < operands->count ? operands->items[at] : "";
        const PtxVariable *variable = ptx_variable(reads->entry, index, size);
        return find_cell(reads, index, variable && variable->bytes == 0 ? "" : size);
    }
    const char *dot = strrchr(statement->opcode, '.');
    const char *vector = strstr(statement->opcode, ".v");
    while (vector && !isdigit((unsigned char)vector[2]))
        vector = strstr(vector + 1, ".v");
    int bytes = (int)ptx_type_bytes(dot ? dot + 1 : "") * (vector ? vector[2] - '0' : 1);
    return named_cell(reads, bytes > 0 ? arena_printf(reads->arena, "%d", bytes) : "");
}

static bool is_within(const PtxOverreads *reads, int64_t offset, uint64_t size) {
    return offset >= 0 && offset <= reads->bytes && size <= (uint64_t)(reads->bytes - offset);
}

// Whether the register is only ever an argument as it was passed.
static bool is_argument(const Cell *cell) {
    for (int i = 0; i < MOST_COPIES && cell->writes == 1; i++) {
        if (cell->load)
            return true;
        if (!ptx_is(cell->writer->statement, "mov cvta"))
            return false;
        cell = cell->writer->sources[0];
    }
    return false;
}

static void add_read(PtxOverreads *reads, const PtxOperandAccess *use) {
    Step *step = &reads->steps[use->statement];
    const char *text = step->statement->operands.items[use->access.address] + 1;
    size_t length = strcspn(text, "+-]");
    const char *rest = text + length + (text[length] == '+');
    rest = arena_copy(reads->arena, rest, strcspn(rest, "]"));
    Cell *size = find_size(reads, use->statement);
    Cell *base = named_cell(reads, "");
    if (*rest == '\0' || ptx_integer(rest, &step->displacement))
        base = find_cell(reads, use->statement, arena_copy(reads->arena, text, length));
    if (is_argument(base) && size->number.known &&
        is_within(reads, step->displacement, size->number.bits))
        return;
    step->is_read = true;
    step->sources[0] = base;
    step->sources[1] = size;
    reads->line = reads->line > 0 ? reads->line : step->statement->line;
}

static void mark_cell(PtxOverreads *reads, Cell *cell) {
    if (!cell->matters && cell->writes > 0)
        PUSH(reads->arena, &reads->registers, cell);
    cell->matters = true;
}

// Leaves out the steps that no read and no branch depends on, which are most.
static void choose_steps(PtxOverreads *reads) {
    for (size_t marked = SIZE_MAX; marked != reads->registers.count;) {
        marked = reads->registers.count;
        for (size_t i = reads->entry->body.count; i-- > 0;) {
            Step *step = &reads->steps[i];
            step->matters |= step->is_read || ptx_is(step->statement, PTX_JUMPS);
            for (size_t j = 0; j < step->targets.count; j++)
                step->matters |= step->targets.items[j]->matters;
            if (!step->matters)
                continue;
            mark_cell(reads, step->guard);
            for (size_t j = 0; j < PTX_MOST_SOURCES; j++)
                mark_cell(reads, step->sources[j]);
        }
    }
    reads->blocks = NEW_ARRAY(reads->arena, Block, reads->flow.blocks.count);
    for (size_t i = 0; i < reads->flow.blocks.count; i++) {
        const PtxBasicBlock *block = &reads->flow.blocks.items[i];
        for (size_t j = block->first; j < block->end; j++) {
            if (reads->steps[j].matters)
                PUSH(reads->arena, &reads->blocks[i].steps, &reads->steps[j]);
        }
    }
}

PtxOverreads *ptx_overreads(Arena *arena, const PtxModule *module, const PtxFunction *entry,
                            PtxPlace pointer, int64_t bytes) {
    PtxOverreads *reads = NEW(arena, PtxOverreads);
    *reads =
        (PtxOverreads){arena, entry, pointer, bytes, ptx_origins(arena, entry), .cells = {arena}};
    reads->steps = NEW_ARRAY(arena, Step, entry->body.count);
    for (size_t i = 0; i < entry->body.count; i++)
        add_step(reads, i);
    bool loaded = false;
    bool traced = false;
    for (size_t i = 0; i < reads->origins.loads.count; i++) {
        const PtxArgumentLoad *load = &reads->origins.loads.items[i];
        find_cell(reads, load->statement, load->target)->load = load;
        loaded |= ptx_same_place(load->place, pointer);
    }
    for (size_t i = 0; i < reads->origins.accesses.count; i++) {
        const PtxOperandAccess *use = &reads->origins.accesses.items[i];
        if (use->access.reads && ptx_same_place(use->place, pointer)) {
            add_read(reads, use);
            traced = true;
        }
    }
    if (reads->line == 0 && (traced || !loaded))
        return NULL;
    Error too_deep = {0};
    reads->is_lost = !traced || !ptx_flow(arena, module, entry, &reads->flow, &too_deep);
    error_clear(&too_deep);
    if (!reads->is_lost)
        choose_steps(reads);
    return reads;
}

// One load may take several small arguments, or a part of a large one.
static PtxNumber load_argument(const PtxLaunch *launch, PtxPlace place, const char *type) {
    int64_t bytes = ptx_type_bytes(type);
    int64_t covered = 0;
    uint64_t bits = 0;
    for (size_t i = 0; i < launch->arguments.count && bytes <= 8; i++) {
        const PtxArgument *argument = &launch->arguments.items[i];
        for (int64_t j = 0; argument->place.parameter == place.parameter && j < bytes; j++) {
            int64_t at = place.offset + j - argument->place.offset;
            if (at < 0 || at >= argument->bytes)
                continue;
            bits |= (argument->bits >> (8 * at) & UINT8_MAX) << (8 * j);
            covered++;
        }
    }
    if (covered != bytes)
        return NOT_KNOWN;
    return (PtxNumber){true, (uint64_t)argument_extend((int64_t)bits, bytes, *type == 's')};
}

static void note(PtxOverreads *reads, PtxVerdict verdict, size_t line, int64_t byte) {
    if (verdict > reads->found.verdict)
        reads->found = (PtxOverread){verdict, line, byte};
}

static void check_read(PtxOverreads *reads, const Step *step, bool certain) {
    PtxNumber address = step->sources[0]->number;
    PtxNumber size = step->sources[1]->number;
    int64_t offset = (int64_t)(address.bits + (uint64_t)step->displacement - reads->base.bits);
    bool known = address.known && size.known && reads->base.known;
    if ((size.known && size.bits == 0) || (known && is_within(reads, offset, size.bits)))
        return;
    note(reads, known && certain ? PTX_BEYOND : PTX_MAYBE_BEYOND, step->statement->line,
         is_within(reads, offset, 0) ? reads->bytes : offset);
}

static PtxNumber guard_of(const Step *step) {
    PtxNumber guard = step->guard->number;
    return (PtxNumber){guard.known, (guard.bits != 0) != step->statement->negated};
}

static PtxNumber result_of(const PtxOverreads *reads, const Step *step, size_t target) {
    const PtxArgumentLoad *load = step->targets.items[target]->load;
    if (load && &reads->steps[load->statement] == step)
        return load_argument(reads->launch, load->place, load->type);
    PtxNumber sources[PTX_MOST_SOURCES];
    for (size_t i = 0; i < PTX_MOST_SOURCES; i++)
        sources[i] = step->sources[i]->number;
    // The first lane knows what it hands to its warp.
    if (step->is_shuffle && target == 0 && reads->lane == 0 && sources[1].known &&
        sources[1].bits == 0)
        return sources[0];
    return ptx_arithmetic_apply(&step->arithmetic, sources);
}

static void take_step(PtxOverreads *reads, const Step *step) {
    PtxNumber guard = guard_of(step);
    if (guard.known && !guard.bits)
        return;
    if (step->is_read)
        check_read(reads, step, guard.known);
    for (size_t i = 0; i < step->targets.count; i++)
        step->targets.items[i]->number = guard.known ? result_of(reads, step, i) : NOT_KNOWN;
}

// Returns the basic block where the ways from this one meet.
static size_t skip_fork(PtxOverreads *reads, size_t index) {
    Block *from = &reads->blocks[index];
    if (!from->has_fork)
        from->fork = ptx_flow_fork(reads->arena, &reads->flow, reads->entry, index);
    from->has_fork = true;
    for (size_t i = 0; i < from->fork.between.count; i++) {
        const Block *block = &reads->blocks[from->fork.between.items[i]];
        reads->work += 1 + block->steps.count;
        for (size_t j = 0; j < block->steps.count; j++) {
            const Step *step = block->steps.items[j];
            if (step->is_read)
                note(reads, PTX_MAYBE_BEYOND, step->statement->line, 0);
            for (size_t k = 0; k < step->targets.count; k++)
                step->targets.items[k]->number = NOT_KNOWN;
        }
    }
    return from->fork.join;
}

// PTX_NOWHERE if the thread ends.
static size_t next_block(PtxOverreads *reads, size_t index) {
    const PtxBasicBlock *block = &reads->flow.blocks.items[index];
    const Step *last = &reads->steps[block->end - 1];
    PtxNumber guard = guard_of(last);
    if (!last->matters || !ptx_is(last->statement, PTX_JUMPS) || (guard.known && !guard.bits))
        return index + 1 < reads->flow.blocks.count ? index + 1 : PTX_NOWHERE;
    size_t targets = last->statement->targets.count;
    if (!guard.known || targets > 1)
        return skip_fork(reads, index);
    return targets == 1 ? block->successors.items[block->successors.count - 1] : PTX_NOWHERE;
}

static void follow_thread(PtxOverreads *reads) {
    for (size_t i = 0; i < reads->registers.count; i++)
        reads->registers.items[i]->number = NOT_KNOWN;
    for (size_t at = 0; at != PTX_NOWHERE && reads->found.verdict != PTX_BEYOND;
         at = next_block(reads, at)) {
        const Block *block = &reads->blocks[at];
        reads->work += 1 + block->steps.count;
        if (reads->work > MOST_WORK) {
            note(reads, PTX_MAYBE_BEYOND, reads->line, 0);
            return;
        }
        for (size_t i = 0; i < block->steps.count; i++)
            take_step(reads, block->steps.items[i]);
    }
}

static void set_special(PtxOverreads *reads, const char *name, uint32_t value) {
    named_cell(reads, name)->number = (PtxNumber){true, value};
}

static void place_thread(PtxOverreads *reads, bool in_last_block, uint32_t thread) {
    static const char *const NAMES[][4] = {
        {"%tid.x", "%ntid.x", "%ctaid.x", "%nctaid.x"},
        {"%tid.y", "%ntid.y", "%ctaid.y", "%nctaid.y"},
        {"%tid.z", "%ntid.z", "%ctaid.z", "%nctaid.z"},
    };
    const PtxLaunch *launch = reads->launch;
    reads->lane = thread % 32;
    set_special(reads, "%laneid", reads->lane);
    for (size_t i = 0; i < 3; i++) {
        set_special(reads, NAMES[i][0], thread % launch->block[i]);
        set_special(reads, NAMES[i][1], launch->block[i]);
        set_special(reads, NAMES[i][2], in_last_block ? launch->grid[i] - 1 : 0);
        set_special(reads, NAMES[i][3], launch->grid[i]);
        thread /= launch->block[i];
    }
}

PtxOverread ptx_overreads_find(PtxOverreads *reads, const PtxLaunch *launch) {
    if (reads->is_lost)
        return (PtxOverread){PTX_MAYBE_BEYOND};
    uint32_t threads = launch->block[0] * launch->block[1] * launch->block[2];
    reads->launch = launch;
    reads->base = load_argument(launch, reads->pointer, "u64");
    reads->work = 0;
    reads->found = (PtxOverread){threads > 0 ? PTX_WITHIN : PTX_MAYBE_BEYOND, reads->line};
    for (uint32_t i = 0; i < 2 * threads && reads->found.verdict != PTX_BEYOND; i++) {
        place_thread(reads, i % 2 == 1, i / 2);
        follow_thread(reads);
    }
    return reads->found;
}
