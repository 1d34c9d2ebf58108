// Every family against transformers' own model, as tests/python/model_layers.py recorded it.
#include "base/formats/json.h"
#include "base/formats/yaml.h"
#include "kernels/attention/attention.h"
#include "kernels/experts/experts.h"
#include "objectives/import/model.h"
#include "tests/support/importing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef void Check(const cJSON *record, const char *config);

// Writes each recorded configuration to "c", and checks it.
static void check_each(Check *check) {
    Strings lines = text_split(ARENA, read_text(import_sample("families.jsonl")), '\n');
    for (size_t i = 0; i + 1 < lines.count; i++) {
        cJSON *record = cJSON_Parse(lines.items[i]);
        const char *config = json_text(ARENA, cJSON_GetObjectItem(record, "config"));
        write_text("c", config);
        check(record, config);
        cJSON_Delete(record);
    }
}

static bool import_config(Arena *arena, const Operation *op, Target target, Import *import) {
    ImportOptions options = {op, .tokens = {&(TokenRange){1, 1}, 1}, .target = target,
                             .server = SERVER_DEFAULT};
    return import_files(arena, &(Strings){(const char *[]){"c"}, 1}, &options, import, ERROR);
}

// The rows of a recorded table as sorted words, such as "[4096,128,false,false,32]".
static const char *recorded_rows(const cJSON *rows) {
    Text text = {.arena = ARENA};
    const cJSON *row = NULL;
    cJSON_ArrayForEach (row, rows) {
        char *word = cJSON_PrintUnformatted(row);
        text_printf(&text, "%s ", word);
        free(word);
    }
    return text_sort_words(ARENA, text_string(&text));
}

static void assert_rows(const Text *found, const cJSON *rows, const char *config) {
    const char *ours = text_sort_words(ARENA, text_string(found));
    if (!text_same(ours, recorded_rows(rows)))
        fail_msg("%s\n  imported: %s\n  recorded: %s", config, ours, recorded_rows(rows));
}

static double weights_of(const Import *import) {
    double weights = 0;
    for (size_t i = 0; i < import->workload.shapes.count; i++) {
        const WeightedShape *entry = &import->workload.shapes.items[i];
        weights += entry->weight * GEMM.flops(&entry->shape);
    }
    return weights;
}

static void add_product(Arena *arena, Workload *products, const Shape *layer, int64_t n, int64_t k,
                        double calls) {
    Shape shape = {{[GEMM_M] = 1,
                    [GEMM_N] = n,
                    [GEMM_K] = k,
                    [GEMM_BATCH] = 1,
                    [GEMM_DTYPE] = layer->field[ROUTED_DTYPE]}};
    for (size_t i = 0; i < products->shapes.count; i++) {
        if (memcmp(&products->shapes.items[i].shape, &shape, sizeof shape) == 0) {
            products->shapes.items[i].weight += calls;
            return;
        }
    }
    PUSH(arena, &products->shapes, (WeightedShape){shape, calls});
}

// The GEMMs and the experts together must be the whole model.
static Workload with_experts(Arena *arena, const Workload *gemms) {
    Workload products = {&GEMM};
    for (size_t i = 0; i < gemms->shapes.count; i++)
        PUSH(arena, &products.shapes, gemms->shapes.items[i]);
    Import experts;
    bool has_experts = import_config(arena, &EXPERTS, TARGET_TRANSFORMERS, &experts);
    error_clear(ERROR);
    for (size_t i = 0; has_experts && i < experts.workload.shapes.count; i++) {
        const WeightedShape *layer = &experts.workload.shapes.items[i];
        const int64_t *size = layer->shape.field;
        double calls = layer->weight * (double)size[ROUTED_PICKS];
        add_product(arena, &products, &layer->shape, 2 * size[ROUTED_N], size[ROUTED_K], calls);
        add_product(arena, &products, &layer->shape, size[ROUTED_K], size[ROUTED_N], calls);
    }
    return products;
}

