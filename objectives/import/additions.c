#include "objectives/import/additions.h"

#include "kernels/shape.h"
#include "objectives/import/summary.h"

#include <string.h>
#include <strings.h>

static bool parse(Arena *arena, const char *path, const char *text, const Node **root,
                  Error *error) {
    return node_parse(arena, path, (Bytes){text, strlen(text)}, root, error);
}

bool additions_is_import(const char *text) {
    if (text_starts_with(text, SUMMARY_FIRST_LINE))
        return true;
    Arena scratch = {0};
    Error ignored = {0};
    const Node *root = NULL;
    bool is_import = strstr(text, "\n" SUMMARY_FIRST_LINE) &&
                     parse(&scratch, "", text, &root, &ignored) && node_get(root, "op") &&
                     node_get(root, "shapes");
    error_clear(&ignored);
    arena_free(&scratch);
    return is_import;
}

// Of any operation, since the next import may be of another. NULL if the key is no field.
static const Field *find_field(const char *key) {
    for (const Operation *const *op = OPERATIONS; *op; op++) {
        for (size_t i = 0; i < (*op)->field_count; i++) {
            if (strcasecmp(key, (*op)->fields[i].name) == 0)
                return &(*op)->fields[i];
        }
    }
    return NULL;
}

static bool is_added(const Node *value) {
    return !text_among_any_case(value->key, "op shapes") && !find_field(value->key);
}

// The import's comments run from its first line to its last. If the user has removed that, they
// end with the first line that is no comment.
static bool ends_heading(const char *line, const char *rest) {
    return text_starts_with(line, SUMMARY_LAST_LINE) ||
           (*rest != '#' && !strstr(rest, "\n" SUMMARY_LAST_LINE));
}

// Whether an import could have written this line of its heading. `*file` is the "# PATH:" that
// starts the remarks on the file that was named last.
static bool is_generated(Arena *arena, const char *line, const char **file) {
    for (size_t i = 0; import_format(i); i++) {
        const char *format = strstr(line, arena_printf(arena, ": %s, ", import_format(i)));
        if (format) {
            *file = arena_printf(arena, "%.*s:", (int)(format - line), line);
            return true;
        }
    }
    return text_starts_with(line, SUMMARY_FIRST_LINE) ||
           text_starts_with(line, SUMMARY_LAST_LINE) || summary_is_coverage(line) ||
           (*file && text_starts_with(line, *file));
}

static bool is_document_mark(const char *line) {
    return *line == '%' || ((text_starts_with(line, "---") || text_starts_with(line, "...")) &&
                            strchr(" \t", line[strlen("---")]));
}

// A key has the lines from its own to that of the next.
static const char *added_lines(Arena *arena, const char *text, const Node *root) {
    Text kept = {.arena = arena};
    char *rest = arena_strdup(arena, text);
    size_t next_key = 0;
    bool in_added = false;
    bool in_heading = false;
    const char *file = NULL;
    for (int number = 1; rest && *rest != '\0'; number++) {
        const char *line = strsep(&rest, "\n");
        while (next_key < root->count && root->items[next_key]->line <= number)
            in_added = is_added(root->items[next_key++]);
        in_heading |= text_starts_with(line, SUMMARY_FIRST_LINE);
        if (*line == '#' ? !in_heading || !is_generated(arena, line, &file)
                         : in_added && !is_document_mark(line))
            text_printf(&kept, "%s\n", line);
        in_heading &= rest && !ends_heading(line, rest);
    }
    return text_string(&kept);
}

static bool same_value(const Node *a, const Node *b) {
    bool same = b && a->kind == b->kind && a->count == b->count && text_same(a->key, b->key) &&
                text_same(a->text, b->text);
    for (size_t i = 0; same && i < a->count; i++)
        same = same_value(a->items[i], b->items[i]);
    return same;
}

// The lines do not stand alone if they use an alias of the rest, or share a line with it.
static bool check_alone(Arena *arena, const Node *root, const Additions *additions, Error *error) {
    const Node *alone = NULL;
    bool whole =
        parse(arena, "", arena_printf(arena, "%sop: x\n", additions->text), &alone, error) &&
        alone->count == additions->keys.count + 1;
    error_clear(error);
    for (size_t i = 0; i < additions->keys.count; i++) {
        const Node *value = node_get(root, additions->keys.items[i]);
        if (!whole || !same_value(value, node_get(alone, value->key)))
            return NODE_FAIL(error, value,
                             "cannot be kept apart from what import writes; start each top-level "
                             "key on a line of its own, unindented and without aliases");
    }
    return true;
}

bool additions_read(Arena *arena, const char *path, const char *text, Additions *additions,
                    Error *error) {
    const Node *root = NULL;
    *additions = (Additions){""};
    if (!parse(arena, path, text, &root, error))
        return false;
    if (root->kind != NODE_MAP || !node_get(root, "shapes"))
        return NODE_FAIL(error, root, "is no longer an objective");
    Additions found = {added_lines(arena, text, root)};
    for (size_t i = 0; i < root->count; i++) {
        const char *key = root->items[i]->key;
        const Field *field = find_field(key);
        if (is_added(root->items[i]))
            PUSH(arena, &found.keys, key);
        else if (field && !field->choices)
            PUSH(arena, &found.dropped, key);
        else if (strcasecmp(key, "shapes") != 0)
            PUSH(arena, &found.choices, root->items[i]);
    }
    if (!check_alone(arena, root, &found, error))
        return false;
    *additions = found;
    return true;
}

// A choice may have several spellings, and operations may share the name of a field.
static bool same_choice(const Operation *op, const Node *before, const Node *now) {
    if (!now || node_length(before) != 1 || node_item(before, 0)->kind != NODE_SCALAR)
        return false;
    const char *text = node_item(before, 0)->text;
    int index = operation_field(op, now->key);
    int64_t values[2] = {0};
    Error ignored = {0};
    bool same = strcasecmp(text, now->text) == 0 ||
                (index >= 0 && field_parse(&op->fields[index], text, &values[0], &ignored) &&
                 field_parse(&op->fields[index], now->text, &values[1], &ignored) &&
                 values[0] == values[1]);
    error_clear(&ignored);
    return same;
}

static const char *describe_choice(Arena *arena, const Node *choice) {
    Text values = {.arena = arena};
    for (size_t i = 0; i < node_length(choice); i++) {
        const Node *item = node_item(choice, i);
        text_separate(&values, ", ");
        text_printf(&values, "%s", item->kind == NODE_SCALAR ? item->text : "...");
    }
    return arena_printf(arena, choice->kind == NODE_LIST ? "`%s: [%s]`" : "`%s: %s`", choice->key,
                        text_string(&values));
}

Strings additions_replaced(Arena *arena, const Additions *additions, const Operation *op,
                           const char *objective) {
    Strings replaced = {0};
    const Node *root = NULL;
    Error ignored = {0};
    bool parsed = additions->choices.count > 0 && parse(arena, "", objective, &root, &ignored);
    error_clear(&ignored);
    for (size_t i = 0; parsed && i < additions->choices.count; i++) {
        const Node *before = additions->choices.items[i];
        const Node *now = node_get(root, before->key);
        if (same_choice(op, before, now))
            continue;
        const char *fate = now ? arena_printf(arena, "becomes %s", describe_choice(arena, now))
                               : "is not kept, since the imported shapes do not share it";
        PUSH(arena, &replaced, arena_printf(arena, "%s %s", describe_choice(arena, before), fate));
    }
    return replaced;
}
