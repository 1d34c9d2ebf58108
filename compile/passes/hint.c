// Cache and prefetch hints on the accesses to one operand. A hint replaces any of its kind that an
// instruction has. Accesses that order memory, and those that name no state space, are left alone.
#include "compile/passes/pass.h"

#include <string.h>

enum {
    RELEASE_OF_HINTED_COPIES = 1305
};

// The instructions that take hints.
enum {
    LOAD = 1,
    STORE = 2,
    COPY = 4, // cp.async
    BULK = 8, // cp.async.bulk, with or without a tensor map
};

// The kinds of suffix, in the order in which PTX writes them.
typedef enum {
    SUFFIX_EARLY,
    SUFFIX_NC,
    SUFFIX_L1,
    SUFFIX_POLICY, // .L2::cache_hint, with an operand from createpolicy
    SUFFIX_PREFETCH,
    SUFFIX_TYPE,
} Suffix;

typedef struct {
    const char *name;
    Suffix suffix;
    unsigned forms;
    PassNeeds needs;
    bool proposed;
} Hint;

static const Hint HINTS[] = {
    {"L2::evict_first", SUFFIX_POLICY, LOAD | STORE | COPY | BULK, {704, 1104, 80}, true},
    {"L2::evict_last", SUFFIX_POLICY, LOAD | STORE | COPY | BULK, {704, 1104, 80}, true},
    {"L2::evict_unchanged", SUFFIX_POLICY, LOAD | STORE | COPY | BULK, {704, 1104, 80}},
    {"L2::64B", SUFFIX_PREFETCH, LOAD | COPY, {704, 1104, 75}},
    {"L2::128B", SUFFIX_PREFETCH, LOAD | COPY, {704, 1104, 75}, true},
    {"L2::256B", SUFFIX_PREFETCH, LOAD | COPY, {704, 1104, 80}, true},
    {"L1::no_allocate", SUFFIX_L1, LOAD | STORE, {704, 1104, 70}, true},
    {"L1::evict_first", SUFFIX_L1, LOAD | STORE, {704, 1104, 70}},
    {"L1::evict_last", SUFFIX_L1, LOAD | STORE, {704, 1104, 70}},
    {"nc", SUFFIX_NC, LOAD, {301, 500, 32}, true},
};

typedef struct {
    PtxPlace place;
    const Hint *hint;
} Term;

typedef LIST(Term) Terms;

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    Terms *terms = NEW(arena, Terms);
    *setting = terms;
    ArgumentTerms given = {0};
    if (!argument_parse_terms(arena, text, &given, error))
        return false;
    for (size_t i = 0; i < given.count; i++) {
        const char *name = given.items[i].value;
        const char *names[COUNT_OF(HINTS)];
        Term term = {given.items[i].place};
        for (size_t j = 0; j < COUNT_OF(HINTS); j++) {
            names[j] = HINTS[j].name;
            term.hint = strcmp(name, names[j]) == 0 ? &HINTS[j] : term.hint;
        }
        if (!term.hint)
            return REFUSE(error, "there is no hint '%s'; %s", name,
                          text_suggest(arena, name, names, COUNT_OF(HINTS)));
        for (const Term *other = terms->items; i > 0 && other < terms->items + i; other++) {
            if (ptx_same_place(other->place, term.place) &&
                other->hint->suffix == term.hint->suffix)
                return REFUSE(error, "one operand cannot have both %s and %s", other->hint->name,
                              name);
        }
        PUSH(arena, terms, term);
    }
    return true;
}

static unsigned form_of(const PtxStatement *statement) {
    if (!ptx_has(statement, "global") ||
        ptx_has(statement, "volatile relaxed acquire release mmio cp_mask"))
        return 0;
    if (ptx_is(statement, "cp.async.bulk cp.reduce.async.bulk.tensor"))
        return BULK;
    if (ptx_is(statement, "cp.async"))
        return COPY;
    return ptx_is(statement, "ld") ? LOAD : ptx_is(statement, "st") ? STORE : 0;
}

// Whether the instruction can have the hint, and does not yet.
static bool takes(const PtxStatement *statement, const Hint *hint) {
    if (!(form_of(statement) & hint->forms) || ptx_has(statement, hint->name))
        return false;
    if (hint->suffix == SUFFIX_L1)
        return !ptx_has(statement, "ca cg cs lu cv wb wt");
    return hint->suffix != SUFFIX_NC || !ptx_has(statement, "cg lu cv weak");
}

