#include "kernels/file_kind.h"

#include "base/file.h"
#include "base/formats/decode.h"
#include "base/formats/yaml.h"

#include <string.h>

static const struct {
    const char *name;
    const char *use;
} KINDS[] = {
    [FILE_OBJECTIVE] = {"an objective", "`tunectl search` reads it, and writes the controls"},
    [FILE_MANIFEST] = {"a kernel's manifest",
                       "name it under `kernel:` in an objective, or with --kernel"},
    [FILE_CONTROLS] = {"a controls file",
                       "`tunectl search` writes it with -o, and `check` and `apply` read it"},
    [FILE_CAPTURE] = {"a capture", "give `tunectl search` the objective.yaml in its folder"},
    [FILE_RECORDING] = {"a recording", "`tunectl search` takes it with --replay"},
    [FILE_CACHE] = {"a database", "name a cache with --cache"},
    [FILE_SHAPES] = {"a table of shapes"},
    [FILE_TIMES] = {"a table of parameters and times"},
    [FILE_IMPORTED] = {"something to import"},
};

static FileKind yaml_kind(const Node *root) {
    bool manifest = node_get(root, "launch") || node_get(root, "extends") ||
                    (node_get(root, "source") && node_get(root, "entry"));
    if (!node_get(root, "shapes") && !node_get(root, "launches"))
        return manifest ? FILE_MANIFEST : FILE_UNKNOWN;
    return manifest || node_get(root, "source") ? FILE_UNKNOWN : FILE_OBJECTIVE;
}

// A pipe is of no kind, since it cannot be read a second time.
static FileKind recognise(Arena *arena, const char *path, Error *ignored) {
    Bytes raw;
    Bytes decoded;
    if (file_exists(path_join(arena, path, "capture.json")))
        return FILE_CAPTURE;
    if (!file_has_content(path) || !file_read(arena, path, NODE_MAX_BYTES, &raw, ignored))
        return FILE_UNKNOWN;
    if (text_starts_with(raw.data, "SQLite format 3"))
        return FILE_CACHE;
    if (!decode_text(arena, path, raw, &decoded, ignored))
        return FILE_UNKNOWN;
    const char *text = decoded.data;
    text += strspn(text, " \t\n");
    if (text_starts_with(text, "# recording:") && strstr(text, "samples_ns"))
        return FILE_RECORDING;
    if (*text == '{' && strstr(text, "\"format\"") &&
        (strstr(text, "\"fingerprints\"") || strstr(text, "\"shard\"")))
        return FILE_CONTROLS;
    if (*text == '{' && strstr(text, "\"kernels\"") && strstr(text, "\"configs\""))
        return FILE_CAPTURE;
    const Node *root = NULL;
    return node_parse(arena, path, raw, &root, ignored) ? yaml_kind(root) : FILE_UNKNOWN;
}

bool file_kind_explain(const char *path, FileKind expected, Error *error) {
    Arena scratch = {0};
    Error ignored = {0};
    FileKind kind = recognise(&scratch, path, &ignored);
    if (kind != FILE_UNKNOWN && kind != expected)
        error_set(error, STATUS_BAD_INPUT, "%s:1: this is %s, not %s; %s", path, KINDS[kind].name,
                  KINDS[expected].name, KINDS[kind].use);
    error_clear(&ignored);
    arena_free(&scratch);
    return false;
}
