// The parts of the manifest reader. Private to kernels/. Errors have their file, line and key.
#pragma once

#include "kernels/manifest/rules.h"

typedef struct {
    const Node *node;
    Expr expr; // without words until it has been parsed
    bool parsing;
} Derived;

typedef struct {
    Arena *arena;
    Error *error;
    const Node *root;
    Kernel *kernel;
    Rules *rules;
    LIST(Derived) derived;
    uint32_t entry_params; // a bit for each parameter that an entry names
} Manifest;

// Like node_get, but a key without a value counts as absent.
const Node *manifest_get(const Node *map, const char *key);

// Fails unless the map has the key. `example` is a value to show in the message.
bool manifest_need(Manifest *manifest, const Node *map, const char *key, const char *example,
                   const Node **node);

// A map of names that the user chose. Absent, it has no items.
bool manifest_map(Manifest *manifest, const char *key, const char *example, const Node **map);

// `dependent_launch` and `switches`. Comes after the language and the architectures.
bool manifest_read_source_flags(Manifest *manifest);

// After the launches.
bool manifest_read_passes(Manifest *manifest);

// `params` and `runtime`; after `derived`, `default`; and after `estimate`, `prefer`.
bool manifest_read_params(Manifest *manifest);
bool manifest_read_defaults(Manifest *manifest);
bool manifest_read_preferred(Manifest *manifest);

// Fails unless the node's key can be a new name in expressions.
bool manifest_check_name(Manifest *manifest, const Node *node);

// `table`. Comes between the parameters and `derived`.
bool manifest_read_table(Manifest *manifest);

// For a `source` with names in braces: allows only the settings that have a file.
bool manifest_find_sources(Manifest *manifest);

bool manifest_read_derived(Manifest *manifest);
bool manifest_expr(Manifest *manifest, const Node *node, Expr *expr);

// A size of the shape that the expression reads, or NULL.
const Field *manifest_size_used(const Manifest *manifest, const Expr *expr);

// C++ with names in braces, like an entry.
bool manifest_read_template(Manifest *manifest, const Node *node, Template *template);

// Appends to the entries.
bool manifest_read_entry(Manifest *manifest, const Node *node);

// An argument such as {i32: m} or {f32: 1}.
bool manifest_read_scalar(Manifest *manifest, const Node *node, Step *step);

// For a struct argument with a `type`: appends to the assertions. There is a step for each member.
bool manifest_assert_members(Manifest *manifest, const Node *type, const Node *members,
                             const Step *steps);

// The 32 bits that a buffer is filled with. `type` may be NULL.
bool manifest_read_fill(const Node *fill, const Node *type, int64_t *bits, Error *error);

// `launch`, `buffers`, `clear` and the entries.
bool manifest_read_launches(Manifest *manifest);

// `defines`, and the parameters that no entry names. Comes after the launches.
bool manifest_read_defines(Manifest *manifest);
