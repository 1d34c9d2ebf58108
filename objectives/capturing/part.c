#include "objectives/capturing/part.h"

#include "base/file.h"

enum {
    MOST_BYTES = 256 << 20
};

// Far beyond any real run, and low enough that sums cannot overflow.
static const int64_t MOST_COUNT = (int64_t)1 << 46;

static void check_count(JsonReader *json, const cJSON *object, const char *key) {
    if (json_integer(json, object, key, 0) > MOST_COUNT ||
        !cJSON_IsNumber(part_member(object, key)))
        json_fail(json, part_member(object, key), "is too large");
}

static void check_strings(JsonReader *json, const cJSON *object, const char *key) {
    const cJSON *list = json_array(json, object, key);
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list)
        json_string(json, item, NULL);
}

static void check_snapshot(JsonReader *json, const cJSON *snapshot, int configs) {
    const cJSON *buffers = json_array(json, snapshot, "buffers");
    const cJSON *launches = json_array(json, snapshot, "launches");
    const cJSON *refused = json_array(json, snapshot, "refused");
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, buffers) {
        json_digest(json, item, "digest");
        check_count(json, item, "bytes");
    }
    cJSON_ArrayForEach (item, launches) {
        check_count(json, item, "config");
        if (!json->failed && part_count(item, "config") >= configs)
            json_fail(json, item, "the kernel has no such configuration");
    }
    cJSON_ArrayForEach (item, refused)
        json_string(json, item, "reason");
}

static void check_shape(JsonReader *json, const cJSON *shape, int configs) {
    json_array(json, shape, "grid");
    json_array(json, shape, "scalars");
    if (part_member(shape, "keys"))
        check_strings(json, shape, "keys");
    check_count(json, shape, "count");
    if (part_member(shape, "time_ns"))
        check_count(json, shape, "time_ns");
    if (part_member(shape, "snapshot"))
        check_snapshot(json, part_member(shape, "snapshot"), configs);
    else
        json_string(json, shape, "left_out");
}

static void check_kernel(JsonReader *json, const cJSON *kernel) {
    const cJSON *configs = json_array(json, kernel, "configs");
    const cJSON *shapes = json_array(json, kernel, "shapes");
    const cJSON *item = NULL;
    json_string(json, kernel, "name");
    check_count(json, kernel, "other_launches");
    if (cJSON_GetArraySize(configs) == 0)
        json_fail(json, kernel, "the kernel has no configuration");
    cJSON_ArrayForEach (item, configs)
        json_digest(json, item, "ptx");
    cJSON_ArrayForEach (item, shapes)
        check_shape(json, item, cJSON_GetArraySize(configs));
}

static void check_part(JsonReader *json) {
    const cJSON *root = json->root;
    if (json_integer(json, root, "format", 1) != 1)
        json_fail(json, root, "a newer tunectl wrote it");
    json_bool(json, root, "finished");
    json_string(json, root, "triton");
    check_strings(json, root, "notes");
    check_strings(json, root, "unselected");
    const cJSON *kernels = json_array(json, root, "kernels");
    const cJSON *kernel = NULL;
    cJSON_ArrayForEach (kernel, kernels)
        check_kernel(json, kernel);
}

bool part_read(Arena *arena, const char *path, cJSON **part, Error *error) {
    Bytes text = {0};
    JsonReader json = {0};
    if (!file_read(arena, path, MOST_BYTES, &text, error))
        return false;
    if (json_open(&json, arena, path, text, error))
        check_part(&json);
    if (!json.failed) {
        *part = json.root;
        json.root = NULL;
    }
    return json_close(&json);
}

cJSON *part_member(const cJSON *object, const char *key) {
    cJSON *value = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(value) ? NULL : value;
}

const char *part_string(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(part_member(object, key));
}

int64_t part_count(const cJSON *object, const char *key) {
    const cJSON *value = part_member(object, key);
    return value ? (int64_t)value->valuedouble : 0;
}
