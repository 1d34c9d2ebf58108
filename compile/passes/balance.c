// Turns a chain of maxima or minima into a tree, so that each does not wait for the one before.
// Unlike a sum, a maximum has the same bits in any order.
//
//     max(max(max(a, b), c), d)   becomes   max(max(a, b), max(c, d))
#include "compile/passes/pass.h"
#include "compile/ptx/stretch.h"

#include <string.h>

enum {
    LEAST_LINKS = 4
};

typedef struct {
    size_t mentions; // in the whole entry
    size_t written;  // the last unit so far that may write it, counting from 1 through the entry
    struct Chain *chain; // that it is the result of so far; may be NULL
} Register;

typedef struct Chain {
    const PtxStretch *stretch;
    LIST(const PtxStatement *) links;
    Strings leaves;
    PtxIndexes read_at; // for each leaf, the unit that reads it
} Chain;

typedef struct {
    Arena *arena;
    const PtxFunction *entry;
    Map registers;
    LIST(Chain *) chains;
    size_t now;   // the present unit
    size_t fence; // the last unit so far that has a wgmma.fence
} Balancer;

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    static const char *const NAMES[] = {"max", "min"};
    return pass_parse_words(arena, text, "instruction", NAMES, COUNT_OF(NAMES), setting, error);
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    (void)kernel;
    (void)error;
    PUSH(arena, settings, "max,min");
    return true;
}

static Register *find(Balancer *balancer, const char *name) {
    Register *found = map_get(&balancer->registers, name, strlen(name));
    if (!found) {
        found = NEW(balancer->arena, Register);
        map_put(&balancer->registers, name, strlen(name), found);
    }
    return found;
}

static void count_mentions(Balancer *balancer) {
    const PtxStatements *body = &balancer->entry->body;
    for (const PtxStatement *at = body->items; at < body->items + body->count; at++) {
        for (size_t i = 0; at->kind == PTX_INSTRUCTION && i < at->operands.count; i++) {
            Strings names = ptx_names(balancer->arena, at->operands.items[i]);
            for (size_t j = 0; j < names.count; j++)
                find(balancer, names.items[j])->mentions++;
        }
    }
}

static bool is_link(const PtxStatement *statement, unsigned kinds) {
    const char *type = strchr(statement->opcode, '.');
    return type && !statement->guard && statement->operands.count == 3 &&
           ((kinds & 1 && ptx_is(statement, "max")) || (kinds & 2 && ptx_is(statement, "min"))) &&
           text_among(type + 1, "f32 ftz.f32 NaN.f32 ftz.NaN.f32 s32 u32");
}

// The tree stands where the last link does, so the leaves must have kept their values until then.
// Nor may one be read after the fence of a wgmma that uses it.
static bool continues(Balancer *balancer, const PtxStretch *stretch, const PtxStatement *link,
                      const Register *operand) {
    const Chain *chain = operand->chain;
    if (!chain || operand->mentions != 2 || chain->stretch != stretch ||
        chain->read_at.items[0] < balancer->fence ||
        strcmp(chain->links.items[0]->opcode, link->opcode) != 0)
        return false;
    for (size_t i = 0; i < chain->leaves.count; i++) {
        if (find(balancer, chain->leaves.items[i])->written >= chain->read_at.items[i])
            return false;
    }
    return true;
}

static void add_link(Balancer *balancer, const PtxStretch *stretch, const PtxStatement *link) {
    enum {
        MOST_LINKS = 256
    };
    Arena *arena = balancer->arena;
    Chain *chain = NULL;
    size_t joint = 0;
    for (size_t i = 1; i <= 2 && !chain; i++) {
        const Register *operand = find(balancer, link->operands.items[i]);
        if (continues(balancer, stretch, link, operand) &&
            operand->chain->links.count < MOST_LINKS) {
            chain = operand->chain;
            joint = i;
        }
    }
    if (!chain) {
        chain = arena_copy(arena, &(Chain){stretch}, sizeof *chain);
        PUSH(arena, &balancer->chains, chain);
    }
    PUSH(arena, &chain->links, link);
    for (size_t i = 1; i <= 2; i++) {
        if (i == joint)
            continue;
        PUSH(arena, &chain->leaves, link->operands.items[i]);
        PUSH(arena, &chain->read_at, balancer->now);
    }
    find(balancer, link->operands.items[0])->chain = chain;
}

// The links' own registers hold the inner results, and the last one's the whole.
static void write_tree(Arena *arena, const Chain *chain, PtxWriter *writer) {
    Strings values = chain->leaves;
    Text tree = {.arena = arena};
    for (size_t i = 0; i < chain->links.count; i++) {
        const PtxStatement *link = chain->links.items[i];
        text_separate(&tree, "\n");
        text_printf(&tree, "%s %s, %s, %s;", link->opcode, link->operands.items[0],
                    values.items[2 * i], values.items[2 * i + 1]);
        PUSH(arena, &values, link->operands.items[0]);
        if (i + 1 < chain->links.count)
            ptx_remove(writer, link);
        else
            ptx_replace(writer, link, tree.data);
    }
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    Balancer balancer = {arena, kernel->entry, {.arena = arena}};
    count_mentions(&balancer);
    PtxStretches stretches = ptx_stretches(arena, kernel->entry, &kernel->flow);
    for (size_t i = 0; i < stretches.count; i++) {
        const PtxStretch *stretch = &stretches.items[i];
        for (size_t j = 0; j < stretch->units.count; j++) {
            const PtxUnit *unit = &stretch->units.items[j];
            const PtxStatement *statement = &kernel->entry->body.items[unit->first];
            balancer.now++;
            if (ptx_unit_find(kernel->entry, unit, "wgmma.fence"))
                balancer.fence = balancer.now;
            if (unit->is_pure && is_link(statement, *(const unsigned *)setting))
                add_link(&balancer, stretch, statement);
            for (size_t k = 0; k < unit->writes.count; k++)
                find(&balancer, unit->writes.items[k])->written = balancer.now;
        }
    }
    bool any = false;
    for (size_t i = 0; i < balancer.chains.count; i++) {
        const Chain *chain = balancer.chains.items[i];
        if (chain->links.count >= LEAST_LINKS)
            write_tree(arena, chain, &edits->writer);
        any |= chain->links.count >= LEAST_LINKS;
    }
    return any || REFUSE(error, "it has no chain of %d or more", LEAST_LINKS);
}

const Pass BALANCE_PASS = {
    .name = "balance",
    .version = 1,
    .form = "max, min, or both with a comma",
    .condition = "always, since nothing else reads a chain's inner results",
    .parse = parse,
    .propose = propose,
    .rewrite = rewrite,
};
