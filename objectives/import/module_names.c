#include "objectives/import/module_names.h"

#include <fnmatch.h>
#include <string.h>

// What POSIX spells otherwise than Python: outside brackets, and within them.
static const struct {
    const char *python;
    const char *posix[2];
} SPELLINGS[] = {
    {"\\d", {"[0-9]", "0-9"}},
    {"\\w", {"[[:alnum:]_]", "[:alnum:]_"}},
    {"\\A", {"^"}},
    {"\\Z", {"$"}},
    {"\\b", {"\\b"}},
    {"\\.", {"\\.", "."}},
    {"\\_", {"_", "_"}},
    {"(?:", {"("}},
    {"*?", {"*"}},
    {"+?", {"+"}},
};

// Python matches from the start. NULL if the expression has an escape that is not listed above.
static const char *to_posix(Arena *arena, const char *python) {
    Text text = {.arena = arena};
    text_printf(&text, "^(");
    bool in_brackets = false;
    while (*python != '\0') {
        size_t i = 0;
        while (i < COUNT_OF(SPELLINGS) &&
               !(SPELLINGS[i].posix[in_brackets] && text_starts_with(python, SPELLINGS[i].python)))
            i++;
        if (i < COUNT_OF(SPELLINGS)) {
            text_printf(&text, "%s", SPELLINGS[i].posix[in_brackets]);
            python += strlen(SPELLINGS[i].python);
            continue;
        }
        if (*python == '\\')
            return NULL;
        in_brackets = *python == '[' || (in_brackets && *python != ']');
        text_append(&text, python++, 1);
    }
    text_printf(&text, ")");
    return text.data;
}

bool module_names_add(ModuleNames *names, const Node *place, const char *entry, const void *value,
                      Error *error) {
    Arena *arena = names->plain.arena;
    if (text_starts_with(entry, "re:")) {
        regex_t *regex = NEW(arena, regex_t);
        const char *posix = to_posix(arena, entry + strlen("re:"));
        if (!posix || regcomp(regex, posix, REG_EXTENDED | REG_NOSUB) != 0)
            return NODE_FAIL(error, place,
                             "cannot tell which layers '%.80s' names; write it without flags, "
                             "lookahead or rare escapes, or give --dtype",
                             entry);
        PUSH(arena, &names->patterns, (ModulePattern){entry, regex, value});
    } else if (strpbrk(entry, "*?")) {
        PUSH(arena, &names->patterns, (ModulePattern){entry, NULL, value});
    } else {
        map_put(&names->plain, entry, strlen(entry), (void *)value);
    }
    return true;
}

// The name from `start` on, and each of its beginnings that a dot follows, the longest first.
static const void *find_plain(const ModuleNames *names, const char *start) {
    const void *value = NULL;
    for (const char *end = strchr(start, '\0'); end && !value;
         end = memrchr(start, '.', (size_t)(end - start)))
        value = map_get(&names->plain, start, (size_t)(end - start));
    return value;
}

static bool matches(const ModulePattern *pattern, const char *name) {
    if (pattern->regex)
        return regexec(pattern->regex, name, 0, NULL, 0) == 0;
    char start[strlen(name) + 1];
    memcpy(start, name, sizeof start);
    for (char *end = strchr(start, '\0'); end; end = strrchr(start, '.')) {
        *end = '\0';
        if (fnmatch(pattern->text, start, 0) == 0)
            return true;
    }
    return false;
}

const void *module_names_find(const ModuleNames *names, const char *name) {
    const void *value = find_plain(names, name);
    for (const char *dot = strchr(name, '.'); dot && !value; dot = strchr(dot + 1, '.'))
        value = find_plain(names, dot + 1);
    for (size_t i = 0; !value && i < names->patterns.count; i++) {
        if (matches(&names->patterns.items[i], name))
            value = names->patterns.items[i].value;
    }
    return value;
}

void module_names_free(ModuleNames *names) {
    for (size_t i = 0; i < names->patterns.count; i++) {
        if (names->patterns.items[i].regex)
            regfree(names->patterns.items[i].regex);
    }
}
