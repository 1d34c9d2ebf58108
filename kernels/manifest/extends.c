#include "kernels/manifest/extends.h"

#include "base/embedded.h"
#include "base/file.h"

#include <string.h>
#include <strings.h>

typedef enum {
    MERGE_REPLACE,
    MERGE_APPEND,
    MERGE_NAMES, // which the user chose, and whose letter case matters
    MERGE_KEYS,  // which may be in any letter case
} Merge;

typedef struct {
    const char *key;
    Merge merge;
    bool holds_paths;
} KeyRule;

static const KeyRule RULES[] = {
    {"params", MERGE_NAMES},
    {"default", MERGE_NAMES},
    {"prefer", MERGE_NAMES},
    {"derived", MERGE_NAMES},
    {"defines", MERGE_NAMES},
    {"buffers", MERGE_NAMES},
    {"launch", MERGE_KEYS},
    {"constraints", MERGE_APPEND},
    {"requires", MERGE_APPEND},
    {"suits", MERGE_APPEND},
    {"runtime", MERGE_APPEND},
    {"options", MERGE_APPEND},
    {"include", MERGE_APPEND, .holds_paths = true},
    {"source", MERGE_REPLACE, .holds_paths = true},
    {"hook", MERGE_REPLACE, .holds_paths = true},
};

typedef LIST(const Node *) Nodes;

typedef struct {
    Arena *arena;
    bool embedded;
    Strings *files;
    Error *error;
} Loader;

static KeyRule rule_for(const char *key) {
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        if (strcasecmp(key, RULES[i].key) == 0)
            return RULES[i];
    }
    return (KeyRule){key, MERGE_REPLACE};
}

static bool is_text(const Node *node, const char *text) {
    return node->kind == NODE_SCALAR && strcmp(node->text, text) == 0;
}

// A list or a map in the place of `node`.
static const Node *with_items(Arena *arena, const Node *node, NodeKind kind, Nodes items) {
    Node made = {kind, node->file, node->line, node->key};
    made.items = items.items;
    made.count = items.count;
    return arena_copy(arena, &made, sizeof made);
}

static void append_items(Arena *arena, Nodes *items, const Node *list) {
    for (size_t i = 0; !is_text(list, "") && i < node_length(list); i++)
        PUSH(arena, items, node_item(list, i));
}

static const Node *without_key(Arena *arena, const Node *map, const char *key) {
    const Node *dropped = node_get(map, key);
    Nodes items = {0};
    for (size_t i = 0; i < map->count; i++) {
        if (map->items[i] != dropped)
            PUSH(arena, &items, map->items[i]);
    }
    return with_items(arena, map, NODE_MAP, items);
}

// Puts the folder in front of a path, or of each in a list. The reader refuses anything else.
static const Node *prefix_paths(Arena *arena, const Node *node, const char *folder) {
    if (node->kind == NODE_LIST) {
        Nodes items = {0};
        for (size_t i = 0; i < node->count; i++)
            PUSH(arena, &items, prefix_paths(arena, node->items[i], folder));
        return with_items(arena, node, NODE_LIST, items);
    }
    if (node->kind == NODE_MAP || is_text(node, ""))
        return node;
    Node *moved = arena_copy(arena, node, sizeof *node);
    moved->text = is_text(node, ".") ? folder : path_join(arena, folder, node->text);
    return moved;
}

// The base as a manifest sees it, from whose folder the way to the base's is `folder`.
static const Node *inherit(Arena *arena, const Node *base, const char *folder) {
    Nodes items = {0};
    for (size_t i = 0; i < base->count; i++) {
        const Node *value = base->items[i];
        PUSH(arena, &items,
             rule_for(value->key).holds_paths ? prefix_paths(arena, value, folder) : value);
    }
    return without_key(arena, with_items(arena, base, NODE_MAP, items), "name");
}

// Fills in the `...` of a list. `base` may be NULL.
static bool splice(const Loader *loader, const Node *base, const Node **own) {
    const Node *list = *own;
    if (list->kind != NODE_LIST)
        return true;
    Nodes items = {0};
    bool spliced = false;
    for (size_t i = 0; i < list->count; i++) {
        const Node *item = list->items[i];
        if (!is_text(item, "...")) {
            PUSH(loader->arena, &items, item);
            continue;
        }
        if (!base || spliced)
            return NODE_FAIL(loader->error, item,
                             "`...` stands for the base's items, %s; remove it",
                             base ? "which are here already" : "and the base has none");
        append_items(loader->arena, &items, base);
        spliced = true;
    }
    *own = with_items(loader->arena, list, NODE_LIST, items);
    return true;
}

static bool merge_maps(const Loader *loader, const Node *base, Merge keys, const Node **own);

