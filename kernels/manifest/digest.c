// The digests of a kernel, taken from what its manifest means and not from how it is written.
#include "kernels/capture.h"
#include "kernels/manifest/rules.h"

#include <stdlib.h>
#include <string.h>

// Members whose order and repetition do not matter.
typedef struct {
    Arena *arena;
    LIST(Digest) members;
} Set;

static void set_add(Set *set, Hasher *member) {
    PUSH(set->arena, &set->members, hash_end(member));
}

static int compare_digests(const void *a, const void *b) {
    return strcmp(((const Digest *)a)->hex, ((const Digest *)b)->hex);
}

static void hash_set(Hasher *hasher, Set *set) {
    Digest *members = set->members.items;
    if (set->members.count > 1)
        qsort(members, set->members.count, sizeof *members, compare_digests);
    for (size_t i = 0; i < set->members.count; i++) {
        if (i == 0 || !digest_equal(&members[i], &members[i - 1]))
            hash_string(hasher, members[i].hex);
    }
    hash_string(hasher, "");
}

static void hash_real(Hasher *hasher, double value) {
    int64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    hash_integer(hasher, bits);
}

static void hash_strings(Hasher *hasher, const Strings *strings) {
    hash_integer(hasher, (int64_t)strings->count);
    for (size_t i = 0; i < strings->count; i++)
        hash_string(hasher, strings->items[i]);
}

// Parameters count by name, since their indexes follow the manifest's order.
static void hash_expr(Hasher *hasher, const Kernel *kernel, const Expr *expr) {
    hash_integer(hasher, (int64_t)expr->count);
    for (size_t at = 0; at < expr->count; at += tc_op_words(expr->words[at])) {
        const int64_t *word = &expr->words[at];
        hash_integer(hasher, word[0]);
        if (word[0] == TC_OP_PARAM)
            hash_string(hasher, kernel->params[word[1]].name);
        else if (tc_op_words(word[0]) == 2)
            hash_integer(hasher, word[1]);
    }
}

static void hash_conditions(Arena *arena, Hasher *hasher, const Kernel *kernel,
                            const Conditions *conditions) {
    Set set = {.arena = arena};
    for (size_t i = 0; i < conditions->count; i++) {
        Hasher *member = hash_begin();
        hash_expr(member, kernel, &conditions->items[i].expr);
        set_add(&set, member);
    }
    hash_set(hasher, &set);
}

static void hash_params(Arena *arena, Hasher *hasher, const Kernel *kernel) {
    Set set = {.arena = arena};
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Param *param = &kernel->params[i];
        Hasher *member = hash_begin();
        hash_string(member, param->name);
        hash_integer(member, param->fallback);
        for (size_t j = 0; j < param->count; j++)
            hash_integer(member, param->values[j]);
        if (kernel->rules->defaults[i].words) {
            hash_string(member, "default");
            hash_expr(member, kernel, &kernel->rules->defaults[i]);
        }
        if (kernel->rules->preferred[i].words) {
            hash_string(member, "prefer");
            hash_expr(member, kernel, &kernel->rules->preferred[i]);
        }
        set_add(&set, member);
    }
    hash_set(hasher, &set);
}

static void hash_flags(Arena *arena, Hasher *hasher, const Kernel *kernel) {
    Set set = {.arena = arena};
    for (size_t i = 0; i < kernel->flags.count; i++) {
        const FlagRow *row = &kernel->flags.items[i];
        for (size_t j = 0; j < row->values.count; j++) {
            Hasher *member = hash_begin();
            hash_string(member, row->name);
            hash_string(member, row->values.items[j]);
            set_add(&set, member);
        }
    }
    hash_integer(hasher, kernel->has_flags);
    hash_set(hasher, &set);
}

// The architectures and forms that the kernel competes on.
static void hash_reach(Arena *arena, Hasher *hasher, const Kernel *kernel) {
    enum {
        LEAST_FORMS = 12 // as in released digests
    };
    const Rules *rules = kernel->rules;
    Set set = {.arena = arena};
    for (size_t i = 0; i < rules->archs.count; i++) {
        Hasher *member = hash_begin();
        hash_integer(member, rules->archs.items[i].number);
        hash_integer(member, rules->archs.items[i].exact);
        set_add(&set, member);
    }
    hash_set(hasher, &set);
    for (size_t i = 0; i < LEAST_FORMS || i < kernel->op->field_count; i++)
        hash_integer(hasher, rules->forms[i]);
}