static void check_linears(const cJSON *record, const char *config) {
    Arena arena = {0};
    Import import;
    Import fused;
    assert_ok(import_config(&arena, &GEMM, TARGET_TRANSFORMERS, &import));
    Text found = {.arena = &arena};
    Workload products = with_experts(&arena, &import.workload);
    for (size_t i = 0; i < products.shapes.count; i++) {
        const WeightedShape *entry = &products.shapes.items[i];
        const int64_t *size = entry->shape.field;
        text_printf(&found, "[%" PRId64 ",%" PRId64 ",%s,%s,%g] ", size[GEMM_N], size[GEMM_K],
                    size[GEMM_EPILOGUE] == EPILOGUE_BIAS ? "true" : "false",
                    size[GEMM_LAYOUT] == LAYOUT_NN ? "true" : "false", entry->weight);
    }
    assert_rows(&found, cJSON_GetObjectItem(record, "linears"), config);
    for (size_t i = 0; i < import.files->remarks.count; i++) {
        if (strstr(import.files->remarks.items[i].text, "not understood"))
            fail_msg("%s\n  %s", config, import.files->remarks.items[i].text);
    }
    // Fusing neither adds work nor loses any, unless a server repeats K's weights for V.
    assert_ok(import_config(&arena, &GEMM, TARGET_SERVER, &fused));
    assert_true(weights_of(&fused) == weights_of(&import) || strstr(config, "k_eq_v\":true"));
    arena_free(&arena);
}

static void assert_difference(const Import *import, const cJSON *value, const char *format,
                              const char *config) {
    const char *said = import->other_attention ? import->other_attention : "";
    bool present = cJSON_IsTrue(value) || value->valuedouble != 0;
    const char *sign = present ? arena_printf(ARENA, format, value->valuedouble)
                               : arena_copy(ARENA, format, strcspn(format, "%"));
    if ((strstr(said, sign) != NULL) != present)
        fail_msg("%s\n  '%s' is wrong about '%s'", config, said, sign);
}

static void check_attention(const cJSON *record, const char *config) {
    const cJSON *attention = json_optional(record, "attention");
    Arena arena = {0};
    Import import;
    if (!attention) {
        assert_false(import_config(&arena, &ATTENTION, TARGET_SERVER, &import));
        assert_contains(ERROR->message, "not the attention that tunectl describes");
        error_clear(ERROR);
        arena_free(&arena);
        return;
    }
    assert_ok(import_config(&arena, &ATTENTION, TARGET_SERVER, &import));
    const Model *model = import.models.items[0];
    Text found = {.arena = &arena};
    for (size_t i = 0; i < model->attention.count; i++) {
        const AttentionLayers *layers = &model->attention.items[i];
        const int64_t *size = layers->shape.field;
        text_printf(&found, "[%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 "] ",
                    size[ATTENTION_HEADS], size[ATTENTION_KV_HEADS], size[ATTENTION_HEAD_DIM],
                    layers->window, layers->count);
    }
    assert_rows(&found, cJSON_GetObjectItem(attention, "layers"), config);
    assert_difference(&import, cJSON_GetObjectItem(attention, "scale"), "scale of %.4g ", config);
    assert_difference(&import, cJSON_GetObjectItem(attention, "softcap"), "cap of %g", config);
    assert_difference(&import, cJSON_GetObjectItem(attention, "sinks"), "sinks", config);
    arena_free(&arena);
}

static void the_products_are_those_of_transformers(void **state) {
    (void)state;
    check_each(check_linears);
}

static void the_attention_is_that_of_transformers(void **state) {
    (void)state;
    check_each(check_attention);
}

static void every_family_is_recorded_and_documented(void **state) {
    (void)state;
    const char *records = read_text(import_sample("families.jsonl"));
    const char *manual = read_text(source_path("docs/importing.md"));
    const Node *table = NULL;
    assert_ok(node_read(ARENA, source_path("objectives/import/families.yaml"), &table, ERROR));
    const Node *families = node_get(table, "families");
    for (size_t i = 0; i < families->count; i++) {
        const char *type = families->items[i]->key;
        const char *suffix = strstr(type, "_text");
        int length = suffix ? (int)(suffix - type) : (int)strlen(type);
        assert_contains(manual, arena_printf(ARENA, "`%.*s`", length, type));
        if (!strstr(records, arena_printf(ARENA, "\"model_type\":\"%s\"", type)))
            fail_msg("%s is not recorded; see tests/python/model_layers.py", type);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_products_are_those_of_transformers),
        TEST(the_attention_is_that_of_transformers),
        TEST(every_family_is_recorded_and_documented),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