// Lays `*own` over `base`, which may be NULL.
static bool merge_value(const Loader *loader, const Node *base, Merge merge, const Node **own) {
    if (!base || is_text(*own, "") || merge == MERGE_REPLACE)
        return splice(loader, base, own);
    if (merge != MERGE_APPEND)
        return base->kind == NODE_MAP && (*own)->kind == NODE_MAP
                   ? merge_maps(loader, base, merge, own)
                   : splice(loader, base, own);
    Nodes items = {0};
    append_items(loader->arena, &items, base);
    for (size_t i = 0; i < node_length(*own); i++) {
        const Node *item = node_item(*own, i);
        if (is_text(item, "..."))
            return NODE_FAIL(loader->error, item, "adds to the base's anyway; remove `...`");
        PUSH(loader->arena, &items, item);
    }
    *own = with_items(loader->arena, *own, NODE_LIST, items);
    return true;
}

// A key that a file has twice, in two spellings, stays twice for the reader to refuse.
static bool merge_maps(const Loader *loader, const Node *base, Merge keys, const Node **own) {
    int (*compare)(const char *, const char *) = keys == MERGE_NAMES ? strcmp : strcasecmp;
    const Node *map = *own;
    bool is_root = map->key == NULL;
    Nodes items = {0};
    for (size_t i = 0; i < base->count; i++)
        PUSH(loader->arena, &items, base->items[i]);
    for (size_t i = 0; i < map->count; i++) {
        const Node *value = map->items[i];
        size_t at = 0;
        while (at < base->count && (items.items[at] != base->items[at] ||
                                    compare(value->key, base->items[at]->key) != 0))
            at++;
        const Node *inherited = at < base->count ? base->items[at] : NULL;
        Merge merge = is_root ? rule_for(value->key).merge : MERGE_REPLACE;
        if (!merge_value(loader, inherited, merge, &value))
            return false;
        if (inherited)
            items.items[at] = value;
        else
            PUSH(loader->arena, &items, value);
    }
    *own = with_items(loader->arena, map, NODE_MAP, items);
    return true;
}

// The reader takes other keys without a value as absent, but `flags:` as `flags: {}`.
static const Node *without_flags(Arena *arena, const Node *root) {
    const Node *rest = without_key(arena, root, "flags");
    return node_get(rest, "flags") ? root : rest; // the reader refuses a key that is set twice
}

static bool check_base(const Loader *loader, const Node *extends, const char *path) {
    if (!loader->embedded && !file_is_regular(path))
        return NODE_FAIL(loader->error, extends,
                         "there is no file %s; give its path from this manifest's folder", path);
    for (size_t i = 0; !loader->embedded && i < loader->files->count; i++) {
        if (file_same(path, loader->files->items[i]))
            return NODE_FAIL(loader->error, extends, "%s would extend itself; break the cycle",
                             loader->files->items[i]);
    }
    return loader->files->count < MAX_MANIFEST_FILES ||
           NODE_FAIL(loader->error, extends, "a manifest may have %d bases at most; merge some",
                     MAX_MANIFEST_FILES - 1);
}

static bool parse_file(const Loader *loader, const char *path, const Node **root) {
    if (!loader->embedded)
        return node_read(loader->arena, path, root, loader->error);
    const EmbeddedFile *file = embedded_find(path_normalize(loader->arena, path));
    if (!file)
        return FAIL(loader->error, STATUS_BAD_INPUT, "%s: this tunectl has no such built-in kernel",
                    path);
    return node_parse(loader->arena, path, file->content, root, loader->error);
}

static bool load(const Loader *loader, const char *path, const Node **root) {
    Arena *arena = loader->arena;
    PUSH(arena, loader->files, path);
    if (!parse_file(loader, path, root))
        return false;
    if ((*root)->kind != NODE_MAP)
        return NODE_FAIL(loader->error, *root,
                         "expected a kernel manifest, with keys such as op, source and launch");
    const Node *extends = node_get(*root, "extends");
    const char *way = NULL;
    if (!extends)
        return true;
    if (!node_string(extends, &way, loader->error))
        return false;
    const char *base_path = path_join(arena, path_folder(arena, path), way);
    const Node *base = NULL;
    if (!check_base(loader, extends, base_path) || !load(loader, base_path, &base))
        return false;
    if (node_get(base, "shapes") || node_get(base, "kernel"))
        return NODE_FAIL(loader->error, extends,
                         "%s is an objective; name a kernel's manifest instead", base_path);
    *root = without_key(arena, *root, "extends");
    const Node *again = node_get(*root, "extends");
    if (again)
        return NODE_FAIL(loader->error, again, "is also set on line %d; remove one", extends->line);
    const Node *flags = node_get(*root, "flags");
    if (!merge_maps(loader, inherit(arena, base, path_folder(arena, way)), MERGE_KEYS, root))
        return false;
    if (flags && is_text(flags, ""))
        *root = without_flags(arena, *root);
    return true;
}

bool extends_read(Arena *arena, const char *path, bool embedded, const Node **root, Strings *files,
                  Error *error) {
    *files = (Strings){0};
    return load(&(Loader){arena, embedded, files, error}, arena_strdup(arena, path), root);
}
