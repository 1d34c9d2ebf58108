// Works out a model's sizes from its config.json and its family's entry in families.yaml.
//
// An entry is a map of names to expressions, in the language of manifests. A name in lower case is
// a key of config.json, and its expression is the default; without one the key is required. A name
// in capitals is derived, and no file can set it. Expressions may also use `layer`, `layers`, `tp`,
// `ep`, `pad_vocab`, `server`, the entry's `words`, and within a block its `width` and any `tp` of
// its own.
//
// Every name has a value for each layer. A file may give one for all, or a list.
#pragma once

#include "objectives/import/config_json.h"
#include "objectives/import/importer.h"

enum {
    FAMILY_MAX_LAYERS = 10000,
    FAMILY_MAX_SIZE = 1 << 24,
};

// Reading goes on after a failure, with values of 1, and the first error is kept.
typedef struct {
    Arena *arena;
    ImportContext *context;
    const Node *table;  // all of families.yaml
    const Node *entry;  // the family's part of it
    const Node *config; // the language model's own keys
    const char *type;
    bool known;
    size_t layers;
    Map values;        // by name
    Strings foreign;   // keys that are not understood
    Strings defaulted; // sizes that the file does not give
    bool ok;
} Family;

#define FAMILY_REFUSE(family, ...)                                                                 \
    ((family)->ok = (family)->ok && NODE_FAIL((family)->context->error, __VA_ARGS__))

// `root` is the whole file, and `config` may be the same. A type that is not known is read like
// Llama, unless its activation differs or it has a size that no layer would use.
Family family_open(Arena *arena, ImportContext *context, const Node *root, const Node *config);

// A value for each layer.
const int64_t *family_values(Family *family, const char *name);

// The same for the expression under `key` in a block or one of its parts, or else `fallback`.
const int64_t *family_part(Family *family, const Node *block, const Node *part, const char *key,
                           int64_t fallback);

// The real number under the key that `name` names. 0 if there is no such name, or the key is null.
double family_real(Family *family, const char *name);

// Likewise the text, for a name that every family has.
const char *family_text(const Family *family, const char *name);

// Warns of an unknown type, of the keys that were not understood, and of sizes that were assumed.
void family_remark(const Family *family);
