#include "objectives/capture_arguments.h"

#include "kernels/runtime/call.h"

#include <inttypes.h>
#include <stdlib.h>

void capture_read_integers(JsonReader *json, const cJSON *at, const char *key, size_t count,
                           int64_t least, int64_t *values) {
    const cJSON *list = json_array(json, at, key);
    if ((size_t)cJSON_GetArraySize(list) != count)
        json_fail(json, list, "needs %zu integer%s", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < count && !json->failed; i++)
        values[i] = json_integer(json, cJSON_GetArrayItem(list, (int)i), NULL, least);
}

static CapturedArgument read_scalar(JsonReader *json, const cJSON *parameter, const cJSON *value) {
    static const char *const INTEGERS[] = {"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"};
    Element element = element_named(json_string(json, parameter, "type"));
    CapturedArgument argument = {CAPTURED_BITS, ELEMENT_FORMATS[element].bytes,
                                 json_integer(json, value, NULL, INT64_MIN)};
    if (element == ELEMENT_EXACT) {
        const char *type =
            INTEGERS[json_choice(json, parameter, "type", INTEGERS, COUNT_OF(INTEGERS))];
        argument.kind = *type == 'i' ? CAPTURED_SIGNED : CAPTURED_UNSIGNED;
        argument.bytes = strtol(type + 1, NULL, 10) / 8;
    }
    if (argument.bytes == 8)
        return argument;
    int64_t values = INT64_C(1) << 8 * argument.bytes;
    int64_t least = argument.kind == CAPTURED_SIGNED ? -values / 2 : 0;
    if (argument.value < least || argument.value >= least + values)
        json_fail(json, value, "%" PRId64 " does not fit the parameter's type", argument.value);
    return argument;
}

static CapturedArgument read_place(JsonReader *json, const cJSON *value, const Snapshot *snapshot) {
    CapturedArgument argument = {CAPTURED_POINTER, .value = json_integer(json, value, "offset", 0),
                                 .buffer = (size_t)json_integer(json, value, "buffer", 0)};
    if (argument.buffer >= snapshot->buffers.count)
        json_fail(json, value, "the snapshot has no buffer %zu", argument.buffer);
    else if (argument.value > snapshot->buffers.items[argument.buffer].bytes)
        json_fail(json, value, "points past the end of buffer %zu", argument.buffer);
    return argument;
}

static const CapturedMap *read_map(JsonReader *json, const cJSON *value) {
    static const int64_t LARGEST_DIM = INT64_C(1) << 32;
    CapturedMap *map = NEW(json->arena, CapturedMap);
    map->type = json_integer(json, value, "data_type", 0);
    map->swizzle = json_integer(json, value, "swizzle", 0);
    map->nan_fill = json_optional(value, "nan_fill") && json_bool(json, value, "nan_fill");
    map->strides[0] = map->type < TC_TYPE_DRIVER ? tc_type_size(TC_TYPE_DRIVER + map->type) : 0;
    map->rank = (size_t)cJSON_GetArraySize(json_array(json, value, "dims"));
    if (map->strides[0] == 0)
        json_fail(json, value, "tunectl knows no tensor map of data_type %" PRId64, map->type);
    if (map->rank < 1 || map->rank > MAX_CAPTURED_RANK)
        json_fail(json, value, "a tensor map has 1 to %d dims", MAX_CAPTURED_RANK);
    if (json->failed || map->strides[0] == 0)
        return map;
    capture_read_integers(json, value, "dims", map->rank, 1, map->dims);
    capture_read_integers(json, value, "box", map->rank, 1, map->box);
    capture_read_integers(json, value, "strides", map->rank - 1, 0, map->strides + 1);
    for (size_t i = 0; i < map->rank; i++) {
        if (map->dims[i] > LARGEST_DIM || map->strides[i] % map->strides[0] != 0)
            json_fail(json, value, "no tensor map can have these dims and strides");
    }
    return map;
}

static CapturedArgument read_argument(JsonReader *json, const cJSON *parameter, const cJSON *value,
                                      const Snapshot *snapshot) {
    enum {
        SCALAR,
        POINTER,
        MAP,
        SCRATCH
    };
    static const char *const KINDS[] = {"scalar", "pointer", "map", "scratch"};
    size_t kind = json_choice(json, parameter, "kind", KINDS, COUNT_OF(KINDS));
    if (kind == SCALAR)
        return read_scalar(json, parameter, value);
    if (kind != MAP && cJSON_IsNull(value))
        return (CapturedArgument){CAPTURED_BITS, sizeof(uint64_t)};
    if (kind == SCRATCH)
        return (CapturedArgument){CAPTURED_SCRATCH, json_integer(json, value, "bytes", 0)};
    CapturedArgument argument = read_place(json, value, snapshot);
    if (kind == MAP) {
        argument.kind = CAPTURED_MAP;
        argument.map = read_map(json, value);
    }
    return argument;
}

void capture_read_arguments(JsonReader *json, const cJSON *config, const cJSON *launch,
                            const Snapshot *snapshot, CapturedConfiguration *read) {
    const cJSON *parameters = json_array(json, config, "parameters");
    const cJSON *values = json_array(json, launch, "arguments");
    int count = cJSON_GetArraySize(parameters);
    if (cJSON_GetArraySize(values) != count)
        json_fail(json, values, "needs one for each of the config's %d parameters", count);
    if (count > MAX_CAPTURED_ARGUMENTS)
        json_fail(json, parameters, "a kernel may have %d at most", MAX_CAPTURED_ARGUMENTS);
    size_t maps = 0;
    for (int i = 0; i < count && !json->failed; i++) {
        CapturedArgument argument = read_argument(json, cJSON_GetArrayItem(parameters, i),
                                                  cJSON_GetArrayItem(values, i), snapshot);
        maps += argument.kind == CAPTURED_MAP;
        PUSH(json->arena, &read->arguments, argument);
        if (argument.kind <= CAPTURED_BITS && !cJSON_IsNull(cJSON_GetArrayItem(values, i)))
            PUSH(json->arena, &read->scalars, argument.value);
    }
    if (maps > MAX_CAPTURED_MAPS)
        json_fail(json, values, "a launch may have %d tensor maps at most", MAX_CAPTURED_MAPS);
}
