#include "compile/host_code.h"

#include "compile/declarations.h"

#include <string.h>

#define DEVICE_MARKS "__global__ __device__ __constant__ __shared__ __managed__"

enum {
    MACRO_NAME = 2, // its place in a #define
    MAX_MACRO_DEPTH = 8
};

// Everything that goes by one name.
typedef struct {
    const char *text;
    LIST(const Tokens *) macros;
    LIST(const Declaration *) declarations; // that stay if the name is mentioned
    bool declared;
    bool mentioned;
} Name;

typedef struct {
    Arena *arena;
    bool all_device;
    Map names;
    LIST(Name *) mentioned;
} Sieve;

typedef enum {
    FATE_DROPPED,
    FATE_IF_MENTIONED,
    FATE_KEPT,
} Fate;

static Name *name_of(Sieve *sieve, const char *text) {
    Name *name = map_get(&sieve->names, text, strlen(text));
    if (!name) {
        name = NEW(sieve->arena, Name);
        name->text = text;
        map_put(&sieve->names, text, strlen(text), name);
    }
    return name;
}

// Whether one of `words` stands in the range, or in a macro that does.
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
static bool holds(Sieve *sieve, const Tokens *tokens, size_t first, size_t end, const char *words,
                  int depth) {
    for (size_t at = first; at < end; at++) {
        if (tokens->items[at]->kind != TOKEN_WORD)
            continue;
        if (token_in(tokens, at, words))
            return true;
        const Name *name = name_of(sieve, token_at(tokens, at));
        for (size_t i = 0; i < name->macros.count && depth < MAX_MACRO_DEPTH; i++) {
            const Tokens *macro = name->macros.items[i];
            if (macro != tokens &&
                holds(sieve, macro, MACRO_NAME + 1, macro->count, words, depth + 1))
                return true;
        }
    }
    return false;
}

// A library's macro, such as CUTLASS_DEVICE, may stand for a mark.
static bool has_foreign_macro(Sieve *sieve, const Declaration *found) {
    for (size_t at = found->head; at < found->call; at++) {
        const char *word = token_at(found->code, at);
        if (looks_like_macro(word) && strchr(word, '_') && !name_of(sieve, word)->declared)
            return true;
    }
    return false;
}

static Fate fate_of(Sieve *sieve, const Declaration *found) {
    const Tokens *code = found->code;
    bool function = found->call < found->end;
    size_t marked_until = function ? found->body : found->end;
    if (holds(sieve, code, found->first, marked_until, DEVICE_MARKS, 0) ||
        token_in(code, found->head, "static_assert") ||
        token_in(code, found->head + 1, "namespace"))
        return FATE_KEPT;
    if (!function) {
        bool lasts = holds(sieve, code, found->head, found->body,
                           "const constexpr typedef using namespace struct class union enum", 0);
        return lasts || sieve->all_device ? FATE_IF_MENTIONED : FATE_DROPPED;
    }
    if (has_foreign_macro(sieve, found))
        return FATE_KEPT;
    if (found->call == found->first && name_of(sieve, token_at(code, found->call))->macros.count)
        return holds(sieve, code, found->first, found->body, "void", 0) ? FATE_DROPPED : FATE_KEPT;
    if (!sieve->all_device &&
        !holds(sieve, code, found->head, found->call, "constexpr consteval typedef using", 0))
        return FATE_DROPPED;
    bool is_operator = holds(sieve, code, found->head, found->call + 1, "operator", 0);
    return is_operator ? FATE_KEPT : FATE_IF_MENTIONED;
}

// `std` counts only as in std::min, since it is costly to provide.
static void mention(Sieve *sieve, const Tokens *tokens, size_t first, size_t end) {
    for (size_t at = first; at < end; at++) {
        if (tokens->items[at]->kind != TOKEN_WORD)
            continue;
        if (token_in(tokens, at, "std") &&
            (!token_in(tokens, at + 1, "::") || token_in(tokens, at - 2, "cuda")))
            continue;
        Name *name = name_of(sieve, token_at(tokens, at));
        if (!name->mentioned)
            PUSH(sieve->arena, &sieve->mentioned, name);
        name->mentioned = true;
    }
}

