#include "kernels/candidate/settings.h"

#include <string.h>

// A name that ends with a dot is the start of several.
static const struct {
    const char *name;
    SettingKind kind;
} KINDS[] = {
    {CONSTANTS_FLAG, SETTING_FIXED_SIZES},
    {DEPENDENT_FLAG, SETTING_DEPENDENT},
    {SWITCH_PREFIX, SETTING_SWITCH},
    {PASS_PREFIX, SETTING_PASS},
};

SettingKind setting_kind(const char *name) {
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        const char *known = KINDS[i].name;
        bool is_prefix = known[strlen(known) - 1] == '.';
        if (is_prefix ? text_starts_with(name, known) : strcmp(name, known) == 0)
            return KINDS[i].kind;
    }
    return flag_names_compiler(name) ? SETTING_COMPILER : SETTING_OPTION;
}

size_t candidate_count(const Candidate *candidate, SettingKind kind) {
    size_t count = 0;
    for (size_t i = 0; i < candidate->flags.count; i++)
        count += setting_kind(candidate->flags.items[i].name) == kind;
    return count;
}

Candidate candidate_without(Arena *arena, const Candidate *candidate, SettingKind kind) {
    Candidate rest = *candidate;
    rest.flags = (Settings){0};
    for (size_t i = 0; i < candidate->flags.count; i++) {
        if (setting_kind(candidate->flags.items[i].name) != kind)
            PUSH(arena, &rest.flags, candidate->flags.items[i]);
    }
    return rest;
}

Candidate candidate_parent(Arena *arena, const Candidate *candidate) {
    return candidate_without(arena, candidate, SETTING_PASS);
}
