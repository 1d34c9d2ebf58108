#include "objectives/capturing/seen.h"

#include <math.h>

static void put_number(JsonWriter *writer, const char *key, double number) {
    if (fabs(number) < 0x1p53 && number == floor(number))
        json_put_integer(writer, key, (int64_t)number);
    else
        json_put_real(writer, key, number);
}

// The outermost `levels` get a line for each item.
static void put_value(JsonWriter *writer, const char *key, const cJSON *value, int levels) {
    const cJSON *item = NULL;
    JsonLayout layout = levels > 0 ? JSON_BLOCK : JSON_LINE;
    if (cJSON_IsObject(value)) {
        json_begin_object(writer, key, layout);
        cJSON_ArrayForEach (item, value)
            put_value(writer, item->string, item, levels - 1);
        json_end_object(writer);
    } else if (cJSON_IsArray(value)) {
        json_begin_array(writer, key, layout);
        cJSON_ArrayForEach (item, value)
            put_value(writer, NULL, item, levels - 1);
        json_end_array(writer);
    } else if (cJSON_IsNumber(value)) {
        put_number(writer, key, cJSON_GetNumberValue(value));
    } else if (cJSON_IsBool(value)) {
        json_put_bool(writer, key, cJSON_IsTrue(value));
    } else {
        json_put_string(writer, key, cJSON_GetStringValue(value));
    }
}

// All members of a part's object but those that merging changes.
static void put_members_except(JsonWriter *writer, const cJSON *object, const char *merged) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, object) {
        if (!text_among(item->string, merged))
            put_value(writer, item->string, item, 0);
    }
}

static void put_strings(JsonWriter *writer, const char *key, const Strings *strings,
                        JsonLayout layout) {
    json_begin_array(writer, key, layout);
    for (size_t i = 0; i < strings->count; i++)
        json_put_string(writer, NULL, strings->items[i]);
    json_end_array(writer);
}

static void put_shape(JsonWriter *writer, const SeenShape *shape) {
    json_begin_object(writer, NULL, shape->snapshot ? JSON_BLOCK : JSON_LINE);
    put_members_except(writer, shape->json, "keys settings count time_ns left_out snapshot");
    put_strings(writer, "keys", &shape->keys, JSON_LINE);
    put_value(writer, "settings", shape->settings, 0);
    json_put_integer(writer, "count", shape->count);
    if (shape->timed > 0)
        json_put_integer(writer, "time_ns", llround(shape->timed_ns / (double)shape->timed));
    else
        json_put_string(writer, "time_ns", NULL);
    json_put_string(writer, "left_out", shape->left_out);
    put_value(writer, "snapshot", shape->snapshot, 2);
    json_end_object(writer);
}

static void put_kernel(JsonWriter *writer, const SeenKernel *kernel) {
    json_begin_object(writer, NULL, JSON_BLOCK);
    put_members_except(writer, kernel->json, "other_launches configs shapes");
    json_put_integer(writer, "other_launches", kernel->other_launches);
    json_begin_array(writer, "configs", JSON_BLOCK);
    for (size_t i = 0; i < kernel->configs.count; i++)
        put_value(writer, NULL, kernel->configs.items[i], 0);
    json_end_array(writer);
    json_begin_array(writer, "shapes", JSON_BLOCK);
    for (size_t i = 0; i < kernel->shapes.count; i++)
        put_shape(writer, kernel->shapes.items[i]);
    json_end_array(writer);
    json_end_object(writer);
}

Bytes seen_write(const Seen *seen) {
    JsonWriter writer = {.text.arena = seen->arena};
    json_begin_object(&writer, NULL, JSON_BLOCK);
    json_put_integer(&writer, "format", 1);
    json_put_string(&writer, "gpu", seen->gpu);
    json_put_string(&writer, "triton", seen->triton);
    put_strings(&writer, "notes", &seen->notes, JSON_BLOCK);
    put_strings(&writer, "unselected", &seen->unselected, JSON_BLOCK);
    json_begin_array(&writer, "kernels", JSON_BLOCK);
    for (size_t i = 0; i < seen->kernels.count; i++)
        put_kernel(&writer, seen->kernels.items[i]);
    json_end_array(&writer);
    json_end_object(&writer);
    text_printf(&writer.text, "\n");
    return (Bytes){writer.text.data, writer.text.size};
}