static void index_macros(Sieve *sieve, const Lexed *file) {
    for (size_t i = 0; i < file->directives.count; i++) {
        const Tokens *directive = &file->directives.items[i];
        if (!token_in(directive, 1, "define"))
            continue;
        Name *name = name_of(sieve, token_at(directive, MACRO_NAME));
        PUSH(sieve->arena, &name->macros, directive);
        name->declared = true;
    }
}

static void sort_out(Sieve *sieve, const Declaration *found) {
    Fate fate = fate_of(sieve, found);
    if (fate == FATE_KEPT)
        return;
    tokens_replace(found->code, found->first, found->end, "");
    // `using std::uint32_t;` needs the name rather than provides it.
    bool borrows = token_in(found->code, found->head + 1, "std");
    for (size_t i = 0; fate == FATE_IF_MENTIONED && i < found->names.count; i++) {
        Name *name = name_of(sieve, found->names.items[i]);
        PUSH(sieve->arena, &name->declarations, found);
        name->declared |= !borrows;
    }
}

static void follow(Sieve *sieve, const Name *name) {
    for (size_t i = 0; i < name->macros.count; i++)
        mention(sieve, name->macros.items[i], MACRO_NAME, name->macros.items[i]->count);
    for (size_t i = 0; i < name->declarations.count; i++) {
        const Declaration *found = name->declarations.items[i];
        for (size_t at = found->first; at < found->end; at++)
            found->code->items[at]->replacement = NULL;
        mention(sieve, found->code, found->first, found->end);
    }
}

static void mention_kept(Sieve *sieve, const Tokens *code) {
    for (size_t at = 0; at < code->count; at++) {
        if (!code->items[at]->replacement)
            mention(sieve, code, at, at + 1);
    }
}

// Looks for a function's body with no mark since the previous statement or member.
static bool has_unmarked_function(Sieve *sieve, const Declaration *found) {
    const Tokens *code = found->code;
    size_t start = found->first;
    for (size_t at = start; at < found->end; at++) {
        bool opens_body = token_in(code, at, "{") && token_in(code, at - 1, ") const noexcept");
        if (opens_body && !holds(sieve, code, start, at, DEVICE_MARKS, 0))
            return true;
        if (opens_body)
            at = tokens_closing(code, at);
        if (token_in(code, at, "; { }"))
            start = at + 1;
    }
    return false;
}

DeviceCode host_code_drop(Arena *arena, const LexedFiles *files, const Strings *roots,
                          bool all_device) {
    Sieve sieve = {arena, all_device, {.arena = arena}};
    Declarations all = {0};
    for (size_t i = 0; i < files->count; i++) {
        index_macros(&sieve, files->items[i]);
        declarations_find(arena, &files->items[i]->code, &all);
    }
    for (size_t i = 0; i < all.count; i++)
        sort_out(&sieve, &all.items[i]);
    for (size_t i = 0; i < files->count; i++)
        mention_kept(&sieve, &files->items[i]->code);
    for (size_t i = 0; i < roots->count; i++)
        mention_kept(&sieve, &tokens_read(arena, roots->items[i])->code);
    DeviceCode kept = {{.arena = arena}};
    for (size_t i = 0; i < sieve.mentioned.count; i++) {
        Name *name = sieve.mentioned.items[i];
        follow(&sieve, name);
        if (!name->declared)
            map_put(&kept.wanted, name->text, strlen(name->text), name);
    }
    for (size_t i = 0; i < all.count; i++) {
        const Declaration *found = &all.items[i];
        if (!found->code->items[found->first]->replacement)
            kept.has_unmarked |= has_unmarked_function(&sieve, found);
    }
    return kept;
}
