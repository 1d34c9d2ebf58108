#include "objectives/capture_origin.h"

#include <string.h>

static const char *const ORIGINS[] = {"jit", "autotune", "inductor"};

static const char *optional_string(JsonReader *json, const cJSON *at, const char *key,
                                   const char *otherwise) {
    return json_optional(at, key) ? json_string(json, at, key) : otherwise;
}

static void read_integers(JsonReader *json, const cJSON *config, CapturedCode *code) {
    const cJSON *parameters = json_array(json, config, "parameters");
    const cJSON *parameter = NULL;
    size_t scalars = 0;
    cJSON_ArrayForEach (parameter, parameters) {
        if (strcmp(json_string(json, parameter, "kind"), "scalar") != 0)
            continue;
        CapturedInteger integer = {scalars++, -1};
        // A member of a tuple or of a tensor descriptor is named like "sizes[0]" or "a.padding".
        if (json_optional(parameter, "argument") &&
            !strpbrk(optional_string(json, parameter, "name", ""), ".["))
            integer.argument = json_integer(json, parameter, "argument", 0);
        char sort = *json_string(json, parameter, "type");
        if (sort == 'i' || sort == 'u')
            PUSH(json->arena, &code->integers, integer);
    }
}

static void set_settings(Arena *arena, const cJSON *settings, CapturedCode *code) {
    code->settings_json = json_text(arena, settings);
    code->settings = digest_of(code->settings_json, strlen(code->settings_json));
}

void capture_read_origin(JsonReader *json, const cJSON *kernel, CapturedCode *code) {
    const cJSON *config = cJSON_GetArrayItem(json_array(json, kernel, "configs"), 0);
    if (json_optional(kernel, "origin"))
        code->origin = json_choice(json, kernel, "origin", ORIGINS, COUNT_OF(ORIGINS));
    if (json_optional(kernel, "specialization"))
        code->specialization = json_digest(json, kernel, "specialization");
    code->function = optional_string(json, kernel, "function", code->name);
    set_settings(json->arena, json_object(json, config, "settings"), code);
    code->cluster = json_integer(json, config, "cluster", 1);
    read_integers(json, config, code);
    Hasher *hasher = hash_begin();
    hash_string(hasher, optional_string(json, kernel, "source", code->code.hex));
    hash_string(hasher, optional_string(json, json->root, "triton", ""));
    hash_string(hasher, code->arch);
    code->source = hash_end(hasher);
}

// Settings that only the grid reads give the same PTX. A launch with others than its kernel's gets
// a CapturedCode of its own.
static void read_choice(JsonReader *json, const cJSON *shape, CapturedLaunch *launch) {
    const cJSON *keys = json_optional(shape, "keys") ? json_array(json, shape, "keys") : NULL;
    const cJSON *key = NULL;
    cJSON_ArrayForEach (key, keys)
        PUSH(json->arena, &launch->keys, json_string(json, key, NULL));
    if (!json_optional(shape, "settings"))
        return;
    CapturedCode code = *launch->code;
    set_settings(json->arena, json_object(json, shape, "settings"), &code);
    if (!digest_equal(&code.settings, &launch->code->settings))
        launch->code = arena_copy(json->arena, &code, sizeof code);
}

void capture_read_call(JsonReader *json, const cJSON *shape, CapturedLaunch *launch) {
    read_choice(json, shape, launch);
    const CapturedCode *code = launch->code;
    Hasher *hasher = hash_begin();
    hash_string(hasher, code->name);
    hash_string(hasher, code->specialization.hex);
    for (size_t i = 0; i < code->integers.count; i++) {
        size_t scalar = code->integers.items[i].scalar;
        if (scalar < launch->scalars.count)
            hash_integer(hasher, launch->scalars.items[scalar]);
        else
            json_fail(json, shape, "has fewer scalars than its kernel takes");
    }
    launch->call = hash_end(hasher);
}
