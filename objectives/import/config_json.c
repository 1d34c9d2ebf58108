#include "objectives/import/config_json.h"

bool config_parse(Arena *arena, const char *file, Bytes content, const Node **root, Error *error) {
    // JSON spells an emoji as two escapes from \ud800 on, which YAML refuses. No value that matters
    // has one.
    char *text = arena_copy(arena, content.data, content.size);
    for (char *c = text; *c != '\0'; c++) {
        if (c[0] == '\\' && c[1] == 'u' && (c[2] == 'd' || c[2] == 'D'))
            c[2] = '1';
    }
    return node_parse(arena, file, (Bytes){text, content.size}, root, error);
}

bool config_is_null(const Node *node) {
    return node->kind == NODE_SCALAR && *node->text == '\0';
}

const Node *config_get(const Node *map, const char *key) {
    const Node *node = node_get(map, key);
    return node && !config_is_null(node) ? node : NULL;
}

const char *config_text(const Node *node) {
    return node && node->kind == NODE_SCALAR ? node->text : "";
}
