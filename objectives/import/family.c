#include "objectives/import/family.h"

#include "base/embedded.h"
#include "kernels/manifest/expr.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_KEYS_NAMED = 24 // in a warning
};

// The names that one expression uses. Each stands as a field of the expression.
typedef struct {
    Family *family;
    const Node *block;
    LIST(const int64_t *) used;
} Scope;

static const Node *read_table(Arena *arena) {
    const EmbeddedFile *file = embedded_find("objectives/import/families.yaml");
    const Node *table = NULL;
    Error error = {0};
    if (!node_parse(arena, file->path, file->content, &table, &error))
        abort();
    return table;
}

// Whether one of the wildcard patterns under `list` matches the key.
static bool is_listed(const Node *map, const char *list, const char *key) {
    Arena scratch = {0};
    char *rest = arena_strdup(&scratch, config_text(node_get(map, list)));
    bool found = false;
    while (rest && !found)
        found = fnmatch(strsep(&rest, " \n"), key, FNM_CASEFOLD) == 0;
    arena_free(&scratch);
    return found;
}

static int64_t *filled(const Family *family, int64_t value) {
    int64_t *values = NEW_ARRAY(family->arena, int64_t, family->layers);
    for (size_t i = 0; i < family->layers; i++)
        values[i] = value;
    return values;
}

// 0 unless the text is a number.
static int64_t literal(const Node *node) {
    char *end = NULL;
    int64_t value = strtoll(node->text, &end, 10);
    return *end == '\0' ? value : 0;
}

static const Node *find_word(const Family *family, const char *word) {
    return node_get(node_get(family->entry, "words"), word);
}

static int64_t read_word(Family *family, const Node *node, const char *text) {
    const Node *word = find_word(family, text);
    if (!word)
        FAMILY_REFUSE(family, node,
                      "'%.40s' layers are not supported; import a profiler trace of the model",
                      text);
    return word ? literal(word) : 1;
}

static int64_t read_size(Family *family, const Node *node, int64_t least) {
    int64_t size = 1;
    family->ok = family->ok && node_integer(node, &size, family->context->error);
    if (size < least || size > FAMILY_MAX_SIZE)
        FAMILY_REFUSE(family, node, "must be from %" PRId64 " to %d, not %" PRId64, least,
                      FAMILY_MAX_SIZE, size);
    return family->ok ? size : 1;
}

// `declared` is the key's default. That tells its kind, or is another key which does.
static int64_t read_value(Family *family, const Node *declared, const Node *node) {
    const Node *last = declared;
    while (node_get(family->entry, last->text))
        last = node_get(family->entry, last->text);
    if (text_among(last->text, "true false")) {
        bool flag = true;
        if (find_word(family, config_text(node)))
            return read_word(family, node, node->text);
        family->ok = family->ok && node_boolean(node, &flag, family->context->error);
        return flag;
    }
    if (is_listed(family->table, "kinds", declared->key))
        return read_word(family, node, config_text(node));
    bool positive = config_is_null(last) || literal(last) > 0;
    return read_size(family, node,
                     positive && !is_listed(family->table, "optional", declared->key));
}

static const int64_t *read_set(Family *family, const Node *node) {
    int64_t *values = filled(family, 0);
    for (size_t i = 0; i < node_length(node); i++) {
        size_t layer = (size_t)read_size(family, node_item(node, i), 0);
        if (layer < family->layers)
            values[layer] = 1;
    }
    return values;
}

static bool is_pattern(const Family *family, const Node *node) {
    return node->kind == NODE_SCALAR && is_listed(family->table, "patterns", node->key);
}

// Of a list, or a pattern.
static size_t count_entries(const Node *node) {
    return node->kind == NODE_LIST ? node->count : strlen(node->text);
}

static const int64_t *read_entries(Family *family, const Node *declared, const Node *node) {
    int64_t *values = filled(family, 1);
    if (count_entries(node) != family->layers && node->kind == NODE_LIST)
        read_value(family, declared, node->items[0]); // a foreign kind of layer says more
    if (count_entries(node) != family->layers)
        FAMILY_REFUSE(family, node, "has %zu entries for %zu layers", count_entries(node),
                      family->layers);
    for (size_t i = 0; family->ok && i < family->layers; i++)
        values[i] = node->kind == NODE_LIST ? read_value(family, declared, node->items[i])
                                            : read_word(family, node, (char[]){node->text[i], 0});
    return values;
}

static const int64_t *evaluate(Family *family, const Node *block, const Node *node);

static const int64_t *read_default(Family *family, const Node *declared) {
    if (config_is_null(declared)) {
        FAMILY_REFUSE(family, family->config, "%s: is missing; add it with the model's value",
                      declared->key);
        return filled(family, 1);
    }
    if (literal(declared) > 1 && is_listed(family->table, "sizes", declared->key))
        PUSH(family->arena, &family->defaulted,
             arena_printf(family->arena, "%s %s", declared->key, declared->text));
    return evaluate(family, NULL, declared);
}