static bool applies(const PassKernel *kernel, const PtxOperandAccess *use, const Term *term) {
    return ptx_same_place(use->place, term->place) &&
           takes(&kernel->entry->body.items[use->statement], term->hint);
}

// The instructions that the term would change, as a set of forms.
static unsigned forms_changed(const PassKernel *kernel, const Term *term) {
    unsigned forms = 0;
    for (size_t i = 0; i < kernel->origins.accesses.count; i++) {
        const PtxOperandAccess *use = &kernel->origins.accesses.items[i];
        if (applies(kernel, use, term))
            forms |= form_of(&kernel->entry->body.items[use->statement]);
    }
    return forms;
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    PtxPlaces places = {0};
    for (size_t i = 0; i < kernel->origins.accesses.count; i++) {
        if (kernel->origins.accesses.items[i].place.parameter != PTX_NOWHERE)
            PUSH(arena, &places, kernel->origins.accesses.items[i].place);
    }
    argument_choose(&places);
    size_t before = settings->count;
    for (size_t i = 0; i < places.count; i++) {
        PtxPlace place = places.items[i];
        for (const Hint *hint = HINTS; hint < HINTS + COUNT_OF(HINTS); hint++) {
            bool lasts = hint->suffix != SUFFIX_NC || !kernel->facts.has_dependent_forms;
            if (hint->proposed && lasts && forms_changed(kernel, &(Term){place, hint}))
                PUSH(arena, settings,
                     arena_printf(arena, "%s:%s", argument_name(arena, place), hint->name));
        }
    }
    return settings->count > before ||
           REFUSE(error, "no access that takes a hint can be traced to an argument");
}

static const char *axis(Arena *arena, const char *setting) {
    static const char *const WORDS[] = {[SUFFIX_NC] = "nc loads of",
                                        [SUFFIX_L1] = "L1 policy of",
                                        [SUFFIX_POLICY] = "L2 policy of",
                                        [SUFFIX_PREFETCH] = "L2 prefetch of"};
    const Hint *hint = HINTS;
    while (strcmp(hint->name, strchr(setting, ':') + 1) != 0)
        hint++;
    return argument_axis(arena, WORDS[hint->suffix], setting);
}

// A non-coherent load may be stale, and may be moved above a wait for the kernel before. Whether
// another pointer reaches the same memory is left to the guard, which an input of a manifest meets.
static bool check_unwritten(const PassKernel *kernel, PtxPlace place, Error *error) {
    const PtxStatement *wait = ptx_calls_find(&kernel->calls, "griddepcontrol");
    if (wait)
        return REFUSE(error, "an nc load may move above the griddepcontrol at line %zu",
                      wait->line);
    const LaunchTraits *traits = kernel->facts.traits;
    const LaunchArgument *passed = traits ? launch_traits_argument(traits, place) : NULL;
    if (traits && !(passed && passed->is_input))
        return REFUSE(error, "the operand is not known to be an input of the operation");
    if (kernel->calls.functions.count > 1 || kernel->calls.unseen)
        return REFUSE(error, "a callee might write what the nc loads read");
    for (size_t i = 0; i < kernel->origins.accesses.count; i++) {
        const PtxOperandAccess *use = &kernel->origins.accesses.items[i];
        size_t line = kernel->entry->body.items[use->statement].line;
        if (ptx_same_place(use->place, place) && (use->access.writes || use->access.strong))
            return REFUSE(error, "the operand is written or polled, at line %zu", line);
        if (use->place.parameter == PTX_NOWHERE && use->access.writes)
            return REFUSE(error, "line %zu writes to an operand that cannot be told", line);
    }
    return true;
}

static bool check(Arena *arena, const PassKernel *kernel, const Term *term, PassEdits *edits,
                  Error *error) {
    const Hint *hint = term->hint;
    if (!argument_check(kernel->entry, term->place, error))
        return false;
    unsigned forms = forms_changed(kernel, term);
    if (forms == 0)
        return REFUSE(error, "no access through argument %s can take %s, or all have it",
                      argument_name(arena, term->place), hint->name);
    if (!pass_need(kernel, hint->name, hint->needs, edits, error))
        return false;
    if (hint->suffix == SUFFIX_POLICY && forms & COPY &&
        kernel->facts.release < RELEASE_OF_HINTED_COPIES)
        return REFUSE(error,
                      "cp.async with a cache policy can fault unless ptxas is %d.%d or later",
                      RELEASE_OF_HINTED_COPIES / 100, RELEASE_OF_HINTED_COPIES % 100);
    if (hint->suffix != SUFFIX_NC)
        return true;
    PUSH(arena, &edits->guards, (PassGuard){GUARD_UNWRITTEN, term->place, sizeof(uint64_t)});
    return check_unwritten(kernel, term->place, error);
}

