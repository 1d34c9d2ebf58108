#include "tests/support/importing.h"

#include "kernels/shape.h"

#include <cjson/cJSON.h>

const char *import_sample(const char *name) {
    return source_path(arena_printf(ARENA, "tests/data/import/%s", name));
}

static void append_shape(Text *text, const Operation *op, const cJSON *json) {
    Shape shape = {0};
    for (size_t i = 0; i < op->field_count; i++) {
        const cJSON *value = cJSON_GetObjectItem(json, op->fields[i].name);
        assert_non_null(value);
        double number = cJSON_IsBool(value) ? cJSON_IsTrue(value) : value->valuedouble;
        const char *given =
            cJSON_IsString(value) ? value->valuestring : arena_printf(ARENA, "%.17g", number);
        assert_ok(field_parse(&op->fields[i], given, &shape.field[i], ERROR));
    }
    text_printf(text, "%s x%.15g\n", shape_describe(ARENA, op, &shape),
                cJSON_GetNumberValue(cJSON_GetObjectItem(json, "weight")));
}

Run import_shapes(const char *const *words) {
    Strings command = {0};
    PUSH(ARENA, &command, build_path("tunectl"));
    PUSH(ARENA, &command, "import");
    PUSH(ARENA, &command, "--json");
    for (; *words; words++)
        PUSH(ARENA, &command, *words);
    PUSH(ARENA, &command, NULL);
    Run run = assert_exit(run_words(command.items), 0);
    cJSON *json = cJSON_Parse(run.out);
    const Operation *op = NULL;
    assert_ok(operation_find(cJSON_GetStringValue(cJSON_GetObjectItem(json, "op")), &op, ERROR));
    Text text = {.arena = ARENA};
    const cJSON *shapes = cJSON_GetObjectItem(json, "shapes");
    const cJSON *shape = NULL;
    cJSON_ArrayForEach (shape, shapes) {
        append_shape(&text, op, shape);
    }
    cJSON_Delete(json);
    run.out = text_string(&text);
    return run;
}
