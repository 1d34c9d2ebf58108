// Reads `passes`, which limits the passes that are searched and says which launch they rewrite.
#include "kernels/manifest/reader.h"

static bool read_names(Manifest *manifest, const Node *node) {
    PassLimits *limits = &manifest->kernel->passes;
    bool all = false;
    Error other = {0};
    bool is_boolean = node_boolean(node, &all, &other);
    error_clear(&other);
    limits->node = node;
    limits->limited = !all;
    for (size_t i = 0; !is_boolean && i < node_length(node); i++) {
        const char *name = NULL;
        if (!node_string(node_item(node, i), &name, manifest->error))
            return false;
        if (!strings_have(&limits->names, name))
            PUSH(manifest->arena, &limits->names, name);
    }
    return true;
}

static bool read_launch(Manifest *manifest, const Node *node) {
    size_t count = manifest->rules->entries.count;
    int64_t number = 0;
    if (!node_integer(node, &number, manifest->error))
        return false;
    if (number < 1 || (size_t)number > count)
        return NODE_FAIL(manifest->error, node,
                         "must be from 1 to %zu, the number of the kernel's launches", count);
    manifest->kernel->passes.launch = (size_t)number - 1;
    return true;
}

bool manifest_read_passes(Manifest *manifest) {
    static const char *const KEYS[] = {"only", "launch"};
    const Node *node = manifest_get(manifest->root, "passes");
    if (!node)
        return true;
    if (node->kind != NODE_MAP)
        return read_names(manifest, node);
    if (node->count == 0) { // which means none under `flags` too
        manifest->kernel->passes = (PassLimits){.node = node, .limited = true};
        return true;
    }
    const Node *only = manifest_get(node, "only");
    const Node *launch = manifest_get(node, "launch");
    return node_check_keys(node, KEYS, COUNT_OF(KEYS), manifest->error) &&
           (!only || read_names(manifest, only)) && (!launch || read_launch(manifest, launch));
}