static void set_add_pair(Set *set, const char *name, const char *value) {
    Hasher *member = hash_begin();
    hash_string(member, name);
    hash_string(member, value);
    set_add(set, member);
}

// A built-in's are left out, like the default set of flags: when tunectl gains one, controls stay
// fresh and meet it at their next search.
static void hash_source_flags(Arena *arena, Hasher *hasher, const Kernel *kernel) {
    Set set = {.arena = arena};
    for (size_t i = 0; i < kernel->triggers.count; i++)
        set_add_pair(&set, "dependent_launch", kernel->triggers.items[i]);
    for (size_t i = 0; i < kernel->switches.count; i++)
        set_add_pair(&set, "switches", kernel->switches.items[i]);
    if (set.members.count > 0 && !kernel->builtin)
        hash_set(hasher, &set);
}

// Without limits nothing is hashed, so that controls stay fresh when tunectl gains a pass.
static void hash_passes(Arena *arena, Hasher *hasher, const Kernel *kernel) {
    Set set = {.arena = arena};
    for (size_t i = 0; i < kernel->passes.names.count; i++)
        set_add_pair(&set, "passes", kernel->passes.names.items[i]);
    if (!kernel->passes.limited || kernel->builtin)
        return;
    hash_string(hasher, "passes");
    hash_set(hasher, &set);
}

static void hash_configurations(Arena *arena, Hasher *hasher, const Kernel *kernel) {
    Set set = {.arena = arena};
    for (size_t i = 0; i < kernel->rules->configurations.count; i++)
        set_add_pair(&set, "configuration",
                     kernel->rules->configurations.items[i].captured->code.hex);
    if (set.members.count > 0)
        hash_set(hasher, &set);
}

// These spaces of built-ins have every candidate of their released ones, and go by the digests of
// those. Controls therefore stay fresh, and meet the new candidates when they are next searched.
static Digest as_released(Digest space) {
    static const struct {
        Digest present, released;
    } GROWN[] = {
        // gemm_sm90 and gemm_split_sm90
        {{"ca73386d2f1b17b455e6dab57600609c"}, {"120748e02091a25c3b10efa9870ca8fa"}},
        {{"916979b1b28b1830974b7f2db3ecfdeb"}, {"afbd33e97857a6f8358932f60896e37b"}},
    };
    for (size_t i = 0; i < COUNT_OF(GROWN); i++) {
        if (digest_equal(&space, &GROWN[i].present))
            return GROWN[i].released;
    }
    return space;
}

static Digest space_digest(Arena *arena, const Kernel *kernel) {
    Hasher *hasher = hash_begin();
    hash_string(hasher, kernel->op->name);
    hash_reach(arena, hasher, kernel);
    hash_params(arena, hasher, kernel);
    hash_conditions(arena, hasher, kernel, &kernel->rules->constraints);
    hash_conditions(arena, hasher, kernel, &kernel->rules->suits);
    hash_flags(arena, hasher, kernel);
    hash_integer(hasher, kernel->has_tolerance);
    hash_real(hasher, kernel->tolerance.relative);
    hash_real(hasher, kernel->tolerance.absolute);
    if (kernel->ptxas)
        hash_string(hasher, kernel->ptxas);
    if (kernel->constants != 0)
        hash_integer(hasher, kernel->constants);
    if (kernel->rules->estimate.words)
        hash_expr(hasher, kernel, &kernel->rules->estimate);
    hash_source_flags(arena, hasher, kernel);
    hash_passes(arena, hasher, kernel);
    hash_configurations(arena, hasher, kernel);
    return hash_end(hasher);
}

// Drops the spaces around the commas and angle brackets of a C++ name.
static const char *without_padding(Arena *arena, const char *text) {
    Text kept = {.arena = arena};
    for (const char *at = text; *at != '\0'; at++) {
        bool follows_mark = kept.size > 0 && strchr(",<> ", kept.data[kept.size - 1]);
        bool precedes_mark = at[1] != '\0' && strchr(",<> ", at[1]);
        if (*at != ' ' || !(follows_mark || precedes_mark))
            text_append(&kept, at, 1);
    }
    return text_string(&kept);
}