static const int64_t *read_key(Family *family, const Node *declared) {
    const char *key = declared->key;
    const Node *node = node_get(family->config, key);
    bool is_alias = node_get(family->entry, declared->text) != NULL;
    if (node && config_is_null(node) && !is_alias && is_listed(family->table, "optional", key))
        return filled(family, 0);
    if (!node || config_is_null(node))
        return read_default(family, declared);
    if (is_listed(family->table, "sets", key))
        return read_set(family, node);
    if (node->kind == NODE_LIST && node->count == 0)
        return read_default(family, declared);
    if (node->kind == NODE_LIST || is_pattern(family, node))
        return read_entries(family, declared, node);
    return filled(family, read_value(family, declared, node));
}

// transformers lets any key differ by layer: "per_layer_config": {"5": {"head_dim": 512}}.
static const int64_t *with_overrides(Family *family, const Node *declared, const int64_t *values) {
    const Node *layers = config_get(family->config, "per_layer_config");
    int64_t *result = arena_copy(family->arena, values, family->layers * sizeof *values);
    for (size_t i = 0; layers && i < layers->count; i++) {
        const Node *node = config_get(layers->items[i], declared->key);
        size_t layer = layers->kind == NODE_MAP ? strtoul(layers->items[i]->key, NULL, 10) : i;
        if (node && layer < family->layers)
            result[layer] = read_value(family, declared, node);
    }
    return result;
}

static const int64_t *work_out(Family *family, const char *name) {
    const Node *declared = node_get(family->entry, name);
    if (declared && isupper((unsigned char)*name))
        return evaluate(family, NULL, declared);
    if (declared)
        return with_overrides(family, declared, read_key(family, declared));
    return filled(family, read_word(family, family->entry, name));
}

const int64_t *family_values(Family *family, const char *name) {
    const int64_t *values = map_get(&family->values, name, strlen(name));
    if (!values) {
        values = work_out(family, name);
        map_put(&family->values, name, strlen(name), (void *)values);
    }
    return values;
}

static bool look_up(void *context, const Node *node, const char *name, Expr *expr, Error *error) {
    (void)node;
    (void)error;
    Scope *scope = context;
    Family *family = scope->family;
    const Node *local = text_among(name, "width tp") ? node_get(scope->block, name) : NULL;
    const int64_t *values = local ? evaluate(family, NULL, local) : family_values(family, name);
    *expr = expr_leaf(family->arena, TC_OP_FIELD, (int64_t)scope->used.count);
    PUSH(family->arena, &scope->used, values);
    return family->ok;
}

static const int64_t *evaluate(Family *family, const Node *block, const Node *node) {
    int64_t *values = filled(family, 1);
    Scope scope = {family, block};
    Expr expr;
    family->ok = family->ok &&
                 expr_parse(family->arena, node, look_up, &scope, &expr, family->context->error);
    int64_t *fields = NEW_ARRAY(family->arena, int64_t, scope.used.count);
    for (size_t layer = 0; family->ok && layer < family->layers; layer++) {
        for (size_t i = 0; i < scope.used.count; i++)
            fields[i] = scope.used.items[i][layer];
        tc_value value = expr_evaluate(&expr, &(tc_inputs){fields});
        if (value.poisoned)
            FAMILY_REFUSE(family, family->config,
                          "its sizes overflow or divide by zero in `%s`; check those keys",
                          node->text);
        else
            values[layer] = value.number;
    }
    return values;
}

const int64_t *family_part(Family *family, const Node *block, const Node *part, const char *key,
                           int64_t fallback) {
    const Node *node = node_get(part, key);
    return node ? evaluate(family, block, node) : filled(family, fallback);
}

double family_real(Family *family, const char *name) {
    const Node *key = node_get(family->entry, name);
    if (!key)
        return 0;
    const Node *node = node_get(family->config, key->text);
    node = node ? node : node_get(family->entry, key->text);
    double value = 0;
    if (!config_is_null(node))
        family->ok = family->ok && node_number(node, &value, family->context->error);
    return value;
}

const char *family_text(const Family *family, const char *name) {
    const char *key = node_get(family->entry, name)->text;
    const Node *node = config_get(family->config, key);
    return config_text(node ? node : node_get(family->entry, key));
}

