#include "cli/print/diff_cells.h"

#include "cli/print/escape.h"
#include "cli/print/label.h"

#include <stdio.h>
#include <string.h>

void diff_print_pair(const char *before, const char *after) {
    if (before && after && strcmp(before, after) != 0)
        printf(" %s → %s |", before, after);
    else
        printf(" %s |", after ? after : before);
}

static const char *own_settings(Arena *arena, const NamedVariant *side, const NamedVariant *other) {
    if (!side->variant)
        return "";
    bool related = other->variant && strcmp(side->kernel, other->kernel) == 0;
    const char *shared =
        related ? arena_printf(arena, " %s %s ", other->variant->params, other->variant->flags)
                : "";
    Text own = {.arena = arena};
    if (!related)
        text_printf(&own, "%s", side->kernel);
    char *rest = arena_printf(arena, "%s %s", side->variant->params, side->variant->flags);
    for (char *word = strsep(&rest, " "); word; word = strsep(&rest, " ")) {
        if (*word == '\0' || strstr(shared, arena_printf(arena, " %s ", word)))
            continue;
        // Two values of one pass may differ only in their last terms.
        const char *name = arena_printf(arena, " %.*s=", (int)strcspn(word, "="), word);
        text_separate(&own, " ");
        text_printf(&own, "%s", strstr(shared, name) ? word : label_settings(arena, word));
    }
    return own.size > 0 ? escape_code_cell(arena, own.data) : "";
}

void diff_print_settings(Arena *arena, NamedVariant before, NamedVariant after) {
    const char *old = own_settings(arena, &before, &after);
    const char *new = own_settings(arena, &after, &before);
    printf(" %s | %s |", old,
           *old || *new ? new : "the same settings, with other code or another launch");
}

void diff_print_rest(size_t rows, size_t most) {
    if (rows > most)
        printf("\nAnd %zu more, which `--json` lists.\n", rows - most);
}