static Suffix kind_of(const char *part) {
    if (strcmp(part, "nc") == 0)
        return SUFFIX_NC;
    if (text_starts_with(part, "L1::"))
        return SUFFIX_L1;
    if (strcmp(part, "L2::cache_hint") == 0)
        return SUFFIX_POLICY;
    if (text_among(part, "L2::64B L2::128B L2::256B"))
        return SUFFIX_PREFETCH;
    return ptx_type_bytes(part) > 0 || text_among(part, "v2 v4 v8") ? SUFFIX_TYPE : SUFFIX_EARLY;
}

static const char *with_suffix(Arena *arena, const char *opcode, const char *suffix) {
    Strings parts = text_split(arena, opcode, '.');
    Suffix kind = kind_of(suffix);
    Text text = {.arena = arena};
    text_printf(&text, "%s", parts.items[0]);
    for (size_t i = 1; i <= parts.count; i++) {
        if (suffix && (i == parts.count || kind_of(parts.items[i]) >= kind)) {
            text_printf(&text, ".%s", suffix);
            suffix = NULL;
        }
        if (i < parts.count && kind_of(parts.items[i]) != kind)
            text_printf(&text, ".%s", parts.items[i]);
    }
    return text.data;
}

static void add_hint(Arena *arena, PtxStatement *statement, const Hint *hint, const char *policy) {
    if (hint->suffix == SUFFIX_POLICY) {
        Strings old = statement->operands;
        size_t kept = old.count - ptx_has(statement, "L2::cache_hint");
        statement->operands = (Strings){0};
        for (size_t i = 0; i < kept; i++)
            PUSH(arena, &statement->operands, old.items[i]);
        PUSH(arena, &statement->operands, policy);
    }
    statement->opcode = with_suffix(arena, statement->opcode,
                                    hint->suffix == SUFFIX_POLICY ? "L2::cache_hint" : hint->name);
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    const Terms *terms = setting;
    const char *prefix = ptx_fresh_prefix(arena, kernel->module);
    const char *policies[COUNT_OF(HINTS)] = {0};
    for (size_t i = 0; i < terms->count; i++) {
        const Hint *hint = terms->items[i].hint;
        const char **policy = &policies[hint - HINTS];
        if (!check(arena, kernel, &terms->items[i], edits, error))
            return false;
        if (hint->suffix != SUFFIX_POLICY || *policy)
            continue;
        *policy = arena_printf(arena, "%s%s", prefix, hint->name + strlen("L2::"));
        ptx_insert_first(&edits->writer, kernel->entry,
                         arena_printf(arena,
                                      ".reg .b64 %s;\ncreatepolicy.fractional.%s.b64 %s, 1.0;",
                                      *policy, hint->name, *policy));
    }
    for (size_t i = 0; i < kernel->origins.accesses.count; i++) {
        const PtxOperandAccess *use = &kernel->origins.accesses.items[i];
        const PtxStatement *old = &kernel->entry->body.items[use->statement];
        PtxStatement statement = *old;
        for (size_t j = 0; j < terms->count; j++) {
            const Term *term = &terms->items[j];
            if (applies(kernel, use, term))
                add_hint(arena, &statement, term->hint, policies[term->hint - HINTS]);
        }
        if (statement.opcode != old->opcode)
            ptx_replace(&edits->writer, old, ptx_format(arena, &statement));
    }
    return true;
}

const Pass HINT_PASS = {
    .name = "hint",
    .version = 1,
    .form = "ARGUMENT:HINT, or several with commas",
    .condition = "always, except that nc needs memory that nothing writes meanwhile, which is its "
                 "guard, and that a policy on cp.async needs ptxas 13.5",
    .parse = parse,
    .propose = propose,
    .axis = axis,
    .rewrite = rewrite,
};