// A multimodal model's type may stand for that of its language model.
static void find_entry(Family *family, const Node *root) {
    const Node *node = config_get(family->config, "model_type");
    family->type = config_text(node ? node : config_get(root, "model_type"));
    const Node *families = node_get(family->table, "families");
    family->entry = node_get(families, family->type);
    if (!family->entry)
        family->entry = node_get(families, arena_printf(family->arena, "%s_text", family->type));
    family->known = family->entry != NULL;
    if (family->known)
        return;
    family->entry = node_get(family->table, "unknown");
    const char *activation = config_text(config_get(family->config, "hidden_act"));
    if (*activation != '\0' ? !text_among_any_case(activation, "silu swiglu") : node != NULL)
        FAMILY_REFUSE(family, node ? node : family->config,
                      "the layers of '%.40s' are not known, and are not Llama's; import a profiler "
                      "trace or a cuBLASLt log of the model",
                      family->type);
}

// A known family has no part that a foreign key could switch off.
static bool is_understood(const Family *family, const Node *node) {
    const Node *declared = node_get(family->entry, node->key);
    if (declared && islower((unsigned char)*declared->key) &&
        !text_among(declared->key, "blocks depth harmless words"))
        return true;
    bool empty = node->kind == NODE_SCALAR ? config_is_null(node) : node->count == 0;
    return empty || (family->known && text_among(config_text(node), "false 0")) ||
           is_listed(family->table, "harmless", node->key) ||
           is_listed(family->entry, "harmless", node->key);
}

static const char *join(Arena *arena, const Strings *names) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < names->count && i < MOST_KEYS_NAMED; i++) {
        text_separate(&text, ", ");
        text_printf(&text, "%.60s", names->items[i]);
    }
    if (names->count > MOST_KEYS_NAMED)
        text_printf(&text, " and %zu more", names->count - MOST_KEYS_NAMED);
    return text_string(&text);
}

static void find_foreign_keys(Family *family) {
    bool other_layers = false;
    for (size_t i = 0; i < family->config->count; i++) {
        const Node *node = family->config->items[i];
        if (is_understood(family, node))
            continue;
        PUSH(family->arena, &family->foreign, node->key);
        other_layers = other_layers || is_listed(family->table, "layer_sizes", node->key);
    }
    if (!family->known && other_layers)
        FAMILY_REFUSE(family, family->config,
                      "the layers of '%.40s' are not known, and it has keys that Llama's lack: %s; "
                      "import a profiler trace or a cuBLASLt log of the model",
                      family->type, join(family->arena, &family->foreign));
}

// From the first of the entry's `depth` keys that is given, or else from the default of the last.
static size_t count_layers(Family *family) {
    const Node *keys = node_get(family->entry, "depth");
    const Node *node = NULL;
    const char *key = NULL;
    for (size_t i = 0; !node && i < node_length(keys); i++) {
        key = node_item(keys, i)->text;
        node = config_get(family->config, key);
    }
    if (!node)
        return (size_t)*read_default(family, node_get(family->entry, key));
    bool listed = node->kind == NODE_LIST || is_pattern(family, node);
    size_t layers = listed ? count_entries(node) : (size_t)read_size(family, node, 1);
    if (layers == 0 || layers > FAMILY_MAX_LAYERS)
        FAMILY_REFUSE(family, node, "gives %zu layers; there must be from 1 to the limit of %d",
                      layers, FAMILY_MAX_LAYERS);
    return family->ok ? layers : 1;
}

static int64_t *define(Family *family, const char *name, int64_t value) {
    int64_t *values = filled(family, value);
    map_put(&family->values, name, strlen(name), values);
    return values;
}

Family family_open(Arena *arena, ImportContext *context, const Node *root, const Node *config) {
    Family family = {
        arena,     context, read_table(arena), .config = config, .layers = 1, .values.arena = arena,
        .ok = true};
    find_entry(&family, root);
    find_foreign_keys(&family);
    family.layers = count_layers(&family);
    int64_t *numbers = define(&family, "layer", 0);
    for (size_t i = 0; i < family.layers; i++)
        numbers[i] = (int64_t)i;
    define(&family, "layers", (int64_t)family.layers);
    define(&family, "tp", context->options->tp > 0 ? context->options->tp : 1);
    define(&family, "ep", context->options->ep > 0 ? context->options->ep : 1);
    define(&family, "pad_vocab",
           context->options->vocab_multiple > 0 ? context->options->vocab_multiple : 1);
    define(&family, "server", context->options->target == TARGET_SERVER);
    define(&family, "per_layer_config", node_get(config, "per_layer_config") != NULL);
    return family;
}

void family_remark(const Family *family) {
    if (!family->known)
        importer_note(family->context, 0,
                      "model_type '%.40s' is not known, so layers like Llama's are assumed",
                      family->type);
    if (family->foreign.count > 0)
        importer_note(family->context, 0,
                      "the shapes may be wrong, since these keys are not understood: %s",
                      join(family->arena, &family->foreign));
    if (family->defaulted.count > 0)
        importer_note(family->context, 0, "the defaults of '%.40s' are assumed: %s", family->type,
                      join(family->arena, &family->defaulted));
}
