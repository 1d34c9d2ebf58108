#include "controls/overlay/overlay.h"

#include "base/formats/json.h"

#include <inttypes.h>
#include <string.h>

enum {
    OVERLAY_FORMAT = 2,
    WARP_THREADS = 32
};

static void put_integers(JsonWriter *writer, const char *key, const int64_t *values, size_t count) {
    json_begin_array(writer, key, JSON_LINE);
    for (size_t i = 0; i < count; i++)
        json_put_integer(writer, NULL, values[i]);
    json_end_array(writer);
}

// That the program's Triton compiles and launches.
static const char *ptx_of(const OverlayRule *rule) {
    return rule->pinned ? rule->pinned->code.hex : rule->launch->code->code.hex;
}

static void put_variant(JsonWriter *writer, const OverlayRule *rule) {
    json_begin_object(writer, "variant", JSON_LINE);
    json_put_string(writer, "cubin", rule->file);
    json_put_string(writer, "entry", rule->entry);
    json_put_integer(writer, "warps", rule->threads / WARP_THREADS);
    json_put_integer(writer, "shared", rule->shared);
    json_put_bool(writer, "dependent", rule->dependent);
    if (rule->carveout >= 0)
        json_put_integer(writer, "carveout", rule->carveout);
    json_end_object(writer);
}

static void put_launch(JsonWriter *writer, const OverlayRule *rule) {
    const CapturedLaunch *launch = rule->launch;
    const CapturedConfiguration *pinned = rule->pinned;
    const CapturedScalars *scalars = pinned ? &pinned->scalars : &launch->scalars;
    int64_t grid[3];
    memcpy(grid, pinned ? pinned->grid : launch->grid, sizeof grid);
    grid[0] /= pinned ? pinned->cluster : launch->code->cluster; // Triton's grid counts clusters
    json_begin_object(writer, NULL, JSON_LINE);
    json_put_string(writer, "kernel", launch->code->name);
    json_put_string(writer, "ptx", ptx_of(rule));
    put_integers(writer, "grid", grid, COUNT_OF(grid));
    put_integers(writer, "scalars", scalars->items, scalars->count);
    json_put_bool(writer, "searched", rule->searched);
    if (rule->file)
        put_variant(writer, rule);
    json_end_object(writer);
}

static void put_call(JsonWriter *writer, const CapturedLaunch *launch, const char *key) {
    json_put_string(writer, "key", key);
    json_begin_object(writer, "arguments", JSON_LINE);
    for (size_t i = 0; i < launch->code->integers.count; i++) {
        const CapturedInteger *integer = &launch->code->integers.items[i];
        if (integer->argument >= 0)
            json_put_integer(writer,
                             arena_printf(writer->text.arena, "%" PRId64, integer->argument),
                             launch->scalars.items[integer->scalar]);
    }
    json_end_object(writer);
}

static void put_pin(JsonWriter *writer, const OverlayRule *rule, const char *key) {
    const CapturedCode *code = rule->launch->code;
    const char *dot = strrchr(code->function, '.');
    json_begin_object(writer, NULL, JSON_LINE);
    json_put_string(writer, "function", dot ? dot + 1 : code->function);
    json_put_text(writer, "settings",
                  rule->pinned ? rule->pinned->settings_json : code->settings_json);
    json_put_string(writer, "ptx", ptx_of(rule));
    put_call(writer, rule->launch, key);
    json_end_object(writer);
}

// Launches that were not searched are pinned too, so that their code is recognised in every run.
static void put_pins(JsonWriter *writer, const OverlayPart *part) {
    json_begin_array(writer, "pins", JSON_BLOCK);
    for (size_t i = 0; i < part->rules.count; i++) {
        const OverlayRule *rule = &part->rules.items[i];
        for (size_t j = 0; j < rule->launch->keys.count; j++)
            put_pin(writer, rule, rule->launch->keys.items[j]);
    }
    json_end_array(writer);
}

static void put_part(JsonWriter *writer, const OverlayPart *part) {
    json_begin_object(writer, NULL, JSON_BLOCK);
    json_put_string(writer, "name", part->controls->name);
    json_put_integer(writer, "revision", part->controls->revision);
    json_put_string(writer, "gpu", part->controls->device.name);
    json_begin_array(writer, "unselected", JSON_LINE);
    for (size_t i = 0; i < part->capture->unselected.count; i++)
        json_put_string(writer, NULL, part->capture->unselected.items[i]);
    json_end_array(writer);
    json_begin_array(writer, "launches", JSON_BLOCK);
    for (size_t i = 0; i < part->rules.count; i++)
        put_launch(writer, &part->rules.items[i]);
    json_end_array(writer);
    put_pins(writer, part);
    json_end_object(writer);
}

const char *overlay_index(Arena *arena, const Overlay *overlay) {
    JsonWriter writer = {.text.arena = arena};
    json_begin_object(&writer, NULL, JSON_BLOCK);
    json_put_integer(&writer, "overlay", OVERLAY_FORMAT);
    json_begin_array(&writer, "parts", JSON_BLOCK);
    for (size_t i = 0; i < overlay->count; i++)
        put_part(&writer, &overlay->items[i]);
    json_end_array(&writer);
    json_end_object(&writer);
    text_printf(&writer.text, "\n");
    return text_string(&writer.text);
}