static void hash_template(Arena *arena, Hasher *hasher, const Kernel *kernel,
                          const Template *template, bool is_cpp) {
    hash_integer(hasher, (int64_t) template->pieces.count);
    for (size_t i = 0; i < template->pieces.count; i++) {
        const Piece *piece = &template->pieces.items[i];
        hash_integer(hasher, piece->text != NULL);
        if (piece->text) {
            hash_string(hasher, is_cpp ? without_padding(arena, piece->text) : piece->text);
        } else {
            hash_string(hasher, piece->value.choice ? piece->value.choice->name : "");
            hash_expr(hasher, kernel, &piece->value);
        }
    }
}

static void hash_step(Hasher *hasher, const Kernel *kernel, const Step *step) {
    hash_integer(hasher, step->kind);
    hash_integer(hasher, (int64_t)step->values.count);
    for (size_t i = 0; i < step->values.count; i++)
        hash_expr(hasher, kernel, &step->values.items[i]);
}

static Digest recipe_digest(Arena *arena, const Kernel *kernel) {
    const Rules *rules = kernel->rules;
    Hasher *hasher = hash_begin();
    hash_string(hasher, kernel->op->name);
    hash_string(hasher, kernel->source);
    hash_strings(hasher, &kernel->includes);
    hash_strings(hasher, &kernel->options);
    if (kernel->prelude)
        hash_string(hasher, kernel->prelude);
    if (kernel->hook)
        hash_string(hasher, kernel->hook);
    if (kernel->toolchain->fixed && !kernel->builtin)
        hash_integer(hasher, kernel->toolchain->nvcc);
    if (kernel->language != LANGUAGE_CUDA)
        hash_string(hasher, kernel->language == LANGUAGE_PTX ? "ptx" : "tile");
    hash_integer(hasher, (int64_t)rules->entries.count);
    for (size_t i = 0; i < rules->entries.count; i++)
        hash_template(arena, hasher, kernel, &rules->entries.items[i], true);
    hash_integer(hasher, (int64_t)rules->defines.count);
    for (size_t i = 0; i < rules->defines.count; i++) {
        hash_string(hasher, rules->defines.items[i].name);
        hash_template(arena, hasher, kernel, &rules->defines.items[i].value, false);
    }
    if (rules->assertions.pieces.count > 0)
        hash_template(arena, hasher, kernel, &rules->assertions, true);
    hash_integer(hasher, rules->align);
    hash_conditions(arena, hasher, kernel, &rules->requirements);
    for (size_t i = 0; i < rules->steps.count; i++)
        hash_step(hasher, kernel, &rules->steps.items[i]);
    if (kernel->passes.launch > 0)
        hash_integer(hasher, (int64_t)kernel->passes.launch);
    return hash_end(hasher);
}

void digest_kernel(Kernel *kernel) {
    Arena scratch = {0};
    kernel->space = as_released(space_digest(&scratch, kernel));
    kernel->recipe = recipe_digest(&scratch, kernel);
    arena_free(&scratch);
}

const Kernel *kernel_with_compiler_list(Arena *arena, const Kernel *kernel,
                                        const CompilerList *compiler_list) {
    CompilerList own = {0};
    Set set = {.arena = arena};
    for (size_t i = 0; i < compiler_list->compilers.count; i++) {
        const CompilerSpec *spec = &compiler_list->compilers.items[i];
        if (!tool_serves(spec->tool, kernel->language))
            continue;
        PUSH(arena, &own.compilers, *spec);
        set_add_pair(&set, TOOL_NAMES[spec->tool], spec->text);
    }
    for (size_t i = 0; i < compiler_list->acfs.count && tool_serves(TOOL_PTXAS, kernel->language);
         i++) {
        PUSH(arena, &own.acfs, compiler_list->acfs.items[i]);
        set_add_pair(&set, ACF_FLAG, compiler_list->acfs.items[i].digest.hex);
    }
    if (set.members.count == 0)
        return kernel;
    Kernel *copy = arena_copy(arena, kernel, sizeof *kernel);
    Hasher *hasher = hash_begin();
    hash_string(hasher, kernel->space.hex);
    hash_set(hasher, &set);
    copy->space = hash_end(hasher);
    copy->compiler_list = own;
    return copy;
}
