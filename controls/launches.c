#include "controls/launches.h"

#include "objectives/capture_arguments.h"

static void put_launch(JsonWriter *writer, const CapturedLaunch *launch) {
    json_begin_object(writer, NULL, JSON_LINE);
    json_put_integer(writer, "launch", launch->number);
    json_put_string(writer, "name", launch->code->name);
    json_put_string(writer, "ptx", launch->code->code.hex);
    json_put_string(writer, "source", launch->code->source.hex);
    json_put_string(writer, "settings", launch->code->settings.hex);
    json_put_string(writer, "call", launch->call.hex);
    json_begin_array(writer, "grid", JSON_LINE);
    for (size_t i = 0; i < COUNT_OF(launch->grid); i++)
        json_put_integer(writer, NULL, launch->grid[i]);
    json_end_array(writer);
    json_put_integer(writer, "count", launch->count);
    json_put_integer(writer, "time_ns", launch->ns);
    if (launch->variation > 0)
        json_put_real(writer, "variation", launch->variation);
    if (launch->tolerance > 0)
        json_put_real(writer, "tolerance", launch->tolerance);
    if (launch->left_out)
        json_put_string(writer, "left_out", launch->left_out);
    json_end_object(writer);
}

void launches_put(JsonWriter *writer, const Capture *capture) {
    json_begin_array(writer, "launches", JSON_BLOCK);
    for (size_t i = 0; i < capture->launches.count; i++)
        put_launch(writer, &capture->launches.items[i]);
    json_end_array(writer);
}

static CapturedLaunch read_launch(JsonReader *reader, const cJSON *row) {
    CapturedCode *code = NEW(reader->arena, CapturedCode);
    code->name = json_string(reader, row, "name");
    code->code = json_digest(reader, row, "ptx");
    CapturedLaunch launch = {json_integer(reader, row, "launch", 1), code};
    code->source = json_digest(reader, row, "source");
    code->settings = json_digest(reader, row, "settings");
    launch.call = json_digest(reader, row, "call");
    capture_read_integers(reader, row, "grid", COUNT_OF(launch.grid), 1, launch.grid);
    launch.count = json_integer(reader, row, "count", 1);
    launch.ns = json_integer(reader, row, "time_ns", 0);
    if (json_optional(row, "variation"))
        launch.variation = json_real(reader, row, "variation");
    if (json_optional(row, "tolerance"))
        launch.tolerance = json_real(reader, row, "tolerance");
    if (json_optional(row, "left_out"))
        launch.left_out = json_string(reader, row, "left_out");
    return launch;
}

const Operation *launches_read(JsonReader *reader, const cJSON *workload) {
    Capture *capture = NEW(reader->arena, Capture);
    const cJSON *rows = json_array(reader, workload, "launches");
    const cJSON *row = NULL;
    cJSON_ArrayForEach (row, rows)
        PUSH(reader->arena, &capture->launches, read_launch(reader, row));
    if (capture_sort(capture))
        json_fail(reader, rows, "a launch is listed twice");
    return capture_operation(reader->arena, capture);
}
